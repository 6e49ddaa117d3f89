/* Products of a few rows with columns that are read where they lie, as a layer's weights are. Each element of `c` is a
 * dot product along the lanes of a vector, which are added up at the end. */
#include "cpu/simd/gemm/lanes.h"
#include "cpu/simd/gemm/parts.h"
#include "cpu/simd/gemm/quantized.h"

#define COLUMNS 4
/* A tile whose columns lie apart has a slower store, which pays only with so many terms for each of its rows, and so
 * large a `b`. */
#define MIN_TERMS_APART 256
#define MIN_ELEMENTS_APART (1 << 15)

/* What the tiles of a product have in common. */
typedef struct tiling {
  int64_t spacing;       /* between a tile's columns */
  int64_t fetching_step; /* how many bytes further on floats are fetched with each vector */
  /* Columns with no gaps between them can be fetched as one, from the first, which takes fewer instructions. */
  bool fetches_one_run;
} tiling;

/* How `b` is stored. The sums are float64 for the first, and float32 for the others. */
typedef enum format { FLOAT64, FLOAT32, FLOAT16, BFLOAT16, BITS_8, BITS_4, FORMAT_COUNT } format;

/* Vectors of either dtype are held as `floats`. */
typedef floats tile_sums[DOT_TILE_ROWS][COLUMNS];

#define EACH_ROW UNROLLED for (int r = 0; r < rows; r++)
#define EACH_COLUMN UNROLLED for (int c = 0; c < COLUMNS; c++)

INLINE floats add_term(format f, floats sum, floats x, floats y) {
  return f == FLOAT64 ? (floats)add_product((doubles)sum, (doubles)x, (doubles)y) : add_float_product(sum, x, y);
}

/* Keeps a loaded vector in its register. The compiler would load it again for each use. */
INLINE floats held(floats v) {
#if defined(__x86_64__) && (VECTOR_BYTES < 64 || defined(__AVX512F__))
  __asm__("" : "+v"(v));
#endif
  return v;
}

/* Each column is fetched from `fetched` bytes beyond its start. */
INLINE void add_floats(format f, int rows, const gemm *g, const tiling *t, int64_t i, int64_t fetched,
                       const int64_t columns[COLUMNS], tile_sums sums) {
  const int64_t size = f == FLOAT64 ? 8 : 4, b_size = f > FLOAT32 ? 2 : size, lanes = VECTOR_BYTES / size;
  const int64_t k = g->k, a_row = g->a.row * size, fetching_step = t->fetching_step;
  const mt_dtype half = f == FLOAT16 ? MT_FLOAT16 : MT_BFLOAT16;
  const char *a = (const char *)g->a.data + i * a_row, *b[COLUMNS];
  EACH_COLUMN b[c] = (const char *)g->b.data + columns[c] * g->b.column * b_size;
  const bool fetches_each_column = rows == 1 || !t->fetches_one_run;
  floats x[DOT_TILE_ROWS];
  int64_t q = 0;
  for (; q + lanes <= k; q += lanes, fetched += fetching_step) {
    EACH_ROW x[r] = held(load_floats(a + r * a_row + q * size));
    fetch(b[0], fetched);
    if (__builtin_expect(fetches_each_column, false)) {
      UNROLLED for (int c = 1; c < COLUMNS; c++) fetch(b[c], fetched);
    }
    EACH_COLUMN {
      floats y = held(f > FLOAT32 ? load_halves(half, b[c] + q * b_size) : load_floats(b[c] + q * b_size));
      EACH_ROW sums[r][c] = add_term(f, sums[r][c], x[r], y);
    }
  }
  if (q == k) return;
  const size_t bytes = (size_t)((k - q) * size);
  EACH_ROW x[r] = load_first(a + r * a_row + q * size, bytes);
  EACH_COLUMN {
    floats y = f > FLOAT32 ? load_first_halves(half, b[c] + q * b_size, k - q) : load_first(b[c] + q * b_size, bytes);
    EACH_ROW sums[r][c] = add_term(f, sums[r][c], x[r], y);
  }
}

/* Short rows of codes are fetched several tiles ahead, so that memory has the time to deliver them. */
#define MIN_BYTES_AHEAD 6144

