/* The whole products of 64-bit integers in lanes, where HAS_WIDE_PRODUCTS says that vectors are wide enough to pay. */
#ifndef MT_CPU_SIMD_WIDE_PRODUCT_H
#define MT_CPU_SIMD_WIDE_PRODUCT_H

#include "cpu/simd/linalg/vectors.h"

#if VECTOR_BYTES == 32 || VECTOR_BYTES == 64 && defined(__AVX512F__)
#define HAS_WIDE_PRODUCTS

typedef uint64_t word_lanes __attribute__((vector_size(VECTOR_BYTES)));

INLINE word_lanes product_of_low_halves(word_lanes a, word_lanes b) {
#if VECTOR_BYTES == 64
  return (word_lanes)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#else
  return (word_lanes)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#endif
}

/* Returns the low halves and sets the high ones. It is long multiplication, with digits of 32 bits. */
INLINE word_lanes wide_product(word_lanes a, uint64_t multiplier, word_lanes *high) {
  const word_lanes b = multiplier + (word_lanes){0}, lowest = product_of_low_halves(a, b);
  const word_lanes middle = product_of_low_halves(a >> 32, b) + (lowest >> 32);
  const word_lanes other = product_of_low_halves(a, b >> 32) + (middle & UINT32_MAX);
  *high = product_of_low_halves(a >> 32, b >> 32) + (middle >> 32) + (other >> 32);
  return other << 32 | (lowest & UINT32_MAX);
}
#endif

#endif
