/* Elimination on LANES matrices at once, with partial pivoting by selection: each row in turn changes places with the
 * pivot's row in the lanes where it has the larger element. A result comes with the lanes that pass the fast tests of
 * scalar/robust.h.
 *
 * It is included with CELL, NAME(x), the largest order MAX_N, and TINY, which says that the order will be a constant
 * and that every loop is to be unrolled. Otherwise only the work on one column is, which keeps that column in
 * registers. The same code then serves any order, whose rows are the last n of MAX_N: those before `first` are skipped.
 */

#if TINY
#define EACH UNROLLED
#define STEP INLINE
#else
#define EACH
#define STEP __attribute__((noinline)) static
#endif

/* The product of the pivots so far, with what decides whether it can be trusted. */
typedef struct NAME(pivots) {
  CELL product;
  lane_choice odd;
  lane_mask safe;
} NAME(pivots);

INLINE NAME(pivots) NAME(no_pivots)(void) {
  NAME(pivots) pivots = {.safe = ~(lane_mask){0}};
  pivots.product = cell_from(pivots.product, splat(1));
  return pivots;
}

INLINE void NAME(count_pivot)(double range, NAME(pivots) * pivots, CELL pivot, doubles norm) {
  pivots->product = cell_multiply(pivots->product, pivot);
  pivots->safe &= (cell_add_square(splat(-1 / range), pivot) > norm * FAST_PIVOT) & (norm < range);
}

INLINE CELL NAME(signed_product)(const NAME(pivots) * pivots) {
  return cell_scale(pivots->product, choose(pivots->odd, splat(-1), splat(1)));
}

INLINE lane_mask NAME(test_inverse)(int n, const CELL *inverse, const doubles *norms) {
  condition_sums sums = {0};
  EACH for (int i = 0; i < n; i++) {
    doubles sum = splat(FAST_FLOOR);
    EACH for (int j = 0; j < n; j++) sum = cell_add_square(sum, inverse[i * n + j]);
    sums = add_to_condition(i == 0, sums, norms[i], sum);
  }
  return condition_passes(sums);
}

typedef struct NAME(factors) {
  /* By columns: U, with the reciprocals of the pivots, and below it the multipliers, unmoved by later swaps. */
  CELL columns[MAX_N][MAX_N];
  lane_choice swaps[MAX_N][MAX_N]; /* of each row with the pivot's, for each column */
  doubles norms[MAX_N];
  NAME(pivots) pivots;
  lane_mask stable;   /* passes the test of growth */
  lanes_ahead *ahead; /* for orders above MAX_TINY_ORDER */
} NAME(factors);

INLINE void NAME(apply_swaps)(const NAME(factors) * f, int k, CELL *x) {
  UNROLLED for (int i = k + 1; i < MAX_N; i++) cell_swap_chosen(f->swaps[k][i], &x[k], &x[i]);
}

INLINE void NAME(apply_multipliers)(const NAME(factors) * f, int k, CELL *x) {
  UNROLLED for (int i = k + 1; i < MAX_N; i++) x[i] = cell_less_product(x[i], f->columns[k][i], x[k]);
}

/* Takes a column through step k of the elimination. */
INLINE void NAME(apply_step)(const NAME(factors) * f, int k, CELL *x) {
  NAME(apply_swaps)(f, k, x);
  NAME(apply_multipliers)(f, k, x);
}

/* Makes step k from its column, which has been through the steps before it. */
INLINE void NAME(make_step)(NAME(factors) * f, int k, CELL *x, double range) {
  doubles largest = cell_size(x[k]);
  UNROLLED for (int i = k + 1; i < MAX_N; i++) {
    lane_choice larger = f->swaps[k][i] = where_greater(cell_size(x[i]), largest);
    largest = greater_or_second(cell_size(x[i]), largest);
    f->pivots.odd ^= larger;
    cell_swap_chosen(larger, &x[k], &x[i]);
  }
  NAME(count_pivot)(range, &f->pivots, x[k], f->norms[k]);
  CELL reciprocal = f->columns[k][k] = cell_reciprocal(x[k]);
  UNROLLED for (int i = k + 1; i < MAX_N; i++) f->columns[k][i] = cell_multiply(x[i], reciprocal);
}

