/* What booleans and integers have in common. */

SCALAR_FN bool FN(isnan)(T x) { return (void)x, false; }
SCALAR_FN bool FN(isinf)(T x) { return (void)x, false; }
SCALAR_FN bool FN(isfinite)(T x) { return (void)x, true; }

#include "scalar/ordered.inc"

SCALAR_FN T FN(ceil)(T x) { return x; }
SCALAR_FN T FN(floor)(T x) { return x; }
SCALAR_FN T FN(trunc)(T x) { return x; }
SCALAR_FN T FN(round)(T x) { return x; }
SCALAR_FN T FN(bitwise_and)(T a, T b) { return (T)(a & b); }
SCALAR_FN T FN(bitwise_or)(T a, T b) { return (T)(a | b); }
SCALAR_FN T FN(bitwise_xor)(T a, T b) { return (T)(a ^ b); }
