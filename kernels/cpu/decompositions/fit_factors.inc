/* The factors through which least squares and the pseudo-inverse are solved: a = q r, for a matrix that is not wide.
 *
 * Householder's reflections lose no digits to columns of very different sizes, such as the powers in a polynomial fit,
 * as a singular value decomposition does. So that is used only to find the rank, and to solve if the rank is low. For
 * its sake the columns are put in order of decreasing size, which keeps the small singular values accurate. */

typedef struct fit {
  const problem *p; /* `a` holds r and the reflections */
  scalar *original; /* the copy with its columns in order, if it may be needed for refinement */
  scalar *taus;
  scalar *places; /* for each column, the index that it had before, as a number */
  scalar *square; /* room for a copy of r */
  scalar *spare;  /* room for two rows, and for refinement three columns */
  double *sizes;  /* of the columns */
  double *values; /* the singular values */
} fit;

/* Below this many sides, LAPACK's blocks of reflections cost more to set up than they save. */
enum { MANY_SIDES = 8 };

static int64_t place_of(const fit *f, int64_t column) { return (int64_t)creal(f->places[column]); }

static void order_columns(const fit *f) {
  const problem *p = f->p;
  for (int64_t j = 0; j < p->n; j++) f->places[j] = (double)j;
  measure_columns(p->launch, p->a, p->m, p->n, f->sizes);
  sort_spectrum(f->sizes, p->n, -1, (basis){p->a, p->m, p->launch}, (basis){f->places, 1, NULL});
}

static void lapack_apply_q(const problem *p, const scalar *taus, bool adjoint, scalar *x, int64_t count, scalar *work,
                           lapack_int work_size) {
  lapack_int m = (lapack_int)p->m;
  char operation = !adjoint ? 'N' : IS_COMPLEX ? 'C' : 'T';
  p->blas->LAPACK(dormqr, zunmqr)(LAPACK_COL_MAJOR, 'L', operation, m, (lapack_int)count, (lapack_int)p->n, p->a, m,
                                  taus, x, m, work, work_size);
}

/* Multiplies `count` columns by the square q, or by its adjoint. */
static void apply_q(const fit *f, bool adjoint, scalar *x, int64_t count) {
  const problem *p = f->p;
  int64_t m = p->m, n = p->n;
  if (p->blas != NULL && count >= MANY_SIDES) {
    if (!kernel_should_stop(p->launch))
      lapack_apply_q(p, f->taus, adjoint, x, count, p->work, (lapack_int)p->room.work);
    return;
  }
  FOR_UNTIL_STOPPED(p->launch, step, 0, n, m * count) {
    int64_t j = adjoint ? step : n - 1 - step;
    scalar tau = adjoint ? conjugate(f->taus[j]) : f->taus[j];
    reflect_columns(p->launch, x + j, m, m - j, count, (const scalar *)p->a + j * m + j, tau);
  }
}

/* Solves with r, or with its adjoint, in the first n rows of `count` columns. */
static void solve_with_r(const fit *f, bool adjoint, scalar *x, int64_t count) {
  const problem *p = f->p;
  const scalar *r = p->a;
  int64_t m = p->m, n = p->n;
  if (p->blas != NULL && count >= MANY_SIDES) {
    if (kernel_should_stop(p->launch)) return;
    enum CBLAS_TRANSPOSE operation = adjoint ? CblasConjTrans : CblasNoTrans;
#if IS_COMPLEX
    p->blas->cblas_ztrsm(CblasColMajor, CblasLeft, CblasUpper, operation, CblasNonUnit, (int)n, (int)count,
                         &(scalar){1}, r, (int)m, x, (int)m);
#else
    p->blas->cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, operation, CblasNonUnit, (int)n, (int)count, 1, r,
                         (int)m, x, (int)m);
#endif
    return;
  }
  /* The diagonal of r is real. */
  FOR_UNTIL_STOPPED(p->launch, side, 0, count, n * n) {
    scalar *y = x + side * m;
    for (int64_t j = 0; adjoint && j < n; j++) y[j] = (y[j] - dot(r + j * m, y, j)) / creal(r[j * m + j]);
    for (int64_t j = n - 1; !adjoint && j >= 0; j--) {
      y[j] /= creal(r[j * m + j]);
      add_multiple(y, -y[j], r + j * m, j);
    }
  }
}

/* The problem of decomposing what is in `square`, with the same buffers. */
static problem square_problem(const problem *p, scalar *square, bool vectors) {
  problem inner = *p;
  inner.a = square;
  inner.m = p->n;
  inner.vectors = vectors;
  return inner;
}

/* Copies r, or its adjoint, to `square`. */
static void copy_r(const fit *f, bool adjoint) {
  const problem *p = f->p;
  const scalar *r = p->a;
  int64_t n = p->n;
  FOR_UNTIL_STOPPED(p->launch, j, 0, n, n) {
    for (int64_t i = 0; i < n; i++) {
      scalar element = i <= j ? r[j * p->m + i] : 0;
      f->square[adjoint ? i * n + j : j * n + i] = adjoint ? conjugate(element) : element;
    }
  }
}

/* Leaves the singular values of r at the start of `reals`, after giving each column a length of 1 if `equilibrated`. */
static bool find_values_of_r(const fit *f, bool equilibrated) {
  const problem *p = f->p;
  problem inner = square_problem(p, f->square, false);
  copy_r(f, false);
  FOR_UNTIL_STOPPED(p->launch, j, 0, equilibrated ? p->n : 0, p->n) {
    scalar *column = f->square + j * p->n;
    double length = sqrt(sum_of_squares(column, j + 1));
    for (int64_t i = 0; i <= j; i++) column[i] /= length;
  }
  if (p->blas == NULL) return own_svd(&inner);
  return !kernel_should_stop(p->launch) && lapack_svd(&inner, p->work, (lapack_int)p->room.work);
}

/* A singular value counts if it exceeds the largest times `rcond`. But rounding the matrix has changed each column in
 * proportion to its own size. So if the columns pass that test once each has a length of 1, the small values are due to
 * their sizes and are no noise, and then `graded_rcond` is enough. */
typedef struct cutoffs {
  double rcond, graded_rcond;
} cutoffs;

typedef enum rank_finding { FULL_RANK, LOW_RANK, NO_CONVERGENCE } rank_finding;

/* If the rank is full, this has set `values`. */
static rank_finding find_rank(const fit *f, cutoffs c) {
  const problem *p = f->p;
  int64_t n = p->n;
  /* The diagonal of r lies between the extreme singular values, and often shows a low rank without them. */
  double least = INFINITY, greatest = 0;
  for (int64_t j = 0; j < n; j++) {
    double size = size_of(((const scalar *)p->a)[j * p->m + j]);
    least = size < least ? size : least;
    greatest = larger(greatest, size);
  }
  if (least == 0 || !(least > greatest * c.rcond || least > greatest * c.graded_rcond)) return LOW_RANK;

  if (!find_values_of_r(f, false)) return NO_CONVERGENCE;
  memcpy(f->values, p->reals, (size_t)n * sizeof *f->values);
  if (f->values[n - 1] > f->values[0] * c.rcond) return FULL_RANK;
  if (!(f->values[n - 1] > f->values[0] * c.graded_rcond)) return LOW_RANK;
  if (!find_values_of_r(f, true)) return NO_CONVERGENCE;
  return p->reals[n - 1] > p->reals[0] * c.rcond ? FULL_RANK : LOW_RANK;
}
