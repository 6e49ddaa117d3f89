/* All of the engine's state, and its errors. One thread uses a context at a time.
 *
 * Errors are sticky: the first one stays in the context until an entry point clears it, and calls made meanwhile do
 * nothing. So a composite or a gradient rule reads like its formula, with no check after each line. */
#ifndef MT_CORE_CONTEXT_H
#define MT_CORE_CONTEXT_H

#include <moontensor/moontensor.h>
#include <stdatomic.h>

typedef struct mt_device mt_device;
struct mt_storage;

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MAX_DEVICES 32

/* Where the host's memory comes from. */
typedef struct mt_host_memory {
  void *(*allocate)(void *user, size_t bytes, size_t alignment);
  void (*release)(void *user, void *memory, size_t bytes);
  void *user;
} mt_host_memory;

/* A host's own threads: `run` calls task(argument, i) for each i below `count`, and returns when all have. */
typedef struct mt_host_threads {
  void (*run)(void *user, int count, void (*task)(void *argument, int index), void *argument);
  void *user;
} mt_host_threads;

typedef struct mt_host_warnings {
  void (*warn)(void *user, const char *message);
  void *user;
} mt_host_warnings;

/* Who watches long loads: see io/progress.h. */
typedef struct mt_progress {
  void (*report)(void *user, const char *path, uint64_t done, uint64_t total);
  void *user;
} mt_progress;

/* What the layers above need to do when a tensor, a storage or the context is freed. */
typedef struct mt_release_hooks {
  void (*tracked_tensor)(mt_tensor *x); /* while it still has its storage */
  void (*storage_with_history)(mt_context *cx, struct mt_storage *storage);
  void (*context)(mt_context *cx); /* while its devices are still open */
} mt_release_hooks;

struct mt_context {
  mt_status status;
  int depth;                    /* of calls within calls; 0 between a user's calls */
  bool grad_enabled;            /* false inside no_grad */
  struct mt_recorder *recorder; /* the innermost recording, if any: see ops/recorder.h */
  struct mt_observer *observer; /* the innermost that is told of kernel launches: see ops/observer.h */
  /* True while a derivative is computed. Its zeros stand for terms that are absent, so a graph may drop a product with
   * one, although the other factor could be infinite. */
  bool zeros_absorb;
  const struct mt_tape_hooks *tape; /* see ops/tape_hooks.h */
  const mt_release_hooks *on_release;
  atomic_bool interrupted;
  atomic_bool work_abandoned; /* a kernel saw the interrupt, so its op must fail even if the host withdraws it */

  struct mt_scope_entry *scope; /* temporaries: see scope.h */
  size_t scope_size, scope_capacity;
  mt_tensor *error_tensor; /* what a failed call returns in place of a result */

  mt_device *cpu, *meta;
  mt_device *devices[MAX_DEVICES]; /* the plug-ins' that are open */
  int device_count;
  struct mt_plugins *plugins;

  mt_host_memory host_memory;
  struct mt_spares *spares; /* see memory.h; NULL if none are kept */
  size_t bytes_live;        /* on all devices; a binding paces its collector by it */
  struct mt_scratch *scratch;
  bool scratch_in_use;
  bool may_defer_checks;        /* true during a launch that may: see graph/checks.h */
  mt_device *has_unread_checks; /* NULL outside a graph's run */

  int thread_count;
  int thread_limit; /* the most that a script may ask for */
  mt_host_warnings host_warnings;
  mt_host_threads host_threads;
  struct mt_pool *pool;
  mt_progress progress;

  bool definitions_only; /* fused kernels are not used, so that a test can compare them with their definitions */

  struct mt_op_state *ops;                                 /* parsed signatures, by op */
  uint16_t op_hints[128];                                  /* by a name's hash, the op that it last found */
  struct mt_added_op *added_ops;                           /* the host's, the newest first */
  struct mt_launch_cache *launch_cache;                    /* made on first use */
  struct mt_symbols *symbols;                              /* named dimensions */
  void (*on_constraint)(mt_context *cx, const char *text); /* is told what they leave undecided */
  uint64_t nodes_made;                                     /* on the tape, so far */
  uint64_t storages_made;
  uint64_t random_seed, random_counter;
  uint64_t writes; /* changes in place so far: a call that made none can be tried again */

  mt_tensor *meta_tensors;  /* a list of them all, since their shapes keep symbols alive */
  size_t meta_tensor_count; /* in that list */
  size_t symbol_changes;    /* symbols made, and their holders gone, since unused ones were last freed */

  int64_t references; /* its owners and its tensors, which may outlive them */
  char message[MT_MESSAGE_SIZE];
  char warnings[8 * MT_MESSAGE_SIZE]; /* lines that an entry point has yet to pass on */
};

/* This layer's part of context_new (api/api.h). */
mt_context *context_allocate(const mt_host_memory *memory, size_t limit, const mt_release_hooks *on_release,
                             char message[MT_MESSAGE_SIZE]);
static inline void context_retain(mt_context *cx) { cx->references++; }
void context_release(mt_context *cx);

static inline bool failed(const mt_context *cx) { return cx->status != MT_OK; }
static inline void clear_error(mt_context *cx) { cx->status = MT_OK; }

/* Records an error unless there is one, and returns the status that stands. The message names the argument and the
 * cause; the entry point puts the function's name in front, so that a composite's errors carry its own. */
mt_status fail_with(mt_context *cx, mt_status status, const char *format, ...) MT_PRINTF(3, 4);
#define fail(cx, ...) fail_with(cx, MT_ERROR_ARGUMENT, __VA_ARGS__)

/* Puts "<text>: " in front of the standing error's message. */
void prefix_error(mt_context *cx, const char *format, ...) MT_PRINTF(2, 3);

void add_warning(mt_context *cx, const char *format, ...) MT_PRINTF(2, 3);
#define WARNING_SIZE (MT_MESSAGE_SIZE + sizeof "moontensor: ")
/* Removes the oldest warning, if there is one, into `line`. */
bool take_warning(mt_context *cx, char line[WARNING_SIZE]);

/* Fails with MT_ERROR_INTERRUPTED, once, if the host has asked to stop. */
mt_status poll_interrupt(mt_context *cx);

#endif
