#include "cpu/simd/elementwise/convert.h"
#include "cpu/simd/elementwise/map.h"

const mt_kernel ISA_NAME(elementwise_kernels)[] = {
    {"astype", ISA_NAME(run_astype), MT_ALL_DTYPES, MAP_KERNEL_FLAGS, NULL},
    {NULL, NULL, 0, 0, NULL},
};
