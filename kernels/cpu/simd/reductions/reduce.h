/* One driver for all reductions whose steps may be taken in any order, and the typed loops that it runs.
 *
 * The input is cut into blocks by its shape and strides alone. Each block gives a state for each of its lanes, and
 * the states of one line are merged pairwise, so results are accurate and the same on any number of threads. */
#ifndef MT_CPU_SIMD_REDUCTIONS_REDUCE_H
#define MT_CPU_SIMD_REDUCTIONS_REDUCE_H

#include "cpu/simd/reductions/block.h"
#include "scalar/element.h"

/* What loops need beyond the elements. */
typedef struct loop_parameters {
  const void *centers; /* for squared distances: each lane's mean, in the input's kind at 64 bits */
  uint64_t flip;       /* for extremes: integers are xor-ed with it, and floats negated unless it is 0 */
} loop_parameters;

/* The state of argmax: an integer in the order of the values, with NaN highest, and an index from 1. */
typedef struct located {
  int64_t rank, place;
} located;

typedef struct reducer {
  size_t state_size, center_size;
  /* Sets states to that of no elements. */
  void (*clear)(void *states, int64_t lanes);
  /* Adds a block whose lane_step is 1 to the states. */
  void (*add_rows)(void *states, const block *x, const loop_parameters *parameters);
  /* Sets the states from a block whose step is 1. */
  void (*reduce_lines)(void *states, const block *x, const loop_parameters *parameters);
  void (*merge)(void *states, const void *others, int64_t lanes);
  /* NULL, or a faster way than folding to set a state from one long line. */
  void (*reduce_long_line)(void *state, const void *line, int64_t n);

  /* Only for extremes. The first undoes the flip; the second finds the states' values in the block. */
  void (*restore)(void *states, int64_t lanes, uint64_t flip);
  void (*locate)(located *found, const void *states, const block *x, int64_t offset, uint64_t flip);
} reducer;

/* The fields that loops.inc has just defined. */
#define LOOPS_OF(name) \
  .state_size = sizeof(STATE), .clear = SCALAR_JOIN(name, clear), .add_rows = SCALAR_JOIN(name, add_rows), \
  .reduce_lines = SCALAR_JOIN(name, reduce_lines), .merge = SCALAR_JOIN(name, merge)

/* The most lanes that a loop is given. */
#define MAX_LANES 1024

typedef struct reduction reduction;
struct reduction {
  const mt_launch *launch;
  const reducer *loops;
  mt_dtype dtype, via;        /* what the loops read: see pack_block */
  loop_parameters parameters; /* the centers are {groups, lanes} */
  bool locates;
  /* Turns states into results of `result_dtype`, in place. It may be NULL. `first` is the number of the first lane's
   * line, in the order {groups, lanes}. */
  void (*finish)(const reduction *job, void *states, int64_t first, int64_t lanes);
  void *notes; /* for `finish` */
  /* Then replaces those results for which the loops were not good enough, given their whole lines. It may be NULL. */
  void (*mend)(const mt_launch *launch, void *results, const block *x);
  bool keeps_finite_results; /* of an earlier job on the same output; the results are then float64 or complex128 */
  mt_dtype result_dtype;
  lines input, output;
};

mt_status ISA_NAME(reduce)(const reduction *job);

static inline double squared(double x) { return x * x; }

/* A `finish` for states that are doubles. */
static inline void take_roots(const reduction *job, void *states, int64_t first, int64_t lanes) {
  (void)job, (void)first;
  double *squares = states;
#pragma omp simd
  for (int64_t j = 0; j < lanes; j++) squares[j] = sqrt(squares[j]);
}

/* A job from the launch's input to its output. */
static inline reduction reduction_of(const mt_launch *launch, const reducer *loops, mt_dtype dtype,
                                     mt_dtype result_dtype) {
  int lane_axis = choose_lane_axis(launch->inputs);
  return (reduction){.launch = launch,
                     .loops = loops,
                     .dtype = dtype,
                     .via = dtype,
                     .result_dtype = result_dtype,
                     .input = lines_of(launch->inputs, lane_axis),
                     .output = lines_of(launch->outputs, lane_axis)};
}

#endif
