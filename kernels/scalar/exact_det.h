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

SCALAR_FN void read_integers(int64_t n, matrix_view a, exact_minor *m) {
  for (int64_t i = 0; i < n; i++) {
    for (int64_t j = 0; j < n; j++) {
      uint64_t bits = ((const uint64_t *)a.data)[i * a.row_stride + j * a.column_stride];
      m[i * n + j].negative = a.dtype == MT_INT64 && bits >> 63 != 0;
      m[i * n + j].magnitude = m[i * n + j].negative ? 0 - bits : bits;
    }
  }
}

/* `a` is int64 or uint64. False if a minor other than the last needs more than 64 bits. */
SCALAR_FN bool exact_det(int64_t n, matrix_view a, void *scratch, double *det) {
  exact_minor *m = (exact_minor *)scratch, previous = {1, false};
  read_integers(n, a, m);
  double_word magnitude = m[0].magnitude;
  bool negative = m[0].negative, odd = false;
  for (int64_t k = 0; k + 1 < n; k++) {
    int64_t row = k;
    while (row < n && m[row * n + k].magnitude == 0) row++;
    if (row == n) {
      magnitude = 0;
      break;
    }
    for (int64_t j = k; row != k && j < n; j++) {
      exact_minor held = m[k * n + j];
      m[k * n + j] = m[row * n + j], m[row * n + j] = held;
    }
    odd = odd != (row != k);
    exact_minor pivot = m[k * n + k];
    bool last = k + 2 == n, same_pivot = pivot.magnitude == previous.magnitude && pivot.negative == previous.negative;
    for (int64_t i = k + 1; i < n; i++) {
      if (m[i * n + k].magnitude == 0 && same_pivot && !last) continue;
      for (int64_t j = k + 1; j < n; j++) {
        if (!next_minor(pivot, m[k * n + j], m[i * n + k], m[i * n + j], previous, &magnitude, &negative)) return false;
        if (magnitude >> 64 != 0 && !last) return false;
        m[i * n + j].magnitude = (uint64_t)magnitude, m[i * n + j].negative = negative;
      }
    }
    previous = pivot;
  }
  *det = negative != odd && magnitude != 0 ? -(double)magnitude : (double)magnitude;
  return true;
}

#endif
