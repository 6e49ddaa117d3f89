/* Calculus on samples, polynomials, and windows for spectra. */
#include "composite/matrices.h"
#include "composite/rearrange.h"
#include "composite/reductions.h"

#include <float.h>

static mt_tensor *differences(mt_context *cx, mt_tensor *x, int axis) {
  return CALL(cx, subtract, without_first(cx, x, axis), without_last(cx, x, axis));
}

/* The gaps between coordinates. They are found before any rounding to the dtype, since the coordinates may be large. */
static mt_tensor *gaps_between(mt_context *cx, const mt_call *call, mt_tensor *coordinates, int axis) {
  mt_tensor *exact = as_dtype(cx, coordinates, dtype_promote(coordinates->dtype, MT_FLOAT64));
  return operand_as(cx, call, differences(cx, exact, axis), dtype_widened(call->dtype));
}

static mt_tensor *end_slice(mt_context *cx, mt_tensor *x, int axis, bool last) {
  return narrow(cx, x, axis, last ? dim_subtract(cx, tensor_dim(x, axis), 1) : 0, 1);
}

/* `gaps` is 0-D if the samples are evenly spaced, and otherwise lies along the axis. */
static mt_tensor *derivative(mt_context *cx, mt_tensor *x, int axis, mt_tensor *gaps, int64_t edge_order) {
  mt_tensor *parts[3];
  int64_t inside = dim_subtract(cx, tensor_dim(x, axis), 2);
  if (gaps->ndim == 0) {
    mt_tensor *rises = CALL(cx, subtract, narrow(cx, x, axis, 2, inside), narrow(cx, x, axis, 0, inside));
    parts[1] = CALL(cx, divide, rises, CALL(cx, add, gaps, gaps));
  } else {
    /* The slope of the parabola through three points weights each chord by the other's length. */
    mt_tensor *slopes = CALL(cx, divide, differences(cx, x, axis), gaps);
    mt_tensor *before = without_last(cx, gaps, axis), *after = without_first(cx, gaps, axis);
    mt_tensor *span = CALL(cx, add, before, after);
    parts[1] = CALL(cx, add, CALL(cx, multiply, without_last(cx, slopes, axis), CALL(cx, divide, after, span)),
                    CALL(cx, multiply, without_first(cx, slopes, axis), CALL(cx, divide, before, span)));
  }
  for (int last = 0; last <= 1; last++) {
    mt_tensor *rise = differences(cx, narrow(cx, x, axis, last ? inside : 0, 2), axis);
    mt_tensor *slope = CALL(cx, divide, rise, gaps->ndim == 0 ? gaps : end_slice(cx, gaps, axis, last));
    /* A parabola's chord has the mean of the slopes at its two ends. */
    if (edge_order == 2) slope = CALL(cx, subtract, CALL(cx, add, slope, slope), end_slice(cx, parts[1], axis, last));
    parts[last ? 2 : 0] = slope;
  }
  return CALL(cx, concat, value_tensors(3, parts), AXIS(axis));
}

/* The gaps along `axis`, which is number `turn` of the `count` that the call asks for. */
static mt_tensor *gradient_gaps(mt_context *cx, const mt_call *call, int axis, int turn, int count) {
  if (!given(ARG(call, spacing))) return new_scalar(cx, dtype_widened(call->dtype), scalar_real(1));
  mt_tensor *x = ARG(call, x).tensor, *spacing = ARG(call, spacing).tensor;
  if (spacing->ndim == 0) return wide_operand(cx, call, ARG(call, spacing));
  if (spacing->ndim == 1 && (count > 1 || spacing->shape[0] == 1)) {
    if (dims_match(cx, spacing->shape[0], count, NULL))
      return slice_at(cx, wide_operand(cx, call, ARG(call, spacing)), 0, turn);
  } else if (spacing->ndim == 1 && dims_match(cx, spacing->shape[0], x->shape[axis], NULL)) {
    return along_axis(cx, gaps_between(cx, call, spacing, 0), axis, x->ndim);
  }
  return refuse(cx, "spacing must be a number, one for each axis, or the coordinates along one, but is %s and x is %s",
                SHAPE_TEXT(cx, spacing), SHAPE_TEXT(cx, x));
}

