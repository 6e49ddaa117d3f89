/* Reading plain Lua values as arguments, and saying what is wrong with them. */
#include <inttypes.h>
#include <string.h>

#include "binding.h"
#include "spelling.h"

#define MAX_LENGTH_WITH_HOLES 1024

static _Noreturn void refuse_option(lua_State *L, int key, const char *function, const char *const *names) {
  if (lua_type(L, key) != LUA_TSTRING) {
    raise_error(L, function, "options go by name in a table of their own, but this one also has a key that is %s",
                describe_value(L, key));
  }
  const char *name = lua_tostring(L, key);
  if (names[0] == NULL) raise_error(L, function, "there is no option \"%s\"", name);
  luaL_Buffer all;
  luaL_buffinit(L, &all);
  for (const char *const *option = names; *option != NULL; option++) {
    luaL_addstring(&all, option == names ? "" : ", ");
    luaL_addstring(&all, *option);
  }
  luaL_pushresult(&all);
  const char *list = lua_tostring(L, -1), *meant = meant_option(name, names);
  if (meant == NULL) raise_error(L, function, "there is no option \"%s\" (options: %s)", name, list);
  raise_error(L, function, "there is no option \"%s\"; did you mean \"%s\"? (options: %s)", name, meant, list);
}

int option_index(lua_State *L, int key, const char *function, const char *const *names) {
  size_t length = 0;
  const char *name = lua_type(L, key) == LUA_TSTRING ? lua_tolstring(L, key, &length) : "";
  for (int i = 0; names[i] != NULL; i++) {
    if (name[0] == names[i][0] && strcmp(name, names[i]) == 0 && length == strlen(name)) return i;
  }
  refuse_option(L, lua_absindex(L, key), function, names);
}

void check_options(lua_State *L, int index, const char *function, const char *const *names) {
  if (lua_isnoneornil(L, index)) return;
  if (!lua_istable(L, index)) raise_error(L, function, "options must be a table, not %s", describe_value(L, index));
  index = lua_absindex(L, index);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) option_index(L, -2, function, names);
}

void check_no_options(lua_State *L, int most, const char *function) {
  if (lua_gettop(L) <= most) return;
  bool has_table = lua_istable(L, most + 1) && lua_gettop(L) == most + 1;
  if (has_table) {
    check_options(L, most + 1, function, (const char *const[]){NULL});
  } else {
    check_argument_count(L, most, function);
  }
}

int push_option(lua_State *L, int index, const char *name) {
  if (!lua_istable(L, index)) {
    lua_pushnil(L);
    return LUA_TNIL;
  }
  index = lua_absindex(L, index);
  lua_pushstring(L, name);
  return lua_rawget(L, index);
}

static bool read_tensor_by(lua_State *L, binding *b, int index, const char *function, const char *argument,
                           int64_t (*read)(mt_context *cx, const char *argument, mt_tensor *x), int64_t *number) {
  const tensor_box *box = to_box(L, b, lua_absindex(L, index), function);
  if (box == NULL) return false;
  mt_context *cx = b->cx;
  size_t scope = scope_open(cx);
  for (int attempt = 0; should_attempt(L, b, scope, attempt); attempt++)
    *number = read(cx, argument, unbox(cx, box, argument));
  if (failed(cx)) finish_call(L, b, scope, function);
  scope_close(cx, scope);
  return true;
}

bool tensor_to_number(lua_State *L, binding *b, int index, const char *function, const char *argument,
                      int64_t *number) {
  return read_tensor_by(L, b, index, function, argument, read_whole_number, number);
}

int64_t check_whole_number(lua_State *L, int index, const char *function, const char *argument) {
  int64_t number = 0;
  if (!to_whole_number(L, index, &number) &&
      !read_tensor_by(L, binding_find(L), index, function, argument, read_whole_number_now, &number))
    raise_error(L, function, "%s must be a whole number, not %s", argument, describe_value(L, index));
  return number;
}

const char *check_text(lua_State *L, int index, const char *function, const char *argument) {
  if (lua_type(L, index) != LUA_TSTRING)
    raise_error(L, function, "%s must be a string, not %s", argument, describe_value(L, index));
  size_t length = 0;
  const char *text = lua_tolstring(L, index, &length);
  if (strlen(text) != length) raise_error(L, function, "%s has a zero byte in it", argument);
  return text;
}

bool check_flag(lua_State *L, int index, const char *function, const char *argument) {
  if (!lua_isboolean(L, index))
    raise_error(L, function, "%s must be true or false, not %s", argument, describe_value(L, index));
  return lua_toboolean(L, index);
}

mt_dtype check_dtype_name(lua_State *L, binding *b, int index, const char *function, const char *argument) {
  mt_dtype dtype = MT_BOOL;
  if (parse_dtype(b->cx, argument, check_text(L, index, function, argument), &dtype) != MT_OK) {
    finish_call(L, b, scope_open(b->cx), function);
  }
  return dtype;
}

mt_device *check_device(lua_State *L, binding *b, int index, const char *function) {
  if (lua_isnoneornil(L, index)) return b->cx->cpu;
  mt_device *device = device_find(b->cx, check_text(L, index, function, "device"));
  if (device == NULL) finish_call(L, b, scope_open(b->cx), function);
  return device;
}

