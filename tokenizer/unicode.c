#include "unicode.h"

#include "io/library.h"

#define SYMBOL(name) LIBRARY_SYMBOL(utf8proc_##name)

typedef struct code_range {
  uint32_t first, last;
} code_range;

#define IS_AMONG(ranges, code) is_among(ranges, COUNT_OF(ranges), code)
static bool is_among(const code_range *ranges, int count, uint32_t code) {
  while (count > 1) {
    int half = count / 2;
    if (ranges[half].first <= code) ranges += half;
    count -= half;
  }
  return ranges->first <= code && code <= ranges->last;
}

#include "unicode_versions.inc"

/* The blocks of ideographs that BERT's normalizer knows. */
static const code_range chinese[] = {{0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},  {0x20000, 0x2a6df},
                                     {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf}, {0x2f800, 0x2fa1f}};
/* The joiners, and the letters in circles and squares, which are parts of words although their categories are not. */
static const code_range other_word_parts[] = {
    {0x200c, 0x200d}, {0x24b6, 0x24e9}, {0x1f130, 0x1f149}, {0x1f150, 0x1f169}, {0x1f170, 0x1f189}};

void unicode_open(mt_context *cx, unicode *u) {
  static const char *const libraries[2] = {SYSTEM_LIBRARY("utf8proc", "3"), SYSTEM_LIBRARY("utf8proc", "2")};
  if (LOAD_FUNCTIONS(cx, libraries, UTF8PROC_FUNCTIONS(SYMBOL), &u->library) != MT_OK) return;
  for (uint32_t code = 0; code < 0x80; code++) find_traits(u, code);
}

static unsigned traits_of_category(int category) {
  switch (category) {
  case UTF8PROC_CATEGORY_LU ... UTF8PROC_CATEGORY_LO: return IS_LETTER | IS_WORD;
  case UTF8PROC_CATEGORY_MN: return IS_MARK | IS_NONSPACING_MARK | IS_WORD;
  case UTF8PROC_CATEGORY_MC:
  case UTF8PROC_CATEGORY_ME: return IS_MARK | IS_WORD;
  case UTF8PROC_CATEGORY_ND:
  case UTF8PROC_CATEGORY_NL: return IS_NUMBER | IS_WORD;
  case UTF8PROC_CATEGORY_NO: return IS_NUMBER;
  case UTF8PROC_CATEGORY_PC: return IS_PUNCTUATION | IS_WORD;
  case UTF8PROC_CATEGORY_PD ... UTF8PROC_CATEGORY_PO: return IS_PUNCTUATION;
  case UTF8PROC_CATEGORY_ZS ... UTF8PROC_CATEGORY_ZP: return IS_SPACE;
  case UTF8PROC_CATEGORY_CC:
  case UTF8PROC_CATEGORY_CF:
  case UTF8PROC_CATEGORY_CO: return IS_CONTROL;
  default: return 0;
  }
}

static unsigned match_hugging_face_tables(uint32_t code, unsigned traits) {
  if (IS_AMONG(after_unicode_8, code)) traits &= ~(unsigned)(IS_PUNCTUATION | IS_CONTROL | IS_NONSPACING_MARK);
  if (IS_AMONG(after_unicode_9, code)) traits &= ~(unsigned)(IS_MARK | HAS_DECOMPOSITION | HAS_COMBINING_CLASS);
  if (IS_AMONG(former_punctuation, code)) traits = (traits & ~(unsigned)IS_MARK) | IS_PUNCTUATION;
  if (IS_AMONG(former_nonspacing_marks, code)) traits |= IS_NONSPACING_MARK;
  if (IS_AMONG(former_marks, code)) traits |= IS_MARK;
  if (IS_AMONG(new_letters, code)) traits |= IS_LETTER | IS_WORD;
  if (IS_AMONG(new_numbers, code)) traits |= IS_NUMBER | IS_WORD;
  if (IS_AMONG(new_marks, code)) traits |= IS_WORD;
  return (traits & IS_NUMBER) || IS_AMONG(newest_numbers, code) ? traits | IS_DIGIT : traits;
}

