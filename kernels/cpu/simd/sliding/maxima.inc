/* The loops of max pooling. It is included with REAL, its VECTOR, an integer PLACE of its size, and NAME(x). */

typedef PLACE NAME(places) __attribute__((vector_size(VECTOR_BYTES)));
#define CHOOSE(mask, x, y) (((NAME(places))(x) & (mask)) | ((NAME(places))(y) & ~(mask)))

/* Compares each window's maximum so far with a chunk's taps. A tap wins if it is larger, or is the first NaN. */
INLINE void NAME(update_maxima_as)(bool keeps_places, const maxima *m) {
  const term *terms = m->strips->terms;
  const int64_t count = m->strips->term_count;
  for (int64_t at = 0; at < m->bytes; at += VECTOR_BYTES) {
    VECTOR best = m->is_first ? -(REAL)INFINITY - (VECTOR){0} : (VECTOR)load_floats(m->best + at);
    NAME(places) places = {0};
    if (keeps_places && !m->is_first) places = (NAME(places))load_floats(m->places + at);
    for (int64_t q = 0; q < count; q++) {
      VECTOR x = (VECTOR)load_floats(m->strips->data + terms[q].strip + at);
      NAME(places) wins = ~(x <= best) & (best >= -(REAL)INFINITY);
      best = (VECTOR)CHOOSE(wins, x, best);
      if (keeps_places) places = CHOOSE(wins, (PLACE)(m->first_place + terms[q].weight) - (NAME(places)){0}, places);
    }
    store_floats(m->best + at, (floats)best);
    if (keeps_places) store_floats(m->places + at, (floats)places);
  }
}

static void NAME(update_maxima)(const maxima *m) {
  if (m->places != NULL) {
    NAME(update_maxima_as)(true, m);
  } else {
    NAME(update_maxima_as)(false, m);
  }
}

/* Adds each window's gradient at its winner. Where all was -inf, that is its first element that is not padding. */
static void NAME(add_gradients)(const sliding *source, const maxima *m, const box *block, const void *grad, void *to) {
  const sliding_axis down = source->down, across = source->across;
  const REAL *best = (const REAL *)m->best;
  const PLACE *places = (const PLACE *)m->places;
  for (int64_t i = block->first[ROWS]; i < block->first[ROWS] + block->count[ROWS]; i++) {
    const int64_t top = i * down.stride - down.padding;
    for (int64_t image = block->first[PLANES]; image < block->first[PLANES] + block->count[PLANES]; image++) {
      const REAL *shares = (const REAL *)grad + (image * down.windows + i) * across.windows;
      REAL *plane = (REAL *)to + image * source->image_stride;
      for (int64_t j = block->first[COLUMNS], end = j + block->count[COLUMNS]; j < end; j++, best++, places++) {
        const int64_t left = j * across.stride - across.padding;
        int64_t winner = top * across.length + left + (int64_t)((uint64_t)*places / sizeof(REAL));
        if (*best == -(REAL)INFINITY) winner = greatest_of(top, 0) * across.length + greatest_of(left, 0);
        plane[winner] += shares[j];
      }
    }
  }
}

#undef CHOOSE
#undef REAL
#undef VECTOR
#undef PLACE
#undef NAME
