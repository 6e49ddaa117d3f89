/* Functions that repeat or shift their input's elements: roll, tile, repeat and pad. */
#include "composite/rearrange.h"
#include "ops/transfer.h"

static int64_t modulo(int64_t a, int64_t n) { return a % n < 0 ? a % n + n : a % n; }

/* x itself where nothing moves, as in all that follow. */
static mt_tensor *roll_axis(mt_context *cx, mt_tensor *x, int axis, mt_value shifts, int which) {
  int64_t n = tensor_dim(x, axis), shift = shifts.ints[shifts.count == 1 ? 0 : which];
  if (!dim_known(n) || !(shifts.literal || dim_known(shift)) || n == 0 || shift % n == 0) return x;
  int64_t tail = modulo(shift, n);
  return CALL(cx, concat, TENSORS(narrow(cx, x, axis, n - tail, tail), narrow(cx, x, axis, 0, n - tail)), AXIS(axis));
}

/* A result must not share its input's elements. */
static mt_tensor *apart_from(mt_context *cx, mt_tensor *result, const mt_tensor *x) {
  return result->storage == x->storage ? CALL(cx, copy, result) : result;
}

mt_tensor *compose_roll(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  mt_value shift = ARG(call, shift), axes = ARG(call, axis);
  int count = given(axes) ? axes.count : 1;
  if (shift.count != 1 && shift.count != count) {
    return refuse(cx, "shift must be one number%s, but has %d",
                  given(axes) ? ", or one for each axis" : " without an axis", shift.count);
  }
  if (!given(axes)) {
    mt_tensor *flat = roll_axis(cx, as_vector(cx, x), 0, shift, 0);
    return apart_from(cx, reshape_axes(cx, flat, 0, 1, x->ndim, x->shape), x);
  }
  mt_tensor *result = x;
  size_t scope = scope_open(cx);
  for (int i = 0; i < count && poll_interrupt(cx) == MT_OK; i++) {
    int axis = resolve_axis(cx, "axis", axes.ints[i], x->ndim);
    result = scope_close_with(cx, scope, roll_axis(cx, result, axis, shift, i));
  }
  return apart_from(cx, result, x);
}

/* Stretches an axis `count` times: by writing each block of the axes from `boundary` on that many times in a row. */
static mt_tensor *repeat_blocks(mt_context *cx, mt_tensor *x, int axis, int boundary, int64_t count) {
  if (count == 1 || failed(cx)) return x;
  mt_meta shape = x->meta;
  shape.shape[axis] = dim_multiply(cx, x->shape[axis], count);
  int64_t outer = dims_product(cx, boundary, x->shape),
          inner = dims_product(cx, x->ndim - boundary, x->shape + boundary);
  mt_tensor *blocks = CALL(cx, broadcast_to, CALL(cx, reshape, x, INTS(outer, 1, inner)), INTS(outer, count, inner));
  return CALL(cx, reshape, CALL(cx, copy, blocks), SHAPE_OF(&shape));
}

mt_tensor *compose_tile(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  mt_value repetitions = ARG(call, repetitions);
  mt_meta shape = x->meta;
  while (shape.ndim < repetitions.count && !failed(cx)) meta_insert(cx, &shape, 0, 1);
  mt_tensor *result = reshape_axes(cx, x, 0, x->ndim, shape.ndim, shape.shape);
  /* A count of 0 goes first, so that nothing is built only to be dropped. */
  for (int zeros = 1; zeros >= 0; zeros--) {
    for (int i = repetitions.count - 1, axis = shape.ndim - 1; i >= 0 && !failed(cx); i--, axis--) {
      if ((repetitions.ints[i] == 0) == zeros) result = repeat_blocks(cx, result, axis, axis, repetitions.ints[i]);
    }
  }
  return apart_from(cx, result, x);
}

/* Each position of a vector, as many times as it says, if that makes only a few; NULL if not, or for a wrong count. */
static mt_tensor *scanned_repeats(mt_context *cx, const mt_tensor *repeats) {
  if (!is_quick_to_scan(cx, repeats, MT_INT64) || check_readable(cx, repeats) != MT_OK) return NULL;
  const int64_t *counts = tensor_data(repeats);
  int64_t found[MAX_SCANNED], total = 0;
  for (int64_t i = 0; i < repeats->shape[0]; i++) {
    if (counts[i] < 0 || counts[i] > MAX_SCANNED - total) return NULL;
    for (int64_t j = 0; j < counts[i]; j++) found[total++] = i + 1;
  }
  return new_positions(cx, total, found);
}

