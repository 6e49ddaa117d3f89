/* The one parser that reads any op's arguments from Lua, by its signature. */
#include <limits.h>
#include <string.h>

#include "invocation.h"

/* The options that an op's flags add to its parameters. */
enum { OPTION_OUT = MAX_PARAMETERS, OPTION_SECOND_OUT, OPTION_AS_TENSOR, OPTION_REQUIRES_GRAD, OPTION_COUNT };

static bool read_number(lua_State *L, int index, mt_value *value) {
  if (lua_type(L, index) != LUA_TNUMBER) return false;
  *value = lua_isinteger(L, index) ? value_int(lua_tointeger(L, index)) : value_real(lua_tonumber(L, index));
  return true;
}

static void read_tensor(lua_State *L, invocation *call, int parameter, int index) {
  holder held = find_holder(L, call->b, index);
  if (held.userdata != NULL) {
    lua_pop(L, 1);
  } else {
    call->has_plain_data = true;
    if (read_number(L, index, &call->args[parameter])) return;
    check_operand_box(L, call->b, index, call->name, call->signature->parameters[parameter].name);
  }
  place_tensor(call, parameter, index);
  call->holders[parameter] = held;
}

/* Makes a tensor of the list's item at `index`, if it is a number or a table. */
static void read_list_item(lua_State *L, invocation *call, int parameter, int index, int place) {
  if (is_tensor(L, call->b, index)) return;
  call->has_plain_data = true;
  const char *name = lua_pushfstring(L, "%s[%d]", call->signature->parameters[parameter].name, place);
  check_operand_box(L, call->b, index, call->name, name);
  lua_pop(L, 1);
}

void read_spread_tensors(lua_State *L, invocation *call, int parameter, int first, int count) {
  call->args[parameter] = value_tensors(count, NULL);
  call->places[parameter] = first;
  for (int i = 0; i < count; i++) {
    heed_interrupt_at(L, call->b, i + 1, call->name);
    read_list_item(L, call, parameter, first + i, i + 1);
  }
}

static void read_long_list(lua_State *L, invocation *call, int parameter, int index, int count) {
  lua_createtable(L, count, 0);
  int copy = lua_gettop(L);
  for (int i = 1; i <= count; i++) {
    heed_interrupt_at(L, call->b, i, call->name);
    lua_rawgeti(L, index, i);
    read_list_item(L, call, parameter, copy + 1, i);
    lua_rawseti(L, copy, i);
  }
  place_tensor_list(L, call, parameter, copy, count);
}

/* The list is spread on the stack or copied, so that no finalizer can take a tensor out of it. */
static void read_tensor_list(lua_State *L, invocation *call, int parameter, int index) {
  const char *name = call->signature->parameters[parameter].name;
  if (!lua_istable(L, index))
    raise_error(L, call->name, "%s must be a list of tensors, not %s", name, describe_value(L, index));
  lua_Integer count = check_list(L, index, call->name, name);
  if (count > INT_MAX / 16) raise_error(L, call->name, "%s is too long a list", name);
  if (count > MAX_SPREAD_TENSORS) {
    read_long_list(L, call, parameter, index, (int)count);
    return;
  }
  luaL_checkstack(L, (int)count + 4 * OPTION_COUNT, NULL);
  int first = lua_gettop(L) + 1;
  for (lua_Integer i = 1; i <= count; i++) lua_rawgeti(L, index, i);
  read_spread_tensors(L, call, parameter, first, (int)count);
}

static int64_t *room_for_ints(lua_State *L, invocation *call, const char *name, lua_Integer rows, lua_Integer columns) {
  if (rows > INT_MAX / 16 || columns > MAX_VALUE_COLUMNS || rows * columns > INT_MAX / 16)
    raise_error(L, call->name, "%s is too long a list", name);
  if (rows * columns > INVOCATION_INTS - call->ints_used)
    return new_userdata(L, (size_t)(rows * columns) * sizeof(int64_t));
  call->ints_used += (int)(rows * columns);
  return call->ints + call->ints_used - rows * columns;
}

static void read_row(lua_State *L, invocation *call, const mt_parameter *p, int index, lua_Integer count,
                     int64_t *ints) {
  bool may_be_name = p->type != PARAMETER_AXES;
  for (lua_Integer i = 1; i <= count; i++) {
    heed_interrupt_at(L, call->b, i, call->name);
    lua_rawgeti(L, index, i);
    ints[i - 1] = check_list_item(L, call->b, -1, call->name, p->name, may_be_name);
    lua_pop(L, 1);
  }
}

