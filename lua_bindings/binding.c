/* What every other file of the binding stands on: finding a state's binding, registering functions, telling a tensor
 * from other values, and raising errors. */
#include "binding.h"

#include "library.h"
#include "spelling.h"

/* How far up the stack to look for the script that made a call. */
#define LEVELS_SEARCHED 64

/* Its address is the binding's key in the registry. */
static const char registry_key = 0;

binding *binding_find(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &registry_key);
  binding *b = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return b;
}

void binding_register(lua_State *L) { lua_rawsetp(L, LUA_REGISTRYINDEX, &registry_key); }

binding *binding_of(lua_State *L) {
  binding *b = lua_touserdata(L, lua_upvalueindex(1));
  if (b->cx == NULL) raise_error(L, "moontensor", "the Lua state is closing");
  follow_coroutine(L, b);
  return b;
}

static int call_unless_interposed(lua_State *L) {
  binding *b = lua_touserdata(L, lua_upvalueindex(1));
  if (b->cx != NULL && is_interposed(L, b)) return call_outside_recording(L, b);
  return lua_tocfunction(L, lua_upvalueindex(3))(L);
}

/* Each function gets the binding and the tensors' members as upvalues. */
static void set_closures(lua_State *L, binding *b, const luaL_Reg *functions, bool direct) {
  for (; functions->name != NULL; functions++) {
    lua_pushlightuserdata(L, b);
    lua_rawgeti(L, LUA_REGISTRYINDEX, b->members_reference);
    if (direct) {
      lua_pushcclosure(L, functions->func, 2);
    } else {
      lua_pushcfunction(L, functions->func);
      lua_pushcclosure(L, call_unless_interposed, 3);
    }
    lua_setfield(L, -2, functions->name);
  }
}

void set_functions_of(lua_State *L, binding *b, const luaL_Reg *functions) { set_closures(L, b, functions, false); }

static void add_to(lua_State *L, binding *b, int reference, const luaL_Reg *functions, bool direct) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, reference);
  set_closures(L, b, functions, direct);
  lua_pop(L, 1);
}

/* Lua 5.1 compares two values only if they have the very same metamethod, so both metatables get one closure. */
static void add_to_metatables(lua_State *L, binding *b, const luaL_Reg *metamethods, bool direct) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->small_reference);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->box_reference);
  set_closures(L, b, metamethods, direct);
  for (; metamethods->name != NULL; metamethods++) {
    lua_getfield(L, -1, metamethods->name);
    lua_setfield(L, -3, metamethods->name);
  }
  lua_pop(L, 2);
}

void add_functions(lua_State *L, binding *b, const luaL_Reg *functions) {
  add_to(L, b, b->module_reference, functions, false);
}
void add_methods(lua_State *L, binding *b, const luaL_Reg *methods) {
  add_to(L, b, b->members_reference, methods, false);
}
void add_direct_methods(lua_State *L, binding *b, const luaL_Reg *methods) {
  add_to(L, b, b->members_reference, methods, true);
}
void add_metamethods(lua_State *L, binding *b, const luaL_Reg *metamethods) {
  add_to_metatables(L, b, metamethods, false);
}
void add_direct_metamethods(lua_State *L, binding *b, const luaL_Reg *metamethods) {
  add_to_metatables(L, b, metamethods, true);
}

void add_fields(lua_State *L, binding *b, const tensor_field *fields) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->members_reference);
  for (; fields->name != NULL; fields++) {
    lua_pushlightuserdata(L, (void *)fields);
    lua_setfield(L, -2, fields->name);
  }
  lua_pop(L, 1);
}

const void *metatable_of(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index)) return NULL;
  const void *metatable = lua_topointer(L, -1);
  lua_pop(L, 1);
  return metatable;
}

bool is_tensor(lua_State *L, const binding *b, int index) {
  const void *metatable = metatable_of(L, index);
  return metatable == b->box_metatable || metatable == b->small_metatable;
}

static bool get_frame(lua_State *L, int level, lua_Debug *frame) {
  return lua_getstack(L, level, frame) && lua_getinfo(L, "Sl", frame);
}

/* An error in the library, or in moontensor.models, is put down to the script that called it. */
static bool is_library_frame(const lua_Debug *frame) {
  static const char models[] = "=moontensor.models";
  if (strncmp(frame->source, models, sizeof models - 1) == 0) return true;
  return frame->source[0] == '=' && is_library_module(frame->source + 1);
}

bool find_script_frame(lua_State *L, lua_Debug *frame) {
  for (int level = 0; level < LEVELS_SEARCHED && get_frame(L, level, frame); level++) {
    if (frame->currentline > 0 && !is_library_frame(frame)) return true;
  }
  return false;
}

void push_position(lua_State *L) {
  lua_Debug frame;
  if (!get_frame(L, 1, &frame) || !is_library_frame(&frame)) {
    luaL_where(L, 1);
  } else if (find_script_frame(L, &frame)) {
    lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
  } else {
    lua_pushliteral(L, "");
  }
}

_Noreturn void raise_error(lua_State *L, const char *function, const char *format, ...) {
  luaL_checkstack(L, 5, NULL);
  push_position(L);
  lua_pushfstring(L, "%s: ", function);
  va_list arguments;
  va_start(arguments, format);
  lua_pushvfstring(L, format, arguments);
  va_end(arguments);
  lua_concat(L, 3);
  lua_error(L);
  __builtin_unreachable();
}

const char *describe_value(lua_State *L, int index) {
  luaL_checkstack(L, 3, NULL);
  const binding *b = NULL;
  switch (lua_type(L, index)) {
  case LUA_TNONE:
  case LUA_TNIL: return lua_pushliteral(L, "nil");
  case LUA_TBOOLEAN: return lua_pushstring(L, lua_toboolean(L, index) ? "true" : "false");
  case LUA_TNUMBER:
    if (lua_isinteger(L, index)) return lua_pushfstring(L, "the number %I", lua_tointeger(L, index));
    return lua_pushfstring(L, "the number %f", lua_tonumber(L, index));
  case LUA_TSTRING:
    if (lua_rawlen(L, index) > MAX_NAME_LENGTH) return lua_pushliteral(L, "a string");
    return lua_pushfstring(L, "the string \"%s\"", lua_tostring(L, index));
  default:
    b = binding_find(L);
    return lua_pushfstring(L, "a %s", b != NULL && is_tensor(L, b, index) ? "tensor" : luaL_typename(L, index));
  }
}

void check_callable(lua_State *L, int index, const char *function) {
  if (lua_isfunction(L, index)) return;
  if (!luaL_getmetafield(L, index, "__call"))
    raise_error(L, function, "fn must be a function, not %s", describe_value(L, index));
  lua_pop(L, 1);
}

void check_argument_count(lua_State *L, int most, const char *function) {
  int count = lua_gettop(L);
  while (count > most && lua_isnil(L, count)) count--;
  if (count <= most) return;
  if (most == 0) raise_error(L, function, "takes no arguments, but has %d", count);
  raise_error(L, function, "takes at most %d argument%s, not %d", most, most == 1 ? "" : "s", count);
}
