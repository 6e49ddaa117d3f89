/* Arithmetic that reads the same for reals and complex numbers, for templates. */
#ifndef MT_CUDA_NUMBER_CUH
#define MT_CUDA_NUMBER_CUH

#include "cuda/element.cuh"

template <class T> struct Number;
#define REAL_NUMBER(T, C) \
  template <> struct Number<T> { \
    typedef T Real; \
    typedef float Narrow; \
    EITHER_FN T make(T re, T = 0) { return re; } \
  }; \
  template <> struct Number<C> { \
    typedef T Real; \
    typedef element_complex64 Narrow; \
    EITHER_FN C make(T re, T im = 0) { return {re, im}; } \
  }; \
  EITHER_FN T real_part(T x) { return x; } \
  EITHER_FN T real_part(C z) { return z.re; } \
  EITHER_FN T imaginary_part(T) { return 0; } \
  EITHER_FN T imaginary_part(C z) { return z.im; } \
  EITHER_FN T conjugate(T x) { return x; } \
  EITHER_FN C conjugate(C z) { return {z.re, -z.im}; } \
  EITHER_FN C operator-(C z) { return {-z.re, -z.im}; } \
  EITHER_FN C operator+(C a, C b) { return {a.re + b.re, a.im + b.im}; } \
  EITHER_FN C operator-(C a, C b) { return {a.re - b.re, a.im - b.im}; } \
  EITHER_FN C operator*(C a, C b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; } \
  EITHER_FN C operator*(C z, T x) { return {z.re * x, z.im * x}; } \
  EITHER_FN C operator/(C z, T x) { return {z.re / x, z.im / x}; } \
  /* Smith's way, which does not square the divisor. */ \
  EITHER_FN C operator/(C a, C b) { \
    bool flat = fabs(b.re) >= fabs(b.im); \
    C top = flat ? a : C{a.im, -a.re}, bottom = flat ? b : C{b.im, -b.re}; \
    T ratio = bottom.im / bottom.re; \
    return C{top.re + top.im * ratio, top.im - top.re * ratio} / (bottom.re + bottom.im * ratio); \
  } \
  /* a b + c. Nothing is fused unless it says so. */ \
  EITHER_FN T fused(T a, T b, T c) { return fma(a, b, c); } \
  EITHER_FN C fused(C a, C b, C c) { \
    return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))}; \
  } \
  /* Within a factor of sqrt(2) of the modulus, and NaN if either part is. */ \
  EITHER_FN T magnitude(T x) { return fabs(x); } \
  EITHER_FN T magnitude(C z) { return fabs(z.re) + fabs(z.im); } \
  EITHER_FN T squared_modulus(T x) { return x * x; } \
  EITHER_FN T squared_modulus(C z) { return z.re * z.re + z.im * z.im; }
REAL_NUMBER(float, element_complex64)
REAL_NUMBER(double, element_complex128)
#undef REAL_NUMBER

/* Integers that wrap. */
template <> struct Number<uint64_t> {
  EITHER_FN uint64_t make(uint64_t value) { return value; }
};

template <class T> using Real = typename Number<T>::Real;
template <class T> EITHER_FN T number(int value) { return Number<T>::make(value); }

template <class To, class From> EITHER_FN To number_cast(From x) {
  return Number<To>::make((Real<To>)real_part(x), (Real<To>)imaginary_part(x));
}

template <class T> DEVICE_FN T shuffle(T value, int lane, int width = WARP) {
  return __shfl_sync(ALL_LANES, value, lane, width);
}
DEVICE_FN element_complex64 shuffle(element_complex64 z, int lane, int width = WARP) {
  return {shuffle(z.re, lane, width), shuffle(z.im, lane, width)};
}
DEVICE_FN element_complex128 shuffle(element_complex128 z, int lane, int width = WARP) {
  return {shuffle(z.re, lane, width), shuffle(z.im, lane, width)};
}

/* Calls `work` with a value of the dtype's C type. */
template <class Work> static void with_inexact_type(mt_dtype dtype, Work work) {
  if (dtype == MT_FLOAT32) work(float());
  if (dtype == MT_FLOAT64) work(double());
  if (dtype == MT_COMPLEX64) work(element_complex64());
  if (dtype == MT_COMPLEX128) work(element_complex128());
}

/* The same with the type that the dtype's sums and products are kept in. */
template <class Work> static void with_total_type(mt_dtype dtype, Work work) {
  if (is_among(dtype, MT_BOOLS | MT_INTEGERS)) work(uint64_t());
  if (is_among(dtype, MT_FLOATS)) work(double());
  if (is_among(dtype, MT_COMPLEXES)) work(element_complex128());
}

#endif
