/* A host's call of an op, by name. */
#include <string.h>

#include "api/api.h"
#include "ops/call.h"

#define LONGEST_NAME 63

static const mt_op *find_op(mt_context *cx, const char *name, bool *in_place) {
  const mt_op *op = op_find(cx, name);
  size_t length = strlen(name);
  *in_place = op == NULL && length > 1 && length <= LONGEST_NAME && name[length - 1] == '_';
  if (*in_place) {
    char plain[LONGEST_NAME + 1] = "";
    memcpy(plain, name, length - 1);
    op = op_find(cx, plain);
    if (op != NULL && !(op->flags & OP_IN_PLACE)) op = NULL;
  }
  if (op != NULL && op_has_name(op, name, length - *in_place)) return op;
  fail(cx, "there is no such op");
  return NULL;
}

/* No number of a host's may pass for a symbolic dimension, unless it is one that it got from a meta tensor. */
static bool is_valid_integer(const mt_context *cx, int64_t integer) {
  return dim_known(integer) || integer == DIM_UNKNOWN || dim_symbol(cx, integer) != NULL;
}

static mt_value read_list(mt_context *cx, const mt_argument *argument, const char *name) {
  const int64_t *ints = argument->pointer;
  mt_tensor *const *tensors = argument->pointer;
  bool of_tensors = argument->kind == MT_ARGUMENT_TENSORS;
  bool valid = argument->count >= 0 && (argument->count == 0 || argument->pointer != NULL);
  valid = valid && argument->columns >= 0 && argument->columns <= MAX_VALUE_COLUMNS;
  valid = valid && (argument->columns == 0 || argument->count % argument->columns == 0);
  for (int i = 0; i < argument->count && valid; i++)
    valid = of_tensors ? tensors[i] != NULL : is_valid_integer(cx, ints[i]);
  if (!valid) fail(cx, "%s is a list with a wrong count, a NULL, or a number out of range", name);
  if (of_tensors) return value_tensors(argument->count, tensors);
  return (mt_value){.kind = VALUE_INTS, .count = argument->count, .columns = (uint16_t)argument->columns, .ints = ints};
}

static mt_value read_value(mt_context *cx, const mt_argument *argument, const mt_parameter *parameter) {
  bool needs_pointer = argument->kind == MT_ARGUMENT_STRING || argument->kind == MT_ARGUMENT_TENSOR;
  if (needs_pointer && argument->pointer == NULL) fail(cx, "%s is NULL", parameter->name);
  switch (argument->kind) {
  case MT_ARGUMENT_DEFAULT: return NONE;
  case MT_ARGUMENT_BOOL: return value_bool(argument->integer != 0);
  case MT_ARGUMENT_INTEGER:
    if (!takes_one_tensor(parameter) && !is_valid_integer(cx, argument->integer))
      fail(cx, "%s is out of range", parameter->name);
    return value_int(argument->integer);
  case MT_ARGUMENT_REAL: return value_real(argument->real);
  case MT_ARGUMENT_STRING: return value_string(argument->pointer);
  case MT_ARGUMENT_TENSOR: return value_tensor((mt_tensor *)argument->pointer);
  case MT_ARGUMENT_INTEGERS:
  case MT_ARGUMENT_TENSORS: return read_list(cx, argument, parameter->name);
  default: fail(cx, "%s is of no known kind", parameter->name); return NONE;
  }
}

static void read_option(mt_context *cx, mt_request *request, const mt_argument *argument) {
  const mt_op *op = request->op;
  bool is_first = strcmp(argument->name, "out") == 0 && (op->flags & OP_OUT) && !request->in_place;
  if (is_first || (op->second_out != NULL && strcmp(argument->name, op->second_out) == 0)) {
    if (argument->kind != MT_ARGUMENT_TENSOR || argument->pointer == NULL)
      fail(cx, "%s must be a tensor", argument->name);
    request->out[is_first ? 0 : 1] = (mt_tensor *)argument->pointer;
  } else if (strcmp(argument->name, "requires_grad") == 0 && (op->flags & OP_CREATES)) {
    if (argument->kind != MT_ARGUMENT_BOOL) fail(cx, "requires_grad must be a bool");
    request->requires_grad = argument->integer != 0;
  } else {
    fail(cx, "there is no option \"%.40s\"", argument->name);
  }
}

static void read_arguments(mt_context *cx, mt_request *request, mt_value *args, int count,
                           const mt_argument *arguments) {
  const mt_signature *signature = op_signature(cx, request->op);
  if (signature == NULL) return;
  request->arg_count = signature->count;
  for (int i = 0, position = 0; i < count && !failed(cx); i++) {
    const char *name = arguments[i].name;
    int place = name == NULL ? position++ : 0;
    while (name != NULL && place < signature->count && strcmp(signature->parameters[place].name, name) != 0) place++;
    if (position > signature->positional_count) {
      fail(cx, "takes at most %d arguments by position", signature->positional_count);
    } else if (name != NULL && place == signature->count) {
      read_option(cx, request, &arguments[i]);
    } else if (given(args[place])) {
      fail(cx, "%s is given twice", signature->parameters[place].name);
    } else {
      args[place] = read_value(cx, &arguments[i], &signature->parameters[place]);
    }
  }
  if (request->in_place && args[0].kind != VALUE_TENSOR) fail(cx, "%s must be a tensor", signature->parameters[0].name);
  if (request->in_place) request->out[0] = args[0].tensor;
}

mt_status mt_invoke(mt_context *cx, const char *op, int argument_count, const mt_argument *arguments, int result_count,
                    mt_tensor **results) {
  size_t scope = scope_open(cx);
  if (op == NULL || (argument_count > 0 && arguments == NULL) || (result_count > 0 && results == NULL)) {
    fail(cx, "op, arguments or results is NULL");
  }
  if (argument_count < 0 || result_count < 0) fail(cx, "a count is negative");
  mt_value args[MAX_PARAMETERS] = {{.kind = VALUE_NONE}};
  mt_request request = {.args = args};
  request.op = op != NULL && !failed(cx) ? find_op(cx, op, &request.in_place) : NULL;
  if (request.op != NULL) read_arguments(cx, &request, args, argument_count, arguments);
  mt_results made = failed(cx) ? (mt_results){scope, 0} : dispatch(cx, &request);
  return api_return_results(cx, scope, op != NULL ? op : "mt_invoke", made, result_count, results);
}
