/* One launch of inverse, det, solve or their kin. Whatever the dtype, they compute in float64 or complex128, on one of
 * three paths that the sizes alone choose, so that a matrix has the same result in any batch:
 *
 *   simd/linalg/lanes.c    small matrices, one to each lane of a vector
 *   simd/linalg/tiles.c    middling ones, with vectors along the rows   } through simd/linalg/dense.c
 *   linalg/large.c         large ones, in blocks through OpenBLAS       }
 *
 * Each tests its own result, and passes a matrix that it doubts to the robust fallback, in linalg/fallback.c. That is
 * slow, so they first deal themselves with what ordinary work produces: NaNs, lines of zeros, very small or large
 * numbers, and the matrices of simd/linalg/balance.h.
 */
#ifndef MT_CPU_LINALG_JOB_H
#define MT_CPU_LINALG_JOB_H

#include "cpu/cpu.h"
#include "scalar/robust.h"

/* The largest orders, and the most right sides, that go in lanes. */
#define MAX_LANE_ORDER 16
#define MAX_COMPLEX_LANE_ORDER 12
#define MAX_LANE_SIDES 16

typedef struct matrix_batch {
  matrix_view first; /* with no data if the job has no such operand */
  int64_t step;      /* in bytes */
} matrix_batch;

#define NO_FAILURE INT64_MAX
#define STATUS_BITS 2

typedef struct matrix_job {
  const mt_launch *launch;
  matrix_task task;
  bool is_complex, check, lower, unit_diagonal;
  int64_t count, n;
  int64_t k; /* the columns of `b` */
  matrix_batch a, b, out;
  matrix_batch second;           /* inv_ex's status, or slogdet's logarithm */
  _Atomic int64_t first_failure; /* its place in the batch, followed by the STATUS_BITS of its matrix_status */
} matrix_job;

static inline matrix_batch batch_of(const mt_array *array) {
  return (matrix_batch){view_make(array->data, (int)array->dtype, array->strides[1], array->strides[2]),
                        array->strides[0] * (int64_t)mt_dtype_size(array->dtype)};
}

static inline matrix_view matrix_at(const matrix_batch *batch, int64_t index) {
  matrix_view view = batch->first;
  if (view.data != NULL) view.data = (char *)view.data + index * batch->step;
  return view;
}

/* Memory that is needed soon. A kernel prefetches it a little at a time as it computes, since a burst of prefetches
 * would hold it up as long as the loads themselves. */
typedef struct lookahead {
  const char *next;
  int64_t bytes; /* that are left */
} lookahead;

/* Gives inv_ex's status to the matrices from `begin` up to `end`. */
static inline void set_status(const matrix_job *job, int64_t begin, int64_t end, matrix_status status) {
  if (job->task != TASK_INVERSE || job->second.first.data == NULL) return;
  for (int64_t i = begin; i < end; i++) *(int32_t *)matrix_at(&job->second, i).data = (int32_t)status;
}

/* Also makes it the launch's failure, if it is one and no earlier matrix has failed. */
static inline void report_status(matrix_job *job, int64_t index, matrix_status status) {
  set_status(job, index, index + 1, status);
  if (status != MATRIX_FINE && job->check) keep_least(&job->first_failure, index << STATUS_BITS | status);
}

/* The columns of row i that the task reads begin at the first of these and end before the second. */
static inline int64_t first_column_read(const matrix_job *job, int64_t i) {
  return job->task == TASK_TRIANGULAR && !job->lower ? i + job->unit_diagonal : 0;
}
static inline int64_t end_of_columns_read(const matrix_job *job, int64_t i) {
  bool lower = job->task == TASK_CHOLESKY || (job->task == TASK_TRIANGULAR && job->lower);
  return lower ? i + 1 - job->unit_diagonal : job->n;
}

/* Takes a matrix of at most MAX_LANE_ORDER rows through the fallback, on any thread. `positive` is for robust_cholesky.
 */
void fall_back_small(matrix_job *job, int64_t index, bool positive);

/* Writes the determinants of those integer matrices whose minors fit, and says whether all did. */
mt_status exact_determinants(const matrix_job *job, bool *all);

#endif
