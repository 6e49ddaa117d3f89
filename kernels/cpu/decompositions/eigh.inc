/* Eigenvalues of a Hermitian matrix, by the QR iteration on its tridiagonal form. `reals` starts with them. The vectors
 * are in `left`, or from LAPACK in place of the matrix. */

static bool lapack_eigh(const problem *p, scalar *work, double *reals, lapack_int *integers, room sizes) {
  (void)reals;
  lapack_int n = (lapack_int)p->n;
  return p->blas->LAPACK(dsyevd, zheevd)(LAPACK_COL_MAJOR, p->vectors ? 'V' : 'N', 'L', n, p->a, n, p->reals, work,
                                         (lapack_int)sizes.work IF_COMPLEX(reals, (lapack_int)(sizes.reals - n)),
                                         integers, (lapack_int)sizes.integers) == 0;
}

static room measure_eigh(const problem *p) {
  int64_t n = p->n;
  if (p->blas == NULL) return (room){.left = p->vectors ? n * n : 0, .work = 2 * n, .reals = 3 * n};
  scalar work = 0;
  double reals = 0;
  lapack_int integers = 0;
  lapack_eigh(p, &work, &reals, &integers, (room){.work = -1, .reals = n - 1, .integers = -1});
  /* What LAPACK asks for leaves too little for the blocked product with its reflections. */
  return (room){.work = (int64_t)creal(work) + 64 * (n + 65), .reals = n + (int64_t)reals, .integers = integers};
}

/* One step on a block, with Wilkinson's shift. */
static void tridiagonal_step(double *d, double *e, int64_t first, int64_t last, basis v) {
  double half_gap = (d[last - 1] - d[last]) / 2, link = e[last - 1];
  double shift = d[last] - link * (link / (half_gap + copysign(make_rotation(half_gap, link).length, half_gap)));
  double x = d[first] - shift, bulge = e[first];
  for (int64_t i = first; i < last; i++) {
    rotation r = make_rotation(x, bulge);
    if (i > first) e[i - 1] = r.length;
    double mixed = r.sine * (d[i + 1] - d[i]) + 2 * r.cosine * e[i];
    d[i] += r.sine * mixed;
    d[i + 1] -= r.sine * mixed;
    x = e[i] = r.cosine * mixed - e[i];
    bulge = r.sine * e[i + 1];
    e[i + 1] *= r.cosine;
    rotate_columns(v, i, i + 1, r);
  }
}

static bool own_eigh(const problem *p) {
  int64_t n = p->n;
  scalar *a = p->a;
  double *d = p->reals, *e = d + n, floor = DBL_MIN;
  basis v = {p->vectors ? p->left : NULL, n, p->launch};
  bool ordered = needs_ordering(p);
  if (ordered) put_in_order(p, true);
  reduce_to_hessenberg(p, v.data, true);
  for (int64_t j = 0; j < n; j++) {
    d[j] = creal(a[j * n + j]);
    e[j] = j + 1 < n ? creal(a[j * n + j + 1]) : 0;
  }
  for (int64_t last = n - 1, steps = 0; last > 0;) {
    if (is_stopped(p)) return false;
    int64_t first = start_of_block(d, e, last, floor);
    if (first == last) {
      last--;
      continue;
    }
    if (++steps == PATIENT_STEPS * n) floor = floor_beside(d, 2 * n);
    if (steps > MAX_STEPS * n) return false;
    tridiagonal_step(d, e, first, last, v);
  }
  sort_spectrum(d, n, 1, v, (basis){NULL, 0, NULL});
  if (ordered && p->vectors) restore_order(p, v.data);
  return true;
}

static bool solve_eigh(const problem *p) {
  if (!(p->blas != NULL ? lapack_eigh(p, p->work, p->reals + p->n, p->integers, p->room) : own_eigh(p))) return false;
  write_result(p, 0, scaled(by_columns(p->reals, 1)));
  if (p->vectors) write_result(p, 1, by_columns(p->blas != NULL ? p->a : p->left, p->n));
  return true;
}
