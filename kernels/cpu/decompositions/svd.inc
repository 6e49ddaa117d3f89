/* The singular value decomposition of a matrix that is not wide, by Golub and Kahan's bidiagonal QR iteration.
 * `left` holds u, `right` v (from LAPACK, its adjoint), and `reals` starts with the singular values. */

static bool lapack_svd(const problem *p, scalar *work, lapack_int work_size) {
  lapack_int m = (lapack_int)p->m, n = (lapack_int)p->n;
  char job = !p->vectors ? 'N' : columns_of_u(p) > p->n ? 'A' : 'S';
  return p->blas->LAPACK(dgesdd, zgesdd)(LAPACK_COL_MAJOR, job, m, n, p->a, m, p->reals, p->left, m, p->right, n, work,
                                         work_size IF_COMPLEX(p->reals + (work_size < 0 ? 0 : n)), p->integers) == 0;
}

static room measure_svd(const problem *p) {
  int64_t m = p->m, n = p->n;
  room r = {.left = m * columns_of_u(p), .right = p->vectors ? n * n : 0, .work = m + 2 * n + n * n, .reals = 3 * n};
  if (p->blas == NULL) return r;
  scalar size = 0;
  lapack_svd(p, &size, -1);
  r.work = (int64_t)creal(size);
  r.integers = 8 * n;
  /* With vectors, a matrix that is much taller than wide is first made square, and needs the least. */
  if (IS_COMPLEX) r.reals = n + n * (!p->vectors ? 7 : m >= 2 * n ? 5 * n + 7 : 2 * m + 3 * n + 7);
  return r;
}

/* a = u b v^H, where b is real, with one band above its diagonal. */
static void reduce_to_bidiagonal(const problem *p, double *diagonal, double *off) {
  int64_t m = p->m, n = p->n;
  scalar *a = p->a, *left_taus = p->work, *right_taus = left_taus + n, *rows = right_taus + n, *work = rows + n * n;
  for (int64_t j = 0; j < n; j++) {
    if (is_stopped(p)) return;
    scalar *column = a + j * m + j, *row = rows + j * n + j + 1;
    int64_t rest = n - j - 1;
    left_taus[j] = make_reflection(p->launch, column, m - j);
    diagonal[j] = creal(column[0]);
    off[j] = 0;
    if (rest == 0) break;
    reflect_columns(p->launch, column + m, m, m - j, rest, column, conjugate(left_taus[j]));
    for (int64_t i = 0; i < rest; i++) row[i] = conjugate(column[(i + 1) * m]);
    right_taus[j] = make_reflection(NULL, row, rest);
    off[j] = creal(row[0]);
    FOR_PIECES(p->launch, top, bottom, 1, m - j, 1) {
      reflect_rows(column + m + top, m, bottom - top, rest, row, right_taus[j], work);
    }
  }
  if (!p->vectors) return;
  multiply_reflections(p->launch, p->left, m, columns_of_u(p), a, left_taus, n, 0);
  multiply_reflections(p->launch, p->right, n, n, rows, right_taus, n - 1, 1);
}

/* With a zero at `zero` on the diagonal, rotations clear what is left of its row or column, up to row `end`. */
static void chase_from_zero(double *diagonal, double *off, int64_t zero, int64_t end, basis b) {
  int step = end > zero ? 1 : -1, behind = end > zero ? 0 : -1;
  double stray = off[zero + behind];
  diagonal[zero] = off[zero + behind] = 0;
  for (int64_t i = zero + step; i != end + step; i += step) {
    rotation r = make_rotation(diagonal[i], stray);
    diagonal[i] = r.length;
    rotate_columns(b, i, zero, r);
    if (i == end) break;
    stray = -r.sine * off[i + behind];
    off[i + behind] *= r.cosine;
  }
}

