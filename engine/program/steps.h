/* What a program holds: the user's own calls, composites included, as they were made. A run by these steps makes the
 * calls again on real tensors, so it checks, computes and differentiates exactly as the function would. That is the
 * slow path. It is also how a graph is captured, which later runs then use (cache.c).
 *
 * A program's externals are its arguments, followed by the tensors that it holds. */
#ifndef MT_PROGRAM_STEPS_H
#define MT_PROGRAM_STEPS_H

#include "core/symbols.h"
#include "graph/graph.h"
#include "program/program.h"

#define NO_VALUE (-1)
#define GRAPHS_KEPT 8

/* Whether a tensor has a gradient. */
typedef enum grad_state { GRAD_UNKNOWN, GRAD_NIL, GRAD_SET } grad_state;

/* An external, a literal or a step's result. The arguments come first. */
typedef struct program_value {
  mt_tensor *example; /* what the recording computed with: a meta tensor, or a literal itself */
  mt_tensor *held;    /* a tensor that the program holds, or a literal */
  int64_t last_step;  /* that needs it; INT64_MAX for an output */
  uint32_t new_names; /* a bit for each dimension whose size first becomes known with it */
  bool is_external;

  /* What the recording knows of the tensor that a run will have (facts.c and tape_facts.c). */
  mt_device *device; /* if the recording knows devices */
  int32_t root;      /* the first value on the same storage, which keeps the next three for all such values */
  uint64_t version;  /* of the example's storage, as last seen */
  bool is_written;
  bool is_mapped;     /* it differs between the items of a vmap */
  int32_t family;     /* the first value that is on the same storage, and on the same side of each `detach` */
  bool is_source;     /* it requires a gradient, and not because of the steps before it */
  bool was_source;    /* at the start */
  bool is_computed;   /* a source that is no leaf: its gradient goes on into a graph from outside */
  bool had_grad;      /* the tensor that an external was recorded from */
  grad_state grad;    /* after the steps so far */
  grad_state assumed; /* at the start, if the function asked before any step had decided it */
  size_t updated_at;  /* a step that wrote to this source after gradients were taken, as an optimizer does; or 0 */
} program_value;

/* A step's argument. Its tensors, or the tensor whose device it stands for, are `count` values from `values`. */
typedef struct program_argument {
  mt_value value;
  const int32_t *values;
  int count;
} program_argument;

typedef enum grad_mode { MODE_OFF, MODE_OF_THE_RUN, MODE_ON } grad_mode;

/* One allocation, with what its arguments point to. */
typedef struct program_step {
  const mt_op *op;
  const mt_signature *signature;
  mt_program *body; /* of a vmap */
  size_t bytes;
  const char *source; /* empty if it is not known */
  int32_t out[2];
  int32_t *results;
  int result_count, arg_count;
  bool in_place, requires_grad;
  bool writes; /* in place */
  grad_mode mode;
  program_argument args[];
} program_step;

/* A graph, with what it assumes of the tape and does to it. */
typedef struct cached_graph {
  mt_graph *graph;
  bool grad_enabled;
  small_graph small;                           /* for program_run_small */
  mt_layout_key argument_keys[SMALL_OPERANDS]; /* if it is small */
  size_t bytes;
  /* For each external, its state (cache.c); then for each output, whether it is to be marked as spent. */
  uint8_t flags[];
} cached_graph;

struct mt_program {
  mt_context *cx;
  int64_t references;
  int argument_count, output_count;
  int32_t *outputs;
  program_value *values;
  size_t value_count, value_capacity;
  program_step **steps;
  size_t step_count, step_capacity;
  int32_t *externals; /* their values */
  size_t external_count, external_capacity;
  char **constraints;
  size_t constraint_count, constraint_capacity;
  size_t name_count; /* at least as many as a run binds */
  bool is_compiled;
  bool draws;                  /* random numbers */
  bool has_backward, has_grad; /* among its steps */
  bool is_vmap_gradient;       /* the body of the vmap that gives the gradients of another */
  bool differentiates;         /* a step works on the tape */
  bool uses_grad_fields;       /* a step reads or sets an external's `grad` or `requires_grad` */

  /* Room for a run's externals, and after them for their gradients. */
  mt_tensor **operands;
  cached_graph *graphs[GRAPHS_KEPT]; /* the last one used comes first */
  const char *obstacle;              /* why the last run took the slow path, or looped over its items; else NULL */
};

/* A program, with the sizes that the names of the run around it stand for. */
typedef struct mt_closure {
  mt_program *program;
  const mt_binding *bindings;
  size_t binding_count;
} mt_closure;

/* Whether a value was computed from a source that the program went on to update (tape_facts.c). */
bool precedes_an_update(const mt_program *program, int32_t id);
/* Says in the standing error which step made the node that raised it. */
void blame_node(const mt_program *program, const graph_node *node);
/* Makes the steps' calls one by one. `capture`, which may be NULL, is told which step each launch belongs to. */
mt_results run_steps(const mt_closure *closure, mt_tensor *const *externals, mt_capture *capture);
/* Runs a graph that fits, or else the steps, which may then leave one (cache.c). */
mt_results run_cached(mt_program *program, mt_tensor *const *args);
void cached_graph_free(mt_context *cx, cached_graph *cached);
/* Why a run that has just written to these externals would not be repeated by its launches; NULL if it would. */
const char *obstacle_in_writes(mt_context *cx, const mt_graph *graph, mt_tensor *const *externals);

#endif
