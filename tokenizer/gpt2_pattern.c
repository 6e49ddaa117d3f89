/* GPT-2's pattern is
 *
 *   's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
 *
 * But for the contractions, whether a word starts at a character depends only on its kind and its two neighbours'. So
 * the loops have no branch that the text could make hard to predict. */
#include "word_patterns.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define BLOCK_BYTES 1024

/* OUTSIDE is what lies before and after the text. A LONE_DIGIT is a word by itself, and to its neighbours an end of the
 * text, as if a Digits pre-tokenizer had come first. */
enum { LETTER, NUMBER, OTHER, BLANK, OTHER_SPACE, OUTSIDE, LONE_DIGIT };
#define KIND_BITS 3
#define KIND_MASK ((1 << KIND_BITS) - 1)
#define TRIPLES (1 << 3 * KIND_BITS)
#define ASCII_CHUNK 16

typedef uint32_t four_places __attribute__((vector_size(16), aligned(4)));

typedef struct gpt2_tables {
  uint8_t ascii_kinds[0x80];
  unsigned lone_traits;         /* IS_DIGIT if digits stand alone, or else none */
  uint8_t starts_word[TRIPLES]; /* by the kinds before, at and after a character */
  four_places places[256][2];   /* of the bits that are set in a byte */
  uint8_t counts[256];
} gpt2_tables;

static inline uint8_t kind_of(const gpt2_tables *tables, unsigned traits) {
  static const uint8_t kinds[KINDS + 1] = {OTHER, [IS_SPACE] = OTHER_SPACE, [IS_LETTER] = LETTER, [IS_NUMBER] = NUMBER};
  return traits & tables->lone_traits ? LONE_DIGIT : kinds[traits & KINDS];
}

/* Of numbers, or of vectors of them. */
#define STARTS_WORD(before, at, after) \
  ((((at) >= BLANK) & (((before) < BLANK) | ((after) < BLANK))) | \
   (((at) < BLANK) & ((before) != BLANK) & ((before) != (at))) | ((before) == LONE_DIGIT) | ((at) == LONE_DIGIT))

/* A comparison of these gives -1 or 0 in each lane. */
typedef int8_t ascii_vector __attribute__((vector_size(ASCII_CHUNK)));

static inline ascii_vector load_chunk(const void *from) {
  ascii_vector bytes;
  memcpy(&bytes, from, sizeof bytes);
  return bytes;
}

/* One bit for each lane of a comparison. */
static inline unsigned bits_of(ascii_vector lanes) {
#ifdef __SSE2__
  return (unsigned)_mm_movemask_epi8((__m128i)lanes);
#else
  /* The product gathers eight bytes of 0 or 1 into as many bits. */
  const uint64_t gather = UINT64_C(0x0102040810204080);
  lanes &= 1;
  return (unsigned)(eight_bytes(&lanes) * gather >> 56 | eight_bytes((const char *)&lanes + 8) * gather >> 56 << 8);
#endif
}

/* The sum takes `first` to the least signed byte, so one comparison does for both bounds. */
static inline ascii_vector is_between(ascii_vector bytes, char first, char last) {
  typedef uint8_t wrapping __attribute__((vector_size(ASCII_CHUNK)));
  return (ascii_vector)((wrapping)bytes + (uint8_t)(0x80 - first)) < (int8_t)(INT8_MIN + last - first + 1);
}

static inline ascii_vector kinds_of_ascii(ascii_vector bytes, int8_t digit_kind) {
  return OTHER + (is_between(bytes | 0x20, 'a', 'z') & (LETTER - OTHER)) +
         (is_between(bytes, '0', '9') & (int8_t)(digit_kind - OTHER)) + ((bytes == ' ') & (BLANK - OTHER)) +
         (is_between(bytes, '\t', '\r') & (OTHER_SPACE - OTHER));
}

const gpt2_tables *new_gpt2_tables(mt_tokenizer *t, bool isolates_digits) {
  gpt2_tables *tables = keep_memory(t, 1, sizeof *tables);
  if (tables == NULL) return NULL;
  tables->lone_traits = isolates_digits ? IS_DIGIT : 0;
  for (int code = 0; code < 0x80; code++) tables->ascii_kinds[code] = kind_of(tables, t->unicode.traits[code]);
  tables->ascii_kinds[' '] = BLANK;
  for (unsigned triple = 0; triple < TRIPLES; triple++) {
    unsigned before = triple >> 2 * KIND_BITS, at = triple >> KIND_BITS & KIND_MASK;
    /* The first word needs no cut. */
    tables->starts_word[triple] = before != OUTSIDE && at != OUTSIDE && STARTS_WORD(before, at, triple & KIND_MASK);
  }
  for (unsigned bits = 0; bits < 256; bits++) {
    for (uint32_t place = 0; place < 8; place++) {
      if (!(bits >> place & 1)) continue;
      const unsigned at = tables->counts[bits]++;
      tables->places[bits][at / 4][at % 4] = place;
    }
  }
  return tables;
}

typedef struct gpt2_scan {
  size_t at, last; /* the next character, and the one before it, which is yet to be decided */
  unsigned triple;
} gpt2_scan;