static mt_tensor *repeat_each(mt_context *cx, mt_call *call, mt_tensor *x, int axis, mt_tensor *repeats) {
  int64_t n = tensor_dim(x, axis);
  if (!dtype_in(repeats->dtype, MT_INTEGERS) && !(repeats->weak && meta_empty(&repeats->meta))) {
    return refuse(cx, "repeats must be integers, not %s", dtype_name(repeats->dtype));
  }
  if (repeats->ndim > 1 || !dim_stretches(cx, tensor_dim(repeats, 0), n)) {
    return refuse(cx, "repeats must have one element or %s, but has shape %s", dim_text(cx, n).text,
                  SHAPE_TEXT(cx, repeats));
  }
  repeats = as_dtype(cx, repeats, MT_INT64);
  if (n == 0) CALL(cx, repeat_total, as_vector(cx, repeats));

  if (repeats->ndim == 0 || repeats->shape[0] != n) repeats = CALL(cx, broadcast_to, repeats, INTS(n));
  mt_tensor *positions = scanned_repeats(cx, repeats);
  if (positions == NULL) positions = CALL(cx, repeat_positions, repeats, CALL(cx, repeat_total, repeats));
  return take_positions(cx, on_device(cx, x, call->device), axis, 1, on_device(cx, positions, call->device));
}

mt_tensor *compose_repeat(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  mt_value repeats = ARG(call, repeats);
  bool flat = !given(ARG(call, axis));
  int axis = flat ? 0 : resolve_axis(cx, "axis", ARG(call, axis).integer, x->ndim);
  mt_tensor *source = flat ? as_vector(cx, x) : x;
  if (repeats.kind == VALUE_TENSOR) return repeat_each(cx, call, source, axis, repeats.tensor);
  if (!dim_at_most(cx, 0, repeats.integer)) {
    return refuse(cx, "repeats is %lld, but must not be negative", (long long)repeats.integer);
  }
  return apart_from(cx, repeat_blocks(cx, source, axis, axis + 1, repeats.integer), x);
}

typedef enum pad_mode {
  PAD_CONSTANT,
  PAD_EDGE,
  PAD_REFLECT,
  PAD_SYMMETRIC,
  PAD_WRAP,
  PAD_MAXIMUM,
  PAD_MINIMUM,
  PAD_MEAN,
  PAD_MEDIAN
} pad_mode;

/* Widths and constants both broadcast to {ndim, 2}: one for each side of each axis. */
static bool fits_sides(int64_t rows, int64_t columns, int ndim) {
  return (rows == 1 || rows == ndim) && (columns == 1 || columns == 2);
}

static void read_widths(mt_context *cx, mt_value widths, int ndim, int64_t sides[MT_MAX_DIMS][2]) {
  int64_t only = widths.integer;
  if (widths.kind == VALUE_INT) widths = value_ints(1, &only);
  int columns = widths.columns > 0 ? widths.columns : widths.count;
  int rows = widths.columns > 0 ? widths.count / columns : 1;
  if (!fits_sides(rows, columns, ndim)) {
    fail(cx, "widths must be a number, {before, after}, or a list of such pairs for each of the %d axes", ndim);
    return;
  }
  for (int i = 0; i < widths.count; i++) {
    if (!dim_at_most(cx, 0, widths.ints[i]))
      fail(cx, "widths must not be negative, but one is %lld", (long long)widths.ints[i]);
  }
  for (int axis = 0; axis < ndim; axis++) {
    for (int side = 0; side < 2; side++) {
      sides[axis][side] = widths.ints[(rows == 1 ? 0 : axis * columns) + (columns == 1 ? 0 : side)];
    }
  }
}

static mt_tensor *read_constants(mt_context *cx, mt_call *call, const mt_tensor *x) {
  mt_value values = ARG(call, constant_values);
  if (!given(values))
    return ARG(call, mode).integer == PAD_CONSTANT ? new_scalar(cx, x->dtype, scalar_bool(false)) : NULL;
  if (ARG(call, mode).integer != PAD_CONSTANT) return refuse(cx, "constant_values is only for the mode \"constant\"");
  mt_tensor *constants = values.tensor;
  if (constants->ndim > 2 || !fits_sides(tensor_dim(constants, -2), tensor_dim(constants, -1), x->ndim)) {
    return refuse(cx, "constant_values must broadcast to {%d, 2}, but has shape %s", x->ndim,
                  SHAPE_TEXT(cx, constants));
  }
  constants = storable(cx, constants, x->dtype);
  if (constants->ndim == 0) return constants;
  return CALL(cx, broadcast_to, on_device(cx, constants, call->device), INTS(x->ndim, 2));
}

