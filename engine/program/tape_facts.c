/* What a recording can tell of how a run's tensors will stand on the tape: whether they require a gradient, and whether
 * they have one. The recorded function may ask, and branch on the answer. */
#include <string.h>

#include "grad/tape.h"
#include "program/recording.h"

static bool passes_gradients(const program_step *step) {
  if (step->op->index == OP_grad) return ARG(step, create_graph).value.boolean;
  return step->mode != MODE_OFF && step->op->gradient != constant && step->op->index != OP_get_grad &&
         !step->requires_grad;
}

bool lends_its_shape(const program_step *step, int argument) {
  return (step->op->flags & OP_CREATES) && argument == 0 && strstr(step->op->id, "_like") != NULL;
}

static void reach(const mt_program *p, bool *reached, int32_t id) {
  if (!is_inexact(p->values[id].example->dtype)) return;
  reached[id] = true;
  reached[p->value_count + (size_t)p->values[id].family] = true;
}

static bool makes_a_reached_value(const mt_program *p, const program_step *step, const bool *reached) {
  for (int i = 0; i < step->result_count; i++) {
    int32_t result = step->results[i];
    if (reached[step->writes ? p->value_count + (size_t)p->values[result].family : (size_t)result]) return true;
  }
  return false;
}

/* A flag for each value that a gradient of `id` would flow to, in the current scope. After those comes a flag for each
 * family, since a write to any view of a tensor is part of how it was computed. */
static bool *trace_back(const mt_program *p, int32_t id) {
  bool *reached = scope_allocate(p->cx, 2 * p->value_count, sizeof *reached);
  if (reached == NULL) return NULL;
  memset(reached, 0, 2 * p->value_count * sizeof *reached);
  reach(p, reached, id);
  for (size_t s = p->step_count; s-- > 0;) {
    const program_step *step = p->steps[s];
    if (!passes_gradients(step) || !makes_a_reached_value(p, step, reached)) continue;
    int32_t operand = 0;
    FOR_EACH_OPERAND(step, operand) {
      if (!lends_its_shape(step, at.argument)) reach(p, reached, operand);
    }
  }
  return reached;
}

bool will_require_grad(recording *r, mt_tensor *x) {
  if (r == NULL) return tape_requires_grad(x);
  mt_program *p = r->program;
  int32_t id = value_of(r, x);
  if (failed(p->cx)) return false;
  if (p->values[id].is_source || (p->values[id].is_external && !p->values[id].is_written))
    return p->values[id].is_source;
  size_t scope = scope_open(p->cx);
  const bool *reached = trace_back(p, id);
  bool requires = false;
  for (size_t i = 0; i < p->value_count && reached != NULL; i++) requires |= reached[i] && p->values[i].is_source;
  scope_close(p->cx, scope);
  return requires;
}

bool precedes_an_update(const mt_program *p, int32_t id) {
  size_t scope = scope_open(p->cx);
  const bool *reached = trace_back(p, id);
  bool precedes = false;
  for (size_t s = 0; s < p->step_count && reached != NULL && !precedes; s++) {
    const program_step *step = p->steps[s];
    if (!passes_gradients(step) || !makes_a_reached_value(p, step, reached)) continue;
    int32_t operand = 0;
    FOR_EACH_OPERAND(step, operand) precedes |= reached[operand] && s < p->values[operand].updated_at;
  }
  scope_close(p->cx, scope);
  return precedes;
}

bool read_requires_grad(mt_context *cx, mt_tensor *x) { return will_require_grad(open_recording(cx), x); }

static bool will_have_grad(recording *r, mt_tensor *x) {
  if (r == NULL) return tape_grad(x) != NULL;
  int32_t id = value_of(r, x);
  if (failed(r->program->cx)) return false;
  program_value *value = &r->program->values[id];
  if (value->grad != GRAD_SET && value->is_source && r->reached_unknown_leaves) return true;
  if (value->grad == GRAD_UNKNOWN && value->held != NULL)
    value->grad = value->assumed = will_have_grad(r->outer, value->held) ? GRAD_SET : GRAD_NIL;
  if (value->grad == GRAD_UNKNOWN && value->is_external && r->mapped == NULL)
    value->grad = value->assumed = value->had_grad ? GRAD_SET : GRAD_NIL;
  return value->grad == GRAD_SET;
}

mt_tensor *read_grad(mt_context *cx, mt_tensor *x) {
  if (cx->recorder == NULL) return tape_grad(x);
  mt_results results = CALL_ALL(cx, get_grad, x, will_have_grad(open_recording(cx), x));
  return results.count > 0 ? result_at(cx, results, 0) : NULL;
}

static void note_backward(recording *r, int32_t output) {
  const mt_program *p = r->program;
  const bool *reached = trace_back(p, output);
  for (size_t i = 0; i < p->value_count && reached != NULL; i++) {
    program_value *value = &p->values[i];
    if (!reached[i] || !value->is_source) continue;
    if (value->is_computed) r->reached_unknown_leaves = true;
    if (!value->is_computed) value->grad = GRAD_SET;
  }
}

void note_tape_step(recording *r, const program_step *step) {
  mt_program *p = r->program;
  p->differentiates |= step->body == NULL || step->body->differentiates;
  if (step->body != NULL) {
    p->uses_grad_fields |= step->body->uses_grad_fields;
    r->reached_unknown_leaves |= step->body->has_backward;
    p->has_backward |= step->body->has_backward;
    p->has_grad |= step->body->has_grad;
    return;
  }
  int32_t first_id = step->args->values[0];
  program_value *first = &p->values[first_id];
  switch (step->op->index) {
  case OP_backward:
    note_backward(r, first_id);
    p->has_backward = true;
    return;
  case OP_set_grad: first->grad = step->arg_count > 1 && given(ARG(step, gradient).value) ? GRAD_SET : GRAD_NIL; break;
  case OP_set_requires_grad: first->is_source = ARG(step, required).value.boolean; break;
  case OP_get_grad:
    /* A program that is run within this recording brings its own assumption. */
    if (first->grad == GRAD_UNKNOWN) will_have_grad(r, first->example);
    break;
  case OP_variable: p->values[step->results[0]].is_source = true; return;
  case OP_grad:
    p->has_grad = true;
    for (int i = 0; i < step->result_count; i++)
      p->values[step->results[i]].device = p->values[ARG(step, inputs).values[i]].device;
    return;
  default: p->values[ARG(step, variable).values[0]].is_source = false; return;
  }
  p->uses_grad_fields |= first->is_external;
}

void recording_force_gradients(mt_context *cx, int change) {
  if (cx->recorder != NULL) open_recording(cx)->gradients_forced += change;
}

bool program_applies(const mt_program *p, mt_tensor *const *args) {
  for (size_t i = 0; i < p->external_count; i++) {
    const program_value *value = &p->values[p->externals[i]];
    mt_tensor *x = value->held != NULL ? value->held : args[i];
    if (value->held == NULL && (x->dtype != value->example->dtype || tensor_device(x) != value->device ||
                                !meta_same_shape(&x->meta, &value->example->meta)))
      return false;
    if (value->was_source != (tape_may_track(x) && tape_requires_grad(x))) return false;
    if (value->assumed != GRAD_UNKNOWN && (value->assumed == GRAD_SET) != (tape_grad(x) != NULL)) return false;
  }
  return true;
}
