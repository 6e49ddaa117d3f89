/* A long sequence is read in parts, one for each thread. Keys are counted in fine bins, neighbouring bins are joined
 * into buckets of about one size however skewed the keys are, and the buckets are filled and sorted one by one. */
#include "cpu/simd/sorting/buckets.h"

#include <string.h>

enum {
  BIN_BITS = 14,
  BINS = 1 << BIN_BITS,
  MIN_BUCKET = 4096,
  MAX_BUCKETS = 1024,
  HOT_SPARE = 32768,     /* the items that a worker's own spare room holds */
  LONGEST_PART = 1 << 26 /* so that its counts fit 32 bits */
};

/* Bins divide the range of the keys evenly. */
typedef struct binning {
  uint64_t lowest;
  int shift;
} binning;

static inline uint64_t bin_of(binning bins, uint64_t key) { return (key - bins.lowest) >> bins.shift; }

typedef struct part {
  key_range range;
  bool signed_zeros;
  uint32_t counts[BINS];
  int64_t next[MAX_BUCKETS + 1];
} part;

struct long_sort {
  const mt_launch *launch;
  sort_job job;
  int64_t size; /* of an item */
  char *items, *dealt, *spares;
  part *parts;
  int64_t part_count, part_length;
  binning bins;
  uint16_t bucket_of_bin[BINS];
  int64_t starts[MAX_BUCKETS + 2];
};

long_sort *prepare_long_sort(const mt_launch *launch, const sort_job *job) {
  long_sort *sort = kernel_scratch(launch, sizeof *sort);
  if (sort == NULL) return NULL;
  int64_t threads = kernel_threads(launch), count = job->count;
  uint64_t size = item_size(job), bytes = (uint64_t)count <= UINT64_MAX / size ? (uint64_t)count * size : UINT64_MAX;
  sort->launch = launch;
  sort->size = (int64_t)size;
  sort->part_length = least_of(LONGEST_PART, greatest_of(LONG_SEQUENCE / 2, pieces_of(count, threads)));
  sort->part_count = pieces_of(count, sort->part_length);
  bool found = (sort->items = kernel_scratch(launch, bytes)) != NULL &&
               (sort->dealt = kernel_scratch(launch, bytes)) != NULL &&
               (sort->spares = kernel_scratch(launch, (uint64_t)threads * HOT_SPARE * size)) != NULL &&
               (sort->parts = kernel_scratch(launch, (uint64_t)sort->part_count * sizeof(part))) != NULL;
  return found ? sort : NULL;
}

static void load_part(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const long_sort *sort = argument;
  key_range whole = NO_KEYS;
  bool signed_zeros = false;
  for (int64_t first = begin; first < end; first += SORT_KEY_BLOCK) {
    if (stops_at(sort->launch, first - begin + SORT_KEY_BLOCK - 1)) return;
    void *items = sort->items + first * sort->size;
    int64_t count = least_of(SORT_KEY_BLOCK, end - first);
    signed_zeros |= load_items(&sort->job, items, first, count);
    whole = ranges_joined(whole, range_of(NULL, items, sort->size / 8, count));
  }
  sort->parts[begin / sort->part_length].range = whole;
  sort->parts[begin / sort->part_length].signed_zeros = signed_zeros;
}

static void count_part(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const long_sort *sort = argument;
  const uint64_t *keys = (const void *)sort->items;
  const binning bins = sort->bins;
  const int64_t words = sort->size / 8;
  uint32_t *counts = sort->parts[begin / sort->part_length].counts;
  memset(counts, 0, BINS * sizeof *counts);
  FOR_UNTIL_STOPPED(sort->launch, i, begin, end, 1) counts[bin_of(bins, keys[i * words])]++;
}

/* Returns how many there are. Within a bucket the parts keep their order, and so the sort is stable. */
static int join_bins(long_sort *sort) {
  int64_t wanted = greatest_of(MIN_BUCKET, pieces_of(sort->job.count, MAX_BUCKETS)), held = 0, start = 0;
  int buckets = 0, first_bin = 0;
  for (int bin = 0; bin < BINS; bin++) {
    sort->bucket_of_bin[bin] = (uint16_t)buckets;
    for (int64_t p = 0; p < sort->part_count; p++) held += sort->parts[p].counts[bin];
    if (held < wanted && bin < BINS - 1) continue;
    sort->starts[buckets] = start;
    for (int64_t p = 0; p < sort->part_count; p++) {
      sort->parts[p].next[buckets] = start;
      for (int joined = first_bin; joined <= bin; joined++) start += sort->parts[p].counts[joined];
    }
    buckets++;
    first_bin = bin + 1;
    held = 0;
  }
  sort->starts[buckets] = start;
  return buckets;
}

