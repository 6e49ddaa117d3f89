/* sliding_dot. Floats are summed in float64. Where windows are one element apart, a tile of results is computed from a
 * run of the elements that it needs, with zeros beyond the ends of x. Otherwise each result is a dot product. */
#include <math.h>
#include <stdlib.h>

#include "cpu/lines.h"
#include "cpu/pieces.h"
#include "cpu/simd/linalg/vectors.h"

enum {
  TILE = 2048,             /* results */
  WIDEST_TILE = 32,        /* neighbouring lines */
  MAX_TAPS = 256,          /* of one line at a time, and fewer for a wide tile */
  RUN = 8 * LANES,         /* the results that are summed in registers */
  WINDOW = 2 * TILE + RUN, /* the elements that a tile needs */
  RANGE_PRODUCTS = 1 << 19
};

typedef struct workspace {
  double window[WINDOW], sums[TILE + RUN], taps[MAX_TAPS];
} workspace;

typedef struct dot_job {
  const mt_launch *launch;
  lines x, weights, out;
  int64_t start, step, dilation;
  int64_t width, height; /* of a tile: its lines, and its results on each */
  int64_t across, down;  /* how many tiles cover a group of lines */
  workspace *workspaces; /* NULL if each result is a dot product */
} dot_job;

typedef struct tile {
  int64_t group, lane, first, width, height;
} tile;

typedef struct span {
  int64_t begin, end;
} span;

static int64_t floor_of(int64_t a, int64_t positive) { return a / positive - (a % positive < 0); }

/* The taps that meet x in any of the windows that start from `lowest` to `highest`. */
static span taps_inside(const dot_job *job, int64_t lowest, int64_t highest) {
  int64_t last = job->x.n - 1, gap = llabs(job->dilation);
  int64_t below = job->dilation > 0 ? highest : last - lowest, above = job->dilation > 0 ? last - lowest : highest;
  return (span){greatest_of(0, -floor_of(below, gap)), least_of(job->weights.n, floor_of(above, gap) + 1)};
}

/* How many can meet x in one window. */
static int64_t most_taps(const dot_job *job) { return least_of(job->weights.n, job->x.n / llabs(job->dilation) + 1); }

INLINE double dot_of_floats(const void *x, int64_t x_step, const void *w, int64_t w_step, int64_t n, bool single) {
  double sums[4] = {0};
  int64_t i = 0;
  for (; i + 4 <= n; i += 4) {
    UNROLLED for (int k = 0; k < 4; k++) {
      sums[k] += read_part(x, single, (i + k) * x_step) * read_part(w, single, (i + k) * w_step);
    }
  }
  for (; i < n; i++) sums[0] += read_part(x, single, i * x_step) * read_part(w, single, i * w_step);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

INLINE uint64_t dot_of_integers(const uint64_t *x, int64_t x_step, const uint64_t *w, int64_t w_step, int64_t n) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < n; i++) sum += x[i * x_step] * w[i * w_step];
  return sum;
}

/* A tile's results on one of its lines, each as a dot product. */
INLINE void dot_products(const dot_job *job, tile t, int64_t lane, mt_dtype dtype) {
  const char *xs = lines_at(&job->x, t.group, lane, 0), *ws = lines_at(&job->weights, t.group, lane, 0);
  void *out = lines_at(&job->out, t.group, lane, 0);
  int64_t size = dtype == MT_FLOAT32 ? 4 : 8, x_step = job->x.step * job->dilation, w_step = job->weights.step;
  FOR_UNTIL_STOPPED(job->launch, j, t.first, t.first + t.height, most_taps(job)) {
    int64_t start = job->start + j * job->step;
    span taps = taps_inside(job, start, start);
    double sum = 0;
    uint64_t whole_sum = 0;
    FOR_PIECES(job->launch, first, stop, taps.begin, taps.end, 1) {
      const void *x = xs + (start * job->x.step + first * x_step) * size, *w = ws + first * w_step * size;
      if (dtype == MT_INT64) whole_sum += dot_of_integers(x, x_step, w, w_step, stop - first);
      if (dtype != MT_INT64) sum += dot_of_floats(x, x_step, w, w_step, stop - first, dtype == MT_FLOAT32);
    }
    if (dtype == MT_INT64) ((uint64_t *)out)[j * job->out.step] = whole_sum;
    if (dtype != MT_INT64) write_part(out, dtype == MT_FLOAT32, j * job->out.step, sum);
  }
}

