#include "handles.h"

#include <string.h>

/* A small view keeps its base's memory until the collector runs, even if that is freed, so the base must be small. */
#define MAX_VIEWED_BYTES 4096

tensor_box *push_box(lua_State *L, binding *b) {
  tensor_box *box = new_userdata(L, sizeof *box);
  *box = (tensor_box){0};
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->box_reference);
  lua_setmetatable(L, -2);
  return box;
}

/* Pushes an anchor that keeps the box at an absolute `index` alive. Where anchors are tables, the box has one table for
 * all its views, so that a view costs one allocation on every Lua. */
static void push_anchor_for_box(lua_State *L, int index, tensor_box *box) {
  if (ANCHORS_ANY_VALUE) {
    lua_pushvalue(L, index);
    return;
  }
  if (!box->anchors_itself) {
    lua_pushvalue(L, index);
    make_anchor(L);
    set_anchor(L, index);
    box->anchors_itself = true;
  }
  push_anchor(L, index);
}

static bool may_have_small_views(const mt_tensor *x) {
  return !x->broadcast && !x->detached && !x->storage->lent && x->storage->bytes <= MAX_VIEWED_BYTES;
}

bool push_small_view(lua_State *L, binding *b, int index, holder base, mt_layout_key key, int64_t offset,
                     const char *function) {
  /* All that allocates comes first, since a finalizer may move or free the base. */
  small_tensor *view = new_anchoring_userdata(L, sizeof *view);
  tensor_box *box = base.userdata;
  if (base.is_small) {
    const small_tensor *small = base.userdata;
    if (small->state == SMALL_INLINE) box_of_holder(L, b, index, base, function);
    if (small->state == SMALL_FREED) return false;
    box = small->box;
    push_anchor(L, index);
  } else {
    push_anchor_for_box(L, index, box);
  }
  handle h;
  peek_holder(base, &h);
  if (h.key == 0 || !may_have_small_views(h.tensor)) return false;
  if (box->viewed == NULL) box->viewed = tensor_retain(h.tensor);
  *view =
      (small_tensor){.state = SMALL_VIEW, .key = key, .box = box, .offset = h.data - h.tensor->storage->data + offset};
  set_anchor(L, -2);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->small_reference);
  lua_setmetatable(L, -2);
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
static mt_tensor *engine_tensor_for(mt_context *cx, small_tensor *small) {
  mt_meta meta;
  int64_t strides[KEY_DIMS];
  unpack_key(small->key, &meta, strides);
  const mt_tensor *base = small->state == SMALL_VIEW ? small->box->viewed : NULL;
  mt_tensor *x = base != NULL ? tensor_on(cx, base->storage, meta.dtype, meta.ndim, meta.shape)
                              : tensor_new(cx, cx->cpu, meta.dtype, meta.ndim, meta.shape);
  if (x == NULL) return NULL;
  for (int d = 0; d < meta.ndim; d++) x->strides[d] = strides[d];
  if (base != NULL) {
    x->offset = small->offset;
  } else {
    memcpy(tensor_data(x), inline_elements(small), (size_t)x->storage->bytes);
  }
  return x;
}

static bool has_elements(const small_tensor *small) {
  return small->state == SMALL_INLINE || (small->state == SMALL_VIEW && small->box->viewed != NULL);
}

/* A tensor without elements gets an empty box. A finalizer may move or free it whenever Lua runs, so each attempt looks
 * at its state afresh. */
static void move_to_engine(lua_State *L, binding *b, int index, small_tensor *small, const char *function) {
  mt_context *cx = b->cx;
  index = lua_absindex(L, index);
  luaL_checkstack(L, 3, NULL);
  tensor_box *box = push_box(L, b);
  make_anchor(L);
  size_t scope = scope_open(cx);
  for (int attempt = 0; box->tensor == NULL && has_elements(small); attempt++) {
    box->tensor = engine_tensor_for(cx, small);
    if (failed(cx) && (attempt > 0 || !retry_after_collecting(L, b, scope, cx->writes)))
      finish_call(L, b, scope, function);
  }
  if (small->state == SMALL_MOVED) {
    lua_pop(L, 1);
    return;
  }
  small->state = SMALL_MOVED;
  small->box = box;
  set_anchor(L, index);
}

tensor_box *box_of_holder(lua_State *L, binding *b, int index, holder held, const char *function) {
  if (!held.is_small) return held.userdata;
  small_tensor *small = held.userdata;
  if (small->state != SMALL_MOVED) move_to_engine(L, b, index, small, function);
  return small->box;
}

