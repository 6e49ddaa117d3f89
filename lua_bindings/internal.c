/* moontensor.internal: what our own Lua and specs need from C, such as the op table. Users may not rely on it. */
#include "binding.h"
#include "spelling.h"

static void set_text(lua_State *L, const char *name, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, name);
}

static void set_flag(lua_State *L, const char *name, bool value) {
  if (!value) return;
  lua_pushboolean(L, true);
  lua_setfield(L, -2, name);
}

/* Those that decide how Lua calls it. */
static void set_flags(lua_State *L, const mt_op *op) {
  lua_newtable(L);
  set_flag(L, "internal", op->flags & OP_INTERNAL);
  set_flag(L, "out", op->flags & OP_OUT);
  set_flag(L, "in_place", op->flags & OP_IN_PLACE);
  set_flag(L, "mutates", op->flags & OP_MUTATES);
  set_flag(L, "truth", op->flags & OP_TRUTH);
  set_flag(L, "list", op->flags & OP_LIST);
  set_flag(L, "several", op->flags & OP_SEVERAL);
  set_flag(L, "creates", op->flags & OP_CREATES);
  lua_setfield(L, -2, "flags");
}

static void set_names(lua_State *L, const mt_op *op) {
  lua_newtable(L);
  size_t length = 0;
  const char *name = (op->flags & OP_INTERNAL) ? NULL : op_next_name(op, NULL, &length);
  for (int i = 1; name != NULL; name = op_next_name(op, name, &length)) {
    lua_pushlstring(L, name, length);
    lua_rawseti(L, -2, i++);
  }
  lua_setfield(L, -2, "names");
}

static void set_parameters(lua_State *L, binding *b, const mt_op *op) {
  const mt_signature *signature = op_signature(b->cx, op);
  finish_call(L, b, scope_open(b->cx), op->id);
  lua_newtable(L);
  for (int i = 0; i < signature->count; i++) {
    const mt_parameter *parameter = &signature->parameters[i];
    lua_newtable(L);
    set_text(L, "name", parameter->name);
    set_text(L, "type", parameter->type_text);
    set_text(L, "default", parameter->default_text);
    set_flag(L, "optional", parameter->optional);
    set_flag(L, "named_only", i >= signature->positional_count);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "parameters");
}

/* A list of {id, names, kind, fused, flags, parameters, second_out}. */
static int ops(lua_State *L) {
  binding *b = binding_of(L);
  lua_createtable(L, OP_COUNT, 0);
  for (const mt_op *op = op_table; op < op_table + OP_COUNT; op++) {
    lua_newtable(L);
    set_text(L, "id", op->id);
    set_text(L, "kind", op->is_view ? "view" : (op->infer != NULL ? "primitive" : "composite"));
    set_flag(L, "fused", op->infer_fused != NULL);
    set_text(L, "second_out", op->second_out);
    set_names(L, op);
    set_flags(L, op);
    set_parameters(L, b, op);
    lua_rawseti(L, -2, op->index + 1);
  }
  return 1;
}

/* A table from each member's name to "method" or "field". */
static int members(lua_State *L) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, binding_of(L)->members_reference);
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, -3); lua_pop(L, 1)) {
    lua_pushstring(L, lua_isfunction(L, -1) ? "method" : "field");
    lua_setfield(L, -4, lua_tostring(L, -3));
  }
  return 1;
}

static int instruction_set(lua_State *L) {
  lua_pushstring(L, cpu_instruction_set(binding_of(L)->cx->cpu->state));
  return 1;
}

/* The ids of the ops whose kernels have been wanted on a device since the last call. A fused kernel that the device
 * lacks was not needed, and is left out. */
static int kernels_wanted(lua_State *L) {
  mt_device *device = check_device(L, binding_of(L), 1, "kernels_wanted");
  lua_newtable(L);
  for (int i = 0, count = 0; i < OP_COUNT && (size_t)i < device->kernel_capacity; i++) {
    if (!device->kernels[i].looked_up) continue;
    device->kernels[i].looked_up = false;
    if (op_table[i].infer_fused != NULL && device->kernels[i].kernel == NULL) continue;
    lua_pushstring(L, op_table[i].id);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

/* use_fused_kernels(enabled). It does not affect the launches that are already cached. */
static int use_fused_kernels(lua_State *L) {
  binding_of(L)->cx->definitions_only = !lua_toboolean(L, 1);
  return 0;
}

/* slip_between(typed, name): the edits between them, or nil if they are too many for a slip. */
static int count_edits(lua_State *L) {
  int edits = slip_between(luaL_checkstring(L, 1), luaL_checkstring(L, 2));
  lua_pushinteger(L, edits);
  return edits != NO_SLIP;
}

/* our_function(theirs): our name for another library's function, or nil. */
static int translate(lua_State *L) {
  lua_pushstring(L, our_function(luaL_checkstring(L, 1)));
  return 1;
}

/* translations(): the lines of foreign_names.def. */
static int list_translations(lua_State *L) {
  lua_newtable(L);
  for (const translation *line = translations; line->ours != NULL; line++) {
    lua_createtable(L, 0, 3);
    lua_pushstring(L, line->ours);
    lua_setfield(L, -2, "ours");
    lua_pushstring(L, line->theirs);
    lua_setfield(L, -2, "theirs");
    lua_pushboolean(L, line->is_option);
    lua_setfield(L, -2, "is_option");
    lua_rawseti(L, -2, (int)(line - translations) + 1);
  }
  return 1;
}

static int is_recording(lua_State *L) {
  lua_pushboolean(L, binding_of(L)->cx->recorder != NULL);
  return 1;
}

/* unrecorded(fn, ...) computes now, even while a program is being recorded. `fn` must use no recorded tensor. */
static int unrecorded(lua_State *L) {
  binding *b = binding_of(L);
  luaL_checktype(L, 1, LUA_TFUNCTION);
  if (b->cx->recorder != NULL) return call_unrecorded(L, b);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

/* heed_interrupt(name), for a loop in Lua whose ops are too small to look for an interrupt. */
static int check_interrupt(lua_State *L) {
  heed_interrupt(L, binding_of(L), luaL_checkstring(L, 1));
  return 0;
}

int open_internal(lua_State *L) {
  lua_newtable(L);
  lua_pushlightuserdata(L, binding_of(L));
  luaL_setfuncs(L,
                (luaL_Reg[]){{"ops", ops},
                             {"members", members},
                             {"instruction_set", instruction_set},
                             {"kernels_wanted", kernels_wanted},
                             {"use_fused_kernels", use_fused_kernels},
                             {"slip_between", count_edits},
                             {"our_function", translate},
                             {"translations", list_translations},
                             {"is_recording", is_recording},
                             {"unrecorded", unrecorded},
                             {"heed_interrupt", check_interrupt},
                             {0}},
                1);
  return 1;
}
