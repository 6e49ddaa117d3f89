/* A cell is the same element of LANES matrices: `doubles` if they are real, and complex_cell if not. */
#ifndef MT_CPU_SIMD_LINALG_CELLS_H
#define MT_CPU_SIMD_LINALG_CELLS_H

#include "cpu/simd/linalg/linalg.h"

typedef struct complex_cell {
  doubles re, im;
} complex_cell;

#define FOR_CELL(x, name) _Generic((x), doubles : name##_real, complex_cell : name##_complex)
#define cell_multiply(a, b) FOR_CELL(a, multiply)(a, b)
#define cell_less_product(c, a, b) FOR_CELL(a, less_product)(c, a, b)
#define cell_reciprocal(a) FOR_CELL(a, reciprocal)(a)
#define cell_conjugate(a) FOR_CELL(a, conjugate)(a)
#define cell_real(a) FOR_CELL(a, real_part)(a)
/* A cell of the type of `like`, from real numbers. */
#define cell_from(like, x) FOR_CELL(like, from)(x)
#define cell_scale(a, x) FOR_CELL(a, scale)(a, x)
/* sum + |a|^2. */
#define cell_add_square(sum, a) FOR_CELL(a, add_square)(sum, a)
/* |re| + |im|. */
#define cell_size(a) FOR_CELL(a, size)(a)
#define cell_swap_where(mask, a, b) FOR_CELL(*(a), swap_where)(mask, a, b)

INLINE doubles multiply_real(doubles a, doubles b) { return a * b; }
INLINE doubles less_product_real(doubles c, doubles a, doubles b) { return less_product(c, a, b); }
INLINE doubles reciprocal_real(doubles a) { return 1 / a; }
INLINE doubles conjugate_real(doubles a) { return a; }
INLINE doubles real_part_real(doubles a) { return a; }
INLINE doubles from_real(doubles x) { return x; }
INLINE doubles scale_real(doubles a, doubles x) { return a * x; }
INLINE doubles add_square_real(doubles sum, doubles a) { return add_product(sum, a, a); }
INLINE doubles size_real(doubles a) { return magnitudes(a); }

INLINE doubles select_lanes(lane_mask mask, doubles where_set, doubles elsewhere) {
#if VECTOR_BYTES == 32 && defined(__FMA__)
  return _mm256_blendv_pd(elsewhere, where_set, (doubles)mask);
#else
  return (doubles)(((lane_mask)where_set & mask) | ((lane_mask)elsewhere & ~mask));
#endif
}

INLINE void swap_where_real(lane_mask mask, doubles *a, doubles *b) {
  doubles held = *a;
  *a = select_lanes(mask, *b, held);
  *b = select_lanes(mask, held, *b);
}

INLINE complex_cell multiply_complex(complex_cell a, complex_cell b) {
  return (complex_cell){less_product(a.re * b.re, a.im, b.im), add_product(a.re * b.im, a.im, b.re)};
}

INLINE complex_cell less_product_complex(complex_cell c, complex_cell a, complex_cell b) {
  return (complex_cell){add_product(less_product(c.re, a.re, b.re), a.im, b.im),
                        less_product(less_product(c.im, a.re, b.im), a.im, b.re)};
}

INLINE complex_cell conjugate_complex(complex_cell a) { return (complex_cell){a.re, 0 - a.im}; }
INLINE doubles real_part_complex(complex_cell a) { return a.re; }
INLINE complex_cell from_complex(doubles x) { return (complex_cell){x, splat(0)}; }
INLINE complex_cell scale_complex(complex_cell a, doubles x) { return (complex_cell){a.re * x, a.im * x}; }
INLINE doubles add_square_complex(doubles sum, complex_cell a) {
  return add_product(add_product(sum, a.re, a.re), a.im, a.im);
}
INLINE doubles size_complex(complex_cell a) { return magnitudes(a.re) + magnitudes(a.im); }

/* The square is safe, since no result is trusted whose pivots are out of range. */
INLINE complex_cell reciprocal_complex(complex_cell a) {
  return scale_complex(conjugate_complex(a), 1 / add_product(a.re * a.re, a.im, a.im));
}

INLINE void swap_where_complex(lane_mask mask, complex_cell *a, complex_cell *b) {
  swap_where_real(mask, &a->re, &b->re);
  swap_where_real(mask, &a->im, &b->im);
}

INLINE doubles square_roots(doubles x) {
  UNROLLED for (int lane = 0; lane < LANES; lane++) x[lane] = sqrt(x[lane]);
  return x;
}

#define ALL_LANES ((1U << LANES) - 1)

/* A bit for each lane in which the mask is set. */
INLINE unsigned lane_bits(lane_mask mask) {
#if VECTOR_BYTES == 64 && defined(__AVX512DQ__)
  return _mm512_movepi64_mask((__m512i)mask);
#elif VECTOR_BYTES == 32 && defined(__FMA__)
  return (unsigned)_mm256_movemask_pd((__m256d)mask);
#else
  unsigned bits = 0;
  UNROLLED for (int lane = 0; lane < LANES; lane++) bits |= (unsigned)(mask[lane] & 1) << lane;
  return bits;
#endif
}

/* Between matrices in memory and cells. Each lane gives two neighbouring numbers; the even lanes' pairs make one vector
 * and the odd lanes' another, and one shuffle of those two gives each of two cells. */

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

/* Lanes beyond the `count` matrices repeat the last. */
INLINE void set_offsets(int64_t offsets[LANES], int64_t count, int64_t step) {
  UNROLLED for (int lane = 0; lane < LANES; lane++) offsets[lane] = (lane < count ? lane : count - 1) * step;
}

#endif
