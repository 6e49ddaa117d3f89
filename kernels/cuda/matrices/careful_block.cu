/* The careful path for matrices of middle size. A block takes one, with a thread for each row of the elimination and
 * each column of a result. Its first thread does all that takes only n^2 steps. Each barrier is reached by all. */
#include "cuda/matrices/problem.cuh"
#include "scalar/exact_det.h"

#define FOR_EACH_SHARE(index, begin, end) \
  NO_UNROLL for (int64_t index = (begin) + threadIdx.x; index < (end); index += blockDim.x)

struct Shared {
  bareiss exact;
  factored factors;
};

DEVICE_FN bool leads() { return threadIdx.x == 0; }

/* Gives false if the minors are too large. */
DEVICE_FN bool write_exact_det(const Problem &problem, int64_t matrix, void *scratch) {
  bareiss *e = &shared_memory<Shared>()->exact;
  if (leads()) *e = bareiss_begin(problem.n, view_of(problem.a, matrix), scratch);
  NO_UNROLL for (int64_t k = 0; k + 1 < problem.n; k++) {
    if (__syncthreads_or(leads() && !bareiss_pivot(e, k))) break;
    bool fits = true;
    FOR_EACH_SHARE(i, k + 1, problem.n) fits &= bareiss_clear_row(e, k, i);
    if (__syncthreads_or(!fits)) return false;
  }
  if (leads()) write_det(problem, matrix, wide_real(bareiss_det(e)));
  return true;
}

DEVICE_FN view_content survey(int64_t n, matrix_view a) {
  view_content content = VIEW_FINITE;
  FOR_EACH_SHARE(j, 0, n) content = greatest(content, view_survey(a, 0, n, j, j + 1));
  if (__syncthreads_or(content == VIEW_HAS_NAN)) return VIEW_HAS_NAN;
  return __syncthreads_or(content == VIEW_HAS_INFINITY) ? VIEW_HAS_INFINITY : VIEW_FINITE;
}

DEVICE_FN const factored *factor(int64_t n, matrix_view a, void *scratch) {
  factored *f = &shared_memory<Shared>()->factors;
  if (leads()) *f = careful_begin(n, a, scratch);
  NO_UNROLL for (int64_t k = 0; k < n; k++) {
    if (leads()) careful_pivot(f, k);
    __syncthreads();
    FOR_EACH_SHARE(i, k + 1, n) careful_clear_row(f, k, i);
    __syncthreads();
  }
  return f;
}

DEVICE_FN void fill_with_nan(const Problem &problem, matrix_view out) {
  FOR_EACH_SHARE(j, 0, problem.k) view_fill_column_with_nan(out, problem.n, j);
}

/* The first thread's result is the one that counts. */
DEVICE_FN matrix_status settle(const Problem &problem, int64_t matrix, wide_number *scratch) {
  int64_t n = problem.n;
  Task task = problem.task;
  matrix_view a = view_of(problem.a, matrix), out = view_of(problem.out, matrix);
  matrix_status status = MATRIX_FINE;
  /* A column of the inverse, which a solve is past needing. There are no more threads than columns. */
  wide_number *own_vector = scratch + (n + threadIdx.x) * n;
  if (task == TRIANGULAR) {
    FOR_EACH_SHARE(j, 0, problem.k) {
      status = careful_solve_triangular(n, 1, a, problem.lower, problem.unit_diagonal, view_of(problem.b, matrix, j),
                                        view_of(problem.out, matrix, j), own_vector);
    }
    return status;
  }
  if (is_among(problem.a.elements.dtype, MT_INTEGERS) && write_exact_det(problem, matrix, scratch)) return status;

  a.hermitian = task == CHOLESKY;
  bool positive = task != CHOLESKY || has_positive_pivots(problem, matrix);
  view_content content = survey(n, a);
  if (task != DET && (content != VIEW_FINITE || !positive)) {
    fill_with_nan(problem, out);
    return content == VIEW_FINITE ? MATRIX_NOT_POSITIVE : MATRIX_FINE;
  }
  if (task == CHOLESKY && !problem.check) return status;
  const factored *f = content == VIEW_HAS_NAN ? nullptr : factor(n, a, scratch);
  if (task == DET) {
    wide_number det = leads() && f != nullptr && !f->zero_pivot ? factored_det(f) : wide_real(0);
    if (leads()) store_det(det, content, out, view_of(problem.second, matrix));
    return status;
  }
  if (f->zero_pivot && task != COFACTORS) {
    if (task != CHOLESKY) fill_with_nan(problem, out);
    return MATRIX_ZERO_PIVOT;
  }
  FOR_EACH_SHARE(j, 0, n) careful_invert_column(f, j);
  __syncthreads();
  if (leads() && task != COFACTORS) status = factored_status(f);
  if (leads() && (task == INVERSE || task == COFACTORS)) {
    factored_store_inverse(f, task == INVERSE ? wide_real(1) : factored_det(f),
                           task == INVERSE ? out : view_transposed(out));
  }
  if (task == SOLVE) {
    __syncthreads();
    factored own = *f;
    own.vectors = own_vector;
    FOR_EACH_SHARE(j, 0, problem.k) { factored_solve_column(&own, view_of(problem.b, matrix), out, j); }
  }
  return status;
}

static __global__ void __launch_bounds__(MIDDLE)
    settle_in_blocks(const __grid_constant__ Problem problem, const uint8_t *doubted, char *scratch) {
  FOR_EACH_BLOCK(matrix, problem.batch) {
    if (doubted != nullptr && !doubted[matrix]) continue;
    matrix_status status = settle(problem, matrix, (wide_number *)(scratch + blockIdx.x * careful_bytes(problem.n)));
    if (leads()) problem.report(matrix, status);
    __syncthreads();
  }
}

void finish_in_blocks(Job &job, const Problem &problem, const uint8_t *doubted) {
  int64_t bytes = (int64_t)careful_bytes(problem.n);
  /* A large batch may have scratch in proportion. */
  int64_t affordable = greatest(MOST_SCRATCH / bytes, problem.batch / 8);
  int64_t blocks = least(least(problem.batch, affordable), job.capacity() / (2 * MIDDLE));
  job.run(settle_in_blocks, {blocks, (int)problem.n / WARP * WARP, sizeof(Shared)}, problem, doubted,
          job.scratch<char>(blocks * bytes));
}
