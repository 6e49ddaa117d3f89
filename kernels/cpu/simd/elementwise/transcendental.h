/* Loops that take the place of the plain ones, for functions that a compiler cannot vectorise. */
#ifndef MT_CPU_SIMD_ELEMENTWISE_TRANSCENDENTAL_H
#define MT_CPU_SIMD_ELEMENTWISE_TRANSCENDENTAL_H

#include "cpu/simd/elementwise/map.h"

#define UNARY(op, ...) PLACE_OF_##op,
#define BINARY UNARY
#define TERNARY UNARY
#define PARTIAL UNARY
#define COMPARISON UNARY
#define ALIAS(op, other)
enum {
#include "scalar/elementwise.def"
  ELEMENTWISE_OP_COUNT
};
#undef UNARY
#undef BINARY
#undef TERNARY
#undef PARTIAL
#undef COMPARISON
#undef ALIAS

/* By op, for float32 and float64. Where `loop` is NULL, the plain one serves. */
extern const map_step ISA_NAME(transcendental_steps)[ELEMENTWISE_OP_COUNT][2];

#endif