int64_t check_list_item(lua_State *L, binding *b, int index, const char *function, const char *argument,
                        bool may_be_name) {
  if (may_be_name && lua_type(L, index) == LUA_TSTRING) {
    const char *name = check_text(L, index, function, argument);
    size_t scope = scope_open(b->cx);
    int64_t dim = 0;
    for (int attempt = 0; should_attempt(L, b, scope, attempt); attempt++) dim = dim_named(b->cx, name);
    if (failed(b->cx)) finish_call(L, b, scope, function);
    return dim;
  }
  int64_t number = 0;
  if (!to_whole_number(L, index, &number)) {
    if (tensor_to_number(L, b, index, function, argument, &number)) return number;
    raise_error(L, function, "%s must hold whole numbers, not %s", argument, describe_value(L, index));
  }
  if (!dim_known(number)) raise_error(L, function, "%s holds a negative number that is out of range", argument);
  return number;
}

/* Walks the whole table, since a list's last items may be stored among its other keys. It gives the number of keys from
 * 1 to `length`; or -1 at any other key, which it leaves at -2. */
static lua_Integer count_items(lua_State *L, int index, lua_Integer length, const char *function) {
  lua_Integer count = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    int64_t key = 0;
    if (!to_whole_number(L, -2, &key) || key < 1 || key > length) return -1;
    if (++count % ITEMS_BETWEEN_INTERRUPTS == 0) heed_interrupt(L, binding_find(L), function);
  }
  return count;
}

bool has_stray_key(lua_State *L, int index, lua_Integer length, const char *function) {
  return count_items(L, index, length, function) < 0;
}

lua_Integer check_list(lua_State *L, int index, const char *function, const char *argument) {
  index = lua_absindex(L, index);
  lua_Integer length = (lua_Integer)lua_rawlen(L, index);
  lua_Integer count = count_items(L, index, length, function);
  if (count < 0) {
    raise_error(L, function, "%s must be a plain list, but has a key that is %s", argument, describe_value(L, -2));
  }
  /* A few dozen items can give a table any length, and callers allocate by it. */
  if (count >= length || length <= MAX_LENGTH_WITH_HOLES) return length;
  for (lua_Integer i = 1; i <= length; i++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, index, i) == LUA_TNIL)
      raise_error(L, function, "%s must be a plain list, but has a hole at %I", argument, i);
  }
  return length;
}

void check_shape(lua_State *L, binding *b, int index, const char *function, bool may_be_unknown, mt_meta *meta) {
  index = lua_absindex(L, index);
  bool is_list = lua_istable(L, index);
  if (!is_list && lua_type(L, index) != LUA_TNUMBER && !is_tensor(L, b, index)) {
    raise_error(L, function, "shape must be a list of sizes, not %s", describe_value(L, index));
  }
  lua_Integer count = is_list ? check_list(L, index, function, "shape") : 1;
  if (count > MT_MAX_DIMS) raise_error(L, function, "shape has %I dimensions, but the most is %d", count, MT_MAX_DIMS);
  meta->ndim = (int)count;
  for (int d = 0; d < meta->ndim; d++) {
    if (is_list) {
      lua_rawgeti(L, index, d + 1);
    } else {
      lua_pushvalue(L, index);
    }
    int64_t dim = is_tensor(L, b, -1) ? check_whole_number(L, -1, function, "shape")
                                      : check_list_item(L, b, -1, function, "shape", may_be_unknown);
    lua_pop(L, 1);
    meta->shape[d] = dim == -1 && may_be_unknown ? DIM_UNKNOWN : dim;
    if (dim_known(meta->shape[d]) && dim < 0)
      raise_error(L, function, "shape has the negative size %I", (lua_Integer)dim);
  }
}

void push_scalar(lua_State *L, mt_scalar value) {
  switch (value.kind) {
  case KIND_BOOL: lua_pushboolean(L, (int)value.integer); break;
  case KIND_INTEGER: lua_pushinteger(L, value.integer); break;
  case KIND_FLOAT: lua_pushnumber(L, value.re); break;
  default:
    lua_createtable(L, 2, 0);
    lua_pushnumber(L, value.re);
    lua_rawseti(L, -2, 1);
    lua_pushnumber(L, value.im);
    lua_rawseti(L, -2, 2);
  }
}

void push_element(lua_State *L, mt_dtype dtype, mt_scalar value, const char *function) {
  if (value.kind == KIND_INTEGER && !fits_a_number(value.integer, dtype == MT_UINT64)) {
    char digits[24];
    (void)snprintf(digits, sizeof digits, dtype == MT_UINT64 ? "%" PRIu64 : "%" PRId64, value.integer);
    raise_error(L, function,
                "the element %s is beyond 2^53, so this Lua's numbers cannot hold it; "
                "use astype(\"float64\") to round it, or tobytes",
                digits);
  }
  push_scalar(L, value);
}

bool to_scalar(lua_State *L, int index, mt_scalar *value) {
  int type = lua_type(L, index);
  if (type == LUA_TBOOLEAN) *value = scalar_bool(lua_toboolean(L, index));
  if (type == LUA_TNUMBER)
    *value = lua_isinteger(L, index) ? scalar_integer(lua_tointeger(L, index)) : scalar_real(lua_tonumber(L, index));
  return type == LUA_TBOOLEAN || type == LUA_TNUMBER;
}

void push_dims(lua_State *L, const mt_context *cx, int count, const int64_t *dims) {
  lua_createtable(L, count, 0);
  for (int d = 0; d < count; d++) {
    const char *symbol = dim_symbol(cx, dims[d]);
    /* A generated name means something only to the recording that made it. */
    if (symbol != NULL && (cx->recorder != NULL || !dim_is_generated(cx, dims[d]))) {
      lua_pushstring(L, symbol);
    } else {
      lua_pushinteger(L, dim_known(dims[d]) ? dims[d] : -1);
    }
    lua_rawseti(L, -2, d + 1);
  }
}
