/* A tensor in Lua is one of two userdata. A box refers to an engine tensor, and has a finalizer. A small one is the
 * result of a shortcut: its elements are inside it and it has no finalizer, so it costs what a table does. The engine
 * never sees a small one: when it must, the elements move to an engine tensor, whose box the small one then anchors. */
#ifndef MT_LUA_HANDLES_H
#define MT_LUA_HANDLES_H

#include "binding.h"
#include "ops/shortcut.h"

typedef struct small_tensor {
  mt_layout_key key; /* 0 once it has moved or been freed */
  tensor_box *box;   /* where it has moved to */
  int64_t elements[];
} small_tensor;

/* Where a tensor's elements are now. At most one of the two is set, and neither if it was freed. */
typedef struct handle {
  small_tensor *small;
  mt_tensor *tensor;
} handle;

/* False if the value is no tensor. It allocates nothing, and may leave a value on the stack. */
static inline bool peek_handle(lua_State *L, const binding *b, int index, handle *h) {
  void *userdata = lua_touserdata(L, index);
  if (userdata == NULL || !lua_getmetatable(L, index)) return false;
  const void *metatable = lua_topointer(L, -1);
  const tensor_box *box = userdata;
  if (metatable == b->small_metatable) {
    small_tensor *small = userdata;
    *h = (handle){.small = small->key != 0 ? small : NULL};
    box = small->box;
  } else if (metatable == b->box_metatable) {
    *h = (handle){0};
  } else {
    return false;
  }
  if (box != NULL) h->tensor = box->tensor;
  return true;
}

/* For reading a tensor's shape or elements without moving a small one. It raises for what is no tensor, or freed. */
typedef struct tensor_facts {
  mt_meta meta;
  int64_t strides[MT_MAX_DIMS];
  char *data;        /* NULL unless the elements can be read here and now */
  mt_tensor *tensor; /* NULL for a small one */
} tensor_facts;
/* `data` and `tensor` are good until Lua next allocates. */
void check_facts(lua_State *L, const binding *b, int index, const char *function, tensor_facts *facts);

void push_small(lua_State *L, const binding *b, mt_layout_key key, const void *elements, size_t bytes);
void open_handles(lua_State *L, binding *b);

#endif
