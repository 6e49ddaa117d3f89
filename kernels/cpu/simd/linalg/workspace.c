/* Moves matrices into and out of the workspace of linalg/dense.h, and measures them there. */
#include "cpu/simd/linalg/workspace.h"

#define LONGEST_COPY ((int64_t)1 << 17)

/* The last two vectors may overlap those before, which saves a loop over the remainder. */
INLINE void copy_doubles(double *to, const double *from, int64_t count) {
  if (count < 2 * LANES) {
    for (int64_t j = 0; j < count; j++) to[j] = from[j];
    return;
  }
  for (int64_t j = 0; j < count - 2 * LANES; j += 2 * LANES) {
    store_doubles(to + j, load_doubles(from + j));
    store_doubles(to + j + LANES, load_doubles(from + j + LANES));
  }
  store_doubles(to + count - 2 * LANES, load_doubles(from + count - 2 * LANES));
  store_doubles(to + count - LANES, load_doubles(from + count - LANES));
}

INLINE void copy_in_as(matrix_view view, int dtype, const dense *w, const int64_t *order, int64_t columns, double *to,
                       int64_t stride) {
  int parts = parts_of(dtype);
  view.dtype = dtype, view.hermitian = false;
  for (int64_t i = 0; i < w->n && !dense_should_stop(w, columns); i++, to += stride) {
    int64_t row = order != NULL ? order[i] : i, numbers = columns * parts, start = row * view.row_stride * parts;
    if (view.column_stride == 1 && (dtype == MT_FLOAT64 || dtype == MT_COMPLEX128)) {
      copy_doubles(to, (const double *)view.data + start, numbers);
    } else if (view.column_stride == 1 && is_single(dtype)) {
#pragma omp simd
      for (int64_t j = 0; j < numbers; j++) to[j] = ((const float *)view.data)[start + j];
    } else {
      for (int64_t j = 0; j < columns; j++) {
        double im;
        view_read(view, row, j, &to[j * parts], &im);
        if (parts == 2) to[j * parts + 1] = im;
      }
    }
  }
}

void copy_in(matrix_view view, const dense *w, const int64_t *order, int64_t columns, double *to, int64_t stride) {
  if (view.dtype == MT_FLOAT64) {
    copy_in_as(view, MT_FLOAT64, w, order, columns, to, stride);
  } else {
    copy_in_as(view, view.dtype, w, order, columns, to, stride);
  }
}

INLINE void copy_out_as(matrix_view view, int dtype, const dense *w, const int32_t *sources, int64_t columns,
                        const double *from, int64_t stride) {
  int parts = parts_of(dtype);
  int64_t in_vectors = parts == 1 && view.column_stride == 1 ? columns / LANES * LANES : 0;
  view.dtype = dtype;
  for (int64_t i = 0, n = w->n; i < n && !dense_should_stop(w, columns); i++, from += stride) {
    for (int64_t j = 0; j < in_vectors; j += LANES) {
      doubles v = load_doubles(from + j);
      if (sources != NULL) {
        UNROLLED for (int lane = 0; lane < LANES; lane++) v[lane] = from[sources[j + lane]];
      }
      float_lanes narrow = __builtin_convertvector(v, float_lanes);
      if (dtype == MT_FLOAT32) memcpy((float *)view.data + i * view.row_stride + j, &narrow, sizeof narrow);
      if (dtype == MT_FLOAT64) store_doubles((double *)view.data + i * view.row_stride + j, v);
    }
    for (int64_t j = in_vectors; j < columns; j++) {
      const double *element = from + (sources != NULL ? sources[j] : j) * parts;
      view_write(view, i, j, element[0], element[parts - 1]);
    }
  }
}

static matrix_view from_column(matrix_view view, int64_t column) {
  view.data = (char *)view.data + column * view.column_stride * (int64_t)mt_dtype_size((mt_dtype)view.dtype);
  return view;
}

