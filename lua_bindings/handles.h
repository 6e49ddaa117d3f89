/* How a tensor is held in Lua. Only this file and handles.c know the layout of the two kinds of userdata.
 *
 * A box refers to an engine tensor, and has a finalizer. A small tensor has none, and so costs no more than a table. It
 * is what a call served by a launch cache returns, and is always in one of the states below. The engine never sees a
 * small tensor: when it must, to_box moves the tensor into a box for good. */
#ifndef MT_LUA_HANDLES_H
#define MT_LUA_HANDLES_H

#include "binding.h"

typedef enum small_state {
  SMALL_INLINE, /* its elements are inside the userdata */
  SMALL_VIEW,   /* its elements are in the storage of `box->viewed` */
  SMALL_MOVED,  /* `box` holds the tensor now */
  SMALL_FREED
} small_state;

/* A view and a moved tensor keep their box alive by their anchor. */
typedef struct small_tensor {
  small_state state;
  mt_layout_key key; /* while it is inline or a view */
  union {
    char first_element; /* the others follow it, past the end of this structure */
    struct {
      tensor_box *box;
      int64_t offset; /* of a view's first element in the storage, in bytes */
    };
  };
} small_tensor;

static inline char *inline_elements(small_tensor *small) {
  return (char *)small + offsetof(small_tensor, first_element);
}

/* Where a tensor's elements are now, whichever way it is held. */
typedef struct handle {
  mt_layout_key key;    /* 0 if the launch caches cannot take it */
  char *data;           /* if it has a key */
  const void *identity; /* the same for two values only if they are one tensor */
  mt_tensor *tensor;    /* some tensor on the storage that has the elements; NULL if they are inline, or gone */
} handle;

static inline void peek_box(tensor_box *box, handle *h) {
  mt_tensor *x = box->tensor;
  *h = (handle){.identity = x, .tensor = x};
  if (x == NULL || x->storage->tracked || x->storage->revoked) return;
  if (box->key == 0) box->key = tensor_key(x);
  h->key = box->key;
  if (h->key != 0) h->data = x->storage->data + x->offset;
}

/* A tensor's userdata. It spares asking Lua again, and is good for as long as the value stays on the stack. */
typedef struct holder {
  void *userdata; /* NULL for a value that is no tensor */
  bool is_small;
} holder;

/* It allocates nothing, and may leave a value on the stack: one for a tensor. */
__attribute__((always_inline)) static inline holder find_holder(lua_State *L, const binding *b, int index) {
  void *userdata = lua_touserdata(L, index);
  if (userdata == NULL || !lua_getmetatable(L, index)) return (holder){0};
  const void *metatable = lua_topointer(L, -1);
  bool is_small = metatable == b->small_metatable;
  return (holder){is_small || metatable == b->box_metatable ? userdata : NULL, is_small};
}

__attribute__((always_inline)) static inline void peek_holder(holder held, handle *h) {
  tensor_box *box = held.userdata;
  if (held.is_small) {
    small_tensor *small = held.userdata;
    if (small->state == SMALL_INLINE) {
      *h = (handle){.key = small->key, .data = inline_elements(small), .identity = small};
      return;
    }
    if (small->state != SMALL_MOVED) {
      /* Another finalizer can bring a view back after its box has been collected. */
      mt_tensor *base = small->state == SMALL_VIEW ? small->box->viewed : NULL;
      *h = (handle){.identity = small, .tensor = base};
      if (base == NULL || base->storage->tracked) return;
      h->key = small->key;
      h->data = base->storage->data + small->offset;
      return;
    }
    box = small->box;
  }
  peek_box(box, h);
}

/* False if the value is no tensor. It allocates nothing, and may leave a value on the stack. */
__attribute__((always_inline)) static inline bool peek_handle(lua_State *L, const binding *b, int index, handle *h) {
  holder held = find_holder(L, b, index);
  if (held.userdata != NULL) peek_holder(held, h);
  return held.userdata != NULL;
}

/* As to_box, for the tensor at `index`. */
tensor_box *box_of_holder(lua_State *L, binding *b, int index, holder held, const char *function);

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
  for (int i = 0; i < count; i++) {
    heed_interrupt_at(L, b, list->count + 1, function);
    list->boxes[list->count++] = to_box(L, b, first + i, function);
  }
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
  size_t size = offsetof(small_tensor, first_element) + bytes;
  small_tensor *small = new_anchoring_userdata(L, size > sizeof *small ? size : sizeof *small);
  small->state = SMALL_INLINE;
  small->key = key;
  __builtin_memcpy(inline_elements(small), elements, bytes);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->small_reference);
  lua_setmetatable(L, -2);
}

/* Pushes a small view, `offset` bytes from the first element of the tensor at an absolute `index`, which has a key.
 * False if that tensor can have none; it may then leave values on the stack. */
bool push_small_view(lua_State *L, binding *b, int index, holder base, mt_layout_key key, int64_t offset,
                     const char *function);
void open_handles(lua_State *L, binding *b);

#endif
