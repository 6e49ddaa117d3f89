/* Products of floats. It is included with REAL, its VECTOR, ADD_PRODUCT and TURN, PARTS (2 for complex elements, which
 * are pairs of REAL), and NAME(x). */

#define NUMBERS ((int)(VECTOR_BYTES / sizeof(REAL)))

INLINE REAL *NAME(at)(product_operand x, int64_t matrix, int64_t i, int64_t j) {
  return (REAL *)x.data + (matrix * x.batch + i * x.row + j * x.column) * PARTS;
}

INLINE VECTOR NAME(load)(const REAL *from) {
  VECTOR v;
  memcpy(&v, from, sizeof v);
  return v;
}

/* Adds the dot product of at most DOT_RUN elements to `total`. The imaginary parts of `a` are multiplied by `sign`. */
INLINE void NAME(add_dot)(const REAL *a, const REAL *b, int64_t numbers, REAL sign, double total[2]) {
  enum { CHAINS = 4 };
  VECTOR straight[CHAINS] = {{0}}, turned[CHAINS] = {{0}};
  int64_t q = 0;
  for (; q + CHAINS * NUMBERS <= numbers; q += CHAINS * NUMBERS) {
    UNROLLED for (int v = 0; v < CHAINS; v++) {
      VECTOR x = NAME(load)(a + q + v * NUMBERS), y = NAME(load)(b + q + v * NUMBERS);
      straight[v] = ADD_PRODUCT(straight[v], x, y);
      if (PARTS == 2) turned[v] = ADD_PRODUCT(turned[v], x, TURN(y));
    }
  }
  VECTOR re = (straight[0] + straight[1]) + (straight[2] + straight[3]), im = {0};
  if (PARTS == 2) im = (turned[0] + turned[1]) + (turned[2] + turned[3]);
  for (; q + NUMBERS <= numbers; q += NUMBERS) {
    re = ADD_PRODUCT(re, NAME(load)(a + q), NAME(load)(b + q));
    if (PARTS == 2) im = ADD_PRODUCT(im, NAME(load)(a + q), TURN(NAME(load)(b + q)));
  }
  REAL sum_re = 0, sum_im = 0;
  UNROLLED for (int i = 0; i < NUMBERS; i += 2) {
    sum_re += PARTS == 1 ? re[i] + re[i + 1] : re[i] - sign * re[i + 1];
    if (PARTS == 2) sum_im += sign * im[i + 1] - im[i];
  }
  for (; q < numbers; q += PARTS) {
    sum_re += PARTS == 1 ? a[q] * b[q] : a[q] * b[q] - sign * a[q + 1] * b[q + 1];
    if (PARTS == 2) sum_im += a[q] * b[q + 1] + sign * a[q + 1] * b[q];
  }
  total[0] += sum_re, total[1] += sum_im;
}

/* Sums up to DOT_STRETCH terms of an element of `c`, from `first` on. */
INLINE void NAME(sum_stretch)(const product *p, int64_t matrix, int64_t i, int64_t first, bool conjugates,
                              double sum[2]) {
  const int64_t end = least_of(p->k, first + DOT_STRETCH);
  double total[2] = {0, 0};
  for (int64_t q = first; q < end; q += DOT_RUN) {
    const int64_t numbers = least_of(end - q, DOT_RUN) * PARTS;
    NAME(add_dot)(NAME(at)(p->a, matrix, i, q), NAME(at)(p->b, matrix, q, 0), numbers, conjugates ? -1 : 1, total);
  }
  sum[0] = total[0], sum[1] = total[1];
}

/* For one column, where it and the rows of `a` have no gaps. */
static void NAME(by_dots)(const product *p) {
  for (int64_t matrix = 0; matrix < p->count; matrix++) {
    for (int64_t i = 0; i < p->m; i++) {
      double total[2] = {0, 0}, sum[2];
      for (int64_t first = 0; first < p->k; first += DOT_STRETCH) {
        if (product_should_stop(p, first)) return;
        NAME(sum_stretch)(p, matrix, i, first, false, sum);
        total[0] += sum[0], total[1] += sum[1];
      }
      for (int part = 0; part < PARTS; part++) NAME(at)(p->c, matrix, i, 0)[part] = (REAL)total[part];
    }
  }
}

#include "cpu/simd/linalg/matmul_tiny.inc"
#if PARTS == 1
static const float_methods NAME(methods) = {
    .sum_stretch = NAME(sum_stretch), .by_dots = NAME(by_dots), .tiny = &NAME(tiny)};
#else
#include "cpu/simd/linalg/matmul_complex.inc"
static const float_methods NAME(methods) = {NAME(sum_stretch), NAME(by_dots), NAME(by_tiles), NAME(by_rows),
                                            &NAME(tiny)};
#endif

#undef NUMBERS
#undef PARTS
#undef NAME
