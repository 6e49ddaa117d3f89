/* Eigenvalues of symmetric matrices, by the QR iteration on their tridiagonal forms, in lanes. `reals` starts with
 * them, and `left` holds the vectors. */

static void reduce_to_tridiagonal(group *all, cell *diagonal, cell *off) {
  const problem *p = all->p;
  int64_t n = p->n;
  cell *a = p->a, *taus = p->work;
  for (int64_t j = 0; j < n; j++) {
    cell *v = a + j * n + j + 1;
    int64_t rest = n - j - 1;
    if (rest > 1) {
      make_reflection(all, v, rest, taus[j]);
      reflect_rows(v + n, n, rest, rest, v, taus[j]);
      reflect_columns(v + n, n, rest, rest, v, taus[j]);
    }
    FOR_VECTORS(g) diagonal[j][g] = a[j * n + j][g], off[j][g] = rest > 0 ? v[0][g] : splat(0);
  }
  if (p->vectors) multiply_reflections(p->left, n, n, a, taus, n - 1, 1);
}

static void tridiagonal_step(group *all, const blocks *b, cell *d, cell *e, basis v) {
  int64_t last = b->last;
  cell shift, x, bulge;
  FOR_VECTORS(g) {
    doubles half_gap = (d[last - 1][g] - d[last][g]) / 2, link = e[last - 1][g];
    doubles squares = half_gap * half_gap + link * link;
    all->deferred[g] |= (squares <= MIN_SAFE_SQUARES) & b->linked[last][g];
    shift[g] = d[last][g] - link * (link / (half_gap + with_sign_of(square_roots(squares), half_gap)));
    x[g] = bulge[g] = splat(0);
  }
  for (int64_t i = b->first; i < last; i++) {
    const lane_mask *begun = b->linked[i], *active = b->linked[i + 1];
    rotations r;
    FOR_VECTORS(g) {
      make_rotation(all, &r, g, active[g], select_lanes(begun[g], x[g], d[i][g] - shift[g]),
                    select_lanes(begun[g], bulge[g], e[i][g]));
    }
    if (i > b->first) FOR_VECTORS(g) e[i - 1][g] = select_lanes(begun[g], r.length[g], e[i - 1][g]);
    FOR_VECTORS(g) {
      doubles cosine = r.cosine[g], sine = r.sine[g], upper = d[i][g], lower = d[i + 1][g];
      doubles link = e[i][g], next_link = e[i + 1][g], mixed = sine * (lower - upper) + 2 * cosine * link;
      d[i][g] = select_lanes(active[g], upper + sine * mixed, upper);
      d[i + 1][g] = lower - zero_unless(active[g], sine * mixed);
      x[g] = e[i][g] = cosine * mixed - link;
      bulge[g] = sine * next_link;
      e[i + 1][g] = cosine * next_link;
    }
    rotate_columns(v, i, i + 1, &r);
  }
}

static uint64_t eigh_in_lanes(const problem *p, int count) {
  group all = {.p = p, .count = count};
  if (!read_group(&all, true)) return deferred_matrices(&all);
  int64_t n = p->n;
  cell *d = (cell *)p->reals, *e = d + n;
  basis v = {p->left, p->vectors ? n : 0};
  bool ordered = needs_ordering(p);
  if (ordered) put_in_order(p, true);
  reduce_to_tridiagonal(&all, d, e);
  blocks b;
  b.last = n - 1;
  for (int steps = 0; next_blocks(&all, &b, d, e, &steps);) tridiagonal_step(&all, &b, d, e, v);
  sort_spectrum(d, n, 1, v, (basis){v.data, 0});
  if (ordered && p->vectors) restore_order(p, v.data);
  write_cells(&all, 0, by_columns(d, 1));
  if (p->vectors) write_cells(&all, 1, by_columns(v.data, n));
  return deferred_matrices(&all);
}