STEP void NAME(factor)(int n, const CELL *restrict a, NAME(factors) *restrict f) {
  int first = MAX_N - n;
  double range = square_range(n);
  f->pivots = NAME(no_pivots)();
  f->stable = ~(lane_mask){0};
  EACH for (int j = first; j < MAX_N; j++) {
    if (MAX_N > MAX_TINY_ORDER) look_ahead(&f->ahead->matrices, n * (int64_t)sizeof(CELL));
    CELL x[MAX_N];
    doubles norm = splat(FAST_FLOOR);
    UNROLLED for (int i = 0; i < MAX_N; i++) {
      x[i] = i < first ? cell_from(a[0], splat(0)) : a[(i - first) * n + j - first];
      if (i >= first) norm = cell_add_square(norm, x[i]);
    }
    f->norms[j] = norm;
    /* Each step has a bit, since a compiler that saw k == j would index `x` by j, and keep it in memory. */
    unsigned own = 1U << j, earlier = own - (1U << first);
    UNROLLED for (int k = 0; k < MAX_N; k++) {
      if (earlier >> k & 1) NAME(apply_step)(f, k, x), f->columns[j][k] = x[k];
      if (own >> k & 1) NAME(make_step)(f, k, x, range);
    }
    if (MAX_N <= ROWS_BEFORE_GROWTH || j < first + ROWS_BEFORE_GROWTH) continue;
    /* `x` is now the column of U, followed by elements that the pivot exceeds. Counting those too saves a mask. */
    doubles grown = splat(0);
    UNROLLED for (int i = ROWS_BEFORE_GROWTH; i < MAX_N; i++) grown = cell_add_square(grown, x[i]);
    f->stable &= ~(grown > norm * growth_limit(n));
  }
}

/* Finishes a column that has been through every step, and stores it `step` apart. */
INLINE void NAME(divide_by_u)(const NAME(factors) * f, int first, CELL *x, CELL *to, int step) {
  UNROLLED for (int i = MAX_N - 1; i >= 0; i--) {
    if (i < first) continue;
    UNROLLED for (int j = MAX_N - 1; j > i; j--) x[i] = cell_less_product(x[i], f->columns[j][i], x[j]);
    to[(i - first) * step] = x[i] = cell_multiply(x[i], f->columns[i][i]);
  }
}

/* Solves for the columns of `b` in place. It tests only that they are in range. */
STEP lane_mask NAME(substitute)(int n, const NAME(factors) *restrict f, int sides, CELL *restrict b) {
  int first = MAX_N - n;
  lane_mask trusted = ~(lane_mask){0};
  for (int side = 0; side < sides; side++) {
    CELL x[MAX_N];
    doubles size = splat(0);
    UNROLLED for (int i = 0; i < MAX_N; i++) {
      x[i] = i < first ? cell_from(b[0], splat(0)) : b[(i - first) * sides + side];
      if (i >= first) size += cell_size(x[i]);
    }
    trusted &= side_in_range(size);
    UNROLLED for (int k = 0; k < MAX_N; k++) {
      if (k >= first) NAME(apply_step)(f, k, x);
    }
    NAME(divide_by_u)(f, first, x, b + side, sides);
  }
  return trusted;
}

/* The test of the inverse, on a bound for its rows that comes of substituting with magnitudes. Row i of L's inverse
 * sums to about 2^i at most. */
