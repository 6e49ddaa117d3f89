/* Linear algebra that is made of its primitives. */
#include "composite/matrices.h"

mt_tensor *compose_cholesky_solve(mt_context *cx, mt_call *call) {
  static const char *const names[2] = {"factor", "b"};
  mt_tensor *factor = ARG(call, factor).tensor, *b = ARG(call, b).tensor;
  bool upper = ARG(call, upper).boolean, vector = b->ndim == 1;
  solution_shape(cx, names, &factor->meta, &b->meta);
  /* The halves are widened once, so that nothing is rounded between the two steps. */
  factor = converted_once(cx, on_device(cx, factor, call->device), dtype_widened(call->dtype));
  b = converted_once(cx, on_device(cx, b, call->device), dtype_widened(call->dtype));
  mt_tensor *mirrored = adjoint_of(cx, factor);
  mt_tensor *x = CALL(cx, solve_triangular, upper ? mirrored : factor, vector ? insert_axis(cx, b, 1) : b, true);
  x = CALL(cx, solve_triangular, upper ? factor : mirrored, x, false);
  if (failed(cx)) return x;
  return as_dtype(cx, vector ? CALL(cx, reshape, x, value_ints(x->ndim - 1, x->shape)) : x, call->dtype);
}

mt_tensor *compose_matrix_power(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  int64_t power = ARG(call, n).integer, order = square_matrices(cx, "x", &x->meta);
  if (!dim_known(power) && !ARG(call, n).literal) {
    if (!is_inexact(x->dtype))
      return refuse(cx, "n must be known if x is %s, since its sign decides the dtype", dtype_name(x->dtype));
    power = 2; /* every power has this one's shape */
  }
  if (power == 0) {
    /* Selecting keeps x on the tape, with a gradient of zero, and its NaNs out of the result. */
    mt_tensor *identity = CALL(cx, eye, order, order, 0, x->dtype, call->device);
    return CALL(cx, where, CALL(cx, ones, INTS(1), MT_BOOL, call->device), identity, x);
  }
  if (power == 1) return CALL(cx, copy, x);
  mt_dtype dtype = power < 0 ? dtype_inexact(x->dtype) : x->dtype;
  x = as_dtype(cx, x, dtype_widened(dtype));
  if (power < 0) x = CALL(cx, inverse, x);
  uint64_t exponent = power < 0 ? 0 - (uint64_t)power : (uint64_t)power;
  mt_tensor *result = x;
  size_t scope = scope_open(cx);
  for (int bit = 62 - __builtin_clzll(exponent); bit >= 0 && !failed(cx); bit--) {
    result = CALL(cx, matmul, result, result);
    if ((exponent >> bit) & 1) result = CALL(cx, matmul, result, x);
    result = scope_close_with(cx, scope, result);
  }
  return as_dtype(cx, result, dtype);
}
