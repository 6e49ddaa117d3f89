/* The microkernel. It is included with REAL, its DTYPE, VECTOR and ADD_PRODUCT, and NAME(x). */

#define NUMBERS ((int)(VECTOR_BYTES / sizeof(REAL)))
#define PANEL (GEMM_TILE_VECTORS * NUMBERS)

typedef VECTOR NAME(loose) __attribute__((may_alias, aligned(sizeof(REAL))));
#define AT(address) (*(NAME(loose) *)(address))

static void NAME(store_any)(const gemm *g, gemm_block tile, int64_t spacing, const REAL *sums, int64_t stride) {
  const REAL *bias = g->column_bias != NULL ? (const REAL *)g->column_bias + tile.column : NULL;
  const REAL *row_bias = g->row_bias != NULL ? (const REAL *)g->row_bias + tile.row : NULL;
  const REAL sign = g->store == GEMM_SUBTRACT ? -1 : 1;
  const bool adds = g->store != GEMM_SET;
  const int64_t step = g->c_column;
  for (int64_t r = 0; r < tile.rows; r++, sums += stride) {
    REAL *c = (REAL *)g->c + (tile.row + r) * g->c_row + tile.column * step;
    for (int64_t j = 0, at = 0; j < tile.columns; j += spacing, at++) {
      REAL sum = row_bias != NULL ? sums[at] + row_bias[r] : sums[at];
      if (bias != NULL) sum += bias[j];
      c[j * step] = adds ? c[j * step] + sign * sum : sum;
    }
  }
}

#define EACH_ROW UNROLLED for (int r = 0; r < t.rows; r++)
#define EACH_VECTOR UNROLLED for (int v = 0; v < t.vectors; v++)

/* Vector v of a row of the tile. */
INLINE VECTOR NAME(load)(tile_shape t, const REAL *row, int v) {
  if (is_cut_short(t, v)) return (VECTOR)load_first(row + v * NUMBERS, t.last_bytes);
  return AT(row + v * NUMBERS);
}

INLINE VECTOR NAME(load_terms)(tile_shape t, const char *row, int v) {
  if (t.b_dtype != DTYPE) return (VECTOR)load_halves(t.b_dtype, row + v * VECTOR_BYTES / 2);
  if (HAS_MASKED_LOADS) return NAME(load)(t, (const REAL *)row, v);
  return AT(row + v * VECTOR_BYTES);
}

INLINE void NAME(fetch_row)(tile_shape t, const REAL *base, int64_t offset) {
  EACH_VECTOR {
    if (v * VECTOR_BYTES % LINE_BYTES == 0) fetch(base, (offset + v * NUMBERS) * (int64_t)sizeof(REAL));
  }
}

INLINE void NAME(store)(tile_shape t, const gemm *g, int64_t i, int64_t j, VECTOR sums[GEMM_TILE_ROWS][WIDEST_TILE]) {
  if (g->c_column != 1) {
    VECTOR spilled[GEMM_TILE_ROWS][WIDEST_TILE];
    EACH_ROW EACH_VECTOR spilled[r][v] = sums[r][v];
    store_any_tile(g, (gemm_block){i, j, t.rows, least_of(g->n - j, t.vectors * NUMBERS)}, 1, spilled,
                   WIDEST_TILE * NUMBERS);
    return;
  }
  const int64_t c_row = g->c_row;
  REAL *c = (REAL *)g->c + i * c_row + j;
  if (g->row_bias != NULL) {
    EACH_ROW EACH_VECTOR sums[r][v] += ((const REAL *)g->row_bias)[i + r];
  }
  if (g->column_bias != NULL) {
    EACH_VECTOR {
      const VECTOR bias = NAME(load)(t, (const REAL *)g->column_bias + j, v);
      EACH_ROW sums[r][v] += bias;
    }
  }
  if (g->store != GEMM_SET) {
    const VECTOR sign = (REAL)(g->store == GEMM_ADD ? 1 : -1) - (VECTOR){0};
    EACH_ROW EACH_VECTOR sums[r][v] = ADD_PRODUCT(NAME(load)(t, c + r * c_row, v), sign, sums[r][v]);
  }
  EACH_ROW EACH_VECTOR {
    if (!is_cut_short(t, v)) AT(c + r * c_row + v * NUMBERS) = sums[r][v];
  }
  if (!t.is_edge) return;
  floats last[GEMM_TILE_ROWS];
  EACH_ROW last[r] = (floats)sums[r][t.vectors - 1];
  store_last_vectors(t, (char *)(c + (t.vectors - 1) * NUMBERS), c_row * (int64_t)sizeof(REAL), last);
}

