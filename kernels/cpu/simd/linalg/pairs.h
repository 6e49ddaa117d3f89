/* Between matrices in memory and cells. Each lane gives two neighbouring numbers; the even lanes' pairs make one vector
 * and the odd lanes' another, and one shuffle of those two gives each of two cells. A run is as many neighbours as
 * move fastest together. */
#ifndef MT_CPU_SIMD_LINALG_PAIRS_H
#define MT_CPU_SIMD_LINALG_PAIRS_H

#include "cpu/simd/linalg/vectors.h"

typedef double double_pair __attribute__((vector_size(16)));

typedef double float_pairs __attribute__((vector_size(VECTOR_BYTES / 2))); /* as bits */

INLINE double_pair pair_at(const char *from) {
  double_pair pair;
  memcpy(&pair, from, sizeof pair);
  return pair;
}

/* From every second lane, whose places `offsets` gives in bytes. */
INLINE doubles load_pairs(const char *from, const int64_t *offsets, bool single) {
  if (single) {
    float_pairs pairs = {0};
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
      double bits;
      memcpy(&bits, from + offsets[2 * i], sizeof bits);
      pairs[i] = bits;
    }
    doubles wide;
    float_lanes narrow = (float_lanes)pairs;
#if VECTOR_BYTES == 32 && defined(__FMA__)
    wide = _mm256_cvtps_pd(narrow); /* gcc would convert each half apart */
#else
    wide = __builtin_convertvector(narrow, doubles);
#endif
    return wide;
  }
#if LANES == 2
  return pair_at(from + offsets[0]);
#elif LANES == 4 && defined(__FMA__)
  return _mm256_loadu2_m128d((const double *)(from + offsets[2]), (const double *)(from + offsets[0]));
#else
  return __builtin_shufflevector(
      __builtin_shufflevector(pair_at(from + offsets[0]), pair_at(from + offsets[2]), 0, 1, 2, 3),
      __builtin_shufflevector(pair_at(from + offsets[4]), pair_at(from + offsets[6]), 0, 1, 2, 3), 0, 1, 2, 3, 4, 5, 6,
      7);
#endif
}

INLINE void store_pairs(char *to, const int64_t *offsets, bool single, doubles v) {
  if (single) {
    float_pairs pairs = (float_pairs) __builtin_convertvector(v, float_lanes);
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
      double bits = pairs[i];
      memcpy(to + offsets[2 * i], &bits, sizeof bits);
    }
    return;
  }
#if LANES == 4 && defined(__FMA__)
  _mm256_storeu2_m128d((double *)(to + offsets[2]), (double *)(to + offsets[0]), v);
#else
#define HALF_AT(i) __builtin_shufflevector(v, v, i, (i) + 1)
  double_pair pairs[] = {PAIRS(HALF_AT)};
  UNROLLED for (int i = 0; i < LANES / 2; i++) memcpy(to + offsets[2 * i], &pairs[i], sizeof pairs[i]);
#endif
}

#define FIRSTS(i) (i), (i) + LANES
#define SECONDS(i) (i) + 1, (i) + 1 + LANES

/* The numbers at `index` and the next, which are floats if `single`. */
INLINE void load_two(const char *from, const int64_t offsets[LANES], bool single, int index, doubles *cells) {
  from += index * (single ? 4 : 8);
  doubles even = load_pairs(from, offsets, single), odd = load_pairs(from, offsets + 1, single);
  cells[index] = __builtin_shufflevector(even, odd, PAIRS(FIRSTS));
  cells[index + 1] = __builtin_shufflevector(even, odd, PAIRS(SECONDS));
}

INLINE void store_two(char *to, const int64_t offsets[LANES], bool single, int index, const doubles *cells) {
  to += index * (single ? 4 : 8);
  store_pairs(to, offsets, single, __builtin_shufflevector(cells[index], cells[index + 1], PAIRS(FIRSTS)));
  store_pairs(to, offsets + 1, single, __builtin_shufflevector(cells[index], cells[index + 1], PAIRS(SECONDS)));
}

/* With eight lanes, it takes fewer shuffles to move four neighbouring numbers of each at once. */
#if LANES == 8 && defined(__AVX512F__)
#define RUN_LENGTH 4
#define EVEN_PAIRS 0, 1, 4, 5, 8, 9, 12, 13
#define ODD_PAIRS 2, 3, 6, 7, 10, 11, 14, 15

