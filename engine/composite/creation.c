/* linspace, logspace, meshgrid and the _like functions. */
#include "composite/rearrange.h"

/* An end in the dtype that the kernel takes for points of `dtype`. Integers stay integers for integer points. */
static mt_tensor *linspace_end(mt_context *cx, const mt_call *call, mt_tensor *end, mt_dtype dtype) {
  if (is_complex(dtype)) return operand_as(cx, call, end, MT_COMPLEX128);
  if (is_inexact(dtype) || is_inexact(end->dtype)) return operand_as(cx, call, end, MT_FLOAT64);
  bool is_unsigned = (end->weak ? dtype : end->dtype) == MT_UINT64;
  return operand_as(cx, call, end, is_unsigned ? MT_UINT64 : MT_INT64);
}

mt_tensor *compose_linspace(mt_context *cx, mt_call *call) {
  mt_tensor *start = ARG(call, start).tensor, *stop = ARG(call, stop).tensor;
  if (start->ndim > 0 || stop->ndim > 0) {
    return refuse(cx, "start and stop must be numbers or 0-D tensors, but have shapes %s and %s", SHAPE_TEXT(cx, start),
                  SHAPE_TEXT(cx, stop));
  }
  mt_dtype dtype = given(ARG(call, dtype)) ? ARG(call, dtype).dtype : dtype_inexact(call->dtype);
  if (dtype == MT_BOOL || (is_complex(call->dtype) && !is_complex(dtype))) {
    return refuse(cx, "dtype %s cannot hold %s steps", dtype_name(dtype), dtype_name(dtype_inexact(call->dtype)));
  }
  return CALL(cx, spaced_points, linspace_end(cx, call, start, dtype), linspace_end(cx, call, stop, dtype),
              ARG(call, num), dtype, call->device, ARG(call, endpoint));
}

mt_tensor *compose_logspace(mt_context *cx, mt_call *call) {
  mt_dtype dtype = given(ARG(call, dtype)) ? ARG(call, dtype).dtype : dtype_inexact(call->dtype);
  mt_dtype exact = is_complex(dtype) ? MT_COMPLEX128 : MT_FLOAT64;
  mt_tensor *exponents =
      CALL(cx, linspace, ARG(call, start), ARG(call, stop), ARG(call, num), exact, call->device, ARG(call, endpoint));
  return as_dtype(cx, CALL(cx, pow, ARG(call, base), exponents), dtype);
}

mt_tensor *compose_meshgrid(mt_context *cx, mt_call *call) {
  mt_value arrays = ARG(call, arrays);
  if (arrays.count > MT_MAX_DIMS) return refuse(cx, "the grids would have over %d dimensions", MT_MAX_DIMS);
  bool swaps = ARG(call, indexing).integer == 0 && arrays.count > 1;
  int axes[MT_MAX_DIMS];
  int64_t shape[MT_MAX_DIMS];
  for (int i = 0; i < arrays.count; i++) {
    if (arrays.tensors[i]->ndim != 1) {
      return refuse(cx, "argument %d must have one dimension, but has shape %s", i + 1,
                    SHAPE_TEXT(cx, arrays.tensors[i]));
    }
    axes[i] = swaps && i < 2 ? 1 - i : i;
    shape[axes[i]] = arrays.tensors[i]->shape[0];
  }
  mt_tensor *grids[MT_MAX_DIMS] = {NULL};
  for (int i = 0; i < arrays.count; i++) {
    mt_tensor *line = along_axis(cx, on_device(cx, arrays.tensors[i], call->device), axes[i], arrays.count);
    grids[i] = CALL(cx, copy, CALL(cx, broadcast_to, line, value_ints(arrays.count, shape)));
  }
  return several(cx, call, arrays.count, grids);
}

/* `op` takes a shape, then `fill_value` if that is given, then a dtype and a device. */
static mt_tensor *like(mt_context *cx, const mt_call *call, mt_op_index op, mt_value fill_value) {
  const mt_tensor *x = ARG(call, x).tensor;
  mt_dtype dtype = given(ARG(call, dtype)) ? ARG(call, dtype).dtype : x->dtype;
  mt_device *device = given(ARG(call, device)) || x->weak ? call->device : tensor_device(x);
  if (given(fill_value)) return call_op(cx, op, NULL, ARGUMENTS(SHAPE_OF(x), fill_value, dtype, device));
  return call_op(cx, op, NULL, ARGUMENTS(SHAPE_OF(x), dtype, device));
}

mt_tensor *compose_empty_like(mt_context *cx, mt_call *call) { return like(cx, call, OP_empty, NONE); }
mt_tensor *compose_zeros_like(mt_context *cx, mt_call *call) { return like(cx, call, OP_zeros, NONE); }
mt_tensor *compose_ones_like(mt_context *cx, mt_call *call) { return like(cx, call, OP_ones, NONE); }
mt_tensor *compose_rand_like(mt_context *cx, mt_call *call) { return like(cx, call, OP_rand, NONE); }
mt_tensor *compose_randn_like(mt_context *cx, mt_call *call) { return like(cx, call, OP_randn, NONE); }
mt_tensor *compose_full_like(mt_context *cx, mt_call *call) { return like(cx, call, OP_full, ARG(call, fill_value)); }
