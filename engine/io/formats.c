#include "io/formats.h"

#include <dlfcn.h>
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

/* The length of the character at the start, or 0 if it is not valid. */
static size_t utf8_length(const unsigned char *text, size_t left) {
  if (text[0] < 0x80) return 1;
  size_t length = text[0] < 0xc2 ? 0 : text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : text[0] < 0xf5 ? 4 : 0;
  if (length == 0 || length > left) return 0;
  uint32_t code = text[0] & (0x7fU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3fU);
  }
  static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
  return code < lowest[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

bool is_utf8(const char *text, size_t length) {
  for (size_t at = 0, step; at < length; at += step) {
    step = utf8_length((const unsigned char *)text + at, length - at);
    if (step == 0) return false;
  }
  return true;
}

mt_text excerpt(const char *text, size_t length) {
  mt_text shown = {""};
  size_t at = 0;
  while (at < length && at < 60) {
    const unsigned char *next = (const unsigned char *)text + at;
    size_t step = utf8_length(next, length - at);
    bool printable = step > 0 && next[0] >= ' ' && next[0] != 0x7f && !(next[0] == 0xc2 && next[1] < 0xa0);
    memcpy(shown.text + at, printable ? text + at : "?", printable ? step : 1);
    at += printable ? step : 1;
  }
  if (at < length) memcpy(shown.text + at, "...", 4);
  return shown;
}

mt_text name_excerpt(const char *name) { return excerpt(name, strlen(name)); }

bool is_wanted(const mt_load_options *options, const char *name) {
  for (size_t i = 0; i < options->tensors.count; i++) {
    if (strcmp(options->tensors.items[i].name, name) == 0) return true;
  }
  return options->tensors.items == NULL;
}

mt_status load_functions(mt_context *cx, const char *const libraries[2], const char *symbols, void *functions) {
  void *library = NULL;
  for (int i = 0; i < 2 && library == NULL; i++) library = dlopen(libraries[i], RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == NULL) return fail_file(cx, "this format needs the library %s, which is not installed", libraries[0]);
  for (char *slot = functions; *symbols != '\0'; symbols += strlen(symbols) + 1, slot += sizeof(void *)) {
    void *function = dlsym(library, symbols);
    if (function == NULL) fail_file(cx, "the library %s is too old: it lacks %s", libraries[0], symbols);
    memcpy(slot, &function, sizeof function);
  }
  dlclose(library);
  return cx->status;
}
