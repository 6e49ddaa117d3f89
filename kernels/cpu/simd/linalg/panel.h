/* One panel of tiles.c, for real matrices and vectors that hold a row of it. The panel is copied by columns, so that
 * the search for each pivot and the multipliers take whole vectors too. */
#ifndef MT_CPU_SIMD_LINALG_PANEL_H
#define MT_CPU_SIMD_LINALG_PANEL_H

#include "cpu/simd/linalg/cells.h"
#include "cpu/simd/linalg/linalg.h"
#include "cpu/simd/linalg/pairs.h"

#define HAS_VECTOR_PANELS (LANES >= TILE_ROWS)

INLINE void swap_rows(const dense *w, int64_t i, int64_t j) {
  double *upper = w->lu + i * w->lu_stride, *lower = w->lu + j * w->lu_stride;
  for (int64_t at = 0, length = w->rows * w->parts; at < length; at += LANES) {
    doubles held = load_doubles(upper + at);
    store_doubles(upper + at, load_doubles(lower + at));
    store_doubles(lower + at, held);
  }
}

#if HAS_VECTOR_PANELS

INLINE __m256d less_multiple_of_row(__m256d sum, double multiplier, __m256d row) {
  return _mm256_fnmadd_pd(_mm256_set1_pd(multiplier), row, sum);
}

/* Subtracts the multiples of the first `terms` rows from `count` rows at `top`, in the TILE_ROWS columns from `left`.
 * With `solves`, those of each of these rows are subtracted from the later ones too. */
INLINE void update_rows(int count, bool solves, const dense *w, int64_t top, int64_t left, int64_t terms) {
  const int64_t stride = w->lu_stride;
  double *rows = w->lu + top * stride;
  __m256d sums[2 * TILE_ROWS];
  UNROLLED for (int r = 0; r < count; r++) sums[r] = _mm256_loadu_pd(rows + r * stride + left);
  const double *above = w->lu + left;
  for (const double *l = rows; l < rows + terms; l++, above += stride) {
    __m256d u = _mm256_loadu_pd(above);
    UNROLLED for (int r = 0; r < count; r++) sums[r] = less_multiple_of_row(sums[r], l[r * stride], u);
  }
  UNROLLED for (int r = 0; r < count; r++) {
    UNROLLED for (int q = 0; q < r; q++) {
      if (solves) sums[r] = less_multiple_of_row(sums[r], rows[r * stride + top + q], sums[q]);
    }
    _mm256_storeu_pd(rows + r * stride + left, sums[r]);
  }
}

/* A key is an element's magnitude with its row's code in the last bits, so that one integer maximum finds the first of
 * the largest. The code is CODE_BITS less the row's place in the panel, or -1 once the row has been a pivot's. */
#define CODE_BITS INT64_C(0xff)
_Static_assert(MAX_TILED_ORDER <= CODE_BITS + 1, "a row's number must fit in a key");

typedef struct panel_piece {
  doubles columns[TILE_ROWS];
  lane_mask codes;
} panel_piece;

INLINE lane_mask keys_of(doubles column, lane_mask codes) {
  return ((lane_mask)column & (INT64_MAX - CODE_BITS)) | codes;
}

INLINE lane_mask greater_keys(lane_mask a, lane_mask b) {
#if LANES == 8
  return (lane_mask)_mm512_max_epi64((__m512i)a, (__m512i)b);
#else
  return (lane_mask)choose(a > b, (doubles)a, (doubles)b);
#endif
}

INLINE int64_t code_of_greatest(lane_mask keys) {
#if LANES == 8
  __m256i four = _mm256_max_epi64(_mm512_castsi512_si256((__m512i)keys), _mm512_extracti64x4_epi64((__m512i)keys, 1));
  __m128i two = _mm_max_epi64(_mm256_castsi256_si128(four), _mm256_extracti128_si256(four, 1));
  return _mm_cvtsi128_si64(_mm_max_epi64(two, _mm_unpackhi_epi64(two, two))) & CODE_BITS;
#else
  return greatest_of(greatest_of(keys[0], keys[1]), greatest_of(keys[2], keys[3])) & CODE_BITS;
#endif
}

