/* Growing buffers, and the UTF-8 in them. Once memory has run out the context has failed and appending does nothing, so
 * a loop need only ask `should_stop` in each round. */
#ifndef MT_TOKENIZER_BUFFER_H
#define MT_TOKENIZER_BUFFER_H

#include <string.h>

#include "core/memory.h"
#include "io/characters.h"
#include "tokenizer.h"

/* The most that a text may have, also after normalizing. Positions in one therefore fit 32 bits. */
#define MAX_TEXT_BYTES ((size_t)1 << 26)
#define BYTES_BETWEEN_INTERRUPTS ((size_t)1 << 16)
#define LITERAL(text) ((slice){"" text, sizeof(text) - 1})
#define REPLACEMENT_CHARACTER 0xfffd

static inline bool should_stop(mt_context *cx) {
  return failed(cx) || (atomic_load_explicit(&cx->interrupted, memory_order_relaxed) && poll_interrupt(cx) != MT_OK);
}

static inline slice part_of(slice text, size_t begin, size_t end) { return (slice){text.bytes + begin, end - begin}; }
static inline slice rest_of(slice text, size_t begin) { return part_of(text, begin, text.length); }
static inline bool slice_starts_with(slice text, slice start) {
  return text.length >= start.length && (start.length == 0 || memcmp(text.bytes, start.bytes, start.length) == 0);
}
static inline bool slices_equal(slice a, slice b) { return a.length == b.length && slice_starts_with(a, b); }
static inline bool slice_is(slice text, const char *word) { return slices_equal(text, (slice){word, strlen(word)}); }
#define HIGH_BITS UINT64_C(0x8080808080808080)
static inline uint64_t eight_bytes(const void *bytes) {
  uint64_t eight;
  memcpy(&eight, bytes, sizeof eight);
  return eight;
}
/* For a message's %s. */
#define SHOWN(part) (excerpt((part).bytes, (part).length).text)

/* A zeroed buffer is empty. The length counts bytes, whatever the type of the items. */
typedef struct buffer {
  char *bytes;
  size_t length, capacity;
} buffer;

bool buffer_grow(mt_context *cx, buffer *b, size_t more);
void buffer_release(mt_context *cx, buffer *b);
/* Makes room for `more` bytes, and gives where they go, or NULL. The length stays as it was. */
static inline void *buffer_room(mt_context *cx, buffer *b, size_t more) {
  return b->capacity - b->length > more || buffer_grow(cx, b, more) ? b->bytes + b->length : NULL;
}
static inline void buffer_add(mt_context *cx, buffer *b, const void *bytes, size_t count) {
  void *to = buffer_room(cx, b, count);
  if (to == NULL || count == 0) return;
  memcpy(to, bytes, count);
  b->length += count;
}
static inline void append(mt_context *cx, buffer *b, slice text) { buffer_add(cx, b, text.bytes, text.length); }
static inline void append_number(mt_context *cx, buffer *b, uint32_t number) {
  buffer_add(cx, b, &number, sizeof number);
}
static inline uint32_t *numbers_in(const buffer *b) { return (uint32_t *)(void *)b->bytes; }
static inline size_t number_count(const buffer *b) { return b->length / sizeof(uint32_t); }
static inline void append_character(mt_context *cx, buffer *b, uint32_t code) {
  char *to = buffer_room(cx, b, 4);
  if (to != NULL) b->length = (size_t)(put_utf8(to, code) - b->bytes);
}
/* The error for a text of over MAX_TEXT_BYTES. */
void fail_too_long(mt_context *cx);
/* The buffer's text. Past the limit it is empty, and the context has failed. */
slice text_in(mt_context *cx, const buffer *b);
slice scope_copy(mt_context *cx, slice text);

/* These take valid UTF-8. */
static inline bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }
static inline size_t character_length(char first) {
  uint8_t byte = (uint8_t)first;
  return byte < 0x80 ? 1 : byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}
/* Gives the character at `*at`, and moves past it. */
static inline uint32_t next_character(slice text, size_t *at) {
  const uint8_t *bytes = (const uint8_t *)text.bytes + *at;
  uint32_t first = bytes[0];
  if (first < 0x80) return *at += 1, first;
  uint32_t second = bytes[1] & 0x3fU;
  if (first < 0xe0) return *at += 2, (first & 0x1f) << 6 | second;
  uint32_t third = bytes[2] & 0x3fU;
  if (first < 0xf0) return *at += 3, (first & 0x0f) << 12 | second << 6 | third;
  return *at += 4, (first & 0x07) << 18 | second << 12 | third << 6 | (bytes[3] & 0x3fU);
}
/* Gives the character before `*at`, and moves to its start. */
static inline uint32_t previous_character(slice text, size_t *at) {
  do --*at;
  while (continues_character(text.bytes[*at]));
  return next_character(text, &(size_t){*at});
}

/* The text itself if it is UTF-8, or else a copy in `spare` with U+FFFD for each maximal invalid part. */
slice repair_utf8(mt_context *cx, slice text, buffer *spare);

#endif
