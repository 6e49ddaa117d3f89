/* A tensor's elements as Lua values and as bytes. */
#include <limits.h>
#include <string.h>

#include "handles.h"
#include "invocation.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Moontensor stores elements as they lie in memory, and so needs a little-endian processor"
#endif

/* Tables for a tensor with no elements take memory that nothing has counted. */
#define MAX_EMPTY_TABLES (INT64_C(1) << 26)

static int item(lua_State *L) {
  binding *b = binding_of(L);
  if (is_interposed(L, b)) return call_outside_recording(L, b);
  if (lua_gettop(L) > 1) check_no_options(L, 1, "item");
  tensor_facts x;
  check_facts(L, b, 1, "item", &x);
  if (meta_known(&x.meta) && meta_size(b->cx, &x.meta) != 1) {
    raise_error(L, "item", "x must have one element, but has the shape %s", SHAPE_TEXT(b->cx, &x.meta));
  }
  mt_scalar value = x.data != NULL ? scalar_load(x.meta.dtype, x.data) : read_element(b->cx, x.tensor, 0);
  if (x.data == NULL) finish_call(L, b, scope_open(b->cx), "item");
  push_element(L, x.meta.dtype, value, "item");
  return 1;
}

/* Elements in row-major order, which stay as they are while Lua allocates. */
typedef struct cursor {
  binding *b;
  const mt_meta *meta;
  const char *next;
  int64_t steps;
} cursor;

static void push_level(lua_State *L, cursor *c, int depth) {
  heed_interrupt_at(L, c->b, ++c->steps, "totable");
  if (depth == c->meta->ndim) {
    push_element(L, c->meta->dtype, scalar_load(c->meta->dtype, c->next), "totable");
    c->next += mt_dtype_size(c->meta->dtype);
    return;
  }
  int64_t size = c->meta->shape[depth];
  lua_createtable(L, size < INT_MAX ? (int)size : INT_MAX, 0);
  for (int64_t i = 1; i <= size; i++) {
    push_level(L, c, depth + 1);
    lua_rawseti(L, -2, i);
  }
}

static int push_nested(lua_State *L, void *data) {
  luaL_checkstack(L, MT_MAX_DIMS + 2, NULL);
  push_level(L, data, 0);
  return 1;
}

static int push_bytes(lua_State *L, void *data) {
  const cursor *c = data;
  size_t bytes = mt_dtype_size(c->meta->dtype);
  for (int d = 0; d < c->meta->ndim; d++) bytes *= (size_t)c->meta->shape[d];
  lua_pushlstring(L, c->next, bytes);
  return 1;
}

/* A finalizer may free the tensor while Lua allocates, and a host's may take its buffer back, so the scope holds
 * elements that the engine owns. */
static mt_tensor *held_elements(mt_context *cx, const tensor_box *box) {
  mt_tensor *x = host_contiguous(cx, unbox(cx, box, "x"));
  if (!x->storage->lent) return scope_adopt(cx, tensor_retain(x));
  mt_tensor *copy = new_tensor(cx, cx->cpu, &x->meta);
  copy_elements(cx, copy, x);
  return copy;
}

static int push_elements(lua_State *L, const char *function, int (*push)(lua_State *L, void *data)) {
  binding *b = binding_of(L);
  mt_context *cx = b->cx;
  tensor_facts facts;
  check_facts(L, b, 1, function, &facts);
  if (facts.tensor == NULL) return push(L, &(cursor){b, &facts.meta, facts.data, 0});
  const tensor_box *box = to_box(L, b, 1, function);
  size_t scope = scope_open(cx);
  mt_tensor *x = held_elements(cx, box);
  if (retry_after_collecting(L, b, scope, cx->writes)) x = held_elements(cx, box);
  int count = run_guarded(L, b, scope, push, &(cursor){b, &x->meta, tensor_data(x), 0});
  finish_call(L, b, scope, function);
  return count;
}

/* A walk over a tensor's elements where they lie, into the table on top of the stack. */
typedef struct flat_walk {
  binding *b;
  const tensor_facts *x;
  bool only_checks; /* that each element fits in a Lua number */
  int64_t count;
} flat_walk;

