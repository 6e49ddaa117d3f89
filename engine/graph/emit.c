/* Writing a segment's scalar code: sums of products become one instruction, instructions are grouped by their depth
 * and kind, and values get registers. The format is in kernels/scalar/code.h. */
#include <stdlib.h>
#include <string.h>

#include "graph/scalars.h"
#include "ops/services.h"

/* Inputs 0 and 1 of the launch are the code and the table of constants. */
#define CONSTANTS 1
#define FIRST_BUFFER 2
#define MAX_GROUP_WORDS (4 + CODE_ADDRESS_WORDS)

typedef struct instruction {
  /* Instructions that agree in these form a group. */
  int32_t depth;
  int32_t opcode;
  int32_t parameter; /* the operand of a load or a store, and otherwise the number of terms or of inputs */
  int32_t dtype;
  const mt_kernel *kernel;

  int32_t result; /* values count from the segment's first; NO_SCALAR for a store */
  uint32_t offset;
  int input_count;
  int32_t inputs[2 * CODE_MOST_TERMS];
} instruction;

typedef struct value_state {
  int32_t depth;
  int32_t last_reader; /* in the sorted instructions */
  code_word place;     /* its register */
  bool is_absorbed;    /* by the sum that is its only user */
} value_state;

typedef struct emitter {
  mt_context *cx;
  scalar_program *program;
  const scalar_value *values;
  int32_t first_value, value_count;
  int32_t one; /* an extra value, by which a sum of products multiplies its plain terms */
  value_state *states;
  instruction *instructions;
  size_t count;
  double *constants;
  uint32_t constant_count;
  /* The launch's inputs and its outputs. */
  struct buffer_list {
    int32_t *buffers;
    int32_t count;
    mt_map places;
  } lists[2];
} emitter;

static int32_t input_of(const emitter *e, int32_t value, int input) {
  return e->values[value].inputs[input] - e->first_value;
}

static bool can_absorb(const emitter *e, int32_t value, code_opcode opcode) {
  return e->values[value].opcode == opcode && e->values[value].uses == 1;
}

/* Follows a chain of additions back to its start, which keeps their order and so their rounding. */
static void gather_terms(emitter *e, int32_t sum, instruction *made) {
  int32_t terms[CODE_MOST_TERMS];
  int count = 0;
  for (bool goes_on = true; goes_on;) {
    int chain_side = can_absorb(e, input_of(e, sum, 0), CODE_ADD) ? 0 : 1;
    terms[count++] = input_of(e, sum, 1 - chain_side);
    sum = input_of(e, sum, chain_side);
    goes_on = count + 2 <= CODE_MOST_TERMS && can_absorb(e, sum, CODE_ADD);
    e->states[sum].is_absorbed |= goes_on;
  }
  terms[count++] = sum;
  bool has_products = false;
  for (int i = 0; i < count; i++) has_products |= can_absorb(e, terms[i], CODE_MULTIPLY);
  made->opcode = has_products ? CODE_DOT : (count > 2 ? CODE_SUM : CODE_ADD);
  made->parameter = count;
  while (count-- > 0) {
    int32_t term = terms[count];
    bool is_product = can_absorb(e, term, CODE_MULTIPLY);
    e->states[term].is_absorbed |= is_product;
    made->inputs[made->input_count++] = is_product ? input_of(e, term, 0) : term;
    if (has_products) made->inputs[made->input_count++] = is_product ? input_of(e, term, 1) : e->one;
  }
}

static void address_cell(emitter *e, int64_t index, bool is_output, instruction *made) {
  const scalar_cell *cell = &e->program->cells[index];
  struct buffer_list *list = &e->lists[is_output];
  made->parameter = map_find(&list->places, (uint64_t)cell->buffer);
  if (made->parameter == NOT_FOUND) {
    made->parameter = list->count++;
    list->buffers[made->parameter] = cell->buffer;
    map_put(e->cx, &list->places, (uint64_t)cell->buffer, made->parameter);
  }
  made->dtype = (int32_t)cell->dtype;
  made->offset = cell->offset;
}

static instruction load_constant(emitter *e, int32_t result, double number) {
  e->constants[e->constant_count] = number;
  return (instruction){.opcode = CODE_LOAD,
                       .parameter = CONSTANTS,
                       .dtype = MT_FLOAT64,
                       .result = result,
                       .offset = e->constant_count++};
}

