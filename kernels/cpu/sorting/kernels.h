/* The kernels that sort and search. */
#ifndef MT_CPU_SORTING_KERNELS_H
#define MT_CPU_SORTING_KERNELS_H

#include "cpu/cpu.h"

mt_status run_sort(const mt_launch *launch);
mt_status run_argsort(const mt_launch *launch);
mt_status run_top_indices(const mt_launch *launch);

mt_status run_insertion_points(const mt_launch *launch);
mt_status run_membership(const mt_launch *launch);
mt_status run_true_places(const mt_launch *launch);

mt_status run_quantile_ranks(const mt_launch *launch);
mt_status run_bin_edges(const mt_launch *launch);
mt_status run_bin_counts(const mt_launch *launch);

/* The elements of an operand under the plain layout. */
static inline int64_t element_count(const mt_array *x) {
  int64_t count = 1;
  for (int axis = 0; axis < x->ndim; axis++) count *= x->shape[axis];
  return count;
}

#endif
