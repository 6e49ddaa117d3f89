/* A tensor as text: a line with its shape, dtype and device, and its elements as a nested table. */
#ifndef MT_IO_PRINT_H
#define MT_IO_PRINT_H

#include "core/tensor.h"

#define PRINT_MAX_PRECISION 17

typedef struct mt_print_options {
  int64_t precision; /* the most digits after the point, from 0 to PRINT_MAX_PRECISION */
  int64_t threshold; /* a tensor with more elements is elided */
  int64_t edgeitems; /* what an elided dimension shows of each end, from 1 */
  int64_t linewidth; /* where rows wrap */
} mt_print_options;

#define DEFAULT_PRINT_OPTIONS ((mt_print_options){.precision = 6, .threshold = 1000, .edgeitems = 3, .linewidth = 80})

/* The text lasts as long as the current scope, and does not depend on the locale. Only the elements that it shows are
 * fetched from their device. On NULL the context has failed. */
char *print_tensor(mt_context *cx, mt_tensor *x, const mt_print_options *options);

#endif
