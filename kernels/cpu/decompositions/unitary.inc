/* Householder reflections and plane rotations, and what the iterations on their results share.
 * A reflection is I - tau v v^H. The first element of v is 1, so its place holds something else.
 * `launch` is for interrupts, and may be NULL for a matrix that is small in both directions. */

/* Turns x into the v whose reflection's adjoint takes x to a real multiple of the first axis, leaves that multiple in
 * x[0], and returns tau. */
INLINE scalar reflection_of(const mt_launch *launch, scalar *x, int64_t count) {
  double tail = long_sum_of_squares(launch, x + 1, count - 1), unit = 1;
  if (!safe_squares(tail + square_of(x[0]))) {
    unit = tail + square_of(x[0]) > 1 ? 0x1p650 : 0x1p-650;
    FOR_UNTIL_STOPPED(launch, i, 0, count, 1) x[i] /= unit;
    tail = long_sum_of_squares(launch, x + 1, count - 1);
  }
  scalar first = x[0];
  if (tail == 0 && cimag(first) == 0) {
    x[0] *= unit;
    return 0;
  }
  double image = -copysign(sqrt(tail + square_of(first)), creal(first));
  scalar pivot = first - image, factor = IS_COMPLEX ? conjugate(pivot) / square_of(pivot) : 1 / pivot;
  FOR_UNTIL_STOPPED(launch, i, 1, count, 1) x[i] = times(x[i], factor);
  x[0] = image * unit;
  return -pivot / image;
}

/* The copy for short vectors has no trace of interrupts, which small matrices would feel. */
static inline scalar make_reflection(const mt_launch *launch, scalar *x, int64_t count) {
  if (!IS_COMPLEX && count == 1) return 0;
  return count <= PIECE_ELEMENTS ? reflection_of(NULL, x, count) : reflection_of(launch, x, count);
}

static __attribute__((noinline)) void reflect_many_elements(const mt_launch *launch, scalar *a, int64_t step,
                                                            int64_t rows, int64_t columns, const scalar *v,
                                                            scalar tau) {
  FOR_UNTIL_STOPPED(launch, j, 0, columns, rows) {
    scalar *column = a + j * step, factor = -times(tau, column[0] + long_dot(launch, v + 1, column + 1, rows - 1));
    column[0] += factor;
    long_add_multiple(launch, column + 1, factor, v + 1, rows - 1);
  }
}

/* Multiplies a matrix of `rows` rows, whose columns are `step` apart, by a reflection from the left. */
static inline void reflect_columns(const mt_launch *launch, scalar *a, int64_t step, int64_t rows, int64_t columns,
                                   const scalar *v, scalar tau) {
  if (tau == 0) return;
  if (launch != NULL && rows * columns > PIECE_ELEMENTS) {
    reflect_many_elements(launch, a, step, rows, columns, v, tau);
    return;
  }
  for (int64_t j = 0; j < columns; j++) {
    scalar *column = a + j * step, factor = -times(tau, column[0] + dot(v + 1, column + 1, rows - 1));
    column[0] += factor;
    add_multiple(column + 1, factor, v + 1, rows - 1);
  }
}

/* The same from the right. `work` holds a column. */
static void reflect_rows(scalar *a, int64_t step, int64_t rows, int64_t columns, const scalar *v, scalar tau,
                         scalar *work) {
  if (tau == 0) return;
  for (int64_t i = 0; i < rows; i++) work[i] = a[i];
  for (int64_t j = 1; j < columns; j++) add_multiple(work, v[j], a + j * step, rows);
  add_multiple(a, -tau, work, rows);
  for (int64_t j = 1; j < columns; j++) add_multiple(a + j * step, -times(tau, conjugate(v[j])), work, rows);
}

/* The first `columns` columns of the product of `count` reflections. The j-th of them is in column j of `vectors`, from
 * row j + offset. */
static void multiply_reflections(const mt_launch *launch, scalar *q, int64_t rows, int64_t columns,
                                 const scalar *vectors, const scalar *taus, int64_t count, int offset) {
  set_identity(launch, q, rows, columns);
  for (int64_t j = count - 1; j >= 0; j--) {
    int64_t top = j + offset;
    reflect_columns(launch, q + top * rows + top, rows, rows - top, columns - top, vectors + j * rows + top, taus[j]);
  }
}

/* Makes the copy a upper Hessenberg, with a real subdiagonal and with reflections below that. Unless q is NULL, the a
 * that was is q a q^H. If it is `hermitian`, what lies above the diagonal is left unfinished. It uses two columns of
 * `work`. */
