/* Special functions that the C library lacks, in double precision, for C and CUDA. */
#ifndef MT_SCALAR_SPECIAL_H
#define MT_SCALAR_SPECIAL_H

#include "scalar/erfinv_polynomials.h"

#include <math.h>

#ifndef __cplusplus
#include "system.h"
#define SPECIAL_UNROLLED _Pragma("GCC unroll 16")
#else
#define SPECIAL_UNROLLED
#endif

#define SPECIAL_PI 3.141592653589793238463
/* Recurrences move an argument up by this much, to where the asymptotic series are exact to rounding. */
enum { SPECIAL_SHIFT = 10, BERNOULLI_COUNT = 9 };

/* The Bernoulli number B(2k) over 2k, for k from 1. */
SCALAR_FN double bernoulli_term(int k) {
  const double terms[BERNOULLI_COUNT] = {1.0 / 12,       -1.0 / 120, 1.0 / 252,      -1.0 / 240,     1.0 / 132,
                                         -691.0 / 32760, 1.0 / 12,   -3617.0 / 8160, 43867.0 / 14364};
  return terms[k - 1];
}

/* The C library's lgamma stores the sign in a global, which threads would race for. CUDA's does not. */
SCALAR_FN double log_gamma(double x) {
#ifdef __cplusplus
  return lgamma(x);
#else
  return system_log_gamma(x);
#endif
}

/* For a size near 1. Winitzki's approximation gives nearly three digits, and one or two steps along the inverse's
 * Taylor series give the rest. They are measured by erfc, since erf is too flat there. */
SCALAR_FN double inverse_erf_in_tail(double size) {
  double depth = -log((1 - size) * (1 + size)), middle = 2 / (SPECIAL_PI * 0.147) - depth / 2;
  double y = sqrt(depth / 0.147 / (sqrt(middle * middle + depth / 0.147) + middle));
  for (int step = 0; step < 2; step++) {
    double square = y * y, u = (erfc(y) - (1 - size)) * exp(square) * (sqrt(SPECIAL_PI) / 2);
    double fifth = (7 + square * (92 + 96 * square)) * (1.0 / 30);
    double sixth = y * (127 + square * (652 + 480 * square)) * (1.0 / 90);
    double third = (1 + 4 * square) * (1.0 / 3), fourth = y * (7 + 12 * square) * (1.0 / 6);
    y += u * (1 + u * (y + u * (third + u * (fourth + u * (fifth + u * sixth)))));
    if (fabs(u) * (1 + 2 * y) < 6e-3) break;
  }
  return y;
}

/* All of an erfinv_polynomial but its first number. Taking the terms in pairs halves the chain of operations that wait
 * for each other. */
SCALAR_FN double erfinv_correction(const double *polynomial, double t) {
  const double *c = polynomial + 2;
  double square = t * t, sum = c[ERFINV_TERMS - 1];
  SPECIAL_UNROLLED for (int i = ERFINV_TERMS - 3; i > 0; i -= 2) sum = sum * square + (c[i] + c[i + 1] * t);
  return polynomial[1] + t * (c[0] + t * sum);
}

SCALAR_FN double inverse_erf(double x) {
  double size = fabs(x), gap = 1 - size;
  if (size <= 0.5) {
    /* Taking x itself out of the product leaves most of the result unrounded. */
    const double *polynomial = erfinv_polynomial(ERFINV_PIECES);
    return copysign(size + size * ((polynomial[0] - 1) + erfinv_correction(polynomial, x * x)), x);
  }
  if (!(size < 1)) return size == 1 ? x * INFINITY : NAN;
  /* The gap's exponent and the first bit of its fraction number the piece. */
  uint64_t bits;
  memcpy(&bits, &gap, sizeof bits);
  int piece = (int)(bits >> 51) - 2 * 1022 + ERFINV_PIECES;
  if (piece < 0) return copysign(inverse_erf_in_tail(size), x);
  const double *polynomial = erfinv_polynomial(piece);
  double t = (double)(int64_t)(bits & ((UINT64_C(1) << 51) - 1)) / 4503599627370496.0 - 0.25;
  return copysign(polynomial[0] + erfinv_correction(polynomial, t), x);
}

/* For x from 0 to DIGAMMA_AS_LOG, digamma(x) is rational + log1p(excess). */
typedef struct digamma_parts {
  double rational, excess;
} digamma_parts;
#define DIGAMMA_AS_LOG 1e16

/* It is digamma(x) - digamma(root), term by term, so that nothing cancels near the root. */
SCALAR_FN digamma_parts digamma_parts_of(double x) {
  const double root = 1.4616321449683622, rest_of_root = 9.549995429965697e-17;
  /* The recurrence's terms are added as fractions, which takes one division for all. */
  double distance = (x - root) - rest_of_root, numerator = 0, denominator = 1;
  SPECIAL_UNROLLED for (int k = SPECIAL_SHIFT - 1; k >= 0; k--) {
    double divisor = (root + k) * (x + k);
    numerator = numerator * divisor + denominator;
    denominator *= divisor;
  }

  /* The series is a polynomial in the inverse square, and `slope` is its divided difference between the two points. */
  double a = x + SPECIAL_SHIFT, b = root + SPECIAL_SHIFT, u = 1 / (a * a), v = 1 / (b * b), at_v = 0, slope = 0;
  SPECIAL_UNROLLED for (int k = BERNOULLI_COUNT; k >= 1; k--) {
    at_v = at_v * v + bernoulli_term(k);
    slope = slope * u + at_v;
  }
  digamma_parts parts = {distance * (numerator / denominator + u * (a * (0.5 / b) + (a + b) * v * slope)),
                         distance / b};
  return parts;
}

SCALAR_FN double digamma_of_positive(double x) {
  if (x > DIGAMMA_AS_LOG) return log(x);
  digamma_parts parts = digamma_parts_of(x);
  return parts.rational + log1p(parts.excess);
}

SCALAR_FN double digamma_of(double x) {
  if (x == 0) return -1 / x;
  if (!(x < 0)) return digamma_of_positive(x);
  double fraction = x - rint(x);
  return fraction == 0 ? NAN : digamma_of_positive(1 - x) - SPECIAL_PI / tan(SPECIAL_PI * fraction);
}

/* The sum of (x + k)^-s over k from 0, by Euler and Maclaurin's formula. x is not negative, and s is at least 2. */
SCALAR_FN double hurwitz_zeta(double s, double x) {
  double far = x + SPECIAL_SHIFT, factor = s / (2 * far), series = 0.5;
  for (int k = 1; k <= BERNOULLI_COUNT; k++) {
    series += bernoulli_term(k) * (2 * k) * factor;
    factor *= (s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2) * far * far);
  }
  double sum = pow(far, 1 - s) * (1 / (s - 1) + series / far);
  for (int k = SPECIAL_SHIFT - 1; k >= 0; k--) sum += pow(x + k, -s);
  return sum;
}

/* The nth derivative of digamma, for n from 1. */
SCALAR_FN double polygamma_of(double x, double n) {
  double s = n + 1, sign = fmod(s, 2) == 0 ? 1 : -1, factor = sign * tgamma(s);
  if (!(x < 0)) return factor * hurwitz_zeta(s, x);
  /* The terms are those from x's fraction on, and those from there down to x, which mirror positive ones. */
  double above = hurwitz_zeta(s, x - floor(x)), below = hurwitz_zeta(s, floor(x) + 1 - x) - hurwitz_zeta(s, 1 - x);
  return factor * (above + sign * below);
}

#endif
