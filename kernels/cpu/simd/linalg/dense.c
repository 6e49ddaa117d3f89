/* Takes each matrix that is too large for lanes through a workspace, and tests the result as scalar/robust.h says. */
#include "cpu/blas.h"
#include "cpu/simd/linalg/balance.h"
#include "cpu/simd/linalg/workspace.h"

/* Where no inverse is made, solving for this many arbitrary right sides estimates its rows. An estimate would have to
 * be a thousand times too small in each of them to hide a singular matrix. */
#define PROBES 4
/* With this many times as many, an estimate that is ten times too small is not to be expected. */
#define PROBE_ROUNDS 4
#define OPERATIONS_PER_RANGE 1000000
/* A determinant within these powers of two can be multiplied as a float64, and by a trusted inverse without overflow.
 */
#define PLAIN_EXPONENT 950

/* The two measures that the fast test of an inverse is made on, and the sum of squares in the inverse. */
typedef struct condition {
  double scaled, unscaled, rows;
} condition;

/* From `count` columns of `x` from `first`, after which come zeros. */
static condition condition_of(const dense *w, int64_t first, int64_t count) {
  doubles weighted = splat(0), plain = splat(0);
  double columns = 0, products = 0, rows = 0;
  for (int64_t top = 0; top < w->n && !dense_should_stop(w, count); top += TILE_ROWS) {
    const double *tile = w->x + top * w->x_stride + first * w->parts;
    doubles sums[TILE_ROWS];
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) sums[r] = (doubles){FAST_FLOOR};
    for (int64_t j = 0; j < count * w->parts; j += LANES) {
      UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        doubles v = load_doubles(tile + r * w->x_stride + j);
        sums[r] = add_product(sums[r], v, v);
      }
    }
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
      if (top + r >= w->n) break;
      weighted = add_product(weighted, sums[r], splat(w->norms[top + r] + FAST_FLOOR));
      plain += sums[r], columns += w->norms[top + r];
    }
  }
  UNROLLED for (int lane = 0; lane < LANES; lane++) products += weighted[lane], rows += plain[lane];
  return (condition){products, columns * rows, rows};
}

static bool condition_passes(condition c) { return c.scaled < FAST_LIMIT && c.unscaled < FAST_UNSCALED_LIMIT; }

/* False if a pivot is out of range, or its square is not above `least` times that of its column. */
static bool product_of_pivots(const dense *w, bool odd, double least, wide_number *det) {
  double re = odd ? -1 : 1, im = 0;
  *det = wide_make(1, 0, -w->n * w->shift);
  for (int64_t i = 0; i < w->n; i++) {
    const double *pivot = w->lu + i * (w->lu_stride + w->parts);
    double pivot_im = w->parts == 2 ? pivot[1] : 0, square = pivot[0] * pivot[0] + pivot_im * pivot_im;
    if (!(square > least * w->norms[i] && square > 1 / FAST_RANGE && square < FAST_RANGE)) return false;
    if (w->parts == 1) {
      re *= pivot[0];
    } else {
      double next = re * pivot[0] - im * pivot_im;
      im = re * pivot_im + im * pivot[0], re = next;
    }
    double size = fabs(re) + fabs(im);
    if (size > FAST_RANGE || size < 1 / FAST_RANGE || i + 1 == w->n) {
      *det = wide_multiply(*det, wide_make(re, im, 0));
      re = 1, im = 0;
    }
  }
  return true;
}

static bool has_zero_pivot(const dense *w) {
  for (int64_t i = 0; i < w->n; i++) {
    const double *pivot = w->lu + i * (w->lu_stride + w->parts);
    if (pivot[0] == 0 && pivot[w->parts - 1] == 0) return true;
  }
  return false;
}

static verdict factor_balanced(dense *w, bool *odd) {
  if (!balance_matrix(w)) return DOUBTED;
  *odd = dense_factor(w);
  if (w->status != MT_OK || ISA_NAME(has_grown)(w)) return DOUBTED;
  wide_number det;
  return has_zero_pivot(w) ? ZERO_PIVOT : product_of_pivots(w, *odd, 0, &det) ? TRUSTED : DOUBTED;
}

