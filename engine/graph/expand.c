/* Expanding tiny launches to scalar code, as CasADi does. See scalars.h. */
#include <string.h>

#include "graph/scalars.h"

/* The largest launches that are expanded, in elements and in a product's multiplications. */
#define MAX_ELEMENTS 256
#define MAX_PRODUCTS 1024
/* A segment's registers are numbered in 16 bits, and the whole pass should take well under 100 ms. */
#define MAX_SEGMENT_SIZE 30000
#define MAX_CELLS 300000
/* Rough costs in nanoseconds, to tell whether a segment is worth having. */
#define LAUNCH_COST 20.0
#define ELEMENT_COST 0.25
#define INSTRUCTION_COST 0.6

#define REGISTER_DTYPES (MT_DTYPE_BIT(MT_BOOL) | MT_DTYPE_BIT(MT_FLOAT32) | MT_DTYPE_BIT(MT_FLOAT64))

/* The number of scalar operations in a node; 0 if its op cannot be expanded, or if it is too large. */
static int64_t work_of(const mt_context *cx, const graph_node *node) {
  const mt_op *op = node_op(node);
  const mt_prepared *prepared = node->prepared;
  if (op == NULL || is_host_op(op) || prepared->site.device != cx->cpu || node->repeats != 1) return 0;
  if (node_inputs(node) == 0 || !dtype_in(prepared->launch.dtype, REGISTER_DTYPES)) return 0;
  int64_t elements = array_size(&prepared->arrays[0]);
  if (elements > MAX_ELEMENTS) return 0;
  /* isclose and the fused activations have attributes, which CODE_APPLY does not pass on. */
  bool has_attributes = op->index == OP_isclose || op->infer_fused != NULL;
  if (node->layout == LAYOUT_ELEMENTWISE)
    return !has_attributes && (prepared->kernel->flags & MT_KERNEL_CONVERTS) ? elements : 0;
  if (prepared->launch.dtype == MT_BOOL) return 0;
  if (op->index == OP_sum) return elements;
  if (op->index != OP_matmul || prepared->arrays[1].shape[2] > MAX_PRODUCTS / elements) return 0;
  return elements * prepared->arrays[1].shape[2];
}

static bool has_scalar_operands(const mt_graph *graph, const graph_node *node) {
  for (int i = 0; i < node_operands(node); i++) {
    const graph_buffer *buffer = &graph->buffers[node->operands[i].buffer];
    uint32_t dtypes = buffer->kind == BUFFER_CONSTANT ? MT_BOOLS | MT_REALS : REGISTER_DTYPES;
    if (!dtype_in(node->prepared->arrays[i].dtype, dtypes) || buffer->bytes > UINT32_MAX) return false;
  }
  return true;
}

/* The offset in bytes of an operand's element, by its place in row-major order. */
static int64_t offset_of(const graph_node *node, int operand, int64_t place) {
  const mt_array *array = &node->prepared->arrays[operand];
  int64_t offset = 0;
  for (int d = array->ndim - 1; d >= 0; d--) {
    offset += place % array->shape[d] * array->strides[d];
    place /= array->shape[d];
  }
  return node->operands[operand].offset + offset * (int64_t)mt_dtype_size(array->dtype);
}

static int32_t compute(scalar_program *p, code_opcode opcode, int32_t a, int32_t b) {
  return scalar_compute(p, opcode, a, b, NO_SCALAR);
}

/* As astype does. A bool is 0 or 1 in its register. */
static int32_t converted(scalar_program *p, int32_t value, mt_dtype from, mt_dtype to) {
  if (from == to || from == MT_BOOL || to == MT_FLOAT64) return value;
  if (to == MT_FLOAT32) return compute(p, CODE_NARROW, value, NO_SCALAR);
  int32_t one = scalar_constant(p, 1);
  return scalar_compute(p, CODE_SELECT, value, one, scalar_constant(p, 0));
}

static int32_t read_as(scalar_program *p, const graph_node *node, int operand, int64_t place, mt_dtype dtype) {
  mt_dtype own = node->prepared->arrays[operand].dtype;
  return converted(p, scalar_read(p, node->operands[operand].buffer, offset_of(node, operand, place), own), own, dtype);
}

static int32_t read_input(scalar_program *p, const graph_node *node, int operand, int64_t place) {
  return read_as(p, node, operand, place, node->prepared->launch.dtype);
}

/* `dtype` is one that holds the value as it is. */
static void write_output(scalar_program *p, const graph_node *node, int64_t place, int32_t value, mt_dtype dtype) {
  int operand = node_inputs(node);
  mt_dtype own = node->prepared->arrays[operand].dtype;
  scalar_write(p, node->operands[operand].buffer, offset_of(node, operand, place), own,
               converted(p, value, dtype, own));
}

/* NO_SCALAR if the code has no instruction for it. Rounding the float64 result of these to float32 gives exactly what
 * float32 arithmetic would. */
