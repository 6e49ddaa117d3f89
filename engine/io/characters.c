#include "io/characters.h"

#include <string.h>

/* The length of the character at the start, or 0 if it is not valid. */
static size_t utf8_length(const unsigned char *text, size_t left) {
  if (text[0] < 0x80) return 1;
  size_t length = text[0] < 0xc2 ? 0 : text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : text[0] < 0xf5 ? 4 : 0;
  if (length == 0 || length > left) return 0;
  uint32_t code = text[0] & (0x7fU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3fU);
  }
  static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
  return code < lowest[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

bool is_utf8(const char *text, size_t length) {
  for (size_t at = 0, step; at < length; at += step) {
    step = utf8_length((const unsigned char *)text + at, length - at);
    if (step == 0) return false;
  }
  return true;
}

char *put_utf8(char *to, uint32_t code) {
  int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *to++ = (char)(more == 0 ? code : (0xff80U >> more) | (code >> (6 * more)));
  while (more-- > 0) *to++ = (char)(0x80 | ((code >> (6 * more)) & 0x3f));
  return to;
}

/* It is Latin-1, but for these in place of the controls. */
uint32_t from_windows_1252(unsigned char byte) {
  static const uint16_t codes[32] = {0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021,
                                     0x02c6, 0x2030, 0x0160, 0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd,
                                     0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
                                     0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178};
  return byte >= 0x80 && byte < 0xa0 ? codes[byte - 0x80] : byte;
}

bool equals_lower_case(const char *begin, const char *end, const char *word) {
  for (; begin < end && *word != '\0'; begin++, word++) {
    if ((*begin >= 'A' && *begin <= 'Z' ? *begin | 0x20 : *begin) != *word) return false;
  }
  return begin == end && *word == '\0';
}

mt_text excerpt(const char *text, size_t length) {
  mt_text shown = {""};
  size_t at = 0;
  while (at < length && at < 60) {
    const unsigned char *next = (const unsigned char *)text + at;
    size_t step = utf8_length(next, length - at);
    bool printable = step > 0 && next[0] >= ' ' && next[0] != 0x7f && !(next[0] == 0xc2 && next[1] < 0xa0);
    memcpy(shown.text + at, printable ? text + at : "?", printable ? step : 1);
    at += printable ? step : 1;
  }
  if (at < length) memcpy(shown.text + at, "...", 4);
  return shown;
}

mt_text name_excerpt(const char *name) { return excerpt(name, strlen(name)); }
