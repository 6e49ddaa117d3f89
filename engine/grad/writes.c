/* Writes in place. The graph sees a storage as one flat array, and each tensor on it as a window. A write gives that
 * array a new node. Every tensor on the storage is then out of date, and reads its window from the new node when it is
 * next used; so it does not matter how or when a view was made. Only detached tensors stay out of this. */
#include "composite/compose.h"
#include "grad/graph.h"

/* The whole of a storage, in real numbers. The gradient of a complex element lies as the gradients of its real and its
 * imaginary part do, so this serves views of either. */
static mt_tensor whole_storage(const mt_tensor *x) {
  mt_tensor whole = {.storage = x->storage, .strides = {1}};
  whole.dtype = dtype_real(x->dtype);
  whole.ndim = 1;
  whole.shape[0] = is_meta(x) ? 1 : (int64_t)(x->storage->bytes / mt_dtype_size(whole.dtype));
  return whole;
}

static bool same_window(const mt_tensor *a, const mt_tensor *b) {
  if (a->dtype != b->dtype || a->offset != b->offset || !meta_same_shape(&a->meta, &b->meta)) return false;
  for (int d = 0; d < a->ndim; d++)
    if (a->shape[d] != 1 && a->strides[d] != b->strides[d]) return false;
  return true;
}

bool covers_storage(const mt_tensor *window) {
  if (is_meta(window) || window->broadcast || tensor_may_overlap_itself(window)) return false;
  return (size_t)tensor_size(window) * mt_dtype_size(window->dtype) == window->storage->bytes;
}

mt_storage_history *storage_history(mt_context *cx, mt_storage *storage) {
  if (storage->history || failed(cx)) return storage->history;
  storage->history = host_allocate_zeroed(cx, sizeof(mt_storage_history));
  if (storage->history) storage->tracked = true;
  return storage->history;
}

/* Takes over the reference to the node. */
static void set_content(mt_context *cx, mt_storage_history *shared, mt_edge content, const mt_tensor *window) {
  mt_node *old = shared->content.node;
  shared->content = content;
  shared->window = *window;
  node_release(cx, old);
}

void storage_note_origin(mt_context *cx, mt_tensor *x) {
  if (x->storage->history || x->detached || !tape_requires_grad(x)) return;
  mt_storage_history *shared = storage_history(cx, x->storage);
  if (!shared) return;
  x->history->edge.node->references++;
  set_content(cx, shared, x->history->edge, x);
}

static mt_node *write_node(mt_context *cx, mt_node_kind kind, const mt_tensor *whole, mt_edge before,
                           const mt_tensor *window, mt_edge written) {
  mt_note notes[] = {{whole, KEEP_SHAPE, before}, {window, KEEP_WINDOW, written}, {.tensor = whole}};
  return node_new(cx, kind, NULL, notes, 2, 1);
}

/* The content, in the shape of the whole storage. */
static mt_edge whole_content(mt_context *cx, mt_storage_history *shared, const mt_tensor *whole) {
  if (!shared->content.node || same_window(&shared->window, whole)) return shared->content;
  mt_node *node = write_node(cx, NODE_WRITE, whole, (mt_edge){0}, &shared->window, shared->content);
  if (node) set_content(cx, shared, (mt_edge){node, 0}, whole);
  return shared->content;
}

void tensor_catch_up(mt_context *cx, mt_tensor *x) {
  mt_storage_history *shared = x->storage->history;
  if (same_window(&shared->window, x)) {
    tensor_set_edge(cx, x, shared->content);
  } else if (tensor_may_overlap_itself(x)) {
    fail(cx, "a tensor whose elements overlap has no gradient once it has been written to");
  } else {
    mt_tensor whole = whole_storage(x);
    mt_note notes[] = {{&whole, KEEP_SHAPE, whole_content(cx, shared, &whole)}, {.tensor = x, .keep = KEEP_WINDOW}};
    tensor_set_node(cx, x, NODE_READ, notes, 1);
  }
}

