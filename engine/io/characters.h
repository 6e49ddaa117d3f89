/* The characters of names and cells, whatever the locale. */
#ifndef MT_IO_CHARACTERS_H
#define MT_IO_CHARACTERS_H

#include "core/dims.h"

bool is_utf8(const char *text, size_t length);
/* Writes up to four bytes, and gives their end. */
char *put_utf8(char *to, uint32_t code);
uint32_t from_windows_1252(unsigned char byte);
/* Whether the text is `word` once its ASCII letters are in lower case. */
bool equals_lower_case(const char *begin, const char *end, const char *word);

/* Text from a file, made short and printable for a message. */
mt_text excerpt(const char *text, size_t length);
mt_text name_excerpt(const char *name);

#endif
