/* The Euclidean distances between two sets of points, and the cosines between pairs of vectors. Sums are made plainly
 * in float64, and the few whose squares overflow or underflow there are made again with a scale. */
#include "cpu/simd/elementwise/convert.h"
#include "cpu/simd/linalg/vectors.h"

#include <math.h>

/* Each lane adds this many terms before they join its total, which keeps rounding errors small. */
#define RUN 16

/* The power of two that brings a vector within range, from the plain sum of its squares. */
INLINE double scale_for(double square) { return square < 0x1p-900 ? 0x1p600 : square > 0x1p900 ? 0x1p-600 : 1; }

/* Distances. The points of the larger set go in panels, one to a lane, which each point of the other set crosses. */

#define PANEL_VECTORS 4
#define PANEL (PANEL_VECTORS * LANES)
#define MAX_COORDINATES 2048
#define TERMS_PER_RANGE (1 << 20)
/* The points that cross a panel before another is made. */
#define STRIP 256

typedef struct distance_job {
  const mt_launch *launch;
  const mt_array *few, *many;
  int64_t few_pitch, many_pitch; /* in the output */
  int64_t panels, strips;        /* for each matrix */
  double *scratch;
} distance_job;

static int64_t scratch_numbers(const distance_job *job) { return (job->few->shape[2] + 1) * (PANEL + LANES); }

static const void *coordinate_at(const mt_array *x, int64_t matrix, int64_t point, int64_t d) {
  const int64_t place = matrix * x->strides[0] + point * x->strides[1] + d * x->strides[2];
  return (const char *)x->data + place * (int64_t)mt_dtype_size(x->dtype);
}

/* Long points are halved, for the same reason as RUN. */
static void sum_squared_gaps(double *squares, const double *panel, const double *point, int64_t width) {
  if (width > 8 * RUN) {
    const int64_t half = width / 2;
    double rest[PANEL];
    sum_squared_gaps(squares, panel, point, half);
    sum_squared_gaps(rest, panel + half * PANEL, point + half, width - half);
#pragma omp simd
    for (int j = 0; j < PANEL; j++) squares[j] += rest[j];
    return;
  }
  doubles totals[PANEL_VECTORS] = {{0}};
  for (int64_t first = 0; first < width; first += RUN) {
    doubles sums[PANEL_VECTORS] = {{0}};
    for (int64_t d = first; d < least_of(first + RUN, width); d++) {
      UNROLLED for (int i = 0; i < PANEL_VECTORS; i++) {
        const doubles gap = load_doubles(panel + d * PANEL + i * LANES) - point[d];
        sums[i] = add_product(sums[i], gap, gap);
      }
    }
    UNROLLED for (int i = 0; i < PANEL_VECTORS; i++) totals[i] += sums[i];
  }
  UNROLLED for (int i = 0; i < PANEL_VECTORS; i++) store_doubles(squares + i * LANES, totals[i]);
}

static double scaled_distance(const double *lane, const double *point, int64_t width, double scale) {
  double square = 0;
  for (int64_t d = 0; d < width; d++) {
    const double gap = (lane[d * PANEL] - point[d]) * scale;
    square += gap * gap;
  }
  return sqrt(square) / scale;
}

static void measure_panel(double *distances, const double *panel, int64_t count, const double *point, int64_t width) {
  double squares[PANEL];
  sum_squared_gaps(squares, panel, point, width);
  int64_t doubted = 0;
#pragma omp simd reduction(| : doubted)
  for (int j = 0; j < PANEL; j++) {
    distances[j] = sqrt(squares[j]);
    doubted |= scale_for(squares[j]) != 1 ? -1 : 0;
  }
  for (int64_t j = 0; doubted != 0 && j < count; j++) {
    const double scale = scale_for(squares[j]);
    if (scale != 1) distances[j] = scaled_distance(panel + j, point, width, scale);
  }
}

static void measure_pieces(void *argument, int64_t begin, int64_t end, int worker) {
  const distance_job *job = argument;
  const mt_array *few = job->few, *many = job->many, *out = job->launch->outputs;
  const int64_t width = few->shape[2];
  const bool single = is_single(out->dtype);
  double *panel = job->scratch + worker * scratch_numbers(job), *point = panel + width * PANEL, distances[PANEL];
  for (int64_t piece = begin; piece < end; piece++) {
    const int64_t first = piece % job->panels * PANEL, count = least_of(PANEL, many->shape[1] - first);
    const int64_t top = piece / job->panels % job->strips * STRIP, matrix = piece / job->panels / job->strips;
    if (count < PANEL) memset(panel, 0, (size_t)width * PANEL * sizeof *panel);
    for (int64_t d = 0; d < width; d++) {
      ISA_NAME(convert_elements)
      (panel + d * PANEL, MT_FLOAT64, coordinate_at(many, matrix, first, d), many->dtype, many->strides[1], count);
    }
    for (int64_t i = top; i < least_of(top + STRIP, few->shape[1]); i++) {
      const double *crossing = coordinate_at(few, matrix, i, 0);
      if (single || few->strides[2] != 1) {
        ISA_NAME(convert_elements)(point, MT_FLOAT64, crossing, few->dtype, few->strides[2], width);
        crossing = point;
      }
      measure_panel(distances, panel, count, crossing, width);
      const int64_t place = matrix * out->strides[0] + i * job->few_pitch + first * job->many_pitch;
      for (int64_t j = 0; j < count; j++) write_part(out->data, single, place + j * job->many_pitch, distances[j]);
    }
  }
}

