/* The careful path of linear algebra, and with it the rule for what is singular: serial code for one n by n matrix.
 *
 * A device's fast kernel eliminates in float64 with partial pivoting by rows, and keeps its result if the tests below
 * hold. Any other matrix goes to a careful_ function, with careful_bytes(n) of scratch aligned to 8 bytes. That scales
 * it (equilibrate.h) and eliminates again in numbers that cannot overflow (wide_number.h). Outputs are written only
 * after `a` has been read. For large matrices a device can fill a `factored` with its own LU and inverse of the scaled
 * matrix, and use the factored_ functions on that. */
#ifndef MT_SCALAR_CAREFUL_H
#define MT_SCALAR_CAREFUL_H

#include "scalar/equilibrate.h"

/* The fast test of an inverse X of A. With c[k] = FAST_FLOOR + the sum of |A|^2 in column k, and r[k] = FAST_FLOOR +
 * the sum of |X|^2 in row k, the sum of c[k] r[k] must be below FAST_LIMIT. That bounds the condition number under the
 * best scaling of the columns by 1e12, and the elements of both by 1e132, and it fails for a NaN. */
#define FAST_FLOOR 1e-240
#define FAST_LIMIT 1e24
/* Also the sum of c times the sum of r must be below this. Beyond it a row of large elements can be taken as a pivot
 * for a small one, and swamp the other rows, as in {{2, 1e20}, {1, 1}}. */
#define FAST_UNSCALED_LIMIT 1e30
/* A solve makes the same test with a bound or an estimate for r. Also the sum of the magnitudes in each column of the
 * right side must be zero, or lie between the reciprocal of this and this. */
#define FAST_RANGE 1e120
/* The fast test of a determinant: each |pivot|^2 must be above FAST_PIVOT c[k], and all must be in a range in which
 * their product is safe. */
#define FAST_PIVOT 1e-27

/* A matrix is singular to float64's precision if its condition number times 2^-52 reaches a quarter. */
#define SINGULAR_CONDITION_EXPONENT 50

/* The first three are the values of inv_ex's status. */
typedef enum matrix_status { MATRIX_FINE, MATRIX_ZERO_PIVOT, MATRIX_SINGULAR, MATRIX_NOT_POSITIVE } matrix_status;

/* For mt_services.fail_matrix. */
SCALAR_FN const char *matrix_status_text(matrix_status status) {
  if (status == MATRIX_NOT_POSITIVE) return "is not positive definite: it is singular or has a negative eigenvalue";
  if (status == MATRIX_ZERO_PIVOT) return "is singular; {check = false} returns what elimination gives";
  return "is singular to float64's precision; {check = false} returns what elimination gives";
}

/* The scaled matrix, with row order[i] moved to row i, is L U. */
typedef struct factored {
  int64_t n;
  matrix_view lu;      /* L below the diagonal, with ones on it implied, and U */
  matrix_view inverse; /* of L U */
  equilibration scales;
  int64_t *order;
  wide_number *vectors;     /* 2 n, to work in */
  wide_number norm_squared; /* Frobenius's, of the scaled matrix */
  int64_t smallest;         /* the least exponent among its elements that are not zero */
  bool odd;                 /* the permutation */
  bool zero_pivot;          /* one was met, or must be */
} factored;

#define FACTORED_BYTES(n) ((size_t)(n) * (2 * sizeof(wide_number) + (EQUILIBRATION_ARRAYS + 1) * sizeof(int64_t)))
#define CAREFUL_BYTES(n) (FACTORED_BYTES(n) + 2 * (size_t)(n) * (size_t)(n) * sizeof(wide_number))
SCALAR_FN size_t careful_bytes(int64_t n) { return CAREFUL_BYTES(n); }

/* Scales `a`, which has no NaN, into `lu`, ready for elimination. `scratch` has FACTORED_BYTES(n). */
SCALAR_FN factored factored_begin(int64_t n, matrix_view a, matrix_view lu, matrix_view inverse, void *scratch) {
  wide_number *vectors = (wide_number *)scratch;
  int64_t *order = (int64_t *)(vectors + 2 * n);
  factored f = {n, lu, inverse, equilibration_in(order + n, n), order, vectors, wide_real(0), 0, false, false};
  f.zero_pivot = !equilibrate(&f.scales, n, a);
  double norm_squared = 0;
  for (int64_t i = 0; i < n; i++) {
    order[i] = i;
    for (int64_t j = 0; j < n; j++) {
      wide_number x = wide_shift(view_get(a, i, j), f.scales.rows[i] + f.scales.columns[j]);
      view_set(lu, i, j, x);
      if (x.exponent > -100) norm_squared += (x.re * x.re + x.im * x.im) * exact_power_of_two(2 * x.exponent);
      if (!wide_is_zero(x) && x.exponent < f.smallest) f.smallest = x.exponent;
    }
  }
  f.norm_squared = wide_real(norm_squared);
  return f;
}

