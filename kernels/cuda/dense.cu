/* Elementwise ops on contiguous float32 and float64, with a kernel for each op and 16 bytes in each access. */
#include "cuda/elementwise.cuh"

template <class T> struct DenseMapping {
  DenseInput<T> inputs[3];
  const uint8_t *mask; /* in place of the first input */
  void *out;
  int64_t packs;
};

/* A block loads all of a tile before it computes, to have more bytes in flight. */
constexpr int PACKS_EACH = 2;

template <class Op, class T> static __global__ void __launch_bounds__(BLOCK) map_packs(const DenseMapping<T> map) {
  constexpr int COUNT = DenseInput<T>::COUNT;
  Notes notes = {0, false};
  typedef decltype(Op::apply(As<DtypeOf<T>::value>(), Bits(), Bits(), Bits(), notes)) Result;
  FOR_EACH_BLOCK(tile, map.packs / (PACKS_EACH * BLOCK)) {
    int64_t at = tile * (PACKS_EACH * BLOCK) + threadIdx.x;
    Pack<T, COUNT> x[PACKS_EACH][3] = {};
    Pack<uint8_t, COUNT> masks[PACKS_EACH] = {};
    UNROLL for (int p = 0; p < PACKS_EACH; p++) {
      if (Op::takes_mask) masks[p] = ((const Pack<uint8_t, COUNT> *)map.mask)[at + p * BLOCK];
      UNROLL for (int i = Op::takes_mask; i < Op::inputs; i++) x[p][i] = map.inputs[i][at + p * BLOCK];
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

template <class T> static int64_t map_densely_as(Job &job, OpCode op, const Walk<4> &walk) {
  constexpr int64_t TILE = PACKS_EACH * BLOCK * DenseInput<T>::COUNT;
  const mt_launch &launch = job.launch;
  DenseKernel<T> kernel = dense_kernel<T>(op);
  if (kernel.function == nullptr || !is_dense(launch.outputs[0], launch.outputs[0].dtype)) return 0;
  DenseMapping<T> map = {};
  for (int i = 0; i < launch.input_count; i++) {
    const mt_array &in = launch.inputs[i];
    bool fits = i == 0 && kernel.takes_mask ? is_dense(in, MT_BOOL) && !is_host_scalar(in)
                                            : is_dense(in, launch.dtype) || is_host_scalar(in);
    if (!fits) return 0;
    map.inputs[i] = dense_input<T>(walk.operands[i + 1]);
  }
  map.mask = (const uint8_t *)walk.operands[1].data, map.out = walk.operands[0].data;
  map.packs = walk.count / DenseInput<T>::COUNT;
  job.run(kernel.function, {walk.count / TILE, BLOCK, 0}, map);
  return walk.count / TILE * TILE;
}

int64_t map_densely(Job &job, OpCode op, const Walk<4> &walk) {
  if (walk.count < DENSE_MINIMUM) return 0;
  if (job.launch.dtype == MT_FLOAT32) return map_densely_as<float>(job, op, walk);
  return job.launch.dtype == MT_FLOAT64 ? map_densely_as<double>(job, op, walk) : 0;
}
