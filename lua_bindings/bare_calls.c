/* Bare calls, made from the launch cache (graph/launch_cache.h). Anything out of the ordinary, an error included,
 * leaves it to the slow path. For a small result the kernel runs before Lua allocates, so no finalizer can free an
 * operand midway. */
#include <math.h>
#include <string.h>

#include "handles.h"
#include "invocation.h"

/* Whether the table at `index` is {out = tensor} and no more. */
static bool peek_out(lua_State *L, const binding *b, int index, handle *out) {
  lua_pushnil(L);
  if (!lua_next(L, index) || string_identity(L, -2) != b->out_name) return false;
  int key = lua_gettop(L) - 1;
  if (!peek_handle(L, b, key + 1, out)) return false;
  lua_settop(L, key);
  return !lua_next(L, index);
}

static bool store_number(lua_State *L, int index, mt_layout_key key, mt_dtype dtype, mt_element *element) {
  if (dtype == MT_FLOAT64) {
    element->parts[0] = lua_tonumber(L, index);
    return true;
  }
  mt_scalar value = key == KEY_OF_FLOAT ? scalar_real(lua_tonumber(L, index)) : scalar_integer(integer_at(L, index));
  /* Whether a number beyond the range stands for itself, for a uint64's bits or for infinity depends on the op. */
  bool in_every_range = key == KEY_OF_FLOAT ? fabs(value.re) <= INT8_MAX : (uint64_t)value.integer <= INT8_MAX;
  return (in_every_range || scalar_in_range(dtype, value)) && scalar_store(dtype, element, value);
}

static bool write_out(const handle *out, const cached_call *cached, const void *result) {
  if (out->key != cached->result_key) return false;
  if (out->tensor != NULL) {
    if (out->tensor->broadcast || out->tensor->storage->read_only) return false;
    note_write(out->tensor);
  }
  memcpy(out->data, result, cached->result_bytes);
  return true;
}

/* Where Lua has no integer subtype: see whole_numbers.c. */
static void key_whole_numbers(lua_State *L, mt_context *cx, const mt_op *op, mt_layout_key *keys, int count) {
  if (!bare_call_has_integers(cx, op, keys, count)) return;
  for (int i = 0; i < count; i++) {
    if (keys[i] == KEY_OF_FLOAT && is_whole(lua_tonumber(L, i + 1))) keys[i] = KEY_OF_INTEGER;
  }
}

/* A bare call's operands. A number has no holder. */
typedef struct bare_operands {
  int count;
  mt_layout_key keys[BARE_OPERANDS];
  holder holders[BARE_OPERANDS];
} bare_operands;

/* Gives a key to a handle that lacks one only because of the tape. A small view must first become the engine's. */
static inline bool key_despite_tape(holder held, handle *h) {
  mt_tensor *x = h->tensor;
  if (x == NULL || h->identity != x || !x->storage->tracked || x->storage->revoked) return false;
  tensor_box *box = held.is_small ? ((small_tensor *)held.userdata)->box : held.userdata;
  if (box->key == 0) box->key = key_apart_from_tape(x);
  if (box->key == 0) return false;
  h->key = box->key;
  h->data = x->storage->data + x->offset;
  return true;
}

/* For a result that the tape records, or that is too large for a small tensor. Its box comes first, and that may run
 * finalizers, so the operands and the cache are looked at again. */
__attribute__((noinline)) static bool attempt_in_box(lua_State *L, binding *b, const mt_op *op, const char *name,
                                                     const bare_operands *o, bool records) {
  mt_context *cx = b->cx;
  pace_collector(L, b);
  for (int i = 0; i < o->count && records; i++) {
    if (o->holders[i].is_small) box_of_holder(L, b, i + 1, o->holders[i], name);
  }
  tensor_box *box = push_box(L, b);
  if (L != b->coroutine) switch_coroutine(L, b);
  const cached_call *cached = find_bare_call(cx, op, o->keys);
  if (cached == NULL || (records && !cx->grad_enabled)) return false;

  mt_array *arrays = cached->prepared->arrays;
  mt_element numbers[BARE_OPERANDS];
  mt_value operands[BARE_OPERANDS];
  for (int i = 0; i < o->count; i++) {
    if (o->keys[i] <= KEY_OF_FLOAT) {
      if (!store_number(L, i + 1, o->keys[i], arrays[i].dtype, &numbers[i])) return false;
      arrays[i].data = &numbers[i];
      operands[i] = o->keys[i] == KEY_OF_FLOAT ? value_real(lua_tonumber(L, i + 1)) : value_int(integer_at(L, i + 1));
      continue;
    }
    handle h;
    peek_holder(o->holders[i], &h);
    bool may_be_tracked = records || !cx->grad_enabled || op->gradient == constant;
    if (h.key == 0 && !(may_be_tracked && key_despite_tape(o->holders[i], &h))) return false;
    arrays[i].data = h.data;
    operands[i] = value_tensor(h.tensor);
  }
  size_t scope = scope_open(cx);
  box->key = cached->result_key;
  fill_box(cx, box, run_bare_call(cx, cached, records ? operands : NULL));
  if (failed(cx)) {
    scope_close(cx, scope);
    return leave_to_slow_path(cx);
  }
  finish_paced_call(L, b, scope, name);
  return true;
}

