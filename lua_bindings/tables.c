/* Nested tables and numbers as tensors. */
#include <stdio.h>
#include <string.h>

#include "invocation.h"

/* A table may hold one row many times over, so a shape with no elements can still take for ever to walk. */
#define MAX_EMPTY_ROWS (INT64_C(1) << 26)

typedef struct reader {
  lua_State *L;
  binding *b;
  const char *function, *argument;
  bool has_dtype; /* else elements are int64 until the first float, and float64 from then on */
  bool all_booleans;
  mt_meta meta;
  char *data;
  int64_t count;
  int64_t place[MT_MAX_DIMS + 1];
} reader;

static mt_text place_text(const reader *r, int depth) {
  mt_text result;
  size_t length = (size_t)snprintf(result.text, 40, "%.39s", r->argument);
  for (int d = 0; d < depth && length + 24 < sizeof result.text; d++) {
    length += (size_t)snprintf(result.text + length, sizeof result.text - length, "[%lld]", (long long)r->place[d]);
  }
  return result;
}

static _Noreturn void refuse_depth(const reader *r, int depth) {
  raise_error(r->L, r->function, "%s is nested more than %d deep, or holds itself", place_text(r, depth).text,
              MT_MAX_DIMS);
}

/* The value on top of the stack is not what the shape has at `depth`. */
static _Noreturn void refuse_item(const reader *r, int depth, int top_depth) {
  lua_State *L = r->L;
  mt_text place = place_text(r, top_depth + depth);
  int type = lua_type(L, -1);
  const char *found =
      type == LUA_TTABLE ? lua_pushfstring(L, "a table of %I", (lua_Integer)lua_rawlen(L, -1)) : describe_value(L, -1);
  if (type != LUA_TTABLE && type != LUA_TNUMBER && type != LUA_TBOOLEAN) {
    raise_error(L, r->function, "%s is %s, but a tensor holds only numbers and booleans", place.text, found);
  }
  const char *expected =
      depth < r->meta.ndim ? lua_pushfstring(L, "a table of %I", (lua_Integer)r->meta.shape[depth]) : "a number";
  raise_error(L, r->function, "%s is ragged: %s is %s, where the first is %s", r->argument, place.text, found,
              expected);
}

static void store(reader *r, mt_scalar value, int depth) {
  if (!r->has_dtype && value.kind == KIND_FLOAT && r->meta.dtype == MT_INT64) {
    for (int64_t i = 0; i < r->count; i++)
      scalar_store(MT_FLOAT64, r->data + 8 * i, scalar_load(MT_INT64, r->data + 8 * i));
    r->meta.dtype = MT_FLOAT64;
  }
  r->all_booleans &= value.kind == KIND_BOOL;
  char *element = r->data + (size_t)r->count++ * mt_dtype_size(r->meta.dtype);
  if (r->meta.dtype == MT_FLOAT64 && value.kind == KIND_FLOAT) {
    memcpy(element, &value.re, sizeof value.re);
  } else if (!scalar_store(r->meta.dtype, element, value)) {
    fail_to_hold(r->b->cx, r->meta.dtype, value);
    prefix_error(r->b->cx, "%s", place_text(r, depth).text);
    finish_call(r->L, r->b, scope_open(r->b->cx), r->function);
  }
}

/* Reads the table on top of the stack in one walk over its keys, if that meets just the numbers at 1 to `length`, in
 * order. So the usual row is checked for other keys at no extra cost. If not, it gives false, and has read nothing. */
static bool read_row_in_order(reader *r, int64_t length, int depth) {
  lua_State *L = r->L;
  int table = lua_gettop(L);
  int64_t first = r->count;
  int64_t i = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_settop(L, table + 1)) {
    if (i == length || !is_integer_key(L, table + 1, i + 1) || lua_type(L, table + 2) != LUA_TNUMBER) {
      i = -1;
      break;
    }
    heed_interrupt_at(L, r->b, ++i, r->function);
    r->place[depth] = i;
    if (r->meta.dtype == MT_FLOAT64) {
      double value = lua_tonumber(L, table + 2);
      memcpy(r->data + 8 * r->count++, &value, sizeof value);
      r->all_booleans = false;
    } else {
      bool is_integer = lua_isinteger(L, table + 2);
      store(r, is_integer ? scalar_integer(integer_at(L, table + 2)) : scalar_real(lua_tonumber(L, table + 2)),
            depth + 1);
    }
  }
  lua_settop(L, table);
  if (i != length) r->count = first;
  return i == length;
}

