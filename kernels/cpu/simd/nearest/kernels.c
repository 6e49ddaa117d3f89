/* Nearest neighbours by looking at every point, a block at a time; and the choice between that and the tree.
 *
 * For many queries, a matrix product in float32 rules out most points first. With p and q taken from a centre,
 *   |p - q|^2 >= (1 - slack) (|p|^2 + |q|^2) - 2 p.q
 * holds for the computed product too, where the slack covers all its rounding. The few points that this bound leaves
 * in doubt are measured exactly. */
#define REAL_BITS 32
#include "cpu/nearest/search.h"
#include "cpu/simd/gemm/gemm.h"
#include "cpu/simd/reals.h"

#include <float.h>

/* With fewer queries than these, preparing the points costs more than it saves. */
#define MIN_FOR_TREE 256
#define MIN_FOR_SCREEN 4
#define WIDEST_SCREEN 16384
/* A block of points stays in the second-level cache, while STRIP_QUERIES at a time cross it. */
#define BLOCK_FLOATS (96 * 1024)
#define MAX_BLOCK_POINTS 512
#define STRIP_QUERIES (4 * GEMM_TILE_ROWS)
/* The most numbers that a range keeps for its queries, unless one alone needs more. */
#define RANGE_NUMBERS (1 << 20)
#define MAX_RANGE_QUERIES 4096
#define MAX_TAKEN_FIRST 32
#define DOUBLES (VECTOR_BYTES / 8)

typedef float narrow_doubles __attribute__((vector_size(VECTOR_BYTES / 2), may_alias, aligned(4)));
typedef doubles wide_doubles __attribute__((may_alias, aligned(8)));

/* A worker's memory. */
typedef struct workspace {
  neighbour *heaps;
  double *query_squares;
  float *queries, *points, *packed, *biases, *scores;
  void *for_product;
} workspace;

typedef struct scan {
  search s;
  bool screens;
  int64_t range_queries, block_points;
  double *centre, shrink, slack; /* the product's coordinates are (x * s.scale - centre) * shrink */
  workspace *workspaces;
  _Atomic bool met_non_finite;
} scan;

INLINE doubles load_scaled(const void *data, bool single, int64_t at, double scale) {
#if VECTOR_BYTES == 64 && defined(__AVX512F__)
  /* gcc 12 converts in halves. */
  if (single) return _mm512_cvtps_pd(_mm256_loadu_ps((const float *)data + at));
#elif VECTOR_BYTES == 32
  if (single) return _mm256_cvtps_pd(_mm_loadu_ps((const float *)data + at));
#endif
  if (single) return __builtin_convertvector(*(const narrow_doubles *)((const float *)data + at), doubles);
  return *(const wide_doubles *)((const double *)data + at) * scale;
}

INLINE double total_of_lanes(doubles x) {
  double total = 0;
  UNROLLED for (int i = 0; i < DOUBLES; i++) total += x[i];
  return total;
}

INLINE double squared_distance(const search *s, bool single, int64_t query, int64_t point) {
  const int64_t width = s->width, q = query * width, p = point * width;
  doubles sums[2] = {{0}, {0}};
  int64_t d = 0;
  for (; d + 2 * DOUBLES <= width; d += 2 * DOUBLES) {
    UNROLLED for (int i = 0; i < 2; i++) {
      doubles gap = load_scaled(s->points, single, p + d + i * DOUBLES, s->scale) -
                    load_scaled(s->queries, single, q + d + i * DOUBLES, s->scale);
      sums[i] = add_product(sums[i], gap, gap);
    }
  }
  double square = d > 0 ? total_of_lanes(sums[0] + sums[1]) : 0;
  for (; d < width; d++) {
    double gap = read_part(s->points, single, p + d) * s->scale - read_part(s->queries, single, q + d) * s->scale;
    square += gap * gap;
  }
  return square;
}

