/* x[key], x[key] = value, get and set. A string key is a member: see fields.c. */
#include <math.h>
#include <string.h>

#include "handles.h"
#include "invocation.h"

/* Each dimension's entry, and "...". */
#define MAX_ENTRIES (MT_MAX_DIMS + 1)

typedef struct key {
  int count;
  int index_count;
  int tensor_count; /* they are on top of the stack */
  bool has_ellipsis;
  int64_t entries[MAX_ENTRIES][KEY_WIDTH];
} key;

static void add_entry(key *k, mt_index_key_kind kind, int64_t first, int64_t last, int64_t step) {
  int64_t *entry = k->entries[k->count++];
  entry[KEY_KIND] = kind;
  entry[KEY_FIRST] = first;
  entry[KEY_LAST] = last;
  entry[KEY_STEP] = step;
  k->index_count += kind == KEY_INDEX;
  k->tensor_count += kind == KEY_TENSOR;
  k->has_ellipsis |= kind == KEY_ELLIPSIS;
}

/* The lowest integers are raised, so as not to be taken for symbols. They miss any dimension all the same. */
static int64_t read_key_number(lua_State *L, binding *b, int index, const char *function, const char *argument) {
  int64_t number = 0;
  if (to_whole_number(L, index, &number)) return dim_known(number) ? number : DIM_LOWEST_KNOWN;
  if (tensor_to_number(L, b, index, function, argument, &number)) return number;
  return check_whole_number(L, index, function, argument);
}

static int64_t read_end(lua_State *L, binding *b, int range, int which, const char *function) {
  int64_t end = 0;
  if (lua_rawgeti(L, range, which) == LUA_TNUMBER && isinf(lua_tonumber(L, -1))) {
    end = lua_tonumber(L, -1) > 0 ? INT64_MAX : DIM_LOWEST_KNOWN;
  } else {
    end = read_key_number(L, b, -1, function, "a range's end");
  }
  lua_pop(L, 1);
  return end;
}

/* The commonest range, {first, last} of whole numbers, in the fewest calls of Lua. It is known to have two keys. */
static bool read_plain_range(lua_State *L, key *k, int range) {
  int64_t first = 0, last = 0;
  lua_rawgeti(L, range, 1);
  lua_rawgeti(L, range, 2);
  bool is_plain =
      to_whole_number(L, -2, &first) && to_whole_number(L, -1, &last) && dim_known(first) && dim_known(last);
  lua_settop(L, range);
  if (is_plain) add_entry(k, KEY_RANGE, first, last, 1);
  return is_plain;
}

static void read_range(lua_State *L, binding *b, key *k, int range, const char *function) {
  int keys = 0;
  for (lua_pushnil(L); keys <= 3 && lua_next(L, range); lua_pop(L, 1)) keys++;
  if (keys == 2 && read_plain_range(L, k, range)) return;
  lua_settop(L, range);
  if (keys == 0) {
    add_entry(k, KEY_ALL, 0, 0, 0);
    return;
  }
  bool has_step = push_option(L, range, "step") != LUA_TNIL;
  if (lua_rawlen(L, range) != 2 || keys != 2 + has_step) {
    raise_error(L, function,
                "a range has exactly two ends, {first, last} or {first, last, step = s}; "
                "to pick several places, index with an integer tensor");
  }
  int64_t step = has_step ? read_key_number(L, b, -1, function, "step") : 1;
  lua_pop(L, 1);
  int64_t first = read_end(L, b, range, 1, function);
  add_entry(k, KEY_RANGE, first, read_end(L, b, range, 2, function), step);
}

/* Reads the value on top of the stack, and pops it unless it is a tensor. */
static void read_entry(lua_State *L, binding *b, key *k, const char *function) {
  int type = lua_type(L, -1);
  if (type == LUA_TNUMBER) {
    add_entry(k, KEY_INDEX, read_key_number(L, b, -1, function, "an index"), 0, 0);
  } else if (type == LUA_TTABLE) {
    read_range(L, b, k, lua_gettop(L), function);
  } else if (type == LUA_TSTRING && lua_rawlen(L, -1) == 3 && strcmp(lua_tostring(L, -1), "...") == 0) {
    add_entry(k, KEY_ELLIPSIS, 0, 0, 0);
  } else if (is_tensor(L, b, -1)) {
    add_entry(k, KEY_TENSOR, 0, 0, 0);
    return;
  } else {
    raise_error(L, function, "a key holds indices, ranges, \"...\" and tensors, not %s", describe_value(L, -1));
  }
  lua_pop(L, 1);
}

static void clear_key(key *k) {
  k->count = k->index_count = k->tensor_count = 0;
  k->has_ellipsis = false;
}

