/* Takes a batch of small matrices through the lanes, LANES of them at a time. */
#include "cpu/simd/linalg/lanes.h"
#include "cpu/simd/linalg/balance.h"

/* Whether each matrix is row-major without gaps, and has a pair of numbers to take. */
static bool moves_in_pairs(matrix_view view, int rows, int columns) {
  return (columns == 1 || view.column_stride == 1) && (rows == 1 || view.row_stride == columns) &&
         rows * columns * parts_of(view.dtype) > 1 && is_inexact(view.dtype);
}

INLINE void load_in_parts(const char *from, const int64_t *offsets, bool single, int numbers, doubles *cells) {
  for (int i = 0; i < numbers; i += RUN_LENGTH) load_part(from, offsets, single, numbers, i, cells);
}

INLINE void store_in_parts(char *to, const int64_t *offsets, bool single, int numbers, const doubles *cells) {
  for (int i = 0; i < numbers; i += RUN_LENGTH) store_part(to, offsets, single, numbers, i, cells);
}

INLINE void gather(matrix_view view, int dtype, const int64_t *offsets, int rows, int columns, doubles *cells) {
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < columns; j++) {
      doubles re = {0}, im = {0};
      UNROLLED for (int lane = 0; lane < LANES; lane++) {
        double parts[2];
        view_read(view_make((char *)view.data + offsets[lane], dtype, view.row_stride, view.column_stride), i, j,
                  &parts[0], &parts[1]);
        re[lane] = parts[0], im[lane] = parts[1];
      }
      *cells++ = re;
      if (parts_of(dtype) == 2) *cells++ = im;
    }
  }
}

static void load_cells(const matrix_batch *batch, int64_t first, int count, int rows, int columns,
                       doubles *restrict cells) {
  matrix_view view = matrix_at(batch, first);
  int64_t offsets[LANES];
  set_offsets(offsets, count, batch->step);
  int numbers = rows * columns * parts_of(view.dtype);
  if (!moves_in_pairs(view, rows, columns)) {
    switch (view.dtype) {
    case MT_FLOAT64: gather(view, MT_FLOAT64, offsets, rows, columns, cells); break;
    case MT_FLOAT32: gather(view, MT_FLOAT32, offsets, rows, columns, cells); break;
    default: gather(view, view.dtype, offsets, rows, columns, cells); break;
    }
  } else if (is_single(view.dtype)) {
    load_in_parts(view.data, offsets, true, numbers, cells);
  } else {
    load_in_parts(view.data, offsets, false, numbers, cells);
  }
}

/* Stores the lanes that have a bit in `chosen`. */
static void store_cells(const matrix_batch *batch, int64_t first, int count, unsigned chosen, int rows, int columns,
                        const doubles *restrict cells) {
  matrix_view view = matrix_at(batch, first);
  int parts = parts_of(view.dtype);
  if (chosen == ALL_LANES && moves_in_pairs(view, rows, columns)) {
    int64_t offsets[LANES];
    set_offsets(offsets, count, batch->step);
    if (is_single(view.dtype)) {
      store_in_parts(view.data, offsets, true, rows * columns * parts, cells);
    } else {
      store_in_parts(view.data, offsets, false, rows * columns * parts, cells);
    }
    return;
  }
  for (int lane = 0; lane < count; lane++) {
    if ((chosen >> lane & 1) == 0) continue;
    view = matrix_at(batch, first + lane);
    const doubles *cell = cells;
    for (int i = 0; i < rows; i++) {
      for (int j = 0; j < columns; j++, cell += parts) view_write(view, i, j, cell[0][lane], cell[parts - 1][lane]);
    }
  }
}

/* For the lanes that have a bit in `chosen`. The matrices were multiplied by `scale`. */
static void store_slogdets(const matrix_job *job, int64_t first, int count, unsigned chosen, const doubles *det,
                           doubles scale) {
  for (int lane = 0; lane < count; lane++) {
    if ((chosen >> lane & 1) == 0) continue;
    double re = det[0][lane], im = job->is_complex ? det[1][lane] : 0;
    double size = job->is_complex ? hypot(re, im) : fabs(re), divisor = size == 0 ? 1 : size;
    double logarithm = size == 0 ? -HUGE_VAL : log(size);
    if (scale[lane] != 1) logarithm -= (double)job->n * log(scale[lane]);
    view_write(matrix_at(&job->out, first + lane), 0, 0, re / divisor, im / divisor);
    view_write(matrix_at(&job->second, first + lane), 0, 0, logarithm, 0);
  }
}

