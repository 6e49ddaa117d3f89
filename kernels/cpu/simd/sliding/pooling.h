/* What the kernels of pooling share. See engine/ops/rows/nn_pooling.def for their operands. */
#ifndef MT_CPU_SIMD_SLIDING_POOLING_H
#define MT_CPU_SIMD_SLIDING_POOLING_H

#include "cpu/simd/sliding/strips.h"

/* In elements read or written: some tens of microseconds. */
#define POOLED_AT_ONCE 65536

/* Each channel of each image counts as an image. `x` is what is pooled, and `y` has an element for each window. */
static inline sliding pooled_planes(const mt_launch *launch, const mt_array *x, const mt_array *y) {
  sliding source = {.size = (int64_t)mt_dtype_size(launch->dtype),
                    .images = x->shape[0] * x->shape[1],
                    .channels = 1,
                    .image_stride = x->shape[2] * x->shape[3]};
  for (int axis = 0; axis < 2; axis++) {
    *(axis == 0 ? &source.down : &source.across) = (sliding_axis){.length = x->shape[2 + axis],
                                                                  .windows = y->shape[2 + axis],
                                                                  .taps = launch->attributes[4 + axis].integer,
                                                                  .stride = launch->attributes[axis].integer,
                                                                  .padding = launch->attributes[2 + axis].integer,
                                                                  .dilation = 1};
  }
  return source;
}

/* Signals that their windows tile exactly count as the rows of one image, which are copied in longer runs. */
static inline sliding signals_as_rows(sliding source) {
  const bool are_signals = source.down.length == 1 && source.down.windows == 1 && source.down.taps == 1;
  if (!are_signals || source.across.length != source.across.windows * source.across.stride) return source;
  source.down =
      (sliding_axis){.length = source.images, .windows = source.images, .taps = 1, .stride = 1, .dilation = 1};
  source.images = 1;
  return source;
}

/* Sets planes to zero, for a gradient to be added to. False if the host has asked to stop. */
static inline bool clear_planes(const mt_launch *launch, const sliding *source, int64_t first, int64_t count) {
  enum { BYTES_BETWEEN_POLLS = 1 << 22 };
  char *to = (char *)launch->outputs->data + first * source->image_stride * source->size;
  for (int64_t left = count * source->image_stride * source->size;; left -= BYTES_BETWEEN_POLLS) {
    memset(to, 0, (size_t)least_of(left, BYTES_BETWEEN_POLLS));
    if (left <= BYTES_BETWEEN_POLLS) return true;
    if (kernel_should_stop(launch)) return false;
    to += BYTES_BETWEEN_POLLS;
  }
}

#endif
