/* Constant folding and the removal of dead code. */
#include <string.h>

#include "graph/passes.h"
#include "ops/services.h"

/* Larger constants are computed on each run, so that a graph stays small. */
#define MAX_FOLDED_BYTES 4096

/* Whether some elements could make it raise an error, which must not be lost with its result. */
static bool can_fail(const graph_node *node) {
  const mt_op *op = node_op(node);
  if (op == NULL) return node_operands(node) == node_inputs(node); /* a check */
  if (is_host_op(op)) return true;
  if (node->layout == LAYOUT_ELEMENTWISE)
    return op->index != OP_astype && dtype_in(node->prepared->launch.dtype, MT_INTEGERS);
  return node->layout != LAYOUT_REDUCTION && op->index != OP_matmul && !(op->flags & OP_RANDOM);
}

/* `writers` counts the nodes that write each buffer. */
static bool can_fold(const mt_context *cx, const mt_graph *graph, const graph_node *node, const int32_t *writers) {
  const mt_op *op = node_op(node);
  if (op == NULL || is_host_op(op) || (op->flags & (OP_RANDOM | OP_UPDATES))) return false;
  if (node->prepared->site.device != cx->cpu || node->repeats != 1) return false;
  for (int i = 0; i < node_operands(node); i++) {
    int32_t index = node->operands[i].buffer;
    const graph_buffer *buffer = &graph->buffers[index];
    if (i < node_inputs(node) && buffer->kind != BUFFER_CONSTANT) return false;
    if (i >= node_inputs(node) &&
        (buffer->kind != BUFFER_TEMPORARY || writers[index] != 1 || buffer->bytes > MAX_FOLDED_BYTES))
      return false;
  }
  return true;
}

static void fold(mt_context *cx, mt_graph *graph, graph_node *node) {
  for (int i = 0; i < node_operands(node); i++) {
    graph_buffer *buffer = &graph->buffers[node->operands[i].buffer];
    if (i >= node_inputs(node)) {
      buffer->kind = BUFFER_CONSTANT;
      buffer->constant = block_allocate(cx, cx->cpu, buffer->bytes);
      if (buffer->constant.data == NULL) return;
      buffer->data = memset(buffer->constant.data, 0, (size_t)buffer->bytes);
    }
    node->prepared->arrays[i].data = buffer->data + node->operands[i].offset;
  }
  launch_kernel(node->prepared->kernel, &node->prepared->launch);
  node_free(cx, node);
}

static void fold_constants(mt_context *cx, mt_graph *graph, int32_t *writers) {
  for (size_t n = 0; n < graph->node_count; n++) {
    const graph_node *node = &graph->nodes[n];
    for (int i = node_inputs(node); i < node_operands(node); i++) writers[node->operands[i].buffer]++;
  }
  for (size_t n = 0; n < graph->node_count && poll_interrupt(cx) == MT_OK; n++) {
    if (can_fold(cx, graph, &graph->nodes[n], writers)) fold(cx, graph, &graph->nodes[n]);
  }
}

/* `is_read` says, for each buffer, whether a node after the present one reads it. */
static void drop_dead_nodes(mt_context *cx, mt_graph *graph, int32_t *is_read) {
  for (size_t n = graph->node_count; n-- > 0;) {
    graph_node *node = &graph->nodes[n];
    if (node->prepared == NULL) continue;
    bool is_needed = can_fail(node);
    for (int i = node_inputs(node); i < node_operands(node); i++) {
      int32_t buffer = node->operands[i].buffer;
      is_needed |= is_read[buffer] || graph->buffers[buffer].kind != BUFFER_TEMPORARY;
    }
    /* Outputs count too, since a kernel may add to what its output holds. */
    for (int i = 0; i < node_operands(node) && is_needed; i++) is_read[node->operands[i].buffer] = true;
    if (!is_needed) node_free(cx, node);
  }
  size_t kept = 0;
  for (size_t n = 0; n < graph->node_count; n++) {
    if (graph->nodes[n].prepared != NULL) graph->nodes[kept++] = graph->nodes[n];
  }
  graph->node_count = kept;
}

void graph_simplify(mt_context *cx, mt_graph *graph) {
  size_t bytes = graph->buffer_count * sizeof(int32_t);
  int32_t *by_buffer = host_allocate_zeroed(cx, bytes);
  if (by_buffer == NULL) return;
  fold_constants(cx, graph, by_buffer);
  drop_dead_nodes(cx, graph, memset(by_buffer, 0, bytes));
  host_release(cx, by_buffer, bytes);
}