static mt_value read_rows(lua_State *L, invocation *call, const mt_parameter *p, int index, lua_Integer rows,
                          lua_Integer columns) {
  int64_t *ints = room_for_ints(L, call, p->name, rows, columns);
  for (lua_Integer i = 0; i < rows; i++) {
    heed_interrupt(L, call->b, call->name);
    if (lua_rawgeti(L, index, i + 1) != LUA_TTABLE || check_list(L, -1, call->name, p->name) != columns) {
      raise_error(L, call->name, "%s is ragged: %s[%I] is not a list of %I", p->name, p->name, i + 1, columns);
    }
    read_row(L, call, p, lua_gettop(L), columns, ints + i * columns);
    lua_pop(L, 1);
  }
  mt_value value = value_ints((int)(rows * columns), ints);
  value.columns = (uint16_t)columns;
  return value;
}

/* Reads a list of nothing but whole numbers, and tells whether it is one that must be marked as `literal`. */
static bool read_literal_row(lua_State *L, const invocation *call, int index, lua_Integer count, int64_t *ints) {
  bool whole = true, low = false;
  for (lua_Integer i = 0; i < count && whole; i++) {
    heed_interrupt_at(L, call->b, i + 1, call->name);
    lua_rawgeti(L, index, i + 1);
    whole = to_whole_number(L, -1, &ints[i]);
    low |= whole && !dim_known(ints[i]);
    lua_pop(L, 1);
  }
  return whole && low;
}

static mt_value read_ints(lua_State *L, invocation *call, const mt_parameter *p, int index) {
  int64_t lone = 0;
  if (to_whole_number(L, index, &lone)) return value_literal(lone);
  if (lua_type(L, index) == LUA_TNUMBER || is_tensor(L, call->b, index))
    return value_int(check_list_item(L, call->b, index, call->name, p->name, false));
  if (!lua_istable(L, index)) {
    raise_error(L, call->name, "%s must be a whole number or a list of them, not %s", p->name,
                describe_value(L, index));
  }
  lua_Integer count = check_list(L, index, call->name, p->name);
  if (p->type == PARAMETER_INT_TABLE) {
    lua_Integer columns = lua_rawgeti(L, index, 1) == LUA_TTABLE ? (lua_Integer)lua_rawlen(L, -1) : -1;
    lua_pop(L, 1);
    if (columns >= 0) return read_rows(L, call, p, index, count, columns);
  }
  int64_t *ints = room_for_ints(L, call, p->name, count, 1);
  mt_value value = value_ints((int)count, ints);
  value.literal = p->type == PARAMETER_INTS && read_literal_row(L, call, index, count, ints);
  if (!value.literal) read_row(L, call, p, index, count, ints);
  return value;
}

/* A number, or for some types a tensor that holds one, or a string. */
static void read_quantity(lua_State *L, invocation *call, int parameter, int index) {
  const mt_parameter *p = &call->signature->parameters[parameter];
  mt_value *value = &call->args[parameter];
  if (read_number(L, index, value)) {
    bool counts = p->type != PARAMETER_REAL && p->type != PARAMETER_ORDER;
    if (!HAS_INTEGER_SUBTYPE && counts && is_whole(value->real)) *value = value_int((int64_t)value->real);
    if (value->kind == VALUE_INT) *value = value_literal(value->integer);
    return;
  }
  mt_dtype dtype;
  if (lua_type(L, index) == LUA_TSTRING && dtype_from_name(lua_tostring(L, index), &dtype)) {
    raise_error(L, call->name, "%s must be a number; a dtype goes by name, as in {dtype = \"%s\"}", p->name,
                dtype_name(dtype));
  }
  bool takes_name = p->type == PARAMETER_SIZE || p->type == PARAMETER_INT || p->type == PARAMETER_NUMBER;
  if (lua_type(L, index) == LUA_TSTRING && p->type == PARAMETER_ORDER) {
    *value = value_string(check_text(L, index, call->name, p->name));
  } else if (lua_type(L, index) == LUA_TSTRING && takes_name &&
             (p->type == PARAMETER_SIZE || call->b->cx->recorder != NULL)) {
    *value = value_int(check_list_item(L, call->b, index, call->name, p->name, true));
  } else if (p->type == PARAMETER_AXIS && is_tensor(L, call->b, index)) {
    *value = value_int(check_list_item(L, call->b, index, call->name, p->name, false));
  } else if (p->type != PARAMETER_AXIS && (is_tensor(L, call->b, index) || lua_istable(L, index))) {
    read_tensor(L, call, parameter, index);
  } else {
    raise_error(L, call->name, "%s must be a number, not %s", p->name, describe_value(L, index));
  }
}

