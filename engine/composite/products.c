/* The products that come down to matmul or multiply. */
#include "composite/contraction.h"
#include "composite/matrices.h"

static mt_tensor *factor(mt_context *cx, const mt_call *call, int index) {
  return operand_as(cx, call, call->inputs[index], call->dtype);
}

mt_tensor *compose_outer(mt_context *cx, mt_call *call) {
  mt_tensor *a = factor(cx, call, 0), *b = factor(cx, call, 1);
  if (a->ndim != 1 || b->ndim != 1) {
    return refuse(cx, "x1 and x2 must be vectors, but they are %s and %s", SHAPE_TEXT(cx, a), SHAPE_TEXT(cx, b));
  }
  return CALL(cx, multiply, as_column(cx, a), b);
}

/* Both operands with the vectors along `axis` last. They must be equally long, and the rest must broadcast. */
static bool pair_vectors(mt_context *cx, const mt_call *call, mt_tensor *pair[2]) {
  const mt_tensor *a = ARG(call, x1).tensor, *b = ARG(call, x2).tensor;
  for (int i = 0; i < 2; i++) {
    mt_tensor *x = factor(cx, call, i);
    int axis = resolve_axis(cx, "axis", ARG(call, axis).integer, x->ndim);
    if (failed(cx)) return false;
    pair[i] = move_axis(cx, x, axis, x->ndim - 1);
  }
  if (failed(cx)) return false;
  mt_meta batch = pair[0]->meta;
  batch.ndim--;
  if (!dims_match(cx, tensor_dim(pair[0], -1), tensor_dim(pair[1], -1), NULL)) {
    fail(cx, "x1 and x2 must be equally long on the axis, but they are %s and %s", SHAPE_TEXT(cx, a),
         SHAPE_TEXT(cx, b));
  } else if (!shape_broadcast(cx, &batch, pair[1]->ndim - 1, pair[1]->shape)) {
    fail(cx, "x1 and x2 do not broadcast: they are %s and %s", SHAPE_TEXT(cx, a), SHAPE_TEXT(cx, b));
  }
  return !failed(cx);
}

mt_tensor *compose_conjugate_dots(mt_context *cx, mt_call *call) {
  return product(cx, conjugated(cx, ARG(call, x1).tensor), ARG(call, x2).tensor);
}

/* Whether a conjugated copy of the first would take much of the time. */
static bool are_long_and_complex(const mt_tensor *a, const mt_tensor *b) {
  enum { MIN_LENGTH = 1024 };
  return is_complex(a->dtype) && !is_meta(a) && meta_same_shape(&a->meta, &b->meta) && tensor_dim(a, -1) >= MIN_LENGTH;
}

mt_tensor *compose_vecdot(mt_context *cx, mt_call *call) {
  mt_tensor *pair[2];
  if (!pair_vectors(cx, call, pair)) return cx->error_tensor;
  if (are_long_and_complex(pair[0], pair[1])) {
    return CALL(cx, squeeze, CALL(cx, conjugate_dots, as_row(cx, pair[0]), as_column(cx, pair[1])), INTS(-2, -1));
  }
  mt_tensor *a = conjugated(cx, pair[0]), *b = pair[1];
  if (b->ndim == 1) return product(cx, a, b);
  if (a->ndim == 1) return product(cx, b, a);
  return CALL(cx, squeeze, product(cx, as_row(cx, a), as_column(cx, b)), INTS(-2, -1));
}