/* Gives TRUSTED if the factors are stable, and says whether their permutations are odd. */
static verdict load_and_factor(const matrix_job *job, dense *w, int64_t index, bool *odd) {
  load_matrix(job, w, index);
  verdict screened = w->status == MT_OK ? screen_matrix(job, w) : DOUBTED;
  if (screened != TRUSTED) return screened;
  if (w->balanced) return has_zero_line(w->n, matrix_at(&job->a, index)) ? ZERO_PIVOT : factor_balanced(w, odd);
  *odd = dense_factor(w);
  if (w->status != MT_OK) return DOUBTED;
  if (!ISA_NAME(has_grown)(w)) return TRUSTED;
  int64_t shift = w->shift;
  load_matrix(job, w, index);
  scale_matrix(w, shift);
  *odd = dense_shuffle_columns(w, NULL);
  *odd = *odd != dense_factor(w);
  return w->status != MT_OK || ISA_NAME(has_grown)(w) ? DOUBTED : TRUSTED;
}

static verdict try_det(const matrix_job *job, dense *w, int64_t index) {
  bool odd;
  wide_number det;
  verdict result = load_and_factor(job, w, index, &odd);
  if (result != TRUSTED) return result;
  if (!product_of_pivots(w, odd, w->balanced ? 0 : FAST_PIVOT, &det)) return DOUBTED;
  if (w->balanced) det = unbalance_det(w, det);
  store_det(det, VIEW_FINITE, matrix_at(&job->out, index), matrix_at(&job->second, index));
  return TRUSTED;
}

static void scale_x(const dense *w, double re, double im) {
  for (int64_t i = 0; i < w->n && !dense_should_stop(w, w->n); i++) {
    double *row = w->x + i * w->x_stride;
    for (int64_t j = 0; j < w->n * w->parts; j += LANES) {
      doubles v = load_doubles(row + j);
      store_doubles(row + j, w->parts == 1 ? v * re : add_product(v * re, turn_doubles(v), splat(im)));
    }
  }
}

/* Turns the inverse in `x` into the adjugate. False if the determinant is in doubt, or so large that it would magnify
 * what has underflowed. */
static bool multiply_by_det(const dense *w, bool odd) {
  wide_number det;
  if (!product_of_pivots(w, odd, FAST_PIVOT, &det)) return false;
  int64_t exponent = det.exponent + w->shift, first = greatest_of(exponent, -PLAIN_EXPONENT);
  if (exponent > PLAIN_EXPONENT) return false;
  scale_x(w, wide_part(det.re, first), wide_part(det.im, first));
  if (exponent < first) scale_x(w, wide_part(1, exponent - first), 0);
  return true;
}

static verdict judge_inverse(const matrix_job *job, const dense *w) {
  condition measured = condition_of(w, 0, w->n);
  if (!w->balanced) return condition_passes(measured) ? TRUSTED : DOUBTED;
  if (!(measured.unscaled < HUGE_VAL)) return DOUBTED;
  bool in_doubt = needs_status(job) && measured.unscaled >= SINGULAR_CONDITION * SINGULAR_CONDITION;
  if (!in_doubt || !has_large_radius(w)) return TRUSTED;
  return measured.unscaled >= SURELY_SINGULAR * SURELY_SINGULAR ? SINGULAR : DOUBTED;
}

static verdict try_inverse(const matrix_job *job, dense *w, int64_t index) {
  bool odd;
  verdict result = load_and_factor(job, w, index, &odd);
  if (result != TRUSTED) return result;
  dense_invert(w);
  if (w->status != MT_OK) return DOUBTED;
  result = judge_inverse(job, w);
  if (result == DOUBTED || (result == SINGULAR && job->check)) return result;
  matrix_view out = matrix_at(&job->out, index);
  if (job->task == TASK_COFACTORS) {
    if (!multiply_by_det(w, odd)) return DOUBTED;
    out = view_transposed(out);
  } else {
    if (w->balanced) unbalance_inverse(w);
    unscale_sides(w, w->n, false);
  }
  dense_unshuffle_x(w);
  /* The swaps of the rows are undone on the columns. The pivots have served, and their array is free. */
  for (int64_t i = 0; i < w->n; i++) w->pivots[w->order[i]] = (int32_t)i;
  copy_out(out, w, w->pivots, w->n, w->x, w->x_stride);
  return result;
}

