/* A reducer called NAME that adds up states, unless it is given a COMBINE. It takes the definitions of loops.inc, and
 * may take CENTER_SIZE and LONG_LINE_LOOP. */
#ifndef COMBINE
#define COMBINE(a, b) ((a) + (b))
#define IDENTITY 0
#endif
#ifndef CENTER_SIZE
#define CENTER_SIZE 0
#endif
#ifndef LONG_LINE_LOOP
#define LONG_LINE_LOOP NULL
#endif
#include "cpu/simd/reductions/loops.inc"

static const reducer NAME = {LOOPS_OF(NAME), .center_size = CENTER_SIZE, .reduce_long_line = LONG_LINE_LOOP};

#undef NAME
#undef ELEMENT
#undef STATE
#undef LIFT
#undef CENTER_SIZE
#undef LONG_LINE_LOOP
