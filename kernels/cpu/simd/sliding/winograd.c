/* Winograd's F(2x2, 3x3), for float32 kernels of 3 by 3 with a stride of 1 (Lavin and Gray, "Fast algorithms for
 * convolutional neural networks"). A patch of 4 by 4 elements gives 2 by 2 results by 16 multiplications, not 36. The
 * patch and the kernel are each transformed to 16 points, each point is summed over the channels by itself, and the
 * sums are transformed back.
 *
 * The transforms only add, subtract and halve. They round about as much as is saved by summing fewer terms. But they
 * turn an infinity into NaN, so a result that is not finite is left to the direct sum. */
#include "cpu/simd/gemm/gemm.h"
#include "cpu/simd/sliding/convolution.h"
#include "cpu/simd/sliding/sweep.h"

#define POINTS 16
#define TAPS 9
#define NUMBERS (VECTOR_BYTES / 4)

#define BLOCK_PATCHES 112
#define CHUNK_CHANNELS 64
/* The strips of so many channels are transformed while they are in the first-level cache. */
#define CHANNELS_IN_STRIPS 8
/* With less, the transforms cost what they save. */
#define MIN_CHANNELS 32
#define MIN_PATCHES (NUMBERS > 8 ? 24 : 16)

/* An item of work is one block of patches, for some outputs of one group. */
typedef struct job {
  const convolution *c;
  strip_plan plan;                               /* whose windows are the patches */
  int64_t block_count, channels, outputs, parts; /* channels in a chunk, and outputs in an item */
  int64_t row_bytes, point_bytes;                /* a number for each patch; such a row for each channel */
  int64_t worker_bytes;
  term terms[CHUNK_CHANNELS];
  atomic_bool is_finite;
} job;

typedef float kernel_points[POINTS][TILE_ROWS][CHUNK_CHANNELS];

/* One thread's memory. */
typedef struct workspace {
  strips *strips;
  kernel_points *kernels;
  char *patches; /* {points, channels, patches} */
  char *sums;    /* {points, TILE_ROWS, patches} */
  char *totals;  /* {outputs, 2, patches, 2} */
} workspace;

static int64_t bytes_of_sums(const job *work) { return POINTS * TILE_ROWS * work->row_bytes; }

static workspace workspace_at(const job *work, char *memory) {
  workspace w = {.strips = strips_at(&work->plan, memory)};
  w.kernels = (kernel_points *)(memory + bytes_of_strips(&work->plan));
  w.patches = (char *)(w.kernels + 1);
  w.sums = w.patches + POINTS * work->point_bytes;
  w.totals = w.sums + bytes_of_sums(work);
  return w;
}

/* Each transform is one along the columns and then one along the rows. These do a line whose items are `step` apart. */

INLINE void transform_patch_line(floats *d, int step) {
  const floats d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
  d[0] = d0 - d2, d[step] = d1 + d2, d[2 * step] = d2 - d1, d[3 * step] = d1 - d3;
}

/* From 3 items to 4. */
INLINE void transform_kernel_line(floats *g, int step) {
  const floats ends = 0.5F * (g[0] + g[2 * step]), middle = 0.5F * g[step];
  g[3 * step] = g[2 * step], g[step] = ends + middle, g[2 * step] = ends - middle;
}

/* From 4 items to 2. */
INLINE void transform_sum_line(floats *m, int step) {
  m[0] += m[step] + m[2 * step];
  m[step] = m[step] - m[2 * step] - m[3 * step];
}

static void transform_patches(const job *work, const workspace *w, const char *x, const box *block, int64_t first,
                              int64_t count) {
  const int64_t bytes = volume_of(block->count) * (int64_t)sizeof(float), point_bytes = work->point_bytes;
  for (int64_t channel = 0; channel < count; channel++) {
    if (channel % CHANNELS_IN_STRIPS == 0) {
      const box chunk = {{first + channel, 0, 0}, {least_of(count - channel, CHANNELS_IN_STRIPS), 4, 4}};
      fill_strips(&work->plan, w->strips, x, block, &chunk);
    }
    const term *terms = w->strips->terms + channel % CHANNELS_IN_STRIPS * POINTS;
    const char *from = w->strips->data;
    char *to = w->patches + channel * work->row_bytes;
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
      floats d[POINTS];
      UNROLLED for (int i = 0; i < POINTS; i++) d[i] = load_floats(from + terms[i].strip + at);
      UNROLLED for (int i = 0; i < 4; i++) transform_patch_line(d + i, 4);
      UNROLLED for (int i = 0; i < 4; i++) transform_patch_line(d + 4 * i, 1);
      UNROLLED for (int i = 0; i < POINTS; i++) store_floats(to + i * point_bytes + at, d[i]);
    }
  }
}

