#include "core/tensor.h"

#include <string.h>

/* Elements up to this size share one allocation with their storage. */
#define SMALL_BYTES 512
#define STORAGE_HEADER ((sizeof(mt_storage) + 15) / 16 * 16)

mt_storage *storage_new(mt_context *cx, mt_device *device, uint64_t bytes) {
  bool small = device->host_addressable && bytes <= SMALL_BYTES;
  size_t own_bytes = STORAGE_HEADER + (small ? (size_t)bytes : 0);
  mt_storage *storage = host_allocate(cx, own_bytes);
  if (storage == NULL) return NULL;
  /* In two halves, because gcc would zero the whole with `rep stos`, which is slower than all the rest of this. */
  memset(storage, 0, sizeof *storage / 2);
  memset((char *)storage + sizeof *storage / 2, 0, sizeof *storage / 2);
  storage->references = 1;
  storage->device = device;
  storage->own_bytes = own_bytes;
  storage->bytes = bytes;
  storage->serial = ++cx->storages_made;
  if (bytes == 0) return storage;
  if (small) {
    storage->data = (char *)storage + STORAGE_HEADER;
    return storage;
  }
  storage->block = block_allocate(cx, device, bytes);
  storage->data = storage->block.data;
  if (storage->data != NULL) return storage;
  host_release(cx, storage, own_bytes);
  return NULL;
}

/* Its owner may reuse it at once, so queued work must be done with it. A device that fails here will say so again. */
static void end_loan(mt_storage *storage) {
  const mt_device *device = storage->device;
  char ignored[MT_MESSAGE_SIZE];
  if (device->interface.synchronize != NULL) (void)device->interface.synchronize(device->state, ignored);
  storage->on_release(storage->user);
}

void storage_release(mt_context *cx, mt_storage *storage) {
  if (--storage->references > 0) return;
  if (storage->history != NULL) cx->on_release->storage_with_history(cx, storage);
  if (storage->on_release != NULL) end_loan(storage);
  block_release(cx, storage->device, storage->block);
  host_release(cx, storage, storage->own_bytes);
}

static void list_meta_tensor(mt_context *cx, mt_tensor *x) {
  x->previous_meta = NULL;
  x->next_meta = cx->meta_tensors;
  if (x->next_meta != NULL) x->next_meta->previous_meta = x;
  cx->meta_tensors = x;
  cx->meta_tensor_count++;
}

static void unlist_meta_tensor(mt_context *cx, const mt_tensor *x) {
  *(x->previous_meta != NULL ? &x->previous_meta->next_meta : &cx->meta_tensors) = x->next_meta;
  if (x->next_meta != NULL) x->next_meta->previous_meta = x->previous_meta;
  cx->meta_tensor_count--;
  cx->symbol_changes++;
}

mt_tensor *tensor_on(mt_context *cx, mt_storage *storage, mt_dtype dtype, int ndim, const int64_t *shape) {
  mt_tensor *x = host_allocate(cx, sizeof *x);
  if (x == NULL) return NULL;
  x->dtype = dtype;
  x->weak = false;
  x->ndim = ndim;
  for (int d = 0; d < ndim; d++) x->shape[d] = shape[d];
  x->offset = 0;
  x->storage = storage;
  x->context = cx;
  x->references = 1;
  x->broadcast = false;
  x->detached = false;
  x->input_marks = 0;
  x->lineage = 0;
  x->history = NULL;
  if (is_meta(x)) list_meta_tensor(cx, x);
  storage->references++;
  context_retain(cx);
  return x;
}

int64_t checked_bytes(mt_context *cx, mt_dtype dtype, int ndim, const int64_t *shape) {
  int64_t bytes = (int64_t)mt_dtype_size(dtype);
  bool empty = false;
  for (int d = 0; d < ndim; d++) {
    if (!dim_known(shape[d]) || shape[d] == 0) {
      empty = true;
    } else if (shape[d] < 0) {
      fail(cx, "the shape %s has a negative size", dims_text(cx, ndim, shape).text);
      return 0;
    } else if (__builtin_mul_overflow(bytes, shape[d], &bytes)) {
      fail(cx, "the shape %s is too large: its size in bytes does not fit in 64 bits", dims_text(cx, ndim, shape).text);
      return 0;
    }
  }
  return empty ? 0 : bytes;
}

