/* Making, converting, moving and overwriting tensors. */
#include "composite/compose.h"

#include "ops/transfer.h"
#include "ops/write.h"

static mt_dtype dtype_or_own(mt_value dtype, const mt_tensor *x) { return given(dtype) ? dtype.dtype : x->dtype; }

/* A row-major copy that shares nothing with `x`. A number or a table must fit the dtype. */
static mt_tensor *fresh_copy(mt_context *cx, mt_tensor *x, mt_dtype dtype, mt_device *device) {
  if (x->weak && x->dtype != dtype) return on_device(cx, as_dtype(cx, x, dtype), device);
  if (tensor_device(x) != device) return as_dtype(cx, on_device(cx, x, device), dtype);
  return CALL(cx, astype, x, dtype);
}

mt_tensor *compose_convert(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  mt_dtype dtype = ARG(call, dtype).dtype;
  bool may_share = !ARG(call, copy).boolean && !x->weak;
  return on_device(cx, may_share && x->dtype == dtype ? x : CALL(cx, astype, x, dtype), call->device);
}

mt_tensor *compose_copy(mt_context *cx, mt_call *call) {
  return CALL(cx, astype, call->inputs[0], call->inputs[0]->dtype);
}

mt_tensor *compose_move(mt_context *cx, mt_call *call) {
  mt_tensor *x = call->inputs[0];
  if (is_meta(x) && !call->device->is_meta)
    return refuse(cx, "a meta tensor has no elements to put on %s", call->device->tag);
  mt_tensor *moved = new_tensor(cx, call->device, &x->meta);
  copy_elements(cx, moved, x);
  return moved;
}

mt_tensor *compose_to(mt_context *cx, mt_call *call) { return on_device(cx, call->inputs[0], call->device); }

mt_tensor *compose_tensor(mt_context *cx, mt_call *call) {
  mt_tensor *data = call->inputs[0];
  return fresh_copy(cx, data, dtype_or_own(ARG(call, dtype), data), call->device);
}

mt_tensor *compose_asarray(mt_context *cx, mt_call *call) {
  mt_tensor *x = call->inputs[0];
  mt_dtype dtype = dtype_or_own(ARG(call, dtype), x);
  mt_value copy = ARG(call, copy);
  bool can_share = !x->weak && x->dtype == dtype && tensor_device(x) == call->device;
  if (can_share && !(given(copy) && copy.boolean)) return x;
  if (given(copy) && !copy.boolean)
    return refuse(cx, "copy is false, but obj is not a tensor of that dtype and device");
  return fresh_copy(cx, x, dtype, call->device);
}

static mt_meta meta_of(mt_value shape, mt_dtype dtype) {
  mt_meta meta = {.dtype = dtype, .ndim = shape.count};
  for (int d = 0; d < shape.count; d++) meta.shape[d] = shape.ints[d];
  return meta;
}

/* This is `empty` too: a script must never see what the host, or another script, left in the memory. */
mt_tensor *compose_zeros(mt_context *cx, mt_call *call) {
  mt_meta meta = meta_of(ARG(call, shape), ARG(call, dtype).dtype);
  return new_zeros(cx, call->device, &meta);
}

mt_tensor *compose_ones(mt_context *cx, mt_call *call) {
  mt_meta meta = meta_of(ARG(call, shape), ARG(call, dtype).dtype);
  return new_filled(cx, call->device, &meta, 1);
}

mt_tensor *compose_full(mt_context *cx, mt_call *call) {
  mt_tensor *value = call->inputs[0];
  mt_meta meta = meta_of(ARG(call, shape), dtype_or_own(ARG(call, dtype), value));
  if (!shape_stretches(cx, &value->meta, &meta)) {
    return refuse(cx, "fill_value, of shape %s, does not broadcast to %s", SHAPE_TEXT(cx, value),
                  SHAPE_TEXT(cx, &meta));
  }
  value = as_dtype(cx, value, meta.dtype);
  mt_tensor *x = new_tensor(cx, call->device, &meta);
  uint64_t writes = cx->writes;
  write_into(cx, x, value);
  cx->writes = writes; /* no one has seen x, so the call can still be tried again */
  return x;
}

static mt_tensor *overwrite(mt_context *cx, mt_tensor *x, mt_tensor *target, mt_tensor *value) {
  /* As in NumPy, the value may have more dimensions than its place, if those are 1. */
  mt_tensor *fitted = storable(cx, value, x->dtype);
  while (fitted->ndim > target->ndim && fitted->shape[0] == 1) fitted = drop_axis(cx, fitted, 0);
  if (!failed(cx) && !shape_stretches(cx, &fitted->meta, &target->meta)) {
    return refuse(cx, "the value, of shape %s, does not broadcast to %s", SHAPE_TEXT(cx, value),
                  SHAPE_TEXT(cx, target));
  }
  write_into(cx, target, fitted);
  return x;
}

mt_tensor *compose_assign(mt_context *cx, mt_call *call) {
  mt_tensor *x = call->inputs[0];
  check_writable(cx, "the tensor", x);
  return overwrite(cx, x, given(ARG(call, key)) ? CALL(cx, index, x, ARG(call, key)) : x, call->inputs[1]);
}

mt_tensor *compose_fill(mt_context *cx, mt_call *call) {
  check_writable(cx, "x", call->inputs[0]);
  return overwrite(cx, call->inputs[0], call->inputs[0], call->inputs[1]);
}
