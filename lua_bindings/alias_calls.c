/* Calls whose result is a view with the shape of their operand, such as x:detach(), or x:to(device) where x is on
 * that device. The call path would be most of their cost. Anything out of the ordinary, an error included, is left to
 * the op. */
#include <string.h>

#include "invocation.h"

bool may_give_alias(const mt_op *op) {
  switch (op->index) {
  case OP_asarray:
  case OP_atleast_1d:
  case OP_atleast_2d:
  case OP_detach:
  case OP_imag:
  case OP_real:
  case OP_to: return true;
  default: return false;
  }
}

static bool is_tag_of(lua_State *L, int index, const mt_device *device) {
  size_t length = 0;
  const char *tag = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &length) : "";
  return length == strlen(device->tag) && memcmp(tag, device->tag, length) == 0;
}

/* Whether the op has nothing to change in a tensor of that rank on that device. */
static bool keeps_as_it_is(lua_State *L, const mt_op *op, int ndim, const mt_device *device) {
  switch (op->index) {
  case OP_atleast_1d: return ndim >= 1;
  case OP_atleast_2d: return ndim >= 2;
  case OP_to: return is_tag_of(L, 2, device);
  default: return true;
  }
}

static bool push_engine_alias(lua_State *L, binding *b, const mt_op *op, const char *name, holder held) {
  mt_context *cx = b->cx;
  pace_collector(L, b);
  const tensor_box *base = box_of_holder(L, b, 1, held, name);
  tensor_box *box = push_box(L, b);
  /* A finalizer may have freed the tensor by now, or put it on the tape. */
  mt_tensor *x = base->tensor;
  if (x == NULL || x->storage->revoked || is_meta(x) || (op->gradient != constant && tape_may_track(x))) return false;
  /* The views among these ops read nothing of a call but its one input. */
  mt_call call;
  call.inputs = &x;
  size_t scope = scope_open(cx);
  fill_box(cx, box, op->is_view ? op->compose(cx, &call) : new_view(cx, x));
  scope_close(cx, scope);
  return !failed(cx) || leave_to_slow_path(cx);
}

static bool attempt(lua_State *L, binding *b, const mt_op *op, const char *name) {
  holder held = find_holder(L, b, 1);
  if (held.userdata == NULL) return false;
  if (op->index == OP_detach) return push_engine_alias(L, b, op, name, held);
  handle h;
  peek_holder(held, &h);
  if (op->index == OP_real || op->index == OP_imag) {
    /* The launch cache is quicker for a small tensor, and a real one has no imaginary part to view. */
    bool is_served = h.key == 0 && h.tensor != NULL && is_complex(h.tensor->dtype) && !tape_may_track(h.tensor);
    return is_served && push_engine_alias(L, b, op, name, held);
  }
  if (h.key != 0) {
    if (!keeps_as_it_is(L, op, key_ndim(h.key), b->cx->cpu)) return false;
    if (push_small_view(L, b, 1, held, h.key, 0, name)) return true;
  } else if (h.tensor == NULL || tape_may_track(h.tensor) ||
             !keeps_as_it_is(L, op, h.tensor->ndim, tensor_device(h.tensor))) {
    return false;
  }
  return push_engine_alias(L, b, op, name, held);
}

bool try_alias_call(lua_State *L, binding *b, const mt_op *op, const char *name) {
  int count = lua_gettop(L);
  if (count != (op->index == OP_to ? 2 : 1) || b->cx->recorder != NULL) return false;
  bool done = attempt(L, b, op, name);
  if (!done) lua_settop(L, count);
  return done;
}
