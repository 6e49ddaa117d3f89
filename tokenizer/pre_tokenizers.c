/* Pre-tokenizers split a normalized text into the words that the model sees. */
#include "word_patterns.h"

/* A text that is being split, as matches and the gaps between them arrive in order. */
typedef struct splitting {
  slice text;
  bool at_start, last_matched;
  size_t begin, end; /* of the piece so far */
} splitting;

static void end_piece(encoding *e, const pre_tokenizer *p, splitting *s) {
  pass_on(e, p, part_of(s->text, s->begin, s->end), s->at_start && s->begin == 0);
  s->begin = s->end;
}

static void add_span(encoding *e, const pre_tokenizer *p, splitting *s, size_t end, bool matched) {
  matched = matched != p->inverts;
  bool joins = (p->behavior == MERGED_WITH_PREVIOUS && matched && !s->last_matched) ||
               (p->behavior == MERGED_WITH_NEXT && !matched && s->last_matched) ||
               (p->behavior == CONTIGUOUS && matched == s->last_matched);
  if (!joins) end_piece(e, p, s);
  s->end = end;
  s->last_matched = matched;
  if (p->behavior == REMOVED && matched) s->begin = end;
}

/* Passes over ASCII that has no digit, eight bytes at a time. */
static size_t skip_without_digits(slice text, size_t at) {
  for (; text.length - at >= 8; at += 8) {
    /* A digit becomes a byte under 10, and the sum sets the high bit of all other ASCII. */
    uint64_t bytes = eight_bytes(text.bytes + at) ^ UINT64_C(0x3030303030303030);
    if ((bytes | ~(bytes + UINT64_C(0x7676767676767676))) & HIGH_BITS) break;
  }
  return at;
}

static bool next_with_traits(encoding *e, unsigned traits, search *s) {
  size_t from = traits == IS_DIGIT ? skip_without_digits(s->text, s->end) : s->end;
  s->begin = end_of_run(e->cx, &e->t->unicode, s->text, from, traits, 0);
  if (s->begin == s->text.length || should_stop(e->cx)) return false;
  s->end = s->begin + character_length(s->text.bytes[s->begin]);
  return true;
}

static void split_at_matches(encoding *e, const pre_tokenizer *p, slice text, bool at_start) {
  splitting s = {text, .at_start = at_start};
  search found = {.text = text};
  while (p->traits != 0 ? next_with_traits(e, p->traits, &found) : next_match(e->cx, &p->pattern, &found)) {
    if (found.begin > s.end) add_span(e, p, &s, found.begin, false);
    add_span(e, p, &s, found.end, true);
  }
  if (failed(e->cx)) return;
  if (s.end < text.length) add_span(e, p, &s, text.length, false);
  end_piece(e, p, &s);
}

/* Drops white space, and splits where `traits` change. If they are punctuation's, each such character is a word. */
static void split_words(encoding *e, const pre_tokenizer *p, slice text, bool at_start) {
  unicode *u = &e->t->unicode;
  const unsigned mask = IS_SPACE | p->traits;
  for (size_t at = 0; at < text.length && !should_stop(e->cx);) {
    size_t begin = at;
    unsigned traits = next_traits(u, text, &at) & mask;
    if (traits & IS_SPACE) continue;
    if (traits != IS_PUNCTUATION) at = end_of_run(e->cx, u, text, at, mask, traits);
    pass_on(e, p, part_of(text, begin, at), at_start && begin == 0);
  }
}

void pass_on_bytes(encoding *e, const pre_tokenizer *p, slice text, const uint32_t *cuts, size_t count, bool at_start) {
  if (p->is_last) {
    encode_words(e, text, cuts, count);
    return;
  }
  buffer spelled = {0};
  for (size_t i = 0; i < count && !should_stop(e->cx); i++) {
    spelled.length = 0;
    append_byte_characters(e->cx, &spelled, part_of(text, cuts[i], cuts[i + 1]));
    pass_on(e, p, text_in(e->cx, &spelled), at_start && cuts[i] == 0);
  }
  buffer_release(e->cx, &spelled);
}

static void split_bytes(encoding *e, const pre_tokenizer *p, slice text, bool at_start) {
  if (p->adds_space && text.bytes[0] != ' ') {
    buffer *spaced = &e->rewritten[p->index];
    spaced->length = 0;
    append(e->cx, spaced, LITERAL(" "));
    append(e->cx, spaced, text);
    text = text_in(e->cx, spaced);
  }
  if (p->tables != NULL) {
    split_as_gpt2(e, p, text, at_start);
  } else {
    pass_on_bytes(e, p, text, (uint32_t[]){0, (uint32_t)text.length}, 1, at_start);
  }
}

static size_t space_length(slice rest, slice replacement) {
  if (rest.bytes[0] == ' ') return 1;
  return rest.bytes[0] == replacement.bytes[0] && slice_starts_with(rest, replacement) ? replacement.length : 0;
}

