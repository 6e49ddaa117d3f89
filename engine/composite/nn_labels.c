/* Embeddings, and one-hot vectors. */
#include "composite/networks.h"

/* Labels in the host's memory are checked there, which spares their device a wait. */
mt_tensor *checked_labels(mt_context *cx, const mt_call *call, mt_tensor *labels, int64_t count, mt_value ignored) {
  if (is_inexact(labels->dtype)) labels = CALL(cx, whole_indices, labels);
  return on_device(cx, CALL(cx, check_labels, labels, count, ignored), call->device);
}

mt_tensor *marks_at(mt_context *cx, mt_tensor *positions, int axis, int64_t count) {
  mt_tensor *all = all_positions(cx, tensor_device(positions), count);
  return CALL(cx, equal, positions, along_axis(cx, all, axis, positions->ndim));
}

mt_tensor *compose_embedding(mt_context *cx, mt_call *call) {
  mt_tensor *weight = ARG(call, weight).tensor;
  if (weight->ndim != 2) return refuse(cx, "weight must be a matrix, but its shape is %s", SHAPE_TEXT(cx, weight));
  return take_positions(cx, weight, 0, 1, checked_labels(cx, call, ARG(call, indices).tensor, weight->shape[0], NONE));
}

/* Only the rows that are wanted are dequantized. */
mt_tensor *compose_quantized_embedding(mt_context *cx, mt_call *call) {
  mt_tensor *indices = ARG(call, indices).tensor, *list = as_vector(cx, indices);
  mt_tensor *codes = CALL(cx, embedding, list, ARG(call, codes)),
            *scales = CALL(cx, embedding, list, ARG(call, scales));
  return reshape_axes(cx, CALL(cx, dequantize, codes, scales, ARG(call, bits)), 0, 1, indices->ndim, indices->shape);
}

mt_tensor *compose_one_hot(mt_context *cx, mt_call *call) {
  mt_tensor *indices = ARG(call, indices).tensor;
  if (!given(ARG(call, num_classes))) {
    if (meta_empty(&indices->meta)) return refuse(cx, "num_classes must be given, since indices has no elements");
    if (is_inexact(indices->dtype)) indices = CALL(cx, whole_indices, indices);
    return CALL(cx, one_hot, indices, CALL(cx, maximum, CALL(cx, max, indices), 1));
  }
  int64_t count = ARG(call, num_classes).integer;
  mt_tensor *positions = insert_axis(cx, checked_labels(cx, call, indices, count, NONE), indices->ndim);
  return as_dtype(cx, marks_at(cx, positions, indices->ndim, count), MT_INT64);
}
