/* The second try of balance.h, for real matrices in lanes. Like the fallback it divides, and rounds each product, so
 * that equal rows leave a pivot of exactly zero. */
#include "cpu/simd/linalg/balance.h"
#include "cpu/simd/linalg/lanes.h"

/* Pivots below this are left to the fallback, and so are zero pivots that products of small elements may have made. */
#define MIN_PIVOT 0x1p-200
#define MIN_BESIDE_ZERO_PIVOT 0x1p-60
#define DETERMINANT_RANGE 0x1p1000
/* A translation in the last row is scaled this far below the other rows, so that it is not taken for a pivot. */
#define TRANSLATION_MARGIN 0x1p8
/* An affine transform's other rows are scaled alike, which costs no digits only if it is this well conditioned. */
#define AFFINE_CONDITION 1e5

typedef struct balanced {
  doubles rows[MAX_LANE_ORDER], columns[MAX_LANE_ORDER]; /* the scales */
  doubles largest, least, squares;                       /* of the scaled elements; the least that is not zero */
  doubles pivot_rows[MAX_LANE_ORDER];                    /* step k swaps row k with this one */
  doubles det;
  lane_mask zero_pivot, affine;
} balanced;

INLINE lane_mask is_like_covariance(int n, const doubles *a) {
  doubles roots[MAX_LANE_ORDER];
  lane_mask holds = ~(lane_mask){0};
  for (int i = 0; i < n && lane_bits(holds) != 0; i++) {
    roots[i] = square_roots(magnitudes(a[i * n + i]));
    holds &= roots[i] > 0;
    for (int j = 0; j < i; j++) {
      doubles bound = roots[i] * roots[j], below = magnitudes(a[i * n + j]), above = magnitudes(a[j * n + i]);
      holds &= (below <= bound * (1 + ROUNDING_SLACK)) & (magnitudes(above - below) <= bound * ROUNDING_SLACK);
    }
  }
  return holds;
}

INLINE void find_geometric_scales(int n, const doubles *a, balanced *f) {
  doubles sums[MAX_LANE_ORDER], counts[MAX_LANE_ORDER];
  for (int j = 0; j < n; j++) sums[j] = counts[j] = splat(0);
  for (int i = 0; i < n; i++) {
    doubles sum = splat(0), count = splat(0);
    for (int j = 0; j < n; j++) {
      doubles exponent = exponents_of(magnitudes(a[i * n + j])), one = where_set(a[i * n + j] != 0, splat(1));
      sum += exponent, sums[j] += exponent, count += one, counts[j] += one;
    }
    doubles mean = sum / count;
    f->rows[i] = scales_for(mean);
    for (int j = 0; j < n; j++) sums[j] -= where_set(a[i * n + j] != 0, mean);
  }
  for (int j = 0; j < n; j++) f->columns[j] = scales_for(sums[j] / counts[j]);
}

INLINE lane_mask is_dense(int n, const doubles *a, doubles largest) {
  lane_mask holds = ~(lane_mask){0};
  for (int i = 0; i < n; i++) {
    /* A comparison that holds gives -1. */
    lane_mask in_row = {0}, in_column = {0};
    for (int j = 0; j < n; j++) {
      in_row -= magnitudes(a[i * n + j]) >= largest * NEAR_LARGEST;
      in_column -= magnitudes(a[j * n + i]) >= largest * NEAR_LARGEST;
    }
    holds &= (in_row > n / 2) & (in_column > n / 2);
  }
  return holds;
}

/* Gives the lanes that are led by their diagonal. */
INLINE lane_mask find_scales_by_largest(int n, const doubles *a, balanced *f) {
  doubles in_column[MAX_LANE_ORDER];
  for (int j = 0; j < n; j++) in_column[j] = splat(0);
  for (int i = 0; i < n; i++) {
    doubles in_row = splat(0);
    for (int j = 0; j < n; j++) in_row = larger_of(magnitudes(a[i * n + j]), in_row);
    f->rows[i] = reciprocal_scales(in_row);
    for (int j = 0; j < n; j++) in_column[j] = larger_of(magnitudes(a[i * n + j]) * f->rows[i], in_column[j]);
  }
  lane_mask led = ~(lane_mask){0};
  for (int j = 0; j < n; j++) {
    f->columns[j] = reciprocal_scales(in_column[j]);
    led &= magnitudes(a[j * n + j]) * (f->rows[j] * f->columns[j]) >= 1;
  }
  return led;
}