mt_tensor *compose_cross(mt_context *cx, mt_call *call) {
  mt_tensor *pair[2], *parts[2][3], *components[3];
  if (!pair_vectors(cx, call, pair)) return cx->error_tensor;
  if (!dims_match(cx, tensor_dim(pair[0], -1), 3, NULL) || !dims_match(cx, tensor_dim(pair[1], -1), 3, NULL)) {
    return refuse(cx, "x1 and x2 must have 3 elements on the axis, but they are %s and %s",
                  SHAPE_TEXT(cx, ARG(call, x1).tensor), SHAPE_TEXT(cx, ARG(call, x2).tensor));
  }
  for (int side = 0; side < 2; side++) {
    mt_tensor *x = as_dtype(cx, pair[side], dtype_widened(call->dtype));
    for (int i = 0; i < 3; i++) parts[side][i] = CALL(cx, squeeze, CALL(cx, narrow, x, -1, i, 1), -1);
  }
  for (int i = 0; i < 3; i++) {
    size_t scope = scope_open(cx);
    mt_tensor *forward = CALL(cx, multiply, parts[0][(i + 1) % 3], parts[1][(i + 2) % 3]);
    mt_tensor *backward = CALL(cx, multiply, parts[0][(i + 2) % 3], parts[1][(i + 1) % 3]);
    components[i] = scope_close_with(cx, scope, CALL(cx, subtract, forward, backward));
  }
  return as_dtype(cx, CALL(cx, stack, value_tensors(3, components), ARG(call, axis)), call->dtype);
}

mt_tensor *compose_trace(mt_context *cx, mt_call *call) {
  return CALL(cx, sum, CALL(cx, diagonal, ARG(call, x).tensor, ARG(call, offset)), -1, ARG(call, dtype));
}

mt_tensor *compose_kron(mt_context *cx, mt_call *call) {
  mt_tensor *a = factor(cx, call, 0), *b = factor(cx, call, 1);
  mt_meta blocks = {0}, within = {0}, result = {0};
  for (int axis = a->ndim > b->ndim ? -a->ndim : -b->ndim; axis < 0; axis++) {
    int64_t outer = tensor_dim(a, axis), inner = tensor_dim(b, axis);
    meta_append(cx, &result, dim_multiply(cx, outer, inner));
    if (outer != 1) {
      meta_append(cx, &blocks, outer);
      meta_append(cx, &within, 1);
    }
    if (inner != 1) {
      meta_append(cx, &blocks, 1);
      meta_append(cx, &within, inner);
    }
  }
  mt_tensor *all = CALL(cx, multiply, CALL(cx, reshape, a, SHAPE_OF(&blocks)), CALL(cx, reshape, b, SHAPE_OF(&within)));
  return CALL(cx, reshape, all, SHAPE_OF(&result));
}

static void append_sizes(mt_context *cx, mt_meta *shape, const mt_tensor *x, const mt_axis_list *list) {
  for (int i = 0; i < list->count; i++) meta_append(cx, shape, x->shape[list->axes[i]]);
}

/* x with its axes in the order of three lists. */
static mt_tensor *arrange(mt_context *cx, mt_tensor *x, const mt_axis_list *const lists[3]) {
  int64_t order[MT_MAX_DIMS];
  int count = 0;
  bool moved = false;
  for (int list = 0; list < 3; list++) {
    for (int i = 0; i < lists[list]->count; i++, count++) {
      order[count] = lists[list]->axes[i] + 1;
      moved |= order[count] != count + 1;
    }
  }
  return moved ? CALL(cx, permute_dims, x, value_ints(count, order)) : x;
}

static mt_tensor *in_shape(mt_context *cx, mt_tensor *x, const mt_meta *shape) {
  return meta_same_shape(&x->meta, shape) ? x : CALL(cx, reshape, x, SHAPE_OF(shape));
}

/* The same with each list merged into one axis: the batch, if there is one, the rows and the columns. */
static mt_tensor *as_matrices(mt_context *cx, mt_tensor *x, const mt_axis_list *const lists[3]) {
  mt_meta merged = {0};
  for (int list = lists[0]->count > 0 ? 0 : 1; list < 3; list++) {
    mt_meta sizes = {0};
    append_sizes(cx, &sizes, x, lists[list]);
    meta_append(cx, &merged, meta_size(cx, &sizes));
  }
  return in_shape(cx, arrange(cx, x, lists), &merged);
}

