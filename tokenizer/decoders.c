/* From ids to a text. Each decoder turns one list of strings into another, and the last list is joined. */
#include "parts.h"

typedef struct string_list {
  buffer bytes, ends;
} string_list;

struct decoding {
  mt_context *cx;
  string_list from, to;
  buffer spare[2];
  /* For one token in the middle of a text: nothing is taken from its ends, and its bytes need not be UTF-8. */
  bool is_fragment, is_joined, is_raw;
};

static size_t string_count(const decoding *d) { return failed(d->cx) ? 0 : number_count(&d->from.ends); }
static bool has_string(decoding *d, size_t index) { return !should_stop(d->cx) && index < string_count(d); }

static slice string_at(const decoding *d, size_t index) {
  const uint32_t *ends = numbers_in(&d->from.ends);
  return part_of(text_in(d->cx, &d->from.bytes), index > 0 ? ends[index - 1] : 0, ends[index]);
}

static void write_text_part(decoding *d, slice text) { append(d->cx, &d->to.bytes, text); }
static void end_string(decoding *d) {
  append_number(d->cx, &d->to.ends, (uint32_t)text_in(d->cx, &d->to.bytes).length);
}
static void write_string(decoding *d, slice text) {
  write_text_part(d, text);
  end_string(d);
}
static void write_replacing(decoding *d, slice text, slice old, slice replacement) {
  append_replacing(d->cx, &d->to.bytes, text, &(pattern){.string = old}, replacement);
  end_string(d);
}

static void next_list(decoding *d) {
  string_list used = d->from;
  d->from = d->to;
  d->to = used;
  d->to.bytes.length = d->to.ends.length = 0;
}