/* Each of these adds the starts of words to a list, and gives its end. This takes the characters before `limit`. */
static uint32_t *cut_characters(unicode *u, const gpt2_tables *tables, slice text, size_t limit, gpt2_scan *scan,
                                uint32_t *cuts) {
  gpt2_scan s = *scan;
  while (s.at < limit) {
    *cuts = (uint32_t)s.last;
    s.last = s.at;
    uint8_t byte = (uint8_t)text.bytes[s.at];
    uint8_t kind =
        byte < 0x80 ? (s.at++, tables->ascii_kinds[byte]) : kind_of(tables, traits_of(u, next_character(text, &s.at)));
    s.triple = (s.triple << KIND_BITS) + kind;
    cuts += tables->starts_word[s.triple % TRIPLES];
  }
  *scan = s;
  return cuts;
}

/* This takes as many whole chunks as are ASCII, which may be none. It may write 8 places past the list's end. */
static uint32_t *cut_ascii(const gpt2_tables *tables, slice text, size_t limit, gpt2_scan *scan,
                           uint32_t *restrict cuts) {
  /* A character is decided when the next is known, so these start two before the run. */
  uint8_t kinds[2 + BLOCK_BYTES];
  const char *bytes = text.bytes + scan->at;
  const int8_t digit_kind = (int8_t)tables->ascii_kinds['0'];
  size_t length = 0;
  for (const size_t room = limit - scan->at; room - length >= ASCII_CHUNK; length += ASCII_CHUNK) {
    if ((eight_bytes(bytes + length) | eight_bytes(bytes + length + 8)) & HIGH_BITS) break;
    const ascii_vector chunk = kinds_of_ascii(load_chunk(bytes + length), digit_kind);
    memcpy(kinds + 2 + length, &chunk, sizeof chunk);
  }
  if (length == 0) return cuts;
  kinds[0] = scan->triple >> KIND_BITS & KIND_MASK, kinds[1] = scan->triple & KIND_MASK;
  four_places first = (uint32_t)scan->last + (four_places){0};
  for (const uint8_t *from = kinds; from < kinds + length; from += ASCII_CHUNK) {
    const ascii_vector before = load_chunk(from), at = load_chunk(from + 1), after = load_chunk(from + 2);
    const ascii_vector starts = STARTS_WORD(before, at, after);
    const unsigned sixteen = bits_of(starts);
    _Pragma("GCC unroll 2") for (int half = 0; half < ASCII_CHUNK; half += 8, first += 8) {
      const unsigned bits = sixteen >> half & 0xff;
      const four_places low = first + tables->places[bits][0], high = first + tables->places[bits][1];
      memcpy(cuts, &low, sizeof low);
      memcpy(cuts + 4, &high, sizeof high);
      cuts += tables->counts[bits];
    }
  }
  *scan = (gpt2_scan){scan->at + length, scan->last + length, (unsigned)kinds[length] << KIND_BITS | kinds[length + 1]};
  return cuts;
}

static uint32_t *find_cuts(encoding *e, const gpt2_tables *tables, slice text, size_t limit, gpt2_scan *scan,
                           uint32_t *cuts) {
  while (scan->at < limit) {
    /* The character that is yet to be decided must be one byte, and not the text's first. */
    if (scan->last > 0 && scan->at == scan->last + 1) cuts = cut_ascii(tables, text, limit, scan, cuts);
    size_t end = scan->at == 0 ? 2 : scan->at + ASCII_CHUNK;
    cuts = cut_characters(&e->t->unicode, tables, text, end < limit ? end : limit, scan, cuts);
  }
  return cuts;
}

/* An apostrophe that starts a word takes a contraction's letters from the next, which may then be empty. */
static void move_contractions(slice text, uint32_t *cuts, size_t count) {
  const char *at = text.bytes + cuts[0], *end = text.bytes + cuts[count];
  for (; (at = memchr(at, '\'', (size_t)(end - at))) != NULL; at++) {
    size_t start = (size_t)(at - text.bytes), length = contraction_length(rest_of(text, start), 0);
    while (length > 0 && cuts[1] <= start) cuts++;
    if (length > 0 && *cuts == start) cuts[1] = (uint32_t)(start + length);
  }
}

void split_as_gpt2(encoding *e, const pre_tokenizer *p, slice text, bool at_start) {
  uint32_t cuts[BLOCK_BYTES + 16];
  cuts[0] = 0;
  gpt2_scan scan = {.triple = OUTSIDE << KIND_BITS | OUTSIDE};
  while (scan.at < text.length && !should_stop(e->cx)) {
    size_t limit = text.length - scan.at > BLOCK_BYTES ? scan.at + BLOCK_BYTES : text.length;
    uint32_t *end = find_cuts(e, p->tables, text, limit, &scan, cuts + 1);
    if (scan.at == text.length) {
      *end = (uint32_t)scan.last;
      end += p->tables->starts_word[(scan.triple << KIND_BITS | OUTSIDE) % TRIPLES];
      *end++ = (uint32_t)text.length;
    }
    size_t count = (size_t)(end - cuts) - 1;
    move_contractions(text, cuts, count);
    pass_on_bytes(e, p, text, cuts, count, at_start);
    cuts[0] = cuts[count];
  }
}