/* Moves each item, which is `words` long and starts with its key, to the next free place of its bucket. */
INLINE void deal(int words, const long_sort *sort, const uint64_t *restrict items, int64_t count,
                 int64_t *restrict next) {
  uint64_t *restrict to = (void *)sort->dealt;
  const binning bins = sort->bins;
  for (const uint64_t *item = items; item < items + count * words; item += words) {
    memcpy(to + words * next[sort->bucket_of_bin[bin_of(bins, *item)]]++, item, words * sizeof *item);
  }
}

static void touch_part(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const long_sort *sort = argument;
  touch_pages(sort->launch, sort->dealt + begin * sort->size, (end - begin) * sort->size);
}

static void deal_part(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const long_sort *sort = argument;
  int64_t *next = sort->parts[begin / sort->part_length].next;
  FOR_PIECES(sort->launch, first, stop, begin, end, 1) {
    const void *items = sort->items + first * sort->size;
    if (sort->job.places) {
      deal(2, sort, items, stop - first, next);
    } else {
      deal(1, sort, items, stop - first, next);
    }
  }
}

/* Where each bin is one key, as for labels or pixels, and no places go with them, the counts alone give the order. */
static void write_counted_keys(const long_sort *sort) {
  uint64_t *keys = (void *)sort->dealt;
  FOR_UNTIL_STOPPED(sort->launch, bin, 0, BINS, SORT_KEY_BLOCK) {
    int64_t count = 0;
    for (int64_t p = 0; p < sort->part_count; p++) count += sort->parts[p].counts[bin];
    uint64_t key = sort->bins.lowest + (uint64_t)bin;
    FOR_PIECES(sort->launch, first, stop, 0, count, 1) {
#pragma omp simd
      for (int64_t i = first; i < stop; i++) keys[i] = key;
    }
    keys += count;
  }
}

static void sort_buckets(void *argument, int64_t begin, int64_t end, int worker) {
  const long_sort *sort = argument;
  for (int64_t bucket = begin; bucket < end; bucket++) {
    int64_t first = sort->starts[bucket], count = sort->starts[bucket + 1] - first;
    char *spare =
        count <= HOT_SPARE ? sort->spares + worker * sort->size * HOT_SPARE : sort->items + first * sort->size;
    if (count > 0) sort_and_store(&sort->job, sort->dealt + first * sort->size, spare, first, count);
  }
}

/* Each pass trusts what the one before it wrote, so an interrupt must be seen even if there is only one part. */
static mt_status run_on_parts(long_sort *sort, mt_range_fn *pass) {
  mt_status status = kernel_parallel_for(sort->launch, sort->job.count, sort->part_length, pass, sort);
  return status != MT_OK ? status : kernel_poll(sort->launch);
}

mt_status sort_long_sequence(long_sort *sort, const sort_job *job) {
  sort->job = *job;
  mt_status status = run_on_parts(sort, load_part);
  if (status != MT_OK) return status;
  key_range whole = NO_KEYS;
  bool signed_zeros = false;
  for (const part *p = sort->parts; p < sort->parts + sort->part_count; p++) {
    whole = ranges_joined(whole, p->range);
    signed_zeros |= p->signed_zeros;
  }
  sort->bins = (binning){whole.lowest, (int)greatest_of(0, range_bits(whole) - BIN_BITS)};
  status = run_on_parts(sort, count_part);
  if (status != MT_OK) return status;
  int buckets = join_bins(sort);
  if (sort->bins.shift == 0 && !job->places) {
    write_counted_keys(sort);
    status = kernel_poll(sort->launch);
  } else {
    if (job->count * sort->size >= MANY_PAGES_BYTES) status = run_on_parts(sort, touch_part);
    if (status == MT_OK) status = run_on_parts(sort, deal_part);
  }
  if (status == MT_OK) status = kernel_parallel_for(sort->launch, buckets, 1, sort_buckets, sort);
  if (status == MT_OK && signed_zeros) restore_zero_signs(sort->launch, job->to, job->from, job->count);
  return status;
}
