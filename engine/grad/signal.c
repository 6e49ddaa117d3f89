/* Gradient rules for rows/signal.def. */
#include "composite/signal.h"
#include "grad/rule.h"

mt_tensor *grad_sliding_dot(mt_context *cx, mt_backward *step, int input) {
  mt_tensor *x = step->inputs[0], *weights = step->inputs[1];
  int axis = resolve_axis(cx, "axis", ARG(step, axis).integer, x->ndim);
  int64_t count = tensor_dim(step->inputs[input], axis), start = ARG(step, start).integer;
  int64_t stride = ARG(step, step).integer, dilation = ARG(step, dilation).integer;
  if (input == 1) return slide(cx, x, step->grad, (mt_slide){axis, count, start, dilation, stride});
  /* Element i of x meets result j and weight t where i = start + j stride + t dilation. That is solved for j or t. */
  bool for_result = stride == 1 || stride == -1;
  int64_t sign = for_result ? stride : dilation, other = for_result ? dilation : stride;
  if (sign != 1 && sign != -1) fail(cx, "x has a gradient only for a step or a dilation of 1 or -1");
  mt_slide how = {axis, count, dim_multiply(cx, start, -sign), sign, -sign * other};
  return for_result ? slide(cx, step->grad, weights, how) : slide(cx, weights, step->grad, how);
}

/* Element k is the sum of conj(weights[t]) x[start + k + t]. */
static mt_tensor *correlation(mt_context *cx, mt_tensor *x, mt_tensor *weights, int axis, int64_t count,
                              int64_t start) {
  return slide(cx, x, conjugated(cx, weights), (mt_slide){axis, count, start, .step = 1, .dilation = 1});
}

/* With b and a divided by a[0], and * for convolution, b * x + first state - a * y is zero for the length of x, and
 * then the last state. This gives the gradient of that sum's terms, by running the recursion backwards. */
static mt_tensor *grad_of_terms(mt_context *cx, const mt_backward *step, mt_tensor *a, int axis) {
  mt_tensor *grad = grad_or_zeros(cx, step, 0), *of_state = grad_or_zeros(cx, step, 1);
  int64_t n = tensor_dim(grad, axis);
  if (step->grads[1] != NULL) {
    grad = CALL(cx, subtract, grad, correlation(cx, of_state, a, axis, n, dim_subtract(cx, 0, n)));
  }
  mt_tensor *one = CALL(cx, ones_like, narrow(cx, a, axis, 0, 1));
  mt_tensor *reversed =
      CALL(cx, recursive_filter, CALL(cx, flip, grad, AXIS(axis)), one, conjugated(cx, a), NONE, AXIS(axis));
  return CALL(cx, concat, TENSORS(CALL(cx, flip, reversed, AXIS(axis)), of_state), AXIS(axis));
}

mt_tensor *grad_recursive_filter(mt_context *cx, mt_backward *step, int input) {
  enum { X, B, A, STATE };
  mt_tensor *x = step->inputs[X], *y = step->outputs[0];
  int axis = resolve_axis(cx, "axis", ARG(step, axis).integer, x->ndim);
  mt_tensor *leading = narrow(cx, step->inputs[A], axis, 0, 1);
  mt_tensor *b = CALL(cx, divide, step->inputs[B], leading), *a = CALL(cx, divide, step->inputs[A], leading);
  if (step->shared == NULL) step->shared = grad_of_terms(cx, step, a, axis);
  mt_tensor *terms = step->shared;
  int64_t count = tensor_dim(step->inputs[input], axis);
  if (input == X) return correlation(cx, terms, b, axis, count, 0);
  if (input == STATE) return CALL(cx, copy, narrow(cx, terms, axis, 0, count));
  mt_tensor *of_b = correlation(cx, terms, x, axis, tensor_dim(b, axis), 0);
  if (input == B) return CALL(cx, divide, of_b, conjugated(cx, leading));

  /* a[0] has no other part than to divide all the coefficients. */
  mt_tensor *of_a = CALL(cx, negative, correlation(cx, terms, y, axis, count, 0));
  mt_tensor *of_scale = CALL(cx, add, correlation(cx, of_b, b, axis, 1, 0), correlation(cx, of_a, a, axis, 1, 0));
  mt_tensor *of_all = CALL(cx, subtract, of_a, CALL(cx, widen, of_scale, AXIS(axis), 0, count));
  return CALL(cx, divide, of_all, conjugated(cx, leading));
}
