/* The elementwise functions that are made of others. */
#include "composite/compose.h"

#include <float.h>
#include <math.h>

mt_tensor *compose_clip(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  mt_value low = ARG(call, min), high = ARG(call, max);
  if (given(low) && given(high)) return CALL(cx, clamp, x, low, high);
  if (!given(low) && !given(high)) return CALL(cx, copy, x);
  if (!is_inexact(call->dtype)) return given(low) ? CALL(cx, maximum, x, low) : CALL(cx, minimum, x, high);
  /* Unlike maximum and minimum, clamp gives x the whole gradient where it lies on a bound. */
  return CALL(cx, clamp, x, given(low) ? low : value_real(-INFINITY), given(high) ? high : value_real(INFINITY));
}

static mt_tensor *replace_non_finite(mt_context *cx, const mt_call *call, mt_tensor *x) {
  double largest = dtype_float_info(x->dtype).max;
  double above = given(ARG(call, posinf)) ? ARG(call, posinf).real : largest;
  double below = given(ARG(call, neginf)) ? ARG(call, neginf).real : -largest;
  mt_tensor *y = CALL(cx, where, CALL(cx, isnan, x), ARG(call, nan).real, x);
  y = CALL(cx, where, CALL(cx, equal, x, (double)INFINITY), above, y);
  return CALL(cx, where, CALL(cx, equal, x, (double)-INFINITY), below, y);
}

mt_tensor *compose_nan_to_num(mt_context *cx, mt_call *call) {
  mt_tensor *x = as_dtype(cx, ARG(call, x).tensor, call->dtype);
  if (!is_inexact(x->dtype)) return CALL(cx, copy, x);
  if (!is_complex(x->dtype)) return replace_non_finite(cx, call, x);
  mt_tensor *re = replace_non_finite(cx, call, CALL(cx, real, x));
  return CALL(cx, complex, re, replace_non_finite(cx, call, CALL(cx, imag, x)));
}

mt_tensor *compose_sinc(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x)), *angle = CALL(cx, multiply, x, M_PI);
  /* So small an angle is its own sine. One that has overflowed takes the place of a large one, whose result is 0. */
  mt_tensor *nonzero = CALL(cx, where, angle, angle, 0x1p-60);
  mt_tensor *sine = CALL(cx, sin, is_complex(x->dtype) ? nonzero : CALL(cx, where, CALL(cx, isinf, angle), 0, nonzero));
  return as_dtype(cx, CALL(cx, divide, sine, nonzero), call->dtype);
}

static mt_tensor *scaled(mt_context *cx, const mt_call *call, double factor) {
  return as_dtype(cx, CALL(cx, multiply, wide_operand(cx, call, ARG(call, x)), factor), call->dtype);
}

mt_tensor *compose_deg2rad(mt_context *cx, mt_call *call) { return scaled(cx, call, M_PI / 180); }
mt_tensor *compose_rad2deg(mt_context *cx, mt_call *call) { return scaled(cx, call, 180 / M_PI); }

mt_tensor *compose_angle(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  mt_tensor *angle =
      is_complex(x->dtype) ? CALL(cx, atan2, CALL(cx, imag, x), CALL(cx, real, x)) : CALL(cx, atan2, 0, x);
  return as_dtype(cx, ARG(call, deg).boolean ? CALL(cx, rad2deg, angle) : angle, dtype_real(call->dtype));
}

static mt_tensor *rounded_integers(mt_context *cx, mt_tensor *x, int64_t zeros) {
  enum { MAX_ZEROS = 18 }; /* of a power of ten in int64 */
  if (zeros > MAX_ZEROS) return CALL(cx, zeros_like, x);
  int64_t unit = 1;
  for (int64_t i = 0; i < zeros; i++) unit *= 10;
  mt_tensor *wide = x->dtype == MT_UINT64 ? x : as_dtype(cx, x, MT_INT64);
  mt_tensor *units = CALL(cx, floor_divide, wide, unit);
  mt_tensor *below = CALL(cx, multiply, units, unit), *rest = CALL(cx, subtract, wide, below);
  /* Adding 1 for an odd count of units takes a tie to the even one. */
  mt_tensor *goes_up = CALL(cx, greater, CALL(cx, add, rest, CALL(cx, bitwise_and, units, 1)), unit / 2);
  return as_dtype(cx, CALL(cx, where, goes_up, CALL(cx, add, below, unit), below), x->dtype);
}

static mt_tensor *rounded_floats(mt_context *cx, mt_tensor *x, int64_t decimals) {
  double scale = pow(10, fabs((double)decimals));
  mt_tensor *wide = as_dtype(cx, x, scale > FLT_MAX ? MT_FLOAT64 : dtype_widened(x->dtype));
  return as_dtype(cx, CALL(cx, round_scaled, wide, decimals > 0 ? scale : 1, decimals > 0 ? 1 : scale), x->dtype);
}

mt_tensor *compose_round_decimals(mt_context *cx, mt_call *call) {
  mt_tensor *x = as_dtype(cx, ARG(call, x).tensor, call->dtype);
  int64_t decimals = dim_known(ARG(call, decimals).integer) ? ARG(call, decimals).integer : 0;
  if (decimals == 0 || (decimals > 0 && !is_inexact(x->dtype))) return CALL_INTO(cx, call->out, round, x);
  if (!is_inexact(x->dtype)) return rounded_integers(cx, x, -decimals);
  if (!is_complex(x->dtype)) return rounded_floats(cx, x, decimals);
  mt_tensor *re = rounded_floats(cx, CALL(cx, real, x), decimals);
  return CALL(cx, complex, re, rounded_floats(cx, CALL(cx, imag, x), decimals));
}

static bool shapes_may_match(const mt_tensor *a, const mt_tensor *b) {
  if (a->ndim != b->ndim) return false;
  for (int d = 0; d < a->ndim; d++) {
    if (dim_known(a->shape[d]) && dim_known(b->shape[d]) && a->shape[d] != b->shape[d]) return false;
  }
  return true;
}

mt_tensor *compose_array_equal(mt_context *cx, mt_call *call) {
  mt_tensor *a = ARG(call, x1).tensor, *b = ARG(call, x2).tensor;
  if (!shapes_may_match(a, b)) return new_zeros(cx, call->device, &(mt_meta){.dtype = MT_BOOL});
  if (meta_known(&a->meta) && meta_known(&b->meta)) return CALL(cx, all, CALL(cx, equal, a, b));
  /* Sizes that are not known need not turn out equal, so they must not be broadcast together. */
  return CALL(cx, empty, value_ints(0, NULL), MT_BOOL, call->device);
}
