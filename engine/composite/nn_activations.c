/* Activations, and dropout. */
#include "composite/networks.h"
#include "scalar/networks.h"

#define ROOT_HALF 0.707106781186547524401
/* Beyond this, log(1 + exp(x)) is x in every dtype. */
#define SOFTPLUS_LINEAR 40

static mt_tensor *normal_probability(mt_context *cx, mt_tensor *x) {
  return CALL(cx, multiply, CALL(cx, add, CALL(cx, erf, CALL(cx, multiply, x, ROOT_HALF)), 1), 0.5);
}

static mt_tensor *odd_cubic(mt_context *cx, mt_tensor *x, double cubic) {
  return CALL(cx, multiply, x, CALL(cx, add, CALL(cx, multiply, CALL(cx, square, x), cubic), GELU_LINEAR));
}

mt_tensor *compose_gelu(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  mt_tensor *gate =
      ARG(call, approximate).integer ? CALL(cx, sigmoid, odd_cubic(cx, x, GELU_CUBIC)) : normal_probability(cx, x);
  return as_dtype(cx, CALL(cx, multiply, x, gate), call->dtype);
}

mt_tensor *compose_silu(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  return as_dtype(cx, CALL(cx, multiply, x, CALL(cx, sigmoid, x)), call->dtype);
}

mt_tensor *compose_mish(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  return as_dtype(cx, CALL(cx, multiply, x, CALL(cx, tanh, CALL(cx, softplus, x))), call->dtype);
}

mt_tensor *compose_hardswish(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  mt_tensor *gate = CALL(cx, clamp, CALL(cx, divide, CALL(cx, add, x, 3), 6), 0, 1);
  return as_dtype(cx, CALL(cx, multiply, x, gate), call->dtype);
}

mt_tensor *compose_logsigmoid(mt_context *cx, mt_call *call) { return CALL(cx, softplus, ARG(call, x), -1.0); }

mt_tensor *compose_leaky_relu(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x)), *leak = CALL(cx, multiply, x, ARG(call, negative_slope));
  return as_dtype(cx, CALL(cx, where, CALL(cx, greater, x, 0), x, leak), call->dtype);
}

mt_tensor *compose_elu(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x)),
            *curve = CALL(cx, multiply, CALL(cx, expm1, x), ARG(call, alpha));
  return as_dtype(cx, CALL(cx, where, CALL(cx, greater, x, 0), x, curve), call->dtype);
}

mt_tensor *compose_softplus(mt_context *cx, mt_call *call) {
  double beta = ARG(call, beta).real;
  if (beta == 0 || !isfinite(beta)) return refuse(cx, "beta must be a finite number other than 0, not %g", beta);
  mt_tensor *x = wide_operand(cx, call, ARG(call, x)), *scaled = beta == 1 ? x : CALL(cx, multiply, x, beta);
  mt_tensor *y = CALL(cx, logaddexp, scaled, 0);
  if (beta != 1) y = CALL(cx, divide, y, beta);
  /* The product may have overflowed. */
  if (fabs(beta) > 1) y = CALL(cx, where, CALL(cx, greater, scaled, SOFTPLUS_LINEAR), x, y);
  return as_dtype(cx, y, call->dtype);
}

/* The slope of x * sigmoid(u), where `growth` is x times the slope of u. */
static mt_tensor *gated_slope(mt_context *cx, mt_tensor *u, mt_tensor *growth) {
  mt_tensor *rest = CALL(cx, sigmoid, CALL(cx, negative, u));
  return CALL(cx, multiply, CALL(cx, sigmoid, u), CALL(cx, add, CALL(cx, multiply, growth, rest), 1));
}

static mt_tensor *gelu_slope(mt_context *cx, mt_tensor *x) {
  mt_tensor *density = CALL(cx, multiply, CALL(cx, exp, CALL(cx, multiply, CALL(cx, square, x), -0.5)), NORMAL_PEAK);
  return CALL(cx, add, normal_probability(cx, x), CALL(cx, multiply, x, density));
}