/* Reads the value on top of the stack, and allocates nothing unless it raises. False if it meets a tensor. */
static bool read_level(reader *r, int depth, int top_depth) {
  lua_State *L = r->L;
  mt_scalar value;
  if (depth == r->meta.ndim && to_scalar(L, -1, &value)) {
    store(r, value, top_depth + depth);
    return true;
  }
  if (is_tensor(L, r->b, -1)) return false;
  if (depth == r->meta.ndim || !lua_istable(L, -1) || (int64_t)lua_rawlen(L, -1) != r->meta.shape[depth]) {
    refuse_item(r, depth, top_depth);
  }
  /* A table that holds the same rows many times over is small to make, and can take days to walk. */
  heed_interrupt(L, r->b, r->function);
  if (depth == r->meta.ndim - 1 && read_row_in_order(r, r->meta.shape[depth], top_depth + depth)) return true;
  int table = lua_gettop(L);
  if (has_stray_key(L, table, r->meta.shape[depth], r->function))
    check_list(L, table, r->function, place_text(r, top_depth + depth).text);
  for (int64_t i = 1; i <= r->meta.shape[depth]; i++) {
    heed_interrupt_at(L, r->b, i, r->function);
    r->place[top_depth + depth] = i;
    lua_rawgeti(L, table, i);
    if (!read_level(r, depth + 1, top_depth)) return false;
    lua_pop(L, 1);
  }
  return true;
}

/* The shape, by the first item at each depth. False if that leads to a tensor. */
static bool measure(reader *r, int index, int depth) {
  lua_State *L = r->L;
  int top = lua_gettop(L);
  r->meta.ndim = 0;
  for (lua_pushvalue(L, index); lua_istable(L, -1); lua_rawgeti(L, -1, 1)) {
    if (depth + r->meta.ndim == MT_MAX_DIMS) refuse_depth(r, MT_MAX_DIMS);
    r->place[depth + r->meta.ndim] = 1;
    r->meta.shape[r->meta.ndim++] = (int64_t)(lua_rawlen(L, -1) & INT64_MAX);
  }
  bool plain = !is_tensor(L, r->b, -1);
  lua_settop(L, top);
  return plain;
}

/* Pushes a weak tensor, or nothing if the table holds tensors. */
static bool read_plain(reader *r, int index, int depth, mt_dtype dtype) {
  lua_State *L = r->L;
  if (!measure(r, index, depth)) return false;
  bool empty = meta_empty(&r->meta);
  r->meta.dtype = r->has_dtype ? dtype : (empty ? MT_FLOAT64 : MT_INT64);
  mt_tensor *x = push_new_tensor(L, r->b, &r->meta, r->function)->tensor;
  int top = lua_gettop(L);
  if (empty && dims_product(r->b->cx, r->meta.ndim - 1, r->meta.shape) > MAX_EMPTY_ROWS) {
    raise_error(L, r->function, "%s has too many empty rows; use zeros", r->argument);
  }
  r->data = tensor_data(x);
  r->count = 0;
  r->all_booleans = !empty && !r->has_dtype;
  lua_pushvalue(L, index);
  bool plain = read_level(r, 0, depth);
  lua_settop(L, plain ? top : top - 1);
  for (int64_t i = 0; i < r->count && r->all_booleans; i++)
    r->data[i] = (char)scalar_load(MT_INT64, r->data + 8 * i).integer;
  x->dtype = r->all_booleans ? MT_BOOL : r->meta.dtype;
  x->weak = true;
  return plain;
}

static void read_any(reader *r, int index, int depth, mt_dtype dtype);

