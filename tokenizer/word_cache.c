/* Most words recur, so the model's ids for them are cached, at two levels. A short word with few ids lies whole in one
 * slot, and moves the word that was there to the neighbouring one. Behind those slots, a hash table finds every word in
 * a log, and both of these are emptied when either is full. */
#include "parts.h"

#include <stddef.h>

#define SLOT_BITS 15
#define MAX_SHORT_BYTES 15
#define MAX_SHORT_IDS 3
#define TABLE_BITS 16
#define MAX_LOGGED_WORDS (1 << (TABLE_BITS - 1))
#define MAX_LOGGED_BYTES 255
#define LOG_LENGTH (1 << 19)
#define MAX_PROBES 16

/* A short word's bytes, filled up with 0xff, which UTF-8 never has. */
typedef struct short_key {
  uint64_t low, high;
} short_key;

typedef struct word_slot {
  short_key key;
  uint32_t ids[MAX_SHORT_IDS], count;
} word_slot;

/* The word's bytes follow its ids. */
typedef struct logged_word {
  uint16_t length, count;
  uint32_t ids[];
} logged_word;

typedef struct word_cache {
  word_slot slots[1 << SLOT_BITS];
  uint32_t table[1 << TABLE_BITS]; /* 1 more than a place in the log, or 0 */
  uint32_t log_used, word_count;
  uint32_t *log; /* not zeroed, so that its pages cost nothing until they are used */
} word_cache;

void open_word_cache(mt_tokenizer *t) {
  char *memory = keep_memory(t, 1, sizeof *t->words + 2 * sizeof(word_slot));
  if (memory == NULL) return;
  /* Aligned, so that a slot and its neighbour share one line of the processor's cache. */
  t->words = (void *)(memory + -(uintptr_t)memory % (2 * sizeof(word_slot)));
  t->words->log = buffer_room(t->cx, &t->word_log, LOG_LENGTH * sizeof(uint32_t));
}

static void run_model(encoding *e, slice word) {
  if (e->t->spells_bytes) {
    e->spelled.length = 0;
    append_byte_characters(e->cx, &e->spelled, word);
    word = text_in(e->cx, &e->spelled);
  }
  if (!failed(e->cx)) e->t->model.run(e, &e->t->model, word);
}

static inline short_key filled_up(short_key start, size_t length) {
  static const uint64_t fillers[4] = {0, 0, UINT64_MAX, UINT64_MAX};
  const char *filler = (const char *)fillers + 16 - length;
  return (short_key){start.low | eight_bytes(filler), start.high | eight_bytes(filler + 8)};
}

/* The reads overlap, so that none goes past the word and none has a varying size. */
static inline short_key key_of(slice word) {
  const uint8_t *bytes = (const uint8_t *)word.bytes;
  size_t length = word.length, last = length - 1;
  short_key key = {0, 0};
  if (length >= 8) {
    key.low = eight_bytes(bytes);
    key.high = eight_bytes(bytes + length - 8) >> 8 >> 8 * (MAX_SHORT_BYTES - length);
  } else if (length >= 4) {
    uint32_t start, end;
    memcpy(&start, bytes, 4);
    memcpy(&end, bytes + length - 4, 4);
    key.low = start | (uint64_t)end << 8 * (length - 4);
  } else {
    key.low = bytes[0] | (uint64_t)bytes[length / 2] << 8 * (length / 2) | (uint64_t)bytes[last] << 8 * last;
  }
  return filled_up(key, length);
}

/* The same with no branch, for a word from whose start 16 bytes may be read. */
static inline short_key key_within_text(const char *bytes, size_t length) {
  return filled_up((short_key){eight_bytes(bytes), eight_bytes(bytes + 8)}, length);
}

