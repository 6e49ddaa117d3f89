/* The Euclidean norm and the largest magnitude. Both fold plainly in float64; the few lines whose squares overflow or
 * underflow there are done again with a scale. */
#include "cpu/cpu.h"

#include <math.h>

enum {
  LANES = 32,      /* independent sums along a contiguous line */
  TILE = 256,      /* lines that are folded side by side */
  CHUNK = 1 << 15, /* real parts in a piece of work */
  LEAST_ROWS = 128 /* of a piece, so that the pieces' results are few */
};

typedef struct job {
  const void *in;
  void *out;
  bool single, largest;
  int parts; /* of an element */
  int64_t n, inner;
  int64_t chunk_rows, chunks, tiles;
  double *partials; /* {outer, chunks, inner}, if there are several chunks */
} job;

INLINE double part_at(const void *data, bool single, int64_t at) {
  return single ? ((const float *)data)[at] : ((const double *)data)[at];
}

/* A NaN on either side stays. */
INLINE double merge(bool largest, double a, double b) { return !largest ? a + b : ((b > a) | (b != b)) ? b : a; }
INLINE double fold(bool largest, double total, double x) { return merge(largest, total, largest ? fabs(x) : x * x); }

static double scaled_norm(const job *j, int64_t outer, int64_t column, bool overflowed) {
  double scale = overflowed ? 0x1p-600 : 0x1p600, sum = 0;
  for (int64_t row = 0; row < j->n; row++) {
    const double *element = (const double *)j->in + ((outer * j->n + row) * j->inner + column) * j->parts;
    for (int part = 0; part < j->parts; part++) sum = fold(false, sum, element[part] * scale);
  }
  return sqrt(sum) / scale;
}

INLINE void finish(const job *j, bool single, bool largest, int64_t outer, int64_t column, double total) {
  double norm = largest ? total : sqrt(total);
  if (single) {
    ((float *)j->out)[outer * j->inner + column] = (float)norm;
    return;
  }
  if (!largest && (total < 0x1p-900 || total == INFINITY)) norm = scaled_norm(j, outer, column, total > 1);
  ((double *)j->out)[outer * j->inner + column] = norm;
}

INLINE double fold_line(const void *in, bool single, bool largest, int64_t start, int64_t count) {
  double total = 0;
  int64_t at = 0;
  if (count >= LANES) {
    double totals[LANES] = {0};
    for (; at + LANES <= count; at += LANES) {
#pragma omp simd
      for (int lane = 0; lane < LANES; lane++) {
        totals[lane] = fold(largest, totals[lane], part_at(in, single, start + at + lane));
      }
    }
    for (int lane = 0; lane < LANES; lane++) total = merge(largest, total, totals[lane]);
  }
  for (; at < count; at++) total = fold(largest, total, part_at(in, single, start + at));
  return total;
}

/* The analyzer cannot know that `parts` is 1 or 2, and that `columns` is 1 where `inner` is.
 * NOLINTBEGIN(clang-analyzer-core.*) */
INLINE void fold_piece(const job *j, bool single, bool largest, int64_t outer, int64_t chunk, int64_t tile) {
  int64_t top = chunk * j->chunk_rows, rows = j->n - top < j->chunk_rows ? j->n - top : j->chunk_rows;
  int64_t left = tile * TILE, columns = j->inner - left < TILE ? j->inner - left : TILE;
  int64_t start = ((outer * j->n + top) * j->inner + left) * j->parts, step = j->inner * j->parts;
  double totals[2 * TILE];
  if (j->inner == 1) {
    totals[0] = fold_line(j->in, single, largest, start, rows * j->parts);
  } else {
    for (int64_t i = 0; i < columns * j->parts; i++) totals[i] = 0;
    for (int64_t row = 0; row < rows; row++) {
#pragma omp simd
      for (int64_t i = 0; i < columns * j->parts; i++) {
        totals[i] = fold(largest, totals[i], part_at(j->in, single, start + row * step + i));
      }
    }
    for (int64_t i = 0; j->parts == 2 && i < columns; i++) totals[i] = totals[2 * i] + totals[2 * i + 1];
  }
  for (int64_t i = 0; i < columns; i++) {
    if (j->chunks == 1) {
      finish(j, single, largest, outer, left + i, totals[i]);
    } else {
      j->partials[(outer * j->chunks + chunk) * j->inner + left + i] = totals[i];
    }
  }
}
/* NOLINTEND(clang-analyzer-core.*) */

