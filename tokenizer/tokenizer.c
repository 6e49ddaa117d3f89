/* Reading a tokenizer, and its memory. */
#include "parts.h"

#include <stddef.h>

#define MAX_FILE_BYTES (64 << 20)

typedef struct kept_block {
  struct kept_block *next;
  size_t bytes;
  max_align_t memory[];
} kept_block;

void *keep_memory(mt_tokenizer *t, size_t count, size_t item_size) {
  size_t bytes = sizeof(kept_block) + count * item_size;
  kept_block *block = should_stop(t->cx) ? NULL : host_allocate_zeroed(t->cx, bytes);
  if (block == NULL) return NULL;
  block->next = t->kept;
  block->bytes = bytes;
  t->kept = block;
  return block->memory;
}

slice keep_text(mt_tokenizer *t, slice text) {
  char *copy = keep_memory(t, text.length, 1);
  if (copy == NULL) return LITERAL("");
  memcpy(copy, text.bytes, text.length);
  return (slice){copy, text.length};
}

void tokenizer_free(mt_tokenizer *t) {
  if (t == NULL) return;
  mt_context *cx = t->cx;
  for (int i = 0; i < t->normalizer_count; i++) release_pattern(&t->normalizers[i].pattern);
  for (int i = 0; i < t->pre_tokenizer_count; i++) release_pattern(&t->pre_tokenizers[i].pattern);
  for (int i = 0; i < t->decoder_count; i++) release_pattern(&t->decoders[i].pattern);
  buffer *buffers[] = {&t->vocabulary.trie, &t->raw_added.trie, &t->normalized_added.trie,
                       &t->before,          &t->after,          &t->word_log};
  for (int i = 0; i < COUNT_OF(buffers); i++) buffer_release(cx, buffers[i]);
  for (kept_block *block = t->kept, *next; block != NULL; block = next) {
    next = block->next;
    host_release(cx, block, block->bytes);
  }
  host_release(cx, t, sizeof *t);
  context_release(cx);
}

static void read_parts(reader *r, json_t *file) {
  mt_tokenizer *t = r->t;
  if (optional_field(r, file, "model") == NULL) fail_file(r->cx, "this is not a tokenizer.json: it has no \"model\"");
  /* Encoding neither cuts nor pads, whatever the file says. */
  allow_fields(r, file,
               "version truncation padding added_tokens normalizer pre_tokenizer model post_processor decoder");
  choice_field(r, file, "version", (const char *const[]){"1.0", NULL}, 0);
  const json_t *added = optional_field(r, file, "added_tokens");
  if (added != NULL) field_of_type(r, file, "added_tokens", JSON_ARRAY);
  json_t *model_object = field_of_type(r, file, "model", JSON_OBJECT);
  if (!failed(r->cx)) unicode_open(r->cx, &t->unicode);
  read_steps(r, file, "normalizer", "normalizers", read_normalizer);
  read_steps(r, file, "pre_tokenizer", "pretokenizers", read_pre_tokenizer);
  read_steps(r, file, "decoder", "decoders", read_decoder);
  t->has_decoder = optional_field(r, file, "decoder") != NULL;
  if (!failed(r->cx)) read_model(r, model_object, r->json.array_size(added));
  if (!failed(r->cx)) read_added_tokens(r, added);
  read_steps(r, file, "post_processor", "processors", read_post_processor);
}

static json_t *parse_file(reader *r, mt_source *source) {
  if (source->size > MAX_FILE_BYTES) fail_file(r->cx, "the file is over the limit of 64 MiB");
  return parse_json_file(r->cx, &r->json, "the file", source, JSON_ALLOW_NUL);
}

mt_tokenizer *tokenizer_read(mt_context *cx, mt_source *source) {
  size_t scope = scope_open(cx);
  reader r = {.cx = cx};
  json_t *file = parse_file(&r, source);
  source_finish(cx, source);
  if (!failed(cx)) r.t = host_allocate_zeroed(cx, sizeof *r.t);
  if (r.t != NULL) {
    r.t->cx = cx;
    context_retain(cx);
    read_parts(&r, file);
  }
  if (file != NULL) r.json.delete(file);
  scope_close(cx, scope);
  if (!failed(cx)) return r.t;
  tokenizer_free(r.t);
  return NULL;
}

tokenizer_sizes tokenizer_measure(const mt_tokenizer *t) {
  return (tokenizer_sizes){t->vocabulary.size, (int64_t)number_count(&t->before), (int64_t)number_count(&t->after)};
}
