/* The norms of networks. */
#include "composite/networks.h"
#include "ops/write.h"
#include "scalar/networks.h"

#include <float.h>

static void check_eps(mt_context *cx, double eps) {
  if (!(eps >= 0)) fail(cx, "eps must be a number from 0, not %g", eps);
}

/* The definitions of `standardize` and its gradient */

#define AXES_OF(kind) ((kind) == NORM_BATCH ? INTS(1, 3, 4) : INTS(3, 4))

typedef struct standardized {
  mt_tensor *y;
  mt_tensor *deviation; /* the root of the variance */
  mt_tensor *divisor;   /* the root of the variance plus eps */
} standardized;

/* No square is taken, since one may overflow or vanish although the result is ordinary. */
static standardized standardize(mt_context *cx, const mt_call *call) {
  int64_t kind = ARG(call, kind).integer;
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  if (kind != NORM_RMS) x = deviations_from_mean(cx, x, AXES_OF(kind));
  int64_t count = reduced_count(cx, &x->meta, reduced_axes(cx, AXES_OF(kind), x->ndim));
  mt_tensor *length = CALL(cx, euclidean_norm, x, AXES_OF(kind), true);
  standardized s = {.deviation = CALL(cx, divide, length, CALL(cx, sqrt, dim_as_tensor(cx, count, x->dtype)))};
  s.divisor = CALL(cx, hypot, s.deviation, sqrt(ARG(call, eps).real));
  s.y = CALL(cx, divide, x, s.divisor);
  return s;
}

mt_tensor *compose_standardize(mt_context *cx, mt_call *call) {
  standardized s = standardize(cx, call);
  if (given(ARG(call, weight))) s.y = CALL(cx, multiply, s.y, ARG(call, weight));
  if (given(ARG(call, bias))) s.y = CALL(cx, add, s.y, ARG(call, bias));
  mt_tensor *y = as_dtype(cx, s.y, call->dtype);
  if (ARG(call, kind).integer != NORM_BATCH) return y;
  mt_tensor *mean = CALL(cx, mean, wide_operand(cx, call, ARG(call, x)), AXES_OF(NORM_BATCH), true);
  return several(cx, call, 3, (mt_tensor *[]){y, mean, CALL(cx, square, s.deviation)});
}

mt_tensor *compose_standardize_backward(mt_context *cx, mt_call *call) {
  int64_t kind = ARG(call, kind).integer;
  standardized s = standardize(cx, call);
  mt_tensor *grad = wide_operand(cx, call, ARG(call, grad));
  mt_tensor *grads[3] = {NULL, CALL(cx, multiply, grad, s.y), grad};
  for (int i = 1; i < 3; i++) grads[i] = insert_axis(cx, CALL(cx, sum, grads[i], INTS(1, 4)), 2);
  if (given(ARG(call, weight))) grad = CALL(cx, multiply, grad, ARG(call, weight));
  /* Only what neither moves all the elements together nor scales them reaches x. */
  mt_tensor *scaling = CALL(cx, multiply, s.y, CALL(cx, mean, CALL(cx, multiply, grad, s.y), AXES_OF(kind), true));
  if (kind != NORM_RMS) grad = CALL(cx, subtract, grad, CALL(cx, mean, grad, AXES_OF(kind), true));
  grads[0] = CALL(cx, divide, CALL(cx, subtract, grad, scaling), s.divisor);
  for (int i = 0; i < 3; i++) grads[i] = as_dtype(cx, grads[i], call->dtype);
  return several(cx, call, 3, grads);
}

mt_tensor *compose_rescale_channels(mt_context *cx, mt_call *call) {
  mt_tensor *y = CALL(cx, subtract, wide_operand(cx, call, ARG(call, x)), ARG(call, mean));
  y = CALL(cx, multiply, y, ARG(call, scale));
  return as_dtype(cx, given(ARG(call, bias)) ? CALL(cx, add, y, ARG(call, bias)) : y, call->dtype);
}

/* The four norms */

