/* Scales a matrix's rows and columns by powers of two, so that no element reaches 2 in magnitude and n of them, one in
 * each row and each column, reach 1. Dividing by the largest of each row and column would do for a dense matrix, but
 * can leave a sparse one as badly scaled as it was. So this solves the assignment problem on the exponents, by
 * shortest augmenting paths, and its dual variables are the scales. */
#ifndef MT_SCALAR_EQUILIBRATE_H
#define MT_SCALAR_EQUILIBRATE_H

#include "scalar/matrix_view.h"

/* The integers that it needs for each row. */
#define EQUILIBRATION_ARRAYS 6
#define UNREACHED INT64_MAX

typedef struct equilibration {
  int64_t *rows, *columns; /* element (i, j) is to be multiplied by 2^(rows[i] + columns[j]) */
  /* For each column: its row, or -1; and in the search, how far it is, the column before it, and whether that is final.
   */
  int64_t *row_of, *distance, *previous, *settled;
} equilibration;

SCALAR_FN equilibration equilibration_in(int64_t *memory, int64_t n) {
  equilibration e = {memory, memory + n, memory + 2 * n, memory + 3 * n, memory + 4 * n, memory + 5 * n};
  return e;
}

SCALAR_FN void scale_by_largest(const equilibration *e, int64_t n, matrix_view a) {
  for (int64_t j = 0; j < n; j++) e->columns[j] = UNREACHED;
  for (int64_t i = 0; i < n; i++) {
    int64_t *exponents = e->distance, largest = WIDE_ZERO_EXPONENT;
    for (int64_t j = 0; j < n; j++) {
      exponents[j] = view_get(a, i, j).exponent;
      if (exponents[j] > largest) largest = exponents[j];
    }
    e->rows[i] = largest == WIDE_ZERO_EXPONENT ? 0 : -largest;
    for (int64_t j = 0; j < n; j++) {
      int64_t room = largest - exponents[j];
      if (exponents[j] != WIDE_ZERO_EXPONENT && room < e->columns[j]) e->columns[j] = room;
    }
  }
  for (int64_t j = 0; j < n; j++) {
    if (e->columns[j] == UNREACHED) e->columns[j] = 0;
  }
}

/* Offers the unsettled columns a way through `row`, which is that of column `from`, and gives the nearest, or -1. */
SCALAR_FN int64_t nearest_column(const equilibration *e, int64_t n, matrix_view a, int64_t row, int64_t from) {
  int64_t nearest = -1, base = from < 0 ? 0 : e->distance[from];
  for (int64_t j = 0; j < n; j++) {
    if (e->settled[j]) continue;
    wide_number x = view_get(a, row, j);
    int64_t distance = wide_is_zero(x) ? UNREACHED : base - (x.exponent + e->rows[row] + e->columns[j]);
    if (distance < e->distance[j]) e->distance[j] = distance, e->previous[j] = from;
    if (e->distance[j] == UNREACHED) continue;
    bool free_and_as_near = nearest >= 0 && e->distance[j] == e->distance[nearest] && e->row_of[j] < 0;
    if (nearest < 0 || e->distance[j] < e->distance[nearest] || free_and_as_near) nearest = j;
  }
  return nearest;
}

SCALAR_FN bool assign_row(const equilibration *e, int64_t n, matrix_view a, int64_t row) {
  for (int64_t j = 0; j < n; j++) e->distance[j] = UNREACHED, e->settled[j] = 0;
  int64_t end = nearest_column(e, n, a, row, -1);
  while (end >= 0 && e->row_of[end] >= 0) {
    e->settled[end] = 1;
    end = nearest_column(e, n, a, e->row_of[end], end);
  }
  if (end < 0) return false;
  e->rows[row] += e->distance[end];
  for (int64_t j = 0; j < n; j++) {
    if (!e->settled[j]) continue;
    e->rows[e->row_of[j]] += e->distance[end] - e->distance[j];
    e->columns[j] -= e->distance[end] - e->distance[j];
  }
  for (; e->previous[end] >= 0; end = e->previous[end]) e->row_of[end] = e->row_of[e->previous[end]];
  e->row_of[end] = row;
  return true;
}

/* False if the places of the zeros alone make `a` singular. The scales then still keep all elements below 2. */
SCALAR_FN bool equilibrate(const equilibration *e, int64_t n, matrix_view a) {
  scale_by_largest(e, n, a);
  for (int64_t j = 0; j < n; j++) e->row_of[j] = -1;
  for (int64_t i = 0; i < n; i++) {
    if (!assign_row(e, n, a, i)) return false;
  }
  return true;
}

#endif
