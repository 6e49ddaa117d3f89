/* A recording in progress. A vmap's recording may lie within another, and holds that one's values as it would any other
 * tensor from outside. */
#ifndef MT_PROGRAM_RECORDING_H
#define MT_PROGRAM_RECORDING_H

#include "program/steps.h"

typedef struct recording {
  mt_recorder hooks;
  struct recording *outer;
  mt_program *program;
  mt_recording_options options;
  mt_map values, roots; /* by the address of an example or a held tensor, and of an example's storage */
  mt_map numbers;       /* the names that read_whole_number has given */
  mt_map families;      /* by a hash of an example's storage and lineage */
  int depth;            /* how many recordings it is within */
  int names_generated;
  int gradients_forced;
  bool grad_was_enabled;
  bool knows_devices;
  bool reached_unknown_leaves; /* a backward pass has gone on into a graph from outside */

  /* A vmap's tensors, of which its arguments are items. */
  mt_tensor *const *mapped;
  const int64_t *axes;
} recording;

static inline recording *open_recording(const mt_context *cx) { return (recording *)cx->recorder; }

/* record.c */

/* Starts a recording without arguments. On NULL the context has failed. */
recording *recording_open(mt_context *cx, const mt_recording_options *options);
/* Adds an argument that is `like`, or an item of it, and leaves its example in the current scope. */
void recording_add_argument(recording *r, mt_tensor *like, const mt_meta *meta);
/* A tensor that the recording has not met is held by reference. Once the context has failed, the value means nothing.
 */
int32_t value_of(recording *r, mt_tensor *x);
/* A new name for a size or a number. */
int64_t generate_name(recording *r);

/* numbers.c */

/* Whether a value has a number that a run will read from a tensor. */
bool has_read_number(const recording *r, mt_value value);
/* The value with DIM_UNKNOWN for each of those, since they may be negative, which the algebra of sizes does not allow
 * for. A list may be a copy in the current scope. */
mt_value without_read_numbers(const recording *r, mt_value value);

/* A step's operands are the tensors in its arguments, and then those that it writes its results to. */
typedef struct operand_cursor {
  const program_step *step;
  int argument, item;
} operand_cursor;

static inline bool next_operand(operand_cursor *at, int32_t *id) {
  const program_step *step = at->step;
  for (; at->argument < step->arg_count; at->argument++, at->item = 0) {
    const program_argument *argument = &step->args[at->argument];
    if (argument->value.kind == VALUE_DEVICE || at->item == argument->count) continue;
    *id = argument->values[at->item++];
    return true;
  }
  while (at->item < 2 && step->out[at->item] == NO_VALUE) at->item++;
  if (at->item < 2) *id = step->out[at->item];
  return at->item++ < 2;
}

#define FOR_EACH_OPERAND(of, id) for (operand_cursor at = {.step = (of)}; next_operand(&at, &(id));)

/* facts.c */

/* Sets the facts of a new value: one that stands for a tensor from outside, or else a step's result. */
void note_external(recording *r, int32_t id, mt_tensor *x);
void note_result(recording *r, int32_t id);
/* After a step has been made on the examples, and before it is counted among the program's. */
void note_step(recording *r, program_step *step);
/* The example whose device a tag from device_tag_of stands for; NULL for any other value. */
mt_tensor *followed_tensor(const recording *r, mt_value value);

/* tape_facts.c */

/* Outside any recording `r` is NULL, and this asks the tape. */
bool will_require_grad(recording *r, mt_tensor *x);
/* Whether the step takes only the shape of an argument, as full_like does of x. */
bool lends_its_shape(const program_step *step, int argument);
/* note_step's part for an op with OP_ON_TAPE. */
void note_tape_step(recording *r, const program_step *step);

#endif