static void walk_row(lua_State *L, flat_walk *w, const char *element, int64_t length, int64_t step) {
  mt_dtype dtype = w->x->meta.dtype;
  for (int64_t i = 0; i < length; i++, element += step) {
    heed_interrupt_at(L, w->b, ++w->count, "totable");
    if (dtype == MT_FLOAT64) {
      double value = 0;
      memcpy(&value, element, sizeof value);
      lua_pushnumber(L, value);
    } else {
      push_element(L, dtype, scalar_load(dtype, element), "totable");
    }
    if (w->only_checks) {
      lua_pop(L, 1);
    } else {
      lua_rawseti(L, -2, w->count);
    }
  }
}

static void walk_level(lua_State *L, flat_walk *w, const char *first, int depth) {
  const mt_meta *meta = &w->x->meta;
  int64_t length = meta->ndim > 0 ? meta->shape[depth] : 1;
  int64_t step = meta->ndim > 0 ? w->x->strides[depth] * (int64_t)mt_dtype_size(meta->dtype) : 0;
  if (depth >= meta->ndim - 1) {
    walk_row(L, w, first, length, step);
    return;
  }
  for (int64_t i = 0; i < length; i++) walk_level(L, w, first + i * step, depth + 1);
}

static void cut_to_length(lua_State *L, binding *b, int64_t size) {
  for (int64_t last = (int64_t)lua_rawlen(L, -1); last > size; last = (int64_t)lua_rawlen(L, -1)) {
    heed_interrupt_at(L, b, last, "totable");
    lua_pushnil(L);
    lua_rawseti(L, -2, last);
  }
}

/* Fills the table on top of the stack, and cuts it to length. For real dtypes this runs no finalizer. */
static void fill_table(lua_State *L, binding *b, const tensor_facts *x) {
  int64_t size = meta_size(b->cx, &x->meta);
  bool may_not_fit = !HAS_INTEGER_SUBTYPE && (x->meta.dtype == MT_INT64 || x->meta.dtype == MT_UINT64);
  if (size > 0 && may_not_fit) walk_level(L, &(flat_walk){b, x, true, 0}, x->data, 0);
  if (size > 0) walk_level(L, &(flat_walk){b, x, false, 0}, x->data, 0);
  cut_to_length(L, b, size);
}

static int push_flat(lua_State *L, void *data) {
  const cursor *c = data;
  tensor_facts flat = {.meta = {.dtype = c->meta->dtype, .ndim = 1}, .strides = {1}, .data = (char *)c->next};
  flat.meta.shape[0] = meta_size(c->b->cx, c->meta);
  lua_createtable(L, (int)flat.meta.shape[0], 0);
  fill_table(L, c->b, &flat);
  return 1;
}

/* Copies the list on top of the stack into the table under it, and pops the list. */
static void move_items(lua_State *L, binding *b) {
  int64_t size = (int64_t)lua_rawlen(L, -1);
  for (int64_t i = 1; i <= size; i++) {
    heed_interrupt_at(L, b, i, "totable");
    lua_rawgeti(L, -1, i);
    lua_rawseti(L, -3, i);
  }
  lua_pop(L, 1);
  cut_to_length(L, b, size);
}

/* `out` is the index of the table to refill, or 0. */
static int to_flat_table(lua_State *L, binding *b, int out) {
  tensor_facts x;
  check_facts(L, b, 1, "totable", &x);
  if (meta_known(&x.meta) && meta_size(b->cx, &x.meta) > INT_MAX)
    raise_error(L, "totable", "the shape %s has more elements than a table can hold", SHAPE_TEXT(b->cx, &x.meta));
  if (out != 0) lua_pushvalue(L, out);
  /* A complex element is a table, and making one may run a finalizer that frees the tensor. */
  if (x.data == NULL || is_complex(x.meta.dtype)) {
    push_elements(L, "totable", push_flat);
    if (out != 0) move_items(L, b);
    return 1;
  }
  if (out == 0) {
    lua_createtable(L, (int)meta_size(b->cx, &x.meta), 0);
    check_facts(L, b, 1, "totable", &x);
  }
  fill_table(L, b, &x);
  return 1;
}

