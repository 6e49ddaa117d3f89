/* Middling matrices, by Crout's ordering: each tile of TILE_ROWS rows and a few vectors takes all of its updates at
 * once, in registers. `parts` is 1 for real elements and 2 for complex ones, and is a constant wherever it matters. */
#include "cpu/simd/linalg/linalg.h"
#include "cpu/simd/linalg/panel.h"

/* Enough for a panel of TILE_ROWS complex columns in the narrowest vectors. */
#define MAX_VECTORS 4
/* A substitution looks for an interrupt after this many right sides, which are a whole number of strips. */
#define COLUMNS_BETWEEN_LOOKS 768

/* A triangle and its right sides. An upper one is walked from its last element, by negative strides. */
typedef struct system_of_rows {
  const double *t;
  int64_t t_row, t_column;
  const double *reciprocals; /* of its diagonal, t_column apart; NULL if that is ones */
  double *x;
  int64_t x_row;
  lookahead *ahead; /* NULL, or what to prefetch with each tile */
} system_of_rows;

typedef struct number {
  double re, im;
} number;

INLINE number number_at(int parts, const double *p) { return (number){p[0], parts == 2 ? p[1] : 0}; }

INLINE void put_number(int parts, double *p, number z) {
  p[0] = z.re;
  if (parts == 2) p[1] = z.im;
}

INLINE number times(int parts, number a, number b) {
  return parts == 1 ? (number){a.re * b.re, 0} : (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

INLINE void subtract_number(int parts, double *p, number z) {
  p[0] -= z.re;
  if (parts == 2) p[1] -= z.im;
}

INLINE number reciprocal_of(int parts, number z) {
  if (parts == 1) return (number){1 / z.re, 0};
  double scale = 1 / (z.re * z.re + z.im * z.im);
  return (number){z.re * scale, -z.im * scale};
}

INLINE doubles less_multiple(int parts, doubles sum, const double *multiplier, doubles v) {
  sum = less_product(sum, splat(multiplier[0]), v);
  return parts == 1 ? sum : less_product(sum, splat(multiplier[1]), turn_doubles(v));
}

/* The tile of x at `row`, less the multiples of its rows from `first` up to `last`. */
INLINE void updated_tile(int parts, int vectors, const system_of_rows *s, const double *x, int64_t row, int64_t first,
                         int64_t last, doubles tile[TILE_ROWS][MAX_VECTORS]) {
  int64_t t_row = s->t_row, t_column = s->t_column, x_row = s->x_row;
  UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
    UNROLLED for (int v = 0; v < vectors; v++) tile[r][v] = load_doubles(x + (row + r) * x_row + v * LANES);
  }
  for (int64_t p = first; p < last; p++) {
    const double *t = s->t + row * t_row + p * t_column;
    doubles solved[MAX_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) solved[v] = load_doubles(x + p * x_row + v * LANES);
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
      UNROLLED for (int v = 0; v < vectors; v++) tile[r][v] =
          less_multiple(parts, tile[r][v], t + r * t_row, solved[v]);
    }
  }
}

/* Solves the rows from `top` up to `bottom` of a strip of x, whose rows before `first` are zero. */
INLINE void solve_strip(int parts, int vectors, system_of_rows s, double *x, int64_t first, int64_t top,
                        int64_t bottom) {
  for (int64_t row = top; row < bottom; row += TILE_ROWS) {
    doubles tile[TILE_ROWS][MAX_VECTORS];
    if (s.ahead != NULL) look_ahead(s.ahead, TILE_ROWS * vectors * VECTOR_BYTES);
    updated_tile(parts, vectors, &s, x, row, first, row, tile);
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
      const double *t = s.t + (row + r) * s.t_row + row * s.t_column;
      UNROLLED for (int q = 0; q < r; q++) {
        UNROLLED for (int v = 0; v < vectors; v++) tile[r][v] =
            less_multiple(parts, tile[r][v], t + q * s.t_column, tile[q][v]);
      }
      if (s.reciprocals != NULL) {
        const double *reciprocal = s.reciprocals + (row + r) * s.t_column;
        UNROLLED for (int v = 0; v < vectors; v++) {
          doubles scaled = tile[r][v] * reciprocal[0];
          tile[r][v] = parts == 1 ? scaled : add_product(scaled, turn_doubles(tile[r][v]), splat(reciprocal[1]));
        }
      }
      UNROLLED for (int v = 0; v < vectors; v++) store_doubles(x + (row + r) * s.x_row + v * LANES, tile[r][v]);
    }
  }
}

