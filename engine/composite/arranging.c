/* NumPy's shorthands for turning, joining and splitting tensors. */
#include "composite/rearrange.h"
#include "infermeta/linalg.h"
#include "ops/tape_hooks.h"
#include "ops/transfer.h"

mt_tensor *compose_transpose(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  if (given(ARG(call, axes))) return CALL(cx, permute_dims, x, ARG(call, axes));
  int64_t reversed[MT_MAX_DIMS];
  for (int d = 0; d < x->ndim; d++) reversed[d] = x->ndim - d;
  return CALL(cx, permute_dims, x, value_ints(x->ndim, reversed));
}

static mt_tensor *swapped(mt_context *cx, mt_tensor *x, int first, int second) {
  int64_t order[MT_MAX_DIMS];
  for (int d = 0; d < x->ndim; d++) order[d] = 1 + (d == first ? second : d == second ? first : d);
  return CALL(cx, permute_dims, x, value_ints(x->ndim, order));
}

mt_tensor *compose_swapaxes(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  int first = resolve_axis(cx, "axis1", ARG(call, axis1).integer, x->ndim);
  return swapped(cx, x, first, resolve_axis(cx, "axis2", ARG(call, axis2).integer, x->ndim));
}

mt_tensor *compose_rot90(mt_context *cx, mt_call *call) {
  static const int64_t first_two[] = {1, 2};
  mt_tensor *x = ARG(call, x).tensor;
  mt_value axes = given(ARG(call, axes)) ? ARG(call, axes) : value_ints(2, first_two), k = ARG(call, k);
  if (!require_matrices(cx, "x", &x->meta)) return cx->error_tensor;
  if (axes.count != 2) return refuse(cx, "axes must be two axes, not %d", axes.count);
  resolve_axes(cx, "axes", 2, axes.ints, x->ndim);
  int from = resolve_axis(cx, "axes", axes.ints[0], x->ndim), to = resolve_axis(cx, "axes", axes.ints[1], x->ndim);
  if (!k.literal && !dim_known(k.integer)) {
    mt_meta either = x->meta;
    if (either.shape[from] != either.shape[to]) either.shape[from] = either.shape[to] = DIM_UNKNOWN;
    return CALL(cx, sum_to, on_device(cx, x, cx->meta), SHAPE_OF(&either));
  }
  switch ((uint64_t)k.integer % 4) {
  case 1: return swapped(cx, CALL(cx, flip, x, AXIS(to)), from, to);
  case 2: return CALL(cx, flip, x, axes);
  case 3: return swapped(cx, CALL(cx, flip, x, AXIS(from)), from, to);
  default: return x;
  }
}

mt_tensor *compose_atleast_1d(mt_context *cx, mt_call *call) { return with_rank(cx, ARG(call, x).tensor, 1); }
mt_tensor *compose_atleast_2d(mt_context *cx, mt_call *call) { return with_rank(cx, ARG(call, x).tensor, 2); }

mt_tensor *view_runs(mt_context *cx, mt_call *call) {
  const mt_tensor *x = ARG(call, x).tensor;
  int axis = resolve_axis(cx, "axis", ARG(call, axis).integer, x->ndim);
  int64_t length = ARG(call, length).integer;
  if (!failed(cx) && !dim_at_most(cx, length, x->shape[axis])) {
    return refuse(cx, "a window of %s is longer than axis %d, which has %s elements", dim_text(cx, length).text,
                  axis + 1, dim_text(cx, x->shape[axis]).text);
  }
  mt_tensor *view = new_view(cx, x);
  if (failed(cx)) return view;
  view->shape[axis] = dim_add(cx, dim_subtract(cx, x->shape[axis], length), 1);
  meta_append(cx, &view->meta, length);
  view->strides[view->ndim - 1] = x->strides[axis];
  view->broadcast = true;
  if (checked_bytes(cx, view->dtype, view->ndim, view->shape) == 0 && !failed(cx)) {
    tensor_set_contiguous(view);
    view->offset = 0;
  }
  return view;
}

mt_tensor *compose_sliding_window_view(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  mt_value lengths = ARG(call, window_shape), axes = ARG(call, axis);
  int ndim = x->ndim, count = given(axes) ? axes.count : ndim;
  if (lengths.count != count) {
    return refuse(cx, "window_shape %s must have a length for each of the %d axes %s",
                  dims_text(cx, lengths.count, lengths.ints).text, count, given(axes) ? "in axis" : "of x");
  }
  for (int i = 0; i < count; i++) {
    x = CALL(cx, runs, x, AXIS(given(axes) ? resolve_axis(cx, "axis", axes.ints[i], ndim) : i), lengths.ints[i]);
  }
  return x;
}

/* Item i of `arrays`. A number or a table takes the others' dtype here, since a view of it would no longer do so. */
static mt_tensor *array_at(mt_context *cx, const mt_call *call, int i) {
  mt_tensor *x = ARG(call, arrays).tensors[i];
  return x->weak ? as_dtype(cx, x, call->dtype) : x;
}

/* Joins the arrays along an axis, after raising each to a rank. A vector becomes a row, unless it is to be a column. */
static mt_tensor *stacked(mt_context *cx, const mt_call *call, int rank, int axis, bool as_columns) {
  int count = ARG(call, arrays).count;
  mt_tensor **parts = tensor_list(cx, count);
  for (int i = 0; i < count && !failed(cx) && poll_interrupt(cx) == MT_OK; i++) {
    mt_tensor *x = array_at(cx, call, i);
    parts[i] = as_columns && x->ndim == 1 ? insert_axis(cx, x, 1) : with_rank(cx, x, rank);
  }
  return CALL_INTO(cx, call->out, concat, value_tensors(count, parts), AXIS(axis));
}