static int totable(lua_State *L) {
  static const char *const names[] = {"flat", "out", NULL};
  binding *b = binding_of(L);
  if (lua_gettop(L) > 1) {
    check_argument_count(L, 2, "totable");
    check_options(L, 2, "totable", names);
    bool flat = push_option(L, 2, "flat") != LUA_TNIL && check_flag(L, -1, "totable", "flat");
    int out = push_option(L, 2, "out") != LUA_TNIL ? lua_gettop(L) : 0;
    if (out != 0 && !lua_istable(L, out))
      raise_error(L, "totable", "out must be a table, not %s", describe_value(L, out));
    if (out != 0 && !flat) raise_error(L, "totable", "out is refilled in row-major order, so it needs {flat = true}");
    if (flat) return to_flat_table(L, b, out);
  }
  tensor_facts x;
  check_facts(L, b, 1, "totable", &x);
  int64_t tables = 1;
  for (int d = 0; d < x.meta.ndim && x.meta.shape[d] > 0; d++) tables *= x.meta.shape[d];
  if (meta_empty(&x.meta) && tables > MAX_EMPTY_TABLES) {
    raise_error(L, "totable", "the shape %s would take %I empty tables", SHAPE_TEXT(b->cx, &x.meta),
                (lua_Integer)tables);
  }
  return push_elements(L, "totable", push_nested);
}

static int tobytes(lua_State *L) {
  check_no_options(L, 1, "tobytes");
  return push_elements(L, "tobytes", push_bytes);
}

static int frombytes(lua_State *L) {
  static const char *const names[] = {"dtype", "device", NULL};
  const char *function = "frombytes";
  binding *b = binding_of(L);
  check_argument_count(L, lua_istable(L, 3) ? 3 : 4, function);
  lua_settop(L, 4);
  if (lua_type(L, 1) != LUA_TSTRING) raise_error(L, function, "s must be a string, not %s", describe_value(L, 1));
  mt_meta meta = {.dtype = MT_FLOAT64};
  check_shape(L, b, 2, function, false, &meta);
  int options = lua_istable(L, 3) ? 3 : 4;
  check_options(L, options, function, names);
  if (push_option(L, options, "dtype") != LUA_TNIL) meta.dtype = check_dtype_name(L, b, -1, function, "dtype");
  if (options == 4 && !lua_isnil(L, 3)) {
    if (!lua_isnil(L, -1)) raise_error(L, function, "dtype is given twice, by position and by name");
    meta.dtype = check_dtype_name(L, b, 3, function, "dtype");
  }
  int device = push_option(L, options, "device") != LUA_TNIL ? lua_gettop(L) : 0;

  uint64_t bytes = (uint64_t)checked_bytes(b->cx, meta.dtype, meta.ndim, meta.shape);
  if (bytes != lua_rawlen(L, 1)) {
    fail(b->cx, "s has %zu bytes, but %s in the shape %s takes %llu", (size_t)lua_rawlen(L, 1), dtype_name(meta.dtype),
         SHAPE_TEXT(b->cx, &meta), (unsigned long long)bytes);
  }
  finish_call(L, b, scope_open(b->cx), function);
  tensor_box *box = push_new_tensor(L, b, &meta, function);
  set_elements(box->tensor, lua_tostring(L, 1));
  if (device == 0 && b->cx->recorder == NULL) return 1;

  /* As data for the op, so that each run of a program gets a copy of its own. */
  box->tensor->weak = true;
  invocation call;
  begin_invocation(L, b, &call, &op_table[OP_tensor], function);
  place_tensor(&call, 0, lua_gettop(L));
  if (device != 0) read_argument(L, &call, 2, device);
  return invoke(L, &call);
}

void open_elements(lua_State *L, binding *b) {
  add_direct_methods(L, b, (luaL_Reg[]){{"item", item}, {0}});
  add_methods(L, b, (luaL_Reg[]){{"totable", totable}, {"tobytes", tobytes}, {0}});
  add_functions(L, b, (luaL_Reg[]){{"frombytes", frombytes}, {0}});
}