static void read_run(double *to, const void *from, bool single, int64_t step, int64_t count) {
  int64_t i = 0;
  for (; step == 1 && !single && i + LANES <= count; i += LANES) {
    store_doubles(to + i, load_doubles((const double *)from + i));
  }
  for (; step == 1 && single && i + LANES <= count; i += LANES) {
    float_lanes some;
    memcpy(&some, (const float *)from + i, sizeof some);
    store_doubles(to + i, __builtin_convertvector(some, doubles));
  }
  for (; i < count; i++) to[i] = read_part(from, single, i * step);
}

static void write_run(void *to, const double *from, bool single, int64_t step, int64_t count) {
  int64_t i = 0;
  for (; step == 1 && !single && i + LANES <= count; i += LANES) {
    store_doubles((double *)to + i, load_doubles(from + i));
  }
  for (; step == 1 && single && i + LANES <= count; i += LANES) {
    float_lanes some = __builtin_convertvector(load_doubles(from + i), float_lanes);
    memcpy((float *)to + i, &some, sizeof some);
  }
  for (; i < count; i++) write_part(to, single, i * step, from[i]);
}

/* Copies `rows` elements of each of a tile's lines to or from a row-major buffer. */
static void move_rows(const lines *x, tile t, int64_t first, int64_t rows, double *buffer, bool reads) {
  bool single = x->dtype == MT_FLOAT32, is_one_run = t.width == 1 || x->step == t.width * x->lane_step;
  int64_t step = t.width == 1 ? x->step : x->lane_step, run = is_one_run ? rows * t.width : t.width;
  char *data = lines_at(x, t.group, t.lane, first);
  for (int64_t done = 0; done < rows * t.width; done += run) {
    char *row = data + done / run * x->step * (single ? 4 : 8);
    if (reads) {
      read_run(buffer + done, row, single, step, run);
    } else {
      write_run(row, buffer + done, single, step, run);
    }
  }
}

/* Whether a tile's part of an operand can serve as its own buffer. */
static bool is_like_buffer(const lines *x, tile t) {
  return x->dtype == MT_FLOAT64 && x->step == t.width && (t.width == 1 || x->lane_step == 1);
}

/* So many rows of x, with zeros beyond its ends, and a run more to read after them. They are copied if need be. */
static const double *window_of(const dot_job *job, tile t, int64_t first, int64_t rows, double *buffer) {
  if (is_like_buffer(&job->x, t) && first >= 0 && first + rows + RUN <= job->x.n) {
    return (const double *)lines_at(&job->x, t.group, t.lane, first);
  }
  int64_t before = greatest_of(0, -first), inside = least_of(rows, job->x.n - first) - before;
  memset(buffer, 0, (size_t)(before * t.width) * sizeof *buffer);
  move_rows(&job->x, t, first + before, inside, buffer + before * t.width, true);
  memset(buffer + (before + inside) * t.width, 0, (size_t)((rows - before - inside) * t.width + RUN) * sizeof *buffer);
  return buffer;
}

/* It writes whole runs. */
static void add_products(double *out, const double *window, const double *taps, int64_t count, tile t, bool is_first) {
  for (int64_t i = 0; i < t.height * t.width; i += RUN) {
    doubles sums[RUN / LANES] = {0};
    const double *x = window + i;
    for (int64_t k = 0; k < count; k++, x += t.width) {
      doubles tap = splat(taps[k]);
      UNROLLED for (int v = 0; v < RUN / LANES; v++) sums[v] = add_product(sums[v], tap, load_doubles(x + v * LANES));
    }
    UNROLLED for (int v = 0; v < RUN / LANES; v++) {
      double *to = out + i + v * LANES;
      store_doubles(to, is_first ? sums[v] : load_doubles(to) + sums[v]);
    }
  }
}

/* False if the results must be dot products after all. That is so if a weight is not finite, since its product with a
 * zero beyond x would be NaN. */
