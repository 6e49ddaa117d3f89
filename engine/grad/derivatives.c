/* Jacobians, Hessians and derivatives along a direction, all from the tape's backward passes.
 *
 * Forward mode needs no rules of its own. A backward pass from y with the seed u gives g = Jᵀu, which is linear in u.
 * So if that pass is itself recorded, a backward pass from g to u with the seed v gives Jv. */
#include "composite/compose.h"
#include "grad/backward.h"
#include "grad/node.h"
#include "ops/index_key.h"

/* A variable is a node of its own, so that other uses of x, and derivatives around this one, are not confused with it.
 */
mt_tensor *compose_variable(mt_context *cx, mt_call *call) {
  mt_tensor *x = call->inputs[0];
  mt_tensor *variable = CALL(cx, astype, x, call->dtype);
  if (cx->recorder == NULL) tape_set_requires_grad(cx, variable, true);
  return variable;
}

typedef struct derivative {
  mt_context *cx;
  mt_tensor *y, *x; /* x is the variable */
  mt_dtype dtype;
  bool is_recorded; /* something outside wants gradients of the results in turn */
  bool was_enabled, zeros_absorbed;
} derivative;

/* A leaf counts even if its tensor is gone, since a gradient may be wanted for what was computed from it. */
static bool is_other_leaf(mt_node *node, const void *variable) {
  if (node_refuses_gradients(node)) return true;
  const mt_history *own = ((const mt_tensor *)variable)->history;
  return node->kind == NODE_LEAF && !node->is_retired && (node->leaf == NULL || node->leaf != own);
}

static void retire(mt_context *cx, mt_tensor *x) {
  if (!tape_is_leaf(x)) return;
  x->history->edge.node->is_retired = true;
  tape_set_requires_grad(cx, x, false);
}

static derivative derivative_begin(mt_context *cx, const mt_call *call) {
  derivative d = {.cx = cx,
                  .y = call->inputs[0],
                  .x = call->inputs[1],
                  .was_enabled = cx->grad_enabled,
                  .zeros_absorbed = cx->zeros_absorb};
  if (is_complex(d.y->dtype)) fail(cx, "the function's result must be real, not %s", dtype_name(d.y->dtype));
  if (d.y->weak) d.y = operand_as(cx, call, d.y, is_inexact(d.y->dtype) ? d.x->dtype : d.y->dtype);
  d.dtype = is_inexact(d.y->dtype) ? dtype_promote(d.x->dtype, d.y->dtype) : d.x->dtype;
  for (int i = 0; i < call->input_count && cx->grad_enabled && cx->recorder == NULL && !d.is_recorded; i++)
    d.is_recorded = !failed(cx) && tape_search(cx, call->inputs[i], is_other_leaf, d.x);
  cx->grad_enabled = d.is_recorded;
  cx->zeros_absorb = true;
  return d;
}

static mt_tensor *derivative_end(derivative *d, mt_call *call, int count, mt_tensor **results) {
  mt_context *cx = d->cx;
  cx->zeros_absorb = d->zeros_absorbed;
  results[count] = CALL(cx, copy, d->y);
  retire(cx, d->x);
  cx->grad_enabled = d->was_enabled;
  return several(cx, call, count + 1, results);
}

static mt_tensor *pull_back(mt_context *cx, mt_tensor *y, mt_tensor *x, mt_tensor *seed, bool create_graph) {
  return result_at(cx, tape_gradients(cx, &(mt_grad_request){1, 1, &y, &seed, &x, create_graph}), 0);
}

static mt_tensor *zeros_in(const derivative *d, mt_meta meta, mt_dtype dtype) {
  meta.dtype = dtype;
  meta.weak = false;
  return new_zeros(d->cx, d->cx->recorder != NULL ? d->cx->meta : tensor_device(d->x), &meta);
}

/* Whether there is nothing to compute, and the derivative is zeros or a meta tensor. */
static bool is_trivial(const derivative *d, mt_tensor *y) {
  if (failed(d->cx) || d->cx->recorder != NULL || is_meta(y) || is_meta(d->x)) return true;
  return !tape_requires_grad(y) || meta_empty(&y->meta) || meta_empty(&d->x->meta);
}

/* Such a derivative stays on the tape if the results are to be differentiated, where its own gradient is zero. */
static mt_tensor *trivial(const derivative *d, mt_meta meta, mt_dtype dtype) {
  mt_tensor *zeros = zeros_in(d, meta, dtype);
  if (d->is_recorded && !failed(d->cx)) tensor_set_node(d->cx, zeros, NODE_SAME, &(mt_note){.tensor = zeros}, 0);
  return zeros;
}

