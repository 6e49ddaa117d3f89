/* Functions of x + iy in float64, for C and CUDA, which lacks C's complex types. They have the Array API standard's
 * branch cuts and special values, and overflow only where their result does. The inverse functions use the formulas
 * of Kahan's "Branch Cuts for Complex Elementary Functions". */
#ifndef MT_SCALAR_COMPLEX_FUNCTIONS_H
#define MT_SCALAR_COMPLEX_FUNCTIONS_H

#include "scalar/element.h"

typedef element_complex128 wide_complex;

#define SCALAR_LN_2 0.693147180559945309417
#define SCALAR_LN_10 2.302585092994045684018
#define SCALAR_HALF_PI 1.570796326794896619231
/* Between these, a square neither overflows nor underflows. */
#define SQUARE_SAFE_MAX 0x1p500
#define SQUARE_SAFE_MIN 0x1p-500
/* Up to here, exp is finite. */
#define EXP_SAFE_MAX 709.0

SCALAR_FN wide_complex complex_swapped(wide_complex z) { return complex_float64(z.im, z.re); }
SCALAR_FN double larger_magnitude(double x, double y) { return fabs(x) > fabs(y) ? fabs(x) : fabs(y); }
SCALAR_FN bool either_infinite(double x, double y) { return (fabs(x) == INFINITY) | (fabs(y) == INFINITY); }

/* A power of two that makes x and y safe to square. */
SCALAR_FN double squaring_scale(double x, double y) {
  double size = larger_magnitude(x, y);
  return size > SQUARE_SAFE_MAX ? 0x1p-600 : size < SQUARE_SAFE_MIN ? 0x1p600 : 1;
}

/* It scales by the larger part's own exponent, which needs no branch. */
SCALAR_FN double complex_abs(double x, double y) {
  const uint64_t exponent_bits = UINT64_C(0x7ff) << 52, twice_the_bias = UINT64_C(0x7fe) << 52;
  double size = larger_magnitude(x, y) / 4 + 0x1p-1000, unit, inverse;
  uint64_t bits;
  memcpy(&bits, &size, sizeof bits);
  bits &= exponent_bits;
  memcpy(&unit, &bits, sizeof bits);
  bits = twice_the_bias - bits;
  memcpy(&inverse, &bits, sizeof bits);
  double u = x * inverse, v = y * inverse, length = sqrt(u * u + v * v) * unit;
  return either_infinite(x, y) ? INFINITY : length;
}

SCALAR_FN wide_complex complex_sign(double x, double y) {
  if (x == 0 && y == 0) return complex_float64(0, 0);
  if (isinf(x) && isfinite(y)) return complex_float64(copysign(1, x), 0);
  if (isinf(y) && isfinite(x)) return complex_float64(0, copysign(1, y));
  double scale = squaring_scale(x, y), length = complex_abs(x * scale, y * scale);
  return complex_float64(x * scale / length, y * scale / length);
}

