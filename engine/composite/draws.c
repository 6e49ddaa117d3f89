/* The context's random stream: seeding it, and its plain draws. random.c has the distributions of mt.random. */
#include "composite/draws.h"

#include "ops/observer.h"
#include "ops/transfer.h"

mt_tensor *compose_seed(mt_context *cx, mt_call *call) {
  if (!call->device->is_meta) {
    cx->random_seed = (uint64_t)ARG(call, n).integer;
    cx->random_counter = 0;
    FOR_EACH_OBSERVER(cx, observer) observer->seeded = true;
  }
  return several(cx, call, 0, NULL);
}

mt_tensor *compose_rand(mt_context *cx, mt_call *call) {
  return drawn(
      cx, CALL_INTO(cx, call->out, random_uniform, ARG(call, shape), ARG(call, dtype), call->device, INTS(DRAW(cx))));
}

mt_tensor *compose_randn(mt_context *cx, mt_call *call) {
  return drawn(
      cx, CALL_INTO(cx, call->out, random_normal, ARG(call, shape), ARG(call, dtype), call->device, INTS(DRAW(cx))));
}

/* The bounds are tensors because an `int` parameter cannot hold the lowest integers. */
static int64_t read_bound(mt_context *cx, const char *name, mt_tensor *bound, mt_dtype dtype) {
  if (bound->ndim > 1 || !dims_match(cx, tensor_dim(bound, 0), 1, NULL)) {
    fail(cx, "%s must be one number, but has shape %s", name, SHAPE_TEXT(cx, bound));
  }

  if (failed(cx) || is_meta(bound)) return 0;
  mt_scalar value = read_element(cx, bound, 0);
  mt_element stored = {0};
  bool past_int64 = bound->dtype == MT_UINT64 && value.integer < 0;
  if ((past_int64 && dtype != MT_UINT64) || !scalar_store(dtype, &stored, value)) {
    fail(cx, "%s must be a whole number that %s can hold", name, dtype_name(dtype));
  }
  return scalar_load(dtype, &stored).integer;
}

mt_tensor *compose_randint(mt_context *cx, mt_call *call) {
  mt_dtype dtype = ARG(call, dtype).dtype;
  if (is_inexact(dtype)) return refuse(cx, "dtype must be an integer or bool, not %s", dtype_name(dtype));
  int64_t low = read_bound(cx, "low", ARG(call, low).tensor, dtype);
  int64_t high = read_bound(cx, "high", ARG(call, high).tensor, dtype);
  bool known = !is_meta(ARG(call, low).tensor) && !is_meta(ARG(call, high).tensor);
  if (known && (dtype == MT_UINT64 ? (uint64_t)low > (uint64_t)high : low > high)) {
    return refuse(cx, "low is %lld, which is above high, %lld", (long long)low, (long long)high);
  }
  uint64_t span = (uint64_t)high - (uint64_t)low;
  return drawn(cx, CALL_INTO(cx, call->out, random_integers, ARG(call, shape), dtype, known ? call->device : cx->meta,
                             INTS(DRAW(cx), HALVES(low), HALVES(span))));
}

mt_tensor *compose_randperm(mt_context *cx, mt_call *call) {
  int64_t n = ARG(call, n).integer;
  mt_dtype dtype = ARG(call, dtype).dtype;
  if (!dtype_in(dtype, MT_INTEGERS)) return refuse(cx, "dtype must be an integer, not %s", dtype_name(dtype));
  if (n > 0 && (uint64_t)n > dtype_max(dtype)) {
    return refuse(cx, "n is %lld, which %s cannot hold", (long long)n, dtype_name(dtype));
  }
  mt_device *shuffler = call->device->is_meta ? call->device : cx->cpu;
  mt_tensor *order = CALL(cx, random_permutation, INTS(n), MT_INT64, shuffler, INTS(DRAW(cx)));
  return drawn(cx, operand_as(cx, call, order, dtype));
}
