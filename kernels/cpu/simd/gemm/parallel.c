/* Shares products among threads. An element's sum is the same in any piece, so the pieces can suit the threads. */
#include "cpu/simd/gemm/parts.h"

#include <math.h>

/* In multiplications, as cost_of counts them: some tens of microseconds. */
#define MIN_COST_OF_A_PIECE 0x1p21
#define PIECES_FOR_A_THREAD 4
/* A matrix times its own transpose is made in strips of columns this wide, each from the diagonal down. Copying them
 * across the diagonal pays where there are a few strips, and sums of some length. */
#define SYMMETRIC_STRIP_BYTES 768
#define MIN_SYMMETRIC_DEPTH 64

typedef struct shared_gemm {
  gemm whole;
  gemm_batch batch;
  int64_t matrices, rows, columns; /* in each piece */
  bool is_symmetric;
  char *scratch;
  int64_t scratch_bytes; /* for each thread */
} shared_gemm;

/* Moving an element costs as much as several multiplications. */
static double cost_of(int64_t m, int64_t n, int64_t k) {
  return (double)m * (double)n * ((double)k + 8) + 4 * (double)k * ((double)m + (double)n) + 512;
}

static int64_t cut(int64_t size, int64_t piece, int64_t *index) {
  int64_t count = pieces_of(size, piece), start = *index % count * piece;
  *index /= count;
  return start;
}

/* Takes `piece`, which it changes, through some matrices of the batch. */
static void multiply_matrices(const shared_gemm *s, gemm *piece, int64_t first, int64_t end, char *scratch) {
  const char *a = piece->a.data, *b = piece->b.data;
  char *c = piece->c;
  for (int64_t matrix = first; matrix < end; matrix++) {
    piece->a.data = a + matrix * s->batch.a * gemm_element_size(piece->a.dtype);
    piece->b.data = b + matrix * s->batch.b * gemm_element_size(piece->b.dtype);
    piece->c = c + matrix * s->batch.c * gemm_element_size(piece->dtype);
    gemm_serial(piece, scratch);
  }
}

static bool is_symmetric(const gemm *g) {
  const gemm_matrix *a = &g->a, *b = &g->b;
  if (a->data != b->data || a->row != b->column || a->column != b->row || a->dtype != b->dtype) return false;
  if (a->gather != NULL || b->gather != NULL || b->panel != 0 || g->m != g->n) return false;
  if (g->store != GEMM_SET || g->row_bias != NULL || g->column_bias != NULL || g->c_column != 1) return false;
  return g->method == GEMM_BLOCKS && g->k >= MIN_SYMMETRIC_DEPTH &&
         g->n * gemm_element_size(g->dtype) >= 2 * SYMMETRIC_STRIP_BYTES;
}

/* Makes the rows of a block from the diagonal down, and copies across the diagonal those that lie wholly below it. */
static void multiply_and_mirror(const gemm *g, gemm_block block, char *scratch) {
  const int64_t end = block.row + block.rows, top = greatest_of(block.row, block.column);
  if (top >= end) return;
  const gemm part = part_of(g, (gemm_block){top, block.column, end - top, block.columns});
  gemm_serial(&part, scratch);
  const int64_t below = greatest_of(top, block.column + block.columns);
  if (below >= end) return;
  const gemm_matrix mirrored = gemm_from(gemm_strided(g->c, g->dtype, 1, g->c_row), block.column, below);
  char *to = (char *)g->c + (block.column * g->c_row + below) * gemm_element_size(g->dtype);
  gemm_read(g->dtype, &mirrored, block.columns, end - below, to, g->c_row);
}

static void multiply_piece(void *argument, int64_t index, int64_t end, int worker) {
  (void)end;
  const shared_gemm *s = argument;
  const gemm *g = &s->whole;
  /* Threads that wrote side by side would draw each other's cache lines away, so successive pieces go down the rows. */
  int64_t i = cut(g->m, s->rows, &index), j = cut(g->n, s->columns, &index), first = index * s->matrices;
  const gemm_block block = {i, j, least_of(g->m - i, s->rows), least_of(g->n - j, s->columns)};
  char *scratch = s->scratch + worker * s->scratch_bytes;
  if (s->is_symmetric) {
    multiply_and_mirror(g, block, scratch);
    return;
  }
  gemm piece = part_of(g, block);
  multiply_matrices(s, &piece, first, least_of(s->batch.count, first + s->matrices), scratch);
}

