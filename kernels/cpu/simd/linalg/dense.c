/* Takes each matrix that is too large for lanes through a workspace, and tests the result as scalar/careful.h says. */
#include "cpu/blas.h"
#include "cpu/simd/linalg/linalg.h"

/* Where no inverse is made, solving for this many arbitrary right sides estimates its rows. An estimate would have to
 * be a thousand times too small in each of them to hide a singular matrix. */
#define PROBES 4
#define OPERATIONS_PER_RANGE 1000000
/* A determinant within these powers of two can be multiplied as a float64, and by a trusted inverse without overflow.
 */
#define PLAIN_EXPONENT 950

INLINE void copy_in_as(matrix_view view, int dtype, const dense *w, const int64_t *order, int64_t columns, double *to,
                       int64_t stride) {
  int parts = parts_of(dtype);
  view.dtype = dtype, view.hermitian = false;
  for (int64_t i = 0; i < w->n; i++, to += stride) {
    int64_t row = order != NULL ? order[i] : i, numbers = columns * parts, start = row * view.row_stride * parts;
    if (view.column_stride == 1 && (dtype == MT_FLOAT64 || dtype == MT_COMPLEX128)) {
#pragma omp simd
      for (int64_t j = 0; j < numbers; j++) to[j] = ((const double *)view.data)[start + j];
    } else if (view.column_stride == 1 && is_single(dtype)) {
#pragma omp simd
      for (int64_t j = 0; j < numbers; j++) to[j] = ((const float *)view.data)[start + j];
    } else {
      for (int64_t j = 0; j < columns; j++) {
        double im;
        view_read(view, row, j, &to[j * parts], &im);
        if (parts == 2) to[j * parts + 1] = im;
      }
    }
  }
}

/* Row i of `to` comes from row order[i], if there is an order. */
static void copy_in(matrix_view view, const dense *w, const int64_t *order, int64_t columns, double *to,
                    int64_t stride) {
  if (view.dtype == MT_FLOAT64) {
    copy_in_as(view, MT_FLOAT64, w, order, columns, to, stride);
  } else {
    copy_in_as(view, view.dtype, w, order, columns, to, stride);
  }
}

INLINE void copy_out_as(matrix_view view, int dtype, const dense *w, const int32_t *sources, int64_t columns,
                        const double *from, int64_t stride) {
  int parts = parts_of(dtype);
  int64_t in_vectors = parts == 1 && view.column_stride == 1 ? columns / LANES * LANES : 0;
  view.dtype = dtype;
  for (int64_t i = 0, n = w->n; i < n; i++, from += stride) {
    for (int64_t j = 0; j < in_vectors; j += LANES) {
      doubles v = load_doubles(from + j);
      if (sources != NULL) {
        UNROLLED for (int lane = 0; lane < LANES; lane++) v[lane] = from[sources[j + lane]];
      }
      float_lanes narrow = __builtin_convertvector(v, float_lanes);
      if (dtype == MT_FLOAT32) memcpy((float *)view.data + i * view.row_stride + j, &narrow, sizeof narrow);
      if (dtype == MT_FLOAT64) store_doubles((double *)view.data + i * view.row_stride + j, v);
    }
    for (int64_t j = in_vectors; j < columns; j++) {
      const double *element = from + (sources != NULL ? sources[j] : j) * parts;
      view_write(view, i, j, element[0], element[parts - 1]);
    }
  }
}

/* Column j comes from column sources[j], if there are sources. */
static void copy_out(matrix_view view, const dense *w, const int32_t *sources, int64_t columns, const double *from,
                     int64_t stride) {
  switch (view.dtype) {
  case MT_FLOAT32: copy_out_as(view, MT_FLOAT32, w, sources, columns, from, stride); break;
  case MT_FLOAT64: copy_out_as(view, MT_FLOAT64, w, sources, columns, from, stride); break;
  case MT_COMPLEX64: copy_out_as(view, MT_COMPLEX64, w, sources, columns, from, stride); break;
  default: copy_out_as(view, MT_COMPLEX128, w, sources, columns, from, stride); break;
  }
}

