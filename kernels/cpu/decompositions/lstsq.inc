/* Least squares by the singular value decomposition. `sides` holds the columns of b, each with room for its solution,
 * and after the singular values `reals` has a mark for each that is not finite. */

static int64_t side_count(const problem *p) { return p->launch->inputs[1].shape[2]; }

static bool lapack_lstsq(const problem *p, scalar *work, lapack_int work_size, double *reals, lapack_int *rank) {
  (void)reals;
  /* LAPACK takes a cutoff outside the open interval from 0 to 1 for epsilon. */
  double rcond = fmin(fmax(p->launch->attributes[0].real, DBL_MIN), 1 - DBL_EPSILON);
  lapack_int m = (lapack_int)p->m, n = (lapack_int)p->n;
  return p->blas->LAPACK(dgelsd, zgelsd)(LAPACK_COL_MAJOR, m, n, (lapack_int)side_count(p), p->a, m, p->sides,
                                         m > n ? m : n, p->reals, rcond, rank, work, work_size IF_COMPLEX(reals),
                                         p->integers) == 0;
}

static room measure_lstsq(const problem *p) {
  room r;
  if (p->blas == NULL) {
    r = measure_svd(p);
  } else {
    scalar work = 0;
    double reals = 0;
    lapack_int rank;
    lapack_lstsq(p, &work, -1, &reals, &rank);
    r = (room){.work = (int64_t)creal(work), .reals = 2 * p->k + (int64_t)reals, .integers = p->integers[0]};
  }
  r.sides = greatest_of(p->m, p->n) * side_count(p);
  r.reals += side_count(p);
  return r;
}

static lapack_int apply_pseudo_inverse(const problem *p) {
  basis u = {p->left, p->m}, v = {p->right, p->n};
  if (p->transposed) {
    for (int64_t i = 0; i < p->m * p->k; i++) u.data[i] = conjugate(u.data[i]);
    for (int64_t i = 0; i < p->n * p->k; i++) v.data[i] = conjugate(v.data[i]);
    v = u;
    u = (basis){p->right, p->n};
  }
  const double *values = p->reals;
  lapack_int rank = 0;
  while (rank < p->k && values[rank] > values[0] * p->launch->attributes[0].real) rank++;
  scalar *weights = p->work;
  for (int64_t side = 0; side < side_count(p); side++) {
    scalar *x = (scalar *)p->sides + side * p->m;
    for (int64_t j = 0; j < rank; j++) weights[j] = dot(u.data + j * u.rows, x, u.rows) / values[j];
    memset(x, 0, (size_t)v.rows * sizeof *x);
    for (int64_t j = 0; j < rank; j++) add_multiple(x, weights[j], v.data + j * v.rows, v.rows);
  }
  return rank;
}

static bool solve_lstsq(const problem *p) {
  int64_t step = greatest_of(p->m, p->n), rows = p->transposed ? p->n : p->m, unknowns = p->transposed ? p->m : p->n;
  scalar *sides = p->sides;
  double *marks = p->reals + 2 * p->k;
  memset(sides, 0, (size_t)p->room.sides * sizeof *sides);
  read_sides(p, step);
  /* LAPACK scales all sides together, so one that is not finite would spoil the others. */
  for (int64_t side = 0; side < side_count(p); side++) {
    marks[side] = 0;
    for (int64_t i = 0; i < rows; i++) marks[side] += size_of(sides[side * step + i] * 0.0);
    if (isnan(marks[side])) memset(sides + side * step, 0, (size_t)step * sizeof *sides);
  }

  lapack_int rank = 0;
  if (p->blas != NULL) {
    if (!lapack_lstsq(p, p->work, (lapack_int)p->room.work, marks + side_count(p), &rank)) return false;
  } else {
    if (!small_svd(p)) return false;
    rank = apply_pseudo_inverse(p);
  }
  for (int64_t side = 0; side < side_count(p); side++) {
    for (int64_t i = 0; i < unknowns; i++) sides[side * step + i] /= p->unit + marks[side];
  }
  write_result(p, 0, by_columns(sides, step));
  write_result(p, 1, scaled(by_columns(p->reals, 1)));
  write_count(p, 2, rank);
  return true;
}
