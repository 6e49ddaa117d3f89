/* What a program holds: the user's own calls, composites included, as they were made. A run makes them again on real
 * tensors, so it checks, computes and differentiates exactly as the function would. */
#ifndef MT_PROGRAM_STEPS_H
#define MT_PROGRAM_STEPS_H

#include "core/symbols.h"
#include "program/trace.h"

#define TRACES_KEPT 4

/* An argument of the program, a tensor that it holds, or a step's result. The arguments come first. */
typedef struct program_value {
  mt_tensor *example; /* what the recording computed with: a meta tensor, or a weak one itself */
  mt_tensor *held;
  int64_t last_step;  /* that needs it; INT64_MAX for an output */
  uint32_t new_names; /* a bit for each dimension whose size first becomes known with it */
} program_value;

/* A step's argument. Its tensors, or the tensor whose device it stands for, are `count` values from `values`. */
typedef struct program_argument {
  mt_value value;
  const int32_t *values;
  int count;
} program_argument;

/* One allocation, with what its arguments point to. */
typedef struct program_step {
  const mt_op *op;
  size_t bytes;
  int32_t out[2];
  int32_t *results;
  int result_count, arg_count;
  bool in_place, requires_grad, grad_enabled;
  program_argument args[];
} program_step;

struct mt_program {
  mt_context *cx;
  int argument_count, output_count;
  int32_t *outputs;
  program_value *values;
  size_t value_count, value_capacity;
  program_step **steps;
  size_t step_count, step_capacity;
  int32_t *held; /* the values that are held tensors, other than weak ones */
  size_t held_count, held_capacity;
  char **constraints;
  size_t constraint_count, constraint_capacity;
  size_t name_count; /* at least as many as a run binds */
  bool makes_leaves;
  struct mt_trace *traces[TRACES_KEPT]; /* the newest first */
};

/* Says in the standing error which step it came from. */
void blame_step(const mt_program *program, size_t step);
/* Makes the steps' calls one by one. */
mt_results run_steps(const mt_program *program, mt_tensor *const *args);
/* Or repeats a trace of them, if there is one that fits (choose.c). */
mt_results run_by_trace_or_steps(mt_program *program, mt_tensor *const *args);

#endif