/* to = |m| from, where each row of `m` counts from the diagonal on (part 1), up to it with a one there (-1), or whole.
 */
SCALAR_FN void multiply_magnitudes(int64_t n, matrix_view m, int part, const wide_number *from, wide_number *to) {
  for (int64_t i = 0; i < n; i++) {
    wide_number sum = part < 0 ? from[i] : wide_real(0);
    for (int64_t j = part > 0 ? i : 0; j < (part < 0 ? i : n); j++) {
      sum = wide_add(sum, wide_multiply(wide_abs(view_get(m, i, j)), from[j]));
    }
    to[i] = sum;
  }
}

/* The rule. A matrix is singular if two measures of its condition both reach the limit. One is the product of the norms
 * of the scaled matrix and its inverse. The other, which no scaling changes, is the spectral radius of |inverse| |L|
 * |U|: rounding cannot have hidden a zero pivot if that is small. Each step of the power method bounds it from above.
 * `work` has room for n numbers. */
SCALAR_FN bool factored_is_singular(const factored *f, wide_number *work) {
  int64_t n = f->n;
  wide_number *guess = f->vectors, *image = f->vectors + n, inverse_squared = wide_real(0);
  for (int64_t i = 0; i < n; i++) {
    for (int64_t j = 0; j < n; j++)
      inverse_squared = wide_add(inverse_squared, wide_abs_squared(view_get(f->inverse, i, j)));
    work[i] = wide_real(1);
  }
  if (wide_multiply(f->norm_squared, inverse_squared).exponent < 2 * SINGULAR_CONDITION_EXPONENT) return false;
  multiply_magnitudes(n, f->inverse, 0, work, guess);
  for (int step = 0; step < 2; step++) {
    multiply_magnitudes(n, f->lu, 1, guess, image);
    multiply_magnitudes(n, f->lu, -1, image, work);
    multiply_magnitudes(n, f->inverse, 0, work, image);
    bool bounded = true;
    for (int64_t i = 0; i < n; i++) {
      bounded = bounded && wide_below(image[i], wide_shift(guess[i], SINGULAR_CONDITION_EXPONENT));
      guess[i] = image[i];
    }
    if (bounded) return false;
  }
  return true;
}

SCALAR_FN matrix_status factored_status(const factored *f) {
  if (f->zero_pivot) return MATRIX_ZERO_PIVOT;
  /* The search for the scales is over, so its four arrays are free. */
  return factored_is_singular(f, (wide_number *)f->scales.row_of) ? MATRIX_SINGULAR : MATRIX_FINE;
}

/* The product of the pivots, unscaled. */
SCALAR_FN wide_number factored_det(const factored *f) {
  wide_number det = wide_real(f->odd ? -1 : 1);
  for (int64_t i = 0; i < f->n; i++) {
    det = wide_shift(wide_multiply(det, view_get(f->lu, i, i)), -f->scales.rows[i] - f->scales.columns[i]);
  }
  return det;
}

/* Writes `factor` times the inverse of the matrix as it was given. */
SCALAR_FN void factored_store_inverse(const factored *f, wide_number factor, matrix_view out) {
  for (int64_t i = 0; i < f->n; i++) {
    for (int64_t j = 0; j < f->n; j++) {
      wide_number x = wide_multiply(factor, view_get(f->inverse, i, j));
      view_set(out, i, f->order[j], wide_shift(x, f->scales.columns[i] + f->scales.rows[f->order[j]]));
    }
  }
}

/* Solves t x = x in place, from one triangle of `t`, whose diagonal has no zero. */
SCALAR_FN void substitute_widely(int64_t n, matrix_view t, bool lower, bool unit_diagonal, wide_number *x) {
  for (int64_t step = 0; step < n; step++) {
    int64_t i = lower ? step : n - 1 - step;
    for (int64_t j = lower ? 0 : i + 1; j < (lower ? i : n); j++) {
      if (!wide_is_zero(x[j])) x[i] = wide_less_product(x[i], view_get(t, i, j), x[j]);
    }
    if (!unit_diagonal) x[i] = wide_divide(x[i], view_get(t, i, i));
  }
}

