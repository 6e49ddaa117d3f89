/* All methods for one kind of scalar. The includer defines IS_COMPLEX, and METHODS as the name of their table. */
#include "cpu/decompositions/method.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <string.h>

// clang-format off
#include "cpu/decompositions/scalar.inc"
#include "cpu/decompositions/unitary.inc"
#include "cpu/decompositions/grading.inc"
#include "cpu/decompositions/qr.inc"
#include "cpu/decompositions/lu.inc"
#include "cpu/decompositions/svd.inc"
#include "cpu/decompositions/fit_factors.inc"
#include "cpu/decompositions/fit_refinement.inc"
#include "cpu/decompositions/lstsq.inc"
#include "cpu/decompositions/eigh.inc"
#include "cpu/decompositions/schur.inc"
#include "cpu/decompositions/eig.inc"
#include "cpu/decompositions/exp.inc"
// clang-format on

enum { SMALL = IS_COMPLEX ? 24 : 32 };

const method METHODS[] = {
    [METHOD_QR] = {measure_qr, solve_qr, SCALES_UP, SMALL},
    [METHOD_LU] = {measure_lu, solve_lu, SCALES_UP, SMALL},
    [METHOD_SVD] = {measure_svd, solve_svd, WANTS_TALL | SCALES_UP | SCALES_DOWN, SMALL},
    [METHOD_LSTSQ] = {measure_fit, solve_lstsq, WANTS_TALL | SCALES_UP | SCALES_DOWN, 24},
    [METHOD_PINV] = {measure_fit, solve_pinv, WANTS_TALL | SCALES_UP | SCALES_DOWN, 24},
    [METHOD_EIGH] = {measure_eigh, solve_eigh, READS_LOWER | SCALES_UP | SCALES_DOWN, SMALL},
    [METHOD_EIG] = {measure_eig, solve_eig, SCALES_UP | SCALES_DOWN, SMALL},
    [METHOD_EXP] = {measure_exp, solve_exp, 0, SMALL / 2},
};