void copy_out(matrix_view view, const dense *w, const int32_t *sources, int64_t columns, const double *from,
              int64_t stride) {
  /* Writing even one row of millions of solutions to new pages would keep an interrupt waiting. */
  for (; columns > LONGEST_COPY && sources == NULL; columns -= LONGEST_COPY, from += LONGEST_COPY * w->parts) {
    copy_out(view, w, NULL, LONGEST_COPY, from, stride);
    view = from_column(view, LONGEST_COPY);
  }
  switch (view.dtype) {
  case MT_FLOAT32: copy_out_as(view, MT_FLOAT32, w, sources, columns, from, stride); break;
  case MT_FLOAT64: copy_out_as(view, MT_FLOAT64, w, sources, columns, from, stride); break;
  case MT_COMPLEX64: copy_out_as(view, MT_COMPLEX64, w, sources, columns, from, stride); break;
  default: copy_out_as(view, MT_COMPLEX128, w, sources, columns, from, stride); break;
  }
}

/* Sums the squares, or else the magnitudes, down the first n rows. It reads up to a vector beyond `count`. */
INLINE void sum_columns(const dense *w, const double *from, int64_t stride, int64_t count, bool squares, double *sums) {
  for (int64_t j = 0; j < count; j += LANES) store_doubles(sums + j, splat(0));

  for (int64_t i = 0; i < w->rows && !dense_should_stop(w, count); i += TILE_ROWS) {
    for (int64_t j = 0; j < count; j += LANES) {
      doubles sum = load_doubles(sums + j);
      UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        doubles v = load_doubles(from + (i + r) * stride + j);
        sum = squares ? add_product(sum, v, v) : sum + magnitudes(v);
      }
      store_doubles(sums + j, sum);
    }
  }
}

const double *sizes_of_sides(const dense *w, int64_t count) {
  double *sums = w->x + w->rows * w->x_stride;
  sum_columns(w, w->x, w->x_stride, count * w->parts, false, sums);
  join_parts(w, count, sums);
  return sums;
}

void measure_matrix(const dense *w) {
  sum_columns(w, w->lu, w->lu_stride, w->n * w->parts, true, w->norms);
  join_parts(w, w->n, w->norms);
}

typedef struct loading {
  const dense *w;
  matrix_view a;
} loading;

static void load_columns(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const dense *w = ((const loading *)argument)->w;
  matrix_view a = from_column(((const loading *)argument)->a, begin);
  double *to = w->lu + begin * w->parts;
  copy_in(a, w, NULL, end - begin, to, w->lu_stride);
  sum_columns(w, to, w->lu_stride, (end - begin) * w->parts, true, w->norms + begin * w->parts);
}

/* What dense_pad and load_columns do, in one pass, for float64 rows of whole vectors and tiles. */
static void load_whole_rows(const dense *w, matrix_view a) {
  const int64_t n = w->n, stride = w->lu_stride;
  const double *from = a.data;
  double *to = w->lu, *norms = w->norms;
  for (int64_t i = 0; i < n; i += TILE_ROWS, from += TILE_ROWS * a.row_stride, to += TILE_ROWS * stride) {
    for (int64_t j = 0; j < n; j += LANES) {
      doubles sum = i == 0 ? splat(0) : load_doubles(norms + j);
      UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        doubles v = load_doubles(from + r * a.row_stride + j);
        store_doubles(to + r * stride + j, v);
        sum = add_product(sum, v, v);
      }
      store_doubles(norms + j, sum);
    }
    for (int64_t j = n; j < stride; j += LANES) {
      UNROLLED for (int r = 0; r < TILE_ROWS; r++) store_doubles(to + r * stride + j, splat(0));
    }
  }
}

void load_matrix(const matrix_job *job, dense *w, int64_t index) {
  loading task = {w, matrix_at(&job->a, index)};
  w->shift = 0, w->shuffled = false;
  bool has_whole_rows = task.a.column_stride == 1 && w->n % LANES == 0 && w->n == w->rows;
  if (task.a.dtype == MT_FLOAT64 && has_whole_rows && w->n <= MAX_TILED_ORDER) {
    load_whole_rows(w, task.a);
    return;
  }
  dense_pad(w);
  if (w->methods == &large_methods && !w->in_task && w->status == MT_OK) {
    w->status = kernel_parallel_for(w->launch, w->n, MAX_BLOCK, load_columns, &task);
  } else {
    load_columns(&task, 0, w->n, 0);
  }
  join_parts(w, w->n, w->norms);
}
