/* Elimination on LANES matrices at once, with partial pivoting by selection: each row in turn changes places with the
 * pivot's row in the lanes where it has the larger element. Each function gives the lanes whose results pass the fast
 * tests of scalar/careful.h.
 *
 * It is included with CELL, NAME(x), and the largest order MAX_N. EACH comes before the loops that are unrolled for a
 * tiny order, and EACH_IN_ROW before those that are for any order that is a constant. */

INLINE void NAME(column_norms)(int n, const CELL *a, doubles *norms) {
  EACH for (int j = 0; j < n; j++) {
    doubles sum = splat(FAST_FLOOR);
    EACH for (int i = 0; i < n; i++) sum = cell_add_square(sum, a[i * n + j]);
    norms[j] = sum;
  }
}

/* The product of the pivots so far, with what decides whether it can be trusted. */
typedef struct NAME(pivots) {
  CELL product;
  lane_mask odd, safe;
} NAME(pivots);

INLINE NAME(pivots) NAME(no_pivots)(int n, const doubles *norms) {
  doubles sum = splat(0);
  EACH for (int j = 0; j < n; j++) sum += norms[j];
  NAME(pivots) pivots = {.safe = sum < square_range(n)};
  pivots.product = cell_from(pivots.product, splat(1));
  return pivots;
}

INLINE void NAME(count_pivot)(int n, NAME(pivots) * pivots, CELL pivot, doubles norm) {
  pivots->product = cell_multiply(pivots->product, pivot);
  pivots->safe &= cell_add_square(splat(-1 / square_range(n)), pivot) > norm * FAST_PIVOT;
}

INLINE CELL NAME(signed_product)(const NAME(pivots) * pivots) {
  return cell_scale(pivots->product, (doubles)((lane_mask)splat(1) | (pivots->odd & INT64_MIN)));
}

/* Leaves the pivot's row in `row`, the pivot in its place in `a`, and the swaps in swaps[k + 1] and after. */
INLINE void NAME(choose_pivot)(int n, CELL *a, int k, CELL *row, lane_mask *swaps, NAME(pivots) * pivots) {
  EACH_IN_ROW for (int j = 0; j < n; j++) row[j] = a[k * n + j];
  CELL pivot = a[k * n + k];
  EACH for (int i = k + 1; i < n; i++) {
    CELL candidate = a[i * n + k];
    lane_mask larger = swaps[i] = cell_size(candidate) > cell_size(pivot);
    pivots->odd ^= larger;
    cell_swap_where(larger, &pivot, &candidate);
    EACH_IN_ROW for (int j = 0; j < n; j++) cell_swap_where(larger, &row[j], &a[i * n + j]);
  }
  a[k * n + k] = pivot;
}

/* Gauss and Jordan's method, in place. */
INLINE lane_mask NAME(invert)(int n, CELL *a, NAME(pivots) * pivots) {
  doubles norms[MAX_N];
  lane_mask swaps[MAX_N * MAX_N];
  NAME(column_norms)(n, a, norms);
  *pivots = NAME(no_pivots)(n, norms);
  EACH for (int k = 0; k < n; k++) {
    CELL row[MAX_N];
    NAME(choose_pivot)(n, a, k, row, swaps + k * n, pivots);
    NAME(count_pivot)(n, pivots, a[k * n + k], norms[k]);
    CELL reciprocal = cell_reciprocal(a[k * n + k]), zero = cell_from(reciprocal, splat(0));
    EACH_IN_ROW for (int j = 0; j < n; j++) a[k * n + j] = row[j] = cell_multiply(row[j], reciprocal);
    a[k * n + k] = reciprocal;
    EACH for (int i = 0; i < n; i++) {
      if (i == k) continue;
      CELL multiplier = a[i * n + k];
      EACH_IN_ROW for (int j = 0; j < n; j++) a[i * n + j] = cell_less_product(a[i * n + j], multiplier, row[j]);
      a[i * n + k] = cell_less_product(zero, multiplier, reciprocal);
    }
  }
  doubles condition = splat(0);
  EACH for (int i = 0; i < n; i++) {
    doubles sum = splat(FAST_FLOOR);
    EACH_IN_ROW for (int j = 0; j < n; j++) sum = cell_add_square(sum, a[i * n + j]);
    condition = add_product(condition, sum, norms[i]);
  }
  /* Swapping the rows of a matrix swaps the columns of its inverse. */
  EACH for (int k = n - 2; k >= 0; k--) {
    CELL column[MAX_N];
    EACH_IN_ROW for (int i = 0; i < n; i++) column[i] = a[i * n + k];
    EACH for (int j = n - 1; j > k; j--) {
      EACH_IN_ROW for (int i = 0; i < n; i++) cell_swap_where(swaps[k * n + j], &column[i], &a[i * n + j]);
    }
    EACH_IN_ROW for (int i = 0; i < n; i++) a[i * n + k] = column[i];
  }
  return condition < FAST_LIMIT;
}

