#include "handles.h"

#include <string.h>

/* A small view keeps its base's memory until the collector runs, even if that is freed, so the base must be small. */
#define MOST_VIEWED_BYTES 4096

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
  *box = (tensor_box){0};
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->box_reference);
  lua_setmetatable(L, -2);
  return box;
}

bool push_small_view(lua_State *L, binding *b, int index, mt_layout_key key, int64_t offset) {
  small_tensor *view = new_anchoring_userdata(L, sizeof *view + sizeof(int64_t));
  int top = lua_gettop(L);
  handle base;
  if (peek_handle(L, b, index, &base) && base.small != NULL && base.tensor == NULL) {
    to_box(L, b, index, "index");
    peek_handle(L, b, index, &base);
  }
  mt_tensor *x = base.tensor;
  if (base.key == 0 || x->broadcast || x->detached || x->storage->lent || x->storage->bytes > MOST_VIEWED_BYTES)
    return false;
  bool base_is_box = lua_topointer(L, -1) == b->box_metatable;
  lua_settop(L, top);
  if (base_is_box) {
    lua_pushvalue(L, index);
  } else {
    push_anchor(L, index);
  }
  view->key = key;
  view->box = lua_touserdata(L, -1);
  view->elements[0] = base.data - x->storage->data + offset;
  if (view->box->viewed == NULL) view->box->viewed = tensor_retain(x);
  set_anchor(L, top);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->small_reference);
  lua_setmetatable(L, top);
  return true;
}

static void unpack_key(mt_layout_key key, mt_meta *meta, int64_t *strides) {
  meta->dtype = key_dtype(key);
  meta->weak = false;
  meta->ndim = key_ndim(key);
  for (int d = 0; d < meta->ndim; d++) {
    meta->shape[d] = key_size(key, d);
    strides[d] = key_stride(key, d);
  }
}

/* A view becomes what it would have been if the engine had made it at the time. */
static mt_tensor *engine_tensor_for(mt_context *cx, const small_tensor *small) {
  mt_meta meta;
  int64_t strides[KEY_DIMS];
  unpack_key(small->key, &meta, strides);
  const mt_tensor *base = small->box != NULL ? small->box->viewed : NULL;
  mt_tensor *x = base != NULL ? tensor_on(cx, base->storage, meta.dtype, meta.ndim, meta.shape)
                              : tensor_new(cx, cx->cpu, meta.dtype, meta.ndim, meta.shape);
  if (x == NULL) return NULL;
  for (int d = 0; d < meta.ndim; d++) x->strides[d] = strides[d];
  if (base != NULL) {
    x->offset = small->elements[0];
  } else {
    memcpy(tensor_data(x), small->elements, x->storage->bytes);
  }
  return x;
}

/* A finalizer may move or free the small one whenever Lua runs, so each attempt looks at it afresh. */
static void move_to_engine(lua_State *L, binding *b, int index, small_tensor *small, const char *function) {
  mt_context *cx = b->cx;
  index = lua_absindex(L, index);
  luaL_checkstack(L, 3, NULL);
  tensor_box *box = push_box(L, b);
  size_t scope = scope_open(cx);
  for (int attempt = 0; small->key != 0; attempt++) {
    bool orphaned = small->box != NULL && small->box->viewed == NULL;
    box->tensor = orphaned ? NULL : engine_tensor_for(cx, small);
    if (!failed(cx)) {
      small->key = 0;
      small->box = NULL;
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
  if (small->key != 0 || small->box == NULL) move_to_engine(L, b, index, small, function);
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

void check_facts(lua_State *L, binding *b, int index, const char *function, tensor_facts *facts) {
  handle h;
  if (!peek_handle(L, b, index, &h)) raise_error(L, function, "x must be a tensor, not %s", describe_value(L, index));
  lua_pop(L, 1);
  if (h.small != NULL && h.key == 0) h = (handle){.tensor = to_box(L, b, index, function)->tensor};
  if (is_freed(&h)) raise_error(L, function, "the tensor has been freed");
  const mt_tensor *x = h.tensor;
  facts->tensor = h.tensor;
  if (h.small != NULL) {
    unpack_key(h.key, &facts->meta, facts->strides);
    facts->data = x != NULL && x->storage->awaited ? NULL : h.data;
    return;
  }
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

/* This and free_tensor must work after the binding has closed. */
static int collect_box(lua_State *L) {
  const binding *b = lua_touserdata(L, lua_upvalueindex(1));
  if (metatable_of(L, 1) != b->box_metatable) return 0;
  tensor_box *box = lua_touserdata(L, 1);
  mt_tensor *viewed = box->viewed;
  box->viewed = NULL;
  tensor_release(viewed);
  empty_box(box);
  return 0;
}

static int free_tensor(lua_State *L) {
  const binding *b = lua_touserdata(L, lua_upvalueindex(1));
  const void *metatable = metatable_of(L, 1);
  if (metatable == b->box_metatable) {
    empty_box(lua_touserdata(L, 1));
  } else if (metatable == b->small_metatable) {
    small_tensor *small = lua_touserdata(L, 1);
    if (small->key != 0) small->box = NULL;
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
  lua_pushcclosure(L, collect_box, 1);
  lua_setfield(L, -2, "__gc");
  lua_pop(L, 1);
  add_metamethods(L, b, (luaL_Reg[]){{"__close", free_tensor}, {0}});
  add_methods(L, b, (luaL_Reg[]){{"free", free_tensor}, {0}});
  add_functions(L, b, (luaL_Reg[]){{"is_tensor", test_tensor}, {0}});
}
