/* Norms, distances and condition numbers. */
#include "composite/matrices.h"
#include "composite/rearrange.h"

#include <math.h>
#include <string.h>

static mt_tensor *sizes_of(mt_context *cx, mt_tensor *x) {
  return with_copies(cx, CALL(cx, abs, without_copies(cx, x)), x);
}

static mt_tensor *largest(mt_context *cx, mt_tensor *x, mt_value axes, bool keepdims) {
  return CALL(cx, largest_magnitude, is_complex(x->dtype) ? sizes_of(cx, x) : x, axes, keepdims);
}

/* The magnitudes are divided by the one that dominates the sum, so that their powers stay in range. */
static mt_tensor *power_norm(mt_context *cx, mt_tensor *all, mt_value axes, bool keepdims, double p) {
  mt_tensor *sizes = without_copies(cx, all), *fixed = CALL(cx, detach, sizes);
  mt_tensor *scale = p > 0 ? largest(cx, fixed, axes, true)
                           : CALL(cx, negative, CALL(cx, supremum, CALL(cx, negative, fixed), axes, true));
  scale = CALL(cx, where, CALL(cx, logical_and, CALL(cx, isfinite, scale), scale), scale, 1);
  /* The gradient at a zero is zero, and not the power's infinite slope. */
  mt_tensor *ratios = CALL(cx, divide, CALL(cx, where, CALL(cx, equal, fixed, 0), 0, sizes), scale);
  mt_tensor *total = CALL(cx, sum, with_copies(cx, CALL(cx, pow, ratios, p), all), axes, NONE, keepdims);
  return CALL(cx, multiply, CALL(cx, pow, total, 1 / p), CALL(cx, sum, scale, axes, NONE, keepdims));
}

mt_tensor *compose_vector_norm(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  mt_value axes = ARG(call, axis);
  bool keepdims = ARG(call, keepdims).boolean;
  double p = ARG(call, ord).real;
  if (p == 2) return CALL(cx, euclidean_norm, x, axes, keepdims);
  if (isnan(p)) return refuse(cx, "ord must be a number, not NaN");
  if (p == INFINITY) return largest(cx, x, axes, keepdims);

  mt_tensor *sizes = sizes_of(cx, converted_once(cx, x, dtype_widened(call->dtype))), *norm;
  if (p == 0) {
    /* Through `sign`, the count stays on the tape, with a gradient of zero. */
    mt_tensor *ones = CALL(cx, sign, CALL(cx, nan_to_num, without_copies(cx, sizes), 1.0));
    norm = CALL(cx, sum, with_copies(cx, ones, sizes), axes, NONE, keepdims);
  } else if (p == 1) {
    norm = CALL(cx, sum, sizes, axes, NONE, keepdims);
  } else {
    norm = p == -INFINITY ? CALL(cx, min, sizes, axes, keepdims) : power_norm(cx, sizes, axes, keepdims, p);
  }
  return as_dtype(cx, norm, dtype_real(call->dtype));
}

static bool is_named(mt_value order, const char *name) {
  return order.kind == VALUE_STRING && strcmp(order.string, name) == 0;
}
static bool has_magnitude(mt_value order, double p) { return order.kind == VALUE_REAL && fabs(order.real) == p; }

static mt_tensor *matrix_norm(mt_context *cx, mt_tensor *x, const char *parameter, mt_value order) {
  if (!given(order) || is_named(order, "fro")) return CALL(cx, euclidean_norm, x, INTS(-2, -1));
  if (is_named(order, "nuc")) return CALL(cx, sum, CALL(cx, svdvals, x), -1);
  mt_tensor *candidates;
  if (has_magnitude(order, 2)) {
    candidates = CALL(cx, svdvals, x);
  } else if (has_magnitude(order, 1) || has_magnitude(order, INFINITY)) {
    candidates = CALL(cx, sum, sizes_of(cx, x), has_magnitude(order, 1) ? -2 : -1);
  } else {
    return refuse(cx, "%s must be \"fro\", \"nuc\", 1, 2, math.huge, or the negative of one of these numbers",
                  parameter);
  }
  if (order.real > 0) return largest(cx, candidates, value_int(-1), false);
  if (dim_at_most(cx, 1, tensor_dim(candidates, -1))) return CALL(cx, min, candidates, -1);
  return refuse(cx, "a negative %s asks for the smallest of nothing, since x is %s", parameter, SHAPE_TEXT(cx, x));
}