/* One step of the QR iteration on b^T b, done on b itself, shifted by an eigenvalue of the block's last two rows. */
static void bidiagonal_step(double *d, double *e, int64_t first, int64_t last, basis u, basis v) {
  double scale = 1 / (fabs(d[last]) + fabs(d[last - 1]) + fabs(e[last - 1]) + fabs(d[first]) + fabs(e[first]));
  double corner = d[last] * scale, before = d[last - 1] * scale, link = e[last - 1] * scale, top = d[first] * scale;
  double half_gap = ((before + corner) * (before - corner) + link * link) / 2, coupling = corner * link * corner * link;
  double shift = coupling == 0 ? 0 : coupling / (half_gap + copysign(sqrt(half_gap * half_gap + coupling), half_gap));
  double x = (top + corner) * (top - corner) + shift, bulge = top * (e[first] * scale);
  for (int64_t i = first; i < last; i++) {
    rotation r = make_rotation(x, bulge);
    if (i > first) e[i - 1] = r.length;
    x = r.cosine * d[i] + r.sine * e[i];
    e[i] = r.cosine * e[i] - r.sine * d[i];
    bulge = r.sine * d[i + 1];
    d[i + 1] *= r.cosine;
    rotate_columns(v, i, i + 1, r);

    r = make_rotation(x, bulge);
    d[i] = r.length;
    x = r.cosine * e[i] + r.sine * d[i + 1];
    d[i + 1] = r.cosine * d[i + 1] - r.sine * e[i];
    bulge = r.sine * e[i + 1];
    e[i + 1] *= r.cosine;
    rotate_columns(u, i, i + 1, r);
  }
  e[last - 1] = x;
}

static bool own_svd(const problem *p) {
  int64_t n = p->n;
  double *d = p->reals, *e = d + n, floor = DBL_MIN;
  basis u = {p->vectors ? p->left : NULL, p->m, p->launch}, v = {p->vectors ? p->right : NULL, n, NULL};
  reduce_to_bidiagonal(p, d, e);
  for (int64_t last = n - 1, steps = 0; last > 0;) {
    if (is_stopped(p)) return false;
    int64_t first = start_of_block(d, e, last, floor), zero = last;
    if (first == last) {
      last--;
      continue;
    }
    if (++steps == PATIENT_STEPS * n) floor = floor_beside(d, 2 * n);
    if (steps > MAX_STEPS * n) return false;
    while (zero >= first && !negligible(fabs(d[zero]), fabs(e[zero]) + (zero > 0 ? fabs(e[zero - 1]) : 0), floor))
      zero--;
    if (zero < first) {
      bidiagonal_step(d, e, first, last, u, v);
    } else {
      chase_from_zero(d, e, zero, zero == last ? first : last, zero == last ? v : u);
    }
  }
  for (int64_t j = 0; j < n; j++) {
    for (int64_t i = 0; p->vectors && d[j] < 0 && i < n; i++) v.data[j * n + i] *= -1;
    d[j] = fabs(d[j]);
  }
  sort_spectrum(d, n, -1, u, v);
  return true;
}

static source transposed(source from) {
  return (source){from.data, from.column_step, from.row_step, from.conjugated, from.scaled};
}

static bool solve_svd(const problem *p) {
  bool ordered = p->blas == NULL && needs_ordering(p);
  if (ordered) put_in_order(p, false);
  if (!(p->blas != NULL ? lapack_svd(p, p->work, (lapack_int)p->room.work) : own_svd(p))) return false;
  write_result(p, p->vectors ? 1 : 0, scaled(by_columns(p->reals, 1)));
  if (!p->vectors) return true;
  if (ordered) restore_order(p, p->right);
  source u = by_columns(p->left, p->m), vh = by_columns(p->right, p->n);
  if (p->blas == NULL) {
    vh = transposed(vh);
    vh.conjugated = true;
  }
  write_result(p, 0, p->transposed ? transposed(vh) : u);
  write_result(p, 2, p->transposed ? transposed(u) : vh);
  return true;
}