mt_tensor *tensor_new(mt_context *cx, mt_device *device, mt_dtype dtype, int ndim, const int64_t *shape) {
  if (ndim > MT_MAX_DIMS) fail(cx, "a tensor has at most %d dimensions, not %d", MT_MAX_DIMS, ndim);
  int64_t bytes = checked_bytes(cx, dtype, ndim, shape);
  for (int d = 0; d < ndim && bytes == 0 && !device->is_meta; d++) {
    if (!dim_known(shape[d])) fail(cx, "only a meta tensor can have the shape %s", dims_text(cx, ndim, shape).text);
  }
  if (failed(cx)) return NULL;
  mt_storage *storage = storage_new(cx, device, device->is_meta ? 0 : (uint64_t)bytes);
  if (storage == NULL) return NULL;
  storage->bytes = (uint64_t)bytes;
  mt_tensor *x = tensor_on(cx, storage, dtype, ndim, shape);
  storage_release(cx, storage);
  if (x != NULL) tensor_set_contiguous(x);
  return x;
}

mt_tensor *tensor_alias(mt_context *cx, const mt_tensor *base) {
  mt_tensor *x = tensor_on(cx, base->storage, base->dtype, base->ndim, base->shape);
  if (x == NULL) return NULL;
  for (int d = 0; d < base->ndim; d++) x->strides[d] = base->strides[d];
  x->offset = base->offset;
  x->broadcast = base->broadcast;
  x->lineage = base->lineage;
  if (base->detached || base->storage->tracked) tensor_detach(x);
  return x;
}

void tensor_release(mt_tensor *x) {
  if (x == NULL || --x->references > 0) return;
  mt_context *cx = x->context;
  if (tape_may_track(x)) cx->on_release->tracked_tensor(x);
  tensor_attach(x);
  if (is_meta(x)) unlist_meta_tensor(cx, x);
  storage_release(cx, x->storage);
  host_release(cx, x, sizeof *x);
  context_release(cx);
}

bool tensor_contiguous(const mt_tensor *x) {
  if (!meta_known(&x->meta) || meta_empty(&x->meta)) return true;
  int64_t expected = 1;
  for (int d = x->ndim - 1; d >= 0; d--) {
    if (x->shape[d] != 1 && x->strides[d] != expected) return false;
    expected *= x->shape[d];
  }
  return true;
}

void tensor_set_contiguous(mt_tensor *x) {
  int64_t stride = meta_known(&x->meta) ? 1 : 0;
  for (int d = x->ndim - 1; d >= 0; d--) {
    x->strides[d] = stride;
    if (x->shape[d] > 1) stride *= x->shape[d];
  }
}

bool tensor_may_overlap_itself(const mt_tensor *x) {
  if (is_meta(x) || meta_empty(&x->meta)) return false;
  for (int d = 0; d < x->ndim; d++) {
    int64_t step = x->strides[d] < 0 ? -x->strides[d] : x->strides[d], reach_of_finer = 0;
    if (x->shape[d] == 1 || step == 0) continue;
    for (int other = 0; other < x->ndim; other++) {
      int64_t other_step = x->strides[other] < 0 ? -x->strides[other] : x->strides[other];
      if (other != d && other_step <= step) reach_of_finer += other_step * (x->shape[other] - 1);
    }
    if (reach_of_finer >= step) return true;
  }
  return false;
}

bool tensor_may_repeat_elements(const mt_tensor *x) {
  for (int d = 0; d < x->ndim; d++) {
    if (x->shape[d] > 1 && x->strides[d] == 0) return true;
  }
  return tensor_may_overlap_itself(x);
}

void set_elements(mt_tensor *x, const void *bytes) {
  char *data = x->storage->data;
  if (x->storage->bytes > 0) memcpy(data, bytes, (size_t)x->storage->bytes);
  for (size_t i = 0; i < x->storage->bytes && x->dtype == MT_BOOL; i++) data[i] = (char)(data[i] != 0);
}