INLINE lane_mask NAME(test_factors)(int n, const NAME(factors) * f) {
  doubles bounds[MAX_N];
  condition_sums sums = {0};
  EACH for (int i = MAX_N - 1; i >= MAX_N - n; i--) {
    doubles sum = splat((double)(1 << (i - (MAX_N - n))));
    EACH for (int j = MAX_N - 1; j > i; j--) sum = add_product(sum, cell_size(f->columns[j][i]), bounds[j]);
    bounds[i] = sum * cell_size(f->columns[i][i]);
    sums = add_to_condition(i == MAX_N - 1, sums, f->norms[i], add_product(splat(FAST_FLOOR), bounds[i], bounds[i]));
  }
  return condition_passes(sums);
}

/* Takes the rows of a column from `top` on through the swaps of the steps from there. */
STEP void NAME(follow_swaps)(const NAME(factors) * f, int top, CELL *column) {
  CELL x[MAX_N];
  UNROLLED for (int i = 0; i < MAX_N; i++) x[i] = i < top ? cell_from(x[0], splat(0)) : column[i];
  UNROLLED for (int k = 0; k < MAX_N; k++) {
    if (k < top) continue;
    NAME(apply_swaps)(f, k, x);
    column[k] = x[k];
  }
}

/* Solves for `width` columns of the identity from `left`, a row at a time, so that their sums go side by side. Row i
 * has its one in the column that rows[i] names. */
INLINE void NAME(substitute_strip)(int n, const NAME(factors) * f, const CELL *rows, int left, int width,
                                   CELL *inverse) {
  enum { WIDEST = WIDEST_STRIP * sizeof(doubles) / sizeof(CELL) };
  int first = MAX_N - n;
  CELL x[WIDEST], *strip = inverse + left;
  for (int i = 0; i < n; i++) {
    doubles place = cell_real(rows[first + i]) - left;
    UNROLLED for (int j = 0; j < width; j++) x[j] = cell_from(rows[0], (doubles)((place == j) & (lane_mask)splat(1)));
    for (int k = 0; k < i; k++) {
      CELL multiplier = f->columns[first + k][first + i];
      UNROLLED for (int j = 0; j < width; j++) x[j] = cell_less_product(x[j], multiplier, strip[k * n + j]);
    }
    UNROLLED for (int j = 0; j < width; j++) strip[i * n + j] = x[j];
  }
  for (int i = n - 1; i >= 0; i--) {
    if (MAX_N > MAX_TINY_ORDER) look_ahead(&f->ahead->results, width * (int64_t)sizeof(CELL));
    UNROLLED for (int j = 0; j < width; j++) x[j] = strip[i * n + j];
    for (int k = n - 1; k > i; k--) {
      CELL multiplier = f->columns[first + k][first + i];
      UNROLLED for (int j = 0; j < width; j++) x[j] = cell_less_product(x[j], multiplier, strip[k * n + j]);
    }
    UNROLLED for (int j = 0; j < width; j++) strip[i * n + j] = cell_multiply(x[j], f->columns[first + i][first + i]);
  }
}

/* Solves for the columns of the identity. Rather than each of those, the multipliers and the rows' numbers go through
 * the swaps, once, after which `f` is of no use to `substitute`. */
STEP void NAME(substitute_identity)(int n, NAME(factors) *restrict f, CELL *restrict inverse) {
  enum { WIDEST = WIDEST_STRIP * sizeof(doubles) / sizeof(CELL) };
  int first = MAX_N - n;
  CELL rows[MAX_N];
  for (int i = 0; i < MAX_N; i++) rows[i] = cell_from(rows[0], splat(i - first));
  NAME(follow_swaps)(f, first, rows);
  for (int k = first; k < MAX_N - 2; k++) NAME(follow_swaps)(f, k + 1, f->columns[k]);
  for (int left = 0, strips = MAX_N <= WIDEST ? 1 : (n + WIDEST - 1) / WIDEST; strips > 0; strips--) {
    int width = MAX_N <= WIDEST ? n : (n - left) / strips;
    UNROLLED for (int constant = 1; constant <= WIDEST; constant++) {
      if (width == constant) NAME(substitute_strip)(n, f, rows, left, constant, inverse);
    }
    left += width;
  }
}

