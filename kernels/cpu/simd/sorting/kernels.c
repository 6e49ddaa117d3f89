#include "cpu/simd/sorting/kernels.h"

#define ORDERED (MT_BOOLS | MT_REALS)

const mt_kernel ISA_NAME(sorting_kernels)[] = {
    {"sort", ISA_NAME(run_sort), MT_ALL_DTYPES, MT_KERNEL_STRIDED, NULL},
    {"argsort", ISA_NAME(run_argsort), MT_ALL_DTYPES, MT_KERNEL_STRIDED, NULL},
    {"top_indices", ISA_NAME(run_top_indices), ORDERED, MT_KERNEL_STRIDED, NULL},
    {"insertion_points", ISA_NAME(run_insertion_points), ORDERED, 0, NULL},
    {"membership", ISA_NAME(run_membership), ORDERED, 0, NULL},
    {"true_places", ISA_NAME(run_true_places), MT_BOOLS, 0, NULL},
    {NULL, NULL, 0, 0, NULL},
};
