/* What tokenizers ask about a character. The answers come from utf8proc, which is loaded on first use. */
#ifndef MT_TOKENIZER_UNICODE_H
#define MT_TOKENIZER_UNICODE_H

#include <utf8proc.h>

#include "buffer.h"

/* A character's traits are a set of these. */
enum {
  IS_KNOWN = 1 << 0, /* all have it, so that 0 can stand for traits that are yet to be found */
  IS_SPACE = 1 << 1,
  IS_LETTER = 1 << 2,
  IS_NUMBER = 1 << 3,
  IS_WORD = 1 << 4,        /* as \w in a pattern */
  IS_PUNCTUATION = 1 << 5, /* ASCII's symbols too */
  IS_CONTROL = 1 << 6,     /* what BERT's normalizer removes */
  IS_CHINESE = 1 << 7,
  IS_MARK = 1 << 8,
  IS_NONSPACING_MARK = 1 << 9,
  HAS_LOWER_CASE = 1 << 10,
  HAS_DECOMPOSITION = 1 << 11, /* of either kind */
  HAS_COMBINING_CLASS = 1 << 12,
  IS_DIGIT = 1 << 13, /* a number, by a later Unicode than that of patterns */
};

#define REMEMBERED_CHARACTERS 0x20000
#define MAX_DECOMPOSITION 18

// clang-format off
#define UTF8PROC_FUNCTIONS(X) X(decompose_char) X(get_property) X(grapheme_break_stateful) X(normalize_utf32) X(tolower)
// clang-format on
#define UTF8PROC_POINTER(name) __typeof__(utf8proc_##name) *(name);

typedef struct unicode {
  struct {
    UTF8PROC_FUNCTIONS(UTF8PROC_POINTER)
  } library;
  uint16_t traits[REMEMBERED_CHARACTERS]; /* ASCII's are always there */
} unicode;

/* `u` must be zeroed. */
void unicode_open(mt_context *cx, unicode *u);

unsigned find_traits(unicode *u, uint32_t code);
static inline unsigned traits_of(unicode *u, uint32_t code) {
  return code < REMEMBERED_CHARACTERS && u->traits[code] != 0 ? u->traits[code] : find_traits(u, code);
}
/* The traits of the character at `*at`, which moves past it. */
static inline unsigned next_traits(unicode *u, slice text, size_t *at) {
  uint8_t byte = (uint8_t)text.bytes[*at];
  return __builtin_expect(byte < 0x80, 1) ? (++*at, u->traits[byte]) : traits_of(u, next_character(text, at));
}
/* The end of the run from `at` of characters whose traits among `mask` are just `wanted`. */
static inline size_t end_of_run(mt_context *cx, unicode *u, slice text, size_t at, unsigned mask, unsigned wanted) {
  do {
    size_t limit = text.length - at > BYTES_BETWEEN_INTERRUPTS ? at + BYTES_BETWEEN_INTERRUPTS : text.length;
    for (size_t next = at; at < limit; at = next) {
      if ((next_traits(u, text, &next) & mask) != wanted) return at;
    }
  } while (at < text.length && !should_stop(cx));
  return at;
}
/* The start of the white space at the end of a text. */
size_t start_of_last_spaces(mt_context *cx, unicode *u, slice text);

uint32_t lower_case_of(const unicode *u, uint32_t code);
unsigned combining_class_of(unicode *u, uint32_t code);
/* Gives the number of parts. */
int decompose_character(const unicode *u, uint32_t code, bool compatible, int32_t parts[MAX_DECOMPOSITION]);
/* The character that two compose into, or 0. */
uint32_t compose_characters(unicode *u, uint32_t first, uint32_t second);
/* The end of the grapheme cluster that starts at `at`. */
size_t end_of_grapheme(mt_context *cx, const unicode *u, slice text, size_t at);

/* Byte-level tokenizers spell each byte as a printable character. */
void append_byte_characters(mt_context *cx, buffer *to, slice bytes);
/* The byte that a character stands for, or -1. */
int byte_of_character(uint32_t code);

#endif