/* Replaces the scales of those `candidates` that are affine transforms, and gives their lanes. */
INLINE lane_mask find_affine_scales(int n, const doubles *a, lane_mask candidates, balanced *f) {
  int last = n - 1;
  doubles in_block = splat(0), in_row = splat(0), in_column = splat(0), corner = magnitudes(a[last * n + last]);
  for (int i = 0; i < last; i++) {
    in_row += magnitudes(a[last * n + i]), in_column += magnitudes(a[i * n + last]);
    for (int j = 0; j < last; j++) in_block = larger_of(magnitudes(a[i * n + j]), in_block);
  }
  lane_mask in_last_column = in_row == 0, affine = candidates & (in_last_column | (in_column == 0));
  doubles of_block = reciprocal_scales(in_block);
  doubles of_translation = reciprocal_scales(in_column * of_block + in_row * TRANSLATION_MARGIN);
  doubles of_corner = reciprocal_scales(corner * of_translation);
  for (int i = 0; i < n; i++) {
    doubles row = i < last ? of_block : select_lanes(in_last_column, of_corner, of_translation);
    doubles column = i < last ? splat(1) : select_lanes(in_last_column, of_translation, of_corner);
    f->rows[i] = select_lanes(affine, row, f->rows[i]), f->columns[i] = select_lanes(affine, column, f->columns[i]);
  }
  return affine;
}

/* Gives the lanes whose scales were fit. */
INLINE lane_mask apply_scales(int n, doubles *a, balanced *f) {
  doubles largest = splat(0), least = splat(1), squares = splat(0);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      doubles given = a[i * n + j], size = magnitudes(a[i * n + j] = given * (f->rows[i] * f->columns[j]));
      largest = larger_of(size, largest), squares = add_product(squares, size, size);
      least = select_lanes((size < least) & (given != 0), size, least);
    }
  }
  f->largest = largest, f->least = least, f->squares = squares;
  return squares < HUGE_VAL;
}

/* These two scale the matrices, and give the lanes in which that has balanced them. */
INLINE lane_mask balance_full(int n, doubles *a, balanced *f) {
  lane_mask symmetric = is_like_covariance(n, a);
  bool all_symmetric = lane_bits(symmetric) == ALL_LANES;
  if (!all_symmetric) find_geometric_scales(n, a, f);
  for (int i = 0; i < n; i++) {
    doubles scale = scales_for(0.5 * exponents_of(magnitudes(a[i * n + i])));
    f->rows[i] = all_symmetric ? scale : select_lanes(symmetric, scale, f->rows[i]);
    f->columns[i] = all_symmetric ? scale : select_lanes(symmetric, scale, f->columns[i]);
  }
  lane_mask fit = apply_scales(n, a, f);
  return fit & (all_symmetric ? symmetric : symmetric | is_dense(n, a, f->largest));
}

INLINE lane_mask balance_sparse(int n, bool takes_affine, doubles *a, balanced *f) {
  lane_mask led = find_scales_by_largest(n, a, f);
  if (takes_affine) f->affine = find_affine_scales(n, a, ~led, f);
  return (led | f->affine) & apply_scales(n, a, f);
}

/* Swaps line k with each lane's `other`. Lines start `across` cells apart, and have `count` cells `along` apart. */
INLINE void swap_lanes(int n, doubles *x, int across, int along, int count, int k, doubles other) {
  for (int i = k + 1; i < n; i++) {
    lane_mask chosen = other == splat(i);
    if (n > MAX_TINY_ORDER && lane_bits(chosen) == 0) continue;
    for (int j = 0; j < count; j++) swap_where_real(chosen, &x[k * across + j * along], &x[i * across + j * along]);
  }
}

