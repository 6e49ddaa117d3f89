/* Complex matrices, and the real ones that are not tiny. */
#include "cpu/simd/linalg/lanes.h"

#define CELL doubles
#define NAME(x) x##_of_order
#define MAX_N MAX_LANE_ORDER
#define EACH
#define EACH_IN_ROW UNROLLED
#include "cpu/simd/linalg/lanes.inc"

#define CELL doubles
#define NAME(x) x##_real
#define MAX_N MAX_LANE_ORDER
#define EACH
#define EACH_IN_ROW
#include "cpu/simd/linalg/lanes.inc"

#define CELL complex_cell
#define NAME(x) x##_complex
#define MAX_N MAX_LANE_ORDER
#define EACH
#define EACH_IN_ROW
#include "cpu/simd/linalg/lanes.inc"

static lane_mask any_real(const matrix_job *job, doubles *restrict a, doubles *restrict b,
                          lane_mask *restrict positive) {
  return compute_real(job, (int)job->n, a, b, positive);
}

static lane_mask any_complex(const matrix_job *job, doubles *restrict a, doubles *restrict b,
                             lane_mask *restrict positive) {
  return compute_complex(job, (int)job->n, (complex_cell *)a, (complex_cell *)b, positive);
}

/* With the order a constant, the pivot's row stays in registers. */
#define ORDERS(X) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12)
#define INVERT(n) \
  static lane_mask invert_##n(const matrix_job *job, doubles *a, doubles *b, lane_mask *positive) { \
    (void)job, (void)b, (void)positive; \
    pivots_of_order unused; \
    return invert_of_order(n, a, &unused); \
  }
ORDERS(INVERT)

lanes_fn *ISA_NAME(small_lanes)(const matrix_job *job) {
#define ENTRY(n) [n] = invert_##n,
  static lanes_fn *const inverses[MAX_LANE_ORDER + 1] = {ORDERS(ENTRY)};
  if (job->is_complex) return any_complex;
  if (job->n <= MAX_UNROLLED_ORDER && (job->task == TASK_DET || job->task == TASK_SOLVE)) return ISA_NAME(unrolled_lanes)(job->n);
  return job->task == TASK_INVERSE && inverses[job->n] != NULL ? inverses[job->n] : any_real;
}
