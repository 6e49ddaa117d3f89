/* eye, arange, linspace and the triangles. */
#include "cpu/creation.h"

#include "scalar/half.h"
#include "scalar/spacing.h"

#include <string.h>

#define GRAIN_BYTES (INT64_C(1) << 19)

#define STORE(type, value) \
  _Pragma("omp simd") for (int64_t i = 0; i < count; i++)((type *)out->data)[first + i] = (type)(value)
#define STORE_COMPLEX(type) \
  for (int64_t i = 0; i < count; i++) { \
    ((type *)out->data)[2 * (first + i)] = (type)values[i]; \
    ((type *)out->data)[2 * (first + i) + 1] = 0; \
  }

void store_reals(const mt_array *out, int64_t first, const double *values, int64_t count) {
  switch (out->dtype) {
  case MT_FLOAT16: STORE(uint16_t, float16_from_double(values[i])); break;
  case MT_BFLOAT16: STORE(uint16_t, bfloat16_from_double(values[i])); break;
  case MT_FLOAT32: STORE(float, values[i]); break;
  case MT_COMPLEX64: STORE_COMPLEX(float) break;
  case MT_COMPLEX128: STORE_COMPLEX(double) break;
  default: STORE(double, values[i]);
  }
}

void store_integers(const mt_array *out, int64_t first, const uint64_t *values, int64_t count) {
  switch (mt_dtype_size(out->dtype)) {
  case 1: STORE(uint8_t, values[i]); break;
  case 2: STORE(uint16_t, values[i]); break;
  case 4: STORE(uint32_t, values[i]); break;
  default: STORE(uint64_t, values[i]);
  }
}

static int64_t rows_per_range(const mt_array *out) {
  return 1 + GRAIN_BYTES / (out->shape[out->ndim - 1] * (int64_t)mt_dtype_size(out->dtype));
}

static void eye_rows(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  const mt_array *out = launch->outputs;
  int64_t columns = out->shape[1], k = launch->attributes[0].integer, size = (int64_t)mt_dtype_size(out->dtype);
  memset((char *)out->data + begin * columns * size, 0, (size_t)((end - begin) * columns * size));
  for (int64_t row = greatest_of(begin, -k); row < end && row < columns - k; row++) {
    if (!is_inexact(out->dtype)) {
      store_integers(out, row * columns + row + k, &(uint64_t){1}, 1);
    } else {
      store_reals(out, row * columns + row + k, &(double){1}, 1);
    }
  }
}

static mt_status run_eye(const mt_launch *launch) {
  const mt_array *out = launch->outputs;
  return kernel_parallel_for(launch, out->shape[0], rows_per_range(out), eye_rows, (void *)launch);
}

/* These two write 64-bit elements where they belong, and others by way of a run on the stack. */
static void arange_integers(const mt_launch *launch, int64_t first, int count) {
  const mt_array *out = launch->outputs;
  uint64_t run[CREATION_RUN], *values = mt_dtype_size(out->dtype) == 8 ? (uint64_t *)out->data + first : run;
  uint64_t step = (uint64_t)launch->attributes[1].integer;
  uint64_t value = (uint64_t)launch->attributes[0].integer + (uint64_t)first * step;
#pragma omp simd linear(value : step)
  for (int i = 0; i < count; i++) {
    values[i] = value;
    value += step;
  }
  if (values == run) store_integers(out, first, run, count);
}

static void arange_reals(const mt_launch *launch, int64_t first, int count) {
  const mt_array *out = launch->outputs;
  double run[CREATION_RUN], *values = out->dtype == MT_FLOAT64 ? (double *)out->data + first : run;
  real_spacing spacing = spacing_by_step(launch->attributes[0].real, launch->attributes[1].real, out->shape[0]);
#pragma omp simd
  for (int i = 0; i < count; i++) values[i] = real_point(spacing, (double)first + i);
  if (values == run) store_reals(out, first, run, count);
}

static void arange_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  for (int64_t first = begin; first < end; first += CREATION_RUN) {
    int count = (int)least_of(end - first, CREATION_RUN);
    (is_inexact(launch->outputs->dtype) ? arange_reals : arange_integers)(launch, first, count);
  }
}

static mt_status run_arange(const mt_launch *launch) {
  return kernel_parallel_for(launch, launch->outputs->shape[0], GRAIN_BYTES / 8, arange_range, (void *)launch);
}

