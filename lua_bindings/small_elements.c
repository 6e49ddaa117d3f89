/* Reading and filling small tensors in a loop of our own, since planning even one launch would take several times as
 * long. Anything out of the ordinary, an error included, is left to the op. */
#include <string.h>

#include "invocation.h"

#define MAX_FILLED 64

/* With a constant size, a copy is one instruction. */
static inline void copy_element(void *to, const void *from, size_t size) {
  switch (size) {
  case 4: memcpy(to, from, 4); break;
  case 8: memcpy(to, from, 8); break;
  default: memcpy(to, from, size); break;
  }
}

static char *element_at(const handle *vector, int64_t offset) {
  return vector->data + offset * key_stride(vector->key, 0) * (int64_t)mt_dtype_size(key_dtype(vector->key));
}

/* x[i]: an element or a row. */
static bool read_row(lua_State *L, binding *b, holder held, const handle *x, int64_t index) {
  if (index < 1 || index > key_size(x->key, 0)) return false;
  char *first = element_at(x, index - 1);
  if (key_ndim(x->key) > 1) return push_small_view(L, b, 1, held, key_of_row(x->key), first - x->data, "index");
  mt_dtype dtype = key_dtype(x->key);
  if (is_complex(dtype)) return false;
  push_element(L, dtype, scalar_load(dtype, first), "index");
  return true;
}

/* The offsets that a mask or int64 indices pick among `length` elements. It gives their count, or 0 to decline. */
static int64_t find_offsets(const handle *key, int64_t length, uint8_t offsets[UINT8_MAX]) {
  int64_t size = key_size(key->key, 0), count = 0;
  if (key_dtype(key->key) == MT_BOOL && size == length) {
    for (int64_t i = 0; i < size; i++) {
      offsets[count] = (uint8_t)i;
      count += *element_at(key, i) != 0;
    }
  } else if (key_dtype(key->key) == MT_INT64) {
    for (; count < size; count++) {
      int64_t index = 0;
      memcpy(&index, element_at(key, count), sizeof index);
      if (index == 0 || index > length || index < -length) return 0;
      offsets[count] = (uint8_t)(index > 0 ? index - 1 : length + index);
    }
  }
  return count;
}

/* x[key], where both are vectors. */
static bool read_selection(lua_State *L, const binding *b, const handle *x) {
  handle key;
  if (key_ndim(x->key) != 1 || !peek_handle(L, b, 2, &key) || key.key == 0 || key_ndim(key.key) != 1) return false;
  uint8_t offsets[UINT8_MAX];
  const int64_t count = find_offsets(&key, key_size(x->key, 0), offsets), stride = 1;
  size_t size = mt_dtype_size(key_dtype(x->key));
  if (count == 0 || (size_t)count * size > SMALL_RESULT_BYTES) return false;
  char picked[SMALL_RESULT_BYTES];
  for (int64_t i = 0; i < count; i++) copy_element(picked + (size_t)i * size, element_at(x, offsets[i]), size);
  push_small(L, b, layout_key(key_dtype(x->key), 1, &count, &stride), picked, (size_t)count * size);
  return true;
}

bool read_small_part(lua_State *L, binding *b) {
  int64_t index = 0;
  bool by_number = to_whole_number(L, 2, &index);
  if (!by_number && lua_type(L, 2) != LUA_TUSERDATA) return false;
  holder held = find_holder(L, b, 1);
  handle x = {0};
  if (held.userdata != NULL) peek_holder(held, &x);
  if (x.key == 0 || key_ndim(x.key) == 0) return false;
  return by_number ? read_row(L, b, held, &x, index) : read_selection(L, b, &x);
}

/* How many elements a row-major tensor has; 0 for any other. */
static int64_t contiguous_size(mt_layout_key key) {
  int64_t count = 1;
  for (int d = key_ndim(key) - 1; d >= 0; count *= key_size(key, d--)) {
    if (key_size(key, d) > 1 && key_stride(key, d) != count) return 0;
  }
  return count;
}

bool fill_small(lua_State *L, const invocation *call) {
  const mt_value *value = &call->args[1];
  if (call->b->cx->recorder != NULL || (value->kind != VALUE_INT && value->kind != VALUE_REAL)) return false;
  handle x;
  peek_holder(operand_holder(L, call, 0, 0), &x);
  int64_t count = x.key != 0 ? contiguous_size(x.key) : 0;
  if (count == 0 || count > MAX_FILLED) return false;
  if (x.tensor != NULL && (x.tensor->broadcast || x.tensor->storage->read_only)) return false;
  mt_element element;
  mt_scalar number = value->kind == VALUE_INT ? scalar_integer(value->integer) : scalar_real(value->real);
  if (!scalar_store(key_dtype(x.key), &element, number)) return false;
  if (x.tensor != NULL) note_write(x.tensor);
  size_t size = mt_dtype_size(key_dtype(x.key));
  for (int64_t i = 0; i < count; i++) copy_element(x.data + (size_t)i * size, &element, size);
  lua_pushvalue(L, call->places[0]);
  return true;
}