static void measure_points(scan *job, int64_t query, int64_t begin, int64_t end, neighbour *heap) {
  const search *s = &job->s;
  for (int64_t i = begin; i < end; i++) {
    neighbour found = {s->single ? squared_distance(s, true, query, i) : squared_distance(s, false, query, i), i};
    if (is_nearer(found, *heap)) replace_farthest(heap, s->k, found);
    if (!(found.square <= DBL_MAX)) atomic_store(&job->met_non_finite, true);
  }
}

/* Screening */

INLINE double centred_row(const scan *job, const void *data, bool single, int64_t row, float *to) {
  const int64_t width = job->s.width;
  const double scale = job->s.scale, shrink = job->shrink, *centre = job->centre;
  doubles sums = {0};
  int64_t d = 0;
  for (; d + DOUBLES <= width; d += DOUBLES) {
    doubles x = (load_scaled(data, single, row * width + d, scale) - *(const wide_doubles *)(centre + d)) * shrink;
    *(narrow_doubles *)(to + d) = __builtin_convertvector(x, narrow_doubles);
    sums += x * x;
  }
  double square = total_of_lanes(sums);
  for (; d < width; d++) {
    double x = (read_part(data, single, row * width + d) * scale - centre[d]) * shrink;
    to[d] = (float)x;
    square += x * x;
  }
  return square;
}

/* Writes a row for the product, and returns its part of the bound. That is -inf for a row that could overflow there, so
 * that it is always in doubt. The last term covers underflow. */
static double prepare_row(const scan *job, const void *data, int64_t row, float *to) {
  double square = job->s.single ? centred_row(job, data, true, row, to) : centred_row(job, data, false, row, to);
  if (square < 0x1p100) return (1 - job->slack) * square - 0x1p-100;
  for (int64_t d = 0; d < job->s.width; d++) to[d] = 0;
  return -(double)INFINITY;
}

/* A point's score is p.q less half of its part of the bound. One that scores this or less cannot enter the heap. */
static float score_to_beat(const scan *job, double query_square, const neighbour *heap) {
  double score = (query_square - heap->square * job->shrink * job->shrink) / 2;
  score -= fabs(score) * 0x1p-22;
  return score > -0x1p120 ? (float)score : -INFINITY;
}

/* Without neighbours yet, the best scores are measured first, which rules out most of the others. Each is struck out,
 * so that it is not taken twice. */
static void start_with_best(scan *job, float *scores, int64_t query, int64_t count, neighbour *heap) {
  for (int64_t taken = 0; taken < job->s.k; taken++) {
    reals best = all_lanes(-INFINITY);
    for (int64_t j = 0; j + REALS <= count; j += REALS) best = raised_to(best, AT(scores + j));
    const float greatest = greatest_of_lanes(best)[0];
    if (greatest == -INFINITY) return;
    const reals just_below = all_lanes(nextafterf(greatest, -INFINITY));
    int64_t j = 0;
    while (!any_less(just_below, AT(scores + j))) j += REALS;
    while (scores[j] != greatest) j++;
    measure_points(job, query, j, j + 1, heap);
    scores[j] = -INFINITY;
  }
}

static void measure_doubtful(scan *job, float *scores, int64_t query, double query_square, gemm_block block,
                             neighbour *heap) {
  if (block.column == 0 && job->s.k <= MAX_TAKEN_FIRST) start_with_best(job, scores, query, block.columns, heap);
  float least = score_to_beat(job, query_square, heap);
  for (int64_t j = 0; j < block.columns; j += REALS) {
    if (j + REALS <= block.columns && !any_less(all_lanes(least), AT(scores + j))) continue;
    for (int64_t i = j; i < least_of(j + REALS, block.columns); i++) {
      if (scores[i] <= least) continue;
      measure_points(job, query, block.column + i, block.column + i + 1, heap);
      least = score_to_beat(job, query_square, heap);
    }
  }
}

