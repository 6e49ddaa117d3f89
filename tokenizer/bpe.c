/* Byte-pair encoding starts from a word's characters, and keeps merging the two neighbours that come first in the list
 * of merges, the leftmost of equals. A short word is searched for them each time; a long one keeps them in a heap. */
#include "parts.h"

#define FEW_SYMBOLS 24
#define MAX_OPEN_RUNS (1 << 17)

/* A slot of the hash table. The rank counts from 1, so that 0 is a free slot. */
typedef struct merge {
  uint32_t left, right, rank, id;
} merge;

/* A link in the list of a word's tokens, with the merge of it and the next. */
typedef struct symbol {
  uint32_t id, previous, next;
  uint32_t rank, merged_id; /* the rank is NONE if they have no merge, or this one has been merged away */
} symbol;

static merge *find_merge(const model *m, uint32_t left, uint32_t right) {
  uint64_t hash = ((uint64_t)left << 32 | right) * UINT64_C(0x9e3779b97f4a7c15);
  for (uint64_t at = hash >> m->merge_shift;; at = (at + 1) & (UINT64_MAX >> m->merge_shift)) {
    merge *slot = &m->merges[at];
    if (slot->rank == 0 || (slot->left == left && slot->right == right)) return slot;
  }
}

static void look_up_merge(const model *m, symbol *symbols, uint32_t at) {
  symbol *s = &symbols[at];
  const merge *found = s->next != NONE ? find_merge(m, s->id, symbols[s->next].id) : NULL;
  s->rank = found != NULL && found->rank != 0 ? found->rank : NONE;
  if (found != NULL) s->merged_id = found->id;
}

static void merge_with_next(const model *m, symbol *symbols, uint32_t at) {
  symbol *s = &symbols[at], *gone = &symbols[s->next];
  s->id = s->merged_id;
  s->next = gone->next;
  gone->rank = NONE;
  if (s->next != NONE) symbols[s->next].previous = at;
  look_up_merge(m, symbols, at);
  if (s->previous != NONE) look_up_merge(m, symbols, s->previous);
}

/* The pair with the lowest of these is merged first. */
static uint64_t priority(uint32_t rank, uint32_t at) { return (uint64_t)rank << 32 | at; }

static void merge_few(const model *m, symbol *symbols, uint32_t count) {
  for (;;) {
    uint64_t best = UINT64_MAX;
    for (uint32_t at = 0; at < count; at++) {
      uint64_t next = priority(symbols[at].rank, at);
      best = next < best ? next : best;
    }
    if (best >> 32 == NONE) return;
    merge_with_next(m, symbols, (uint32_t)best);
  }
}

/* A long word offers the same merge at many places, mostly from left to right. Such candidates are linked into a run,
 * of which only the first is in the heap. That keeps the heap small. */
typedef struct candidate {
  uint32_t rank; /* NONE once it has been taken */
  uint32_t at, next;
} candidate;

typedef struct run_head {
  uint64_t priority;
  uint32_t candidate;
} run_head;

/* By the low bits of a rank, the last candidate of a run that may have that rank. */
typedef struct run_ends {
  uint32_t *ends, mask;
} run_ends;

static candidate *candidates_of(const encoding *e) { return (candidate *)(void *)e->candidates.bytes; }

static void enqueue(encoding *e, run_ends runs, const symbol *symbols, uint32_t at) {
  if (at == NONE || symbols[at].rank == NONE) return;
  candidate added = {symbols[at].rank, at, NONE};
  run_head head = {priority(added.rank, at), (uint32_t)(e->candidates.length / sizeof added)};
  buffer_add(e->cx, &e->candidates, &added, sizeof added);
  if (buffer_room(e->cx, &e->heap, sizeof head) == NULL || failed(e->cx)) return;
  uint32_t end = runs.ends[added.rank & runs.mask];
  runs.ends[added.rank & runs.mask] = head.candidate;
  if (end != NONE && candidates_of(e)[end].rank == added.rank && candidates_of(e)[end].at <= at) {
    candidates_of(e)[end].next = head.candidate;
    return;
  }
  run_head *heap = (void *)e->heap.bytes;
  size_t place = e->heap.length / sizeof head;
  for (; place > 0 && heap[(place - 1) / 2].priority > head.priority; place = (place - 1) / 2) {
    heap[place] = heap[(place - 1) / 2];
  }
  heap[place] = head;
  e->heap.length += sizeof head;
}

