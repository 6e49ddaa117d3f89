/* Variances and standard deviations. One pass finds the means, and a second adds the squared distances to them. Where
 * those squares leave the range, or are so small that the mean's rounding error shows in them, a third pass adds them
 * again with a scale and a correction. */
#include "cpu/simd/reductions/kernels.h"
#include "cpu/simd/reductions/reduce.h"
#include "cpu/simd/reductions/sums.h"
#include "scalar/reduce.h"

/* With a standard deviation below 2^-22 of the mean, the square of the mean's rounding error may reach its last bit. */
#define MIN_PLAIN_RATIO 0x1p-44

static inline double squared_distance(element_complex128 a, element_complex128 b) {
  return squared(a.re - b.re) + squared(a.im - b.im);
}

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

typedef struct scaled_center {
  double center, scale; /* the center has been multiplied by the scale */
} scaled_center;

static inline double scaled_distance(double x, const void *centers, int64_t lane) {
  const scaled_center *own = (const scaled_center *)centers + lane;
  return x * own->scale - own->center;
}

typedef struct distance_sums {
  double distances, squares;
} distance_sums;

#define NAME spread_scaled
#define ELEMENT double
#define STATE distance_sums
#define CENTER_SIZE sizeof(scaled_center)
#define LIFT(x, lane) \
  ((distance_sums){scaled_distance(x, given.centers, lane), squared(scaled_distance(x, given.centers, lane))})
#define IDENTITY ((distance_sums){0, 0})
#define COMBINE(a, b) ((distance_sums){(a).distances + (b).distances, (a).squares + (b).squares})
#include "cpu/simd/reductions/sum.inc"

/* The arrays have an entry for each line. */
typedef struct spread_notes {
  bool root, full_range;
  int parts;
  double *means, *squares; /* of the first two passes */
  atomic_bool doubted;     /* some line needs the third */
  scaled_center *centers;
  double *corrected; /* the third pass's squares, of the parts that it has done */
} spread_notes;

static inline double mean_magnitude(const double *means, int parts, int64_t line) {
  return parts == 1 ? fabs(means[line]) : fabs(means[2 * line]) / 2 + fabs(means[2 * line + 1]) / 2;
}

/* It has no branches, so that a loop over it is vectorized. A mean that is not finite rightly gives NaN. */
static inline bool is_doubted(double squares, double mean, double n, bool full_range) {
  bool overflowed = !(squares <= SPREAD_MOST_SQUARES);
  bool underflowed = (squares < SPREAD_LEAST_SQUARES) & (mean < SPREAD_SMALL_MEAN) & full_range;
  bool near_mean = (squares > 0) & (squares < mean * mean * (n * MIN_PLAIN_RATIO));
  return (overflowed | underflowed | near_mean) & (mean < INFINITY);
}

INLINE bool any_doubted(const spread_notes *notes, int parts, int64_t first, int64_t lanes, double n) {
  const double *squares = notes->squares, *means = notes->means;
  const bool full_range = notes->full_range;
  int64_t doubted = 0;
#pragma omp simd reduction(| : doubted)
  for (int64_t line = first; line < first + lanes; line++) {
    doubted |= is_doubted(squares[line], mean_magnitude(means, parts, line), n, full_range) ? -1 : 0;
  }
  return doubted != 0;
}

static void finish_plainly(const reduction *job, void *states, int64_t first, int64_t lanes) {
  spread_notes *notes = job->notes;
  double *squares = states, correction = job->launch->attributes[0].real;
  int64_t n = job->input.n;
  memcpy(notes->squares + first, squares, (size_t)lanes * sizeof *squares);
  if (notes->parts == 1 ? any_doubted(notes, 1, first, lanes, (double)n)
                        : any_doubted(notes, 2, first, lanes, (double)n)) {
    atomic_store_explicit(&notes->doubted, true, memory_order_relaxed);
  }
#pragma omp simd
  for (int64_t j = 0; j < lanes; j++) squares[j] = variance_of(squares[j], n, correction);
  if (notes->root) take_roots(job, states, first, lanes);
}