static void read_key(lua_State *L, binding *b, key *k, const char *function) {
  clear_key(k);
  if (!lua_istable(L, 2)) {
    lua_pushvalue(L, 2);
    read_entry(L, b, k, function);
    return;
  }
  lua_Integer count = (lua_Integer)lua_rawlen(L, 2);
  if (has_stray_key(L, 2, count, function)) {
    raise_error(L, function,
                "a key is a list with an entry for each dimension, so a range goes inside it: "
                "x[{{first, last, step = s}}]");
  }
  if (count > MAX_ENTRIES)
    raise_error(L, function, "the key has %I entries, more than any tensor has dimensions", count);
  luaL_checkstack(L, MAX_ENTRIES + LUA_MINSTACK, NULL);
  for (lua_Integer i = 1; i <= count; i++) {
    lua_rawgeti(L, 2, i);
    read_entry(L, b, k, function);
  }
}

/* The arguments of get and set, from 2 on. */
static void read_indices(lua_State *L, binding *b, key *k, int count, const tensor_facts *x, const char *function) {
  if (count != x->meta.ndim) {
    raise_error(L, function, "needs an index for each of the tensor's %d dimensions, but has %d", x->meta.ndim,
                count < 0 ? 0 : count);
  }
  clear_key(k);
  for (int i = 0; i < count; i++) add_entry(k, KEY_INDEX, read_key_number(L, b, 2 + i, function, "an index"), 0, 0);
}

static bool names_one_element(const key *k, int ndim) {
  return k->index_count == ndim && k->count == ndim + k->has_ellipsis && (ndim > 0 || !k->has_ellipsis);
}

/* The element's offset from the first, for a key that names one. False if an index is out of range. */
static bool locate(const key *k, const tensor_facts *x, int64_t *offset) {
  *offset = 0;
  for (int i = 0, axis = 0; i < k->count; i++) {
    if (k->entries[i][KEY_KIND] != KEY_INDEX) continue;
    int64_t index = k->entries[i][KEY_FIRST];
    int64_t size = x->meta.shape[axis];
    if (index == 0 || !dim_known(size) || index > size || index < -size) return false;
    *offset += (index > 0 ? index - 1 : size + index) * x->strides[axis++];
  }
  return true;
}

static bool needs_the_op(const mt_context *cx, const tensor_facts *x) {
  if (cx->recorder != NULL) return true;
  return x->tensor != NULL &&
         (is_meta(x->tensor) || (cx->grad_enabled && tape_may_track(x->tensor) && tape_requires_grad(x->tensor)));
}

/* The tensor is the op's first parameter, and the key and its tensors are the last. */
static void begin_keyed(lua_State *L, binding *b, invocation *call, const key *k, const mt_op *op,
                        const char *function) {
  int first_tensor = lua_gettop(L) - k->tensor_count + 1;
  begin_invocation(L, b, call, op, function);
  int key_parameter = call->signature->count - (k->tensor_count > 0 ? 2 : 1);
  place_tensor(call, 0, 1);
  call->args[key_parameter] = value_ints(k->count * KEY_WIDTH, &k->entries[0][0]);
  if (k->tensor_count > 0) read_spread_tensors(L, call, key_parameter + 1, first_tensor, k->tensor_count);
}

static int read_keyed(lua_State *L, binding *b, const key *k, const char *function) {
  mt_context *cx = b->cx;
  tensor_facts x;
  check_facts(L, b, 1, function, &x);
  bool one_element = names_one_element(k, x.meta.ndim);
  int64_t offset = 0;
  if (one_element && !is_complex(x.meta.dtype) && !needs_the_op(cx, &x) && locate(k, &x, &offset)) {
    mt_dtype dtype = x.meta.dtype;
    mt_scalar value = x.data != NULL ? scalar_load(dtype, x.data + offset * (int64_t)mt_dtype_size(dtype))
                                     : read_element(cx, x.tensor, offset);
    if (x.data == NULL) finish_call(L, b, scope_open(cx), function);
    push_element(L, dtype, value, function);
    return 1;
  }
  if (one_element && x.meta.dtype == MT_BOOL && needs_the_op(cx, &x)) {
    raise_error(L, function,
                "an element of a bool tensor has no value on meta or in a program, and a tensor in its "
                "place would always be true; take a range of one instead");
  }
  invocation call;
  mt_op_index op = k->tensor_count > 0 ? OP_select : OP_index;
  begin_keyed(L, b, &call, k, &op_table[one_element ? OP_element : op], function);
  return invoke(L, &call);
}

static bool store_directly(lua_State *L, const binding *b, const key *k, int value_index, const tensor_facts *x) {
  mt_scalar value;
  int64_t offset = 0;
  if (x->data == NULL || b->cx->recorder != NULL || !names_one_element(k, x->meta.ndim)) return false;
  if (x->tensor != NULL && (tape_may_track(x->tensor) || x->tensor->broadcast || x->tensor->storage->read_only))
    return false;
  if (!to_scalar(L, value_index, &value) || !locate(k, x, &offset)) return false;
  if (!scalar_store(x->meta.dtype, x->data + offset * (int64_t)mt_dtype_size(x->meta.dtype), value)) return false;
  if (x->tensor != NULL) note_write(x->tensor);
  return true;
}