/* Up to LANES matrices of a job, with room for their cells. */
typedef struct group {
  matrix_job *job;
  lanes_fn *compute;
  int64_t first;
  int count;
  doubles *a, *b;
  lanes_ahead *ahead;
} group;

INLINE void load_group(const group *g) {
  int n = (int)g->job->n, sides = (int)g->job->k;
  load_cells(&g->job->a, g->first, g->count, n, n, g->a);
  if (sides > 0) load_cells(&g->job->b, g->first, g->count, n, sides, g->b);
}

INLINE void store_group(const group *g, unsigned chosen, doubles scale) {
  const matrix_job *job = g->job;
  if (job->task == TASK_DET && job->second.first.data != NULL) {
    store_slogdets(job, g->first, g->count, chosen, g->a, scale);
    return;
  }
  int rows = job->task == TASK_DET ? 1 : (int)job->n, sides = (int)job->k;
  store_cells(&job->out, g->first, g->count, chosen, rows, sides > 0 ? sides : rows, sides > 0 ? g->b : g->a);
}

/* Gives the second try to the lanes that have a bit in `doubted`, and returns those that it leaves to the fallback. */
static unsigned run_balanced(const group *g, bool sparse, unsigned doubted) {
  screening s;
  load_group(g);
  /* Only right sides need screening here. A matrix that it scales may lose small elements. */
  bool unusual = g->job->k > 0 && ISA_NAME(screen_lanes)(g->job, g->a, g->b, &s);
  second_try result = ISA_NAME(balanced_lanes)(g->job, sparse, g->a, g->b);
  unsigned settled = doubted & lane_bits(unusual ? result.settled & (s.scale == 1) : result.settled);
  if (settled == 0) return doubted;
  if (unusual) ISA_NAME(unscreen_lanes)(g->job, &s, g->b);
  store_group(g, settled, splat(1));
  for (int lane = 0; lane < g->count && needs_status(g->job); lane++) {
    if ((settled >> lane & 1) == 0 || (result.zero_pivot[lane] | result.singular[lane]) == 0) continue;
    report_status(g->job, g->first + lane, result.zero_pivot[lane] != 0 ? MATRIX_ZERO_PIVOT : MATRIX_SINGULAR);
  }
  return doubted & ~settled;
}

/* Finishes a loaded group whatever it holds, and gives whether it has needed more than the fast path. */
__attribute__((noinline)) static bool run_screened(const group *g) {
  matrix_job *job = g->job;
  screening s;
  bool unusual = ISA_NAME(screen_lanes)(job, g->a, g->b, &s);
  lane_mask positive = {0};
  unsigned known = lane_bits(s.not_finite | s.zero_pivot), trusted = known;
  if (known != ALL_LANES) trusted |= lane_bits(g->compute(job, g->a, g->b, &positive, g->ahead));
  if (unusual) ISA_NAME(unscreen_lanes)(job, &s, job->k > 0 ? g->b : g->a);
  /* An inverse may be in place, where a doubted matrix must stay as it is. The fallback only judges a Cholesky factor.
   */
  if (trusted != 0 || job->task == TASK_CHOLESKY)
    store_group(g, job->task == TASK_INVERSE ? trusted : ALL_LANES, s.scale);
  unsigned doubted = ALL_LANES & ~trusted;
  if (has_second_try(job) && !job->is_complex) {
    if (doubted != 0) doubted = run_balanced(g, false, doubted);
    if (doubted != 0) doubted = run_balanced(g, true, doubted);
  }
  for (int lane = 0; lane < g->count; lane++) {
    if (s.zero_pivot[lane] != 0) report_status(job, g->first + lane, MATRIX_ZERO_PIVOT);
    if ((doubted >> lane & 1) != 0) fall_back_small(job, g->first + lane, positive[lane] != 0);
  }
  return unusual || trusted != ALL_LANES;
}

/* Prefetches at once whatever `compute` will not. */
INLINE void plan_prefetching(const matrix_job *job, int64_t first, lanes_ahead *ahead) {
  bool tiny = job->n <= MAX_TINY_ORDER;
  bool factors = !tiny && job->task != TASK_TRIANGULAR && job->task != TASK_CHOLESKY;
  bool inverts = !tiny && (job->task == TASK_INVERSE || job->task == TASK_COFACTORS);
  ahead->matrices = lookahead_of(job, &job->a, first + 2 * LANES, LANES);
  ahead->results = lookahead_of(job, &job->out, inverts ? first : first + LANES, LANES);
  lookahead sides = lookahead_of(job, &job->b, first + LANES, LANES);
  prefetch_at_once(&sides);
  if (!factors) prefetch_at_once(&ahead->matrices);
  if (!inverts) prefetch_at_once(&ahead->results);
}

