/* The shape rules that composites on matrices share with primitives. They fail in the name of the parameter. */
#ifndef MT_INFERMETA_LINALG_H
#define MT_INFERMETA_LINALG_H

#include "infermeta/plan.h"

/* Fails unless `x` is a stack of matrices. False once the context has failed. */
bool require_matrices(mt_context *cx, const char *parameter, const mt_meta *x);
/* The order of the square matrices in `x`. */
int64_t square_matrices(mt_context *cx, const char *parameter, const mt_meta *x);

/* The shape of the solution of a x = b, where `b` is matrices or one vector. `names` are the two parameters'. */
mt_meta solution_shape(mt_context *cx, const char *const names[2], const mt_meta *a, const mt_meta *b);

#endif
