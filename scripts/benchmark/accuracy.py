"""The worst errors of our inverses and determinants, and of LAPACK's on the same matrices."""

from functools import cache

import numpy as np
import scipy.linalg
from sides import LONG_DOUBLE, OURS
from works import Array, Work, matrices, normal

# The true inverse costs n^2 slow operations for each column, so only the first ones are compared.
MAX_COLUMNS = 32


def with_singular_values(values: Array, count: int, seed: int) -> Array:
    n = len(values)
    u, v = (np.linalg.qr(normal(count, n, n, seed=seed + i))[0] for i in (0, 1))
    return u * (values / np.exp(np.log(values).mean())) @ v


@cache
def samples(n: int) -> tuple[Array, Array, Array]:
    """Matrices, their true inverses and their true determinants."""
    count = min(max(100_000 // n**2, 1), 2000)
    groups = [matrices(n, count)]
    for condition in (1e5, 1e10):
        # Evenly spread; one small value; and one large, which is where formulas by cofactors fail.
        for values in (np.geomspace(condition, 1, n), [condition] * (n - 1) + [1], [condition] + [1] * (n - 1)):
            groups.append(with_singular_values(np.array(values), count, 10 * len(groups)))
    a = np.concatenate(groups)
    like = [np.empty((len(a), n, min(n, MAX_COLUMNS)), np.longdouble), np.empty(len(a), np.longdouble)]
    inverses, determinants = Work("truth", [a], like).results(LONG_DOUBLE[0])
    return a, inverses, determinants


@cache
def worst_errors(case: str, n: int) -> tuple[float, float]:
    """Ours and LAPACK's: relative errors, in units of the matrix's condition number times epsilon."""
    a, true_inverses, true_determinants = samples(n)
    inverses = np.linalg.inv(a)
    unit = np.linalg.norm(a, 1, (1, 2)) * np.linalg.norm(inverses, 1, (1, 2)) * np.finfo(a.dtype).eps
    if case == "inverse":
        [ours] = Work(case, [a], [a]).results(OURS[0])
        errors = [abs(x[..., :MAX_COLUMNS] - true_inverses).max((1, 2)) for x in (ours, inverses)]
        unit = unit * abs(true_inverses).max((1, 2))
    else:
        [ours] = Work(case, [a], [unit]).results(OURS[0])
        # NumPy's det goes through logarithms, and is less accurate than the product of LAPACK's pivots.
        pivots = np.diagonal(scipy.linalg.lu(a, p_indices=True)[2], axis1=1, axis2=2)
        lapack = abs(pivots.astype(np.longdouble).prod(1).astype(a.dtype))
        errors = [abs(ours - true_determinants), abs(lapack - abs(true_determinants))]
        unit = unit * abs(true_determinants)
    return float((errors[0] / unit).max()), float((errors[1] / unit).max())