mt_tensor *compose_gradient(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x)), *results[MT_MAX_DIMS];
  mt_value axes = ARG(call, axis);
  int64_t edge_order = dim_known(ARG(call, edge_order).integer) ? ARG(call, edge_order).integer : 1;
  if (edge_order != 1 && edge_order != 2)
    return refuse(cx, "edge_order must be 1 or 2, not %lld", (long long)edge_order);
  if (x->ndim == 0) return refuse(cx, "x must have at least one dimension");
  if (given(axes)) resolve_axes(cx, "axis", axes.count, axes.ints, x->ndim);
  int count = given(axes) ? axes.count : x->ndim;
  for (int i = 0; i < count && !failed(cx); i++) {
    size_t scope = scope_open(cx);
    int axis = given(axes) ? resolve_axis(cx, "axis", axes.ints[i], x->ndim) : i;
    if (!dim_at_most(cx, edge_order + 1, x->shape[axis])) {
      return refuse(cx, "axis %d must have at least %d elements, but x is %s", axis + 1, (int)edge_order + 1,
                    SHAPE_TEXT(cx, x));
    }
    mt_tensor *slopes = derivative(cx, x, axis, gradient_gaps(cx, call, axis, i, count), edge_order);
    results[i] = scope_close_with(cx, scope, as_dtype(cx, slopes, call->dtype));
  }
  return failed(cx) ? x : several(cx, call, count, results);
}

static mt_tensor *trapezoid_widths(mt_context *cx, const mt_call *call, int axis) {
  mt_tensor *y = ARG(call, y).tensor, *x = ARG(call, x).tensor;
  int own = x->ndim == 1 ? 0 : axis - (y->ndim - x->ndim);
  mt_meta together = y->meta;
  if (own < 0 || x->ndim == 0 || x->ndim > y->ndim || !dims_match(cx, x->shape[own], y->shape[axis], NULL) ||
      (x->ndim > 1 && !shape_broadcast(cx, &together, x->ndim, x->shape))) {
    return refuse(cx, "x must have a coordinate for each element along axis %d of y, but is %s and y is %s", axis + 1,
                  SHAPE_TEXT(cx, x), SHAPE_TEXT(cx, y));
  }
  mt_tensor *widths = gaps_between(cx, call, x, own);
  return x->ndim == 1 ? along_axis(cx, widths, axis, y->ndim) : widths;
}

mt_tensor *compose_trapezoid(mt_context *cx, mt_call *call) {
  mt_tensor *y = wide_operand(cx, call, ARG(call, y));
  int axis = resolve_axis(cx, "axis", ARG(call, axis).integer, y->ndim);
  if (given(ARG(call, x)) && given(ARG(call, dx))) return refuse(cx, "x and dx cannot both be given");
  if (given(ARG(call, dx)) && ARG(call, dx).tensor->ndim > 0) {
    return refuse(cx, "dx must be one number, but has shape %s", SHAPE_TEXT(cx, ARG(call, dx).tensor));
  }
  if (failed(cx)) return y;
  mt_tensor *terms = CALL(cx, add, without_first(cx, y, axis), without_last(cx, y, axis));
  if (given(ARG(call, x))) terms = CALL(cx, multiply, terms, trapezoid_widths(cx, call, axis));
  mt_tensor *area = CALL(cx, multiply, CALL(cx, sum, terms, AXIS(axis)), 0.5);
  if (given(ARG(call, dx))) area = CALL(cx, multiply, area, wide_operand(cx, call, ARG(call, dx)));
  return as_dtype(cx, area, call->dtype);
}

/* Whole turns are added up, and not their angles, so that the rounding error does not grow along the axis. */
mt_tensor *compose_unwrap(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  int axis = resolve_axis(cx, "axis", ARG(call, axis).integer, x->ndim);
  double period = ARG(call, period).real;
  if (!(period > 0) || isinf(period)) return refuse(cx, "period must be positive and finite, not %g", period);
  mt_tensor *jumps = differences(cx, CALL(cx, detach, x), axis), *sizes = CALL(cx, abs, jumps);
  mt_tensor *turns =
      CALL(cx, copysign, CALL(cx, ceil, CALL(cx, subtract, CALL(cx, divide, sizes, period), 0.5)), jumps);
  if (given(ARG(call, discont))) turns = CALL(cx, where, CALL(cx, less, sizes, ARG(call, discont)), 0, turns);
  mt_tensor *wound = narrow(cx, CALL(cx, cumulative_sum, turns, AXIS(axis), NONE, true), axis, 0, tensor_dim(x, axis));
  return as_dtype(cx, CALL(cx, subtract, x, CALL(cx, multiply, wound, period)), call->dtype);
}

