/* Copying blocks of images to strips, and blocks of results back. */
#include "cpu/simd/sliding/strips.h"

/* The strips of a chunk stay in the second-level cache. */
#define STRIPS_BYTES ((int64_t)216 << 10)

static grid plan_blocks(const sliding *source, int64_t most_windows, int64_t few_windows) {
  const int64_t rows = source->down.windows, columns = source->across.windows;
  grid blocks = {.whole = {source->images, rows, columns}};
  blocks.piece[PLANES] =
      rows * columns < few_windows ? equal_piece(source->images, most_windows / (rows * columns)) : 1;
  blocks.piece[ROWS] = equal_piece(rows, most_windows / columns);
  blocks.piece[COLUMNS] = least_of(columns, most_windows);
  return blocks;
}

strip_plan plan_strips(const sliding *source, int64_t most_windows, int64_t few_windows) {
  strip_plan plan = {.source = *source,
                     .blocks = plan_blocks(source, most_windows, few_windows),
                     .chunks.whole = {source->channels, source->down.taps, source->across.taps},
                     .rows = repetition_of(&source->down)};
  const int64_t *block = plan.blocks.piece;
  int64_t *chunk = plan.chunks.piece;
  /* A chunk has whole rows of taps or a part of one, so that the taps come in row-major order. */
  chunk[COLUMNS] = least_of(source->across.taps, MAX_CHUNK_TERMS);
  chunk[ROWS] = equal_piece(source->down.taps, MAX_CHUNK_TERMS / chunk[COLUMNS]);
  if (plan.rows.shift >= block[ROWS]) plan.rows.period = chunk[ROWS];
  plan.phases = least_of(plan.rows.period, chunk[ROWS]);
  const int64_t height = block[ROWS] + (chunk[ROWS] - 1) / plan.rows.period * plan.rows.shift;
  plan.strip_bytes = whole_lines(height * block[PLANES] * block[COLUMNS] * source->size + VECTOR_BYTES);
  plan.channel_bytes = plan.phases * chunk[COLUMNS] * plan.strip_bytes;
  const int64_t channels =
      least_of(MAX_CHUNK_TERMS / (chunk[ROWS] * chunk[COLUMNS]), STRIPS_BYTES / plan.channel_bytes);
  chunk[PLANES] = equal_piece(source->channels, channels);
  return plan;
}

strips *strips_at(const strip_plan *plan, void *memory) {
  strips *s = memory;
  *s = (strips){.data = (char *)memory + bytes_of_terms(plan)};
  return s;
}

/* The strips are in the order {channels, phases, columns of taps}. */
static void list_terms(const strip_plan *plan, strips *s, const box *chunk, int64_t pitch) {
  const int64_t key[] = {chunk->count[PLANES], chunk->count[ROWS], chunk->count[COLUMNS], pitch};
  if (memcmp(key, s->key, sizeof key) == 0) return;
  memcpy(s->key, key, sizeof key);
  const int64_t size = plan->source.size, *strides = plan->source.weight_strides, columns = chunk->count[COLUMNS];
  term *next = s->terms;
  for (int64_t row = 0; row < chunk->count[ROWS]; row++) {
    int64_t phase = row % plan->rows.period, skipped = row / plan->rows.period * plan->rows.shift * pitch * size;
    for (int64_t column = 0; column < columns; column++) {
      *next++ = (term){(phase * columns + column) * plan->strip_bytes + skipped,
                       (row * strides[ROWS] + column * strides[COLUMNS]) * size};
    }
  }
  s->term_count = volume_of(chunk->count);
  for (const term *above = s->terms; next < s->terms + s->term_count; above++) {
    *next++ = (term){above->strip + plan->channel_bytes, above->weight + strides[PLANES] * size};
  }
}

/* Of `count` places along an axis, those from `begin` up to `end` lie in the image, the first of them at `offset`. */
typedef struct overlap {
  int64_t count, begin, end, offset;
} overlap;

