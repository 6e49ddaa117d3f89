/* The kernels of the decompositions, and the methods that take small real matrices one to each lane.
 *
 * Each file here repeats the arithmetic of its namesake in cpu/decompositions, rounding for rounding, with masks where
 * that one branches. So a matrix gives the same bits by either way, and a lane with a rare case can be left to that
 * code. A change to one must be made in the other, and no product may be fused with a sum. */
#include "cpu/decompositions/method.h"
#include "cpu/simd/linalg/cells.h"
#include "cpu/simd/linalg/pairs.h"

#include <float.h>

// clang-format off
#include "cpu/simd/decompositions/group.inc"
#include "cpu/simd/decompositions/unitary.inc"
#include "cpu/simd/decompositions/grading.inc"
#include "cpu/simd/decompositions/qr.inc"
#include "cpu/simd/decompositions/eigh.inc"
#include "cpu/simd/decompositions/svd.inc"

#define DECOMPOSITION(name, method, in_lanes) \
  {name, run_decomposition, MT_INEXACTS & ~MT_HALVES, MT_KERNEL_STRIDED, \
   &(const decomposition){method, in_lanes, GROUP_SIZE}}
// clang-format on

const mt_kernel ISA_NAME(decompositions_kernels)[] = {
    DECOMPOSITION("qr", METHOD_QR, qr_in_lanes),
    DECOMPOSITION("lu", METHOD_LU, NULL),
    DECOMPOSITION("svd", METHOD_SVD, svd_in_lanes),
    DECOMPOSITION("svdvals", METHOD_SVD, svd_in_lanes),
    DECOMPOSITION("eigh", METHOD_EIGH, eigh_in_lanes),
    DECOMPOSITION("eigvalsh", METHOD_EIGH, eigh_in_lanes),
    DECOMPOSITION("eig", METHOD_EIG, NULL),
    DECOMPOSITION("eigenvalues", METHOD_EIG, NULL),
    DECOMPOSITION("matrix_exp", METHOD_EXP, NULL),
    DECOMPOSITION("least_squares", METHOD_LSTSQ, NULL),
    DECOMPOSITION("pseudo_inverse", METHOD_PINV, NULL),
    {NULL, NULL, 0, 0, NULL},
};