static void mark_spaces(encoding *e, const pre_tokenizer *p, slice text, bool at_start) {
  const metaspace *m = &p->metaspace;
  buffer *word = &e->rewritten[p->index];
  bool prepends = m->prepend == PREPEND_ALWAYS || (m->prepend == PREPEND_FIRST && at_start);
  word->length = 0;
  for (size_t at = 0, end; at < text.length && !should_stop(e->cx); at = end) {
    size_t space = space_length(rest_of(text, at), m->replacement);
    if (space > 0 || (at == 0 && prepends)) append(e->cx, word, m->replacement);
    at += space;
    for (end = at; end < text.length && space_length(rest_of(text, end), m->replacement) == 0;) end++;
    append(e->cx, word, part_of(text, at, end));
    if (!m->splits && end < text.length) continue;
    pass_on(e, p, text_in(e->cx, word), at_start);
    word->length = 0;
    at_start = false;
  }
}

metaspace read_metaspace(reader *r, json_t *step) {
  static const char *const schemes[] = {"always", "first", "never", NULL};
  allow_fields(r, step, "replacement str_rep add_prefix_space prepend_scheme split");
  /* Older files have add_prefix_space in place of a scheme. */
  bool adds_space = flag_field(r, step, "add_prefix_space", true);
  metaspace m = {character_field(r, step, "replacement"),
                 (prepend_scheme)choice_field(r, step, "prepend_scheme", schemes, adds_space ? 0 : PREPEND_NEVER),
                 flag_field(r, step, "split", true)};
  if (!adds_space && m.prepend != PREPEND_NEVER) fail_file(r->cx, "add_prefix_space contradicts prepend_scheme");
  return m;
}

void allow_byte_level_fields(reader *r, json_t *step) {
  allow_fields(r, step, "add_prefix_space trim_offsets use_regex");
}

static behavior read_behavior(reader *r, const json_t *step, int absent) {
  static const char *const names[] = {"Removed",        "Isolated",   "MergedWithPrevious",
                                      "MergedWithNext", "Contiguous", NULL};
  return (behavior)choice_field(r, step, "behavior", names, absent);
}

static bool read_splitter(reader *r, json_t *step, slice type, pre_tokenizer *p) {
  if (slice_is(type, "Split")) {
    allow_fields(r, step, "pattern behavior invert");
    p->behavior = read_behavior(r, step, -1);
    p->inverts = flag_field(r, step, "invert", false);
    const json_t *expression = optional_field(r, optional_field(r, step, "pattern"), "Regex");
    if (expression != NULL && p->behavior == ISOLATED)
      p->most_digits = digits_of_llama3_pattern(read_string(r, expression, "Regex"));
    if (p->most_digits == 0) read_pattern(r, step, &p->pattern);
  } else if (slice_is(type, "Punctuation")) {
    allow_fields(r, step, "behavior");
    p->traits = IS_PUNCTUATION;
    p->behavior = read_behavior(r, step, ISOLATED);
  } else if (slice_is(type, "Digits")) {
    allow_fields(r, step, "individual_digits");
    p->traits = IS_DIGIT;
    p->behavior = flag_field(r, step, "individual_digits", false) ? ISOLATED : CONTIGUOUS;
  } else if (slice_is(type, "CharDelimiterSplit")) {
    allow_fields(r, step, "delimiter");
    p->pattern.string = character_field(r, step, "delimiter");
    p->behavior = REMOVED;
  } else {
    return false;
  }
  p->run = p->most_digits > 0 ? split_as_llama3 : split_at_matches;
  return true;
}

static void read_byte_level(reader *r, json_t *step, pre_tokenizer *p) {
  allow_byte_level_fields(r, step);
  p->run = split_bytes;
  p->adds_space = flag_field(r, step, "add_prefix_space", true);
  if (!flag_field(r, step, "use_regex", true)) return;
  /* A step before it that takes digits singly would cut a text into many short pieces, which are slow to split. So this
   * one does the work of both, in the other's place. */
  const bool isolates_digits = p->index > 0 && p[-1].traits == IS_DIGIT && p[-1].behavior == ISOLATED && !p->adds_space;
  p->tables = new_gpt2_tables(r->t, isolates_digits);
  if (!isolates_digits) return;
  p[-1] = (pre_tokenizer){.run = split_bytes, .index = p->index - 1, .is_last = true, .tables = p->tables};
  r->t->pre_tokenizer_count--;
}

bool read_pre_tokenizer(reader *r, json_t *step, slice type) {
  mt_tokenizer *t = r->t;
  pre_tokenizer *p = &t->pre_tokenizers[t->pre_tokenizer_count];
  *p = (pre_tokenizer){.index = t->pre_tokenizer_count++, .is_last = true};
  if (p->index > 0) p[-1].is_last = false;
  t->spells_bytes = slice_is(type, "ByteLevel");
  if (t->spells_bytes) {
    read_byte_level(r, step, p);
  } else if (slice_is(type, "Metaspace")) {
    p->run = mark_spaces;
    p->metaspace = read_metaspace(r, step);
  } else if (slice_is(type, "BertPreTokenizer") || slice_is(type, "Whitespace") || slice_is(type, "WhitespaceSplit")) {
    allow_fields(r, step, "");
    p->run = split_words;
    p->traits = slice_is(type, "BertPreTokenizer") ? IS_PUNCTUATION : slice_is(type, "Whitespace") ? IS_WORD : 0;
  } else {
    return read_splitter(r, step, type, p);
  }
  return true;
}
