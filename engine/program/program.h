/* Programs: calls recorded once on placeholders, and run on real tensors of any size that fits. */
#ifndef MT_PROGRAM_PROGRAM_H
#define MT_PROGRAM_PROGRAM_H

#include "ops/call.h"
#include "ops/frame.h"

typedef struct mt_program mt_program;

/* Starts recording, and leaves in the current scope a meta tensor for each argument, in its example's shape. */
mt_results recording_begin(mt_context *cx, int count, mt_tensor *const *examples);
/* Ends it, whether the context has failed or not. On NULL it has. */
mt_program *recording_end(mt_context *cx, int count, mt_tensor *const *outputs);
/* A tensor's device as a tag. While recording, that of a recorded value stands for wherever it will be. */
mt_text device_tag_of(const mt_tensor *x);

/* Leaves the results in the current scope. */
mt_results program_run(mt_program *program, int count, mt_tensor *const *args);
void program_free(mt_program *program);

/* Leaves a placeholder for each output in the current scope. */
mt_results program_outputs(const mt_program *program);
/* From 0; NULL past the last. */
const char *program_constraint(const mt_program *program, size_t index);
/* It lasts as long as the current scope. On NULL the context has failed. */
const char *program_text(const mt_program *program);

/* What the call path tells a program. */

/* In place of a user's call while cx->recorder is set. */
mt_results record_step(mt_context *cx, const mt_request *request);
/* While cx->tracer is set: before each launch, and whenever a run does what launches alone would not repeat. */
void trace_launch(mt_context *cx, const mt_frame *frame);
void trace_abandon(mt_context *cx);

#endif
