/* Checks a request against its op's signature, and finds the device and the dtype that its operands agree on. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ops/call.h"
#include "ops/transfer.h"

typedef struct binder {
  mt_context *cx;
  const mt_request *request;
  mt_call *call;
  const mt_parameter *parameter;
  mt_device *asked_device;
  bool read_meta; /* a number had to come from a meta tensor, so the results can only be meta too */
  bool symbolic;  /* a size is not a number */
} binder;

static mt_status wrong_type(binder *b, const char *expected) {
  return fail(b->cx, "%s must be %s", b->parameter->name, expected);
}

static mt_status to_tensor(binder *b, mt_value *value) {
  mt_context *cx = b->cx;
  mt_tensor *x = NULL;
  switch (value->kind) {
  case VALUE_TENSOR: return MT_OK;
  case VALUE_BOOL: x = new_scalar(cx, MT_BOOL, scalar_bool(value->boolean)); break;
  case VALUE_INT: x = new_scalar(cx, MT_INT64, scalar_integer(value->integer)); break;
  case VALUE_REAL: x = new_scalar(cx, MT_FLOAT64, scalar_real(value->real)); break;
  default: return wrong_type(b, "a tensor, a number or a table of numbers");
  }
  if (failed(cx)) return cx->status;
  x->weak = true;
  *value = value_tensor(x);
  return MT_OK;
}

/* Replaces a one-element tensor with its value, or with DIM_UNKNOWN if it is meta. */
static mt_status read_number(binder *b, mt_value *value, int most_dims) {
  if (value->kind != VALUE_TENSOR) return MT_OK;
  mt_context *cx = b->cx;
  mt_tensor *x = value->tensor;
  if (x->ndim > most_dims || !dims_match(cx, tensor_size(x), 1, NULL)) {
    return fail(cx, "%s must be a number or a tensor of %s, not one of shape %s", b->parameter->name,
                most_dims == 1 ? "shape {} or {1}" : "one element", SHAPE_TEXT(cx, x));
  }
  if (!dtype_in(x->dtype, MT_REALS)) {
    return fail(cx, "%s must be a real number, not a tensor of %s", b->parameter->name, dtype_name(x->dtype));
  }
  if (is_meta(x)) {
    b->read_meta = true;
    *value = value_int(DIM_UNKNOWN);
    return MT_OK;
  }
  mt_scalar number = read_element(cx, x, 0);
  if (number.kind == KIND_FLOAT) {
    *value = value_real(number.re);
  } else if (x->dtype == MT_UINT64 && number.integer < 0) {
    uint64_t whole = (uint64_t)number.integer;
    *value = value_real((double)whole);
    if (b->parameter->type == PARAMETER_NUMBER && (value->real == 0x1p64 || (uint64_t)value->real != whole)) {
      return fail(cx, "%s is %" PRIu64 ", which neither int64 nor float64 can hold", b->parameter->name, whole);
    }
  } else {
    *value = value_literal(number.integer);
  }
  return cx->status;
}

/* For a value with a number so low that it could be mistaken for a symbolic dimension. */
static mt_status check_literal(binder *b, mt_value *value) {
  mt_parameter_type type = b->parameter->type;
  uint32_t flags = b->call->op->flags;
  if ((flags & OP_ANY_INTEGERS) && (type == PARAMETER_INT || type == PARAMETER_INTS || type == PARAMETER_NUMBER))
    return MT_OK;
  if ((flags & OP_DIAGONAL) && type == PARAMETER_INT) {
    *value = value_int(DIM_LOWEST_KNOWN);
    return MT_OK;
  }
  if (value->kind == VALUE_INTS) return fail(b->cx, "%s holds a number that is out of range", b->parameter->name);
  return fail(b->cx, "%s is %" PRId64 ", which is out of range", b->parameter->name, value->integer);
}

static bool names_axes(const mt_parameter *parameter, const mt_value *value) {
  if (parameter->type == PARAMETER_INT_TABLE) return value->kind == VALUE_INTS && strcmp(parameter->name, "axes") == 0;
  return parameter->type == PARAMETER_AXIS || parameter->type == PARAMETER_AXES;
}

/* Notes one of a value's numbers. An unknown one stands for a meta tensor's element. */
static void note_number(binder *b, const mt_value *value, int64_t number) {
  if (dim_known(number)) return;
  b->symbolic = true;
  b->read_meta |= number == DIM_UNKNOWN;
  if (number == DIM_UNKNOWN && names_axes(b->parameter, value))
    b->call->unknown_axes |= UINT32_C(1) << (b->parameter - b->call->signature->parameters);
}