INLINE lane_mask NAME(invert_factors)(int n, NAME(factors) * f, CELL *inverse) {
  NAME(substitute_identity)(n, f, inverse);
  return NAME(test_inverse)(n, inverse, f->norms + MAX_N - n);
}

#if TINY
/* Gauss and Jordan's method, in place, whose chain of dependent steps is the shortest. It comes in three parts, so that
 * lanes_pipeline.c can put other work between them. */
INLINE void NAME(begin_inverse)(int n, const CELL *a, NAME(factors) * f) {
  f->pivots = NAME(no_pivots)();
  EACH for (int j = 0; j < n; j++) {
    f->norms[j] = splat(FAST_FLOOR);
    EACH for (int i = 0; i < n; i++) f->norms[j] = cell_add_square(f->norms[j], a[i * n + j]);
  }
}

INLINE void NAME(inverse_step)(int n, int k, CELL *a, NAME(factors) * f) {
  CELL *row = a + k * n;
  /* A division is slow, so it starts from the magnitude, without waiting for the swaps. With two lanes that costs more
   * than it saves. */
  const bool divides_early = LANES > 2 && k + 1 < n;
  doubles largest = cell_size(row[k]);
  EACH for (int i = k + 1; i < n; i++) {
    doubles size = cell_size(a[i * n + k]);
    lane_choice larger = f->swaps[k][i] = where_greater(size, largest);
    f->pivots.odd ^= larger;
    EACH for (int j = 0; j < n; j++) cell_swap_chosen(larger, &row[j], &a[i * n + j]);
    largest = divides_early ? greater_or_second(size, largest) : cell_size(row[k]);
  }
  doubles reciprocal = 1 / (divides_early ? largest : row[k]);
  if (divides_early) reciprocal = (doubles)((lane_mask)reciprocal | ((lane_mask)row[k] & INT64_MIN));
  NAME(count_pivot)(square_range(n), &f->pivots, row[k], f->norms[k]);
  EACH for (int j = 0; j < n; j++) row[j] = j == k ? reciprocal : cell_multiply(row[j], reciprocal);
  EACH for (int i = 0; i < n; i++) {
    if (i == k) continue;
    CELL multiplier = a[i * n + k];
    a[i * n + k] = cell_from(multiplier, splat(0));
    EACH for (int j = 0; j < n; j++) a[i * n + j] = cell_less_product(a[i * n + j], multiplier, row[j]);
  }
}

INLINE lane_mask NAME(finish_inverse)(int n, CELL *a, const NAME(factors) * f) {
  lane_mask trusted = NAME(test_inverse)(n, a, f->norms);
  /* Swapping the rows of a matrix swaps the columns of its inverse. */
  EACH for (int k = n - 2; k >= 0; k--) {
    EACH for (int j = n - 1; j > k; j--) {
      EACH for (int i = 0; i < n; i++) cell_swap_chosen(f->swaps[k][j], &a[i * n + k], &a[i * n + j]);
    }
  }
  return trusted;
}

INLINE lane_mask NAME(invert)(int n, CELL *a, NAME(factors) * f) {
  NAME(begin_inverse)(n, a, f);
  EACH for (int k = 0; k < n; k++) NAME(inverse_step)(n, k, a, f);
  return NAME(finish_inverse)(n, a, f);
}
#else
INLINE lane_mask NAME(invert)(int n, CELL *a, NAME(factors) * f) {
  NAME(factor)(n, a, f);
  return NAME(invert_factors)(n, f, a) & f->stable;
}
#endif

/* Leaves it in a[0]. */
INLINE lane_mask NAME(det)(int n, CELL *a, NAME(factors) * f) {
  NAME(factor)(n, a, f);
  a[0] = NAME(signed_product)(&f->pivots);
  return f->pivots.safe & f->stable;
}

