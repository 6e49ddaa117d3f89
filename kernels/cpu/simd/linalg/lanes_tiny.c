/* Real matrices of orders 2 to 4, with every loop unrolled. */
#include "cpu/simd/linalg/lanes.h"

#define CELL doubles
#define NAME(x) x##_tiny
#define MAX_N MAX_TINY_ORDER
#define EACH UNROLLED
#define EACH_IN_ROW UNROLLED
#include "cpu/simd/linalg/lanes.inc"

INLINE int64_t run_packed(matrix_task task, int n, bool single, const char *from, char *to, int64_t count) {
  int64_t size = single ? 4 : 8, step = n * n * size, offsets[LANES];
  set_offsets(offsets, LANES, step);
  for (int64_t done = 0; done < count; done += LANES) {
    doubles a[MAX_TINY_ORDER * MAX_TINY_ORDER];
    if (count - done < LANES) set_offsets(offsets, count - done, step);
    UNROLLED for (int i = 0; i < n * n; i += 2) load_two(from + done * step, offsets, single, i - (i + 1 == n * n), a);
    if (task == TASK_INVERSE) {
      pivots_tiny unused;
      if (lane_bits(invert_tiny(n, a, &unused)) != ALL_LANES) return done;
      UNROLLED for (int i = 0; i < n * n; i += 2) store_two(to + done * step, offsets, single, i - (i + 1 == n * n), a);
      continue;
    }
    doubles det;
    if (lane_bits(det_tiny(n, a, &det)) != ALL_LANES) return done;
    float_lanes narrow = __builtin_convertvector(det, float_lanes);
    const void *results = single ? (const void *)&narrow : (const void *)&det;
    if (count - done >= LANES) {
      memcpy(to + done * size, results, (size_t)(LANES * size));
    } else {
      memcpy(to + done * size, results, (size_t)((count - done) * size));
    }
  }
  return count;
}

#define PACKED(name, task, n, single) \
  static int64_t name(const char *from, char *to, int64_t count) { \
    return run_packed(task, n, single, from, to, count); \
  }
#define ORDER(n) \
  PACKED(invert_doubles_##n, TASK_INVERSE, n, false) \
  PACKED(invert_floats_##n, TASK_INVERSE, n, true) \
  PACKED(det_doubles_##n, TASK_DET, n, false) \
  PACKED(det_floats_##n, TASK_DET, n, true) \
  static lane_mask compute_##n(const matrix_job *job, doubles *restrict a, doubles *restrict b, \
                               lane_mask *restrict positive) { \
    return compute_tiny(job, n, a, b, positive); \
  }
ORDER(2)
ORDER(3)
ORDER(4)

lanes_fn *ISA_NAME(tiny_lanes)(int64_t n) { return n == 2 ? compute_2 : n == 3 ? compute_3 : compute_4; }

packed_fn *ISA_NAME(packed_lanes)(matrix_task task, int64_t n, bool single) {
#define ROW(n) \
  { \
    {invert_doubles_##n, invert_floats_##n}, { det_doubles_##n, det_floats_##n } \
  }
  static packed_fn *const functions[][2][2] = {ROW(2), ROW(3), ROW(4)};
  return functions[n - 2][task == TASK_DET][single];
}