static mt_status to_integer(binder *b, mt_value *value) {
  if (read_number(b, value, 1) != MT_OK) return b->cx->status;
  if (value->kind == VALUE_REAL) {
    double real = value->real;
    if (real != floor(real) || fabs(real) > 0x1p62) {
      return fail(b->cx, "%s must be a whole number that fits in 64 bits, not %.17g", b->parameter->name, real);
    }
    *value = value_int((int64_t)real);
  }
  if (value->kind != VALUE_INT) return wrong_type(b, "a whole number");
  if (value->literal) return check_literal(b, value);
  note_number(b, value, value->integer);
  return MT_OK;
}

static mt_status to_size(binder *b, mt_value *value) {
  if (value->kind == VALUE_STRING) *value = value_int(dim_named(b->cx, value->string));
  if (failed(b->cx) || to_integer(b, value) != MT_OK) return b->cx->status;
  if (!dim_known(value->integer) || value->integer >= 0) return MT_OK;
  return fail(b->cx, "%s must be a whole number from 0, not %" PRId64, b->parameter->name, value->integer);
}

static mt_status to_list(binder *b, mt_value *value, int64_t *lone) {
  if (value->kind != VALUE_INTS) {
    if (value->kind != VALUE_INT && value->kind != VALUE_REAL && value->kind != VALUE_TENSOR)
      return wrong_type(b, "a whole number or a list of them");
    if (to_integer(b, value) != MT_OK) return b->cx->status;
    if (b->parameter->type == PARAMETER_INT_TABLE) return MT_OK;
    *lone = value->integer;
    *value = (mt_value){.kind = VALUE_INTS, .count = 1, .literal = value->literal, .ints = lone};
  }
  if (value->columns != 0 && b->parameter->type != PARAMETER_INT_TABLE) return wrong_type(b, "a flat list");
  if (value->literal) return check_literal(b, value);
  for (int i = 0; i < value->count; i++) note_number(b, value, value->ints[i]);
  return MT_OK;
}

/* Whether a user asks for a meta tensor, or gives one of unknown size. A recording names what is unknown instead. */
static bool deals_in_unknown_sizes(const binder *b) {
  for (int i = 0; i < b->request->arg_count && b->cx->depth <= 1 && b->cx->recorder == NULL; i++) {
    const mt_value *value = &b->request->args[i];
    if (value->kind == VALUE_TENSOR && !meta_known(&value->tensor->meta)) return true;
    if (value->kind == VALUE_STRING && b->call->signature->parameters[i].type == PARAMETER_DEVICE)
      return strcmp(value->string, b->cx->meta->tag) == 0;
  }
  return false;
}

/* So that a placeholder's shape can be passed on, with its -1. */
static void read_unknown_sizes(binder *b, mt_value *shape) {
  int64_t *sizes = scope_allocate(b->cx, (size_t)shape->count, sizeof *sizes);
  if (sizes == NULL) return;
  for (int i = 0; i < shape->count; i++) sizes[i] = shape->ints[i] == -1 ? DIM_UNKNOWN : shape->ints[i];
  shape->ints = sizes;
}

static mt_status to_shape(binder *b, mt_value *value, int64_t *lone) {
  if (to_list(b, value, lone) != MT_OK) return b->cx->status;
  if (value->count > MT_MAX_DIMS) {
    return fail(b->cx, "%s has %d dimensions, but the most is %d", b->parameter->name, value->count, MT_MAX_DIMS);
  }
  if (b->parameter->type == PARAMETER_SHAPE && deals_in_unknown_sizes(b)) read_unknown_sizes(b, value);
  int64_t lowest = b->parameter->type == PARAMETER_NEW_SHAPE ? -1 : 0;
  for (int i = 0; i < value->count; i++) {
    if (!dim_known(value->ints[i]) || value->ints[i] >= lowest) continue;
    return fail(b->cx, "%s %s has a negative size", b->parameter->name,
                dims_text(b->cx, value->count, value->ints).text);
  }
  return MT_OK;
}

static mt_status to_real(binder *b, mt_value *value) {
  bool from_meta = value->kind == VALUE_TENSOR && is_meta(value->tensor);
  if (read_number(b, value, MT_MAX_DIMS) != MT_OK) return b->cx->status;
  if (value->kind == VALUE_INT) *value = value_real(from_meta ? 1 : (double)value->integer);
  return value->kind == VALUE_REAL ? MT_OK : wrong_type(b, "a number");
}