/* Solves for column j of `b`. One that is not finite gives NaNs. */
SCALAR_FN void factored_solve_column(const factored *f, matrix_view b, matrix_view out, int64_t j) {
  int64_t n = f->n;
  wide_number *x = f->vectors;
  if (view_survey(b, 0, n, j, j + 1) != VIEW_FINITE) {
    view_fill_column_with_nan(out, n, j);
    return;
  }
  for (int64_t i = 0; i < n; i++) x[i] = wide_shift(view_get(b, f->order[i], j), f->scales.rows[f->order[i]]);
  substitute_widely(n, f->lu, true, true, x);
  substitute_widely(n, f->lu, false, false, x);
  for (int64_t i = 0; i < n; i++) view_set(out, i, j, wide_shift(x[i], f->scales.columns[i]));
}

/* The row that scaling gave to the column is the pivot unless another is twice as large. That keeps the zeros of a
 * sparse matrix's inverse, which rounding errors would fill and undoing the scales could magnify. */
SCALAR_FN void bring_up_pivot(factored *f, int64_t k) {
  int64_t n = f->n, best = k;
  wide_number *lu = (wide_number *)f->lu.data, largest = wide_real(0);
  for (int64_t i = k; i < n; i++) {
    wide_number size = wide_shift(wide_abs_squared(lu[i * n + k]), f->order[i] == f->scales.row_of[k] ? 2 : 0);
    if (wide_below(largest, size)) largest = size, best = i;
  }
  if (best == k) return;
  for (int64_t j = 0; j < n; j++) {
    wide_number held = lu[k * n + j];
    lu[k * n + j] = lu[best * n + j], lu[best * n + j] = held;
  }
  int64_t row = f->order[k];
  f->order[k] = f->order[best], f->order[best] = row;
  f->odd = !f->odd;
}

SCALAR_FN factored careful_begin(int64_t n, matrix_view a, void *scratch) {
  wide_number *lu = (wide_number *)scratch, *inverse = lu + n * n;
  return factored_begin(n, a, view_make(lu, VIEW_OF_WIDE_NUMBERS, n, 1), view_make(inverse, VIEW_OF_WIDE_NUMBERS, 1, n),
                        inverse + n * n);
}

/* A zero pivot is replaced by an infinitesimal, under which det times the inverse is still the adjugate. */
SCALAR_FN void careful_pivot(factored *f, int64_t k) {
  wide_number *pivot = (wide_number *)f->lu.data + k * f->n + k;
  bring_up_pivot(f, k);
  if (wide_is_zero(*pivot)) *pivot = wide_make(1, 0, -WIDE_INFINITE_EXPONENT), f->zero_pivot = true;
}

/* Step k of the elimination, for row i. */
SCALAR_FN void careful_clear_row(const factored *f, int64_t k, int64_t i) {
  int64_t n = f->n;
  wide_number *lu = (wide_number *)f->lu.data;
  if (wide_is_zero(lu[i * n + k])) return;
  wide_number multiplier = lu[i * n + k] = wide_divide(lu[i * n + k], lu[k * n + k]);
  for (int64_t j = k + 1; j < n; j++) lu[i * n + j] = wide_less_product(lu[i * n + j], multiplier, lu[k * n + j]);
}

SCALAR_FN factored careful_factor(int64_t n, matrix_view a, void *scratch) {
  factored f = careful_begin(n, a, scratch);
  for (int64_t k = 0; k < n; k++) {
    careful_pivot(&f, k);
    for (int64_t i = k + 1; i < n; i++) careful_clear_row(&f, k, i);
  }
  return f;
}

SCALAR_FN void careful_invert_column(const factored *f, int64_t j) {
  wide_number *column = (wide_number *)f->inverse.data + j * f->n;
  for (int64_t i = 0; i < f->n; i++) column[i] = wide_real(i == j ? 1 : 0);
  substitute_widely(f->n, f->lu, true, true, column);
  substitute_widely(f->n, f->lu, false, false, column);
}

SCALAR_FN void careful_invert(const factored *f) {
  for (int64_t j = 0; j < f->n; j++) careful_invert_column(f, j);
}

/* Factors and judges `a`. False if there is nothing to go on with: it is not finite, or it has a zero pivot. */
SCALAR_FN bool careful_judge(int64_t n, matrix_view a, void *scratch, factored *f, matrix_status *status) {
  *status = MATRIX_FINE;
  if (view_survey(a, 0, n, 0, n) != VIEW_FINITE) return false;
  *f = careful_factor(n, a, scratch);
  if (!f->zero_pivot) careful_invert(f);
  *status = factored_status(f);
  return !f->zero_pivot;
}