/* Whether tensors that were computed in the graph stand on this storage. */
static bool holds_results(const mt_storage *storage) {
  if (!storage->tracked || storage->references == storage->outsiders) return false;
  return !storage->history || storage->history->content.node;
}

/* Also by a view that was made before it became one, or inside no_grad, of which the graph knows nothing. */
static bool reaches_leaf(const mt_tensor *x) {
  if (x->history && x->history->views_leaf) return true;
  const mt_history *leaf = x->storage->leaves;
  while (leaf && leaf->lineage != x->lineage) leaf = leaf->next_leaf;
  return leaf != NULL;
}

/* The content that the write will leave, or NULL if it is nothing to the graph. */
static mt_node *plan_write(mt_context *cx, mt_tensor *target, mt_edge written) {
  mt_storage *storage = target->storage;
  mt_tensor whole = whole_storage(target);
  if (target->detached) {
    if (written.node)
      fail(cx, "a value that requires a gradient cannot be written into a detached tensor, or into a view made inside "
               "mt.no_grad; write it into a copy");
    return holds_results(storage) ? node_new(cx, NODE_LOST, NULL, &(mt_note){.tensor = &whole}, 0, 1) : NULL;
  }
  storage_note_origin(cx, target);
  if (written.node && covers_storage(target))
    return node_new(cx, NODE_SAME, NULL, (mt_note[]){{target, KEEP_SHAPE, written}, {.tensor = target}}, 1, 1);
  mt_edge before = storage->history ? whole_content(cx, storage->history, &whole) : (mt_edge){0};
  return before.node || written.node ? write_node(cx, NODE_WRITE, &whole, before, target, written) : NULL;
}

/* All that can fail is done here, so that the elements never change without the graph. */
mt_status tape_check_write(mt_context *cx, mt_tensor *target, mt_tensor *source) {
  mt_storage *storage = target->storage;
  if (storage->history) {
    node_release(cx, storage->history->pending); /* left by a write that failed */
    storage->history->pending = NULL;
  }
  if (failed(cx) || !cx->grad_enabled || !is_inexact(target->dtype)) return cx->status;
  if (reaches_leaf(target))
    return fail(cx,
                "a leaf that requires a gradient, or a view of one, can only be changed in place inside mt.no_grad");

  mt_node *node = plan_write(cx, target, tensor_edge(cx, source));
  if (!node) return cx->status;
  if (storage_history(cx, storage))
    storage->history->pending = node;
  else
    node_release(cx, node);
  return cx->status;
}

void tape_record_write(mt_context *cx, mt_tensor *target) {
  mt_storage_history *shared = target->storage->history;
  if (failed(cx) || !shared || !shared->pending) return;
  mt_tensor whole = whole_storage(target);
  set_content(cx, shared, (mt_edge){shared->pending, 0}, shared->pending->kind == NODE_SAME ? target : &whole);
  shared->pending = NULL;
  shared->writes++;
}

/* The gradients. Reading and writing a window are each other's adjoints, so each records the other for the sake of
 * higher derivatives, and does its own work outside the graph. */

/* `whole` is contiguous. */
static mt_tensor *window_on(mt_context *cx, const mt_tensor *whole, const mt_slot *slot) {
  mt_tensor *window = new_view(cx, whole);
  if (failed(cx)) return window;
  slot_window(slot, window);
  window->offset += whole->offset;
  return window;
}

static mt_tensor *meta_gradient(mt_context *cx, const mt_slot *slot) {
  mt_meta meta;
  slot_meta(slot, &meta);
  return new_tensor(cx, cx->meta, &meta);
}

static bool is_dense(const mt_tensor *whole) { return tensor_contiguous(whole) && whole->offset == 0; }