static mt_status to_dtype(binder *b, mt_value *value) {
  mt_dtype dtype = MT_BOOL;
  if (value->kind == VALUE_INT && value->integer >= 0 && value->integer < DTYPE_COUNT) {
    *value = value_dtype((mt_dtype)value->integer);
  } else if (value->kind == VALUE_STRING) {
    if (parse_dtype(b->cx, b->parameter->name, value->string, &dtype) != MT_OK) return b->cx->status;
    *value = value_dtype(dtype);
  }
  return value->kind == VALUE_DTYPE ? MT_OK : wrong_type(b, "a dtype's name");
}

mt_status parse_dtype(mt_context *cx, const char *parameter, const char *name, mt_dtype *dtype) {
  if (dtype_from_name(name, dtype)) return MT_OK;
  return fail(cx,
              "%s \"%.40s\" is not one of bool, int8 to int64, uint8 to uint64, float16, bfloat16, float32, "
              "float64, complex64 and complex128",
              parameter, name);
}

static mt_status to_device(binder *b, mt_value *value) {
  if (value->kind == VALUE_STRING) *value = value_device(device_find(b->cx, value->string));
  if (failed(b->cx)) return b->cx->status;
  if (value->kind != VALUE_DEVICE) return wrong_type(b, "a device's tag");
  if (b->cx->recorder != NULL) value->device = b->cx->meta;
  b->asked_device = value->device;
  return MT_OK;
}

static mt_status to_choice(binder *b, mt_value *value) {
  int choices = 1;
  for (const char *c = b->parameter->type_text; *c != '\0'; c++) choices += *c == '|';
  if (value->kind == VALUE_INT && value->integer >= 0 && value->integer < choices) return MT_OK;
  const char *word = value->kind == VALUE_STRING ? value->string : "";
  *value = value_int(choice_index(b->parameter, word));
  if (value->integer >= 0) return MT_OK;
  return fail(b->cx, "%s must be one of %s, not \"%.40s\"", b->parameter->name, b->parameter->type_text, word);
}

__attribute__((noinline)) static mt_status convert(binder *b, mt_value *value, int64_t *lone) {
  switch (b->parameter->type) {
  case PARAMETER_TENSOR:
  case PARAMETER_MASK:
  case PARAMETER_INDICES: return to_tensor(b, value);
  case PARAMETER_TENSORS:
  case PARAMETER_VARIADIC: return value->kind == VALUE_TENSORS ? MT_OK : wrong_type(b, "a list of tensors");
  case PARAMETER_TENSOR_OR_INT: return value->kind == VALUE_INT ? to_integer(b, value) : to_tensor(b, value);
  case PARAMETER_SIZE: return to_size(b, value);
  case PARAMETER_INT:
  case PARAMETER_AXIS: return to_integer(b, value);
  case PARAMETER_AXES:
  case PARAMETER_INTS:
  case PARAMETER_INT_TABLE: return to_list(b, value, lone);
  case PARAMETER_INTS_OR_WORD: return value->kind == VALUE_STRING ? MT_OK : to_list(b, value, lone);
  case PARAMETER_SHAPE:
  case PARAMETER_NEW_SHAPE: return to_shape(b, value, lone);
  case PARAMETER_ORDER: return value->kind == VALUE_STRING ? MT_OK : to_real(b, value);
  case PARAMETER_REAL: return to_real(b, value);
  case PARAMETER_NUMBER:
    if (read_number(b, value, MT_MAX_DIMS) != MT_OK || value->kind == VALUE_REAL) return b->cx->status;
    return value->kind == VALUE_INT ? to_integer(b, value) : wrong_type(b, "a number");
  case PARAMETER_BOOL:
    if (value->kind == VALUE_INT) *value = value_bool(value->integer != 0);
    return value->kind == VALUE_BOOL ? MT_OK : wrong_type(b, "true or false");
  case PARAMETER_STRING: return value->kind == VALUE_STRING ? MT_OK : wrong_type(b, "a string");
  case PARAMETER_DTYPE: return to_dtype(b, value);
  case PARAMETER_DEVICE: return to_device(b, value);
  default: return to_choice(b, value);
  }
}

