/* A model that is nothing but a vocabulary, as Kokoro's list of phonemes is. Each word must be one of its tokens. */
#include "parts.h"

static void run_whole_words(encoding *e, const model *m, slice word) {
  uint32_t id = trie_find(m->trie, word);
  if (id == NONE) {
    fail_without_unknown(e, word);
  } else {
    add_id(e, id);
  }
}

void read_whole_words(reader *r, json_t *object, model *m) {
  allow_fields(r, object, "vocab");
  m->run = run_whole_words;
}
