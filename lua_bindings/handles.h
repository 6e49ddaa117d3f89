/* A tensor in Lua is one of two userdata. A box refers to an engine tensor, and has a finalizer. A small one has none,
 * and so costs what a table does: it is the result of a shortcut or a repeat, with its elements inside it, or a view of
 * a small tensor's box, which it anchors. The engine never sees a small one. When it must, that becomes an engine
 * tensor for good, whose box it then anchors. */
#ifndef MT_LUA_HANDLES_H
#define MT_LUA_HANDLES_H

#include "binding.h"
#include "ops/shortcut.h"

typedef struct small_tensor {
  mt_layout_key key;  /* 0 once it has moved or been freed */
  tensor_box *box;    /* where it has moved to; or, while it has a key, what it is a view of */
  int64_t elements[]; /* a view has its offset in the storage here */
} small_tensor;

/* Where a tensor's elements are now. */
typedef struct handle {
  mt_layout_key key;   /* 0 if a shortcut cannot take it */
  char *data;          /* if it has a key */
  small_tensor *small; /* unless it has moved */
  mt_tensor *tensor;   /* on the storage that has the elements; NULL for a small one's own */
} handle;

static inline bool is_freed(const handle *h) { return h->small == NULL && h->tensor == NULL; }

/* False if the value is no tensor. It allocates nothing, and may leave a value on the stack. */
__attribute__((always_inline)) static inline bool peek_handle(lua_State *L, const binding *b, int index, handle *h) {
  void *userdata = lua_touserdata(L, index);
  if (userdata == NULL || !lua_getmetatable(L, index)) return false;
  const void *metatable = lua_topointer(L, -1);
  tensor_box *box = userdata;
  *h = (handle){0};
  if (metatable == b->small_metatable) {
    small_tensor *small = userdata;
    box = small->box;
    if (small->key != 0 && box == NULL) {
      *h = (handle){.key = small->key, .data = (char *)small->elements, .small = small};
    } else if (small->key != 0 && box->viewed != NULL) {
      const mt_storage *storage = box->viewed->storage;
      *h = (handle){storage->tracked ? 0 : small->key, storage->data + small->elements[0], small, box->viewed};
    }
    if (small->key != 0 || box == NULL) return true;
  } else if (metatable != b->box_metatable) {
    return false;
  }
  mt_tensor *x = box->tensor;
  h->tensor = x;
  if (x == NULL || x->storage->tracked || x->storage->revoked) return true;
  if (box->key == 0) box->key = tensor_key(x);
  h->key = box->key;
  if (h->key != 0) h->data = x->storage->data + x->offset;
  return true;
}

#define FEW_BOXES 8

/* The boxes of several values on the stack, with room for their tensors. It must not be copied. */
typedef struct box_list {
  int count;
  tensor_box **boxes; /* NULL for a value that is no tensor */
  mt_tensor **tensors;
  void *few[2 * FEW_BOXES];
} box_list;

/* Makes an empty list. It pushes a userdata if `capacity` is more than a few. */
static inline void box_list_begin(lua_State *L, box_list *list, int capacity) {
  void **room = capacity <= FEW_BOXES ? list->few : new_userdata(L, 2 * (size_t)capacity * sizeof(void *));
  list->count = 0;
  list->boxes = (tensor_box **)room;
  list->tensors = (mt_tensor **)(room + capacity);
}

/* Adds `count` values, from an absolute `first` on. */
static inline void box_list_add(lua_State *L, binding *b, box_list *list, int first, int count, const char *function) {
  for (int i = 0; i < count; i++) list->boxes[list->count++] = to_box(L, b, first + i, function);
}

/* The tensors of `count` of the boxes, from `first` on. */
static inline mt_tensor **unbox_list(mt_context *cx, const box_list *list, int first, int count, const char *argument) {
  for (int i = first; i < first + count; i++) {
    list->tensors[i] = list->boxes[i] != NULL ? unbox(cx, list->boxes[i], argument) : NULL;
  }
  return list->tensors + first;
}

/* For reading a tensor's shape or elements without moving a small one. It raises for what is no tensor, or freed. */
typedef struct tensor_facts {
  mt_meta meta;
  int64_t strides[MT_MAX_DIMS];
  char *data;        /* NULL unless the elements can be read here and now */
  mt_tensor *tensor; /* as in a handle */
} tensor_facts;
/* `data` and `tensor` are good until Lua next allocates. */
void check_facts(lua_State *L, binding *b, int index, const char *function, tensor_facts *facts);

static inline void push_small(lua_State *L, const binding *b, mt_layout_key key, const void *elements, size_t bytes) {
  small_tensor *small = new_anchoring_userdata(L, sizeof *small + bytes);
  small->key = key;
  small->box = NULL;
  __builtin_memcpy(small->elements, elements, bytes);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->small_reference);
  lua_setmetatable(L, -2);
}

/* Pushes a small view, `offset` bytes from the first element of the tensor at an absolute `index`, which has a key.
 * False if that tensor can have none; it may then leave values on the stack. */
bool push_small_view(lua_State *L, binding *b, int index, mt_layout_key key, int64_t offset);
void open_handles(lua_State *L, binding *b);

#endif
