/* The kernels of reductions and scans. */
#ifndef MT_CPU_REDUCTION_KERNELS_H
#define MT_CPU_REDUCTION_KERNELS_H

#include "cpu/cpu.h"

mt_status ISA_NAME(run_sum)(const mt_launch *launch);
mt_status ISA_NAME(run_mean)(const mt_launch *launch);
mt_status ISA_NAME(run_var)(const mt_launch *launch);
mt_status ISA_NAME(run_std)(const mt_launch *launch);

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
