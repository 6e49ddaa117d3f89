/* The kernels of linear algebra: each describes its launch as a job. See linalg/job.h. */
#include "cpu/simd/linalg/linalg.h"
#include "scalar/half.h"

/* No machine holds a matrix of this order, though a broadcast view may have it. Below it no workspace's size overflows.
 */
#define MAX_ORDER ((int64_t)1 << 22)

INLINE void describe(matrix_job *job, const mt_launch *launch, matrix_task task, bool check) {
  const mt_array *a = &launch->inputs[0];
  job->launch = launch;
  job->task = task;
  job->is_complex = is_complex(launch->dtype);
  job->check = check;
  job->lower = job->unit_diagonal = false;
  job->count = launch->outputs[0].shape[0];
  job->n = a->shape[1];
  job->k = launch->input_count > 1 ? launch->outputs[0].shape[2] : 0;
  job->a = batch_of(a);
  job->b = launch->input_count > 1 ? batch_of(&launch->inputs[1]) : (matrix_batch){0};
  job->out = batch_of(&launch->outputs[0]);
  job->second = launch->output_count > 1 ? batch_of(&launch->outputs[1]) : (matrix_batch){0};
  atomic_init(&job->first_failure, NO_FAILURE);
}

static mt_status fail_too_large(const matrix_job *job) {
  return kernel_fail(job->launch, MT_ERROR_MEMORY, "out of memory for a matrix of %lld rows", (long long)job->n);
}

INLINE mt_status run(matrix_job *job) {
  if (job->n > MAX_ORDER) return fail_too_large(job);
  bool small = job->n <= (job->is_complex ? MAX_COMPLEX_LANE_ORDER : MAX_LANE_ORDER) && job->k <= MAX_LANE_SIDES;
  mt_status status = small ? ISA_NAME(run_in_lanes)(job) : ISA_NAME(run_dense)(job);
  int64_t failure = atomic_load_explicit(&job->first_failure, memory_order_relaxed);
  if (status != MT_OK || failure == NO_FAILURE) return status;
  const char *cause = matrix_status_text((matrix_status)(failure & ((1 << STATUS_BITS) - 1)));
  return job->launch->services->fail_matrix(job->launch, failure >> STATUS_BITS, cause);
}

INLINE mt_status run_task(const mt_launch *launch, matrix_task task, bool check) {
  matrix_job job;
  describe(&job, launch, task, check);
  return run(&job);
}

static bool option(const mt_launch *launch, int index) { return launch->attributes[index].integer != 0; }

static mt_status run_inverse(const mt_launch *launch) {
  return ISA_NAME(invert_alone)(launch) ? MT_OK : run_task(launch, TASK_INVERSE, option(launch, 0));
}

static mt_status run_inv_ex(const mt_launch *launch) { return run_task(launch, TASK_INVERSE, false); }
static mt_status run_cofactors(const mt_launch *launch) { return run_task(launch, TASK_COFACTORS, false); }
static mt_status run_solve(const mt_launch *launch) { return run_task(launch, TASK_SOLVE, option(launch, 0)); }

static mt_status run_det(const mt_launch *launch) {
  matrix_job job;
  describe(&job, launch, TASK_DET, false);
  if (!dtype_in(launch->dtype, MT_INTEGERS)) return run(&job);
  if (job.n > MAX_ORDER) return fail_too_large(&job);
  bool all = false;
  mt_status status = exact_determinants(&job, &all);
  if (status != MT_OK || all) return status;
  /* Some have minors that are too large. All are done in floats, and then the others exactly again. */
  status = run(&job);
  return status == MT_OK && job.count > 1 ? exact_determinants(&job, &all) : status;
}

static mt_status run_solve_triangular(const mt_launch *launch) {
  matrix_job job;
  describe(&job, launch, TASK_TRIANGULAR, option(launch, 2));
  job.lower = option(launch, 0), job.unit_diagonal = option(launch, 1);
  return run(&job);
}

/* The upper factor is the lower one of the transpose, transposed. */
static mt_status run_cholesky(const mt_launch *launch) {
  matrix_job job;
  describe(&job, launch, TASK_CHOLESKY, option(launch, 1));
  if (option(launch, 0)) job.a.first = view_transposed(job.a.first), job.out.first = view_transposed(job.out.first);
  return run(&job);
}

#define FACTORED (MT_INEXACTS & ~MT_HALVES)
#define DETERMINED (FACTORED | MT_DTYPE_BIT(MT_INT64) | MT_DTYPE_BIT(MT_UINT64))

const mt_kernel ISA_NAME(linalg_kernels)[] = {
    {"inverse", run_inverse, FACTORED, MT_KERNEL_STRIDED | MT_KERNEL_IN_PLACE, NULL},
    {"inv_ex", run_inv_ex, FACTORED, MT_KERNEL_STRIDED | MT_KERNEL_IN_PLACE, NULL},
    {"cofactors", run_cofactors, FACTORED, MT_KERNEL_STRIDED, NULL},
    {"det", run_det, DETERMINED, MT_KERNEL_STRIDED, NULL},
    {"slogdet", run_det, DETERMINED, MT_KERNEL_STRIDED, NULL},
    {"solve", run_solve, FACTORED, MT_KERNEL_STRIDED, NULL},
    {"solve_triangular", run_solve_triangular, FACTORED, MT_KERNEL_STRIDED, NULL},
    {"cholesky", run_cholesky, FACTORED, MT_KERNEL_STRIDED, NULL},
    {"matmul", ISA_NAME(run_matmul), MT_ALL_DTYPES & ~MT_HALVES, MT_KERNEL_STRIDED | MT_KERNEL_WIDENS, NULL},
    {"conjugate_dots", ISA_NAME(run_conjugate_dots), MT_COMPLEXES, 0, NULL},
    {NULL, NULL, 0, 0, NULL},
};
