/* Sorting one long sequence on all threads. */
#ifndef MT_CPU_SIMD_SORTING_BUCKETS_H
#define MT_CPU_SIMD_SORTING_BUCKETS_H

#include "cpu/simd/sorting/radix.h"

#define prepare_long_sort ISA_NAME(prepare_long_sort)
#define sort_long_sequence ISA_NAME(sort_long_sequence)

/* From this length a sequence is worth dealing into buckets that fit the cache, on all threads. */
#define LONG_SEQUENCE 65536

/* The memory for sorting long sequences like the job's. On NULL, return MT_ERROR_MEMORY. */
typedef struct long_sort long_sort;
long_sort *prepare_long_sort(const mt_launch *launch, const sort_job *job);
mt_status sort_long_sequence(long_sort *sort, const sort_job *job);

#endif
