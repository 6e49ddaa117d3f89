/* Small matrices, one to each lane. */
#ifndef MT_CPU_SIMD_LINALG_LANES_H
#define MT_CPU_SIMD_LINALG_LANES_H

#include "cpu/simd/linalg/cells.h"
#include "cpu/simd/linalg/linalg.h"
#include "cpu/simd/linalg/pairs.h"

/* Up to this order a real matrix stays in registers, more or less. */
#define MAX_TINY_ORDER 4
/* The real columns of an inverse that are solved for together, in registers. */
#define WIDEST_STRIP 8

/* The matrices of the group after next, which leaves memory enough time, and the place of this group's results. */
typedef struct lanes_ahead {
  lookahead matrices, results;
} lanes_ahead;

/* Does a job's task on cells, of the type that the job has: see `compute` in lanes.inc. */
typedef lane_mask lanes_fn(const matrix_job *job, doubles *a, doubles *b, lane_mask *positive, lanes_ahead *ahead);
lanes_fn *ISA_NAME(tiny_lanes)(int64_t n);
lanes_fn *ISA_NAME(small_lanes)(const matrix_job *job);

/* Does the inverses or determinants of tiny real matrices from `first` on, straight from memory to the packed `to`.
 * It stops before the first LANES of them among which it doubts one, and returns how many it has done. */
typedef int64_t direct_fn(const matrix_batch *batch, int64_t first, char *to, int64_t count);
direct_fn *ISA_NAME(direct_lanes)(matrix_task task, int64_t n, bool single);

/* The same for a job of packed inverses of order 2 to 4, and faster if there are many. It takes only whole groups of
 * LANES, and gains nothing with two lanes. */
#define HAS_PIPELINE (LANES > 2)
int64_t ISA_NAME(invert_in_pipeline)(const matrix_job *job, int64_t first, int64_t count);

/* What screen_lanes has found in LANES matrices and their right sides, and how it has scaled them. */
typedef struct screening {
  lane_mask not_finite, zero_pivot; /* the lanes whose results are known without elimination */
  doubles scale;                    /* by which the matrices have been multiplied */
  doubles factors[MAX_LANE_SIDES];  /* by which each right side has been divided; NaN where it was cleared */
} screening;

/* Keeps unusual but harmless data from the robust fallback. The first prepares the cells for `compute`, and gives
 * whether any lane needed it. It changes only lanes that would fail the fast tests, so a result does not depend on
 * whether its group was screened. The second completes the result, apart from the scale of slogdet's. */
bool ISA_NAME(screen_lanes)(const matrix_job *job, doubles *a, doubles *b, screening *s);
void ISA_NAME(unscreen_lanes)(const matrix_job *job, const screening *s, doubles *result);

/* The second try of balance.h, on the cells of real matrices. It leaves its result where `compute` does. */
typedef struct second_try {
  lane_mask settled;              /* the lanes whose results stand */
  lane_mask zero_pivot, singular; /* their statuses; the second is found only if the job needs it */
} second_try;
/* With `sparse` it takes the matrices that are led by their diagonal or affine, and without it the other two kinds. */
second_try ISA_NAME(balanced_lanes)(const matrix_job *job, bool sparse, doubles *a, doubles *b);

/* The product of n pivots is safe if the square of each is above the reciprocal of this, and that of its column below
 * this. There is room left for pivots to double at each step. */
INLINE double square_range(int n) { return exact_power_of_two(n <= 4 ? 400 : n <= 8 ? 220 : 108); }

/* The sums that the fast test of an inverse is made of. */
typedef struct condition_sums {
  doubles products, columns, rows;
} condition_sums;

INLINE condition_sums add_to_condition(bool first, condition_sums sums, doubles column, doubles row) {
  if (first) return (condition_sums){column * row, column, row};
  return (condition_sums){add_product(sums.products, column, row), sums.columns + column, sums.rows + row};
}

INLINE lane_mask condition_passes(condition_sums sums) {
  return (sums.products < FAST_LIMIT) & (sums.columns * sums.rows < FAST_UNSCALED_LIMIT);
}

/* For the sum of the magnitudes in a right side. */
INLINE lane_mask side_in_range(doubles size) { return (size < FAST_RANGE) & ((size > 1 / FAST_RANGE) | (size == 0)); }

#endif
