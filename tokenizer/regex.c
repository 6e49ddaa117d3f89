/* PCRE2 interprets, since hosts forbid generated code. It calls back at each item of a pattern, which is how a search
 * answers interrupts, and how one that would take more than linear time is stopped. */
#include "pattern.h"

#include "io/library.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stddef.h>

// clang-format off
#define PCRE2_FUNCTIONS(X) \
  X(code_free) X(compile) X(compile_context_create) X(compile_context_free) X(general_context_create) \
  X(general_context_free) X(get_error_message) X(get_ovector_pointer) X(match) X(match_context_create) \
  X(match_context_free) X(match_data_create) X(match_data_free) X(set_callout) X(set_heap_limit) X(set_match_limit)
// clang-format on
#define POINTER(name) __typeof__(pcre2_##name##_8) *(name);
#define SYMBOL(name) LIBRARY_SYMBOL(pcre2_##name##_8)

#define WORK_PER_BYTE 1000
#define MAX_BACKTRACKING_KIB (64 * 1024)

typedef struct regex {
  struct {
    PCRE2_FUNCTIONS(POINTER)
  } library;
  mt_context *cx;
  pcre2_general_context *memory;
  pcre2_code *code;
  pcre2_match_context *limits;
  pcre2_match_data *match; /* made when it is needed */
  search *current;
  size_t position;
} regex;

/* PCRE2 does not say how much it frees, so each block starts with its size. */
typedef union block_header {
  size_t bytes;
  max_align_t alignment;
} block_header;

static void *allocate(size_t bytes, void *cx) {
  block_header *block = host_allocate(cx, sizeof *block + bytes);
  if (block == NULL) return NULL;
  block->bytes = sizeof *block + bytes;
  return block + 1;
}

static void release(void *memory, void *cx) {
  if (memory == NULL) return;
  block_header *block = (block_header *)memory - 1;
  host_release(cx, block, block->bytes);
}

/* An item costs 1, and 1 for each byte that the search has moved since the last. */
static int count_work(pcre2_callout_block *callout, void *data) {
  regex *x = data;
  size_t now = callout->current_position;
  x->current->work += 1 + (now > x->position ? now - x->position : x->position - now);
  x->position = now;
  if (x->current->work > WORK_PER_BYTE * ((uint64_t)x->current->text.length + 100)) return PCRE2_ERROR_MATCHLIMIT;
  return should_stop(x->cx) ? PCRE2_ERROR_CALLOUT : 0;
}

/* The length of the item at the start: an escape with its braces, a count in braces, or one byte. A bracket that comes
 * first in a class does not close it, and so is part of the item that opens it. */
static size_t item_length(slice rest) {
  if (slice_starts_with(rest, LITERAL("[]"))) return 2;
  if (slice_starts_with(rest, LITERAL("[^]"))) return 3;
  size_t brace = rest.bytes[0] == '\\' && rest.length > 2 && strchr("pPx", rest.bytes[1]) ? 2 : 0;
  size_t end = brace + 1;
  while (end < rest.length && rest.bytes[end] != '}' && (brace > 0 || strchr("0123456789,", rest.bytes[end]))) end++;
  if (rest.bytes[brace] == '{' && end < rest.length && rest.bytes[end] == '}') return end + 1;
  return rest.bytes[0] == '\\' && rest.length > 1 ? 2 : 1;
}

/* The length of what, at the start, means something else to PCRE2 than to Hugging Face's engines; or 0. */
static size_t foreign_syntax(slice rest, size_t item, bool in_class) {
  if (rest.length < 2) return 0;
  char first = rest.bytes[0], second = rest.bytes[1];
  if (first == '\\') return strchr(in_class ? "WBhHvVKQ" : "hHvVKQ", second) ? 2 : 0;
  if (in_class) return first == '[' ? 1 : first == '&' && second == '&' ? 2 : 0;
  if (first == '{' && item > 1 && second == ',') return item;
  if (first == '{' && item > 1 && slice_starts_with(rest_of(rest, item), LITERAL("+"))) return item + 1;
  if (first == '(' && second == '*') return 2;
  return slice_starts_with(rest, LITERAL("(?m")) || slice_starts_with(rest, LITERAL("(?x")) ? 3 : 0;
}

/* Hugging Face's \w has marks, which PCRE2's lacks. Outside a class it also has the superscripts and the fractions of
 * Latin-1. */
#define WORD_IN_CLASS "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}"
#define WORD_MEMBERS WORD_IN_CLASS "\\xb2\\xb3\\xb9\\xbc-\\xbe"
#define WORD "[" WORD_MEMBERS "]"

