/* Choosing how a program runs: by a graph that fits its externals, or by its steps, which may then leave one.
 *
 * A graph knows nothing of the tape. So it serves only while the externals stand on the tape as they did when it was
 * captured, and only if that run left nothing there but the externals' gradients, which count as further externals and
 * further results. */
#include <string.h>

#include "grad/backward.h"
#include "graph/passes.h"
#include "program/steps.h"

#define MAX_SMALL_EXTERNALS 64

enum {
  STATE_TRACKED = 1,
  STATE_REQUIRES_GRAD = 2,
  STATE_LEAF = 4,
  STATE_DETACHED = 8,
  STATE_MISALIGNED = 16,
  STATE_REVOKED = 32
};

static uint8_t state_of(mt_tensor *x) {
  if (x == NULL) return 0;
  int state = (x->detached ? STATE_DETACHED : 0) | (x->storage->misaligned ? STATE_MISALIGNED : 0) |
              (x->storage->revoked ? STATE_REVOKED : 0);
  if (tape_may_track(x))
    state |= STATE_TRACKED | (tape_requires_grad(x) ? STATE_REQUIRES_GRAD : 0) | (tape_is_leaf(x) ? STATE_LEAF : 0);
  return (uint8_t)state;
}

static size_t gradient_count(const mt_program *program) {
  return program->uses_grad_fields || program->has_backward ? program->external_count : 0;
}

void cached_graph_free(mt_context *cx, cached_graph *cached) {
  if (cached == NULL) return;
  graph_free(cx, cached->graph);
  host_release(cx, cached, cached->bytes);
}

static bool fits(const mt_program *program, const cached_graph *cached, mt_tensor *const *operands) {
  const mt_graph *graph = cached->graph;
  if (cached->grad_enabled != program->cx->grad_enabled) return false;
  for (size_t i = 0; i < graph->external_count; i++) {
    if (cached->flags[i] != state_of(operands[i])) return false;
  }
  /* The tensors that the program holds cannot change their layouts. */
  return graph_fits(graph, operands, 0, (size_t)program->argument_count) &&
         graph_fits(graph, operands, program->external_count, graph->external_count);
}

static void move_to_front(mt_program *program, int place, cached_graph *cached) {
  memmove(program->graphs + 1, program->graphs, (size_t)place * sizeof(cached_graph *));
  program->graphs[0] = cached;
}

static void mark_spent_outputs(const mt_program *program, const cached_graph *cached, mt_results outputs) {
  for (int i = 0; i < program->output_count; i++) {
    if (cached->flags[cached->graph->external_count + (size_t)i])
      tape_mark_spent(program->cx, result_at(program->cx, outputs, i));
  }
}

static mt_results run_graph(mt_program *program, const cached_graph *cached, mt_tensor *const *operands) {
  mt_context *cx = program->cx;
  mt_graph *graph = cached->graph;
  mt_results results = graph_run(cx, graph, operands);
  if (graph->failed_node != NULL) blame_node(program, graph->failed_node);
  if (failed(cx) || !program->differentiates) return results;
  mark_spent_outputs(program, cached, results);
  /* The gradients follow the outputs. */
  int next = program->output_count;
  for (size_t i = 0; i < gradient_count(program) && !failed(cx); i++) {
    bool is_set = graph->results[(size_t)program->output_count + i].device != NULL;
    tape_put_grad(operands[i], is_set ? result_at(cx, results, next++) : NULL);
    cx->writes++;
  }
  results.count = failed(cx) ? 0 : program->output_count;
  scope_close(cx, results.first + (size_t)results.count);
  return results;
}

const char *obstacle_in_writes(mt_context *cx, const mt_graph *graph, mt_tensor *const *externals) {
  for (size_t i = 0; i < graph->external_count && cx->grad_enabled; i++) {
    int32_t buffer = graph->externals[i].buffer;
    if (buffer != NO_BUFFER && graph->buffers[buffer].written && tape_may_track(externals[i]) &&
        !tape_is_leaf(externals[i]))
      return "it writes in place to a tensor that gradients flow through";
  }
  return NULL;
}

/* A training step's loss is spent once the weights have been updated. The tape sees that only if it saved a weight, as
 * it need not for a first layer, so a compiled function goes by its steps too. */
static bool is_spent(const mt_program *program, size_t output, mt_tensor *result) {
  return tape_is_spent(program->cx, result) ||
         (program->is_compiled && precedes_an_update(program, program->outputs[output]));
}

