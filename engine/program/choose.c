/* Choosing how a program runs: by a trace that fits its arguments, or by its steps, which may then leave one. */
#include <string.h>

#include "grad/tape.h"
#include "program/steps.h"
#include "program/trace.h"

#define FEW_EXTERNALS 16

static bool lies_as(const trace_window *window, const mt_tensor *x) {
  if (window->meta.dtype != x->dtype || window->meta.ndim != x->ndim) return false;
  for (int d = 0; d < x->ndim; d++) {
    if (window->meta.shape[d] != x->shape[d] || window->strides[d] != x->strides[d]) return false;
  }
  return window->broadcast == x->broadcast && window->read_only == x->storage->read_only;
}

static bool is_plain(const mt_context *cx, const mt_tensor *x) {
  const mt_storage *storage = x->storage;
  return storage->device == cx->cpu && !storage->misaligned && !storage->revoked &&
         !(cx->grad_enabled && tape_may_track(x));
}

static mt_results run_and_trace(mt_program *program, mt_tensor *const *externals, size_t count) {
  mt_context *cx = program->cx;
  mt_tracer tracer;
  trace_begin(cx, &tracer, count, externals);
  mt_results results = run_steps(program, externals);
  mt_trace *trace = trace_end(cx, &tracer, results);
  if (trace == NULL) return results;
  trace_free(cx, program->traces[TRACES_KEPT - 1]);
  memmove(program->traces + 1, program->traces, (TRACES_KEPT - 1) * sizeof(mt_trace *));
  program->traces[0] = trace;
  return results;
}

static mt_results run_on(mt_program *program, mt_tensor *const *externals, size_t count) {
  for (int t = 0; t < TRACES_KEPT && program->traces[t] != NULL; t++) {
    mt_trace *trace = program->traces[t];
    bool fits = true;
    for (int i = 0; i < program->argument_count && fits; i++) fits = lies_as(&trace->externals[i], externals[i]);
    if (!fits) continue;
    if (trace->abandoned || (trace->writes_externals && externals_collide(count, externals, trace)))
      return run_steps(program, externals);
    mt_results results = trace_replay(program->cx, trace, externals);
    if (failed(program->cx) && trace->failed_entry != NULL) blame_step(program, trace->failed_entry->step);
    return results;
  }
  return run_and_trace(program, externals, count);
}

mt_results run_by_trace_or_steps(mt_program *program, mt_tensor *const *args) {
  mt_context *cx = program->cx;
  size_t arguments = (size_t)program->argument_count;
  size_t count = arguments + program->held_count;
  mt_tensor *few[FEW_EXTERNALS];
  mt_tensor **externals = count <= FEW_EXTERNALS ? few : scope_allocate(cx, count, sizeof(mt_tensor *));
  bool plain = externals != NULL && cx->recorder == NULL && !program->makes_leaves;
  for (size_t i = 0; i < count && plain; i++) {
    externals[i] = i < arguments ? args[i] : program->values[program->held[i - arguments]].held;
    plain = is_plain(cx, externals[i]);
  }
  return plain ? run_on(program, externals, count) : run_steps(program, args);
}