static spacing_end end_of(const mt_array *end) {
  uint64_t bits;
  memcpy(&bits, end->data, sizeof bits);
  return spacing_end_of(bits, end->dtype == MT_FLOAT64, end->dtype == MT_INT64);
}

static void linspace_integers(const mt_launch *launch, int64_t first, int count) {
  uint64_t run[CREATION_RUN];
  spacing_end start = end_of(&launch->inputs[0]), stop = end_of(&launch->inputs[1]);
  for (int i = 0; i < count; i++)
    run[i] = (uint64_t)integer_point(start, stop, launch->attributes[0].integer, first + i);
  store_integers(launch->outputs, first, run, count);
}

/* The real or the imaginary parts of some points. The ends are exactly those given. */
static void linspace_parts(const mt_launch *launch, int part, int64_t first, int count, double *values) {
  double start = ((const double *)launch->inputs[0].data)[part], stop = ((const double *)launch->inputs[1].data)[part];
  int64_t steps = launch->attributes[0].integer;
  real_spacing spacing = spacing_between(start, stop, steps);
#pragma omp simd
  for (int i = 0; i < count; i++) values[i] = real_point(spacing, (double)first + i);
  if (first == 0) values[0] = start;
  if (first + count - 1 == steps) values[count - 1] = stop;
}

static void linspace_inexact(const mt_launch *launch, int64_t first, int count) {
  const mt_array *out = launch->outputs;
  double run[CREATION_RUN], *values = out->dtype == MT_FLOAT64 ? (double *)out->data + first : run;
  linspace_parts(launch, 0, first, count, values);
  if (values == run) store_reals(out, first, run, count);
  if (!is_complex(out->dtype)) return;
  linspace_parts(launch, 1, first, count, run);
  for (int i = 0; i < count; i++) write_part(out->data, is_single(out->dtype), 2 * (first + i) + 1, run[i]);
}

static void linspace_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  for (int64_t first = begin; first < end; first += CREATION_RUN) {
    int count = (int)least_of(end - first, CREATION_RUN);
    (is_inexact(launch->dtype) ? linspace_inexact : linspace_integers)(launch, first, count);
  }
}

static mt_status run_spaced_points(const mt_launch *launch) {
  const mt_attribute *given = launch->attributes;
  int64_t count = launch->outputs->shape[0];
  if (!is_inexact(launch->dtype) &&
      !integer_points_fit(end_of(&launch->inputs[0]), end_of(&launch->inputs[1]), given[0].integer, count,
                          given[1].integer, (uint64_t)given[2].integer)) {
    return kernel_fail(launch, MT_ERROR_DATA, POINTS_DO_NOT_FIT);
  }
  return kernel_parallel_for(launch, count, GRAIN_BYTES / 8, linspace_range, (void *)launch);
}

static void triangle_rows(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const mt_launch *launch = argument;
  const mt_array *out = launch->outputs;
  bool upper = *(const bool *)launch->kernel_data;
  int64_t rows = out->shape[1], columns = out->shape[2], size = (int64_t)mt_dtype_size(out->dtype);
  int64_t width = columns * size, shift = launch->attributes[0].integer + (upper ? 0 : 1);
  for (int64_t item = begin, row = begin % rows; item < end; item++, row = row + 1 < rows ? row + 1 : 0) {
    int64_t cut = row + shift < 0 ? 0 : row + shift > columns ? width : (row + shift) * size;
    int64_t kept = upper ? cut : 0, kept_bytes = upper ? width - cut : cut;
    char *to = (char *)out->data + item * width;
    memcpy(to + kept, (const char *)launch->inputs->data + item * width + kept, (size_t)kept_bytes);
    memset(to + (upper ? 0 : cut), 0, (size_t)(width - kept_bytes));
  }
}

static mt_status run_triangle(const mt_launch *launch) {
  const mt_array *out = launch->outputs;
  return kernel_parallel_for(launch, out->shape[0] * out->shape[1], rows_per_range(out), triangle_rows, (void *)launch);
}

static const bool lower = false, upper = true;

const mt_kernel creation_kernels[] = {
    {"eye", run_eye, MT_ALL_DTYPES, 0, NULL},
    {"arange", run_arange, MT_NUMBERS, 0, NULL},
    {"spaced_points", run_spaced_points, MT_NUMBERS, 0, NULL},
    {"tril", run_triangle, MT_ALL_DTYPES, 0, &lower},
    {"triu", run_triangle, MT_ALL_DTYPES, 0, &upper},
    {NULL, NULL, 0, 0, NULL},
};
