#include "io/formats.h"

#include <stdlib.h>
#include <string.h>

#include "composite/compose.h"

mt_dtype loaded_dtype(const mt_load_options *options, mt_dtype stored) {
  if (options->has_dtype) return options->dtype;
  return options->has_float_dtype && dtype_kind(stored) == KIND_FLOAT ? options->float_dtype : stored;
}

mt_tensor *new_decoded(mt_context *cx, const mt_meta *meta, const mt_load_options *options) {
  if (failed(cx)) return cx->error_tensor;
  return new_tensor(cx, loaded_device(cx, options)->is_meta ? cx->meta : cx->cpu, meta);
}

mt_tensor *as_loaded(mt_context *cx, mt_tensor *x, const mt_load_options *options) {
  return on_device(cx, as_dtype(cx, x, loaded_dtype(options, x->dtype)), loaded_device(cx, options));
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

bool ends_in(const char *name, const char *suffix) {
  size_t length = strlen(name), suffix_length = strlen(suffix);
  return length >= suffix_length && equals_lower_case(name + length - suffix_length, name + length, suffix);
}

int compare_names(const void *a, const void *b) {
  return strcmp(((const mt_entry *)a)->name, ((const mt_entry *)b)->name);
}

bool is_wanted(const mt_load_options *options, const char *name) {
  mt_entries wanted = options->tensors;
  return wanted.items == NULL ||
         bsearch(&(mt_entry){.name = name}, wanted.items, wanted.count, sizeof *wanted.items, compare_names) != NULL;
}