/* g = Jᵀu, for any u. It is ones, since a rule may treat a zero gradient as a special case. */
static mt_tensor *transposed(const derivative *d, mt_tensor *y, mt_tensor **u) {
  *u = new_filled(d->cx, tensor_device(y), &y->meta, 1);
  tape_set_requires_grad(d->cx, *u, true);
  return pull_back(d->cx, y, d->x, *u, true);
}

/* The gradients of each element of `from` with respect to `to`, stacked along the first or the last axis. */
static mt_tensor *stack_of_gradients(const derivative *d, mt_tensor *from, mt_tensor *to, int64_t axis) {
  mt_context *cx = d->cx;
  int64_t count = tensor_size(from);
  if (count > INT32_MAX) return refuse(cx, "it would take %lld backward passes", (long long)count);
  mt_tensor **gradients = scope_allocate(cx, (size_t)count, sizeof(mt_tensor *));
  for (int64_t i = 0; i < count && poll_interrupt(cx) == MT_OK; i++) {
    size_t scope = scope_open(cx);
    mt_tensor *seed = CALL(cx, zeros, INTS(count), from->dtype, tensor_device(from));
    CALL(cx, assign, seed, 1, INTS(KEY_INDEX, i + 1, 0, 1));
    mt_tensor *gradient = pull_back(cx, from, to, CALL(cx, reshape, seed, SHAPE_OF(from)), d->is_recorded);
    gradients[i] = scope_close_with(cx, scope, CALL(cx, reshape, gradient, INTS(-1)));
  }
  return CALL(cx, stack, value_tensors((int)count, gradients), axis);
}

/* Reverse mode takes a pass for each element of y, and forward mode one more than x has elements. */
static mt_tensor *jacobian_of(const derivative *d, mt_tensor *y) {
  mt_context *cx = d->cx;
  mt_meta meta = y->meta;
  for (int axis = 0; axis < d->x->ndim; axis++) meta_insert(cx, &meta, meta.ndim, d->x->shape[axis]);
  checked_bytes(cx, d->dtype, meta.ndim, meta.shape);
  if (is_trivial(d, y)) return trivial(d, meta, d->dtype);
  mt_tensor *matrix = NULL;
  if (tensor_size(d->x) + 1 < tensor_size(y)) {
    mt_tensor *u = NULL;
    mt_tensor *g = transposed(d, y, &u);
    matrix = stack_of_gradients(d, g, u, 2);
    retire(cx, u);
  } else {
    matrix = stack_of_gradients(d, y, d->x, 1);
  }
  return CALL(cx, reshape, as_dtype(cx, on_device(cx, matrix, tensor_device(d->x)), d->dtype), SHAPE_OF(&meta));
}

mt_tensor *compose_jacobian(mt_context *cx, mt_call *call) {
  derivative d = derivative_begin(cx, call);
  return derivative_end(&d, call, 1, (mt_tensor *[]){jacobian_of(&d, d.y), NULL});
}

mt_tensor *compose_hessian(mt_context *cx, mt_call *call) {
  derivative d = derivative_begin(cx, call);
  if (!dims_match(cx, tensor_size(d.y), 1, NULL))
    fail(cx, "the function's result must have one element, but has the shape %s", SHAPE_TEXT(cx, d.y));
  mt_tensor *g = is_trivial(&d, d.y) ? trivial(&d, d.x->meta, d.x->dtype) : pull_back(cx, d.y, d.x, NULL, true);
  mt_tensor *hessian = jacobian_of(&d, g);
  return derivative_end(&d, call, 2, (mt_tensor *[]){hessian, CALL(cx, astype, g, d.dtype), NULL});
}

mt_tensor *compose_jvp(mt_context *cx, mt_call *call) {
  derivative d = derivative_begin(cx, call);
  mt_tensor *v = call->inputs[2];
  if (!shapes_match(cx, &v->meta, &d.x->meta))
    fail(cx, "v has the shape %s, but x has %s", SHAPE_TEXT(cx, v), SHAPE_TEXT(cx, d.x));
  if (is_complex(v->dtype)) fail(cx, "v must be real, not %s", dtype_name(v->dtype));
  mt_tensor *along = NULL;
  if (is_trivial(&d, d.y)) {
    along = trivial(&d, d.y->meta, is_inexact(d.y->dtype) ? d.y->dtype : d.x->dtype);
  } else {
    mt_tensor *u = NULL;
    mt_tensor *g = transposed(&d, d.y, &u);
    along = pull_back(cx, g, u, v, d.is_recorded);
    retire(cx, u);
  }
  return derivative_end(&d, call, 1, (mt_tensor *[]){along, NULL});
}
