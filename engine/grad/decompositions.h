/* What the gradient rules of the factorizations share. */
#ifndef MT_GRAD_DECOMPOSITIONS_H
#define MT_GRAD_DECOMPOSITIONS_H

#include "composite/matrices.h"
#include "grad/rule.h"
#include "ops/observer.h"
#include "ops/transfer.h"

#include <math.h>

static inline mt_tensor *plus(mt_context *cx, mt_tensor *a, mt_tensor *b) { return CALL(cx, add, a, b); }
static inline mt_tensor *minus(mt_context *cx, mt_tensor *a, mt_tensor *b) { return CALL(cx, subtract, a, b); }
static inline mt_tensor *skew(mt_context *cx, mt_tensor *x) { return minus(cx, x, adjoint_of(cx, x)); }

/* Fails if `part` of the gradient, which the factorization cannot pass on, is more than rounding error in `whole`. */
static inline void require_negligible(mt_context *cx, mt_tensor *part, mt_tensor *whole, const char *message) {
  if (is_meta(part) || meta_empty(&part->meta)) return;
  double tolerance = sqrt(dtype_float_info(whole->dtype).eps);
  mt_tensor *bound = CALL(cx, multiply, CALL(cx, add, CALL(cx, euclidean_norm, whole), 1), tolerance);
  fail_if_true(cx, CALL(cx, greater, CALL(cx, euclidean_norm, part), bound), message);
}

/* The first k columns of the gradient of a full basis. */
static inline mt_tensor *determined_columns(mt_context *cx, mt_tensor *grad, int64_t k) {
  require_negligible(cx, some_columns(cx, grad, k, dim_subtract(cx, tensor_dim(grad, -1), k)), grad,
                     "there is no gradient: the result depends on the vectors that complete a basis in qr or svd, "
                     "which are arbitrary");
  return some_columns(cx, grad, 0, k);
}

/* The part of x that is orthogonal to the columns of q. */
static inline mt_tensor *outside(mt_context *cx, mt_tensor *q, mt_tensor *x) {
  return minus(cx, x, product(cx, q, product(cx, adjoint_of(cx, q), x)));
}

static inline bool may_be_tall(const mt_tensor *x) {
  int64_t m = tensor_dim(x, -2), n = tensor_dim(x, -1);
  return !dim_known(m) || !dim_known(n) || m > n;
}

/* The gradient for x, given that for its singular values. */
mt_tensor *through_singular_values(mt_context *cx, mt_tensor *x, mt_tensor *grad);

#endif
