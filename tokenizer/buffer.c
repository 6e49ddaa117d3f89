#include "buffer.h"

/* Enough for the largest working memory of a text within the limit. */
#define MAX_BUFFER_BYTES (32 * (uint64_t)MAX_TEXT_BYTES)

void fail_too_long(mt_context *cx) { fail(cx, "the text is, or grows to be, over the limit of 64 MiB"); }

bool buffer_grow(mt_context *cx, buffer *b, size_t more) {
  uint64_t needed = (uint64_t)b->length + more + 1;
  if (needed > MAX_BUFFER_BYTES) fail_too_long(cx);
  if (failed(cx)) return false;
  size_t capacity = b->capacity < 128 ? 256 : 2 * b->capacity;
  if (capacity < needed) capacity = (size_t)needed;
  char *larger = host_allocate(cx, capacity);
  if (larger == NULL) return false;
  for (size_t at = 0; at < b->length; at += BYTES_BETWEEN_INTERRUPTS) {
    if (should_stop(cx)) {
      host_release(cx, larger, capacity);
      return false;
    }
    size_t left = b->length - at;
    memcpy(larger + at, b->bytes + at, left < BYTES_BETWEEN_INTERRUPTS ? left : BYTES_BETWEEN_INTERRUPTS);
  }
  host_release(cx, b->bytes, b->capacity);
  b->bytes = larger;
  b->capacity = capacity;
  return true;
}

void buffer_release(mt_context *cx, buffer *b) {
  if (b->bytes != NULL) host_release(cx, b->bytes, b->capacity);
  *b = (buffer){0};
}

slice text_in(mt_context *cx, const buffer *b) {
  if (b->length > MAX_TEXT_BYTES) fail_too_long(cx);
  return failed(cx) || b->bytes == NULL ? LITERAL("") : (slice){b->bytes, b->length};
}

slice scope_copy(mt_context *cx, slice text) {
  char *copy = failed(cx) ? NULL : scope_allocate(cx, text.length + 1, 1);
  if (copy == NULL) return LITERAL("");
  memcpy(copy, text.bytes, text.length);
  return (slice){copy, text.length};
}
