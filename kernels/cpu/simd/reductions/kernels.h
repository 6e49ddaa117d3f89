/* The kernels of reductions, norms and scans. */
#ifndef MT_CPU_SIMD_REDUCTIONS_KERNELS_H
#define MT_CPU_SIMD_REDUCTIONS_KERNELS_H

#include "cpu/cpu.h"

mt_status ISA_NAME(run_sum)(const mt_launch *launch);
mt_status ISA_NAME(run_mean)(const mt_launch *launch);
mt_status ISA_NAME(run_var)(const mt_launch *launch);
mt_status ISA_NAME(run_std)(const mt_launch *launch);
mt_status ISA_NAME(run_euclidean_norm)(const mt_launch *launch);
mt_status ISA_NAME(run_largest_magnitude)(const mt_launch *launch);

/* The kernel_data of the next two. */
typedef struct extreme_kind {
  bool least, skips_nan, locates;
} extreme_kind;
mt_status ISA_NAME(run_extreme)(const mt_launch *launch);
mt_status ISA_NAME(run_truth)(const mt_launch *launch);

mt_status ISA_NAME(run_prod)(const mt_launch *launch);
mt_status ISA_NAME(run_cumulative_sum)(const mt_launch *launch);
mt_status ISA_NAME(run_cumulative_prod)(const mt_launch *launch);

#endif
