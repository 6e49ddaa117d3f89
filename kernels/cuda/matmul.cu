/* Matrix products: cuBLAS's, except for small matrices, which need not wait for it to load, and for integers.
 *
 * Products of 16-bit floats are summed in float32, and rounded once, after any bias has joined them. */
#include "cuda/libraries.cuh"
#include "cuda/number.cuh"
#include "cuda/walk.cuh"

/* A batch of matrices. */
struct Stack : Cube {
  int64_t batch, rows, columns;

  mt_dtype dtype() const { return elements.dtype; }
  Stack transposed() const { return {{elements, {strides[0], strides[2], strides[1]}}, batch, columns, rows}; }
};

static Stack stack_of(const mt_array &x) { return {cube_of(x), x.shape[0], x.shape[1], x.shape[2]}; }

/* Copies and converts. `bias` has no data, or else is real and added in the dtype of `from`. */
static __global__ void copy_matrices(Cube to, Cube from, Cube bias, int64_t count, Divisor rows, Divisor columns) {
  mt_dtype dtype = from.elements.dtype;
  FOR_EACH_THREAD(index, count) {
    int64_t item = index, column = columns.peel(item), row = rows.peel(item);
    Bits value = from.elements.bits(from.at(item, row, column));
    if (bias.elements.data != nullptr) {
      Bits term = bias.elements.load(bias.at(item, 0, column), dtype);
      value = dtype == MT_FLOAT32 ? to_bits(from_bits<float>(value) + from_bits<float>(term))
                                  : to_bits(from_bits<double>(value) + from_bits<double>(term));
    }
    to.elements.store(to.at(item, row, column), value, dtype);
  }
}

static void run_copy(Job &job, const Stack &to, const Stack &from, const Cube &bias = {}) {
  int64_t count = (to.strides[0] == 0 ? 1 : to.batch) * to.rows * to.columns;
  job.run(copy_matrices, thread_for_each(count), to, from, bias, count, divisor(to.rows), divisor(to.columns));
}

/* Row-major scratch of the same shape. One matrix that stands for a whole batch stays one. */
static Stack scratch_like(Job &job, const Stack &x, mt_dtype dtype) {
  int64_t size = x.rows * x.columns, step = x.strides[0] == 0 ? 0 : size;
  void *data = job.scratch<char>((step == 0 ? 1 : x.batch) * size * (int64_t)mt_dtype_size(dtype));
  return {{elements_at(data, dtype), {step, x.columns, 1}}, x.batch, x.rows, x.columns};
}

static Stack copy_as(Job &job, const Stack &x, mt_dtype dtype) {
  Stack copy = scratch_like(job, x, dtype);
  run_copy(job, copy, x);
  return copy;
}

/* Our own kernel */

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

DEVICE_FN void store_sum(const Matrices &x, int64_t item, int64_t row, int64_t column, Bits sum) {
  if (x.out.elements.dtype == MT_BOOL) sum.low = sum.low != 0;
  x.out.elements.set_bits(x.out.at(item, row, column), sum);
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
    store_sum(x, item, row, column, to_bits(sum));
  }
}

/* `parts` threads take turns over the terms of each result. Sums that wrap are the same in any order. */
static __global__ void add_integer_parts(const __grid_constant__ Matrices x, Divisor results, int64_t parts,
                                         unsigned long long *sums) {
  FOR_EACH_THREAD(index, results.value * parts) {
    int64_t part = index, result = results.peel(part), item = result, column = x.n.peel(item), row = x.m.peel(item);
    uint64_t sum = 0;
    for (int64_t p = part; p < x.k; p += parts) {
      sum += element<uint64_t>(x.a, x.a.at(item, row, p)) * element<uint64_t>(x.b, x.b.at(item, p, column));
    }
    atomicAdd(&sums[result], (unsigned long long)sum);
  }
}

static __global__ void store_integer_sums(const __grid_constant__ Matrices x, const unsigned long long *sums) {
  FOR_EACH_THREAD(index, x.batch * x.m.value * x.n.value) {
    int64_t item = index, column = x.n.peel(item), row = x.m.peel(item);
    store_sum(x, item, row, column, to_bits(sums[index]));
  }
}

