/* A convolution's result, as the direct sum. Unlike a matrix product, it packs neither operand: the windows are read
 * from strips, and the weights where they lie. */
#include "cpu/simd/sliding/convolution.h"
#include "cpu/simd/sliding/sweep.h"

#define BLOCK_BYTES 2048
/* Small groups have their strips filled together, as far as those stay in the first-level cache. */
#define GROUPS_BYTES ((int64_t)24 << 10)

/* An item of work is one block, for some outputs of one group, or for several small groups. */
typedef struct job {
  const convolution *c;
  strip_plan plan;
  grid chunks;  /* of one group */
  grid outputs; /* {groups, 1, outputs}, cut into items */
  int64_t block_count, chunk_count, parts;
  int64_t totals_row, worker_bytes;
} job;

/* Takes `count` outputs, from the one that is `first` among all of y's, through a chunk. The last stores them. */
static void add_chunk(const job *work, sweep s, const box *block, int64_t first, int64_t count, bool is_last) {
  const convolution *c = work->c;
  const int64_t size = c->source.size, vectors = pieces_of(volume_of(block->count) * size, VECTOR_BYTES);
  for (int64_t rows; count > 0; count -= rows, first += rows) {
    rows = next_side(count, TILE_ROWS);
    sweep_block(&s, size, rows, vectors);
    for (int64_t r = 0; r < rows && is_last; r++) {
      store_block(size, c->y + (first + r) * c->y_output * size, c->y_strides, block, s.totals + r * s.totals_row,
                  block->count[COLUMNS], c->bias != NULL ? c->bias + (first + r) * size : NULL);
    }
    s.weights += rows * s.weight_row;
    if (work->chunk_count > 1) s.totals += rows * s.totals_row;
  }
}

static void compute_item(const job *work, strips *filled, char *totals, const box *block, const box *outputs) {
  const convolution *c = work->c;
  const int64_t size = c->source.size, first_group = outputs->first[PLANES], groups = outputs->count[PLANES];
  const char *x = c->x + first_group * c->source.channels * c->source.channel_stride * size;
  for (int64_t index = 0; index < work->chunk_count; index++) {
    if (index > 0 && kernel_should_stop(c->launch)) return;
    box chunk = box_at(&work->chunks, index);
    const int64_t channels = chunk.count[PLANES], term_count = volume_of(chunk.count);
    chunk.count[PLANES] *= groups;
    fill_strips(&work->plan, filled, x, block, &chunk);
    const char *weights =
        c->weight + outputs->first[COLUMNS] * c->weight_output * size + chunk_offset(&c->source, &chunk);
    for (int64_t group = first_group; group < first_group + groups; group++) {
      const sweep s = {.strips = filled->data + (group - first_group) * channels * work->plan.channel_bytes,
                       .terms = filled->terms,
                       .term_count = term_count,
                       .weights = weights + group * c->weight_group * size,
                       .weight_row = c->weight_output * size,
                       .totals = totals,
                       .totals_row = work->totals_row,
                       .adds = index > 0};
      add_chunk(work, s, block, group * c->outputs + outputs->first[COLUMNS], outputs->count[COLUMNS],
                index == work->chunk_count - 1);
    }
  }
}

static void compute_items(void *argument, int64_t begin, int64_t end, int worker) {
  const job *work = argument;
  char *scratch = work->c->scratch + worker * work->worker_bytes;
  strips *filled = strips_at(&work->plan, scratch);
  /* A group's blocks follow each other, so that x is read in order. */
  for (int64_t item = begin; item < end; item++) {
    const int64_t rest = item / work->parts;
    const box block = box_at(&work->plan.blocks, rest % work->block_count);
    const box outputs = box_at(&work->outputs, rest / work->block_count * work->parts + item % work->parts);
    compute_item(work, filled, scratch + bytes_of_strips(&work->plan), &block, &outputs);
  }
}

/* Copying a term to its strip costs as much as multiplying it for a few outputs. */
static double work_of_item(const job *work) {
  const int64_t *piece = work->outputs.piece, windows = greatest_of(volume_of(work->plan.blocks.piece), 32);
  return (double)(piece[PLANES] * (piece[COLUMNS] + 8) * windows) * ((double)volume_of(work->chunks.whole) + 8);
}

/* None of this changes the order of a sum. */
static void choose_items(job *work) {
  const convolution *c = work->c;
  const double work_of_output = (double)volume_of(work->plan.blocks.piece) * (double)volume_of(work->chunks.whole);
  const int64_t outputs = outputs_in_an_item(c, work->block_count, work->totals_row, work_of_output);
  work->outputs = (grid){{c->groups, 1, c->outputs}, {1, 1, outputs}};
  work->parts = pieces_of(c->outputs, outputs);
  int64_t *piece = work->outputs.piece;
  if (work->chunk_count == 1) {
    piece[PLANES] = equal_piece(c->groups, GROUPS_BYTES / bytes_of_strips(&work->plan));
    work->plan.chunks.piece[PLANES] *= piece[PLANES];
  }
}

mt_status sum_over_terms(convolution *c) {
  const int64_t size = c->source.size, area = c->source.down.windows * c->source.across.windows;
  /* Images share a block where one alone would leave much of its tiles empty. */
  const bool fills_tiles = area * size % (TILE_VECTORS * VECTOR_BYTES) == 0;
  job work = {.c = c, .plan = plan_strips(&c->source, BLOCK_BYTES / size, fills_tiles ? 0 : 8 * VECTOR_BYTES / size)};
  work.chunks = work.plan.chunks;
  work.block_count = count_boxes(&work.plan.blocks), work.chunk_count = count_boxes(&work.chunks);
  work.totals_row = whole_lines(volume_of(work.plan.blocks.piece) * size);
  choose_items(&work);
  const int64_t rows_of_totals = work.chunk_count > 1 ? work.outputs.piece[COLUMNS] : TILE_ROWS;
  work.worker_bytes = bytes_of_strips(&work.plan) + rows_of_totals * work.totals_row;
  const int64_t items = work.block_count * count_boxes(&work.outputs);
  const int64_t grain = (int64_t)(MIN_SHARED_WORK / work_of_item(&work)) + 1;
  if (!reserve_scratch(c, kernel_workers(c->launch, items, grain) * work.worker_bytes)) return MT_ERROR_MEMORY;
  return kernel_parallel_for(c->launch, items, grain, compute_items, &work);
}
