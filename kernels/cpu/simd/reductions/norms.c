/* The Euclidean norm and the largest magnitude. Squares are added plainly in float64, and the few lines whose squares
 * overflow or underflow there are done again with a scale. */
#include "cpu/pieces.h"
#include "cpu/simd/reductions/kernels.h"
#include "cpu/simd/reductions/reduce.h"

/* Below it, squares may have lost digits. */
#define MIN_PLAIN_NORM 0x1p-450

#define NAME squares_float32
#define ELEMENT float
#define STATE double
#define LIFT(x, lane) squared(x)
#include "cpu/simd/reductions/sum.inc"

#define NAME squares_float64
#define ELEMENT double
#define STATE double
#define LIFT(x, lane) squared(x)
#include "cpu/simd/reductions/sum.inc"

/* The two parts are summed apart, which keeps them in their lanes. */
#define NAME squares_complex64
#define ELEMENT element_complex64
#define STATE element_complex128
#define LIFT(x, lane) complex_float64(squared((x).re), squared((x).im))
#define IDENTITY complex_float64(0, 0)
#define COMBINE(a, b) complex_float64((a).re + (b).re, (a).im + (b).im)
#include "cpu/simd/reductions/sum.inc"

#define NAME squares_complex128
#define ELEMENT element_complex128
#define STATE element_complex128
#define LIFT(x, lane) complex_float64(squared((x).re), squared((x).im))
#define IDENTITY complex_float64(0, 0)
#define COMBINE(a, b) complex_float64((a).re + (b).re, (a).im + (b).im)
#include "cpu/simd/reductions/sum.inc"

/* Without their signs, the bits of floats are in the order of their magnitudes, with NaN last. */
typedef int32_t float_bits __attribute__((may_alias));
typedef int64_t double_bits __attribute__((may_alias));

#define NAME magnitudes_float32
#define ELEMENT float_bits
#define STATE int32_t
#define LIFT(x, lane) ((x)&INT32_MAX)
#define IDENTITY 0
#define COMBINE(a, b) ((b) > (a) ? (b) : (a))
#include "cpu/simd/reductions/sum.inc"

#define NAME magnitudes_float64
#define ELEMENT double_bits
#define STATE int64_t
#define LIFT(x, lane) ((x)&INT64_MAX)
#define IDENTITY 0
#define COMBINE(a, b) ((b) > (a) ? (b) : (a))
#include "cpu/simd/reductions/sum.inc"

static void add_parts_and_take_roots(const reduction *job, void *states, int64_t first, int64_t lanes) {
  double *parts = states;
  for (int64_t j = 0; j < lanes; j++) parts[j] = parts[2 * j] + parts[2 * j + 1];
  take_roots(job, states, first, lanes);
}

static double scaled_norm(const mt_launch *launch, const block *x, int64_t lane, double scale) {
  int parts = parts_of(x->dtype);
  const double *line = (const double *)x->data + lane * x->lane_step * parts;
  double sum = 0;
  /* Many lanes may each come here, and each step along one may miss the cache. */
  FOR_UNTIL_STOPPED(launch, i, 0, x->n, 16) {
    for (int part = 0; part < parts; part++) sum += squared(line[i * x->step * parts + part] * scale);
  }
  return sqrt(sum) / scale;
}

static void mend_norms(const mt_launch *launch, void *results, const block *x) {
  double *norms = results;
  int64_t doubted = 0;
#pragma omp simd reduction(| : doubted)
  for (int64_t j = 0; j < x->lanes; j++) doubted |= ((norms[j] < MIN_PLAIN_NORM) | (norms[j] == INFINITY)) ? -1 : 0;
  for (int64_t j = 0; doubted != 0 && j < x->lanes; j++) {
    if (norms[j] < MIN_PLAIN_NORM) norms[j] = scaled_norm(launch, x, j, 0x1p600);
    if (norms[j] == INFINITY) norms[j] = scaled_norm(launch, x, j, 0x1p-600);
  }
}

mt_status ISA_NAME(run_euclidean_norm)(const mt_launch *launch) {
  static const reducer *const loops[] = {[MT_FLOAT32] = &squares_float32,
                                         [MT_FLOAT64] = &squares_float64,
                                         [MT_COMPLEX64] = &squares_complex64,
                                         [MT_COMPLEX128] = &squares_complex128};
  reduction job = reduction_of(launch, loops[launch->dtype], launch->dtype, MT_FLOAT64);
  job.finish = is_complex(launch->dtype) ? add_parts_and_take_roots : take_roots;
  if (job.input.dtype == MT_FLOAT64 || job.input.dtype == MT_COMPLEX128) job.mend = mend_norms;
  return ISA_NAME(reduce)(&job);
}

mt_status ISA_NAME(run_largest_magnitude)(const mt_launch *launch) {
  const reducer *loops = launch->dtype == MT_FLOAT32 ? &magnitudes_float32 : &magnitudes_float64;
  reduction job = reduction_of(launch, loops, launch->dtype, launch->dtype);
  return ISA_NAME(reduce)(&job);
}
