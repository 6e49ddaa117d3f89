/* QR by Householder reflections, in lanes. `left` holds q, and `right` the taus. */

static uint64_t qr_in_lanes(const problem *p, int count) {
  group all = {.p = p, .count = count};
  if (!read_group(&all, false)) return deferred_matrices(&all);
  cell *a = p->a, *q = p->left, *taus = p->right;
  int64_t m = p->m, reflections = least_of(p->n, m - 1);
  for (int64_t j = 0; j < reflections; j++) {
    cell *v = a + j * m + j;
    make_reflection(&all, v, m - j, taus[j]);
    reflect_columns(v + m, m, m - j, p->n - j - 1, v, taus[j]);
  }
  multiply_reflections(q, m, columns_of_q(p), a, taus, reflections, 0);
  for (int64_t j = 0; j < reflections; j++) {
    for (int64_t i = j + 1; i < m; i++) FOR_VECTORS(g) a[j * m + i][g] = splat(0);
  }
  write_cells(&all, 0, by_columns(q, m));
  write_cells(&all, 1, by_columns(a, m));
  return deferred_matrices(&all);
}