SCALAR_FN matrix_status careful_inverse(int64_t n, matrix_view a, matrix_view out, void *scratch) {
  factored f;
  matrix_status status;
  if (careful_judge(n, a, scratch, &f, &status)) {
    factored_store_inverse(&f, wide_real(1), out);
  } else {
    view_fill_with_nan(out, n, n);
  }
  return status;
}

/* `b` and `out` are n by k. */
SCALAR_FN matrix_status careful_solve(int64_t n, int64_t k, matrix_view a, matrix_view b, matrix_view out,
                                      void *scratch) {
  factored f;
  matrix_status status;
  if (careful_judge(n, a, scratch, &f, &status)) {
    for (int64_t j = 0; j < k; j++) factored_solve_column(&f, b, out, j);
  } else {
    view_fill_with_nan(out, n, k);
  }
  return status;
}

/* It needs only FACTORED_BYTES(n) of scratch. */
SCALAR_FN matrix_status careful_solve_triangular(int64_t n, int64_t k, matrix_view a, bool lower, bool unit_diagonal,
                                                 matrix_view b, matrix_view out, void *scratch) {
  bool finite = true, zero = false;
  for (int64_t i = 0, skip = unit_diagonal ? 1 : 0; i < n && finite; i++) {
    finite = view_survey(a, i, i + 1, lower ? 0 : i + skip, lower ? i + 1 - skip : n) == VIEW_FINITE;
    zero = zero || (finite && !unit_diagonal && wide_is_zero(view_get(a, i, i)));
  }
  wide_number *x = (wide_number *)scratch;
  for (int64_t j = 0; j < k; j++) {
    if (!finite || zero || view_survey(b, 0, n, j, j + 1) != VIEW_FINITE) {
      view_fill_column_with_nan(out, n, j);
      continue;
    }
    for (int64_t i = 0; i < n; i++) x[i] = view_get(b, i, j);
    substitute_widely(n, a, lower, unit_diagonal, x);
    for (int64_t i = 0; i < n; i++) view_set(out, i, j, x[i]);
  }
  return finite && zero ? MATRIX_ZERO_PIVOT : MATRIX_FINE;
}

SCALAR_FN void careful_cofactors(int64_t n, matrix_view a, matrix_view out, void *scratch) {
  if (view_survey(a, 0, n, 0, n) != VIEW_FINITE) {
    view_fill_with_nan(out, n, n);
    return;
  }
  factored f = careful_factor(n, a, scratch);
  careful_invert(&f);
  factored_store_inverse(&f, factored_det(&f), view_transposed(out));
}

/* Writes a determinant to the one element of `out`; or, if `logarithm` has data, its sign there and the logarithm of
 * its magnitude to that. `content` is the matrix's. An infinity that is multiplied by zero gives NaN. */
SCALAR_FN void store_det(wide_number det, view_content content, matrix_view out, matrix_view logarithm) {
  if (content == VIEW_HAS_NAN || (content == VIEW_HAS_INFINITY && !wide_is_infinite(det))) {
    view_write(out, 0, 0, NAN, NAN);
    if (logarithm.data != NULL) view_write(logarithm, 0, 0, NAN, 0);
  } else if (logarithm.data != NULL) {
    view_set(out, 0, 0, wide_is_zero(det) ? det : wide_divide(det, wide_abs(det)));
    view_write(logarithm, 0, 0, wide_log_abs(det), 0);
  } else {
    view_set(out, 0, 0, det);
  }
}

/* For det and slogdet: see store_det. */
SCALAR_FN void careful_det(int64_t n, matrix_view a, matrix_view out, matrix_view logarithm, void *scratch) {
  view_content content = view_survey(a, 0, n, 0, n);
  wide_number det = wide_real(0);
  if (content != VIEW_HAS_NAN) {
    factored f = careful_factor(n, a, scratch);
    if (!f.zero_pivot) det = factored_det(&f);
  }
  store_det(det, content, out, logarithm);
}

/* Cholesky's method needs no scaling, so this only judges a factor that a fast kernel has written to `out` and doubts.
 * It is given the lower triangle in `a`, and whether all the pivots were positive. */
SCALAR_FN matrix_status careful_cholesky(int64_t n, matrix_view a, bool positive, bool check, matrix_view out,
                                         void *scratch) {
  a.hermitian = true;
  bool finite = view_survey(a, 0, n, 0, n) == VIEW_FINITE;
  if (!finite || !positive) {
    view_fill_with_nan(out, n, n);
    return finite ? MATRIX_NOT_POSITIVE : MATRIX_FINE;
  }
  factored f;
  matrix_status status = MATRIX_FINE;
  if (check) careful_judge(n, a, scratch, &f, &status);
  return status;
}

#endif
