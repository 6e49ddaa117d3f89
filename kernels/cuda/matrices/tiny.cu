/* Inverses and determinants of contiguous real matrices up to 4 by 4, each in one thread's registers. A block's
 * matrices come and go through shared memory, so that its loads and stores are of whole lines. */
#include "cuda/matrices/problem.cuh"

constexpr int THREADS = 128;

DEVICE_FN void swap_if(bool whether, double &x, double &y) {
  double held = x;
  x = whether ? y : x;
  y = whether ? held : y;
}

/* Gauss-Jordan elimination in place. Rows change places by selection, since registers cannot be indexed. It gives
 * whether the result can be trusted. */
template <int N, bool INVERTS> DEVICE_FN bool eliminate(double (&a)[N][N], double &det) {
  double squares[N];
  bool swapped[N][N], safe = true;
  det = 1;
  UNROLL for (int j = 0; j < N; j++) {
    squares[j] = FAST_FLOOR;
    UNROLL for (int i = 0; i < N; i++) squares[j] = fma(a[i][j], a[i][j], squares[j]);
  }
  UNROLL for (int k = 0; k < N; k++) {
    UNROLL for (int i = k + 1; i < N; i++) {
      swapped[k][i] = fabs(a[i][k]) > fabs(a[k][k]);
      UNROLL for (int j = 0; j < N; j++) swap_if(swapped[k][i], a[k][j], a[i][j]);
      det = swapped[k][i] ? -det : det;
    }
    det *= a[k][k];
    safe &= is_safe_pivot(a[k][k], squares[k]) & is_in_range(fabs(det));
    double reciprocal = 1 / a[k][k];
    a[k][k] = 1;
    UNROLL for (int j = 0; j < N; j++) a[k][j] *= reciprocal;
    UNROLL for (int i = 0; i < N; i++) {
      if (i == k) continue;
      double multiplier = -a[i][k];
      a[i][k] = 0;
      UNROLL for (int j = 0; j < N; j++) a[i][j] = fma(multiplier, a[k][j], a[i][j]);
    }
  }
  if (!INVERTS) return safe;
  Condition condition = {};
  UNROLL for (int k = N - 1; k >= 0; k--) {
    double row = FAST_FLOOR;
    UNROLL for (int j = 0; j < N; j++) row = fma(a[k][j], a[k][j], row);
    condition.add(squares[k], row);
    UNROLL for (int j = N - 1; j > k; j--) {
      UNROLL for (int i = 0; i < N; i++) swap_if(swapped[k][j], a[i][k], a[i][j]);
    }
  }
  return condition.passes();
}

/* An odd distance between matrices keeps the threads on different banks. */
template <int N> constexpr int PITCH = N *N | 1;

template <class T, int N, bool INVERTS>
static __global__ void __launch_bounds__(THREADS) eliminate_tiny(const __grid_constant__ Problem problem) {
  constexpr int SIZE = N * N;
  T *tile = shared_memory<T>(), *own = tile + threadIdx.x * PITCH<N>;
  FOR_EACH_BLOCK(block, ceil_divide(problem.batch, THREADS)) {
    int64_t first = block * THREADS, matrix = first + threadIdx.x;
    unsigned count = (unsigned)least<int64_t>(THREADS, problem.batch - first) * SIZE;
    const T *in = (const T *)problem.a.elements.data + first * SIZE;
    T loaded[SIZE];
    UNROLL for (unsigned i = 0, at = threadIdx.x; i < SIZE; i++, at += THREADS) loaded[i] = at < count ? in[at] : 0;
    UNROLL for (unsigned i = 0, at = threadIdx.x; i < SIZE; i++, at += THREADS) {
      tile[at / SIZE * PITCH<N> + at % SIZE] = loaded[i];
    }
    __syncthreads();
    if (matrix < problem.batch) {
      double a[N][N], det;
      UNROLL for (int i = 0; i < SIZE; i++) a[i / N][i % N] = own[i];
      if (!eliminate<N, INVERTS>(a, det)) {
        problem.doubt(matrix);
      } else if (INVERTS) {
        UNROLL for (int i = 0; i < SIZE; i++) own[i] = (T)a[i / N][i % N];
        problem.set_status(matrix, MATRIX_FINE);
      } else if (problem.second.elements.data == nullptr) {
        store(problem.out, matrix, 0, 0, det);
      } else {
        store(problem.out, matrix, 0, 0, copysign(1.0, det));
        store(problem.second, matrix, 0, 0, log(fabs(det)));
      }
    }
    __syncthreads();
    if (!INVERTS) continue;
    /* Each thread reads here what it alone will overwrite in the next round. */
    T *out = (T *)problem.out.elements.data + first * SIZE;
    UNROLL for (unsigned i = 0, at = threadIdx.x; i < SIZE; i++, at += THREADS) {
      if (at < count) out[at] = tile[at / SIZE * PITCH<N> + at % SIZE];
    }
  }
}

template <class T, int N> static void start(Job &job, const Problem &problem) {
  job.run(problem.task == INVERSE ? eliminate_tiny<T, N, true> : eliminate_tiny<T, N, false>,
          {ceil_divide(problem.batch, THREADS), THREADS, THREADS * PITCH<N> * sizeof(T)}, problem);
}

template <class T> static void start(Job &job, const Problem &problem) {
  problem.n == 2 ? start<T, 2>(job, problem) : problem.n == 3 ? start<T, 3>(job, problem) : start<T, 4>(job, problem);
}

bool start_tiny(Job &job, const Problem &problem) {
  int64_t n = problem.n;
  auto is_row_major = [&](const Cube &x) {
    return x.strides[2] == 1 && x.strides[1] == n && (x.strides[0] == n * n || problem.batch == 1);
  };
  if (n < 2 || n > 4 || !is_among(problem.a.elements.dtype, MT_FLOATS) || !is_row_major(problem.a)) return false;
  if (problem.task != DET && !(problem.task == INVERSE && is_row_major(problem.out))) return false;
  problem.a.elements.dtype == MT_FLOAT32 ? start<float>(job, problem) : start<double>(job, problem);
  return true;
}