/* cuBLAS has nothing for these, so long sums that are too few to fill the device are shared out here. */
static void multiply_integers(Job &job, const Matrices &x) {
  constexpr int64_t MIN_TERMS = 64, MIN_PARTS = 4; /* for a thread, and to be worth two more launches */
  int64_t results = x.batch * x.m.value * x.n.value, parts = least(job.capacity() / results, x.k / MIN_TERMS);
  if (parts < MIN_PARTS) return job.run(multiply_directly<uint64_t>, thread_for_each(results), x);
  auto *sums = job.scratch<unsigned long long>(results);
  job.fill(sums, 0, (size_t)results * sizeof *sums);
  job.run(add_integer_parts, thread_for_each(results * parts), x, divisor(results), parts, sums);
  job.run(store_integer_sums, thread_for_each(results), x, sums);
}

static void multiply_by_kernel(Job &job, Stack a, Stack b, const Stack &out) {
  mt_dtype dtype = out.dtype();
  if (a.dtype() != dtype) a = copy_as(job, a, dtype);
  if (b.dtype() != dtype) b = copy_as(job, b, dtype);
  Matrices x = {a, b, out, out.batch, a.columns, divisor(out.rows), divisor(out.columns)};
  if (!is_among(dtype, MT_INEXACTS)) return multiply_integers(job, x);
  Grid grid = thread_for_each(out.batch * out.rows * out.columns);
  with_inexact_type(dtype, [&](auto zero) { job.run(multiply_directly<decltype(zero)>, grid, x); });
}

/* cuBLAS */

/* Matrices as cuBLAS takes their transposes, since a row-major matrix is its transpose in column-major. */
struct Factor {
  void *data;
  cudaDataType type;
  cublasOperation_t operation;
  int64_t leading, step;
};

/* A factor that the whole batch shares has a step of 0. */
static bool describe(const Stack &x, bool is_output, Factor &factor) {
  int64_t down = x.rows > 1 ? x.strides[1] : x.columns, across = x.columns > 1 ? x.strides[2] : 1;
  int64_t step = x.batch > 1 ? x.strides[0] : x.rows * x.columns;
  factor = {x.elements.data, data_type(x.dtype()), CUBLAS_OP_N, down, step};
  if (across == 1 && down >= x.columns) return step >= (is_output && x.batch > 1 ? x.rows * down : 0);
  factor.operation = CUBLAS_OP_T, factor.leading = across;
  return !is_output && (x.rows == 1 || down == 1) && across >= x.rows && step >= 0;
}

static bool library_can_write(const Stack &out) {
  Factor unused;
  return describe(out, true, unused);
}

/* The manual warns that kernels for halves may fault on matrices that are not aligned, which a view need not be. */
static Factor factor_of(Job &job, const Stack &x, mt_dtype dtype) {
  Factor factor;
  bool is_aligned = !is_among(dtype, MT_HALVES) || (uintptr_t)x.elements.data % PACK_BYTES == 0;
  if (x.dtype() != dtype || !is_aligned || !describe(x, false, factor)) describe(copy_as(job, x, dtype), false, factor);
  return factor;
}

/* Matrix number `item` as a batch of one, whose step is not zero. */
static Factor alone(Factor x, mt_dtype dtype, int64_t item) {
  x.data = (char *)x.data + item * x.step * (int64_t)mt_dtype_size(dtype);
  if (x.step == 0) x.step = x.leading;
  return x;
}