/* Eliminates column j with the row of that code, and returns the keys of the next column's candidates. */
INLINE lane_mask eliminate_column(int j, panel_piece *pieces, const panel_piece *end, int64_t code) {
  uint64_t place = (uint64_t)(CODE_BITS - code);
  const double *pivot_row = (const double *)pieces[place / LANES].columns + place % LANES;
  doubles above[TILE_ROWS], reciprocal = splat(1 / pivot_row[j * LANES]);
  UNROLLED for (int c = j + 1; c < TILE_ROWS; c++) above[c] = splat(pivot_row[c * LANES]);
  lane_mask best = ~(lane_mask){0};
  for (panel_piece *piece = pieces; piece < end; piece++) {
    lane_mask codes = piece->codes |= piece->codes == code;
#if LANES == 8
    lane_choice done = _mm512_movepi64_mask((__m512i)codes);
#else
    lane_choice done = codes < 0;
#endif
    doubles multipliers = piece->columns[j] * reciprocal;
    UNROLLED for (int c = j + 1; c < TILE_ROWS; c++) {
      doubles rest = piece->columns[c] - multipliers * above[c];
      if (c == j + 1) best = greater_keys(best, keys_of(rest, codes));
      piece->columns[c] = choose(done, piece->columns[c], rest);
    }
    piece->columns[j] = choose(done, piece->columns[j], multipliers);
  }
  return best;
}

/* Where the rows of the piece at `top` lie. If only half of them exist, the other lanes repeat those. */
INLINE int64_t place_piece(const dense *w, int64_t top, int64_t offsets[LANES]) {
  int64_t half = top + LANES <= w->rows ? TILE_ROWS : 0;
  UNROLLED for (int lane = 0; lane < LANES; lane++) {
    offsets[lane] = (lane % TILE_ROWS + lane / TILE_ROWS * half) * w->lu_stride * (int64_t)sizeof(double);
  }
  return half;
}

/* Updates and factors the TILE_ROWS columns from `start`, and swaps the rows. It also solves the panel's rows as far as
 * the next whole vector, and returns the column at which that begins. */
INLINE int64_t factor_real_panel(dense *w, int64_t start) {
  int64_t top = start, height = w->n - start, row_bytes = w->lu_stride * (int64_t)sizeof(double);
  if (start > 0) {
    for (; top + 2 * TILE_ROWS <= w->rows; top += 2 * TILE_ROWS)
      update_rows(2 * TILE_ROWS, false, w, top, start, start);
    if (top < w->rows) update_rows(TILE_ROWS, false, w, top, start, start);
  }

  char *corner = (char *)(w->lu + start * w->lu_stride + start);
  panel_piece pieces[MAX_TILED_ORDER / LANES], *end = pieces;
  lane_mask best = ~(lane_mask){0};
  int64_t offsets[LANES];
#define TWO_PLACES(lane) (lane), (lane) + 1
  for (int64_t i = 0; i < height; i += LANES, end++) {
    lane_mask places = i + ((lane_mask){PAIRS(TWO_PLACES)} & (place_piece(w, start + i, offsets) + TILE_ROWS - 1));
    UNROLLED for (int c = 0; c < TILE_ROWS; c += RUN_LENGTH)
        load_run(corner + i * row_bytes, offsets, false, c, end->columns);
    end->codes = (CODE_BITS - places) | (places >= height);
    best = greater_keys(best, keys_of(end->columns[0], end->codes));
  }

  int64_t chosen[TILE_ROWS] = {0};
  UNROLLED for (int j = 0; j < TILE_ROWS; j++) {
    if (j >= height) continue;
    int64_t code = code_of_greatest(best);
    best = eliminate_column(j, pieces, end, code);
    look_ahead(&w->next_matrix, w->n * (int64_t)sizeof(double));
    /* Rows do not move in the pieces. This is where the swaps before have taken it in the matrix. */
    chosen[j] = CODE_BITS - code;
    UNROLLED for (int q = 0; q < j; q++) chosen[j] = chosen[j] == q ? chosen[q] : chosen[j];
    w->pivots[start + j] = (int32_t)(start + chosen[j]);
    swap_rows(w, start + j, start + chosen[j]);
  }

  /* The pieces go back in their first order, so the panel's own columns need the swaps again. */
  for (int64_t i = 0; i < height; i += LANES) {
    place_piece(w, start + i, offsets);
    UNROLLED for (int c = 0; c < TILE_ROWS; c += RUN_LENGTH)
        store_run(corner + i * row_bytes, offsets, false, c, pieces[i / LANES].columns);
  }
  UNROLLED for (int j = 0; j < TILE_ROWS; j++) {
    if (j >= height) continue;
    double *upper = (double *)(corner + j * row_bytes), *lower = (double *)(corner + chosen[j] * row_bytes);
    __m256d held = _mm256_loadu_pd(upper);
    _mm256_storeu_pd(upper, _mm256_loadu_pd(lower));
    _mm256_storeu_pd(lower, held);
  }

  int64_t next = start + TILE_ROWS;
  if (next % LANES == 0 || next >= w->n) return next;
  update_rows(TILE_ROWS, true, w, start, next, start);
  return next + TILE_ROWS;
}

#endif

#endif
