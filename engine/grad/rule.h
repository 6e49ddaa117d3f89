/* Gradient rules. A rule gives the gradient for one input, and is asked only for those that need one. It is made of
 * ordinary ops, so it runs on any device and can be differentiated again. The engine then sums over what was
 * broadcast, takes the real part for a real input, and converts to the input's dtype and device. NULL means zero.
 * Complex gradients follow PyTorch: for a holomorphic f, the rule is grad * conj(f'(x)). */
#ifndef MT_GRAD_RULE_H
#define MT_GRAD_RULE_H

#include "composite/compose.h"

struct mt_backward {
  const mt_op *op;
  const mt_signature *signature;
  const mt_value *args; /* for ARG, as the op got them. Its tensors are those of `inputs` */
  int input_count;
  mt_tensor *const *inputs;  /* what the row does not save is a meta tensor, for its shape and dtype */
  mt_tensor *const *outputs; /* likewise */
  int output_count;
  mt_tensor *const *grads;   /* for each output; NULL for one of several that was not used */
  mt_tensor *grad;           /* grads[0] */
  mt_device *device;         /* the outputs' */
  mt_tensor *shared;         /* NULL at first: for what the rule works out once for all its inputs */
  mt_results shared_results; /* none at first: the same, for an op that gives several gradients at once */
};

/* An output's gradient, or zeros if that output was not used. */
static inline mt_tensor *grad_or_zeros(mt_context *cx, const mt_backward *step, int output) {
  mt_tensor *grad = step->grads[output];
  return grad != NULL ? grad : new_zeros(cx, step->device, &step->outputs[output]->meta);
}

#endif