static instruction instruction_for(emitter *e, int32_t index) {
  const scalar_value *value = &e->values[index];
  instruction made = {.opcode = value->opcode, .result = index};
  if (value->opcode == SCALAR_CONSTANT) return load_constant(e, index, value->constant);
  if (value->opcode == CODE_LOAD) {
    address_cell(e, value->cell, false, &made);
  } else if (value->opcode == CODE_ADD) {
    gather_terms(e, index, &made);
  } else {
    for (; made.input_count < CODE_MOST_INPUTS && value->inputs[made.input_count] != NO_SCALAR; made.input_count++)
      made.inputs[made.input_count] = input_of(e, index, made.input_count);
    made.parameter = made.input_count;
    made.dtype = value->dtype;
    made.kernel = value->opcode == CODE_APPLY ? value->kernel : NULL;
  }
  return made;
}

static int compare_groups(const instruction *a, const instruction *b) {
  if (a->depth != b->depth) return a->depth < b->depth ? -1 : 1;
  if (a->opcode != b->opcode) return a->opcode - b->opcode;
  if (a->parameter != b->parameter) return a->parameter - b->parameter;
  if (a->dtype != b->dtype) return a->dtype - b->dtype;
  return a->kernel == b->kernel ? 0 : strcmp(a->kernel->op, b->kernel->op);
}

static int compare_instructions(const void *first, const void *second) {
  const instruction *a = first;
  const instruction *b = second;
  int order = compare_groups(a, b);
  if (order == 0) order = (a->offset > b->offset) - (a->offset < b->offset);
  return order != 0 ? order : a->result - b->result;
}

static void make_instructions(emitter *e, const scalar_segment *segment) {
  for (size_t i = segment->first_store; i < segment->end_store; i++) {
    const cell_store *store = &e->program->stores[i];
    if (store->value == NO_SCALAR) continue;
    instruction *made = &e->instructions[e->count++];
    *made = (instruction){.depth = INT32_MAX, .opcode = CODE_STORE, .result = NO_SCALAR, .input_count = 1};
    made->inputs[0] = store->value - e->first_value;
    address_cell(e, store->cell, true, made);
  }
  size_t stores = e->count;
  for (int32_t v = e->value_count - 1; v >= 0; v--) {
    if (e->values[v].uses > 0 && !e->states[v].is_absorbed) e->instructions[e->count++] = instruction_for(e, v);
  }
  e->instructions[e->count++] = load_constant(e, e->one, 1);
  for (size_t i = e->count; i-- > stores;) {
    instruction *made = &e->instructions[i];
    for (int input = 0; input < made->input_count; input++) {
      int32_t depth = e->states[made->inputs[input]].depth + 1;
      if (depth > made->depth) made->depth = depth;
    }
    e->states[made->result].depth = made->depth;
  }
  qsort(e->instructions, e->count, sizeof *e->instructions, compare_instructions);
}

/* Returns how many there are. An instruction reads before it writes, so its result may take an input's register. */
static int64_t assign_registers(emitter *e, code_word *free_places) {
  for (size_t i = 0; i < e->count; i++) {
    const instruction *made = &e->instructions[i];
    for (int input = 0; input < made->input_count; input++) e->states[made->inputs[input]].last_reader = (int32_t)i;
  }
  int64_t used = 0;
  size_t free_count = 0;
  for (size_t i = 0; i < e->count; i++) {
    const instruction *made = &e->instructions[i];
    for (int input = 0; input < made->input_count; input++) {
      value_state *state = &e->states[made->inputs[input]];
      if (state->last_reader != (int32_t)i) continue;
      state->last_reader = NO_SCALAR;
      free_places[free_count++] = state->place;
    }
    if (made->result != NO_SCALAR)
      e->states[made->result].place = free_count > 0 ? free_places[--free_count] : (code_word)used++;
  }
  return used;
}

static code_word *write_group(const instruction *first, size_t count, code_word *at) {
  *at++ = (code_word)first->opcode;
  *at++ = (code_word)count;
  bool has_dtype = first->opcode == CODE_LOAD || first->opcode == CODE_STORE || first->opcode == CODE_APPLY;
  if (has_dtype || first->opcode == CODE_SUM || first->opcode == CODE_DOT) *at++ = (code_word)first->parameter;
  if (has_dtype) *at++ = (code_word)first->dtype;
  if (first->opcode != CODE_APPLY) return at;
  memset(at, 0, CODE_ADDRESS_WORDS * sizeof *at);
  memcpy(at, (const void *)&first->kernel, sizeof(const mt_kernel *));
  return at + CODE_ADDRESS_WORDS;
}

