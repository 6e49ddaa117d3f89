/* The elements that share a mean and a variance in a norm, and finding those, for the float that has REAL_BITS. */
#include "cpu/simd/networks/networks.h"
#include "cpu/simd/reals.h"

/* How the elements that share their moments lie in x, which is {batch, groups, channels, positions}. */
typedef enum norm_layout {
  LINES,  /* side by side, each with a weight of its own: a layer norm */
  PLANES, /* in runs of positions, with one weight for each run */
  COLUMNS /* one in each row, so that each lane of a vector has its own moments: a batch norm of a matrix */
} norm_layout;

/* Those elements: `runs` runs of `length`, whose starts are `stride` apart. */
typedef struct norm_set {
  int64_t start, runs, length, stride;
  int64_t channel; /* the first one's place among the weights */
} norm_set;

/* A statement that declares `at` and `left`, and runs its body for each vector of the set. */
#define FOR_VECTORS(set, at, left) \
  for (int64_t run = 0; run < (set).runs; run++) \
    for (int64_t at = (set).start + run * (set).stride, left = (set).length; left > 0; at += REALS, left -= REALS)

INLINE reals total_for(norm_layout layout, const lane_sums *sums) {
  return layout == COLUMNS ? totals_of(sums) : sum_of_lanes(totals_of(sums));
}

INLINE real count_of(norm_layout layout, norm_set set) {
  return (real)(layout == COLUMNS ? set.runs : set.runs * set.length);
}

typedef struct moments {
  reals mean, rest; /* the true mean is their sum, which has more digits than one number holds */
  reals variance;
  reals inverse; /* of the root of the variance plus eps */
} moments;

INLINE reals standardized(const moments *m, reals x) { return (x - m->mean - m->rest) * m->inverse; }

/* One pass, over the deviations from a guess at the mean, which are multiplied by `scale`, a power of two. */
INLINE moments moments_about(norm_layout layout, const real *x, norm_set set, bool centers, double eps, reals guess,
                             reals scale) {
  lane_sums sums = {0}, squares = {0};
  FOR_VECTORS(set, at, left) {
    reals deviation = padded((load_some(x + at, left) - guess) * scale, left, 0);
    add_term(&sums, deviation);
    add_term(&squares, deviation * deviation);
  }
  const real count = count_of(layout, set);
  reals rest = centers ? total_for(layout, &sums) / count : (reals){0};
  reals variance = raised_to(total_for(layout, &squares) / count - rest * rest, (reals){0});
  return (moments){guess, rest / scale, variance / scale / scale,
                   scale / square_roots(variance + (real)eps * scale * scale)};
}

/* The first guess is 0, which serves most of a network's activations. */
INLINE moments first_moments(norm_layout layout, const real *x, norm_set set, bool centers, double eps) {
  return moments_about(layout, x, set, centers, eps, (reals){0}, all_lanes(1));
}

/* Below this, a variance may have lost digits to underflow. The scale brings it, or one that overflowed, into range. */
#define MIN_VARIANCE BY_DTYPE(0x1p-100F, 0x1p-900)
#define RESCUING_SCALE BY_DTYPE(0x1p80F, 0x1p600)

/* Whether the variance is in range, and the guess was so near the mean that at most one bit has cancelled. */
INLINE bool are_accurate(norm_layout layout, norm_set set, const moments *m, double eps) {
  reals total = m->variance + (real)eps, error = m->rest * m->rest;
  bool accurate = true;
  for (int i = 0; i < (layout == COLUMNS ? set.length : 1); i++) {
    accurate &= error[i] <= total[i] && total[i] >= MIN_VARIANCE && total[i] < (real)INFINITY;
  }
  return accurate;
}

static moments rescued_moments(norm_layout layout, const real *x, norm_set set, bool centers, double eps, reals total) {
  reals scale = WHERE_LESS(total, MIN_VARIANCE, RESCUING_SCALE, WHERE_LESS(total, INFINITY, 1, 1 / RESCUING_SCALE));
  reals guess = moments_about(layout, x, set, centers, eps, (reals){0}, lowered_to(scale, all_lanes(1))).rest;
  moments m = moments_about(layout, x, set, centers, eps, guess, scale);
  /* eps may be all there is, and vanish when it is scaled down. */
  m.inverse = lowered_to(m.inverse, all_lanes((real)(1 / sqrt(eps))));
  return m;
}

/* Finds the moments again, from the first ones, if those are not accurate. */
INLINE void refine_moments(norm_layout layout, const real *x, norm_set set, bool centers, double eps, moments *m) {
  if (are_accurate(layout, set, m, eps)) return;
  *m = moments_about(layout, x, set, centers, eps, m->rest, all_lanes(1));
  if (!are_accurate(layout, set, m, eps)) *m = rescued_moments(layout, x, set, centers, eps, m->variance + (real)eps);
}
