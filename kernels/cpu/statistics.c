/* Where quantiles fall among sorted elements, and where elements fall among a histogram's edges or a line's points. */
#include "cpu/cpu.h"

#include <math.h>
#include <string.h>

static mt_status run_quantile_ranks(const mt_launch *launch) {
  const double *q = launch->inputs->data;
  int64_t *lower = launch->outputs[0].data, *upper = launch->outputs[1].data;
  double *fraction = launch->outputs[2].data;
  int64_t last = greatest_of(launch->attributes[0].integer - 1, 0), count = element_count(launch->inputs);
  for (int64_t i = 0; i < count; i++) {
    if (!(q[i] >= 0 && q[i] <= 1)) return kernel_fail(launch, MT_ERROR_DATA, "q must be from 0 to 1, not %g", q[i]);
    double position = q[i] * (double)last;
    int64_t below = position < (double)last ? (int64_t)position : last;
    lower[i] = below + 1;
    upper[i] = least_of(below + 1, last) + 1;
    fraction[i] = position - (double)below;
  }
  return MT_OK;
}

static mt_status run_bin_edges(const mt_launch *launch) {
  const double *range = launch->inputs->data;
  double low = range[0], high = range[1], *edges = launch->outputs->data;
  int64_t bins = launch->outputs->shape[0] - 1;
  bool of_data = launch->attributes[0].integer != 0;
  if (of_data && low > high) low = 0, high = 1;
  if (!isfinite(low) || !isfinite(high)) {
    return kernel_fail(launch, MT_ERROR_DATA, "%s {%g, %g}, which is not finite%s",
                       of_data ? "the range of x is" : "range is", low, high, of_data ? "; give a range" : "");
  }
  if (low > high) return kernel_fail(launch, MT_ERROR_DATA, "range is {%g, %g}, but must not fall", low, high);
  if (low == high) low -= 0.5, high += 0.5;
  /* Halving is exact, and keeps the widest ranges from overflowing. */
  double scale = isfinite(high - low) ? 1 : 2, step = (high / scale - low / scale) / (double)bins;
  for (int64_t i = 0; i < bins; i++) edges[i] = ((double)i * step + low / scale) * scale;
  edges[bins] = high;
  return MT_OK;
}

typedef struct histogram {
  const mt_array *x;
  const double *edges;
  int64_t bins;
  int64_t *counts, apart; /* each worker has its own */
} histogram;

/* For each x, the last bin that starts at or below it. The searches take each step together, so their waits overlap. */
static inline void search_bins(const double *edges, int64_t bins, const double *x, int64_t *found, int64_t count) {
  for (int64_t i = 0; i < count; i++) found[i] = 0;
  for (int64_t left = bins; left > 1; left -= left / 2) {
    for (int64_t i = 0; i < count; i++) found[i] += left / 2 & -(int64_t)(edges[found[i] + left / 2] <= x[i]);
  }
}

/* The edges decide. Guessing that they are evenly spaced mostly saves the search. */
static void count_some(void *argument, int64_t begin, int64_t end, int worker) {
  const histogram job = *(const histogram *)argument;
  const void *data = job.x->data;
  const bool single = is_single(job.x->dtype);
  const double low = job.edges[0], high = job.edges[job.bins], last = (double)(job.bins - 1);
  const double bins_per_unit = high > low ? (double)job.bins / (high - low) : 0;
  int64_t *counts = job.counts + worker * job.apart;
  for (int64_t i = begin; i < end; i++) {
    double x = read_part(data, single, i);
    if (!(x >= low && x <= high)) continue;
    double guess = (x - low) * bins_per_unit;
    int64_t bin = (int64_t)(guess < last ? guess : last);
    if (!(job.edges[bin] <= x && x < job.edges[bin + 1])) search_bins(job.edges, job.bins, &x, &bin, 1);
    counts[bin]++;
  }
}

