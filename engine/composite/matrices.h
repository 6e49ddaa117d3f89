/* Shorthand for formulas on stacks of matrices. */
#ifndef MT_COMPOSITE_MATRICES_H
#define MT_COMPOSITE_MATRICES_H

#include "composite/linalg.h"

/* A tensor argument in a dtype, on the device where the call computes. */
static inline mt_tensor *operand_as(mt_context *cx, const mt_call *call, mt_tensor *x, mt_dtype dtype) {
  return on_device(cx, as_dtype(cx, x, dtype), call->device);
}

static inline mt_tensor *product(mt_context *cx, mt_tensor *a, mt_tensor *b) { return CALL(cx, matmul, a, b); }

/* Vectors as matrices. An elementwise product with a row scales columns, and one with a column scales rows. */
static inline mt_tensor *as_row(mt_context *cx, mt_tensor *x) { return CALL(cx, expand_dims, x, -2); }
static inline mt_tensor *as_column(mt_context *cx, mt_tensor *x) { return CALL(cx, expand_dims, x, -1); }

static inline mt_tensor *some_rows(mt_context *cx, mt_tensor *x, int64_t start, int64_t count) {
  return CALL(cx, narrow, x, -2, start, count);
}
static inline mt_tensor *some_columns(mt_context *cx, mt_tensor *x, int64_t start, int64_t count) {
  return CALL(cx, narrow, x, -1, start, count);
}

/* Fails unless x is a stack of matrices. */
static inline bool require_matrices(mt_context *cx, const char *name, const mt_tensor *x) {
  if (x->ndim < 2) fail(cx, "%s must have at least two dimensions, but its shape is %s", name, SHAPE_TEXT(cx, x));
  return !failed(cx);
}

#endif
