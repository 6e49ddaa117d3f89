/* A call with an axis that is not known, because a meta tensor or a run of a program is to give it. Each axis that it
 * could be is tried on meta, so no op need provide for this. */
#include <string.h>

#include "ops/call.h"

/* The number of trials is the rank to this power. */
#define MAX_UNKNOWN_AXES 4

typedef struct unknown_axes {
  int count;
  int64_t *places[MAX_UNKNOWN_AXES]; /* in the call's arguments */
  int64_t highest;                   /* that any of them could be */
} unknown_axes;

static void add_place(mt_context *cx, unknown_axes *axes, int64_t *place) {
  if (*place != DIM_UNKNOWN) return;
  if (axes->count == MAX_UNKNOWN_AXES) {
    fail(cx, "at most %d of its axes can be tensors that have no value yet", MAX_UNKNOWN_AXES);
    return;
  }
  *place = 1;
  axes->places[axes->count++] = place;
}

/* It leaves each of them at 1. */
static unknown_axes find_unknown_axes(mt_context *cx, mt_call *call) {
  unknown_axes axes = {0};
  int added = 1; /* an axis may be one that the result gains */
  for (int i = 0; i < call->signature->count; i++) {
    mt_value *value = &call->args[i];
    if (!(call->unknown_axes >> i & 1)) continue;
    if (value->kind == VALUE_INT) {
      add_place(cx, &axes, &value->integer);
      continue;
    }
    int64_t *list = scope_allocate(cx, (size_t)value->count, sizeof *list);
    if (list == NULL) break;
    value->ints = memcpy(list, value->ints, (size_t)value->count * sizeof *list);
    for (int j = 0; j < value->count; j++) add_place(cx, &axes, &list[j]);
    if (value->count > added) added = value->count;
  }
  for (int i = 0; i < call->input_count; i++) {
    if (call->inputs[i]->ndim + added > axes.highest) axes.highest = call->inputs[i]->ndim + added;
  }
  if (axes.highest > MT_MAX_DIMS) axes.highest = MT_MAX_DIMS;
  return axes;
}

/* Counts like an odometer. After the last choice it gives false, and is at the first again. */
static bool next_choice(const unknown_axes *axes) {
  for (int i = 0; i < axes->count; i++) {
    if (++*axes->places[i] <= axes->highest) return true;
    *axes->places[i] = 1;
  }
  return false;
}

static void forget_sizes_that_differ(mt_context *cx, mt_results kept, mt_results others) {
  if (kept.count != others.count) fail(cx, "the number of results depends on an axis that has no value yet");
  for (int i = 0; i < kept.count && !failed(cx); i++) {
    mt_tensor *x = result_at(cx, kept, i);
    const mt_tensor *other = result_at(cx, others, i);
    if (x->ndim != other->ndim) fail(cx, "the rank of a result depends on an axis that has no value yet");
    for (int d = 0; d < x->ndim && !failed(cx); d++) {
      if (x->shape[d] != other->shape[d]) x->shape[d] = DIM_UNKNOWN;
    }
  }
}

mt_results evaluate_for_any_axis(mt_context *cx, mt_call *call, mt_results (*evaluate)(mt_context *, mt_call *, bool),
                                 bool tracked) {
  size_t scope = scope_open(cx);
  unknown_axes axes = find_unknown_axes(cx, call);
  call->unknown_axes = 0;
  /* What one choice assumes of the sizes need not hold for the one that a run has. */
  void (*on_constraint)(mt_context *, const char *) = cx->on_constraint;
  cx->on_constraint = NULL;
  mt_results kept = {scope, 0};
  bool found = false;
  for (bool more = true; more && poll_interrupt(cx) == MT_OK; more = next_choice(&axes)) {
    size_t trial = scope_open(cx);
    mt_results results = evaluate(cx, call, tracked);
    if (cx->status == MT_ERROR_ARGUMENT) {
      clear_error(cx);
    } else if (found) {
      forget_sizes_that_differ(cx, kept, results);
      scope_close(cx, trial);
    } else {
      kept = results;
      found = true;
    }
  }
  cx->on_constraint = on_constraint;
  /* No choice suits the call, and the first says why. */
  if (!found && !failed(cx)) kept = evaluate(cx, call, tracked);
  return scope_close_keeping(cx, scope, failed(cx) ? 0 : kept.count);
}
