#include "core/scope.h"

#include <inttypes.h>

static void release_entry(mt_context *cx, mt_scope_entry entry) {
  if (entry.bytes == 0) {
    tensor_release(entry.pointer);
  } else {
    host_release(cx, entry.pointer, entry.bytes);
  }
}

static bool push(mt_context *cx, mt_scope_entry entry) {
  if (cx->scope_size == cx->scope_capacity &&
      !host_reserve(cx, &cx->scope, &cx->scope_capacity, cx->scope_size + 64, sizeof entry)) {
    release_entry(cx, entry);
    return false;
  }
  cx->scope[cx->scope_size++] = entry;
  return true;
}

void scope_close(mt_context *cx, size_t scope) {
  while (cx->scope_size > scope) release_entry(cx, cx->scope[--cx->scope_size]);
}

mt_results scope_close_keeping(mt_context *cx, size_t scope, int count) {
  size_t kept = cx->scope_size - (size_t)count;
  for (size_t i = 0; i < (size_t)count && kept > scope; i++) {
    mt_scope_entry replaced = cx->scope[scope + i];
    cx->scope[scope + i] = cx->scope[kept + i];
    cx->scope[kept + i] = replaced;
  }
  scope_close(cx, scope + (size_t)count);
  return (mt_results){scope, count};
}

mt_tensor *scope_close_with(mt_context *cx, size_t scope, mt_tensor *kept) {
  tensor_retain(kept);
  scope_close(cx, scope);
  return scope_adopt(cx, kept);
}

mt_tensor *scope_adopt(mt_context *cx, mt_tensor *owned) {
  if (failed(cx)) {
    tensor_release(owned);
    return cx->error_tensor;
  }
  return push(cx, (mt_scope_entry){owned, 0}) ? owned : cx->error_tensor;
}

mt_tensor *new_tensor(mt_context *cx, mt_device *device, const mt_meta *meta) {
  return scope_adopt(cx, tensor_new(cx, device, meta->dtype, meta->ndim, meta->shape));
}

mt_status fail_to_hold(mt_context *cx, mt_dtype dtype, mt_scalar value) {
  const char *name = dtype_name(dtype);
  if (value.kind <= KIND_INTEGER) return fail(cx, "%s cannot hold the number %" PRId64, name, value.integer);
  if (value.im != 0) return fail(cx, "%s cannot hold a complex number", name);
  return fail(cx, "%s cannot hold the number %.17g (astype converts with loss)", name, value.re);
}

mt_tensor *new_scalar(mt_context *cx, mt_dtype dtype, mt_scalar value) {
  mt_tensor *x = scope_adopt(cx, tensor_new(cx, cx->cpu, dtype, 0, NULL));
  if (failed(cx)) return x;
  x->storage->literal = true;
  if (!scalar_store(dtype, tensor_data(x), value)) fail_to_hold(cx, dtype, value);
  return failed(cx) ? cx->error_tensor : x;
}

mt_tensor *new_view(mt_context *cx, const mt_tensor *base) {
  return failed(cx) ? cx->error_tensor : scope_adopt(cx, tensor_alias(cx, base));
}

void *scope_allocate(mt_context *cx, uint64_t count, uint64_t item_size) {
  uint64_t bytes = 0;
  if (__builtin_mul_overflow(count, item_size, &bytes)) bytes = UINT64_MAX;
  if (bytes == 0) bytes = 1;
  void *memory = failed(cx) ? NULL : host_allocate(cx, bytes);
  return memory != NULL && push(cx, (mt_scope_entry){memory, (size_t)bytes}) ? memory : NULL;
}
