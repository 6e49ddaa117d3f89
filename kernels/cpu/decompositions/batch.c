/* Takes a method over a batch: copies each matrix in, screens and scales it, and converts the results. */
#include "cpu/decompositions/method.h"

#include <float.h>
#include <math.h>

enum {
  ALIGNMENT = 64,
  THIN = 4,                     /* with so few columns or rows, LAPACK is no faster at any length */
  RANGE_WORK = 1 << 14,         /* in m n k, for a thread's range */
  LANES_GAIN = 4,               /* lanes are about so many times as fast, so a range is longer */
  MAX_BYTES_IN_LANE = 12 << 10, /* for one matrix's buffers, so that a group's stay in a core's own cache */
  THREADED_WORK = 1 << 22       /* from here, a lone matrix gains by LAPACK's own threads */
};

typedef struct batch {
  const decomposition *kernel;
  const method *method;
  problem problem;
  int parts;
  bool in_lanes;
  char *memory;
  uint64_t worker_bytes;
  _Atomic int64_t first_failure;
} batch;

/* The rows from `top` up to `bottom`, and the columns from `left` up to `right`. */
typedef struct block {
  int64_t top, bottom, left, right;
} block;

INLINE void write_elements(const mt_array *out, int64_t index, block b, source from, double unit, bool single,
                           int parts) {
  double imaginary_unit = from.conjugated ? -unit : unit;
  void *to = out->data;
  for (int64_t i = b.top; i < b.bottom; i++) {
    const double *row = (const double *)from.data + i * from.row_step * parts;
    int64_t start = index * out->strides[0] + i * out->strides[1];
    for (int64_t j = b.left; j < b.right; j++) {
      const double *element = row + j * from.column_step * parts;
      int64_t at = (start + j * out->strides[2]) * parts;
      /* Adding zero drops the sign that reflections and conjugation give to a zero. */
      write_part(to, single, at, element[0] * unit + 0.0);
      if (parts == 2) write_part(to, single, at + 1, element[1] * imaginary_unit + 0.0);
    }
  }
}

INLINE void write_block(const problem *p, const mt_array *out, block b, source from) {
  double unit = from.scaled ? p->unit : 1;
  if (out->dtype == MT_FLOAT64) {
    write_elements(out, p->index, b, from, unit, false, 1);
  } else if (out->dtype == MT_FLOAT32) {
    write_elements(out, p->index, b, from, unit, true, 1);
  } else {
    write_elements(out, p->index, b, from, unit, is_single(out->dtype), 2);
  }
}

static __attribute__((noinline)) void write_in_pieces(const problem *p, const mt_array *out, source from) {
  FOR_PIECES(p->launch, top, bottom, 0, out->shape[1], out->shape[2]) {
    FOR_PIECES(p->launch, left, right, 0, out->shape[2], 1)
    write_block(p, out, (block){top, bottom, left, right}, from);
  }
}

void write_result(const problem *p, int output, source from) {
  const mt_array *out = &p->launch->outputs[output];
  if (out->shape[1] * out->shape[2] > PIECE_ELEMENTS) {
    write_in_pieces(p, out, from);
  } else {
    write_block(p, out, (block){0, out->shape[1], 0, out->shape[2]}, from);
  }
}

void write_count(const problem *p, int output, int64_t count) {
  const mt_array *out = &p->launch->outputs[output];
  ((int64_t *)out->data)[p->index * out->strides[0]] = count;
}

/* Copies a matrix to columns that are `step` elements apart. */
INLINE void read_typed(const mt_array *in, int64_t index, block b, bool transposed, double *to, int64_t step,
                       bool single, int parts) {
  int64_t row_step = transposed ? step : 1, column_step = transposed ? 1 : step;
  for (int64_t i = b.top; i < b.bottom; i++) {
    for (int64_t j = b.left; j < b.right; j++) {
      int64_t at = (index * in->strides[0] + i * in->strides[1] + j * in->strides[2]) * parts;
      double *element = to + (i * row_step + j * column_step) * parts;
      for (int part = 0; part < parts; part++) element[part] = read_part(in->data, single, at + part);
    }
  }
}

static void read_elements(const problem *p, int input, bool transposed, double *to, int64_t step) {
  const mt_array *in = &p->launch->inputs[input];
  FOR_PIECES(p->launch, top, bottom, 0, in->shape[1], in->shape[2]) {
    FOR_PIECES(p->launch, left, right, 0, in->shape[2], 1) {
      block b = {top, bottom, left, right};
      if (in->dtype == MT_FLOAT64) {
        read_typed(in, p->index, b, transposed, to, step, false, 1);
      } else if (in->dtype == MT_FLOAT32) {
        read_typed(in, p->index, b, transposed, to, step, true, 1);
      } else {
        read_typed(in, p->index, b, transposed, to, step, is_single(in->dtype), 2);
      }
    }
  }
}