/* One output's kernels for `count` channels, which go across the lanes. `weights` is their lowest address. */
static void transform_kernels(const sliding *source, const char *weights, int64_t count, kernel_points *to,
                              int64_t row) {
  _Alignas(64) float taps[TAPS][CHUNK_CHANNELS];
  for (int t = 0; t < TAPS && count % NUMBERS != 0; t++) store_floats(taps[t] + count / NUMBERS * NUMBERS, (floats){0});
  const gemm_matrix by_tap = gemm_strided(weights, MT_FLOAT32, 1, source->weight_strides[PLANES]);
  gemm_read(MT_FLOAT32, &by_tap, TAPS, count, taps, CHUNK_CHANNELS);
  const bool is_reversed = source->weight_strides[COLUMNS] < 0;
  for (int64_t channel = 0; channel < count; channel += NUMBERS) {
    floats g[POINTS];
    UNROLLED for (int t = 0; t < TAPS; t++) g[t / 3 * 4 + t % 3] =
        load_floats(taps[is_reversed ? TAPS - 1 - t : t] + channel);
    UNROLLED for (int i = 0; i < 3; i++) transform_kernel_line(g + i, 4);
    UNROLLED for (int i = 0; i < 4; i++) transform_kernel_line(g + 4 * i, 1);
    UNROLLED for (int i = 0; i < POINTS; i++) store_floats((*to)[i][row] + channel, g[i]);
  }
}

#define LOW_ZIP(i) (i) / 2, NUMBERS + (i) / 2
#define HIGH_ZIP(i) LOW_ZIP((i) + NUMBERS)

/* Adds one output's sums to its totals, which are two lines of results. Returns whether those are finite. */
static bool transform_sums(const job *work, const char *sums, int64_t bytes, bool adds, char *totals) {
  const int64_t point_bytes = TILE_ROWS * work->row_bytes, line_bytes = 2 * work->row_bytes;
  floats zeros = {0}; /* they become NaN if a total is not finite */
  for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
    floats m[POINTS];
    UNROLLED for (int i = 0; i < POINTS; i++) m[i] = load_floats(sums + i * point_bytes + at);
    UNROLLED for (int i = 0; i < 4; i++) transform_sum_line(m + i, 4);
    UNROLLED for (int line = 0; line < 2; line++) {
      floats *pair = m + 4 * line;
      transform_sum_line(pair, 1);
      char *to = totals + line * line_bytes + 2 * at;
      floats low = __builtin_shufflevector(pair[0], pair[1], FLOAT_PAIRS(LOW_ZIP));
      floats high = __builtin_shufflevector(pair[0], pair[1], FLOAT_PAIRS(HIGH_ZIP));
      if (adds) low += load_floats(to), high += load_floats(to + VECTOR_BYTES);
      store_floats(to, low), store_floats(to + VECTOR_BYTES, high);
      zeros += 0 * (low + high);
    }
  }
  uint64_t words[VECTOR_BYTES / 8], bits = 0;
  store_floats(words, zeros);
  UNROLLED for (int i = 0; i < VECTOR_BYTES / 8; i++) bits |= words[i];
  return bits == 0;
}

/* The last patches may stick out of y. */
static void store_totals(const job *work, const box *patches, int64_t output, const char *totals) {
  const convolution *c = work->c;
  const int64_t size = sizeof(float), strides[] = {c->y_strides[PLANES], 2 * c->y_strides[ROWS], 1};
  box block = *patches;
  block.first[COLUMNS] *= 2;
  block.count[COLUMNS] = least_of(2 * block.count[COLUMNS], c->source.across.windows - block.first[COLUMNS]);
  for (int line = 0; line < 2; line++) {
    block.count[ROWS] = least_of(block.count[ROWS], (c->source.down.windows + 1 - line) / 2 - block.first[ROWS]);
    if (block.count[ROWS] == 0) return;
    store_block(size, c->y + (output * c->y_output + line * c->y_strides[ROWS]) * size, strides, &block,
                totals + line * 2 * work->row_bytes, 2 * patches->count[COLUMNS],
                c->bias != NULL ? c->bias + output * size : NULL);
  }
}

/* Makes the sums of `rows` outputs over `count` channels, and meanwhile fetches the weights of the outputs after them.
 */
static void sum_points(const job *work, const workspace *w, const char *weights, int64_t rows, int64_t count,
                       int64_t bytes) {
  const convolution *c = work->c;
  const int64_t size = sizeof(float), output_bytes = c->weight_output * size;
  const int64_t channel_bytes = c->source.weight_strides[PLANES] * size;
  for (int64_t r = 0; r < rows; r++) transform_kernels(&c->source, weights + r * output_bytes, count, w->kernels, r);
  for (int point = 0; point < POINTS; point++) {
    for (int64_t channel = point * count / POINTS; channel < (point + 1) * count / POINTS; channel++) {
      for (int64_t r = rows; r < 2 * rows; r++) fetch_later(weights, r * output_bytes + channel * channel_bytes);
    }
    const sweep s = {.strips = w->patches + point * work->point_bytes,
                     .terms = work->terms,
                     .term_count = count,
                     .weights = (const char *)(*w->kernels)[point],
                     .weight_row = CHUNK_CHANNELS * size,
                     .totals = w->sums + point * TILE_ROWS * work->row_bytes,
                     .totals_row = work->row_bytes};
    sweep_block(&s, size, rows, pieces_of(bytes, VECTOR_BYTES));
  }
}

