/* Matrices beyond 32 by 32 are copied into float64 and column-major order for cuBLAS, which takes a batch at once, or
 * cuSOLVER, which takes one large matrix at a time. Our own kernels then judge the results, since the libraries notice
 * only a pivot that is exactly zero. */
#include "cuda/libraries.cuh"
#include "cuda/matrices/problem.cuh"

template <class T> struct Work {
  Problem problem;
  int64_t columns; /* of x */
  T *a, *x;        /* the matrices, which become their factors; and the right sides, which become the solutions */
  Elements pivots;
  int *info;
  unsigned long long *doubted;
  wide_number *dets;
  Pack<double, 2> *norms; /* c[k] and r[k] of careful.h */

  __device__ T &in_a(int64_t matrix, int64_t i, int64_t j) const { return a[(matrix * problem.n + j) * problem.n + i]; }
  __device__ T &in_x(int64_t matrix, int64_t i, int64_t j) const { return x[(matrix * columns + j) * problem.n + i]; }
  __device__ void doubt(int64_t matrix) const {
    if (doubted[matrix] == 0 && atomicMax(&doubted[matrix], 1ULL) == 0) problem.doubt(matrix);
  }
};

EITHER_FN bool is_triangular(const Problem &problem) { return problem.task == TRIANGULAR || problem.task == CHOLESKY; }

template <class T> DEVICE_FN T right_side(const Problem &problem, int64_t matrix, int64_t i, int64_t j) {
  if (problem.task == INVERSE || problem.task == COFACTORS) return number<T>(i == j);
  if (problem.task == CHOLESKY) return Number<T>::make(noise(i, j) * sqrt(real_part(load<T>(problem.a, matrix, i, i))));
  return j < problem.k ? load<T>(problem.b, matrix, i, j) : Number<T>::make(noise(i, j - problem.k));
}

/* The libraries promise nothing for a NaN, and may fail the whole call. An element whose square overflows could become
 * one in an elimination, whose result the tests would refuse anyway. */
template <class T> DEVICE_FN bool is_unfit_to_factor(const Problem &problem, T x) {
  return is_triangular(problem) ? !isfinite(real_part(x)) || !isfinite(imaginary_part(x))
                                : !isfinite(squared_modulus(x));
}

/* `both` counts the columns of a and then those of x. */
template <class T> static __global__ void copy_in(const __grid_constant__ Work<T> work, Divisor n, Divisor both) {
  const Problem &problem = work.problem;
  FOR_EACH_THREAD(index, problem.batch * both.value * n.value) {
    int64_t matrix = index, i = n.peel(matrix), j = both.peel(matrix);
    if (j >= n.value) {
      j -= n.value;
      work.in_x(matrix, i, j) = right_side<T>(problem, matrix, i, j);
      continue;
    }
    bool read = !is_triangular(problem) || is_in_triangle(problem, i, j);
    T x = read ? load<T>(problem.a, matrix, i, j) : number<T>(0);
    if (problem.task == CHOLESKY && i == j) x = Number<T>::make(real_part(x));
    if (problem.task == TRIANGULAR && read && !is_safe_in_triangle(x, i == j)) work.doubt(matrix);
    if (is_unfit_to_factor(problem, x)) work.doubt(matrix), x = number<T>(i == j);
    work.in_a(matrix, i, j) = x;
  }
}

/* A thread for each k of careful.h. */
template <class T> static __global__ void judge_factors(const __grid_constant__ Work<T> work, Divisor n) {
  const Problem &problem = work.problem;
  FOR_EACH_THREAD(index, problem.batch * n.value) {
    int64_t matrix = index, k = n.peel(matrix);
    double column = FAST_FLOOR, row = FAST_FLOOR;
    UNROLL_BY_4 for (int64_t i = 0; i < n.value; i++) column += squared_modulus(load<T>(problem.a, matrix, i, k));
    UNROLL_BY_4 for (int64_t j = problem.task == SOLVE ? problem.k : 0; j < work.columns; j++) {
      row += squared_modulus(work.in_x(matrix, k, j));
    }
    work.norms[index] = {{column, row}};
    if (!is_safe_pivot(work.in_a(matrix, k, k), column)) work.doubt(matrix);
  }
}

/* A warp for each matrix. */
template <class T> static __global__ void judge_condition(const __grid_constant__ Work<T> work) {
  FOR_EACH_THREAD(index, work.problem.batch * WARP) {
    int64_t matrix = index / WARP, n = work.problem.n;
    Condition condition = {};
    for (int64_t k = matrix * n + index % WARP; k < (matrix + 1) * n; k += WARP) {
      condition.add(work.norms[k].items[0], work.norms[k].items[1]);
    }
    if (!condition.of_lanes(WARP).passes()) work.doubt(matrix);
  }
}

