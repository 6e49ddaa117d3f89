/* The matrices that a fast path doubts. Small ones go straight to scalar/careful.h. Others are scaled and factored
 * again by the fast methods, and go there only if float64's range is still too narrow for them. */
#include "cpu/linalg/dense.h"

#include <stdlib.h>

/* Products of scaled elements below 2^-this may underflow, which can matter once scales above 2^LARGE_SCALE are undone.
 */
#define SAFE_EXPONENT 300
#define LARGE_SCALE 100

static void report(matrix_job *job, int64_t index, matrix_status status) {
  set_status(job, index, index + 1, status);
  if (status != MATRIX_FINE && job->check) keep_least(&job->first_failure, index << STATUS_BITS | status);
}

/* After the first failure no other matrix counts. */
static bool comes_too_late(matrix_job *job, int64_t index) {
  return index > atomic_load_explicit(&job->first_failure, memory_order_relaxed) >> STATUS_BITS;
}

static matrix_status settle_widely(const matrix_job *job, int64_t index, bool positive, void *scratch) {
  matrix_view a = matrix_at(&job->a, index), b = matrix_at(&job->b, index), out = matrix_at(&job->out, index);
  int64_t n = job->n;
  switch (job->task) {
  case TASK_INVERSE: return careful_inverse(ALONE, n, a, out, scratch);
  case TASK_SOLVE: return careful_solve(ALONE, n, job->k, a, b, out, scratch);
  case TASK_TRIANGULAR:
    return careful_solve_triangular(ALONE, n, job->k, a, job->lower, job->unit_diagonal, b, out, scratch);
  case TASK_CHOLESKY: return careful_cholesky(ALONE, n, a, positive, job->check, out, scratch);
  case TASK_COFACTORS: careful_cofactors(ALONE, n, a, out, scratch); break;
  case TASK_DET: careful_det(ALONE, n, a, out, matrix_at(&job->second, index), scratch); break;
  }
  return MATRIX_FINE;
}

void settle_small(matrix_job *job, int64_t index, bool positive) {
  if (comes_too_late(job, index)) return;
  _Alignas(wide_number) char scratch[CAREFUL_BYTES(MAX_LANE_ORDER)];
  report(job, index, settle_widely(job, index, positive, scratch));
}

typedef struct settler {
  const matrix_job *job;
  dense w;
  void *small_scratch; /* FACTORED_BYTES */
  void *wide_scratch;  /* careful_bytes, from the first time that it is needed */
  int64_t *shifts;     /* for each right side */
} settler;

static matrix_status resort_to_wide_numbers(settler *s, int64_t index) {
  if (s->wide_scratch == NULL) s->wide_scratch = kernel_scratch(s->job->launch, careful_bytes(s->job->n));
  if (s->wide_scratch != NULL) return settle_widely(s->job, index, true, s->wide_scratch);
  s->w.status = MT_ERROR_MEMORY;
  return MATRIX_FINE;
}

/* False if the elimination has left float64's range before it met a zero pivot. */
static bool factor_scaled(dense *w, factored *f) {
  if (f->zero_pivot) return true;
  dense_pad(w);
  f->odd = dense_factor(w);
  f->order = w->order;
  for (int64_t i = 0; i < w->n && !f->zero_pivot; i++) {
    if (view_survey(f->lu, i, i + 1, i, i + 1) != VIEW_FINITE) return false;
    f->zero_pivot = wide_is_zero(view_get(f->lu, i, i));
  }
  return true;
}

static bool may_have_underflowed(const factored *f) {
  bool large_scale = false;
  for (int64_t i = 0; i < f->n; i++) {
    large_scale = large_scale || llabs(f->scales.rows[i]) > LARGE_SCALE || llabs(f->scales.columns[i]) > LARGE_SCALE;
  }
  return large_scale && f->smallest < -SAFE_EXPONENT;
}

static wide_number scaled_side(const factored *f, matrix_view b, int64_t i, int64_t j) {
  return wide_shift(view_get(b, f->order[i], j), f->scales.rows[f->order[i]]);
}

/* The exponent of the largest element of a scaled right side, or UNREACHED if float64 cannot span the column. */
static int64_t side_exponent(const factored *f, matrix_view b, int64_t j) {
  if (view_survey(b, 0, f->n, j, j + 1) != VIEW_FINITE) return UNREACHED;
  int64_t largest = WIDE_ZERO_EXPONENT, smallest = -WIDE_ZERO_EXPONENT;
  for (int64_t i = 0; i < f->n; i++) {
    wide_number x = scaled_side(f, b, i, j);
    if (x.exponent > largest) largest = x.exponent;
    if (x.exponent < smallest && !wide_is_zero(x)) smallest = x.exponent;
  }
  return largest - smallest > SAFE_EXPONENT ? UNREACHED : largest;
}

