/* The context's stack of temporaries. What a call makes is left on it, and is released when the enclosing scope
 * closes, so composites and gradient rules neither count references nor clean up after an error. */
#ifndef MT_CORE_SCOPE_H
#define MT_CORE_SCOPE_H

#include "core/tensor.h"

typedef struct mt_scope_entry {
  void *pointer;
  size_t bytes; /* 0 for a tensor */
} mt_scope_entry;

/* The results of a call: `count` tensors that stand on the stack from `first`. There are none after an error. */
typedef struct mt_results {
  size_t first;
  int count;
} mt_results;

static inline size_t scope_open(const mt_context *cx) { return cx->scope_size; }
void scope_close(mt_context *cx, size_t scope);
/* Closes it except for the top `count` entries, which move down. */
mt_results scope_close_keeping(mt_context *cx, size_t scope, int count);
/* Closes it except for one tensor: for loops whose temporaries should not pile up. */
mt_tensor *scope_close_with(mt_context *cx, size_t scope, mt_tensor *kept);

/* Takes over a reference, which may be NULL after a failure. Like all that follow, it never returns NULL: once the
 * context has failed it returns the error tensor, a 0-D meta tensor that is safe to read and to pass on. */
mt_tensor *scope_adopt(mt_context *cx, mt_tensor *owned);
static inline mt_tensor *result_at(mt_context *cx, mt_results results, int index) {
  return index < results.count ? cx->scope[results.first + (size_t)index].pointer : cx->error_tensor;
}
/* A row-major tensor with its elements unset. */
mt_tensor *new_tensor(mt_context *cx, mt_device *device, const mt_meta *meta);
/* A 0-D tensor on the CPU. It is an error if the dtype cannot hold the value. */
mt_tensor *new_scalar(mt_context *cx, mt_dtype dtype, mt_scalar value);
/* The error for a value that scalar_store refused. */
mt_status fail_to_hold(mt_context *cx, mt_dtype dtype, mt_scalar value);
/* An alias whose shape, strides and offset the caller goes on to set. Check failed(cx) before changing it. */
mt_tensor *new_view(mt_context *cx, const mt_tensor *base);
/* `return refuse(cx, "...")` ends a composite with an error in its arguments. */
#define refuse(cx, ...) (fail(cx, __VA_ARGS__), (cx)->error_tensor)

/* Host memory that lasts as long as the scope. This one does give NULL, with the context failed. */
void *scope_allocate(mt_context *cx, uint64_t count, uint64_t item_size);

#endif
