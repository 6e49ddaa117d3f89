#include "cpu/simd/reductions/reduce.h"

#include "cpu/simd/elementwise/convert.h"

#include <string.h>

enum {
  BLOCK_ELEMENTS = 32768,
  MIN_ROWS = 256,     /* of a block with many lanes, so that the states kept for merging stay few */
  LONG_LINE = 2048,   /* from which a line is folded */
  FOLDED_LANES = 256, /* at most */
  FEW_LANES = 32,     /* below which rows are folded */
  LARGEST_STATE = 16,
  RANGE_BYTES = 1 << 19
};

typedef struct schedule {
  const reduction *job;
  bool along, packs;
  int64_t lanes, n;      /* of a block */
  int64_t tiles, chunks; /* blocks across the lanes, and along a line */
  size_t state_size;     /* of what is merged */
  char *partial;         /* with several chunks, the states of each block */
  char *buffers;         /* for each worker's packed block */
  size_t buffer_size;
} schedule;

/* Too few lanes cannot fill a vector. If their rows follow each other, several rows count as one, and the copies of
 * each lane's state are merged afterwards. */
static void reduce_folded(const reducer *loops, void *states, const block *x, loop_parameters parameters) {
  _Alignas(64) char wide[FOLDED_LANES * LARGEST_STATE], centers[FOLDED_LANES * LARGEST_STATE];
  int doublings = 0;
  while ((x->lanes << (doublings + 1)) <= FOLDED_LANES && (INT64_C(16) << doublings) <= x->n) doublings++;
  int64_t width = x->lanes << doublings;
  if (parameters.centers != NULL) {
    size_t bytes = (size_t)x->lanes * loops->center_size;
    memcpy(centers, parameters.centers, bytes);
    for (int i = 0; i < doublings; i++) memcpy(centers + (bytes << i), centers, bytes << i);
    parameters.centers = centers;
  }
  block rows = {x->data, x->dtype, x->n >> doublings, width, width, 1, false};
  block rest = rows;
  rest.data += rows.n * width * (int64_t)mt_dtype_size(x->dtype);
  rest.n = 1;
  rest.lanes = x->n * x->lanes - rows.n * width;
  loops->clear(wide, width);
  loops->add_rows(wide, &rows, &parameters);
  if (rest.lanes > 0) loops->add_rows(wide, &rest, &parameters);
  for (width /= 2; width >= x->lanes; width /= 2) loops->merge(wide, wide + (size_t)width * loops->state_size, width);
  memcpy(states, wide, (size_t)x->lanes * loops->state_size);
}

static void reduce_block(const reducer *loops, char *states, const block *x, loop_parameters parameters) {
  if (x->along && x->n < LONG_LINE) {
    loops->reduce_lines(states, x, &parameters);
  } else if (x->along) {
    block line = *x;
    line.lanes = 1;
    for (int64_t lane = 0; lane < x->lanes; lane++) {
      line.data = x->data + lane * x->lane_step * (int64_t)mt_dtype_size(x->dtype);
      char *state = states + (size_t)lane * loops->state_size;
      if (loops->reduce_long_line != NULL) {
        loops->reduce_long_line(state, line.data, line.n);
      } else {
        reduce_folded(loops, state, &line, parameters);
      }
      if (parameters.centers != NULL) parameters.centers = (const char *)parameters.centers + loops->center_size;
    }
  } else if (x->lanes < FEW_LANES && x->step == x->lanes && x->n >= FEW_LANES) {
    reduce_folded(loops, states, x, parameters);
  } else {
    loops->clear(states, x->lanes);
    loops->add_rows(states, x, &parameters);
  }
}

__attribute__((noinline)) static void keep_finite_results(double *parts, const block *results, mt_dtype dtype) {
  _Alignas(64) double earlier[2 * MAX_LANES];
  ISA_NAME(pack_block)(earlier, dtype, dtype, results);
  for (int64_t j = 0; j < results->lanes * parts_of(dtype); j++) {
    if (isfinite(earlier[j])) parts[j] = earlier[j];
  }
}

static void write_results(const schedule *plan, int64_t group, int64_t lane, void *states) {
  const reduction *job = plan->job;
  block results = block_at(&job->output, false, group, lane, plan->lanes, 0, 1);
  if (job->finish != NULL) job->finish(job, states, group * job->input.lanes + lane, results.lanes);
  if (job->keeps_finite_results) keep_finite_results(states, &results, job->result_dtype);
  if (job->mend != NULL) {
    block x = block_at(&job->input, true, group, lane, plan->lanes, 0, job->input.n);
    job->mend(job->launch, states, &x);
  }
  ISA_NAME(unpack_block)(&results, states, job->result_dtype);
}

/* Blocks are numbered by tile, then group, then chunk. */
static void reduce_blocks(void *argument, int64_t begin, int64_t end, int worker) {
  const schedule *plan = argument;
  const reduction *job = plan->job;
  _Alignas(64) char values[MAX_LANES * LARGEST_STATE];
  located places[MAX_LANES];
  int64_t chunk = begin % plan->chunks, line = begin / plan->chunks;
  int64_t group = line % job->input.groups, lane = line / job->input.groups * plan->lanes;
  for (int64_t index = begin; index < end; index++) {
    block x = block_at(&job->input, plan->along, group, lane, plan->lanes, chunk * plan->n, plan->n);
    if (plan->packs) x = ISA_NAME(pack_block)(plan->buffers + worker * plan->buffer_size, job->dtype, job->via, &x);
    loop_parameters parameters = job->parameters;
    if (parameters.centers != NULL) {
      size_t first = (size_t)(group * job->input.lanes + lane);
      parameters.centers = (const char *)parameters.centers + first * job->loops->center_size;
    }
    reduce_block(job->loops, values, &x, parameters);
    if (job->locates) job->loops->locate(places, values, &x, chunk * plan->n, parameters.flip);
    void *states = job->locates ? (void *)places : values;
    if (plan->chunks == 1) {
      write_results(plan, group, lane, states);
    } else {
      memcpy(plan->partial + (size_t)(index * plan->lanes) * plan->state_size, states,
             (size_t)x.lanes * plan->state_size);
    }
    if (++chunk < plan->chunks) continue;
    chunk = 0;
    if (++group < job->input.groups) continue;
    group = 0;
    lane += plan->lanes;
  }
}

