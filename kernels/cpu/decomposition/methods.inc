/* All methods for one kind of scalar. The includer defines IS_COMPLEX, and METHODS as the name of their table. */
#include "cpu/decomposition/method.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <string.h>

// clang-format off
#include "cpu/decomposition/scalar.inc"
#include "cpu/decomposition/unitary.inc"
#include "cpu/decomposition/qr.inc"
#include "cpu/decomposition/lu.inc"
#include "cpu/decomposition/svd.inc"
#include "cpu/decomposition/lstsq.inc"
#include "cpu/decomposition/eigh.inc"
#include "cpu/decomposition/schur.inc"
#include "cpu/decomposition/eig.inc"
#include "cpu/decomposition/exp.inc"
// clang-format on

enum { SMALL = IS_COMPLEX ? 24 : 32 };

const method METHODS[] = {
    [METHOD_QR] = {measure_qr, solve_qr, SCALES_UP, SMALL},
    [METHOD_LU] = {measure_lu, solve_lu, SCALES_UP, SMALL},
    [METHOD_SVD] = {measure_svd, solve_svd, SMALL_WANTS_TALL | LAPACK_WANTS_TALL | SCALES_UP | SCALES_DOWN, SMALL},
    [METHOD_LSTSQ] = {measure_lstsq, solve_lstsq, SMALL_WANTS_TALL | SCALES_UP | SCALES_DOWN, 24},
    [METHOD_EIGH] = {measure_eigh, solve_eigh, READS_LOWER | SCALES_UP | SCALES_DOWN, SMALL},
    [METHOD_EIG] = {measure_eig, solve_eig, SCALES_UP | SCALES_DOWN, SMALL},
    [METHOD_EXP] = {measure_exp, solve_exp, 0, SMALL / 2},
};
