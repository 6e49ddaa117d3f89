/* How convolution and pooling read windows that slide over images.
 *
 * The windows are taken a block at a time, and are counted in the order {row, image, column}. A tap is one place of the
 * kernel. For each column of taps, the image's elements under it are copied to a strip, one for each window, with the
 * padding filled in. A tap further down finds its elements further along the same strip. So each tap reads a run of
 * memory with no gaps, and a kernel of 3 by 3 needs 3 copies of the block, not 9. */
#ifndef MT_CPU_SIMD_SLIDING_STRIPS_H
#define MT_CPU_SIMD_SLIDING_STRIPS_H

#include "cpu/simd/linalg/vectors.h"

#define plan_strips ISA_NAME(plan_strips)
#define strips_at ISA_NAME(strips_at)
#define fill_strips ISA_NAME(fill_strips)
#define store_block ISA_NAME(store_block)

/* The most terms that are summed in registers before they join the total, which also keeps rounding errors small. */
#define MAX_CHUNK_TERMS 384

/* Tap t of window i lies at i * stride - padding + t * dilation. */
typedef struct sliding_axis {
  int64_t length, windows, taps, stride, padding, dilation;
} sliding_axis;

/* Planes are row-major. Strides are in elements. */
typedef struct sliding {
  int64_t size; /* of an element, in bytes */
  int64_t images, channels, image_stride, channel_stride;
  sliding_axis down, across;
  int64_t weight_strides[3]; /* for term.weight: by channel, row and column */
  double filler;             /* what the padding holds */
} sliding;

/* A part of the windows {images, rows, columns}, called a block; or of the terms {channels, rows, columns of taps},
 * called a chunk. */
typedef struct box {
  int64_t first[3], count[3];
} box;
enum { PLANES, ROWS, COLUMNS };

/* Boxes of one size, cut short at the ends. */
typedef struct grid {
  int64_t whole[3], piece[3];
} grid;

static inline int64_t volume_of(const int64_t count[3]) { return count[PLANES] * count[ROWS] * count[COLUMNS]; }

static inline int64_t count_boxes(const grid *g) {
  int64_t count = 1;
  for (int d = 0; d < 3; d++) count *= pieces_of(g->whole[d], g->piece[d]);
  return count;
}

static inline box box_at(const grid *g, int64_t index) {
  box b;
  for (int d = 2; d >= 0; d--) {
    int64_t pieces = pieces_of(g->whole[d], g->piece[d]);
    b.first[d] = pieces == 1 ? 0 : index % pieces * g->piece[d];
    b.count[d] = least_of(g->piece[d], g->whole[d] - b.first[d]);
    if (pieces > 1) index /= pieces;
  }
  return b;
}

/* The size of the fewest equal pieces of at most `most`, or of 1 if that is less. */
static inline int64_t equal_piece(int64_t count, int64_t most) {
  return pieces_of(count, pieces_of(count, greatest_of(most, 1)));
}

static inline int64_t whole_lines(int64_t bytes) { return (bytes + 63) / 64 * 64; }

/* Taps `period` apart meet the same elements, `shift` windows apart. */
typedef struct repetition {
  int64_t period, shift;
} repetition;

static inline repetition repetition_of(const sliding_axis *axis) {
  int64_t divisor = axis->stride;
  for (int64_t other = axis->dilation; other != 0;) {
    int64_t rest = divisor % other;
    divisor = other, other = rest;
  }
  return (repetition){axis->stride / divisor, axis->dilation / divisor};
}

/* It depends on the shapes alone, so that the order of a sum does not change with the number of threads. */
typedef struct strip_plan {
  sliding source;
  grid blocks, chunks;
  repetition rows;                    /* the taps that share a strip */
  int64_t phases;                     /* how many strips a column of taps has */
  int64_t strip_bytes, channel_bytes; /* from one strip to the next, and from one channel's to the next's */
} strip_plan;

/* A block has at most `most_windows`. Several images share a block if each has fewer than `few_windows`. The caller may
 * give the chunks another number of channels. */
strip_plan plan_strips(const sliding *source, int64_t most_windows, int64_t few_windows);

/* One tap of one channel. Both are in bytes. */
typedef struct term {
  int64_t strip;  /* where its elements start, after `data` */
  int64_t weight; /* after the chunk's first, by weight_strides */
} term;

/* A vector may be read from any element of a term, since a vector of the filler follows each strip. */
typedef struct strips {
  int64_t key[4]; /* what the terms were listed for */
  char *data;
  int64_t term_count;
  term terms[]; /* in row-major order */
} strips;

static inline int64_t bytes_of_terms(const strip_plan *plan) {
  return whole_lines((int64_t)sizeof(strips) + volume_of(plan->chunks.piece) * (int64_t)sizeof(term));
}

/* What one thread's strips need. */
static inline int64_t bytes_of_strips(const strip_plan *plan) {
  return bytes_of_terms(plan) + plan->chunks.piece[PLANES] * plan->channel_bytes;
}

/* Strips in that much `memory`, which is aligned to 64. */
strips *strips_at(const strip_plan *plan, void *memory);
/* `images` is the first element of the first image. */
void fill_strips(const strip_plan *plan, strips *s, const void *images, const box *block, const box *chunk);

/* Where a chunk's first term lies by weight_strides, in bytes. */
static inline int64_t chunk_offset(const sliding *source, const box *chunk) {
  int64_t offset = 0;
  for (int d = 0; d < 3; d++) offset += chunk->first[d] * source->weight_strides[d];
  return offset * source->size;
}

/* Writes a number for each window of a block, plus `*bias` unless that is NULL, to {images, rows, columns} with these
 * strides. In `values`, one image's part of a row starts `pitch` elements after the one before. */
void store_block(int64_t size, void *to, const int64_t strides[3], const box *block, const void *values, int64_t pitch,
                 const void *bias);

/* The elements at even places in x and then y, or those at odd places. */
#define EVEN_PAIR(i) 2 * (i), 2 * (i) + 2
#define ODD_PAIR(i) 2 * (i) + 1, 2 * (i) + 3
#define ALTERNATE(size, pair, x, y) \
  ((size) == sizeof(float) ? __builtin_shufflevector((floats)(x), (floats)(y), FLOAT_PAIRS(pair)) \
                           : (floats)__builtin_shufflevector((doubles)(x), (doubles)(y), PAIRS(pair)))

#endif
