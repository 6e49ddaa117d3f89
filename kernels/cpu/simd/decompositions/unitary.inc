/* Householder reflections and plane rotations in lanes, and what the iterations on their results share.
 *
 * A lane that takes no part in a step must keep even the signs of its zeros, on which those of later reflections and
 * shifts depend. So it has plus zero subtracted, or its old value selected. */

/* Where x has nothing below its first element, tau and v are plus zero. */
static void make_reflection(group *all, cell *x, int64_t count, cell tau) {
  cell tail;
  selection tail_bits;
  FOR_VECTORS(g) tail[g] = splat(0), tail_bits[g] = (lane_mask){0};
  for (int64_t i = 1; i < count; i++) {
    FOR_VECTORS(g) tail[g] += x[i][g] * x[i][g], tail_bits[g] |= (lane_mask)x[i][g];
  }
  cell factor;
  selection reflects;
  FOR_VECTORS(g) {
    doubles first = x[0][g], squares = tail[g] + first * first;
    all->deferred[g] |= (squares <= MIN_SAFE_SQUARES) & ((doubles)tail_bits[g] != 0);
    reflects[g] = tail[g] != 0;
    doubles image = -with_sign_of(square_roots(squares), first), pivot = first - image;
    factor[g] = 1 / pivot;
    tau[g] = zero_unless(reflects[g], -pivot / image);
    x[0][g] = select_lanes(reflects[g], image, first);
  }
  for (int64_t i = 1; i < count; i++) FOR_VECTORS(g) x[i][g] = zero_unless(reflects[g], x[i][g] * factor[g]);
}

static void reflect_columns(cell *a, int64_t step, int64_t rows, int64_t columns, cell *v, const cell tau) {
  for (int64_t j = 0; j < columns; j++) {
    cell *column = a + j * step, even, odd, factor;
    FOR_VECTORS(g) even[g] = odd[g] = splat(0);
    for (int64_t i = 1; i + 1 < rows; i += 2) {
      FOR_VECTORS(g) even[g] += v[i][g] * column[i][g], odd[g] += v[i + 1][g] * column[i + 1][g];
    }
    if (rows % 2 == 0) FOR_VECTORS(g) even[g] += v[rows - 1][g] * column[rows - 1][g];
    FOR_VECTORS(g) {
      factor[g] = tau[g] * zero_unless(tau[g] != 0, column[0][g] + (even[g] + odd[g]));
      column[0][g] -= factor[g];
    }
    for (int64_t i = 1; i < rows; i++) FOR_VECTORS(g) column[i][g] -= factor[g] * v[i][g];
  }
}

static void reflect_rows(cell *a, int64_t step, int64_t rows, int64_t columns, cell *v, const cell tau) {
  for (int64_t i = 0; i < rows; i++) {
    cell *row = a + i, sum;
    FOR_VECTORS(g) sum[g] = row[0][g];
    for (int64_t j = 1; j < columns; j++) FOR_VECTORS(g) sum[g] += v[j][g] * row[j * step][g];
    FOR_VECTORS(g) {
      sum[g] = zero_unless(tau[g] != 0, sum[g]);
      row[0][g] -= tau[g] * sum[g];
    }
    for (int64_t j = 1; j < columns; j++) FOR_VECTORS(g) row[j * step][g] -= tau[g] * v[j][g] * sum[g];
  }
}

/* A reflection of one element does nothing, so its tau need not have been set. */
static void multiply_reflections(cell *q, int64_t rows, int64_t columns, cell *vectors, cell *taus, int64_t count,
                                 int offset) {
  for (int64_t j = 0; j < columns; j++) {
    for (int64_t i = 0; i < rows; i++) FOR_VECTORS(g) q[j * rows + i][g] = splat(i == j);
  }
  for (int64_t j = least_of(count, rows - offset - 1) - 1; j >= 0; j--) {
    int64_t top = j + offset, length = rows - top;
    cell *corner = q + top * rows + top, *v = vectors + j * rows + top;
    /* The first column is still an axis. */
    FOR_VECTORS(g) corner[0][g] = 1 - taus[j][g];
    for (int64_t i = 1; i < length; i++) FOR_VECTORS(g) corner[i][g] = -taus[j][g] * v[i][g];
    reflect_columns(corner + rows, rows, length, columns - top - 1, v, taus[j]);
  }
}

typedef struct rotations {
  cell cosine, sine, length;
} rotations;

/* Makes the rotations of vector g, which take (x, y) to (length, 0). A lane that is not `active` gets the identity. */
INLINE void make_rotation(group *all, rotations *r, int g, lane_mask active, doubles x, doubles y) {
  x = select_lanes(active, x, splat(1));
  y = zero_unless(active, y);
  doubles squares = x * x + y * y, length = square_roots(squares);
  all->deferred[g] |= squares <= MIN_SAFE_SQUARES;
  r->cosine[g] = x / length, r->sine[g] = y / length, r->length[g] = length;
}