static bool tile_of_results(const dot_job *job, tile t, workspace *w) {
  int64_t start = job->start + t.first, most = least_of(MAX_TAPS, TILE / t.width);
  span taps = taps_inside(job, start, start + t.height - 1);
  if (taps.begin >= taps.end) return false;
  bool is_direct = is_like_buffer(&job->out, t) && t.height * t.width % RUN == 0;
  double *sums = is_direct ? (double *)lines_at(&job->out, t.group, t.lane, t.first) : w->sums;
  for (int64_t first = taps.begin; first < taps.end; first += most) {
    if (taps.end - taps.begin > TILE && kernel_should_stop(job->launch)) return true;
    int64_t count = least_of(most, taps.end - first), leftmost = job->dilation > 0 ? first : first + count - 1;
    read_run(w->taps, lines_at(&job->weights, t.group, t.lane, leftmost), job->weights.dtype == MT_FLOAT32,
             job->weights.step * job->dilation, count);
    for (int64_t i = 0; i < count; i++) {
      if (!isfinite(w->taps[i])) return false;
    }
    const double *window = window_of(job, t, start + leftmost * job->dilation, t.height + count - 1, w->window);
    add_products(sums, window, w->taps, count, t, first == taps.begin);
  }
  if (!is_direct) move_rows(&job->out, t, t.first, t.height, sums, false);
  return true;
}

static void compute_tiles(void *argument, int64_t begin, int64_t end, int worker) {
  const dot_job *job = argument;
  for (int64_t i = begin; i < end; i++) {
    tile t = {i / job->across / job->down, i % job->across * job->width, i / job->across % job->down * job->height, 0,
              0};
    t.width = least_of(job->width, job->out.lanes - t.lane);
    t.height = least_of(job->height, job->out.n - t.first);
    if (job->workspaces != NULL && tile_of_results(job, t, &job->workspaces[worker])) continue;
    FOR_UNTIL_STOPPED(job->launch, lane, t.lane, t.lane + t.width,
                      least_of(most_taps(job), PIECE_ELEMENTS) * t.height) {
      if (job->out.dtype == MT_FLOAT32) dot_products(job, t, lane, MT_FLOAT32);
      if (job->out.dtype == MT_FLOAT64) dot_products(job, t, lane, MT_FLOAT64);
      if (job->out.dtype == MT_INT64) dot_products(job, t, lane, MT_INT64);
    }
  }
}

static mt_status run_sliding_dot(const mt_launch *launch) {
  dot_job job = {launch,
                 lines_of(&launch->inputs[0], 2),
                 lines_of(&launch->inputs[1], 2),
                 lines_of(launch->outputs, 2),
                 .start = launch->attributes[0].integer,
                 .step = launch->attributes[1].integer,
                 .dilation = launch->attributes[2].integer};
  job.width = job.weights.lane_step == 0 ? least_of(job.out.lanes, WIDEST_TILE) : 1;
  job.height = least_of(job.out.n, TILE / job.width);
  job.across = pieces_of(job.out.lanes, job.width), job.down = pieces_of(job.out.n, job.height);
  int64_t tiles = job.out.groups * job.across * job.down, size = job.width * job.height;
  /* Moving an element costs about as much as 16 products. */
  int64_t grain = pieces_of(RANGE_PRODUCTS / (most_taps(&job) + 16) + 1, greatest_of(size, RUN));
  if (launch->dtype != MT_INT64 && job.step == 1 && llabs(job.dilation) == 1 && size >= 8) {
    job.workspaces = kernel_scratch(launch, (uint64_t)kernel_workers(launch, tiles, grain) * sizeof(workspace));
    if (job.workspaces == NULL) return MT_ERROR_MEMORY;
  }
  return kernel_parallel_for(launch, tiles, grain, compute_tiles, &job);
}

const mt_kernel ISA_NAME(sliding_dot_kernels)[] = {
    {"sliding_dot", run_sliding_dot, MT_DTYPE_BIT(MT_FLOAT32) | MT_DTYPE_BIT(MT_FLOAT64) | MT_DTYPE_BIT(MT_INT64),
     MT_KERNEL_STRIDED, NULL},
    {NULL, NULL, 0, 0, NULL},
};