static void merge_located(void *states, const void *others, int64_t lanes) {
  located *earlier = states;
  const located *later = others;
  for (int64_t j = 0; j < lanes; j++) {
    if (later[j].rank > earlier[j].rank) earlier[j] = later[j];
  }
}

static void merge_chunks(const schedule *plan) {
  const reduction *job = plan->job;
  void (*merge)(void *, const void *, int64_t) = job->locates ? merge_located : job->loops->merge;
  int64_t bytes = plan->lanes * (int64_t)plan->state_size;
  char *states = plan->partial;
  for (int64_t lane = 0; lane < job->input.lanes; lane += plan->lanes) {
    int64_t lanes = least_of(plan->lanes, job->input.lanes - lane);
    for (int64_t group = 0; group < job->input.groups; group++, states += plan->chunks * bytes) {
      for (int64_t apart = 1; apart < plan->chunks; apart *= 2) {
        for (int64_t i = 0; i + apart < plan->chunks; i += 2 * apart) {
          merge(states + i * bytes, states + (i + apart) * bytes, lanes);
        }
      }
      write_results(plan, group, lane, states);
    }
  }
}

static schedule schedule_of(const reduction *job) {
  const lines *x = &job->input;
  schedule plan = {.job = job, .along = runs_along(x), .lanes = least_of(x->lanes, MAX_LANES), .n = x->n};
  bool adjacent = plan.along ? x->step == 1 || x->n == 1 : x->lane_step == 1;
  plan.packs = !adjacent || x->dtype != job->dtype || x->dtype != job->via;
  plan.state_size = job->locates ? sizeof(located) : job->loops->state_size;
  if (plan.lanes * plan.n > BLOCK_ELEMENTS) {
    plan.n = least_of(x->n, plan.along ? BLOCK_ELEMENTS : greatest_of(MIN_ROWS, BLOCK_ELEMENTS / plan.lanes));
    if (plan.along || plan.packs) plan.lanes = least_of(plan.lanes, BLOCK_ELEMENTS / plan.n);
  }
  plan.tiles = pieces_of(x->lanes, plan.lanes);
  plan.chunks = pieces_of(x->n, plan.n);
  return plan;
}

__attribute__((noinline)) static mt_status reduce_by_schedule(const reduction *job) {
  const mt_launch *launch = job->launch;
  schedule plan = schedule_of(job);
  int64_t blocks = plan.tiles * job->input.groups * plan.chunks, grain = 1;
  int64_t block_bytes = plan.lanes * plan.n * (int64_t)mt_dtype_size(job->dtype);
  if (blocks > 1) {
    /* Each line and each block has a cost of its own, counted here as so many bytes. */
    int64_t cost = block_bytes * (plan.packs ? 2 : 1) + plan.lanes * 32 + 1024;
    grain = pieces_of(RANGE_BYTES, cost);
  }
  if (plan.packs) {
    plan.buffer_size = ((size_t)block_bytes + 63) & ~(size_t)63;
    plan.buffers = kernel_scratch(launch, plan.buffer_size * (uint64_t)kernel_workers(launch, blocks, grain));
    if (plan.buffers == NULL) return MT_ERROR_MEMORY;
  }
  if (plan.chunks > 1) {
    plan.partial = kernel_scratch(launch, (uint64_t)(blocks * plan.lanes) * plan.state_size);
    if (plan.partial == NULL) return MT_ERROR_MEMORY;
  }
  mt_status status = kernel_parallel_for(launch, blocks, grain, reduce_blocks, &plan);
  if (status == MT_OK && plan.chunks > 1) merge_chunks(&plan);
  return status;
}

/* One short line that the loops take as it is costs less than its schedule would, and gets the same steps without one.
 */
mt_status ISA_NAME(reduce)(const reduction *job) {
  const lines *x = &job->input;
  bool alone = x->lanes == 1 && x->groups == 1 && x->n < LONG_LINE && x->step == 1 && !job->keeps_finite_results;
  if (!alone || x->dtype != job->dtype || x->dtype != job->via || job->locates) return reduce_by_schedule(job);
  _Alignas(16) char state[LARGEST_STATE];
  block line = {x->data, x->dtype, x->n, 1, 1, x->n, true};
  job->loops->reduce_lines(state, &line, &job->parameters);
  if (job->finish != NULL) job->finish(job, state, 0, 1);
  if (job->mend != NULL) job->mend(job->launch, state, &line);
  if (job->output.dtype == MT_FLOAT64 && job->result_dtype == MT_FLOAT64) {
    memcpy(job->output.data, state, sizeof(double));
  } else {
    ISA_NAME(convert_elements)(job->output.data, job->output.dtype, state, job->result_dtype, 1, 1);
  }
  return MT_OK;
}
