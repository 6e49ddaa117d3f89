/* Real matrices of orders up to 4, with every loop unrolled. */
#include "cpu/simd/linalg/lanes.h"

#define CELL doubles
#define NAME(x) x##_tiny
#define MAX_N MAX_TINY_ORDER
#define TINY 1
#include "cpu/simd/linalg/lanes.inc"

/* One number from each of `count` lanes, which lie side by side. */
INLINE void store_side_by_side(char *to, int64_t count, bool single, doubles v) {
  float_lanes narrow = __builtin_convertvector(v, float_lanes);
  const char *numbers = single ? (const char *)&narrow : (const char *)&v;
  size_t size = single ? 4 : 8;
  if (count >= LANES) {
    memcpy(to, numbers, LANES * size);
    return;
  }
  UNROLLED for (int lane = 0; lane < LANES - 1; lane++) {
    if (lane < count) memcpy(to + lane * size, numbers + lane * size, size);
  }
}

INLINE void load_packed(int n, bool single, const char *from, const int64_t offsets[LANES], doubles *a) {
  UNROLLED for (int i = 0; i < n * n; i += RUN_LENGTH) load_part(from, offsets, single, n * n, i, a);
}

INLINE void load_strided(int n, bool single, const char *from, const int64_t offsets[LANES], int64_t row_bytes,
                         int64_t column_bytes, doubles *a) {
  UNROLLED for (int i = 0; i < n * n; i++) {
    const char *element = from + i / n * row_bytes + i % n * column_bytes;
#define NUMBER_OF(lane) \
  (single ? *(const float *)(element + offsets[lane]) : *(const double *)(element + offsets[lane]))
#define NUMBERS_OF(lane) NUMBER_OF(lane), NUMBER_OF((lane) + 1)
    a[i] = (doubles){PAIRS(NUMBERS_OF)};
  }
}

INLINE int64_t run_direct(matrix_task task, int n, bool single, const matrix_batch *batch, int64_t first, char *to,
                          int64_t count) {
  const char *from = matrix_at(batch, first).data;
  int64_t size = single ? 4 : 8, step = n * n * size, from_step = batch->step, offsets[LANES], from_offsets[LANES];
  int64_t row_bytes = batch->first.row_stride * size, column_bytes = batch->first.column_stride * size;
  bool in_pairs = n > 1 && column_bytes == size && row_bytes == n * size;
  set_offsets(offsets, LANES, step);
  set_offsets(from_offsets, LANES, from_step);
  for (int64_t done = 0; done < count; done += LANES) {
    doubles a[MAX_TINY_ORDER * MAX_TINY_ORDER];
    factors_tiny f;
    if (count - done < LANES)
      set_offsets(offsets, count - done, step), set_offsets(from_offsets, count - done, from_step);
    if (in_pairs) {
      load_packed(n, single, from + done * from_step, from_offsets, a);
    } else {
      load_strided(n, single, from + done * from_step, from_offsets, row_bytes, column_bytes, a);
    }
    if (lane_bits(task == TASK_DET ? det_tiny(n, a, &f) : invert_tiny(n, a, &f)) != ALL_LANES) return done;
    if (task == TASK_DET || n == 1) {
      store_side_by_side(to + done * size, count - done, single, a[0]);
    } else {
      UNROLLED for (int i = 0; i < n * n; i += RUN_LENGTH) store_part(to + done * step, offsets, single, n * n, i, a);
    }
  }
  return count;
}

#define DIRECT(name, task, n, single) \
  static int64_t name(const matrix_batch *batch, int64_t first, char *to, int64_t count) { \
    return run_direct(task, n, single, batch, first, to, count); \
  }
#define ORDER(n) \
  DIRECT(invert_doubles_##n, TASK_INVERSE, n, false) \
  DIRECT(invert_floats_##n, TASK_INVERSE, n, true) \
  DIRECT(det_doubles_##n, TASK_DET, n, false) \
  DIRECT(det_floats_##n, TASK_DET, n, true) \
  static lane_mask compute_##n(const matrix_job *job, doubles *restrict a, doubles *restrict b, \
                               lane_mask *restrict positive, lanes_ahead *ahead) { \
    return compute_tiny(job, n, a, b, positive, ahead); \
  }
ORDER(1)
ORDER(2)
ORDER(3)
ORDER(4)

lanes_fn *ISA_NAME(tiny_lanes)(int64_t n) {
  static lanes_fn *const functions[] = {compute_1, compute_2, compute_3, compute_4};
  return functions[n - 1];
}

direct_fn *ISA_NAME(direct_lanes)(matrix_task task, int64_t n, bool single) {
#define ROW(n) \
  { \
    {invert_doubles_##n, invert_floats_##n}, { det_doubles_##n, det_floats_##n } \
  }
  static direct_fn *const functions[][2][2] = {ROW(1), ROW(2), ROW(3), ROW(4)};
  return functions[n - 1][task == TASK_DET][single];
}
