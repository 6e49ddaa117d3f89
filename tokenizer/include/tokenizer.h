/* Tokenizers, from the tokenizer.json of Hugging Face's library. docs/tokenizers.md has the parts and the limits.
 *
 * Ids count from 1 here, and from 0 within the folder, as in the file. Results lie in the context's current scope, and
 * errors are the context's. */
#ifndef MT_TOKENIZER_H
#define MT_TOKENIZER_H

#include "io/source.h"

typedef struct mt_tokenizer mt_tokenizer;

/* Bytes that something else owns. They may include zeros. */
typedef struct slice {
  const char *bytes;
  size_t length;
} slice;

/* Gives NULL on failure. A tokenizer keeps its context alive. */
mt_tokenizer *tokenizer_read(mt_context *cx, mt_source *source);
void tokenizer_free(mt_tokenizer *t);

/* Gives an int64 vector. */
mt_tensor *tokenizer_encode(mt_tokenizer *t, slice text, bool with_template);
slice tokenizer_decode(mt_tokenizer *t, const int64_t *ids, size_t count);
/* What a token adds in the middle of a text, which may be part of a character. A special token adds nothing. */
slice tokenizer_token_bytes(mt_tokenizer *t, int64_t id);

typedef struct tokenizer_sizes {
  int64_t vocabulary;    /* the highest id */
  int64_t before, after; /* how many tokens the template puts on each side of a text */
} tokenizer_sizes;
tokenizer_sizes tokenizer_measure(const mt_tokenizer *t);

/* A copy with U+FFFD for whatever is not UTF-8. */
slice valid_utf8_copy(mt_context *cx, slice text);
/* How many bytes at the end are the start of a character that more bytes could finish. */
size_t unfinished_utf8(slice text);

#endif
