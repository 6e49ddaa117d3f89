/* Statistics made of reductions. Halves are worked on as float32, and rounded once at the end. */
#include "composite/matrices.h"
#include "composite/rearrange.h"
#include "composite/reductions.h"

mt_tensor *compose_nansum(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  if (is_inexact(x->dtype)) {
    mt_tensor *one = without_copies(cx, x);
    x = with_copies(cx, CALL(cx, where, CALL(cx, isnan, one), 0, one), x);
  }
  return CALL(cx, sum, x, ARG(call, axis), ARG(call, dtype), ARG(call, keepdims));
}

mt_tensor *compose_nanmean(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor, *one = without_copies(cx, x), *counted = CALL(cx, equal, one, one);
  mt_dtype wide = is_complex(x->dtype) ? MT_COMPLEX128 : MT_FLOAT64;
  mt_tensor *numbers = is_inexact(x->dtype) ? with_copies(cx, CALL(cx, where, counted, one, 0), x) : x;
  mt_tensor *sum = CALL(cx, sum, numbers, ARG(call, axis), wide, ARG(call, keepdims));
  mt_tensor *count = CALL(cx, count_nonzero, with_copies(cx, counted, x), ARG(call, axis), ARG(call, keepdims));
  mt_tensor *mean = CALL(cx, divide, sum, count);
  if (x->dtype == wide) {
    /* Where the sum has overflowed, the mean with zeros for the NaNs has not. */
    int64_t n = reduced_count(cx, &x->meta, reduced_axes(cx, ARG(call, axis), x->ndim));
    mt_tensor *share = CALL(cx, divide, count, dim_as_tensor(cx, n, MT_FLOAT64));
    mt_tensor *rescued = CALL(cx, divide, CALL(cx, mean, numbers, ARG(call, axis), ARG(call, keepdims)), share);
    mean = CALL(cx, where, CALL(cx, isinf, sum), rescued, mean);
  }
  return as_dtype(cx, mean, call->dtype);
}

/* The greatest elements are counted and not added, so that the others' share survives however small it is, and so
 * that infinities are never subtracted from each other. */
mt_tensor *compose_logsumexp(mt_context *cx, mt_call *call) {
  mt_value axis = ARG(call, axis);
  mt_tensor *x = ARG(call, x).tensor, *one = widened(cx, without_copies(cx, x));
  mt_tensor *top = CALL(cx, supremum, one, axis, true), *at_top = CALL(cx, equal, one, top);
  mt_tensor *terms = CALL(cx, where, at_top, 0, CALL(cx, exp, CALL(cx, subtract, one, top)));
  mt_tensor *tops = CALL(cx, count_nonzero, with_copies(cx, at_top, x), axis, true);
  mt_tensor *ties = as_dtype(cx, CALL(cx, subtract, tops, 1), one->dtype);
  mt_tensor *rest = CALL(cx, add, CALL(cx, sum, with_copies(cx, terms, x), axis, NONE, true), ties);
  mt_meta shape = reduced_meta(&x->meta, reduced_axes(cx, axis, x->ndim), ARG(call, keepdims).boolean);
  return as_dtype(cx, CALL(cx, reshape, CALL(cx, add, CALL(cx, log1p, rest), top), SHAPE_OF(&shape)), call->dtype);
}

/* x less its greatest along the axes, whose exponential cannot overflow. */
static mt_tensor *shifted(mt_context *cx, mt_tensor *x, mt_value axis) {
  x = widened(cx, x);
  return CALL(cx, subtract, x, CALL(cx, supremum, x, axis, true));
}

mt_tensor *compose_softmax(mt_context *cx, mt_call *call) {
  mt_tensor *terms = shifted(cx, ARG(call, x).tensor, ARG(call, axis));
  CALL_INTO(cx, terms, exp, terms);
  CALL_INTO(cx, terms, divide, terms, CALL(cx, sum, terms, ARG(call, axis), NONE, true));
  return as_dtype(cx, terms, call->dtype);
}

mt_tensor *compose_log_softmax(mt_context *cx, mt_call *call) {
  mt_tensor *x = shifted(cx, ARG(call, x).tensor, ARG(call, axis));
  mt_tensor *total = CALL(cx, sum, CALL(cx, exp, x), ARG(call, axis), NONE, true);
  return as_dtype(cx, CALL_INTO(cx, x, subtract, x, CALL(cx, log, total)), call->dtype);
}

/* Of the rows of a matrix. */
static mt_tensor *covariances(mt_context *cx, mt_tensor *x, double correction) {
  mt_tensor *deviations = deviations_from_mean(cx, x, value_int(2));
  mt_tensor *freedom = degrees_of_freedom(cx, tensor_dim(x, 1), correction, MT_FLOAT64);
  return CALL(cx, divide, product(cx, deviations, adjoint_of(cx, deviations)), freedom);
}

