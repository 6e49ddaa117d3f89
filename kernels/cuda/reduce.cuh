/* The one kernel behind all reductions. A Reducer says what to compute:
 *
 *   Value                       what it takes elements as: int64_t, uint64_t, float, double or element_complex128
 *   State start()               of no elements
 *   State of(value, j, line)    of the one at place j of a line
 *   State join(earlier, later)
 *   Result finish(state, line)  of any dtype's C type
 *   in_order                    whether it must join neighbours only
 *
 * The order of the joins depends on the shape and on the device's size, and on nothing else. */
#ifndef MT_CUDA_REDUCE_CUH
#define MT_CUDA_REDUCE_CUH

#include "cuda/number.cuh"
#include "cuda/walk.cuh"

/* A block takes one of the `parts` of BLOCK / depth lines, with `depth` threads on each. */
struct Reduction {
  Cube in, out;
  mt_dtype dtype; /* that the elements count as */
  int64_t lines, n;
  Divisor inner;
  int depth;
  bool lines_adjacent; /* whether neighbouring threads take neighbouring lines, or share one */
  int64_t parts, part_size;
};

template <class Reducer, class Load>
DEVICE_FN auto fold(const Reducer &reducer, int64_t line, int64_t j, int64_t end, int64_t step, Load load) {
  constexpr int AHEAD = 4; /* loads in flight */
  auto state = reducer.start();
  NO_UNROLL for (; j + (AHEAD - 1) * step < end; j += AHEAD * step) {
    typename Reducer::Value values[AHEAD];
    UNROLL for (int i = 0; i < AHEAD; i++) values[i] = load(j + i * step);
    UNROLL for (int i = 0; i < AHEAD; i++) state = reducer.join(state, reducer.of(values[i], j + i * step, line));
  }
  NO_UNROLL for (; j < end; j += step) state = reducer.join(state, reducer.of(load(j), j, line));
  return state;
}

template <class Reducer>
DEVICE_FN auto fold_elements(const Reducer &reducer, const Reduction &plan, int64_t line, int64_t j, int64_t end,
                             int64_t step) {
  typedef typename Reducer::Value Value;
  constexpr mt_dtype OWN = DtypeOf<Value>::value;
  const Elements &elements = plan.in.elements;
  int64_t outer = line, inner = plan.inner.peel(outer), first = plan.in.at(outer, 0, inner),
          stride = plan.in.strides[1];
  if (elements.dtype == OWN && plan.dtype == OWN) {
    const Value *data = (const Value *)elements.data + first;
    return fold(reducer, line, j, end, step, [=](int64_t at) { return data[at * stride]; });
  }
  if constexpr (OWN == MT_FLOAT64) {
    if (elements.dtype == MT_FLOAT32 && (plan.dtype == MT_FLOAT32 || plan.dtype == MT_FLOAT64)) {
      const float *data = (const float *)elements.data + first;
      return fold(reducer, line, j, end, step, [=](int64_t at) { return (double)data[at * stride]; });
    }
  }
  auto state = reducer.start();
  NO_UNROLL for (; j < end; j += step) {
    Bits bits = elements.load(first + j * stride, plan.dtype);
    /* A bool's bits are already those of a wider integer. */
    if (plan.dtype != MT_BOOL || is_among(OWN, MT_INEXACTS)) bits = converted(bits, plan.dtype, OWN);
    state = reducer.join(state, reducer.of(from_bits<Value>(bits), j, line));
  }
  return state;
}

