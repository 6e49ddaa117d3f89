/* The kernels of max pooling. The gradient finds the winners again, so the forward pass keeps nothing. */
#include <math.h>

#include "cpu/simd/sliding/pooling.h"

#define BLOCK_WINDOWS 512

/* The maxima so far of a block's windows. A place is the offset in bytes from a window's corner, in the image. */
typedef struct maxima {
  const strips *strips;
  int64_t bytes, first_place;
  bool is_first;
  char *best, *places; /* the second may be NULL */
} maxima;

#define REAL float
#define VECTOR floats
#define PLACE int32_t
#define NAME(x) x##_float32
#include "cpu/simd/sliding/maxima.inc"

#define REAL double
#define VECTOR doubles
#define PLACE int64_t
#define NAME(x) x##_float64
#include "cpu/simd/sliding/maxima.inc"

/* Windows overlap, so for the gradient an item of work is all the blocks of some planes. Otherwise it is one block. */
typedef struct job {
  const mt_launch *launch;
  bool is_backward;
  strip_plan plan;
  int64_t blocks; /* in an item */
  char *scratch;
  int64_t block_bytes, worker_bytes;
} job;

static void pool_block(const job *work, strips *s, maxima *m, const box *block) {
  const mt_launch *launch = work->launch;
  const sliding *source = &work->plan.source;
  const bool single = source->size == sizeof(float);
  m->bytes = volume_of(block->count) * source->size;
  for (int64_t index = 0; index < count_boxes(&work->plan.chunks); index++) {
    if (index > 0 && kernel_should_stop(launch)) return;
    const box chunk = box_at(&work->plan.chunks, index);
    fill_strips(&work->plan, s, launch->inputs[work->is_backward].data, block, &chunk);
    m->is_first = index == 0, m->first_place = chunk_offset(source, &chunk);
    (single ? update_maxima_float32 : update_maxima_float64)(m);
  }
  if (work->is_backward) {
    (single ? add_gradients_float32 : add_gradients_float64)(source, m, block, launch->inputs[0].data,
                                                             launch->outputs->data);
  } else {
    const int64_t strides[] = {source->down.windows * source->across.windows, source->across.windows, 1};
    store_block(source->size, launch->outputs->data, strides, block, m->best, block->count[COLUMNS], NULL);
  }
}

static void pool_items(void *argument, int64_t begin, int64_t end, int worker) {
  const job *work = argument;
  char *scratch = work->scratch + worker * work->worker_bytes;
  strips *s = strips_at(&work->plan, scratch);
  maxima m = {.strips = s, .best = scratch + bytes_of_strips(&work->plan)};
  if (work->is_backward) m.places = m.best + work->block_bytes;
  for (int64_t index = begin * work->blocks; index < end * work->blocks; index++) {
    const box block = box_at(&work->plan.blocks, index);
    if (index % work->blocks > 0) {
      if (kernel_should_stop(work->launch)) return;
    } else if (work->is_backward) {
      if (!clear_planes(work->launch, &work->plan.source, block.first[PLANES], block.count[PLANES])) return;
    }
    pool_block(work, s, &m, &block);
  }
}

static mt_status run_max_pool(const mt_launch *launch) {
  job work = {.launch = launch, .is_backward = launch->input_count == 2};
  sliding source = work.is_backward ? pooled_planes(launch, launch->outputs, launch->inputs)
                                    : signals_as_rows(pooled_planes(launch, launch->inputs, launch->outputs));
  source.filler = -INFINITY;
  if (work.is_backward) source.weight_strides[ROWS] = source.across.length, source.weight_strides[COLUMNS] = 1;
  work.plan = plan_strips(&source, BLOCK_WINDOWS, BLOCK_WINDOWS / 4);
  const grid *blocks = &work.plan.blocks;
  work.blocks = work.is_backward ? count_boxes(blocks) / pieces_of(source.images, blocks->piece[PLANES]) : 1;
  work.block_bytes = whole_lines(volume_of(blocks->piece) * source.size);
  work.worker_bytes = bytes_of_strips(&work.plan) + 2 * work.block_bytes;
  double cost = (double)work.blocks * (double)volume_of(blocks->piece) * (double)volume_of(work.plan.chunks.whole);
  if (work.is_backward) cost += (double)(blocks->piece[PLANES] * source.image_stride);
  const int64_t items = count_boxes(blocks) / work.blocks, grain = (int64_t)(POOLED_AT_ONCE / cost) + 1;
  work.scratch = kernel_scratch(launch, (uint64_t)(kernel_workers(launch, items, grain) * work.worker_bytes));
  return work.scratch == NULL ? MT_ERROR_MEMORY : kernel_parallel_for(launch, items, grain, pool_items, &work);
}

static bool places_fit_in_32_bits(const mt_launch *launch) {
  const sliding source = pooled_planes(launch, launch->outputs, launch->inputs);
  return (double)(source.down.taps - 1) * (double)source.across.length + (double)source.across.taps < 0x1p28;
}

const mt_kernel ISA_NAME(max_pool_kernels)[] = {
    {"max_pool", run_max_pool, MT_FLOATS & ~MT_HALVES, 0, NULL},
    {"max_pool_backward", run_max_pool, MT_FLOATS & ~MT_HALVES, 0, &(const fused_kernel){places_fit_in_32_bits}},
    {NULL, NULL, 0, 0, NULL},
};