/* Sums the squares, or else the magnitudes, down the first n rows. It reads up to a vector beyond `count`. */
INLINE void sum_columns(const dense *w, const double *from, int64_t stride, int64_t count, bool squares, double *sums) {
  for (int64_t j = 0; j < count; j += LANES) store_doubles(sums + j, splat(0));

  for (int64_t i = 0; i < w->rows; i += TILE_ROWS) {
    for (int64_t j = 0; j < count; j += LANES) {
      doubles sum = load_doubles(sums + j);
      UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        doubles v = load_doubles(from + (i + r) * stride + j);
        sum = squares ? add_product(sum, v, v) : sum + magnitudes(v);
      }
      store_doubles(sums + j, sum);
    }
  }
}

/* Makes one sum of the two for each complex column. */
static void join_parts(const dense *w, int64_t columns, double *sums) {
  for (int64_t j = 0; w->parts == 2 && j < columns; j++) sums[j] = sums[2 * j] + sums[2 * j + 1];
}

typedef struct loading {
  const dense *w;
  matrix_view a;
} loading;

static void load_columns(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const dense *w = ((const loading *)argument)->w;
  matrix_view a = ((const loading *)argument)->a;
  a.data = (char *)a.data + begin * a.column_stride * (int64_t)mt_dtype_size((mt_dtype)a.dtype);
  double *to = w->lu + begin * w->parts;
  copy_in(a, w, NULL, end - begin, to, w->lu_stride);
  sum_columns(w, to, w->lu_stride, (end - begin) * w->parts, true, w->norms + begin * w->parts);
}

/* Also leaves the squared norms of the matrix's columns in `norms`. */
static void load_matrix(const matrix_job *job, dense *w, int64_t index) {
  loading task = {w, matrix_at(&job->a, index)};
  dense_pad(w);
  if (w->methods == &large_methods && w->blas == NULL) {
    w->status = kernel_parallel_for(w->launch, w->n, MAX_BLOCK, load_columns, &task);
  } else {
    load_columns(&task, 0, w->n, 0);
  }
  join_parts(w, w->n, w->norms);
}

/* Returns whether the permutation is odd. */
static bool load_and_factor(const matrix_job *job, dense *w, int64_t index) {
  load_matrix(job, w, index);
  return dense_factor(w);
}

/* The fast test, on `count` columns of `x` from `first`, after which come zeros. Its sum of products is raised to a
 * power first, which is 2 for the inverse of a Cholesky factor. */
static bool condition_passes(const dense *w, int64_t first, int64_t count, int power) {
  doubles weighted = splat(0), plain = splat(0);
  double columns = 0, products = 0, rows = 0;
  for (int64_t i = 0; i < w->n; i++) {
    const double *row = w->x + i * w->x_stride + first * w->parts;
    doubles sum = {FAST_FLOOR};
    for (int64_t j = 0; j < count * w->parts; j += LANES)
      sum = add_product(sum, load_doubles(row + j), load_doubles(row + j));
    weighted = add_product(weighted, sum, splat(w->norms[i] + FAST_FLOOR));
    plain += sum, columns += w->norms[i];
  }
  UNROLLED for (int lane = 0; lane < LANES; lane++) products += weighted[lane], rows += plain[lane];
  return (power == 2 ? products * products : products) < FAST_LIMIT && columns * rows < FAST_UNSCALED_LIMIT;
}

/* False if a pivot is in doubt. */
static bool product_of_pivots(const dense *w, bool odd, wide_number *det) {
  double re = odd ? -1 : 1, im = 0;
  *det = wide_real(1);
  for (int64_t i = 0; i < w->n; i++) {
    const double *pivot = w->lu + i * (w->lu_stride + w->parts);
    double pivot_im = w->parts == 2 ? pivot[1] : 0, square = pivot[0] * pivot[0] + pivot_im * pivot_im;
    if (!(square > FAST_PIVOT * w->norms[i] && square > 1 / FAST_RANGE && square < FAST_RANGE)) return false;
    double next = re * pivot[0] - im * pivot_im;
    im = re * pivot_im + im * pivot[0], re = next;
    double size = fabs(re) + fabs(im);
    if (size > FAST_RANGE || size < 1 / FAST_RANGE || i + 1 == w->n) {
      *det = wide_multiply(*det, wide_make(re, im, 0));
      re = 1, im = 0;
    }
  }
  return true;
}

