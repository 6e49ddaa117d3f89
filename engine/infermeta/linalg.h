/* The shape rule that linear algebra's composites share with its primitives. */
#ifndef MT_INFERMETA_LINALG_H
#define MT_INFERMETA_LINALG_H

#include "infermeta/plan.h"

/* The order of the square matrices in `x`. If it holds none, this fails in the name of the parameter. */
int64_t square_matrices(mt_context *cx, const char *parameter, const mt_meta *x);

/* The shape of the solution of a x = b, where `b` is matrices or one vector. `names` are the two parameters'. */
mt_meta solution_shape(mt_context *cx, const char *const names[2], const mt_meta *a, const mt_meta *b);

#endif