static mt_status run_euclidean_distances(const mt_launch *launch) {
  const mt_array *out = launch->outputs;
  const bool second_is_few = out->shape[2] < least_of(out->shape[1], PANEL);
  distance_job job = {.launch = launch,
                      .few = &launch->inputs[second_is_few],
                      .many = &launch->inputs[!second_is_few],
                      .few_pitch = out->strides[1 + second_is_few],
                      .many_pitch = out->strides[2 - second_is_few]};
  job.panels = pieces_of(job.many->shape[1], PANEL);
  job.strips = pieces_of(job.few->shape[1], STRIP);
  /* Making a panel costs about as much as 8 crossings, and a root as much as 16 terms. */
  const int64_t terms = (least_of(job.few->shape[1], STRIP) + 8) * (job.few->shape[2] + 16) * PANEL;
  const int64_t pieces = out->shape[0] * job.strips * job.panels, grain = pieces_of(TERMS_PER_RANGE, terms);
  const int64_t numbers = kernel_workers(launch, pieces, grain) * scratch_numbers(&job);
  job.scratch = kernel_scratch(launch, (uint64_t)numbers * sizeof(double));
  return job.scratch == NULL ? MT_ERROR_MEMORY : kernel_parallel_for(launch, pieces, grain, measure_pieces, &job);
}

/* A batch of small sets would leave most lanes empty. */
static bool suits_panels(const mt_launch *launch) {
  const int64_t *shape = launch->outputs->shape;
  return launch->inputs->shape[2] <= MAX_COORDINATES && (shape[0] == 1 || greatest_of(shape[1], shape[2]) >= 8);
}

/* Cosines */

#define LONGEST_VECTOR 32768
#define ELEMENTS_PER_RANGE 65536

typedef struct products {
  double ab, aa, bb;
} products;

INLINE doubles load_widened(const void *data, bool single, int64_t at) {
  if (!single) return load_doubles((const double *)data + at);
  float_lanes narrow;
  memcpy(&narrow, (const float *)data + at, sizeof narrow);
  return __builtin_convertvector(narrow, doubles);
}

INLINE products products_in(const mt_launch *launch, bool single, int64_t row, double a_scale, double b_scale) {
  const void *a = launch->inputs[0].data, *b = launch->inputs[1].data;
  const int64_t length = launch->inputs->shape[2], end = (row + 1) * length, end_of_vectors = end - length % LANES;
  products p = {0, 0, 0};
  int64_t at = row * length;
  if (at < end_of_vectors) {
    doubles totals[3] = {{0}};
    while (at < end_of_vectors) {
      doubles ab = {0}, aa = {0}, bb = {0};
      for (const int64_t end_of_run = least_of(at + RUN * LANES, end_of_vectors); at < end_of_run; at += LANES) {
        const doubles x = load_widened(a, single, at) * a_scale, y = load_widened(b, single, at) * b_scale;
        ab = add_product(ab, x, y), aa = add_product(aa, x, x), bb = add_product(bb, y, y);
      }
      totals[0] += ab, totals[1] += aa, totals[2] += bb;
    }
    UNROLLED for (int i = 0; i < LANES; i++) p.ab += totals[0][i], p.aa += totals[1][i], p.bb += totals[2][i];
  }
  for (; at < end; at++) {
    const double x = read_part(a, single, at) * a_scale, y = read_part(b, single, at) * b_scale;
    p.ab += x * y, p.aa += x * x, p.bb += y * y;
  }
  return p;
}

INLINE double length_from(double square, double least) { return sqrt(square) < least ? least : sqrt(square); }

static void measure_cosines(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  const bool single = is_single(launch->dtype);
  const double eps = launch->attributes[0].real;
  for (int64_t row = begin; row < end; row++) {
    products p = single ? products_in(launch, true, row, 1, 1) : products_in(launch, false, row, 1, 1);
    const double a_scale = single ? 1 : scale_for(p.aa), b_scale = single ? 1 : scale_for(p.bb);
    if (a_scale != 1 || b_scale != 1) p = products_in(launch, false, row, a_scale, b_scale);
    write_part(launch->outputs->data, single, row,
               p.ab / length_from(p.aa, eps * a_scale) / length_from(p.bb, eps * b_scale));
  }
}

static mt_status run_cosines(const mt_launch *launch) {
  const int64_t *shape = launch->inputs->shape;
  return kernel_parallel_for(launch, shape[0], pieces_of(ELEMENTS_PER_RANGE, shape[2] + 16), measure_cosines,
                             (void *)launch);
}

/* The definition shares one long vector among threads. */
static bool has_short_vectors(const mt_launch *launch) { return launch->inputs->shape[2] <= LONGEST_VECTOR; }

static const fused_kernel distance_limits = {suits_panels}, cosine_limits = {has_short_vectors};

const mt_kernel ISA_NAME(distances_kernels)[] = {
    {"euclidean_distances", run_euclidean_distances, MT_FLOATS & ~MT_HALVES, MT_KERNEL_STRIDED, &distance_limits},
    {"cosines", run_cosines, MT_FLOATS & ~MT_HALVES, 0, &cosine_limits},
    {NULL, NULL, 0, 0, NULL},
};
