/* A stable sort by 64-bit keys, in linear time whatever the keys are. An item is a key, or a key and a place. */
#ifndef MT_CPU_SORTING_RADIX_H
#define MT_CPU_SORTING_RADIX_H

#include "cpu/simd/sorting/keys.h"

#define sort_keys ISA_NAME(sort_keys)
#define sort_placed_keys ISA_NAME(sort_placed_keys)
#define sort_sequence ISA_NAME(sort_sequence)
#define prepare_long_sort ISA_NAME(prepare_long_sort)
#define sort_long_sequence ISA_NAME(sort_long_sequence)

typedef struct placed_key {
  uint64_t key, place;
} placed_key;

/* On one thread. `spare` has room for as many items. */
void sort_keys(uint64_t *items, uint64_t *spare, int64_t count);
void sort_placed_keys(placed_key *items, placed_key *spare, int64_t count);

/* Sorting one sequence into another: its elements, or else their places from 1 as int64.
 * Elements that go into a sequence of uint64 arrive as their ascending keys. */
typedef struct sort_job {
  sequence from, to;
  int64_t count;
  key_order order;
  bool places;
} sort_job;

static inline size_t item_size(const sort_job *job) { return job->places ? sizeof(placed_key) : sizeof(uint64_t); }

/* On one thread, with room for twice the items. */
void sort_sequence(const sort_job *job, void *room);

/* From this length a sequence is worth dealing into buckets that fit the cache, on all threads. */
#define LONG_SEQUENCE 65536

/* The memory for sorting long sequences like the job's. On NULL, return MT_ERROR_MEMORY. */
typedef struct long_sort long_sort;
long_sort *prepare_long_sort(const mt_launch *launch, const sort_job *job);
mt_status sort_long_sequence(long_sort *sort, const sort_job *job);

#endif
