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
subtract_product_fn ISA_NAME(subtract_product);

/* Whether the elimination of large real matrices is known to be quicker with our own product than with OpenBLAS. */
#define BLOCKS_BEAT_BLAS (VECTOR_BYTES >= 32)

#define CACHE_LINE_BYTES 64
#define MOST_PREFETCHED_BYTES 8192

INLINE void prefetch_batch(const matrix_batch *batch, int64_t first, int64_t count) {
  if (batch->step <= 0 || batch->step * count > MOST_PREFETCHED_BYTES) return;
  const char *start = matrix_at(batch, first).data;
  for (int64_t offset = 0; offset < batch->step * count; offset += CACHE_LINE_BYTES) __builtin_prefetch(start + offset);
}

/* Loading, computing and storing come in turns, during which the processor's own prefetching would stop. */
INLINE void prefetch_matrices(const matrix_job *job, int64_t first, int64_t count) {
  prefetch_batch(&job->a, first, count);
  prefetch_batch(&job->b, first, count);
  prefetch_batch(&job->out, first, count);
}

#endif
