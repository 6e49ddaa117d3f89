#include "handles.h"

#include <string.h>

static const void *metatable_of(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index)) return NULL;
  const void *metatable = lua_topointer(L, -1);
  lua_pop(L, 1);
  return metatable;
}

bool is_tensor(lua_State *L, const binding *b, int index) {
  const void *metatable = metatable_of(L, index);
  return metatable == b->box_metatable || metatable == b->small_metatable;
}

tensor_box *push_box(lua_State *L, binding *b) {
  tensor_box *box = new_userdata(L, sizeof *box);
  box->tensor = NULL;
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->box_reference);
  lua_setmetatable(L, -2);
  return box;
}

void push_small(lua_State *L, const binding *b, mt_layout_key key, const void *elements, size_t bytes) {
  small_tensor *small = new_anchoring_userdata(L, sizeof *small + bytes);
  small->key = key;
  small->box = NULL;
  memcpy(small->elements, elements, bytes);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->small_reference);
  lua_setmetatable(L, -2);
}

static void unpack_key(mt_layout_key key, mt_meta *meta) {
  meta->dtype = key_dtype(key);
  meta->weak = false;
  meta->ndim = key_ndim(key);
  for (int d = 0; d < meta->ndim; d++) meta->shape[d] = key_size(key, d);
}

/* A finalizer may move or free the small one whenever Lua runs, so each attempt looks at it afresh. */
static void move_to_engine(lua_State *L, binding *b, int index, small_tensor *small, const char *function) {
  mt_context *cx = b->cx;
  index = lua_absindex(L, index);
  luaL_checkstack(L, 3, NULL);
  tensor_box *box = push_box(L, b);
  size_t scope = scope_open(cx);
  for (int attempt = 0; small->key != 0; attempt++) {
    mt_meta meta;
    unpack_key(small->key, &meta);
    box->tensor = tensor_new(cx, cx->cpu, meta.dtype, meta.ndim, meta.shape);
    if (box->tensor != NULL) {
      memcpy(tensor_data(box->tensor), small->elements, box->tensor->storage->bytes);
      small->key = 0;
    } else if (attempt > 0 || !retry_after_collecting(L, b, scope, cx->writes)) {
      finish_call(L, b, scope, function);
    }
  }
  if (small->box != NULL) {
    lua_pop(L, 1);
  } else {
    small->box = box;
    set_anchor(L, index);
  }
}

tensor_box *to_box(lua_State *L, binding *b, int index, const char *function) {
  const void *metatable = metatable_of(L, index);
  if (metatable == b->box_metatable) return lua_touserdata(L, index);
  if (metatable != b->small_metatable) return NULL;
  small_tensor *small = lua_touserdata(L, index);
  if (small->box == NULL) move_to_engine(L, b, index, small, function);
  return small->box;
}

tensor_box *check_box(lua_State *L, binding *b, int index, const char *function, const char *argument) {
  tensor_box *box = to_box(L, b, index, function);
  if (box == NULL) raise_error(L, function, "%s must be a tensor, not %s", argument, describe_value(L, index));
  return box;
}

mt_tensor *unbox(mt_context *cx, const tensor_box *box, const char *argument) {
  return box->tensor != NULL ? box->tensor : refuse(cx, "%s has been freed", argument);
}

void fill_box(mt_context *cx, tensor_box *box, mt_tensor *x) {
  if (!failed(cx)) box->tensor = tensor_retain(x);
}

void check_facts(lua_State *L, const binding *b, int index, const char *function, tensor_facts *facts) {
  handle h;
  int top = lua_gettop(L);
  bool found = peek_handle(L, b, index, &h);
  lua_settop(L, top);
  if (!found) raise_error(L, function, "x must be a tensor, not %s", describe_value(L, index));
  facts->tensor = h.tensor;
  if (h.small != NULL) {
    unpack_key(h.small->key, &facts->meta);
    int64_t stride = 1;
    for (int d = facts->meta.ndim - 1; d >= 0; stride *= facts->meta.shape[d--]) facts->strides[d] = stride;
    facts->data = (char *)h.small->elements;
    return;
  }
  const mt_tensor *x = h.tensor;
  if (x == NULL) raise_error(L, function, "the tensor has been freed");
  if (x->storage->revoked) raise_error(L, function, "the tensor is in a buffer that the host has taken back");
  facts->meta.dtype = x->dtype;
  facts->meta.ndim = x->ndim;
  for (int d = 0; d < x->ndim; d++) {
    facts->meta.shape[d] = x->shape[d];
    facts->strides[d] = x->strides[d];
  }
  facts->data = tensor_device(x)->host_addressable && !x->storage->awaited ? tensor_data(x) : NULL;
}

static void empty_box(tensor_box *box) {
  mt_tensor *x = box->tensor;
  box->tensor = NULL;
  tensor_release(x);
}

/* This is the finalizer too, so it must work after the binding has closed. */
static int free_tensor(lua_State *L) {
  const binding *b = lua_touserdata(L, lua_upvalueindex(1));
  const void *metatable = metatable_of(L, 1);
  if (metatable == b->box_metatable) {
    empty_box(lua_touserdata(L, 1));
  } else if (metatable == b->small_metatable) {
    small_tensor *small = lua_touserdata(L, 1);
    small->key = 0;
    if (small->box != NULL) empty_box(small->box);
  } else {
    raise_error(L, "free", "x must be a tensor, not %s", describe_value(L, 1));
  }
  return 0;
}

static int test_tensor(lua_State *L) {
  lua_pushboolean(L, is_tensor(L, binding_of(L), 1));
  return 1;
}

static int new_metatable(lua_State *L, const void **address) {
  lua_createtable(L, 0, 32);
  *address = lua_topointer(L, -1);
  lua_pushliteral(L, "tensor");
  lua_setfield(L, -2, "__name");
  /* Hidden, so that a script cannot give it to another userdata or take the finalizer away. */
  lua_pushliteral(L, "tensor");
  lua_setfield(L, -2, "__metatable");
  return luaL_ref(L, LUA_REGISTRYINDEX);
}

void open_handles(lua_State *L, binding *b) {
  b->box_reference = new_metatable(L, &b->box_metatable);
  b->small_reference = new_metatable(L, &b->small_metatable);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->box_reference);
  lua_pushlightuserdata(L, b);
  lua_pushcclosure(L, free_tensor, 1);
  lua_setfield(L, -2, "__gc");
  lua_pop(L, 1);
  add_metamethods(L, b, (luaL_Reg[]){{"__close", free_tensor}, {0}});
  add_methods(L, b, (luaL_Reg[]){{"free", free_tensor}, {0}});
  add_functions(L, b, (luaL_Reg[]){{"is_tensor", test_tensor}, {0}});
}