/* The same numbers for each seed, between -1 and 1 times each row's scale, with no pattern that a matrix might share.
 */
static void set_probes(const dense *w, int64_t first, const double *scales, uint64_t seed) {
  uint64_t state = seed;
  for (int64_t i = 0; i < w->n; i++) {
    for (int probe = 0; probe < PROBES; probe++) {
      state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
      double value = (double)(int64_t)(state >> 11) * 0x1p-52 - 1;
      w->x[i * w->x_stride + (first + probe) * w->parts] = scales != NULL ? value * scales[i] : value;
    }
  }
}

/* False if they cannot be brought into range, or after an interrupt. */
static bool load_sides(const matrix_job *job, dense *w, int64_t index, const int64_t *order, bool *scaled) {
  dense_clear_x(w);
  copy_in(matrix_at(&job->b, index), w, order, job->k, w->x, w->x_stride);
  if (dense_should_stop(w, job->k)) return false;
  const double *sizes = sizes_of_sides(w, job->k);
  *scaled = false;
  for (int64_t j = 0; j < job->k && !*scaled; j++) *scaled = !is_side_in_range(sizes[j]);
  return !*scaled || scale_sides(w, job->k, sizes);
}

/* Whether a balanced matrix's condition number is estimated at less than half of a singular one's. */
static bool probes_find_regular(dense *w) {
  double squares = 0;
  for (int round = 1; round <= PROBE_ROUNDS; round++) {
    dense_clear_x(w);
    set_probes(w, 0, NULL, (uint64_t)round);
    dense_solve(w, PROBES);
    squares += condition_of(w, 0, PROBES).unscaled;
    if (round == 1 && squares < FAST_LIMIT) return true;
  }
  /* The mean square of a probe's elements is a third. */
  return 3 * squares / (PROBES * PROBE_ROUNDS) < SINGULAR_CONDITION * SINGULAR_CONDITION / 4;
}

static bool are_sides_finite(const dense *w, int64_t count) {
  const double *sizes = sizes_of_sides(w, count);
  for (int64_t j = 0; j < count; j++) {
    if (!(sizes[j] < HUGE_VAL)) return false;
  }
  return true;
}

static verdict try_solve(const matrix_job *job, dense *w, int64_t index) {
  bool odd, scaled;
  verdict result = load_and_factor(job, w, index, &odd);
  if (result != TRUSTED) return result;
  if (w->balanced && needs_status(job) && !probes_find_regular(w)) return DOUBTED;
  if (!load_sides(job, w, index, w->order, &scaled)) return DOUBTED;
  if (w->balanced) {
    balance_sides(w, job->k);
    dense_solve(w, job->k);
    unbalance_solutions(w, job->k);
    if (!are_sides_finite(w, job->k)) return DOUBTED;
  } else {
    set_probes(w, job->k, NULL, 1);
    dense_solve(w, job->k + PROBES);
    if (!condition_passes(condition_of(w, job->k, PROBES))) return DOUBTED;
  }
  unscale_sides(w, job->k, scaled);
  dense_unshuffle_x(w);
  copy_out(matrix_at(&job->out, index), w, NULL, job->k, w->x, w->x_stride);
  return TRUSTED;
}

static verdict reconsider_triangle(const matrix_job *job, const dense *w) {
  if (!has_finite_triangle(job, w)) return NOT_FINITE;
  return !job->unit_diagonal && has_zero_pivot(w) ? ZERO_PIVOT : DOUBTED;
}

static verdict try_triangular(const matrix_job *job, dense *w, int64_t index) {
  load_matrix(job, w, index);
  if (w->status != MT_OK) return DOUBTED;
  for (int64_t i = 0; i < w->n && !job->unit_diagonal; i++) {
    const double *pivot = w->lu + i * (w->lu_stride + w->parts);
    double size = fabs(pivot[0]) + fabs(pivot[w->parts - 1]);
    if (!(size > 1 / FAST_RANGE && size < FAST_RANGE)) return reconsider_triangle(job, w);
  }
  bool scaled;
  if (!load_sides(job, w, index, NULL, &scaled)) return DOUBTED;
  w->methods->substitute(w, (triangle){.lower = job->lower, .unit_diagonal = job->unit_diagonal}, job->k);
  if (!are_sides_finite(w, job->k)) return reconsider_triangle(job, w);
  unscale_sides(w, job->k, scaled);
  copy_out(matrix_at(&job->out, index), w, NULL, job->k, w->x, w->x_stride);
  return TRUSTED;
}