/* Turns `a` into L and U. It gives the lanes in which no element has grown, and the pivots are in range. The
 * diagonal's element is the pivot unless another is `favour` times as large: see bring_up_pivot in scalar/robust.h. */
INLINE lane_mask eliminate(int n, double favour, bool needs_det, doubles *a, balanced *f) {
  lane_mask sound = ~(lane_mask){0}, zero = {0};
  doubles det = splat(1), grown = f->largest * (1 << GROWN_EXPONENT);
  for (int k = 0; k < n; k++) {
    doubles *row = a + k * n, size = favour * magnitudes(row[k]), best = splat(k);
    for (int i = k + 1; i < n; i++) {
      lane_mask larger = magnitudes(a[i * n + k]) > size;
      size = select_lanes(larger, magnitudes(a[i * n + k]), size), best = select_lanes(larger, splat(i), best);
    }
    swap_lanes(n, a, n, 1, n, k, f->pivot_rows[k] = best);
    zero |= size == 0;
    det *= select_lanes(best == splat(k), row[k], -row[k]) / (f->rows[k] * f->columns[k]);
    lane_mask in_range = size > MIN_PIVOT;
    if (needs_det) in_range &= (magnitudes(det) < DETERMINANT_RANGE) & (magnitudes(det) > 1 / DETERMINANT_RANGE);
    for (int j = k; j < n; j++) in_range &= magnitudes(row[j]) < grown;
    sound &= zero | in_range;
    for (int i = k + 1; i < n; i++) {
      doubles multiplier = a[i * n + k] /= row[k];
      for (int j = k + 1; j < n; j++) a[i * n + j] -= multiplier * row[j];
    }
  }
  f->det = where_set(~zero, det), f->zero_pivot = zero;
  return sound & (~zero | (f->least > MIN_BESIDE_ZERO_PIVOT));
}

/* Solves L U x = x for `width` columns. */
INLINE void substitute(int n, const doubles *restrict lu, int width, doubles *restrict x) {
  for (int i = 1; i < n; i++) {
    for (int k = 0; k < i; k++) {
      for (int j = 0; j < width; j++) x[i * width + j] -= lu[i * n + k] * x[k * width + j];
    }
  }
  for (int i = n - 1; i >= 0; i--) {
    for (int k = i + 1; k < n; k++) {
      for (int j = 0; j < width; j++) x[i * width + j] -= lu[i * n + k] * x[k * width + j];
    }
    for (int j = 0; j < width; j++) x[i * width + j] /= lu[i * n + i];
  }
}

/* As multiply_magnitudes in scalar/factored.h. */
INLINE void multiply_sizes(int n, const doubles *m, int part, const doubles *from, doubles *to) {
  for (int i = 0; i < n; i++) {
    doubles sum = part < 0 ? from[i] : splat(0);
    for (int j = part > 0 ? i : 0; j < (part < 0 ? i : n); j++)
      sum = add_product(sum, magnitudes(m[i * n + j]), from[j]);
    to[i] = sum;
  }
}

/* The rule of factored_is_singular. `squares` is the product of the sums of squares in the matrix and its inverse. */
INLINE lane_mask is_singular(int n, const doubles *lu, const doubles *inverse, doubles squares) {
  lane_mask singular = squares >= SINGULAR_CONDITION * SINGULAR_CONDITION;
  if (lane_bits(singular) == 0) return singular;
  doubles guess[MAX_LANE_ORDER], image[MAX_LANE_ORDER], work[MAX_LANE_ORDER];
  for (int i = 0; i < n; i++) work[i] = splat(1);
  multiply_sizes(n, inverse, 0, work, guess);
  for (int step = 0; step < 2; step++) {
    multiply_sizes(n, lu, 1, guess, image);
    multiply_sizes(n, lu, -1, image, work);
    multiply_sizes(n, inverse, 0, work, image);
    lane_mask bounded = ~(lane_mask){0};
    for (int i = 0; i < n; i++) bounded &= image[i] < guess[i] * SINGULAR_CONDITION, guess[i] = image[i];
    singular &= ~bounded;
  }
  return singular;
}