mt_tensor *contract(mt_context *cx, const mt_factor *a, const mt_factor *b) {
  const mt_axis_list *const left[3] = {&a->shared, &a->own, &a->summed};
  const mt_axis_list *const right[3] = {&b->shared, &b->summed, &b->own};
  mt_meta shape = {0};
  append_sizes(cx, &shape, a->tensor, &a->shared);
  append_sizes(cx, &shape, a->tensor, &a->own);
  append_sizes(cx, &shape, b->tensor, &b->own);
  if (failed(cx)) return cx->error_tensor;
  mt_tensor *rows = as_matrices(cx, a->tensor, left), *columns = as_matrices(cx, b->tensor, right);
  return in_shape(cx, a->summed.count > 0 ? product(cx, rows, columns) : CALL(cx, multiply, rows, columns), &shape);
}

/* Which axes of its first or second operand `tensordot` sums over. */
static mt_factor split_axes(mt_context *cx, mt_tensor *x, mt_value axes, int side) {
  mt_factor f = {.tensor = x};
  uint32_t summed = 0;
  if (axes.kind == VALUE_INT) {
    if (!dim_known(axes.integer)) fail(cx, "axes must be known if it is a count, since it decides the result's rank");
    if (axes.integer < 0 || axes.integer > x->ndim) {
      fail(cx, "axes is %s, but x%d is %s", dim_text(cx, axes.integer).text, side + 1, SHAPE_TEXT(cx, x));
      return f;
    }
    for (int i = 0; i < axes.integer; i++) axis_list_add(&f.summed, side == 0 ? x->ndim - (int)axes.integer + i : i);
  } else if (axes.count != 2 * axes.columns && (axes.columns != 0 || axes.count != 2)) {
    fail(cx, "axes must be a count, or two lists of axes");
  } else if (axes.count > 0) {
    const int64_t *list = axes.ints + side * (axes.count / 2);
    resolve_axes(cx, "axes", axes.count / 2, list, x->ndim);
    for (int i = 0; i < axes.count / 2 && !failed(cx); i++)
      axis_list_add(&f.summed, resolve_axis(cx, "axes", list[i], x->ndim));
  }
  for (int i = 0; i < f.summed.count; i++) summed |= UINT32_C(1) << f.summed.axes[i];
  for (int axis = 0; axis < x->ndim; axis++) {
    if (!has_axis(summed, axis)) axis_list_add(&f.own, axis);
  }
  return f;
}

mt_tensor *compose_tensordot(mt_context *cx, mt_call *call) {
  mt_factor a = split_axes(cx, factor(cx, call, 0), ARG(call, axes), 0);
  mt_factor b = split_axes(cx, factor(cx, call, 1), ARG(call, axes), 1);
  for (int i = 0; i < a.summed.count && !failed(cx); i++) {
    int left = a.summed.axes[i], right = b.summed.axes[i];
    if (dims_match(cx, a.tensor->shape[left], b.tensor->shape[right], NULL)) continue;
    fail(cx, "axis %d of x1 and axis %d of x2 must be equally long, but x1 is %s and x2 is %s", left + 1, right + 1,
         SHAPE_TEXT(cx, a.tensor), SHAPE_TEXT(cx, b.tensor));
  }
  return failed(cx) ? cx->error_tensor : contract(cx, &a, &b);
}

/* Sums over the last axis of a, and an axis of b that counts from the end. */
static mt_tensor *summed_over(mt_context *cx, const mt_call *call, int axis) {
  mt_tensor *a = factor(cx, call, 0), *b = factor(cx, call, 1);
  if (a->ndim == 0 || b->ndim == 0) return CALL(cx, multiply, a, b);
  if (b->ndim == 1) axis = -1;
  if (!dims_match(cx, tensor_dim(a, -1), tensor_dim(b, axis), NULL)) {
    return refuse(cx, "the last axis of a and axis %d of b must be equally long, but a is %s and b is %s",
                  b->ndim + axis + 1, SHAPE_TEXT(cx, a), SHAPE_TEXT(cx, b));
  }
  if (b->ndim == -axis) return CALL_INTO(cx, call->out, matmul, a, b);
  return CALL(cx, tensordot, a, b, INTS(-1, axis));
}