mt_tensor *compose_vstack(mt_context *cx, mt_call *call) { return stacked(cx, call, 2, 0, false); }
mt_tensor *compose_column_stack(mt_context *cx, mt_call *call) { return stacked(cx, call, 2, 1, true); }

mt_tensor *compose_hstack(mt_context *cx, mt_call *call) {
  return stacked(cx, call, 1, call->input_count > 0 && call->inputs[0]->ndim > 1 ? 1 : 0, false);
}

/* How far `block` has come through its arrays and its lists. */
typedef struct assembly {
  const mt_call *call;
  int rank, next_array, next_list;
} assembly;

/* The next list, which is `depth` above the arrays, joined along that axis from the end. */
static mt_tensor *assembled(mt_context *cx, assembly *a, int depth) {
  mt_value lengths = ARG(a->call, lengths);
  if (depth == 0 ? a->next_array == a->call->input_count : a->next_list == lengths.count) {
    return refuse(cx, "lengths does not fit the arrays");
  }
  if (depth == 0) return with_rank(cx, array_at(cx, a->call, a->next_array++), a->rank);
  size_t scope = scope_open(cx);
  int64_t count = lengths.ints[a->next_list++];
  if (count < 1) return refuse(cx, "arrays must not hold an empty list");
  mt_tensor **parts = tensor_list(cx, count);
  for (int64_t i = 0; i < count && !failed(cx) && poll_interrupt(cx) == MT_OK; i++) {
    parts[i] = assembled(cx, a, depth - 1);
  }
  return scope_close_with(cx, scope, CALL(cx, concat, value_tensors((int)count, parts), -depth));
}

/* The shape of a matrix of blocks that can be copied straight to their places, which joining its rows first would copy
 * twice. It is false for all else, wrong arguments included. */
static bool is_plain_grid(mt_context *cx, const mt_call *call, mt_meta *shape) {
  mt_value lengths = ARG(call, lengths);
  if (ARG(call, depth).integer != 2 || lengths.count < 2 || lengths.ints[0] != lengths.count - 1) return false;
  *shape = (mt_meta){.dtype = call->dtype, .ndim = 2};
  int next = 0;
  for (int row = 1; row < lengths.count; row++) {
    if (lengths.ints[row] < 1 || lengths.ints[row] > call->input_count - next) return false;
    const mt_tensor *first = call->inputs[next];
    int64_t width = 0;
    for (int64_t i = 0; i < lengths.ints[row]; i++) {
      mt_tensor *x = call->inputs[next++];
      if (is_meta(x) || x->weak || x->ndim != 2 || x->dtype != call->dtype || meta_empty(&x->meta)) return false;
      if (x->shape[0] != first->shape[0] || (cx->grad_enabled && cx->tape->requires_grad(x))) return false;
      if (__builtin_add_overflow(width, x->shape[1], &width)) return false;
    }
    if (row > 1 && width != shape->shape[1]) return false;
    shape->shape[1] = width;
    if (__builtin_add_overflow(shape->shape[0], first->shape[0], &shape->shape[0])) return false;
  }
  return next == call->input_count;
}

static mt_tensor *copied_into_grid(mt_context *cx, const mt_call *call, const mt_meta *shape) {
  mt_tensor *whole = new_tensor(cx, call->device, shape), *window = new_view(cx, whole);
  int64_t row = 0, column = 0;
  for (int i = 0; i < call->input_count && !failed(cx) && poll_interrupt(cx) == MT_OK; i++) {
    mt_tensor *x = call->inputs[i];
    window->meta = x->meta;
    window->offset = whole->offset + (row * shape->shape[1] + column) * (int64_t)mt_dtype_size(shape->dtype);
    copy_elements(cx, window, x);
    column += x->shape[1];
    if (column == shape->shape[1]) row += x->shape[0], column = 0;
  }
  return whole;
}

mt_tensor *compose_block(mt_context *cx, mt_call *call) {
  int64_t depth = ARG(call, depth).integer;
  if (depth < 0 || depth > MT_MAX_DIMS) return refuse(cx, "depth must be from 0 to %d", MT_MAX_DIMS);
  mt_meta grid;
  if (is_plain_grid(cx, call, &grid)) return copied_into_grid(cx, call, &grid);
  assembly a = {.call = call, .rank = (int)depth};
  for (int i = 0; i < call->input_count; i++) {
    if (call->inputs[i]->ndim > a.rank) a.rank = call->inputs[i]->ndim;
  }
  mt_tensor *whole = assembled(cx, &a, (int)depth);
  return depth == 0 ? CALL(cx, copy, whole) : as_dtype(cx, whole, call->dtype);
}

mt_tensor *compose_array_split(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  int axis = resolve_axis(cx, "axis", ARG(call, axis).integer, x->ndim);
  int64_t count = ARG(call, count).integer, start = 0;
  check_part_count(cx, count);
  mt_tensor **parts = tensor_list(cx, count);
  for (int64_t i = 0; i < count && !failed(cx) && poll_interrupt(cx) == MT_OK; i++) {
    int64_t length = dim_divide(cx, dim_add(cx, tensor_dim(x, axis), count - 1 - i), count);
    parts[i] = narrow(cx, x, axis, start, length);
    start = dim_add(cx, start, length);
  }
  return failed(cx) ? x : several(cx, call, (int)count, parts);
}
