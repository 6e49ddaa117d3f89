/* Rows times quantized weights, in whole numbers. x86 multiplies pairs of 16-bit numbers and adds each pair's
 * products as fast as it multiplies floats, which halves the work. So each row of `a` is rounded to 16 bits, with a
 * power of two for its scale. A group's sum is then exact in 32 bits, and joins the total as a float. */
#include "cpu/simd/gemm/lanes.h"
#include "cpu/simd/gemm/parts.h"
#include "cpu/simd/gemm/quantized.h"

#include <math.h>

#if HAS_PAIR_PRODUCTS

#define GROUP QUANTIZED_RUN
#define GROUP_PAIRS (GROUP / 2)
#define VECTORS 2
#define PANEL_COLUMNS (VECTORS * FLOAT_LANES)
/* With fewer rows, turning the weights costs more than it saves. */
#define MIN_ROWS 8
#define ROWS_AT_ONCE 256
/* In multiplications: some tens of microseconds, and a few for a thread that would otherwise have no work. */
#define USUAL_COST_OF_A_RANGE (1 << 21)
#define MIN_COST_OF_A_RANGE (1 << 19)
/* Reading a weight from memory takes as long as this many. */
#define COST_OF_A_WEIGHT 10

typedef int16_t short_lanes __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t word_lanes __attribute__((vector_size(VECTOR_BYTES)));

#if VECTOR_BYTES == 64
#define TILE_ROWS 6
#define PAIRS_AT_ONCE 2
#define EACH_HEIGHT(X) X(1) X(2) X(3) X(4) X(5) X(6)
INLINE int_lanes pair_products(short_lanes x, short_lanes y) {
  return (int_lanes)_mm512_madd_epi16((__m512i)x, (__m512i)y);
}
INLINE int_lanes rounded(floats v) {
  return (int_lanes)_mm512_cvt_roundps_epi32(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
INLINE void store_shorts(int16_t *to, int_lanes v) {
  _mm256_storeu_si256((void *)to, _mm512_cvtsepi32_epi16((__m512i)v));
}
INLINE short_lanes load_codes(const void *from) { return (short_lanes)_mm512_cvtepi8_epi16(_mm256_loadu_si256(from)); }
static bool has_vnni(void) { return __builtin_cpu_supports("avx512vnni"); }
#else
#define TILE_ROWS 4
#define PAIRS_AT_ONCE 4
#define EACH_HEIGHT(X) X(1) X(2) X(3) X(4)
INLINE int_lanes pair_products(short_lanes x, short_lanes y) {
  return (int_lanes)_mm256_madd_epi16((__m256i)x, (__m256i)y);
}
INLINE int_lanes rounded(floats v) { return (int_lanes)_mm256_cvtps_epi32(v); }
INLINE void store_shorts(int16_t *to, int_lanes v) {
  _mm_storeu_si128((void *)to,
                   _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v), _mm256_extracti128_si256((__m256i)v, 1)));
}
INLINE short_lanes load_codes(const void *from) { return (short_lanes)_mm256_cvtepi8_epi16(_mm_loadu_si128(from)); }
static bool has_vnni(void) { return false; }
#endif

/* VNNI has one instruction for this, with the same result. It is in assembly, so that it needs no instruction set of
 * its own in the build. So is the plain sum, which the compiler would otherwise regroup, and then spill. */
INLINE int_lanes add_pair_products(bool vnni, int_lanes sum, short_lanes x, short_lanes y) {
  if (VECTOR_BYTES == 64 && vnni) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
    return sum;
  }
  __asm__("vpaddd %1, %0, %0" : "+v"(sum) : "v"(pair_products(x, y)));
  return sum;
}

/* Some rows of the product, with their rounded `a`. */
typedef struct rounded_rows {
  gemm g;
  int16_t *numbers; /* k for each row */
  float *steps;     /* what 1 stands for in each row */
  char *panels;     /* one for each thread */
} rounded_rows;

/* A vector of `codes` holds one pair of weights of each of a vector's worth of columns. */
typedef struct panel {
  short_lanes *codes; /* {k / 2, VECTORS} */
  floats *scales;     /* {groups, VECTORS} */
  floats bias[VECTORS];
  int64_t first_column, columns;
  const int8_t *next; /* codes of the next panel, which the tiles fetch meanwhile */
  int64_t lines_for_a_group, fetched;
} panel;

static int64_t panel_bytes(int64_t k) { return (k / 2 + k / GROUP) * VECTORS * VECTOR_BYTES; }