mt_tensor *compose_cov(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  if (x->ndim > 2) return refuse(cx, "x must have at most two dimensions, but is %s", SHAPE_TEXT(cx, x));
  x = as_dtype(cx, x, dtype_promote(x->dtype, MT_FLOAT64));
  if (x->ndim == 2 && !ARG(call, rowvar).boolean) x = CALL(cx, matrix_transpose, x);
  if (x->ndim < 2 || tensor_dim(x, 0) == 1)
    return as_dtype(cx, CALL(cx, var, x, NONE, ARG(call, correction)), x->dtype);
  /* One variable gives a result of another rank, so the shape for a count that is not known assumes more. */
  if (!dim_known(tensor_dim(x, 0))) dim_at_most(cx, 2, tensor_dim(x, 0));
  if (dtype_real(call->dtype) != MT_FLOAT64) return covariances(cx, x, ARG(call, correction).real);

  /* Each variable is scaled, so that the products stay in range. The scales of a pair are undone in two equal steps,
   * because their product may itself be out of range. */
  mt_tensor *fixed = CALL(cx, detach, x);
  mt_tensor *scales =
      scale_into_range(cx, CALL(cx, largest_magnitude, is_complex(x->dtype) ? CALL(cx, abs, fixed) : fixed, 2, true));
  mt_tensor *roots = CALL(cx, sqrt, scales), *step = CALL(cx, multiply, roots, CALL(cx, matrix_transpose, roots));
  mt_tensor *scaled = covariances(cx, CALL(cx, multiply, x, scales), ARG(call, correction).real);
  return CALL(cx, divide, CALL(cx, divide, scaled, step), step);
}

/* The observations of an argument, with a row for each variable. */
static mt_tensor *variables(mt_context *cx, const mt_call *call, const char *name, mt_tensor *x) {
  if (x->ndim > 2) return refuse(cx, "%s must have at most two dimensions, but is %s", name, SHAPE_TEXT(cx, x));
  x = operand_as(cx, call, x, dtype_promote(call->dtype, MT_FLOAT64));
  return x->ndim == 2 && !ARG(call, rowvar).boolean ? CALL(cx, matrix_transpose, x) : with_rank(cx, x, 2);
}

/* Each variable is scaled to a length of 1 first, so that no product leaves the range of floats. */
mt_tensor *compose_corrcoef(mt_context *cx, mt_call *call) {
  mt_tensor *x = variables(cx, call, "x", ARG(call, x).tensor);
  if (given(ARG(call, y))) {
    mt_tensor *y = variables(cx, call, "y", ARG(call, y).tensor);
    if (!dims_match(cx, tensor_dim(x, 1), tensor_dim(y, 1), NULL)) {
      return refuse(cx, "x and y must have as many observations, but are %s and %s",
                    SHAPE_TEXT(cx, ARG(call, x).tensor), SHAPE_TEXT(cx, ARG(call, y).tensor));
    }
    x = CALL(cx, concat, TENSORS(x, y));
  }
  /* As for cov, one variable gives a result of another rank. */
  if (!dim_known(tensor_dim(x, 0))) dim_at_most(cx, 2, tensor_dim(x, 0));
  mt_tensor *deviations = deviations_from_mean(cx, x, value_int(2));
  mt_tensor *units = CALL(cx, divide, deviations, CALL(cx, euclidean_norm, deviations, 2, true));
  mt_tensor *cosines = product(cx, units, adjoint_of(cx, units));
  if (tensor_dim(x, 1) == 0) cosines = CALL(cx, add, cosines, (double)NAN);
  if (!is_complex(cosines->dtype)) cosines = CALL(cx, clamp, cosines, -1, 1);
  return tensor_dim(x, 0) == 1 ? CALL(cx, reshape, cosines, value_ints(0, NULL)) : cosines;
}

/* Weights in the shape of x, or of the axes in their given order, as a tensor that broadcasts against x. */
static mt_tensor *aligned_weights(mt_context *cx, mt_tensor *weights, const mt_tensor *x, mt_value axes) {
  if (weights->ndim == x->ndim && shapes_match(cx, &weights->meta, &x->meta)) return weights;
  bool fits = given(axes) && weights->ndim == axes.count && axes.count <= x->ndim;
  int64_t own_axes[MT_MAX_DIMS];
  for (int d = 0; fits && d < weights->ndim; d++) {
    own_axes[d] = d - weights->ndim;
    fits = dims_match(cx, weights->shape[d], x->shape[resolve_axis(cx, "axis", axes.ints[d], x->ndim)], NULL);
  }
  if (fits) return CALL(cx, moveaxis, with_rank(cx, weights, x->ndim), value_ints(axes.count, own_axes), axes);
  return refuse(cx, "weights must have the shape of x or of the axes that axis names, but is %s and x is %s",
                SHAPE_TEXT(cx, weights), SHAPE_TEXT(cx, x));
}

/* The results of `average` with `returned`: the mean, and in its shape and dtype the sum of the weights. */
static mt_tensor *with_weight(mt_context *cx, mt_call *call, mt_tensor *mean, mt_tensor *weight) {
  weight = CALL(cx, broadcast_to, as_dtype(cx, weight, call->dtype), SHAPE_OF(mean));
  return several(cx, call, 2, (mt_tensor *[]){mean, CALL(cx, copy, weight)});
}

