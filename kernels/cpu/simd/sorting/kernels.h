/* The kernels that sort and search. */
#ifndef MT_CPU_SIMD_SORTING_KERNELS_H
#define MT_CPU_SIMD_SORTING_KERNELS_H

#include "cpu/cpu.h"

mt_status ISA_NAME(run_sort)(const mt_launch *launch);
mt_status ISA_NAME(run_argsort)(const mt_launch *launch);
mt_status ISA_NAME(run_top_indices)(const mt_launch *launch);

/* The kernel of sort for several short lines of reals, and whether the operand is such. */
bool ISA_NAME(suits_network)(const mt_array *x);
mt_status ISA_NAME(sort_by_network)(const mt_launch *launch);

mt_status ISA_NAME(run_insertion_points)(const mt_launch *launch);
mt_status ISA_NAME(run_membership)(const mt_launch *launch);
mt_status ISA_NAME(run_true_places)(const mt_launch *launch);

#endif