/* How a norm sees its operands. */
typedef struct grouping {
  int64_t shape[4];  /* of x: {batch, groups, channels, positions} */
  mt_meta parameter; /* the shape in which a weight is given */
} grouping;

static mt_tensor *grouped_input(mt_context *cx, const mt_call *call, const grouping *g) {
  return CALL(cx, reshape, operand_as(cx, call, ARG(call, x).tensor, call->dtype), value_ints(4, g->shape));
}

/* An optional argument with an element for each channel. */
static mt_value grouped(mt_context *cx, const mt_call *call, const grouping *g, const char *name, mt_value argument) {
  if (!given(argument)) return argument;
  if (!shapes_match(cx, &argument.tensor->meta, &g->parameter)) {
    fail(cx, "%s must be %s for an x of %s, but it is %s", name, SHAPE_TEXT(cx, &g->parameter),
         SHAPE_TEXT(cx, ARG(call, x).tensor), SHAPE_TEXT(cx, argument.tensor));
  }
  mt_tensor *x = operand_as(cx, call, argument.tensor, call->dtype);
  return value_tensor(CALL(cx, reshape, x, INTS(g->shape[1], g->shape[2], 1)));
}

static mt_tensor *ungrouped(mt_context *cx, const mt_call *call, mt_tensor *y) {
  return CALL(cx, reshape, as_dtype(cx, y, call->dtype), SHAPE_OF(ARG(call, x).tensor));
}

static mt_results apply_norm(mt_context *cx, const mt_call *call, const grouping *g, mt_value bias, mt_norm_kind kind,
                             double eps) {
  check_eps(cx, eps);
  mt_value weight = grouped(cx, call, g, "weight", ARG(call, weight));
  bias = grouped(cx, call, g, "bias", bias);
  return CALL_ALL(cx, standardize, grouped_input(cx, call, g), weight, bias, kind, eps);
}

static mt_tensor *norm_of_last_axes(mt_context *cx, const mt_call *call, mt_value bias, mt_norm_kind kind, double eps) {
  const mt_tensor *x = ARG(call, x).tensor;
  mt_value shape = ARG(call, normalized_shape);
  if (shape.count == 0) return refuse(cx, "normalized_shape must have at least one dimension");
  int leading = x->ndim - shape.count;
  grouping g = {.parameter.ndim = shape.count};
  bool fits = leading >= 0;
  for (int d = 0; d < shape.count && fits; d++) {
    fits = dims_match(cx, x->shape[leading + d], shape.ints[d], &g.parameter.shape[d]);
  }
  if (!fits) {
    return refuse(cx, "x must end in normalized_shape, which is %s, but x is %s",
                  dims_text(cx, shape.count, shape.ints).text, SHAPE_TEXT(cx, x));
  }
  g.shape[0] = dims_product(cx, leading, x->shape);
  g.shape[1] = g.shape[3] = 1;
  g.shape[2] = meta_size(cx, &g.parameter);
  return ungrouped(cx, call, result_at(cx, apply_norm(cx, call, &g, bias, kind, eps), 0));
}

mt_tensor *compose_layer_norm(mt_context *cx, mt_call *call) {
  return norm_of_last_axes(cx, call, ARG(call, bias), NORM_GROUP, ARG(call, eps).real);
}

mt_tensor *compose_rms_norm(mt_context *cx, mt_call *call) {
  double epsilon = call->dtype == MT_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
  return norm_of_last_axes(cx, call, NONE, NORM_RMS, given(ARG(call, eps)) ? ARG(call, eps).real : epsilon);
}

/* For an x of {batch, channels, ...}, with each channel as a group. */
static grouping by_channel(mt_context *cx, const mt_tensor *x) {
  if (x->ndim < 2) {
    fail(cx, "x must be {batch, channels, ...}, but its shape is %s", SHAPE_TEXT(cx, x));
    return (grouping){0};
  }
  return (grouping){.shape = {x->shape[0], x->shape[1], 1, dims_product(cx, x->ndim - 2, x->shape + 2)},
                    .parameter = {.ndim = 1, .shape = {x->shape[1]}}};
}

