/* The careful path for small matrices: the CPU's own code, with a thread for each matrix in doubt. */
#include "cuda/matrices/problem.cuh"
#include "scalar/exact_det.h"

DEVICE_FN matrix_status do_carefully(const Problem &problem, int64_t matrix, int64_t column, void *scratch) {
  int64_t n = problem.n, k = least(STRIP, problem.k - column);
  matrix_view a = view_of(problem.a, matrix), b = view_of(problem.b, matrix, column);
  matrix_view out = view_of(problem.out, matrix, column);
  double exact;
  switch (problem.task) {
  case INVERSE: return careful_inverse(n, a, out, scratch);
  case SOLVE: return careful_solve(n, k, a, b, out, scratch);
  case TRIANGULAR: return careful_solve_triangular(n, k, a, problem.lower, problem.unit_diagonal, b, out, scratch);
  case CHOLESKY: return careful_cholesky(n, a, has_positive_pivots(problem, matrix), problem.check, out, scratch);
  case COFACTORS: careful_cofactors(n, a, out, scratch); break;
  case DET:
    if (is_among(problem.a.elements.dtype, MT_INTEGERS) && exact_det(n, a, scratch, &exact)) {
      write_det(problem, matrix, wide_real(exact));
    } else {
      careful_det(n, a, out, view_of(problem.second, matrix), scratch);
    }
  }
  return MATRIX_FINE;
}

static __global__ void settle_doubts(const __grid_constant__ Problem problem, bool all, int64_t workers,
                                     char *scratch) {
  int64_t count = all ? problem.items() : (int64_t)(problem.outcome->last_doubt + 1);
  FOR_EACH_THREAD(worker, workers) {
    NO_UNROLL for (int64_t i = worker; i < count; i += workers) {
      int64_t matrix = all ? i : problem.doubts[i], strip = problem.strips.peel(matrix);
      problem.report(matrix, do_carefully(problem, matrix, strip * STRIP, scratch + worker * careful_bytes(problem.n)));
    }
  }
}

/* The host does not know whether there are any doubts, and finding out would be a wait. */
void finish_carefully(Job &job, const Problem &problem, bool all) {
  int64_t bytes = (int64_t)careful_bytes(problem.n);
  int64_t workers = least(problem.items(), least(MOST_SCRATCH / bytes, job.capacity() / 8));
  job.run(settle_doubts, {ceil_divide(workers, WARP), WARP, 0}, problem, all, workers,
          job.scratch<char>(workers * bytes));
}