SCALAR_FN wide_complex complex_multiply(wide_complex a, wide_complex b) {
  return complex_float64(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* Smith's method, with selections for branches. Operands are scaled where its sums would overflow or lose bits. */
SCALAR_FN wide_complex complex_divide(wide_complex a, wide_complex b) {
  double a_size = larger_magnitude(a.re, a.im), b_size = larger_magnitude(b.re, b.im);
  double scale = larger_magnitude(a_size, b_size) > 0x1p1022 ? 0.5 : a_size + b_size < 0x1p-900 ? 0x1p200 : 1;
  bool steep = fabs(b.re) < fabs(b.im);
  /* Multiplying both by -i makes the divisor's real part the larger. */
  double p = (steep ? a.im : a.re) * scale, q = (steep ? -a.re : a.im) * scale;
  double major = (steep ? b.im : b.re) * scale, minor = (steep ? -b.re : b.im) * scale;
  double ratio = minor / major, divisor = major + minor * ratio;
  bool by_zero = (major == 0) & (minor == 0);
  return complex_float64((by_zero ? p : p + q * ratio) / (by_zero ? 0 : divisor),
                         (by_zero ? q : q - p * ratio) / (by_zero ? 0 : divisor));
}

SCALAR_FN wide_complex complex_sqrt(double x, double y) {
  if (isinf(y)) return complex_float64(INFINITY, y);
  if (isinf(x)) {
    double lesser = isnan(y) ? y : 0;
    return x > 0 ? complex_float64(x, copysign(lesser, y)) : complex_float64(lesser, copysign(x, y));
  }
  if (x == 0 && y == 0) return complex_float64(0, y);
  double scale = squaring_scale(x, y);
  double greater = sqrt((fabs(x * scale) + complex_abs(x * scale, y * scale)) / 2) / sqrt(scale);
  double lesser = fabs(y) / (2 * greater);
  return x >= 0 ? complex_float64(greater, copysign(lesser, y)) : complex_float64(lesser, copysign(greater, y));
}

/* weight * exp(x) * (u + iv), which may be finite where exp(x) is not. */
SCALAR_FN wide_complex scaled_by_exp(double x, double weight, double u, double v) {
  if (!(x > EXP_SAFE_MAX)) {
    double growth = weight * exp(x);
    return complex_float64(growth * u, growth * v);
  }
  double root = exp(x / 4);
  return complex_float64(u * root * weight * root * root * root, v * root * weight * root * root * root);
}

SCALAR_FN wide_complex complex_exp(double x, double y) {
  if (y == 0) return complex_float64(exp(x), y);
  if (isinf(x) && !isfinite(y)) return x < 0 ? complex_float64(0, 0) : complex_float64(x, NAN);
  return scaled_by_exp(x, 1, cos(y), sin(y));
}

SCALAR_FN wide_complex complex_expm1(double x, double y) {
  if (y == 0) return complex_float64(expm1(x) + 0, y);
  wide_complex power = complex_exp(x, y);
  if (!(fabs(x) < 1)) return complex_float64(power.re - 1, power.im);
  double half_sine = sin(y / 2);
  return complex_float64(expm1(x) * cos(y) - 2 * half_sine * half_sine, power.im);
}

SCALAR_FN double log_of_length(double x, double y) {
  double major = larger_magnitude(x, y), minor = fabs(x) > fabs(y) ? fabs(y) : fabs(x);
  if (major >= 0.5 && major <= 1.4) {
    /* The result may be near 0, so the squares are kept with their rounding errors. */
    double p = major * major, q = minor * minor;
    double excess = q >= 0.25 ? (p - 0.5) + (q - 0.5) : (p - 1) + q;
    return log1p(excess + (fma(major, major, -p) + fma(minor, minor, -q))) / 2;
  }
  double scale = squaring_scale(x, y), length = complex_abs(x * scale, y * scale);
  return scale == 1 ? log(length) : log(length) - log(scale);
}

SCALAR_FN wide_complex complex_log(double x, double y) { return complex_float64(log_of_length(x, y), atan2(y, x)); }

SCALAR_FN wide_complex complex_log2(double x, double y) {
  return complex_float64(y == 0 ? log2(fabs(x)) : log_of_length(x, y) / SCALAR_LN_2, atan2(y, x) / SCALAR_LN_2);
}

SCALAR_FN wide_complex complex_log10(double x, double y) {
  return complex_float64(y == 0 ? log10(fabs(x)) : log_of_length(x, y) / SCALAR_LN_10, atan2(y, x) / SCALAR_LN_10);
}

SCALAR_FN wide_complex complex_log1p(double x, double y) {
  if (!(fabs(x) < 0.5 && fabs(y) < 1)) return complex_log(1 + x, y);
  return complex_float64(log1p(fma(y, y, fma(x, x, 2 * x))) / 2, atan2(y, 1 + x));
}

/* By squaring, which keeps small whole powers of whole numbers exact. `exponent` is positive. */
SCALAR_FN wide_complex complex_whole_power(wide_complex base, int exponent) {
  for (; exponent % 2 == 0; exponent /= 2) base = complex_multiply(base, base);
  wide_complex power = base;
  while ((exponent /= 2) != 0) {
    base = complex_multiply(base, base);
    if (exponent % 2 != 0) power = complex_multiply(power, base);
  }
  return power;
}

SCALAR_FN wide_complex complex_pow(wide_complex a, wide_complex b) {
  if (b.re == 0 && b.im == 0) return complex_float64(1, 0);
  if (a.re == 0 && a.im == 0) return b.re > 0 ? complex_float64(0, 0) : complex_float64(NAN, NAN);
  if (b.im == 0 && b.re == 0.5) return complex_sqrt(a.re, a.im);
  if (b.im == 0 && fabs(b.re) < 100 && b.re == floor(b.re)) {
    wide_complex one = complex_float64(1, 0), power = complex_whole_power(a, (int)fabs(b.re));
    if (b.re > 0) return power;
    double size = fabs(power.re) + fabs(power.im);
    return size > 0x1p-1000 && size < INFINITY ? complex_divide(one, power)
                                               : complex_whole_power(complex_divide(one, a), (int)-b.re);
  }
  wide_complex exponent = complex_multiply(b, complex_log(a.re, a.im));
  return complex_exp(exponent.re, exponent.im);
}

SCALAR_FN wide_complex complex_sinh(double x, double y) {
  if (y == 0) return complex_float64(sinh(x), y);
  if (!isfinite(y)) return complex_float64(x == 0 || isinf(x) ? x : NAN, NAN);
  if (fabs(x) > EXP_SAFE_MAX) return scaled_by_exp(fabs(x), 0.5, copysign(1, x) * cos(y), sin(y));
  return complex_float64(sinh(x) * cos(y), cosh(x) * sin(y));
}

SCALAR_FN wide_complex complex_cosh(double x, double y) {
  if (y == 0) return complex_float64(cosh(x), copysign(0, x) * y);
  if (!isfinite(y)) return complex_float64(isinf(x) ? INFINITY : NAN, x == 0 ? 0 : NAN);
  if (fabs(x) > EXP_SAFE_MAX) return scaled_by_exp(fabs(x), 0.5, cos(y), copysign(1, x) * sin(y));
  return complex_float64(cosh(x) * cos(y), sinh(x) * sin(y));
}

SCALAR_FN wide_complex complex_tanh(double x, double y) {
  if (y == 0) return complex_float64(tanh(x), y);
  if (isinf(x)) return complex_float64(copysign(1, x), copysign(0, y));
  if (!isfinite(y)) return complex_float64(x == 0 ? x : NAN, NAN);
  /* From here on, tanh(x) rounds to 1. */
  if (fabs(x) > 22) return complex_float64(copysign(1, x), 4 * sin(y) * cos(y) * exp(-2 * fabs(x)));
  double slope = tan(y), secant_squared = 1 + slope * slope, sine = sinh(x);
  double divisor = 1 + secant_squared * sine * sine;
  return complex_float64(secant_squared * sqrt(1 + sine * sine) * sine / divisor, slope / divisor);
}

/* Exchanging the parts of z is i * conj(z), and each of these functions commutes with conj. */
SCALAR_FN wide_complex complex_sin(double x, double y) { return complex_swapped(complex_sinh(y, x)); }
SCALAR_FN wide_complex complex_cos(double x, double y) { return complex_cosh(-y, x); }
SCALAR_FN wide_complex complex_tan(double x, double y) { return complex_swapped(complex_tanh(y, x)); }

/* Whether 1 is nothing beside z, or z has a NaN. */
SCALAR_FN bool is_far_out(double x, double y) { return !(fabs(x) < SQUARE_SAFE_MAX && fabs(y) < SQUARE_SAFE_MAX); }

SCALAR_FN wide_complex complex_asin(double x, double y) {
  if (is_far_out(x, y)) {
    return complex_float64(x == 0 ? x : atan2(x, fabs(y)), copysign(log_of_length(x, y) + SCALAR_LN_2, y));
  }
  wide_complex below = complex_sqrt(1 - x, -y), above = complex_sqrt(1 + x, y);
  return complex_float64(atan2(x, below.re * above.re - below.im * above.im),
                         asinh(below.re * above.im - below.im * above.re));
}

SCALAR_FN wide_complex complex_acos(double x, double y) {
  if (is_far_out(x, y)) {
    double angle = x == 0 ? SCALAR_HALF_PI : atan2(fabs(y), x);
    return complex_float64(angle, -copysign(log_of_length(x, y) + SCALAR_LN_2, y));
  }
  wide_complex below = complex_sqrt(1 - x, -y), above = complex_sqrt(1 + x, y);
  return complex_float64(2 * atan2(below.re, above.re), asinh(above.re * below.im - above.im * below.re));
}

SCALAR_FN wide_complex complex_atanh(double x, double y) {
  double u = fabs(x), v = fabs(y), re, im;
  if (either_infinite(x, y)) {
    re = 0;
    im = isnan(y) ? y : SCALAR_HALF_PI;
  } else if (is_far_out(x, y)) {
    double half_length = complex_abs(x / 2, y / 2);
    re = x == 0 ? x : u / 4 / half_length / half_length;
    im = isnan(half_length) ? half_length : SCALAR_HALF_PI;
  } else {
    bool at_pole = u == 1 && v < SQUARE_SAFE_MIN;
    re = at_pole ? (SCALAR_LN_2 - log(v)) / 2 : log1p(4 * u / ((1 - u) * (1 - u) + v * v)) / 4;
    im = atan2(2 * v, (1 - u) * (1 + u) - v * v) / 2;
  }
  return complex_float64(copysign(re, x), copysign(im, y));
}

SCALAR_FN wide_complex complex_asinh(double x, double y) { return complex_swapped(complex_asin(y, x)); }
SCALAR_FN wide_complex complex_atan(double x, double y) { return complex_swapped(complex_atanh(y, x)); }

SCALAR_FN wide_complex complex_acosh(double x, double y) {
  wide_complex angle = complex_acos(x, y);
  return complex_float64(fabs(angle.im), copysign(angle.re, y));
}

#endif