mt_tensor *compose_group_norm(mt_context *cx, mt_call *call) {
  const mt_tensor *x = ARG(call, x).tensor;
  grouping g = by_channel(cx, x);
  int64_t groups = ARG(call, num_groups).integer, channels = g.shape[1];
  if (!dim_at_most(cx, 1, groups)) return refuse(cx, "num_groups must be from 1, not %s", dim_text(cx, groups).text);
  g.shape[1] = groups;
  g.shape[2] = dim_divide(cx, channels, groups);
  if (!dims_match(cx, dim_multiply(cx, groups, g.shape[2]), channels, NULL)) {
    return refuse(cx, "num_groups must divide the channels, along axis 2, but it is %s and x is %s",
                  dim_text(cx, groups).text, SHAPE_TEXT(cx, x));
  }
  mt_results results = apply_norm(cx, call, &g, ARG(call, bias), NORM_GROUP, ARG(call, eps).real);
  return ungrouped(cx, call, result_at(cx, results, 0));
}

static void check_running(mt_context *cx, const char *name, const mt_tensor *running) {
  if (running->weak || !is_inexact(running->dtype)) fail(cx, "%s must be a tensor of floats, to be updated", name);
  check_writable(cx, name, running);
}

/* `running` moved toward `weight` times a batch's moment. */
static mt_tensor *blended(mt_context *cx, mt_tensor *running, mt_tensor *moment, double weight, double momentum) {
  mt_tensor *kept = CALL(cx, multiply, widened(cx, running), 1 - momentum);
  return CALL(cx, add, kept, CALL(cx, multiply, as_vector(cx, moment), weight * momentum));
}

/* The running variance is of the unbiased kind. */
static void update_running(mt_context *cx, const mt_call *call, mt_results results, int64_t count) {
  mt_tensor *mean = ARG(call, running_mean).tensor, *variance = ARG(call, running_var).tensor;
  double momentum = ARG(call, momentum).real, unbiasing = dim_known(count) ? (double)count / (double)(count - 1) : 1;
  bool enabled = cx->grad_enabled;
  cx->grad_enabled = false;
  mt_tensor *new_mean = as_dtype(cx, blended(cx, mean, result_at(cx, results, 1), 1, momentum), mean->dtype);
  mt_tensor *new_variance =
      as_dtype(cx, blended(cx, variance, result_at(cx, results, 2), unbiasing, momentum), variance->dtype);
  CALL(cx, assign, mean, new_mean);
  CALL(cx, assign, variance, new_variance);
  cx->grad_enabled = enabled;
}

static mt_tensor *norm_by_batch(mt_context *cx, const mt_call *call, const grouping *g) {
  int64_t count = dim_multiply(cx, g->shape[0], g->shape[3]);
  if (count == 1) {
    return refuse(cx, "training needs more than one value in each channel, but x is %s",
                  SHAPE_TEXT(cx, ARG(call, x).tensor));
  }
  bool updates = given(ARG(call, running_mean)) && count != 0;
  if (updates && check_fraction(cx, "momentum", ARG(call, momentum).real)) {
    check_running(cx, "running_mean", ARG(call, running_mean).tensor);
    check_running(cx, "running_var", ARG(call, running_var).tensor);
  }
  mt_results results = apply_norm(cx, call, g, ARG(call, bias), NORM_BATCH, ARG(call, eps).real);
  mt_tensor *y = ungrouped(cx, call, result_at(cx, results, 0));
  if (updates) update_running(cx, call, results, count);
  return y;
}

