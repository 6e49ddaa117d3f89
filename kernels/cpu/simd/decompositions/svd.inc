/* Singular value decompositions of matrices that are not wide, by Golub and Kahan's bidiagonal QR iteration, in lanes.
 * `left` holds u, `right` v, and `reals` starts with the singular values. */

static void reduce_to_bidiagonal(group *all, cell *diagonal, cell *off) {
  const problem *p = all->p;
  int64_t m = p->m, n = p->n;
  cell *a = p->a, *left_taus = p->work, *right_taus = left_taus + n, *rows = right_taus + n;
  for (int64_t j = 0; j < n; j++) {
    cell *column = a + j * m + j, *row = rows + j * n + j + 1;
    int64_t rest = n - j - 1;
    if (m - j > 1) {
      make_reflection(all, column, m - j, left_taus[j]);
      reflect_columns(column + m, m, m - j, rest, column, left_taus[j]);
    }
    for (int64_t i = 0; i < rest; i++) FOR_VECTORS(g) row[i][g] = column[(i + 1) * m][g];
    if (rest > 1) {
      make_reflection(all, row, rest, right_taus[j]);
      reflect_rows(column + m + 1, m, m - j - 1, rest, row, right_taus[j]);
    }
    FOR_VECTORS(g) diagonal[j][g] = column[0][g], off[j][g] = rest > 0 ? row[0][g] : splat(0);
  }
  if (!p->vectors) return;
  multiply_reflections(p->left, m, columns_of_u(p), a, left_taus, n, 0);
  multiply_reflections(p->right, n, n, rows, right_taus, n - 1, 1);
}

/* Clears the row of a zero in the chosen lanes, or its column if it is the last of their blocks. */
static void chase_from_zero(group *all, const blocks *b, cell *diagonal, cell *off, int64_t zero,
                            const selection chosen, basis vectors) {
  bool upwards = zero == b->last;
  int64_t step = upwards ? -1 : 1, behind = upwards ? -1 : 0, end = upwards ? b->first : b->last;
  cell stray;
  for (int g = 0; g < VECTORS; g++) {
    stray[g] = off[zero + behind][g];
    diagonal[zero][g] = zero_unless(~chosen[g], diagonal[zero][g]);
    off[zero + behind][g] = zero_unless(~chosen[g], stray[g]);
  }
  for (int64_t i = zero + step; i != end + step; i += step) {
    rotations r;
    for (int g = 0; g < VECTORS; g++) {
      lane_mask active = upwards ? chosen[g] & b->linked[i + 1][g] : chosen[g];
      make_rotation(all, &r, g, active, diagonal[i][g], stray[g]);
      diagonal[i][g] = select_lanes(active, r.length[g], diagonal[i][g]);
      if (i == end) continue;
      stray[g] = -r.sine[g] * off[i + behind][g];
      off[i + behind][g] *= r.cosine[g];
    }
    rotate_columns(vectors, i, zero, &r);
  }
}

/* Chases from the last negligible element on the diagonal of each block that has one, and takes those blocks out of
 * the coming step. Returns whether any block remains. */
static bool chase_from_zeros(group *all, blocks *b, cell *d, cell *e, basis u, basis v) {
  for (int64_t i = b->last; i >= b->first; i--) {
    const lane_mask *holding = b->linked[least_of(i + 1, b->last)];
    selection chosen;
    FOR_VECTORS(g) {
      doubles neighbours = magnitudes(e[i][g]) + (i > 0 ? magnitudes(e[i - 1][g]) : splat(0));
      chosen[g] = holding[g] & ~significant(magnitudes(d[i][g]), neighbours);
    }
    if (!any_selected(chosen)) continue;
    chase_from_zero(all, b, d, e, i, chosen, i == b->last ? v : u);
    for (int64_t j = b->first + 1; j <= b->last; j++) FOR_VECTORS(g) b->linked[j][g] &= ~chosen[g];
  }
  return any_selected(b->linked[b->last]);
}