void read_sides(const problem *p, int64_t step) { read_elements(p, 1, false, p->sides, step); }

static void divide_by_unit(const problem *p, int parts) {
  if (p->unit == 1) return;
  FOR_UNTIL_STOPPED(p->launch, i, 0, p->m * p->n * parts, 1)((double *)p->a)[i] /= p->unit;
}

void read_again(const problem *p) {
  read_elements(p, 0, p->transposed, p->a, p->m);
  divide_by_unit(p, parts_of(p->launch->inputs[0].dtype));
}

static void mirror_lower(const problem *p, int parts) {
  double *a = p->a;
  int64_t n = p->n;
  FOR_UNTIL_STOPPED(p->launch, j, 0, n, n) {
    for (int64_t i = j; i < n; i++) {
      double *lower = a + (j * n + i) * parts, *upper = a + (i * n + j) * parts;
      upper[0] = lower[0];
      if (parts == 2) upper[1] = i == j ? 0 : -lower[1];
    }
  }
}

/* Makes the copy, and returns whether it is finite. */
static bool read_matrix(problem *p, uint32_t flags, int parts) {
  int64_t count = p->m * p->n * parts, bytes = count * (int64_t)sizeof(double);
  if (bytes >= MANY_PAGES_BYTES) touch_pages(p->launch, p->a, bytes);
  read_elements(p, 0, p->transposed, p->a, p->m);
  if (flags & READS_LOWER) mirror_lower(p, parts);
  double *a = p->a, largest = 0;
  FOR_UNTIL_STOPPED(p->launch, i, 0, count, 1) {
    if (fabs(a[i]) <= largest) continue;
    if (!isfinite(a[i])) return false;
    largest = fabs(a[i]);
  }
  int exponent = excess_exponent(largest);
  p->unit = exponent != 0 && (flags & (exponent < 0 ? SCALES_UP : SCALES_DOWN)) ? ldexp(1, exponent) : 1;
  divide_by_unit(p, parts);
  return true;
}

