/* Complex numbers with float64's precision and an exponent of their own, so that nothing overflows or underflows.
 * They round as plain float64 arithmetic would. A real number is one whose imaginary part is zero. */
#ifndef MT_SCALAR_WIDE_NUMBER_H
#define MT_SCALAR_WIDE_NUMBER_H

#include "scalar/half.h"

#include <stdbool.h>

/* (re + i im) 2^exponent, where the larger part is at least 1 and below 2 in magnitude, unless both are zero. */
typedef struct wide_number {
  double re, im;
  int64_t exponent;
} wide_number;

#define WIDE_ZERO_EXPONENT (-((int64_t)1 << 60))
/* Beyond anything that finite elements can build: it stands for an infinity, and its negative for an infinitesimal. */
#define WIDE_INFINITE_EXPONENT ((int64_t)1 << 32)

/* For exponents from -1022 to 1023. */
SCALAR_FN double exact_power_of_two(int64_t exponent) {
  uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* The parts are finite. */
SCALAR_FN wide_number wide_make(double re, double im, int64_t exponent) {
  wide_number x = {0, 0, WIDE_ZERO_EXPONENT};
  double larger = fabs(re) > fabs(im) ? fabs(re) : fabs(im);
  if (larger == 0) return x;
  if (larger < 1e-300 || larger > 1e300) {
    int64_t shift = larger < 1 ? 100 : -100;
    double factor = exact_power_of_two(shift);
    re *= factor, im *= factor, larger *= factor, exponent -= shift;
  }
  uint64_t bits;
  memcpy(&bits, &larger, sizeof bits);
  int64_t own = (int64_t)(bits >> 52) - 1023;
  x.re = re * exact_power_of_two(-own);
  x.im = im * exact_power_of_two(-own);
  x.exponent = exponent + own;
  return x;
}

SCALAR_FN wide_number wide_real(double value) { return wide_make(value, 0, 0); }
SCALAR_FN bool wide_is_zero(wide_number x) { return x.exponent == WIDE_ZERO_EXPONENT; }
SCALAR_FN bool wide_is_infinite(wide_number x) { return x.exponent > WIDE_INFINITE_EXPONENT / 2; }

/* x 2^shift. */
SCALAR_FN wide_number wide_shift(wide_number x, int64_t shift) {
  if (!wide_is_zero(x)) x.exponent += shift;
  return x;
}

SCALAR_FN wide_number wide_negate(wide_number x) {
  x.re = 0 - x.re, x.im = 0 - x.im;
  return x;
}

SCALAR_FN wide_number wide_add(wide_number a, wide_number b) {
  wide_number large = a.exponent < b.exponent ? b : a, small = a.exponent < b.exponent ? a : b;
  int64_t gap = small.exponent - large.exponent;
  if (gap < -1000) return large;
  double factor = exact_power_of_two(gap);
  return wide_make(large.re + small.re * factor, large.im + small.im * factor, large.exponent);
}

SCALAR_FN wide_number wide_multiply(wide_number a, wide_number b) {
  return wide_make(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re, a.exponent + b.exponent);
}

/* c - a b. */
SCALAR_FN wide_number wide_less_product(wide_number c, wide_number a, wide_number b) {
  return wide_add(c, wide_negate(wide_multiply(a, b)));
}

/* `b` is not zero. */
SCALAR_FN wide_number wide_divide(wide_number a, wide_number b) {
  if (b.im == 0) return wide_make(a.re / b.re, a.im / b.re, a.exponent - b.exponent);
  double square = b.re * b.re + b.im * b.im;
  return wide_make((a.re * b.re + a.im * b.im) / square, (a.im * b.re - a.re * b.im) / square, a.exponent - b.exponent);
}

SCALAR_FN wide_number wide_abs_squared(wide_number x) {
  return wide_make(x.re * x.re + x.im * x.im, 0, 2 * x.exponent);
}

SCALAR_FN wide_number wide_abs(wide_number x) {
  return wide_make(x.im == 0 ? fabs(x.re) : sqrt(x.re * x.re + x.im * x.im), 0, x.exponent);
}

/* For real numbers that are not negative. */
SCALAR_FN bool wide_below(wide_number a, wide_number b) {
  return a.exponent != b.exponent ? a.exponent < b.exponent : a.re < b.re;
}

/* One part of a wide number as a float64, which may be zero or infinite. */
SCALAR_FN double wide_part(double part, int64_t exponent) {
  if (exponent >= -1022 && exponent <= 1023) return part * exact_power_of_two(exponent);
  return ldexp(part,
               exponent < 0 ? (int)(exponent < -4000 ? -4000 : exponent) : (int)(exponent > 4000 ? 4000 : exponent));
}

SCALAR_FN double wide_log_abs(wide_number x) {
  if (wide_is_zero(x)) return -HUGE_VAL;
  if (wide_is_infinite(x)) return HUGE_VAL;
  x = wide_abs(x);
  if (x.exponent > -1000 && x.exponent < 1000) return log(wide_part(x.re, x.exponent));
  return log(x.re) + (double)x.exponent * 0.693147180559945309417;
}

#endif
