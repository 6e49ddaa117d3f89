/* Programs: calls recorded once on placeholders, and run on real tensors of any size that fits. */
#ifndef MT_PROGRAM_PROGRAM_H
#define MT_PROGRAM_PROGRAM_H

#include "ops/call.h"
#include "ops/frame.h"

/* What the call path tells a program. */

/* In place of a user's call while cx->recorder is set. */
mt_results record_step(mt_context *cx, const mt_request *request);
/* While cx->tracer is set: before each launch, and whenever a run does what launches alone would not repeat. */
void trace_launch(mt_context *cx, const mt_frame *frame);
void trace_abandon(mt_context *cx);

#endif