/* In a panel, a word's even bytes make one pair and its odd ones the other. The numbers of `a` go in that order. */
#define EVEN_THEN_ODD(i) (i), (i) + 2, (i) + 1, (i) + 3

/* Returns the step, which is NaN for a row that is not finite. */
static float round_row(const float *a, int64_t k, bool for_panels, int16_t *to) {
  int_lanes most = {0};
  for (int64_t q = 0; q < k; q += FLOAT_LANES) {
    int_lanes magnitudes = (int_lanes)load_floats(a + q) & INT32_MAX, is_more = magnitudes > most;
    most = (magnitudes & is_more) | (most & ~is_more);
  }
  int32_t largest = 0;
  for (int lane = 0; lane < FLOAT_LANES; lane++) largest = most[lane] > largest ? most[lane] : largest;
  /* The magnitudes are below 2 to the exponent. Its lower bound keeps the step and its inverse normal numbers. */
  const int exponent = (int)greatest_of((largest >> 23) - 126, -111);
  const float inverse = ldexpf(1, 15 - exponent);
  for (int64_t q = 0; q < k; q += FLOAT_LANES) {
    floats v = load_floats(a + q) * inverse;
    store_shorts(to + q, rounded(for_panels ? INTERLEAVE(EVEN_THEN_ODD, v, v) : v));
  }
  return exponent > 128 ? NAN : 1 / inverse;
}

/* Expands the words of codes that lie at the panel's end. Its pairs take more room, and so never overtake them. */
INLINE void expand_words(int bits, const short_lanes *words, int64_t groups, short_lanes *to) {
  const int count = GROUP * bits / 32;
  for (int64_t group = 0; group < groups; group++, words += count * VECTORS, to += GROUP_PAIRS * VECTORS) {
    short_lanes loaded[GROUP / 4][VECTORS];
    UNROLLED for (int q = 0; q < count; q++) UNROLLED for (int v = 0; v < VECTORS; v++) loaded[q][v] =
        words[q * VECTORS + v];
    UNROLLED for (int pair = 0; pair < 2 * count; pair++) {
      UNROLLED for (int v = 0; v < VECTORS; v++) {
        short_lanes word = loaded[pair / 2][v], bytes = (pair % 2 ? word : (short_lanes)((word_lanes)word << 8)) >> 8;
        to[pair * VECTORS + v] = bits == 8 ? bytes : (bytes & 15) - 8;
        if (bits == 4) to[(GROUP_PAIRS / 2 + pair) * VECTORS + v] = bytes >> 4;
      }
    }
  }
}

static void fill_panel(const gemm *g, panel *p) {
  const quantized_matrix *w = g->b.data;
  const int64_t groups = g->k / GROUP, word_count = g->k * w->bits / 32;
  if (p->columns < PANEL_COLUMNS) memset(p->codes, 0, (size_t)panel_bytes(g->k));
  /* A transpose only moves bits, so four codes can pass for a float. */
  gemm_matrix codes = gemm_strided(w->codes + p->first_column * w->codes_row, MT_FLOAT32, 1, w->codes_row / 4);
  short_lanes *words = p->codes + (g->k / 2 - word_count) * VECTORS;
  gemm_read(MT_FLOAT32, &codes, word_count, p->columns, words, PANEL_COLUMNS);
  w->bits == 8 ? expand_words(8, words, groups, p->codes) : expand_words(4, words, groups, p->codes);
  for (int64_t c = 0; c < p->columns; c++) {
    const uint16_t *from = w->scales + (p->first_column + c) * w->scales_row;
    float *to = (float *)p->scales + c;
    for (int64_t at = 0; at < 2 * groups; at += LINE_BYTES) fetch(from, 2 * PANEL_COLUMNS * w->scales_row + at);
    for (int64_t group = 0; group < groups; group++) to[group * PANEL_COLUMNS] = float_from_bfloat16(from[group]);
  }
  if (g->column_bias != NULL) memcpy(p->bias, (const float *)g->column_bias + p->first_column, 4 * (size_t)p->columns);
}

#define EACH_SUM UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < VECTORS; v++)

