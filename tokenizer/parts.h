/* A tokenizer's parts, in the order in which a text meets them (encode.c):
 *
 *   added tokens, normalizers, added tokens that are normalized, pre-tokenizers, the model, the template
 *
 * Each hands its pieces straight to the next, as valid UTF-8 that is never empty. Decoders go the other way. Each file
 * both reads its part of tokenizer.json and runs it. */
#ifndef MT_TOKENIZER_PARTS_H
#define MT_TOKENIZER_PARTS_H

#include "pattern.h"
#include "trie.h"
#include "unicode.h"

/* The working memory of one call. */
typedef struct encoding {
  mt_context *cx;
  mt_tokenizer *t;
  buffer ids;
  buffer repaired, normalized[2], marks, sorted_marks;
  buffer rewritten[MAX_STEPS];                /* by each pre-tokenizer */
  buffer spelled;                             /* a word in byte-level characters */
  buffer symbols, candidates, heap, run_ends; /* the model's */
} encoding;

void release_encoding(encoding *e);
static inline void add_id(encoding *e, uint32_t id) { append_number(e->cx, &e->ids, id); }

/* Normalizers. */

typedef struct normalizer {
  void (*run)(encoding *e, const struct normalizer *n, slice text, buffer *to);
  bool cleans, spaces_chinese, decomposes, compatible, lowercases;
  unsigned dropped; /* the traits of the marks to remove */
  bool strips_left, strips_right;
  pattern pattern;
  slice content;
  struct character_map *map;
} normalizer;

bool read_normalizer(reader *r, json_t *step, slice type);
/* The result lasts until the next call. `at_start` is cleared if the text's first character is stripped. */
slice normalize_text(encoding *e, slice text, bool *at_start);
void map_characters(encoding *e, const normalizer *n, slice text, buffer *to);
void compose_text(encoding *e, const normalizer *n, slice text, buffer *to);
void read_precompiled(reader *r, json_t *step, normalizer *n);

/* Pre-tokenizers. `at_start` says that a piece begins the whole text. */

/* What becomes of a match when a text is split. */
typedef enum behavior { REMOVED, ISOLATED, MERGED_WITH_PREVIOUS, MERGED_WITH_NEXT, CONTIGUOUS } behavior;
typedef enum prepend_scheme { PREPEND_ALWAYS, PREPEND_FIRST, PREPEND_NEVER } prepend_scheme;

/* A pre-tokenizer and a decoder have these options in common. */
typedef struct metaspace {
  slice replacement;
  prepend_scheme prepend;
  bool splits;
} metaspace;
metaspace read_metaspace(reader *r, json_t *step);
void allow_byte_level_fields(reader *r, json_t *step);

typedef struct pre_tokenizer {
  void (*run)(encoding *e, const struct pre_tokenizer *p, slice text, bool at_start);
  int index;
  bool is_last;
  unsigned traits; /* of the characters to split at, if there is no pattern */
  pattern pattern;
  behavior behavior;
  bool inverts, adds_space;
  const struct gpt2_tables *tables; /* if ByteLevel splits */
  int most_digits;
  metaspace metaspace;
} pre_tokenizer;

bool read_pre_tokenizer(reader *r, json_t *step, slice type);
/* ByteLevel's way to pass words on, which takes them as encode_words does. */
void pass_on_bytes(encoding *e, const pre_tokenizer *p, slice text, const uint32_t *cuts, size_t count, bool at_start);

/* Models. */

typedef struct vocabulary {
  slice *tokens; /* by id, with NULL bytes in a gap */
  bool *is_special;
  uint32_t size;  /* past the highest id */
  uint32_t count; /* of the tokens so far */
  buffer trie;    /* from the model's own tokens to their ids */
} vocabulary;

typedef struct model {
  void (*run)(encoding *e, const struct model *m, slice word);
  const trie_node *trie;
  uint32_t unknown;      /* NONE if there is no such token */
  uint32_t continuation; /* the node of the prefix of each token that does not start a word */
  uint32_t byte_ids[256];
  bool has_byte_fallback;
  uint32_t longest_word; /* WordPiece's, in characters */
  struct merge *merges;  /* BPE's, in a hash table */
  int merge_shift;
  slice prefix, suffix;
  bool fuses_unknown, ignores_merges;
  double *scores, unknown_score; /* Unigram's */
} model;

/* Reads the vocabulary, leaving room for more tokens, and then the rest. */
void read_model(reader *r, json_t *object, size_t added_count);
void read_whole_words(reader *r, json_t *object, model *m);
void read_wordpiece(reader *r, json_t *object, model *m);
void read_bpe(reader *r, json_t *object, model *m);
void read_unigram(reader *r, json_t *object, model *m);
/* Whether each byte has a token such as <0x41> to fall back on. */
bool can_fall_back(const model *m, slice text);
void fail_without_unknown(encoding *e, slice text);

/* These run the model on the words that are not in the cache. */
void open_word_cache(mt_tokenizer *t);
void encode_word(encoding *e, slice word);
/* Each word lies between two neighbours among `count` + 1 cuts, and may be empty. */
void encode_words(encoding *e, slice text, const uint32_t *cuts, size_t count);

/* Added tokens. */

typedef struct added_token {
  uint32_t id;
  bool single_word, strips_left, strips_right;
} added_token;

typedef struct added_tokens {
  buffer trie; /* to places in the tokenizer's list; empty if there are none */
  bool starts[256];
  int only_start; /* the byte that all of them start with, or -1 */
} added_tokens;

void read_added_tokens(reader *r, const json_t *list);
/* Adds the ids of those in a text, and gives the parts between them to `next`. */
typedef void encode_part(encoding *e, slice text, bool at_start);
void split_at_added_tokens(encoding *e, const added_tokens *set, slice text, bool at_start, encode_part *next);

/* The template, and decoders. */

bool read_post_processor(reader *r, json_t *step, slice type);

typedef struct decoding decoding;
typedef struct decoder {
  void (*run)(decoding *d, const struct decoder *step);
  pattern pattern;
  slice content;
  bool cleans_up;
  uint32_t left, right;
  metaspace metaspace;
} decoder;

bool read_decoder(reader *r, json_t *step, slice type);

struct mt_tokenizer {
  mt_context *cx;
  struct kept_block *kept;
  vocabulary vocabulary;
  model model;
  struct word_cache *words;
  buffer word_log;
  bool spells_bytes; /* the last pre-tokenizer is ByteLevel, and leaves that to encode_word */

  added_token *added;
  added_tokens raw_added, normalized_added;

  int normalizer_count, pre_tokenizer_count, decoder_count;
  normalizer normalizers[2 * MAX_STEPS]; /* NFC and NFKC take two */
  pre_tokenizer pre_tokenizers[MAX_STEPS];
  buffer before, after; /* the template's ids */
  bool has_template, has_decoder;
  decoder decoders[MAX_STEPS];
  unicode unicode;
};

/* Gives a piece to the pre-tokenizer after `p`, or to the model. */
static inline void pass_on(encoding *e, const pre_tokenizer *p, slice piece, bool at_start) {
  if (piece.length == 0) return;
  if (p->is_last) {
    encode_word(e, piece);
  } else {
    p[1].run(e, p + 1, piece, at_start);
  }
}

#endif