/* Screening takes time, so a group is screened only once it has failed the fast tests, or if the one before needed it.
 * With `after_failure`, the first group has failed them already, and this stops after one that needs no screening. It
 * returns where it stopped. Its cells take tens of kilobytes of stack, which the direct path does without. */
__attribute__((noinline)) static int64_t run_groups(matrix_job *job, int64_t begin, int64_t end, bool after_failure) {
  _Static_assert(2 * MAX_COMPLEX_LANE_ORDER * MAX_COMPLEX_LANE_ORDER >= MAX_LANE_ORDER * MAX_LANE_ORDER,
                 "real cells must fit where complex ones do");
  doubles a[2 * MAX_COMPLEX_LANE_ORDER * MAX_COMPLEX_LANE_ORDER], b[2 * MAX_COMPLEX_LANE_ORDER * MAX_LANE_SIDES];
  bool tiny = !job->is_complex && job->n <= MAX_TINY_ORDER, screens = after_failure;
  /* The processor keeps up by itself with groups that take only a few cache lines. */
  bool prefetches = job->count > LANES && job->a.step * LANES >= 8 * CACHE_LINE_BYTES;
  lanes_fn *compute = tiny ? ISA_NAME(tiny_lanes)(job->n) : ISA_NAME(small_lanes)(job);
  for (; begin < end && (screens || !after_failure); begin += LANES) {
    lanes_ahead ahead = {0};
    const group g = {job, compute, begin, (int)least_of(end - begin, LANES), a, b, &ahead};
    load_group(&g);
    if (prefetches) plan_prefetching(job, begin, &ahead);
    if (!screens) {
      lane_mask positive;
      if (lane_bits(compute(job, a, b, &positive, &ahead)) == ALL_LANES) {
        store_group(&g, ALL_LANES, splat(1));
        continue;
      }
      load_group(&g);
    }
    screens = run_screened(&(group){job, compute, g.first, g.count, a, b, &ahead});
  }
  return begin;
}

INLINE bool is_packed(const matrix_batch *batch, int64_t n, int64_t count) {
  const matrix_view *view = &batch->first;
  return (n == 1 || (view->column_stride == 1 && view->row_stride == n)) &&
         (count == 1 || batch->step == n * n * (view->dtype == MT_FLOAT32 ? 4 : 8));
}

INLINE bool takes_direct_path(const matrix_job *job) {
  int dtype = job->a.first.dtype;
  bool is_det = job->task == TASK_DET && job->second.first.data == NULL;
  return (job->task == TASK_INVERSE || is_det) && job->n <= MAX_TINY_ORDER &&
         (dtype == MT_FLOAT64 || dtype == MT_FLOAT32) && is_packed(&job->out, is_det ? 1 : job->n, job->count);
}

#if HAS_PIPELINE
/* Filling and emptying the pipeline takes as long as a few groups. */
INLINE bool suits_pipeline(const matrix_job *job, int64_t count) {
  return count >= 64 * LANES && job->task == TASK_INVERSE && job->n > 1 && is_packed(&job->a, job->n, count);
}
#endif

static void run_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  matrix_job *job = argument;
  set_status(job, begin, end, MATRIX_FINE);
  if (!takes_direct_path(job)) {
    run_groups(job, begin, end, false);
    return;
  }
  direct_fn *direct = ISA_NAME(direct_lanes)(job->task, job->n, job->a.first.dtype == MT_FLOAT32);
  while (begin < end) {
#if HAS_PIPELINE
    if (suits_pipeline(job, end - begin)) begin += ISA_NAME(invert_in_pipeline)(job, begin, end - begin);
#endif
    begin += direct(&job->a, begin, matrix_at(&job->out, begin).data, end - begin);
    if (begin < end) begin = run_groups(job, begin, end, true);
  }
}

mt_status ISA_NAME(run_in_lanes)(matrix_job *job) {
  /* Multiples of every LANES that take tens of microseconds. */
  int64_t grain = job->n <= 2 ? 16384 : job->n <= MAX_TINY_ORDER ? 4096 : job->n <= 8 ? 1024 : 192;
  if (job->is_complex || job->k > 0) grain /= 2;
  return kernel_parallel_for(job->launch, job->count, grain, run_range, job);
}