INLINE void multiply_tile(bool vnni, int rows, const rounded_rows *a, int64_t i, panel *p) {
  const int64_t k = a->g.k, lines = p->lines_for_a_group;
  const int16_t *numbers = a->numbers + i * k;
  const short_lanes *codes = p->codes;
  const floats *scales = p->scales;
  floats totals[TILE_ROWS][VECTORS];
  EACH_SUM totals[r][v] = (floats){0};
  for (int64_t q = 0; q < k; q += GROUP, numbers += GROUP, codes += GROUP_PAIRS * VECTORS, scales += VECTORS) {
    for (int64_t line = 0; line < lines; line++, p->fetched += LINE_BYTES) fetch(p->next, p->fetched);
    int_lanes sums[TILE_ROWS][VECTORS];
    EACH_SUM sums[r][v] = (int_lanes){0};
    for (int first = 0; first < GROUP_PAIRS; first += PAIRS_AT_ONCE) {
      UNROLLED for (int pair = 0; pair < PAIRS_AT_ONCE; pair++) EACH_SUM {
        int32_t two;
        memcpy(&two, numbers + r * k + 2 * (first + pair), sizeof two);
        const short_lanes weights = codes[(first + pair) * VECTORS + v];
        sums[r][v] = add_pair_products(vnni, sums[r][v], (short_lanes)(two + (int_lanes){0}), weights);
      }
    }
    /* Without this, gcc 12 keeps a second copy of each sum throughout the loop, and runs out of registers. */
    EACH_SUM __asm__("" : "+v"(sums[r][v]));
    EACH_SUM totals[r][v] = add_float_product(totals[r][v], __builtin_convertvector(sums[r][v], floats), scales[v]);
  }
  float *c = (float *)a->g.c + i * a->g.c_row + p->first_column;
  EACH_SUM {
    const floats y = totals[r][v] * a->steps[i + r] + p->bias[v];
    const int64_t left = p->columns - v * FLOAT_LANES;
    if (left >= FLOAT_LANES) {
      store_floats(c + r * a->g.c_row + v * FLOAT_LANES, y);
    } else if (left > 0) {
      store_first(c + r * a->g.c_row + v * FLOAT_LANES, y, 4 * (size_t)left);
    }
  }
}

typedef void tile_fn(bool vnni, const rounded_rows *a, int64_t i, panel *p);
#define DEFINE(rows) \
  static void pair_tile_##rows(bool vnni, const rounded_rows *a, int64_t i, panel *p) { \
    VECTOR_BYTES == 64 && vnni ? multiply_tile(true, rows, a, i, p) : multiply_tile(false, rows, a, i, p); \
  }
#define ENTRY(rows) pair_tile_##rows,
EACH_HEIGHT(DEFINE)
static tile_fn *const tiles[TILE_ROWS] = {EACH_HEIGHT(ENTRY)};

static void multiply_panels(void *argument, int64_t first, int64_t end, int worker) {
  const rounded_rows *a = argument;
  const gemm *g = &a->g;
  const quantized_matrix *w = g->b.data;
  short_lanes *memory = (short_lanes *)(a->panels + worker * panel_bytes(g->k));
  const bool vnni = has_vnni();
  for (int64_t j = first * PANEL_COLUMNS; j < end * PANEL_COLUMNS; j += PANEL_COLUMNS) {
    panel p = {.codes = memory,
               .scales = (floats *)(memory + g->k / 2 * VECTORS),
               .first_column = j,
               .columns = least_of(g->n - j, PANEL_COLUMNS),
               .next = w->codes + least_of(j + PANEL_COLUMNS, g->n - 1) * w->codes_row,
               .lines_for_a_group =
                   pieces_of(PANEL_COLUMNS * GROUP * w->bits / 8 / LINE_BYTES, pieces_of(g->m, TILE_ROWS))};
    fill_panel(g, &p);
    for (int64_t i = 0, rows; i < g->m; i += rows) {
      rows = next_height(g->m - i, TILE_ROWS);
      tiles[rows - 1](vnni, a, i, &p);
    }
  }
}

