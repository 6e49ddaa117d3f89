/* Elementwise ops on float32 and float64 with contiguous rows, with a kernel for each op and 16 bytes in each access.
 */
#include "cuda/checks.cuh"
#include "cuda/elementwise.cuh"

/* Broadcasting and slicing leave up to this many dimensions that cannot be merged, as in a bias for each channel. */
constexpr int MAX_DIMS = 3;

/* Where a pack of the result lies, counting from the last dimension. */
struct PackPlace {
  int64_t column, row, plane;
};

template <class T> struct RowInput {
  typedef Pack<T, DenseInput<T>::COUNT> Whole;
  DenseInput<T> first_row;
  bool repeats; /* one element along each row */
  int64_t row_stride, plane_stride;

  __device__ __forceinline__ Whole operator[](PackPlace at) const {
    const T *data = (const T *)first_row.packs + (at.row * row_stride + at.plane * plane_stride);
    return DenseInput<T>{repeats ? nullptr : (const Whole *)data, repeats ? *data : first_row.scalar}[at.column];
  }
};

template <class T> struct DenseMapping {
  RowInput<T> inputs[3];
  const uint8_t *mask; /* in place of the first input */
  void *out;
  int64_t packs;
  Guard guard;
  bool has_rows;
  Divisor columns, rows;

  __device__ __forceinline__ PackPlace place(int64_t at) const {
    if (!has_rows) return {at, 0, 0};
    int64_t column = columns.peel(at), row = rows.peel(at);
    return {column, row, at};
  }
};

/* A block loads all of a tile before it computes, to have more bytes in flight. */
constexpr int PACKS_EACH = 2;

template <class Op, class T>
static __global__ void __launch_bounds__(BLOCK) map_packs(const __grid_constant__ DenseMapping<T> map) {
  constexpr int COUNT = DenseInput<T>::COUNT;
  if (map.guard.stops()) return;
  Notes notes = {0, false};
  typedef decltype(Op::apply(As<DtypeOf<T>::value>(), Bits(), Bits(), Bits(), notes)) Result;
  FOR_EACH_BLOCK(tile, map.packs / (PACKS_EACH * BLOCK)) {
    int64_t at = tile * (PACKS_EACH * BLOCK) + threadIdx.x;
    Pack<T, COUNT> x[PACKS_EACH][3] = {};
    Pack<uint8_t, COUNT> masks[PACKS_EACH] = {};
    UNROLL for (int p = 0; p < PACKS_EACH; p++) {
      if (Op::takes_mask) masks[p] = ((const Pack<uint8_t, COUNT> *)map.mask)[at + p * BLOCK];
      if constexpr (Op::inputs == 1) {
        x[p][0] = map.inputs[0].first_row[at + p * BLOCK];
      } else {
        PackPlace place = map.place(at + p * BLOCK);
        UNROLL for (int i = Op::takes_mask; i < Op::inputs; i++) x[p][i] = map.inputs[i][place];
      }
    }
    /* Not unrolled, so that the op's code is there for one pack only: the next moves into its registers. */
    NO_UNROLL for (int p = 0; p < PACKS_EACH; p++, at += BLOCK) {
      Pack<Result, COUNT> results;
      UNROLL for (int i = 0; i < COUNT; i++) {
        Bits first = Op::takes_mask ? to_bits(masks[0].items[i]) : to_bits(x[0][0].items[i]);
        results.items[i] =
            Op::apply(As<DtypeOf<T>::value>(), first, to_bits(x[0][1].items[i]), to_bits(x[0][2].items[i]), notes);
      }
      ((Pack<Result, COUNT> *)map.out)[at] = results;
      masks[0] = masks[1];
      UNROLL for (int i = 0; i < Op::inputs; i++) x[0][i] = x[1][i];
    }
  }
}

template <class T> struct DenseKernel {
  void (*function)(DenseMapping<T>);
  bool takes_mask;
};

template <class Op, class T> static DenseKernel<T> dense_kernel() {
  if constexpr ((Op::dtypes & MT_DTYPE_BIT(DtypeOf<T>::value)) != 0) return {map_packs<Op, T>, Op::takes_mask};
  return {nullptr, false};
}

template <class T> static DenseKernel<T> dense_kernel(OpCode code) {
  switch (code) {
#define EACH_OP(op) \
  case CODE_##op: \
    return dense_kernel<Op_##op, T>();
#define EACH_ALIAS(op, other)
#include "scalar/elementwise.def"
  }
  return {nullptr, false};
}

/* False unless each row is one element or starts on a pack. */
template <class T> static bool describe_rows(const mt_array &x, const Elements &elements, RowInput<T> &input) {
  constexpr int COUNT = DenseInput<T>::COUNT;
  input = {dense_input<T>(elements)};
  if (is_host_scalar(x)) return true;
  auto stride = [&](int from_last) { return from_last < x.ndim ? x.strides[x.ndim - 1 - from_last] : 0; };
  input.repeats = stride(0) == 0, input.row_stride = stride(1), input.plane_stride = stride(2);
  bool aligned = (uintptr_t)x.data % PACK_BYTES == 0 && stride(1) % COUNT == 0 && stride(2) % COUNT == 0;
  return x.dtype == DtypeOf<T>::value && (input.repeats || (stride(0) == 1 && aligned));
}

template <class T> static int64_t map_densely_as(Job &job, OpCode op, const Walk<4> &walk) {
  constexpr int64_t COUNT = DenseInput<T>::COUNT, TILE = PACKS_EACH * BLOCK * COUNT;
  const mt_launch &launch = job.launch;
  const mt_array &out = launch.outputs[0];
  DenseKernel<T> kernel = dense_kernel<T>(op);
  if (kernel.function == nullptr || out.ndim > MAX_DIMS || !is_dense(out, out.dtype)) return 0;
  DenseMapping<T> map = {};
  if (out.ndim > 1) {
    if (out.shape[out.ndim - 1] % COUNT != 0) return 0;
    map.has_rows = true;
    map.columns = divisor(out.shape[out.ndim - 1] / COUNT), map.rows = divisor(out.shape[out.ndim - 2]);
  }
  for (int i = 0; i < launch.input_count; i++) {
    const mt_array &in = launch.inputs[i];
    bool is_mask = i == 0 && kernel.takes_mask;
    if ((is_mask || launch.input_count == 1) && !is_dense(in, in.dtype)) return 0;
    if (is_mask ? in.dtype != MT_BOOL : !describe_rows(in, walk.operands[i + 1], map.inputs[i])) return 0;
  }
  map.mask = (const uint8_t *)walk.operands[1].data, map.out = walk.operands[0].data;
  map.guard = guard_of(job);
  map.packs = walk.count / DenseInput<T>::COUNT;
  job.run(kernel.function, {walk.count / TILE, BLOCK, 0}, map);
  return walk.count / TILE * TILE;
}

int64_t map_densely(Job &job, OpCode op, const Walk<4> &walk) {
  if (walk.count < DENSE_MINIMUM) return 0;
  if (job.launch.dtype == MT_FLOAT32) return map_densely_as<float>(job, op, walk);
  return job.launch.dtype == MT_FLOAT64 ? map_densely_as<double>(job, op, walk) : 0;
}
