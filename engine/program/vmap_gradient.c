/* Gradients through vmap. A loop would leave each item's nodes on the tape, which for small items costs a hundred times
 * the arithmetic. So the items are batched as if nothing required a gradient, and the call leaves one node. Its
 * backward step is another vmap, of a body that computes an item again and takes that item's gradients. The same then
 * holds for that vmap, which gives the higher derivatives.
 *
 * The body never runs on tensors that are joined to the tape, since its backward passes would be within another. */
#include <string.h>

#include "composite/rearrange.h"
#include "grad/node.h"
#include "program/mapping.h"

/* Below this many items, or above this many elements in an item and its gradients, a loop is as quick. */
#define MIN_ITEMS 16
#define MAX_ITEM_ELEMENTS 16384
/* Each item has a gradient of its own for a shared tensor. They are summed when they come to this many elements. */
#define MAX_PENDING_ELEMENTS (1 << 20)

typedef struct vmap_rule {
  mt_node_rule rule;
  mt_program *body; /* whose arguments are the node's inputs; it holds no tensor, and so no node */
  int mapped_count;
} vmap_rule;

/* Whether running the body again gives the same results, changes nothing, and needs nothing of the tape outside it. */
static bool can_run_again(const mt_program *body) {
  for (size_t i = 0; i < body->external_count; i++) {
    if (body->values[body->externals[i]].is_written) return false;
  }
  return !body->draws && !body->uses_grad_fields && !body->has_backward && !body->has_grad && body->name_count == 0;
}

bool suits_one_node(const mapping *m) {
  bool has_source = false;
  int64_t item_elements = 0;
  for (size_t i = 0; i < m->body->external_count && m->cx->grad_enabled; i++) {
    bool is_source = tape_requires_grad(m->tensors[i]);
    int64_t size = tensor_size(m->tensors[i]);
    has_source |= is_source;
    if (item_elements > MAX_ITEM_ELEMENTS) continue;
    if (i < (size_t)m->body->argument_count || !is_source) size /= m->count;
    item_elements += size <= MAX_ITEM_ELEMENTS ? size : MAX_ITEM_ELEMENTS + 1;
  }
  if (!has_source || m->body->is_vmap_gradient) return has_source;
  return m->count >= MIN_ITEMS && item_elements <= MAX_ITEM_ELEMENTS && can_run_again(m->body);
}

/* The backward step */

typedef struct backward_step {
  mt_context *cx;
  mt_node *node;
  const vmap_rule *rule;
  mt_tensor **inputs, **output_grads;
} backward_step;

/* Records one item's gradients, for the inputs that want them. `items` has the mapped inputs, and then the seeds. */
static mt_results record_item_gradients(const backward_step *s, mt_results items, bool create_graph) {
  mt_context *cx = s->cx;
  int input_count = s->node->input_count, output_count = s->node->output_count;
  mt_tensor **args = tensor_list(cx, input_count), **wanted = tensor_list(cx, input_count);
  mt_tensor **outputs = tensor_list(cx, output_count), **seeds = tensor_list(cx, output_count);
  int64_t *seeded = scope_allocate(cx, (size_t)output_count, sizeof *seeded);
  int wanted_count = 0, seed_count = 0;
  for (int i = 0; i < input_count && !failed(cx); i++) {
    args[i] = i < s->rule->mapped_count ? result_at(cx, items, i) : s->inputs[i];
    if (s->node->slots[i].from == NULL) continue;
    args[i] = CALL(cx, copy, args[i]);
    CALL_ALL(cx, set_requires_grad, args[i], (bool)true);
    if (wants_gradient(&s->node->slots[i])) wanted[wanted_count++] = args[i];
  }
  if (failed(cx)) return (mt_results){scope_open(cx), 0};
  mt_results results = run_steps(&(mt_closure){.program = s->rule->body}, args, NULL);
  for (int r = 0; r < results.count; r++) {
    if (s->output_grads[r] == NULL) continue;
    outputs[seed_count] = result_at(cx, results, r);
    seeds[seed_count] = result_at(cx, items, s->rule->mapped_count + seed_count);
    seeded[seed_count++] = 1;
  }
  return CALL_ALL(cx, grad, value_tensors(seed_count, outputs), value_tensors(wanted_count, wanted),
                  value_tensors(seed_count, seeds), value_ints(seed_count, seeded), create_graph);
}

