#include "cpu/simd/reductions/kernels.h"

#define ANY_OPERANDS (MT_KERNEL_STRIDED | MT_KERNEL_CONVERTS)
#define ORDERED (MT_BOOLS | MT_REALS)

static const extreme_kind greatest = {.least = false}, least = {.least = true};
static const extreme_kind greatest_number = {.skips_nan = true}, least_number = {.least = true, .skips_nan = true};
static const extreme_kind place_of_greatest = {.locates = true}, place_of_least = {.least = true, .locates = true};

const mt_kernel ISA_NAME(reductions_kernels)[] = {
    {"sum", ISA_NAME(run_sum), MT_ALL_DTYPES, ANY_OPERANDS, NULL},
    {"count_nonzero", ISA_NAME(run_sum), MT_BOOLS, ANY_OPERANDS, NULL},
    {"mean", ISA_NAME(run_mean), MT_INEXACTS, ANY_OPERANDS, NULL},
    {"var", ISA_NAME(run_var), MT_INEXACTS, ANY_OPERANDS, NULL},
    {"std", ISA_NAME(run_std), MT_INEXACTS, ANY_OPERANDS, NULL},
    {"any", ISA_NAME(run_truth), MT_BOOLS, ANY_OPERANDS, &greatest},
    {"all", ISA_NAME(run_truth), MT_BOOLS, ANY_OPERANDS, &least},
    {"max", ISA_NAME(run_extreme), ORDERED, ANY_OPERANDS, &greatest},
    {"supremum", ISA_NAME(run_extreme), MT_FLOATS, ANY_OPERANDS, &greatest},
    {"min", ISA_NAME(run_extreme), ORDERED, ANY_OPERANDS, &least},
    {"nanmax", ISA_NAME(run_extreme), ORDERED, ANY_OPERANDS, &greatest_number},
    {"nanmin", ISA_NAME(run_extreme), ORDERED, ANY_OPERANDS, &least_number},
    {"argmax", ISA_NAME(run_extreme), ORDERED, ANY_OPERANDS, &place_of_greatest},
    {"argmin", ISA_NAME(run_extreme), ORDERED, ANY_OPERANDS, &place_of_least},
    {"euclidean_norm", ISA_NAME(run_euclidean_norm), MT_INEXACTS, ANY_OPERANDS, NULL},
    {"largest_magnitude", ISA_NAME(run_largest_magnitude), MT_FLOATS, ANY_OPERANDS, NULL},
    {"prod", ISA_NAME(run_prod), MT_ALL_DTYPES, ANY_OPERANDS, NULL},
    {"cumulative_sum", ISA_NAME(run_cumulative_sum), MT_ALL_DTYPES, ANY_OPERANDS, NULL},
    {"cumulative_prod", ISA_NAME(run_cumulative_prod), MT_ALL_DTYPES, ANY_OPERANDS, NULL},
    {NULL, NULL, 0, 0, NULL},
};
