/* Reading an array that a binary file holds as plain elements: see read_array in files.h. */
#include "composite/compose.h"
#include "io/formats.h"
#include "ops/transfer.h"

/* Small enough to be converted while it is still in the processor's cache. */
#define PIECE_BYTES (256 << 10)

static void check_size(mt_context *cx, const mt_meta *meta, uint64_t bytes) {
  uint64_t needed = meta_empty(meta) ? 0 : mt_dtype_size(meta->dtype);
  for (int axis = 0; axis < meta->ndim; axis++) {
    if (__builtin_mul_overflow(needed, (uint64_t)meta->shape[axis], &needed)) needed = UINT64_MAX;
  }
  if (needed == bytes) return;
  fail_file(cx, "%s: %s of shape %s does not take the %llu bytes that are there",
            needed > bytes ? "the data is cut short" : "there is too much data", dtype_name(meta->dtype),
            SHAPE_TEXT(cx, meta), (unsigned long long)bytes);
}

static void swap_bytes(void *data, size_t bytes, size_t size) {
  uint16_t *twos = data;
  uint32_t *fours = data;
  uint64_t *eights = data;
  for (size_t i = 0; size == 2 && i < bytes / 2; i++) twos[i] = __builtin_bswap16(twos[i]);
  for (size_t i = 0; size == 4 && i < bytes / 4; i++) fours[i] = __builtin_bswap32(fours[i]);
  for (size_t i = 0; size == 8 && i < bytes / 8; i++) eights[i] = __builtin_bswap64(eights[i]);
}

/* Reads `bytes` of the array from its byte `start` on, in the host's byte order and with booleans as 0 and 1. */
static void read_part(mt_context *cx, mt_source *source, const stored_array *array, uint64_t start, uint64_t bytes,
                      unsigned char *to) {
  if (source_read(cx, source, to, bytes, array->offset + start) != MT_OK) return;
  if (array->big_endian) swap_bytes(to, (size_t)bytes, mt_dtype_size(dtype_real(array->meta.dtype)));
  if (array->meta.dtype != MT_BOOL) return;
#pragma omp simd
  for (uint64_t i = 0; i < bytes; i++) to[i] = to[i] != 0;
}

/* `count` elements of a row-major tensor, from its element `first`. */
static mt_region run_of(const mt_tensor *x, int64_t first, int64_t count) {
  mt_region whole;
  region_of(&whole, x);
  return (mt_region){whole.storage, whole.offset + first * (int64_t)mt_dtype_size(x->dtype), x->dtype, 1, {count}, {1}};
}

static void read_in_pieces(mt_context *cx, mt_source *source, const stored_array *array, mt_tensor *result) {
  int64_t size = (int64_t)mt_dtype_size(array->meta.dtype), total = tensor_size(result);
  int64_t step = total < PIECE_BYTES / size ? total : PIECE_BYTES / size;
  size_t scope = scope_open(cx);
  mt_tensor *piece = new_tensor(cx, cx->cpu, &(mt_meta){.dtype = array->meta.dtype, .ndim = 1, .shape = {step}});
  for (int64_t first = 0; first < total && !failed(cx); first += step) {
    int64_t count = total - first < step ? total - first : step;
    read_part(cx, source, array, (uint64_t)(first * size), (uint64_t)(count * size), tensor_data(piece));
    mt_region from = run_of(piece, 0, count), to = run_of(result, first, count);
    size_t temporaries = scope_open(cx);
    copy_region(cx, &to, &from);
    scope_close(cx, temporaries);
  }
  scope_close(cx, scope);
}

/* A kernel needs its elements aligned and in the host's byte order, and a bool that is 0 or 1. */
static bool can_stay_in_file(mt_context *cx, const stored_array *array, const mt_load_options *options) {
  mt_dtype dtype = array->meta.dtype;
  return loaded_device(cx, options) == cx->cpu && loaded_dtype(options, dtype) == dtype && dtype != MT_BOOL &&
         !array->big_endian && array->bytes > 0 && array->offset % mt_dtype_size(dtype) == 0;
}

static mt_tensor *copy_array(mt_context *cx, mt_source *source, const stored_array *array,
                             const mt_load_options *options) {
  mt_meta meta = array->meta;
  meta.dtype = loaded_dtype(options, meta.dtype);
  /* A conversion that astype refuses is refused here in the same words. */
  if (meta.dtype != array->meta.dtype) as_dtype(cx, new_tensor(cx, cx->meta, &array->meta), meta.dtype);
  mt_tensor *result = new_tensor(cx, loaded_device(cx, options), &meta);
  if (failed(cx) || is_meta(result) || array->bytes == 0) return result;
  if (tensor_device(result) == cx->cpu && meta.dtype == array->meta.dtype) {
    read_part(cx, source, array, 0, array->bytes, tensor_data(result));
  } else {
    read_in_pieces(cx, source, array, result);
  }
  return result;
}

mt_tensor *read_array(mt_context *cx, mt_source *source, const stored_array *array, const mt_load_options *options) {
  check_size(cx, &array->meta, array->bytes);
  if (failed(cx)) return cx->error_tensor;
  mt_tensor *x = source->mapping != NULL && can_stay_in_file(cx, array, options)
                     ? mapped_tensor(cx, source->mapping, &array->meta, array->offset, array->bytes)
                     : copy_array(cx, source, array, options);
  /* Copies are read-only too, so that a script does not depend on how a file happens to be laid out. */
  if (options->mmap && !failed(cx)) x->storage->mapped = x->storage->read_only = true;
  return x;
}
