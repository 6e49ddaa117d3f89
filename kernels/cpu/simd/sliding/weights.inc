/* The microkernel of weights.c. It is included with REAL, its VECTOR and ADD_PRODUCT, and NAME(x). */

#define NUMBERS ((int)(VECTOR_BYTES / sizeof(REAL)))

/* Each vector of `sums` becomes one number, and those are left in order at its start. */
INLINE void NAME(add_lanes)(int total, VECTOR sums[]) {
  UNROLLED for (int step = 0; step < __builtin_ctz(NUMBERS); step++) {
    const int count = ((total - 1) >> step) + 1;
    UNROLLED for (int i = 0; i < count; i += 2) {
      VECTOR first = sums[i], second = sums[i + 1 < count ? i + 1 : i];
      sums[i / 2] = (VECTOR)ALTERNATE(sizeof(REAL), EVEN_PAIR, first, second) +
                    (VECTOR)ALTERNATE(sizeof(REAL), ODD_PAIR, first, second);
    }
  }
}

INLINE void NAME(add_products)(int rows, VECTOR sums[], const char *y, int64_t y_row, const VECTOR x[TILE_TERMS]) {
  UNROLLED for (int r = 0; r < rows; r++) {
    VECTOR factor = (VECTOR)load_floats(y + r * y_row);
    UNROLLED for (int q = 0; q < TILE_TERMS; q++) sums[r * TILE_TERMS + q] =
        ADD_PRODUCT(sums[r * TILE_TERMS + q], factor, x[q]);
  }
}

/* A chunk's weights for one output have no gaps. */
static void NAME(store_row)(const sweep *s, char *weights, const REAL *totals) {
  for (int64_t left = s->x->term_count; left > 0; left -= NUMBERS, weights += VECTOR_BYTES, totals += NUMBERS) {
    const size_t bytes = (size_t)least_of(left, NUMBERS) * sizeof(REAL);
    VECTOR sum = (VECTOR)load_first(totals, bytes);
    if (s->adds) sum += (VECTOR)load_first(weights, bytes);
    store_first(weights, (floats)sum, bytes);
  }
}

INLINE void NAME(sweep)(int rows, const sweep *s) {
  REAL totals[TILE_ROWS][MAX_CHUNK_TERMS + TILE_TERMS];
  const int64_t y_row = s->y_row, whole = s->bytes / VECTOR_BYTES * VECTOR_BYTES;
  for (int64_t first = 0; first < s->x->term_count; first += TILE_TERMS) {
    const term *terms = s->x->terms + first;
    const int64_t count = least_of(s->x->term_count - first, TILE_TERMS);
    const char *runs[TILE_TERMS];
    VECTOR sums[TILE_ROWS * TILE_TERMS], x[TILE_TERMS];
    UNROLLED for (int q = 0; q < TILE_TERMS; q++) runs[q] = s->x->data + terms[q < count ? q : 0].strip;
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int q = 0; q < TILE_TERMS; q++) sums[r * TILE_TERMS + q] =
        (VECTOR){0};
    for (int64_t at = 0; at < whole; at += VECTOR_BYTES) {
      UNROLLED for (int q = 0; q < TILE_TERMS; q++) x[q] = (VECTOR)load_floats(runs[q] + at);
      NAME(add_products)(rows, sums, s->y + at, y_row, x);
    }
    if (whole < s->bytes) {
      UNROLLED for (int q = 0; q < TILE_TERMS; q++) x[q] =
          (VECTOR)load_first(runs[q] + whole, (size_t)(s->bytes - whole));
      NAME(add_products)(rows, sums, s->y + whole, y_row, x);
    }
    NAME(add_lanes)(rows * TILE_TERMS, sums);
    REAL packed[TILE_ROWS * TILE_TERMS + NUMBERS];
    UNROLLED for (int i = 0; i < rows * TILE_TERMS; i += NUMBERS) store_floats(packed + i, (floats)sums[i / NUMBERS]);
    UNROLLED for (int r = 0; r < rows; r++)
        memcpy(&totals[r][first], packed + r * TILE_TERMS, TILE_TERMS * sizeof(REAL));
  }
  for (int r = 0; r < rows; r++) NAME(store_row)(s, s->weights + r * s->weight_row, totals[r]);
}

/* Takes as many of the outputs as one of the tiles has, and returns that number. */
static int NAME(sweep_some)(const sweep *s, int64_t outputs) {
  if (outputs >= TILE_ROWS) return NAME(sweep)(TILE_ROWS, s), TILE_ROWS;
  if (outputs >= TILE_ROWS / 2) return NAME(sweep)(TILE_ROWS / 2, s), TILE_ROWS / 2;
  return NAME(sweep)(1, s), 1;
}

#undef NUMBERS
#undef REAL
#undef VECTOR
#undef ADD_PRODUCT
#undef NAME
