/* Backward passes. The graph stays as it was, so a pass can be made again; one that fails changes nothing. */
#ifndef MT_GRAD_BACKWARD_H
#define MT_GRAD_BACKWARD_H

#include "grad/tape.h"

/* Adds to the gradient of each leaf that `output` was computed from. `seed` may be NULL for a real number. */
mt_status tape_backward(mt_context *cx, mt_tensor *output, mt_tensor *seed);

typedef struct mt_grad_request {
  int output_count, input_count;
  mt_tensor *const *outputs;
  mt_tensor *const *seeds; /* for each output, as for tape_backward */
  mt_tensor *const *inputs;
  bool create_graph; /* the gradients can be differentiated in turn */
} mt_grad_request;

/* Leaves a gradient for each input in the current scope. It is zero where the outputs do not depend on the input. */
mt_results tape_gradients(mt_context *cx, const mt_grad_request *request);

#endif