/* The block's rows are queries, and its columns points. */
static void screen_block(scan *job, const workspace *w, gemm_block block) {
  const search *s = &job->s;
  for (int64_t j = 0; j < block.columns; j++)
    w->biases[j] = (float)(prepare_row(job, s->points, block.column + j, w->points + j * s->width) / -2);
  const gemm_matrix columns = gemm_strided(w->points, MT_FLOAT32, 1, s->width);
  gemm g = {.dtype = MT_FLOAT32,
            .n = block.columns,
            .k = s->width,
            .b = gemm_pack(MT_FLOAT32, &columns, s->width, block.columns, w->packed),
            .c = w->scores,
            .c_row = job->block_points,
            .c_column = 1,
            .column_bias = w->biases,
            .method = GEMM_BLOCKS};
  for (int64_t first = 0; first < block.rows && !kernel_should_stop(s->launch); first += STRIP_QUERIES) {
    g.m = least_of(STRIP_QUERIES, block.rows - first);
    g.a = gemm_strided(w->queries + first * s->width, MT_FLOAT32, s->width, 1);
    gemm_serial(&g, w->for_product);
    for (int64_t i = first; i < first + g.m; i++) {
      measure_doubtful(job, w->scores + (i - first) * g.c_row, block.row + i, w->query_squares[i], block,
                       w->heaps + i * s->k);
    }
  }
}

/* Any centre and size give the right answer. Those of a sample of the points leave the fewest in doubt. */
static mt_status choose_centre(scan *job) {
  const search *s = &job->s;
  const int64_t count = least_of(s->point_count, 32), step = s->point_count / count * s->width;
  job->centre = kernel_scratch(s->launch, (uint64_t)s->width * sizeof(double));
  if (job->centre == NULL) return MT_ERROR_MEMORY;
  double spread = 0;
  for (int64_t d = 0; d < s->width; d++) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) sum += read_part(s->points, s->single, i * step + d) * s->scale;
    job->centre[d] = sum / (double)count;
    for (int64_t i = 0; i < count; i++) {
      double offset = fabs(read_part(s->points, s->single, i * step + d) * s->scale - job->centre[d]);
      spread = offset > spread ? offset : spread;
    }
  }
  job->shrink = isnormal(spread) ? ldexp(1, -ilogb(spread)) : 1;
  job->slack = (double)(s->width + 16) * FLT_EPSILON;
  return MT_OK;
}

/* The scan */

static void scan_range(void *argument, int64_t begin, int64_t end, int worker) {
  scan *job = argument;
  const search *s = &job->s;
  const workspace *w = &job->workspaces[worker];
  for (int64_t i = 0; i < end - begin; i++) {
    clear_neighbours(s, w->heaps + i * s->k);
    if (job->screens) w->query_squares[i] = prepare_row(job, s->queries, begin + i, w->queries + i * s->width);
  }
  for (int64_t first = 0; first < s->point_count; first += job->block_points) {
    if (kernel_should_stop(s->launch) || atomic_load(&job->met_non_finite)) return;
    const int64_t count = least_of(job->block_points, s->point_count - first);
    if (job->screens) screen_block(job, w, (gemm_block){begin, first, end - begin, count});
    for (int64_t i = begin; i < end && !job->screens; i++)
      measure_points(job, i, first, first + count, w->heaps + (i - begin) * s->k);
  }
  for (int64_t i = begin; i < end && (s->k < 1024 || !kernel_should_stop(s->launch)); i++)
    write_neighbours(s, w->heaps + (i - begin) * s->k, i);
}

static bool allocate_workspace(const scan *job, workspace *w) {
  const mt_launch *launch = job->s.launch;
  const uint64_t queries = (uint64_t)job->range_queries, points = (uint64_t)job->block_points;
  const uint64_t row_bytes = (uint64_t)job->s.width * sizeof(float);
  w->heaps = kernel_scratch(launch, queries * (uint64_t)job->s.k * sizeof(neighbour));
  if (w->heaps == NULL || !job->screens) return w->heaps != NULL;
  w->query_squares = kernel_scratch(launch, queries * sizeof(double));
  w->queries = kernel_scratch(launch, queries * row_bytes);
  w->points = kernel_scratch(launch, points * row_bytes);
  w->packed = kernel_scratch(launch, points * row_bytes);
  w->biases = kernel_scratch(launch, points * sizeof(float));
  w->scores = kernel_scratch(launch, STRIP_QUERIES * points * sizeof(float));
  w->for_product = kernel_scratch(launch, GEMM_SCRATCH_BYTES);
  return w->query_squares != NULL && w->queries != NULL && w->points != NULL && w->packed != NULL &&
         w->biases != NULL && w->scores != NULL && w->for_product != NULL;
}

