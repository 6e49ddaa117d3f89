#include "composite/rearrange.h"

#include "ops/key.h"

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

mt_tensor *slice_at(mt_context *cx, mt_tensor *x, int axis, int64_t offset) {
  int64_t key[MT_MAX_DIMS][KEY_WIDTH];
  for (int i = 0; i <= axis; i++) {
    key[i][KEY_KIND] = i == axis ? KEY_INDEX : KEY_ALL;
    key[i][KEY_FIRST] = key[i][KEY_LAST] = offset + 1;
    key[i][KEY_STEP] = 1;
  }
  return CALL(cx, index, x, value_ints((axis + 1) * KEY_WIDTH, (const int64_t *)key));
}

mt_tensor *take_positions(mt_context *cx, mt_tensor *x, int axis, mt_tensor *positions) {
  if (failed(cx)) return x;
  mt_tensor *taken = CALL(cx, gather, x, along_axis(cx, positions, axis, x->ndim), AXIS(axis));
  return reshape_axes(cx, taken, axis, 1, positions->ndim, positions->shape);
}