INLINE lane_mask NAME(solve)(int n, CELL *a, int sides, CELL *b, NAME(factors) * f) {
  NAME(factor)(n, a, f);
  lane_mask conditioned = NAME(test_factors)(n, f), in_range = NAME(substitute)(n, f, sides, b);
  /* The bound grows loose with the order. */
  if (!TINY && lane_bits(conditioned) != ALL_LANES) conditioned |= NAME(invert_factors)(n, f, a);
  return conditioned & in_range & f->stable;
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
    doubles size = splat(0);
    for (int i = 0; i < n; i++) x[i] = b[i * sides + side], size += cell_size(x[i]);
    trusted &= side_in_range(size);
    for (int step = 0; step < n; step++) {
      int k = lower ? step : n - 1 - step;
      CELL solved = b[k * sides + side] = cell_multiply(x[k], a[k * n + k]);
      trusted &= cell_size(solved) < HUGE_VAL;
      for (int i = lower ? k + 1 : 0; i < (lower ? n : k); i++) x[i] = cell_less_product(x[i], a[i * n + k], solved);
    }
  }
  return trusted;
}

/* The sum of squares in the inverse of the Cholesky factor `l`, with its columns multiplied by `scales`. */
STEP doubles NAME(squares_in_inverse)(int n, const CELL *l, const doubles *reciprocals, const doubles *scales) {
  doubles squares = splat(0);
  for (int j = 0; j < n; j++) {
    CELL x[MAX_N];
    for (int i = j; i < n; i++) {
      CELL sum = cell_from(l[0], i == j ? scales[j] : splat(0));
      for (int k = j; k < i; k++) sum = cell_less_product(sum, l[i * n + k], x[k]);
      x[i] = cell_scale(sum, reciprocals[i]);
      squares = cell_add_square(squares, x[i]);
    }
  }
  return squares;
}

/* The test bounds the inverse of the factor, for the matrix scaled to a diagonal of ones. */
INLINE lane_mask NAME(cholesky)(int n, CELL *a, lane_mask *positive) {
  doubles reciprocals[MAX_N], scales[MAX_N], bounds[MAX_N], condition = splat(0);
  *positive = ~(lane_mask){0};
  EACH for (int i = 0; i < n; i++) {
    CELL *row = a + i * n;
    doubles diagonal = cell_real(row[i]), squares = splat(0), bound = scales[i] = square_roots(diagonal);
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
  lane_mask trusted = (condition * condition) * (condition * condition) < FAST_LIMIT;
  /* The bound grows loose with the order. */
  if (TINY || lane_bits(trusted | ~*positive) == ALL_LANES) return trusted;
  doubles squares = NAME(squares_in_inverse)(n, a, reciprocals, scales);
  return trusted | (squares * squares < FAST_LIMIT);
}

/* The result takes the place of `b` if there is one, and else of `a`. */
INLINE lane_mask NAME(compute)(const matrix_job *job, int n, CELL *a, CELL *b, lane_mask *positive,
                               lanes_ahead *ahead) {
  NAME(factors) f;
  f.ahead = ahead;
  switch (job->task) {
  case TASK_DET: return NAME(det)(n, a, &f);
  case TASK_SOLVE: return NAME(solve)(n, a, (int)job->k, b, &f);
  case TASK_TRIANGULAR: return NAME(solve_triangular)(n, a, job->lower, job->unit_diagonal, (int)job->k, b);
  case TASK_CHOLESKY: return NAME(cholesky)(n, a, positive);
  default: break;
  }
  lane_mask trusted = NAME(invert)(n, a, &f);
  if (job->task == TASK_INVERSE) return trusted;
  CELL det = NAME(signed_product)(&f.pivots);
  EACH for (int i = 0; i < n; i++) {
    EACH for (int j = 0; j <= i; j++) {
      CELL held = a[i * n + j];
      a[i * n + j] = cell_multiply(a[j * n + i], det);
      a[j * n + i] = cell_multiply(held, det);
    }
  }
  return trusted & f.pivots.safe;
}

#undef CELL
#undef NAME
#undef MAX_N
#undef TINY
#undef EACH
#undef STEP
