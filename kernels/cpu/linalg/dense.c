/* The workspace for one matrix, and the steps that its fast and careful paths share. */
#include "cpu/linalg/dense.h"

static int64_t round_up(int64_t size, int64_t unit) { return (size + unit - 1) / unit * unit; }

/* Rows that lie a multiple of 512 bytes apart would compete for a few sets of the cache. */
static int64_t padded_stride(int64_t doubles) {
  int64_t stride = round_up(doubles, ROW_PADDING) + ROW_PADDING;
  return stride % 64 == 0 ? stride + ROW_PADDING : stride;
}

/* Lays the arrays out from `memory`, unless that is NULL, and returns how many doubles they take. */
static int64_t lay_out(dense *w, double *memory) {
  int64_t x = w->rows * w->lu_stride, norms = x + (w->rows + 1) * w->x_stride, reciprocals = norms + w->lu_stride;
  int64_t order = reciprocals + w->lu_stride, pivots = order + w->lu_stride, panel = pivots + w->lu_stride;
  if (memory != NULL) {
    w->lu = memory, w->x = memory + x, w->norms = memory + norms, w->reciprocals = memory + reciprocals;
    w->order = (int64_t *)(memory + order), w->pivots = (int32_t *)(memory + pivots), w->panel = memory + panel;
  }
  return panel + (w->methods == &large_methods ? w->lu_stride * MAX_BLOCK : 0);
}

mt_status dense_allocate(dense *w, const matrix_job *job, const dense_methods *methods, int64_t columns, int copies) {
  *w = (dense){.methods = methods, .parts = job->is_complex ? 2 : 1, .n = job->n, .launch = job->launch};
  w->rows = round_up(job->n, TILE_ROWS);
  w->lu_stride = padded_stride(w->rows * w->parts);
  w->x_stride = columns > 0 ? padded_stride(columns * w->parts) : 0;
  double *memory = kernel_scratch(job->launch, (size_t)lay_out(w, NULL) * (size_t)copies * sizeof(double));
  lay_out(w, memory);
  return memory != NULL ? MT_OK : MT_ERROR_MEMORY;
}

dense dense_copy(const dense *first, int index) {
  dense w = *first;
  lay_out(&w, first->lu + lay_out(&w, NULL) * index);
  return w;
}

void dense_pad(const dense *w) {
  int64_t used = w->n * w->parts;
  for (int64_t i = 0; i < w->n; i++) {
    double *end = w->lu + (i + 1) * w->lu_stride;
    /* Stores of a fixed size are quicker than a call of memset. */
    for (double *pad = end - (w->lu_stride - used); pad < end - ROW_PADDING; pad += ROW_PADDING) {
      memset(pad, 0, ROW_PADDING * sizeof(double));
    }
    memset(end - ROW_PADDING, 0, ROW_PADDING * sizeof(double));
  }
  for (int64_t i = w->n; i < w->rows; i++) {
    memset(w->lu + i * w->lu_stride, 0, (size_t)w->lu_stride * sizeof(double));
    w->lu[i * w->lu_stride + i * w->parts] = 1;
  }
}

void dense_clear_x(const dense *w) { memset(w->x, 0, (size_t)((w->rows + 1) * w->x_stride) * sizeof(double)); }

bool dense_factor(dense *w) {
  w->methods->factor(w);
  bool odd = false;
  for (int64_t i = 0; i < w->n; i++) w->order[i] = i;
  for (int64_t i = 0; i < w->n && w->status == MT_OK; i++) {
    /* Among NaNs a pivot may come from anywhere, even the padding. */
    int64_t other = w->pivots[i] >= i && w->pivots[i] < w->n ? w->pivots[i] : i, row = w->order[other];
    w->order[other] = w->order[i], w->order[i] = row;
    odd = odd != (other != i);
  }
  return odd;
}

void dense_solve(dense *w, int64_t columns) {
  w->methods->substitute(w, (triangle){.lower = true, .unit_diagonal = true}, columns);
  w->methods->substitute(w, (triangle){.lower = false}, columns);
}

void dense_invert(dense *w) {
  dense_clear_x(w);
  for (int64_t i = 0; i < w->n; i++) w->x[i * w->x_stride + i * w->parts] = 1;
  w->methods->substitute(w, (triangle){.lower = true, .unit_diagonal = true, .of_identity = true}, w->n);
  w->methods->substitute(w, (triangle){.lower = false}, w->n);
}
