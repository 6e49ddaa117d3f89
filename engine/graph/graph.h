/* A graph is the kernel launches that one run of a program, or one call, made, with the buffers that join them. Later
 * runs on tensors of the same layouts make those launches and nothing else: no checks of arguments, no infermeta, no
 * tape and no tensors in between. It is captured from the ordinary call path, so it cannot disagree with that, and it
 * holds whatever that did: composites, views, writes in place, backward passes, random draws, and any device's work.
 *
 * Its life: capture (capture.c), passes that rewrite it (passes.h), a schedule (schedule.c), and runs (run.c). */
#ifndef MT_GRAPH_GRAPH_H
#define MT_GRAPH_GRAPH_H

#include "core/map.h"
#include "ops/observer.h"

#define NO_BUFFER (-1)
#define NO_EXTERNAL (-1)
#define NO_ARENA (-1)
#define MAX_NODES ((size_t)1 << 17)
#define MAX_ARENAS 4

typedef enum graph_buffer_kind {
  BUFFER_EXTERNAL, /* the memory of tensors that were there before the run; those that overlap share a buffer */
  BUFFER_CONSTANT, /* on the CPU, and the graph's own */
  BUFFER_RESULT,   /* a new storage on each run */
  BUFFER_TEMPORARY
} graph_buffer_kind;

typedef struct graph_buffer {
  graph_buffer_kind kind;
  mt_device *device;
  uint64_t bytes;
  bool written;
  mt_block constant;

  /* The schedule's, for a temporary. */
  size_t first_node, last_node;
  bool in_blocks; /* it lives within a fused run of nodes, and only one block of it exists at a time */
  int arena;      /* NO_ARENA if it needs no memory there */
  uint64_t place; /* its offset in that arena, or else its slot among a worker's blocks */

  /* During a run. */
  char *data;
  mt_storage *storage; /* a result's */
} graph_buffer;

typedef struct graph_operand {
  int32_t buffer;
  int64_t offset;        /* of its first element, in bytes */
  int64_t repeat_stride; /* added to that for each repeat of the node */
} graph_operand;

typedef struct graph_node {
  mt_prepared *prepared;
  graph_operand *operands; /* the inputs, then the outputs */
  mt_layout layout;
  size_t step;                           /* of the program, for messages */
  const struct program_step *inner_step; /* the same one, or one within it if it is a vmap; or NULL */
  int64_t repeats;                       /* more than 1 for a batch that the kernel cannot take at once */
  bool zeros_absorb;                     /* see mt_context */

  /* A random draw that counts from where the stream stands as the run begins. */
  bool draws;
  uint64_t draw, draw_repeat_stride;

  /* The schedule's, where a fused run starts: how many nodes it has, and how many blocks they need. */
  int fused_count, slot_count;
} graph_node;

/* An external or a result: a tensor's layout, and where it lies. */
typedef struct graph_tensor {
  mt_device *device; /* NULL if there is no tensor, as for a gradient that is not set */
  mt_meta meta;
  int64_t strides[MT_MAX_DIMS];
  bool broadcast, read_only;
  int32_t buffer; /* NO_BUFFER for an external without elements, and for a result that has a `base` */
  int64_t offset; /* of its first element, in bytes: from the start of the buffer, or from the first of `base` */

  /* A result's. */
  int32_t base; /* the external that it is a view of, or NO_EXTERNAL */
  bool is_base; /* it is that very tensor */
  bool detached;
} graph_tensor;

/* The addresses of an external or of its buffer. */
typedef struct graph_span {
  const mt_device *device;
  uintptr_t low, high;
  int32_t owner;
} graph_span;

typedef struct graph_arena {
  mt_device *device;
  uint64_t bytes;
  mt_block block; /* a small one is kept between runs */
} graph_arena;

typedef struct mt_graph {
  const char *obstacle; /* why it cannot be run; it then has only its externals, by which to know such a run again */
  graph_tensor *externals, *results;
  size_t external_count, result_count;
  graph_span *spans; /* of the external buffers, which come first among the buffers; in the order of their addresses */
  size_t span_count;
  graph_buffer *buffers;
  size_t buffer_count, buffer_capacity;
  graph_node *nodes;
  size_t node_count, node_capacity;
  bool writes_externals;
  bool is_expanded;      /* it has scalar code */
  bool is_batch;         /* see graph_batch */
  bool may_defer_checks; /* the schedule's: see checks.h */

  /* What a run does to the random stream: it moves on by `draws`, after starting again from `seed` if it `seeds`. */
  bool seeds;
  uint64_t seed, draws;

  graph_arena arenas[MAX_ARENAS];
  int arena_count;
  const graph_node *failed_node; /* in the last run, if any */
} mt_graph;

