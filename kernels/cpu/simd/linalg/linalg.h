/* The tuned parts of linear algebra. */
#ifndef MT_CPU_SIMD_LINALG_LINALG_H
#define MT_CPU_SIMD_LINALG_LINALG_H

#include "cpu/linalg/dense.h"
#include "cpu/simd/linalg/vectors.h"

mt_status ISA_NAME(run_in_lanes)(matrix_job *job);
/* False, with nothing written, unless the launch is of one tiny real matrix that passes the fast test. */
bool ISA_NAME(invert_alone)(const mt_launch *launch);
mt_status ISA_NAME(run_dense)(matrix_job *job);
extern const dense_methods ISA_NAME(tile_methods);
growth_test ISA_NAME(has_grown);
mt_status ISA_NAME(run_matmul)(const mt_launch *launch);
mt_status ISA_NAME(run_conjugate_dots)(const mt_launch *launch);
subtract_product_fn ISA_NAME(subtract_product);

/* Whether the elimination of large real matrices is known to be quicker with our own product than with OpenBLAS. */
#define BLOCKS_BEAT_BLAS (VECTOR_BYTES >= 32)

#define CACHE_LINE_BYTES 64
#define MAX_PREFETCHED_BYTES 8192
#define MAX_BYTES_AHEAD 131072

/* For `count` matrices from `first`, or as many as there are. It is empty if they would crowd the cache. */
INLINE lookahead lookahead_of(const matrix_job *job, const matrix_batch *batch, int64_t first, int64_t count) {
  int64_t bytes = batch->step * least_of(count, job->count - first);
  if (batch->step <= 0 || bytes <= 0 || bytes > MAX_BYTES_AHEAD) return (lookahead){0};
  return (lookahead){matrix_at(batch, first).data, bytes};
}

/* It may go a little beyond the end, which a prefetch is free to do. */
INLINE void look_ahead(lookahead *ahead, int64_t bytes) {
  if (ahead->bytes <= 0) return;
  const char *next = ahead->next;
  for (int64_t offset = 0; offset < bytes; offset += CACHE_LINE_BYTES) __builtin_prefetch(next + offset, 0, 2);
  *ahead = (lookahead){next + bytes, ahead->bytes - bytes};
}

/* Prefetches all of it now, if that is little, for a kernel that does not look ahead as it goes. */
INLINE void prefetch_at_once(lookahead *ahead) {
  if (ahead->bytes <= MAX_PREFETCHED_BYTES) look_ahead(ahead, ahead->bytes);
}

#endif