mt_tensor *compose_batch_norm(mt_context *cx, mt_call *call) {
  grouping g = by_channel(cx, ARG(call, x).tensor);
  mt_value mean = grouped(cx, call, &g, "running_mean", ARG(call, running_mean));
  mt_value variance = grouped(cx, call, &g, "running_var", ARG(call, running_var));
  if (given(mean) != given(variance)) return refuse(cx, "running_mean and running_var must be given together");
  if (ARG(call, training).boolean) return norm_by_batch(cx, call, &g);
  if (!given(mean)) return refuse(cx, "running_mean and running_var must be given, unless training is true");
  check_eps(cx, ARG(call, eps).real);
  mt_value weight = grouped(cx, call, &g, "weight", ARG(call, weight));
  mt_value bias = grouped(cx, call, &g, "bias", ARG(call, bias));
  mt_tensor *divisor = CALL(cx, sqrt, CALL(cx, add, widened(cx, variance.tensor), ARG(call, eps)));
  mt_tensor *scale = CALL(cx, divide, given(weight) ? weight : value_int(1), divisor);
  /* A later step of training may change the running mean before this one's gradient is taken. */
  mt_tensor *y = CALL(cx, rescale_channels, grouped_input(cx, call, &g), CALL(cx, copy, mean), scale, bias);
  return ungrouped(cx, call, y);
}

/* Directions */

/* The norms along the axes, which are kept, or eps where that is greater. */
static mt_tensor *lengths_of(mt_context *cx, mt_tensor *x, mt_value axes, double p, double eps) {
  check_eps(cx, eps);
  return CALL(cx, clip, CALL(cx, vector_norm, x, axes, true, p), eps);
}

mt_tensor *compose_normalize(mt_context *cx, mt_call *call) {
  double p = ARG(call, p).real;
  if (isnan(p)) return refuse(cx, "p must be a number, not NaN");
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  return as_dtype(cx, CALL(cx, divide, x, lengths_of(cx, x, ARG(call, axis), p, ARG(call, eps).real)), call->dtype);
}

/* x with the dimensions of `both`, stretched only along the axis, which comes last. */
static mt_tensor *as_vectors(mt_context *cx, mt_tensor *x, mt_meta both, int axis) {
  for (int d = 0; d < both.ndim; d++) {
    if (d != axis) both.shape[d] = tensor_dim(x, d - both.ndim);
  }
  return move_axis(cx, CALL(cx, broadcast_to, x, SHAPE_OF(&both)), axis, both.ndim - 1);
}

/* The smaller operand is normalized before the product, which then cannot overflow. So one vector against many needs no
 * copy of the many. */
mt_tensor *compose_cosines(mt_context *cx, mt_call *call) {
  mt_tensor *many = ARG(call, x1).tensor, *few = ARG(call, x2).tensor;
  double eps = ARG(call, eps).real;
  mt_tensor *products = CALL(cx, vecdot, many, CALL(cx, divide, few, lengths_of(cx, few, value_int(-1), 2, eps)));
  return CALL(cx, divide, products, CALL(cx, squeeze, lengths_of(cx, many, value_int(-1), 2, eps), -1));
}

mt_tensor *compose_cosine_similarity(mt_context *cx, mt_call *call) {
  mt_tensor *a = wide_operand(cx, call, ARG(call, x1)), *b = wide_operand(cx, call, ARG(call, x2));
  mt_meta both = a->meta;
  if (!shape_broadcast(cx, &both, b->ndim, b->shape)) {
    return refuse(cx, "the shapes %s and %s do not broadcast", SHAPE_TEXT(cx, a), SHAPE_TEXT(cx, b));
  }
  if (is_axis_of_scalar(ARG(call, axis).integer, both.ndim)) meta_append(cx, &both, 1);
  int axis = resolve_axis(cx, "axis", ARG(call, axis).integer, both.ndim);
  bool first_is_smaller = meta_known(&a->meta) && meta_known(&b->meta) && tensor_size(a) < tensor_size(b);
  mt_tensor *few = as_vectors(cx, first_is_smaller ? a : b, both, axis);
  mt_tensor *many = as_vectors(cx, first_is_smaller ? b : a, both, axis);
  return as_dtype(cx, CALL(cx, cosines, many, few, ARG(call, eps)), call->dtype);
}
