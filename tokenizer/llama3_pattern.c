/* Llama 3's pattern. Qwen's is the same but for taking digits singly. */
#include "word_patterns.h"

#define LLAMA3_PATTERN(digits) \
  "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}" digits \
  "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

int digits_of_llama3_pattern(slice expression) {
  return slice_is(expression, LLAMA3_PATTERN("{1,3}")) ? 3 : slice_is(expression, LLAMA3_PATTERN("")) ? 1 : 0;
}

static bool is_line_break(char byte) { return byte == '\r' || byte == '\n'; }

static size_t end_of_llama3_spaces(encoding *e, slice text, size_t at) {
  size_t end = end_of_run(e->cx, &e->t->unicode, text, at, IS_SPACE, IS_SPACE), last = end;
  while (last > at && !is_line_break(text.bytes[last - 1])) last--;
  if (last > at) return last;
  if (end == text.length || end == at) return end;
  last = end;
  previous_character(text, &last);
  return last > at ? last : end;
}

static size_t end_of_llama3_word(encoding *e, slice text, size_t at, int digits) {
  unicode *u = &e->t->unicode;
  if (text.bytes[at] == '\'') {
    /* A long s is an s too, where case is ignored. */
    size_t length =
        slice_starts_with(rest_of(text, at), LITERAL("'\xc5\xbf")) ? 3 : contraction_length(rest_of(text, at), 0x20);
    if (length > 0) return at + length;
  }
  size_t end = at;
  unsigned first = next_traits(u, text, &end) & KINDS;
  size_t next = end;
  if (first == IS_NUMBER) {
    while (--digits > 0 && end < text.length && (next_traits(u, text, &next) & IS_NUMBER)) end = next;
    return end;
  }
  unsigned second = end < text.length ? next_traits(u, text, &next) & KINDS : IS_SPACE;
  if (first == IS_LETTER || (second == IS_LETTER && !is_line_break(text.bytes[at]))) {
    return end_of_run(e->cx, u, text, end, KINDS, IS_LETTER);
  }
  if (first == IS_SPACE && (text.bytes[at] != ' ' || second != 0)) return end_of_llama3_spaces(e, text, at);
  end = end_of_run(e->cx, u, text, end, KINDS, 0);
  while (end < text.length && is_line_break(text.bytes[end])) end++;
  return end;
}

void split_as_llama3(encoding *e, const pre_tokenizer *p, slice text, bool at_start) {
  for (size_t at = 0, end; at < text.length && !should_stop(e->cx); at = end) {
    end = end_of_llama3_word(e, text, at, p->most_digits);
    pass_on(e, p, part_of(text, at, end), at_start && at == 0);
  }
}
