#include "core/shape.h"

#include <inttypes.h>
#include <string.h>

bool meta_same_shape(const mt_meta *a, const mt_meta *b) {
  if (a->ndim != b->ndim) return false;
  for (int d = 0; d < a->ndim; d++) {
    if (a->shape[d] != b->shape[d]) return false;
  }
  return true;
}

bool shapes_match(mt_context *cx, const mt_meta *a, const mt_meta *b) {
  if (a->ndim != b->ndim) return false;
  for (int d = 0; d < a->ndim; d++) {
    if (!dims_match(cx, a->shape[d], b->shape[d], NULL)) return false;
  }
  return true;
}

void meta_insert(mt_context *cx, mt_meta *x, int axis, int64_t dim) {
  if (x->ndim == MT_MAX_DIMS) {
    fail(cx, "the result would have more than %d dimensions", MT_MAX_DIMS);
    return;
  }
  if (axis < 0 || axis > x->ndim) axis = x->ndim;
  for (int d = x->ndim++; d > axis; d--) x->shape[d] = x->shape[d - 1];
  x->shape[axis] = dim;
}

void meta_append(mt_context *cx, mt_meta *x, int64_t dim) { meta_insert(cx, x, x->ndim, dim); }

void meta_remove(mt_meta *x, int axis) {
  if (axis < 0 || axis >= x->ndim) return;
  x->ndim--;
  for (int d = axis; d < x->ndim; d++) x->shape[d] = x->shape[d + 1];
}

bool shape_broadcast(mt_context *cx, mt_meta *into, int count, const int64_t *dims) {
  if (count > MT_MAX_DIMS) return false;
  int missing = count - into->ndim;
  if (missing > 0) {
    for (int d = count - 1; d >= 0; d--) into->shape[d] = d >= missing ? into->shape[d - missing] : 1;
    into->ndim = count;
  }
  int64_t *aligned = into->shape + into->ndim - count;
  for (int d = 0; d < count; d++) {
    if (aligned[d] != dims[d] && !dims_broadcast(cx, aligned[d], dims[d], &aligned[d])) return false;
  }
  return true;
}

bool shape_stretches(mt_context *cx, const mt_meta *from, const mt_meta *to) {
  if (from->ndim > to->ndim) return false;
  for (int d = 0; d < from->ndim; d++) {
    if (!dim_stretches(cx, from->shape[d], to->shape[d + to->ndim - from->ndim])) return false;
  }
  return true;
}

int resolve_axis(mt_context *cx, const char *parameter, int64_t axis, int ndim) {
  if (axis >= 1 && axis <= ndim) return (int)axis - 1;
  if (axis <= -1 && axis >= -ndim) return (int)axis + ndim;
  if (axis == 0) {
    fail(cx, "%s is 0, but counting starts at 1 (and at -1 from the end)", parameter);
  } else {
    fail(cx, "%s %" PRId64 " is out of range for %d dimension%s", parameter, axis, ndim, ndim == 1 ? "" : "s");
  }
  return 0;
}

uint32_t resolve_axes(mt_context *cx, const char *parameter, int count, const int64_t *axes, int ndim) {
  uint32_t bits = 0;
  for (int i = 0; i < count; i++) {
    int axis = resolve_axis(cx, parameter, axes[i], ndim);
    if (has_axis(bits, axis))
      fail(cx, "%s %s names axis %d twice", parameter, dims_text(cx, count, axes).text, axis + 1);
    if (failed(cx)) return 0;
    bits |= UINT32_C(1) << axis;
  }
  return bits;
}

int64_t reduced_count(mt_context *cx, const mt_meta *x, uint32_t axes) {
  mt_meta reduced = reduced_meta(x, ~axes, false);
  return meta_size(cx, &reduced);
}

mt_meta reduced_meta(const mt_meta *x, uint32_t axes, bool keepdims) {
  mt_meta result = *x;
  result.weak = false;
  result.ndim = 0;
  for (int axis = 0; axis < x->ndim; axis++) {
    bool reduced = has_axis(axes, axis);
    if (!reduced || keepdims) result.shape[result.ndim++] = reduced ? 1 : x->shape[axis];
  }
  return result;
}

void promotion_add(mt_promotion *promotion, const mt_meta *operand) {
  bool *seen = operand->weak ? &promotion->has_weak : &promotion->has_strong;
  mt_dtype *dtype = operand->weak ? &promotion->weak : &promotion->strong;
  *dtype = *seen ? dtype_promote(*dtype, operand->dtype) : operand->dtype;
  *seen = true;
}

mt_dtype promotion_result(const mt_promotion *promotion) {
  if (!promotion->has_weak) return promotion->has_strong ? promotion->strong : MT_FLOAT64;
  if (promotion->has_strong && dtype_kind(promotion->weak) <= dtype_kind(promotion->strong)) return promotion->strong;
  return promotion->weak;
}
