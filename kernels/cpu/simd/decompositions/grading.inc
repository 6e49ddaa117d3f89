/* Graded matrices in lanes. `reals` has room for the sizes of the columns at its start, and ends with the swaps. */

/* Whether any lane is graded. The columns of the others are given equal sizes, so that they keep their order. */
static bool needs_ordering(const problem *p) {
  cell *a = p->a, *sizes = (cell *)p->reals, least;
  selection graded;
  FOR_VECTORS(g) least[g] = splat(INFINITY), graded[g] = (lane_mask){0};
  for (int64_t j = 0; j < p->n; j++) {
    cell size;
    FOR_VECTORS(g) size[g] = splat(0);
    for (int64_t i = 0; i < p->m; i++) FOR_VECTORS(g) size[g] = larger(size[g], magnitudes(a[j * p->m + i][g]));
    FOR_VECTORS(g) {
      graded[g] |= size[g] > (double)GRADED_RATIO * least[g];
      least[g] = select_lanes((size[g] > 0) & (size[g] < least[g]), size[g], least[g]);
      sizes[j][g] = size[g];
    }
  }
  if (!any_selected(graded)) return false;
  for (int64_t j = 0; j < p->n; j++) FOR_VECTORS(g) sizes[j][g] = zero_unless(graded[g], sizes[j][g]);
  return true;
}

static void put_in_order(const problem *p, bool with_rows) {
  int64_t m = p->m, n = p->n;
  cell *sizes = (cell *)p->reals, *swaps = sizes + 2 * n;
  for (int64_t j = 0; j + 1 < n; j++) {
    find_place_of_first(sizes, j, n, -1, swaps[j]);
    swap_columns(by_columns(sizes, 1), 1, n, j, swaps[j]);
    swap_columns(by_columns(p->a, m), m, n, j, swaps[j]);
    if (with_rows) swap_columns(transposed(by_columns(p->a, m)), n, n, j, swaps[j]);
  }
}

static void restore_order(const problem *p, cell *vectors) {
  int64_t n = p->n;
  cell *swaps = (cell *)p->reals + 2 * n;
  for (int64_t j = n - 2; j >= 0; j--) swap_columns(transposed(by_columns(vectors, n)), n, n, j, swaps[j]);
}
