/* Transcendental functions on whole vectors, within an ulp: SLEEF's, and those of compensated.inc.
 *
 * An element's result depends on nothing but its value. So a run's last few elements go in a vector too, and SLEEF's
 * are its deterministic variants: the others choose a method for all lanes by the largest. */
#include "cpu/simd/elementwise/transcendental.h"

#include "scalar/elementwise.h"

#ifndef MT_WITHOUT_SLEEF
#include <sleef.h>

/* From version 4 all of its functions are deterministic, and all are made for processors with fused multiply-add. */
#if SLEEF_VERSION_MAJOR >= 4
#define SLEEF_FUSED(name) Sleef_##name
#else
#define SLEEF_FUSED(name) Sleef_finz_##name
#endif

#if defined(__AVX512F__)
#define SLEEF_BYTES 64
#define SLEEF_float32(function, ulps) SLEEF_FUSED(function##f16_##ulps##avx512f)
#define SLEEF_float64(function, ulps) SLEEF_FUSED(function##d8_##ulps##avx512f)
#elif defined(__AVX2__)
#define SLEEF_BYTES 32
#define SLEEF_float32(function, ulps) SLEEF_FUSED(function##f8_##ulps##avx2)
#define SLEEF_float64(function, ulps) SLEEF_FUSED(function##d4_##ulps##avx2)
#elif defined(__SSE2__) && SLEEF_VERSION_MAJOR < 4
#define SLEEF_BYTES 16
#define SLEEF_float32(function, ulps) Sleef_cinz_##function##f4_##ulps##sse2
#define SLEEF_float64(function, ulps) Sleef_cinz_##function##d2_##ulps##sse2
#elif defined(__aarch64__)
#define SLEEF_BYTES 16
#define SLEEF_float32(function, ulps) SLEEF_FUSED(function##f4_##ulps##advsimd)
#define SLEEF_float64(function, ulps) SLEEF_FUSED(function##d2_##ulps##advsimd)
#endif
#endif

#if defined(SLEEF_BYTES) && (defined(__FMA__) || defined(__aarch64__)) && SLEEF_BYTES == VECTOR_BYTES
#include "cpu/simd/linalg/vectors.h"
#undef LANES
#define HAS_FUSED_VECTORS
#define UNSIGNED_float32 uint32_t
#define UNSIGNED_float64 uint64_t
#define FUSED_float32 add_float_product
#define FUSED_float64 add_product
#endif

#ifdef SLEEF_BYTES

#define NAME float32
#include "cpu/simd/elementwise/transcendental.inc"
#define NAME float64
#include "cpu/simd/elementwise/transcendental.inc"

/* Negative and huge numbers take the plain function, one at a time. */
static inline __attribute__((flatten)) lanes_float64 digamma_lanes(lanes_float64 x,
                                                                   UNUSED_PARAMETER lanes_float64 unused) {
  enum { LANES = SLEEF_BYTES / sizeof(double) };
  double arguments[LANES], rationals[LANES], excesses[LANES];
  memcpy(arguments, &x, sizeof x);
#pragma omp simd
  for (int i = 0; i < LANES; i++) {
    const digamma_parts parts = digamma_parts_of(arguments[i]);
    rationals[i] = parts.rational, excesses[i] = parts.excess;
  }
  lanes_float64 y = load_float64(rationals) + SLEEF_float64(log1p, u10)(load_float64(excesses));
  if (!any_float64((x <= 0) | (x > DIGAMMA_AS_LOG))) return y;
  for (int i = 0; i < LANES; i++) y[i] = x[i] <= 0 || x[i] > DIGAMMA_AS_LOG ? digamma_of(x[i]) : y[i];
  return y;
}
MAP_LOOP(digamma_vectors) { return apply_float64(digamma_lanes, count, out, a, a); }

#define IN_FLOAT64(loop) \
  { loop, {MT_FLOAT64}, MT_FLOAT64, MAP_COSTLY }
#define STEP(name, dtype, op) {op##_vectors_##name, {dtype, dtype}, dtype, MAP_COSTLY},
#define TUNED(op) [PLACE_OF_##op] = {FOR_EACH(FLOATS, STEP, op)}
const map_step ISA_NAME(transcendental_steps)[ELEMENTWISE_OP_COUNT][2] = {
    TUNED(exp),       TUNED(expm1),   TUNED(log),
    TUNED(log1p),     TUNED(log2),    TUNED(log10),
    TUNED(logaddexp), TUNED(sigmoid), TUNED(erf),
    TUNED(sin),       TUNED(cos),     TUNED(tan),
    TUNED(asin),      TUNED(acos),    TUNED(atan),
    TUNED(sinh),      TUNED(cosh),    TUNED(tanh),
    TUNED(asinh),     TUNED(acosh),   TUNED(atanh),
    TUNED(atan2),     TUNED(hypot),   TUNED(pow),
    TUNED(cbrt),      TUNED(exp2),    [PLACE_OF_digamma] = {IN_FLOAT64(digamma_vectors), IN_FLOAT64(digamma_vectors)},
};

#else
const map_step ISA_NAME(transcendental_steps)[ELEMENTWISE_OP_COUNT][2] = {0};
#endif
