/* Gradients of sorting and of statistics. */
#include "composite/reductions.h"
#include "grad/rule.h"

mt_tensor *grad_sort(mt_context *cx, mt_backward *step, int input) {
  mt_tensor *order = CALL(cx, argsort, step->inputs[input], step->args[1], step->args[2]);
  return CALL(cx, scatter, new_zeros(cx, step->device, &step->grad->meta), order, step->grad, step->args[1]);
}

mt_tensor *grad_quantile_ranks(mt_context *cx, mt_backward *step, int input) {
  (void)input;
  if (step->grads[2] == NULL) return NULL;
  return CALL(cx, multiply, step->grads[2], dim_as_tensor(cx, dim_subtract(cx, step->args[1].integer, 1), MT_FLOAT64));
}

/* Each result is a weighted mean of two of fp, which beyond the ends are the same one. */
mt_tensor *grad_interp(mt_context *cx, mt_backward *step, int input) {
  mt_tensor *x = CALL(cx, flatten, as_dtype(cx, step->inputs[0], MT_FLOAT64)), *grad = CALL(cx, flatten, step->grad);
  mt_tensor *xp = as_dtype(cx, step->inputs[1], MT_FLOAT64), *fp = as_dtype(cx, step->inputs[2], grad->dtype);
  mt_tensor *last = as_dtype(cx, dim_as_tensor(cx, tensor_dim(xp, 0), MT_FLOAT64), MT_INT64);
  x = on_device(cx, x, step->device), xp = on_device(cx, xp, step->device), fp = on_device(cx, fp, step->device);
  mt_tensor *after = CALL(cx, insertion_points, xp, x, true);
  mt_tensor *left = CALL(cx, maximum, CALL(cx, subtract, after, 1), 1), *right = CALL(cx, minimum, after, last);
  mt_tensor *start = CALL(cx, gather, xp, left, 1), *inside = CALL(cx, not_equal, left, right);
  mt_tensor *width = CALL(cx, where, inside, CALL(cx, subtract, CALL(cx, gather, xp, right, 1), start), 1);
  if (input != 2) {
    mt_tensor *rise = CALL(cx, subtract, CALL(cx, gather, fp, right, 1), CALL(cx, gather, fp, left, 1));
    grad = CALL(cx, multiply, grad, CALL(cx, conj, CALL(cx, divide, rise, width)));
    if (input == 0) return CALL(cx, reshape, grad, SHAPE_OF(step->inputs[0]));
    grad = CALL(cx, negative, grad);
  }
  mt_tensor *weight = CALL(cx, divide, CALL(cx, where, inside, CALL(cx, subtract, x, start), 0), width);
  mt_tensor *right_share = CALL(cx, multiply, grad, weight);
  mt_tensor *sums = CALL(cx, scatter_sum, new_zeros(cx, step->device, &fp->meta), right, right_share, 1);
  return CALL(cx, scatter_sum, sums, left, CALL(cx, subtract, grad, right_share), 1);
}

/* The softmax, from the input: x less the result would lose all that is small beside a large maximum. */
mt_tensor *grad_logsumexp(mt_context *cx, mt_backward *step, int input) {
  mt_value axis = step->args[1];
  mt_tensor *x = widened(cx, step->inputs[input]);
  mt_tensor *terms = CALL(cx, exp, CALL(cx, subtract, x, CALL(cx, supremum, x, axis, true)));
  mt_tensor *grad = with_reduced_axes(cx, step->grad, x, reduced_axes(cx, axis, x->ndim));
  return CALL(cx, multiply, terms, CALL(cx, divide, grad, CALL(cx, sum, terms, axis, NONE, true)));
}

mt_tensor *grad_softmax(mt_context *cx, mt_backward *step, int input) {
  (void)input;
  mt_tensor *y = widened(cx, step->outputs[0]);
  mt_tensor *average = CALL(cx, sum, CALL(cx, multiply, step->grad, y), step->args[1], NONE, true);
  return CALL(cx, multiply, y, CALL(cx, subtract, step->grad, average));
}

mt_tensor *grad_log_softmax(mt_context *cx, mt_backward *step, int input) {
  (void)input;
  mt_tensor *grad = widened(cx, step->grad), *total = CALL(cx, sum, grad, step->args[1], NONE, true);
  return CALL(cx, subtract, grad, CALL(cx, multiply, CALL(cx, exp, widened(cx, step->outputs[0])), total));
}
