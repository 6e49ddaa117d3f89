/* Which devices there are, what they can do, and waiting for them. */
#include <string.h>

#include "binding.h"

static int devices(lua_State *L) {
  check_no_options(L, 0, "devices");
  binding *b = binding_of(L);
  mt_device_list list = {0};
  size_t scope = scope_open(b->cx);
  for (int attempt = 0; should_attempt(L, b, scope, attempt); attempt++) devices_list(b->cx, &list);
  finish_call(L, b, scope, "devices");
  lua_createtable(L, list.count, 0);
  for (int i = 0; i < list.count; i++) {
    lua_pushstring(L, list.tags[i]);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int synchronize(lua_State *L) {
  check_no_options(L, 1, "synchronize");
  binding *b = binding_of(L);
  if (lua_isnoneornil(L, 1)) {
    for (int i = 0; i < b->cx->device_count; i++) device_synchronize(b->cx, b->cx->devices[i]);
  } else {
    device_synchronize(b->cx, check_device(L, b, 1, "synchronize"));
  }
  finish_call(L, b, scope_open(b->cx), "synchronize");
  return 0;
}

/* Whether the composite `op` may call the primitive. A composite chooses its ops as it runs, so
 * `scripts/check-devices table` finds them by running its samples, and writes them to parts.def. */
static bool is_part_of(const mt_op *primitive, const mt_op *op) {
  static const char *const parts[][2] = {
#include "parts.def"
  };
  for (int i = 0; i < COUNT_OF(parts); i++) {
    if (strcmp(parts[i][0], op->id) != 0) continue;
    size_t length = strlen(primitive->id);
    for (const char *at = parts[i][1]; (at = strstr(at, primitive->id)) != NULL; at += length) {
      if (at[-1] == ' ' && at[length] == ' ') return true;
    }
  }
  return false;
}

static bool lacks_kernel(mt_context *cx, const mt_op *op, mt_device *device) {
  const mt_kernel_entry *entry = op_kernel(cx, op, device);
  return entry == NULL || entry->kernel == NULL;
}

static bool lacks_any_kernel(mt_context *cx, const mt_op *op, mt_device *device) {
  /* A device that has the kernel `round` has that function, although `decimals` needs others. */
  if (op->index == OP_round_decimals) op = &op_table[OP_round];
  if (op->infer != NULL) return lacks_kernel(cx, op, device);
  if (op->infer_fused != NULL && !lacks_kernel(cx, op, device)) return false;
  for (const mt_op *part = op_table; part < op_table + OP_COUNT; part++) {
    if (part->infer != NULL && is_part_of(part, op) && lacks_kernel(cx, part, device)) return true;
  }
  return false;
}

/* A method's name will do, as in "solve" for "linalg.solve", since that is the op's id. */
static int has_kernel(lua_State *L) {
  check_no_options(L, 2, "has_kernel");
  binding *b = binding_of(L);
  const char *name = check_text(L, 1, "has_kernel", "name");
  mt_device *device = check_device(L, b, 2, "has_kernel");
  const mt_op *op = op_find(b->cx, name);
  if (op == NULL) raise_error(L, "has_kernel", "there is no operation named \"%s\"", name);
  size_t scope = scope_open(b->cx);
  bool lacks = false;
  for (int attempt = 0; should_attempt(L, b, scope, attempt); attempt++) lacks = lacks_any_kernel(b->cx, op, device);
  finish_call(L, b, scope, "has_kernel");
  lua_pushboolean(L, device->is_meta || !lacks);
  return 1;
}

void open_devices(lua_State *L, binding *b) {
  add_functions(L, b,
                (luaL_Reg[]){{"devices", devices}, {"synchronize", synchronize}, {"has_kernel", has_kernel}, {0}});
}