/* Each range prepares all the points for itself, so ranges are as long as memory and the threads allow. The results do
 * not depend on where they are cut. */
static void plan_scan(scan *job) {
  const search *s = &job->s;
  const int64_t panel = gemm_panel_columns(MT_FLOAT32), pairs = s->query_count * s->point_count;
  const int64_t most = least_of(greatest_of(RANGE_NUMBERS / (s->width + s->k), 1), MAX_RANGE_QUERIES);
  const int64_t threads = pairs < (1 << 22) / s->width ? 1 : kernel_threads(s->launch);
  job->screens =
      s->query_count >= MIN_FOR_SCREEN && s->width <= WIDEST_SCREEN && pairs > 256 && s->k <= s->point_count / 4;
  job->range_queries = pieces_of(s->query_count, pieces_of(s->query_count, most * threads) * threads);
  job->block_points = least_of(least_of(BLOCK_FLOATS / s->width, MAX_BLOCK_POINTS), s->point_count + panel - 1);
  job->block_points =
      job->screens ? greatest_of(job->block_points / panel, 1) * panel : greatest_of(job->block_points, 1);
  if (!job->screens) job->range_queries = least_of(job->range_queries, 64);
}

static mt_status search_all(scan *job) {
  const mt_launch *launch = job->s.launch;
  plan_scan(job);
  const int workers = kernel_workers(launch, job->s.query_count, job->range_queries);
  job->workspaces = kernel_scratch(launch, (uint64_t)workers * sizeof(workspace));
  if (job->workspaces == NULL || (job->screens && choose_centre(job) != MT_OK)) return MT_ERROR_MEMORY;
  for (int i = 0; i < workers; i++) {
    if (!allocate_workspace(job, &job->workspaces[i])) return MT_ERROR_MEMORY;
  }
  mt_status status = kernel_parallel_for(launch, job->s.query_count, job->range_queries, scan_range, job);
  if (status == MT_OK) status = kernel_poll(launch);
  return status == MT_OK && atomic_load(&job->met_non_finite) ? check_coordinates(&job->s) : status;
}

/* A tree pays only while the points far outnumber the corners of their box. */
static bool suits_tree(const search *s) {
  return s->width <= WIDEST_TREE && s->query_count >= MIN_FOR_TREE &&
         s->point_count >> s->width >= (s->width <= 3 ? 32 : 512);
}

static mt_status run_nearest(const mt_launch *launch) {
  const mt_array *points = &launch->inputs[0], *queries = &launch->inputs[1];
  scan job = {.s = {.launch = launch,
                    .points = points->data,
                    .queries = queries->data,
                    .point_count = points->shape[0],
                    .query_count = queries->shape[0],
                    .width = points->shape[1],
                    .k = launch->outputs->shape[1],
                    .single = launch->dtype == MT_FLOAT32,
                    .scale = 1}};
  /* float32 needs no scale, and a scan meets any coordinate that is not finite on its way. */
  mt_status status = job.s.single && !suits_tree(&job.s) ? MT_OK : check_coordinates(&job.s);
  if (status != MT_OK) return status;
  return suits_tree(&job.s) ? search_tree(&job.s) : search_all(&job);
}

const mt_kernel ISA_NAME(nearest_kernels)[] = {
    {"nearest", run_nearest, MT_FLOATS & ~MT_HALVES, 0, NULL},
    {NULL, NULL, 0, 0, NULL},
};
