/* Scales a matrix's rows and columns by powers of two, so that no element reaches 2 in magnitude and n of them, one in
 * each row and each column, reach 1. Dividing by the largest of each row and column would do for a dense matrix, but
 * can leave a sparse one as badly scaled as it was. So this solves the assignment problem on the exponents, by
 * shortest augmenting paths, and its dual variables are the scales. */
#ifndef MT_SCALAR_EQUILIBRATE_H
#define MT_SCALAR_EQUILIBRATE_H

#include "scalar/crew.h"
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

/* Scales each row by its largest element, and then each column by what is left of its own. It gives the sum of the
 * exponents, which the assignment makes as large as it can be. */
CREW_FN int64_t scale_by_largest(crew *c, int64_t n, matrix_view a, int64_t *rows, int64_t *columns) {
  FOR_EACH_SHARE(c, i, 0, n) {
    int64_t largest = WIDE_ZERO_EXPONENT;
    for (int64_t j = 0; j < n; j++) {
      int64_t exponent = view_get(a, i, j).exponent;
      if (exponent > largest) largest = exponent;
    }
    rows[i] = largest == WIDE_ZERO_EXPONENT ? 0 : -largest;
  }
  FOR_EACH_SHARE(c, j, 0, n) columns[j] = UNREACHED;
  crew_wait(c);
  for (int64_t i = 0; i < n; i++) {
    FOR_EACH_SHARE(c, j, 0, n) {
      wide_number x = view_get(a, i, j);
      int64_t room = -(x.exponent + rows[i]);
      if (!wide_is_zero(x) && room < columns[j]) columns[j] = room;
    }
  }
  FOR_EACH_SHARE(c, j, 0, n) {
    if (columns[j] == UNREACHED) columns[j] = 0;
  }
  crew_wait(c);
  int64_t sum = 0;
  for (int64_t i = 0; i < n; i++) sum += rows[i] + columns[i];
  crew_wait(c);
  return sum;
}

/* Starts from the rows or from the columns, whichever comes nearer. From the wrong side, the search ends at scales that
 * make small elements as large as they may be, and elimination loses digits. */
CREW_FN void guess_scales(crew *c, const equilibration *e, int64_t n, matrix_view a) {
  int64_t *rows = e->distance, *columns = e->previous, by_rows = scale_by_largest(c, n, a, e->rows, e->columns);
  if (a.hermitian || scale_by_largest(c, n, view_transposed(a), columns, rows) <= by_rows) return;
  FOR_EACH_SHARE(c, i, 0, n) e->rows[i] = rows[i], e->columns[i] = columns[i];
  crew_wait(c);
}

/* Settles column `from`, offers the unsettled ones a way through `row`, which is its row, and gives the nearest, or -1.
 * Among equals the last free one wins, and else the first. */
CREW_FN int64_t nearest_column(crew *c, const equilibration *e, int64_t n, matrix_view a, int64_t row, int64_t from) {
  int64_t shortest = UNREACHED, choice = NO_OFFER, base = from < 0 ? 0 : e->distance[from];
  FOR_EACH_SHARE(c, j, 0, n) {
    if (j == from) e->settled[j] = 1;
    if (e->settled[j]) continue;
    wide_number x = view_get(a, row, j);
    int64_t distance = wide_is_zero(x) ? UNREACHED : base - (x.exponent + e->rows[row] + e->columns[j]);
    if (distance < e->distance[j]) e->distance[j] = distance, e->previous[j] = from;
    if (e->distance[j] == UNREACHED) continue;
    bool is_free = e->row_of[j] < 0;
    if (e->distance[j] < shortest || (e->distance[j] == shortest && is_free)) {
      shortest = e->distance[j], choice = is_free ? -1 - j : j;
    }
  }
  choice = crew_choose(c, shortest, choice);
  return choice == NO_OFFER ? -1 : choice < 0 ? -1 - choice : choice;
}

CREW_FN bool assign_row(crew *c, const equilibration *e, int64_t n, matrix_view a, int64_t row) {
  FOR_EACH_SHARE(c, j, 0, n) e->distance[j] = UNREACHED, e->settled[j] = 0;
  int64_t end = -1;
  do {
    end = nearest_column(c, e, n, a, end < 0 ? row : e->row_of[end], end);
  } while (end >= 0 && e->row_of[end] >= 0);
  if (end < 0) return false;
  if (crew_leads(c)) e->rows[row] += e->distance[end];
  FOR_EACH_SHARE(c, j, 0, n) {
    if (!e->settled[j]) continue;
    e->rows[e->row_of[j]] += e->distance[end] - e->distance[j];
    e->columns[j] -= e->distance[end] - e->distance[j];
  }
  crew_wait(c);
  if (crew_leads(c)) {
    for (; e->previous[end] >= 0; end = e->previous[end]) e->row_of[end] = e->row_of[e->previous[end]];
    e->row_of[end] = row;
  }
  crew_wait(c);
  return true;
}

/* False if the places of the zeros alone make `a` singular. The scales then still keep all elements below 2. */
CREW_FN bool equilibrate(crew *c, const equilibration *e, int64_t n, matrix_view a) {
  FOR_EACH_SHARE(c, j, 0, n) e->row_of[j] = -1;
  guess_scales(c, e, n, a);
  for (int64_t i = 0; i < n; i++) {
    if (!assign_row(c, e, n, a, i)) return false;
  }
  return true;
}

#endif
