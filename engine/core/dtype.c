#include "core/dtype.h"

#include <float.h>

#include "scalar/half.h"

static const char names[DTYPE_COUNT][12] = {"bool",     "int8",    "int16",   "int32",     "int64",
                                            "uint8",    "uint16",  "uint32",  "uint64",    "float16",
                                            "bfloat16", "float32", "float64", "complex64", "complex128"};

const char *dtype_name(mt_dtype dtype) { return names[dtype]; }

bool dtype_from_name(const char *name, mt_dtype *dtype) {
  for (int candidate = DTYPE_COUNT - 1; candidate >= 0; candidate--) {
    if (name[0] != names[candidate][0] || strcmp(name, names[candidate]) != 0) continue;
    *dtype = (mt_dtype)candidate;
    return true;
  }
  return false;
}

static mt_dtype promote_integers(mt_dtype a, mt_dtype b) {
  if (dtype_in(a, MT_SIGNED_INTEGERS) == dtype_in(b, MT_SIGNED_INTEGERS)) return a > b ? a : b;
  mt_dtype with_sign = a < b ? a : b;
  mt_dtype without = a < b ? b : a;
  if (without == MT_UINT64) return MT_FLOAT64;
  mt_dtype holds_it = (mt_dtype)(without - MT_UINT8 + MT_INT16);
  return with_sign > holds_it ? with_sign : holds_it;
}

/* The bytes of the smallest real float that holds its values, or its parts. */
static size_t float_bytes(mt_dtype dtype) {
  size_t bytes = mt_dtype_size(dtype_real(dtype));
  return is_inexact(dtype) || bytes == 8 ? bytes : 2 * bytes;
}

mt_dtype dtype_promote(mt_dtype a, mt_dtype b) {
  if (a == b || b == MT_BOOL) return a;
  if (a == MT_BOOL) return b;
  if (!is_inexact(a) && !is_inexact(b)) return promote_integers(a, b);
  size_t bytes = float_bytes(a) > float_bytes(b) ? float_bytes(a) : float_bytes(b);
  if (is_complex(a) || is_complex(b)) return bytes == 8 ? MT_COMPLEX128 : MT_COMPLEX64;
  if (bytes == 8) return MT_FLOAT64;
  if (bytes == 4 || (is_inexact(a) && is_inexact(b))) return MT_FLOAT32;
  return is_inexact(a) ? a : b;
}

mt_dtype dtype_complex(mt_dtype dtype) { return dtype_promote(dtype_inexact(dtype), MT_COMPLEX64); }

mt_float_info dtype_float_info(mt_dtype dtype) {
  switch (dtype_real(dtype)) {
  case MT_FLOAT16: return (mt_float_info){0x1p-10, 0x1.ffcp15, 0x1p-14};
  case MT_BFLOAT16: return (mt_float_info){0x1p-7, 0x1.fep127, FLT_MIN};
  case MT_FLOAT32: return (mt_float_info){FLT_EPSILON, FLT_MAX, FLT_MIN};
  default: return (mt_float_info){DBL_EPSILON, DBL_MAX, DBL_MIN};
  }
}

uint64_t dtype_max(mt_dtype dtype) {
  if (dtype == MT_BOOL) return 1;
  return UINT64_MAX >> (64 - 8 * mt_dtype_size(dtype) + (dtype_in(dtype, MT_SIGNED_INTEGERS) ? 1 : 0));
}

int64_t dtype_min(mt_dtype dtype) { return dtype_in(dtype, MT_SIGNED_INTEGERS) ? -(int64_t)dtype_max(dtype) - 1 : 0; }

typedef union element_view {
  int8_t i8;
  int16_t i16;
  int32_t i32;
  int64_t i64;
  uint8_t u8;
  uint16_t u16;
  uint32_t u32;
  float f32[2];
  double f64[2];
} element_view;