static void reduce_to_hessenberg(const problem *p, scalar *q, bool hermitian) {
  int64_t n = p->n;
  scalar *a = p->a, *work = p->work, *taus = work + n;
  for (int64_t j = 0; j + 1 < n; j++) {
    if (is_stopped(p)) return;
    scalar *v = a + j * n + j + 1;
    int64_t rest = n - j - 1, top = hermitian ? j + 1 : 0;
    taus[j] = make_reflection(NULL, v, rest);
    if (taus[j] == 0) continue;
    reflect_rows(a + (j + 1) * n + top, n, n - top, rest, v, taus[j], work);
    reflect_columns(p->launch, v + n, n, rest, rest, v, conjugate(taus[j]));
  }
  if (q != NULL) multiply_reflections(p->launch, q, n, n, a, taus, n - 1, 1);
}

/* It takes (x, y) to (length, 0). */
typedef struct rotation {
  double cosine, sine, length;
} rotation;

static inline rotation make_rotation(double x, double y) {
  double unit = 1;
  if (!safe_squares(x * x + y * y)) {
    if (x == 0 && y == 0) return (rotation){1, 0, 0};
    unit = x * x + y * y > 1 ? 0x1p650 : 0x1p-650;
    x /= unit;
    y /= unit;
  }
  double length = sqrt(x * x + y * y);
  return (rotation){x / length, y / length, length * unit};
}

/* A matrix that collects rotations, or none if `data` is NULL. */
typedef struct basis {
  scalar *data;
  int64_t rows;
  const mt_launch *launch;
} basis;

static inline void rotate_parts(double *restrict x, double *restrict y, int64_t count, rotation r) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    double kept = x[i];
    x[i] = r.cosine * kept + r.sine * y[i];
    y[i] = r.cosine * y[i] - r.sine * kept;
  }
}

static void rotate_many_parts(const mt_launch *launch, double *x, double *y, int64_t count, rotation r) {
  FOR_PIECES(launch, first, stop, 0, count, 1) rotate_parts(x + first, y + first, stop - first, r);
}

INLINE void rotate_columns(basis b, int64_t first, int64_t second, rotation r) {
  if (b.data == NULL) return;
  double *x = (double *)(b.data + first * b.rows), *y = (double *)(b.data + second * b.rows);
  if (b.rows <= PIECE_ELEMENTS) {
    rotate_parts(x, y, b.rows * PARTS, r);
  } else {
    rotate_many_parts(b.launch, x, y, b.rows * PARTS, r);
  }
}

static inline void swap_columns(basis b, int64_t first, int64_t second) {
  if (b.data != NULL) long_swap(b.launch, b.data + first * b.rows, b.data + second * b.rows, b.rows, 1);
}

/* Which of the values from `start` on comes first, in ascending order for a direction of 1 and descending for -1. */
static inline int64_t place_of_first(const double *values, int64_t start, int64_t n, double direction) {
  int64_t best = start;
  for (int64_t j = start + 1; j < n; j++) best = values[j] * direction < values[best] * direction ? j : best;
  return best;
}

/* Sorts values in that order, along with the columns of two bases. */
static void sort_spectrum(double *values, int64_t n, double direction, basis left, basis right) {
  FOR_UNTIL_STOPPED(left.launch, i, 0, n - 1, left.rows) {
    int64_t best = place_of_first(values, i, n, direction);
    if (best == i) continue;
    double kept = values[i];
    values[i] = values[best];
    values[best] = kept;
    swap_columns(left, i, best);
    swap_columns(right, i, best);
  }
}

static inline bool negligible(double size, double neighbours, double floor) {
  return size <= DBL_EPSILON / 2 * neighbours || size <= floor;
}

static double floor_beside(const void *parts, int64_t count) {
  double largest = 0;
  for (int64_t i = 0; i < count; i++) largest = larger(largest, fabs(((const double *)parts)[i]));
  return DBL_EPSILON * largest;
}

/* The first row of the block that ends at `last` and has no negligible element off its diagonal. */
INLINE int64_t start_of_block(const double *diagonal, double *off, int64_t last, double floor) {
  int64_t first = last;
  while (first > 0 && !negligible(fabs(off[first - 1]), fabs(diagonal[first - 1]) + fabs(diagonal[first]), floor)) {
    first--;
  }
  if (first > 0) off[first - 1] = 0;
  return first;
}