/* Takes the spaces from before punctuation and English contractions. */
static slice clean_up(decoding *d, slice text) {
  static const char *const rules[][2] = {{" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
                                         {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
                                         {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
  for (int i = 0; i < COUNT_OF(rules); i++) {
    slice old = {rules[i][0], strlen(rules[i][0])};
    if (memchr(text.bytes, old.bytes[1], text.length) == NULL) continue;
    buffer *to = &d->spare[text.bytes == d->spare[0].bytes];
    to->length = 0;
    append_replacing(d->cx, to, text, &(pattern){.string = old}, (slice){rules[i][1], strlen(rules[i][1])});
    text = text_in(d->cx, to);
  }
  return text;
}

static void join_word_pieces(decoding *d, const decoder *step) {
  for (size_t i = 0; has_string(d, i); i++) {
    slice token = string_at(d, i);
    bool follows = i > 0 || d->is_fragment, continues = follows && slice_starts_with(token, step->content);
    d->spare[0].length = 0;
    if (follows && !continues) append(d->cx, &d->spare[0], LITERAL(" "));
    append(d->cx, &d->spare[0], rest_of(token, continues ? step->content.length : 0));
    slice piece = text_in(d->cx, &d->spare[0]);
    write_string(d, step->cleans_up ? clean_up(d, piece) : piece);
  }
}

/* A token with a character that stands for no byte is taken as it is. */
static void read_byte_characters(decoding *d, const decoder *step) {
  (void)step;
  buffer *bytes = &d->spare[0];
  bytes->length = 0;
  for (size_t i = 0; has_string(d, i); i++) {
    slice token = string_at(d, i);
    size_t start = bytes->length;
    int byte = 0;
    for (size_t at = 0; at < token.length && byte >= 0 && !should_stop(d->cx);) {
      byte = byte_of_character(next_character(token, &at));
      buffer_add(d->cx, bytes, &(char){(char)byte}, 1);
    }
    if (byte >= 0) continue;
    bytes->length = start;
    append(d->cx, bytes, token);
  }
  slice text = text_in(d->cx, bytes);
  d->is_joined = true;
  d->is_raw = d->is_fragment && !is_utf8(text.bytes, text.length);
  write_string(d, d->is_raw ? text : repair_utf8(d->cx, text, &d->spare[1]));
}

/* The byte of a token such as <0x41>, or -1. */
static int byte_of_token(slice token) {
  if (token.length != 6 || !slice_starts_with(token, LITERAL("<0x")) || token.bytes[5] != '>') return -1;
  int byte = 0;
  for (int i = 3; i < 5; i++) {
    int digit = (uint8_t)token.bytes[i], letter = digit | 0x20;
    if ((digit < '0' || digit > '9') && (letter < 'a' || letter > 'f')) return -1;
    byte = 16 * byte + (digit <= '9' ? digit - '0' : letter - 'a' + 10);
  }
  return byte;
}

/* A run of bytes that is not UTF-8 as a whole gives U+FFFD for each. */
static void write_byte_run(decoding *d, buffer *run) {
  slice bytes = text_in(d->cx, run);
  bool is_valid = repair_utf8(d->cx, bytes, &d->spare[1]).bytes == bytes.bytes;
  d->is_raw |= d->is_fragment && !is_valid;
  if (bytes.length > 0 && (is_valid || d->is_raw)) {
    write_string(d, bytes);
  } else {
    for (size_t i = 0; i < bytes.length && !should_stop(d->cx); i++) write_string(d, LITERAL("\xef\xbf\xbd"));
  }
  run->length = 0;
}

static void read_byte_tokens(decoding *d, const decoder *step) {
  (void)step;
  buffer *run = &d->spare[0];
  run->length = 0;
  for (size_t i = 0; has_string(d, i); i++) {
    slice token = string_at(d, i);
    int byte = byte_of_token(token);
    if (byte >= 0) {
      buffer_add(d->cx, run, &(char){(char)byte}, 1);
      continue;
    }
    write_byte_run(d, run);
    write_string(d, token);
  }
  write_byte_run(d, run);
}

static void restore_spaces(decoding *d, const decoder *step) {
  for (size_t i = 0; has_string(d, i); i++) {
    bool was_prepended = i == 0 && !d->is_fragment && step->metaspace.prepend != PREPEND_NEVER;
    write_replacing(d, string_at(d, i), step->metaspace.replacement, was_prepended ? LITERAL("") : LITERAL(" "));
  }
}

static void end_words(decoding *d, const decoder *step) {
  for (size_t i = 0; has_string(d, i); i++) {
    bool is_last = i + 1 == string_count(d) && !d->is_fragment;
    write_replacing(d, string_at(d, i), step->content, is_last ? LITERAL("") : LITERAL(" "));
  }
}

static void replace_in_strings(decoding *d, const decoder *step) {
  for (size_t i = 0; has_string(d, i); i++) {
    append_replacing(d->cx, &d->to.bytes, string_at(d, i), &step->pattern, step->content);
    end_string(d);
  }
  release_match_memory(&step->pattern);
}

static void strip_strings(decoding *d, const decoder *step) {
  bool strips = !(d->is_fragment && d->is_joined);
  size_t width = step->content.length;
  for (size_t i = 0; has_string(d, i); i++) {
    slice text = string_at(d, i);
    for (uint32_t n = 0; strips && n < step->left && slice_starts_with(text, step->content); n++) {
      text = rest_of(text, width);
    }
    for (uint32_t n = 0; strips && n < step->right && text.length >= width; n++, text.length -= width) {
      if (!slices_equal(rest_of(text, text.length - width), step->content)) break;
    }
    write_string(d, text);
  }
}

static void fuse_strings(decoding *d, const decoder *step) {
  (void)step;
  d->is_joined = true;
  write_string(d, text_in(d->cx, &d->from.bytes));
}

/* What a file without a decoder gets. */
static void separate_strings(decoding *d) {
  for (size_t i = 0; has_string(d, i); i++) {
    if (i > 0 || d->is_fragment) write_text_part(d, LITERAL(" "));
    write_string(d, string_at(d, i));
  }
}

bool read_decoder(reader *r, json_t *step, slice type) {
  decoder *d = &r->t->decoders[r->t->decoder_count++];
  if (slice_is(type, "WordPiece")) {
    allow_fields(r, step, "prefix cleanup");
    *d = (decoder){join_word_pieces, .content = text_field(r, step, "prefix"),
                   .cleans_up = flag_field(r, step, "cleanup", true)};
  } else if (slice_is(type, "ByteLevel")) {
    allow_byte_level_fields(r, step);
    d->run = read_byte_characters;
  } else if (slice_is(type, "Metaspace")) {
    *d = (decoder){restore_spaces, .metaspace = read_metaspace(r, step)};
  } else if (slice_is(type, "BPEDecoder")) {
    allow_fields(r, step, "suffix");
    *d = (decoder){end_words, .content = text_field(r, step, "suffix")};
    if (d->content.length == 0) fail_file(r->cx, "an empty suffix is not supported");
  } else if (slice_is(type, "Replace")) {
    allow_fields(r, step, "pattern content");
    *d = (decoder){replace_in_strings, .content = text_field(r, step, "content")};
    read_pattern(r, step, &d->pattern);
  } else if (slice_is(type, "Strip")) {
    allow_fields(r, step, "content start stop");
    *d = (decoder){strip_strings, .content = character_field(r, step, "content"),
                   .left = count_field(r, step, "start", MAX_TOKEN_BYTES),
                   .right = count_field(r, step, "stop", MAX_TOKEN_BYTES)};
  } else if (slice_is(type, "ByteFallback") || slice_is(type, "Fuse")) {
    allow_fields(r, step, "");
    d->run = slice_is(type, "Fuse") ? fuse_strings : read_byte_tokens;
  } else {
    return false;
  }
  return true;
}

static void list_strings(decoding *d, const vocabulary *v, const int64_t *ids, size_t count) {
  for (size_t i = 0; i < count && !should_stop(d->cx); i++) {
    if (ids[i] < 1 || ids[i] > v->size || v->tokens[ids[i] - 1].bytes == NULL) {
      fail(d->cx, "the id %lld is not in the vocabulary, whose ids go from 1 to %u", (long long)ids[i], v->size);
    } else if (!v->is_special[ids[i] - 1]) {
      write_string(d, v->tokens[ids[i] - 1]);
    }
  }
}

static slice decode_ids(mt_tokenizer *t, const int64_t *ids, size_t count, bool is_fragment) {
  decoding d = {.cx = t->cx, .is_fragment = is_fragment};
  list_strings(&d, &t->vocabulary, ids, count);
  if (!t->has_decoder) {
    next_list(&d);
    separate_strings(&d);
  }
  /* Decoders take valid UTF-8, so part of a character goes no further. */
  for (int i = 0; i < t->decoder_count && !d.is_raw; i++) {
    next_list(&d);
    t->decoders[i].run(&d, &t->decoders[i]);
  }
  slice text = scope_copy(d.cx, text_in(d.cx, &d.to.bytes));
  buffer *buffers[] = {&d.from.bytes, &d.from.ends, &d.to.bytes, &d.to.ends, &d.spare[0], &d.spare[1]};
  for (int i = 0; i < COUNT_OF(buffers); i++) buffer_release(d.cx, buffers[i]);
  return text;
}

slice tokenizer_decode(mt_tokenizer *t, const int64_t *ids, size_t count) { return decode_ids(t, ids, count, false); }
slice tokenizer_token_bytes(mt_tokenizer *t, int64_t id) { return decode_ids(t, &id, 1, true); }