static mt_status check_operand(mt_context *cx, const mt_op *op, const mt_parameter *parameter, const mt_tensor *x) {
  if (x->context != cx) return fail(cx, "%s belongs to another context", parameter->name);
  if (x->storage->revoked) return fail(cx, "%s is in a buffer that the host has taken back", parameter->name);
  bool no_elements_to_tell = x->weak && meta_empty(&x->meta);
  if (parameter->type != PARAMETER_INDICES || dtype_in(x->dtype, MT_INTEGERS) || no_elements_to_tell) return MT_OK;
  /* A composite checks that floats are whole numbers, whereas a kernel would get them truncated. */
  if (op->compose != NULL && dtype_in(x->dtype, MT_FLOATS)) return MT_OK;
  return fail(cx, "%s must be integers, not %s", parameter->name, dtype_name(x->dtype));
}

static bool holds_indices(const mt_op *op, const mt_parameter *parameter) {
  bool may_be_key = parameter->type == PARAMETER_TENSORS || parameter->type == PARAMETER_TENSOR_OR_INT;
  return parameter->type == PARAMETER_INDICES || (may_be_key && (op->flags & OP_KEYED));
}

/* An input's bit in `masks` and `indices`. Only a list of operands is too long for them. */
static uint32_t input_bit(int input) { return (unsigned)input < 32 ? UINT32_C(1) << input : 0; }

/* Lists the inputs, and points list arguments at that list, so that replacing an input there replaces it for all. */
static mt_status gather_inputs(mt_context *cx, mt_call *call, int total) {
  call->inputs = total <= MAX_PARAMETERS ? call->few_inputs : scope_allocate(cx, (size_t)total, sizeof(mt_tensor *));
  if (call->inputs == NULL) return cx->status;
  mt_promotion promotion = {0};
  for (int i = 0; i < call->signature->count; i++) {
    const mt_parameter *parameter = &call->signature->parameters[i];
    mt_value *value = &call->args[i];
    if (value->kind != VALUE_TENSOR && value->kind != VALUE_TENSORS) continue;
    mt_tensor **first = call->inputs + call->input_count;
    for (int j = 0; j < (value->kind == VALUE_TENSOR ? 1 : value->count); j++) {
      mt_tensor *x = value->kind == VALUE_TENSOR ? value->tensor : value->tensors[j];
      if (check_operand(cx, call->op, parameter, x) != MT_OK) return cx->status;
      uint32_t bit = input_bit(call->input_count);
      if (parameter->type == PARAMETER_MASK) {
        call->masks |= bit;
      } else if (holds_indices(call->op, parameter)) {
        call->indices |= bit;
      } else {
        promotion_add(&promotion, &x->meta);
      }
      call->inputs[call->input_count++] = x;
    }
    if (value->kind == VALUE_TENSORS) value->tensors = first;
  }
  call->dtype = promotion_result(&promotion);
  return MT_OK;
}

void replace_input(mt_call *call, int index, mt_tensor *replacement) {
  for (int i = 0, first = 0; i < call->signature->count; i++) {
    mt_value *value = &call->args[i];
    if (value->kind == VALUE_TENSOR && first++ == index) value->tensor = replacement;
    if (value->kind == VALUE_TENSORS) first += value->count;
  }
  call->inputs[index] = replacement;
}

static bool holds_all(mt_dtype dtype, const mt_tensor *weak) {
  const char *element = tensor_data(weak);
  for (int64_t left = tensor_size(weak); left > 0; left--, element += mt_dtype_size(weak->dtype)) {
    if (!scalar_in_range(dtype, scalar_load(weak->dtype, element))) return false;
  }
  return true;
}

/* For OP_BY_VALUE: uint8 against 300 is a comparison with an int64, and float32 against 1e300 with a float64. */
static void widen_for_large_numbers(mt_call *call) {
  mt_dtype dtype = call->dtype;
  for (int i = 0; i < call->input_count && dtype != MT_BOOL; i++) {
    mt_tensor *x = call->inputs[i];
    if (x->weak && !is_meta(x) && !holds_all(dtype, x)) call->dtype = dtype_promote(dtype, x->dtype);
  }
}