static candidate dequeue(encoding *e) {
  run_head *heap = (void *)e->heap.bytes;
  candidate *candidates = candidates_of(e), taken = candidates[heap[0].candidate];
  candidates[heap[0].candidate].rank = NONE;
  if (taken.next == NONE) e->heap.length -= sizeof *heap;
  size_t count = e->heap.length / sizeof *heap, place = 0;
  run_head moved =
      taken.next == NONE ? heap[count] : (run_head){priority(taken.rank, candidates[taken.next].at), taken.next};
  for (size_t child = 1; child < count; place = child, child = 2 * child + 1) {
    child += child + 1 < count && heap[child + 1].priority < heap[child].priority;
    if (moved.priority <= heap[child].priority) break;
    heap[place] = heap[child];
  }
  heap[place] = moved;
  return taken;
}

static void merge_many(encoding *e, const model *m, symbol *symbols, uint32_t count) {
  uint32_t size = MAX_OPEN_RUNS;
  while (size > count) size /= 2;
  run_ends runs = {buffer_room(e->cx, &e->run_ends, size * sizeof(uint32_t)), size - 1};
  if (runs.ends == NULL) return;
  memset(runs.ends, 0xff, size * sizeof(uint32_t));
  e->heap.length = e->candidates.length = 0;
  for (uint32_t at = 0; at < count && !should_stop(e->cx); at++) enqueue(e, runs, symbols, at);
  while (e->heap.length > 0 && !should_stop(e->cx)) {
    candidate next = dequeue(e);
    if (next.rank != symbols[next.at].rank) continue; /* a merge since then has changed one of the two */
    merge_with_next(m, symbols, next.at);
    enqueue(e, runs, symbols, symbols[next.at].previous);
    enqueue(e, runs, symbols, next.at);
  }
}

/* Adds the ids of a word's characters. Without a token for unknown ones, they are left out. */
static void add_characters(encoding *e, const model *m, slice word) {
  bool owes_unknown = false;
  for (size_t at = 0, end; at < word.length && !should_stop(e->cx); at = end) {
    end = at + character_length(word.bytes[at]);
    slice character = part_of(word, at, end);
    uint32_t node = trie_walk(m->trie, at == 0 ? TRIE_ROOT : m->continuation, character);
    uint32_t id = trie_value(m->trie, end == word.length ? trie_walk(m->trie, node, m->suffix) : node);
    if (id == NONE && can_fall_back(m, character)) {
      for (size_t i = at; i < end; i++) add_id(e, m->byte_ids[(uint8_t)word.bytes[i]]);
      continue;
    }
    if (owes_unknown && (id != NONE || !m->fuses_unknown)) add_id(e, m->unknown);
    if (id != NONE) add_id(e, id);
    owes_unknown = id == NONE && m->unknown != NONE;
  }
  if (owes_unknown) add_id(e, m->unknown);
}