/* Leaves the multipliers below the diagonal, unmoved by later swaps, and on it the reciprocals of the pivots. */
INLINE NAME(pivots) NAME(factor)(int n, CELL *a, doubles *norms, lane_mask *swaps) {
  NAME(column_norms)(n, a, norms);
  NAME(pivots) pivots = NAME(no_pivots)(n, norms);
  EACH for (int k = 0; k < n; k++) {
    CELL *row = a + k * n;
    EACH for (int i = k + 1; i < n; i++) {
      lane_mask larger = swaps[k * n + i] = cell_size(a[i * n + k]) > cell_size(row[k]);
      pivots.odd ^= larger;
      EACH for (int j = k; j < n; j++) cell_swap_where(larger, &row[j], &a[i * n + j]);
    }
    NAME(count_pivot)(n, &pivots, row[k], norms[k]);
    row[k] = cell_reciprocal(row[k]);
    EACH for (int i = k + 1; i < n; i++) {
      CELL multiplier = a[i * n + k] = cell_multiply(a[i * n + k], row[k]);
      EACH for (int j = k + 1; j < n; j++) a[i * n + j] = cell_less_product(a[i * n + j], multiplier, row[j]);
    }
  }
  return pivots;
}

/* Copies a column of `b`, which has `sides` of them. */
INLINE lane_mask NAME(take_side)(int n, int sides, const CELL *b, CELL *x) {
  doubles sum = splat(0);
  EACH for (int i = 0; i < n; i++) x[i] = b[i * sides], sum += cell_size(x[i]);
  return (sum < FAST_RANGE) & ((sum > 1 / FAST_RANGE) | (sum == 0));
}

/* From what `factor` has left. */
INLINE lane_mask NAME(substitute)(int n, const CELL *a, const doubles *norms, const lane_mask *swaps, int sides, CELL *b) {
  doubles bounds[MAX_N], condition = splat(0);
  /* Substituting with magnitudes bounds the rows of the inverse. Row i of L's inverse sums to about 2^i at most. */
  EACH for (int i = n - 1; i >= 0; i--) {
    doubles sum = splat((double)(1 << i));
    EACH for (int j = i + 1; j < n; j++) sum = add_product(sum, cell_size(a[i * n + j]), bounds[j]);
    bounds[i] = sum * cell_size(a[i * n + i]);
    condition = add_product(condition, add_product(splat(FAST_FLOOR), bounds[i], bounds[i]), norms[i]);
  }
  lane_mask trusted = condition < FAST_LIMIT;
  for (int side = 0; side < sides; side++) {
    CELL x[MAX_N];
    trusted &= NAME(take_side)(n, sides, b + side, x);
    EACH for (int k = 0; k < n; k++) {
      CELL head = x[k];
      EACH for (int i = k + 1; i < n; i++) cell_swap_where(swaps[k * n + i], &head, &x[i]);
      EACH for (int i = k + 1; i < n; i++) x[i] = cell_less_product(x[i], a[i * n + k], head);
      x[k] = head;
    }
    EACH for (int k = n - 1; k >= 0; k--) {
      CELL solved = b[k * sides + side] = cell_multiply(x[k], a[k * n + k]);
      EACH for (int i = 0; i < k; i++) x[i] = cell_less_product(x[i], a[i * n + k], solved);
    }
  }
  return trusted;
}

