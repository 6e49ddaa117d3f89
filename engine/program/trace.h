/* A trace is the list of kernel launches that one run of a program, or one call, came to. Later ones on tensors that
 * lie the same way repeat the launches and nothing else: no checks, no infermeta, no tensors in between. Only plain
 * work on the CPU is traced: no gradients, other devices, random draws or sizes that depend on data. */
#ifndef MT_PROGRAM_TRACE_H
#define MT_PROGRAM_TRACE_H

#include "program/program.h"

#define NO_VALUE (-1)

/* Marks: a recording's or a trace's number, with a place in its own list. */
static inline int64_t make_mark(int64_t number, size_t place) { return number << 32 | (int64_t)place; }
static inline int32_t marked_place(int64_t mark, int64_t number) {
  return mark >> 32 == number ? (int32_t)(mark & INT32_MAX) : NO_VALUE;
}

typedef enum buffer_kind {
  BUFFER_EXTERNAL, /* the storage of a tensor that was there before */
  BUFFER_CONSTANT, /* made on the host during the traced run, as a number is */
  BUFFER_RESULT,
  BUFFER_TEMPORARY, /* allocated for its launches only */
  BUFFER_SMALL,     /* a temporary with a place of its own in the trace's arena */
  BUFFER_BLOCKED    /* a temporary within fused launches, of which only a block exists at a time */
} buffer_kind;

/* The externals come first, in the order they were given. */
typedef struct trace_buffer {
  buffer_kind kind;
  bool written;
  bool has_detached_result;
  size_t bytes;
  size_t first_launch, last_launch;
  int64_t origin;      /* the offset in its storage that operands' offsets count from */
  int slot;            /* of a blocked one, among a worker's */
  mt_storage *storage; /* a constant's; and a result's, during a run */
  mt_block block;      /* a temporary's, during a run */
  char *data;
} trace_buffer;

typedef struct trace_operand {
  int32_t buffer;
  int64_t offset;
} trace_operand;

typedef struct trace_entry {
  mt_prepared *prepared;
  size_t step;
  int count;
  bool is_elementwise;
  bool has_temporaries;
  int fused_count; /* if it starts a fused run: of launches; else 0 */
  int slot_count;
  trace_operand operands[MAX_OPERANDS];
} trace_entry;

/* How a tensor lies on a buffer. */
typedef struct trace_window {
  mt_meta meta;
  int64_t strides[MT_MAX_DIMS];
  trace_operand place;
  bool broadcast, read_only;
  bool detached;    /* a result that was cut from the graph, rather than one whose base was */
  bool is_external; /* a result that is the very tensor */
} trace_window;

typedef struct mt_trace {
  bool abandoned; /* such a run cannot be repeated; only the externals' windows are kept, to know it again */
  bool writes_externals;
  size_t external_count, result_count;
  trace_window *externals, *results;
  const trace_entry *failed_entry; /* in the last replay, if any */
  trace_buffer *buffers;
  size_t buffer_count, buffer_capacity;
  trace_entry *entries;
  size_t entry_count, entry_capacity;
  mt_block arena;
} mt_trace;

typedef struct mt_tracer {
  mt_trace *trace;
  mt_tensor *const *externals;
  int64_t number;
  size_t step; /* of the program, for messages */
} mt_tracer;

/* trace.c: the launches between these two are noted. Neither fails the context: for want of memory, if the work fails,
 * or if two externals share memory, there is just no trace. */
void trace_begin(mt_context *cx, mt_tracer *tracer, size_t count, mt_tensor *const *externals);
mt_trace *trace_end(mt_context *cx, mt_tracer *tracer, mt_results results);
void trace_free(mt_context *cx, mt_trace *trace);
/* With no trace, whether any two share memory; with one, whether any that it writes to does. */
bool externals_collide(size_t count, mt_tensor *const *externals, const mt_trace *trace);

/* replay.c: it leaves the results in the current scope. */
mt_results trace_replay(mt_context *cx, mt_trace *trace, mt_tensor *const *externals);
/* The same on bare memory, once the externals' and the results' buffers have their `data`. */
mt_status trace_launch_all(mt_context *cx, mt_trace *trace);

/* fuse.c: runs of elementwise launches make one pass over blocks that stay in the processor's cache. The kernels are
 * the same, so the results are too. */
void trace_fuse(mt_trace *trace);
mt_status launch_fused(mt_context *cx, const mt_trace *trace, const trace_entry *first);

#endif
