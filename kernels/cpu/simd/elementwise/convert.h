/* Moving and converting runs of elements, by astype's rules, for any kernel in simd/. */
#ifndef MT_CPU_SIMD_ELEMENTWISE_CONVERT_H
#define MT_CPU_SIMD_ELEMENTWISE_CONVERT_H

#include "cpu/cpu.h"

/* Reads `count` elements that are `stride` apart, and writes them side by side in another dtype, or in the same. */
void ISA_NAME(convert_elements)(void *to, mt_dtype to_dtype, const void *from, mt_dtype from_dtype, int64_t stride,
                                int64_t count);

/* One dimension of a copy. Strides count elements. */
typedef struct copy_axis {
  int64_t length, to_stride, from_stride;
} copy_axis;

/* Copies a rectangle of elements of `size` bytes, moving fastest along `inner`. */
void ISA_NAME(copy_plane)(void *to, const void *from, size_t size, const copy_axis *inner, const copy_axis *outer);

mt_status ISA_NAME(run_astype)(const mt_launch *launch);

#endif
