/* Running a graph on other elements. */
#include "graph/checks.h"
#include "graph/passes.h"
#include "ops/services.h"
#include "ops/write.h"

/* An arena up to this size stays with its graph. A larger one comes from the device's cache on each run, so that
 * programs that are not running hold little. */
#define KEPT_ARENA_BYTES ((size_t)256 << 10)

static bool has_layout(const graph_tensor *described, const mt_tensor *x) {
  if (x == NULL || described->device == NULL) return x == NULL && described->device == NULL;
  const mt_storage *storage = x->storage;
  if (described->device != storage->device || described->meta.dtype != x->dtype || described->meta.ndim != x->ndim)
    return false;
  for (int d = 0; d < x->ndim; d++) {
    if (described->meta.shape[d] != x->shape[d] || described->strides[d] != x->strides[d]) return false;
  }
  return described->broadcast == x->broadcast && described->read_only == storage->read_only;
}

bool graph_fits(const mt_graph *graph, mt_tensor *const *externals, size_t first, size_t end) {
  for (size_t i = first; i < end; i++) {
    if (!has_layout(&graph->externals[i], externals[i])) return false;
  }
  return true;
}

static bool written_buffer_overlaps_another(mt_graph *graph) {
  for (graph_span *span = graph->spans; span < graph->spans + graph->span_count; span++) {
    span->low = (uintptr_t)graph->buffers[span->owner].data;
    span->high = span->low + (uintptr_t)graph->buffers[span->owner].bytes;
  }
  sort_spans(graph->spans, graph->span_count);
  uintptr_t reach = 0;
  uintptr_t written_reach = 0;
  for (const graph_span *span = graph->spans; span < graph->spans + graph->span_count; span++) {
    if (span > graph->spans && span[-1].device != span->device) reach = written_reach = 0;
    bool written = graph->buffers[span->owner].written;
    if (span->low < (written ? reach : written_reach)) return true;
    if (span->high > reach) reach = span->high;
    if (written) written_reach = span->high;
  }
  return false;
}

bool graph_bind(mt_graph *graph, mt_tensor *const *externals) {
  for (size_t i = 0; i < graph->span_count; i++) graph->buffers[i].data = NULL;
  for (size_t i = 0; i < graph->external_count; i++) {
    const graph_tensor *external = &graph->externals[i];
    if (external->buffer == NO_BUFFER) continue;
    graph_buffer *buffer = &graph->buffers[external->buffer];
    char *data = (char *)tensor_data(externals[i]) - external->offset;
    if (buffer->data != NULL && buffer->data != data) return false;
    buffer->data = data;
  }
  return !graph->writes_externals || !written_buffer_overlaps_another(graph);
}

static mt_tensor *make_result(mt_context *cx, mt_graph *graph, const graph_tensor *result,
                              mt_tensor *const *externals) {
  mt_tensor *x = NULL;
  if (result->base != NO_EXTERNAL) {
    if (result->is_base) return tensor_retain(externals[result->base]);
    x = tensor_alias(cx, externals[result->base]);
  } else {
    graph_buffer *buffer = &graph->buffers[result->buffer];
    if (buffer->storage == NULL) buffer->storage = storage_new(cx, buffer->device, buffer->bytes);
    if (buffer->storage == NULL) return NULL;
    buffer->storage->read_only = result->read_only;
    buffer->data = buffer->storage->data;
    x = tensor_on(cx, buffer->storage, MT_BOOL, 0, NULL);
  }
  if (x == NULL) return NULL;
  x->dtype = result->meta.dtype;
  x->ndim = result->meta.ndim;
  for (int d = 0; d < x->ndim; d++) {
    x->shape[d] = result->meta.shape[d];
    x->strides[d] = result->strides[d];
  }
  x->offset = meta_empty(&x->meta) ? 0 : x->offset + result->offset;
  x->broadcast = result->broadcast;
  if (result->detached) tensor_begin_lineage(x);
  return x;
}

/* Leaves the results on top of the scope, and returns how many. */
static int make_results(mt_context *cx, mt_graph *graph, mt_tensor *const *externals) {
  const graph_tensor *end = graph->results + graph->result_count;
  int count = 0;
  for (const graph_tensor *result = graph->results; result < end && !failed(cx); result++) {
    if (result->device == NULL) continue;
    scope_adopt(cx, make_result(cx, graph, result, externals));
    count++;
  }
  for (const graph_tensor *result = graph->results; result < end; result++) {
    graph_buffer *buffer = result->buffer != NO_BUFFER ? &graph->buffers[result->buffer] : NULL;
    if (buffer == NULL || buffer->storage == NULL) continue;
    storage_release(cx, buffer->storage);
    buffer->storage = NULL;
  }
  return count;
}

