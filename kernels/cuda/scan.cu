/* A thread takes a stretch of a line. Where lines are few and long, a first pass finds each stretch's total, and a scan
 * of those gives each its start. */
#include "cuda/scan.cuh"

#include "cuda/number.cuh"

constexpr int64_t STRETCH = 32;

/* `starts` and `totals` are {outer, stretches, inner}, the first one longer. With `totals`, it writes nothing else. */
template <class T>
static __global__ void scan_stretches(const __grid_constant__ Scan scan, int64_t length, Divisor stretches,
                                      Divisor inner, const T *starts, T *totals) {
  constexpr mt_dtype OWN = DtypeOf<T>::value;
  FOR_EACH_THREAD(index, scan.outer * stretches.value * scan.inner) {
    int64_t o = index, i = inner.peel(o), stretch = stretches.peel(o);
    int64_t begin = stretch * length, end = least(begin + length, scan.n);
    bool started = starts != nullptr && stretch > 0;
    T total = started ? starts[index + o * scan.inner] : number<T>(scan.product);
    if (scan.initial && stretch == 0 && totals == nullptr) {
      scan.out.elements.store(scan.out.at(o, 0, i), to_bits(total), OWN);
    }
    NO_UNROLL for (int64_t j = begin; j < end; j++, started = true) {
      T x = from_bits<T>(converted(scan.in.elements.load(scan.in.at(o, j, i), scan.dtype), scan.dtype, OWN));
      total = !started ? x : scan.product ? total * x : total + x;
      if (totals == nullptr) scan.out.elements.store(scan.out.at(o, j + scan.initial, i), to_bits(total), OWN);
    }
    if (totals != nullptr) totals[index] = total;
  }
}

template <class T> static void scan_as(Job &job, const Scan &scan) {
  constexpr mt_dtype OWN = DtypeOf<T>::value;
  int64_t lines = scan.outer * scan.inner;
  int64_t length = scan.n <= 4 * STRETCH || lines >= job.capacity() / 2 ? scan.n : STRETCH;
  int64_t stretches = ceil_divide(scan.n, length);
  auto pass = [&](const T *starts, T *totals) {
    job.run(scan_stretches<T>, thread_for_each(lines * stretches), scan, length, divisor(stretches),
            divisor(scan.inner), starts, totals);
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

const mt_kernel scan_kernels[] = {
    {"cumulative_sum", as_kernel<cumulative<false>>, MT_ALL_DTYPES, MT_KERNEL_STRIDED | MT_KERNEL_CONVERTS, nullptr},
    {"cumulative_prod", as_kernel<cumulative<true>>, MT_ALL_DTYPES, MT_KERNEL_STRIDED | MT_KERNEL_CONVERTS, nullptr},
    {},
};