static inline uint64_t mix(uint64_t hash, uint64_t more) {
  return (hash * UINT64_C(0xff51afd7ed558ccd) + more) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline word_slot *slot_of(word_cache *cache, short_key key) {
  return &cache->slots[mix(key.high, key.low) >> (64 - SLOT_BITS)];
}

static inline bool holds(const word_slot *slot, short_key key) {
  return ((slot->key.low ^ key.low) | (slot->key.high ^ key.high)) == 0;
}

static inline word_slot *neighbour_of(word_cache *cache, const word_slot *slot) {
  return &cache->slots[(slot - cache->slots) ^ 1];
}

/* Gives NULL if no slot has the word. One that was moved comes back, since it is likely to be wanted again. */
static inline const word_slot *find_slot(word_cache *cache, short_key key) {
  word_slot *slot = slot_of(cache, key);
  if (__builtin_expect(holds(slot, key), true)) return slot;
  word_slot *neighbour = neighbour_of(cache, slot);
  if (!holds(neighbour, key)) return NULL;
  const word_slot found = *neighbour;
  *neighbour = *slot, *slot = found;
  return slot;
}

/* Gives the end of the word's ids. To copy 16 bytes at once, it writes all of `ids` and the count after them. */
static inline uint32_t *copy_slot(const word_slot *slot, uint32_t *to) {
  memcpy(to, (const char *)slot + offsetof(word_slot, ids), sizeof slot->ids + sizeof slot->count);
  return to + slot->count;
}

static logged_word *word_at(const word_cache *cache, uint32_t entry) { return (logged_word *)&cache->log[entry - 1]; }

/* The word's entry in the table, or a free one for it, or NULL if there is neither nearby. */
static uint32_t *find_entry(word_cache *cache, slice word) {
  uint64_t hash = word.length;
  size_t at = 0;
  for (; word.length - at > MAX_SHORT_BYTES; at += 8) hash = mix(hash ^ hash >> 32, eight_bytes(word.bytes + at));
  short_key end = key_of(rest_of(word, at));
  hash = mix(hash ^ hash >> 32, end.high);
  hash = mix(hash ^ hash >> 32, end.low);
  for (uint64_t probe = 0; probe < MAX_PROBES; probe++) {
    uint32_t *entry = &cache->table[((hash >> (64 - TABLE_BITS)) + probe) % (1 << TABLE_BITS)];
    if (*entry == 0) return entry;
    const logged_word *found = word_at(cache, *entry);
    if (slices_equal(word, (slice){(const char *)(found->ids + found->count), found->length})) return entry;
  }
  return NULL;
}

static void log_word(word_cache *cache, uint32_t *entry, slice word, const uint32_t *ids, size_t count) {
  size_t needed = 1 + count + (word.length + 3) / 4;
  if (cache->word_count == MAX_LOGGED_WORDS || cache->log_used + needed > LOG_LENGTH) {
    memset(cache->table, 0, sizeof cache->table);
    cache->word_count = cache->log_used = 0;
    return;
  }
  *entry = cache->log_used + 1;
  logged_word *logged = word_at(cache, *entry);
  *logged = (logged_word){(uint16_t)word.length, (uint16_t)count};
  memcpy(logged->ids, ids, count * sizeof *ids);
  memcpy(logged->ids + count, word.bytes, word.length);
  cache->log_used += (uint32_t)needed;
  cache->word_count++;
}

static void encode_without_slot(encoding *e, slice word) {
  word_cache *cache = e->t->words;
  uint32_t *entry = word.length <= MAX_LOGGED_BYTES ? find_entry(cache, word) : NULL;
  size_t first = number_count(&e->ids);
  if (entry != NULL && *entry != 0) {
    buffer_add(e->cx, &e->ids, word_at(cache, *entry)->ids, word_at(cache, *entry)->count * sizeof(uint32_t));
  } else {
    run_model(e, word);
  }
  size_t count = number_count(&e->ids) - first;
  if (count == 0 || failed(e->cx)) return;
  const uint32_t *ids = numbers_in(&e->ids) + first;
  if (entry != NULL && *entry == 0) log_word(cache, entry, word, ids, count);
  if (word.length > MAX_SHORT_BYTES || count > MAX_SHORT_IDS) return;
  word_slot *slot = slot_of(cache, key_of(word));
  if (slot->count > 0) *neighbour_of(cache, slot) = *slot;
  *slot = (word_slot){key_of(word), .count = (uint32_t)count};
  memcpy(slot->ids, ids, count * sizeof *ids);
}

static uint32_t *room_for_words(encoding *e, size_t count) {
  return buffer_room(e->cx, &e->ids, (count * MAX_SHORT_IDS + 1) * sizeof(uint32_t));
}

static void end_ids_at(encoding *e, const uint32_t *end) { e->ids.length = (size_t)((const char *)end - e->ids.bytes); }

void encode_word(encoding *e, slice word) {
  if (word.length <= MAX_SHORT_BYTES) {
    const word_slot *slot = find_slot(e->t->words, key_of(word));
    uint32_t *to = slot != NULL ? room_for_words(e, 1) : NULL;
    if (to != NULL) {
      end_ids_at(e, copy_slot(slot, to));
      return;
    }
  }
  encode_without_slot(e, word);
}

void encode_words(encoding *e, slice text, const uint32_t *cuts, size_t count) {
  word_cache *cache = e->t->words;
  const uint32_t *end = cuts + count, *near_end = end;
  while (near_end > cuts && text.length - near_end[-1] < sizeof(short_key)) near_end--;
  for (; cuts < end && !should_stop(e->cx); cuts++) {
    uint32_t *to = room_for_words(e, (size_t)(end - cuts));
    if (to == NULL) return;
    for (size_t start = cuts[0], next; cuts < near_end; cuts++, start = next) {
      next = cuts[1];
      if (next - start > MAX_SHORT_BYTES) break;
      const word_slot *slot = find_slot(cache, key_within_text(text.bytes + start, next - start));
      if (slot == NULL) break;
      to = copy_slot(slot, to);
    }
    end_ids_at(e, to);
    if (cuts == end) return;
    if (cuts[0] < cuts[1]) encode_word(e, part_of(text, cuts[0], cuts[1]));
  }
}