/* Solves for `b`; or, with no sides, leaves the determinant in a[0]. */
INLINE lane_mask NAME(eliminate)(int n, CELL *a, int sides, CELL *b) {
  doubles norms[MAX_N];
  lane_mask swaps[MAX_N * MAX_N];
  NAME(pivots) pivots = NAME(factor)(n, a, norms, swaps);
  if (sides > 0) return NAME(substitute)(n, a, norms, swaps, sides, b);
  a[0] = NAME(signed_product)(&pivots);
  return pivots.safe;
}

INLINE lane_mask NAME(solve_triangular)(int n, CELL *a, bool lower, bool unit_diagonal, int sides, CELL *b) {
  lane_mask trusted = ~(lane_mask){0};
  for (int i = 0; i < n; i++) {
    CELL pivot = unit_diagonal ? cell_from(a[0], splat(1)) : a[i * n + i];
    trusted &= (cell_size(pivot) > 1 / FAST_RANGE) & (cell_size(pivot) < FAST_RANGE);
    a[i * n + i] = cell_reciprocal(pivot);
  }
  for (int side = 0; side < sides; side++) {
    CELL x[MAX_N];
    trusted &= NAME(take_side)(n, sides, b + side, x);
    for (int step = 0; step < n; step++) {
      int k = lower ? step : n - 1 - step;
      CELL solved = b[k * sides + side] = cell_multiply(x[k], a[k * n + k]);
      trusted &= cell_size(solved) < HUGE_VAL;
      for (int i = lower ? k + 1 : 0; i < (lower ? n : k); i++) x[i] = cell_less_product(x[i], a[i * n + k], solved);
    }
  }
  return trusted;
}

/* The test bounds the inverse of the factor, for the matrix scaled to a diagonal of ones. */
INLINE lane_mask NAME(cholesky)(int n, CELL *a, lane_mask *positive) {
  doubles reciprocals[MAX_N], bounds[MAX_N], condition = splat(0);
  *positive = ~(lane_mask){0};
  EACH for (int i = 0; i < n; i++) {
    CELL *row = a + i * n;
    doubles diagonal = cell_real(row[i]), squares = splat(0), bound = square_roots(diagonal);
    EACH for (int j = 0; j < i; j++) {
      CELL sum = row[j];
      EACH for (int k = 0; k < j; k++) sum = cell_less_product(sum, row[k], cell_conjugate(a[j * n + k]));
      row[j] = cell_scale(sum, reciprocals[j]);
      a[j * n + i] = cell_from(sum, splat(0));
      squares = cell_add_square(squares, row[j]);
      bound = add_product(bound, cell_size(row[j]), bounds[j]);
    }
    *positive &= diagonal > squares;
    doubles root = square_roots(diagonal - squares);
    row[i] = cell_from(row[i], root);
    reciprocals[i] = 1 / root;
    bounds[i] = bound * reciprocals[i];
    condition += bounds[i];
  }
  return (condition * condition) * (condition * condition) < FAST_LIMIT;
}

/* The result takes the place of `b` if there is one, and else of `a`. */
INLINE lane_mask NAME(compute)(const matrix_job *job, int n, CELL *a, CELL *b, lane_mask *positive) {
  switch (job->task) {
  case TASK_DET:
  case TASK_SOLVE: return NAME(eliminate)(n, a, (int)job->k, b);
  case TASK_TRIANGULAR: return NAME(solve_triangular)(n, a, job->lower, job->unit_diagonal, (int)job->k, b);
  case TASK_CHOLESKY: return NAME(cholesky)(n, a, positive);
  default: break;
  }
  NAME(pivots) pivots;
  lane_mask trusted = NAME(invert)(n, a, &pivots);
  if (job->task == TASK_INVERSE) return trusted;
  CELL det = NAME(signed_product)(&pivots);
  EACH for (int i = 0; i < n; i++) {
    EACH for (int j = 0; j <= i; j++) {
      CELL held = a[i * n + j];
      a[i * n + j] = cell_multiply(a[j * n + i], det);
      a[j * n + i] = cell_multiply(held, det);
    }
  }
  return trusted & pivots.safe;
}

#undef CELL
#undef NAME
#undef MAX_N
#undef EACH
#undef EACH_IN_ROW
