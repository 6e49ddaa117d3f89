/* Arithmetic that reads the same for real and complex numbers, on scalars and on contiguous vectors of them. */

typedef double complex complex_number;

/* C's own product looks for NaNs, which cannot occur here, and is slow for it. */
static inline complex_number complex_times(complex_number a, complex_number b) {
  return __builtin_complex(creal(a) * creal(b) - cimag(a) * cimag(b), creal(a) * cimag(b) + cimag(a) * creal(b));
}
static inline double complex_size(complex_number a) { return fabs(creal(a)) + fabs(cimag(a)); }
static inline double complex_square(complex_number a) { return creal(a) * creal(a) + cimag(a) * cimag(a); }

#if IS_COMPLEX
typedef complex_number scalar;
#define times complex_times
#define size_of complex_size
#define square_of complex_square
#define conjugate conj
#define LAPACK(real_name, complex_name) LAPACKE_##complex_name##_work
#define IF_COMPLEX(...) , __VA_ARGS__
#else
typedef double scalar;
static inline double times(double a, double b) { return a * b; }
static inline double square_of(double a) { return a * a; }
static inline double conjugate(double a) { return a; }
#define size_of fabs
#define LAPACK(real_name, complex_name) LAPACKE_##real_name##_work
#define IF_COMPLEX(...)
#endif

enum { PARTS = IS_COMPLEX ? 2 : 1 };

static inline double larger(double a, double b) { return a > b ? a : b; }

static inline scalar times_power_of_two(scalar a, int exponent) {
  return (scalar)__builtin_complex(ldexp(creal(a), exponent), IS_COMPLEX ? ldexp(cimag(a), exponent) : 0.0);
}

/* Whether a sum of squares has neither overflowed nor lost digits to underflow. */
static inline bool safe_squares(double sum) { return sum > MIN_SAFE_SQUARES && sum < 1 / MIN_SAFE_SQUARES; }

static inline double sum_of_squares(const scalar *x, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; i++) sum += square_of(x[i]);
  return sum;
}

/* The sum of conj(x) y. */
static inline scalar dot(const scalar *x, const scalar *y, int64_t count) {
  scalar even = 0, odd = 0;
  for (int64_t i = 0; i + 1 < count; i += 2) {
    even += times(conjugate(x[i]), y[i]);
    odd += times(conjugate(x[i + 1]), y[i + 1]);
  }
  if (count % 2 != 0) even += times(conjugate(x[count - 1]), y[count - 1]);
  return even + odd;
}

static inline void add_multiple(scalar *restrict y, scalar factor, const scalar *restrict x, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) y[i] += times(factor, x[i]);
}

/* The same three for a column of any length, which an interrupt may cut short. */

INLINE double long_sum_of_squares(const mt_launch *launch, const scalar *x, int64_t count) {
  if (launch == NULL) return sum_of_squares(x, count);
  double sum = 0;
  FOR_PIECES(launch, first, stop, 0, count, 1) sum += sum_of_squares(x + first, stop - first);
  return sum;
}

static scalar long_dot(const mt_launch *launch, const scalar *x, const scalar *y, int64_t count) {
  scalar sum = 0;
  FOR_PIECES(launch, first, stop, 0, count, 1) sum += dot(x + first, y + first, stop - first);
  return sum;
}

static inline void long_add_multiple(const mt_launch *launch, scalar *y, scalar factor, const scalar *x,
                                     int64_t count) {
  FOR_PIECES(launch, first, stop, 0, count, 1) add_multiple(y + first, factor, x + first, stop - first);
}

static inline void copy_scalars(const mt_launch *launch, scalar *to, const scalar *from, int64_t count) {
  FOR_PIECES(launch, first, stop, 0, count, 1) memcpy(to + first, from + first, (size_t)(stop - first) * sizeof *to);
}

static inline void clear_scalars(const mt_launch *launch, scalar *x, int64_t count) {
  FOR_PIECES(launch, first, stop, 0, count, 1) memset(x + first, 0, (size_t)(stop - first) * sizeof *x);
}

static inline void swap_vectors(scalar *x, scalar *y, int64_t count, int64_t step) {
  for (int64_t i = 0; i < count; i++) {
    scalar kept = x[i * step];
    x[i * step] = y[i * step];
    y[i * step] = kept;
  }
}

static inline void long_swap(const mt_launch *launch, scalar *x, scalar *y, int64_t count, int64_t step) {
  FOR_PIECES(launch, first, stop, 0, count, 1) swap_vectors(x + first * step, y + first * step, stop - first, step);
}

static void set_identity(const mt_launch *launch, scalar *a, int64_t rows, int64_t columns) {
  clear_scalars(launch, a, rows * columns);
  FOR_UNTIL_STOPPED(launch, j, 0, least_of(rows, columns), rows) a[j * rows + j] = 1;
}

static inline source by_columns(const void *data, int64_t rows) { return (source){data, 1, rows, false, false}; }
static inline source scaled(source from) {
  from.scaled = true;
  return from;
}

/* Writes the upper triangle of the copy, and clears what lies below it. */
static void write_upper_triangle(const problem *p, int output) {
  scalar *a = p->a;
  FOR_UNTIL_STOPPED(p->launch, j, 0, p->k, p->m) clear_scalars(p->launch, a + j * p->m + j + 1, p->m - j - 1);
  write_result(p, output, scaled(by_columns(a, p->m)));
}
