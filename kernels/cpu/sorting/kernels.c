#include "cpu/sorting/kernels.h"

#define ORDERED (MT_BOOLS | MT_REALS)

const mt_kernel sorting_kernels[] = {
    {"sort", run_sort, MT_ALL_DTYPES, MT_KERNEL_STRIDED, NULL},
    {"argsort", run_argsort, MT_ALL_DTYPES, MT_KERNEL_STRIDED, NULL},
    {"top_indices", run_top_indices, ORDERED, MT_KERNEL_STRIDED, NULL},
    {"insertion_points", run_insertion_points, ORDERED, 0, NULL},
    {"membership", run_membership, ORDERED, 0, NULL},
    {"true_places", run_true_places, MT_BOOLS, 0, NULL},
    {"quantile_ranks", run_quantile_ranks, MT_DTYPE_BIT(MT_FLOAT64), 0, NULL},
    {"bin_edges", run_bin_edges, MT_DTYPE_BIT(MT_FLOAT64), 0, NULL},
    {"bin_counts", run_bin_counts, MT_FLOATS & ~MT_HALVES, 0, NULL},
    {NULL, NULL, 0, 0, NULL},
};
