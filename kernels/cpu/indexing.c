/* Checking indices, and gathering and scattering by them. Elements move by their size alone. */
#include "cpu/pieces.h"
#include "scalar/index.h"

#include <string.h>

#define GRAIN 32768
/* The element that a position this much further on names is fetched meanwhile. */
#define AHEAD 32

typedef struct index_check {
  const int64_t *indices;
  int64_t *positions;
  int64_t size;
  atomic_bool refused;
} index_check;

/* position_of_index and position_valid in terms of sign bits, since SSE2 cannot compare 64-bit integers. */
static void check_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  index_check *check = argument;
  const uint64_t *indices = (const uint64_t *)check->indices;
  uint64_t *positions = (uint64_t *)check->positions, size = (uint64_t)check->size, signs = 0;
#pragma omp simd reduction(| : signs)
  for (int64_t i = begin; i < end; i++) {
    uint64_t position = indices[i] + ((0 - (indices[i] >> 63)) & (size + 1));
    signs |= (position - 1) | (size - position);
    positions[i] = position;
  }
  if (signs >> 63) atomic_store_explicit(&check->refused, true, memory_order_relaxed);
}

static mt_status run_check_indices(const mt_launch *launch) {
  index_check check = {launch->inputs->data, launch->outputs->data, launch->attributes[0].integer, false};
  mt_status status = kernel_parallel_for(launch, element_count(launch->outputs), 2 * GRAIN, check_range, &check);
  if (status != MT_OK || !atomic_load_explicit(&check.refused, memory_order_relaxed)) return status;
  int64_t first = 0;
  while (position_valid(check.positions[first], check.size)) first++;
  return fail_index(launch, check.indices[first], check.size);
}

typedef struct label_check {
  const mt_launch *launch;
  _Atomic int64_t first_refused;
} label_check;

static void check_label_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  label_check *check = argument;
  const mt_launch *launch = check->launch;
  const int64_t *labels = launch->inputs->data;
  int64_t *positions = launch->outputs->data;
  int64_t count = launch->attributes[0].integer, ignored = launch->attributes[2].integer, i = begin;
  bool ignores = launch->attributes[1].integer != 0;
  for (; i < end; i++) {
    positions[i] = position_of_label(labels[i], ignores, ignored);
    if (!position_valid(positions[i], count)) break;
  }
  if (i < end) keep_least(&check->first_refused, i);
}

static mt_status run_check_labels(const mt_launch *launch) {
  label_check check = {launch, INT64_MAX};
  mt_status status = kernel_parallel_for(launch, element_count(launch->outputs), 2 * GRAIN, check_label_range, &check);
  int64_t first = atomic_load(&check.first_refused);
  if (status != MT_OK || first == INT64_MAX) return status;
  return fail_label(launch, ((const int64_t *)launch->inputs->data)[first], launch->attributes[0].integer);
}

typedef struct index_conversion {
  const double *reals;
  int64_t *integers;
  atomic_bool refused;
} index_conversion;

static void convert_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  index_conversion *conversion = argument;
  int64_t i = begin;
  for (; i < end && is_whole_index(conversion->reals[i]); i++) conversion->integers[i] = (int64_t)conversion->reals[i];
  if (i < end) atomic_store_explicit(&conversion->refused, true, memory_order_relaxed);
}

static mt_status run_whole_indices(const mt_launch *launch) {
  index_conversion conversion = {launch->inputs->data, launch->outputs->data, false};
  mt_status status = kernel_parallel_for(launch, element_count(launch->outputs), 2 * GRAIN, convert_range, &conversion);
  if (status != MT_OK || !atomic_load_explicit(&conversion.refused, memory_order_relaxed)) return status;
  const double *first = conversion.reals;
  while (is_whole_index(*first)) first++;
  return fail_float_index(launch, *first);
}

/* Does to one element what the op does: a copy or a sum. */
typedef void element_fn(char *to, const char *from);

#define MOVE(size) \
  INLINE void move_##size(char *to, const char *from) { memcpy(to, from, size); }
MOVE(1)
MOVE(2)
MOVE(4)
MOVE(8)
MOVE(16)

