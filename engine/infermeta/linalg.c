/* Shapes and dtypes of inverses, determinants, linear systems and matrix products. */
#include "infermeta/linalg.h"

bool require_matrices(mt_context *cx, const char *parameter, const mt_meta *x) {
  if (x->ndim < 2) fail(cx, "%s must have at least 2 dimensions, but its shape is %s", parameter, SHAPE_TEXT(cx, x));
  return !failed(cx);
}

int64_t square_matrices(mt_context *cx, const char *parameter, const mt_meta *x) {
  int64_t n = 0;
  if (require_matrices(cx, parameter, x) && !dims_match(cx, meta_dim(x, -2), meta_dim(x, -1), &n)) {
    fail(cx, "%s must be square in its last two dimensions, but its shape is %s", parameter, SHAPE_TEXT(cx, x));
  }
  return n;
}

static int batch_ndim(const mt_meta *x) { return x->ndim > 2 ? x->ndim - 2 : 0; }

static mt_meta common_batch(mt_context *cx, const char *const names[2], const mt_meta *a, const mt_meta *b) {
  mt_meta batch = *a;
  batch.ndim = batch_ndim(a);
  if (!shape_broadcast(cx, &batch, batch_ndim(b), b->shape)) {
    fail(cx, "the batch dimensions do not broadcast: %s is %s and %s is %s", names[0], SHAPE_TEXT(cx, a), names[1],
         SHAPE_TEXT(cx, b));
  }
  return batch;
}

mt_meta solution_shape(mt_context *cx, const char *const names[2], const mt_meta *a, const mt_meta *b) {
  int64_t n = square_matrices(cx, names[0], a);
  if (b->ndim == 0) {
    fail(cx, "%s must have at least 1 dimension, but its shape is {}", names[1]);
  } else if (!failed(cx) && !dims_match(cx, n, b->shape[batch_ndim(b)], &n)) {
    fail(cx, "%s must have as many rows as %s, but %s is %s and %s is %s", names[1], names[0], names[0],
         SHAPE_TEXT(cx, a), names[1], SHAPE_TEXT(cx, b));
  }
  mt_meta solution = common_batch(cx, names, a, b);
  meta_append(cx, &solution, n);
  if (b->ndim > 1) meta_append(cx, &solution, meta_dim(b, -1));
  return solution;
}

/* The parameters after the tensors are all booleans, and go to the kernel in their order. */
static mt_status pass_options(mt_context *cx, mt_plan *plan) {
  for (int i = plan->input_count; i < plan->signature->count; i++) {
    plan->attributes[i - plan->input_count].integer = plan->args[i].boolean;
  }
  return cx->status;
}

static void output_for_each_matrix(mt_plan *plan, mt_dtype dtype) {
  plan->output_cores[plan->output_count] = CORE_SCALAR;
  plan_output(plan, dtype, batch_ndim(plan->inputs[0]), plan->inputs[0]->shape);
}

mt_status infer_same_square(mt_context *cx, mt_plan *plan) {
  const mt_meta *x = plan->inputs[0];
  int64_t n = square_matrices(cx, "x", x);
  if (failed(cx)) return cx->status;
  mt_meta *y = plan_output(plan, plan->dtype, x->ndim, x->shape);
  y->shape[x->ndim - 2] = y->shape[x->ndim - 1] = n;
  return pass_options(cx, plan);
}

mt_status infer_inv_ex(mt_context *cx, mt_plan *plan) {
  if (infer_same_square(cx, plan) == MT_OK) output_for_each_matrix(plan, MT_INT32);
  return cx->status;
}

mt_status infer_det(mt_context *cx, mt_plan *plan) {
  square_matrices(cx, "x", plan->inputs[0]);
  output_for_each_matrix(plan, dtype_inexact(plan->dtype));
  if (!is_inexact(plan->dtype) && plan->dtype != MT_UINT64) plan->dtype = MT_INT64;
  return cx->status;
}

mt_status infer_slogdet(mt_context *cx, mt_plan *plan) {
  if (infer_det(cx, plan) == MT_OK) output_for_each_matrix(plan, dtype_real(plan->outputs[0].dtype));
  return cx->status;
}

mt_status infer_solve(mt_context *cx, mt_plan *plan) {
  const char *const names[2] = {plan->signature->parameters[0].name, plan->signature->parameters[1].name};
  mt_meta solution = solution_shape(cx, names, plan->inputs[0], plan->inputs[1]);
  if (plan->inputs[1]->ndim == 1) plan->input_cores[1] = plan->output_cores[0] = CORE_COLUMN;
  plan_output(plan, plan->dtype, solution.ndim, solution.shape);
  return pass_options(cx, plan);
}

mt_status infer_matmul(mt_context *cx, mt_plan *plan) {
  static const char *const names[2] = {"x1", "x2"};
  const mt_meta *a = plan->inputs[0], *b = plan->inputs[1];
  if (a->ndim == 0 || b->ndim == 0) {
    return fail(cx, "%s must have at least 1 dimension, but its shape is {}", names[a->ndim == 0 ? 0 : 1]);
  }
  if (!dims_match(cx, meta_dim(a, -1), b->shape[batch_ndim(b)], NULL)) {
    return fail(cx, "x1 must have as many columns as x2 has rows, but x1 is %s and x2 is %s", SHAPE_TEXT(cx, a),
                SHAPE_TEXT(cx, b));
  }
  mt_meta product = common_batch(cx, names, a, b);
  if (a->ndim > 1) meta_append(cx, &product, meta_dim(a, -2));
  if (b->ndim > 1) meta_append(cx, &product, meta_dim(b, -1));
  if (a->ndim == 1) plan->input_cores[0] = plan->output_cores[0] = CORE_ROW;
  if (b->ndim == 1) plan->input_cores[1] = plan->output_cores[0] = CORE_COLUMN;
  if (a->ndim == 1 && b->ndim == 1) plan->output_cores[0] = CORE_SCALAR;
  plan_output(plan, plan->dtype, product.ndim, product.shape);
  return cx->status;
}
