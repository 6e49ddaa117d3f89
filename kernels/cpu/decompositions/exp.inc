/* The exponential, by a Taylor polynomial of a fraction of the matrix, which is then squared. It takes only products.
 * `left` holds the first POWERS powers, and `right` a second matrix to go between with the copy. */

enum { POWERS = 5, DEGREE = 20 };

static room measure_exp(const problem *p) {
  return (room){.left = POWERS * p->n * p->n, .right = p->n * p->n, .reals = p->n};
}

/* c += a b. */
static void add_product(const problem *p, scalar *c, const scalar *a, const scalar *b) {
  int n = (int)p->n;
  if (p->blas != NULL) {
#if IS_COMPLEX
    const scalar one = 1;
    p->blas->cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, &one, a, n, b, n, &one, c, n);
#else
    p->blas->cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 1, c, n);
#endif
    return;
  }
  /* Two rows of two columns at a time; at an odd size, the last of each is worked out twice and added once. */
  for (int j = 0; j < n; j += 2) {
    const scalar *left = b + j * n, *right = j + 1 < n ? left + n : left;
    for (int i = 0; i < n; i += 2) {
      int below = i + 1 < n ? i + 1 : i;
      scalar sums[4] = {0, 0, 0, 0};
      for (int k = 0; k < n; k++) {
        sums[0] += times(a[k * n + i], left[k]);
        sums[1] += times(a[k * n + below], left[k]);
        sums[2] += times(a[k * n + i], right[k]);
        sums[3] += times(a[k * n + below], right[k]);
      }
      c[j * n + i] += sums[0];
      if (i + 1 < n) c[j * n + below] += sums[1];
      if (j + 1 < n) c[(j + 1) * n + i] += sums[2];
      if (i + 1 < n && j + 1 < n) c[(j + 1) * n + below] += sums[3];
    }
  }
}

/* The exponent of a power of two that bounds the matrix's 1-norm. */
static int norm_exponent(const scalar *a, int64_t n) {
  enum { MARGIN = 32 }; /* so that no sum overflows */
  double norm = DBL_MIN;
  for (int64_t j = 0; j < n; j++) {
    double sum = 0;
    for (int64_t i = 0; i < n; i++) sum += size_of(a[j * n + i] * ldexp(1, -MARGIN));
    norm = larger(norm, sum);
  }
  return ilogb(norm) + 1 + MARGIN;
}

static void multiply_by(scalar *a, int64_t count, double factor) {
  for (int64_t i = 0; factor != 1 && i < count; i++) a[i] *= factor;
}

/* Sets the powers of a / 2^s and returns s. The series' remainder is bounded by the roots of the norms of the last two
 * powers, which for a matrix that is far from normal ask for many fewer squarings than its own norm. */
static int find_powers(const problem *p) {
  enum { LARGEST_EXPONENT = 1000 / POWERS };
  int64_t size = p->n * p->n;
  scalar *powers = p->left;
  int halvings = (int)greatest_of(norm_exponent(p->a, p->n) - LARGEST_EXPONENT, 0), more = 0;
  memcpy(powers, p->a, (size_t)size * sizeof *powers);
  multiply_by(powers, size, ldexp(1, -halvings));
  memset(powers + size, 0, (size_t)((POWERS - 1) * size) * sizeof *powers);
  for (int k = 2; k <= POWERS; k++) {
    add_product(p, powers + (k - 1) * size, powers + (k - 2) * size, powers);
    if (k >= POWERS - 1) more = (int)greatest_of(more, (norm_exponent(powers + (k - 1) * size, p->n) + k - 1) / k);
  }
  for (int k = 1; more > 0 && k <= POWERS; k++) multiply_by(powers + (k - 1) * size, size, ldexp(1, -more * k));
  return halvings + more;
}

/* The series without its first term, by Horner's rule in the highest power. It ends up in `sum` or `spare`. */
static scalar *sum_series(const problem *p, scalar *sum, scalar *spare) {
  int64_t n = p->n, size = n * n;
  const scalar *powers = p->left;
  double factorials[DEGREE + 1] = {1};
  for (int k = 1; k <= DEGREE; k++) factorials[k] = factorials[k - 1] * k;
  for (int base = DEGREE - POWERS; base >= 0; base -= POWERS) {
    memset(spare, 0, (size_t)size * sizeof *spare);
    if (base + POWERS < DEGREE) add_product(p, spare, sum, powers + (POWERS - 1) * size);
    for (int k = POWERS; k > 0; k--) add_multiple(spare, 1 / factorials[base + k], powers + (k - 1) * size, size);
    scalar *result = spare;
    spare = sum;
    sum = result;
  }
  return sum;
}

/* The result so far is x + diag(ones). While a diagonal element is near 1, that 1 is kept apart, so that a slow mode
 * keeps its digits through the squarings that a fast one needs. */
static bool solve_exp(const problem *p) {
  int64_t n = p->n;
  int squarings = find_powers(p);
  scalar *x = sum_series(p, p->a, p->right), *spare = x == p->a ? p->right : p->a;
  double *ones = p->reals;
  for (int64_t i = 0; i < n; i++) ones[i] = 1;
  for (;; squarings--) {
    for (int64_t i = 0; i < n; i++) {
      if (squarings > 0 && size_of(x[i * n + i]) < 0.5) continue;
      x[i * n + i] += ones[i];
      ones[i] = 0;
    }
    if (squarings == 0) break;
    for (int64_t j = 0; j < n; j++) {
      for (int64_t i = 0; i < n; i++) spare[j * n + i] = ones[i] + ones[j] > 0 ? x[j * n + i] * (ones[i] + ones[j]) : 0;
    }
    add_product(p, spare, x, x);
    scalar *square = spare;
    spare = x;
    x = square;
  }
  write_result(p, 0, by_columns(x, n));
  return true;
}
