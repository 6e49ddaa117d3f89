/* An operand of shape {outer, n, inner}, seen as lines of n elements. Neighbouring lines are lanes, and are worked on
 * together; the remaining dimension counts groups of lanes. */
#ifndef MT_CPU_LINES_H
#define MT_CPU_LINES_H

#include "cpu/cpu.h"

typedef struct lines {
  char *data;
  mt_dtype dtype;
  int64_t n, step; /* steps count elements */
  int64_t lanes, lane_step;
  int64_t groups, group_step;
} lines;

/* `lane_axis` is 0 or 2. */
static inline lines lines_of(const mt_array *x, int lane_axis) {
  return (lines){.data = x->data,
                 .dtype = x->dtype,
                 .n = x->shape[1],
                 .step = x->strides[1],
                 .lanes = x->shape[lane_axis],
                 .lane_step = x->strides[lane_axis],
                 .groups = x->shape[2 - lane_axis],
                 .group_step = x->strides[2 - lane_axis]};
}

static inline char *lines_at(const lines *x, int64_t group, int64_t lane, int64_t i) {
  return x->data + (group * x->group_step + lane * x->lane_step + i * x->step) * (int64_t)mt_dtype_size(x->dtype);
}

#endif