mt_tensor *compose_average(mt_context *cx, mt_call *call) {
  mt_value axes = ARG(call, axis), keepdims = ARG(call, keepdims);
  bool returned = ARG(call, returned).boolean;
  if (!given(ARG(call, weights))) {
    mt_tensor *mean = CALL(cx, mean, ARG(call, x), axes, keepdims);
    if (!returned) return mean;
    mt_tensor *one = CALL(cx, ones, value_ints(0, NULL), MT_INT64, call->device);
    mt_tensor *weights = CALL(cx, broadcast_to, one, SHAPE_OF(ARG(call, x).tensor));
    return with_weight(cx, call, mean, CALL(cx, sum, weights, axes, NONE, keepdims));
  }
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  reduced_axes(cx, axes, x->ndim);
  mt_tensor *weights = aligned_weights(cx, wide_operand(cx, call, ARG(call, weights)), x, axes);
  mt_dtype wide = dtype_promote(x->dtype, MT_FLOAT64);
  mt_tensor *total = CALL(cx, sum, CALL(cx, multiply, x, weights), axes, wide, keepdims);
  mt_tensor *weight = CALL(cx, sum, weights, axes, wide, keepdims);
  mt_tensor *mean = as_dtype(cx, CALL(cx, divide, total, weight), call->dtype);
  return returned ? with_weight(cx, call, mean, weight) : mean;
}

/* What nanvar and nanstd are made of. The last two have the shape of the result. */
typedef struct spread {
  mt_tensor *deviations; /* from the mean, in double precision and times the scale, with 0 for each NaN */
  mt_tensor *freedom;
  mt_tensor *scale; /* a power of two, which leaves room to add up the squares of huge numbers */
} spread;

static mt_tensor *scale_for_sums(mt_context *cx, mt_tensor *x, mt_value axes) {
  x = CALL(cx, detach, x);
  mt_tensor *size = CALL(cx, largest_magnitude, is_complex(x->dtype) ? CALL(cx, abs, x) : x, axes, true);
  return CALL(cx, where, CALL(cx, greater, size, 0x1p400), new_scalar(cx, MT_FLOAT64, scalar_real(0x1p-64)), 1);
}

static spread spread_without_nans(mt_context *cx, const mt_call *call) {
  mt_value axes = ARG(call, axis);
  mt_tensor *x = as_dtype(cx, ARG(call, x).tensor, dtype_promote(call->dtype, MT_FLOAT64));
  mt_tensor *counted = CALL(cx, equal, x, x), *count = CALL(cx, count_nonzero, counted, axes, true);
  mt_meta shape = reduced_meta(&x->meta, reduced_axes(cx, axes, x->ndim), ARG(call, keepdims).boolean);
  mt_tensor *spare = CALL(cx, reshape, CALL(cx, subtract, count, ARG(call, correction)), SHAPE_OF(&shape));
  spread s = {CALL(cx, where, counted, x, 0), CALL(cx, where, CALL(cx, greater, spare, 0), spare, (double)NAN),
              new_scalar(cx, MT_FLOAT64, scalar_real(1))};
  if (dtype_real(call->dtype) == MT_FLOAT64) {
    mt_tensor *scale = scale_for_sums(cx, s.deviations, axes);
    s.deviations = CALL(cx, multiply, s.deviations, scale);
    s.scale = CALL(cx, reshape, scale, SHAPE_OF(&shape));
  }
  /* The second pass takes out the rounding error of the first mean. */
  mt_tensor *divisor = CALL(cx, maximum, count, 1);
  for (int pass = 0; pass < 2; pass++) {
    mt_tensor *mean = CALL(cx, divide, CALL(cx, sum, s.deviations, axes, NONE, true), divisor);
    s.deviations = CALL(cx, where, counted, CALL(cx, subtract, s.deviations, mean), 0);
  }
  return s;
}

mt_tensor *compose_nanvar(mt_context *cx, mt_call *call) {
  spread s = spread_without_nans(cx, call);
  mt_tensor *squares = CALL(cx, real, CALL(cx, multiply, s.deviations, conjugated(cx, s.deviations)));
  mt_tensor *total = CALL(cx, sum, squares, ARG(call, axis), NONE, ARG(call, keepdims));
  mt_tensor *variance = CALL(cx, divide, CALL(cx, divide, total, s.freedom), CALL(cx, square, s.scale));
  return as_dtype(cx, variance, dtype_real(call->dtype));
}

mt_tensor *compose_nanstd(mt_context *cx, mt_call *call) {
  spread s = spread_without_nans(cx, call);
  mt_tensor *length = CALL(cx, euclidean_norm, s.deviations, ARG(call, axis), ARG(call, keepdims));
  mt_tensor *deviation = CALL(cx, divide, CALL(cx, divide, length, CALL(cx, sqrt, s.freedom)), s.scale);
  return as_dtype(cx, deviation, dtype_real(call->dtype));
}