static overlap overlap_of(const sliding_axis *axis, int64_t first_window, int64_t tap, int64_t count) {
  const int64_t start = first_window * axis->stride - axis->padding + tap * axis->dilation;
  overlap o = {.count = count, .end = count};
  if (start < 0) o.begin = least_of(pieces_of(-start, axis->stride), count);
  if (start + (count - 1) * axis->stride >= axis->length)
    o.end = start < axis->length ? pieces_of(axis->length - start, axis->stride) : 0;
  o.offset = start + o.begin * axis->stride;
  return o;
}

/* These two may write up to a vector too far, so strips are written from their start to their end. */

INLINE void fill_run(char *to, floats filler, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += VECTOR_BYTES) store_floats(to + done, filler);
}

/* `step` is 1, 2, or 0 for the `stride` that is given. */
INLINE void copy_run(int64_t size, int step, int64_t stride, char *to, const char *from, int64_t bytes) {
  if (step == 0) {
    for (int64_t done = 0; done < bytes; done += size) memcpy(to + done, from + done * stride, (size_t)size);
    return;
  }
  for (; bytes > VECTOR_BYTES; bytes -= VECTOR_BYTES, to += VECTOR_BYTES, from += step * VECTOR_BYTES) {
    floats low = load_floats(from);
    store_floats(to, step == 1 ? low : ALTERNATE(size, EVEN_PAIR, low, load_floats(from + VECTOR_BYTES)));
  }
  const int64_t left = step * (bytes - size) + size;
  floats low = load_first(from, (size_t)least_of(left, VECTOR_BYTES));
  floats high = step == 2 && left > VECTOR_BYTES ? load_first(from + VECTOR_BYTES, (size_t)(left - VECTOR_BYTES)) : low;
  store_floats(to, step == 1 ? low : ALTERNATE(size, EVEN_PAIR, low, high));
}

/* The same strip of each channel of a chunk. */
typedef struct strip_copy {
  const sliding *source;
  overlap down, across;
  int64_t images, channels;
  const char *from; /* the first image's first channel */
  char *to;
  int64_t to_channel; /* in bytes */
} strip_copy;

INLINE void copy_strips_as(int64_t size, int step, const strip_copy *c) {
  const sliding *source = c->source;
  const overlap down = c->down, across = c->across;
  const floats filler = size == sizeof(float) ? (float)source->filler - (floats){0} : (floats)splat(source->filler);
  const int64_t width = across.count * size, pitch = c->images * width, images = c->images;
  const int64_t from_image = source->image_stride * size, stride = source->across.stride;
  int64_t rows = across.begin < across.end ? down.end - down.begin : 0, run = (across.end - across.begin) * size;
  const int64_t top = rows > 0 ? down.begin * pitch : 0, bottom = rows > 0 ? down.end * pitch : 0;
  const int64_t from_row = rows > 1 ? source->down.stride * source->across.length * size : 0;
  const int64_t first = rows > 0 ? (down.offset * source->across.length + across.offset) * size : 0;
  /* Rows that follow each other in the image as they do in the strip are one run, whose padding is mended after. */
  if (images == 1 && from_row == stride * width) run += (rows - 1) * width, rows = 1;
  for (int64_t channel = 0; channel < c->channels; channel++) {
    char *strip = c->to + channel * c->to_channel, *to = strip + top + across.begin * size;
    const char *from = c->from + channel * source->channel_stride * size + first;
    fill_run(strip, filler, top);
    for (int64_t row = 0; row < rows; row++) {
      for (int64_t image = 0; image < images; image++, to += width)
        copy_run(size, step, stride, to, from + row * from_row + image * from_image, run);
    }
    for (int64_t column = 0; column < across.count && top < bottom; column++) {
      if (column == across.begin) column = across.end;
      for (int64_t at = top; at < bottom && column < across.count; at += width)
        memcpy(strip + at + column * size, &filler, (size_t)size);
    }
    fill_run(strip + bottom, filler, down.count * pitch - bottom);
    store_floats(strip + down.count * pitch, filler);
  }
}

