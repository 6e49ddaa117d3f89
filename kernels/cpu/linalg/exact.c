/* Determinants of integer matrices. */
#include "cpu/linalg/job.h"
#include "scalar/exact_det.h"

#define STEPS_PER_RANGE 30000

typedef struct exact_work {
  const matrix_job *job;
  char *scratch;
  atomic_bool all;
} exact_work;

static void exact_range(void *argument, int64_t begin, int64_t end, int worker) {
  exact_work *work = argument;
  const matrix_job *job = work->job;
  exact_minor near[MAX_LANE_ORDER * MAX_LANE_ORDER];
  void *scratch = work->scratch != NULL ? work->scratch + exact_det_bytes(job->n) * (size_t)worker : (void *)near;
  for (int64_t i = begin; i < end; i++) {
    double det;
    if (exact_det(ALONE, job->n, matrix_at(&job->a, i), scratch, &det)) {
      store_det(wide_real(det), VIEW_FINITE, matrix_at(&job->out, i), matrix_at(&job->second, i));
    } else {
      atomic_store_explicit(&work->all, false, memory_order_relaxed);
    }
  }
}

mt_status exact_determinants(const matrix_job *job, bool *all) {
  exact_work work = {job, NULL, true};
  int64_t grain = 1 + STEPS_PER_RANGE / job->n / job->n / job->n;
  if (job->n > MAX_LANE_ORDER) {
    size_t workers = (size_t)kernel_workers(job->launch, job->count, grain);
    work.scratch = kernel_scratch(job->launch, exact_det_bytes(job->n) * workers);
    if (work.scratch == NULL) return MT_ERROR_MEMORY;
  }
  mt_status status = kernel_parallel_for(job->launch, job->count, grain, exact_range, &work);
  *all = atomic_load(&work.all);
  return status;
}