tensor_box *to_box(lua_State *L, binding *b, int index, const char *function) {
  const void *metatable = metatable_of(L, index);
  if (metatable != b->box_metatable && metatable != b->small_metatable) return NULL;
  return box_of_holder(L, b, index, (holder){lua_touserdata(L, index), metatable == b->small_metatable}, function);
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

tensor_box *push_new_tensor(lua_State *L, binding *b, const mt_meta *meta, const char *function) {
  mt_context *cx = b->cx;
  tensor_box *box = push_box(L, b);
  size_t scope = scope_open(cx);
  for (int attempt = 0; box->tensor == NULL; attempt++) {
    box->tensor = tensor_new(cx, cx->cpu, meta->dtype, meta->ndim, meta->shape);
    if (failed(cx) && (attempt > 0 || !retry_after_collecting(L, b, scope, cx->writes)))
      finish_call(L, b, scope, function);
  }
  return box;
}

typedef struct result_list {
  binding *b;
  mt_results results;
  bool as_list;
} result_list;

#define SHORT_LIST 1024

static int box_results(lua_State *L, void *data) {
  const result_list *list = data;
  mt_context *cx = list->b->cx;
  if (list->as_list) {
    lua_createtable(L, list->results.count, 0);
  } else {
    luaL_checkstack(L, list->results.count + 1, "too many results");
  }
  for (int i = 0; i < list->results.count; i++) {
    /* The caller raises the error. Only a long list stops for it, so that a call that has written still returns. */
    if (i >= SHORT_LIST && poll_interrupt(cx) != MT_OK) return 0;
    tensor_box *box = push_box(L, list->b);
    fill_box(cx, box, result_at(cx, list->results, i));
    if (list->as_list) lua_rawseti(L, -2, i + 1);
  }
  return list->as_list ? 1 : list->results.count;
}

int push_results(lua_State *L, binding *b, size_t scope, mt_results results, bool as_list) {
  return run_guarded(L, b, scope, box_results, &(result_list){b, results, as_list});
}

/* A box's identity is its tensor. */
static bool is_small(const handle *h) { return h->identity != h->tensor; }

void check_facts(lua_State *L, binding *b, int index, const char *function, tensor_facts *facts) {
  handle h;
  if (!peek_handle(L, b, index, &h)) raise_error(L, function, "x must be a tensor, not %s", describe_value(L, index));
  lua_pop(L, 1);
  /* A view whose base has joined a graph must become the engine's, which knows whether it requires a gradient. So
   * must a tensor whose value is not to be read, since it is the engine that refuses. */
  bool is_hidden = b->cx->recorder != NULL && b->cx->recorder->hides_all_values;
  if (is_small(&h) && (h.key == 0 ? h.tensor != NULL : is_hidden)) peek_box(to_box(L, b, index, function), &h);
  if (h.key == 0 && h.tensor == NULL) raise_error(L, function, "the tensor has been freed");
  const mt_tensor *x = h.tensor;
  facts->tensor = h.tensor;
  if (is_small(&h)) {
    unpack_key(h.key, &facts->meta, facts->strides);
    facts->data = x != NULL && value_is_hidden(b->cx, x) ? NULL : h.data;
    return;
  }
  if (x->storage->revoked) raise_error(L, function, "the tensor is in a buffer that the host has taken back");
  facts->meta.dtype = x->dtype;
  facts->meta.ndim = x->ndim;
  for (int d = 0; d < x->ndim; d++) {
    facts->meta.shape[d] = x->shape[d];
    facts->strides[d] = x->strides[d];
  }
  facts->data = tensor_device(x)->host_addressable && !value_is_hidden(b->cx, x) ? tensor_data(x) : NULL;
}

static void empty_box(tensor_box *box) {
  mt_tensor *x = box->tensor;
  box->tensor = NULL;
  tensor_release(x);
}

/* This and free_tensor must work after the binding has closed. */
static int collect_box(lua_State *L) {
  binding *b = lua_touserdata(L, lua_upvalueindex(1));
  holder held = find_holder(L, b, 1);
  if (held.userdata == NULL || held.is_small) return 0;
  tensor_box *box = held.userdata;
  mt_tensor *viewed = box->viewed;
  box->viewed = NULL;
  tensor_release(viewed);
  empty_box(box);
  if (b->finished_loans != NULL) forget_finished_loans(L, b);
  return 0;
}

static int free_tensor(lua_State *L) {
  binding *b = lua_touserdata(L, lua_upvalueindex(1));
  const void *metatable = metatable_of(L, 1);
  if (metatable == b->box_metatable) {
    empty_box(lua_touserdata(L, 1));
  } else if (metatable == b->small_metatable) {
    small_tensor *small = lua_touserdata(L, 1);
    if (small->state == SMALL_MOVED) {
      empty_box(small->box);
    } else {
      small->state = SMALL_FREED;
    }
  } else {
    raise_error(L, "free", "x must be a tensor, not %s", describe_value(L, 1));
  }
  if (b->finished_loans != NULL) forget_finished_loans(L, b);
  return 0;
}

/* Unlike __close, which Lua gives a second argument. */
static int free_method(lua_State *L) {
  check_argument_count(L, 1, "free");
  return free_tensor(L);
}

static int test_tensor(lua_State *L) {
  check_argument_count(L, 1, "is_tensor");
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
  add_direct_metamethods(L, b, (luaL_Reg[]){{"__close", free_tensor}, {0}});
  add_direct_methods(L, b, (luaL_Reg[]){{"free", free_method}, {0}});
  add_functions(L, b, (luaL_Reg[]){{"is_tensor", test_tensor}, {0}});
}
