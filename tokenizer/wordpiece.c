/* WordPiece takes the longest token at each place in a word. If some place has none, the whole word is unknown. */
#include "parts.h"

static bool has_more_characters(slice word, size_t most) {
  size_t at = 0;
  if (word.length <= most) return false;
  for (size_t count = 0; count < most && at < word.length; count++) at += character_length(word.bytes[at]);
  return at < word.length;
}

static void run_wordpiece(encoding *e, const model *m, slice word) {
  size_t ids_before = e->ids.length, at = 0;
  bool is_known = !has_more_characters(word, m->longest_word);
  while (is_known && at < word.length && !should_stop(e->cx)) {
    uint32_t id = 0;
    size_t length = trie_longest(m->trie, at == 0 ? TRIE_ROOT : m->continuation, rest_of(word, at), &id);
    add_id(e, id);
    at += length;
    is_known = length > 0;
  }
  if (is_known) return;
  e->ids.length = ids_before;
  if (m->unknown == NONE) fail_without_unknown(e, word);
  add_id(e, m->unknown);
}

void read_wordpiece(reader *r, json_t *object, model *m) {
  allow_fields(r, object, "vocab unk_token continuing_subword_prefix max_input_chars_per_word");
  /* read_model has taken the prefix. This refuses a file that lacks it. */
  text_field(r, object, "continuing_subword_prefix");
  m->longest_word = count_field(r, object, "max_input_chars_per_word", UINT32_MAX);
  m->run = run_wordpiece;
}
