/* The regular expressions that most byte-level tokenizers split by, written as code, which is many times faster than
 * PCRE2. Both end in \s+(?!\S)|\s+, which leaves the last of several spaces to the word that follows. */
#ifndef MT_TOKENIZER_WORD_PATTERNS_H
#define MT_TOKENIZER_WORD_PATTERNS_H

#include "parts.h"

/* The traits that the patterns tell characters apart by. */
#define KINDS (IS_SPACE | IS_LETTER | IS_NUMBER)

const struct gpt2_tables *new_gpt2_tables(mt_tokenizer *t, bool isolates_digits);
void split_as_gpt2(encoding *e, const pre_tokenizer *p, slice text, bool at_start);

/* How many digits make a word, or 0 for another pattern. */
int digits_of_llama3_pattern(slice expression);
void split_as_llama3(encoding *e, const pre_tokenizer *p, slice text, bool at_start);

/* The length of 's, 't, 're, 've, 'm, 'll or 'd at the start, or 0. `case_bit` is set in each letter first. */
static inline size_t contraction_length(slice rest, int case_bit) {
  if (rest.length < 2 || rest.bytes[0] != '\'') return 0;
  int first = rest.bytes[1] | case_bit, second = rest.length > 2 ? rest.bytes[2] | case_bit : 0;
  if (first == 's' || first == 't' || first == 'm' || first == 'd') return 2;
  return ((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l') ? 3 : 0;
}

#endif
