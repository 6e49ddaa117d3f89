/* Finding elements: in a sorted vector, in a set, and in a mask. */
#include "cpu/simd/sorting/buckets.h"
#include "cpu/simd/sorting/kernels.h"

#include <string.h>

enum { SEARCHES_PER_RANGE = 4096, FEW_KEYS = 256, SMALL_SET = 16 };

static sequence sequence_of(const mt_array *x) { return (sequence){x->data, x->dtype, 1}; }

typedef struct search {
  sequence table, values;
  const uint64_t *keys; /* the table's, in order; NULL if there are too few searches to pay for making them */
  int64_t length;
  bool past_equals;
  const uint64_t *present; /* in place of a set's keys, a bit for each from `lowest` to `lowest + span` */
  uint64_t lowest, span;
  void *out;
} search;

static void encode_table(const mt_launch *launch, const search *job, uint64_t *keys) {
  FOR_PIECES(launch, first, stop, 0, job->length, 1) {
    encode_keys(keys + first, sequence_from(job->table, first), stop - first, ASCENDING);
  }
}

static uint64_t key_at(const search *job, int64_t place) {
  uint64_t key;
  encode_keys(&key, sequence_from(job->table, place), 1, ASCENDING);
  return key;
}

static inline int64_t precedes(const search *job, uint64_t entry, uint64_t key) {
  return (entry < key) | ((entry == key) & job->past_equals);
}

/* How many of the table's entries come before each key. The searches take each step together and without branches,
 * so that their waits for memory overlap. */
static void count_before(const search *shared, const uint64_t *keys, int64_t *restrict before, int64_t count) {
  const search job = *shared;
  memset(before, 0, (size_t)count * sizeof *before);
  for (int64_t left = job.length; left > 0; left /= 2) {
    int64_t step = (left + 1) / 2;
    if (job.keys != NULL) {
      for (int64_t i = 0; i < count; i++) before[i] += step & -precedes(&job, job.keys[before[i] + step - 1], keys[i]);
    } else {
      for (int64_t i = 0; i < count; i++)
        before[i] += step & -precedes(&job, key_at(shared, before[i] + step - 1), keys[i]);
    }
  }
}

static void find_insertion_points(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const search *job = argument;
  uint64_t keys[SORT_KEY_BLOCK];
  for (; begin < end; begin += SORT_KEY_BLOCK) {
    int64_t count = least_of(SORT_KEY_BLOCK, end - begin), *out = (int64_t *)job->out + begin;
    encode_keys(keys, sequence_from(job->values, begin), count, ASCENDING);
    count_before(job, keys, out, count);
    for (int64_t i = 0; i < count; i++) out[i]++;
  }
}

static search search_of(const mt_launch *launch, const mt_array *table, const mt_array *values) {
  return (search){.table = sequence_of(table),
                  .values = sequence_of(values),
                  .length = element_count(table),
                  .out = launch->outputs->data};
}

mt_status ISA_NAME(run_insertion_points)(const mt_launch *launch) {
  enum { KEYS_PER_SEARCH = 64 }; /* what one search without the keys costs */
  search job = search_of(launch, &launch->inputs[0], &launch->inputs[1]);
  int64_t count = element_count(&launch->inputs[1]);
  uint64_t few[FEW_KEYS];
  job.past_equals = launch->attributes[0].integer != 0;
  if (job.length / KEYS_PER_SEARCH < count) {
    uint64_t *keys = job.length <= FEW_KEYS ? few : kernel_scratch(launch, (uint64_t)job.length * sizeof *keys);
    if (keys == NULL) return MT_ERROR_MEMORY;
    encode_table(launch, &job, keys);
    job.keys = keys;
  }
  return kernel_parallel_for(launch, count, SEARCHES_PER_RANGE, find_insertion_points, &job);
}