static int64_t count_pieces(const shared_gemm *s) {
  return pieces_of(s->batch.count, s->matrices) * pieces_of(s->whole.m, s->rows) * pieces_of(s->whole.n, s->columns);
}

/* Each piece packs its own columns of `b`, so those are divided before the rows, while they stay wide enough for the
 * rows of `a` to be worth reading again. */
static bool halve_pieces(shared_gemm *s) {
  const int64_t panel = greatest_of(gemm_panel_columns(s->whole.dtype), 16);
  if (s->columns > panel && (s->columns >= 256 || s->columns >= s->rows)) {
    s->columns = pieces_of(s->columns, 2 * panel) * panel;
  } else if (s->rows > 2 * GEMM_TILE_ROWS) {
    s->rows = pieces_of(s->rows, 2 * GEMM_TILE_ROWS) * GEMM_TILE_ROWS;
  } else {
    return false;
  }
  return true;
}

/* Dot products are shared much sooner than other products. They are a network's layers, which come close together, so
 * a thread that is left out of the small ones falls asleep and is late for the large. And the threads have little data
 * in common. */
static double least_shared_cost(const gemm *g) {
  return g->method == GEMM_DOTS ? MIN_COST_OF_A_PIECE / 4 : 2 * MIN_COST_OF_A_PIECE;
}

/* Pieces may be smaller while some thread has none. Further ones only even out the shares. */
static bool needs_more_pieces(const shared_gemm *s, int threads) {
  const int64_t pieces = count_pieces(s);
  const double cost = cost_of(s->rows, s->columns, s->whole.k);
  if (pieces < threads) return cost > fmin(least_shared_cost(&s->whole), MIN_COST_OF_A_PIECE / 2);
  return pieces < PIECES_FOR_A_THREAD * threads && cost > 2 * MIN_COST_OF_A_PIECE;
}

void gemm_fold(gemm *g, gemm_batch *batch) {
  if (batch->count == 1 || batch->b != 0 || g->row_bias != NULL || g->a.gather != NULL) return;
  if (g->m == 1) g->a.row = batch->a, g->c_row = batch->c;
  if (batch->a == g->m * g->a.row && batch->c == g->m * g->c_row) g->m *= batch->count, batch->count = 1;
}

mt_status gemm_parallel(const gemm *whole, gemm_batch batch) {
  shared_gemm s = {.whole = *whole, .batch = batch, .matrices = 1};
  gemm *g = &s.whole;
  if (settle_method(g)) s.batch.a = batch.b, s.batch.b = batch.a;
  /* The method stays that of one product, so that a matrix gives the same bits alone and in a batch. */
  gemm_fold(g, &s.batch);
  s.rows = g->m, s.columns = g->n;
  const double cost = cost_of(g->m, g->n, g->k);
  const bool is_short = cost * (double)s.batch.count <= least_shared_cost(g);
  if (is_short) {
    s.matrices = s.batch.count;
  } else if (cost < MIN_COST_OF_A_PIECE) {
    s.matrices = (int64_t)(2 * MIN_COST_OF_A_PIECE / cost);
  }
  s.is_symmetric = !is_short && batch.count == 1 && is_symmetric(g);
  if (s.is_symmetric) s.columns = SYMMETRIC_STRIP_BYTES / gemm_element_size(g->dtype);
  const int threads = is_short ? 1 : kernel_threads(g->launch);
  while (threads > 1 && needs_more_pieces(&s, threads) && halve_pieces(&s)) continue;
  const int64_t pieces = is_short ? 1 : count_pieces(&s);
  s.scratch_bytes = (scratch_bytes(g) / LINE_BYTES + 1) * LINE_BYTES;
  s.scratch = kernel_scratch(g->launch, (uint64_t)((pieces > 1 ? threads : 1) * s.scratch_bytes));
  if (s.scratch == NULL) return MT_ERROR_MEMORY;
  if (pieces > 1) return kernel_parallel_for(g->launch, pieces, 1, multiply_piece, &s);
  multiply_matrices(&s, g, 0, s.batch.count, s.scratch);
  return MT_OK;
}