static bool try_det(const matrix_job *job, dense *w, int64_t index) {
  wide_number det;
  if (!product_of_pivots(w, load_and_factor(job, w, index), &det)) return false;
  store_det(det, VIEW_FINITE, matrix_at(&job->out, index), matrix_at(&job->second, index));
  return true;
}

static void scale_x(const dense *w, double re, double im) {
  for (int64_t i = 0; i < w->n * w->x_stride; i += LANES) {
    doubles v = load_doubles(w->x + i);
    store_doubles(w->x + i, w->parts == 1 ? v * re : add_product(v * re, turn_doubles(v), splat(im)));
  }
}

static bool try_inverse(const matrix_job *job, dense *w, int64_t index) {
  bool odd = load_and_factor(job, w, index);
  dense_invert(w);
  if (w->status != MT_OK || !condition_passes(w, 0, w->n, 1)) return false;
  matrix_view out = matrix_at(&job->out, index);
  if (job->task == TASK_COFACTORS) {
    wide_number det;
    if (!product_of_pivots(w, odd, &det) || det.exponent < -PLAIN_EXPONENT || det.exponent > PLAIN_EXPONENT)
      return false;
    scale_x(w, wide_part(det.re, det.exponent), wide_part(det.im, det.exponent));
    out = view_transposed(out);
  }
  /* The swaps of the rows are undone on the columns. The pivots have served, and their array is free. */
  for (int64_t i = 0; i < w->n; i++) w->pivots[w->order[i]] = (int32_t)i;
  copy_out(out, w, w->pivots, w->n, w->x, w->x_stride);
  return true;
}

/* The same numbers each time, between -1 and 1 times each row's scale, with no pattern that a matrix might share. */
static void set_probes(const dense *w, int64_t first, const double *scales) {
  uint64_t state = 1;
  for (int64_t i = 0; i < w->n; i++) {
    for (int probe = 0; probe < PROBES; probe++) {
      state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
      double value = (double)(int64_t)(state >> 11) * 0x1p-52 - 1;
      w->x[i * w->x_stride + (first + probe) * w->parts] = scales != NULL ? value * scales[i] : value;
    }
  }
}

/* The sums of magnitudes down the job's columns of `x`. */
static const double *sizes_of_sides(const matrix_job *job, const dense *w) {
  double *sums = w->x + w->rows * w->x_stride;
  sum_columns(w, w->x, w->x_stride, job->k * w->parts, false, sums);
  join_parts(w, job->k, sums);
  return sums;
}

static bool load_sides(const matrix_job *job, dense *w, int64_t index, const int64_t *order) {
  dense_clear_x(w);
  copy_in(matrix_at(&job->b, index), w, order, job->k, w->x, w->x_stride);
  const double *sums = sizes_of_sides(job, w);
  for (int64_t j = 0; j < job->k; j++) {
    if (!(sums[j] < FAST_RANGE && (sums[j] > 1 / FAST_RANGE || sums[j] == 0))) return false;
  }
  return true;
}

static bool try_solve(const matrix_job *job, dense *w, int64_t index) {
  load_and_factor(job, w, index);
  if (!load_sides(job, w, index, w->order)) return false;
  set_probes(w, job->k, NULL);
  dense_solve(w, job->k + PROBES);
  copy_out(matrix_at(&job->out, index), w, NULL, job->k, w->x, w->x_stride);
  return condition_passes(w, job->k, PROBES, 1);
}

