/* A trace is the list of kernel launches that one run of a program came to. Later runs on arguments that lie the same
 * way repeat the launches and nothing else: no checks, no infermeta, no tensors in between. Only plain work on the CPU
 * is traced; gradients, other devices, random draws and sizes that depend on data go by the steps. */
#ifndef MT_PROGRAM_TRACE_H
#define MT_PROGRAM_TRACE_H

#include "program/steps.h"

typedef enum buffer_kind {
  BUFFER_EXTERNAL, /* the storage of an argument or a held tensor */
  BUFFER_CONSTANT, /* made on the host during the traced run, as a number is */
  BUFFER_RESULT,
  BUFFER_TEMPORARY, /* allocated for its launches only */
  BUFFER_SMALL,     /* a temporary with a place of its own in the trace's arena */
  BUFFER_BLOCKED    /* a temporary within fused launches, of which only a block exists at a time */
} buffer_kind;

/* The externals come first, in the order of the arguments and then of the held tensors. */
typedef struct trace_buffer {
  buffer_kind kind;
  bool written;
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
  bool is_external; /* a result that is the very tensor */
} trace_window;

typedef struct mt_trace {
  bool abandoned; /* such a run cannot be repeated; only the externals' windows are kept, to know it again */
  bool writes_externals;
  size_t external_count, window_count;
  trace_window *windows; /* the externals, then the results */
  trace_buffer *buffers;
  size_t buffer_count, buffer_capacity;
  trace_entry *entries;
  size_t entry_count, entry_capacity;
  mt_block arena;
} mt_trace;

static inline mt_tensor *external_tensor(const mt_program *program, mt_tensor *const *args, size_t index) {
  size_t count = (size_t)program->argument_count;
  return index < count ? args[index] : program->values[program->held[index - count]].held;
}

/* trace.c */
mt_results run_by_trace_or_steps(mt_program *program, mt_tensor *const *args);
void trace_step(mt_context *cx, size_t step);
void trace_free(mt_context *cx, mt_trace *trace);

/* replay.c */
mt_results trace_replay(const mt_program *program, mt_trace *trace, mt_tensor *const *args);

/* fuse.c: runs of elementwise launches make one pass over blocks that stay in the processor's cache. The kernels are
 * the same, so the results are too. */
void trace_fuse(mt_trace *trace);
mt_status launch_fused(mt_context *cx, const mt_trace *trace, const trace_entry *first);

#endif
