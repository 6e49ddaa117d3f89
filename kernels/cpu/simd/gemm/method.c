/* Chooses the method of a product, by its shapes and strides. */
#include "cpu/simd/gemm/parts.h"

/* With more rows, packing `b` pays. */
#define MAX_FEW_ROWS 12
/* A smaller `b` is likely to be in the second-level cache, where the order of reading matters little. */
#define MIN_STREAMED_BYTES ((int64_t)512 << 10)

static gemm transposed(const gemm *g) {
  gemm t = *g;
  t.m = g->n, t.n = g->m;
  t.a = gemm_transposed(g->b), t.b = gemm_transposed(g->a);
  t.c_row = g->c_column, t.c_column = g->m == 1 ? 1 : g->c_row;
  t.row_bias = g->column_bias, t.column_bias = g->row_bias;
  return t;
}

static gemm_method method_for(const gemm *g) {
  if (g->k > LONGEST_FEW_ROW_SUM || g->b.panel != 0) return GEMM_BLOCKS;
  if (g->m <= most_dot_rows(&g->b, g->dtype, g->k)) return GEMM_DOTS;
  const int64_t row_bytes = g->n * gemm_element_size(g->dtype);
  bool has_long_rows = g->b.gather == NULL && g->b.column == 1 && g->c_column == 1 && row_bytes >= 512;
  bool is_streamed = has_long_rows && least_of(row_bytes, MIN_STREAMED_BYTES + 1) * g->k > MIN_STREAMED_BYTES;
  return g->m <= MAX_FEW_ROWS && is_streamed ? GEMM_FEW_ROWS : GEMM_BLOCKS;
}

/* For a `c` whose rows have gaps, or are shorter than a vector. */
static bool transpose_is_better(const gemm *g, const gemm *t) {
  if (g->n >= g->m || t->method != GEMM_DOTS) return t->c_column == 1 && (g->n < g->m || g->c_column != 1);
  /* A row of a tile takes a step for each term, however few lanes it fills. Each dot product takes a step for each
   * vector of terms, and several to add up its lanes and store the sum. */
  const int64_t vectors = pieces_of(g->k * gemm_element_size(g->dtype), VECTOR_BYTES);
  return g->c_column != 1 || g->n * (vectors + (t->c_column == 1 ? 3 : 6)) <= g->k;
}

bool settle_method(gemm *g) {
  if (g->c_column == 0) g->c_column = 1;
  if (g->method != GEMM_CHOOSE) return false;
  bool fills_vectors = g->c_column == 1 && g->n * gemm_element_size(g->dtype) >= VECTOR_BYTES;
  if (!fills_vectors && g->b.panel == 0) {
    gemm t = transposed(g);
    t.method = method_for(&t);
    if (transpose_is_better(g, &t)) {
      *g = t;
      return true;
    }
  }
  g->method = method_for(g);
  return false;
}
