/* Sums, and what is made from them: counts, means and variances. */
#include "cpu/simd/reductions/kernels.h"
#include "cpu/simd/reductions/reduce.h"
#include "scalar/reduce.h"

static inline double squared_distance(element_complex128 a, element_complex128 b) {
  return squared(a.re - b.re) + squared(a.im - b.im);
}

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

#define NAME sum_floats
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

#define NAME spread_floats
#define ELEMENT float
#define STATE double
#define CENTER_SIZE sizeof(double)
#define LIFT(x, lane) squared((x) - ((const double *)given.centers)[lane])
#include "cpu/simd/reductions/sum.inc"

#define NAME spread_doubles
#define ELEMENT double
#define STATE double
#define CENTER_SIZE sizeof(double)
#define LIFT(x, lane) squared((x) - ((const double *)given.centers)[lane])
#include "cpu/simd/reductions/sum.inc"

#define NAME spread_complexes
#define ELEMENT element_complex128
#define STATE double
#define CENTER_SIZE sizeof(element_complex128)
#define LIFT(x, lane) squared_distance(x, ((const element_complex128 *)given.centers)[lane])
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

mt_status ISA_NAME(run_sum)(const mt_launch *launch) {
  reduction job = sum_of(launch);
  return ISA_NAME(reduce)(&job);
}

static void finish_mean(const reduction *job, void *states, int64_t lanes) {
  double *parts = states, n = (double)job->input.n;
  int64_t count = job->result_dtype == MT_COMPLEX128 ? 2 * lanes : lanes;
#pragma omp simd
  for (int64_t j = 0; j < count; j++) parts[j] /= n;
}

mt_status ISA_NAME(run_mean)(const mt_launch *launch) {
  reduction job = sum_of(launch);
  job.finish = finish_mean;
  return ISA_NAME(reduce)(&job);
}

static void finish_var(const reduction *job, void *states, int64_t lanes) {
  double *squares = states, correction = job->launch->attributes[0].real;
  int64_t n = job->input.n;
#pragma omp simd
  for (int64_t j = 0; j < lanes; j++) squares[j] = variance_of(squares[j], n, correction);
}

static void finish_std(const reduction *job, void *states, int64_t lanes) {
  finish_var(job, states, lanes);
  take_roots(job, states, lanes);
}

/* Two passes, since squares about anything but the mean cancel. */
static mt_status run_spread(const mt_launch *launch, void (*finish)(const reduction *, void *, int64_t)) {
  reduction means = sum_of(launch);
  size_t count = (size_t)(means.output.groups * means.output.lanes);
  void *centers = kernel_scratch(launch, count * means.loops->state_size);
  if (centers == NULL) return MT_ERROR_MEMORY;
  means.finish = finish_mean;
  means.output.data = centers;
  means.output.dtype = means.result_dtype;
  means.output.lane_step = 1;
  means.output.group_step = means.output.lanes;
  mt_status status = ISA_NAME(reduce)(&means);
  if (status != MT_OK) return status;

  const reducer *loops = means.dtype == MT_FLOAT32   ? &spread_floats
                         : means.dtype == MT_FLOAT64 ? &spread_doubles
                                                     : &spread_complexes;
  reduction squares = reduction_of(launch, loops, means.dtype, MT_FLOAT64);
  squares.parameters.centers = centers;
  squares.finish = finish;
  return ISA_NAME(reduce)(&squares);
}

mt_status ISA_NAME(run_var)(const mt_launch *launch) { return run_spread(launch, finish_var); }
mt_status ISA_NAME(run_std)(const mt_launch *launch) { return run_spread(launch, finish_std); }
