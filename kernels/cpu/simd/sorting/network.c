/* Sorting many short lines, one to a SIMD lane, through a fixed network of comparisons. Equal keys are the same
 * element but for the sign of a zero, which is put back afterwards, so the network need not be stable. */
#include "cpu/simd/sorting/kernels.h"
#include "cpu/simd/sorting/keys.h"

enum { LONGEST_LINE = 2048, MIN_LANES = 4, LANE_MULTIPLE = 8, TILE_KEYS = 2048, RANGE_ELEMENTS = 16384 };

typedef struct network_sort {
  const mt_launch *launch;
  lines input, output;
  sort_key_order order;
  int64_t lanes; /* of a tile */
  uint64_t *keys;
} network_sort;

static inline void exchange(uint64_t *restrict lows, uint64_t *restrict highs, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    uint64_t swap = (lows[i] ^ highs[i]) & (0 - (uint64_t)(lows[i] > highs[i]));
    lows[i] ^= swap;
    highs[i] ^= swap;
  }
}

/* Batcher's merge exchange, which takes any n. Runs of `run` rows, one in every two, meet the rows `apart` later. */
static void merge_exchange(uint64_t *keys, int64_t n, int64_t lanes) {
  int64_t top = 1;
  while (2 * top < n) top *= 2;
  for (int64_t run = top; run > 0; run /= 2) {
    int64_t apart = run, first = 0;
    for (int64_t reach = top; apart > 0; apart = reach - run, reach /= 2, first = run) {
      for (int64_t i = first; i + apart < n; i += 2 * run) {
        exchange(keys + i * lanes, keys + (i + apart) * lanes, least_of(run, n - apart - i) * lanes);
      }
    }
  }
}

static sequence line_at(const lines *x, int64_t group, int64_t lane) {
  return (sequence){lines_at(x, group, lane, 0), x->dtype, x->step};
}

/* A transposing copy prefetches as much again after its source, which must not be another worker's tile. */
static int64_t room_for(const network_sort *sort) { return 2 * sort->lanes * sort->input.n; }

static void sort_tiles(void *argument, int64_t begin, int64_t end, int worker) {
  const network_sort *sort = argument;
  const lines *x = &sort->input, *out = &sort->output;
  uint64_t *keys = sort->keys + worker * room_for(sort);
  for (int64_t tile = begin; tile < end; tile++) {
    int64_t group = tile % x->groups, first = tile / x->groups * sort->lanes;
    int64_t lanes = least_of(sort->lanes, x->lanes - first);
    bool signed_zeros = encode_lines(keys, line_at(x, group, first), x->n, x->lane_step, lanes, sort->order);
    merge_exchange(keys, x->n, lanes);
    decode_lines(line_at(out, group, first), keys, x->n, out->lane_step, lanes, sort->order);
    for (int64_t lane = first; signed_zeros && lane < first + lanes; lane++) {
      restore_zero_signs(sort->launch, line_at(out, group, lane), line_at(x, group, lane), x->n);
    }
  }
}

bool ISA_NAME(suits_network)(const mt_array *x) {
  return !is_complex(x->dtype) && x->shape[1] <= LONGEST_LINE && greatest_of(x->shape[0], x->shape[2]) >= MIN_LANES;
}

mt_status ISA_NAME(sort_by_network)(const mt_launch *launch) {
  const mt_array *x = launch->inputs;
  int lane_axis = x->shape[2] >= least_of(x->shape[0], LANE_MULTIPLE) ? 2 : 0;
  network_sort sort = {.launch = launch,
                       .input = lines_of(x, lane_axis),
                       .output = lines_of(launch->outputs, lane_axis),
                       .order = launch->attributes[0].integer ? DESCENDING : ASCENDING};
  int64_t n = sort.input.n;
  sort.lanes = least_of(sort.input.lanes, LANE_MULTIPLE * pieces_of(TILE_KEYS / LANE_MULTIPLE, n));
  int64_t tiles = sort.input.groups * pieces_of(sort.input.lanes, sort.lanes);
  int64_t grain = pieces_of(RANGE_ELEMENTS, sort.lanes * n), workers = kernel_workers(launch, tiles, grain);
  sort.keys = kernel_scratch(launch, (uint64_t)(workers * room_for(&sort)) * sizeof *sort.keys);
  return sort.keys == NULL ? MT_ERROR_MEMORY : kernel_parallel_for(launch, tiles, grain, sort_tiles, &sort);
}
