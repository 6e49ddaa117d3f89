/* Resizing signals, images and volumes, one axis at a time. */
#include "composite/reductions.h"
#include "composite/sliding.h"
#include "ops/transfer.h"

#define MAX_RESIZED_AXES 3
/* The slope of the cubic kernel one element away from its centre, as in PyTorch and OpenCV. */
#define CUBIC_SLOPE (-0.75)

typedef enum interpolation { NEAREST, LINEAR, BILINEAR, BICUBIC } interpolation;

typedef struct resizing {
  int axis;
  int64_t from, to;
  double factor; /* 0 if the size was given */
} resizing;

static void check_mode(mt_context *cx, const mt_tensor *x, interpolation mode, bool align_corners) {
  static const char *const names[] = {"nearest", "linear", "bilinear", "bicubic"};
  static const char *const planes[] = {"one to three more", "length", "height, width", "height, width"};
  int axes = x->ndim - 2;
  if (mode == NEAREST ? axes < 1 || axes > MAX_RESIZED_AXES : axes != (mode == LINEAR ? 1 : 2)) {
    fail(cx, "the mode \"%s\" needs an x of {batch, channels, %s}, but its shape is %s", names[mode], planes[mode],
         SHAPE_TEXT(cx, x));
  }
  if (mode == NEAREST && align_corners) fail(cx, "align_corners is not for the mode \"nearest\"");
}

static void scale_length(mt_context *cx, resizing *r, mt_tensor *factors) {
  r->to = DIM_UNKNOWN;
  if (is_meta(factors)) return;
  mt_scalar factor = read_element(cx, factors, tensor_size(factors) == 1 ? 0 : (r->axis - 2) * factors->strides[0]);
  r->factor = factor.kind == KIND_FLOAT ? factor.re : (double)factor.integer;
  if (!(r->factor > 0 && r->factor <= INT32_MAX)) {
    fail(cx, "scale_factor must be above 0 and at most %d, not %g", INT32_MAX, r->factor);
  } else if (r->factor == floor(r->factor)) {
    r->to = dim_multiply(cx, r->from, (int64_t)r->factor);
  } else if (dim_known(r->from)) {
    r->to = (int64_t)fmin((double)r->from * r->factor, 0x1p62);
  }
}

static resizing read_resizing(mt_context *cx, const mt_call *call, int axis) {
  const mt_tensor *x = ARG(call, x).tensor;
  mt_value size = ARG(call, size), factors = ARG(call, scale_factor);
  resizing r = {.axis = axis, .from = x->shape[axis]};
  int64_t count = given(size) ? size.count : tensor_size(factors.tensor);
  bool are_numbers = given(size) || (factors.tensor->ndim <= 1 && dtype_in(factors.tensor->dtype, MT_REALS));
  if (!are_numbers || (count != 1 && !dims_match(cx, count, x->ndim - 2, NULL))) {
    fail(cx, "%s must be one number, or one for each dimension after the channels of x, of shape %s",
         given(size) ? "size" : "scale_factor", SHAPE_TEXT(cx, x));
  } else if (given(size)) {
    r.to = size.ints[count == 1 ? 0 : axis - 2];
  } else {
    scale_length(cx, &r, factors.tensor);
  }
  if (!failed(cx) && (!dim_at_most(cx, 1, r.from) || !dim_at_most(cx, 1, r.to))) {
    fail(cx, "dimension %d of x would go from %s elements to %s, but both must be at least 1", axis + 1,
         dim_text(cx, r.from).text, dim_text(cx, r.to).text);
  }
  return r;
}

/* How many of the input's elements one of the result's spans, as a 0-D float64. */
static mt_tensor *spacing(mt_context *cx, const resizing *r, bool align_corners) {
  if (r->factor != 0 && !align_corners) return new_scalar(cx, MT_FLOAT64, scalar_real(1 / r->factor));
  int64_t from = dim_subtract(cx, r->from, align_corners), to = dim_max(cx, dim_subtract(cx, r->to, align_corners), 1);
  return CALL(cx, divide, dim_as_tensor(cx, from, MT_FLOAT64), dim_as_tensor(cx, to, MT_FLOAT64));
}

/* The elements at whole offsets, or the nearest that x has. */
static mt_tensor *elements_at(mt_context *cx, mt_tensor *x, const resizing *r, mt_tensor *offsets) {
  offsets = CALL(cx, clip, offsets, 0, dim_as_tensor(cx, dim_subtract(cx, r->from, 1), MT_FLOAT64));
  return take_positions(cx, x, r->axis, 1, CALL(cx, add, as_dtype(cx, offsets, MT_INT64), 1));
}