static bool try_triangular(const matrix_job *job, dense *w, int64_t index) {
  load_matrix(job, w, index);
  for (int64_t i = 0; i < w->n && !job->unit_diagonal; i++) {
    const double *pivot = w->lu + i * (w->lu_stride + w->parts);
    double size = fabs(pivot[0]) + fabs(pivot[w->parts - 1]);
    if (!(size > 1 / FAST_RANGE && size < FAST_RANGE)) return false;
  }
  if (!load_sides(job, w, index, NULL)) return false;
  w->methods->substitute(w, (triangle){.lower = job->lower, .unit_diagonal = job->unit_diagonal}, job->k);
  copy_out(matrix_at(&job->out, index), w, NULL, job->k, w->x, w->x_stride);
  const double *sums = sizes_of_sides(job, w);
  for (int64_t j = 0; j < job->k; j++) {
    if (!(sums[j] < HUGE_VAL)) return false;
  }
  return true;
}

/* The probes estimate the inverse of the factor, for the matrix scaled to a diagonal of ones. */
static verdict try_cholesky(const matrix_job *job, dense *w, int64_t index) {
  load_matrix(job, w, index);
  for (int64_t i = 0; i < w->n; i++) w->norms[i] = sqrt(w->lu[i * (w->lu_stride + w->parts)]);
  if (!w->methods->cholesky(w)) return NOT_POSITIVE;
  dense_clear_x(w);
  set_probes(w, 0, w->norms);
  w->methods->substitute(w, (triangle){.lower = true}, PROBES);
  bool positive = true;
  for (int64_t i = 0; i < w->n; i++) {
    double *diagonal = w->lu + i * (w->lu_stride + w->parts);
    positive = positive && diagonal[0] > 0;
    memset(diagonal + 1, 0, (size_t)((w->n - i) * w->parts - 1) * sizeof(double));
    w->norms[i] = 1;
  }
  copy_out(matrix_at(&job->out, index), w, NULL, w->n, w->lu, w->lu_stride);
  return !positive ? NOT_POSITIVE : condition_passes(w, 0, PROBES, 2) ? TRUSTED : DOUBTED;
}

static verdict try_matrix(const matrix_job *job, dense *w, int64_t index) {
  switch (job->task) {
  case TASK_CHOLESKY: return try_cholesky(job, w, index);
  case TASK_DET: return try_det(job, w, index) ? TRUSTED : DOUBTED;
  case TASK_SOLVE: return try_solve(job, w, index) ? TRUSTED : DOUBTED;
  case TASK_TRIANGULAR: return try_triangular(job, w, index) ? TRUSTED : DOUBTED;
  default: return try_inverse(job, w, index) ? TRUSTED : DOUBTED;
  }
}

typedef struct dense_work {
  const matrix_job *job;
  dense first;
  unsigned char *verdicts;
} dense_work;

static void try_with_blas(const blas_table *blas, void *argument, int64_t begin, int64_t end, int worker) {
  const dense_work *work = argument;
  dense w = dense_copy(&work->first, worker);
  w.blas = blas;
  if (w.own != NULL) w.packed += worker * PACKED_BLOCK_BYTES;
  for (int64_t i = begin; i < end; i++) {
    if (i + 1 < end) prefetch_matrices(work->job, i + 1, 1);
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
  dense_work work = {.job = job, .verdicts = kernel_scratch(launch, (size_t)job->count)};
  if (work.verdicts == NULL) return MT_ERROR_MEMORY;
  mt_status status = dense_allocate(&work.first, job, methods, columns_of_x(job), by_blocks ? 1 : threads);
  if (status != MT_OK) return status;
  if (BLOCKS_BEAT_BLAS && large && !job->is_complex) {
    static const own_blocks own = {ISA_NAME(subtract_product), &ISA_NAME(tile_methods)};
    work.first.own = &own;
    work.first.packed = kernel_scratch(launch, (size_t)(kernel_threads(launch) * PACKED_BLOCK_BYTES));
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
  return status == MT_OK ? settle_dense(job, methods, work.verdicts) : status;
}
