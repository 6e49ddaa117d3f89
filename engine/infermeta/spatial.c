/* The shapes of neighbours, distances and rotations. */
#include "infermeta/plan.h"

mt_status infer_nearest(mt_context *cx, mt_plan *plan) {
  const mt_meta *points = plan->inputs[0], *queries = plan->inputs[1];
  int64_t width = 0, k = ARG(plan, k).integer;
  if (points->ndim != 2 || queries->ndim != 2 || !dims_match(cx, points->shape[1], queries->shape[1], &width) ||
      !dim_at_most(cx, 1, width)) {
    return fail(cx, "points and queries must have shapes {n, d} and {m, d}, with d from 1, not %s and %s",
                SHAPE_TEXT(cx, points), SHAPE_TEXT(cx, queries));
  }
  if (!dim_at_most(cx, k, points->shape[0])) {
    return fail(cx, "k is %s, but there are only %s points", dim_text(cx, k).text, dim_text(cx, points->shape[0]).text);
  }
  const int64_t shape[] = {queries->shape[0], k};
  plan_output(plan, plan->dtype, 2, shape);
  plan_output(plan, MT_INT64, 2, shape);
  return cx->status;
}

mt_status infer_euclidean_distances(mt_context *cx, mt_plan *plan) {
  const mt_meta *a = plan->inputs[0], *b = plan->inputs[1];
  if (a->ndim < 2 || b->ndim < 2 || meta_dim(a, -1) != meta_dim(b, -1)) return cx->status;
  mt_meta pairs = *a;
  pairs.ndim -= 2;
  if (!shape_broadcast(cx, &pairs, b->ndim - 2, b->shape)) return cx->status;
  meta_append(cx, &pairs, meta_dim(a, -2));
  meta_append(cx, &pairs, meta_dim(b, -2));
  plan_output(plan, plan->dtype, pairs.ndim, pairs.shape);
  return cx->status;
}

/* It declines to broadcast, since the definition takes one vector against many by a matrix product. */
mt_status infer_cosines(mt_context *cx, mt_plan *plan) {
  const mt_meta *a = plan->inputs[0];
  if (a->ndim == 0 || !meta_same_shape(a, plan->inputs[1]) || !(ARG(plan, eps).real >= 0)) return cx->status;
  plan->input_cores[0] = plan->input_cores[1] = CORE_ROW;
  plan->output_cores[0] = CORE_SCALAR;
  plan->attributes[0].real = ARG(plan, eps).real;
  plan_output(plan, plan->dtype, a->ndim - 1, a->shape);
  return cx->status;
}

/* For vectors of `length` elements, each of which gives a row or a square matrix of `size`. */
static mt_status plan_rotations(mt_context *cx, mt_plan *plan, int64_t length, mt_core core, int64_t size) {
  mt_meta result = *plan->inputs[0];
  if (result.ndim == 0 || meta_dim(&result, -1) != length) return cx->status;
  result.shape[result.ndim - 1] = size;
  if (core == CORE_MATRIX) meta_append(cx, &result, size);
  plan->input_cores[0] = CORE_ROW;
  plan->output_cores[0] = core;
  plan_output(plan, plan->dtype, result.ndim, result.shape);
  return cx->status;
}

mt_status infer_rotation_matrices(mt_context *cx, mt_plan *plan) { return plan_rotations(cx, plan, 4, CORE_MATRIX, 3); }
mt_status infer_rotvec_quaternions(mt_context *cx, mt_plan *plan) { return plan_rotations(cx, plan, 3, CORE_ROW, 4); }