INLINE void NAME(multiply_tile)(tile_shape t, const gemm *g, int64_t i, int64_t j, const char *b) {
  const int64_t a_row = g->a.row, a_column = g->a.column, b_row = g->b.row * gemm_element_size(t.b_dtype);
  const REAL *a = (const REAL *)g->a.data + i * a_row;
  if (g->k >= SHORTEST_FETCHING_SUM) {
    const REAL *c = (const REAL *)g->c + i * g->c_row + j * g->c_column;
    EACH_ROW NAME(fetch_row)(t, c, r * g->c_row);
  }
  VECTOR sums[GEMM_TILE_ROWS][WIDEST_TILE];
  EACH_ROW EACH_VECTOR sums[r][v] = (VECTOR){0};
  const bool is_usual = t.rows == GEMM_TILE_ROWS && !t.is_edge;
  const fetching next = is_usual ? share_of_next_block(g, i, j, PANEL) : (fetching){.run = g->k};
  int64_t done = 0;
  do {
    for (int64_t n = 0; n < next.columns; n++) fetch_far(next.first, n * next.column_bytes + done * next.term_bytes);
    _Pragma("GCC unroll 2") for (int64_t q = least_of(next.run, g->k - done); q > 0; q--, a += a_column, b += b_row) {
      VECTOR terms[WIDEST_TILE];
      EACH_VECTOR terms[v] = NAME(load_terms)(t, b, v);
      EACH_ROW EACH_VECTOR sums[r][v] = ADD_PRODUCT(sums[r][v], a[r * a_row] - (VECTOR){0}, terms[v]);
    }
  } while (is_usual && (done += next.run) < g->k);
  NAME(store)(t, g, i, j, sums);
}

/* The next rows of `a` come from memory while these cross `b`, some terms of them with each tile. */
INLINE void NAME(fetch_next_rows)(tile_shape t, const gemm *g, int64_t i, int64_t first, int64_t count) {
  for (int64_t q = first; q < first + count; q += LINE_BYTES / sizeof(REAL)) {
    EACH_ROW fetch(g->a.data, ((i + t.rows + r) * g->a.row + q) * (int64_t)sizeof(REAL));
  }
}

INLINE void NAME(sweep)(tile_shape t, const gemm *g, int64_t top, int64_t bottom, int64_t left, int64_t right) {
  const int64_t width = t.vectors * NUMBERS, step = g->b.panel != 0 ? g->b.panel : width;
  const int64_t size = gemm_element_size(t.b_dtype);
  const char *first = (const char *)g->b.data + (g->b.panel != 0 ? left / PANEL * step : left) * size;
  t.last_bytes = (size_t)(right - left - width + NUMBERS) * sizeof(REAL);
  const bool fetches = t.rows == GEMM_TILE_ROWS && !t.is_edge && has_long_sweeps(g, right - left, width);
  const int64_t share = fetches ? pieces_of(g->k, (right - left) / width) : 0;
  int64_t i = top;
  do {
    const char *b = first;
    for (int64_t j = left;; j += width, b += step * size) {
      if (share > 0) NAME(fetch_next_rows)(t, g, i, (j - left) / width * share, share);
      NAME(multiply_tile)(t, g, i, j, b);
      if (t.is_edge || j + width == right) break;
    }
  } while ((i += t.rows) < bottom);
}

#define DEFINE(rows, vectors, is_edge) \
  static void NAME(sweep_##rows##_##vectors##_##is_edge)(const gemm *g, int64_t top, int64_t bottom, int64_t left, \
                                                         int64_t right) { \
    NAME(sweep)((tile_shape){rows, vectors, is_edge, DTYPE, 0}, g, top, bottom, left, right); \
  }
#define ENTRY(rows, vectors, is_edge) [(rows)-1][(vectors)-1][is_edge] = NAME(sweep_##rows##_##vectors##_##is_edge),
EACH_TILE(DEFINE)
static sweep_fn *const NAME(sweeps)[GEMM_TILE_ROWS][WIDEST_TILE][2] = {EACH_TILE(ENTRY)};

INLINE void NAME(multiply_rows)(const gemm *g, int64_t tallest, int64_t wide_end, int64_t edge_start) {
  const int64_t edge_vectors = (g->n - edge_start + NUMBERS - 1) / NUMBERS;
  for (int64_t top = 0, bottom; top < g->m; top = bottom) {
    /* Several tiles go at once, but so few that their rows of `a` are still in the cache for the edge. */
    const int64_t rest = g->m - top, rows = next_height(rest, tallest);
    bottom = top + rows * greatest_of(least_of(rest / tallest - (rest % tallest != 0), 4), 1);
    sweep_fn *const(*sweeps)[2] = NAME(sweeps)[rows - 1];
    if (wide_end > 0) sweeps[WIDEST_TILE - 1][false](g, top, bottom, 0, wide_end);
    if (edge_start > wide_end) sweeps[GEMM_TILE_VECTORS - 1][false](g, top, bottom, wide_end, edge_start);
    if (edge_vectors > 0) sweeps[edge_vectors - 1][true](g, top, bottom, edge_start, g->n);
  }
}

static void NAME(multiply)(const gemm *g) {
  const int64_t panels_end = g->n - g->n % PANEL;
  const bool in_panels = g->b.panel != 0, is_low = !in_panels && g->m <= WIDEST_TILE_ROWS;
  if (GEMM_TILE_VECTORS == 2 && !in_panels && g->n > PANEL && g->n <= PANEL + NUMBERS) {
    /* Nine rows are quicker as three tiles of one height, which one call makes. */
    NAME(multiply_rows)(g, g->m == 9 ? 3 : TRIPLE_TILE_ROWS, 0, 0);
  } else {
    NAME(multiply_rows)(g, GEMM_TILE_ROWS, is_low ? g->n - g->n % (WIDEST_TILE * NUMBERS) : 0, panels_end);
  }
}

#undef DEFINE
#undef ENTRY
#undef EACH_ROW
#undef EACH_VECTOR
#undef AT
#undef PANEL
#undef NUMBERS
#undef REAL
#undef DTYPE
#undef VECTOR
#undef ADD_PRODUCT
#undef NAME