mt_tensor *read_window(mt_context *cx, mt_tensor *whole, const mt_slot *slot) {
  if (is_meta(whole)) return meta_gradient(cx, slot);
  bool recording = cx->grad_enabled;
  cx->grad_enabled = false;
  mt_tensor *dense = is_dense(whole) ? whole : CALL(cx, copy, whole);
  mt_tensor *window = window_on(cx, dense, slot), *part = CALL(cx, copy, window);
  cx->grad_enabled = recording;
  if (recording && tape_requires_grad(whole)) {
    mt_note notes[] = {{whole, KEEP_SHAPE, tensor_edge(cx, whole)}, {.tensor = window, .keep = KEEP_WINDOW}};
    tensor_set_node(cx, part, NODE_READ, notes, 1);
  }
  return part;
}

/* Records that `whole` is `before` with `written` put in a window, or added to it. NULL stands for zeros. */
static void record_gradient_write(mt_context *cx, mt_node_kind kind, mt_tensor *whole, mt_tensor *before,
                                  const mt_tensor *window, mt_tensor *written) {
  mt_edge none = {0};
  mt_edge before_edge = before ? tensor_edge(cx, before) : none,
          written_edge = written ? tensor_edge(cx, written) : none;
  if (!before_edge.node && !written_edge.node) return;
  mt_node *node = write_node(cx, kind, whole, before_edge, window, written_edge);
  if (node) tensor_set_edge(cx, whole, (mt_edge){node, 0});
  node_release(cx, node);
}

mt_tensor *read_gradient(mt_context *cx, mt_node *node, mt_tensor *grad) {
  if (is_meta(grad)) return meta_gradient(cx, &node->slots[0]);
  mt_meta meta;
  slot_meta(&node->slots[0], &meta);
  mt_tensor *whole = new_zeros(cx, tensor_device(grad), &meta), *window = window_on(cx, whole, node_output(node, 0));
  if (failed(cx)) return whole;
  for (int d = 0; d < window->ndim; d++)
    if (window->strides[d] == 0 && window->shape[d] > 1) window->shape[d] = 1;
  grad = fit_gradient(cx, grad, &window->meta, tensor_device(grad));

  bool recording = cx->grad_enabled;
  cx->grad_enabled = false;
  CALL(cx, assign, window, grad);
  cx->grad_enabled = recording;
  if (recording) record_gradient_write(cx, NODE_WRITE, whole, NULL, window, grad);
  return whole;
}

void write_gradients(mt_context *cx, mt_node *node, mt_tensor *grad, mt_tensor *grads[2]) {
  const mt_slot *before = &node->slots[0], *written = &node->slots[1];
  bool recording = cx->grad_enabled;
  if (written->from && written->from->needed) {
    size_t scope = scope_open(cx);
    grads[1] = scope_close_with(cx, scope, read_window(cx, grad, written));
  }
  if (!before->from || !before->from->needed) return;
  if (is_meta(grad)) {
    grads[0] = grad;
    return;
  }
  /* Clearing the window in place makes the gradient of n small writes cost n, not n times the storage. */
  cx->grad_enabled = false;
  grads[0] = !recording && gradient_is_private(grad) ? grad : CALL(cx, copy, grad);
  mt_tensor *window = window_on(cx, grads[0], written);
  CALL(cx, fill, window, 0);
  cx->grad_enabled = recording;
  if (recording) record_gradient_write(cx, NODE_WRITE, grads[0], grad, window, NULL);
}

void add_to_window(mt_context *cx, mt_tensor *total, mt_tensor *window, mt_tensor *grad) {
  bool recording = cx->grad_enabled;
  cx->grad_enabled = false;
  CALL_INTO(cx, window, add, window, grad);
  cx->grad_enabled = recording;
  if (recording) record_gradient_write(cx, NODE_ADD, total, total, window, grad);
}

/* A chain of these nodes hands one gradient down, which only the first has to make dense. */
void add_gradients(mt_context *cx, mt_node *node, mt_tensor *grad, mt_tensor *grads[2]) {
  const mt_slot *before = &node->slots[0], *added = &node->slots[1];
  if (!is_dense(grad)) grad = CALL(cx, copy, grad);
  if (before->from && before->from->needed) grads[0] = grad;
  if (added->from && added->from->needed) grads[1] = read_window(cx, grad, added);
}
