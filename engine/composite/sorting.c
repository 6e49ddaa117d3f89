/* Searching and sets, on top of the sorts. */
#include "composite/rearrange.h"
#include "composite/reductions.h"

/* The results are 0-D too, so they cannot hold fewer elements than one. */
static mt_tensor *top_of_scalar(mt_context *cx, mt_call *call, mt_tensor *x, int64_t k, bool largest) {
  if (!dims_match(cx, k, 1, NULL)) return refuse(cx, "k must be 1 for x of shape {}, not %s", dim_text(cx, k).text);
  mt_tensor *index = drop_axis(cx, CALL(cx, top_indices, as_vector(cx, x), 1, 1, largest), 0);
  return several(cx, call, 2, (mt_tensor *[]){CALL(cx, copy, x), index});
}

mt_tensor *compose_topk(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor;
  if (is_axis_of_scalar(ARG(call, axis).integer, x->ndim)) {
    return top_of_scalar(cx, call, x, ARG(call, k).integer, ARG(call, largest).boolean);
  }
  mt_tensor *indices = CALL(cx, top_indices, x, ARG(call, k), ARG(call, axis), ARG(call, largest));
  return several(cx, call, 2, (mt_tensor *[]){CALL(cx, gather, x, indices, ARG(call, axis)), indices});
}

/* A signed integer and a uint64 promote to float64, which cannot tell neighbours apart. So one operand is converted
 * to the 64-bit dtype of the other, and those of its elements that wrap are dealt with apart. */
static bool mixes_signs(const mt_call *call) {
  mt_dtype first = ARG(call, x1).tensor->dtype, second = ARG(call, x2).tensor->dtype;
  return call->dtype == MT_FLOAT64 && dtype_in(first, MT_INTEGERS) && dtype_in(second, MT_INTEGERS);
}

static mt_tensor *with_other_sign(mt_context *cx, mt_tensor *x) {
  return as_dtype(cx, x, x->dtype == MT_UINT64 ? MT_INT64 : MT_UINT64);
}

static mt_tensor *wraps_with_other_sign(mt_context *cx, mt_tensor *x) {
  return CALL(cx, less, as_dtype(cx, x, MT_INT64), 0);
}

mt_tensor *compose_searchsorted(mt_context *cx, mt_call *call) {
  mt_tensor *sorted = ARG(call, x1).tensor;
  if (given(ARG(call, sorter)) && sorted->ndim == 1) {
    mt_tensor *sorter = ARG(call, sorter).tensor;
    if (!shapes_match(cx, &sorted->meta, &sorter->meta)) {
      return refuse(cx, "sorter is %s, but x1 is %s", SHAPE_TEXT(cx, sorter), SHAPE_TEXT(cx, sorted));
    }
    sorted = CALL(cx, take, sorted, sorter);
  }
  mt_tensor *values = ARG(call, x2).tensor;
  bool right = ARG(call, side).integer == 1;
  if (!mixes_signs(call)) return CALL(cx, insertion_points, sorted, values, right);
  if (sorted->dtype != MT_UINT64) sorted = as_dtype(cx, sorted, MT_INT64);
  mt_tensor *places = CALL(cx, insertion_points, sorted, with_other_sign(cx, values), right);
  mt_value beyond = values->dtype == MT_UINT64 ? VALUE(CALL(cx, insertion_points, sorted, INT64_MAX, true)) : VALUE(1);
  return CALL(cx, where, wraps_with_other_sign(cx, values), beyond, places);
}

mt_tensor *compose_isin(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x1).tensor, *set = ARG(call, x2).tensor;
  if (is_complex(call->dtype)) {
    /* Complex numbers have no keys to search by, so each is replaced by its rank among all of them. */
    mt_tensor *parts[] = {x, set};
    for (int i = 0; i < 2; i++) parts[i] = as_vector(cx, operand_as(cx, call, parts[i], call->dtype));
    mt_tensor *ranks = result_at(cx, CALL_ALL(cx, unique_inverse, CALL(cx, concat, value_tensors(2, parts))), 1);
    set = narrow(cx, ranks, 0, tensor_size(x), tensor_size(set));
    x = CALL(cx, reshape, narrow(cx, ranks, 0, 0, tensor_size(x)), SHAPE_OF(x));
  }
  bool mixed = mixes_signs(call);
  mt_tensor *found = CALL(cx, membership, mixed ? with_other_sign(cx, x) : x, set);
  if (mixed) found = CALL(cx, where, wraps_with_other_sign(cx, x), (bool)false, found);
  return ARG(call, invert).boolean ? CALL(cx, logical_not, found) : found;
}