static mt_status check_dtype(mt_context *cx, mt_call *call) {
  const mt_op *op = call->op;
  if (op->flags & OP_BY_VALUE) widen_for_large_numbers(call);
  if (op->flags & OP_FLOATS) call->dtype = dtype_inexact(call->dtype);
  if (op->dtypes == 0 || dtype_in(call->dtype, op->dtypes)) return cx->status;
  static const struct {
    uint32_t set;
    char name[16];
  } kinds[] = {
      {MT_BOOLS, "booleans"}, {MT_INTEGERS, "integers"}, {MT_FLOATS, "floats"}, {MT_COMPLEXES, "complex numbers"}};
  char takes[64] = "";
  size_t length = 0;
  for (int i = 0; i < COUNT_OF(kinds); i++) {
    if ((op->dtypes & kinds[i].set) == 0) continue;
    length += (size_t)snprintf(takes + length, sizeof takes - length, "%s%s", length ? " or " : "", kinds[i].name);
  }
  return fail(cx, "%s must hold %s, not %s",
              call->input_count > 1 ? "the operands" : call->signature->parameters[0].name, takes,
              dtype_name(call->dtype));
}

/* A user's CPU tensor goes along with another device's only if it is 0-D or weak, or holds indices. Within a
 * composite or a gradient rule any does, since it was made from such a one. */
static mt_status choose_device(const binder *b) {
  const mt_request *request = b->request;
  mt_context *cx = b->cx;
  mt_call *call = b->call;
  bool from_user = cx->depth <= 1;
  mt_device *common = NULL;
  for (int i = 0; i < call->input_count; i++) {
    const mt_tensor *x = call->inputs[i];
    mt_device *device = tensor_device(x);
    if (device == common) continue;
    if (device == cx->cpu && (!from_user || x->weak || x->ndim == 0 || (call->indices & input_bit(i)))) continue;
    if (common != NULL && !(call->op->flags & OP_ANY_DEVICES)) {
      return fail(cx, "the operands are on different devices, %s and %s; move one with `to`", common->tag, device->tag);
    }
    common = device;
  }
  if (common == NULL && request->out[0] != NULL) common = tensor_device(request->out[0]);
  call->device = b->asked_device != NULL ? b->asked_device : (common != NULL ? common : cx->cpu);
  if (b->symbolic && from_user && !b->read_meta && !call->device->is_meta && cx->recorder == NULL) {
    return fail(cx, "a size is a name, which only a meta tensor's can be, but the device is %s", call->device->tag);
  }
  if (b->read_meta && (call->op->flags & OP_MUTATES) && !is_meta(call->inputs[0]))
    return fail(cx, "a number comes from a meta tensor, which has no value, but the tensor to write to is not meta");
  if (b->symbolic || b->read_meta || cx->recorder != NULL) call->device = cx->meta;
  return MT_OK;
}

/* Whether `convert` would leave the value as it is, as it does most. */
static inline bool is_converted(mt_parameter_type type, mt_value value) {
  if (value.kind == VALUE_TENSOR) return type <= PARAMETER_INDICES;
  if (value.kind == VALUE_BOOL) return type == PARAMETER_BOOL;
  if (value.kind != VALUE_INT || value.literal || !dim_known(value.integer)) return false;
  return type == PARAMETER_INT || type == PARAMETER_AXIS || (type == PARAMETER_SIZE && value.integer >= 0);
}

mt_status bind_arguments(mt_context *cx, const mt_request *request, mt_call *call) {
  const mt_signature *signature = op_signature(cx, request->op);
  if (signature == NULL) return cx->status;
  if (request->arg_count > signature->count) {
    return fail(cx, "takes at most %d arguments, not %d", signature->count, request->arg_count);
  }
  call->op = request->op;
  call->body = request->body;
  call->signature = signature;
  call->input_count = 0;
  call->result_count = 0;
  call->out = NULL;
  call->masks = 0;
  call->indices = 0;
  call->unknown_axes = 0;
  binder b = {.cx = cx, .call = call, .request = request};
  int total = 0;
  for (int i = 0; i < signature->count; i++) {
    b.parameter = &signature->parameters[i];
    const mt_value *value =
        i < request->arg_count && given(request->args[i]) ? &request->args[i] : &b.parameter->fallback;
    call->args[i] = *value;
    if (!given(*value)) {
      if (!b.parameter->optional) return fail(cx, "%s is missing", b.parameter->name);
    } else if (!is_converted(b.parameter->type, *value)) {
      if (convert(&b, &call->args[i], &call->lone_ints[i]) != MT_OK) return cx->status;
      value = &call->args[i];
    }
    total += value->kind == VALUE_TENSORS ? value->count : value->kind == VALUE_TENSOR;
  }
  if (gather_inputs(cx, call, total) != MT_OK || choose_device(&b) != MT_OK) return cx->status;
  return check_dtype(cx, call);
}