static void run_bpe(encoding *e, const model *m, slice word) {
  uint32_t whole = m->ignores_merges ? trie_find(m->trie, word) : NONE;
  if (whole != NONE) {
    add_id(e, whole);
    return;
  }
  size_t first = number_count(&e->ids);
  add_characters(e, m, word);
  uint32_t count = (uint32_t)(number_count(&e->ids) - first);
  symbol *symbols = count > 1 ? buffer_room(e->cx, &e->symbols, count * sizeof *symbols) : NULL;
  if (symbols == NULL) return;
  uint32_t *ids = numbers_in(&e->ids);
  for (uint32_t at = count; at-- > 0 && !should_stop(e->cx);) {
    symbols[at] = (symbol){ids[first + at], at > 0 ? at - 1 : NONE, .next = at + 1 < count ? at + 1 : NONE};
    look_up_merge(m, symbols, at);
  }
  if (failed(e->cx)) return;
  if (count <= FEW_SYMBOLS) {
    merge_few(m, symbols, count);
  } else {
    merge_many(e, m, symbols, count);
  }
  for (uint32_t at = 0; at != NONE && !should_stop(e->cx); at = symbols[at].next) ids[first++] = symbols[at].id;
  e->ids.length = first * sizeof *ids;
}

/* A merge is a list of two tokens or, in older files, a string with a space between them. */
static void read_pair(reader *r, const json_t *item, slice *left, slice *right) {
  if (r->json.array_size(item) == 2) {
    *left = read_string(r, r->json.array_get(item, 0), "a merge's token");
    *right = read_string(r, r->json.array_get(item, 1), "a merge's token");
    return;
  }
  slice both = json_is_string(item) ? read_string(r, item, "a merge") : LITERAL("");
  const char *space = memchr(both.bytes, ' ', both.length);
  if (space == NULL) fail_file(r->cx, "a merge must be two tokens");
  *left = part_of(both, 0, space != NULL ? (size_t)(space - both.bytes) : 0);
  *right = rest_of(both, space != NULL ? left->length + 1 : 0);
}

static void read_merge(reader *r, const json_t *item, uint32_t rank, model *m) {
  slice left, right;
  read_pair(r, item, &left, &right);
  uint32_t node = trie_walk(m->trie, TRIE_ROOT, left);
  merge entry = {trie_value(m->trie, node), trie_find(m->trie, right), rank, NONE};
  if (right.length >= m->prefix.length) {
    entry.id = trie_value(m->trie, trie_walk(m->trie, node, rest_of(right, m->prefix.length)));
  }
  if (entry.left == NONE || entry.right == NONE || entry.id == NONE) {
    fail_file(r->cx, "the merge of \"%s\" and \"%s\" needs a token that is not in vocab", SHOWN(left), SHOWN(right));
  }
  *find_merge(m, entry.left, entry.right) = entry;
}

void read_bpe(reader *r, json_t *object, model *m) {
  allow_fields(r, object,
               "vocab merges dropout unk_token continuing_subword_prefix end_of_word_suffix fuse_unk byte_fallback "
               "ignore_merges");
  const json_t *dropout = optional_field(r, object, "dropout"),
               *merges = field_of_type(r, object, "merges", JSON_ARRAY);
  if (dropout != NULL && (!json_is_number(dropout) || r->json.number_value(dropout) != 0)) {
    fail_file(r->cx, "the option \"dropout\" is not supported");
  }
  if (m->unknown == NONE && optional_field(r, object, "unk_token") != NULL)
    fail_file(r->cx, "unk_token is not in vocab");
  m->suffix = optional_text_field(r, object, "end_of_word_suffix");
  if (m->has_byte_fallback && m->prefix.length + m->suffix.length > 0) {
    fail_file(r->cx, "byte_fallback is not supported with continuing_subword_prefix or end_of_word_suffix");
  }
  m->fuses_unknown = flag_field(r, object, "fuse_unk", false);
  m->ignores_merges = flag_field(r, object, "ignore_merges", false);
  m->run = run_bpe;
  size_t count = r->json.array_size(merges), slots = 2;
  if (count > MAX_TOKENS) fail_file(r->cx, "there are over %d merges", MAX_TOKENS);
  for (m->merge_shift = 63; slots < 2 * count; slots *= 2) m->merge_shift--;
  m->merges = keep_memory(r->t, slots, sizeof *m->merges);
  for (size_t i = 0; i < count && !should_stop(r->cx); i++) {
    read_merge(r, r->json.array_get(merges, i), (uint32_t)i + 1, m);
  }
}
