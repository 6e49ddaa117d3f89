/* The vector loops of one float dtype, NAME. See transcendental.c. */
#define T SCALAR_JOIN(element, NAME)
#define FN(op) SCALAR_JOIN(op, NAME)
#define V FN(lanes)
#define LANES ((int)(SLEEF_BYTES / sizeof(T)))

typedef T V __attribute__((vector_size(SLEEF_BYTES)));

static inline V FN(load)(const T *from) {
  V x;
  memcpy(&x, from, sizeof x);
  return x;
}

static void FN(apply_to_few)(V (*function)(V, V), int count, T *out, const T *a, const T *b) {
  V x1 = {0}, x2 = {0};
  for (int i = 0; i < LANES; i++) {
    x1[i] = a[i < count ? i : 0];
    x2[i] = b[i < count ? i : 0];
  }
  V y = function(x1, x2);
  for (int i = 0; i < count; i++) out[i] = y[i];
}

INLINE bool FN(apply)(V (*function)(V, V), int64_t count, T *out, const T *a, const T *b) {
  int64_t done = 0;
  for (; done + LANES <= count; done += LANES) {
    V y = function(FN(load)(a + done), FN(load)(b + done));
    memcpy(out + done, &y, sizeof y);
  }
  if (done < count) FN(apply_to_few)(function, (int)(count - done), out + done, a + done, b + done);
  return true;
}

