/* Unigram takes the tokens whose scores have the highest sum, by Viterbi's algorithm. Of equal sums, that with the
 * longest last token wins. */
#include "core/decimal.h"
#include "parts.h"

#include <math.h>

/* An unknown character scores this much below the worst token. */
#define UNKNOWN_PENALTY 10.0
#define MAX_EXACT_POWER 22 /* of ten, in a double */

/* The best way to reach a byte of the word, by its last token. */
typedef struct path {
  double score;
  uint32_t start; /* NONE until there is a way */
  uint32_t id;
} path;

static void offer(path *to, double score, size_t start, uint32_t id) {
  if (to->start == NONE || score > to->score) *to = (path){score, (uint32_t)start, id};
}

static void find_paths(encoding *e, const model *m, slice word, path *paths) {
  for (size_t at = 0; at <= word.length && !should_stop(e->cx); at++) paths[at] = (path){0, NONE, NONE};
  for (size_t start = 0, next; start < word.length && !should_stop(e->cx); start = next) {
    next = start + character_length(word.bytes[start]);
    double so_far = paths[start].score;
    bool is_known = false;
    uint32_t node = TRIE_ROOT;
    for (size_t end = start; end < word.length && (node = trie_child(m->trie, node, word.bytes[end++])) != NONE;) {
      uint32_t id = m->trie[node].value;
      if (id == NONE) continue;
      offer(&paths[end], so_far + m->scores[id], start, id);
      is_known |= end == next;
    }
    if (is_known) continue;
    offer(&paths[next], so_far + m->unknown_score, start, m->unknown);
    if (paths[next].id == NONE) fail_without_unknown(e, part_of(word, start, next));
  }
}

/* Like the rest of the path, it is added backwards. */
static void add_unknown(encoding *e, const model *m, slice text) {
  uint32_t id = trie_find(m->trie, text);
  if (id != NONE || !can_fall_back(m, text)) {
    add_id(e, id != NONE ? id : m->unknown);
    return;
  }
  for (size_t i = text.length; i-- > 0 && !should_stop(e->cx);) add_id(e, m->byte_ids[(uint8_t)text.bytes[i]]);
}

static void run_unigram(encoding *e, const model *m, slice word) {
  path *paths = buffer_room(e->cx, &e->symbols, (word.length + 1) * sizeof *paths);
  if (paths == NULL) return;
  find_paths(e, m, word, paths);
  size_t first = number_count(&e->ids);
  for (size_t end = word.length, start; end > 0 && !should_stop(e->cx); end = start) {
    start = paths[end].start;
    if (paths[end].id != m->unknown) {
      add_id(e, paths[end].id);
      continue;
    }
    while (start > 0 && paths[start].id == m->unknown && !should_stop(e->cx)) start = paths[start].start;
    add_unknown(e, m, part_of(word, start, end));
  }
  uint32_t *ids = numbers_in(&e->ids);
  for (size_t last = number_count(&e->ids); first + 1 < last; first++, last--) {
    uint32_t id = ids[first];
    ids[first] = ids[last - 1];
    ids[last - 1] = id;
  }
}

/* Hugging Face's JSON reader rounds twice: a number's digits to a double, and then their quotient by a power of ten.
 * That leaves a quarter of the scores off by one bit, which decides between the same tokens in another order. */
static double as_hugging_face_reads_it(const decimal_powers *powers, double score) {
  char text[NUMBER_ROOM];
  decimal number = {0};
  scan_decimal(text, format_float(powers, text, score), "..", &number);
  if (number.exponent >= 0 || number.exponent < -MAX_EXACT_POWER) return score;
  double divisor = 1;
  for (int64_t i = number.exponent; i < 0; i++) divisor *= 10;
  return copysign((double)number.digits / divisor, score);
}

void read_unigram(reader *r, json_t *object, model *m) {
  allow_fields(r, object, "vocab unk_id byte_fallback");
  const json_t *list = optional_field(r, object, "vocab");
  size_t count = r->json.array_size(list);
  if (count == 0) fail_file(r->cx, "vocab is empty");
  if (optional_field(r, object, "unk_id") != NULL) m->unknown = count_field(r, object, "unk_id", (uint32_t)count - 1);
  m->scores = keep_memory(r->t, count, sizeof *m->scores);
  decimal_powers *powers = scope_allocate(r->cx, 1, sizeof *powers);
  if (failed(r->cx)) return;
  decimal_powers_fill(powers);
  double lowest = INFINITY;
  for (size_t id = 0; id < count && !should_stop(r->cx); id++) {
    const json_t *entry = r->json.array_get(list, id), *score = r->json.array_get(entry, 1);
    if (!json_is_number(score) || r->json.array_size(entry) != 2) {
      fail_file(r->cx, "\"%s\" must have one score", SHOWN(r->t->vocabulary.tokens[id]));
    }
    m->scores[id] = as_hugging_face_reads_it(powers, r->json.number_value(score));
    lowest = fmin(lowest, m->scores[id]);
  }
  m->unknown_score = lowest - UNKNOWN_PENALTY;
  m->run = run_unigram;
}
