/* The robust fallback: the CPU's own code, with a thread group for each matrix in doubt. */
#include "cuda/matrices/fallback_in_steps.cuh"

/* Up to this order a block takes a matrix, and beyond it the whole device does. */
constexpr int MIDDLE = 256;
/* The registers are limited so that this many blocks fit on any multiprocessor, as a cooperative launch needs. */
constexpr int BLOCKS_EACH = 2;
/* The scratch is taken before anybody knows whether it is needed, so fewer groups go to work than would exceed this. */
constexpr int64_t MAX_SCRATCH = 32 << 20;

/* The updates of elements that one kernel may ask of each multiprocessor. Each is about two dozen float64 instructions,
 * and a GeForce's multiprocessor does two of those in a cycle, so this should be some tens of milliseconds there. */
constexpr int64_t KERNEL_WORK = 1 << 22;
/* The ballots of the whole device that take about as long. */
constexpr int64_t KERNEL_BALLOTS = 1 << 14;
/* No more kernels than this are queued for the whole device before it is known that they have work. */
constexpr int64_t MAX_QUEUED = 64;

struct Groups {
  GroupKind kind;
  int64_t count, bytes_each;
  char *scratch;
  Ballots *ballots;
};

DEVICE_FN int64_t doubt_count(const Problem &problem) {
  return problem.doubts == nullptr ? problem.items() : (int64_t)(problem.outcome->last_doubt + 1);
}

/* For the doubt at that place in the list. It also gives the matrix's place in the batch. */
DEVICE_FN robust_call call_for(const Problem &problem, int64_t doubt, int64_t &matrix) {
  matrix = problem.doubts == nullptr ? doubt : problem.doubts[doubt];
  int64_t column = problem.strips.peel(matrix) * problem.strip;
  robust_call call = {problem.task, problem.n, least(problem.strip, problem.k - column)};
  call.check = problem.check, call.lower = problem.lower, call.unit_diagonal = problem.unit_diagonal;
  call.positive = problem.task == TASK_CHOLESKY && has_positive_pivots(problem, matrix);
  call.a = view_of(problem.a, matrix), call.b = view_of(problem.b, matrix, column);
  call.out = view_of(problem.out, matrix, column), call.logarithm = view_of(problem.second, matrix);
  return call;
}

DEVICE_FN matrix_status redo_matrix(thread_group *g, const robust_call &call, void *scratch) {
  double exact;
  if (!is_among((mt_dtype)call.a.dtype, MT_INTEGERS) || !exact_det(g, call.n, call.a, scratch, &exact)) {
    return robust_run(g, &call, scratch);
  }
  if (group_leads(g)) store_det(wide_real(exact), VIEW_FINITE, call.out, call.logarithm);
  return MATRIX_FINE;
}

/* Once a matrix has failed, those after it do not count. */
DEVICE_FN bool comes_too_late(thread_group *g, const Problem &problem, int64_t matrix) {
  return problem.check && !group_all(g, (Fault)matrix <= *(volatile Fault *)&problem.outcome->fault / 4);
}