/* The slope of tanh(u) is taken as 4 sigmoid(2 u) sigmoid(-2 u), since 1 - tanh(u)^2 would cancel. */
static mt_tensor *mish_slope(mt_context *cx, mt_tensor *x) {
  mt_tensor *u = CALL(cx, softplus, x), *twice = CALL(cx, multiply, u, 2);
  mt_tensor *bell = CALL(cx, multiply, CALL(cx, sigmoid, twice), CALL(cx, sigmoid, CALL(cx, negative, twice)));
  return CALL(cx, add, CALL(cx, tanh, u), CALL(cx, multiply, CALL(cx, silu, x), CALL(cx, multiply, bell, 4)));
}

/* As in PyTorch, the corners have the slopes of the straight sides. */
static mt_tensor *hardswish_slope(mt_context *cx, mt_tensor *x) {
  mt_tensor *between = CALL(cx, divide, CALL(cx, add, x, 1.5), 3);
  return CALL(cx, where, CALL(cx, less_equal, x, -3), 0, CALL(cx, where, CALL(cx, greater_equal, x, 3), 1, between));
}

/* The exponential never sees a positive x, whose overflow would put NaN in the second derivative. */
static mt_tensor *elu_slope(mt_context *cx, mt_tensor *x, double alpha) {
  mt_tensor *is_positive = CALL(cx, greater, x, 0);
  return CALL(cx, where, is_positive, 1, CALL(cx, multiply, CALL(cx, exp, CALL(cx, where, is_positive, 0, x)), alpha));
}

static mt_tensor *slope_at(mt_context *cx, mt_tensor *x, mt_activation_kind kind, double parameter) {
  if (kind <= ACTIVATION_MISH) x = CALL(cx, clamp, x, -ACTIVATION_SATURATED, ACTIVATION_SATURATED);
  switch (kind) {
  case ACTIVATION_GELU: return gelu_slope(cx, x);
  case ACTIVATION_GELU_TANH: return gated_slope(cx, odd_cubic(cx, x, GELU_CUBIC), odd_cubic(cx, x, 3 * GELU_CUBIC));
  case ACTIVATION_SILU: return gated_slope(cx, x, x);
  case ACTIVATION_MISH: return mish_slope(cx, x);
  case ACTIVATION_HARDSWISH: return hardswish_slope(cx, x);
  case ACTIVATION_LEAKY_RELU:
    return CALL(cx, where, CALL(cx, greater, x, 0), new_scalar(cx, x->dtype, scalar_real(1)), parameter);
  case ACTIVATION_ELU: return elu_slope(cx, x, parameter);
  default: return CALL(cx, sigmoid, CALL(cx, multiply, x, parameter));
  }
}

mt_tensor *compose_activation_backward(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  mt_tensor *slope = slope_at(cx, x, (mt_activation_kind)ARG(call, kind).integer, ARG(call, parameter).real);
  return as_dtype(cx, CALL(cx, multiply, ARG(call, grad), slope), call->dtype);
}

mt_tensor *compose_glu(mt_context *cx, mt_call *call) {
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  int axis = resolve_axis(cx, "axis", ARG(call, axis).integer, x->ndim);
  int64_t length = tensor_dim(x, axis), half = dim_divide(cx, length, 2);
  if (!dims_match(cx, dim_multiply(cx, half, 2), length, NULL)) {
    return refuse(cx, "x must have an even length along axis %d, but its shape is %s", axis + 1, SHAPE_TEXT(cx, x));
  }
  mt_tensor *gate = CALL(cx, sigmoid, narrow(cx, x, axis, half, half));
  return as_dtype(cx, CALL(cx, multiply, narrow(cx, x, axis, 0, half), gate), call->dtype);
}

mt_tensor *compose_dropout(mt_context *cx, mt_call *call) {
  double p = ARG(call, p).real;
  if (!check_fraction(cx, "p", p)) return cx->error_tensor;
  if (!ARG(call, training).boolean || p == 0) {
    return CALL(cx, copy, operand_as(cx, call, ARG(call, x).tensor, call->dtype));
  }
  uint64_t draws = cx->random_counter;
  mt_tensor *x = wide_operand(cx, call, ARG(call, x));
  mt_tensor *dropped = CALL(cx, less, CALL(cx, rand, SHAPE_OF(x), MT_FLOAT32, call->device), p);
  mt_tensor *y = as_dtype(cx, CALL(cx, where, dropped, 0, CALL(cx, multiply, x, p < 1 ? 1 / (1 - p) : 0)), call->dtype);
  /* A call that fails leaves the random stream where it was. */
  if (failed(cx)) cx->random_counter = draws;
  return y;
}
