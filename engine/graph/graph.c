/* Building and freeing graphs. */
#include <stdlib.h>
#include <string.h>

#include "graph/passes.h"

const mt_op *node_op(const graph_node *node) {
  const mt_prepared *prepared = node->prepared;
  if (prepared->site.op != NULL) return prepared->site.op;
  return strcmp(prepared->kernel->op, "astype") == 0 ? &op_table[OP_astype] : NULL;
}

int32_t graph_add_buffer(mt_context *cx, mt_graph *graph, graph_buffer_kind kind, mt_device *device, uint64_t bytes) {
  size_t count = graph->buffer_count;
  if (failed(cx) || !host_reserve(cx, &graph->buffers, &graph->buffer_capacity, count + 1, sizeof *graph->buffers))
    return NO_BUFFER;
  graph->buffers[count] = (graph_buffer){.kind = kind, .device = device, .bytes = bytes, .arena = NO_ARENA};
  return (int32_t)graph->buffer_count++;
}

int32_t graph_add_constant(mt_context *cx, mt_graph *graph, const void *data, uint64_t bytes) {
  int32_t index = graph_add_buffer(cx, graph, BUFFER_CONSTANT, cx->cpu, bytes);
  if (index == NO_BUFFER || bytes == 0) return index;
  graph_buffer *buffer = &graph->buffers[index];
  buffer->constant = block_allocate(cx, cx->cpu, bytes);
  if (buffer->constant.data == NULL) return NO_BUFFER;
  buffer->data = memcpy(buffer->constant.data, data, (size_t)bytes);
  return index;
}

graph_node *graph_add_node(mt_context *cx, mt_graph *graph, const graph_node *model, const mt_kernel *kernel,
                           const mt_launch *launch) {
  graph_node node = *model;
  if (failed(cx) || !host_reserve(cx, &graph->nodes, &graph->node_capacity, graph->node_count + 1, sizeof node))
    return NULL;
  node.fused_count = node.slot_count = 0;
  node.prepared = launch_keep(kernel, launch);
  if (node.prepared == NULL) return NULL;
  node.operands = host_allocate_zeroed(cx, (size_t)node_operands(&node) * sizeof *node.operands);
  if (node.operands == NULL) {
    prepared_free(cx, node.prepared);
    return NULL;
  }
  graph->nodes[graph->node_count] = node;
  return &graph->nodes[graph->node_count++];
}

void node_free(mt_context *cx, graph_node *node) {
  if (node->prepared == NULL) return;
  host_release(cx, node->operands, (size_t)node_operands(node) * sizeof *node->operands);
  prepared_free(cx, node->prepared);
  node->prepared = NULL;
}

void graph_give_up(mt_context *cx, mt_graph *graph, const char *obstacle) {
  for (size_t i = 0; i < graph->node_count; i++) node_free(cx, &graph->nodes[i]);
  for (size_t i = 0; i < graph->buffer_count; i++) block_release(cx, cx->cpu, graph->buffers[i].constant);
  for (int i = 0; i < graph->arena_count; i++) block_release(cx, graph->arenas[i].device, graph->arenas[i].block);
  host_release(cx, graph->nodes, graph->node_capacity * sizeof *graph->nodes);
  host_release(cx, graph->buffers, graph->buffer_capacity * sizeof *graph->buffers);
  host_release(cx, graph->results, graph->result_count * sizeof *graph->results);
  host_release(cx, graph->spans, graph->external_count * sizeof *graph->spans);
  *graph = (mt_graph){.obstacle = obstacle, .externals = graph->externals, .external_count = graph->external_count};
}

void graph_free(mt_context *cx, mt_graph *graph) {
  if (graph == NULL) return;
  graph_give_up(cx, graph, NULL);
  host_release(cx, graph->externals, graph->external_count * sizeof *graph->externals);
  host_release(cx, graph, sizeof *graph);
}

uint64_t graph_arena_bytes(const mt_graph *graph) {
  uint64_t bytes = 0;
  for (int a = 0; a < graph->arena_count; a++) bytes += graph->arenas[a].bytes;
  return bytes;
}

void describe_tensor(graph_tensor *described, const mt_tensor *x) {
  *described = (graph_tensor){.buffer = NO_BUFFER, .base = NO_EXTERNAL};
  if (x == NULL) return;
  described->device = tensor_device(x);
  described->meta = x->meta;
  described->broadcast = x->broadcast;
  described->read_only = x->storage->read_only;
  for (int d = 0; d < x->ndim; d++) described->strides[d] = x->strides[d];
}

graph_span span_of(const mt_tensor *x, int32_t owner) {
  mt_region region;
  int64_t low = 0;
  int64_t high = 0;
  region_of(&region, x);
  region_span(&region, &low, &high);
  uintptr_t first = (uintptr_t)region_data(&region);
  return (graph_span){tensor_device(x), first + (uintptr_t)low, first + (uintptr_t)high, owner};
}

static int compare_spans(const void *first, const void *second) {
  const graph_span *a = first;
  const graph_span *b = second;
  if (a->device != b->device) return (uintptr_t)a->device < (uintptr_t)b->device ? -1 : 1;
  return (a->low > b->low) - (a->low < b->low);
}

void sort_spans(graph_span *spans, size_t count) {
  size_t sorted = 1;
  while (sorted < count && compare_spans(&spans[sorted - 1], &spans[sorted]) <= 0) sorted++;
  if (sorted < count) qsort(spans, count, sizeof *spans, compare_spans);
}

void forget_error(mt_context *cx) {
  if (cx->status == MT_ERROR_INTERRUPTED) atomic_store(&cx->interrupted, true);
  clear_error(cx);
}

mt_graph *graph_finish(mt_context *cx, mt_graph *graph, bool expands) {
  if (graph == NULL || graph->obstacle != NULL) return graph;
  graph_simplify(cx, graph);
  if (expands && !failed(cx)) graph_expand(cx, graph);
  if (!failed(cx)) graph_schedule(cx, graph);
  if (!failed(cx)) return graph;
  graph_free(cx, graph);
  forget_error(cx);
  return NULL;
}
