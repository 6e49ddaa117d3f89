/* Long, packed batches of tiny inverses. Each step of the elimination waits for a division, and the processor cannot
 * see far enough ahead to fill that time. So between the steps of one group of LANES matrices, this loads the next
 * group and stores the one before, or for order 2 works on other groups. */
#include "cpu/simd/linalg/lanes.h"

#if HAS_PIPELINE

#define CELL doubles
#define NAME(x) x##_tiny
#define MAX_N MAX_TINY_ORDER
#define TINY 1
#include "cpu/simd/linalg/lanes.inc"

#define PREFETCH_DISTANCE 2048
/* A result this large will not stay in the cache, so it is streamed: written around the cache, which saves reading the
 * memory that it overwrites. For a smaller one that is slower. */
#define MIN_STREAMED_BYTES (INT64_C(32) << 20)
#define MAX_CELLS (MAX_TINY_ORDER * MAX_TINY_ORDER)

/* Keeps the compiler from mixing the stages, and from holding the waiting groups in registers, where they do not fit.
 */
#define END_OF_STAGE(waiting) __asm__ volatile("" : : "r"(waiting) : "memory")

INLINE void prefetch_ahead(const char *from, int64_t bytes) {
  UNROLLED for (int64_t at = 0; at < bytes; at += CACHE_LINE_BYTES) __builtin_prefetch(from + PREFETCH_DISTANCE + at);
}

/* Both places are aligned. */
INLINE void stream(char *to, const doubles *from, int64_t bytes) {
  UNROLLED for (int i = 0; i < bytes / VECTOR_BYTES; i++) {
#if LANES == 8
    _mm512_stream_pd((double *)to + i * LANES, from[i]);
#else
    _mm256_stream_pd((double *)to + i * LANES, from[i]);
#endif
  }
}

/* Whether the part of a matrix that begins at `index` is moved after step k. */
INLINE bool moves_after(int n, int index, int k) {
  return index / RUN_LENGTH * n / ((n * n - 1) / RUN_LENGTH + 1) == k;
}

INLINE int64_t invert_groups(int n, bool single, const char *from, char *to, int64_t groups, bool streams) {
  const int cells = n * n;
  const int64_t matrix_bytes = cells * (single ? 4 : 8), group_bytes = LANES * matrix_bytes, share = group_bytes / n;
  streams = streams && group_bytes % VECTOR_BYTES == 0;
  int64_t offsets[LANES];
  set_offsets(offsets, LANES, matrix_bytes);
  struct {
    doubles next[MAX_CELLS], last[MAX_CELLS], to_stream[MAX_CELLS];
  } waiting = {0};
  UNROLLED for (int i = 0; i < cells; i += RUN_LENGTH) load_part(from, offsets, single, cells, i, waiting.next);
  for (int64_t group = 0; group < groups; group++, to += group_bytes) {
    doubles a[MAX_CELLS];
    factors_tiny f;
    UNROLLED for (int i = 0; i < cells; i++) a[i] = waiting.next[i];
    if (group + 1 < groups) from += group_bytes;
    /* The first group has none before it, and stores zeros where they do no harm. */
    char *place_of_last = streams || group == 0 ? (char *)waiting.to_stream : to - group_bytes;
    begin_inverse_tiny(n, a, &f);
    UNROLLED for (int k = 0; k < n; k++) {
      inverse_step_tiny(n, k, a, &f);
      END_OF_STAGE(&waiting);
      prefetch_ahead(from + k * share, share);
      if (!streams) prefetch_ahead(to + k * share, share);
      UNROLLED for (int i = 0; i < cells; i += RUN_LENGTH) {
        if (moves_after(n, i, k)) load_part(from, offsets, single, cells, i, waiting.next);
      }
      UNROLLED for (int i = 0; i < cells; i += RUN_LENGTH) {
        if (moves_after(n, i, k)) store_part(place_of_last, offsets, single, cells, i, waiting.last);
      }
      END_OF_STAGE(&waiting);
    }
    lane_mask trusted = finish_inverse_tiny(n, a, &f);
    UNROLLED for (int i = 0; i < cells; i++) waiting.last[i] = a[i];
    END_OF_STAGE(&waiting);
    if (streams && group > 0) stream(to - group_bytes, waiting.to_stream, group_bytes);
    if (lane_bits(trusted) != ALL_LANES) return group;
  }
  UNROLLED for (int i = 0; i < cells; i += RUN_LENGTH) {
    store_part(to - group_bytes, offsets, single, cells, i, waiting.last);
  }
  return groups;
}

/* Matrices of order 2 are so small that several groups fit in registers, and fill each other's waits. */
INLINE int64_t invert_side_by_side(bool single, const char *from, char *to, int64_t groups) {
  enum { N = 2, CELLS = N * N, TOGETHER = LANES / 2 };
  const int64_t matrix_bytes = CELLS * (single ? 4 : 8), group_bytes = LANES * matrix_bytes;
  int64_t offsets[LANES], done = 0;
  set_offsets(offsets, LANES, matrix_bytes);
  for (; done + TOGETHER <= groups; done += TOGETHER) {
    doubles a[TOGETHER][CELLS];
    factors_tiny f[TOGETHER];
    UNROLLED for (int g = 0; g < TOGETHER; g++) {
      UNROLLED for (int i = 0; i < CELLS; i += RUN_LENGTH) {
        load_run(from + (done + g) * group_bytes, offsets, single, i, a[g]);
      }
      begin_inverse_tiny(N, a[g], &f[g]);
      inverse_step_tiny(N, 0, a[g], &f[g]);
    }
    UNROLLED for (int g = 0; g < TOGETHER; g++) inverse_step_tiny(N, 1, a[g], &f[g]);
    UNROLLED for (int g = 0; g < TOGETHER; g++) {
      if (lane_bits(finish_inverse_tiny(N, a[g], &f[g])) != ALL_LANES) return done + g;
      UNROLLED for (int i = 0; i < CELLS; i += RUN_LENGTH) {
        store_run(to + (done + g) * group_bytes, offsets, single, i, a[g]);
      }
    }
  }
  return done;
}

int64_t ISA_NAME(invert_in_pipeline)(const matrix_job *job, int64_t first, int64_t count) {
  char *from = matrix_at(&job->a, first).data, *to = matrix_at(&job->out, first).data;
  const bool single = job->a.first.dtype == MT_FLOAT32;
  int64_t groups = count / LANES;
  if (job->n == 2) {
    return LANES *
           (single ? invert_side_by_side(true, from, to, groups) : invert_side_by_side(false, from, to, groups));
  }
  bool streams = job->count * job->out.step >= MIN_STREAMED_BYTES && to != from && (uintptr_t)to % VECTOR_BYTES == 0;
  if (single) {
    groups = job->n == 3 ? invert_groups(3, true, from, to, groups, streams)
                         : invert_groups(4, true, from, to, groups, streams);
  } else {
    groups = job->n == 3 ? invert_groups(3, false, from, to, groups, streams)
                         : invert_groups(4, false, from, to, groups, streams);
  }
  /* Other threads may not see streamed stores until after a fence. */
  if (streams) _mm_sfence();
  return groups * LANES;
}

#endif