static mt_status run_bin_counts(const mt_launch *launch) {
  enum { RANGE_ELEMENTS = 32768, CACHE_LINE_COUNTS = 8 };
  int64_t *out = launch->outputs->data, count = element_count(launch->inputs);
  histogram job = {launch->inputs, launch->inputs[1].data, launch->outputs->shape[0], out, 0};
  for (int64_t i = 0; i < job.bins; i++) {
    if (!(job.edges[i] <= job.edges[i + 1])) {
      return kernel_fail(launch, MT_ERROR_DATA, "bins must not fall, but %g is followed by %g", job.edges[i],
                         job.edges[i + 1]);
    }
  }
  memset(out, 0, (size_t)job.bins * sizeof *out);
  int64_t threads = kernel_workers(launch, count, RANGE_ELEMENTS);
  if (threads == 1 || job.bins > count / threads) {
    count_some(&job, 0, count, 0);
    return MT_OK;
  }
  job.apart = job.bins + CACHE_LINE_COUNTS;
  size_t bytes = (size_t)(threads * job.apart) * sizeof *out;
  job.counts = kernel_scratch(launch, bytes);
  if (job.counts == NULL) return MT_ERROR_MEMORY;
  memset(job.counts, 0, bytes);
  mt_status status = kernel_parallel_for(launch, count, RANGE_ELEMENTS, count_some, &job);
  for (int64_t worker = 0; worker < threads; worker++) {
    for (int64_t i = 0; i < job.bins; i++) out[i] += job.counts[worker * job.apart + i];
  }
  return status;
}

/* Next to an infinite value, the line is that infinity all the way to the other point. */
static double on_segment(double x, double x0, double x1, double y0, double y1) {
  if (x == x0) return y0;
  double width = x1 - x0, y = (y1 - y0) / width * (x - x0) + y0;
  if (isfinite(y) && isfinite(width)) return y;
  if (!isfinite(y0) || !isfinite(y1)) return y0 + y1;
  if (x0 == -(double)INFINITY) return y1;
  /* A difference or the slope has overflowed. */
  double weight = isfinite(width) ? (x - x0) / width : (x / 2 - x0 / 2) / (x1 / 2 - x0 / 2);
  return isfinite(y1 - y0) ? (y1 - y0) * weight + y0 : y0 * (1 - weight) + y1 * weight;
}

static void interpolate(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  enum { TOGETHER = 64 };
  const mt_launch *launch = argument;
  const double *points = launch->inputs[0].data, *xp = launch->inputs[1].data, *fp = launch->inputs[2].data;
  double *out = launch->outputs->data;
  int64_t n = launch->inputs[1].shape[0], parts = parts_of(launch->dtype);
  for (; begin < end; begin += TOGETHER) {
    int64_t count = least_of(TOGETHER, end - begin), lefts[TOGETHER];
    search_bins(xp, n, points + begin, lefts, count);
    for (int64_t i = begin; i < begin + count; i++) {
      double x = points[i];
      int64_t left = lefts[i - begin];
      bool outside = x < xp[0] || left == n - 1;
      for (int64_t part = 0; part < parts; part++) {
        const double *y = fp + left * parts + part;
        out[i * parts + part] = isnan(x) ? x : outside ? *y : on_segment(x, xp[left], xp[left + 1], *y, y[parts]);
      }
    }
  }
}

static mt_status run_interp(const mt_launch *launch) {
  enum { RANGE_ELEMENTS = 8192 };
  return kernel_parallel_for(launch, element_count(launch->inputs), RANGE_ELEMENTS, interpolate, (void *)launch);
}

const mt_kernel statistics_kernels[] = {
    {"interp", run_interp, MT_DTYPE_BIT(MT_FLOAT64) | MT_DTYPE_BIT(MT_COMPLEX128), 0, NULL},
    {"quantile_ranks", run_quantile_ranks, MT_DTYPE_BIT(MT_FLOAT64), 0, NULL},
    {"bin_edges", run_bin_edges, MT_DTYPE_BIT(MT_FLOAT64), 0, NULL},
    {"bin_counts", run_bin_counts, MT_FLOATS & ~MT_HALVES, 0, NULL},
    {NULL, NULL, 0, 0, NULL},
};
