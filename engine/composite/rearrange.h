/* Steps that composites and gradient rules share for moving elements about. Axes count from 0. */
#ifndef MT_COMPOSITE_REARRANGE_H
#define MT_COMPOSITE_REARRANGE_H

#include "composite/compose.h"

/* The shape of x with `count` axes from `first` replaced by `dims`. */
mt_meta meta_with_axes(mt_context *cx, const mt_meta *x, int first, int count, int ndim, const int64_t *dims);
/* x reshaped to that: x itself if nothing changes, else a view if the strides allow one. */
mt_tensor *reshape_axes(mt_context *cx, mt_tensor *x, int first, int count, int ndim, const int64_t *dims);
/* `count` axes from `first` as one. */
mt_tensor *merge_axes(mt_context *cx, mt_tensor *x, int first, int count);
static inline mt_tensor *as_vector(mt_context *cx, mt_tensor *x) { return merge_axes(cx, x, 0, x->ndim); }
/* The elements of x along one axis of `ndim`, with the others of length 1. */
mt_tensor *along_axis(mt_context *cx, mt_tensor *x, int axis, int ndim);
/* The view at an offset along an axis, without that axis. */
mt_tensor *slice_at(mt_context *cx, mt_tensor *x, int axis, int64_t offset);
/* x at positions (see rows/indexing.def) of any shape, whose dimensions take the place of `count` axes from `first`. */
mt_tensor *take_positions(mt_context *cx, mt_tensor *x, int first, int count, mt_tensor *positions);
/* For each in a vector of positions up to `length`, the place in the vector, from 1, of the last one equal to it. */
mt_tensor *last_turns(mt_context *cx, mt_tensor *positions, int64_t length);
/* x summed over the axes in which a known shape would be broadcast to it, and broadcast in the others. */
mt_tensor *sum_to_shape(mt_context *cx, mt_tensor *x, const mt_meta *shape);
/* x with dimensions of length 1 put first, until it has at least `ndim`. */
mt_tensor *with_rank(mt_context *cx, mt_tensor *x, int ndim);

/* A user's indices into a dimension of `size`, as positions on a device. */
mt_tensor *checked_positions(mt_context *cx, mt_device *device, mt_tensor *indices, int64_t size);
/* The launch cache cannot keep a call whose size depends on the data. Up to this many elements, a plain loop takes less
 * time than planning its launches. */
#define MAX_SCANNED 256
/* Whether x has the dtype, is that small, and can be read by such a loop, after check_readable. */
bool is_quick_to_scan(mt_context *cx, const mt_tensor *x, mt_dtype dtype);
/* A vector on the CPU, of the positions that such a loop has found. */
mt_tensor *new_positions(mt_context *cx, int64_t count, const int64_t *found);
/* The row-major positions of a mask's true elements. */
mt_tensor *mask_positions(mt_context *cx, mt_tensor *mask);
/* From 1 to `count`. */
mt_tensor *all_positions(mt_context *cx, mt_device *device, int64_t count);

/* Room for `count` tensors that lasts as long as the scope; NULL if the context has failed. */
mt_tensor **tensor_list(mt_context *cx, int64_t count);
/* Fails unless a tensor can be split into that many parts. */
void check_part_count(mt_context *cx, int64_t count);

#endif