INLINE void add_bool(char *to, const char *from) { *to |= *from; }
#define ADD(name, type, parts) \
  INLINE void add_##name(char *to, const char *from) { \
    for (int i = 0; i < (parts); i++) ((type *)to)[i] = (type)(((type *)to)[i] + ((const type *)from)[i]); \
  }
ADD(8, uint8_t, 1)
ADD(16, uint16_t, 1)
ADD(32, uint32_t, 1)
ADD(64, uint64_t, 1)
ADD(float32, float, 1)
ADD(float64, double, 1)
ADD(complex64, float, 2)
ADD(complex128, double, 2)

/* An {outer, n, inner} operand, with its strides in bytes. */
typedef struct grid {
  char *data;
  int64_t strides[3];
} grid;

INLINE grid grid_of(const mt_array *array, int64_t size) {
  return (grid){array->data, {array->strides[0] * size, array->strides[1] * size, array->strides[2] * size}};
}
INLINE char *at(grid g, int64_t o, int64_t j, int64_t i) {
  return g.data + o * g.strides[0] + j * g.strides[1] + i * g.strides[2];
}
INLINE int64_t offset_at(grid positions, int64_t o, int64_t j, int64_t i) {
  return *(const int64_t *)at(positions, o, j, i) - 1;
}

/* The items are the output's elements. */
INLINE void gather(const mt_launch *launch, int64_t begin, int64_t end, int64_t size, element_fn *move) {
  grid x = grid_of(&launch->inputs[0], size), positions = grid_of(&launch->inputs[1], sizeof(int64_t));
  grid out = grid_of(launch->outputs, size);
  int64_t m = launch->outputs->shape[1], inner = launch->outputs->shape[2], left = end - begin;
  int64_t o = begin / inner / m, j = begin / inner % m, i = begin % inner;
  if (inner == 1) {
    for (; left > 0; o++, j = 0) {
      int64_t stop = least_of(m, j + left);
      for (left -= stop - j; j < stop; j++) {
        if (j + AHEAD < stop) __builtin_prefetch(at(x, o, offset_at(positions, o, j + AHEAD, 0), 0));
        move(at(out, o, j, 0), at(x, o, offset_at(positions, o, j, 0), 0));
      }
    }
    return;
  }
  bool whole_rows = positions.strides[2] == 0 && x.strides[2] == size && out.strides[2] == size;
  for (; left > 0; i = 0) {
    int64_t stop = least_of(inner, i + left);
    left -= stop - i;
    if (whole_rows) {
      memcpy(at(out, o, j, i), at(x, o, offset_at(positions, o, j, 0), i), (size_t)((stop - i) * size));
    } else {
      for (; i < stop; i++) move(at(out, o, j, i), at(x, o, offset_at(positions, o, j, i), i));
    }
    if (++j == m) j = 0, o++;
  }
}

/* The items are the lines along the axis, no two of which share an element. */
INLINE void scatter(const mt_launch *launch, int64_t begin, int64_t end, int64_t size, element_fn *apply) {
  grid positions = grid_of(&launch->inputs[0], sizeof(int64_t)), values = grid_of(&launch->inputs[1], size);
  grid out = grid_of(launch->outputs, size);
  int64_t m = launch->inputs[0].shape[1], inner = launch->outputs->shape[2];
  if (inner == 1) {
    for (int64_t o = begin; o < end; o++) {
      FOR_UNTIL_STOPPED(launch, j, 0, m, 1) {
        if (j + AHEAD < m) __builtin_prefetch(at(out, o, offset_at(positions, o, j + AHEAD, 0), 0), 1);
        apply(at(out, o, offset_at(positions, o, j, 0), 0), at(values, o, j, 0));
      }
    }
    return;
  }
  bool whole_rows = positions.strides[2] == 0 && values.strides[2] == size && out.strides[2] == size;
  for (int64_t o = begin / inner; o * inner < end; o++) {
    int64_t first = o * inner < begin ? begin - o * inner : 0, stop = least_of(inner, end - o * inner);
    FOR_UNTIL_STOPPED(launch, j, 0, m, stop - first) {
      if (whole_rows) {
        char *to = at(out, o, offset_at(positions, o, j, 0), 0), *from = at(values, o, j, 0);
#pragma omp simd
        for (int64_t i = first; i < stop; i++) apply(to + i * size, from + i * size);
      } else {
        for (int64_t i = first; i < stop; i++) apply(at(out, o, offset_at(positions, o, j, i), i), at(values, o, j, i));
      }
    }
  }
}