INLINE float sum_of_lanes(floats v) {
  quarter sum = {0};
  UNROLLED for (int i = 0; i < FLOAT_LANES; i += 4) sum += (quarter){v[i], v[i + 1], v[i + 2], v[i + 3]};
  return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* One row, as for a language model's new token, meets 8-bit codes where they lie, with a group across the lanes.
 * The columns that go together lie far apart, each in a stream of its own. */
static void multiply_one_row(void *argument, int64_t first, int64_t end, int worker) {
  enum { COLUMNS = 4, SHORT_LANES = VECTOR_BYTES / 2 };
  (void)worker;
  const rounded_rows *a = argument;
  const gemm *g = &a->g;
  const quantized_matrix *w = g->b.data;
  const int64_t start = first * PANEL_COLUMNS, last = least_of(end * PANEL_COLUMNS, g->n) - 1;
  const int64_t spacing = pieces_of(last + 1 - start, COLUMNS);
  for (int64_t j = start; j < start + spacing; j++) {
    const int8_t *codes[COLUMNS];
    const uint16_t *scales[COLUMNS];
    floats totals[COLUMNS];
    UNROLLED for (int c = 0; c < COLUMNS; c++) {
      /* Beyond the last column, that one is done again and not stored. */
      const int64_t column = least_of(j + c * spacing, last);
      codes[c] = w->codes + column * w->codes_row, scales[c] = w->scales + column * w->scales_row;
      totals[c] = (floats){0};
      fetch(scales[c], 2 * LINE_BYTES);
    }
    for (int64_t q = 0, group = 0; q < g->k; q += GROUP, group++) {
      UNROLLED for (int c = 0; c < COLUMNS; c++) {
        fetch(codes[c] + q, STREAM_BYTES_AHEAD);
        int_lanes sum = {0};
        UNROLLED for (int at = 0; at < GROUP; at += SHORT_LANES) {
          sum += pair_products((short_lanes)load_floats(a->numbers + q + at), load_codes(codes[c] + q + at));
        }
        totals[c] =
            add_float_product(totals[c], __builtin_convertvector(sum, floats), spread_bfloat16(scales[c] + group));
      }
    }
    UNROLLED for (int c = 0; c < COLUMNS; c++) {
      const int64_t column = j + c * spacing;
      if (column > last) break;
      const float bias = g->column_bias != NULL ? ((const float *)g->column_bias)[column] : 0;
      ((float *)g->c)[column] = sum_of_lanes(totals[c]) * a->steps[0] + bias;
    }
  }
}

bool suits_pairs(const gemm *g) {
  if (g->b.gather != gather_quantized || g->k > LONGEST_FEW_ROW_SUM) return false;
  const quantized_matrix *w = g->b.data;
  if (g->m < MIN_ROWS && !(g->m == 1 && w->bits == 8)) return false;
  const bool has_whole_words = (uintptr_t)w->codes % 4 == 0 && w->codes_row % 4 == 0;
  return w->group_size == GROUP && has_whole_words && is_plain(&g->a, MT_FLOAT32) && g->a.column == 1 &&
         g->c_column == 1;
}

/* The threads get equal shares. One row has long ranges, since each starts its streams anew. */
static int64_t panels_in_a_range(const gemm *g, int64_t rows, int64_t panels) {
  const int64_t cost = (rows + COST_OF_A_WEIGHT) * g->k * PANEL_COLUMNS, threads = kernel_threads(g->launch);
  const int64_t usual_cost = rows == 1 ? 4 * USUAL_COST_OF_A_RANGE : USUAL_COST_OF_A_RANGE;
  const int64_t rounds = pieces_of(panels, threads * pieces_of(usual_cost, cost));
  const int64_t most_ranges = greatest_of(panels / pieces_of(MIN_COST_OF_A_RANGE, cost), 1);
  return pieces_of(panels, least_of(rounds * threads, most_ranges));
}

mt_status multiply_pairs(const gemm *g) {
  const int64_t most_rows = even_piece(g->m, ROWS_AT_ONCE, 1), panels = pieces_of(g->n, PANEL_COLUMNS);
  const bool is_one_row = g->m == 1;
  const int64_t grain = panels_in_a_range(g, most_rows, panels);
  const int64_t all_panels_bytes = is_one_row ? 0 : kernel_workers(g->launch, panels, grain) * panel_bytes(g->k);
  char *scratch = kernel_scratch(g->launch, (uint64_t)(all_panels_bytes + most_rows * g->k * 2));
  if (scratch == NULL) return MT_ERROR_MEMORY;
  float steps[ROWS_AT_ONCE];
  rounded_rows a = {.numbers = (int16_t *)(scratch + all_panels_bytes), .steps = steps, .panels = scratch};
  mt_status status = MT_OK;
  for (int64_t i = 0; i < g->m && status == MT_OK && !gemm_should_stop(g); i += most_rows) {
    a.g = part_of(g, (gemm_block){i, 0, least_of(g->m - i, most_rows), g->n});
    for (int64_t r = 0; r < a.g.m; r++) {
      steps[r] = round_row((const float *)a.g.a.data + r * g->a.row, g->k, !is_one_row, a.numbers + r * g->k);
    }
    status = kernel_parallel_for(g->launch, panels, grain, is_one_row ? multiply_one_row : multiply_panels, &a);
  }
  return status;
}

#endif