/* Of a copy, since a gradient may need these values and the tensor around them is still being written. */
static mt_tensor *statistic(mt_context *cx, mt_tensor *inside, int axis, pad_mode mode) {
  mt_tensor *x = CALL(cx, copy, inside);
  if (mode == PAD_MAXIMUM) return CALL(cx, max, x, AXIS(axis), true);
  if (mode == PAD_MINIMUM) return CALL(cx, min, x, AXIS(axis), true);
  mt_tensor *middle = mode == PAD_MEAN ? CALL(cx, mean, x, AXIS(axis), true) : CALL(cx, median, x, AXIS(axis), true);
  return dtype_in(x->dtype, MT_INTEGERS) ? CALL(cx, astype, CALL(cx, round, middle), x->dtype)
                                         : as_dtype(cx, middle, x->dtype);
}

/* What belongs in the `width` places from `first`, counted from the start of `inside`, which they lie outside. */
static mt_tensor *continuation(mt_context *cx, mt_tensor *inside, int axis, int64_t first, int64_t width,
                               pad_mode mode) {
  if (mode >= PAD_MAXIMUM) return statistic(cx, inside, axis, mode);
  int64_t n = tensor_dim(inside, axis);
  if (mode == PAD_EDGE || n == 1) return narrow(cx, inside, axis, first < 0 ? 0 : n - 1, 1);
  int64_t period = mode == PAD_WRAP ? n : mode == PAD_REFLECT ? 2 * n - 2 : 2 * n;
  mt_tensor *offsets =
      CALL(cx, remainder, CALL(cx, arange, first, first + width, 1, NONE, tensor_device(inside)), period);
  if (mode != PAD_WRAP) {
    offsets = CALL(cx, minimum, offsets, CALL(cx, subtract, mode == PAD_REFLECT ? period : period - 1, offsets));
  }
  return take_positions(cx, inside, axis, 1, CALL(cx, add, offsets, 1));
}

mt_tensor *compose_pad(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  pad_mode mode = (pad_mode)ARG(call, mode).integer;
  int64_t widths[MT_MAX_DIMS][2] = {{0}};
  read_widths(cx, ARG(call, widths), x->ndim, widths);
  mt_tensor *constants = read_constants(cx, call, x);
  if (is_complex(x->dtype) && mode >= PAD_MAXIMUM && mode != PAD_MEAN) {
    fail(cx, "this mode needs an order, which the complex numbers of x lack");
  }
  mt_meta shape = x->meta;
  for (int axis = 0; axis < x->ndim; axis++) {
    int64_t added = dim_add(cx, widths[axis][0], widths[axis][1]);
    if (mode != PAD_CONSTANT && added != 0 && !dim_at_most(cx, 1, x->shape[axis])) {
      fail(cx, "axis %d has no elements to continue, so only the mode \"constant\" can pad it", axis + 1);
    }
    shape.shape[axis] = dim_add(cx, x->shape[axis], added);
  }

  /* Axes are padded in order, so the corners belong to the last. frames[n] is what the first n have filled. */
  mt_tensor *frames[MT_MAX_DIMS + 1];
  mt_tensor *result = frames[x->ndim] = new_tensor(cx, call->device, &shape);
  for (int axis = x->ndim - 1; axis >= 0; axis--) {
    frames[axis] = narrow(cx, frames[axis + 1], axis, widths[axis][0], x->shape[axis]);
  }
  CALL(cx, assign, frames[0], x);
  if (!meta_known(&shape) || meta_empty(&shape)) return result;
  for (int axis = 0; axis < x->ndim; axis++) {
    for (int side = 0; side < 2 && !failed(cx); side++) {
      int64_t width = widths[axis][side], first = side == 0 ? -width : x->shape[axis];
      if (width == 0) continue;
      mt_tensor *border = constants;
      if (mode != PAD_CONSTANT) border = continuation(cx, frames[axis], axis, first, width, mode);
      if (mode == PAD_CONSTANT && constants->ndim > 0) border = slice_at(cx, slice_at(cx, constants, 0, axis), 0, side);
      CALL(cx, assign, narrow(cx, frames[axis + 1], axis, first + widths[axis][0], width), border);
    }
  }
  return result;
}
