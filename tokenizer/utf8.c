/* Repairing text that is not valid UTF-8. */
#include "buffer.h"

/* How many bytes at the start of a text could begin a character that is not ASCII. */
static size_t valid_start(slice text) {
  uint8_t first = (uint8_t)text.bytes[0];
  if (first < 0xc2 || first > 0xf4) return 0;
  /* The second byte rules out long forms, surrogates, and what is past U+10FFFF. */
  uint8_t low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  uint8_t high = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  if (text.length < 2 || (uint8_t)text.bytes[1] < low || (uint8_t)text.bytes[1] > high) return 1;
  size_t length = 2, whole = character_length(text.bytes[0]);
  while (length < whole && length < text.length && continues_character(text.bytes[length])) length++;
  return length;
}

static bool are_32_ascii(const char *bytes) {
  return !((eight_bytes(bytes) | eight_bytes(bytes + 8) | eight_bytes(bytes + 16) | eight_bytes(bytes + 24)) &
           HIGH_BITS);
}

slice repair_utf8(mt_context *cx, slice text, buffer *spare) {
  if (text.length > MAX_TEXT_BYTES) fail_too_long(cx);
  size_t copied = 0;
  spare->length = 0;
  for (size_t at = 0; at < text.length && !should_stop(cx);) {
    if ((uint8_t)text.bytes[at] < 0x80) {
      for (at++; text.length - at >= 32 && are_32_ascii(text.bytes + at);) at += 32;
      while (text.length - at >= 8 && !(eight_bytes(text.bytes + at) & HIGH_BITS)) at += 8;
      while (at < text.length && (uint8_t)text.bytes[at] < 0x80) at++;
      continue;
    }
    size_t length = valid_start(rest_of(text, at));
    if (length == character_length(text.bytes[at])) {
      at += length;
      continue;
    }
    append(cx, spare, part_of(text, copied, at));
    append_character(cx, spare, REPLACEMENT_CHARACTER);
    copied = at += length > 0 ? length : 1;
  }
  if (copied == 0 && !failed(cx)) return text;
  append(cx, spare, rest_of(text, copied));
  return text_in(cx, spare);
}

slice valid_utf8_copy(mt_context *cx, slice text) {
  buffer spare = {0};
  slice copy = scope_copy(cx, repair_utf8(cx, text, &spare));
  buffer_release(cx, &spare);
  return copy;
}

size_t unfinished_utf8(slice text) {
  for (size_t length = 1; length <= 3 && length <= text.length; length++) {
    slice end = rest_of(text, text.length - length);
    if (valid_start(end) == length && length < character_length(end.bytes[0])) return length;
  }
  return 0;
}
