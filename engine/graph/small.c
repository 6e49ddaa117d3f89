#include "graph/small.h"

#include "graph/passes.h"

static bool describe_result(const mt_graph *graph, int index, const mt_tensor *x, small_result *result) {
  const graph_tensor *described = &graph->results[index];
  *result = (small_result){.key = tensor_key(x), .viewed = described->base, .offset = described->offset};
  if (result->key == 0 || x->broadcast || x->detached || x->storage->read_only) return false;
  if (described->base != NO_EXTERNAL) return true;
  for (int other = 0; other < index; other++) {
    if (graph->results[other].buffer == described->buffer) return false;
  }
  uint64_t buffer_bytes = graph->buffers[described->buffer].bytes;
  result->bytes = (size_t)tensor_size(x) * mt_dtype_size(x->dtype);
  return result->bytes == buffer_bytes && buffer_bytes <= SMALL_RESULT_BYTES && tensor_contiguous(x);
}

small_graph as_small_graph(mt_context *cx, mt_graph *graph, mt_results outputs) {
  /* Externals that overlap share a buffer, and such a graph is no good for others of the same layouts. */
  bool is_small = graph->obstacle == NULL && graph->span_count == graph->external_count && !graph->writes_externals &&
                  !graph->seeds && outputs.count <= SMALL_RESULTS;
  for (int a = 0; a < graph->arena_count; a++) is_small &= graph->arenas[a].device == cx->cpu;
  /* A host's kernel would not expect to be run again after it has failed. */
  for (size_t n = 0; n < graph->node_count && is_small; n++) {
    const mt_op *op = node_op(&graph->nodes[n]);
    is_small = op == NULL || !is_host_op(op);
  }
  small_graph small = {.graph = graph, .result_count = outputs.count};
  for (int i = 0; i < outputs.count && is_small; i++)
    is_small = describe_result(graph, i, result_at(cx, outputs, i), &small.results[i]);
  return is_small ? small : (small_graph){0};
}

bool small_graph_run(mt_context *cx, const small_graph *small, char *const *elements,
                     char (*results)[SMALL_RESULT_BYTES]) {
  mt_graph *graph = small->graph;
  for (size_t i = 0; i < graph->external_count; i++)
    graph->buffers[graph->externals[i].buffer].data = elements[i] - graph->externals[i].offset;
  for (int i = 0; i < small->result_count; i++) {
    if (small->results[i].viewed < 0) graph->buffers[graph->results[i].buffer].data = results[i];
  }
  uint64_t first_draw = cx->random_counter;
  if (graph_launch(cx, graph) == MT_OK) return true;
  cx->random_counter = first_draw;
  return leave_to_slow_path(cx);
}

bool leave_to_slow_path(mt_context *cx) {
  forget_error(cx);
  return false;
}