/* Those gradients, stacked, for `count` items from `first`. */
static mt_results map_item_gradients(const backward_step *s, int64_t first, int64_t count) {
  mt_context *cx = s->cx;
  int most = s->rule->mapped_count + s->node->output_count, mapped_count = 0;
  mt_tensor **mapped = tensor_list(cx, most), **gradients = tensor_list(cx, s->node->input_count);
  int64_t *axes = scope_allocate(cx, (size_t)most, sizeof *axes);
  for (int i = 0; i < most && !failed(cx); i++) {
    mt_tensor *x = i < s->rule->mapped_count ? s->inputs[i] : s->output_grads[i - s->rule->mapped_count];
    if (x == NULL) continue;
    axes[mapped_count] = 1;
    mapped[mapped_count++] = narrow(cx, x, 0, first, count);
  }
  int depth = cx->depth;
  cx->depth = 0;
  bool create_graph = cx->grad_enabled;
  mt_results results = vmap_begin(cx, &(mt_recording_options){0}, mapped_count, mapped, axes);
  if (!failed(cx)) {
    open_recording(cx)->program->is_vmap_gradient = cx->grad_enabled = true;
    recording_force_gradients(cx, 1);
    results = record_item_gradients(s, results, create_graph);
    for (int i = 0; i < results.count; i++) gradients[i] = result_at(cx, results, i);
    results = vmap_end(cx, results.count, gradients);
  }
  cx->depth = depth;
  return results;
}

static int64_t items_at_once(const backward_step *s) {
  int64_t shared = 1;
  for (int i = s->rule->mapped_count; i < s->node->input_count; i++)
    shared += wants_gradient(&s->node->slots[i]) ? tensor_size(s->inputs[i]) : 0;
  return MIN_ITEMS + MAX_PENDING_ELEMENTS / shared;
}

static void differentiate(mt_context *cx, mt_node *node, mt_tensor **output_grads, mt_tensor **input_grads) {
  backward_step s = {cx, node, (const vmap_rule *)node->rule, tensor_list(cx, node->input_count), output_grads};
  for (int i = 0; i < node->input_count && !failed(cx); i++) s.inputs[i] = saved_operand(cx, node, i);
  if (failed(cx)) return;
  int64_t count = tensor_dim(s.inputs[0], 0), at_once = items_at_once(&s);
  int part_count = (int)((count - 1) / at_once + 1);
  /* For each input in turn, the gradient from each part of the items. */
  mt_tensor **parts = scope_allocate(cx, (size_t)node->input_count, (uint64_t)part_count * sizeof(mt_tensor *));
  for (int part = 0; part < part_count && !failed(cx); part++) {
    size_t scope = scope_open(cx);
    int64_t first = part * at_once;
    mt_results stacks = map_item_gradients(&s, first, count - first < at_once ? count - first : at_once);
    for (int i = 0, next = 0; i < node->input_count && !failed(cx); i++) {
      if (!wants_gradient(&node->slots[i])) continue;
      mt_tensor *stack = result_at(cx, stacks, next++);
      parts[(size_t)i * (size_t)part_count + (size_t)part] =
          i < s.rule->mapped_count ? scope_adopt(cx, tensor_retain(stack)) : CALL(cx, sum, stack, 1, NONE, (bool)true);
    }
    scope_close_keeping(cx, scope, failed(cx) ? 0 : stacks.count);
  }
  for (int i = 0; i < node->input_count && !failed(cx); i++) {
    if (!wants_gradient(&node->slots[i])) continue;
    mt_tensor **own = parts + (size_t)i * (size_t)part_count;
    mt_tensor *joined = part_count > 1 ? CALL(cx, concat, value_tensors(part_count, own)) : own[0];
    input_grads[i] = i < s.rule->mapped_count ? joined : CALL(cx, sum, joined, 1);
  }
  if (failed(cx)) prefix_error(cx, "in the gradient of vmap");
}

static void release(mt_context *cx, mt_node_rule *rule) {
  program_release(((vmap_rule *)rule)->body);
  host_release(cx, rule, sizeof(vmap_rule));
}

/* The nodes */

/* How a result of the first item uses an input, going by its tape. */
enum { USE_REACHED = 1, USE_SAVED = 2 };

typedef struct survey {
  int input_count;
  mt_tensor **stand_ins; /* the item's externals, as leaves of their own */
  uint8_t *uses;
} survey;

static bool survey_node(mt_node *node, const void *data) {
  const survey *s = data;
  for (int i = 0; i < s->input_count; i++) {
    const mt_tensor *x = s->stand_ins[i];
    if (x->history != NULL && x->history->edge.node == node) s->uses[i] |= USE_REACHED;
    for (const mt_slot *slot = node->slots; slot < node->slots + node->input_count; slot++) {
      if (slot->keep == KEEP_VALUE && saved_window(slot)->storage == x->storage) s->uses[i] |= USE_SAVED;
    }
  }
  return false;
}

/* In the current scope. On NULL the context has failed. */
static const uint8_t *find_uses(mt_context *cx, mt_tensor *result, int input_count, mt_tensor **stand_ins) {
  survey s = {input_count, stand_ins, scope_allocate(cx, (size_t)input_count, 1)};
  if (s.uses == NULL) return NULL;
  memset(s.uses, 0, (size_t)input_count);
  tape_search(cx, result, survey_node, &s);
  return s.uses;
}

