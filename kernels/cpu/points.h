/* Placing numbers among ascending points, which are the edges of a histogram or the xp of interp. */
#ifndef MT_CPU_POINTS_H
#define MT_CPU_POINTS_H

#include "cpu/cpu.h"
#include "cpu/pieces.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* From here on, float64 does not tell all integers apart. */
#define MIN_ROUNDED_INTEGER 0x1p53

/* Any int64, uint64 or float64, as the nearest float64 and what that leaves over. A long double would not do, since on
 * Apple's processors it is a double. */
typedef struct exact_number {
  double rounded, rest;
} exact_number;

/* These two are false if either number is NaN. */
static inline bool is_less(exact_number a, exact_number b) {
  return a.rounded < b.rounded || (a.rounded == b.rounded && a.rest < b.rest);
}

static inline bool is_at_most(exact_number a, exact_number b) {
  return a.rounded < b.rounded || (a.rounded == b.rounded && a.rest <= b.rest);
}

/* These two read an array of float32, float64, int64 or uint64. */
static inline exact_number read_exactly(const mt_array *x, int64_t i) {
  if (is_inexact(x->dtype)) return (exact_number){read_part(x->data, is_single(x->dtype), i), 0};
  /* Each half of an integer is exact as a float64, and so is the error of their sum. */
  uint64_t bits = ((const uint64_t *)x->data)[i];
  uint32_t top = (uint32_t)(bits >> 32);
  double high = (x->dtype == MT_INT64 ? (double)(int32_t)top : (double)top) * 0x1p32, low = (uint32_t)bits;
  double rounded = high + low;
  return (exact_number){rounded, (high - rounded) + low};
}

static inline double read_rounded(const void *data, mt_dtype dtype, int64_t i) {
  if (is_inexact(dtype)) return read_part(data, is_single(dtype), i);
  return dtype == MT_INT64 ? (double)((const int64_t *)data)[i] : (double)((const uint64_t *)data)[i];
}

/* A vector's elements as float64; NULL if there is no memory for them. */
static inline const double *rounded_vector(const mt_launch *launch, const mt_array *x) {
  if (x->dtype == MT_FLOAT64) return x->data;
  double *rounded = kernel_scratch(launch, (uint64_t)x->shape[0] * sizeof *rounded);
  FOR_UNTIL_STOPPED(launch, i, 0, rounded != NULL ? x->shape[0] : 0, 1) rounded[i] = read_rounded(x->data, x->dtype, i);
  return rounded;
}

/* Whether rounding to float64 could misplace an element of x among the ascending `points`. */
static inline bool needs_exact_search(const mt_array *x, const mt_array *points) {
  if (is_inexact(x->dtype) && is_inexact(points->dtype)) return false;
  return read_exactly(points, 0).rounded <= -MIN_ROUNDED_INTEGER ||
         read_exactly(points, points->shape[0] - 1).rounded >= MIN_ROUNDED_INTEGER;
}

/* The last of the first `count` points that is at or below x, or else the first. */
static inline int64_t search_exactly(const mt_array *points, int64_t count, exact_number x) {
  int64_t found = 0;
  for (int64_t left = count; left > 1; left -= left / 2) {
    if (is_at_most(read_exactly(points, found + left / 2), x)) found += left / 2;
  }
  return found;
}

typedef struct formatted_point {
  char text[32];
} formatted_point;

/* With all its digits. */
static inline formatted_point format_point(const mt_array *x, int64_t i) {
  formatted_point point;
  if (x->dtype == MT_INT64) {
    (void)snprintf(point.text, sizeof point.text, "%lld", (long long)((const int64_t *)x->data)[i]);
  } else if (x->dtype == MT_UINT64) {
    (void)snprintf(point.text, sizeof point.text, "%llu", (unsigned long long)((const uint64_t *)x->data)[i]);
  } else {
    (void)snprintf(point.text, sizeof point.text, "%.*g", DBL_DECIMAL_DIG, read_rounded(x->data, x->dtype, i));
  }
  return point;
}

/* Fails unless the vector ascends. Neighbours may be equal, but NaN has no place. */
static inline mt_status require_ascending(const mt_launch *launch, const char *name, const mt_array *points) {
  int64_t count = points->shape[0], disorder = points->dtype != MT_FLOAT64 || count == 1;
  if (disorder == 0) {
    const double *values = points->data;
    FOR_PIECES(launch, first, stop, 1, count, 1) {
#pragma omp simd reduction(| : disorder)
      for (int64_t i = first; i < stop; i++) disorder |= values[i - 1] <= values[i] ? 0 : -1;
    }
  }
  FOR_UNTIL_STOPPED(launch, i, 0, disorder != 0 ? count : 0, 1) {
    exact_number value = read_exactly(points, i);
    if (isnan(value.rounded)) {
      return kernel_fail(launch, MT_ERROR_DATA, "%s must ascend, but %s[%lld] is NaN", name, name, (long long)i + 1);
    }
    if (i == 0 || is_at_most(read_exactly(points, i - 1), value)) continue;
    return kernel_fail(launch, MT_ERROR_DATA, "%s must not fall, but %s is followed by %s, at index %lld", name,
                       format_point(points, i - 1).text, format_point(points, i).text, (long long)i + 1);
  }
  return kernel_poll(launch);
}

/* For each x, the last bin that starts at or below it. The searches take each step together, so their waits overlap. */
static inline void search_bins(const double *edges, int64_t bins, const double *x, int64_t *found, int64_t count) {
  for (int64_t i = 0; i < count; i++) found[i] = 0;
  for (int64_t left = bins; left > 1; left -= left / 2) {
    for (int64_t i = 0; i < count; i++) found[i] += left / 2 & -(int64_t)(edges[found[i] + left / 2] <= x[i]);
  }
}

mt_status run_interp(const mt_launch *launch);

#endif
