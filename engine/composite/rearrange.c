#include "composite/rearrange.h"

#include "ops/index_key.h"
#include "ops/transfer.h"

#include <limits.h>

mt_meta meta_with_axes(mt_context *cx, const mt_meta *x, int first, int count, int ndim, const int64_t *dims) {
  mt_meta result = *x;
  result.ndim = first < x->ndim ? first : x->ndim;
  for (int i = 0; i < ndim; i++) meta_append(cx, &result, dims[i]);
  for (int i = first + count; i < x->ndim; i++) meta_append(cx, &result, x->shape[i]);
  return result;
}

mt_tensor *reshape_axes(mt_context *cx, mt_tensor *x, int first, int count, int ndim, const int64_t *dims) {
  mt_meta shape = meta_with_axes(cx, &x->meta, first, count, ndim, dims);
  return meta_same_shape(&shape, &x->meta) ? x : CALL(cx, reshape, x, SHAPE_OF(&shape));
}

mt_tensor *merge_axes(mt_context *cx, mt_tensor *x, int first, int count) {
  if (count == 1 || failed(cx)) return x;
  int64_t size = dims_product(cx, count, x->shape + first);
  return reshape_axes(cx, x, first, count, 1, &size);
}

mt_tensor *along_axis(mt_context *cx, mt_tensor *x, int axis, int ndim) {
  int64_t shape[MT_MAX_DIMS];
  for (int i = 0; i < ndim; i++) shape[i] = i == axis ? tensor_size(x) : 1;
  return reshape_axes(cx, x, 0, x->ndim, ndim, shape);
}

/* Whether a step on x may skip the call path, which would have nothing to refuse, infer or record. */
static bool is_ordinary(const mt_context *cx, const mt_tensor *x) {
  return !failed(cx) && cx->recorder == NULL && !is_meta(x) && !x->weak && !x->storage->revoked && !tape_may_track(x);
}

/* The caller has checked the axis and the offset, and that x is not empty. */
static mt_tensor *ordinary_slice(mt_context *cx, const mt_tensor *x, int axis, int64_t offset) {
  mt_tensor *slice = new_view(cx, x);
  if (failed(cx)) return slice;
  slice->offset += offset * x->strides[axis] * (int64_t)mt_dtype_size(x->dtype);
  slice->ndim--;
  for (int d = axis; d < slice->ndim; d++) slice->shape[d] = x->shape[d + 1], slice->strides[d] = x->strides[d + 1];
  return slice;
}

mt_tensor *slice_at(mt_context *cx, mt_tensor *x, int axis, int64_t offset) {
  /* The axis may be one that a failed step could not add. */
  if (failed(cx)) return x;
  if (is_ordinary(cx, x) && !meta_empty(&x->meta) && axis < x->ndim && offset >= 0 && offset < x->shape[axis])
    return ordinary_slice(cx, x, axis, offset);
  int64_t key[MT_MAX_DIMS][KEY_WIDTH];
  for (int i = 0; i <= axis; i++) {
    key[i][KEY_KIND] = i == axis ? KEY_INDEX : KEY_ALL;
    key[i][KEY_FIRST] = key[i][KEY_LAST] = offset + 1;
    key[i][KEY_STEP] = 1;
  }
  return CALL(cx, index, x, value_ints((axis + 1) * KEY_WIDTH, (const int64_t *)key));
}

mt_tensor *take_positions(mt_context *cx, mt_tensor *x, int first, int count, mt_tensor *positions) {
  int ndim = x->ndim - count + 1;
  if (ndim > MT_MAX_DIMS) fail(cx, "a tensor has at most %d dimensions, not %d", MT_MAX_DIMS, ndim);
  if (failed(cx)) return x;
  /* For a vector that needs no gradient, `pick` would only call `gather`. */
  if (x->ndim == 1 && count == 1 && positions->ndim == 1 && is_ordinary(cx, x))
    return CALL(cx, gather, x, positions, 1);
  mt_tensor *taken = CALL(cx, pick, x, along_axis(cx, positions, first, ndim), AXIS(first), count);
  return reshape_axes(cx, taken, first, 1, positions->ndim, positions->shape);
}

