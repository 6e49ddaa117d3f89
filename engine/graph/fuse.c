/* Finding the runs of large elementwise launches that can be fused. fused_run.c launches them. */
#include "graph/passes.h"

#define MAX_FUSED 32
/* Below this the unfused temporaries stay in the cache as well. */
#define MIN_ELEMENTS 8192

static int64_t length_of(const graph_node *node) { return node->prepared->arrays[0].shape[0]; }
static bool is_output(const graph_node *node, int operand) { return operand >= node_inputs(node); }

/* One of our own kernels, launched once. */
static bool is_plain_cpu_launch(const graph_node *node) {
  const mt_op *op = node_op(node);
  const mt_launch_site *site = &node->prepared->site;
  return op != NULL && !is_host_op(op) && site->device == site->cx->cpu && node->repeats == 1;
}

/* Integer arithmetic stays out, since it can fail, and earlier steps must then have been done whole. */
static bool can_fuse(const graph_node *node) {
  if (node->layout != LAYOUT_ELEMENTWISE || !is_plain_cpu_launch(node) ||
      !(node->prepared->kernel->flags & MT_KERNEL_STRIDED) || dtype_in(node->prepared->launch.dtype, MT_INTEGERS))
    return false;
  for (int i = 0; i < node_operands(node); i++) {
    const mt_array *array = &node->prepared->arrays[i];
    if (array->ndim != 1 || (array->strides[0] != 1 && array->strides[0] != 0)) return false;
  }
  return length_of(node) >= MIN_ELEMENTS;
}

/* Block by block is the same as launch by launch only if what is written is met element for element. */
static bool agree(const graph_node *a, const graph_node *b) {
  for (int i = 0; i < node_operands(a); i++) {
    for (int j = 0; j < node_operands(b); j++) {
      if (a->operands[i].buffer != b->operands[j].buffer || (!is_output(a, i) && !is_output(b, j))) continue;
      const mt_array *first = &a->prepared->arrays[i];
      const mt_array *second = &b->prepared->arrays[j];
      if (a->operands[i].offset != b->operands[j].offset || first->strides[0] != second->strides[0]) return false;
      if (mt_dtype_size(first->dtype) != mt_dtype_size(second->dtype)) return false;
    }
  }
  return length_of(a) == length_of(b);
}

static bool extends(const graph_node *first, const graph_node *next) {
  if (next - first == MAX_FUSED || !can_fuse(next)) return false;
  for (const graph_node *node = first; node < next; node++) {
    if (!agree(node, next)) return false;
  }
  return true;
}

/* Each temporary that lives within the run gets the lowest slot that is free at the time. */
static void assign_slots(mt_graph *graph, size_t first, size_t end) {
  size_t free_after[MAX_FUSED * MAX_OUTPUTS];
  size_t count = 0;
  for (size_t launch = first; launch < end; launch++) {
    const graph_node *node = &graph->nodes[launch];
    for (int i = node_inputs(node); i < node_operands(node); i++) {
      graph_buffer *buffer = &graph->buffers[node->operands[i].buffer];
      if (buffer->kind != BUFFER_TEMPORARY || buffer->first_node != launch || buffer->last_node >= end) continue;
      buffer->in_blocks = true;
      buffer->place = 0;
      while (buffer->place < count && free_after[buffer->place] >= launch) buffer->place++;
      if (buffer->place == count) count++;
      free_after[buffer->place] = buffer->last_node;
    }
  }
  graph->nodes[first].slot_count = (int)count;
}

void graph_fuse(mt_graph *graph) {
  for (size_t first = 0, end = 0; first < graph->node_count; first = end) {
    end = first + 1;
    if (!can_fuse(&graph->nodes[first])) continue;
    while (end < graph->node_count && extends(&graph->nodes[first], &graph->nodes[end])) end++;
    if (end - first == 1) continue;
    graph->nodes[first].fused_count = (int)(end - first);
    assign_slots(graph, first, end);
  }
}
