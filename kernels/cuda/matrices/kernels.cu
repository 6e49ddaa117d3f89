#include "cuda/matrices/problem.cuh"

static Cube transposed(Cube cube) { return {cube.elements, {cube.strides[0], cube.strides[2], cube.strides[1]}}; }

static Problem problem_of(const mt_launch &launch, Task task) {
  Problem problem = {};
  problem.task = task;
  problem.a = cube_of(launch.inputs[0]), problem.out = cube_of(launch.outputs[0]);
  if (launch.input_count > 1) problem.b = cube_of(launch.inputs[1]);
  if (launch.output_count > 1) problem.second = cube_of(launch.outputs[1]);
  problem.batch = launch.outputs[0].shape[0], problem.n = launch.inputs[0].shape[1];
  problem.k = launch.outputs[0].shape[2];
  problem.strips = divisor(launch.input_count > 1 ? ceil_divide(problem.k, STRIP) : 1);
  const mt_attribute *given = launch.attributes;
  if (task == SOLVE || (task == INVERSE && launch.output_count == 1)) problem.check = given[0].integer;
  if (task == TRIANGULAR) {
    problem.lower = given[0].integer, problem.unit_diagonal = given[1].integer, problem.check = given[2].integer;
  }
  if (task == CHOLESKY) {
    if (given[0].integer) problem.a = transposed(problem.a), problem.out = transposed(problem.out);
    problem.lower = true, problem.check = given[1].integer;
  }
  return problem;
}

static void finish_on_cpu(Job &job, const Problem &problem, const uint8_t *doubted) {
  uint8_t *flags = job.host_scratch<uint8_t>(problem.batch);
  if (doubted != nullptr) job.read(flags, doubted, (size_t)problem.batch);
  for (int64_t i = 0; i < problem.batch && !job.failed(); i++) {
    if (doubted == nullptr || flags[i]) job.status = job.launch.services->matrix_on_cpu(&job.launch, i);
  }
}

/* Up to MIDDLE, nothing of ours waits unless there may be an error to raise. Integers have no fast path. */
template <Task TASK> static void matrices(Job &job) {
  Problem problem = problem_of(job.launch, TASK);
  bool exact = !is_among(problem.a.elements.dtype, MT_INEXACTS);
  if (problem.n > MIDDLE) return finish_on_cpu(job, problem, exact ? nullptr : start_large(job, problem));
  problem.outcome = job.scratch<Outcome>(1);
  job.fill(problem.outcome, 0xff, sizeof(Outcome));
  if (problem.n > SMALL) {
    finish_in_blocks(job, problem, exact ? nullptr : start_large(job, problem));
  } else {
    if (!exact) problem.doubts = job.scratch<int64_t>(problem.items());
    if (!exact && !start_tiny(job, problem)) start_small(job, problem);
    finish_carefully(job, problem, exact);
  }
  int64_t fault = problem.check && !job.failed() ? job.first_fault(&problem.outcome->fault) : -1;
  if (fault >= 0) job.fail_matrix(fault / 4, matrix_status_text((matrix_status)(fault % 4)));
}

#define MATRICES(op, task, dtypes) \
  { #op, as_kernel < matrices < task>>, (dtypes) & ~MT_HALVES, MT_KERNEL_STRIDED, nullptr }
const mt_kernel matrix_kernels[] = {
    MATRICES(inverse, INVERSE, MT_INEXACTS),
    MATRICES(inv_ex, INVERSE, MT_INEXACTS),
    MATRICES(cofactors, COFACTORS, MT_INEXACTS),
    MATRICES(det, DET, MT_ALL_DTYPES),
    MATRICES(slogdet, DET, MT_ALL_DTYPES),
    MATRICES(solve, SOLVE, MT_INEXACTS),
    MATRICES(solve_triangular, TRIANGULAR, MT_INEXACTS),
    MATRICES(cholesky, CHOLESKY, MT_INEXACTS),
    {},
};
