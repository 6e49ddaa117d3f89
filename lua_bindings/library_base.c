/* The functions of Lua's base library that our library uses. Lua cannot give us its own without giving them to the
 * script as well. These ignore metamethods. .luacheckrc lists them too. */
#include "library.h"

static int base_type(lua_State *L) {
  lua_pushstring(L, luaL_typename(L, 1));
  return 1;
}

static int next_field(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 2);
  return lua_next(L, 1) ? 2 : 0;
}

static int begin_loop(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushvalue(L, 1);
  return 2;
}

static int next_item(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_Integer index = lua_tointeger(L, 2) + 1;
  lua_pushinteger(L, index);
  return lua_rawgeti(L, 1, index) == LUA_TNIL ? 0 : 2;
}

/* Unlike Lua's, it takes no negative index. */
static int base_select(lua_State *L) {
  int count = lua_gettop(L) - 1;
  if (lua_type(L, 1) == LUA_TSTRING) {
    lua_pushinteger(L, count);
    return 1;
  }
  lua_Integer first = luaL_checkinteger(L, 1);
  luaL_argcheck(L, first >= 1, 1, "index out of range");
  return first > count ? 0 : count - (int)first + 1;
}

/* Unlike Lua's, it ignores `__metatable`. */
static int base_getmetatable(lua_State *L) {
  if (!lua_getmetatable(L, 1)) lua_pushnil(L);
  return 1;
}

static int base_setmetatable(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_settop(L, 2);
  lua_setmetatable(L, 1);
  return 1;
}

static int base_rawequal(lua_State *L) {
  lua_pushboolean(L, lua_rawequal(L, 1, 2));
  return 1;
}

static int base_rawset(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 3);
  lua_rawset(L, 1);
  return 1;
}

/* `pairs` and `ipairs` differ in their iterator alone. */
static void set_loop(lua_State *L, const char *name, lua_CFunction iterator) {
  lua_pushcfunction(L, iterator);
  lua_pushcclosure(L, begin_loop, 1);
  lua_setfield(L, -2, name);
}

void push_library_base(lua_State *L) {
  static const luaL_Reg functions[] = {{"type", base_type},
                                       {"select", base_select},
                                       {"getmetatable", base_getmetatable},
                                       {"setmetatable", base_setmetatable},
                                       {"rawequal", base_rawequal},
                                       {"rawset", base_rawset},
                                       {0}};
  lua_newtable(L);
  luaL_setfuncs(L, functions, 0);
  set_loop(L, "pairs", next_field);
  set_loop(L, "ipairs", next_item);
}
