/* Dtypes as data: names, kinds, promotion, and single elements. */
#ifndef MT_CORE_DTYPE_H
#define MT_CORE_DTYPE_H

#include <moontensor/types.h>

#define DTYPE_COUNT 15

typedef enum mt_kind { KIND_BOOL, KIND_INTEGER, KIND_FLOAT, KIND_COMPLEX } mt_kind;

static inline bool dtype_in(mt_dtype dtype, uint32_t set) { return (MT_DTYPE_BIT(dtype) & set) != 0; }
static inline bool is_complex(mt_dtype dtype) { return dtype_in(dtype, MT_COMPLEXES); }
static inline bool is_inexact(mt_dtype dtype) { return dtype_in(dtype, MT_INEXACTS); }
static inline mt_kind dtype_kind(mt_dtype dtype) {
  if (dtype == MT_BOOL) return KIND_BOOL;
  if (dtype_in(dtype, MT_INTEGERS)) return KIND_INTEGER;
  return is_complex(dtype) ? KIND_COMPLEX : KIND_FLOAT;
}
/* Integers and booleans count as float64 wherever floats are needed. */
static inline mt_dtype dtype_inexact(mt_dtype dtype) { return is_inexact(dtype) ? dtype : MT_FLOAT64; }
/* Arithmetic on the halves is done in float32. */
static inline mt_dtype dtype_widened(mt_dtype dtype) { return dtype_in(dtype, MT_HALVES) ? MT_FLOAT32 : dtype; }
/* The dtype of a complex number's parts; any other stays. */
static inline mt_dtype dtype_real(mt_dtype dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == MT_COMPLEX64 ? MT_FLOAT32 : MT_FLOAT64;
}

const char *dtype_name(mt_dtype dtype);
bool dtype_from_name(const char *name, mt_dtype *dtype);
mt_dtype dtype_promote(mt_dtype a, mt_dtype b);
/* The smallest complex dtype that holds it, with integers as float64. */
mt_dtype dtype_complex(mt_dtype dtype);

/* Of a float or complex dtype. */
typedef struct mt_float_info {
  double eps, max, smallest_normal;
} mt_float_info;
mt_float_info dtype_float_info(mt_dtype dtype);
/* Of an integer dtype or bool. */
int64_t dtype_min(mt_dtype dtype);
uint64_t dtype_max(mt_dtype dtype);

/* One element of any dtype. A uint64 is its bits in `integer`, and a bool 0 or 1 there. */
typedef struct mt_scalar {
  mt_kind kind;
  int64_t integer;
  double re, im;
} mt_scalar;

/* Room for one element of any dtype. */
typedef union mt_element {
  int64_t integer;
  double parts[2];
} mt_element;

static inline mt_scalar scalar_integer(int64_t value) { return (mt_scalar){.kind = KIND_INTEGER, .integer = value}; }
static inline mt_scalar scalar_real(double value) { return (mt_scalar){.kind = KIND_FLOAT, .re = value}; }
static inline mt_scalar scalar_bool(bool value) { return (mt_scalar){.kind = KIND_BOOL, .integer = value}; }

/* These take any alignment. Storing gives false, and writes nothing, if the dtype cannot hold the value: a fraction
 * or too large a number in an integer, anything but 0 and 1 in a bool, an imaginary part in a real. */
mt_scalar scalar_load(mt_dtype dtype, const void *element);
bool scalar_store(mt_dtype dtype, void *element, mt_scalar value);
/* Whether a Lua number of the dtype's kind or a lower one lies within its range. Infinities and NaN do. */
bool scalar_in_range(mt_dtype dtype, mt_scalar value);

#endif
