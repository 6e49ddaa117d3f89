/* The gradients of the nodes that writes.c makes. The gradient of a whole storage is a vector that lies as the storage
 * does, so a tensor's part of it is found by that tensor's strides. It is changed in place, which makes the gradient of
 * n small writes cost n, and not n storages. The tape records those changes like any others, for higher derivatives. */
#include "composite/rearrange.h"
#include "grad/node.h"

bool slot_repeats_elements(const mt_slot *slot) {
  for (int d = 0; d < slot->ndim; d++) {
    if (saved_window(slot)->strides[d] == 0 && slot->shape[d] > 1) return true;
  }
  return false;
}

mt_tensor *window_on(mt_context *cx, mt_tensor *whole, const mt_slot *slot) {
  mt_tensor window;
  slot_window(slot, &window);
  bool has_strides = meta_known(&whole->meta) && meta_known(&window.meta);
  for (int d = 0; d < window.ndim && has_strides; d++) {
    if (window.strides[d] == 0 && window.shape[d] > 1) window.shape[d] = 1;
  }
  return CALL(cx, window, whole, SHAPE_OF(&window), value_ints(window.ndim, window.strides),
              has_strides ? window.offset : DIM_UNKNOWN, value_dtype(window.dtype));
}

static mt_tensor *fitted_to_slot(mt_context *cx, mt_tensor *grad, const mt_slot *slot) {
  mt_meta meta;
  slot_meta(slot, &meta);
  return fit_gradient(cx, grad, &meta, slot->device);
}

mt_tensor *read_window(mt_context *cx, mt_tensor *whole, const mt_slot *slot) {
  return CALL(cx, copy, fitted_to_slot(cx, window_on(cx, whole, slot), slot));
}

void add_to_view(mt_context *cx, mt_tensor *view, mt_tensor *grad) {
  CALL_INTO(cx, view, add, view, fit_gradient(cx, grad, &view->meta, tensor_device(view)));
}

mt_tensor *read_gradient(mt_context *cx, mt_node *node, mt_tensor *grad) {
  mt_tensor *whole = zeros_like_slot(cx, &node->slots[0]);
  mt_tensor *window = window_on(cx, whole, node_output(node, 0));
  CALL(cx, assign, window, fit_gradient(cx, grad, &window->meta, tensor_device(window)));
  return whole;
}

void write_gradients(mt_context *cx, mt_node *node, mt_tensor *grad, mt_tensor **grads) {
  const mt_slot *written = &node->slots[WRITE_VALUES];
  if (wants_gradient(&node->slots[WRITE_BEFORE])) grad = grads[WRITE_BEFORE] = writable_gradient(cx, grad);
  if (wants_gradient(written)) grads[WRITE_VALUES] = read_window(cx, grad, written);
  if (grads[WRITE_BEFORE]) CALL(cx, fill, window_on(cx, grad, written), 0);
}

/* Which of the positions, which lie along one axis, are not overwritten by a later one that is equal. */
static mt_tensor *not_overwritten(mt_context *cx, mt_tensor *positions, int axis, int64_t length) {
  mt_tensor *last = last_turns(cx, as_vector(cx, positions), length);
  mt_tensor *own = all_positions(cx, tensor_device(last), tensor_dim(last, 0));
  return along_axis(cx, CALL(cx, equal, last, own), axis, positions->ndim);
}

void put_gradients(mt_context *cx, mt_node *node, mt_tensor *grad, mt_tensor **grads) {
  const mt_signature *put = op_signature(cx, &op_table[OP_put]);
  mt_value axis = node->args[PARAMETER(put, axis)], count = node->args[PARAMETER(put, count)];
  bool overwrites = !node->args[PARAMETER(put, adds)].boolean;
  if (wants_gradient(&node->slots[WRITE_BEFORE])) grad = grads[WRITE_BEFORE] = writable_gradient(cx, grad);
  mt_tensor *target = window_on(cx, grad, &node->slots[PUT_TARGET]),
            *positions = saved_operand(cx, node, PUT_POSITIONS);
  int first = resolve_axis(cx, "axis", axis.integer, positions->ndim);
  if (failed(cx)) return;

  if (wants_gradient(&node->slots[WRITE_VALUES])) {
    mt_tensor *picked = CALL(cx, pick, target, positions, axis, count);
    int64_t length = dims_product(cx, (int)count.integer, node->slots[PUT_TARGET].shape + first);
    if (overwrites) picked = CALL(cx, where, not_overwritten(cx, positions, first, length), picked, 0);
    grads[WRITE_VALUES] = fitted_to_slot(cx, picked, &node->slots[WRITE_VALUES]);
  }
  if (grads[WRITE_BEFORE] && overwrites) {
    mt_tensor *zeros = CALL(cx, zeros, SHAPE_OF(positions), value_dtype(target->dtype), tensor_device(target));
    CALL(cx, put, target, positions, zeros, axis, count, false);
  }
}
