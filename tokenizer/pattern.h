/* What Split and Replace look for: a string, or a regular expression, for which PCRE2 is loaded on first use. */
#ifndef MT_TOKENIZER_PATTERN_H
#define MT_TOKENIZER_PATTERN_H

#include "reader.h"

typedef struct pattern {
  slice string;
  struct regex *regex; /* NULL for a string */
} pattern;

/* The matches in a text, one after another. */
typedef struct search {
  slice text;
  size_t begin, end; /* of the last match */
  bool has_matched;
  uint64_t work; /* done so far by a regular expression, which may do only so much for each byte */
} search;

/* Reads the step's field "pattern". The pattern must be released even if that fails. */
void read_pattern(reader *r, const json_t *step, pattern *p);
void release_pattern(pattern *p);
/* Frees the memory that searching took. The pattern can still be used. */
void release_match_memory(const pattern *p);

/* For pattern.c: compiles the pattern's string, and finds the next match. */
void open_regex(reader *r, pattern *p);
bool match_regex(struct regex *x, search *s);

bool next_match(mt_context *cx, const pattern *p, search *s);
void append_replacing(mt_context *cx, buffer *to, slice text, const pattern *p, slice replacement);

#endif
