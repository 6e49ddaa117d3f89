/* What stands in for the parts whose libraries a build lacks. Once reading has failed there is no tokenizer or regular
 * expression to give to the other functions, so those only have to exist. */
#include "io/library.h"
#include "tokenizer.h"

// NOLINTBEGIN(misc-unused-parameters)
#pragma GCC diagnostic ignored "-Wunused-parameter"

#if defined(MT_WITHOUT_MODELS)
/* Nothing calls the tokenizer. */
#elif defined(MT_WITHOUT_UTF8PROC)
mt_tokenizer *tokenizer_read(mt_context *cx, mt_source *source) {
#ifdef MT_WITHOUT_JANSSON
  fail_without_library(cx, "Jansson");
#else
  fail_without_library(cx, "utf8proc");
#endif
  return NULL;
}
void tokenizer_free(mt_tokenizer *t) {}
mt_tensor *tokenizer_encode(mt_tokenizer *t, slice text, bool with_template) { return NULL; }
slice tokenizer_decode(mt_tokenizer *t, const int64_t *ids, size_t count) { return (slice){"", 0}; }
slice tokenizer_token_bytes(mt_tokenizer *t, int64_t id) { return (slice){"", 0}; }
tokenizer_sizes tokenizer_measure(const mt_tokenizer *t) { return (tokenizer_sizes){0}; }

#elif defined(MT_WITHOUT_PCRE2)
#include "pattern.h"

void open_regex(reader *r, pattern *p) { fail_without_library(r->cx, "PCRE2"); }
bool match_regex(struct regex *x, search *s) { return false; }
void release_match_memory(const pattern *p) {}
void release_pattern(pattern *p) {}
#endif
// NOLINTEND(misc-unused-parameters)
