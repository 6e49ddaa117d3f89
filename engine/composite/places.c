/* Functions that give indices, or count by them. */
#include "composite/networks.h"
#include "ops/transfer.h"
#include "scalar/requirements.h"

static mt_tensor *truth_of(mt_context *cx, mt_tensor *x) { return x->dtype == MT_BOOL ? x : CALL(cx, not_equal, x, 0); }

mt_tensor *compose_argwhere(mt_context *cx, mt_call *call) {
  mt_tensor *mask = truth_of(cx, ARG(call, x).tensor);
  mt_tensor *places = CALL(cx, true_places, with_rank(cx, mask, 1), CALL(cx, count_nonzero, mask));
  return CALL(cx, matrix_transpose, narrow(cx, places, 0, 0, mask->ndim));
}

mt_tensor *compose_flatnonzero(mt_context *cx, mt_call *call) {
  return mask_positions(cx, truth_of(cx, ARG(call, x).tensor));
}

/* The words of `order` and of `mode`, as the rows list them. */
enum { ROW_MAJOR, COLUMN_MAJOR };
enum { OUTSIDE_RAISES, OUTSIDE_WRAPS, OUTSIDE_CLIPS };

/* The dimension at a place in the call's order, which goes from the slowest to the fastest. */
static int dimension_at(const mt_call *call, int place, int count) {
  return ARG(call, order).integer == COLUMN_MAJOR ? count - 1 - place : place;
}

/* Indices, brought within 1 to `size` if the call's mode says so. Booleans are left for the check to refuse. */
static mt_tensor *brought_within(mt_context *cx, const mt_call *call, mt_tensor *indices, int64_t size) {
  int64_t mode = ARG(call, mode).integer;
  if (mode == OUTSIDE_RAISES || size == 0 || indices->dtype == MT_BOOL) return indices;
  if (is_inexact(indices->dtype)) indices = CALL(cx, whole_indices, indices);
  if (indices->dtype != MT_UINT64) indices = as_dtype(cx, indices, MT_INT64);
  if (mode == OUTSIDE_CLIPS) return CALL(cx, minimum, CALL(cx, maximum, indices, 1), size);
  mt_tensor *rest = CALL(cx, remainder, indices, size);
  return CALL(cx, where, CALL(cx, equal, rest, 0), size, rest);
}

mt_tensor *compose_unravel_index(mt_context *cx, mt_call *call) {
  mt_value shape = ARG(call, shape);
  int64_t size = dims_product(cx, shape.count, shape.ints);
  mt_tensor *rest = CALL(cx, subtract, checked_positions(cx, call->device, ARG(call, indices).tensor, size), 1);
  mt_tensor *indices[MT_MAX_DIMS];
  for (int place = shape.count - 1; place > 0; place--) {
    int d = dimension_at(call, place, shape.count);
    mt_tensor *quotient = CALL(cx, floor_divide, rest, shape.ints[d]);
    indices[d] = CALL(cx, subtract, CALL(cx, add, rest, 1), CALL(cx, multiply, quotient, shape.ints[d]));
    rest = quotient;
  }
  if (shape.count > 0) indices[dimension_at(call, 0, shape.count)] = CALL(cx, add, rest, 1);
  return several(cx, call, shape.count, indices);
}

mt_tensor *compose_ravel_multi_index(mt_context *cx, mt_call *call) {
  mt_value indices = ARG(call, multi_index), dims = ARG(call, dims);
  if (indices.count != dims.count) {
    return refuse(cx, "multi_index must have an entry for each of the %d sizes in dims, but has %d", dims.count,
                  indices.count);
  }
  dims_product(cx, dims.count, dims.ints); /* which fails if an index could overflow */
  mt_tensor *flat = CALL(cx, ones, value_ints(0, NULL), MT_INT64, call->device);
  for (int place = 0; place < dims.count; place++) {
    int d = dimension_at(call, place, dims.count);
    mt_tensor *within = brought_within(cx, call, indices.tensors[d], dims.ints[d]);
    mt_tensor *positions = checked_positions(cx, call->device, within, dims.ints[d]);
    flat = CALL(cx, add, CALL(cx, multiply, CALL(cx, subtract, flat, 1), dims.ints[d]), positions);
  }
  return flat;
}

/* How many elements of a matrix lie on diagonal k or below it. */
static int64_t lower_count(mt_context *cx, int64_t rows, int64_t columns, int64_t k) {
  if (!dim_known(rows) || !dim_known(columns) || !dim_known(k)) return DIM_UNKNOWN;
  if (k >= columns || columns == 0) return dim_multiply(cx, rows, columns);
  if (k < -rows) return 0;
  /* Rows that the diagonal has not reached hold none, those that it crosses one more each, and the others all. */
  int64_t first = k < 0 ? -k : 0, shortest = first + k + 1;
  int64_t crossed = dim_min(cx, rows - first, columns - shortest + 1), full = rows - first - crossed;
  int64_t growth = dim_multiply(cx, crossed, crossed - 1) / 2;
  return dim_add(cx, dim_add(cx, dim_multiply(cx, crossed, shortest), growth), dim_multiply(cx, full, columns));
}

