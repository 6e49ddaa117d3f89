/* The random stream, for C and CUDA. Element i of a draw comes from word i % 4 of Philox4x64-10, with the key
 * {seed, 0} and the counter {i / 4, the draw's number, 0, 0}, so any thread of any device can make any part of it.
 * All arithmetic here is IEEE's own, with no libm beyond sqrt, so devices that do not contract agree to the bit. */
#ifndef MT_SCALAR_RANDOM_H
#define MT_SCALAR_RANDOM_H

#include "scalar/half.h"

#include <moontensor/types.h>

#define RANDOM_BLOCK 4

typedef struct random_draw {
  uint64_t seed, number;
} random_draw;

typedef struct random_words {
  uint64_t v[RANDOM_BLOCK];
} random_words;

/* Returns the low half of a product, and sets the high half. */
SCALAR_FN uint64_t random_multiply(uint64_t a, uint64_t b, uint64_t *high) {
  __extension__ typedef unsigned __int128 whole_product;
  whole_product product = (whole_product)a * b;
  *high = (uint64_t)(product >> 64);
  return (uint64_t)product;
}

/* From Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011). */
#define PHILOX_ROUNDS 10
#define PHILOX_FIRST_MULTIPLIER UINT64_C(0xd2e7470ee14c6c93)
#define PHILOX_SECOND_MULTIPLIER UINT64_C(0xca5a826395121157)
#define PHILOX_FIRST_KEY_STEP UINT64_C(0x9e3779b97f4a7c15)
#define PHILOX_SECOND_KEY_STEP UINT64_C(0xbb67ae8584caa73b)

/* Round `number`, from 0. The key grows by a fixed step in each round. */
SCALAR_FN random_words philox_round(random_words x, uint64_t seed, uint64_t number) {
  random_words y;
  y.v[3] = random_multiply(x.v[0], PHILOX_FIRST_MULTIPLIER, &y.v[2]);
  y.v[1] = random_multiply(x.v[2], PHILOX_SECOND_MULTIPLIER, &y.v[0]);
  y.v[0] ^= x.v[1] ^ (seed + number * PHILOX_FIRST_KEY_STEP);
  y.v[2] ^= x.v[3] ^ (number * PHILOX_SECOND_KEY_STEP);
  return y;
}

/* `attempt` is 0, except where a word has been rejected. */
SCALAR_FN random_words random_block(random_draw draw, uint64_t block, uint64_t attempt) {
  random_words x = {{block, draw.number, attempt, 0}};
#ifndef __CUDACC__
#pragma GCC unroll 10
#endif
  for (uint64_t number = 0; number < PHILOX_ROUNDS; number++) x = philox_round(x, draw.seed, number);
  return x;
}

/* The bits of a float dtype's significand. */
SCALAR_FN int random_precision(mt_dtype dtype) {
  return dtype == MT_FLOAT64 ? 53 : dtype == MT_FLOAT32 ? 24 : dtype == MT_FLOAT16 ? 11 : 8;
}

/* A multiple of 2^-precision in [0, 1), which a dtype of that precision holds exactly: none rounds up to 1. */
SCALAR_FN double random_uniform(uint64_t word, int precision) {
  uint64_t kept = (word >> 11) & (~UINT64_C(0) << (53 - precision));
  return (double)(int64_t)kept * (1.0 / 9007199254740992.0);
}

/* From 0 to `span`, each as likely as the next (Lemire's method), for the element at `index`, whose word is given. */
SCALAR_FN uint64_t random_up_to(random_draw draw, uint64_t index, uint64_t word, uint64_t span) {
  if (span == UINT64_MAX) return word;
  uint64_t count = span + 1, result;
  uint64_t fraction = random_multiply(word, count, &result);
  if (fraction >= count) return result;
  uint64_t surplus = (0 - count) % count;
  for (uint64_t attempt = 1; fraction < surplus; attempt++) {
    fraction =
        random_multiply(random_block(draw, index / RANDOM_BLOCK, attempt).v[index % RANDOM_BLOCK], count, &result);
  }
  return result;
}

SCALAR_FN double random_double_of_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* The logarithm of a normal, positive x = 2^e * m, with m within a factor of sqrt(2) of 1: log(m) = 2 atanh(s). */
SCALAR_FN double random_log(double x) {
  const uint64_t root_half = UINT64_C(0x3fe6a09e667f3bcd), one = UINT64_C(0x3ff0000000000000);
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  bits += one - root_half;
  double e = random_double_of_bits(UINT64_C(0x4330000000000000) | (bits >> 52)) - (4503599627370496.0 + 1023);
  double m = random_double_of_bits((bits & UINT64_C(0x000fffffffffffff)) + root_half);
  double s = (m - 1) / (m + 1), z = s * s, z2 = z * z;
  double even = 1.0 / 3 + z2 * (1.0 / 7 + z2 * (1.0 / 11 + z2 * (1.0 / 15 + z2 * (1.0 / 19))));
  double odd = 1.0 / 5 + z2 * (1.0 / 9 + z2 * (1.0 / 13 + z2 * (1.0 / 17 + z2 * (1.0 / 21))));
  return e * 0.6931471805599453 + 2 * (s + s * z * (even + z * odd));
}

/* Two independent standard normals from two words, by the Box-Muller transform. The angle is drawn from the first
 * octant, where short Taylor series are exact to rounding, and three more bits reflect it into any of the eight. */
SCALAR_FN void random_normals(uint64_t first, uint64_t second, double *x, double *y) {
  const uint64_t one = UINT64_C(0x3ff0000000000000), sign = UINT64_C(1) << 63;
  double u = (random_double_of_bits(one | (first >> 12)) - 1) + 1.0 / 9007199254740992.0;
  double a = ((random_double_of_bits(one | (second >> 12)) - 1) + 1.0 / 9007199254740992.0) * 0.7853981633974483;
  double z = a * a, z2 = z * z, z4 = z2 * z2;
  double sine = a + a * z *
                        ((-1.0 / 6 + z * (1.0 / 120)) + z2 * (-1.0 / 5040 + z * (1.0 / 362880)) +
                         z4 * ((-1.0 / 39916800 + z * (1.0 / 6227020800)) + z2 * (-1.0 / 1307674368000)));
  double cosine =
      1 +
      z * ((-1.0 / 2 + z * (1.0 / 24)) + z2 * (-1.0 / 720 + z * (1.0 / 40320)) +
           z4 * ((-1.0 / 3628800 + z * (1.0 / 479001600)) + z2 * (-1.0 / 87178291200 + z * (1.0 / 20922789888000))));
  double radius = sqrt(-2 * random_log(u));
  double sides[2] = {radius * cosine, radius * sine};
  uint64_t long_side, short_side;
  memcpy(&long_side, &sides[0], sizeof long_side);
  memcpy(&short_side, &sides[1], sizeof short_side);
  uint64_t swap = (long_side ^ short_side) & (0 - (second & 1));
  *x = random_double_of_bits(long_side ^ swap ^ ((second << 62) & sign));
  *y = random_double_of_bits(short_side ^ swap ^ ((second << 61) & sign));
}

#endif
