/* One matrix of any strides and dtype, read and written an element at a time. */
#ifndef MT_SCALAR_MATRIX_VIEW_H
#define MT_SCALAR_MATRIX_VIEW_H

#include "scalar/wide_number.h"

#include <moontensor/plugin.h>

/* In place of a dtype: the elements are wide numbers. */
#define VIEW_OF_WIDE_NUMBERS (-1)

typedef struct matrix_view {
  void *data;
  int64_t row_stride, column_stride; /* in elements */
  int dtype;                         /* float32 or wider, or VIEW_OF_WIDE_NUMBERS; to be read, also int64 or uint64 */
  bool hermitian;                    /* reading mirrors the lower triangle, and drops the diagonal's imaginary parts */
} matrix_view;

SCALAR_FN matrix_view view_make(void *data, int dtype, int64_t row_stride, int64_t column_stride) {
  matrix_view view = {data, row_stride, column_stride, dtype, false};
  return view;
}

SCALAR_FN matrix_view view_transposed(matrix_view view) {
  return view_make(view.data, view.dtype, view.column_stride, view.row_stride);
}

SCALAR_FN void view_read(matrix_view view, int64_t i, int64_t j, double *re, double *im) {
  bool mirrored = view.hermitian && j > i;
  int64_t at = (mirrored ? j : i) * view.row_stride + (mirrored ? i : j) * view.column_stride;
  *im = 0;
  switch (view.dtype) {
  case MT_INT64: *re = (double)((const int64_t *)view.data)[at]; break;
  case MT_UINT64: *re = (double)((const uint64_t *)view.data)[at]; break;
  case MT_FLOAT32: *re = ((const float *)view.data)[at]; break;
  case MT_FLOAT64: *re = ((const double *)view.data)[at]; break;
  case MT_COMPLEX64: *re = ((const float *)view.data)[2 * at], *im = ((const float *)view.data)[2 * at + 1]; break;
  default: *re = ((const double *)view.data)[2 * at], *im = ((const double *)view.data)[2 * at + 1]; break;
  }
  if (mirrored) *im = -*im;
  if (view.hermitian && i == j) *im = 0;
}

SCALAR_FN void view_write(matrix_view view, int64_t i, int64_t j, double re, double im) {
  int64_t at = i * view.row_stride + j * view.column_stride;
  switch (view.dtype) {
  case MT_FLOAT32: ((float *)view.data)[at] = (float)re; break;
  case MT_FLOAT64: ((double *)view.data)[at] = re; break;
  case MT_COMPLEX64: ((float *)view.data)[2 * at] = (float)re, ((float *)view.data)[2 * at + 1] = (float)im; break;
  default: ((double *)view.data)[2 * at] = re, ((double *)view.data)[2 * at + 1] = im; break;
  }
}

/* The element is not NaN. */
SCALAR_FN wide_number view_get(matrix_view view, int64_t i, int64_t j) {
  if (view.dtype == VIEW_OF_WIDE_NUMBERS) {
    return ((const wide_number *)view.data)[i * view.row_stride + j * view.column_stride];
  }
  double re, im;
  view_read(view, i, j, &re, &im);
  if (!isinf(re) && !isinf(im)) return wide_make(re, im, 0);
  return wide_make(isinf(re) ? copysign(1.0, re) : 0, isinf(im) ? copysign(1.0, im) : 0, WIDE_INFINITE_EXPONENT);
}

SCALAR_FN void view_set(matrix_view view, int64_t i, int64_t j, wide_number x) {
  if (view.dtype == VIEW_OF_WIDE_NUMBERS) {
    ((wide_number *)view.data)[i * view.row_stride + j * view.column_stride] = x;
  } else {
    view_write(view, i, j, wide_part(x.re, x.exponent), wide_part(x.im, x.exponent));
  }
}

SCALAR_FN void view_fill_column_with_nan(matrix_view view, int64_t rows, int64_t j) {
  for (int64_t i = 0; i < rows; i++) view_write(view, i, j, NAN, NAN);
}

typedef enum view_content { VIEW_FINITE, VIEW_HAS_INFINITY, VIEW_HAS_NAN } view_content;

/* The worst that the rows from `top` up to `bottom` have in the columns from `left` up to `right`. */
SCALAR_FN view_content view_survey(matrix_view view, int64_t top, int64_t bottom, int64_t left, int64_t right) {
  view_content content = VIEW_FINITE;
  for (int64_t i = top; i < bottom; i++) {
    for (int64_t j = left; j < right; j++) {
      double re, im;
      view_read(view, i, j, &re, &im);
      if (isnan(re) || isnan(im)) return VIEW_HAS_NAN;
      if (isinf(re) || isinf(im)) content = VIEW_HAS_INFINITY;
    }
  }
  return content;
}

#endif