/* It reads elements, or if there are `sources` the states of an earlier pass. With several parts it writes `states`. */
template <class Reducer>
static __global__ void __launch_bounds__(BLOCK)
    reduce_lines(const __grid_constant__ Reduction plan, const Reducer reducer, const typename Reducer::State *sources,
                 typename Reducer::State *states) {
  typedef typename Reducer::State State;
  State *tree = shared_memory<State>();
  int thread = (int)threadIdx.x, width = BLOCK / plan.depth, neighbour = plan.lines_adjacent ? width : 1;
  int rank = plan.lines_adjacent ? thread / width : thread % plan.depth;
  int column = plan.lines_adjacent ? thread % width : thread / plan.depth;
  FOR_EACH_BLOCK(block, ceil_divide(plan.lines, width) * plan.parts) {
    int64_t part = block % plan.parts, line = block / plan.parts * width + column;
    int64_t j = part * plan.part_size, end = least(j + plan.part_size, plan.n), step = plan.depth;
    if (Reducer::in_order) {
      int64_t share = ceil_divide(end - j, plan.depth);
      j += rank * share, end = least(j + share, end), step = 1;
    } else {
      j += rank;
    }
    State state = reducer.start();
    if (line < plan.lines && sources == nullptr) state = fold_elements(reducer, plan, line, j, end, step);
    if (line < plan.lines && sources != nullptr) {
      NO_UNROLL for (; j < end; j += step) state = reducer.join(state, sources[line * plan.n + j]);
    }
    NO_UNROLL for (int gap = 1; gap < plan.depth; gap *= 2) {
      if ((rank & (2 * gap - 1)) == gap) tree[thread] = state;
      __syncthreads();
      if ((rank & (2 * gap - 1)) == 0) state = reducer.join(state, tree[thread + gap * neighbour]);
    }
    if (plan.depth > 1) __syncthreads();
    if (rank != 0 || line >= plan.lines) continue;
    if (plan.parts > 1) {
      states[line * plan.parts + part] = state;
    } else {
      auto result = reducer.finish(state, line);
      int64_t outer = line, inner = plan.inner.peel(outer);
      plan.out.elements.store_value(plan.out.at(outer, 0, inner), result);
    }
  }
}

/* The least power of two that reaches `count`, up to `most`. */
static inline int threads_for(int64_t count, int most) {
  int threads = 1;
  while (threads < count && threads < most) threads *= 2;
  return threads;
}

/* Shares a line among as many threads as make its loads coalesce or the device full, while each still has work. */
static inline void arrange(Reduction &plan, int64_t capacity, int64_t least_share) {
  int64_t useful = ceil_divide(plan.n, least_share), wanted = ceil_divide(capacity, plan.lines);
  plan.depth = plan.lines_adjacent ? threads_for(least(useful, wanted), BLOCK / threads_for(plan.lines, WARP))
                                   : threads_for(least(useful, greatest<int64_t>(wanted, WARP)), BLOCK);
  plan.parts = greatest<int64_t>(1, least(useful / (4 * plan.depth), ceil_divide(wanted, plan.depth)));
  plan.part_size = ceil_divide(ceil_divide(plan.n, plan.parts), plan.depth) * plan.depth;
  plan.parts = ceil_divide(plan.n, plan.part_size);
}

template <class Reducer> static void reduce(Job &job, const Reducer &reducer, const Cube &out) {
  typedef typename Reducer::State State;
  const mt_array &in = job.launch.inputs[0];
  Reduction plan = {};
  plan.in = cube_of(in), plan.out = out, plan.dtype = job.launch.dtype;
  plan.lines = in.shape[0] * in.shape[2], plan.n = in.shape[1], plan.inner = divisor(in.shape[2]);
  int64_t line_stride = in.strides[in.shape[2] > 1 ? 2 : 0];
  plan.lines_adjacent = plan.lines > 1 && greatest(line_stride, -line_stride) < greatest(in.strides[1], -in.strides[1]);
  for (State *sources = nullptr;;) {
    arrange(plan, job.capacity(), Reducer::in_order ? 64 : 4);
    State *states = plan.parts > 1 ? job.scratch<State>(plan.lines * plan.parts) : nullptr;
    Grid grid = {ceil_divide(plan.lines, BLOCK / plan.depth) * plan.parts, BLOCK, BLOCK * sizeof(State)};
    job.run(reduce_lines<Reducer>, grid, plan, reducer, sources, states);
    if (states == nullptr) return;
    sources = states, plan.n = plan.parts, plan.lines_adjacent = false;
  }
}

template <class Reducer> static void reduce(Job &job, const Reducer &reducer) {
  reduce(job, reducer, cube_of(job.launch.outputs[0]));
}

#endif
