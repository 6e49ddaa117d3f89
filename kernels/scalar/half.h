/* The two 16-bit float formats, stored as uint16_t, for C and CUDA. All conversions round to nearest, ties to even. */
#ifndef MT_SCALAR_HALF_H
#define MT_SCALAR_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SCALAR_FN static inline __host__ __device__
#else
#define SCALAR_FN static inline
#endif

SCALAR_FN uint32_t bits_of_float(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

SCALAR_FN float float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

SCALAR_FN float float_from_bfloat16(uint16_t half) { return float_of_bits((uint32_t)half << 16); }

SCALAR_FN uint16_t bfloat16_from_float(float value) {
  uint32_t bits = bits_of_float(value);
  uint32_t rounded = bits + 0x7fffU + ((bits >> 16) & 1U);
  return (uint16_t)(((bits & 0x7fffffffU) > 0x7f800000U ? bits | 0x400000U : rounded) >> 16);
}

SCALAR_FN float float_from_float16(uint16_t half) {
  uint32_t magnitude = half & 0x7fffU;
  uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U);
  uint32_t subnormal = bits_of_float((float)(int32_t)magnitude * 5.9604644775390625e-8F);
  return float_of_bits((magnitude < 0x400U ? subnormal : normal) | ((uint32_t)(half & 0x8000U) << 16));
}

SCALAR_FN uint16_t float16_from_float(float value) {
  uint32_t bits = bits_of_float(value);
  uint32_t magnitude = bits & 0x7fffffffU;
  /* Floats from 0.5 to 1 are spaced as float16's subnormals are, so this sum does the rounding. */
  uint32_t subnormal = bits_of_float(float_of_bits(magnitude) + 0.5F) - 0x3f000000U;
  uint32_t normal = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
  uint32_t special = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
  uint32_t finite = magnitude < 0x38800000U ? subnormal : normal;
  return (uint16_t)((magnitude >= 0x47800000U ? special : finite) | ((bits >> 16) & 0x8000U));
}

/* Rounds toward zero and sets the last bit if anything was lost, so that rounding again to a half rounds once. */
SCALAR_FN float float_rounded_to_odd(double value) {
  float nearest = (float)value;
  if ((double)nearest == value || isnan(value)) return nearest;
  return float_of_bits((bits_of_float(nearest) - (fabs((double)nearest) > fabs(value) ? 1U : 0U)) | 1U);
}

SCALAR_FN uint16_t float16_from_double(double value) { return float16_from_float(float_rounded_to_odd(value)); }
SCALAR_FN uint16_t bfloat16_from_double(double value) { return bfloat16_from_float(float_rounded_to_odd(value)); }

/* A kernel's flag that is not offered to plug-ins, since its threshold is tuned for the CPU. Where the kernel computes
 * in float32, it takes input matrices of more than 8 rows and columns in either format. */
#define MT_KERNEL_WIDENS (UINT32_C(1) << 31)

#endif