#define LOOP_OF_ONE(op) \
  MAP_LOOP(FN(op##_vectors)) { return FN(apply)(FN(op##_lanes), count, out, a, a); }

/* Each of these starts a function of vectors, and defines the loop that applies it. */
#define OF_TWO(op) \
  static inline V FN(op##_lanes)(V x, V y); \
  MAP_LOOP(FN(op##_vectors)) { return FN(apply)(FN(op##_lanes), count, out, a, b); } \
  static inline V FN(op##_lanes)(V x, V y)
#define OF_ONE(op) \
  static inline V FN(op##_lanes)(V x, V unused); \
  LOOP_OF_ONE(op) \
  static inline V FN(op##_lanes)(V x, UNUSED_PARAMETER V unused)

#define MASK __typeof__((V){0} < (V){0})
static inline V FN(blend)(MASK mask, V a, V b) { return (V)((mask & (MASK)a) | (~mask & (MASK)b)); }
static inline V FN(magnitudes)(V x) { return (V)((MASK)x & ~(MASK) - (V){0}); }

static inline bool FN(any)(MASK mask) {
#if SLEEF_BYTES == 64
  return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
#elif SLEEF_BYTES == 32
  return _mm256_movemask_epi8((__m256i)mask) != 0;
#else
  uint64_t words[SLEEF_BYTES / 8], any = 0;
  memcpy(words, &mask, sizeof words);
#pragma GCC unroll 8
  for (int i = 0; i < SLEEF_BYTES / 8; i++) any |= words[i];
  return any != 0;
#endif
}

static inline bool FN(any_infinite)(V x) { return FN(any)(FN(magnitudes)(x) == (T)INFINITY); }

#define WHOLLY(op) \
  OF_ONE(op) { return FN(SLEEF)(op, u10)(x); }
/* SLEEF overflows early in these, as in sinh(710.3) and asinh(1e200), so the C library confirms each infinity. */
#define CONFIRMED(op) \
  static inline V FN(op##_lanes)(V x, UNUSED_PARAMETER V unused) { \
    V y = FN(SLEEF)(op, u10)(x); \
    if (!FN(any_infinite)(y)) return y; \
    for (int i = 0; i < LANES; i++) y[i] = FN(isinf)(y[i]) ? FN(op)(x[i]) : y[i]; \
    return y; \
  }
// clang-format off
WHOLLY(log) WHOLLY(log2) WHOLLY(log10) WHOLLY(erf) WHOLLY(sin) WHOLLY(cos) WHOLLY(tan)
WHOLLY(asin) WHOLLY(acos) WHOLLY(atan) WHOLLY(exp2)
CONFIRMED(exp) CONFIRMED(expm1) CONFIRMED(log1p) CONFIRMED(sinh) CONFIRMED(cosh) CONFIRMED(asinh) CONFIRMED(acosh)
LOOP_OF_ONE(exp)

static inline V FN(atanh_lanes)(V x, UNUSED_PARAMETER V unused) { return FN(SLEEF)(atanh, u10)(x); }

OF_TWO(atan2) { return FN(SLEEF)(atan2, u10)(x, y); }
// clang-format on
OF_TWO(hypot) { return FN(SLEEF)(hypot, u05)(x, y); }

OF_ONE(sigmoid) {
  V decay = FN(SLEEF)(exp, u10)(-FN(magnitudes)(x));
  return FN(blend)(x < 0, decay, (V){0} + 1) / (1 + decay);
}

OF_TWO(logaddexp) {
  V gap = FN(blend)(x == y, (V){0}, -FN(magnitudes)(x - y));
  return FN(blend)(x > y, x, y) + FN(SLEEF)(log1p, u10)(FN(SLEEF)(exp, u10)(gap));
}

static inline MASK FN(are_plain_exponents)(V y) { return (y == 2) | (y == 1) | (y == (T)0.5) | (y == -1); }

static V FN(pow_lanes)(V x, V y) {
  V powers = FN(SLEEF)(pow, u10)(x, y);
  if (!FN(any)(FN(are_plain_exponents)(y)) && !FN(any_infinite)(powers)) return powers;
  for (int i = 0; i < LANES; i++) {
    if (FN(is_plain_exponent)(y[i]) || FN(isinf)(powers[i])) powers[i] = FN(pow)(x[i], y[i]);
  }
  return powers;
}

#ifdef HAS_FUSED_VECTORS
#include "cpu/simd/elementwise/compensated.inc"
#else
/* These are x itself near 0, where SLEEF loses the least subnormal number and its sign. */
#define KEEPING_TINY(op) \
  static inline V FN(op##_or_tiny)(V x, V unused) { \
    return FN(blend)(FN(magnitudes)(x) < (T)0x1p-60, x, FN(op##_lanes)(x, unused)); \
  } \
  MAP_LOOP(FN(op##_vectors)) { return FN(apply)(FN(op##_or_tiny), count, out, a, a); }
// clang-format off
WHOLLY(tanh) WHOLLY(cbrt)
LOOP_OF_ONE(expm1) LOOP_OF_ONE(sinh) LOOP_OF_ONE(cosh) LOOP_OF_ONE(acosh)
KEEPING_TINY(log1p) KEEPING_TINY(asinh) KEEPING_TINY(atanh)
#undef KEEPING_TINY
// clang-format on
#endif

/* One plain exponent for the whole run, as in x^2, needs no call. */
MAP_LOOP(FN(pow_vectors)) {
  const T *bases = a, *exponents = b;
  T *powers = out, exponent = exponents[0];
  if (!FN(is_plain_exponent)(exponent) || memcmp(exponents, exponents + 1, (size_t)(count - 1) * sizeof(T)) != 0) {
#ifdef HAS_FUSED_VECTORS
    return FN(apply_in_runs)(FN(pow_run), count, out, a, b);
#else
    return FN(apply)(FN(pow_lanes), count, out, a, b);
#endif
  }
#define WITH_EXPONENT(constant) \
  if (exponent == (constant)) \
  _Pragma("omp simd") for (int64_t i = 0; i < count; i++) powers[i] = FN(pow)(bases[i], constant)
  WITH_EXPONENT(2);
  WITH_EXPONENT(1);
  WITH_EXPONENT((T)0.5);
  WITH_EXPONENT(-1);
  return true;
}

#undef WITH_EXPONENT
#undef WHOLLY
#undef CONFIRMED
#undef LOOP_OF_ONE
#undef OF_ONE
#undef OF_TWO
#undef MASK
#undef LANES
#undef V
#undef FN
#undef T
#undef NAME
