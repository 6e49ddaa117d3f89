/* Iterative refinement of a fit of full rank, after Björck. Both of the problems that we solve are cases of
 *
 *   r + a x = b,  a^H r = c.
 *
 * With c = 0, x is the least-squares solution and r its residual. With b = 0, r is the shortest solution of a^H r = c.
 * The errors in the two equations are worked out with about 26 more bits than a double has, and solved for corrections.
 * That recovers the digits which a large condition number, or a large residual, has cost. */

/* The leading 26 bits of each part, so that the product of two of them is exact. */
static inline double real_head(double a) {
  union {
    double number;
    uint64_t bits;
  } head = {a};
  head.bits &= ~((UINT64_C(1) << 27) - 1);
  return head.number;
}
static inline scalar head_of(scalar a) {
  return (scalar)__builtin_complex(real_head(creal(a)), IS_COMPLEX ? real_head(cimag(a)) : 0.0);
}

/* Adds a term to high + low. The rounding error of `high` goes to `low`, by Knuth's two-sum. */
static inline void add_precisely(scalar *high, scalar *low, scalar term) {
  scalar sum = *high + term, taken = sum - *high;
  *low += (*high - (sum - taken)) + (term - taken);
  *high = sum;
}

static inline void add_product_precisely(scalar *high, scalar *low, scalar a, scalar b) {
  scalar a_head = head_of(a), b_head = head_of(b);
  add_precisely(high, low, a_head * creal(b_head));
#if IS_COMPLEX
  add_precisely(high, low, __builtin_complex(-cimag(a_head), creal(a_head)) * cimag(b_head));
#endif
  *low += times(a_head, b - b_head) + times(a - a_head, b);
}

/* Turns b into b - r - a x. `lows` has room for a column. */
static void subtract_first_equation(const fit *f, scalar *restrict b, scalar *restrict lows, const scalar *r,
                                    const scalar *x) {
  const problem *p = f->p;
  FOR_PIECES(p->launch, first, stop, 0, p->m, p->n / 16 + 1) {
    for (int64_t i = first; i < stop; i++) {
      lows[i] = 0;
      add_precisely(&b[i], &lows[i], -r[i]);
    }
    for (int64_t j = 0; j < p->n; j++) {
      const scalar *column = f->original + j * p->m, factor = -x[j];
#pragma omp simd
      for (int64_t i = first; i < stop; i++) add_product_precisely(&b[i], &lows[i], column[i], factor);
    }
    for (int64_t i = first; i < stop; i++) b[i] += lows[i];
  }
}

/* Turns c into c - a^H r. */
static void subtract_second_equation(const fit *f, scalar *c, const scalar *r) {
  enum { LANES = 8 };
  const problem *p = f->p;
  FOR_UNTIL_STOPPED(p->launch, j, 0, p->n, p->m) {
    const scalar *column = f->original + j * p->m;
    scalar highs[LANES] = {0}, lows[LANES] = {0}, low = 0;
    FOR_UNTIL_STOPPED(p->launch, block, 0, p->m / LANES, LANES) {
#pragma omp simd
      for (int64_t lane = 0; lane < LANES; lane++) {
        int64_t i = block * LANES + lane;
        add_product_precisely(&highs[lane], &lows[lane], conjugate(column[i]), r[i]);
      }
    }
    for (int64_t i = p->m / LANES * LANES; i < p->m; i++)
      add_product_precisely(&c[j], &low, -conjugate(column[i]), r[i]);
    for (int lane = 0; lane < LANES; lane++) {
      add_precisely(&c[j], &low, -highs[lane]);
      low -= lows[lane];
    }
    c[j] += low;
  }
}

/* Turns b and c into r and x. */
static void solve_both_equations(const fit *f, scalar *b, scalar *c) {
  solve_with_r(f, true, c, 1);
  apply_q(f, true, b, 1);
  for (int64_t j = 0; j < f->p->n; j++) {
    scalar head = c[j];
    c[j] = b[j] - head;
    b[j] = head;
  }
  solve_with_r(f, false, c, 1);
  apply_q(f, false, b, 1);
}

/* Sets b and c for a side, which is c if the shortest solution is wanted, and otherwise b. */
static void set_equations(const problem *p, bool shortest, const scalar *side, scalar *b, scalar *c) {
  FOR_UNTIL_STOPPED(p->launch, i, 0, p->m, 1) b[i] = shortest ? 0 : side[i];
  for (int64_t j = 0; j < p->n; j++) c[j] = shortest ? side[j] : 0;
}

/* The size of the half that is wanted. Each unknown in x counts in proportion to its column. */
static double size_of_solution(const fit *f, bool shortest, const scalar *r, const scalar *x) {
  double size = 0;
  FOR_UNTIL_STOPPED(f->p->launch, i, 0, shortest ? f->p->m : 0, 1) size += size_of(r[i]);
  for (int64_t j = 0; !shortest && j < f->p->n; j++) size += size_of(x[j]) * f->sizes[j];
  return size;
}

/* Replaces a side with its solution. */
static void solve_and_refine(const fit *f, bool shortest, scalar *side) {
  enum { MAX_CORRECTIONS = 5 };
  const problem *p = f->p;
  int64_t m = p->m, n = p->n;
  scalar *r = f->spare, *r_change = r + m, *lows = r_change + m, *x = lows + m, *x_change = x + n;
  set_equations(p, shortest, side, r, x);
  solve_both_equations(f, r, x);
  double whole = size_of_solution(f, shortest, r, x), last_change = whole;
  for (int i = 0; i < MAX_CORRECTIONS; i++) {
    set_equations(p, shortest, side, r_change, x_change);
    subtract_first_equation(f, r_change, lows, r, x);
    subtract_second_equation(f, x_change, r);
    solve_both_equations(f, r_change, x_change);
    double change = size_of_solution(f, shortest, r_change, x_change);
    /* Corrections that do not shrink are noise: the matrix is too near to a singular one. */
    if (!(change < last_change / 2)) break;
    long_add_multiple(p->launch, r, 1, r_change, m);
    add_multiple(x, 1, x_change, n);
    /* Each correction gains about as many digits as the first solution had, so the next would be below rounding. */
    if (change <= whole * 0x1p-30) break;
    last_change = change;
  }
  copy_scalars(p->launch, side, shortest ? r : x, shortest ? m : n);
}