INLINE void copy_strips_of(int64_t size, const strip_copy *c) {
  switch (c->source->across.stride) {
  case 1: copy_strips_as(size, 1, c); break;
  case 2: copy_strips_as(size, 2, c); break;
  default: copy_strips_as(size, 0, c); break;
  }
}

void fill_strips(const strip_plan *plan, strips *s, const void *images, const box *block, const box *chunk) {
  const sliding *source = &plan->source;
  const int64_t columns = chunk->count[COLUMNS];
  list_terms(plan, s, chunk, block->count[PLANES] * block->count[COLUMNS]);
  const int64_t first = block->first[PLANES] * source->image_stride + chunk->first[PLANES] * source->channel_stride;
  strip_copy c = {.source = source,
                  .images = block->count[PLANES],
                  .channels = chunk->count[PLANES],
                  .from = (const char *)images + first * source->size,
                  .to = s->data,
                  .to_channel = plan->channel_bytes};
  for (int64_t phase = 0; phase < least_of(plan->phases, chunk->count[ROWS]); phase++) {
    int64_t height = block->count[ROWS] + (chunk->count[ROWS] - 1 - phase) / plan->rows.period * plan->rows.shift;
    c.down = overlap_of(&source->down, block->first[ROWS], chunk->first[ROWS] + phase, height);
    for (int64_t column = 0; column < columns; column++, c.to += plan->strip_bytes) {
      c.across =
          overlap_of(&source->across, block->first[COLUMNS], chunk->first[COLUMNS] + column, block->count[COLUMNS]);
      if (source->size == sizeof(float)) {
        copy_strips_of(sizeof(float), &c);
      } else {
        copy_strips_of(sizeof(double), &c);
      }
    }
  }
}

INLINE floats plus(int64_t size, floats x, floats y) {
  return size == sizeof(float) ? x + y : (floats)((doubles)x + (doubles)y);
}

INLINE void store_run(int64_t size, char *to, int64_t stride, const char *from, int64_t bytes, double bias) {
  if (stride != 1) {
    const bool single = size == sizeof(float);
    for (int64_t i = 0; i < bytes / size; i++) write_part(to, single, i * stride, read_part(from, single, i) + bias);
    return;
  }
  const floats biases = size == sizeof(float) ? (float)bias - (floats){0} : (floats)splat(bias);
  for (; bytes >= VECTOR_BYTES; bytes -= VECTOR_BYTES, to += VECTOR_BYTES, from += VECTOR_BYTES)
    store_floats(to, plus(size, load_floats(from), biases));
  if (bytes > 0) store_first(to, plus(size, load_first(from, (size_t)bytes), biases), (size_t)bytes);
}

INLINE void store_block_as(int64_t size, char *to, const int64_t strides[3], const box *block, const char *values,
                           int64_t pitch, const void *bias) {
  /* Adding -0 changes no number. */
  const double added = bias != NULL ? read_part(bias, size == sizeof(float), 0) : -0.0;
  const int64_t images = block->count[PLANES], image_bytes = strides[PLANES] * size, stride = strides[COLUMNS];
  int64_t rows = block->count[ROWS], run = block->count[COLUMNS] * size;
  for (int d = 0; d < 3; d++) to += block->first[d] * strides[d] * size;
  if (images == 1 && pitch == block->count[COLUMNS] && strides[ROWS] == pitch * stride) run *= rows, rows = 1;
  for (int64_t row = 0; row < rows; row++) {
    char *line = to + row * strides[ROWS] * size;
    for (int64_t image = 0; image < images; image++, values += pitch * size)
      store_run(size, line + image * image_bytes, stride, values, run, added);
  }
}

void store_block(int64_t size, void *to, const int64_t strides[3], const box *block, const void *values, int64_t pitch,
                 const void *bias) {
  if (size == sizeof(float)) {
    store_block_as(sizeof(float), to, strides, block, values, pitch, bias);
  } else {
    store_block_as(sizeof(double), to, strides, block, values, pitch, bias);
  }
}
