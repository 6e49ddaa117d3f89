/* The determinant of an integer matrix by Bareiss's elimination, in which every number is a minor. */
#ifndef MT_SCALAR_EXACT_DET_H
#define MT_SCALAR_EXACT_DET_H

#include "scalar/matrix_view.h"

__extension__ typedef unsigned __int128 double_word;

/* A sign apart from the magnitude holds both int64 and uint64. */
typedef struct exact_minor {
  uint64_t magnitude;
  bool negative;
} exact_minor;

SCALAR_FN size_t exact_det_bytes(int64_t n) { return (size_t)n * (size_t)n * sizeof(exact_minor); }

/* (a d - b c) / divisor, which leaves no remainder. False if the difference needs more than 128 bits. */
SCALAR_FN bool next_minor(exact_minor a, exact_minor b, exact_minor c, exact_minor d, exact_minor divisor,
                          double_word *magnitude, bool *negative) {
  double_word first = (double_word)a.magnitude * d.magnitude, second = (double_word)b.magnitude * c.magnitude;
  bool first_negative = a.negative != d.negative, adds = first_negative != (b.negative != c.negative);
  double_word total = adds ? first + second : first < second ? second - first : first - second;
  if (adds && total < first) return false;
  *negative = (first_negative != (!adds && first < second)) != divisor.negative;
  *magnitude = total >> 64 == 0 ? (uint64_t)total / divisor.magnitude : total / divisor.magnitude;
  return true;
}

/* An elimination under way. The rows of one step are independent, so a device can share them among its threads. */
typedef struct bareiss {
  int64_t n;
  exact_minor *m;
  double_word magnitude; /* of the last minor, which alone may need more than 64 bits */
  bool negative, odd;
} bareiss;

/* `a` is int64 or uint64. */
SCALAR_FN bareiss bareiss_begin(int64_t n, matrix_view a, void *scratch) {
  exact_minor *m = (exact_minor *)scratch;
  for (int64_t i = 0; i < n; i++) {
    for (int64_t j = 0; j < n; j++) {
      uint64_t bits = ((const uint64_t *)a.data)[i * a.row_stride + j * a.column_stride];
      m[i * n + j].negative = a.dtype == MT_INT64 && bits >> 63 != 0;
      m[i * n + j].magnitude = m[i * n + j].negative ? 0 - bits : bits;
    }
  }
  bareiss e = {n, m, m[0].magnitude, m[0].negative, false};
  return e;
}

/* False if there is none, and then the elimination is over. */
SCALAR_FN bool bareiss_pivot(bareiss *e, int64_t k) {
  int64_t n = e->n, row = k;
  exact_minor *m = e->m;
  while (row < n && m[row * n + k].magnitude == 0) row++;
  if (row == n) {
    e->magnitude = 0;
    return false;
  }
  for (int64_t j = k; row != k && j < n; j++) {
    exact_minor held = m[k * n + j];
    m[k * n + j] = m[row * n + j], m[row * n + j] = held;
  }
  e->odd = e->odd != (row != k);
  return true;
}

/* Step k, for row i. False if a minor other than the last needs more than 64 bits. */
SCALAR_FN bool bareiss_clear_row(bareiss *e, int64_t k, int64_t i) {
  int64_t n = e->n;
  exact_minor *m = e->m, pivot = m[k * n + k], previous = {1, false};
  if (k > 0) previous = m[(k - 1) * (n + 1)];
  bool last = k + 2 == n, same_pivot = pivot.magnitude == previous.magnitude && pivot.negative == previous.negative;
  if (m[i * n + k].magnitude == 0 && same_pivot && !last) return true;
  for (int64_t j = k + 1; j < n; j++) {
    double_word magnitude;
    bool negative;
    if (!next_minor(pivot, m[k * n + j], m[i * n + k], m[i * n + j], previous, &magnitude, &negative)) return false;
    if (last) e->magnitude = magnitude, e->negative = negative;
    if (!last && magnitude >> 64 != 0) return false;
    m[i * n + j].magnitude = (uint64_t)magnitude, m[i * n + j].negative = negative;
  }
  return true;
}

SCALAR_FN double bareiss_det(const bareiss *e) {
  return e->negative != e->odd && e->magnitude != 0 ? -(double)e->magnitude : (double)e->magnitude;
}

/* False if the minors are too large. */
SCALAR_FN bool exact_det(int64_t n, matrix_view a, void *scratch, double *det) {
  bareiss e = bareiss_begin(n, a, scratch);
  for (int64_t k = 0; k + 1 < n && bareiss_pivot(&e, k); k++) {
    for (int64_t i = k + 1; i < n; i++) {
      if (!bareiss_clear_row(&e, k, i)) return false;
    }
  }
  *det = bareiss_det(&e);
  return true;
}

#endif