mt_tensor *compose_dot(mt_context *cx, mt_call *call) { return summed_over(cx, call, -2); }
mt_tensor *compose_inner(mt_context *cx, mt_call *call) { return summed_over(cx, call, -1); }

/* The search for the best order is cubic, so a longer chain is taken this many matrices at a time. */
#define LONGEST_CHAIN 32

typedef struct chain {
  mt_tensor *factors[LONGEST_CHAIN];
  int count;
  uint8_t splits[LONGEST_CHAIN][LONGEST_CHAIN]; /* for a first and a last factor, the last of the left product */
} chain;

/* By dynamic programming, for the fewest multiplications. A size that is not known counts as 1. */
static void choose_splits(chain *c) {
  double sizes[LONGEST_CHAIN + 1], costs[LONGEST_CHAIN][LONGEST_CHAIN] = {{0}};
  for (int i = 0; i <= c->count; i++) {
    int64_t size = i == 0 ? tensor_dim(c->factors[0], -2) : tensor_dim(c->factors[i - 1], i == 1 ? -1 : 1);
    sizes[i] = dim_known(size) ? (double)size : 1;
  }
  for (int first = c->count - 2; first >= 0; first--) {
    for (int last = first + 1; last < c->count; last++) {
      for (int split = first; split < last; split++) {
        double cost = costs[first][split] + costs[split + 1][last] + sizes[first] * sizes[split + 1] * sizes[last + 1];
        if (split > first && cost > costs[first][last]) continue;
        costs[first][last] = cost;
        c->splits[first][last] = (uint8_t)split;
      }
    }
  }
}

static mt_tensor *chain_product(mt_context *cx, const chain *c, int first, int last) {
  if (first == last) return c->factors[first];
  size_t scope = scope_open(cx);
  mt_tensor *left = chain_product(cx, c, first, c->splits[first][last]);
  return scope_close_with(cx, scope, product(cx, left, chain_product(cx, c, c->splits[first][last] + 1, last)));
}

static void check_chain(mt_context *cx, mt_value arrays) {
  if (arrays.count < 2) fail(cx, "arrays must hold at least two tensors, but holds %d", arrays.count);
  for (int i = 0; i < arrays.count && !failed(cx); i++) {
    const mt_tensor *x = arrays.tensors[i];
    if (x->ndim != 2 && (x->ndim != 1 || (i > 0 && i < arrays.count - 1))) {
      fail(cx, "arrays[%d] has shape %s, but must be a matrix, or at either end a vector", i + 1, SHAPE_TEXT(cx, x));
    } else if (i > 0 && !dims_match(cx, tensor_dim(arrays.tensors[i - 1], -1), x->shape[0], NULL)) {
      fail(cx, "arrays[%d] of shape %s cannot multiply arrays[%d] of shape %s", i,
           SHAPE_TEXT(cx, arrays.tensors[i - 1]), i + 1, SHAPE_TEXT(cx, x));
    }
  }
}

mt_tensor *compose_multi_dot(mt_context *cx, mt_call *call) {
  check_chain(cx, ARG(call, arrays));
  if (failed(cx)) return cx->error_tensor;
  mt_dtype dtype = dtype_for_chains(call->dtype);
  size_t scope = scope_open(cx);
  chain c = {.count = 0};
  for (int i = 0; i < call->input_count && poll_interrupt(cx) == MT_OK; i++) {
    c.factors[c.count++] = operand_as(cx, call, call->inputs[i], dtype);
    if (c.count < LONGEST_CHAIN && i < call->input_count - 1) continue;
    choose_splits(&c);
    c.factors[0] = scope_close_with(cx, scope, chain_product(cx, &c, 0, c.count - 1));
    c.count = 1;
  }
  return failed(cx) ? cx->error_tensor : as_dtype(cx, c.factors[0], call->dtype);
}