mt_tensor *compose_matrix_norm(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  if (!require_matrices(cx, "x", &x->meta)) return cx->error_tensor;
  mt_tensor *norm = matrix_norm(cx, converted_once(cx, x, dtype_widened(call->dtype)), "ord", ARG(call, ord));
  norm = as_dtype(cx, norm, dtype_real(call->dtype));
  return ARG(call, keepdims).boolean ? CALL(cx, expand_dims, norm, INTS(-2, -1)) : norm;
}

mt_tensor *compose_norm(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  mt_value order = ARG(call, ord), axes = ARG(call, axis), keepdims = ARG(call, keepdims);
  if (!given(order)) return CALL(cx, euclidean_norm, x, axes, keepdims);
  int count = given(axes) ? axes.count : x->ndim;
  if (count == 1 && order.kind == VALUE_STRING) {
    return refuse(cx, "ord must be a number for a vector, not \"%.40s\"", order.string);
  }
  if (count == 1) return CALL(cx, vector_norm, x, axes, keepdims, order);
  if (count != 2) return refuse(cx, "ord needs one axis for vectors or two for matrices, but there are %d", count);
  if (!given(axes)) return CALL(cx, matrix_norm, x, keepdims, order);
  resolve_axes(cx, "axis", 2, axes.ints, x->ndim);
  mt_tensor *norm = CALL(cx, matrix_norm, CALL(cx, moveaxis, x, axes, INTS(-2, -1)), false, order);
  return keepdims.boolean ? CALL(cx, expand_dims, norm, axes) : norm;
}

/* Points are subtracted, and not multiplied, so that close ones keep their digits far from the origin. */
static mt_tensor *distances(mt_context *cx, mt_tensor *a, mt_tensor *b, double p) {
  /* A few coordinates are summed faster across the points of b than one point at a time. */
  enum { SHORT_POINTS = 16 };
  bool is_across = dim_known(tensor_dim(b, -1)) && tensor_dim(b, -1) < SHORT_POINTS;
  b = CALL(cx, expand_dims, is_across ? CALL(cx, copy, CALL(cx, matrix_transpose, b)) : b, -3);
  mt_tensor *gaps = CALL(cx, subtract, is_across ? as_column(cx, a) : as_row(cx, a), b);
  return CALL(cx, vector_norm, gaps, is_across ? -2 : -1, false, p);
}

/* The same for a tile of pairs at a time, so that their differences stay in the cache. Each pair has `depth` of those.
 * The points of b are split first, and then those of a. */
static mt_tensor *tiled_distances(mt_context *cx, mt_tensor *a, mt_tensor *b, double p, int64_t depth) {
  enum { STRIP_ELEMENTS = 1 << 13, TILE_ELEMENTS = 1 << 16 };
  int64_t width = STRIP_ELEMENTS / depth + 1;
  bool splits_b = tensor_dim(b, -2) > width;
  int64_t rows = tensor_dim(splits_b ? b : a, -2);
  int64_t height = splits_b ? width : TILE_ELEMENTS / depth / tensor_dim(b, -2) + 1, count = (rows - 1) / height + 1;
  if (count == 1) return distances(cx, a, b, p);
  mt_tensor **tiles = tensor_list(cx, count);
  for (int64_t i = 0; i < count && !failed(cx) && poll_interrupt(cx) == MT_OK; i++) {
    size_t scope = scope_open(cx);
    mt_tensor *part = some_rows(cx, splits_b ? b : a, i * height, dim_min(cx, height, rows - i * height));
    tiles[i] =
        scope_close_with(cx, scope, splits_b ? tiled_distances(cx, a, part, p, depth) : distances(cx, part, b, p));
  }
  return CALL(cx, concat, value_tensors((int)count, tiles), splits_b ? -1 : -2);
}

