/* Elements of any dtype in device code. A kernel is compiled for the type that it computes in, and converts as it loads
 * and stores, so that there are no kernels for pairs of dtypes. */
#ifndef MT_CUDA_ELEMENT_CUH
#define MT_CUDA_ELEMENT_CUH

#include "cuda/job.cuh"
#include "scalar/convert.h"

/* The bits of any element, from the lowest. */
struct alignas(16) Bits {
  uint64_t low, high;
};

template <class T> EITHER_FN T from_bits(Bits bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T> EITHER_FN Bits to_bits(T value) {
  Bits bits = {0, 0};
  memcpy(&bits, &value, sizeof value);
  return bits;
}

EITHER_FN bool is_among(mt_dtype dtype, uint32_t dtypes) { return (MT_DTYPE_BIT(dtype) & dtypes) != 0; }

/* Conversions come in two functions, so that none takes float64 arithmetic unless one of its dtypes does: most GPUs
 * have very little. One copy of each serves a file's kernels. */
#define CONVERSION_FN [[maybe_unused]] static __host__ __device__ __noinline__ Bits
#define WIDEN(name, dtype, wide, variable) \
  case dtype: variable = CONVERT(wide, name, from_bits<element_##name>(bits)); break;

/* One of the two is float64 or complex128, and the latter holds whatever either needs. */
CONVERSION_FN convert_in_float64(Bits bits, mt_dtype from, mt_dtype to) {
  element_complex128 parts = {0, 0};
#define NARROW(name, dtype, unused) \
  case dtype: return to_bits(CONVERT(name, complex128, parts));
  switch (from) { FOR_EACH(ALL_AND_HALVES, WIDEN, complex128, parts) }
  switch (to) { FOR_EACH(ALL_AND_HALVES, NARROW, _) }
#undef NARROW
  return bits;
}

/* Rounds toward zero and sets the last bit if anything was lost, so that rounding again to a half rounds once. */
EITHER_FN float integer_rounded_to_odd(uint64_t magnitude, bool negative) {
  float scale = negative ? -1 : 1;
  for (; magnitude >> 24 != 0; scale *= 256) magnitude = magnitude >> 8 | ((magnitude & 0xff) != 0);
  return (float)magnitude * scale;
}

/* It goes by way of int64, uint64 or two floats. */
CONVERSION_FN convert_bits(Bits bits, mt_dtype from, mt_dtype to) {
  constexpr uint32_t WIDE = MT_DTYPE_BIT(MT_FLOAT64) | MT_DTYPE_BIT(MT_COMPLEX128);
  if (is_among(from, WIDE) || is_among(to, WIDE)) return convert_in_float64(bits, from, to);
  int64_t integer = 0;
  float real = 0;
  switch (from) {
    FOR_EACH(EXACTS, WIDEN, int64, integer)
    FOR_EACH(HALVES, WIDEN, float32, real)
  default: real = from_bits<float>(bits);
  }
  if (from == MT_COMPLEX64 && to == MT_BOOL) return {real != 0 || from_bits<element_complex64>(bits).im != 0, 0};
  if (!is_among(from, MT_INEXACTS)) {
#define WRAP(name, dtype, unused) \
  case dtype: return to_bits(CONVERT(name, int64, integer));
    switch (to) {
      FOR_EACH(EXACTS, WRAP, _)
    default: break;
    }
#undef WRAP
    bool negative = from != MT_UINT64 && integer < 0;
    uint64_t magnitude = negative ? 0 - (uint64_t)integer : (uint64_t)integer;
    real = is_among(to, MT_HALVES) ? integer_rounded_to_odd(magnitude, negative)
           : negative              ? -(float)magnitude
                                   : (float)magnitude;
  }
#define NARROW(name, dtype, unused) \
  case dtype: return to_bits(CONVERT(name, float32, real));
  switch (to) {
    FOR_EACH(EXACTS, NARROW, _)
    FOR_EACH(HALVES, NARROW, _)
  default: return to_bits(real); /* which as a complex64 has no imaginary part */
  }
#undef NARROW
}
#undef WIDEN
#undef CONVERSION_FN

EITHER_FN Bits converted(Bits bits, mt_dtype from, mt_dtype to) {
  return from == to ? bits : convert_bits(bits, from, to);
}

template <class T> struct DtypeOf;
#define DTYPE_OF(name, dtype, unused) \
  template <> struct DtypeOf<element_##name> { static constexpr mt_dtype value = dtype; };
FOR_EACH(NUMBERS, DTYPE_OF, _)
#undef DTYPE_OF

/* Elements of a dtype that is known only when the kernel runs. */
struct Elements {
  void *data; /* NULL for one element that came with the launch */
  mt_dtype dtype;
  int size;
  Bits immediate;

  __device__ __forceinline__ Bits bits(int64_t at) const {
    if (data == nullptr) return immediate;
    switch (size) {
    case 1: return {((const uint8_t *)data)[at], 0};
    case 2: return {((const uint16_t *)data)[at], 0};
    case 4: return {((const uint32_t *)data)[at], 0};
    case 8: return {((const uint64_t *)data)[at], 0};
    default: return ((const Bits *)data)[at];
    }
  }

  __device__ __forceinline__ void set_bits(int64_t at, Bits value) const {
    switch (size) {
    case 1: ((uint8_t *)data)[at] = (uint8_t)value.low; break;
    case 2: ((uint16_t *)data)[at] = (uint16_t)value.low; break;
    case 4: ((uint32_t *)data)[at] = (uint32_t)value.low; break;
    case 8: ((uint64_t *)data)[at] = value.low; break;
    default: ((Bits *)data)[at] = value;
    }
  }

  __device__ __forceinline__ Bits load(int64_t at, mt_dtype as) const { return converted(bits(at), dtype, as); }
  __device__ __forceinline__ void store(int64_t at, Bits value, mt_dtype from) const {
    set_bits(at, converted(value, from, dtype));
  }

  /* The same for a kernel that computes in T. Float32 computed in float64 is the commonest case by far, and is spared
   * the general conversions. In `converted`, that shortcut would put float64 instructions in every kernel. */
  template <class T> __device__ __forceinline__ T load_value(int64_t at, mt_dtype as) const {
    if constexpr (DtypeOf<T>::value == MT_FLOAT64) {
      if (dtype == MT_FLOAT32 && as == MT_FLOAT32 && data != nullptr) return ((const float *)data)[at];
    }
    return from_bits<T>(converted(load(at, as), as, DtypeOf<T>::value));
  }

  template <class T> __device__ __forceinline__ void store_value(int64_t at, T value) const {
    if constexpr (DtypeOf<T>::value == MT_FLOAT64) {
      if (dtype == MT_FLOAT32) return set_bits(at, to_bits((float)value));
    }
    store(at, to_bits(value), DtypeOf<T>::value);
  }
};

static inline Elements elements_at(void *data, mt_dtype dtype) { return {data, dtype, (int)mt_dtype_size(dtype), {}}; }

/* A host's scalar is converted here, once, if `as` differs from its dtype. */
static inline Elements elements_of(const mt_array &array, mt_dtype as) {
  if ((array.flags & MT_ARRAY_HOST_SCALAR) == 0) return elements_at(array.data, array.dtype);
  Elements scalar = elements_at(nullptr, as);
  memcpy(&scalar.immediate, array.data, mt_dtype_size(array.dtype));
  scalar.immediate = converted(scalar.immediate, array.dtype, as);
  return scalar;
}

static inline Elements elements_of(const mt_array &array) { return elements_of(array, array.dtype); }

#endif