/* A line that was not in doubt keeps its result, which therefore does not depend on the other lines. */
static void finish_scaled(const reduction *job, void *states, int64_t first, int64_t lanes) {
  const spread_notes *notes = job->notes;
  double correction = job->launch->attributes[0].real;
  int64_t n = job->input.n;
  for (int64_t j = 0, line = first; j < lanes; j++, line++) {
    distance_sums sums;
    memcpy(&sums, (const char *)states + (size_t)j * sizeof sums, sizeof sums);
    double squares = notes->squares[line], scale = 1;
    if (is_doubted(squares, mean_magnitude(notes->means, notes->parts, line), (double)n, notes->full_range)) {
      squares = notes->corrected[line] += corrected_squares(sums.squares, sums.distances, n);
      scale = notes->centers[line].scale;
    }
    ((double *)states)[j] = unscaled_spread(squares, scale, n, correction, notes->root);
  }
}

/* The real or the imaginary parts of some lines. Real lines have only the first. */
static lines part_of_lines(lines x, int part) {
  if (!is_complex(x.dtype)) return x;
  x.dtype = x.dtype == MT_COMPLEX64 ? MT_FLOAT32 : MT_FLOAT64;
  x.data += (size_t)part * mt_dtype_size(x.dtype);
  x.step *= 2, x.lane_step *= 2, x.group_step *= 2;
  return x;
}

/* The third pass. The parts of complex numbers take it in turn, because the correction is exact only for one. */
static mt_status spread_with_scales(const mt_launch *launch, spread_notes *notes, int64_t count) {
  notes->centers = kernel_scratch(launch, (uint64_t)count * (sizeof(scaled_center) + sizeof(double)));
  if (notes->centers == NULL) return MT_ERROR_MEMORY;
  notes->corrected = memset(notes->centers + count, 0, (size_t)count * sizeof(double));
  mt_status status = MT_OK;
  for (int part = 0; part < notes->parts && status == MT_OK; part++) {
    for (int64_t line = 0; line < count; line++) {
      double scale = spread_scale(notes->squares[line], mean_magnitude(notes->means, notes->parts, line));
      notes->centers[line] = (scaled_center){notes->means[line * notes->parts + part] * scale, scale};
    }
    reduction job = reduction_of(launch, &spread_scaled, MT_FLOAT64, MT_FLOAT64);
    job.input = part_of_lines(job.input, part);
    job.parameters.centers = notes->centers;
    job.finish = finish_scaled;
    job.notes = notes;
    status = ISA_NAME(reduce)(&job);
  }
  return status;
}

static mt_status run_spread(const mt_launch *launch, bool root) {
  mt_dtype dtype = is_complex(launch->dtype) ? MT_COMPLEX128 : launch->dtype;
  const reducer *loops = dtype == MT_FLOAT32   ? &spread_floats
                         : dtype == MT_FLOAT64 ? &spread_doubles
                                               : &spread_complexes;
  reduction job = reduction_of(launch, loops, dtype, MT_FLOAT64);
  spread_notes notes = {.root = root, .full_range = has_full_range(job.input.dtype), .parts = parts_of(dtype)};
  int64_t count = job.input.groups * job.input.lanes;
  notes.means = kernel_scratch(launch, (uint64_t)(count * (notes.parts + 1)) * sizeof(double));
  if (notes.means == NULL) return MT_ERROR_MEMORY;
  notes.squares = notes.means + count * notes.parts;
  job.parameters.centers = notes.means;
  job.finish = finish_plainly;
  job.notes = &notes;

  mt_status status = ISA_NAME(find_means)(launch, notes.means);
  if (status == MT_OK) status = ISA_NAME(reduce)(&job);
  if (status != MT_OK || !atomic_load_explicit(&notes.doubted, memory_order_relaxed)) return status;
  return spread_with_scales(launch, &notes, count);
}

mt_status ISA_NAME(run_var)(const mt_launch *launch) { return run_spread(launch, false); }
mt_status ISA_NAME(run_std)(const mt_launch *launch) { return run_spread(launch, true); }