/* Why the run that has just ended left something on the tape that its graph would not. It notes the spent outputs. */
static const char *obstacle_on_tape(const mt_program *program, cached_graph *cached, mt_tensor *const *operands,
                                    mt_tensor *const *results) {
  const mt_graph *graph = cached->graph;
  for (size_t i = 0; i < graph->external_count; i++) {
    uint8_t state = cached->flags[i];
    if (state != state_of(operands[i])) return "it changes whether a tensor from outside requires a gradient";
    if (program->differentiates && (state & STATE_REQUIRES_GRAD) && !(state & STATE_LEAF))
      return "it takes gradients, and a tensor from outside was itself computed from one that requires them";
  }
  for (size_t i = 0; i < graph->result_count; i++) {
    const graph_tensor *result = &graph->results[i];
    bool is_output = i < (size_t)program->output_count;
    if (results[i] == NULL || result->is_base) continue;
    if (tape_requires_grad(results[i])) {
      if (!is_output || !program->differentiates || result->base != NO_EXTERNAL || !is_spent(program, i, results[i]))
        return "a result requires a gradient; detach it, or run this inside no_grad";
      cached->flags[graph->external_count + i] = true;
    }
    if (result->base != NO_EXTERNAL && !result->detached && (cached->flags[result->base] & STATE_TRACKED) &&
        !results[i]->detached)
      return "a result is a view of a tensor that gradients flow through";
  }
  return obstacle_in_writes(program->cx, graph, operands);
}

/* The outputs, and then the externals' gradients as they are now, in the current scope. */
static mt_tensor **list_results(const mt_program *program, mt_results outputs, mt_tensor *const *operands) {
  mt_context *cx = program->cx;
  mt_tensor **results =
      scope_allocate(cx, (size_t)program->output_count + gradient_count(program), sizeof(mt_tensor *));
  if (results == NULL) return NULL;
  for (int i = 0; i < program->output_count; i++) results[i] = result_at(cx, outputs, i);
  for (size_t i = 0; i < gradient_count(program); i++)
    results[(size_t)program->output_count + i] = tape_grad(operands[i]);
  return results;
}

static void note_if_small(const mt_program *program, cached_graph *cached, mt_tensor *const *externals,
                          mt_results outputs) {
  if (program->uses_grad_fields || program->argument_count > SMALL_OPERANDS ||
      program->external_count > MAX_SMALL_EXTERNALS)
    return;
  for (size_t i = 0; i < program->external_count; i++) {
    if (program->values[program->externals[i]].assumed != GRAD_UNKNOWN) return;
  }
  for (int i = 0; i < program->argument_count; i++) {
    cached->argument_keys[i] = tensor_key(externals[i]);
    if (cached->argument_keys[i] == 0) return;
  }
  small_graph small = as_small_graph(program->cx, cached->graph, outputs);
  for (int i = 0; i < small.result_count; i++) {
    if (small.results[i].viewed >= 0) return;
  }
  cached->small = small;
}

/* After a run that succeeded. It does not fail the context: the program just stays without this graph. */
static bool keep_graph(mt_program *program, cached_graph *cached, mt_capture *capture, mt_results outputs) {
  mt_context *cx = program->cx;
  size_t scope = scope_open(cx);
  mt_tensor **results = list_results(program, outputs, capture->externals);
  cached->graph = capture_end(capture, (size_t)program->output_count + gradient_count(program), results);
  if (cached->graph != NULL && cached->graph->obstacle == NULL) {
    const char *obstacle = obstacle_on_tape(program, cached, capture->externals, results);
    if (obstacle != NULL) graph_give_up(cx, cached->graph, obstacle);
  }
  scope_close(cx, scope);
  /* A training step stays without scalar code, which would round its later runs unlike the first. A run that is resumed
   * from a checkpoint then goes on bit for bit. */
  if (!failed(cx))
    cached->graph = graph_finish(cx, cached->graph, program->is_compiled && gradient_count(program) == 0);
  if (failed(cx) || cached->graph == NULL) {
    forget_error(cx);
    return false;
  }
  program->obstacle = cached->graph->obstacle;
  note_if_small(program, cached, capture->externals, outputs);
  cached_graph_free(cx, program->graphs[GRAPHS_KEPT - 1]);
  move_to_front(program, GRAPHS_KEPT - 1, cached);
  return true;
}