static bool only_nils(lua_State *L, int first, int last) {
  while (first <= last && lua_isnil(L, first)) first++;
  return first > last;
}

__attribute__((always_inline)) static inline bool attempt(lua_State *L, binding *b, const mt_op *op, const char *name,
                                                          bool in_place, int count) {
  mt_context *cx = b->cx;
  mt_layout_key keys[BARE_OPERANDS] = {0};
  holder holders[BARE_OPERANDS] = {0};
  void *data[BARE_OPERANDS] = {0};
  handle out = {0};
  int options = 0;
  bool has_number = false, has_integers = false, is_tracked = false;
#pragma GCC unroll 2
  for (int i = 0; i < count; i++) {
    holder held = find_holder(L, b, i + 1);
    if (held.userdata != NULL) {
      handle h;
      peek_holder(held, &h);
      is_tracked |= h.key == 0;
      if (i == BARE_OPERANDS || (h.key == 0 && !key_despite_tape(held, &h))) return false;
      holders[i] = held;
      keys[i] = h.key;
      data[i] = h.data;
      has_integers |= dtype_in(key_dtype(h.key), MT_INTEGERS);
      if (i == 0 && in_place) out = h;
      continue;
    }
    int type = lua_type(L, i + 1);
    if (i < BARE_OPERANDS && type == LUA_TNUMBER) {
      keys[i] = lua_isinteger(L, i + 1) ? KEY_OF_INTEGER : KEY_OF_FLOAT;
      has_number = true;
    } else if (i > 0 && i == count - 1 && !in_place && (op->flags & OP_OUT) && type == LUA_TTABLE &&
               peek_out(L, b, count, &out)) {
      options = count--;
    } else if (i > 0 && type == LUA_TNIL && only_nils(L, i + 2, count)) {
      count = i;
    } else {
      return false;
    }
  }
  if (has_number && has_integers && !HAS_INTEGER_SUBTYPE) key_whole_numbers(L, cx, op, keys, count);
  const cached_call *cached = find_bare_call(cx, op, keys);
  if (cached == NULL) return false;

  bool writes = in_place || options != 0;
  if (is_tracked || cached->result_bytes > SMALL_RESULT_BYTES) {
    follow_coroutine(L, b);
    bool records = is_tracked && cx->grad_enabled && (writes || op->gradient != constant);
    if (records || cached->result_bytes > SMALL_RESULT_BYTES) {
      bare_operands o = {count, {keys[0], keys[1], keys[2]}, {holders[0], holders[1], holders[2]}};
      return !writes && !(op->flags & OP_TRUTH) && attempt_in_box(L, b, op, name, &o, records);
    }
  }

  mt_prepared *prepared = cached->prepared;
  mt_element numbers[BARE_OPERANDS];
#pragma GCC unroll 2
  for (int i = 0; i < count; i++) {
    if (keys[i] <= KEY_OF_FLOAT) {
      if (!store_number(L, i + 1, keys[i], prepared->arrays[i].dtype, &numbers[i])) return false;
      data[i] = &numbers[i];
    }
    prepared->arrays[i].data = data[i];
  }
  _Alignas(64) unsigned char result[SMALL_RESULT_BYTES];
  prepared->arrays[count].data = result;
  if (launch_kernel(prepared->kernel, &prepared->launch) != MT_OK) return leave_to_slow_path(cx);

  if (writes) {
    if (!write_out(&out, cached, result)) return false;
    if (in_place) {
      lua_pushvalue(L, 1);
    } else {
      lua_pushnil(L);
      lua_next(L, options);
    }
  } else if (op->flags & OP_TRUTH) {
    lua_pushboolean(L, result[0]);
  } else {
    push_small(L, b, cached->result_key, result, cached->result_bytes);
  }
  return true;
}

bool try_bare_call(lua_State *L, binding *b, const mt_op *op, const char *name, bool in_place) {
  int count = lua_gettop(L);
  if (count == 0 || count > BARE_OPERANDS + 1 || b->cx->recorder != NULL) return false;
  /* With the commonest counts as constants, the compiler keeps the operands in registers. */
  bool done = count == 2   ? attempt(L, b, op, name, in_place, 2)
              : count == 1 ? attempt(L, b, op, name, in_place, 1)
                           : attempt(L, b, op, name, in_place, count);
  if (!done) lua_settop(L, count);
  return done;
}