/* Takes the probes on through the adjoint of the Cholesky factor, which it writes above the diagonal. They then
 * estimate the inverse itself, whose norm can be much less than the square of the factor's. `norms` has the square
 * roots of the matrix's diagonal. */
static bool inverse_of_cholesky_passes(dense *w) {
  for (int64_t i = 0; i < w->n && !dense_should_stop(w, w->n); i++) {
    for (int64_t j = i + 1; j < w->n; j++) {
      const double *below = w->lu + j * w->lu_stride + i * w->parts;
      double *above = w->lu + i * w->lu_stride + j * w->parts;
      above[0] = below[0];
      if (w->parts == 2) above[1] = -below[1];
    }
    w->norms[i] *= w->norms[i];
  }
  w->methods->substitute(w, (triangle){.lower = false}, PROBES);
  return condition_passes(condition_of(w, 0, PROBES));
}

/* After a pivot that is not positive. */
static verdict reconsider_cholesky(const matrix_job *job, dense *w, int64_t index) {
  load_matrix(job, w, index);
  return has_finite_triangle(job, w) ? NOT_POSITIVE : NOT_FINITE;
}

/* The probes estimate the inverse of the factor, for the matrix scaled to a diagonal of ones. */
static verdict try_cholesky(const matrix_job *job, dense *w, int64_t index) {
  load_matrix(job, w, index);
  for (int64_t i = 0; i < w->n; i++) w->norms[i] = sqrt(w->lu[i * (w->lu_stride + w->parts)]);
  if (!w->methods->cholesky(w)) return reconsider_cholesky(job, w, index);
  dense_clear_x(w);
  set_probes(w, 0, w->norms, 1);
  w->methods->substitute(w, (triangle){.lower = true}, PROBES);
  bool positive = true;
  for (int64_t i = 0; i < w->n && !dense_should_stop(w, w->n); i++) {
    double *diagonal = w->lu + i * (w->lu_stride + w->parts);
    positive = positive && diagonal[0] > 0;
    memset(diagonal + 1, 0, (size_t)((w->n - i) * w->parts - 1) * sizeof(double));
  }
  copy_out(matrix_at(&job->out, index), w, NULL, w->n, w->lu, w->lu_stride);
  if (!positive) return reconsider_cholesky(job, w, index);
  double squares = condition_of(w, 0, PROBES).rows;
  return squares * squares < FAST_LIMIT || inverse_of_cholesky_passes(w) ? TRUSTED : DOUBTED;
}

static verdict try_task(const matrix_job *job, dense *w, int64_t index) {
  switch (job->task) {
  case TASK_CHOLESKY: return try_cholesky(job, w, index);
  case TASK_DET: return try_det(job, w, index);
  case TASK_SOLVE: return try_solve(job, w, index);
  case TASK_TRIANGULAR: return try_triangular(job, w, index);
  default: return try_inverse(job, w, index);
  }
}

static void store_nans(const matrix_job *job, const dense *w, int64_t index) {
  int64_t columns = job->k > 0 ? job->k : job->n;
  /* One row serves for all. It may be longer than a row of `x`, but not than the whole. */
  for (int64_t j = 0; j < columns * w->parts; j++) w->x[j] = NAN;
  copy_out(matrix_at(&job->out, index), w, NULL, columns, w->x, 0);
}

static verdict try_twice(const matrix_job *job, dense *w, int64_t index) {
  w->balanced = false;
  verdict result = try_task(job, w, index);
  if (result != DOUBTED || !has_second_try(job) || w->status != MT_OK || kernel_should_stop(w->launch)) return result;
  w->balanced = true;
  return try_task(job, w, index);
}

