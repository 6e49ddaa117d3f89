/* The gradient of a convolution's weight. Each of its elements is the dot product of a term's strip with an output's,
 * and a tile of those is summed in registers. */
#include "cpu/simd/sliding/convolution.h"

#define TILE_TERMS 3
#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define TILE_ROWS 8
#else
#define TILE_ROWS 4
#endif

/* The rows of y that a tile reads stay in the first-level cache. */
#define BLOCK_BYTES 3200

/* Some outputs against all the terms of a chunk. Strides are in bytes. */
typedef struct sweep {
  const strips *x;
  const char *y; /* zeros follow its rows, up to a whole vector */
  int64_t y_row, bytes;
  char *weights;
  int64_t weight_row;
  bool adds;
} sweep;

#define REAL float
#define VECTOR floats
#define ADD_PRODUCT add_float_product
#define NAME(x) x##_float32
#include "cpu/simd/sliding/weights.inc"

#define REAL double
#define VECTOR doubles
#define ADD_PRODUCT add_product
#define NAME(x) x##_float64
#include "cpu/simd/sliding/weights.inc"

/* An item of work is some chunks of x's terms and one of y's outputs, in one group. It passes over every block. */
typedef struct job {
  const convolution *c;
  strip_plan x, y; /* y's windows have one tap, which puts its elements in the order of x's strips */
  int64_t x_chunks, y_chunks;
  int64_t chunks, parts; /* of x, in an item; and how many such make all */
} job;

static void multiply_chunks(const job *work, sweep *s, int64_t outputs) {
  for (int64_t rows; outputs > 0; outputs -= rows, s->y += rows * s->y_row, s->weights += rows * s->weight_row) {
    rows = work->c->source.size == sizeof(float) ? sweep_some_float32(s, outputs) : sweep_some_float64(s, outputs);
  }
}

static void compute_item(const job *work, strips *x, strips *y, int64_t group, const box *outputs, int64_t first) {
  const convolution *c = work->c;
  const int64_t size = c->source.size, blocks = count_boxes(&work->x.blocks);
  const int64_t first_weight = group * c->weight_group + outputs->first[PLANES] * c->weight_output;
  for (int64_t b = 0; b < blocks; b++) {
    const box block = box_at(&work->x.blocks, b);
    fill_strips(&work->y, y, c->y + group * c->outputs * c->y_output * size, &block, outputs);
    for (int64_t index = first; index < least_of(first + work->chunks, work->x_chunks); index++) {
      if ((b > 0 || index > first) && kernel_should_stop(c->launch)) return;
      const box chunk = box_at(&work->x.chunks, index);
      fill_strips(&work->x, x, c->x + group * c->source.channels * c->source.channel_stride * size, &block, &chunk);
      sweep s = {.x = x,
                 .y = y->data,
                 .y_row = work->y.strip_bytes,
                 .bytes = volume_of(block.count) * size,
                 .weights = c->weight + first_weight * size + chunk_offset(&c->source, &chunk),
                 .weight_row = c->weight_output * size,
                 .adds = b > 0};
      multiply_chunks(work, &s, outputs->count[PLANES]);
    }
  }
}

static void compute_items(void *argument, int64_t begin, int64_t end, int worker) {
  const job *work = argument;
  char *scratch = work->c->scratch + worker * (bytes_of_strips(&work->x) + bytes_of_strips(&work->y));
  strips *x = strips_at(&work->x, scratch), *y = strips_at(&work->y, scratch + bytes_of_strips(&work->x));
  for (int64_t item = begin; item < end; item++) {
    const int64_t rest = item / work->parts;
    const box outputs = box_at(&work->y.chunks, rest % work->y_chunks);
    compute_item(work, x, y, rest / work->y_chunks, &outputs, item % work->parts * work->chunks);
  }
}

static int64_t count_items(job *work) {
  work->x_chunks = count_boxes(&work->x.chunks), work->y_chunks = count_boxes(&work->y.chunks);
  work->parts = pieces_of(work->x_chunks, work->chunks);
  return work->c->groups * work->y_chunks * work->parts;
}

static double work_of_item(const job *work) {
  double terms = (double)volume_of(work->x.chunks.piece) * (double)work->chunks;
  return ((double)work->y.chunks.piece[PLANES] + 8) * (terms + 8) * ((double)volume_of(work->x.blocks.whole) + 64);
}

/* None of these changes the order of a sum. */
static bool halve_items(job *work) {
  int64_t *channels = &work->x.chunks.piece[PLANES], *outputs = &work->y.chunks.piece[PLANES];
  if (work->chunks > 1) {
    work->chunks = pieces_of(work->chunks, 2);
  } else if (*channels > 1 && volume_of(work->x.chunks.piece) >= 2 * *outputs) {
    *channels = pieces_of(*channels, 2);
  } else if (*outputs > TILE_ROWS) {
    *outputs = pieces_of(*outputs, 2 * TILE_ROWS) * TILE_ROWS;
  } else {
    return false;
  }
  return true;
}

static sliding outputs_as_source(const convolution *c) {
  const int64_t rows = c->source.down.windows, columns = c->source.across.windows;
  return (sliding){.size = c->source.size,
                   .images = c->source.images,
                   .channels = c->outputs,
                   .image_stride = c->y_strides[PLANES],
                   .channel_stride = c->y_output,
                   .down = {.length = rows, .windows = rows, .taps = 1, .stride = 1, .dilation = 1},
                   .across = {.length = columns, .windows = columns, .taps = 1, .stride = 1, .dilation = 1}};
}

mt_status sum_over_windows(convolution *c) {
  const int64_t windows = BLOCK_BYTES / c->source.size;
  const sliding outputs = outputs_as_source(c);
  job work = {.c = c, .x = plan_strips(&c->source, windows, windows), .y = plan_strips(&outputs, windows, windows)};
  /* Whole tiles of outputs, which are no more than were planned. */
  int64_t *piece = &work.y.chunks.piece[PLANES];
  if (TILE_ROWS < *piece && *piece < c->outputs) *piece -= *piece % TILE_ROWS;
  work.chunks = count_boxes(&work.x.chunks);
  const int threads = kernel_threads(c->launch);
  while (threads > 1 && count_items(&work) < 2 * threads && work_of_item(&work) > 4 * MIN_SHARED_WORK &&
         halve_items(&work)) {
    continue;
  }
  const int64_t items = count_items(&work), grain = (int64_t)(MIN_SHARED_WORK / work_of_item(&work)) + 1;
  if (!reserve_scratch(c,
                       kernel_workers(c->launch, items, grain) * (bytes_of_strips(&work.x) + bytes_of_strips(&work.y))))
    return MT_ERROR_MEMORY;
  return kernel_parallel_for(c->launch, items, grain, compute_items, &work);
}