static mt_results run_and_capture(mt_program *program, mt_tensor *const *operands, size_t count) {
  mt_context *cx = program->cx;
  size_t scope = scope_open(cx);
  size_t bytes = sizeof(cached_graph) + count + (size_t)program->output_count;
  cached_graph *cached = host_allocate_zeroed(cx, bytes);
  if (cached == NULL) return (mt_results){scope, 0};
  *cached = (cached_graph){.grad_enabled = cx->grad_enabled, .bytes = bytes};
  for (size_t i = 0; i < count; i++) {
    cached->flags[i] = state_of(operands[i]);
    /* The run may replace a gradient, whose memory must not be used again while the capture knows it by address. */
    if (i >= program->external_count && operands[i] != NULL) scope_adopt(cx, tensor_retain(operands[i]));
  }
  mt_capture capture;
  capture_begin(cx, &capture, count, operands);
  mt_results results = run_steps(&(mt_closure){.program = program}, operands, &capture);
  if (failed(cx)) capture_end(&capture, 0, NULL);
  if (failed(cx) || !keep_graph(program, cached, &capture, results)) {
    cached_graph_free(cx, cached);
  } else if (cached->graph->is_expanded && !cached->graph->writes_externals && !cached->graph->seeds &&
             graph_bind(cached->graph, operands)) {
    /* Scalar code rounds in its own way. Where a run changes nothing, the first gives the same bits as the others. */
    cx->random_counter -= cached->graph->draws;
    results = run_graph(program, cached, operands);
  } else if (cached->graph->obstacle == NULL) {
    mark_spent_outputs(program, cached, results);
  }
  return scope_close_keeping(cx, scope, failed(cx) ? 0 : results.count);
}

/* A graph would add nothing from one of its places to the gradient in the other. */
static bool has_a_leaf_twice(mt_tensor *const *externals, size_t count) {
  bool twice = false;
  for (size_t i = 0; i < count; i++) twice |= externals[i]->input_marks++ > 0 && tape_is_leaf(externals[i]);
  for (size_t i = 0; i < count; i++) externals[i]->input_marks--;
  return twice;
}

static mt_results run_slowly(mt_program *program, const char *obstacle) {
  if (obstacle != NULL) program->obstacle = obstacle;
  return run_steps(&(mt_closure){.program = program}, program->operands, NULL);
}

mt_results run_cached(mt_program *program, mt_tensor *const *args) {
  mt_context *cx = program->cx;
  mt_tensor **operands = program->operands;
  for (int i = 0; i < program->argument_count; i++) operands[i] = args[i];
  if (cx->recorder != NULL) return run_slowly(program, NULL);
  if (program->differentiates && has_a_leaf_twice(operands, program->external_count))
    return run_slowly(program, "it takes gradients, and is given one leaf twice");
  for (size_t i = 0; i < gradient_count(program); i++) operands[program->external_count + i] = tape_grad(operands[i]);
  for (int place = 0; place < GRAPHS_KEPT && program->graphs[place] != NULL; place++) {
    cached_graph *cached = program->graphs[place];
    if (!fits(program, cached, operands)) continue;
    if (cached->graph->obstacle == NULL && !graph_bind(cached->graph, operands)) continue;
    if (place > 0) move_to_front(program, place, cached);
    program->obstacle = cached->graph->obstacle;
    return program->obstacle == NULL ? run_graph(program, cached, operands) : run_slowly(program, NULL);
  }
  return run_and_capture(program, operands, program->external_count + gradient_count(program));
}

const small_graph *program_run_small(mt_program *program, int count, const mt_layout_key *keys, char *const *elements,
                                     char (*results)[SMALL_RESULT_BYTES]) {
  mt_context *cx = program->cx;
  const cached_graph *cached = program->graphs[0];
  if (cached == NULL || cached->small.graph == NULL || cached->grad_enabled != cx->grad_enabled) return NULL;
  if (count != program->argument_count || cx->recorder != NULL) return NULL;
  char *externals[MAX_SMALL_EXTERNALS];
  for (int i = 0; i < count; i++) {
    if (keys[i] != cached->argument_keys[i]) return NULL;
    externals[i] = elements[i];
  }
  for (size_t i = (size_t)count; i < program->external_count; i++) {
    if (cached->flags[i] != state_of(program->operands[i])) return NULL;
    externals[i] = tensor_data(program->operands[i]);
  }
  program->obstacle = NULL;
  return small_graph_run(cx, &cached->small, externals, results) ? &cached->small : NULL;
}