/* The operands have been checked. */
static mt_tensor *all_distances(mt_context *cx, const mt_call *call, mt_tensor *a, mt_tensor *b, double p) {
  if (call->device->is_meta || meta_empty(&a->meta) || meta_empty(&b->meta)) return distances(cx, a, b, p);
  mt_meta row = a->meta;
  row.shape[row.ndim - 2] = 1;
  shape_broadcast(cx, &row, b->ndim, b->shape);
  return tiled_distances(cx, a, b, p, dim_max(cx, meta_size(cx, &row) / tensor_dim(b, -2), 1));
}

mt_tensor *compose_euclidean_distances(mt_context *cx, mt_call *call) {
  return all_distances(cx, call, ARG(call, x1).tensor, ARG(call, x2).tensor, 2);
}

mt_tensor *compose_cdist(mt_context *cx, mt_call *call) {
  mt_tensor *a = wide_operand(cx, call, ARG(call, x1)), *b = wide_operand(cx, call, ARG(call, x2));
  double p = ARG(call, p).real;
  if (!(p >= 0)) return refuse(cx, "p must be a number from 0, not %g", p);
  if (!require_matrices(cx, "x1", &a->meta) || !require_matrices(cx, "x2", &b->meta)) return cx->error_tensor;
  mt_meta row = a->meta;
  row.shape[row.ndim - 2] = 1;
  if (!dims_match(cx, tensor_dim(a, -1), tensor_dim(b, -1), NULL) || !shape_broadcast(cx, &row, b->ndim, b->shape)) {
    return refuse(cx, "x1 and x2 must have equally long rows and batches that broadcast, but they are %s and %s",
                  SHAPE_TEXT(cx, a), SHAPE_TEXT(cx, b));
  }
  mt_tensor *result = p == 2 ? CALL(cx, euclidean_distances, a, b) : all_distances(cx, call, a, b, p);
  return as_dtype(cx, result, dtype_real(call->dtype));
}

mt_tensor *compose_cond(mt_context *cx, mt_call *call) {
  mt_tensor *x = converted_once(cx, ARG(call, x).tensor, dtype_widened(call->dtype)), *size, *ratio;
  mt_value order = given(ARG(call, p)) ? ARG(call, p) : value_real(2);
  if (!require_matrices(cx, "x", &x->meta)) return cx->error_tensor;
  if (!dim_at_most(cx, 1, tensor_dim(x, -2)) || !dim_at_most(cx, 1, tensor_dim(x, -1))) {
    return refuse(cx, "an empty matrix has no condition number, and x is %s", SHAPE_TEXT(cx, x));
  }
  if (has_magnitude(order, 2)) {
    mt_tensor *values = CALL(cx, svdvals, x), *least = CALL(cx, min, values, -1);
    size = CALL(cx, max, values, -1);
    ratio = order.real > 0 ? CALL(cx, divide, size, least) : CALL(cx, divide, least, size);
  } else {
    size = matrix_norm(cx, x, "p", order);
    ratio = CALL(cx, multiply, size, matrix_norm(cx, CALL(cx, inverse, x, false), "p", order));
  }
  /* A NaN that did not come with the matrix means that it is singular. */
  mt_tensor *singular = CALL(cx, greater, CALL(cx, isnan, ratio), CALL(cx, isnan, size));
  return as_dtype(cx, CALL(cx, where, singular, (double)INFINITY, ratio), dtype_real(call->dtype));
}
