/* The C type of each dtype's elements, and sets of dtypes to stamp code over, for C and CUDA.
 * In names that macros put together, a dtype is spelled as in Lua, but for `boolean`. */
#ifndef MT_SCALAR_ELEMENT_H
#define MT_SCALAR_ELEMENT_H

#include "scalar/half.h"

#include <moontensor/types.h>

typedef uint8_t element_boolean;
typedef int8_t element_int8;
typedef int16_t element_int16;
typedef int32_t element_int32;
typedef int64_t element_int64;
typedef uint8_t element_uint8;
typedef uint16_t element_uint16;
typedef uint32_t element_uint32;
typedef uint64_t element_uint64;
typedef uint16_t element_float16;
typedef uint16_t element_bfloat16;
typedef float element_float32;
typedef double element_float64;
typedef struct element_complex64 {
  float re, im;
} element_complex64;
typedef struct element_complex128 {
  double re, im;
} element_complex128;

SCALAR_FN element_complex64 complex_float32(float re, float im) {
  element_complex64 z = {re, im};
  return z;
}

SCALAR_FN element_complex128 complex_float64(double re, double im) {
  element_complex128 z = {re, im};
  return z;
}

#define SCALAR_JOIN(a, b) SCALAR_PASTE(a, b)
#define SCALAR_PASTE(a, b) a##_##b

/* FOR_EACH(FLOATS, X, a, b) is X(float32, MT_FLOAT32, a, b) X(float64, MT_FLOAT64, a, b).
 * Only the sets that say so have the halves, since arithmetic on them is done in float32. */
#define FOR_EACH(set, X, ...) EACH_OF_##set(X, __VA_ARGS__)
// clang-format off
#define EACH_OF_BOOLS(X, ...) X(boolean, MT_BOOL, __VA_ARGS__)
#define EACH_OF_INTEGERS(X, ...) \
  X(int8, MT_INT8, __VA_ARGS__) X(int16, MT_INT16, __VA_ARGS__) \
  X(int32, MT_INT32, __VA_ARGS__) X(int64, MT_INT64, __VA_ARGS__) \
  X(uint8, MT_UINT8, __VA_ARGS__) X(uint16, MT_UINT16, __VA_ARGS__) \
  X(uint32, MT_UINT32, __VA_ARGS__) X(uint64, MT_UINT64, __VA_ARGS__)
#define EACH_OF_HALVES(X, ...) X(float16, MT_FLOAT16, __VA_ARGS__) X(bfloat16, MT_BFLOAT16, __VA_ARGS__)
#define EACH_OF_FLOATS(X, ...) X(float32, MT_FLOAT32, __VA_ARGS__) X(float64, MT_FLOAT64, __VA_ARGS__)
#define EACH_OF_COMPLEXES(X, ...) X(complex64, MT_COMPLEX64, __VA_ARGS__) X(complex128, MT_COMPLEX128, __VA_ARGS__)
#define EACH_OF_EXACTS(X, ...) EACH_OF_BOOLS(X, __VA_ARGS__) EACH_OF_INTEGERS(X, __VA_ARGS__)
#define EACH_OF_INEXACTS(X, ...) EACH_OF_FLOATS(X, __VA_ARGS__) EACH_OF_COMPLEXES(X, __VA_ARGS__)
#define EACH_OF_REALS(X, ...) EACH_OF_INTEGERS(X, __VA_ARGS__) EACH_OF_FLOATS(X, __VA_ARGS__)
#define EACH_OF_NUMBERS(X, ...) EACH_OF_INTEGERS(X, __VA_ARGS__) EACH_OF_INEXACTS(X, __VA_ARGS__)
#define EACH_OF_ORDERED(X, ...) EACH_OF_EXACTS(X, __VA_ARGS__) EACH_OF_FLOATS(X, __VA_ARGS__)
#define EACH_OF_ALL(X, ...) EACH_OF_EXACTS(X, __VA_ARGS__) EACH_OF_INEXACTS(X, __VA_ARGS__)
#define EACH_OF_FLOATS_AND_HALVES(X, ...) EACH_OF_HALVES(X, __VA_ARGS__) EACH_OF_FLOATS(X, __VA_ARGS__)
#define EACH_OF_ALL_AND_HALVES(X, ...) EACH_OF_ALL(X, __VA_ARGS__) EACH_OF_HALVES(X, __VA_ARGS__)
// clang-format on

/* A set as bits, for mt_kernel.dtypes. */
#define DTYPES_OF(set) (0 FOR_EACH(set, OR_DTYPE_BIT, _))
#define OR_DTYPE_BIT(name, dtype, unused) | MT_DTYPE_BIT(dtype)

/* The C type and the dtype of a result that is SAME, BOOL, REAL or COMPLEX, given what the op computes in. */
#define RESULT_TYPE(result, name) TYPE_IF_##result(name)
#define TYPE_IF_SAME(name) element_##name
#define TYPE_IF_BOOL(name) element_boolean
#define TYPE_IF_REAL(name) real_of_##name
#define TYPE_IF_COMPLEX(name) complex_of_##name
#define RESULT_DTYPE(result, dtype) DTYPE_IF_##result(dtype)
#define DTYPE_IF_SAME(dtype) (dtype)
#define DTYPE_IF_BOOL(dtype) MT_BOOL
#define DTYPE_IF_REAL(dtype) ((dtype) == MT_COMPLEX64 ? MT_FLOAT32 : (dtype) == MT_COMPLEX128 ? MT_FLOAT64 : (dtype))
#define DTYPE_IF_COMPLEX(dtype) ((dtype) == MT_FLOAT32 ? MT_COMPLEX64 : MT_COMPLEX128)

#define ITS_OWN_REAL(name, dtype, unused) typedef element_##name real_of_##name;
FOR_EACH(ORDERED, ITS_OWN_REAL, _)
#undef ITS_OWN_REAL
typedef float real_of_complex64;
typedef double real_of_complex128;
typedef element_complex64 complex_of_float32;
typedef element_complex128 complex_of_float64;

#endif
