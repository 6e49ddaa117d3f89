/* Complex matrices, and the real ones that are not tiny. Each kind has two sizes, so that few rows are skipped. */
#include "cpu/simd/linalg/lanes.h"

#define FEW_REAL_ROWS 8
#define FEW_COMPLEX_ROWS 4

#define CELL doubles
#define NAME(x) x##_few_real
#define MAX_N FEW_REAL_ROWS
#define TINY 0
#include "cpu/simd/linalg/lanes.inc"

#define CELL doubles
#define NAME(x) x##_many_real
#define MAX_N MAX_LANE_ORDER
#define TINY 0
#include "cpu/simd/linalg/lanes.inc"

#define CELL complex_cell
#define NAME(x) x##_few_complex
#define MAX_N FEW_COMPLEX_ROWS
#define TINY 0
#include "cpu/simd/linalg/lanes.inc"

#define CELL complex_cell
#define NAME(x) x##_many_complex
#define MAX_N MAX_COMPLEX_LANE_ORDER
#define TINY 0
#include "cpu/simd/linalg/lanes.inc"

#define ENTRY(name, cell) \
  static lane_mask name(const matrix_job *job, doubles *restrict a, doubles *restrict b, lane_mask *restrict positive, \
                        lanes_ahead *ahead) { \
    return compute_##name(job, (int)job->n, (cell *)a, (cell *)b, positive, ahead); \
  }
ENTRY(few_real, doubles)
ENTRY(many_real, doubles)
ENTRY(few_complex, complex_cell)
ENTRY(many_complex, complex_cell)

lanes_fn *ISA_NAME(small_lanes)(const matrix_job *job) {
  if (job->is_complex) return job->n <= FEW_COMPLEX_ROWS ? few_complex : many_complex;
  return job->n <= FEW_REAL_ROWS ? few_real : many_real;
}
