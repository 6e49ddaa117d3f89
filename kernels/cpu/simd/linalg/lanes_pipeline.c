/* Long, packed batches of tiny inverses. Each step of the elimination waits for a division, and the processor cannot
 * see far enough ahead to fill that time. So between the steps of one group of LANES matrices, this loads the next
 * group and stores the one before. */
#include "cpu/simd/linalg/lanes.h"

#if HAS_PIPELINE

#define CELL doubles
#define NAME(x) x##_tiny
#define MAX_N MAX_TINY_ORDER
#define TINY 1
#include "cpu/simd/linalg/lanes.inc"

#define PREFETCH_DISTANCE 2048
#define MOST_CELLS (MAX_TINY_ORDER * MAX_TINY_ORDER)

/* Keeps the compiler from mixing the stages, and from holding the waiting groups in registers, where they do not fit.
 */
#define END_OF_STAGE(waiting) __asm__ volatile("" : : "r"(waiting) : "memory")

INLINE void prefetch_ahead(const char *from, int64_t bytes) {
  UNROLLED for (int64_t at = 0; at < bytes; at += CACHE_LINE_BYTES) __builtin_prefetch(from + PREFETCH_DISTANCE + at);
}

/* Whether the part of a matrix that begins at `index` is moved after step k. */
INLINE bool moves_after(int n, int index, int k) {
  return index / RUN_LENGTH * n / ((n * n - 1) / RUN_LENGTH + 1) == k;
}

INLINE int64_t invert_groups(int n, bool single, const char *from, char *to, int64_t groups) {
  const int cells = n * n;
  const int64_t matrix_bytes = cells * (single ? 4 : 8), group_bytes = LANES * matrix_bytes, share = group_bytes / n;
  int64_t offsets[LANES];
  set_offsets(offsets, LANES, matrix_bytes);
  struct {
    doubles next[MOST_CELLS], last[MOST_CELLS];
  } waiting = {0};
  UNROLLED for (int i = 0; i < cells; i += RUN_LENGTH) load_part(from, offsets, single, cells, i, waiting.next);
  for (int64_t group = 0; group < groups; group++, to += group_bytes) {
    doubles a[MOST_CELLS];
    factors_tiny f;
    UNROLLED for (int i = 0; i < cells; i++) a[i] = waiting.next[i];
    if (group + 1 < groups) from += group_bytes;
    begin_inverse_tiny(n, a, &f);
    UNROLLED for (int k = 0; k < n; k++) {
      inverse_step_tiny(n, k, a, &f);
      END_OF_STAGE(&waiting);
      prefetch_ahead(from + k * share, share);
      prefetch_ahead(to + k * share, share);
      UNROLLED for (int i = 0; i < cells; i += RUN_LENGTH) {
        if (moves_after(n, i, k)) load_part(from, offsets, single, cells, i, waiting.next);
      }
      UNROLLED for (int i = 0; i < cells; i += RUN_LENGTH) {
        if (moves_after(n, i, k) && group > 0) store_part(to - group_bytes, offsets, single, cells, i, waiting.last);
      }
      END_OF_STAGE(&waiting);
    }
    if (lane_bits(finish_inverse_tiny(n, a, &f)) != ALL_LANES) return group;
    UNROLLED for (int i = 0; i < cells; i++) waiting.last[i] = a[i];
  }
  UNROLLED for (int i = 0; i < cells; i += RUN_LENGTH) {
    store_part(to - group_bytes, offsets, single, cells, i, waiting.last);
  }
  return groups;
}

int64_t ISA_NAME(invert_in_pipeline)(const matrix_job *job, int64_t first, int64_t count) {
  char *from = matrix_at(&job->a, first).data, *to = matrix_at(&job->out, first).data;
  int64_t groups = count / LANES;
  if (job->a.first.dtype == MT_FLOAT32) {
    return LANES * (job->n == 3 ? invert_groups(3, true, from, to, groups) : invert_groups(4, true, from, to, groups));
  }
  return LANES * (job->n == 3 ? invert_groups(3, false, from, to, groups) : invert_groups(4, false, from, to, groups));
}

#endif
