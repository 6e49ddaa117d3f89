/* The loops of one reducer. Whoever includes this defines:
 *   NAME              the prefix of the functions
 *   ELEMENT, STATE    C types
 *   IDENTITY          the state of no elements
 *   LIFT(x, lane)     the state of one element; it may read `given`, the loop_parameters
 *   COMBINE(a, b)     the state of two states' elements
 * and may define LIFT_FOUR, if four elements have a cheaper way to their state. */
#define FUNCTION(name) SCALAR_JOIN(NAME, name)
#ifndef LIFT_FOUR
#define LIFT_FOUR(a, b, c, d, lane) \
  FUNCTION(combine)(FUNCTION(combine)(LIFT(a, lane), LIFT(b, lane)), FUNCTION(combine)(LIFT(c, lane), LIFT(d, lane)))
#endif

static inline STATE FUNCTION(combine)(STATE a, STATE b) { return COMBINE(a, b); }

static void FUNCTION(clear)(void *states, int64_t lanes) {
  STATE *state = states;
#pragma omp simd
  for (int64_t j = 0; j < lanes; j++) state[j] = IDENTITY;
}

static void FUNCTION(merge)(void *states, const void *others, int64_t lanes) {
  STATE *restrict state = states;
  const STATE *restrict other = others;
#pragma omp simd
  for (int64_t j = 0; j < lanes; j++) state[j] = FUNCTION(combine)(state[j], other[j]);
}

/* Four rows go into each update of a state. They are a quarter of the block apart, so that memory is read in four
 * steady streams. Lane j counts as lane `first + j * apart` for LIFT. */
INLINE void FUNCTION(accumulate)(STATE *restrict state, const ELEMENT *restrict x, int64_t n, int64_t step,
                                 int64_t lanes, loop_parameters given, int64_t first, int64_t apart) {
  (void)given, (void)first, (void)apart;
  int64_t quarter = n / 4;
  for (int64_t i = 0; i < quarter; i++) {
    const ELEMENT *a = x + i * step, *b = a + quarter * step, *c = b + quarter * step, *d = c + quarter * step;
#pragma omp simd
    for (int64_t j = 0; j < lanes; j++)
      state[j] = FUNCTION(combine)(state[j], LIFT_FOUR(a[j], b[j], c[j], d[j], first + j * apart));
  }
  for (int64_t i = 4 * quarter; i < n; i++) {
#pragma omp simd
    for (int64_t j = 0; j < lanes; j++)
      state[j] = FUNCTION(combine)(state[j], LIFT(x[i * step + j], first + j * apart));
  }
}

static void FUNCTION(add_rows)(void *states, const block *x, const loop_parameters *parameters) {
  FUNCTION(accumulate)(states, (const void *)x->data, x->n, x->step, x->lanes, *parameters, 0, 1);
}

static void FUNCTION(reduce_lines)(void *states, const block *x, const loop_parameters *parameters) {
  /* The same for all instruction sets, which therefore round alike. */
  enum { WIDTH = sizeof(STATE) < 4 ? 32 / sizeof(STATE) : 8 };
  const loop_parameters given = *parameters;
  const int64_t n = x->n, rows = n < 2 * WIDTH ? 0 : n / WIDTH, lanes = x->lanes, lane_step = x->lane_step;
  const ELEMENT *data = (const void *)x->data;
  for (int64_t lane = 0; lane < lanes; lane++) {
    const ELEMENT *line = data + lane * lane_step;
    STATE total = IDENTITY;
    if (rows > 0) {
      STATE part[WIDTH];
      FUNCTION(clear)(part, WIDTH);
      FUNCTION(accumulate)(part, line, rows, WIDTH, WIDTH, given, lane, 0);
      for (int j = 0; j < WIDTH / 2; j++) part[j] = FUNCTION(combine)(part[j], part[j + WIDTH / 2]);
      for (int j = 0; j < WIDTH / 2; j++) total = FUNCTION(combine)(total, part[j]);
    }
    for (int64_t i = rows * WIDTH; i < n; i++) total = FUNCTION(combine)(total, LIFT(line[i], lane));
    ((STATE *)states)[lane] = total;
  }
}

#undef FUNCTION
#undef LIFT_FOUR
#undef IDENTITY
#undef COMBINE
