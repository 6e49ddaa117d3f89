/* Calls on small tensors cost more to plan than to compute, and loops repeat them. So the context remembers the
 * launch that a primitive's plan came to, by the layouts of its operands, and a binding can go straight to the kernel.
 * A shortcut is found by the ordinary plan and arrangement, so it cannot disagree with them. */
#ifndef MT_OPS_SHORTCUT_H
#define MT_OPS_SHORTCUT_H

#include "ops/services.h"

#define SHORTCUT_INPUTS 3
/* The largest result that a shortcut makes. */
#define SHORTCUT_BYTES 512
#define SHORTCUT_SLOTS 512

/* A small tensor's dtype, shape and strides in one number; 0 for any that does not fit. */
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

/* The key of a tensor that a shortcut may read: on the CPU, and of no concern to the tape or the host. */
static inline mt_layout_key tensor_key(const mt_tensor *x) {
  const mt_storage *storage = x->storage;
  if (x->history != NULL || storage->tracked || storage->revoked || storage->misaligned) return 0;
  return storage->device == x->context->cpu ? layout_key(x->dtype, x->ndim, x->shape, x->strides) : 0;
}

typedef struct mt_shortcut {
  const mt_op *op;
  mt_layout_key keys[SHORTCUT_INPUTS]; /* 0 past the last input */
  mt_prepared *prepared;               /* NULL if these operands need the whole way */
  mt_layout_key result_key;
  size_t result_bytes;
} mt_shortcut;

const mt_shortcut *shortcut_make(mt_context *cx, const mt_op *op, const mt_layout_key keys[SHORTCUT_INPUTS],
                                 size_t slot);

/* For a primitive whose first parameters get these operands, and the others their defaults. NULL if there is none.
 * It lasts until the next call of this function. */
static inline const mt_shortcut *shortcut_find(mt_context *cx, const mt_op *op,
                                               const mt_layout_key keys[SHORTCUT_INPUTS]) {
  uint64_t mixed = (keys[0] + 3 * keys[1] + 5 * keys[2] + ((uint64_t)op->index << 10)) * UINT64_C(0x9e3779b97f4a7c15);
  size_t slot = (size_t)(mixed >> 55) & (SHORTCUT_SLOTS - 2);
  for (size_t way = slot; way < slot + 2 && cx->shortcuts != NULL; way++) {
    const mt_shortcut *found = &cx->shortcuts[way];
    if (found->op == op && found->keys[0] == keys[0] && found->keys[1] == keys[1] && found->keys[2] == keys[2]) {
      return found->prepared != NULL ? found : NULL;
    }
  }
  return shortcut_make(cx, op, keys, slot);
}

/* After a launch that failed: clears the error, which the whole way will meet again and report. It gives false. */
bool leave_to_the_whole_way(mt_context *cx);

void shortcuts_free(mt_context *cx);

#endif