static int32_t arithmetic(scalar_program *p, int op, const int32_t *x) {
  switch (op) {
  case OP_add:
  case OP_increment: return compute(p, CODE_ADD, x[0], x[1]);
  case OP_subtract: return compute(p, CODE_SUBTRACT, x[0], x[1]);
  case OP_multiply: return compute(p, CODE_MULTIPLY, x[0], x[1]);
  case OP_divide: return compute(p, CODE_DIVIDE, x[0], x[1]);
  case OP_negative: return compute(p, CODE_NEGATE, x[0], NO_SCALAR);
  case OP_square: return compute(p, CODE_MULTIPLY, x[0], x[0]);
  case OP_pow:
  case OP_float_power:
    if (x[1] == scalar_constant(p, 1)) return x[0];
    return x[1] == scalar_constant(p, 2) ? compute(p, CODE_MULTIPLY, x[0], x[0]) : NO_SCALAR;
  default: return NO_SCALAR;
  }
}

static void expand_element(scalar_program *p, const graph_node *node, int op, int64_t place) {
  mt_dtype dtype = node->prepared->launch.dtype;
  int32_t x[CODE_MOST_INPUTS] = {NO_SCALAR, NO_SCALAR, NO_SCALAR};
  for (int i = 0; i < node_inputs(node); i++)
    x[i] = read_as(p, node, i, place, op == OP_where && i == 0 ? MT_FLOAT64 : dtype);
  int32_t y = x[0];
  if (op == OP_where) {
    y = scalar_compute(p, CODE_SELECT, x[0], x[1], x[2]);
  } else if (op != OP_astype) {
    y = dtype != MT_BOOL ? arithmetic(p, op, x) : NO_SCALAR;
    y = y != NO_SCALAR ? converted(p, y, MT_FLOAT64, dtype) : scalar_apply(p, node->prepared->kernel, dtype, x);
  }
  /* Only a test gives a bool from floats without being asked to convert, and its result is already 0 or 1. */
  bool is_test = op != OP_astype && node->prepared->launch.outputs[0].dtype == MT_BOOL;
  write_output(p, node, place, y, is_test ? MT_BOOL : dtype);
}

static void write_total(scalar_program *p, const graph_node *node, int64_t place, int32_t total) {
  mt_dtype dtype = node->prepared->launch.dtype;
  write_output(p, node, place, converted(p, total, MT_FLOAT64, dtype), dtype);
}

static void expand_sum(scalar_program *p, const graph_node *node) {
  const int64_t *shape = node->prepared->arrays[0].shape;
  for (int64_t place = 0; place < shape[0] * shape[2]; place++) {
    int64_t first = place / shape[2] * shape[1] * shape[2] + place % shape[2];
    int32_t total = read_input(p, node, 0, first);
    for (int64_t i = 1; i < shape[1]; i++)
      total = compute(p, CODE_ADD, total, read_input(p, node, 0, first + i * shape[2]));
    write_total(p, node, place, total);
  }
}

static void expand_product(scalar_program *p, const graph_node *node) {
  const int64_t *shape = node->prepared->arrays[0].shape;
  int64_t depth = shape[2];
  int64_t columns = node->prepared->arrays[1].shape[2];
  for (int64_t place = 0; place < shape[0] * shape[1] * columns; place++) {
    int64_t row = place / columns; /* counting through the whole batch */
    int64_t column_start = row / shape[1] * depth * columns + place % columns;
    int32_t total = NO_SCALAR;
    for (int64_t i = 0; i < depth; i++) {
      int32_t left = read_input(p, node, 0, row * depth + i);
      int32_t term = compute(p, CODE_MULTIPLY, left, read_input(p, node, 1, column_start + i * columns));
      total = i == 0 ? term : compute(p, CODE_ADD, total, term);
    }
    write_total(p, node, place, total);
  }
}

typedef struct expansion {
  scalar_program program;
  graph_node *nodes; /* the graph's, as they were */
  size_t node_count;
  scalar_segment *segments;
  size_t segment_count;
  bool *is_launched_on; /* for each buffer, in the backward pass: a later launch has it as an operand */
} expansion;

static void end_segment(expansion *e, size_t end_node) {
  scalar_segment segment = scalar_end_segment(&e->program);
  segment.end_node = end_node;
  if (segment.launch_cost > 0) e->segments[e->segment_count++] = segment;
}

static void expand_nodes(expansion *e) {
  scalar_program *p = &e->program;
  for (size_t n = 0; n < e->node_count && poll_interrupt(p->cx) == MT_OK; n++) {
    const graph_node *node = &e->nodes[n];
    int64_t work = p->cell_count < MAX_CELLS && has_scalar_operands(p->graph, node) ? work_of(p->cx, node) : 0;
    size_t size = p->value_count - p->open.first_value + p->store_count - p->open.first_store;
    if (work == 0 || size > MAX_SEGMENT_SIZE) end_segment(e, n);
    if (work == 0) {
      for (int i = node_inputs(node); i < node_operands(node); i++) p->versions[node->operands[i].buffer]++;
      continue;
    }
    if (p->open.launch_cost == 0) p->open.first_node = n;
    p->open.launch_cost += LAUNCH_COST + ELEMENT_COST * (double)work;
    p->zeros_absorb = node->zeros_absorb;
    int op = node_op(node)->index;
    if (op == OP_sum) expand_sum(p, node);
    if (op == OP_matmul) expand_product(p, node);
    for (int64_t place = 0; place < work && node->layout == LAYOUT_ELEMENTWISE; place++)
      expand_element(p, node, op, place);
  }
  if (!failed(p->cx)) end_segment(e, e->node_count);
}