static void take_arenas(mt_context *cx, mt_graph *graph) {
  for (int a = 0; a < graph->arena_count && !failed(cx); a++) {
    graph_arena *arena = &graph->arenas[a];
    if (arena->block.data != NULL) continue;
    arena->block = block_allocate(cx, arena->device, arena->bytes);
    for (size_t i = 0; i < graph->buffer_count && arena->block.data != NULL; i++) {
      graph_buffer *buffer = &graph->buffers[i];
      if (buffer->arena == a) buffer->data = (char *)arena->block.data + buffer->place;
    }
  }
}

static void return_arenas(mt_context *cx, mt_graph *graph) {
  for (graph_arena *arena = graph->arenas; arena < graph->arenas + graph->arena_count; arena++) {
    if (arena->bytes <= KEPT_ARENA_BYTES) continue;
    block_release(cx, arena->device, arena->block);
    arena->block = (mt_block){0};
  }
}

static inline void launch_node(mt_context *cx, const mt_graph *graph, const graph_node *node, uint64_t first_draw) {
  mt_prepared *prepared = node->prepared;
  int count = node_operands(node);
  for (int64_t repeat = 0; repeat < node->repeats && !failed(cx); repeat++) {
    for (int i = 0; i < count; i++) {
      const graph_operand *operand = &node->operands[i];
      prepared->arrays[i].data =
          graph->buffers[operand->buffer].data + operand->offset + repeat * operand->repeat_stride;
    }
    if (node->draws) {
      uint64_t draw = first_draw + node->draw + (uint64_t)repeat * node->draw_repeat_stride;
      prepared->attributes[0].integer = (int64_t)cx->random_seed;
      prepared->attributes[1].integer = (int64_t)draw;
      cx->random_counter = draw + 1; /* which is where the stream stays if a later node fails */
    }
    if (launch_kernel(prepared->kernel, &prepared->launch) == MT_OK &&
        atomic_load_explicit(&cx->interrupted, memory_order_relaxed))
      poll_interrupt(cx);
  }
}

/* Launches a node, or the fused run that starts with it. */
static inline void launch_from(mt_context *cx, mt_graph *graph, const graph_node *node, uint64_t first_draw) {
  if (node->fused_count > 0) {
    launch_fused(cx, graph, node);
  } else {
    launch_node(cx, graph, node, first_draw);
  }
  if (failed(cx)) graph->failed_node = node;
}

/* Where the random stream stood as a node was reached. */
static uint64_t counter_before(const mt_graph *graph, const graph_node *node, uint64_t first_draw) {
  while (node > graph->nodes) {
    node--;
    if (node->draws) return first_draw + node->draw + (uint64_t)(node->repeats - 1) * node->draw_repeat_stride + 1;
  }
  return first_draw;
}

static void launch_deferring_checks(mt_context *cx, mt_graph *graph, uint64_t first_draw) {
  undo_log log = {0};
  const graph_node *end = graph->nodes + graph->node_count;
  for (const graph_node *node = graph->nodes; node < end && !failed(cx); node += nodes_launched_with(node)) {
    checks_before(cx, graph, &log, node, nodes_launched_with(node));
    if (!failed(cx)) launch_from(cx, graph, node, first_draw);
    checks_after(cx, node);
  }
  checks_end(cx, graph, &log);
  if (cx->status == MT_ERROR_DATA && graph->failed_node != NULL)
    cx->random_counter = counter_before(graph, graph->failed_node, first_draw);
}

static void launch_nodes(mt_context *cx, mt_graph *graph) {
  uint64_t first_draw = cx->random_counter;
  if (graph->may_defer_checks) {
    launch_deferring_checks(cx, graph, first_draw);
  } else {
    for (size_t n = 0; n < graph->node_count && !failed(cx); n += nodes_launched_with(&graph->nodes[n]))
      launch_from(cx, graph, &graph->nodes[n], first_draw);
  }
  if (failed(cx)) return;
  if (graph->seeds) cx->random_seed = graph->seed;
  cx->random_counter = (graph->seeds ? 0 : first_draw) + graph->draws;
}

mt_status graph_launch(mt_context *cx, mt_graph *graph) {
  graph->failed_node = NULL;
  take_arenas(cx, graph);
  if (!failed(cx)) launch_nodes(cx, graph);
  return_arenas(cx, graph);
  return cx->status;
}

mt_results graph_run(mt_context *cx, mt_graph *graph, mt_tensor *const *externals) {
  size_t scope = scope_open(cx);
  int count = make_results(cx, graph, externals);
  /* Memory is taken before anything counts as written, so that a run that lacks it can be tried again. */
  take_arenas(cx, graph);
  for (size_t i = 0; i < graph->external_count && graph->writes_externals && !failed(cx); i++) {
    int32_t buffer = graph->externals[i].buffer;
    if (buffer != NO_BUFFER && graph->buffers[buffer].written) note_write(externals[i]);
  }
  graph_launch(cx, graph);
  return scope_close_keeping(cx, scope, failed(cx) ? 0 : count);
}