/* A matrix that collects rotations. It has no rows if there is none. */
typedef struct basis {
  cell *data;
  int64_t rows;
} basis;

INLINE void rotate_columns(basis b, int64_t first, int64_t second, const rotations *r) {
  cell *x = b.data + first * b.rows, *y = b.data + second * b.rows;
  for (int64_t i = 0; i < b.rows; i++) {
    FOR_VECTORS(g) {
      doubles from_x = x[i][g], from_y = y[i][g];
      x[i][g] = r->cosine[g] * from_x + r->sine[g] * from_y;
      y[i][g] = r->cosine[g] * from_y - r->sine[g] * from_x;
    }
  }
}

/* Swaps a column of each lane with the one that `place` names, which is no earlier. */
INLINE void swap_columns(cell_matrix a, int64_t rows, int64_t columns, int64_t column, const cell place) {
  for (int64_t j = column + 1; rows > 0 && j < columns; j++) {
    cell *x = a.data + column * a.column_step, *y = a.data + j * a.column_step;
    selection chosen;
    FOR_VECTORS(g) chosen[g] = place[g] == (double)j;
    for (int64_t i = 0; i < rows; i++, x += a.row_step, y += a.row_step) {
      FOR_VECTORS(g) swap_where_real(chosen[g], &(*x)[g], &(*y)[g]);
    }
  }
}

INLINE void find_place_of_first(cell *values, int64_t start, int64_t n, double direction, cell place) {
  cell best;
  FOR_VECTORS(g) best[g] = values[start][g] * direction, place[g] = splat((double)start);
  for (int64_t j = start + 1; j < n; j++) {
    FOR_VECTORS(g) {
      doubles value = values[j][g] * direction;
      lane_mask better = value < best[g];
      best[g] = select_lanes(better, value, best[g]);
      place[g] = select_lanes(better, splat((double)j), place[g]);
    }
  }
}

static void sort_spectrum(cell *values, int64_t n, double direction, basis left, basis right) {
  for (int64_t i = 0; i + 1 < n; i++) {
    cell place;
    find_place_of_first(values, i, n, direction, place);
    swap_columns(by_columns(values, 1), 1, n, i, place);
    swap_columns(by_columns(left.data, left.rows), left.rows, n, i, place);
    swap_columns(by_columns(right.data, right.rows), right.rows, n, i, place);
  }
}

/* False for a NaN, so that a deferred lane holds up no other. */
INLINE lane_mask significant(doubles size, doubles neighbours) {
  return (size > DBL_EPSILON / 2 * neighbours) & (size > DBL_MIN);
}

/* The blocks on which an iteration is working. All end at the same row, so a lane that has finished with it waits. */
typedef struct blocks {
  int64_t first, last; /* the first row of any of them, and the last of all */
  /* Entry i + 1 has the lanes whose block holds the rows i and i + 1. It is set from `first`, which has none. */
  selection linked[MAX_ORDER_IN_LANES];
} blocks;

/* Drops the negligible elements off the diagonal, and returns whether any block has more than one row. */
INLINE bool find_blocks(blocks *b, cell *diagonal, cell *off) {
  selection linked;
  FOR_VECTORS(g) linked[g] = ~(lane_mask){0};
  int64_t i = b->last;
  for (; i > 0; i--) {
    FOR_VECTORS(g) {
      doubles link = off[i - 1][g];
      lane_mask stays = significant(magnitudes(link), magnitudes(diagonal[i - 1][g]) + magnitudes(diagonal[i][g]));
      off[i - 1][g] = zero_unless(stays, link);
      b->linked[i][g] = linked[g] &= stays;
    }
    if (!any_selected(linked)) break;
  }
  FOR_VECTORS(g) b->linked[i][g] = (lane_mask){0};
  b->first = i;
  return i < b->last;
}

/* Finds the blocks for the next step, and returns false if none is needed. `steps` counts those since the last row was
 * finished. A lane that needs PATIENT_STEPS is deferred, since the code for one matrix might relax its test of what
 * is negligible from there on. */
INLINE bool next_blocks(group *all, blocks *b, cell *diagonal, cell *off, int *steps) {
  for (; b->last > 0; b->last--, *steps = 0) {
    if (!find_blocks(b, diagonal, off)) continue;
    if (++*steps < PATIENT_STEPS) return true;
    FOR_VECTORS(g) all->deferred[g] |= b->linked[b->last][g];
  }
  return false;
}