/* Drops the stores that nothing reads, counts the uses of the values that the rest need, and returns how many
 * instructions that makes. */
static size_t count_needed(expansion *e, const scalar_segment *segment) {
  scalar_program *p = &e->program;
  size_t count = 0;
  for (size_t i = segment->first_store; i < segment->end_store; i++) {
    cell_store *store = &p->stores[i];
    const scalar_cell *cell = &p->cells[store->cell];
    bool is_seen = p->graph->buffers[cell->buffer].kind != BUFFER_TEMPORARY || e->is_launched_on[cell->buffer];
    if (is_seen || cell->is_loaded) {
      p->values[store->value].uses++;
      count++;
    } else {
      store->value = NO_SCALAR;
    }
  }
  for (size_t v = segment->end_value; v-- > segment->first_value;) {
    const scalar_value *value = &p->values[v];
    if (value->uses == 0) continue;
    count++;
    for (int i = 0; i < CODE_MOST_INPUTS && value->inputs[i] != NO_SCALAR; i++) p->values[value->inputs[i]].uses++;
  }
  return count;
}

static void note_loads(scalar_program *p, const scalar_segment *segment) {
  for (size_t i = segment->first_store; i < segment->end_store; i++) p->cells[p->stores[i].cell].is_loaded = false;
  for (size_t v = segment->first_value; v < segment->end_value; v++) {
    if (p->values[v].uses > 0 && p->values[v].opcode == CODE_LOAD) p->cells[p->values[v].cell].is_loaded = true;
  }
}

/* Goes backwards. A segment that would cost more than its launches is emptied, and they stay. */
static void choose_segments(expansion *e) {
  size_t segments_left = e->segment_count;
  for (size_t end = e->node_count; end > 0;) {
    scalar_segment *segment = segments_left > 0 ? &e->segments[segments_left - 1] : NULL;
    if (segment != NULL && segment->end_node == end) {
      segments_left--;
      if (LAUNCH_COST + INSTRUCTION_COST * (double)count_needed(e, segment) < segment->launch_cost) {
        note_loads(&e->program, segment);
        end = segment->first_node;
        continue;
      }
      segment->end_node = segment->first_node;
    }
    const graph_node *node = &e->nodes[--end];
    for (int i = 0; i < node_operands(node); i++) e->is_launched_on[node->operands[i].buffer] = true;
  }
}

/* Moves the nodes that stay back into the graph, with each segment's code in the place of its own. */
static void rebuild(expansion *e) {
  mt_context *cx = e->program.cx;
  mt_graph *graph = e->program.graph;
  const scalar_segment *segment = e->segments;
  for (size_t n = 0; n < e->node_count && poll_interrupt(cx) == MT_OK;) {
    if (segment < e->segments + e->segment_count && segment->first_node == n) {
      if (segment->end_node > n) emit_segment(&e->program, segment, e->nodes[n].step);
      n = segment++->end_node;
    } else if (host_reserve(cx, &graph->nodes, &graph->node_capacity, graph->node_count + 1, sizeof *graph->nodes)) {
      graph->nodes[graph->node_count++] = e->nodes[n];
      e->nodes[n++].prepared = NULL;
    }
  }
}

void graph_expand(mt_context *cx, mt_graph *graph) {
  size_t scope = scope_open(cx);
  size_t node_capacity = graph->node_capacity;
  expansion e = {.program = {.cx = cx, .graph = graph}, .nodes = graph->nodes, .node_count = graph->node_count};
  graph->nodes = NULL;
  graph->node_count = graph->node_capacity = 0;
  e.segments = scope_allocate(cx, e.node_count, sizeof *e.segments);
  e.is_launched_on = scope_allocate(cx, graph->buffer_count, sizeof(bool));
  e.program.versions = scope_allocate(cx, graph->buffer_count, sizeof(uint32_t));
  if (!failed(cx)) {
    memset(e.is_launched_on, 0, graph->buffer_count * sizeof(bool));
    memset(e.program.versions, 0, graph->buffer_count * sizeof(uint32_t));
    expand_nodes(&e);
  }
  if (!failed(cx)) choose_segments(&e);
  if (!failed(cx)) rebuild(&e);
  for (size_t n = 0; n < e.node_count; n++) node_free(cx, &e.nodes[n]);
  host_release(cx, e.nodes, node_capacity * sizeof *e.nodes);
  scalar_program_free(&e.program);
  scope_close(cx, scope);
}