void read_argument(lua_State *L, invocation *call, int parameter, int index) {
  const mt_parameter *p = &call->signature->parameters[parameter];
  switch (p->type) {
  case PARAMETER_TENSOR_OR_INT:
    if (lua_type(L, index) == LUA_TNUMBER) {
      read_quantity(L, call, parameter, index);
      break;
    }
    /* fall through */
  case PARAMETER_TENSOR:
  case PARAMETER_MASK:
  case PARAMETER_INDICES: read_tensor(L, call, parameter, index); break;
  case PARAMETER_TENSORS:
  case PARAMETER_VARIADIC: read_tensor_list(L, call, parameter, index); break;
  case PARAMETER_INTS_OR_WORD:
    if (lua_type(L, index) == LUA_TSTRING) {
      call->args[parameter] = value_string(check_text(L, index, call->name, p->name));
      break;
    }
    /* fall through */
  case PARAMETER_AXES:
  case PARAMETER_INTS:
  case PARAMETER_SHAPE:
  case PARAMETER_NEW_SHAPE:
  case PARAMETER_INT_TABLE: call->args[parameter] = read_ints(L, call, p, index); break;
  case PARAMETER_BOOL: call->args[parameter] = value_bool(check_flag(L, index, call->name, p->name)); break;
  case PARAMETER_DTYPE:
    call->args[parameter] = value_dtype(check_dtype_name(L, call->b, index, call->name, p->name));
    break;
  case PARAMETER_STRING:
  case PARAMETER_DEVICE:
  case PARAMETER_CHOICE: call->args[parameter] = value_string(check_text(L, index, call->name, p->name)); break;
  default: read_quantity(L, call, parameter, index);
  }
}

static bool takes_table(const mt_parameter *p) {
  return p->type <= PARAMETER_TENSOR_OR_INT || (p->type >= PARAMETER_AXES && p->type <= PARAMETER_INT_TABLE);
}

/* Whether a table with the key at `index` stands where a tensor must, and so is no table of options. It is one if the
 * key names an option, and then it is the tensor that is missing. */
static bool is_misplaced_data(lua_State *L, const mt_signature *signature, int position, int index) {
  if (position > signature->positional_count) return false;
  const mt_parameter *p = &signature->parameters[position - 1];
  if (p->optional || !takes_one_tensor(p)) return false;
  const char *key = lua_type(L, index) == LUA_TSTRING ? lua_tostring(L, index) : "";
  for (int i = position; i < signature->count; i++) {
    if (strcmp(key, signature->parameters[i].name) == 0) return false;
  }
  return strcmp(key, "out") != 0;
}

/* Whether the last argument, a table, holds options and not data. */
static bool ends_with_options(lua_State *L, const invocation *call, int last) {
  if (last == 0 || !lua_istable(L, last) || lua_rawlen(L, last) > 0) return false;
  lua_pushnil(L);
  if (lua_next(L, last)) {
    bool is_data = is_misplaced_data(L, call->signature, last, -2);
    lua_pop(L, 2);
    return !is_data;
  }
  const mt_signature *signature = call->signature;
  if (last > signature->positional_count) return true;
  const mt_parameter *p = &signature->parameters[last - 1];
  if (!takes_table(p)) return true;
  if (!p->optional) return false;
  raise_error(L, call->name,
              "an empty table could be either an empty %s or no options; write {%s = {}}, or leave it out", p->name,
              p->name);
}

/* Leaves each option's value on the stack, and notes where. */
static void place_options(lua_State *L, const invocation *call, int table, int *places) {
  const mt_op *op = call->op;
  const char *names[OPTION_COUNT + 1];
  int slots[OPTION_COUNT];
  int count = 0;
  for (int i = 0; i < call->signature->count; i++) {
    const mt_parameter *p = &call->signature->parameters[i];
    if (!p->optional && p->type <= PARAMETER_VARIADIC) continue;
    names[count] = p->name;
    slots[count++] = i;
  }
  bool has_out = (op->flags & OP_OUT) && !call->in_place;
  const char *extras[] = {has_out ? "out" : NULL, op->second_out, (op->flags & OP_TRUTH) ? "as_tensor" : NULL,
                          (op->flags & OP_CREATES) ? "requires_grad" : NULL};
  for (int i = 0; i < COUNT_OF(extras); i++) {
    names[count] = extras[i];
    slots[count] = OPTION_OUT + i;
    count += extras[i] != NULL;
  }
  names[count] = NULL;
  for (lua_pushnil(L); lua_next(L, table); lua_insert(L, -2)) {
    int option = option_index(L, -2, call->name, names);
    if (places[slots[option]] != 0)
      raise_error(L, call->name, "%s is given twice, by position and by name", names[option]);
    places[slots[option]] = lua_gettop(L) - 1;
  }
}

/* The functions that store data read their table in the dtype that it will have, so that nothing is rounded on the
 * way, and an error can name the place. */
