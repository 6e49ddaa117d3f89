/* Changes in place: who may be written to, and the one function that overwrites a tensor with another. */
#ifndef MT_OPS_WRITE_H
#define MT_OPS_WRITE_H

#include "ops/call.h"

/* Where a call's first two results go: see mt_request. */
typedef struct mt_destination {
  mt_tensor *out[2];
  bool in_place;
} mt_destination;

mt_status check_writable(mt_context *cx, const char *name, const mt_tensor *x);
/* Whether to->out[index] can take a result. */
mt_status check_destination(mt_context *cx, const mt_op *op, const mt_destination *to, int index, const mt_meta *result,
                            const mt_device *device);

/* To be called just before elements change. */
static inline void note_write(mt_tensor *x) {
  x->storage->version++;
  x->context->writes++;
}

/* Overwrites a writable tensor with one that broadcasts to it, converting as `astype` does, and tells the tape. */
mt_status write_into(mt_context *cx, mt_tensor *target, mt_tensor *source);

#endif