/* Gives the lanes whose right sides were in range, and whose solutions have not overflowed. It is not inlined, since
 * that crashes gcc 12 when it compiles for SSE2. */
static __attribute__((noinline)) lane_mask solve(int n, const doubles *lu, const balanced *f, int sides, doubles *b) {
  lane_mask in_range = ~(lane_mask){0}, finite = in_range;
  for (int j = 0; j < sides; j++) {
    doubles size = splat(0);
    for (int i = 0; i < n; i++) size += magnitudes(b[i * sides + j]), b[i * sides + j] *= f->rows[i] * LARGEST_SCALE;
    in_range &= side_in_range(size);
  }
  for (int k = 0; k < n; k++) swap_lanes(n, b, sides, 1, sides, k, f->pivot_rows[k]);
  substitute(n, lu, sides, b);
  for (int i = 0; i < n; i++) {
    for (doubles *x = b + i * sides; x < b + (i + 1) * sides; x++) {
      *x = select_lanes(f->zero_pivot, splat(NAN), *x * (f->columns[i] / LARGEST_SCALE));
      finite &= magnitudes(*x) < HUGE_VAL;
    }
  }
  return f->zero_pivot | (in_range & finite);
}

INLINE second_try try_balanced(int n, const matrix_job *job, bool sparse, doubles *restrict a, doubles *restrict b) {
  balanced f;
  f.affine = (lane_mask){0};
  second_try result = {.settled = sparse ? balance_sparse(n, job->task != TASK_DET, a, &f) : balance_full(n, a, &f)};
  if (lane_bits(result.settled) == 0) return result;
  result.settled &= eliminate(n, sparse ? 2 : 1, job->task == TASK_DET, a, &f);
  result.zero_pivot = f.zero_pivot;
  if (job->task == TASK_DET) a[0] = f.det;
  if (job->task == TASK_SOLVE) result.settled &= solve(n, a, &f, (int)job->k, b);
  if (job->task != TASK_INVERSE && !needs_status(job) && lane_bits(f.affine) == 0) return result;

  doubles x[MAX_LANE_ORDER * MAX_LANE_ORDER], squares = splat(0);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) x[i * n + j] = splat(i == j);
  }
  substitute(n, a, n, x);
  for (int i = 0; i < n * n; i++) squares = add_product(squares, x[i], x[i]);
  result.settled &= ~f.affine | (squares * f.squares < AFFINE_CONDITION * AFFINE_CONDITION);
  if (job->task != TASK_INVERSE && !needs_status(job)) return result;
  result.settled &= f.zero_pivot | (squares < HUGE_VAL);
  if (needs_status(job)) result.singular = is_singular(n, a, x, squares * f.squares);
  result.settled &= f.zero_pivot | ~result.singular | (squares * f.squares >= SURELY_SINGULAR * SURELY_SINGULAR);
  if (job->task == TASK_SOLVE) return result;
  /* Swapping the rows of a matrix swaps the columns of its inverse. */
  for (int k = n - 2; k >= 0; k--) swap_lanes(n, x, 1, n, n, k, f.pivot_rows[k]);
  for (int i = 0; i < n; i++) {
    doubles scale = select_lanes(f.zero_pivot, splat(NAN), f.columns[i]);
    for (int j = 0; j < n; j++) a[i * n + j] = x[i * n + j] * (scale * f.rows[j]);
  }
  return result;
}

second_try ISA_NAME(balanced_lanes)(const matrix_job *job, bool sparse, doubles *a, doubles *b) {
  /* The commonest orders get code of their own. */
  if (job->n == 3) return try_balanced(3, job, sparse, a, b);
  return job->n == 4 ? try_balanced(4, job, sparse, a, b) : try_balanced((int)job->n, job, sparse, a, b);
}
