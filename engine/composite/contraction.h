/* The step that `tensordot` and `einsum` share. */
#ifndef MT_COMPOSITE_CONTRACTION_H
#define MT_COMPOSITE_CONTRACTION_H

#include "composite/compose.h"

/* Axes of one tensor, from 0. */
typedef struct mt_axis_list {
  int count;
  int axes[MT_MAX_DIMS];
} mt_axis_list;

static inline void axis_list_add(mt_axis_list *list, int axis) { list->axes[list->count++] = axis; }

/* A factor's axes by their roles. The `shared` and the `summed` ones pair up in order with the other factor's. */
typedef struct mt_factor {
  mt_tensor *tensor;
  mt_axis_list shared, own, summed;
} mt_factor;

/* The sum of products, with the shared axes first, then the first factor's own, then the second's. */
mt_tensor *contract(mt_context *cx, const mt_factor *a, const mt_factor *b);

#endif
