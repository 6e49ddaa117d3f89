/* The two sums that all of a convolution's kernels come down to. */
#ifndef MT_CPU_SIMD_SLIDING_CONVOLUTION_H
#define MT_CPU_SIMD_SLIDING_CONVOLUTION_H

#include "cpu/simd/sliding/strips.h"

#define sum_over_terms ISA_NAME(sum_over_terms)
#define suits_winograd ISA_NAME(suits_winograd)
#define sum_by_winograd ISA_NAME(sum_by_winograd)
#define sum_over_windows ISA_NAME(sum_over_windows)

/* In multiplications: some tens of microseconds, which is worth giving to another thread. */
#define MIN_SHARED_WORK 0x1p21

/* Each group has its own channels of x and its own outputs, which follow those of the group before. */
typedef struct convolution {
  const mt_launch *launch;
  int64_t groups, outputs; /* in each group */
  sliding source;          /* one group's channels of x */
  const char *x;
  char *weight;                        /* its other strides are in `source` */
  int64_t weight_group, weight_output; /* strides */
  char *y;
  int64_t y_output, y_strides[3]; /* by image, row and column */
  const char *bias;               /* or NULL */

  /* Scratch lasts until the kernel returns, so one that sums many times uses the same again. */
  char *scratch;
  int64_t scratch_bytes;
} convolution;

static inline bool reserve_scratch(convolution *c, int64_t bytes) {
  if (bytes > c->scratch_bytes) c->scratch = kernel_scratch(c->launch, (uint64_t)bytes), c->scratch_bytes = bytes;
  return c->scratch != NULL;
}

/* How many of a group's outputs to take through a block at once. Their totals stay in the second-level cache. Each item
 * fills the strips again, so outputs are divided until every thread has an item, and further only while they are many.
 */
static inline int64_t outputs_in_an_item(const convolution *c, int64_t blocks, int64_t bytes_of_totals,
                                         double work_of_output) {
  enum { TOTALS_BYTES = 256 << 10, MIN_OUTPUTS = 24, MANY_OUTPUTS = 128, ITEMS_FOR_A_THREAD = 3 };
  const int threads = kernel_threads(c->launch);
  int64_t outputs = equal_piece(c->outputs, TOTALS_BYTES / bytes_of_totals);
  while (threads > 1 && outputs >= 2 * MIN_OUTPUTS && (double)outputs * work_of_output > 2 * MIN_SHARED_WORK) {
    const int64_t wanted = outputs >= 2 * MANY_OUTPUTS ? ITEMS_FOR_A_THREAD * threads : threads;
    if (c->groups * blocks * pieces_of(c->outputs, outputs) >= wanted) break;
    outputs = pieces_of(outputs, 2);
  }
  return outputs;
}

/* Makes y from x and the weight (forward.c). */
mt_status sum_over_terms(convolution *c);
/* The same with fewer multiplications (winograd.c). Unless it sets `is_finite`, y must be made again by the direct sum.
 */
bool suits_winograd(const convolution *c);
mt_status sum_by_winograd(convolution *c, bool *is_finite);
/* Makes the weight from x and a row-major y (weights.c). */
mt_status sum_over_windows(convolution *c);

#endif