/* Sizes that the compiler knows become single moves. */
static void copy_element(void *to, const void *from, size_t bytes) {
  switch (bytes) {
  case 1: memcpy(to, from, 1); break;
  case 2: memcpy(to, from, 2); break;
  case 4: memcpy(to, from, 4); break;
  case 8: memcpy(to, from, 8); break;
  default: memcpy(to, from, 16); break;
  }
}

mt_scalar scalar_load(mt_dtype dtype, const void *element) {
  element_view v = {.f64 = {0, 0}};
  copy_element(&v, element, mt_dtype_size(dtype));
  switch (dtype) {
  case MT_BOOL: return scalar_bool(v.u8 != 0);
  case MT_INT8: return scalar_integer(v.i8);
  case MT_INT16: return scalar_integer(v.i16);
  case MT_INT32: return scalar_integer(v.i32);
  case MT_UINT8: return scalar_integer(v.u8);
  case MT_UINT16: return scalar_integer(v.u16);
  case MT_UINT32: return scalar_integer(v.u32);
  case MT_FLOAT16: return scalar_real(float_from_float16(v.u16));
  case MT_BFLOAT16: return scalar_real(float_from_bfloat16(v.u16));
  case MT_FLOAT32: return scalar_real(v.f32[0]);
  case MT_FLOAT64: return scalar_real(v.f64[0]);
  case MT_COMPLEX64: return (mt_scalar){.kind = KIND_COMPLEX, .re = v.f32[0], .im = v.f32[1]};
  case MT_COMPLEX128: return (mt_scalar){.kind = KIND_COMPLEX, .re = v.f64[0], .im = v.f64[1]};
  default: return scalar_integer(v.i64);
  }
}

static bool as_integer(mt_dtype dtype, mt_scalar value, int64_t *integer) {
  if (value.kind <= KIND_INTEGER) {
    *integer = value.integer;
  } else if (dtype == MT_UINT64 && value.re >= 0 && value.re < 0x1p64 && value.re == floor(value.re)) {
    *integer = (int64_t)(uint64_t)value.re;
  } else if (dtype != MT_UINT64 && value.re >= -0x1p63 && value.re < 0x1p63 && value.re == floor(value.re)) {
    *integer = (int64_t)value.re;
  } else {
    return false;
  }
  return mt_dtype_size(dtype) == 8 || (*integer >= dtype_min(dtype) && *integer <= (int64_t)dtype_max(dtype));
}

bool scalar_in_range(mt_dtype dtype, mt_scalar value) {
  if (!is_inexact(dtype))
    return value.integer >= dtype_min(dtype) && (value.integer <= 0 || (uint64_t)value.integer <= dtype_max(dtype));
  double magnitude = fabs(value.kind <= KIND_INTEGER ? (double)value.integer : value.re);
  return magnitude <= dtype_float_info(dtype).max || !isfinite(magnitude);
}

bool scalar_store(mt_dtype dtype, void *element, mt_scalar value) {
  if (value.im != 0 && !is_complex(dtype)) return false;
  int64_t integer = 0;
  if (!is_inexact(dtype) && !as_integer(dtype, value, &integer)) return false;
  bool whole = value.kind <= KIND_INTEGER;
  double re = whole ? (double)value.integer : value.re;
  element_view v = {.f64 = {re, value.im}};
  switch (dtype) {
  case MT_BOOL:
  case MT_INT8:
  case MT_UINT8: v.u8 = (uint8_t)integer; break;
  case MT_INT16:
  case MT_UINT16: v.u16 = (uint16_t)integer; break;
  case MT_INT32:
  case MT_UINT32: v.u32 = (uint32_t)integer; break;
  case MT_INT64:
  case MT_UINT64: v.i64 = integer; break;
  case MT_FLOAT16: v.u16 = float16_from_double(re); break;
  case MT_BFLOAT16: v.u16 = bfloat16_from_double(re); break;
  case MT_FLOAT32:
  case MT_COMPLEX64:
    v.f32[0] = whole ? (float)value.integer : (float)re;
    v.f32[1] = (float)value.im;
    break;
  default: break;
  }
  copy_element(element, &v, mt_dtype_size(dtype));
  return true;
}
