/* The inverse of one tiny real matrix, with a row to each vector. In lanes it would fill one and pay for all.
 *
 * Each element takes the same operations as it does there, so a matrix gives the same bits alone as in a batch. Only
 * the fast test adds its terms in another order. It is stricter to make up for that, and leaves what it doubts to the
 * lanes.
 */
#include "cpu/simd/linalg/lanes.h"

#if defined(__x86_64__) && defined(__FMA__) && defined(__AVX2__)

#define WIDTH 4
#define MARGIN 0.5

typedef __m256d row;

/* The indices by which `permuted` takes the elements a, b, c and d. */
INLINE __m256i order_of(int a, int b, int c, int d) {
  return _mm256_setr_epi32(2 * a, 2 * a + 1, 2 * b, 2 * b + 1, 2 * c, 2 * c + 1, 2 * d, 2 * d + 1);
}
INLINE row permuted(row x, __m256i order) { return (row)_mm256_permutevar8x32_ps((__m256)x, order); }
INLINE row copies_of(row x, int k) { return _mm256_set1_pd(x[k]); }
INLINE row sizes_of(row x) { return _mm256_andnot_pd(_mm256_set1_pd(-0.0), x); }
INLINE double sum_of(row x) { return (x[0] + x[2]) + (x[1] + x[3]); }

INLINE row chosen(row mask, row where_set, row elsewhere) {
  return _mm256_or_pd(_mm256_and_pd(mask, where_set), _mm256_andnot_pd(mask, elsewhere));
}

INLINE row with_element(row x, int k, row from) {
  switch (k) {
  case 0: return _mm256_blend_pd(x, from, 1);
  case 1: return _mm256_blend_pd(x, from, 2);
  case 2: return _mm256_blend_pd(x, from, 4);
  default: return _mm256_blend_pd(x, from, 8);
  }
}

INLINE void swap_rows_where(row mask, row *a, row *b) {
  row first = *a;
  *a = chosen(mask, *b, first);
  *b = chosen(mask, first, *b);
}

INLINE int after_swap(int place, int a, int b) { return place == a ? b : place == b ? a : place; }

/* Elements past the order are 0. */
INLINE row load_row(int n, bool single, const char *from, int64_t stride) {
  if (n == WIDTH && stride == 1)
    return single ? _mm256_cvtps_pd(_mm_loadu_ps((const float *)from)) : _mm256_loadu_pd((const double *)from);
#define ELEMENT(j) ((j) >= n ? 0 : single ? ((const float *)from)[(j)*stride] : ((const double *)from)[(j)*stride])
  return (row){ELEMENT(0), ELEMENT(1), ELEMENT(2), ELEMENT(3)};
}

INLINE void store_row(int n, bool single, char *to, row x) {
  __m128 narrow = _mm256_cvtpd_ps(x);
  memcpy(to, single ? (const void *)&narrow : (const void *)&x, (size_t)n * (single ? 4 : 8));
}

/* One step of Gauss and Jordan's method. `swaps` gets whether each later row changed places with the pivot's. */
INLINE void eliminate(int n, int k, row *a, row *swaps) {
  row column[WIDTH];
  UNROLLED for (int i = 0; i < n; i++) column[i] = copies_of(a[i], k);
  UNROLLED for (int i = k + 1; i < n; i++) {
    swaps[i] = _mm256_cmp_pd(sizes_of(column[i]), sizes_of(column[k]), _CMP_GT_OQ);
    swap_rows_where(swaps[i], &column[k], &column[i]);
    swap_rows_where(swaps[i], &a[k], &a[i]);
  }
  a[k] = with_element(a[k], k, _mm256_set1_pd(1)) * (1 / column[k]);
  UNROLLED for (int i = 0; i < n; i++) {
    if (i != k) a[i] = _mm256_fnmadd_pd(column[i], a[k], with_element(a[i], k, _mm256_setzero_pd()));
  }
}

/* As condition_passes. `norms` are the squares of the columns' lengths. */
INLINE bool passes(int n, const row *inverse, row norms) {
  row products = {0}, rows = {0};
  UNROLLED for (int i = 0; i < n; i++) {
    row squares = _mm256_fmadd_pd(inverse[i], inverse[i], _mm256_set1_pd(FAST_FLOOR));
    products = _mm256_fmadd_pd(copies_of(norms, i), squares, products);
    rows += squares;
  }
  return sum_of(products) < MARGIN * FAST_LIMIT && sum_of(norms) * sum_of(rows) < MARGIN * FAST_UNSCALED_LIMIT;
}

INLINE bool invert(int n, bool single, const mt_array *matrix, char *to) {
  const int64_t size = single ? 4 : 8;
  row a[WIDTH], swaps[WIDTH][WIDTH], norms = _mm256_set1_pd(FAST_FLOOR);
  UNROLLED for (int i = 0; i < n; i++) {
    a[i] = load_row(n, single, (const char *)matrix->data + i * matrix->strides[1] * size, matrix->strides[2]);
    norms = _mm256_fmadd_pd(a[i], a[i], norms);
  }
  UNROLLED for (int k = 0; k < n; k++) eliminate(n, k, a, swaps[k]);
  if (!passes(n, a, norms)) return false;

  /* Swapping the rows of a matrix swaps the columns of its inverse. */
  row order = (row)order_of(0, 1, 2, 3);
  UNROLLED for (int k = n - 2; k >= 0; k--) {
    UNROLLED for (int j = n - 1; j > k; j--) {
      __m256i swap = order_of(after_swap(0, k, j), after_swap(1, k, j), after_swap(2, k, j), after_swap(3, k, j));
      order = chosen(swaps[k][j], permuted(order, swap), order);
    }
  }
  UNROLLED for (int i = 0; i < n; i++) store_row(n, single, to + i * size * n, permuted(a[i], (__m256i)order));
  return true;
}

bool ISA_NAME(invert_alone)(const mt_launch *launch) {
  const mt_array *a = launch->inputs, *out = launch->outputs;
  int64_t n = a->shape[1];
  if (out->shape[0] != 1 || out->strides[1] != n || out->strides[2] != 1) return false;
  if (a->dtype != MT_FLOAT64 && a->dtype != MT_FLOAT32) return false;
  bool single = a->dtype == MT_FLOAT32;
  switch (n) {
  case 2: return single ? invert(2, true, a, out->data) : invert(2, false, a, out->data);
  case 3: return single ? invert(3, true, a, out->data) : invert(3, false, a, out->data);
  case 4: return single ? invert(4, true, a, out->data) : invert(4, false, a, out->data);
  default: return false;
  }
}

#else

/* With two lanes to a vector, little is wasted. */
bool ISA_NAME(invert_alone)(const mt_launch *launch) {
  (void)launch;
  return false;
}

#endif
