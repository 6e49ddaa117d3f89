/* Graded matrices, whose columns differ greatly in size. The reductions and iterations of eigh and svd keep the small
 * values of such a matrix accurate only if its large columns come first. `reals` has room for the sizes at its start,
 * and ends with the column that each step of the ordering swapped in. */

INLINE void measure_columns(const mt_launch *launch, const scalar *a, int64_t rows, int64_t columns, double *sizes) {
  FOR_UNTIL_STOPPED(launch, j, 0, columns, rows) {
    double size = 0;
    FOR_UNTIL_STOPPED(launch, i, 0, rows, 1) size = larger(size, size_of(a[j * rows + i]));
    sizes[j] = size;
  }
}

/* Whether a column that is not zero comes before a much larger one. */
static bool needs_ordering(const problem *p) {
  double *sizes = p->reals, least = INFINITY;
  if (p->m * p->n <= PIECE_ELEMENTS) {
    measure_columns(NULL, p->a, p->m, p->n, sizes);
  } else {
    measure_columns(p->launch, p->a, p->m, p->n, sizes);
  }
  for (int64_t j = 0; j < p->n; j++) {
    if (sizes[j] > GRADED_RATIO * least) return true;
    least = sizes[j] > 0 && sizes[j] < least ? sizes[j] : least;
  }
  return false;
}

/* Puts the columns in order of the sizes that needs_ordering found, and the rows too if `with_rows`. */
static void put_in_order(const problem *p, bool with_rows) {
  int64_t m = p->m, n = p->n;
  double *sizes = p->reals, *swaps = sizes + 2 * n;
  scalar *a = p->a;
  for (int64_t j = 0; j < n; j++) {
    int64_t best = place_of_first(sizes, j, n, -1);
    swaps[j] = (double)best;
    sizes[best] = sizes[j];
    if (best == j || is_stopped(p)) continue;
    swap_columns((basis){a, m, p->launch}, j, best);
    if (with_rows) swap_vectors(a + j, a + best, n, m);
  }
}

/* Undoes those swaps in the rows of a square matrix of vectors. */
static void restore_order(const problem *p, scalar *vectors) {
  int64_t n = p->n;
  const double *swaps = p->reals + 2 * n;
  for (int64_t j = n - 1; j >= 0 && !is_stopped(p); j--) swap_vectors(vectors + j, vectors + (int64_t)swaps[j], n, n);
}
