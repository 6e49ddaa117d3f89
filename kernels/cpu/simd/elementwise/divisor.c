/* The method is that of Granlund and Montgomery, "Division by invariant integers using multiplication" (1994), for
 * unsigned numbers. Signed ones are reduced to those, so there is one loop for each width. */
#include "cpu/simd/elementwise/divisor.h"

#include "cpu/simd/elementwise/convert.h"
#include "cpu/simd/elementwise/map.h"
#include "cpu/simd/wide_product.h"

/* Fewer divisions take less time than finding the multiplier. */
#define MIN_DIVISIONS 64

__extension__ typedef unsigned __int128 uint128;

/* Vectors cannot multiply bytes, so each goes in 16 bits, which leave room for a shorter method. A multiple of the
 * divisor lifts the dividend above 0, and one more makes up for a multiplier that is rounded down. */
typedef struct byte_division {
  uint16_t sign_bit, sign, multiples, lift, multiplier, divisor;
} byte_division;

/* The loops get it in place of attributes. */
typedef struct division {
  uint64_t divisor, multiplier;
  uint64_t is_signed, negates; /* all bits are set where they are true */
  int first_shift, second_shift;
  bool gives_remainders;
  byte_division of_bytes;
} division;

/* Defines the division of a Word, which is one `Lane` or a vector of them. Under a negative divisor, both numbers are
 * negated. The floor of n / d for a negative n is then ~(~n / d). The least integer is its own negation, which is right
 * if it is read as unsigned, and so does not count as negative. */
#define DIVISION(name, Word, Lane, high_half) \
  INLINE Word name(Word x, const division *d, bool gives_remainders) { \
    enum { LAST_BIT = 8 * sizeof(Lane) - 1 }; \
    const Lane negates = (Lane)d->negates; \
    const Word n = (Word)((x ^ negates) - negates); \
    const Word flips = (Word) - ((Word)(n & ~(x & negates) & (Lane)d->is_signed) >> LAST_BIT), size = n ^ flips; \
    const Word high = high_half(size, (Lane)d->multiplier); \
    const Word scaled = (Word)(high + ((Word)(size - high) >> (d->first_shift & 1))); \
    const Word quotient = (Word)(scaled >> (d->second_shift & LAST_BIT)) ^ flips; \
    return gives_remainders ? (Word)(x - 1U * quotient * (Lane)d->divisor) : quotient; \
  }

/* Defines the loop, which has a copy for each kind of result. */
#define DIVISION_LOOP(name, run) \
  MAP_LOOP(name) { \
    const division d = *(const division *)attributes; \
    if (d.gives_remainders) { \
      run(count, out, a, &d, true); \
    } else { \
      run(count, out, a, &d, false); \
    } \
    return true; \
  }

#define PLAIN_LOOP(bits, Wide) \
  INLINE uint##bits##_t high_half_##bits(uint##bits##_t a, uint##bits##_t b) { \
    return (uint##bits##_t)((Wide)a * b >> (bits)); \
  } \
  DIVISION(divided_##bits, uint##bits##_t, uint##bits##_t, high_half_##bits) \
  INLINE void run_##bits(int64_t count, uint##bits##_t *out, const uint##bits##_t *x, const division *d, \
                         bool gives_remainders) { \
    _Pragma("omp simd") for (int64_t i = 0; i < count; i++) out[i] = divided_##bits(x[i], d, gives_remainders); \
  } \
  DIVISION_LOOP(divide_##bits, run_##bits)
PLAIN_LOOP(16, uint32_t)
PLAIN_LOOP(32, uint64_t)

#ifdef HAS_WIDE_PRODUCTS
INLINE word_lanes high_halves(word_lanes a, uint64_t b) {
  word_lanes high;
  wide_product(a, b, &high);
  return high;
}
DIVISION(divided_lanes, word_lanes, uint64_t, high_halves)

INLINE void run_64(int64_t count, uint64_t *out, const uint64_t *x, const division *d, bool gives_remainders) {
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES)
    store_floats(out + i, (floats)divided_lanes((word_lanes)load_floats(x + i), d, gives_remainders));
  if (i == count) return;
  const size_t bytes = (size_t)(count - i) * sizeof *x;
  store_first(out + i, (floats)divided_lanes((word_lanes)load_first(x + i, bytes), d, gives_remainders), bytes);
}
DIVISION_LOOP(divide_64, run_64)
#else
PLAIN_LOOP(64, uint128)
#endif