/* Numbers that are stacked with tensors take their dtype, so it must be no narrower than the one asked for. */
static void widen_tensors(reader *r, int items, lua_Integer count, mt_dtype dtype) {
  lua_State *L = r->L;
  for (lua_Integer i = 1; i <= count; i++, lua_settop(L, items)) {
    heed_interrupt_at(L, r->b, i, r->function);
    lua_rawgeti(L, items, i);
    const mt_tensor *item = to_box(L, r->b, -1, r->function)->tensor;
    if (item == NULL || item->dtype == dtype || dtype_kind(item->dtype) > dtype_kind(dtype)) continue;
    invocation call;
    begin_invocation(L, r->b, &call, &op_table[OP_astype], r->function);
    place_tensor(&call, 0, items + 1);
    call.args[1] = value_dtype(dtype);
    invoke(L, &call);
    lua_rawseti(L, items, i);
  }
}

/* A table that holds tensors is stacked level by level, by the op, so that gradients flow back to them. */
static void read_mixed(reader *r, int index, int depth, mt_dtype dtype) {
  lua_State *L = r->L;
  if (depth == MT_MAX_DIMS) refuse_depth(r, depth);
  lua_Integer count = check_list(L, index, r->function, place_text(r, depth).text);
  lua_newtable(L);
  int items = lua_gettop(L);
  mt_meta first = {0};
  bool has_numbers = false;
  for (lua_Integer i = 1; i <= count; i++) {
    heed_interrupt(L, r->b, r->function);
    r->place[depth] = i;
    lua_rawgeti(L, index, i);
    if (!is_tensor(L, r->b, -1)) read_any(r, items + 1, depth + 1, dtype);
    const mt_tensor *item = to_box(L, r->b, -1, r->function)->tensor;
    if (item == NULL) raise_error(L, r->function, "%s has been freed", place_text(r, depth + 1).text);
    if (i == 1) first = item->meta;
    has_numbers |= item->weak;
    if (!shapes_match(r->b->cx, &first, &item->meta)) {
      raise_error(L, r->function, "%s is ragged: %s has the shape %s, where the first has %s", r->argument,
                  place_text(r, depth + 1).text, SHAPE_TEXT(r->b->cx, item), SHAPE_TEXT(r->b->cx, &first));
    }
    lua_rawseti(L, items, i);
    lua_settop(L, items);
  }
  if (r->has_dtype && has_numbers) widen_tensors(r, items, count, dtype);
  invocation call;
  begin_invocation(L, r->b, &call, &op_table[OP_stack], r->function);
  place_tensor_list(L, &call, 0, items, (int)count);
  call.has_plain_data = has_numbers;
  invoke(L, &call);
  lua_replace(L, items);
  lua_settop(L, items);
}

static void read_any(reader *r, int index, int depth, mt_dtype dtype) {
  luaL_checkstack(r->L, 2 * MT_MAX_DIMS, "a table is nested too deep");
  if (!read_plain(r, index, depth, dtype)) read_mixed(r, index, depth, dtype);
}

static tensor_box *read_operand(reader *r, int index, mt_dtype dtype) {
  lua_State *L = r->L;
  tensor_box *box = to_box(L, r->b, index, r->function);
  if (box != NULL) return box;
  if (!lua_istable(L, index) && !lua_isboolean(L, index) && lua_type(L, index) != LUA_TNUMBER) {
    raise_error(L, r->function, "%s must be a tensor, a number or a table of numbers, not %s", r->argument,
                describe_value(L, index));
  }
  index = lua_absindex(L, index);
  read_any(r, index, 0, dtype);
  lua_replace(L, index);
  return lua_touserdata(L, index);
}

tensor_box *check_operand_box(lua_State *L, binding *b, int index, const char *function, const char *argument) {
  return read_operand(&(reader){.L = L, .b = b, .function = function, .argument = argument}, index, MT_INT64);
}

tensor_box *check_data_box(lua_State *L, binding *b, int index, const char *function, const char *argument,
                           mt_dtype dtype) {
  return read_operand(&(reader){.L = L, .b = b, .function = function, .argument = argument, .has_dtype = true}, index,
                      dtype);
}
