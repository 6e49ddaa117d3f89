/* From a text to its ids. */
#include "parts.h"

void release_encoding(encoding *e) {
  const mt_tokenizer *t = e->t;
  buffer *buffers[] = {&e->ids,     &e->repaired, &e->normalized[0], &e->normalized[1], &e->marks,   &e->sorted_marks,
                       &e->spelled, &e->symbols,  &e->candidates,    &e->heap,          &e->run_ends};
  for (int i = 0; i < COUNT_OF(buffers); i++) buffer_release(e->cx, buffers[i]);
  for (int i = 0; i < t->normalizer_count; i++) release_match_memory(&t->normalizers[i].pattern);
  for (int i = 0; i < t->pre_tokenizer_count; i++) {
    buffer_release(e->cx, &e->rewritten[i]);
    release_match_memory(&t->pre_tokenizers[i].pattern);
  }
}

static void encode_normalized(encoding *e, slice text, bool at_start) {
  const pre_tokenizer *first = e->t->pre_tokenizers;
  if (e->t->pre_tokenizer_count == 0) {
    encode_word(e, text);
  } else {
    first->run(e, first, text, at_start);
  }
}

static void encode_raw(encoding *e, slice text, bool at_start) {
  text = normalize_text(e, text, &at_start);
  split_at_added_tokens(e, &e->t->normalized_added, text, at_start, encode_normalized);
}

static mt_tensor *ids_from_one(mt_context *cx, const buffer *ids) {
  const size_t count = number_count(ids);
  mt_tensor *result = new_tensor(cx, cx->cpu, &(mt_meta){.dtype = MT_INT64, .ndim = 1, .shape = {(int64_t)count}});
  for (size_t start = 0; start < count && !should_stop(cx); start += BYTES_BETWEEN_INTERRUPTS) {
    size_t end = count - start < BYTES_BETWEEN_INTERRUPTS ? count : start + BYTES_BETWEEN_INTERRUPTS;
    int64_t *to = tensor_data(result);
    const uint32_t *from = numbers_in(ids);
#pragma omp simd
    for (size_t i = start; i < end; i++) to[i] = from[i] + 1;
  }
  return result;
}

mt_tensor *tokenizer_encode(mt_tokenizer *t, slice text, bool with_template) {
  encoding e = {.cx = t->cx, .t = t};
  text = repair_utf8(e.cx, text, &e.repaired);
  /* Room for a token in every three bytes spares most texts any growing. */
  buffer_room(e.cx, &e.ids, (text.length / 3 + 64) * sizeof(uint32_t));
  if (with_template) buffer_add(e.cx, &e.ids, t->before.bytes, t->before.length);
  split_at_added_tokens(&e, &t->raw_added, text, true, encode_raw);
  if (with_template) buffer_add(e.cx, &e.ids, t->after.bytes, t->after.length);
  mt_tensor *result = ids_from_one(e.cx, &e.ids);
  release_encoding(&e);
  return result;
}