/* The runs of the first of these lanes and of the third. */
INLINE doubles load_two_runs(const char *from, const int64_t *offsets, bool single) {
  const void *low = from + offsets[0], *high = from + offsets[2];
  if (single) return _mm512_cvtps_pd(_mm256_loadu2_m128(high, low));
  return _mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_loadu_pd(low)), _mm256_loadu_pd(high), 1);
}

INLINE void store_two_runs(char *to, const int64_t *offsets, bool single, doubles v) {
  void *low = to + offsets[0], *high = to + offsets[2];
  if (single) {
    _mm256_storeu2_m128(high, low, _mm512_cvtpd_ps(v));
    return;
  }
  _mm256_storeu_pd(low, _mm512_castpd512_pd256(v));
  _mm256_storeu_pd(high, _mm512_extractf64x4_pd(v, 1));
}

INLINE void load_run(const char *from, const int64_t offsets[LANES], bool single, int index, doubles *cells) {
  from += index * (single ? 4 : 8);
  doubles firsts[2], seconds[2];
  UNROLLED for (int half = 0; half < 2; half++) {
    doubles even = load_two_runs(from, offsets + 4 * half, single);
    doubles odd = load_two_runs(from, offsets + 4 * half + 1, single);
    firsts[half] = __builtin_shufflevector(even, odd, PAIRS(FIRSTS));
    seconds[half] = __builtin_shufflevector(even, odd, PAIRS(SECONDS));
  }
  cells[index] = __builtin_shufflevector(firsts[0], firsts[1], EVEN_PAIRS);
  cells[index + 1] = __builtin_shufflevector(seconds[0], seconds[1], EVEN_PAIRS);
  cells[index + 2] = __builtin_shufflevector(firsts[0], firsts[1], ODD_PAIRS);
  cells[index + 3] = __builtin_shufflevector(seconds[0], seconds[1], ODD_PAIRS);
}

INLINE void store_run(char *to, const int64_t offsets[LANES], bool single, int index, const doubles *cells) {
  to += index * (single ? 4 : 8), cells += index;
  UNROLLED for (int odd = 0; odd < 2; odd++) {
    doubles front = odd ? __builtin_shufflevector(cells[0], cells[1], PAIRS(SECONDS))
                        : __builtin_shufflevector(cells[0], cells[1], PAIRS(FIRSTS));
    doubles back = odd ? __builtin_shufflevector(cells[2], cells[3], PAIRS(SECONDS))
                       : __builtin_shufflevector(cells[2], cells[3], PAIRS(FIRSTS));
    store_two_runs(to, offsets + odd, single, __builtin_shufflevector(front, back, 0, 1, 8, 9, 2, 3, 10, 11));
    store_two_runs(to, offsets + 4 + odd, single, __builtin_shufflevector(front, back, 4, 5, 12, 13, 6, 7, 14, 15));
  }
}
#else
#define RUN_LENGTH 2
#define load_run load_two
#define store_run store_two
#endif

/* These move the part of a matrix of `numbers` that begins at `index`, a multiple of RUN_LENGTH. A short last part
 * may overlap the one before it. */
INLINE void load_part(const char *from, const int64_t offsets[LANES], bool single, int numbers, int index,
                      doubles *cells) {
  if (index + RUN_LENGTH <= numbers) {
    load_run(from, offsets, single, index, cells);
    return;
  }
  if (numbers - index > 2) load_two(from, offsets, single, index, cells);
  load_two(from, offsets, single, numbers - 2, cells);
}

INLINE void store_part(char *to, const int64_t offsets[LANES], bool single, int numbers, int index,
                       const doubles *cells) {
  if (index + RUN_LENGTH <= numbers) {
    store_run(to, offsets, single, index, cells);
    return;
  }
  if (numbers - index > 2) store_two(to, offsets, single, index, cells);
  store_two(to, offsets, single, numbers - 2, cells);
}

/* Lanes beyond the `count` matrices repeat the last. */
INLINE void set_offsets(int64_t offsets[LANES], int64_t count, int64_t step) {
  UNROLLED for (int lane = 0; lane < LANES; lane++) offsets[lane] = (lane < count ? lane : count - 1) * step;
}

#endif
