/* Floats as unsigned integers in the same order, for C and CUDA: -0 is 0, and every NaN is the highest. */
#ifndef MT_SCALAR_ORDER_H
#define MT_SCALAR_ORDER_H

#include "scalar/half.h"

/* `sign` is the format's top bit, and `infinity` the bits of its infinity. */
SCALAR_FN uint64_t order_of_bits(uint64_t bits, uint64_t sign, uint64_t infinity) {
  uint64_t magnitude = bits & (sign - 1), negative = 0 - (uint64_t)((bits & sign) != 0);
  return magnitude > infinity ? sign + (sign - 1) : sign + ((magnitude ^ negative) - negative);
}

/* The way back, to +0 and to a quiet NaN. */
SCALAR_FN uint64_t bits_of_order(uint64_t order, uint64_t sign) {
  uint64_t negative = 0 - (uint64_t)(order < sign);
  return (((order - sign) ^ negative) - negative) | (sign & negative);
}

SCALAR_FN uint64_t order_of_double(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return order_of_bits(bits, UINT64_C(1) << 63, UINT64_C(0x7ff) << 52);
}

#endif
