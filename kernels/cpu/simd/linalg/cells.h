/* A cell is the same element of LANES matrices: `doubles` if they are real, and complex_cell if not. */
#ifndef MT_CPU_SIMD_LINALG_CELLS_H
#define MT_CPU_SIMD_LINALG_CELLS_H

#include "cpu/simd/linalg/vectors.h"

#include <math.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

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
#define cell_swap_chosen(choice, a, b) FOR_CELL(*(a), swap_chosen)(choice, a, b)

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

/* A choice of lanes, in the form that swaps fastest. AVX-512 has registers for it, and a byte holds it in memory. */
#if VECTOR_BYTES == 64 && defined(__AVX512F__)
typedef __mmask8 lane_choice;
INLINE lane_choice where_greater(doubles a, doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ); }
INLINE doubles choose(lane_choice c, doubles chosen, doubles other) { return _mm512_mask_blend_pd(c, other, chosen); }
#else
typedef lane_mask lane_choice;
INLINE lane_choice where_greater(doubles a, doubles b) { return a > b; }
INLINE doubles choose(lane_choice c, doubles chosen, doubles other) {
#if VECTOR_BYTES == 32 && defined(__FMA__) && !defined(__clang__)
  /* gcc would compare a mask that it has loaded with zero, to spread the one bit that the instruction reads. */
  doubles result;
  __asm__("vblendvpd %3, %2, %1, %0" : "=x"(result) : "x"(other), "x"(chosen), "x"(c));
  return result;
#else
  return select_lanes(c, chosen, other);
#endif
}
#endif

/* a > b ? a : b, without waiting for a comparison. */
INLINE doubles greater_or_second(doubles a, doubles b) {
#if VECTOR_BYTES == 64 && defined(__AVX512F__)
  return _mm512_max_pd(a, b);
#elif VECTOR_BYTES == 32 && defined(__FMA__)
  return _mm256_max_pd(a, b);
#elif defined(__x86_64__)
  return _mm_max_pd(a, b);
#else
  return select_lanes(a > b, a, b);
#endif
}

/* x times two powers of two, in an order in which nothing overflows or underflows before the result does. */
INLINE doubles times_both(doubles x, doubles first, doubles second) {
  lane_mask opposed = (first > 1) ^ (second > 1);
  return x * select_lanes(opposed, first * second, first) * select_lanes(opposed, splat(1), second);
}

INLINE void swap_where_real(lane_mask mask, doubles *a, doubles *b) {
  doubles held = *a;
  *a = select_lanes(mask, *b, held);
  *b = select_lanes(mask, held, *b);
}

INLINE void swap_chosen_real(lane_choice choice, doubles *a, doubles *b) {
#if VECTOR_BYTES == 16 && defined(__x86_64__)
  /* SSE2 has no instruction that chooses, and this takes the fewest others. The empty statement keeps gcc from
   * rewriting it. */
  lane_mask change = ((lane_mask)*a ^ (lane_mask)*b) & choice;
  __asm__("" : "+x"(change));
  *a = (doubles)((lane_mask)*a ^ change), *b = (doubles)((lane_mask)*b ^ change);
#else
  doubles held = *a;
  *a = choose(choice, *b, held);
  *b = choose(choice, held, *b);
#endif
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

INLINE void swap_chosen_complex(lane_choice choice, complex_cell *a, complex_cell *b) {
  swap_chosen_real(choice, &a->re, &b->re);
  swap_chosen_real(choice, &a->im, &b->im);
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

#endif
