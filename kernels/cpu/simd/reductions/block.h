/* Blocks: pieces of some neighbouring lines, small enough to stay in the cache while they are converted and used. */
#ifndef MT_CPU_SIMD_REDUCTIONS_BLOCK_H
#define MT_CPU_SIMD_REDUCTIONS_BLOCK_H

#include "cpu/lines.h"

#include <stdlib.h>

/* Element i of lane j is data[i * step + j * lane_step]. Loops either run `along` each line, or else move all the
 * lanes forward together. */
typedef struct block {
  char *data;
  mt_dtype dtype;
  int64_t n, step, lanes, lane_step;
  bool along;
} block;

/* The axis whose elements lie closer, unless it gives too little work at a time. */
static inline int choose_lane_axis(const mt_array *x) {
  enum { LITTLE_WORK = 64 };
  if (x->shape[0] == 1 || x->shape[2] == 1) return x->shape[0] == 1 ? 2 : 0;
  int closer = llabs(x->strides[0]) < llabs(x->strides[2]) ? 0 : 2;
  bool little = x->shape[closer] * x->shape[1] < LITTLE_WORK && x->shape[2 - closer] > x->shape[closer];
  return little ? 2 - closer : closer;
}

/* Whether memory is best read along the lines. */
static inline bool runs_along(const lines *x) {
  if (x->lanes == 1) return true;
  if (x->n == 1 || x->lane_step == 1) return false;
  return x->step == 1 || llabs(x->step) < llabs(x->lane_step);
}

/* Up to `lanes` lanes and `n` elements of each, as far as there are any. */
static inline block block_at(const lines *x, bool along, int64_t group, int64_t lane, int64_t lanes, int64_t i,
                             int64_t n) {
  return (block){.data = lines_at(x, group, lane, i),
                 .dtype = x->dtype,
                 .n = least_of(n, x->n - i),
                 .step = x->step,
                 .lanes = least_of(lanes, x->lanes - lane),
                 .lane_step = x->lane_step,
                 .along = along};
}

/* Whether loops over that dtype can take the block as it is. */
static inline bool is_direct(const block *x, mt_dtype dtype) {
  return x->dtype == dtype && (x->along ? x->step : x->lane_step) == 1;
}

/* A block of the same shape and direction, with no gaps. */
static inline block packed_like(const block *x, void *buffer, mt_dtype dtype) {
  return (block){buffer, dtype, x->n, x->along ? 1 : x->lanes, x->lanes, x->along ? x->n : 1, x->along};
}

/* Packs a block into `buffer`, converting to `via` and then to `dtype`, and describes the copy. */
block ISA_NAME(pack_block)(void *buffer, mt_dtype dtype, mt_dtype via, const block *from);
/* Converts a packed block of the same shape and direction into `to`. */
void ISA_NAME(unpack_block)(const block *to, const void *buffer, mt_dtype dtype);

/* Sums and products of all integers are done in 64 bits. A narrower dtype that was asked for still has its say on
 * each element first, so it is the `via` of pack_block. */
static inline mt_dtype total_via(const mt_launch *launch, mt_dtype dtype) {
  bool narrow = !is_inexact(launch->dtype) && mt_dtype_size(launch->dtype) < 8;
  return narrow ? launch->dtype : dtype;
}

#endif