/* The factors go to cuBLAS as `dtype`. After a failure of the job it gives success, so that nothing more is tried. */
static cublasStatus_t call_gemm(Job &job, const Stack &left, const Stack &right, const Stack &out, mt_dtype dtype) {
  Factor a = factor_of(job, left, dtype), b = factor_of(job, right, dtype), c;
  describe(out, true, c);
  Libraries *library = with_blas(job);
  if (library == nullptr) return CUBLAS_STATUS_SUCCESS;
  const Bits one = convert_bits({1, 0}, MT_INT64, out.dtype()), zero = {0, 0};
  bool is_single = out.dtype() == MT_FLOAT32 || out.dtype() == MT_COMPLEX64;
  auto gemm = [&](const Factor &x, const Factor &y, const Factor &z, int64_t batch) {
    return library->cublasGemmStridedBatchedEx_64(
        library->blas, y.operation, x.operation, out.columns, out.rows, left.columns, &one, y.data, y.type, y.leading,
        y.step, x.data, x.type, x.leading, x.step, &zero, z.data, z.type, z.leading, z.step, batch,
        is_single ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT);
  };
  cublasStatus_t status = gemm(a, b, c, out.batch);
  /* The manual says that a step must not be zero, yet ONNX Runtime and NVIDIA's own MatX share a factor in this way.
   * A cuBLAS that holds us to the manual gets the matrices one at a time, but not as halves, which might not be
   * aligned. */
  bool shares = a.step == 0 || b.step == 0;
  if (status != CUBLAS_STATUS_INVALID_VALUE || !shares || is_among(dtype, MT_HALVES)) return status;
  status = CUBLAS_STATUS_SUCCESS;
  for (int64_t item = 0; item < out.batch && status == CUBLAS_STATUS_SUCCESS; item++) {
    status = gemm(alone(a, dtype, item), alone(b, dtype, item), alone(c, out.dtype(), item), 1);
  }
  return status;
}

static bool rows_follow_on(const Stack &x) { return x.rows == 1 || x.strides[0] == x.rows * x.strides[1]; }

static Stack as_one_matrix(const Stack &x) {
  int64_t down = x.strides[x.rows == 1 ? 0 : 1], rows = x.batch * x.rows;
  return {{x.elements, {rows * down, down, x.strides[2]}}, 1, rows, x.columns};
}

static void multiply_by_library(Job &job, Stack a, Stack b, Stack out) {
  /* Many products with one right side are one tall product. */
  if (out.batch > 1 && b.strides[0] == 0 && a.strides[0] > 0 && rows_follow_on(a) && rows_follow_on(out)) {
    a = as_one_matrix(a), out = as_one_matrix(out), b.batch = 1;
  }
  /* cuBLAS takes halves if both factors have the same. With a result in float32 it keeps no partial sum in 16 bits. */
  if (is_among(a.dtype(), MT_HALVES) && b.dtype() == a.dtype() && out.dtype() == MT_FLOAT32) {
    cublasStatus_t status = call_gemm(job, a, b, out, a.dtype());
    /* It may refuse bfloat16 on a GPU from before sm_80, or a step of 0. */
    bool is_refused = status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH ||
                      status == CUBLAS_STATUS_INVALID_VALUE;
    if (!is_refused) return check_library(job, status);
  }
  check_library(job, call_gemm(job, a, b, out, out.dtype()));
}

/* The ops */

static void multiply(Job &job, const Stack &a, const Stack &b, const Cube &bias) {
  mt_dtype dtype = job.launch.dtype;
  Stack out = stack_of(job.launch.outputs[0]);
  bool is_small = a.columns <= 8 || (a.columns <= 32 && out.rows * out.columns <= 256);
  bool by_library = is_among(dtype, MT_INEXACTS) && !is_small;
  bool is_direct = out.dtype() == dtype && (!by_library || library_can_write(out));
  Stack sums = is_direct ? out : scratch_like(job, out, dtype);
  by_library ? multiply_by_library(job, a, b, sums) : multiply_by_kernel(job, a, b, sums);
  if (!is_direct || bias.elements.data != nullptr) run_copy(job, out, sums, bias);
}

static void matmul(Job &job) { multiply(job, stack_of(job.launch.inputs[0]), stack_of(job.launch.inputs[1]), {}); }

/* By its definition, halves would be widened before the product. */
static void linear(Job &job) {
  const mt_array *in = job.launch.inputs;
  multiply(job, stack_of(in[0]), stack_of(in[1]).transposed(), job.launch.input_count > 2 ? cube_of(in[2]) : Cube{});
}

const mt_kernel matmul_kernels[] = {
    {"matmul", as_kernel<matmul>, MT_ALL_DTYPES & ~MT_HALVES, MT_KERNEL_STRIDED | MT_KERNEL_CONVERTS, nullptr},
    {"linear", as_kernel<linear>, MT_FLOATS & ~MT_HALVES, MT_KERNEL_STRIDED | MT_KERNEL_CONVERTS, nullptr},
    {},
};
