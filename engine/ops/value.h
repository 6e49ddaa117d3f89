/* The arguments of an op. A value borrows what it points to. */
#ifndef MT_OPS_VALUE_H
#define MT_OPS_VALUE_H

#include "core/tensor.h"

typedef enum mt_value_kind {
  VALUE_NONE, /* not given: the parameter's default applies, which may itself be none */
  VALUE_BOOL,
  VALUE_INT,
  VALUE_REAL,
  VALUE_STRING,
  VALUE_DTYPE,
  VALUE_DEVICE,
  VALUE_INTS,
  VALUE_TENSOR,
  VALUE_TENSORS
} mt_value_kind;

#define MAX_VALUE_COLUMNS UINT16_MAX

/* It is two words, so that it is made and passed in registers. */
typedef struct mt_value {
  uint8_t kind; /* an mt_value_kind */
  /* Its integers are all numbers, although some lie below DIM_LOWEST_KNOWN. Only OP_ANY_INTEGERS lets an op see one. */
  bool literal;
  uint16_t columns; /* if `ints` was a list of lists, the length of each; else 0 */
  int count;        /* of `ints` or `tensors` */
  union {
    bool boolean;
    int64_t integer;
    double real;
    const char *string;
    mt_dtype dtype;
    mt_device *device;
    const int64_t *ints;
    mt_tensor *tensor;
    mt_tensor *const *tensors;
  };
} mt_value;

static inline bool given(mt_value value) { return value.kind != VALUE_NONE; }

static inline mt_value value_same(mt_value value) { return value; }
static inline mt_value value_bool(bool b) { return (mt_value){.kind = VALUE_BOOL, .boolean = b}; }
static inline mt_value value_int(int64_t i) { return (mt_value){.kind = VALUE_INT, .integer = i}; }
/* A user's integer, which must not be mistaken for a symbolic dimension. */
static inline mt_value value_literal(int64_t i) {
  return (mt_value){.kind = VALUE_INT, .literal = !dim_known(i), .integer = i};
}
static inline mt_value value_real(double r) { return (mt_value){.kind = VALUE_REAL, .real = r}; }
static inline mt_value value_string(const char *s) { return (mt_value){.kind = VALUE_STRING, .string = s}; }
static inline mt_value value_dtype(mt_dtype d) { return (mt_value){.kind = VALUE_DTYPE, .dtype = d}; }
static inline mt_value value_device(mt_device *d) { return (mt_value){.kind = VALUE_DEVICE, .device = d}; }
static inline mt_value value_tensor(mt_tensor *x) { return (mt_value){.kind = VALUE_TENSOR, .tensor = x}; }
static inline mt_value value_ints(int count, const int64_t *ints) {
  return (mt_value){.kind = VALUE_INTS, .count = count, .ints = ints};
}
static inline mt_value value_tensors(int count, mt_tensor *const *tensors) {
  return (mt_value){.kind = VALUE_TENSORS, .count = count, .tensors = tensors};
}

/* symbols_hold, for the sizes in a value that is kept. */
static inline void value_hold_symbols(mt_context *cx, const mt_value *value, int change) {
  if (value->kind == VALUE_INT && !value->literal) symbols_hold(cx, 1, &value->integer, change);
  if (value->kind == VALUE_INTS && !value->literal) symbols_hold(cx, value->count, value->ints, change);
}

#define NONE ((mt_value){.kind = VALUE_NONE})
#define INTS(...) value_ints(COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})
#define TENSORS(...) value_tensors(COUNT_OF(((mt_tensor *[]){__VA_ARGS__})), (mt_tensor *[]){__VA_ARGS__})
#define SHAPE_OF(x) value_ints((x)->ndim, (x)->shape)
/* The argument for one of the engine's axes, which count from 0. */
#define AXIS(axis) value_int((int64_t)(axis) + 1)

/* A C expression as a value. `true` and MT_FLOAT32 are integers to C, so bool and dtype parameters take those. */
// clang-format off
#define VALUE(x) _Generic((x), \
  mt_value: value_same, mt_tensor *: value_tensor, mt_device *: value_device, bool: value_bool, \
  double: value_real, float: value_real, const char *: value_string, char *: value_string, default: value_int)(x)
// clang-format on

#endif
