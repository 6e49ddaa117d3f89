/* What formulas on matrices are written with. */
#ifndef MT_COMPOSITE_LINALG_H
#define MT_COMPOSITE_LINALG_H

#include "composite/compose.h"

/* For real matrices these two copy nothing. */
static inline mt_tensor *conjugated(mt_context *cx, mt_tensor *x) {
  return is_complex(x->dtype) ? CALL(cx, conj, x) : x;
}
static inline mt_tensor *adjoint_of(mt_context *cx, mt_tensor *x) {
  return CALL(cx, matrix_transpose, conjugated(cx, x));
}

#endif