/* Solves those rows for the columns from `left` up to `right`, and for what else shares a vector with them. */
static void solve_tiles(int parts, const system_of_rows *s, bool of_identity, int64_t top, int64_t bottom, int64_t left,
                        int64_t right) {
  for (int64_t start = left * parts; start < right * parts;) {
    int64_t remaining = (right * parts - start + LANES - 1) / LANES;
    int64_t first = of_identity ? (start >> (parts - 1)) / TILE_ROWS * TILE_ROWS : 0, row = first > top ? first : top;
    int vectors = remaining == 1 ? 1 : parts == 2 || remaining == 2 || remaining == 4 ? 2 : 3;
    switch (vectors * (parts == 1 ? 1 : -1)) {
    case 1: solve_strip(1, 1, *s, s->x + start, first, row, bottom); break;
    case 2: solve_strip(1, 2, *s, s->x + start, first, row, bottom); break;
    case 3: solve_strip(1, 3, *s, s->x + start, first, row, bottom); break;
    case -1: solve_strip(2, 1, *s, s->x + start, first, row, bottom); break;
    default: solve_strip(2, 2, *s, s->x + start, first, row, bottom); break;
    }
    start += vectors * LANES;
  }
}

static system_of_rows lower_of_itself(const dense *w, const double *reciprocals) {
  return (system_of_rows){w->lu, w->lu_stride, w->parts, reciprocals, w->lu, w->lu_stride, NULL};
}

/* Brings the TILE_ROWS columns from `start` up to date, in the rows from there up to `bottom`. */
INLINE void update_panel(int parts, const dense *w, int64_t start, int64_t bottom) {
  enum { VECTOR_OR_PANEL = LANES < TILE_ROWS ? LANES : TILE_ROWS };
  const int vectors = (TILE_ROWS * parts + LANES - 1) / LANES;
  const size_t bytes = (parts == 2 ? LANES : VECTOR_OR_PANEL) * sizeof(double);
  system_of_rows s = {w->lu, w->lu_stride, parts, NULL, w->lu + start * parts, w->lu_stride, NULL};
  for (int64_t row = start; row < bottom && start > 0; row += TILE_ROWS) {
    doubles tile[TILE_ROWS][MAX_VECTORS];
    updated_tile(parts, vectors, &s, s.x, row, 0, start, tile);
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
      UNROLLED for (int v = 0; v < vectors; v++) {
        doubles value = tile[r][v];
        memcpy(s.x + (row + r) * s.x_row + v * LANES, &value, bytes);
      }
    }
  }
}

/* An element's size with its row in the last bits, so that one integer maximum finds the first of the largest. */
#define ROW_BITS UINT64_C(0x1ff)
_Static_assert(MAX_TILED_ORDER <= ROW_BITS, "a row's number must fit in a pivot's key");

INLINE uint64_t better_pivot(int parts, uint64_t best, const double *element, int64_t row) {
  double size = parts == 1 ? element[0] : fabs(element[0]) + fabs(element[1]);
  uint64_t key;
  memcpy(&key, &size, sizeof key);
  key = ((key << 1) | ROW_BITS) - (uint64_t)row;
  return key > best ? key : best;
}

/* Replaces element j of a row of the panel by its multiplier, and subtracts that multiple of the pivot's row after it.
 */
INLINE void eliminate(int parts, int j, double *elements, const number pivot_row[TILE_ROWS], number reciprocal) {
  number multiplier = times(parts, number_at(parts, elements + j * parts), reciprocal);
  put_number(parts, elements + j * parts, multiplier);
  UNROLLED for (int c = j + 1; c < TILE_ROWS; c++)
      subtract_number(parts, elements + c * parts, times(parts, multiplier, pivot_row[c]));
}

INLINE void factor_panel(int parts, dense *w, int64_t start) {
  int64_t stride = w->lu_stride, n = w->n;
  double *panel = w->lu + start * parts;
  uint64_t best = 0;
  for (int64_t i = start; i < n; i++) best = better_pivot(parts, best, panel + i * stride, i);
  UNROLLED for (int j = 0; j < TILE_ROWS; j++) {
    int64_t k = start + j, chosen = (int64_t)(ROW_BITS - (best & ROW_BITS));
    if (k >= n) return;
    w->pivots[k] = (int32_t)chosen;
    look_ahead(&w->next_matrix, n * parts * (int64_t)sizeof(double));
    number row[TILE_ROWS];
    UNROLLED for (int c = j; c < TILE_ROWS; c++) row[c] = number_at(parts, panel + chosen * stride + c * parts);
    number reciprocal = reciprocal_of(parts, row[j]);
    swap_rows(w, k, chosen);
    best = 0;
    for (int64_t i = k + 1; i < n; i++) {
      double *elements = panel + i * stride;
      eliminate(parts, j, elements, row, reciprocal);
      if (j + 1 < TILE_ROWS) best = better_pivot(parts, best, elements + (j + 1) * parts, i);
    }
  }
}