mt_tensor *compose_nonzero(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x).tensor, *rows[MT_MAX_DIMS];
  mt_tensor *mask = x->dtype == MT_BOOL ? x : CALL(cx, not_equal, x, 0);
  if (x->ndim == 1) return mask_positions(cx, mask);
  mt_tensor *places = CALL(cx, true_places, mask, CALL(cx, count_nonzero, mask));
  if (failed(cx)) return places;
  for (int axis = 0; axis < x->ndim; axis++) rows[axis] = slice_at(cx, places, 0, axis);
  return several(cx, call, x->ndim, rows);
}

enum { WITH_INDICES = 1, WITH_INVERSE = 2, WITH_COUNTS = 4 };

/* Sorted, equal elements stand in runs. Each NaN differs from all, and so is a run by itself. */
static mt_tensor *unique(mt_context *cx, mt_call *call, unsigned wanted) {
  mt_tensor *x = ARG(call, x).tensor, *flat = as_vector(cx, x), *results[4];
  mt_tensor *order = wanted & (WITH_INDICES | WITH_INVERSE) ? CALL(cx, argsort, flat) : NULL;
  mt_tensor *sorted = order != NULL ? CALL(cx, gather, flat, order, 1) : CALL(cx, sort, flat);
  int64_t n = tensor_dim(flat, 0);

  /* For each place, and for the one past the end, whether a run starts or the last has ended. */
  mt_tensor *changes = CALL(cx, not_equal, without_first(cx, sorted, 0), without_last(cx, sorted, 0));
  mt_tensor *yes = CALL(cx, ones, INTS(1), MT_BOOL, call->device);
  mt_tensor *boundary = CALL(cx, concat, TENSORS(yes, changes, narrow(cx, yes, 0, 0, dim_min(cx, n, 1))));
  mt_tensor *boundaries = mask_positions(cx, boundary), *starts = without_last(cx, boundaries, 0);

  int count = 0;
  results[count++] = CALL(cx, gather, sorted, starts, 1);
  if (wanted & WITH_INDICES) results[count++] = CALL(cx, gather, order, starts, 1);
  if (wanted & WITH_INVERSE) {
    mt_tensor *ranks = CALL(cx, cumulative_sum, narrow(cx, boundary, 0, 0, n));
    results[count++] = CALL(cx, reshape, CALL(cx, scatter, ranks, order, ranks, 1), SHAPE_OF(x));
  }
  if (wanted & WITH_COUNTS) results[count++] = CALL(cx, subtract, without_first(cx, boundaries, 0), starts);
  return count == 1 ? results[0] : several(cx, call, count, results);
}

mt_tensor *compose_unique_values(mt_context *cx, mt_call *call) { return unique(cx, call, 0); }
mt_tensor *compose_unique_counts(mt_context *cx, mt_call *call) { return unique(cx, call, WITH_COUNTS); }
mt_tensor *compose_unique_inverse(mt_context *cx, mt_call *call) { return unique(cx, call, WITH_INVERSE); }
mt_tensor *compose_unique_all(mt_context *cx, mt_call *call) {
  return unique(cx, call, WITH_INDICES | WITH_INVERSE | WITH_COUNTS);
}

static mt_tensor *where_true(mt_context *cx, mt_tensor *x, mt_tensor *mask) {
  return CALL(cx, gather, x, mask_positions(cx, mask), 1);
}

/* Unlike unique_values, it keeps only one NaN. */
static mt_tensor *as_set(mt_context *cx, mt_tensor *x) {
  mt_tensor *values = CALL(cx, unique_values, x);
  if (!is_inexact(values->dtype)) return values;
  return where_true(cx, values, CALL(cx, less_equal, CALL(cx, cumulative_sum, CALL(cx, isnan, values)), 1));
}

mt_tensor *compose_union1d(mt_context *cx, mt_call *call) {
  return as_set(cx, CALL(cx, append, ARG(call, x1), ARG(call, x2)));
}

mt_tensor *compose_intersect1d(mt_context *cx, mt_call *call) {
  mt_tensor *x = operand_as(cx, call, ARG(call, x1).tensor, call->dtype);
  mt_tensor *values = ARG(call, assume_unique).boolean ? CALL(cx, sort, as_vector(cx, x)) : CALL(cx, unique_values, x);
  return where_true(cx, values, CALL(cx, isin, values, ARG(call, x2)));
}

mt_tensor *compose_setdiff1d(mt_context *cx, mt_call *call) {
  mt_tensor *x = ARG(call, x1).tensor, *values = operand_as(cx, call, x, x->weak ? call->dtype : x->dtype);
  values = ARG(call, assume_unique).boolean ? as_vector(cx, values) : as_set(cx, values);
  return where_true(cx, values, CALL(cx, isin, values, ARG(call, x2), true));
}
