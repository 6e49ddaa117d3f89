#include "io/formats.h"

#include <string.h>

mt_tensor *read_elements(mt_context *cx, mt_source *source, const mt_meta *meta, uint64_t offset, uint64_t bytes) {
  uint64_t needed = meta_empty(meta) ? 0 : mt_dtype_size(meta->dtype);
  for (int axis = 0; axis < meta->ndim; axis++) {
    if (__builtin_mul_overflow(needed, (uint64_t)meta->shape[axis], &needed)) needed = UINT64_MAX;
  }
  if (needed != bytes) {
    fail_file(cx, "%s: %s of shape %s does not take the %llu bytes that are there",
              needed > bytes ? "the data is cut short" : "there is too much data", dtype_name(meta->dtype),
              SHAPE_TEXT(cx, meta), (unsigned long long)bytes);
  }
  mt_tensor *x = failed(cx) ? cx->placeholder_result : new_tensor(cx, cx->cpu, meta);
  unsigned char *data = tensor_data(x);
  if (source_read(cx, source, data, bytes, offset) != MT_OK || meta->dtype != MT_BOOL) return x;
#pragma omp simd
  for (uint64_t i = 0; i < bytes; i++) data[i] = data[i] != 0;
  return x;
}

bool find_dtype(const char *const names[DTYPE_COUNT], const char *name, mt_dtype *dtype) {
  for (int i = 0; i < DTYPE_COUNT; i++) {
    if (names[i] == NULL || strcmp(names[i], name) != 0) continue;
    *dtype = (mt_dtype)i;
    return true;
  }
  return false;
}

mt_entries new_entries(mt_context *cx, size_t capacity) {
  return (mt_entries){scope_allocate(cx, capacity + 1, sizeof(mt_entry)), 0};
}

const char *scope_string(mt_context *cx, const char *text, size_t length) {
  char *copy = scope_allocate(cx, length + 1, 1);
  if (copy == NULL) return "";
  memcpy(copy, text, length);
  copy[length] = '\0';
  return copy;
}

mt_status prefix_file(mt_context *cx, const char *name) {
  size_t length = strlen(name), room = MT_MESSAGE_SIZE / 3;
  if (failed(cx)) prefix_error(cx, "%s%s", length > room ? "..." : "", length > room ? name + length - room : name);
  return cx->status;
}

void prefix_tensor(mt_context *cx, const char *name) {
  if (failed(cx)) prefix_error(cx, "tensor \"%s\"", name_excerpt(name).text);
}

bool is_wanted(const mt_load_options *options, const char *name) {
  for (size_t i = 0; i < options->tensors.count; i++) {
    if (strcmp(options->tensors.items[i].name, name) == 0) return true;
  }
  return options->tensors.items == NULL;
}