INLINE void factor_as(int parts, dense *w) {
  system_of_rows s = lower_of_itself(w, NULL);
  for (int64_t start = 0; start < w->n; start += TILE_ROWS) {
    int64_t solved = start + TILE_ROWS;
#if HAS_VECTOR_PANELS
    if (parts == 1) solved = factor_real_panel(w, start);
#endif
    if (parts == 2 || !HAS_VECTOR_PANELS) {
      update_panel(parts, w, start, w->rows);
      factor_panel(parts, w, start);
    }
    solve_tiles(parts, &s, false, start, start + TILE_ROWS, solved, w->n);
  }
}

static void factor(dense *w) {
  if (w->parts == 1) {
    factor_as(1, w);
  } else {
    factor_as(2, w);
  }
}

static void substitute(dense *w, triangle t, int64_t columns) {
  int parts = w->parts;
  for (int64_t i = 0; i < w->rows && !t.unit_diagonal; i++) {
    put_number(parts, w->reciprocals + i * parts,
               reciprocal_of(parts, number_at(parts, w->lu + i * (w->lu_stride + parts))));
  }
  int64_t origin = t.lower ? 0 : w->rows - 1, sign = t.lower ? 1 : -1;
  system_of_rows s = {.t = w->lu + origin * (w->lu_stride + parts),
                      .t_row = sign * w->lu_stride,
                      .t_column = sign * parts,
                      .reciprocals = t.unit_diagonal ? NULL : w->reciprocals + origin * parts,
                      .x = w->x + origin * w->x_stride,
                      .x_row = sign * w->x_stride,
                      .ahead = &w->result};
  for (int64_t left = 0; left < columns; left += COLUMNS_BETWEEN_LOOKS) {
    if (left > 0 && kernel_should_stop(w->launch)) return;
    solve_tiles(parts, &s, t.of_identity, 0, w->rows, left, least_of(columns, left + COLUMNS_BETWEEN_LOOKS));
  }
}

/* Sets the elements in the TILE_ROWS rows from `top`, right of the diagonal's tile, to the conjugates of those across
 * the diagonal; or, with `back`, the other way. */
INLINE void mirror(int parts, const dense *w, int64_t top, bool back) {
  for (int64_t j = top + TILE_ROWS; j < w->rows; j++) {
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
      double *upper = w->lu + (top + r) * w->lu_stride + j * parts,
             *lower = w->lu + j * w->lu_stride + (top + r) * parts;
      number z = number_at(parts, back ? upper : lower);
      put_number(parts, back ? lower : upper, (number){z.re, -z.im});
    }
  }
}

INLINE bool factor_diagonal_tile(int parts, const dense *w, int64_t start) {
  double *tile = w->lu + start * (w->lu_stride + parts);
  UNROLLED for (int k = 0; k < TILE_ROWS; k++) {
    double *pivot = tile + k * (w->lu_stride + parts);
    if (!(pivot[0] > 0)) return false;
    double root = sqrt(pivot[0]), reciprocal = 1 / root;
    put_number(parts, pivot, (number){root, 0});
    put_number(parts, w->reciprocals + (start + k) * parts, (number){reciprocal, 0});
    UNROLLED for (int i = k + 1; i < TILE_ROWS; i++) {
      double *row = tile + i * w->lu_stride;
      number z = number_at(parts, row + k * parts);
      z = (number){z.re * reciprocal, z.im * reciprocal};
      put_number(parts, row + k * parts, z);
      UNROLLED for (int j = k + 1; j <= i; j++) {
        number above = number_at(parts, tile + j * w->lu_stride + k * parts);
        subtract_number(parts, row + j * parts, times(parts, z, (number){above.re, -above.im}));
      }
    }
  }
  return true;
}

/* The factor is worked out as rows of its adjoint, above the diagonal, where vectors run along them. */
INLINE bool cholesky_as(int parts, dense *w) {
  system_of_rows s = lower_of_itself(w, w->reciprocals);
  for (int64_t start = 0; start < w->n; start += TILE_ROWS) {
    look_ahead(&w->next_matrix, TILE_ROWS * w->n * parts * (int64_t)sizeof(double));
    update_panel(parts, w, start, start + TILE_ROWS);
    if (!factor_diagonal_tile(parts, w, start)) return false;
    mirror(parts, w, start, false);
    solve_tiles(parts, &s, false, start, start + TILE_ROWS, start + TILE_ROWS, w->n);
    mirror(parts, w, start, true);
  }
  return true;
}

static bool cholesky(dense *w) { return w->parts == 1 ? cholesky_as(1, w) : cholesky_as(2, w); }

const dense_methods ISA_NAME(tile_methods) = {factor, substitute, cholesky};