unsigned find_traits(unicode *u, uint32_t code) {
  const utf8proc_property_t *property = u->library.get_property((int32_t)code);
  unsigned traits = IS_KNOWN | traits_of_category(property->category);
  if ((code >= '\t' && code <= '\r') || code == 0x85) traits |= IS_SPACE;
  if (code == '\t' || code == '\n' || code == '\r') traits &= ~(unsigned)IS_CONTROL;
  if (code == REPLACEMENT_CHARACTER) traits |= IS_CONTROL;
  if (code > ' ' && code < 0x7f && !(traits & IS_WORD)) traits |= IS_PUNCTUATION;
  if (IS_AMONG(chinese, code)) traits |= IS_CHINESE;
  if (IS_AMONG(other_word_parts, code)) traits |= IS_WORD;
  if (lower_case_of(u, code) != code) traits |= HAS_LOWER_CASE;
  int32_t parts[MAX_DECOMPOSITION];
  if (decompose_character(u, code, true, parts) != 1 || (uint32_t)parts[0] != code) traits |= HAS_DECOMPOSITION;
  if (property->combining_class != 0) traits |= HAS_COMBINING_CLASS;
  traits = match_hugging_face_tables(code, traits);
  if (code < REMEMBERED_CHARACTERS) u->traits[code] = (uint16_t)traits;
  return traits;
}

size_t start_of_last_spaces(mt_context *cx, unicode *u, slice text) {
  size_t start = text.length, before = start;
  while (start > 0 && (traits_of(u, previous_character(text, &before)) & IS_SPACE) && !should_stop(cx)) start = before;
  return start;
}

uint32_t lower_case_of(const unicode *u, uint32_t code) {
  for (int i = 0; i < COUNT_OF(new_cases) && new_cases[i].capitals.first <= code; i++) {
    if (code <= new_cases[i].capitals.last) return new_cases[i].first_small + code - new_cases[i].capitals.first;
  }
  return (uint32_t)u->library.tolower((int32_t)code);
}

unsigned combining_class_of(unicode *u, uint32_t code) {
  if (!(traits_of(u, code) & HAS_COMBINING_CLASS)) return 0;
  return (unsigned)u->library.get_property((int32_t)code)->combining_class;
}

int decompose_character(const unicode *u, uint32_t code, bool compatible, int32_t parts[MAX_DECOMPOSITION]) {
  utf8proc_option_t options = UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0);
  utf8proc_ssize_t count = u->library.decompose_char((int32_t)code, parts, MAX_DECOMPOSITION, options, NULL);
  if (count >= 1 && count <= MAX_DECOMPOSITION) return (int)count;
  parts[0] = (int32_t)code;
  return 1;
}

uint32_t compose_characters(unicode *u, uint32_t first, uint32_t second) {
  int32_t pair[2] = {(int32_t)first, (int32_t)second};
  bool composed = u->library.normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) == 1;
  uint32_t result = (uint32_t)pair[0];
  /* Some versions of utf8proc swallow U+11A7 after a Hangul syllable. */
  return composed && result != first && (traits_of(u, result) & HAS_DECOMPOSITION) ? result : 0;
}

size_t end_of_grapheme(mt_context *cx, const unicode *u, slice text, size_t at) {
  int32_t state = 0, before = (int32_t)next_character(text, &at);
  for (size_t next = at; at < text.length && !should_stop(cx); at = next) {
    int32_t code = (int32_t)next_character(text, &next);
    if (u->library.grapheme_break_stateful(before, code, &state)) break;
    before = code;
  }
  return at;
}

/* Printable bytes of Latin-1 stand for themselves. The rest are numbered from U+0100: those up to the space, those from
 * DEL to the no-break space, and the soft hyphen. */
static uint32_t character_of_byte(uint8_t byte) {
  if (byte <= ' ') return 0x100U + byte;
  if (byte >= 0x7f && byte <= 0xa0) return 0x121U + (byte - 0x7fU);
  return byte == 0xad ? 0x143 : byte;
}

void append_byte_characters(mt_context *cx, buffer *to, slice bytes) {
  for (size_t i = 0; i < bytes.length && !should_stop(cx); i++) {
    append_character(cx, to, character_of_byte((uint8_t)bytes.bytes[i]));
  }
}

int byte_of_character(uint32_t code) {
  uint8_t byte = (uint8_t)(code == 0x143 ? 0xad : code >= 0x121 ? code - 0x121 + 0x7f : code);
  return character_of_byte(byte) == code ? byte : -1;
}