INLINE void add_quantized(int bits, int64_t size, int rows, const gemm *g, const tiling *t, int64_t i,
                          const int64_t columns[COLUMNS], tile_sums sums) {
  const quantized_matrix *w = g->b.data;
  const int64_t bytes = size * bits / 8, a_row = g->a.row;
  const int64_t ahead = t->spacing > 1 ? STREAM_BYTES_AHEAD : greatest_of(COLUMNS * w->codes_row, MIN_BYTES_AHEAD);
  const float *a = (const float *)g->a.data + i * a_row;
  const int8_t *codes[COLUMNS];
  const uint16_t *scales[COLUMNS];
  EACH_COLUMN {
    int64_t row = g->b.first_row + columns[c];
    codes[c] = w->codes + row * w->codes_row, scales[c] = w->scales + row * w->scales_row;
    fetch(scales[c], ahead / 8);
  }
  for (int64_t group = 0, at = 0; group * size < g->k; group++, a += size) {
    EACH_COLUMN fetch(codes[c] + at, ahead);
    floats scale[COLUMNS];
    EACH_COLUMN scale[c] = spread_bfloat16(scales[c] + group);
    _Pragma("GCC unroll 2") for (int64_t j = 0; j < bytes; j += FLOAT_LANES, at += FLOAT_LANES) {
      EACH_COLUMN {
        int_lanes loaded = load_bytes(codes[c] + at);
        UNROLLED for (int half = 0; half < 8 / bits; half++) {
          floats y = dequantized(loaded, bits, half, scale[c]);
          EACH_ROW sums[r][c] = add_float_product(sums[r][c], load_floats(a + r * a_row + half * bytes + j), y);
        }
      }
    }
  }
}

INLINE quarter quarter_of(floats v, int index) {
  return (quarter){v[4 * index], v[4 * index + 1], v[4 * index + 2], v[4 * index + 3]};
}

typedef double double_quarter __attribute__((vector_size(QUARTER_BYTES)));

INLINE quarter add_two(format f, quarter x, quarter y) {
  if (f == FLOAT64) return (quarter)((double_quarter)x + (double_quarter)y);
  return x + y;
}

INLINE quarter add_quarters(format f, floats v) {
  quarter sum = quarter_of(v, 0);
  UNROLLED for (int i = 1; i < VECTOR_BYTES / QUARTER_BYTES; i++) sum = add_two(f, sum, quarter_of(v, i));
  return sum;
}

/* Writes the sum of each of four vectors' lanes. */
INLINE void add_lanes(format f, const floats v[COLUMNS], quarter *totals) {
  if (f == FLOAT64) {
    UNROLLED for (int c = 0; c < COLUMNS; c += 2) {
      doubles sum = (doubles)INTERLEAVE(LOW_PAIRS, v[c], v[c + 1]) + (doubles)INTERLEAVE(HIGH_PAIRS, v[c], v[c + 1]);
      totals[c / 2] = add_quarters(f, (floats)sum);
    }
    return;
  }
  floats first = INTERLEAVE(LOW_SINGLES, v[0], v[1]) + INTERLEAVE(HIGH_SINGLES, v[0], v[1]);
  floats second = INTERLEAVE(LOW_SINGLES, v[2], v[3]) + INTERLEAVE(HIGH_SINGLES, v[2], v[3]);
  totals[0] = add_quarters(f, INTERLEAVE(LOW_PAIRS, first, second) + INTERLEAVE(HIGH_PAIRS, first, second));
}

INLINE void multiply_tile(format f, int rows, const gemm *g, const tiling *t, int64_t i, int64_t j, int64_t fetched) {
  /* Beyond the last column, that one is done again and not stored. */
  int64_t columns[COLUMNS];
  EACH_COLUMN columns[c] = least_of(j + c * t->spacing, g->n - 1);
  tile_sums sums;
  EACH_ROW EACH_COLUMN sums[r][c] = (floats){0};
  if (f < BITS_8) {
    add_floats(f, rows, g, t, i, fetched, columns, sums);
  } else {
    /* One row, as for a language model's new token, has so little work in a group that the loop over it would count. */
    const int64_t group_size = ((const quantized_matrix *)g->b.data)->group_size;
    if (rows == 1 && group_size == QUANTIZED_RUN) {
      add_quantized(f == BITS_8 ? 8 : 4, QUANTIZED_RUN, rows, g, t, i, columns, sums);
    } else {
      add_quantized(f == BITS_8 ? 8 : 4, group_size, rows, g, t, i, columns, sums);
    }
  }
  const int size = f == FLOAT64 ? 8 : 4, quarters = COLUMNS * size / QUARTER_BYTES;
  quarter totals[DOT_TILE_ROWS][2];
  EACH_ROW add_lanes(f, sums[r], totals[r]);
  if (t->spacing > 1 || j + COLUMNS > g->n || g->c_column != 1 || g->store != GEMM_SET || g->row_bias != NULL) {
    const gemm_block tile = {i, j, rows, least_of(g->n - j, COLUMNS * t->spacing)};
    store_any_tile(g, tile, t->spacing, totals, (int64_t)sizeof *totals / size);
    return;
  }
  const quarter *bias = g->column_bias;
  char *to = (char *)g->c + (i * g->c_row + j) * size;
  const int64_t c_row = g->c_row * size;
  EACH_ROW UNROLLED for (int v = 0; v < quarters; v++) {
    ((quarter *)(to + r * c_row))[v] =
        bias ? add_two(f, totals[r][v], bias[j * size / QUARTER_BYTES + v]) : totals[r][v];
  }
}

