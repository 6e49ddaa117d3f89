/* The arithmetic of booleans. See elementwise.h. */
#include "scalar/exact.inc"

SCALAR_FN T FN(add)(T a, T b) { return (T)(a | b); }
SCALAR_FN T FN(multiply)(T a, T b) { return (T)(a & b); }
SCALAR_FN T FN(abs)(T x) { return x; }
SCALAR_FN T FN(bitwise_invert)(T x) { return (T)(x ^ 1); }

#undef NAME
