/* Sums, counts and means. Floats are added plainly in float64, and again with a scale if a total is not finite. */
#include "cpu/simd/reductions/sums.h"

#include "cpu/simd/linalg/vectors.h"
#include "cpu/simd/reductions/kernels.h"
#include "cpu/simd/reductions/reduce.h"
#include "scalar/reduce.h"

#define NAME sum_bytes
#define ELEMENT uint8_t
#define LIFT_FOUR(a, b, c, d, lane) ((uint16_t)((a) + (b) + (c) + (d)))
#define STATE uint64_t
#define LIFT(x, lane) (x)
#include "cpu/simd/reductions/sum.inc"

#define NAME sum_integers
#define ELEMENT uint64_t
#define STATE uint64_t
#define LIFT(x, lane) (x)
#include "cpu/simd/reductions/sum.inc"

#if defined(__x86_64__) && defined(__FMA__)
/* Zen 4 converts floats faster in vectors of 32 bytes than of 64. */
typedef __m256d running_totals;

/* Conversions and additions compete for the same units, and multiply-adds have others. The empty statement keeps the
 * compiler from seeing that this one is an addition. */
INLINE running_totals add_floats(running_totals totals, const float *from) {
  __m256d ones = _mm256_set1_pd(1);
  __asm__("" : "+x"(ones));
  return _mm256_fmadd_pd(_mm256_cvtps_pd(_mm_loadu_ps(from)), ones, totals);
}
#else
typedef double running_totals __attribute__((vector_size(16)));

INLINE running_totals add_floats(running_totals totals, const float *from) {
  return totals + (running_totals){from[0], from[1]};
}
#endif

/* This reads memory in order, which is fastest, and so has only as many totals as registers hold. That suits floats
 * alone: their totals are doubles, with digits to spare for so many terms. */
static void sum_line_of_floats(void *state, const void *line, int64_t n) {
  enum { VECTORS = 8, WIDTH = sizeof(running_totals) / sizeof(double) };
  const float *x = line;
  running_totals totals[VECTORS] = {0};
  int64_t i = 0;
  for (; i + VECTORS * WIDTH <= n; i += VECTORS * WIDTH) {
    UNROLLED for (int v = 0; v < VECTORS; v++) totals[v] = add_floats(totals[v], x + i + v * WIDTH);
  }
  UNROLLED for (int v = 1; v < VECTORS; v++) totals[0] += totals[v];
  double total = 0;
  UNROLLED for (int j = 0; j < WIDTH; j++) total += totals[0][j];
  for (; i < n; i++) total += x[i];
  *(double *)state = total;
}

#define NAME sum_floats
#define LONG_LINE_LOOP sum_line_of_floats
#define ELEMENT float
#define STATE double
#define LIFT(x, lane) (x)
#include "cpu/simd/reductions/sum.inc"

#define NAME sum_doubles
#define ELEMENT double
#define STATE double
#define LIFT(x, lane) (x)
#include "cpu/simd/reductions/sum.inc"

#define NAME sum_complexes
#define ELEMENT element_complex128
#define STATE element_complex128
#define LIFT(x, lane) (x)
#define IDENTITY complex_float64(0, 0)
#define COMBINE(a, b) complex_float64((a).re + (b).re, (a).im + (b).im)
#include "cpu/simd/reductions/sum.inc"

#define NAME sum_scaled_doubles
#define ELEMENT double
#define STATE double
#define LIFT(x, lane) (SUM_SCALE * (x))
#include "cpu/simd/reductions/sum.inc"

#define NAME sum_scaled_complexes
#define ELEMENT element_complex128
#define STATE element_complex128
#define LIFT(x, lane) complex_float64(SUM_SCALE *(x).re, SUM_SCALE *(x).im)
#define IDENTITY complex_float64(0, 0)
#define COMBINE(a, b) complex_float64((a).re + (b).re, (a).im + (b).im)
#include "cpu/simd/reductions/sum.inc"

static reduction sum_of(const mt_launch *launch) {
  mt_dtype own = launch->inputs->dtype, dtype = launch->dtype;
  if (dtype == MT_FLOAT32) return reduction_of(launch, &sum_floats, MT_FLOAT32, MT_FLOAT64);
  if (dtype == MT_FLOAT64) return reduction_of(launch, &sum_doubles, MT_FLOAT64, MT_FLOAT64);
  if (is_complex(dtype)) return reduction_of(launch, &sum_complexes, MT_COMPLEX128, MT_COMPLEX128);
  if (dtype == MT_BOOL) return reduction_of(launch, &sum_bytes, MT_BOOL, MT_UINT64);
  if (own == MT_BOOL || own == MT_UINT8) return reduction_of(launch, &sum_bytes, own, MT_UINT64);
  reduction job = reduction_of(launch, &sum_integers, dtype == MT_UINT64 ? MT_UINT64 : MT_INT64, MT_UINT64);
  job.via = total_via(launch, job.dtype);
  return job;
}

typedef struct total_notes {
  double divisor;
  atomic_bool not_finite; /* some total is not */
} total_notes;

static void finish_total(const reduction *job, void *states, int64_t first, int64_t lanes) {
  (void)first;
  total_notes *notes = job->notes;
  double *parts = states, divisor = notes->divisor;
  int64_t count = lanes * parts_of(job->result_dtype), not_finite = 0;
#pragma omp simd reduction(| : not_finite)
  for (int64_t j = 0; j < count; j++) not_finite |= fabs(parts[j]) < INFINITY ? 0 : -1;
  if (not_finite != 0) atomic_store_explicit(&notes->not_finite, true, memory_order_relaxed);
  if (divisor == 1) return;
#pragma omp simd
  for (int64_t j = 0; j < count; j++) parts[j] /= divisor;
}

/* Runs a sum of floats or complex numbers, and divides the totals. */
static mt_status total_over(reduction *job, double divisor) {
  total_notes notes = {.divisor = divisor};
  job->finish = finish_total;
  job->notes = &notes;
  mt_status status = ISA_NAME(reduce)(job);
  bool may_overflow = has_full_range(job->input.dtype) && has_full_range(job->dtype);
  if (status != MT_OK || !may_overflow || !atomic_load_explicit(&notes.not_finite, memory_order_relaxed)) return status;
  job->loops = is_complex(job->dtype) ? &sum_scaled_complexes : &sum_scaled_doubles;
  job->keeps_finite_results = true;
  notes.divisor *= SUM_SCALE;
  return ISA_NAME(reduce)(job);
}

mt_status ISA_NAME(run_sum)(const mt_launch *launch) {
  reduction job = sum_of(launch);
  return has_full_range(launch->dtype) ? total_over(&job, 1) : ISA_NAME(reduce)(&job);
}

mt_status ISA_NAME(run_mean)(const mt_launch *launch) {
  reduction job = sum_of(launch);
  return total_over(&job, (double)job.input.n);
}

mt_status ISA_NAME(find_means)(const mt_launch *launch, double *means) {
  reduction job = sum_of(launch);
  job.output.data = (char *)means;
  job.output.dtype = job.result_dtype;
  job.output.lane_step = 1;
  job.output.group_step = job.output.lanes;
  return total_over(&job, (double)job.input.n);
}