/* A warp for each matrix. */
template <class T> static __global__ void judge_cholesky(const __grid_constant__ Work<T> work) {
  const Problem &problem = work.problem;
  FOR_EACH_THREAD(index, problem.batch * WARP) {
    int64_t matrix = index / WARP, count = PROBES * problem.n;
    double squares = 0;
    for (int64_t i = index % WARP; i < count; i += WARP) squares += squared_modulus(work.x[matrix * count + i]);
    squares = sum_of_lanes(squares, WARP);
    bool safe = problem.check ? is_safe_factor(squares) : squares < HUGE_VAL;
    if (!safe || work.info[matrix] != 0) work.doubt(matrix);
  }
}

/* A warp for each column of a right side. */
template <class T> static __global__ void judge_right_sides(const __grid_constant__ Work<T> work, Divisor k) {
  const Problem &problem = work.problem;
  FOR_EACH_THREAD(index, problem.batch * k.value * WARP) {
    int64_t matrix = index / WARP, j = k.peel(matrix);
    double given = 0, solved = 0;
    for (int64_t i = index % WARP; i < problem.n; i += WARP) {
      given += magnitude(load<T>(problem.b, matrix, i, j));
      if (problem.task == TRIANGULAR) solved += magnitude(work.in_x(matrix, i, j));
    }
    given = sum_of_lanes(given, WARP), solved = sum_of_lanes(solved, WARP);
    if (!is_safe_size(given) || !is_safe_size(solved)) work.doubt(matrix);
  }
}

/* A warp for each matrix. */
template <class T> static __global__ void multiply_pivots(const __grid_constant__ Work<T> work) {
  const Problem &problem = work.problem;
  FOR_EACH_THREAD(index, problem.batch * WARP) {
    int64_t matrix = index / WARP;
    wide_number det = wide_real(1);
    NO_UNROLL for (int64_t k = index % WARP; k < problem.n && !work.doubted[matrix]; k += WARP) {
      bool swapped = (int64_t)work.pivots.bits(matrix * problem.n + k).low != k + 1;
      det = wide_multiply(det, wide_of(swapped ? -work.in_a(matrix, k, k) : work.in_a(matrix, k, k)));
    }
    det = product_of_lanes(det, WARP);
    if (index % WARP != 0) continue;
    work.dets[matrix] = det;
    if (problem.task == DET) write_det(problem, matrix, det);
  }
}

template <class T> static __global__ void copy_out(const __grid_constant__ Work<T> work, Divisor n, Divisor k) {
  const Problem &problem = work.problem;
  FOR_EACH_THREAD(index, problem.batch * n.value * k.value) {
    int64_t matrix = index, j = k.peel(matrix), i = n.peel(matrix);
    T x = problem.task == CHOLESKY    ? (i >= j ? work.in_a(matrix, i, j) : number<T>(0))
          : problem.task == COFACTORS ? times_wide(work.in_x(matrix, j, i), work.dets[matrix])
                                      : work.in_x(matrix, i, j);
    if (problem.task == CHOLESKY && work.info[matrix] != 0) x = Number<T>::make(NAN);
    store(problem.out, matrix, i, j, x);
    if (i == 0 && j == 0) problem.set_status(matrix, MATRIX_FINE);
  }
}

template <class T> static void call_batched(Job &job, const Work<T> &work) {
  typedef typename Library<T>::Type Theirs;
  const Problem &problem = work.problem;
  int n = (int)problem.n, columns = (int)work.columns, info = 0;
  Theirs **a = (Theirs **)pointer_array(job, work.a, problem.n * n * (int64_t)sizeof(T), problem.batch);
  Theirs **x = (Theirs **)pointer_array(job, work.x, work.columns * n * (int64_t)sizeof(T), problem.batch);
  alignas(16) const T one = number<T>(1);
  for (int64_t first = 0; first < problem.batch; first += LIBRARY_BATCH) {
    int count = (int)least(LIBRARY_BATCH, problem.batch - first);
    Libraries *library = problem.task == CHOLESKY ? with_solver(job) : nullptr;
    if (library != nullptr) {
      check_library(job, (library->*Library<T>::potrf_batched)(library->solver, CUBLAS_FILL_MODE_LOWER, n, a + first, n,
                                                               work.info + first, count));
    }
    library = with_blas(job);
    if (library == nullptr) return;
    if (is_triangular(problem)) {
      check_library(job,
                    (library->*Library<T>::trsm_batched)(library->blas, CUBLAS_SIDE_LEFT, fill_mode(problem.lower),
                                                         CUBLAS_OP_N, diagonal_type(problem.unit_diagonal), n, columns,
                                                         (const Theirs *)&one, a + first, n, x + first, n, count));
      continue;
    }
    int *pivots = (int *)work.pivots.data + first * n;
    check_library(
        job, (library->*Library<T>::getrf_batched)(library->blas, n, a + first, n, pivots, work.info + first, count));
    if (job.failed() || columns == 0) continue;
    check_library(job, (library->*Library<T>::getrs_batched)(library->blas, CUBLAS_OP_N, n, columns, a + first, n,
                                                             pivots, x + first, n, &info, count));
  }
}