// clang-format off
#define RANGE(loop, element, size) \
  static void loop##_##element(void *launch, int64_t begin, int64_t end, int worker) { \
    (void)worker; \
    loop(launch, begin, end, size, element); \
  }
#define RANGES_BY_SIZE(loop) \
  RANGE(loop, move_1, 1) RANGE(loop, move_2, 2) RANGE(loop, move_4, 4) RANGE(loop, move_8, 8) RANGE(loop, move_16, 16) \
  static mt_range_fn *const loop##_by_size[] = {loop##_move_1, loop##_move_2, loop##_move_4, loop##_move_8, \
                                                loop##_move_16};
RANGES_BY_SIZE(gather)
RANGES_BY_SIZE(scatter)
// clang-format on
RANGE(scatter, add_bool, 1)
RANGE(scatter, add_8, 1)
RANGE(scatter, add_16, 2)
RANGE(scatter, add_32, 4)
RANGE(scatter, add_64, 8)
RANGE(scatter, add_float32, 4)
RANGE(scatter, add_float64, 8)
RANGE(scatter, add_complex64, 8)
RANGE(scatter, add_complex128, 16)

static int size_class(const mt_launch *launch) {
  return __builtin_ctz((unsigned)mt_dtype_size(launch->outputs->dtype));
}

static mt_status run_gather(const mt_launch *launch) {
  return kernel_parallel_for(launch, element_count(launch->outputs), GRAIN, gather_by_size[size_class(launch)],
                             (void *)launch);
}

/* Lines that lie side by side stay together in long stretches, or each thread would touch a sliver of every row. */
static mt_status scatter_lines(const mt_launch *launch, mt_range_fn *range) {
  const int64_t *shape = launch->outputs->shape;
  int64_t grain = GRAIN / launch->inputs[0].shape[1] + least_of(shape[2], 512);
  return kernel_parallel_for(launch, shape[0] * shape[2], grain, range, (void *)launch);
}

static mt_status run_scatter(const mt_launch *launch) {
  return scatter_lines(launch, scatter_by_size[size_class(launch)]);
}

static mt_status run_scatter_sum(const mt_launch *launch) {
  static mt_range_fn *const integers[] = {scatter_add_8, scatter_add_16, scatter_add_32, scatter_add_64};
  switch (launch->outputs->dtype) {
  case MT_BOOL: return scatter_lines(launch, scatter_add_bool);
  case MT_FLOAT32: return scatter_lines(launch, scatter_add_float32);
  case MT_FLOAT64: return scatter_lines(launch, scatter_add_float64);
  case MT_COMPLEX64: return scatter_lines(launch, scatter_add_complex64);
  case MT_COMPLEX128: return scatter_lines(launch, scatter_add_complex128);
  default: return scatter_lines(launch, integers[size_class(launch)]);
  }
}

const mt_kernel indexing_kernels[] = {
    {"check_indices", run_check_indices, MT_ALL_DTYPES, 0, NULL},
    {"check_labels", run_check_labels, MT_ALL_DTYPES, 0, NULL},
    {"whole_indices", run_whole_indices, MT_DTYPE_BIT(MT_FLOAT64), 0, NULL},
    {"gather", run_gather, MT_ALL_DTYPES, MT_KERNEL_STRIDED, NULL},
    {"scatter", run_scatter, MT_ALL_DTYPES, MT_KERNEL_STRIDED, NULL},
    {"scatter_sum", run_scatter_sum, MT_ALL_DTYPES & ~MT_HALVES, MT_KERNEL_STRIDED, NULL},
    {NULL, NULL, 0, 0, NULL},
};
