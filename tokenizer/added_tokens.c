/* Added tokens are found in the text before the model sees it: the leftmost first, and of those the longest. */
#include "parts.h"

typedef struct entry_list {
  trie_entry *entries;
  size_t count;
} entry_list;

static void add_entry(entry_list *list, slice key, size_t value) {
  if (key.length > 0) list->entries[list->count++] = (trie_entry){key, (uint32_t)value};
}

static void build_set(mt_context *cx, added_tokens *set, entry_list list) {
  if (list.count == 0 || failed(cx)) return;
  set->only_start = (uint8_t)list.entries[0].key.bytes[0];
  for (size_t i = 0; i < list.count; i++) {
    uint8_t start = (uint8_t)list.entries[i].key.bytes[0];
    set->starts[start] = true;
    if (start != set->only_start) set->only_start = -1;
  }
  trie_build(cx, &set->trie, list.entries, list.count);
}

/* Hugging Face's tokenizers take the model's id for a token, or else the next free one, whatever the file says. A file
 * that says otherwise was not written by them, and either reading of it may be wrong. */
static uint32_t place_token(reader *r, const json_t *object, slice content) {
  vocabulary *v = &r->t->vocabulary;
  uint32_t stated = count_field(r, object, "id", MAX_TOKENS - 1), id = trie_find(r->t->model.trie, content);
  if (id == NONE && stated < v->size && slices_equal(v->tokens[stated], content)) id = stated;
  if (id == NONE) id = v->count++;
  if (id != stated) fail_file(r->cx, "\"%s\" has the id %u, but its place gives it %u", SHOWN(content), stated, id);
  if (failed(r->cx)) return 0;
  v->tokens[id] = content;
  if (id >= v->size) v->size = id + 1;
  v->is_special[id] |= flag_field(r, object, "special", false);
  return id;
}

void read_added_tokens(reader *r, const json_t *list) {
  mt_context *cx = r->cx;
  mt_tokenizer *t = r->t;
  size_t count = r->json.array_size(list);
  t->added = keep_memory(t, count, sizeof *t->added);
  trie_entry *entries = scope_allocate(cx, 2 * count + 1, sizeof *entries);
  if (failed(cx)) return;
  entry_list raw = {entries, 0}, normalized = {entries + count, 0};
  encoding e = {.cx = cx, .t = t};
  for (size_t i = 0; i < count && !should_stop(cx); i++) {
    json_t *object = r->json.array_get(list, i);
    allow_fields(r, object, "id content single_word lstrip rstrip normalized special");
    slice content = text_field(r, object, "content");
    if (content.length == 0) continue;
    t->added[i] = (added_token){place_token(r, object, content), flag_field(r, object, "single_word", false),
                                flag_field(r, object, "lstrip", false), flag_field(r, object, "rstrip", false)};
    if (flag_field(r, object, "normalized", !flag_field(r, object, "special", false))) {
      slice form = keep_text(t, check_token(r, normalize_text(&e, content, &(bool){0})));
      add_entry(&normalized, form, i);
      /* It is decoded in that form too. */
      if (!failed(cx)) t->vocabulary.tokens[t->added[i].id] = form;
    } else {
      add_entry(&raw, content, i);
    }
  }
  release_encoding(&e);
  build_set(cx, &t->raw_added, raw);
  build_set(cx, &t->normalized_added, normalized);
  if (failed(cx)) prefix_error(cx, "added_tokens");
}

/* The first place from `at` where a token could start, or the text's end. */
static size_t next_start(const added_tokens *set, slice text, size_t at) {
  if (set->only_start >= 0) {
    const char *found = memchr(text.bytes + at, set->only_start, text.length - at);
    return found != NULL ? (size_t)(found - text.bytes) : text.length;
  }
  while (at < text.length && !set->starts[(uint8_t)text.bytes[at]]) at++;
  return at;
}

static bool touches_word(unicode *u, slice text, size_t begin, size_t end) {
  return (begin > 0 && (traits_of(u, previous_character(text, &begin)) & IS_WORD)) ||
         (end < text.length && (next_traits(u, text, &end) & IS_WORD));
}

void split_at_added_tokens(encoding *e, const added_tokens *set, slice text, bool at_start, encode_part *next) {
  unicode *u = &e->t->unicode;
  size_t done = 0;
  for (size_t at = 0; set->trie.length > 0 && (at = next_start(set, text, at)) < text.length && !should_stop(e->cx);) {
    uint32_t place = 0;
    size_t begin = at, length = trie_longest(trie_in(&set->trie), TRIE_ROOT, rest_of(text, at), &place);
    at += length > 0 ? length : 1;
    const added_token *token = &e->t->added[place];
    if (length == 0 || (token->single_word && touches_word(u, text, begin, at))) continue;
    if (token->strips_left && begin > done) begin = done + start_of_last_spaces(e->cx, u, part_of(text, done, begin));
    if (begin > done) next(e, part_of(text, done, begin), at_start && done == 0);
    add_id(e, token->id);
    done = token->strips_right ? end_of_run(e->cx, u, text, at > done ? at : done, IS_SPACE, IS_SPACE) : at;
  }
  if (done < text.length && !failed(e->cx)) next(e, rest_of(text, done), at_start && done == 0);
}
