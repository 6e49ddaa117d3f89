/* The steps of reductions, for C and CUDA. */
#ifndef MT_SCALAR_REDUCE_H
#define MT_SCALAR_REDUCE_H

#include "scalar/half.h"

/* The greater of two reals of one type, or a NaN if either is one. */
#define REDUCE_MAX(a, b) ((b) != (b) ? (b) : (b) > (a) ? (b) : (a))
#define REDUCE_MIN(a, b) ((b) != (b) ? (b) : (b) < (a) ? (b) : (a))
/* The same, but a NaN only if both are. */
#define REDUCE_NANMAX(a, b) ((a) != (a) ? (b) : (b) > (a) ? (b) : (a))
#define REDUCE_NANMIN(a, b) ((a) != (a) ? (b) : (b) < (a) ? (b) : (a))

/* Whether an element takes the place of an earlier one as argmax or argmin: the first NaN wins, as do the first ties.
 */
#define REDUCE_DISPLACES_MAX(earlier, later) ((earlier) == (earlier) && !((later) <= (earlier)))
#define REDUCE_DISPLACES_MIN(earlier, later) ((earlier) == (earlier) && !((later) >= (earlier)))

/* A variance, from the sum of squared distances to the mean. With no degree of freedom it is NaN. */
SCALAR_FN double variance_of(double squares, int64_t count, double correction) {
  double freedom = (double)count - correction;
  return freedom > 0 ? squares / freedom : (double)NAN;
}

#endif