typedef void tile_fn(const gemm *g, const tiling *t, int64_t i, int64_t j, int64_t fetched);

#if DOT_TILE_ROWS == 6
#define EACH_HEIGHT(X, f) X(f, 1) X(f, 2) X(f, 3) X(f, 4) X(f, 5) X(f, 6)
#else
#define EACH_HEIGHT(X, f) X(f, 1) X(f, 2) X(f, 3)
#endif
// clang-format off
#define EACH_TILE(X) \
  EACH_HEIGHT(X, FLOAT64) EACH_HEIGHT(X, FLOAT32) EACH_HEIGHT(X, FLOAT16) EACH_HEIGHT(X, BFLOAT16) \
  EACH_HEIGHT(X, BITS_8) EACH_HEIGHT(X, BITS_4)
// clang-format on
#define DEFINE(f, rows) \
  static void tile_##f##_##rows(const gemm *g, const tiling *t, int64_t i, int64_t j, int64_t fetched) { \
    multiply_tile(f, rows, g, t, i, j, fetched); \
  }
#define ENTRY(f, rows) [f][(rows)-1] = tile_##f##_##rows,
EACH_TILE(DEFINE)
static tile_fn *const tiles[FORMAT_COUNT][DOT_TILE_ROWS] = {EACH_TILE(ENTRY)};

static format format_of(const gemm_matrix *b) {
  if (b->gather != NULL) return ((const quantized_matrix *)b->data)->bits == 8 ? BITS_8 : BITS_4;
  return b->dtype == MT_FLOAT64   ? FLOAT64
         : b->dtype == MT_FLOAT32 ? FLOAT32
         : b->dtype == MT_FLOAT16 ? FLOAT16
                                  : BFLOAT16;
}

static bool can_read(const gemm_matrix *b, mt_dtype dtype, int64_t k) {
  if (b->row != 1 || b->panel != 0) return false;
  if (b->gather == NULL) return b->dtype == dtype || dtype == MT_FLOAT32;
  if (b->gather != gather_quantized) return false;
  int64_t size = ((const quantized_matrix *)b->data)->group_size;
  return size % QUANTIZED_RUN == 0 && k % size == 0 && b->first_column == 0;
}

int64_t most_dot_rows(const gemm_matrix *b, mt_dtype dtype, int64_t k) {
  /* Packing widens each weight once, and dot products do so for each tile. */
  static const int64_t most[FORMAT_COUNT] = {[FLOAT64] = 48,
                                             [FLOAT32] = 48,
                                             [FLOAT16] = 36,
                                             [BFLOAT16] = 36,
                                             [BITS_8] = 4 * DOT_TILE_ROWS,
                                             [BITS_4] = 2 * DOT_TILE_ROWS};
  if (!can_read(b, dtype, k)) return 0;
  /* Adding up the lanes costs each row as much as a few vectors of terms. */
  return least_of(most[format_of(b)], 1 + 2 * (k * gemm_element_size(dtype) / VECTOR_BYTES));
}

void gemm_dots(const gemm *g) {
  tile_fn *const *by_height = tiles[format_of(&g->b)];
  const int64_t size = gemm_element_size(g->b.dtype);
  const int64_t vector_bytes = g->dtype == MT_FLOAT32 ? FLOAT_LANES * size : VECTOR_BYTES;
  /* With one tile of rows the time is all in reading `b`, so each column of the tile follows a stream of its own. */
  if (g->m <= DOT_TILE_ROWS && g->k >= g->m * MIN_TERMS_APART && g->n * g->k >= MIN_ELEMENTS_APART) {
    const tiling apart = {.spacing = pieces_of(g->n, COLUMNS), .fetching_step = vector_bytes};
    for (int64_t j = 0; j < apart.spacing; j++) by_height[g->m - 1](g, &apart, 0, j, STREAM_BYTES_AHEAD);
    return;
  }
  /* Each tile down some columns fetches its share of the next ones, so that memory is busy all the time. */
  const int64_t tiles_down = pieces_of(g->m, DOT_TILE_ROWS);
  const bool is_one_run = g->m > 1 && g->b.column == g->k && COLUMNS * vector_bytes <= tiles_down * LINE_BYTES;
  const int64_t step = pieces_of(is_one_run ? COLUMNS * vector_bytes : vector_bytes, tiles_down);
  const int64_t share = step * (g->k * gemm_element_size(g->dtype) / VECTOR_BYTES);
  const tiling side_by_side = {.spacing = 1, .fetching_step = step, .fetches_one_run = is_one_run};
  for (int64_t j = 0; j < g->n; j += COLUMNS) {
    for (int64_t i = 0, fetched = COLUMNS * g->b.column * size, rows; i < g->m; i += rows, fetched += share) {
      rows = next_height(g->m - i, DOT_TILE_ROWS);
      by_height[rows - 1](g, &side_by_side, i, j, fetched);
    }
  }
}
