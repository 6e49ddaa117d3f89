#!/usr/bin/env python3
"""Writes the polynomials of the inverse error function.

Each interpolates at Chebyshev's points. It needs mpmath, and `scripts/lint --fix` on the file afterwards.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath

OUTPUT = Path(__file__).resolve().parents[2] / "kernels/scalar/erfinv_polynomials.h"
OCTAVES, TERMS = 8, 16


def fitted(function: Callable[[Any], Any], low: Any, high: Any) -> str:
    """The value at 0 in two parts, and the polynomial that gives the rest when multiplied by the argument."""
    start = function(mpmath.mpf(0))
    rest = mpmath.chebyfit(lambda t: (function(t) - start) / t, [low, high], TERMS)[::-1]
    return "{" + ", ".join(repr(float(number)) for number in [start, start - float(start), *rest]) + "}"


def middle() -> str:
    return fitted(lambda t: mpmath.erfinv(t**0.5) / t**0.5 if t else mpmath.sqrt(mpmath.pi) / 2, 0, 0.25)


def piece(index: int) -> str:
    scale, centre = mpmath.mpf(2) ** (index // 2 - OCTAVES - 1), 1.25 + index % 2 / 2
    return fitted(lambda t: mpmath.erfinv(1 - scale * (centre + t)), -0.25, 0.25)


def main() -> None:
    mpmath.mp.dps = 50
    pieces = ", ".join(piece(index) for index in range(2 * OCTAVES))
    OUTPUT.write_text(f"""/* Written by scripts/dev/fit_erfinv.py. */
#ifndef MT_SCALAR_ERFINV_POLYNOMIALS_H
#define MT_SCALAR_ERFINV_POLYNOMIALS_H

#include "scalar/half.h"

enum {{ ERFINV_PIECES = {2 * OCTAVES}, ERFINV_TERMS = {TERMS} }};

/* Each has its constant term in two parts, and then ERFINV_TERMS coefficients from the first power on.
 *
 * The pieces are halves of the octaves of 1 - x, rising up to 1/2. Each gives erfinv(x) from the significand of 1 - x,
 * less 1.25 or 1.75. The polynomial after them gives erfinv(x) / x from x^2, for x up to 1/2. */
SCALAR_FN const double *erfinv_polynomial(int index) {{
  static const double polynomials[ERFINV_PIECES + 1][2 + ERFINV_TERMS] = {{{pieces}, {middle()}}};
  return polynomials[index];
}}

#endif
""")


if __name__ == "__main__":
    main()