/* The count is worked out, and not read from the mask, so that meta tensors and programs know it. */
static mt_tensor *triangle_indices(mt_context *cx, mt_call *call, bool upper) {
  int64_t rows = ARG(call, n).integer, columns = given(ARG(call, m)) ? ARG(call, m).integer : rows;
  int64_t k = ARG(call, k).integer;
  mt_tensor *all = CALL(cx, ones, INTS(rows, columns), MT_BOOL, call->device);
  mt_tensor *mask = call_op(cx, upper ? OP_triu : OP_tril, NULL, ARGUMENTS(all, k));
  if (failed(cx)) return mask;
  /* An upper triangle is the lower one of the transpose. */
  int64_t mirrored = dim_known(k) ? -dim_min(cx, k, INT64_MAX / 2) : k;
  int64_t count = upper ? lower_count(cx, columns, rows, mirrored) : lower_count(cx, rows, columns, k);
  mt_tensor *places = CALL(cx, true_places, mask, count);
  return several(cx, call, 2, (mt_tensor *[]){slice_at(cx, places, 0, 0), slice_at(cx, places, 0, 1)});
}

mt_tensor *compose_triu_indices(mt_context *cx, mt_call *call) { return triangle_indices(cx, call, true); }
mt_tensor *compose_tril_indices(mt_context *cx, mt_call *call) { return triangle_indices(cx, call, false); }

mt_tensor *compose_digitize(mt_context *cx, mt_call *call) {
  mt_tensor *bins = ARG(call, bins).tensor;
  if (bins->ndim != 1) return refuse(cx, "bins must be a vector, but has shape %s", SHAPE_TEXT(cx, bins));
  if (bins->weak) bins = as_dtype(cx, bins, call->dtype);
  mt_tensor *earlier = without_last(cx, bins, 0), *later = without_first(cx, bins, 0);
  mt_tensor *falls = CALL(cx, any, CALL(cx, less, later, earlier));
  mt_tensor *turns = CALL(cx, logical_and, falls, CALL(cx, greater, later, earlier));
  falls = CALL(cx, logical_and, falls, required(cx, CALL(cx, logical_not, turns), REQUIRE_MONOTONIC_BINS));
  mt_tensor *rising = CALL(cx, where, falls, CALL(cx, flip, bins), bins);
  mt_tensor *places = CALL(cx, searchsorted, rising, ARG(call, x), ARG(call, right).boolean ? "left" : "right");
  return CALL(cx, where, falls, CALL(cx, subtract, dim_add(cx, tensor_dim(bins, 0), 2), places), places);
}

/* The counts of a few small labels; NULL for any others. */
static mt_tensor *scanned_counts(mt_context *cx, const mt_tensor *x, int64_t length) {
  if (!is_quick_to_scan(cx, x, MT_INT64) || length < 0 || check_readable(cx, x) != MT_OK) return NULL;
  const int64_t *labels = tensor_data(x);
  for (int64_t i = 0; i < x->shape[0]; i++) {
    if (labels[i] < 1) return NULL;
    if (labels[i] > length) length = labels[i];
  }
  if (length > MAX_SCANNED) return NULL;
  mt_tensor *counts = scope_adopt(cx, tensor_new(cx, cx->cpu, MT_INT64, 1, &length));
  if (failed(cx)) return counts;
  int64_t *totals = tensor_data(counts);
  for (int64_t i = 0; i < length; i++) totals[i] = 0;
  for (int64_t i = 0; i < x->shape[0]; i++) totals[labels[i] - 1]++;
  return counts;
}

mt_tensor *compose_bincount(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  if (x->ndim != 1) return refuse(cx, "x must be a vector, but has shape %s", SHAPE_TEXT(cx, x));
  if (x->dtype == MT_BOOL || is_complex(x->dtype))
    return refuse(cx, "x must be integers, not %s", dtype_name(x->dtype));
  bool is_plain = !given(ARG(call, weights)) && call->device == cx->cpu;
  mt_tensor *counts = is_plain ? scanned_counts(cx, x, ARG(call, minlength).integer) : NULL;
  if (counts != NULL) return counts;
  mt_tensor *terms = new_scalar(cx, MT_INT64, scalar_integer(1));
  if (given(ARG(call, weights))) {
    terms = ARG(call, weights).tensor;
    if (!shapes_match(cx, &x->meta, &terms->meta)) {
      return refuse(cx, "weights is %s, but x is %s", SHAPE_TEXT(cx, terms), SHAPE_TEXT(cx, x));
    }
    terms = as_dtype(cx, terms, dtype_promote(terms->dtype, MT_FLOAT64));
  }
  x = on_device(cx, is_inexact(x->dtype) ? CALL(cx, whole_indices, x) : x, call->device);
  mt_tensor *labels = checked_labels(cx, call, x, INT64_MAX, NONE);
  bool may_be_empty = is_meta(labels) || meta_empty(&labels->meta);
  mt_tensor *largest = CALL(cx, max, may_be_empty ? CALL(cx, append, labels, 0) : labels);
  mt_tensor *length = CALL(cx, maximum, largest, ARG(call, minlength));
  mt_tensor *totals = CALL(cx, broadcast_to, CALL(cx, zeros, INTS(1), terms->dtype, call->device), length);
  return CALL(cx, scatter_sum, totals, labels, CALL(cx, broadcast_to, terms, SHAPE_OF(x)), 1);
}