static bool compute_item(const job *work, const workspace *w, int64_t group, const box *block, int64_t first) {
  const convolution *c = work->c;
  const sliding *source = &c->source;
  const int64_t size = sizeof(float), outputs = least_of(work->outputs, c->outputs - first);
  const int64_t bytes = volume_of(block->count) * size, lowest_tap = source->weight_strides[COLUMNS] < 0 ? 1 - TAPS : 0;
  const char *x = c->x + group * source->channels * source->channel_stride * size;
  const char *weights = c->weight + (group * c->weight_group + first * c->weight_output + lowest_tap) * size;
  for (int64_t channel = 0; channel < source->channels; channel += work->channels) {
    if (channel > 0 && kernel_should_stop(c->launch)) return true;
    const int64_t count = least_of(work->channels, source->channels - channel);
    transform_patches(work, w, x, block, channel, count);
    for (int64_t o = 0, rows; o < outputs; o += rows) {
      rows = next_side(outputs - o, TILE_ROWS);
      sum_points(work, w, weights + (o * c->weight_output + channel * source->weight_strides[PLANES]) * size, rows,
                 count, bytes);
      for (int64_t r = 0; r < rows; r++) {
        char *totals = w->totals + (count < source->channels ? (o + r) * 4 * work->row_bytes : 0);
        if (!transform_sums(work, w->sums + r * work->row_bytes, bytes, channel > 0, totals)) return false;
        if (channel + count == source->channels) store_totals(work, block, group * c->outputs + first + o + r, totals);
      }
    }
  }
  return true;
}

static void compute_items(void *argument, int64_t begin, int64_t end, int worker) {
  job *work = argument;
  const workspace w = workspace_at(work, work->c->scratch + worker * work->worker_bytes);
  for (int64_t item = begin; item < end && work->is_finite; item++) {
    const int64_t rest = item / work->parts;
    const box block = box_at(&work->plan.blocks, rest % work->block_count);
    if (!compute_item(work, &w, rest / work->block_count, &block, item % work->parts * work->outputs))
      work->is_finite = false;
  }
}

static bool is_plain_three(const sliding_axis *axis) {
  return axis->taps == 3 && axis->stride == 1 && axis->dilation == 1 && axis->windows >= 4;
}

static sliding patches_of(sliding source) {
  source.down.windows = pieces_of(source.down.windows, 2), source.across.windows = pieces_of(source.across.windows, 2);
  source.down.taps = source.across.taps = 4;
  source.down.stride = source.across.stride = 2;
  return source;
}

bool suits_winograd(const convolution *c) {
  const sliding *source = &c->source, patches = patches_of(*source);
  const int64_t column = source->weight_strides[COLUMNS];
  return source->size == sizeof(float) && is_plain_three(&source->down) && is_plain_three(&source->across) &&
         c->y_strides[COLUMNS] == 1 && column * column == 1 && source->weight_strides[ROWS] == 3 * column &&
         source->channels >= MIN_CHANNELS && c->outputs >= MIN_CHANNELS &&
         source->images * patches.down.windows * patches.across.windows >= MIN_PATCHES;
}

mt_status sum_by_winograd(convolution *c, bool *is_finite) {
  const sliding patches = patches_of(c->source);
  job work = {.c = c, .plan = plan_strips(&patches, BLOCK_PATCHES, BLOCK_PATCHES), .is_finite = true};
  work.plan.chunks.piece[PLANES] = CHANNELS_IN_STRIPS;
  work.block_count = count_boxes(&work.plan.blocks);
  work.channels = equal_piece(c->source.channels, CHUNK_CHANNELS);
  work.row_bytes = whole_lines(volume_of(work.plan.blocks.piece) * patches.size);
  /* The odd line keeps the points out of each other's sets in the cache. */
  work.point_bytes = work.channels * work.row_bytes | 64;
  for (int64_t i = 0; i < work.channels; i++) work.terms[i] = (term){i * work.row_bytes, i * patches.size};
  const double work_of_output = (double)(POINTS * volume_of(work.plan.blocks.piece)) * (double)patches.channels;
  work.outputs = outputs_in_an_item(c, work.block_count, 4 * work.row_bytes, work_of_output);
  work.parts = pieces_of(c->outputs, work.outputs);
  work.worker_bytes = bytes_of_strips(&work.plan) + (int64_t)sizeof(kernel_points) + POINTS * work.point_bytes +
                      bytes_of_sums(&work) + work.outputs * 4 * work.row_bytes;
  const int64_t items = c->groups * work.block_count * work.parts;
  const int64_t grain = (int64_t)(MIN_SHARED_WORK / work_of_output / (double)work.outputs) + 1;
  if (!reserve_scratch(c, kernel_workers(c->launch, items, grain) * work.worker_bytes)) return MT_ERROR_MEMORY;
  const mt_status status = kernel_parallel_for(c->launch, items, grain, compute_items, &work);
  *is_finite = work.is_finite;
  return status;
}