static void solve_scaled(settler *s, const factored *f, matrix_view b, matrix_view out) {
  int64_t n = f->n, k = s->job->k;
  matrix_view x = f->inverse;
  dense_clear_x(&s->w);
  for (int64_t j = 0; j < k; j++) {
    s->shifts[j] = side_exponent(f, b, j);
    if (s->shifts[j] == UNREACHED) continue;
    for (int64_t i = 0; i < n; i++) view_set(x, i, j, wide_shift(scaled_side(f, b, i, j), -s->shifts[j]));
  }
  dense_solve(&s->w, k);
  for (int64_t j = 0; j < k && s->w.status == MT_OK; j++) {
    if (s->shifts[j] == UNREACHED || view_survey(x, 0, n, j, j + 1) != VIEW_FINITE) {
      factored_solve(ALONE, f, b, j, (wide_rows){f->vectors, 1}, out);
      continue;
    }
    for (int64_t i = 0; i < n; i++)
      view_set(out, i, j, wide_shift(view_get(x, i, j), s->shifts[j] + f->scales.columns[i]));
  }
}

/* Goes on from the factors, for every task but det. */
static matrix_status finish_scaled(settler *s, int64_t index, const factored *f, bool in_range) {
  const matrix_job *job = s->job;
  matrix_view out = matrix_at(&job->out, index);
  bool inverted = in_range && !f->zero_pivot;
  if (inverted) dense_invert(&s->w);
  if (s->w.status != MT_OK) return MATRIX_FINE;
  inverted = inverted && view_survey(f->inverse, 0, f->n, 0, f->n) == VIEW_FINITE;
  if (job->task == TASK_COFACTORS) {
    if (!inverted || may_have_underflowed(f)) return resort_to_wide_numbers(s, index);
    factored_store_inverse(ALONE, f, factored_det(f), view_transposed(out));
    return MATRIX_FINE;
  }
  /* A scaled matrix whose inverse overflows is far beyond the limit. */
  matrix_status status = inverted || f->zero_pivot ? factored_status(ALONE, f) : MATRIX_SINGULAR;
  if (job->task == TASK_CHOLESKY || (status != MATRIX_FINE && job->check)) return status;
  if (!inverted) {
    fill_with_nan(ALONE, out, f->n, job->task == TASK_SOLVE ? job->k : f->n);
  } else if (status == MATRIX_FINE && may_have_underflowed(f)) {
    return resort_to_wide_numbers(s, index);
  } else if (job->task == TASK_SOLVE) {
    solve_scaled(s, f, matrix_at(&job->b, index), out);
  } else {
    factored_store_inverse(ALONE, f, wide_real(1), out);
  }
  return status;
}

static matrix_status settle_scaled(settler *s, int64_t index, bool positive) {
  const matrix_job *job = s->job;
  dense *w = &s->w;
  matrix_view a = matrix_at(&job->a, index);
  a.hermitian = job->task == TASK_CHOLESKY;
  view_content content = job->task == TASK_TRIANGULAR ? VIEW_FINITE : view_survey(a, 0, w->n, 0, w->n);
  /* In these cases the careful path factors nothing, and needs no more scratch than this. */
  if (job->task == TASK_TRIANGULAR || content == VIEW_HAS_NAN || (content != VIEW_FINITE && job->task != TASK_DET) ||
      (job->task == TASK_CHOLESKY && !(positive && job->check))) {
    return settle_widely(job, index, positive, s->small_scratch);
  }
  factored f = factored_begin(ALONE, w->n, a, dense_view(w, w->lu, w->lu_stride), dense_view(w, w->x, w->x_stride),
                              s->small_scratch);
  bool in_range = factor_scaled(w, &f);
  if (w->status != MT_OK) return MATRIX_FINE;
  if (job->task != TASK_DET) return finish_scaled(s, index, &f, in_range);
  if (!in_range) return resort_to_wide_numbers(s, index);
  store_det(f.zero_pivot ? wide_real(0) : factored_det(&f), content, matrix_at(&job->out, index),
            matrix_at(&job->second, index));
  return MATRIX_FINE;
}

mt_status settle_dense(matrix_job *job, const dense_methods *methods, const unsigned char *verdicts) {
  const mt_launch *launch = job->launch;
  int64_t index = 0;
  while (index < job->count && verdicts[index] == TRUSTED) index++;
  if (index == job->count) return MT_OK;
  settler s = {.job = job};
  int64_t columns = job->task == TASK_DET ? 0 : greatest_of(job->k, job->n);
  mt_status status = dense_allocate(&s.w, job, methods, columns, 1);
  if (status != MT_OK) return status;
  s.shifts = kernel_scratch(launch, (size_t)job->k * sizeof(int64_t) + FACTORED_BYTES(job->n));
  if (s.shifts == NULL) return MT_ERROR_MEMORY;
  s.small_scratch = s.shifts + job->k;
  for (; index < job->count && status == MT_OK && !comes_too_late(job, index); index++) {
    if (verdicts[index] == TRUSTED) continue;
    report(job, index, settle_scaled(&s, index, verdicts[index] != NOT_POSITIVE));
    status = s.w.status != MT_OK ? s.w.status : launch->services->poll(launch);
  }
  return status;
}