/* Returns the number of words. */
static int64_t write_code(const emitter *e, code_word *code) {
  code_word *at = code;
  const instruction *end = e->instructions + e->count;
  for (const instruction *made = e->instructions, *group_end = made; made < end; made++) {
    if (made == group_end) {
      while (group_end < end && compare_groups(made, group_end) == 0) group_end++;
      at = write_group(made, (size_t)(group_end - made), at);
    }
    if (made->result != NO_SCALAR) *at++ = e->states[made->result].place;
    for (int input = 0; input < made->input_count; input++) *at++ = e->states[made->inputs[input]].place;
    if (made->opcode != CODE_LOAD && made->opcode != CODE_STORE) continue;
    *at++ = (code_word)(made->offset & UINT16_MAX);
    *at++ = (code_word)(made->offset >> 16);
  }
  *at++ = CODE_END;
  return at - code;
}

static void add_launch(const emitter *e, size_t step, const mt_attribute *attributes) {
  mt_context *cx = e->cx;
  int32_t inputs = e->lists[0].count;
  int32_t count = inputs + e->lists[1].count;
  mt_array *arrays = scope_allocate(cx, (size_t)count, sizeof *arrays);
  if (arrays == NULL) return;
  const int64_t one = 1;
  for (int32_t i = 0; i < count; i++) arrays[i] = (mt_array){NULL, &one, &one, 1, MT_UINT8, 0};
  mt_launch launch = {.size = sizeof launch,
                      .inputs = arrays,
                      .outputs = arrays + inputs,
                      .input_count = inputs,
                      .output_count = count - inputs,
                      .attributes = attributes,
                      .dtype = MT_FLOAT64,
                      .device = cx->cpu->state,
                      .services = &engine_services,
                      .engine = &(mt_launch_site){.cx = cx, .device = cx->cpu}};
  graph_node model = {.layout = LAYOUT_ELEMENTWISE, .step = step, .repeats = 1};
  const mt_kernel *kernel = cx->cpu->interface.find_kernel(cx->cpu->state, "scalar_code");
  graph_node *node = graph_add_node(cx, e->program->graph, &model, kernel, &launch);
  for (int32_t i = 0; i < count && node != NULL; i++)
    node->operands[i].buffer = i < inputs ? e->lists[0].buffers[i] : e->lists[1].buffers[i - inputs];
}

static void assemble(emitter *e, size_t step) {
  size_t words = 1;
  for (size_t i = 0; i < e->count; i++) words += MAX_GROUP_WORDS + 3 + (size_t)e->instructions[i].input_count;
  code_word *code = scope_allocate(e->cx, words, sizeof *code);
  if (code == NULL) return;
  /* The code's memory is not needed until the registers are known, so it holds the list of free ones meanwhile. */
  mt_attribute attributes[MAX_ATTRIBUTES] = {{.integer = assign_registers(e, code)}};
  attributes[1].integer = write_code(e, code);
  mt_graph *graph = e->program->graph;
  e->lists[0].buffers[0] = graph_add_constant(e->cx, graph, code, (size_t)attributes[1].integer * sizeof *code);
  e->lists[0].buffers[CONSTANTS] = graph_add_constant(e->cx, graph, e->constants, e->constant_count * sizeof(double));
  add_launch(e, step, attributes);
  graph->is_expanded = true;
}

void emit_segment(scalar_program *p, const scalar_segment *segment, size_t step) {
  mt_context *cx = p->cx;
  size_t scope = scope_open(cx);
  size_t values = segment->end_value - segment->first_value;
  size_t stores = segment->end_store - segment->first_store;
  emitter e = {.cx = cx,
               .program = p,
               .values = p->values + segment->first_value,
               .first_value = (int32_t)segment->first_value,
               .value_count = (int32_t)values,
               .one = (int32_t)values,
               .lists = {{.count = FIRST_BUFFER}}};
  e.states = scope_allocate(cx, values + 1, sizeof *e.states);
  e.instructions = scope_allocate(cx, values + 1 + stores, sizeof *e.instructions);
  e.constants = scope_allocate(cx, values + 1, sizeof *e.constants);
  e.lists[0].buffers = scope_allocate(cx, FIRST_BUFFER + values, sizeof(int32_t));
  e.lists[1].buffers = scope_allocate(cx, stores, sizeof(int32_t));
  if (!failed(cx)) {
    memset(e.states, 0, (values + 1) * sizeof *e.states);
    make_instructions(&e, segment);
  }
  if (!failed(cx) && e.lists[1].count > 0) assemble(&e, step);
  for (int i = 0; i < 2; i++) map_free(cx, &e.lists[i].places);
  scope_close(cx, scope);
}