static slice translate_item(slice item, bool in_class) {
  /* PCRE2's \s has U+180E, which is no longer white space. */
  if (slice_is(item, "\\s")) return LITERAL("\\p{White_Space}");
  if (slice_is(item, "\\S")) return LITERAL("\\P{White_Space}");
  if (in_class) return slice_is(item, "\\w") ? LITERAL(WORD_IN_CLASS) : item;
  if (slice_is(item, "\\w")) return LITERAL(WORD);
  if (slice_is(item, "\\W")) return LITERAL("[^" WORD_MEMBERS "]");
  if (slice_is(item, "\\b")) return LITERAL("(?(?<=" WORD ")(?!" WORD ")|(?=" WORD "))");
  if (slice_is(item, "\\B")) return LITERAL("(?(?<=" WORD ")(?=" WORD ")|(?!" WORD "))");
  return item;
}

static void translate(mt_context *cx, slice source, buffer *to) {
  bool in_class = false;
  for (size_t at = 0, length; at < source.length; at += length) {
    slice rest = rest_of(source, at);
    length = item_length(rest);
    slice item = part_of(rest, 0, length), foreign = part_of(rest, 0, foreign_syntax(rest, length, in_class));
    if (foreign.length > 0) {
      fail_file(cx, "\"%s\" is not supported in a %s", SHOWN(foreign), in_class ? "pattern's class" : "pattern");
    }
    if (item.bytes[0] == '[' || item.bytes[0] == ']') in_class = item.bytes[0] == '[';
    append(cx, to, translate_item(item, in_class));
  }
}

static void compile(regex *x, slice source) {
  const uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_AUTO_CALLOUT | PCRE2_NEVER_BACKSLASH_C;
  x->memory = x->library.general_context_create(allocate, release, x->cx);
  pcre2_compile_context *context = x->memory ? x->library.compile_context_create(x->memory) : NULL;
  if (context == NULL) return;
  int error;
  size_t offset;
  x->code = x->library.compile((PCRE2_SPTR)source.bytes, source.length, options, &error, &offset, context);
  x->library.compile_context_free(context);
  if (x->code == NULL) {
    PCRE2_UCHAR message[160] = {0};
    x->library.get_error_message(error, message, sizeof message);
    fail_file(x->cx, "the pattern is not supported: %s", (const char *)message);
    return;
  }
  x->limits = x->library.match_context_create(x->memory);
  if (x->limits == NULL) return;
  x->library.set_callout(x->limits, count_work, x);
  x->library.set_match_limit(x->limits, UINT32_MAX);
  x->library.set_heap_limit(x->limits, MAX_BACKTRACKING_KIB);
}

void open_regex(reader *r, pattern *p) {
  static const char *const libraries[2] = {SYSTEM_LIBRARY("pcre2-8", "0"), SYSTEM_ANY_LIBRARY("pcre2-8")};
  regex *x = keep_memory(r->t, 1, sizeof *x);
  if (x == NULL || LOAD_FUNCTIONS(r->cx, libraries, PCRE2_FUNCTIONS(SYMBOL), &x->library) != MT_OK) return;
  x->cx = r->cx;
  p->regex = x;
  buffer translated = {0};
  translate(r->cx, p->string, &translated);
  if (!failed(r->cx)) compile(x, text_in(r->cx, &translated));
  buffer_release(r->cx, &translated);
}

void release_match_memory(const pattern *p) {
  if (p->regex == NULL) return;
  p->regex->library.match_data_free(p->regex->match);
  p->regex->match = NULL;
}

void release_pattern(pattern *p) {
  regex *x = p->regex;
  if (x == NULL) return;
  release_match_memory(p);
  x->library.match_context_free(x->limits);
  x->library.code_free(x->code);
  x->library.general_context_free(x->memory);
}

bool match_regex(regex *x, search *s) {
  if (x->match == NULL) x->match = x->library.match_data_create(1, x->memory);
  if (x->match == NULL) return false;
  x->current = s;
  x->position = s->end;
  for (size_t from = s->end;; from += character_length(s->text.bytes[from])) {
    int result = x->library.match(x->code, (PCRE2_SPTR)s->text.bytes, s->text.length, from, PCRE2_NO_UTF_CHECK,
                                  x->match, x->limits);
    if (result < PCRE2_ERROR_NOMATCH) fail(x->cx, "the tokenizer's pattern backtracks too much on this text");
    if (result < 0) return false;
    const size_t *found = x->library.get_ovector_pointer(x->match);
    /* An empty match does not count where the last one ended. */
    if (found[1] > s->end || !s->has_matched) {
      s->begin = found[0];
      s->end = found[1];
      return s->has_matched = true;
    }
    if (from == s->text.length) return false;
  }
}