static void write_keyed(lua_State *L, binding *b, const key *k, int value_index, const char *function) {
  tensor_facts x;
  check_facts(L, b, 1, function, &x);
  if (store_directly(L, b, k, value_index, &x)) return;
  invocation call;
  begin_keyed(L, b, &call, k, &op_table[k->tensor_count > 0 ? OP_assign_selected : OP_assign], function);
  if (lua_istable(L, value_index)) check_data_box(L, b, value_index, function, "value", x.meta.dtype);
  read_argument(L, &call, 1, value_index);
  call.out_index[0] = 1;
  invoke(L, &call);
}

/* Whether the C function behind a for loop, as ipairs's is, does the indexing. */
static bool called_by_an_iterator(lua_State *L) {
  lua_Debug caller;
  if (!lua_getstack(L, 1, &caller) || !lua_getinfo(L, "nS", &caller)) return false;
  return strcmp(caller.what, "C") == 0 && strcmp(caller.namewhat, "for iterator") == 0;
}

static bool is_just_past_the_end(lua_State *L, binding *b, const key *k) {
  if (lua_type(L, 2) != LUA_TNUMBER) return false;
  tensor_facts x;
  check_facts(L, b, 1, "index", &x);
  if (x.meta.ndim == 0) return false;
  if (dim_known(x.meta.shape[0])) return k->entries[0][KEY_FIRST] - 1 == x.meta.shape[0];
  if (called_by_an_iterator(L))
    raise_error(L, "ipairs", "the first dimension of the shape %s is not known", SHAPE_TEXT(b->cx, &x.meta));
  return false;
}

int read_by_key(lua_State *L, binding *b) {
  lua_settop(L, 2);
  key k;
  read_key(L, b, &k, "index");
  return is_just_past_the_end(L, b, &k) ? 0 : read_keyed(L, b, &k, "index");
}

void write_by_key(lua_State *L, binding *b) {
  key k;
  read_key(L, b, &k, "assignment");
  write_keyed(L, b, &k, 3, "assignment");
}

static int get(lua_State *L) {
  binding *b = binding_of(L);
  if (is_interposed(L, b)) return call_outside_recording(L, b);
  tensor_facts x;
  key k;
  check_facts(L, b, 1, "get", &x);
  read_indices(L, b, &k, lua_gettop(L) - 1, &x, "get");
  return read_keyed(L, b, &k, "get");
}

static int set(lua_State *L) {
  binding *b = binding_of(L);
  if (is_interposed(L, b)) return call_outside_recording(L, b);
  tensor_facts x;
  key k;
  check_facts(L, b, 1, "set", &x);
  int value_index = lua_gettop(L);
  read_indices(L, b, &k, value_index - 2, &x, "set");
  write_keyed(L, b, &k, value_index, "set");
  lua_settop(L, 1);
  return 1;
}

static int64_t count_rows(lua_State *L, binding *b) {
  tensor_facts x;
  check_facts(L, b, 1, "ipairs", &x);
  if (x.meta.ndim == 0) raise_error(L, "ipairs", "a tensor of shape {} has no first dimension");
  if (!dim_known(x.meta.shape[0]))
    raise_error(L, "ipairs", "the first dimension of the shape %s is not known", SHAPE_TEXT(b->cx, &x.meta));
  return x.meta.shape[0];
}

/* next_row(x, i) gives i + 1 and x[i + 1]. */
static int next_row(lua_State *L) {
  binding *b = binding_of(L);
  if (is_interposed(L, b)) return call_outside_recording(L, b);
  int64_t previous = check_whole_number(L, 2, "ipairs", "the index");
  if (previous >= count_rows(L, b)) return 0;
  lua_settop(L, 1);
  lua_pushinteger(L, previous + 1);
  if (b->cx->recorder != NULL || !read_small_part(L, b)) read_by_key(L, b);
  lua_pushinteger(L, previous + 1);
  lua_insert(L, -2);
  return 2;
}

/* Before 5.3, Lua's own ipairs does not index a userdata. */
static int iterate_rows(lua_State *L) {
  binding *b = binding_of(L);
  check_argument_count(L, 1, "ipairs");
  count_rows(L, b);
  lua_pushlightuserdata(L, b);
  lua_pushcclosure(L, next_row, 1);
  lua_pushvalue(L, 1);
  lua_pushinteger(L, 0);
  return 3;
}

void open_indexing(lua_State *L, binding *b) {
  add_direct_methods(L, b, (luaL_Reg[]){{"get", get}, {"set", set}, {0}});
  add_methods(L, b, (luaL_Reg[]){{"ipairs", iterate_rows}, {0}});
  add_metamethods(L, b, (luaL_Reg[]){{"__ipairs", iterate_rows}, {0}});
}
