/* Linear interpolation. */
#include "cpu/points.h"

/* Next to an infinite value, the line is that infinity all the way to the other point. */
static double on_segment(double x, double x0, double x1, double y0, double y1) {
  if (x == x0) return y0;
  double width = x1 - x0, slope = (y1 - y0) / width, y = slope * (x - x0) + y0;
  if (isfinite(y) && isfinite(width) && (fabs(slope) >= DBL_MIN || y0 == y1)) return y;
  if (!isfinite(y0) || !isfinite(y1)) return y0 + y1;
  if (x0 == -(double)INFINITY) return y1;
  /* A difference has overflowed, or the slope has left the range. */
  double weight = isfinite(width) ? (x - x0) / width : (x / 2 - x0 / 2) / (x1 / 2 - x0 / 2);
  return isfinite(y1 - y0) ? (y1 - y0) * weight + y0 : y0 * (1 - weight) + y1 * weight;
}

/* The points all lie in a segment, before its end. It is false if some need the care of on_segment. */
static bool on_one_segment(const double *points, double *out, int64_t count, const double *xp, const double *fp) {
  const double x0 = xp[0], y0 = fp[0], width = xp[1] - x0, slope = (fp[1] - y0) / width;
  if (!isfinite(width) || !(fabs(slope) >= DBL_MIN || y0 == fp[1]) || !isfinite(slope * width + y0)) return false;
#pragma omp simd
  for (int64_t i = 0; i < count; i++) out[i] = points[i] == x0 ? y0 : slope * (points[i] - x0) + y0;
  return true;
}

static bool ascends(const double *points, int64_t count) {
  int64_t i = 1;
  while (i < count && points[i - 1] <= points[i]) i++;
  return i == count;
}

typedef struct interpolation {
  const mt_launch *launch;
  const double *xp;
} interpolation;

static void interpolate(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  enum { TOGETHER = 64 };
  const interpolation *job = argument;
  const mt_launch *launch = job->launch;
  const double *xp = job->xp, *fp = launch->inputs[2].data;
  double *out = launch->outputs->data, points[TOGETHER];
  int64_t n = launch->inputs[1].shape[0], parts = parts_of(launch->dtype);
  for (; begin < end; begin += TOGETHER) {
    int64_t count = least_of(TOGETHER, end - begin), lefts[TOGETHER];
    for (int64_t i = 0; i < count; i++)
      points[i] = read_rounded(launch->inputs->data, launch->inputs->dtype, begin + i);
    /* Points in order lie between the places of the first and the last, which are often the same. */
    int64_t ends[2] = {0, n - 1};
    if (count == TOGETHER && ascends(points, count)) {
      search_bins(xp, n, (const double[]){points[0], points[count - 1]}, ends, 2);
      bool share_a_segment = parts == 1 && ends[0] == ends[1] && ends[0] < n - 1 && points[0] >= xp[0];
      if (share_a_segment && on_one_segment(points, out + begin, count, xp + ends[0], fp + ends[0])) continue;
    }
    search_bins(xp + ends[0], ends[1] - ends[0] + 1, points, lefts, count);
    for (int64_t i = 0; i < count; i++) {
      double x = points[i];
      int64_t left = ends[0] + lefts[i];
      bool outside = x < xp[0] || left == n - 1;
      for (int64_t part = 0; part < parts; part++) {
        const double *y = fp + left * parts + part;
        out[(begin + i) * parts + part] = isnan(x)  ? x
                                          : outside ? *y
                                                    : on_segment(x, xp[left], xp[left + 1], *y, y[parts]);
      }
    }
  }
}

/* a - b. Of integers it is rounded only once, since the error of the first subtraction is recovered, as in Knuth's sum.
 */
static double difference_of(exact_number a, exact_number b) {
  double rough = a.rounded - b.rounded;
  if (!isfinite(rough)) return rough;
  double taken = a.rounded - rough, error = (a.rounded - (rough + taken)) + (taken - b.rounded);
  return rough + (error + (a.rest - b.rest));
}

/* For large integers, which are subtracted before they are rounded. */
static void interpolate_integers(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  const mt_array *xp = &launch->inputs[1];
  const double *fp = launch->inputs[2].data;
  double *out = launch->outputs->data;
  int64_t n = xp->shape[0], parts = parts_of(launch->dtype);
  for (int64_t i = begin; i < end; i++) {
    exact_number x = read_exactly(launch->inputs, i);
    int64_t left = search_exactly(xp, n, x);
    exact_number start = read_exactly(xp, left);
    bool outside = is_less(x, start) || left == n - 1;
    double width = outside ? 0 : difference_of(read_exactly(xp, left + 1), start);
    for (int64_t part = 0; part < parts; part++) {
      const double *y = fp + left * parts + part;
      out[i * parts + part] = outside ? *y : on_segment(difference_of(x, start), 0, width, *y, y[parts]);
    }
  }
}

mt_status run_interp(const mt_launch *launch) {
  enum { RANGE_ELEMENTS = 8192 };
  const mt_array *x = &launch->inputs[0], *xp = &launch->inputs[1];
  mt_status status = require_ascending(launch, "xp", xp);
  if (status != MT_OK) return status;
  if (needs_exact_search(x, xp)) {
    return kernel_parallel_for(launch, element_count(x), RANGE_ELEMENTS, interpolate_integers, (void *)launch);
  }
  interpolation job = {launch, rounded_vector(launch, xp)};
  if (job.xp == NULL) return MT_ERROR_MEMORY;
  return kernel_parallel_for(launch, element_count(x), RANGE_ELEMENTS, interpolate, &job);
}
