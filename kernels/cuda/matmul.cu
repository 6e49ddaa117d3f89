/* Matrix products: cuBLAS's, except for small matrices, which need not wait for it to load, and for integers. */
#include "cuda/libraries.cuh"
#include "cuda/number.cuh"
#include "cuda/walk.cuh"

struct Matrices {
  Cube a, b, out;
  int64_t batch, k;
  Divisor m, n;
};

template <class T> DEVICE_FN T multiply_add(T a, T b, T c) { return fused(a, b, c); }
DEVICE_FN uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) { return a * b + c; }

template <class T> DEVICE_FN T element(const Cube &cube, int64_t at) {
  /* The low bits of an integer product depend only on those of its factors, so none needs its sign extended. */
  if constexpr (DtypeOf<T>::value == MT_UINT64) return cube.elements.bits(at).low;
  return ((const T *)cube.elements.data)[at];
}

/* A thread for each result. Those of a warp read few lines between them, and again from the cache. */
template <class T> static __global__ void multiply_directly(const __grid_constant__ Matrices x) {
  FOR_EACH_THREAD(index, x.batch * x.m.value * x.n.value) {
    int64_t item = index, column = x.n.peel(item), row = x.m.peel(item);
    int64_t in_a = x.a.at(item, row, 0), in_b = x.b.at(item, 0, column);
    T sum = number<T>(0);
    for (int64_t p = 0; p < x.k; p++, in_a += x.a.strides[2], in_b += x.b.strides[1]) {
      sum = multiply_add(element<T>(x.a, in_a), element<T>(x.b, in_b), sum);
    }
    Bits result = to_bits(sum);
    if (x.out.elements.dtype == MT_BOOL) result.low = result.low != 0;
    x.out.elements.set_bits(x.out.at(item, row, column), result);
  }
}

/* Copies one of the two to the other, of which `packed` is row-major. */
static __global__ void repack(Cube strided, Elements packed, int64_t count, Divisor rows, Divisor columns, bool packs) {
  FOR_EACH_THREAD(index, count) {
    int64_t item = index, column = columns.peel(item), row = rows.peel(item), at = strided.at(item, row, column);
    packs ? packed.set_bits(index, strided.elements.bits(at)) : strided.elements.set_bits(at, packed.bits(index));
  }
}

/* Matrices as cuBLAS takes their transposes, since a row-major matrix is its transpose in column-major. */
struct Factor {
  void *data;
  cublasOperation_t operation;
  int64_t leading, step;
};

static bool describe(const mt_array &x, bool is_output, Factor &factor) {
  int64_t rows = x.shape[1], columns = x.shape[2], step = x.shape[0] > 1 ? x.strides[0] : 0;
  int64_t down = rows > 1 ? x.strides[1] : columns, across = columns > 1 ? x.strides[2] : 1;
  factor = {x.data, CUBLAS_OP_N, down, step};
  if (across == 1 && down >= columns) return step >= (is_output && x.shape[0] > 1 ? rows * down : 0);
  factor = {x.data, CUBLAS_OP_T, across, step};
  return !is_output && (rows == 1 || down == 1) && across >= rows && step >= 0;
}

static void run_repack(Job &job, const mt_array &x, const Factor &packed, bool packs) {
  int64_t count = (packed.step == 0 ? 1 : x.shape[0]) * x.shape[1] * x.shape[2];
  job.run(repack, thread_for_each(count), cube_of(x), elements_at(packed.data, x.dtype), count, divisor(x.shape[1]),
          divisor(x.shape[2]), packs);
}

template <class T> static Factor factor_of(Job &job, const mt_array &x, bool is_output) {
  Factor factor;
  if (describe(x, is_output, factor)) return factor;
  int64_t size = x.shape[1] * x.shape[2], step = x.strides[0] == 0 ? 0 : size;
  factor = {job.scratch<T>(step == 0 ? size : x.shape[0] * size), CUBLAS_OP_N, x.shape[2], step};
  if (!is_output) run_repack(job, x, factor, true);
  return factor;
}

template <class T> static void multiply_by_library(Job &job, const Matrices &x) {
  const mt_array &out = job.launch.outputs[0];
  Factor a = factor_of<T>(job, job.launch.inputs[0], false), b = factor_of<T>(job, job.launch.inputs[1], false);
  Factor c = factor_of<T>(job, out, true);
  Libraries *library = with_blas(job);
  if (library == nullptr) return;
  alignas(16) const T one = number<T>(1), zero = number<T>(0);
  constexpr cudaDataType type = data_type(DtypeOf<T>::value);
  constexpr cublasComputeType_t compute = sizeof(Real<T>) == 4 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F;
  check_library(job, library->cublasGemmStridedBatchedEx_64(library->blas, b.operation, a.operation, x.n.value,
                                                            x.m.value, x.k, &one, b.data, type, b.leading, b.step,
                                                            a.data, type, a.leading, a.step, &zero, c.data, type,
                                                            c.leading, c.step, x.batch, compute, CUBLAS_GEMM_DEFAULT));
  if (c.data != out.data) run_repack(job, out, c, false);
}

static void matmul(Job &job) {
  const mt_array &a = job.launch.inputs[0], &out = job.launch.outputs[0];
  int64_t m = out.shape[1], n = out.shape[2], k = a.shape[2];
  Matrices x = {cube_of(a), cube_of(job.launch.inputs[1]), cube_of(out), out.shape[0], k, divisor(m), divisor(n)};
  Grid grid = thread_for_each(x.batch * m * n);
  if (!is_among(job.launch.dtype, MT_INEXACTS)) return job.run(multiply_directly<uint64_t>, grid, x);
  with_inexact_type(job.launch.dtype, [&](auto zero) {
    typedef decltype(zero) T;
    k <= 8 || (k <= 32 && m * n <= 256) ? job.run(multiply_directly<T>, grid, x) : multiply_by_library<T>(job, x);
  });
}

const mt_kernel matmul_kernels[] = {
    {"matmul", as_kernel<matmul>, MT_ALL_DTYPES & ~MT_HALVES, MT_KERNEL_STRIDED, nullptr},
    {},
};