/* The body once more, with all its externals as arguments. */
static mt_program *record_without_holding(const mapping *m, mt_tensor **externals) {
  mt_context *cx = m->cx;
  int count = (int)m->body->external_count;
  mt_tensor **args = tensor_list(cx, count), **outputs = tensor_list(cx, m->body->output_count);
  mt_results examples = recording_begin(cx, &(mt_recording_options){0}, count, externals);
  if (failed(cx)) return NULL;
  for (int i = 0; i < count; i++) args[i] = result_at(cx, examples, i);
  mt_results results = run_body(m, 0, args, NULL);
  for (int r = 0; r < results.count; r++) outputs[r] = result_at(cx, results, r);
  return recording_end(cx, results.count, outputs);
}

/* It has all the results as outputs, but none leads to it yet. On NULL the context has failed. */
static mt_node *new_vmap_node(const mapping *m, mt_program *body, const uint8_t *uses, mt_tensor *const *results) {
  mt_context *cx = m->cx;
  int input_count = body->argument_count;
  mt_note *notes = scope_allocate(cx, (size_t)input_count + (size_t)body->output_count, sizeof *notes);
  for (int i = 0; i < input_count && !failed(cx); i++) {
    /* Changing an input in place afterwards spoils the gradient only where it would have spoilt a loop's. */
    mt_tensor *x = m->tensors[i], *kept = uses[i] & USE_SAVED ? x : CALL(cx, copy, CALL(cx, detach, x));
    notes[i] = (mt_note){kept, KEEP_VALUE, uses[i] & USE_REACHED ? tensor_edge(cx, x) : (mt_edge){0}};
  }
  for (int r = 0; r < body->output_count && !failed(cx); r++) notes[input_count + r] = (mt_note){.tensor = results[r]};
  vmap_rule *rule = failed(cx) ? NULL : host_allocate(cx, sizeof *rule);
  mt_node *node = rule != NULL ? node_new(cx, NODE_RULE, NULL, notes, input_count, body->output_count) : NULL;
  if (node == NULL) {
    host_release(cx, rule, sizeof *rule);
    return NULL;
  }
  *rule = (vmap_rule){{differentiate, release}, program_retain(body), m->body->argument_count};
  node->op = &op_table[OP_vmap];
  node->rule = &rule->rule;
  return node;
}

/* Neighbouring results share a node only if they use the inputs alike, so that none reaches a leaf that it would not
 * have reached in a loop. */
static void join_to_tape(const mapping *m, mt_tensor **stand_ins, mt_results firsts, mt_tensor **results) {
  mt_context *cx = m->cx;
  for (int r = 0; r < firsts.count; r++) {
    if (results[r]->detached || results[r]->storage->references > 1) results[r] = CALL(cx, copy, results[r]);
  }
  mt_program *body = record_without_holding(m, stand_ins);
  mt_node *node = NULL;
  const uint8_t *node_uses = NULL;
  for (int r = 0; r < firsts.count && body != NULL && !failed(cx); r++) {
    if (!tape_requires_grad(result_at(cx, firsts, r))) continue;
    const uint8_t *uses = find_uses(cx, result_at(cx, firsts, r), body->argument_count, stand_ins);
    if (uses != NULL && (node_uses == NULL || memcmp(uses, node_uses, (size_t)body->argument_count) != 0)) {
      node_release(cx, node);
      node = new_vmap_node(m, body, uses, results);
      node_uses = uses;
    }
    if (!failed(cx)) tensor_set_edge(cx, results[r], (mt_edge){node, r});
  }
  node_release(cx, node);
  program_release(body);
}

void run_as_one_node(const mapping *m, mt_tensor **results) {
  mt_context *cx = m->cx;
  int count = (int)m->body->external_count;
  mapping detached = *m;
  detached.tensors = tensor_list(cx, count);
  mt_tensor **stand_ins = tensor_list(cx, count);
  for (int i = 0; i < count && !failed(cx); i++) detached.tensors[i] = CALL(cx, detach, m->tensors[i]);
  if (failed(cx)) return;
  select_item(&detached, 0, stand_ins);
  for (int i = 0; i < count && !failed(cx); i++) {
    stand_ins[i] = CALL(cx, detach, stand_ins[i]);
    if (!failed(cx)) tape_set_requires_grad(cx, stand_ins[i], tape_requires_grad(m->tensors[i]));
  }
  if (failed(cx)) return;
  mt_results firsts = run_body(m, 0, stand_ins, NULL);
  cx->grad_enabled = false;
  if (!failed(cx)) run_items(&detached, results);
  cx->grad_enabled = true;
  if (!failed(cx)) join_to_tape(m, stand_ins, firsts, results);
}