/* A thread or a block takes each of the doubts from `begin` up to `end`. */
static __global__ void __launch_bounds__(BLOCK, BLOCKS_EACH)
    redo_doubted(const __grid_constant__ Problem problem, const Groups groups, int64_t begin, int64_t end) {
  end = least(end, doubt_count(problem));
  int64_t number = groups.kind == ONE_BLOCK ? blockIdx.x : (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (number >= least(end - begin, groups.count)) return;
  thread_group g = join_group(groups.kind, groups.ballots);
  NO_UNROLL for (int64_t i = begin + number; i < end; i += groups.count) {
    int64_t matrix;
    robust_call call = call_for(problem, i, matrix);
    if (comes_too_late(&g, problem, matrix)) continue;
    matrix_status status = redo_matrix(&g, call, groups.scratch + number * groups.bytes_each);
    if (group_leads(&g)) problem.report(matrix, status);
  }
}

/* The whole device goes on with the doubts for as long as the budget lasts. */
static __global__ void __launch_bounds__(BLOCK, BLOCKS_EACH)
    redo_in_steps(const __grid_constant__ Problem problem, const Groups groups, Progress *progress, Budget budget) {
  int64_t count = doubt_count(problem);
  if (progress->items_done == count) return;
  /* Joining waits, so all have read the progress before it is written. */
  Steps steps = {nullptr, *progress, budget};
  thread_group g = join_group(WHOLE_GRID, groups.ballots);
  steps.g = &g;
  NO_UNROLL while (steps.p.items_done < count) {
    int64_t matrix;
    robust_call call = call_for(problem, steps.p.items_done, matrix);
    if (!comes_too_late(&g, problem, matrix)) {
      if (!steps.redo(call, groups.scratch)) break;
      if (group_leads(&g)) problem.report(matrix, steps.p.status);
    }
    steps.p = {steps.p.items_done + 1};
  }
  steps.p.finished = steps.p.items_done == count;
  if (group_leads(&g)) *progress = steps.p;
}

static bool inverts(const Problem &problem) {
  return problem.task != TASK_DET && problem.task != TASK_TRIANGULAR &&
         (problem.task != TASK_CHOLESKY || problem.check);
}

static int64_t bytes_for_each(const Problem &problem) {
  return (int64_t)(inverts(problem) ? robust_bytes(problem.n) : robust_factor_bytes(problem.n));
}

/* What an item in doubt usually costs at most, in the units of a Budget. */
static double work_for_each(const Problem &problem, int64_t each_ballot) {
  double n = (double)problem.n, work = 6 * n * n, steps = 8;
  bool factors = problem.task == TASK_DET || inverts(problem);
  int eliminations = factors + is_among(problem.a.elements.dtype, MT_INTEGERS);
  work += eliminations * (n + 2) * n * n / 3, steps += eliminations * 2 * n;
  if (inverts(problem)) work += (n + 1) * n * n, steps += 2 * n;
  int substitutions = problem.task == TASK_SOLVE ? 2 : problem.task == TASK_TRIANGULAR;
  work += substitutions * (n + 5) * n / 2 * (double)problem.strip;
  steps += substitutions * (n + 2) * ceil((double)problem.strip / n);
  return work + steps * (double)(BALLOTS_IN_A_STEP * each_ballot);
}

static Budget budget_of(const Job &job) {
  int64_t work = KERNEL_WORK * job.device.multiprocessors;
  return {work, work / KERNEL_BALLOTS};
}

/* For the whole device to redo every item. */
static double kernels_needed(const Job &job, const Problem &problem) {
  Budget budget = budget_of(job);
  return ceil((double)problem.items() * work_for_each(problem, budget.each_ballot) / (double)budget.work);
}

bool is_fallback_costly(const Job &job, const Problem &problem) {
  return (size_t)bytes_for_each(problem) > job.device.memory / 8 ||
         (problem.n > MIDDLE && kernels_needed(job, problem) > MAX_QUEUED);
}

static void redo_with_whole_device(Job &job, const Problem &problem, bool may_wait) {
  int64_t bytes = bytes_for_each(problem);
  Groups groups = {WHOLE_GRID, 1, bytes, job.scratch<char>(bytes), job.scratch<Ballots>(1)};
  Progress *progress = job.scratch<Progress>(1);
  job.fill(progress, 0, sizeof *progress);
  auto go_on = [&](Budget budget) {
    job.run(redo_in_steps, {(int64_t)BLOCKS_EACH * job.device.multiprocessors, BLOCK, 0, true}, problem, groups,
            progress, budget);
  };
  if (!may_wait) {
    /* Nobody will look, so the last kernel must do whatever is left. */
    for (int left = (int)kernels_needed(job, problem); left > 1; left--) go_on(budget_of(job));
    return go_on({INT64_MAX, 0});
  }
  for (bool finished = false; !finished && !job.failed();) {
    go_on(budget_of(job));
    job.read(&finished, &progress->finished, sizeof finished);
    if (!finished && !job.failed()) job.status = job.launch.services->poll(&job.launch);
  }
}

void run_fallback(Job &job, const Problem &problem, bool may_wait) {
  if (problem.n > MIDDLE) return redo_with_whole_device(job, problem, may_wait);
  Groups groups = {problem.n <= SMALL ? ONE_THREAD : ONE_BLOCK, 0, bytes_for_each(problem)};
  int64_t affordable = least(problem.items(), MAX_SCRATCH / groups.bytes_each);
  Grid grid;
  if (groups.kind == ONE_THREAD) {
    groups.count = least(affordable, job.capacity() / 8);
    grid = {ceil_divide(groups.count, WARP), WARP, 0};
  } else {
    /* A large batch may have scratch in proportion. */
    groups.count = least(greatest(affordable, problem.batch / 8), (int64_t)BLOCKS_EACH * job.device.multiprocessors);
    groups.ballots = job.scratch<Ballots>(groups.count);
    grid = {groups.count, BLOCK, 0};
  }
  groups.scratch = job.scratch<char>(groups.count * groups.bytes_each);
  /* A kernel takes whole rounds of an item for each group, and a larger budget, since most find nothing to do. */
  double rounds = ceil(8 * (double)budget_of(job).work / work_for_each(problem, 0) / (double)groups.count);
  int64_t share = (int64_t)rounds * groups.count;
  for (int64_t begin = 0; begin < problem.items(); begin += share) {
    job.run(redo_doubted, grid, problem, groups, begin, begin + share);
  }
}