/* Anything but TRUSTED leaves the matrix to the fallback. */
static verdict try_matrix(matrix_job *job, dense *w, int64_t index) {
  verdict result = try_twice(job, w, index);
  if (result != NOT_FINITE && result != ZERO_PIVOT && result != SINGULAR) return result;
  /* An interrupt may have cut short the passes that led to this verdict. */
  if (w->status != MT_OK || kernel_should_stop(w->launch)) return DOUBTED;
  if (result == SINGULAR) {
    report_status(job, index, MATRIX_SINGULAR);
    return TRUSTED;
  }
  if (job->task == TASK_DET) {
    store_det(wide_real(0), result == NOT_FINITE ? VIEW_HAS_NAN : VIEW_FINITE, matrix_at(&job->out, index),
              matrix_at(&job->second, index));
    return TRUSTED;
  }
  store_nans(job, w, index);
  if (result == ZERO_PIVOT) report_status(job, index, MATRIX_ZERO_PIVOT);
  return TRUSTED;
}

typedef struct dense_work {
  matrix_job *job;
  dense first;
  unsigned char *verdicts;
} dense_work;

static void try_with_blas(const blas_table *blas, void *argument, int64_t begin, int64_t end, int worker) {
  const dense_work *work = argument;
  dense w = dense_copy(&work->first, worker);
  w.in_task = true;
  w.blas = blas;
  if (w.own != NULL) w.packed += worker * PACKED_BLOCK_BYTES;
  for (int64_t i = begin; i < end; i++) {
    const matrix_job *job = work->job;
    lookahead sides = lookahead_of(job, &job->b, i + 1, 1);
    prefetch_at_once(&sides);
    w.next_matrix = lookahead_of(job, &job->a, i + 1, 1), w.result = lookahead_of(job, &job->out, i, 1);
    if (job->task == TASK_TRIANGULAR) prefetch_at_once(&w.next_matrix);
    work->verdicts[i] = (unsigned char)try_matrix(work->job, &w, i);
  }
}

static void try_range(void *argument, int64_t begin, int64_t end, int worker) {
  try_with_blas(NULL, argument, begin, end, worker);
}

static int64_t columns_of_x(const matrix_job *job) {
  if (job->task == TASK_INVERSE || job->task == TASK_COFACTORS) return job->n;
  return job->task == TASK_DET ? 0 : job->k + PROBES;
}

mt_status ISA_NAME(run_dense)(matrix_job *job) {
  const mt_launch *launch = job->launch;
  bool large = job->n > MAX_TILED_ORDER;
  const dense_methods *methods = large ? &large_methods : &ISA_NAME(tile_methods);
  int64_t grain = 1 + OPERATIONS_PER_RANGE / (job->is_complex ? 4 : 1) / job->n / job->n / (job->n + job->k + 32);
  /* Threads share out either the matrices or the blocks of each. A matrix that takes seconds is always split. */
  int threads = kernel_workers(launch, job->count, grain);
  bool by_blocks = large && (job->count < 2 * (int64_t)threads || job->n > 2048);
  dense_work work = {.job = job, .verdicts = kernel_scratch(launch, (uint64_t)job->count)};
  if (work.verdicts == NULL) return MT_ERROR_MEMORY;
  mt_status status = dense_allocate(&work.first, job, methods, columns_of_x(job), by_blocks ? 1 : threads);
  if (status != MT_OK) return status;
  if (large && !job->is_complex && (BLOCKS_BEAT_BLAS || !blas_is_present())) {
    static const own_blocks own = {ISA_NAME(subtract_product), &ISA_NAME(tile_methods)};
    work.first.own = &own;
    work.first.packed = kernel_scratch(launch, (uint64_t)(kernel_threads(launch) * PACKED_BLOCK_BYTES));
    if (work.first.packed == NULL) return MT_ERROR_MEMORY;
  }
  set_status(job, 0, job->count, MATRIX_FINE);
  if (by_blocks) {
    for (int64_t i = 0; i < job->count && status == MT_OK; i++) {
      work.verdicts[i] = (unsigned char)try_matrix(job, &work.first, i);
      status = work.first.status;
    }
  } else {
    status = large ? blas_parallel_for(launch, job->count, grain, try_with_blas, &work)
                   : kernel_parallel_for(launch, job->count, grain, try_range, &work);
  }
  if (status == MT_OK) status = kernel_poll(launch);
  return status == MT_OK ? fall_back_dense(job, &work.first, ISA_NAME(has_grown), work.verdicts) : status;
}