/* Gives `count` items the next place in a worker's memory, which is NULL while its size is being found. */
static void *carve(char *memory, uint64_t *used, int64_t count, size_t item_size) {
  void *place = memory != NULL ? memory + *used : NULL;
  *used += ((uint64_t)count * item_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return place;
}

INLINE uint64_t place_buffers(const batch *b, problem *p, char *memory) {
  uint64_t used = 0;
  size_t real_size = (b->in_lanes ? (size_t)b->kernel->group_size : 1) * sizeof(double);
  size_t scalar_size = (size_t)b->parts * real_size;
  p->a = carve(memory, &used, p->m * p->n, scalar_size);
  p->left = carve(memory, &used, p->room.left, scalar_size);
  p->right = carve(memory, &used, p->room.right, scalar_size);
  p->sides = carve(memory, &used, p->room.sides, scalar_size);
  p->work = carve(memory, &used, p->room.work, scalar_size);
  p->extra = carve(memory, &used, p->room.extra, scalar_size);
  p->reals = carve(memory, &used, p->room.reals, real_size);
  p->integers = carve(memory, &used, p->room.integers, sizeof(lapack_int));
  return used;
}

/* A count, which cannot be NaN, is 0. */
static void write_not_numbers(const problem *p) {
  static const double not_numbers[2] = {NAN, NAN};
  for (int i = 0; i < p->launch->output_count; i++) {
    if (p->launch->outputs[i].dtype == MT_INT64) {
      write_count(p, i, 0);
    } else {
      write_result(p, i, (source){.data = not_numbers});
    }
  }
}

static void solve_matrix(batch *b, problem *p) {
  bool finite = read_matrix(p, b->method->flags, b->parts);
  /* A copy that an interrupt has left unfinished must not reach LAPACK. */
  if (p->blas != NULL && kernel_should_stop(p->launch)) return;
  if (!finite) {
    write_not_numbers(p);
  } else if (!b->method->solve(p)) {
    keep_least(&b->first_failure, p->index);
  }
}

/* A group takes as long however few matrices it has: as long as five 3x3 ones do alone, or twelve of 16x16. A full
 * group always gains. */
static bool are_worth_a_group(const batch *b, int64_t count) {
  const problem *p = &b->problem;
  int64_t break_even = 4 + (p->k + least_of(greatest_of(p->m, p->n), 24)) / 4;
  return count >= least_of(break_even, b->kernel->group_size);
}

static void solve_matrices(const blas_table *blas, void *argument, int64_t begin, int64_t end, int worker) {
  batch *b = argument;
  problem p = b->problem;
  p.blas = blas;
  place_buffers(b, &p, b->memory + (size_t)worker * b->worker_bytes);
  while (b->in_lanes && are_worth_a_group(b, end - begin)) {
    int count = (int)least_of(end - begin, b->kernel->group_size);
    p.index = begin;
    for (uint64_t deferred = b->kernel->solve_in_lanes(&p, count); deferred != 0; deferred &= deferred - 1) {
      p.index = begin + __builtin_ctzll(deferred);
      solve_matrix(b, &p);
    }
    begin += count;
  }
  for (p.index = begin; p.index < end; p.index++) solve_matrix(b, &p);
}

static void solve_with_own_code(void *argument, int64_t begin, int64_t end, int worker) {
  solve_matrices(NULL, argument, begin, end, worker);
}

static void measure(const blas_table *blas, void *argument, int64_t begin, int64_t end, int worker) {
  (void)begin, (void)end, (void)worker;
  batch *b = argument;
  /* Asked only for sizes, some of LAPACK's functions still write to the start of other buffers. */
  double scalar[2], real;
  lapack_int integer;
  problem query = b->problem;
  query.blas = blas;
  query.a = query.left = query.right = query.sides = scalar;
  query.reals = &real;
  query.integers = &integer;
  b->problem.room = b->method->measure(&query);
}

static bool suits_lanes(const batch *b, int64_t count) {
  if (b->kernel->solve_in_lanes == NULL || b->parts != 1 || !are_worth_a_group(b, count)) return false;
  return b->problem.k <= MAX_ORDER_IN_LANES && b->worker_bytes <= MAX_BYTES_IN_LANE;
}

mt_status run_decomposition(const mt_launch *launch) {
  const mt_array *in = &launch->inputs[0];
  batch b = {.kernel = launch->kernel_data, .parts = parts_of(in->dtype), .first_failure = INT64_MAX};
  method_index chosen = b.kernel->method;
  b.method = &(b.parts == 2 ? complex_methods : real_methods)[chosen];
  int64_t count = in->shape[0], m = in->shape[1], n = in->shape[2], k = least_of(m, n);
  int64_t sides = chosen == METHOD_LSTSQ ? launch->inputs[1].shape[2] : chosen == METHOD_PINV ? k : 0;
  bool small = k <= THIN || (k <= b.method->small_limit && m * n <= SMALL_ELEMENTS);
  bool own = small || !blas_is_present();
  bool transposed = m < n && (b.method->flags & WANTS_TALL);
  b.problem = (problem){.launch = launch,
                        .m = transposed ? n : m,
                        .n = transposed ? m : n,
                        .k = k,
                        .side_count = sides,
                        .transposed = transposed,
                        .vectors = launch->output_count > 1};

  /* This bounds the sizes that LAPACK works out, in 32 bits. A broadcast input can have any size at all. */
  double elements = (double)m * (double)n + 6 * (double)k * (double)k + 64 * ((double)m + (double)n);
  if (chosen == METHOD_LSTSQ) elements += (double)sides * ((double)m + (double)n);
  if (elements > (own ? 0x1p50 : INT32_MAX)) {
    return kernel_fail(launch, MT_ERROR_ARGUMENT, "a matrix of {%lld, %lld} is too large to factorize", (long long)m,
                       (long long)n);
  }
  mt_status status = MT_OK;
  if (own) {
    measure(NULL, &b, 0, 1, 0);
  } else if ((status = blas_parallel_for(launch, 1, 1, measure, &b)) != MT_OK) {
    return status;
  }

  int64_t work = m * n * (k + sides) * b.parts, grain = RANGE_WORK / (work + 32) + 1;
  bool threaded_inside = !own && count == 1 && work >= THREADED_WORK;
  b.worker_bytes = place_buffers(&b, &b.problem, NULL);
  if (own && suits_lanes(&b, count)) {
    b.in_lanes = true;
    b.worker_bytes = place_buffers(&b, &b.problem, NULL);
    grain = pieces_of(LANES_GAIN * grain, b.kernel->group_size) * b.kernel->group_size;
  }
  b.memory = kernel_scratch(launch, b.worker_bytes * (uint64_t)kernel_workers(launch, count, grain));
  if (b.memory == NULL) return MT_ERROR_MEMORY;
  status = own               ? kernel_parallel_for(launch, count, grain, solve_with_own_code, &b)
           : threaded_inside ? blas_run_threaded(launch, count, solve_matrices, &b)
                             : blas_parallel_for(launch, count, grain, solve_matrices, &b);
  if (status != MT_OK || b.first_failure == INT64_MAX) return status;
  if ((status = kernel_poll(launch)) != MT_OK) return status;
  return launch->services->fail_matrix(launch, b.first_failure,
                                       "has a spectrum on which the iteration did not converge");
}