template <class T> static void substitute_singly(Job &job, const Work<T> &work) {
  typedef typename Library<T>::Type Theirs;
  const Problem &problem = work.problem;
  int64_t n = problem.n;
  alignas(16) const T one = number<T>(1);
  Libraries *library = with_blas(job);
  for (int64_t i = 0; i < problem.batch && !job.failed(); i++) {
    check_library(job, (library->*Library<T>::trsm)(library->blas, CUBLAS_SIDE_LEFT, fill_mode(problem.lower),
                                                    CUBLAS_OP_N, diagonal_type(problem.unit_diagonal), n, work.columns,
                                                    (const Theirs *)&one, (const Theirs *)work.a + i * n * n, n,
                                                    (Theirs *)work.x + i * n * work.columns, n));
  }
}

template <class T> static void factor_singly(Job &job, const Work<T> &work) {
  Libraries *library = with_solver(job);
  if (library == nullptr) return;
  constexpr cudaDataType type = data_type(DtypeOf<T>::value);
  constexpr cublasFillMode_t LOWER = CUBLAS_FILL_MODE_LOWER;
  cusolverDnHandle_t solver = library->solver;
  cusolverDnParams_t params = library->solver_params;
  int64_t n = work.problem.n;
  bool cholesky = work.problem.task == CHOLESKY;
  Workspace space = {};
  check_library(job, cholesky ? library->cusolverDnXpotrf_bufferSize(solver, params, LOWER, n, type, work.a, n, type,
                                                                     &space.device_bytes, &space.host_bytes)
                              : library->cusolverDnXgetrf_bufferSize(solver, params, n, n, type, work.a, n, type,
                                                                     &space.device_bytes, &space.host_bytes));
  space.allocate(job);
  for (int64_t i = 0; i < work.problem.batch && !job.failed(); i++) {
    T *a = work.a + i * n * n;
    int64_t *pivots = (int64_t *)work.pivots.data + i * n;
    check_library(
        job, cholesky ? library->cusolverDnXpotrf(solver, params, LOWER, n, type, a, n, type, space.on_device,
                                                  space.device_bytes, space.on_host, space.host_bytes, work.info + i)
                      : library->cusolverDnXgetrf(solver, params, n, n, type, a, n, pivots, type, space.on_device,
                                                  space.device_bytes, space.on_host, space.host_bytes, work.info + i));
    space.finish(job);
    if (job.failed() || cholesky || work.columns == 0) continue;
    check_library(job, library->cusolverDnXgetrs(solver, params, CUBLAS_OP_N, n, work.columns, type, a, n, pivots, type,
                                                 work.x + i * n * work.columns, n, work.info + i));
  }
}

template <class T> static void try_quickly(Job &job, const Problem &problem) {
  Task task = problem.task;
  int64_t batch = problem.batch, n = problem.n;
  Work<T> work = {};
  work.problem = problem;
  work.columns = task == DET ? 0 : task == CHOLESKY ? PROBES : problem.k + (task == SOLVE ? PROBES : 0);
  /* The batched functions give each matrix about one multiprocessor. */
  bool batched = n <= 512 && n <= 32 * batch && work.columns <= LIBRARY_BATCH;
  work.a = job.scratch<T>(batch * n * n), work.x = job.scratch<T>(batch * n * work.columns);
  work.pivots = elements_at(job.scratch<int64_t>(batch * n), batched ? MT_INT32 : MT_INT64);
  work.info = job.scratch<int>(batch), work.doubted = job.scratch<unsigned long long>(batch);
  work.dets = job.scratch<wide_number>(batch), work.norms = job.scratch<Pack<double, 2>>(batch * n);
  job.fill(work.doubted, 0, (size_t)batch * sizeof *work.doubted);

  job.run(copy_in<T>, thread_for_each(batch * n * (n + work.columns)), work, divisor(n), divisor(n + work.columns));
  if (batched) call_batched(job, work);
  if (!batched && task != TRIANGULAR) factor_singly(job, work);
  if (!batched && is_triangular(problem)) substitute_singly(job, work);
  if (task == CHOLESKY) job.run(judge_cholesky<T>, thread_for_each(batch * WARP), work);
  if (!is_triangular(problem)) {
    job.run(judge_factors<T>, {ceil_divide(batch * n, 2 * WARP), 2 * WARP, 0}, work, divisor(n));
    if (task != DET) job.run(judge_condition<T>, thread_for_each(batch * WARP), work);
  }
  if (task == SOLVE || task == TRIANGULAR) {
    job.run(judge_right_sides<T>, thread_for_each(batch * problem.k * WARP), work, divisor(problem.k));
  }
  if (task == DET || task == COFACTORS) job.run(multiply_pivots<T>, thread_for_each(batch * WARP), work);
  if (task != DET) job.run(copy_out<T>, thread_for_each(batch * n * problem.k), work, divisor(n), divisor(problem.k));
}

void start_large(Job &job, const Problem &problem) {
  with_wide_type(problem, [&](auto zero) { try_quickly<decltype(zero)>(job, problem); });
}
