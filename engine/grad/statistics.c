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
