/* A small tensor's dtype, shape and strides in one number, by which the launch cache knows an operand. */
#ifndef MT_OPS_LAYOUT_KEY_H
#define MT_OPS_LAYOUT_KEY_H

#include "ops/services.h"

/* 0 for a tensor that does not fit. */
typedef uint64_t mt_layout_key;
#define KEY_DIMS 3
/* For numbers that stand for tensors. */
#define KEY_OF_INTEGER UINT64_C(1)
#define KEY_OF_FLOAT UINT64_C(2)

mt_layout_key layout_key(mt_dtype dtype, int ndim, const int64_t *shape, const int64_t *strides);
static inline mt_dtype key_dtype(mt_layout_key key) { return (mt_dtype)(key >> 4 & 15); }
static inline int key_ndim(mt_layout_key key) { return (int)(key >> 8 & 3); }
static inline int64_t key_size(mt_layout_key key, int axis) { return (int64_t)(key >> (16 + 16 * axis) & 255); }
static inline int64_t key_stride(mt_layout_key key, int axis) {
  return (int64_t)((key >> (24 + 16 * axis) & 255) ^ 128) - 128;
}
/* The key of x[i], and of a matrix's transpose. */
static inline mt_layout_key key_of_row(mt_layout_key key) { return ((key & 0xffff) - (1 << 8)) | (key >> 32 << 16); }
static inline mt_layout_key key_of_transpose(mt_layout_key key) {
  return (key & 0xffff) | (key >> 32 << 16) | (key >> 16 & 0xffff) << 32;
}

/* The key of a tensor that cached launches may read: on the CPU, and of no concern to the host. */
static inline mt_layout_key key_apart_from_tape(const mt_tensor *x) {
  const mt_storage *storage = x->storage;
  if (storage->revoked || storage->misaligned || storage->device != x->context->cpu) return 0;
  return layout_key(x->dtype, x->ndim, x->shape, x->strides);
}

/* The same, for one that is of no concern to the tape either. */
static inline mt_layout_key tensor_key(const mt_tensor *x) { return tape_may_track(x) ? 0 : key_apart_from_tape(x); }

#endif