mt_tensor *compose_polyfit(mt_context *cx, mt_call *call) {
  mt_dtype dtype = dtype_promote(call->dtype, MT_FLOAT64);
  mt_tensor *x = operand_as(cx, call, ARG(call, x).tensor, dtype),
            *y = operand_as(cx, call, ARG(call, y).tensor, dtype);
  int64_t n = tensor_dim(x, 0);
  if (x->ndim != 1 || y->ndim < 1 || y->ndim > 2 || !dim_at_most(cx, 1, n) || !dims_match(cx, n, y->shape[0], NULL)) {
    return refuse(cx, "x must be a vector of points, and y have a number or a row for each, but they are %s and %s",
                  SHAPE_TEXT(cx, x), SHAPE_TEXT(cx, y));
  }
  double rcond = given(ARG(call, rcond)) ? ARG(call, rcond).real : (double)(dim_known(n) ? n : 1) * DBL_EPSILON;
  if (!(rcond >= 0)) return refuse(cx, "rcond must be a number from 0, not %g", rcond);
  mt_tensor *exponents = CALL(cx, arange, dim_add(cx, ARG(call, deg).integer, 1), NONE, 1, MT_FLOAT64, call->device);
  mt_tensor *powers = CALL(cx, pow, as_column(cx, x), CALL(cx, flip, exponents));
  if (given(ARG(call, w))) {
    mt_tensor *w = operand_as(cx, call, ARG(call, w).tensor, dtype);
    if (!shapes_match(cx, &w->meta, &x->meta))
      return refuse(cx, "w is %s, but x is %s", SHAPE_TEXT(cx, w), SHAPE_TEXT(cx, x));
    powers = CALL(cx, multiply, powers, as_column(cx, w));
    y = CALL(cx, multiply, y, along_axis(cx, w, 0, y->ndim));
  }
  /* Columns of one length make the problem far better conditioned. */
  mt_tensor *lengths = CALL(cx, euclidean_norm, powers, 1);
  lengths = CALL(cx, where, lengths, lengths, 1);
  mt_tensor *sides = y->ndim == 1 ? as_column(cx, y) : y;
  mt_tensor *fit = CALL(cx, least_squares, CALL(cx, divide, powers, lengths), sides, rcond, (double)INFINITY);
  fit = CALL(cx, divide, fit, as_column(cx, lengths));
  return y->ndim == 1 ? drop_axis(cx, fit, 1) : fit;
}

mt_tensor *compose_polyval(mt_context *cx, mt_call *call) {
  mt_tensor *p = wide_operand(cx, call, ARG(call, p)), *x = wide_operand(cx, call, ARG(call, x));
  if (p->ndim == 0) return refuse(cx, "p must have a dimension of coefficients, but has shape {}");
  int64_t count = p->shape[0];
  /* Without a second term it is a constant, which still has the shape of x and a gradient there. The same steps
   * serve where there are no elements to compute, however many terms there are. */
  if (count < 2 || is_meta(p) || meta_empty(&p->meta) || meta_empty(&x->meta)) {
    mt_tensor *zeros = CALL(cx, where, (bool)false, x, 0);
    return as_dtype(cx, CALL(cx, add, zeros, CALL(cx, sum, p, 1, p->dtype)), call->dtype);
  }
  size_t scope = scope_open(cx);
  mt_tensor *y = slice_at(cx, p, 0, 0);
  for (int64_t i = 1; i < count && !failed(cx) && poll_interrupt(cx) == MT_OK; i++) {
    y = scope_close_with(cx, scope, CALL(cx, add, CALL(cx, multiply, y, x), slice_at(cx, p, 0, i)));
  }
  return as_dtype(cx, y, call->dtype);
}

/* level + first cos(t) + second cos(2 t), for t from -pi to pi. */
static mt_tensor *cosine_window(mt_context *cx, const mt_call *call, double level, double first, double second) {
  mt_dtype dtype = ARG(call, dtype).dtype;
  if (!is_inexact(dtype)) return refuse(cx, "dtype must be a float, not %s", dtype_name(dtype));
  int64_t n = ARG(call, n).integer;
  double half_span = n > 1 ? (double)(n - 1) / 2 : 0;
  mt_tensor *offsets = CALL(cx, subtract, CALL(cx, arange, n, NONE, 1, MT_FLOAT64, call->device), half_span);
  mt_tensor *angles = CALL(cx, multiply, offsets, n > 1 ? M_PI / half_span : 0);
  mt_value base = value_real(level);
  if (second != 0)
    base = VALUE(CALL(cx, add, CALL(cx, multiply, CALL(cx, cos, CALL(cx, add, angles, angles)), second), level));
  return as_dtype(cx, CALL(cx, add, CALL(cx, multiply, CALL(cx, cos, angles), first), base), dtype);
}

mt_tensor *compose_hanning(mt_context *cx, mt_call *call) { return cosine_window(cx, call, 0.5, 0.5, 0); }
mt_tensor *compose_hamming(mt_context *cx, mt_call *call) { return cosine_window(cx, call, 0.54, 0.46, 0); }
mt_tensor *compose_blackman(mt_context *cx, mt_call *call) { return cosine_window(cx, call, 0.42, 0.5, 0.08); }