INLINE uint16_t divided_byte(uint16_t byte, byte_division d, bool gives_remainders) {
  const uint16_t n = (uint16_t)(1U * (byte ^ d.sign_bit) * d.sign + d.lift);
  const uint16_t quotient = (uint16_t)(high_half_16(n, d.multiplier) - d.multiples);
  return gives_remainders ? (uint16_t)(byte - 1U * quotient * d.divisor) : quotient;
}

INLINE void run_8(int64_t count, uint8_t *out, const uint8_t *x, const division *whole, bool gives_remainders) {
  typedef uint16_t pair __attribute__((may_alias, aligned(1)));
  const byte_division d = whole->of_bytes;
#pragma omp simd
  for (int64_t i = 0; i < count / 2; i++) {
    const uint16_t both = ((const pair *)x)[i];
    ((pair *)out)[i] = (uint16_t)((divided_byte(both & 255, d, gives_remainders) & 255) |
                                  divided_byte(both >> 8, d, gives_remainders) << 8);
  }
  if (count % 2 == 1) out[count - 1] = (uint8_t)divided_byte(x[count - 1], d, gives_remainders);
}
DIVISION_LOOP(divide_8, run_8)

static byte_division byte_division_by(int divisor, bool is_signed) {
  const int sign_bit = is_signed ? 128 : 0, sign = divisor < 0 ? -1 : 1, size = sign * divisor;
  const int multiples = (sign_bit + size - 1) / size;
  return (byte_division){.sign_bit = (uint16_t)sign_bit,
                         .sign = (uint16_t)sign,
                         .multiples = (uint16_t)multiples,
                         .lift = (uint16_t)(multiples * size + 1 - sign * sign_bit),
                         .multiplier = (uint16_t)(UINT16_MAX / size),
                         .divisor = (uint16_t)divisor};
}

static bool is_signed(mt_dtype dtype) {
  return dtype == MT_INT8 || dtype == MT_INT16 || dtype == MT_INT32 || dtype == MT_INT64;
}

/* In the launch's dtype, and then extended to 64 bits. */
static uint64_t divisor_of(const mt_launch *launch) {
  const mt_array *x = &launch->inputs[1];
  _Alignas(8) unsigned char element[8];
  uint64_t divisor;
  ISA_NAME(convert_elements)(element, launch->dtype, x->data, x->dtype, 1, 1);
  ISA_NAME(convert_elements)(&divisor, MT_UINT64, element, launch->dtype, 1, 1);
  return divisor;
}

bool has_one_divisor(const mt_launch *launch) {
  const mt_array *divisors = &launch->inputs[1];
  if (!dtype_in(launch->dtype, MT_INTEGERS) || element_count(divisors) < MIN_DIVISIONS) return false;
  for (int d = 0; d < divisors->ndim; d++) {
    if (divisors->strides[d] != 0) return false;
  }
  return divisor_of(launch) != 0;
}

mt_status divide_by_one_divisor(const mt_launch *launch, bool gives_remainders) {
  static map_loop *const loops[] = {[1] = divide_8, [2] = divide_16, [4] = divide_32, [8] = divide_64};
  const mt_dtype dtype = launch->dtype;
  const uint64_t divisor = divisor_of(launch);
  const bool is_negative = is_signed(dtype) && (int64_t)divisor < 0;
  const uint64_t size = is_negative ? 0 - divisor : divisor;
  /* 2^digits is the least power of two that reaches the divisor's size. */
  const int digits = size == 1 ? 0 : 64 - __builtin_clzll(size - 1), bits = 8 * (int)mt_dtype_size(dtype);
  const division d = {.divisor = divisor,
                      .multiplier = (uint64_t)(((((uint128)1 << digits) - size) << bits) / size) + 1,
                      .is_signed = is_signed(dtype) ? UINT64_MAX : 0,
                      .negates = is_negative ? UINT64_MAX : 0,
                      .first_shift = digits > 0,
                      .second_shift = digits > 0 ? digits - 1 : 0,
                      .gives_remainders = gives_remainders,
                      .of_bytes = bits == 8 ? byte_division_by((int)divisor, is_signed(dtype)) : (byte_division){0}};
  mt_launch of_dividends = *launch;
  of_dividends.input_count = 1;
  of_dividends.attributes = (const mt_attribute *)&d;
  return map_elements(&of_dividends, &(map_step){loops[bits / 8], {(uint8_t)dtype}, (uint8_t)dtype, 0});
}
