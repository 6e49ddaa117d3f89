/* What is made of the factorizations: eigvals, pinv, matrix_rank and lstsq. */
#include "composite/matrices.h"
#include "grad/tape.h"

#include <math.h>

/* The gradient needs the eigenvectors, and only those found along with the eigenvalues are sure to be in their order.
 */
mt_tensor *compose_eigvals(mt_context *cx, mt_call *call) {
  mt_tensor *x = call->args[0].tensor;
  return cx->grad_enabled && tape_requires_grad(x) ? CALL(cx, eig, x) : CALL(cx, eigenvalues, x);
}

/* Below this fraction of the largest, a singular value of x may be no more than rounding error in `dtype`. */
static mt_value noise_level(mt_context *cx, const mt_tensor *x, mt_dtype dtype) {
  int64_t longer = dim_max(cx, tensor_dim(x, -2), tensor_dim(x, -1));
  return value_real(dtype_float_info(dtype).eps * (dim_known(longer) ? (double)longer : 1));
}

/* The `rtol` of x, ready to multiply a row of singular values. */
static mt_value read_rtol(mt_context *cx, const mt_call *call) {
  mt_tensor *x = call->args[0].tensor;
  if (!given(call->args[1])) return noise_level(cx, x, dtype_inexact(x->dtype));
  mt_tensor *rtol = call->args[1].tensor;
  mt_meta batch = x->meta;
  batch.ndim -= 2;
  if (is_complex(rtol->dtype)) fail(cx, "rtol must be real, not %s", dtype_name(rtol->dtype));
  if (!shape_broadcast(cx, &batch, rtol->ndim, rtol->shape)) {
    fail(cx, "rtol is %s, which does not broadcast with the batch of x, which is %s", SHAPE_TEXT(cx, rtol),
         SHAPE_TEXT(cx, x));
  }
  return value_tensor(as_column(cx, operand_as(cx, call, rtol, dtype_real(dtype_widened(dtype_inexact(x->dtype))))));
}

static mt_tensor *significant(mt_context *cx, mt_tensor *singular_values, mt_value rtol) {
  mt_tensor *largest = CALL(cx, largest_magnitude, singular_values, -1, true);
  return CALL(cx, greater, singular_values, CALL(cx, multiply, largest, rtol));
}

mt_tensor *compose_pinv(mt_context *cx, mt_call *call) {
  mt_tensor *x = call->args[0].tensor;
  if (!require_matrices(cx, "x", &x->meta)) return cx->placeholder_result;
  mt_dtype dtype = dtype_inexact(x->dtype);
  mt_value rtol = read_rtol(cx, call);
  mt_results svd = CALL_ALL(cx, svd, operand_as(cx, call, x, dtype_widened(dtype)), false);
  mt_tensor *values = result_at(cx, svd, 1);
  mt_tensor *divisors = CALL(cx, where, significant(cx, values, rtol), values, (double)INFINITY);
  mt_tensor *scaled = CALL(cx, divide, adjoint_of(cx, result_at(cx, svd, 2)), as_row(cx, divisors));
  return as_dtype(cx, product(cx, scaled, adjoint_of(cx, result_at(cx, svd, 0))), dtype);
}

mt_tensor *compose_matrix_rank(mt_context *cx, mt_call *call) {
  mt_tensor *x = call->args[0].tensor;
  if (!require_matrices(cx, "x", &x->meta)) return cx->placeholder_result;
  mt_tensor *values = CALL(cx, svdvals, operand_as(cx, call, x, dtype_widened(dtype_inexact(x->dtype))));
  return CALL(cx, count_nonzero, significant(cx, values, read_rtol(cx, call)), -1);
}

/* A lone system has residuals only if it has more rows than columns, and full rank. */
static mt_tensor *residuals_if_overdetermined(mt_context *cx, mt_tensor *residuals, mt_tensor *a, mt_tensor *rank) {
  int64_t m = tensor_dim(a, 0), n = tensor_dim(a, 1);
  if (dim_known(m) && dim_known(n) && m <= n) return narrow(cx, residuals, 0, 0, 0);
  if (is_meta(rank)) return new_tensor(cx, tensor_device(rank), &(mt_meta){residuals->dtype, false, 1, {DIM_UNKNOWN}});
  return CALL(cx, narrow, residuals, 1, 0, CALL(cx, where, CALL(cx, equal, rank, n), tensor_dim(residuals, 0), 0));
}

mt_tensor *compose_lstsq(mt_context *cx, mt_call *call) {
  mt_dtype dtype = call->dtype, real = dtype_real(dtype);
  mt_tensor *a = operand_as(cx, call, call->args[0].tensor, dtype_widened(dtype));
  mt_tensor *b = operand_as(cx, call, call->args[1].tensor, dtype_widened(dtype));
  bool vector = b->ndim == 1;
  if (vector && a->ndim >= 2 && !dims_match(cx, tensor_dim(a, -2), b->shape[0], NULL)) {
    return refuse(cx, "b must be as long as a has rows, but a is %s and b is %s", SHAPE_TEXT(cx, a), SHAPE_TEXT(cx, b));
  }
  if (vector) b = as_column(cx, b);
  mt_value rcond = given(call->args[2]) ? call->args[2] : noise_level(cx, a, dtype);
  if (rcond.real < 0) rcond.real = dtype_float_info(dtype).eps;

  if (isnan(rcond.real)) return refuse(cx, "rcond must be a number, not NaN");

  /* The rank and the singular values do not depend on b, and are wanted even if it has no columns. */
  int64_t sides = tensor_dim(b, -1);
  mt_results fit = CALL_ALL(cx, least_squares, a, sides == 0 ? CALL(cx, widen, b, -1, 0, 1) : b, rcond);
  mt_tensor *x = some_columns(cx, result_at(cx, fit, 0), 0, sides), *values = result_at(cx, fit, 1),
            *rank = result_at(cx, fit, 2);
  mt_tensor *misfit = CALL(cx, subtract, product(cx, a, x), b);
  mt_tensor *residuals = CALL(cx, real, CALL(cx, vecdot, misfit, misfit, -2));
  if (x->ndim == 2) residuals = residuals_if_overdetermined(cx, residuals, a, rank);
  if (vector) x = CALL(cx, squeeze, x, -1);
  return several(
      cx, call, 4,
      (mt_tensor *[]){as_dtype(cx, x, dtype), as_dtype(cx, residuals, real), rank, as_dtype(cx, values, real)});
}