static void count_equals(const search *job, const uint64_t *keys, int64_t *restrict equals, int64_t count) {
  memset(equals, 0, (size_t)count * sizeof *equals);
  for (int64_t place = 0; place < job->length; place++) {
    uint64_t entry = job->keys[place];
#pragma omp simd
    for (int64_t i = 0; i < count; i++) equals[i] += keys[i] == entry;
  }
}

static void find_members(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const search job = *(const search *)argument;
  bool floats = dtype_in(job.values.dtype, MT_FLOATS);
  uint64_t highest_number = highest_key(job.values.dtype) - floats, keys[SORT_KEY_BLOCK];
  int64_t found[SORT_KEY_BLOCK];
  for (; begin < end; begin += SORT_KEY_BLOCK) {
    int64_t count = least_of(SORT_KEY_BLOCK, end - begin);
    uint8_t *out = (uint8_t *)job.out + begin;
    encode_keys(keys, sequence_from(job.values, begin), count, ASCENDING);
    if (job.present != NULL) {
      for (int64_t i = 0; i < count; i++) {
        uint64_t bit = keys[i] - job.lowest <= job.span ? keys[i] - job.lowest : job.span + 1;
        out[i] = job.present[bit / 64] >> bit % 64 & 1;
      }
      continue;
    }
    if (job.length <= SMALL_SET) {
      count_equals(&job, keys, found, count);
    } else {
      count_before(&job, keys, found, count);
      for (int64_t i = 0; i < count; i++) found[i] = job.keys[least_of(found[i], job.length - 1)] == keys[i];
    }
#pragma omp simd
    for (int64_t i = 0; i < count; i++) out[i] = (found[i] != 0) & (keys[i] <= highest_number);
  }
}

/* Integers that lie close together become a set of bits. Otherwise this leaves the job as it was. */
static mt_status try_bit_set(const mt_launch *launch, search *job, uint64_t *keys, int64_t searches) {
  if (dtype_in(job->table.dtype, MT_FLOATS)) return MT_OK;
  encode_table(launch, job, keys);
  key_range range = range_of(launch, keys, 1, job->length);
  if (kernel_poll(launch) != MT_OK) return MT_ERROR_INTERRUPTED;
  uint64_t span = range.highest - range.lowest;
  if (span / 64 > (uint64_t)(job->length + searches)) return MT_OK;
  int64_t words = (int64_t)((span + 1) / 64 + 1);
  uint64_t *present = kernel_scratch(launch, (uint64_t)words * sizeof *present);
  if (present == NULL) return MT_ERROR_MEMORY;
  FOR_UNTIL_STOPPED(launch, i, 0, words, 1) present[i] = 0;
  FOR_UNTIL_STOPPED(launch, i, 0, job->length, 1) {
    present[(keys[i] - range.lowest) / 64] |= UINT64_C(1) << (keys[i] - range.lowest) % 64;
  }
  job->present = present;
  job->lowest = range.lowest;
  job->span = span;
  return MT_OK;
}

static mt_status sort_set(const mt_launch *launch, const search *job, uint64_t *keys) {
  sort_job sorting = {.launch = launch, .from = job->table, .to = {(char *)keys, MT_UINT64, 1}, .count = job->length};
  if (job->length >= LONG_SEQUENCE) {
    long_sort *memory = prepare_long_sort(launch, &sorting);
    return memory == NULL ? MT_ERROR_MEMORY : sort_long_sequence(memory, &sorting);
  }
  void *room = kernel_scratch(launch, 2 * (uint64_t)job->length * sizeof *keys);
  if (room == NULL) return MT_ERROR_MEMORY;
  sort_sequence(&sorting, room);
  return MT_OK;
}

mt_status ISA_NAME(run_membership)(const mt_launch *launch) {
  search job = search_of(launch, &launch->inputs[1], &launch->inputs[0]);
  int64_t count = element_count(&launch->inputs[0]);
  uint64_t *keys = kernel_scratch(launch, (uint64_t)job.length * sizeof *keys);
  if (keys == NULL) return MT_ERROR_MEMORY;
  job.keys = keys;
  mt_status status = try_bit_set(launch, &job, keys, count);
  if (status == MT_OK && job.present == NULL) status = sort_set(launch, &job, keys);
  return status != MT_OK ? status : kernel_parallel_for(launch, count, SEARCHES_PER_RANGE, find_members, &job);
}