static inline int node_inputs(const graph_node *node) { return node->prepared->launch.input_count; }
static inline int node_operands(const graph_node *node) {
  return node_inputs(node) + node->prepared->launch.output_count;
}
/* The length of the fused run that starts with the node, or else 1. */
static inline size_t nodes_launched_with(const graph_node *node) {
  return node->fused_count > 0 ? (size_t)node->fused_count : 1;
}
static inline int64_t array_size(const mt_array *array) {
  int64_t count = 1;
  for (int d = 0; d < array->ndim; d++) count *= array->shape[d];
  return count;
}
/* The engine's own copies count as astype, whose kernel they use. Other launches of its own have no op. */
const mt_op *node_op(const graph_node *node);
/* Whether it moves a range of bytes, as between devices (capture.c). */
bool node_moves_bytes(const graph_node *node);

/* Building (graph.c). Each of these fails the context for want of memory, and leaves a graph that can be freed. */

int32_t graph_add_buffer(mt_context *cx, mt_graph *graph, graph_buffer_kind kind, mt_device *device, uint64_t bytes);
int32_t graph_add_constant(mt_context *cx, mt_graph *graph, const void *data, uint64_t bytes);
/* Appends a node like `model` but for a copy of the launch, and returns it for the caller to set its operands. */
graph_node *graph_add_node(mt_context *cx, mt_graph *graph, const graph_node *model, const mt_kernel *kernel,
                           const mt_launch *launch);
void node_free(mt_context *cx, graph_node *node);
/* Frees all but the externals. */
void graph_give_up(mt_context *cx, mt_graph *graph, const char *obstacle);
void graph_free(mt_context *cx, mt_graph *graph);
uint64_t graph_arena_bytes(const mt_graph *graph);
void describe_tensor(graph_tensor *described, const mt_tensor *x);
/* Of a tensor with elements. */
graph_span span_of(const mt_tensor *x, int32_t owner);
void sort_spans(graph_span *spans, size_t count);

/* Capturing (capture.c). It never fails the context: for want of memory there is just no graph. */

typedef struct mt_capture {
  mt_observer observer;
  mt_context *cx;
  mt_graph *graph;
  mt_tensor *const *externals;
  mt_map buffers; /* by a storage's serial number */
  uint64_t first_draw;
  /* For the next nodes. The program keeps them up to date. */
  size_t step;
  const struct program_step *inner_step;
} mt_capture;

/* The externals are all the tensors from before that the work can reach, other than literals. Some may be NULL. They
 * must stay alive until the capture ends. */
void capture_begin(mt_context *cx, mt_capture *capture, size_t count, mt_tensor *const *externals);
/* Some results may be NULL. There is no graph if the work has failed. */
mt_graph *capture_end(mt_capture *capture, size_t count, mt_tensor *const *results);
/* Adds a graph that has just been run on these tensors to each open capture, in place of the nodes from `marks[i]` on,
 * where the innermost capture's mark comes first. With no marks it replaces nothing. */
void capture_graph(mt_context *cx, const mt_graph *graph, mt_tensor *const *externals, mt_results results,
                   const size_t *marks);
/* Those marks, in the current scope. */
size_t *capture_marks(mt_context *cx);

/* Running (run.c). */

/* Whether the externals from `first` up to `end` have the layouts that were captured. */
bool graph_fits(const mt_graph *graph, mt_tensor *const *externals, size_t first, size_t end);
/* Points the graph at tensors that fit it. False if they overlap in another way than those that were captured. */
bool graph_bind(mt_graph *graph, mt_tensor *const *externals);
/* Runs a bound and scheduled graph, and leaves the results in the current scope, without those that were NULL. */
mt_results graph_run(mt_context *cx, mt_graph *graph, mt_tensor *const *externals);
/* The same on bare memory, once the externals' and the results' buffers have their `data`. */
mt_status graph_launch(mt_context *cx, mt_graph *graph);

#endif