INLINE void fold_pieces(const job *j, bool single, bool largest, int64_t begin, int64_t end) {
  if (j->inner == 1 && j->chunks == 1) {
    int64_t count = j->n * j->parts;
    for (int64_t line = begin; line < end; line++) {
      finish(j, single, largest, line, 0, fold_line(j->in, single, largest, line * count, count));
    }
    return;
  }
  for (int64_t piece = begin; piece < end; piece++) {
    fold_piece(j, single, largest, piece / j->tiles / j->chunks, piece / j->tiles % j->chunks, piece % j->tiles);
  }
}

static void fold_range(void *argument, int64_t begin, int64_t end, int worker) {
  (void)worker;
  const job j = *(const job *)argument;
  if (j.single) {
    j.largest ? fold_pieces(&j, true, true, begin, end) : fold_pieces(&j, true, false, begin, end);
  } else {
    j.largest ? fold_pieces(&j, false, true, begin, end) : fold_pieces(&j, false, false, begin, end);
  }
}

static mt_status run_norm(const mt_launch *launch, bool largest) {
  const mt_array *in = &launch->inputs[0];
  int64_t outer = in->shape[0];
  job j = {.in = in->data,
           .out = launch->outputs[0].data,
           .single = launch->outputs[0].dtype == MT_FLOAT32,
           .largest = largest,
           .parts = in->dtype == launch->outputs[0].dtype ? 1 : 2,
           .n = in->shape[1],
           .inner = in->shape[2],
           .chunk_rows = in->shape[1],
           .chunks = 1,
           .tiles = (in->shape[2] + TILE - 1) / TILE};
  int64_t width = (j.inner < TILE ? j.inner : TILE) * j.parts;
  if (j.n * width > CHUNK && j.n > LEAST_ROWS) {
    j.chunk_rows = CHUNK / width > LEAST_ROWS ? CHUNK / width : LEAST_ROWS;
    j.chunks = (j.n + j.chunk_rows - 1) / j.chunk_rows;
    j.partials = kernel_scratch(launch, (size_t)(outer * j.chunks * j.inner) * sizeof(double));
    if (j.partials == NULL) return MT_ERROR_MEMORY;
  }
  int64_t grain = CHUNK / (j.chunk_rows * width) + 1;
  mt_status status = kernel_parallel_for(launch, outer * j.chunks * j.tiles, grain, fold_range, &j);
  if (status != MT_OK || j.chunks == 1) return status;

  for (int64_t o = 0; o < outer; o++) {
    double *totals = j.partials + o * j.chunks * j.inner;
    for (int64_t chunk = 1; chunk < j.chunks; chunk++) {
      for (int64_t i = 0; i < j.inner; i++) totals[i] = merge(largest, totals[i], totals[chunk * j.inner + i]);
    }
    for (int64_t i = 0; i < j.inner; i++) finish(&j, j.single, largest, o, i, totals[i]);
  }
  return MT_OK;
}

static mt_status run_euclidean_norm(const mt_launch *launch) { return run_norm(launch, false); }
static mt_status run_largest_magnitude(const mt_launch *launch) { return run_norm(launch, true); }

const mt_kernel ISA_NAME(norm_kernels)[] = {
    {.op = "euclidean_norm", .run = run_euclidean_norm, .dtypes = MT_INEXACTS & ~MT_HALVES},
    {.op = "largest_magnitude", .run = run_largest_magnitude, .dtypes = MT_FLOATS & ~MT_HALVES},
    {.op = NULL},
};
