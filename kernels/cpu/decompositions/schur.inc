/* Brings a matrix by similarities to upper triangular form, but for blocks of two rows on its diagonal. */

/* How the matrix was balanced: its row and column i are the input's order[i], and weights[i] has scaled them. */
typedef struct balance {
  lapack_int *order;
  double *weights;
} balance;

static void swap_places(scalar *a, int64_t n, balance b, int64_t i, int64_t j) {
  swap_vectors(a + i, a + j, n, n);
  swap_vectors(a + i * n, a + j * n, n, 1);
  lapack_int kept = b.order[i];
  b.order[i] = b.order[j];
  b.order[j] = kept;
}

/* The size of a row or a column from `first` to `last`, but for its element at `skipped`. */
static double size_of_line(const scalar *line, int64_t step, int64_t first, int64_t last, int64_t skipped) {
  double sum = 0;
  for (int64_t i = first; i <= last; i++) sum += i != skipped ? size_of(line[i * step]) : 0;
  return sum;
}

/* Moves aside the eigenvalues that can be read off the diagonal, and makes the other rows as large as their columns, by
 * powers of two. Rounding errors are then small beside the least norm that the matrix can have. */
static void balance_matrix(const problem *p, balance b) {
  scalar *a = p->a;
  int64_t n = p->n;
  for (int64_t i = 0; i < n; i++) {
    b.order[i] = (lapack_int)i;
    b.weights[i] = 1;
  }
  int64_t first = 0, last = n - 1;
  for (int64_t i = last; i >= first && first < last; i--) {
    if (size_of_line(a + i, n, first, last, i) == 0) {
      swap_places(a, n, b, i, last--);
    } else if (size_of_line(a + i * n, 1, first, last, i) == 0) {
      swap_places(a, n, b, i, first++);
    } else {
      continue;
    }
    if (is_stopped(p)) return;
    i = last + 1;
  }

  for (bool changed = first < last; changed && !is_stopped(p);) {
    changed = false;
    for (int64_t i = first; i <= last; i++) {
      double row = size_of_line(a + i, n, first, last, -1), column = size_of_line(a + i * n, 1, first, last, -1);
      if (row == 0 || column == 0 || (row < 4 * column && column < 4 * row)) continue;
      double factor = ldexp(1, (ilogb(row) - ilogb(column)) / 2), weight = b.weights[i] * factor;
      if (weight > 0x1p250 || weight < 0x1p-250 || column * factor + row / factor >= 0.95 * (column + row)) continue;
      for (int64_t j = 0; j < n; j++) {
        if (j == i) continue;
        a[i * n + j] *= factor;
        a[j * n + i] /= factor;
      }
      b.weights[i] = weight;
      changed = true;
    }
  }
}

/* reflect_rows for two or three columns, in one pass. */
static inline void reflect_short_rows(scalar *a, int64_t step, int64_t rows, int columns, const scalar *v, scalar tau) {
  for (int64_t i = 0; i < rows; i++) {
    scalar sum = a[i];
    for (int j = 1; j < columns; j++) sum += times(a[j * step + i], v[j]);
    sum = times(sum, tau);
    a[i] -= sum;
    for (int j = 1; j < columns; j++) a[j * step + i] -= times(sum, conjugate(v[j]));
  }
}

/* Reflects `count` rows and columns from `top`, so as to clear all but the first of v. */
INLINE void push_bulge(scalar *h, scalar *z, int64_t n, int64_t top, int64_t last, int count, scalar *v) {
  scalar tau = make_reflection(NULL, v, count);
  reflect_columns(NULL, h + top * n + top, n, count, n - top, v, conjugate(tau));
  reflect_short_rows(h + top * n, n, least_of(top + 3, last) + 1, count, v, tau);
  if (z != NULL) reflect_short_rows(z + top * n, n, n, count, v, tau);
}

/* The first column of (h - s)(h - t) up to a factor, where s and t are the eigenvalues of the block's last two rows.
 * A step that is `stuck` takes others, to break the symmetries on which those make no progress. */
static void start_bulge(const scalar *h, int64_t n, int64_t first, int64_t last, bool stuck, scalar v[3]) {
  const scalar *top = h + first * n + first, *end = h + (last - 1) * n + last - 1;
  scalar corner[4] = {end[0], end[1], end[n], end[n + 1]};
  if (stuck) {
    double size = size_of(end[1]) + size_of(end[-n]);
    corner[0] = corner[3] = end[n + 1] + 0.75 * size;
    corner[1] = size;
    corner[2] = -0.4375 * size;
  }
  scalar from_upper = top[0] - corner[0], from_lower = top[0] - corner[3];
  double scale = 1 / (size_of(from_upper) + size_of(from_lower) + size_of(corner[1]) + size_of(top[1]));
  v[0] = times(from_upper * scale, from_lower) - times(corner[1] * scale, corner[2]) + times(top[1] * scale, top[n]);
  v[1] = times(top[1] * scale, from_upper + (top[n + 1] - corner[3]));
  v[2] = times(top[1] * scale, top[n + 2]);
}

/* Francis's step with two shifts, which keeps a real matrix real. */
static void francis_step(scalar *h, scalar *z, int64_t n, int64_t first, int64_t last, bool stuck) {
  scalar v[3];
  start_bulge(h, n, first, last, stuck, v);
  for (int64_t top = first; top < last; top++) {
    int count = top + 1 < last ? 3 : 2;
    for (int i = 0; top > first && i < count; i++) {
      v[i] = h[(top - 1) * n + top + i];
      h[(top - 1) * n + top + i] = 0;
    }
    if (count == 3) {
      push_bulge(h, z, n, top, last, 3, v);
    } else {
      push_bulge(h, z, n, top, last, 2, v);
    }
    if (top > first) h[(top - 1) * n + top] = v[0];
  }
}

/* Whether the element below the diagonal of a block of two rows can be dropped. By Ahues and Tisseur's test, that must
 * also leave the digits of the lower eigenvalue alone, however small it is. */
static bool splits(const scalar *block, int64_t n, double floor) {
  double below = size_of(block[1]), above = size_of(block[n]), lower = size_of(block[n + 1]);
  if (below <= floor) return true;
  if (!negligible(below, size_of(block[0]) + lower, 0)) return false;
  double gap = size_of(block[0] - block[n + 1]), scale = below + above + lower + gap;
  return below * (above / scale) <= larger(floor, DBL_EPSILON * lower * (gap / scale));
}

/* Unless z is NULL, the copy h that was is z h z^H. */
static bool reduce_to_schur(const problem *p, scalar *z) {
  scalar *h = p->a;
  int64_t n = p->n;
  reduce_to_hessenberg(p, z, false);
  for (int64_t j = 0; j + 2 < n; j++) memset(h + j * n + j + 2, 0, (size_t)(n - j - 2) * sizeof *h);
  double floor = DBL_MIN / DBL_EPSILON;
  for (int64_t last = n - 1, steps = 0, tries = 0; last > 0;) {
    if (is_stopped(p)) return false;
    int64_t first = last;
    while (first > 0 && !splits(h + (first - 1) * (n + 1), n, floor)) first--;
    if (first > 0) h[(first - 1) * n + first] = 0;
    if (first + 1 >= last) {
      last = first - 1;
      tries = 0;
      continue;
    }
    if (++steps == PATIENT_STEPS * n) floor = floor_beside(h, n * n * PARTS);
    if (steps > MAX_STEPS * n) return false;
    francis_step(h, z, n, first, last, ++tries % 10 == 0);
  }
  return true;
}
