/* What the functions of networks share. They work on 16-bit floats as float32, and round once at the end. */
#ifndef MT_COMPOSITE_NETWORKS_H
#define MT_COMPOSITE_NETWORKS_H

#include "composite/rearrange.h"
#include "composite/reductions.h"

/* Fails unless the number is from 0 to 1. False once the context has failed. */
static inline bool check_fraction(mt_context *cx, const char *name, double number) {
  if (!(number >= 0 && number <= 1)) fail(cx, "%s must be from 0 to 1, not %g", name, number);
  return !failed(cx);
}

/* A user's labels as positions from 1 to `count`, on the call's device. An `ignored` one, if that is given, becomes 1.
 * The check is a kernel, so a compiled function makes it on each run. */
mt_tensor *checked_labels(mt_context *cx, const mt_call *call, mt_tensor *labels, int64_t count, mt_value ignored);

/* Bool: where positions that have a length of 1 along the axis would lie, if that had `count` elements. */
mt_tensor *marks_at(mt_context *cx, mt_tensor *positions, int axis, int64_t count);

#endif