/* Writes the places of the bytes of `word` that are not 0, counting from `before` + 1, and returns how many. It may
 * write anything in the rest of the eight. */
INLINE int find_among_eight(int64_t *places, uint64_t word, int64_t before) {
  typedef int64_t four __attribute__((vector_size(32), may_alias, aligned(8)));
  /* For each set of four bits, the places of those that are set. */
  static const four lists[16] = {{0}, {1},    {2},    {1, 2},    {3},    {1, 3},    {2, 3},    {1, 2, 3},
                                 {4}, {1, 4}, {2, 4}, {1, 2, 4}, {3, 4}, {1, 3, 4}, {2, 3, 4}, {1, 2, 3, 4}};
  const uint64_t ones = UINT64_C(0x0101010101010101), flags = (((word & 127 * ones) + 127 * ones) | word) >> 7 & ones;
  /* One product gathers the flags in its top byte, and each byte of the other counts the flags up to its own. */
  const uint64_t bits = flags * UINT64_C(0x0102040810204080) >> 56, counts = flags * ones;
  *(four *)places = lists[bits & 15] + before;
  *(four *)(places + (counts >> 24 & 255)) = lists[bits >> 4] + (before + 4);
  return (int)(counts >> 56);
}

/* Writes the flat places, from 1, of up to `room` true elements between `first` and `size`, and returns how many. */
static int64_t find_trues(int64_t *restrict places, int64_t room, const uint8_t *mask, int64_t first, int64_t size) {
  enum { PIECE = 32 };
  int64_t found = 0, i = first;
  while (i < size && found < room) {
    uint64_t words[PIECE / 8];
    if (size - i >= PIECE) {
      memcpy(words, mask + i, PIECE);
      if ((words[0] | words[1] | words[2] | words[3]) == 0) {
        i += PIECE;
        continue;
      }
    }
    if (size - i >= PIECE && room - found >= PIECE) {
      for (int w = 0; w < PIECE / 8; w++, i += 8) found += find_among_eight(places + found, words[w], i);
      continue;
    }
    /* Every place is written, and only those of true elements are kept. */
    int64_t end = i + least_of(least_of(PIECE, size - i), room - found);
#pragma GCC unroll 4
    for (; i < end; i++) {
      places[found] = i + 1;
      found += mask[i] != 0;
    }
  }
  return found;
}

mt_status ISA_NAME(run_true_places)(const mt_launch *launch) {
  const mt_array *mask = launch->inputs;
  int last = mask->ndim - 1;
  int64_t count = launch->outputs->shape[1], *out = launch->outputs->data, *columns = out + last * count;
  int64_t size = element_count(mask), found = 0;
  FOR_PIECES(launch, first, stop, 0, size, 1)
  found += find_trues(columns + found, count - found, mask->data, first, stop);
  if (found < count) {
    if (kernel_poll(launch) != MT_OK) return MT_ERROR_INTERRUPTED;
    return kernel_fail(launch, MT_ERROR_DATA, "x has fewer true elements than were counted");
  }
  /* From the last axis back, the flat places are split in two. They only rise, so most need no division. */
  for (int axis = last; axis > 0; axis--) {
    int64_t *own = out + axis * count, *earlier = own - count, length = mask->shape[axis], row = 1, row_start = 0;
    FOR_UNTIL_STOPPED(launch, i, 0, count, 1) {
      if (own[i] - row_start > length) {
        row = (own[i] - 1) / length + 1;
        row_start = (row - 1) * length;
      }
      own[i] -= row_start;
      earlier[i] = row;
    }
  }
  return MT_OK;
}