/* The x and the bulge with which each block's step begins. */
INLINE void shifted_start(const blocks *b, cell *d, cell *e, cell x, cell bulge) {
  int64_t last = b->last;
  cell top_d, top_e;
  FOR_VECTORS(g) top_d[g] = d[last - 1][g], top_e[g] = e[last - 1][g];
  for (int64_t i = last - 2; i >= b->first; i--) {
    FOR_VECTORS(g) {
      top_d[g] = select_lanes(b->linked[i + 1][g], d[i][g], top_d[g]);
      top_e[g] = select_lanes(b->linked[i + 1][g], e[i][g], top_e[g]);
    }
  }
  cell scale;
  FOR_VECTORS(g) {
    scale[g] = 1 / (magnitudes(d[last][g]) + magnitudes(d[last - 1][g]) + magnitudes(e[last - 1][g]) +
                    magnitudes(top_d[g]) + magnitudes(top_e[g]));
  }
  cell half_gap, coupling;
  FOR_VECTORS(g) {
    doubles corner = d[last][g] * scale[g], before = d[last - 1][g] * scale[g], link = e[last - 1][g] * scale[g];
    doubles top = top_d[g] * scale[g];
    half_gap[g] = ((before + corner) * (before - corner) + link * link) / 2;
    coupling[g] = corner * link * corner * link;
    x[g] = (top + corner) * (top - corner);
    bulge[g] = top * (top_e[g] * scale[g]);
  }
  FOR_VECTORS(g) {
    doubles root = square_roots(half_gap[g] * half_gap[g] + coupling[g]);
    x[g] += zero_unless(coupling[g] != 0, coupling[g] / (half_gap[g] + with_sign_of(root, half_gap[g])));
  }
}

static void bidiagonal_step(group *all, const blocks *b, cell *d, cell *e, basis u, basis v) {
  cell x, bulge;
  shifted_start(b, d, e, x, bulge);
  for (int64_t i = b->first; i < b->last; i++) {
    const lane_mask *begun = b->linked[i], *active = b->linked[i + 1];
    rotations right, left;
    FOR_VECTORS(g) make_rotation(all, &right, g, active[g], x[g], bulge[g]);
    if (i > b->first) FOR_VECTORS(g) e[i - 1][g] = select_lanes(begun[g], right.length[g], e[i - 1][g]);
    FOR_VECTORS(g) {
      doubles cosine = right.cosine[g], sine = right.sine[g], upper = d[i][g], link = e[i][g], lower = d[i + 1][g];
      make_rotation(all, &left, g, active[g], cosine * upper + sine * link, sine * lower);
      e[i][g] = cosine * link - sine * upper;
      d[i + 1][g] = cosine * lower;
    }
    rotate_columns(v, i, i + 1, &right);
    FOR_VECTORS(g) {
      doubles cosine = left.cosine[g], sine = left.sine[g], link = e[i][g], lower = d[i + 1][g];
      d[i][g] = select_lanes(active[g], left.length[g], d[i][g]);
      e[i][g] = cosine * link + sine * lower;
      d[i + 1][g] = cosine * lower - sine * link;
      x[g] = select_lanes(active[g], e[i][g], x[g]);
      bulge[g] = select_lanes(active[g], sine * e[i + 1][g], bulge[g]);
      e[i + 1][g] *= cosine;
    }
    rotate_columns(u, i, i + 1, &left);
  }
}

static uint64_t svd_in_lanes(const problem *p, int count) {
  group all = {.p = p, .count = count};
  if (!read_group(&all, false)) return deferred_matrices(&all);
  int64_t n = p->n;
  cell *d = (cell *)p->reals, *e = d + n;
  basis u = {p->left, p->vectors ? p->m : 0}, v = {p->right, p->vectors ? n : 0};
  bool ordered = needs_ordering(p);
  if (ordered) put_in_order(p, false);
  reduce_to_bidiagonal(&all, d, e);
  blocks b;
  b.last = n - 1;
  for (int steps = 0; next_blocks(&all, &b, d, e, &steps);) {
    if (chase_from_zeros(&all, &b, d, e, u, v)) bidiagonal_step(&all, &b, d, e, u, v);
  }
  for (int64_t j = 0; j < n; j++) {
    cell sign;
    FOR_VECTORS(g) sign[g] = select_lanes(d[j][g] < 0, splat(-1), splat(1)), d[j][g] = magnitudes(d[j][g]);
    for (int64_t i = 0; i < v.rows; i++) FOR_VECTORS(g) v.data[j * n + i][g] *= sign[g];
  }
  sort_spectrum(d, n, -1, u, v);
  write_cells(&all, p->vectors ? 1 : 0, by_columns(d, 1));
  if (p->vectors) {
    if (ordered) restore_order(p, v.data);
    cell_matrix left = by_columns(u.data, p->m), right = by_columns(v.data, n);
    write_cells(&all, 0, p->transposed ? right : left);
    write_cells(&all, 2, transposed(p->transposed ? left : right));
  }
  return deferred_matrices(&all);
}