static mt_tensor *counting(mt_context *cx, const mt_tensor *x, const resizing *r) {
  return as_dtype(cx, CALL(cx, arange, 0, r->to, 1, MT_INT64, tensor_device(x)), MT_FLOAT64);
}

/* PyTorch finds the offsets in float32, whose rounding decides those that should be whole numbers. Its trained networks
 * count on the same choice, so it is made here too, for the lengths that float32 can count. */
static mt_tensor *resize_nearest(mt_context *cx, mt_tensor *x, const resizing *r) {
  mt_dtype dtype = r->from <= (1 << 22) && r->to <= (1 << 22) ? MT_FLOAT32 : MT_FLOAT64;
  mt_tensor *offsets =
      CALL(cx, multiply, as_dtype(cx, counting(cx, x, r), dtype), as_dtype(cx, spacing(cx, r, false), dtype));
  return elements_at(cx, x, r, CALL(cx, floor, offsets));
}

/* The weight of an element at a distance of up to 1, or from 1 to 2 if it is `far`. */
static mt_tensor *cubic_weight(mt_context *cx, mt_tensor *distance, bool far) {
  static const double polynomials[2][4] = {{CUBIC_SLOPE + 2, -(CUBIC_SLOPE + 3), 0, 1},
                                           {CUBIC_SLOPE, -5 * CUBIC_SLOPE, 8 * CUBIC_SLOPE, -4 * CUBIC_SLOPE}};
  mt_tensor *weight = new_scalar(cx, MT_FLOAT64, scalar_real(polynomials[far][0]));
  for (int i = 1; i < 4; i++) weight = CALL(cx, add, CALL(cx, multiply, weight, distance), polynomials[far][i]);
  return weight;
}

static mt_tensor *resize_smoothly(mt_context *cx, mt_tensor *x, const resizing *r, bool cubic, bool align_corners) {
  double centre = align_corners ? 0 : 0.5;
  mt_tensor *points = CALL(cx, multiply, CALL(cx, add, counting(cx, x, r), centre), spacing(cx, r, align_corners));
  points = CALL(cx, subtract, points, centre);
  if (!cubic) points = CALL(cx, maximum, points, 0);
  mt_tensor *before = CALL(cx, floor, points), *fraction = CALL(cx, subtract, points, before), *sum = NULL;
  size_t scope = scope_open(cx);
  for (int neighbour = cubic ? -1 : 0; neighbour <= (cubic ? 2 : 1); neighbour++) {
    mt_tensor *distance = CALL(cx, abs, CALL(cx, subtract, fraction, neighbour));
    mt_tensor *weight =
        cubic ? cubic_weight(cx, distance, neighbour < 0 || neighbour > 1) : CALL(cx, subtract, 1, distance);
    weight = along_axis(cx, as_dtype(cx, weight, x->dtype), r->axis, x->ndim);
    mt_tensor *term = CALL(cx, multiply, elements_at(cx, x, r, CALL(cx, add, before, neighbour)), weight);
    sum = scope_close_with(cx, scope, sum == NULL ? term : CALL(cx, add, sum, term));
  }
  return sum;
}

mt_tensor *compose_interpolate(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  interpolation mode = (interpolation)ARG(call, mode).integer;
  bool align_corners = ARG(call, align_corners).boolean;
  check_mode(cx, x, mode, align_corners);
  if (given(ARG(call, size)) == given(ARG(call, scale_factor))) fail(cx, "give either size or scale_factor");
  mt_dtype dtype = mode == NEAREST ? x->dtype : dtype_inexact(x->dtype);
  x = on_device(cx, mode == NEAREST ? x : widened(cx, x), call->device);
  for (int axis = x->ndim - 1; axis >= 2 && !failed(cx); axis--) {
    resizing r = read_resizing(cx, call, axis);
    /* As in PyTorch's images, a factor too small to change the length does nothing, unless the mode is bicubic. */
    if (r.to == r.from && mode != BICUBIC) continue;
    x = mode == NEAREST ? resize_nearest(cx, x, &r) : resize_smoothly(cx, x, &r, mode == BICUBIC, align_corners);
  }
  return x == ARG(call, x).tensor ? CALL(cx, copy, x) : as_dtype(cx, x, dtype);
}