mt_tensor *sum_to_shape(mt_context *cx, mt_tensor *x, const mt_meta *shape) {
  int64_t axes[MT_MAX_DIMS], kept[MT_MAX_DIMS];
  int axis_count = 0, kept_count = 0, leading = x->ndim - shape->ndim;
  bool drops_only_leading = true;
  for (int d = 0; d < x->ndim; d++) {
    bool stretched = d < leading || (shape->shape[d - leading] == 1 && x->shape[d] != 1);
    if (stretched) axes[axis_count++] = d + 1;
    if (d >= leading) kept[kept_count++] = stretched ? 1 : x->shape[d];
    drops_only_leading &= d < leading || !stretched;
  }
  if (axis_count > 0) x = CALL(cx, sum, x, value_ints(axis_count, axes));
  if (!drops_only_leading) x = CALL(cx, reshape, x, value_ints(kept_count, kept));
  return meta_same_shape(&x->meta, shape) ? x : CALL(cx, broadcast_to, x, SHAPE_OF(shape));
}

mt_tensor *with_rank(mt_context *cx, mt_tensor *x, int ndim) {
  while (x->ndim < ndim && !failed(cx)) x = insert_axis(cx, x, 0);
  return x;
}

mt_tensor **tensor_list(mt_context *cx, int64_t count) {
  if (count > INT_MAX) fail(cx, "%lld parts are more than a list can hold", (long long)count);
  return failed(cx) ? NULL : scope_allocate(cx, (size_t)(count > 0 ? count : 1), sizeof(mt_tensor *));
}

void check_part_count(mt_context *cx, int64_t count) {
  if (!dim_known(count)) fail(cx, "count must be known");
  if (count < 1) fail(cx, "count must be at least 1, but is %lld", (long long)count);
}

/* Indices in the host's memory are checked there, which spares their device a wait. */
mt_tensor *checked_positions(mt_context *cx, mt_device *device, mt_tensor *indices, int64_t size) {
  if (is_inexact(indices->dtype)) indices = CALL(cx, whole_indices, indices);
  return on_device(cx, CALL(cx, check_indices, indices, size), device);
}

bool is_quick_to_scan(mt_context *cx, const mt_tensor *x, mt_dtype dtype) {
  if (!is_ordinary(cx, x) || tensor_device(x) != cx->cpu || x->dtype != dtype || x->storage->misaligned) return false;
  return tensor_size(x) <= MAX_SCANNED && tensor_contiguous(x);
}

mt_tensor *new_positions(mt_context *cx, int64_t count, const int64_t *found) {
  mt_tensor *positions = scope_adopt(cx, tensor_new(cx, cx->cpu, MT_INT64, 1, &count));
  if (!failed(cx)) set_elements(positions, found);
  return positions;
}

static mt_tensor *scanned_positions(mt_context *cx, const mt_tensor *mask) {
  if (check_readable(cx, mask) != MT_OK) return cx->error_tensor;
  const unsigned char *flags = tensor_data(mask);
  int64_t found[MAX_SCANNED], count = 0;
  for (int64_t i = 0, size = tensor_size(mask); i < size; i++) {
    found[count] = i + 1;
    count += flags[i] != 0;
  }
  return new_positions(cx, count, found);
}

mt_tensor *mask_positions(mt_context *cx, mt_tensor *mask) {
  if (is_quick_to_scan(cx, mask, MT_BOOL)) return scanned_positions(cx, mask);
  mt_tensor *flat = as_vector(cx, mask);
  return drop_axis(cx, CALL(cx, true_places, flat, CALL(cx, count_nonzero, flat)), 0);
}

mt_tensor *all_positions(mt_context *cx, mt_device *device, int64_t count) {
  return CALL(cx, arange, 1, dim_add(cx, count, 1), 1, MT_INT64, device);
}
