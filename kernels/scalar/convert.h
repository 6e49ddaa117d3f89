/* One element from any dtype to any other, as astype does it, for C and CUDA: CONVERT(int8, float32, x).
 * Floats truncate and saturate, NaN gives 0, integers wrap, and whatever is rounded is rounded once. */
#ifndef MT_SCALAR_CONVERT_H
#define MT_SCALAR_CONVERT_H

#include "scalar/element.h"

/* Every dtype can be made from six types, and each element goes by the narrowest that holds it exactly. */
#define CONVERT(to, from, x) FROM_##from(to, x)
#define FROM_boolean(to, x) to##_from_int((x) != 0)
#define FROM_int8(to, x) to##_from_int(x)
#define FROM_int16(to, x) to##_from_int(x)
#define FROM_int32(to, x) to##_from_int(x)
#define FROM_int64(to, x) to##_from_signed(x)
#define FROM_uint8(to, x) to##_from_int(x)
#define FROM_uint16(to, x) to##_from_int(x)
#define FROM_uint32(to, x) to##_from_signed(x)
#define FROM_uint64(to, x) to##_from_unsigned(x)
#define FROM_float16(to, x) to##_from_float(float_from_float16(x))
#define FROM_bfloat16(to, x) to##_from_float(float_from_bfloat16(x))
#define FROM_float32(to, x) to##_from_float(x)
#define FROM_float64(to, x) to##_from_double(x)
#define FROM_complex64(to, x) to##_from_parts((x).re, (x).im)
#define FROM_complex128(to, x) to##_from_parts((x).re, (x).im)

SCALAR_FN element_boolean boolean_from_int(int32_t x) { return x != 0; }
SCALAR_FN element_boolean boolean_from_signed(int64_t x) { return x != 0; }
SCALAR_FN element_boolean boolean_from_unsigned(uint64_t x) { return x != 0; }
SCALAR_FN element_boolean boolean_from_float(float x) { return x != 0; }
SCALAR_FN element_boolean boolean_from_double(double x) { return x != 0; }
SCALAR_FN element_boolean boolean_from_parts(double re, double im) { return (re != 0) | (im != 0); }

/* As a float, `highest` is either itself or the next power of two: what lies below it can be cast either way. */
#define SATURATED(T, real, x, lowest, highest) \
  ((x) >= (real)(highest) ? (T)(highest) : (x) > (real)(lowest) ? (T)(x) : (x) == (x) ? (T)(lowest) : (T)0)
#define INTEGER_FROM_ANY(to, lowest, highest) \
  SCALAR_FN to##_t to##_from_int(int32_t x) { return (to##_t)x; } \
  SCALAR_FN to##_t to##_from_signed(int64_t x) { return (to##_t)x; } \
  SCALAR_FN to##_t to##_from_unsigned(uint64_t x) { return (to##_t)x; } \
  SCALAR_FN to##_t to##_from_float(float x) { return SATURATED(to##_t, float, x, lowest, highest); } \
  SCALAR_FN to##_t to##_from_double(double x) { return SATURATED(to##_t, double, x, lowest, highest); }
INTEGER_FROM_ANY(int8, INT8_MIN, INT8_MAX)
INTEGER_FROM_ANY(int16, INT16_MIN, INT16_MAX)
INTEGER_FROM_ANY(int32, INT32_MIN, INT32_MAX)
INTEGER_FROM_ANY(int64, INT64_MIN, INT64_MAX)
INTEGER_FROM_ANY(uint8, 0, UINT8_MAX)
INTEGER_FROM_ANY(uint16, 0, UINT16_MAX)
INTEGER_FROM_ANY(uint32, 0, UINT32_MAX)
INTEGER_FROM_ANY(uint64, 0, UINT64_MAX)

#define FLOAT_FROM_ANY(to, complex) \
  SCALAR_FN element_##to to##_from_int(int32_t x) { return (element_##to)x; } \
  SCALAR_FN element_##to to##_from_signed(int64_t x) { return (element_##to)x; } \
  SCALAR_FN element_##to to##_from_unsigned(uint64_t x) { return (element_##to)x; } \
  SCALAR_FN element_##to to##_from_float(float x) { return (element_##to)x; } \
  SCALAR_FN element_##to to##_from_double(double x) { return (element_##to)x; } \
  SCALAR_FN element_##complex complex##_from_int(int32_t x) { return complex_##to((element_##to)x, 0); } \
  SCALAR_FN element_##complex complex##_from_signed(int64_t x) { return complex_##to((element_##to)x, 0); } \
  SCALAR_FN element_##complex complex##_from_unsigned(uint64_t x) { return complex_##to((element_##to)x, 0); } \
  SCALAR_FN element_##complex complex##_from_float(float x) { return complex_##to((element_##to)x, 0); } \
  SCALAR_FN element_##complex complex##_from_double(double x) { return complex_##to((element_##to)x, 0); } \
  SCALAR_FN element_##complex complex##_from_parts(double re, double im) { \
    return complex_##to((element_##to)re, (element_##to)im); \
  }
FLOAT_FROM_ANY(float32, complex64)
FLOAT_FROM_ANY(float64, complex128)

/* An integer that float32 must round is beyond float16's range anyway. */
SCALAR_FN uint16_t float16_from_int(int32_t x) { return float16_from_float((float)x); }
SCALAR_FN uint16_t float16_from_signed(int64_t x) { return float16_from_float((float)x); }
SCALAR_FN uint16_t float16_from_unsigned(uint64_t x) { return float16_from_float((float)x); }

SCALAR_FN uint16_t bfloat16_from_int(int32_t x) { return bfloat16_from_double(x); }

SCALAR_FN uint16_t bfloat16_from_unsigned(uint64_t x) {
  /* The 11 bits that a double may lack are folded into the one above them. */
  uint64_t sticky = (x | ((x & 0x7ffU) + 0x7ffU)) & ~UINT64_C(0x7ff);
  return bfloat16_from_double((double)(x >> 53 ? sticky : x));
}

SCALAR_FN uint16_t bfloat16_from_signed(int64_t x) {
  return (uint16_t)(bfloat16_from_unsigned(x < 0 ? 0 - (uint64_t)x : (uint64_t)x) | (x < 0 ? 0x8000U : 0U));
}

#define REAL_FROM_PARTS(to, dtype, unused) \
  SCALAR_FN element_##to to##_from_parts(double re, double im) { \
    (void)im; \
    return to##_from_double(re); \
  }
FOR_EACH(REALS, REAL_FROM_PARTS, _)
FOR_EACH(HALVES, REAL_FROM_PARTS, _)

#undef SATURATED
#undef INTEGER_FROM_ANY
#undef FLOAT_FROM_ANY
#undef REAL_FROM_PARTS

#endif
