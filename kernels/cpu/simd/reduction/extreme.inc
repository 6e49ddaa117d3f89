/* A reducer called NAME that finds the greatest of elements that FLIP(x, flip) has put in the order wanted. Beside
 * ELEMENT, IDENTITY and COMBINE, it takes RANK(x), for a `located`, unless it is never asked to locate. */
#define STATE ELEMENT
#define LIFT(x, lane) FLIP(x, given.flip)
#include "cpu/simd/reduction/loops.inc"

static void SCALAR_JOIN(NAME, restore)(void *states, int64_t lanes, uint64_t flip) {
  ELEMENT *state = states;
#pragma omp simd
  for (int64_t j = 0; j < lanes; j++) state[j] = FLIP(state[j], flip);
}

#ifdef RANK
/* Where there is a NaN, the extreme is one. */
static inline int SCALAR_JOIN(NAME, matches)(ELEMENT x, ELEMENT extreme) { return (x == extreme) | IS_NAN(x); }

static int32_t SCALAR_JOIN(NAME, find)(const ELEMENT *line, int32_t n, ELEMENT extreme) {
  enum { PIECE = 64 };
  int32_t start = 0, place = 0;
  for (; start + PIECE < n; start += PIECE) {
    int found = 0;
    const ELEMENT *piece = line + start;
#pragma omp simd reduction(| : found)
    for (int i = 0; i < PIECE; i++) found |= SCALAR_JOIN(NAME, matches)(piece[i], extreme);
    if (found) break;
  }
  /* Backwards, so that the first match stands and no branch depends on the data. */
  for (int32_t i = (int32_t)least_of(start + PIECE, n) - 1; i >= start; i--) {
    place ^= (place ^ i) & -SCALAR_JOIN(NAME, matches)(line[i], extreme);
  }
  return place;
}

static int32_t SCALAR_JOIN(NAME, find_strided)(const ELEMENT *line, int64_t step, int32_t n, ELEMENT extreme) {
  int32_t place = 0;
  while (place < n - 1 && !SCALAR_JOIN(NAME, matches)(line[place * step], extreme)) place++;
  return place;
}

static void SCALAR_JOIN(NAME, locate)(located *found, const void *states, const block *x, int64_t offset,
                                      uint64_t flip) {
  const ELEMENT *state = states, *data = (const void *)x->data;
  const int64_t lanes = x->lanes;
  const int32_t n = (int32_t)x->n;
  int32_t places[MAX_LANES];
  if (x->along) {
    for (int64_t j = 0; j < lanes; j++)
      places[j] = SCALAR_JOIN(NAME, find)(data + j * x->lane_step, n, FLIP(state[j], flip));
  } else if (lanes * (int64_t)sizeof(int32_t) < VECTOR_BYTES) {
    for (int64_t j = 0; j < lanes; j++)
      places[j] = SCALAR_JOIN(NAME, find_strided)(data + j, x->step, n, FLIP(state[j], flip));
  } else {
    memset(places, 0, (size_t)lanes * sizeof *places);
    for (int32_t i = n - 1; i >= 0; i--) {
      const ELEMENT *row = data + i * x->step;
#pragma omp simd
      for (int64_t j = 0; j < lanes; j++) {
        places[j] ^= (places[j] ^ i) & -SCALAR_JOIN(NAME, matches)(row[j], FLIP(state[j], flip));
      }
    }
  }
  for (int64_t j = 0; j < lanes; j++) found[j] = (located){RANK(state[j]), offset + places[j] + 1};
}

static const reducer NAME = {LOOPS_OF(NAME), .restore = SCALAR_JOIN(NAME, restore),
                             .locate = SCALAR_JOIN(NAME, locate)};
#else
static const reducer NAME = {LOOPS_OF(NAME), .restore = SCALAR_JOIN(NAME, restore)};
#endif

#undef NAME
#undef ELEMENT
#undef STATE
#undef LIFT
