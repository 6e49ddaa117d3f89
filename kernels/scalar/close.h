/* isclose for one pair, for C and CUDA: abs(x - y) <= atol + rtol * abs(y), with no overflow on the way.
 * isclose_<dtype>(x, y, closeness_of(launch->attributes)) exists for each dtype of the set CLOSE. */
#ifndef MT_SCALAR_CLOSE_H
#define MT_SCALAR_CLOSE_H

#include "scalar/elementwise.h"

#include <moontensor/plugin.h>

#define EACH_OF_CLOSE(X, ...) \
  X(int64, MT_INT64, __VA_ARGS__) X(uint64, MT_UINT64, __VA_ARGS__) EACH_OF_INEXACTS(X, __VA_ARGS__)

/* Infermeta sees to it that the dtype holds the tolerances, and that rtol is finite. */
typedef struct mt_closeness {
  int signed_place; /* as for COMPARE_MIXED */
  bool equal_nan;
  double rtol, atol;
} mt_closeness;

SCALAR_FN mt_closeness closeness_of(const mt_attribute *attributes) {
  mt_closeness c = {(int)attributes[0].integer, attributes[3].integer != 0, attributes[1].real, attributes[2].real};
  return c;
}

/* For integers given as signs and magnitudes. Their distance may need 65 bits. */
SCALAR_FN bool integers_close(bool same_sign, uint64_t x, uint64_t y, mt_closeness c) {
  uint64_t distance = !same_sign ? x + y : x > y ? x - y : y - x;
  double allowed = c.atol + c.rtol * (double)y;
  if (!same_sign && distance < x) allowed -= 0x1p64;
  return allowed >= 0x1p64 || (allowed >= 0 && distance <= (uint64_t)allowed);
}

SCALAR_FN bool isclose_int64(int64_t x, int64_t y, mt_closeness c) {
  return integers_close((x < 0) == (y < 0), (uint64_t)abs_int64(x), (uint64_t)abs_int64(y), c);
}

SCALAR_FN bool isclose_uint64(uint64_t x, uint64_t y, mt_closeness c) {
  bool x_negative = c.signed_place == 1 && (int64_t)x < 0, y_negative = c.signed_place == 2 && (int64_t)y < 0;
  return integers_close(x_negative == y_negative, x_negative ? 0 - x : x, y_negative ? 0 - y : y, c);
}

/* plainly_close has no branches, and is never wrongly true. It is wrongly false only where is_plain_pair is false. */
#define CLOSE_FLOATS(name, dtype, unused) \
  SCALAR_FN bool is_plain_pair_##name(element_##name x, element_##name y) { return isfinite_##name(x - y); } \
  SCALAR_FN bool plainly_close_##name(element_##name x, element_##name y, element_##name rtol, element_##name atol) { \
    return (int)is_plain_pair_##name(x, y) & (abs_##name(x - y) <= atol + rtol * abs_##name(y)); \
  } \
  SCALAR_FN bool isclose_##name(element_##name x, element_##name y, mt_closeness c) { \
    element_##name scale = is_plain_pair_##name(x, y) ? 1 : (element_##name)0.5; \
    return (x == y) | (c.equal_nan & (x != x) & (y != y)) | \
           plainly_close_##name(x * scale, y * scale, (element_##name)c.rtol, (element_##name)c.atol * scale); \
  }
FOR_EACH(FLOATS, CLOSE_FLOATS, _)
#undef CLOSE_FLOATS

SCALAR_FN bool isclose_complex128(element_complex128 x, element_complex128 y, mt_closeness c) {
  if (equal_complex128(x, y)) return true;
  if (!isfinite_complex128(x) || !isfinite_complex128(y)) {
    return c.equal_nan && isnan_complex128(x) && isnan_complex128(y);
  }
  double distance = complex_abs(x.re - y.re, x.im - y.im), size = complex_abs(y.re, y.im);
  if (!either_infinite(distance, size)) return distance <= c.atol + c.rtol * size;
  distance = complex_abs(x.re / 4 - y.re / 4, x.im / 4 - y.im / 4);
  double allowed = c.atol / 4 + c.rtol * complex_abs(y.re / 4, y.im / 4);
  return allowed > 0 && distance <= allowed;
}

SCALAR_FN bool isclose_complex64(element_complex64 x, element_complex64 y, mt_closeness c) {
  c.atol = (float)c.atol;
  return isclose_complex128(widened_complex64(x), widened_complex64(y), c);
}

#endif
