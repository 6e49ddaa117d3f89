/* A reducer called NAME that finds the greatest of elements that FLIP(x, flip) has put in the order wanted. Beside
 * ELEMENT, IDENTITY and COMBINE, it takes RANK(x), for a `located`, unless it is never asked to locate. */
#define STATE ELEMENT
#define LIFT(x, lane) FLIP(x, given.flip)
#include "cpu/simd/reductions/loops.inc"

static void SCALAR_JOIN(NAME, restore)(void *states, int64_t lanes, uint64_t flip) {
  ELEMENT *state = states;
#pragma omp simd
  for (int64_t j = 0; j < lanes; j++) state[j] = FLIP(state[j], flip);
}

#ifdef RANK
/* Where there is a NaN, the extreme is one. */
static inline int SCALAR_JOIN(NAME, matches)(ELEMENT x, ELEMENT extreme) { return (x == extreme) | IS_NAN(x); }

static int32_t SCALAR_JOIN(NAME, find_strided)(const ELEMENT *line, int64_t step, int32_t n, ELEMENT extreme) {
  int32_t place = 0;
  while (place < n - 1 && !SCALAR_JOIN(NAME, matches)(line[place * step], extreme)) place++;
  return place;
}

static int32_t SCALAR_JOIN(NAME, find)(const ELEMENT *line, int32_t n, ELEMENT extreme) {
  typedef ELEMENT elements __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(1)));
  typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES)));
  enum { VECTORS = 4, PIECE = VECTORS * VECTOR_BYTES / sizeof(ELEMENT) };
  if (IS_NAN(extreme)) return SCALAR_JOIN(NAME, find_strided)(line, 1, n, extreme);
  int32_t start = 0, place = n - 1;
  for (; start + PIECE < n; start += PIECE) {
    words hits = {0};
    uint64_t found = 0;
#pragma GCC unroll 4
    for (int i = 0; i < VECTORS; i++) hits |= (words)(((const elements *)(line + start))[i] == extreme);
#pragma GCC unroll 8
    for (int i = 0; i < VECTOR_BYTES / 8; i++) found |= hits[i];
    if (found != 0) break;
  }
  int32_t end = (int32_t)least_of(start + PIECE, n);
#pragma omp simd reduction(min : place)
  for (int32_t i = start; i < end; i++) {
    int32_t candidate = i | (-(line[i] != extreme) & INT32_MAX);
    place = candidate < place ? candidate : place;
  }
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
