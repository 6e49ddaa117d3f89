/* A thread takes a stretch of a line, or a warp does where that makes its loads coalesce. Where lines are few and long,
 * a first pass finds each stretch's total, and a scan of those gives each its start. */
#include "cuda/scan.cuh"

#include "cuda/number.cuh"

constexpr int64_t STRETCH = 32; /* elements for each lane */

/* `starts` and `totals` are {outer, stretches, inner}, the first one longer. With `totals`, it writes nothing else. */
template <class T, int LANES>
static __global__ void scan_stretches(const __grid_constant__ Scan scan, int64_t length, Divisor stretches,
                                      Divisor inner, const T *starts, T *totals) {
  auto join = [&](T earlier, T later) { return scan.product ? earlier * later : earlier + later; };
  int lane = (int)threadIdx.x % LANES;
  FOR_EACH_THREAD(thread, scan.outer * stretches.value * scan.inner * LANES) {
    int64_t index = thread / LANES, o = index, i = inner.peel(o), stretch = stretches.peel(o);
    int64_t begin = stretch * length, end = least(begin + length, scan.n);
    bool started = starts != nullptr && stretch > 0;
    T total = started ? starts[index + o * scan.inner] : number<T>(scan.product);
    if (scan.initial && stretch == 0 && totals == nullptr && lane == 0) {
      scan.out.elements.store_value(scan.out.at(o, 0, i), total);
    }
    NO_UNROLL for (int64_t first = begin; first < end; first += LANES, started = true) {
      int64_t j = least(first + lane, end - 1);
      T x = scan.in.elements.load_value<T>(scan.in.at(o, j, i), scan.dtype);
      UNROLL for (int gap = 1; gap < LANES; gap *= 2) {
        T earlier = shuffle(x, lane - gap);
        if (lane >= gap) x = join(earlier, x);
      }
      total = started ? join(total, x) : x;
      if (totals == nullptr && first + lane < end) {
        scan.out.elements.store_value(scan.out.at(o, j + scan.initial, i), total);
      }
      if (LANES > 1) total = shuffle(total, (int)least<int64_t>(LANES, end - first) - 1);
    }
    if (totals != nullptr && lane == 0) totals[index] = total;
  }
}

template <class T> static void scan_as(Job &job, const Scan &scan) {
  constexpr mt_dtype OWN = DtypeOf<T>::value;
  /* A stretch's product could overflow where the running product is zero or small, so a thread takes the whole line. */
  bool in_order = scan.product && is_among(OWN, MT_INEXACTS);
  int64_t lines = scan.outer * scan.inner, lanes = !in_order && scan.in.strides[1] == 1 && scan.n >= WARP ? WARP : 1;
  bool whole = in_order || scan.n <= 4 * STRETCH * lanes || lines * lanes >= job.capacity() / 2;
  int64_t length = whole ? scan.n : STRETCH * lanes;
  int64_t stretches = ceil_divide(scan.n, length);
  auto pass = [&](const T *starts, T *totals) {
    job.run(lanes == 1 ? scan_stretches<T, 1> : scan_stretches<T, WARP>, thread_for_each(lines * stretches * lanes),
            scan, length, divisor(stretches), divisor(scan.inner), starts, totals);
  };
  if (stretches == 1) return pass(nullptr, nullptr);
  T *totals = job.scratch<T>(lines * stretches), *starts = job.scratch<T>(lines * (stretches + 1));
  pass(nullptr, totals);
  scan_as<T>(job, {{elements_at(totals, OWN), {stretches * scan.inner, scan.inner, 1}},
                   {elements_at(starts, OWN), {(stretches + 1) * scan.inner, scan.inner, 1}},
                   OWN,
                   scan.outer,
                   stretches,
                   scan.inner,
                   scan.product,
                   true});
  pass(starts, nullptr);
}

void run_scan(Job &job, const Scan &scan) {
  with_total_type(scan.dtype, [&](auto total) { scan_as<decltype(total)>(job, scan); });
}

template <bool PRODUCT> static void cumulative(Job &job) {
  const mt_array &in = job.launch.inputs[0], &out = job.launch.outputs[0];
  run_scan(job, {cube_of(in), cube_of(out), job.launch.dtype, in.shape[0], in.shape[1], in.shape[2], PRODUCT,
                 out.shape[1] > in.shape[1]});
}

/* A whole line to each thread: the product of a stretch's factors could overflow where the recurrence does not. */
template <class T>
static __global__ void recur_lines(const T *__restrict__ factors, const T *__restrict__ terms, T *__restrict__ out,
                                   int64_t lines, int64_t n, Divisor inner, bool backwards) {
  FOR_EACH_THREAD(line, lines) {
    int64_t o = line, i = inner.peel(o), step = backwards ? -inner.value : inner.value;
    int64_t at = (o * n + (backwards ? n - 1 : 0)) * inner.value + i;
    T value = out[at] = terms[at];
    UNROLL_BY_4 for (int64_t j = 1; j < n; j++, at += step) {
      out[at + step] = value = terms[at + step] + factors[backwards ? at : at + step] * value;
    }
  }
}

static void recurrence(Job &job) {
  const mt_launch &launch = job.launch;
  const int64_t *shape = launch.outputs[0].shape;
  with_inexact_type(launch.dtype, [&](auto zero) {
    typedef decltype(zero) T;
    job.run(recur_lines<T>, thread_for_each(shape[0] * shape[2]), (const T *)launch.inputs[0].data,
            (const T *)launch.inputs[1].data, (T *)launch.outputs[0].data, shape[0] * shape[2], shape[1],
            divisor(shape[2]), launch.attributes[0].integer != 0);
  });
}

const mt_kernel scan_kernels[] = {
    {"cumulative_sum", as_kernel<cumulative<false>>, MT_ALL_DTYPES, MT_KERNEL_STRIDED | MT_KERNEL_CONVERTS, nullptr},
    {"cumulative_prod", as_kernel<cumulative<true>>, MT_ALL_DTYPES, MT_KERNEL_STRIDED | MT_KERNEL_CONVERTS, nullptr},
    {"recurrence", as_kernel<recurrence>, MT_INEXACTS & ~MT_HALVES, 0, nullptr},
    {},
};
