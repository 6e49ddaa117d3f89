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

/* pinv(x) = v (uh / divisors), where a singular value that does not count divides as infinity. */
typedef struct inverse_factors {
  mt_tensor *v, *uh, *values, *counted, *divisors;
} inverse_factors;

static inverse_factors factor_inverse(mt_context *cx, mt_tensor *x, mt_value rtol) {
  mt_results svd = CALL_ALL(cx, svd, x, false);
  mt_tensor *values = result_at(cx, svd, 1), *counted = significant(cx, values, rtol);
  return (inverse_factors){.v = adjoint(cx, result_at(cx, svd, 2)),
                           .uh = adjoint(cx, result_at(cx, svd, 0)),
                           .values = values,
                           .counted = counted,
                           .divisors = CALL(cx, where, counted, values, (double)INFINITY)};
}

mt_tensor *compose_pinv(mt_context *cx, mt_call *call) {
  mt_tensor *x = call->args[0].tensor;
  if (!require_matrices(cx, "x", x)) return cx->placeholder_result;
  mt_dtype dtype = dtype_inexact(x->dtype);
  inverse_factors f = factor_inverse(cx, operand_as(cx, call, x, dtype_widened(dtype)), read_rtol(cx, call));
  return as_dtype(cx, product(cx, CALL(cx, divide, f.v, as_row(cx, f.divisors)), f.uh), dtype);
}

mt_tensor *compose_matrix_rank(mt_context *cx, mt_call *call) {
  mt_tensor *x = call->args[0].tensor;
  if (!require_matrices(cx, "x", x)) return cx->placeholder_result;
  mt_tensor *values = CALL(cx, svdvals, operand_as(cx, call, x, dtype_widened(dtype_inexact(x->dtype))));
  return CALL(cx, count_nonzero, significant(cx, values, read_rtol(cx, call)), -1);
}

mt_tensor *compose_least_squares(mt_context *cx, mt_call *call) {
  inverse_factors f = factor_inverse(cx, call->args[0].tensor, call->args[2]);
  mt_tensor *weights = CALL(cx, divide, product(cx, f.uh, call->args[1].tensor), as_column(cx, f.divisors));
  return several(cx, call, 3,
                 (mt_tensor *[]){product(cx, f.v, weights), CALL(cx, count_nonzero, f.counted, -1), f.values});
}

static bool check_system(mt_context *cx, const mt_tensor *a, const mt_tensor *b) {
  if (!require_matrices(cx, "a", a)) return false;
  mt_meta batch = a->meta;
  batch.ndim -= 2;
  if (b->ndim == 0 || !dims_match(cx, tensor_dim(a, -2), tensor_dim(b, b->ndim == 1 ? -1 : -2), NULL)) {
    fail(cx, "b must have as many rows as a, but a is %s and b is %s", SHAPE_TEXT(cx, a), SHAPE_TEXT(cx, b));
  } else if (b->ndim > 2 && !shape_broadcast(cx, &batch, b->ndim - 2, b->shape)) {
    fail(cx, "the batches of a and b do not broadcast: a is %s and b is %s", SHAPE_TEXT(cx, a), SHAPE_TEXT(cx, b));
  }
  return !failed(cx);
}

/* A lone system has residuals only if it has more rows than columns, and full rank. */
static mt_tensor *residuals_if_overdetermined(mt_context *cx, mt_tensor *residuals, mt_tensor *a, mt_tensor *rank) {
  int64_t m = tensor_dim(a, 0), n = tensor_dim(a, 1);
  if (dim_known(m) && dim_known(n) && m <= n) return narrow(cx, residuals, 0, 0, 0);
  if (is_meta(rank)) return new_tensor(cx, tensor_device(rank), &(mt_meta){residuals->dtype, false, 1, {DIM_UNKNOWN}});
  return CALL(cx, narrow, residuals, 1, 0, CALL(cx, where, CALL(cx, equal, rank, n), tensor_dim(residuals, 0), 0));
}

mt_tensor *compose_lstsq(mt_context *cx, mt_call *call) {
  if (!check_system(cx, call->args[0].tensor, call->args[1].tensor)) return cx->placeholder_result;
  mt_dtype dtype = call->dtype, real = dtype_real(dtype);
  mt_tensor *a = operand_as(cx, call, call->args[0].tensor, dtype_widened(dtype));
  mt_tensor *b = operand_as(cx, call, call->args[1].tensor, dtype_widened(dtype));
  bool vector = b->ndim == 1;
  if (vector) b = as_column(cx, b);
  mt_value rcond = given(call->args[2]) ? call->args[2] : noise_level(cx, a, dtype);
  if (rcond.real < 0) rcond.real = dtype_float_info(dtype).eps;

  mt_results fit = CALL_ALL(cx, least_squares, a, b, rcond);
  mt_tensor *x = result_at(cx, fit, 0), *rank = result_at(cx, fit, 1), *values = result_at(cx, fit, 2);
  mt_tensor *misfit = CALL(cx, subtract, product(cx, a, x), b);
  mt_tensor *residuals = CALL(cx, real, CALL(cx, vecdot, misfit, misfit, -2));
  if (x->ndim == 2) residuals = residuals_if_overdetermined(cx, residuals, a, rank);
  if (vector) x = CALL(cx, squeeze, x, -1);
  return several(
      cx, call, 4,
      (mt_tensor *[]){as_dtype(cx, x, dtype), as_dtype(cx, residuals, real), rank, as_dtype(cx, values, real)});
}