static void read_data_to_store(lua_State *L, invocation *call, int *places) {
  if (!(call->op->flags & OP_STORES)) return;
  int data = 0;
  while (!takes_one_tensor(&call->signature->parameters[data])) data++;
  int dtype = data + 1;
  if (places[data] == 0 || (places[dtype] == 0 && !call->requires_grad)) return;
  mt_dtype stored = places[dtype] != 0 ? check_dtype_name(L, call->b, places[dtype], call->name, "dtype") : MT_FLOAT64;
  check_data_box(L, call->b, places[data], call->name, call->signature->parameters[data].name, stored);
}

static void read_flag_options(lua_State *L, invocation *call, const int *places) {
  for (int i = 0; i < 2; i++) {
    int index = places[OPTION_OUT + i];
    if (index == 0) continue;
    check_box(L, call->b, index, call->name, i == 0 ? "out" : call->op->second_out);
    call->out_index[i] = index;
  }
  if (call->in_place || (call->op->flags & OP_MUTATES)) {
    if (!is_tensor(L, call->b, 1)) check_box(L, call->b, 1, call->name, call->signature->parameters[0].name);
    call->out_index[0] = 1;
  }
  int index = places[OPTION_REQUIRES_GRAD];
  call->requires_grad = index != 0 && check_flag(L, index, call->name, "requires_grad");
  index = places[OPTION_AS_TENSOR];
  bool as_tensor = index != 0 && check_flag(L, index, call->name, "as_tensor");
  call->as_boolean = (call->op->flags & OP_TRUTH) && !as_tensor && call->out_index[0] == 0;
}

static bool keeps_a_shape(const invocation *call, int parameter) {
  const mt_parameter *p = &call->signature->parameters[parameter];
  return p->type == PARAMETER_AXES || (strcmp(p->name, "keepdims") == 0 && call->args[parameter].boolean);
}

/* Refuses x:reshape(3, 4) and mt.zeros(2, 3), whose last numbers should have been one list. The call is known to be
 * wrong, and has `count` arguments. */
static void refuse_loose_numbers(lua_State *L, const invocation *call, int count) {
  const mt_signature *signature = call->signature;
  int list = signature->positional_count - 1;
  if (list > 0 && signature->parameters[list].type == PARAMETER_DTYPE) list--;
  if (lua_type(L, count) == LUA_TSTRING) count--; /* a dtype */
  if (list < 0 || count < list + 2 || count > list + MT_MAX_DIMS) return;
  const mt_parameter *p = &signature->parameters[list];
  if (p->type < PARAMETER_AXES || p->type > PARAMETER_INT_TABLE) return;
  int top = lua_gettop(L);
  for (int i = list + 1; i <= count; i++) {
    int64_t number = 0;
    if (!to_whole_number(L, i, &number)) {
      lua_settop(L, top);
      return;
    }
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%s%lld", i > list + 1 ? ", " : "", (long long)number);
    lua_pushstring(L, digits);
    lua_concat(L, lua_gettop(L) - top);
  }
  raise_error(L, call->name, "%s is one argument, in braces: {%s}", p->name, lua_tostring(L, -1));
}

void read_arguments(lua_State *L, invocation *call) {
  const mt_signature *signature = call->signature;
  int count = lua_gettop(L);
  luaL_checkstack(L, 4 * OPTION_COUNT, NULL);
  int options = ends_with_options(L, call, count) ? count-- : 0;
  int last = signature->positional_count - 1;
  bool variadic = last >= 0 && signature->parameters[last].type == PARAMETER_VARIADIC;
  while (count > signature->positional_count && !variadic && lua_isnil(L, count)) count--;
  if (count == last + 1 && count > 0 && signature->parameters[last].type == PARAMETER_DTYPE &&
      lua_type(L, count) == LUA_TNUMBER) {
    refuse_loose_numbers(L, call, count);
  }
  if (count > signature->positional_count && !variadic) {
    refuse_loose_numbers(L, call, count);
    raise_error(L, call->name, "takes at most %d argument%s by position, not %d%s", signature->positional_count,
                signature->positional_count == 1 ? "" : "s", count,
                signature->count > signature->positional_count ? "; the others go by name, in a last table" : "");
  }
  int places[OPTION_COUNT] = {0};
  for (int i = 0; i < count && i < (variadic ? last : last + 1); i++) places[i] = lua_isnil(L, i + 1) ? 0 : i + 1;
  if (options != 0) place_options(L, call, options, places);
  read_flag_options(L, call, places);
  read_data_to_store(L, call, places);
  for (int i = 0; i < signature->count; i++) {
    if (places[i] == 0) continue;
    read_argument(L, call, i, places[i]);
    if (call->as_boolean && keeps_a_shape(call, i)) call->as_boolean = false;
  }
  if (variadic) read_spread_tensors(L, call, last, last + 1, count > last ? count - last : 0);
}
