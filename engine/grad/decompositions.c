/* Gradients of qr, lu, matrix_exp, pinv and lstsq. In the comments, gx is the gradient that arrives for x. */
#include "grad/decompositions.h"

/* x u^-H, for an upper triangular u. */
static mt_tensor *over_upper_adjoint(mt_context *cx, mt_tensor *x, mt_tensor *u) {
  return adjoint_of(cx, CALL(cx, solve_triangular, u, adjoint_of(cx, x), false, false, false));
}

mt_tensor *grad_qr(mt_context *cx, mt_backward *step, int input) {
  int64_t n = tensor_dim(step->inputs[input], -1), k = dim_min(cx, tensor_dim(step->inputs[input], -2), n);
  mt_tensor *q = some_columns(cx, step->outputs[0], 0, k), *gq = determined_columns(cx, grad_or_zeros(cx, step, 0), k);
  mt_tensor *r = some_rows(cx, step->outputs[1], 0, k), *gr = some_rows(cx, grad_or_zeros(cx, step, 1), 0, k);
  mt_tensor *turn = skew(cx, minus(cx, product(cx, adjoint_of(cx, q), gq), product(cx, gr, adjoint_of(cx, r))));
  mt_tensor *lower = lower_with_half_diagonal(cx, turn);
  mt_tensor *through_q = product(cx, q, lower);
  if (may_be_tall(q)) through_q = plus(cx, through_q, outside(cx, q, gq));
  through_q = over_upper_adjoint(cx, through_q, some_columns(cx, r, 0, k));
  return plus(cx, CALL(cx, widen, through_q, -1, 0, n), product(cx, q, gr));
}

/* l and u have square heads, and one of them may have a tail. */
mt_tensor *grad_lu(mt_context *cx, mt_backward *step, int input) {
  mt_tensor *l = step->outputs[1], *u = step->outputs[2], *gl = grad_or_zeros(cx, step, 1),
            *gu = grad_or_zeros(cx, step, 2);
  int64_t m = tensor_dim(step->inputs[input], -2), n = tensor_dim(step->inputs[input], -1), k = tensor_dim(u, -2);
  int64_t below = dim_subtract(cx, m, k), beside = dim_subtract(cx, n, k);
  mt_tensor *lh = adjoint_of(cx, some_rows(cx, l, 0, k)), *head = some_columns(cx, u, 0, k);
  mt_tensor *gl_tail = some_rows(cx, gl, k, below), *gu_tail = some_columns(cx, gu, k, beside);

  mt_tensor *lower = minus(cx, product(cx, lh, some_rows(cx, gl, 0, k)),
                           product(cx, gu_tail, adjoint_of(cx, some_columns(cx, u, k, beside))));
  mt_tensor *upper = minus(cx, product(cx, some_columns(cx, gu, 0, k), adjoint_of(cx, head)),
                           product(cx, adjoint_of(cx, some_rows(cx, l, k, below)), gl_tail));
  mt_tensor *corner = over_upper_adjoint(cx, plus(cx, CALL(cx, tril, lower, -1), CALL(cx, triu, upper)), head);
  mt_tensor *top = CALL(cx, solve_triangular, lh, CALL(cx, concat, TENSORS(corner, gu_tail), -1), false, true, false);
  mt_tensor *bottom = CALL(cx, widen, over_upper_adjoint(cx, gl_tail, head), -1, 0, n);
  return product(cx, step->outputs[0], CALL(cx, concat, TENSORS(top, bottom), -2));
}

/* The upper right block of exp([[x^H, g], [0, x^H]]). */
mt_tensor *grad_matrix_exp(mt_context *cx, mt_backward *step, int input) {
  mt_tensor *xh = adjoint_of(cx, step->inputs[input]);
  int64_t n = tensor_dim(xh, -1);
  mt_tensor *top = CALL(cx, concat, TENSORS(xh, step->grad), -1);
  mt_tensor *bottom = CALL(cx, widen, xh, -1, n, tensor_dim(top, -1));
  mt_tensor *blocks = CALL(cx, matrix_exp, CALL(cx, concat, TENSORS(top, bottom), -2));
  return some_columns(cx, some_rows(cx, blocks, 0, n), n, n);
}

/* For p = pinv(a), at constant rank. Its products are grouped so as to be no larger than a tall a. */
static mt_tensor *through_tall_pinv(mt_context *cx, mt_tensor *a, mt_tensor *p, mt_tensor *gp) {
  mt_tensor *ph = adjoint_of(cx, p), *gph = adjoint_of(cx, gp);
  mt_tensor *left = product(cx, gph, product(cx, p, ph)), *right = product(cx, ph, product(cx, p, gph));
  left = minus(cx, left, product(cx, a, product(cx, p, left)));
  right = minus(cx, right, product(cx, right, product(cx, p, a)));
  return minus(cx, plus(cx, left, right), product(cx, ph, product(cx, gp, ph)));
}

static mt_tensor *through_pinv(mt_context *cx, mt_tensor *a, mt_tensor *p, mt_tensor *gp) {
  if (may_be_tall(a)) return through_tall_pinv(cx, a, p, gp);
  return adjoint_of(cx, through_tall_pinv(cx, adjoint_of(cx, a), adjoint_of(cx, p), adjoint_of(cx, gp)));
}

mt_tensor *grad_pinv(mt_context *cx, mt_backward *step, int input) {
  return input == 0 ? through_pinv(cx, step->inputs[0], step->outputs[0], step->grad) : NULL;
}

mt_tensor *grad_least_squares(mt_context *cx, mt_backward *step, int input) {
  mt_tensor *a = step->inputs[0], *gx = step->grads[0], *gs = step->grads[1];
  if (gx != NULL && step->shared == NULL)
    step->shared = CALL(cx, pseudo_inverse, a, ARG(step, rcond).real, ARG(step, graded_rcond));
  if (input == 1) return gx != NULL ? product(cx, adjoint_of(cx, step->shared), gx) : NULL;
  mt_tensor *through_values = gs != NULL ? through_singular_values(cx, a, gs) : NULL;
  if (gx == NULL) return through_values;
  mt_tensor *grad = through_pinv(cx, a, step->shared, product(cx, gx, adjoint_of(cx, step->inputs[1])));
  return gs != NULL ? plus(cx, grad, through_values) : grad;
}
