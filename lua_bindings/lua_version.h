/* Everything that differs between Lua 5.1, 5.2, 5.3, 5.4, 5.5 and LuaJIT. No other file of the binding tests a version.
 *
 * The binding is written against the C API of Lua 5.4. Where an older Lua lacks one of its functions, or gives it
 * another meaning, this file supplies it under the 5.4 name. What cannot be made to look like 5.4 has a name of its
 * own.
 *
 * LuaJIT loads the modules of Lua 5.1, and LuaRocks keeps one tree for the two. So a module built for either calls only
 * what Lua 5.1 has, and tells them apart while it runs. */
#ifndef MT_LUA_VERSION_H
#define MT_LUA_VERSION_H

#include <lauxlib.h>
#include <lua.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#if LUA_VERSION_NUM < 501 || LUA_VERSION_NUM > 505
#error "Moontensor needs Lua 5.1 to 5.5, or LuaJIT"
#endif

/* Loading into the wrong Lua.
 *
 * The dynamic linker would refuse the module with "undefined symbol" before it could say what is wrong. So each
 * function that we call and that some Lua lacks is a weak symbol, and none is called until check_lua_version has
 * passed. A Windows DLL names its Lua's library instead, and has no weak imports. Nor has macOS: see
 * system/options.cmake. */
#ifndef MOONTENSOR_NO_WEAK_IMPORTS
#if LUA_VERSION_NUM == 501
#pragma weak lua_call
#pragma weak lua_getfenv
#pragma weak lua_objlen
#pragma weak lua_pcall
#pragma weak lua_setfenv
#pragma weak luaL_loadbuffer
#else
#pragma weak lua_absindex
#pragma weak lua_callk
#pragma weak lua_copy
#pragma weak lua_pcallk
#pragma weak lua_rawgetp
#pragma weak lua_rawlen
#pragma weak lua_rawsetp
#pragma weak lua_tointegerx
#pragma weak lua_tonumberx
#pragma weak lua_version
#pragma weak luaL_checkversion_
#pragma weak luaL_getsubtable
#pragma weak luaL_loadbufferx
#pragma weak luaL_setfuncs
#pragma weak luaL_testudata
#endif
#if LUA_VERSION_NUM == 501
#pragma weak lua_tointeger
#pragma weak lua_tonumber
#elif LUA_VERSION_NUM == 502
#pragma weak lua_getctx
#endif
#if LUA_VERSION_NUM <= 502
#pragma weak lua_insert
#pragma weak lua_remove
#pragma weak lua_replace
#else
#pragma weak lua_isinteger
#pragma weak lua_rotate
#endif
#if LUA_VERSION_NUM == 502 || LUA_VERSION_NUM == 503
#pragma weak lua_getuservalue
#pragma weak lua_setuservalue
#endif
#if LUA_VERSION_NUM <= 503
#pragma weak lua_newuserdata
#else
#pragma weak lua_getiuservalue
#pragma weak lua_newuserdatauv
#pragma weak lua_setiuservalue
#pragma weak lua_warning
#pragma weak luaL_typeerror
#endif
#endif

/* Raises an error that names both versions, unless the running Lua is the one that the module was built for. */
void check_lua_version(lua_State *L);
bool is_our_lua_version(void);

/* A Windows DLL brings in the Lua that it was linked with, whichever Lua has loaded it, and that one would crash on the
 * other's state. So each luaopen_ function starts with check_calling_lua, which has the caller's own Lua raise. */
#ifdef MOONTENSOR_NO_WEAK_IMPORTS
void check_lua_library(lua_State *L, const void *caller);
#define check_calling_lua(L) check_lua_library(L, __builtin_return_address(0))
#else
#define check_calling_lua(L) ((void)(L))
#endif

/* The 5.4 API on older Luas. */

#if LUA_VERSION_NUM == 501
#undef LUA_OK
#define LUA_OK 0
#define lua_rawlen lua_objlen
#define lua_absindex absolute_index
#define lua_copy copy_value
#define lua_rawgetp get_by_address
#define lua_rawsetp set_by_address
#define luaL_getsubtable get_subtable
#define luaL_setfuncs set_functions

static inline int absolute_index(lua_State *L, int index) {
  return index > 0 || index <= LUA_REGISTRYINDEX ? index : lua_gettop(L) + 1 + index;
}
void copy_value(lua_State *L, int from, int to);
void get_by_address(lua_State *L, int index, const void *key);
void set_by_address(lua_State *L, int index, const void *key);
void get_subtable(lua_State *L, int index, const char *name);
void set_functions(lua_State *L, const luaL_Reg *functions, int upvalues);

static inline const char *push_string_and_return_it(lua_State *L, const char *text) {
  lua_pushstring(L, text);
  return lua_tostring(L, -1);
}
static inline const char *push_bytes_and_return_them(lua_State *L, const char *bytes, size_t length) {
  lua_pushlstring(L, bytes, length);
  return lua_tostring(L, -1);
}
#undef lua_pushliteral
#define lua_pushliteral(L, text) push_string_and_return_it(L, "" text)
#define lua_pushstring(L, text) push_string_and_return_it(L, text)
#define lua_pushlstring(L, bytes, length) push_bytes_and_return_them(L, bytes, length)
#endif

#if LUA_VERSION_NUM <= 502
/* The getters return the type of what they push. With lua_type declared pure, an unused result costs nothing. */
LUA_API int(lua_type)(lua_State *L, int index) __attribute__((pure));

static inline int get_item_and_type(lua_State *L, int index, lua_Integer i) {
  lua_rawgeti(L, index, (int)i);
  return lua_type(L, -1);
}
static inline int get_raw_and_type(lua_State *L, int index) {
  lua_rawget(L, index);
  return lua_type(L, -1);
}
static inline int get_field_and_type(lua_State *L, int index, const char *name) {
  lua_getfield(L, index, name);
  return lua_type(L, -1);
}
#define lua_rawgeti(L, index, i) get_item_and_type(L, index, i)
#define lua_rawget(L, index) get_raw_and_type(L, index)
#define lua_getfield(L, index, name) get_field_and_type(L, index, name)
#define lua_rawseti(L, index, i) lua_rawseti(L, index, (int)(i))

/* These understand %I, which takes a lua_Integer. */
const char *push_formatted(lua_State *L, const char *format, ...);
const char *push_formatted_list(lua_State *L, const char *format, va_list arguments);
#define lua_pushfstring push_formatted
#define lua_pushvfstring push_formatted_list
#endif

#if LUA_VERSION_NUM <= 503
int raise_type_error(lua_State *L, int index, const char *expected);
#define luaL_typeerror raise_type_error
#endif

/* Numbers. Before 5.3, and in LuaJIT, every number is a float. */

#define HAS_INTEGER_SUBTYPE (LUA_VERSION_NUM >= 503)

/* Whether a float has the value of an int64. */
static inline bool is_whole(double number) {
  return number >= -0x1p63 && number < 0x1p63 && (double)(int64_t)number == number;
}

#if HAS_INTEGER_SUBTYPE
/* False unless the value is an integer, or a float that equals one. */
static inline bool to_whole_number(lua_State *L, int index, int64_t *number) {
  int fits = 0;
  if (lua_type(L, index) == LUA_TNUMBER) *number = lua_tointegerx(L, index, &fits);
  return fits != 0;
}
/* Whether a Lua number can hold the integer exactly. A uint64 is held as its bits. */
static inline bool fits_a_number(int64_t integer, bool is_unsigned) {
  (void)integer;
  (void)is_unsigned;
  return true;
}
static inline bool is_integer_key(lua_State *L, int index, int64_t key) {
  return lua_isinteger(L, index) && lua_tointeger(L, index) == key;
}
/* The value is known to be a whole number. */
static inline int64_t integer_at(lua_State *L, int index) { return lua_tointeger(L, index); }
#else
#define lua_isinteger(L, index) ((void)(L), (void)(index), false)

/* lua_tointeger cannot tell, since it cuts off a fraction. */
static inline bool to_whole_number(lua_State *L, int index, int64_t *number) {
  if (lua_type(L, index) != LUA_TNUMBER) return false;
  double value = lua_tonumber(L, index);
  if (!is_whole(value)) return false;
  *number = (int64_t)value;
  return true;
}
static inline bool fits_a_number(int64_t integer, bool is_unsigned) {
  return integer <= INT64_C(1) << 53 && integer >= (is_unsigned ? 0 : -(INT64_C(1) << 53));
}
static inline bool is_integer_key(lua_State *L, int index, int64_t key) {
  return lua_type(L, index) == LUA_TNUMBER && lua_tonumber(L, index) == (lua_Number)key;
}
static inline int64_t integer_at(lua_State *L, int index) { return (int64_t)lua_tonumber(L, index); }
/* A lua_Integer has only 32 bits where pointers do. */
#define lua_pushinteger(L, integer) lua_pushnumber(L, (lua_Number)(integer))
#endif

/* Userdata, and the one value that a userdata can keep alive: its anchor.
 *
 * Before 5.3 an anchor must be a table. To anchor any other value, first pass it through make_anchor, which replaces
 * the value on top of the stack with something that keeps it alive. That allocates where ANCHORS_ANY_VALUE is false. */

#define ANCHORS_ANY_VALUE (LUA_VERSION_NUM >= 503)

#if LUA_VERSION_NUM >= 504
static inline void *new_userdata(lua_State *L, size_t bytes) { return lua_newuserdatauv(L, bytes, 0); }
static inline void *new_anchoring_userdata(lua_State *L, size_t bytes) { return lua_newuserdatauv(L, bytes, 1); }
#else
static inline void *new_userdata(lua_State *L, size_t bytes) { return lua_newuserdata(L, bytes); }
static inline void *new_anchoring_userdata(lua_State *L, size_t bytes) { return lua_newuserdata(L, bytes); }
#endif

/* set_anchor pops the anchor. */
#if LUA_VERSION_NUM >= 504
static inline void set_anchor(lua_State *L, int index) { lua_setiuservalue(L, index, 1); }
static inline void push_anchor(lua_State *L, int index) { lua_getiuservalue(L, index, 1); }
#elif LUA_VERSION_NUM >= 502
static inline void set_anchor(lua_State *L, int index) { lua_setuservalue(L, index); }
static inline void push_anchor(lua_State *L, int index) { lua_getuservalue(L, index); }
#else
static inline void set_anchor(lua_State *L, int index) { lua_setfenv(L, index); }
static inline void push_anchor(lua_State *L, int index) { lua_getfenv(L, index); }
#endif

static inline void make_anchor(lua_State *L) {
  if (ANCHORS_ANY_VALUE) return;
  lua_createtable(L, 1, 0);
  lua_insert(L, -2);
  lua_rawseti(L, -2, 1);
}

/* An address that is the same for equal short strings, and that no other object has. */
static inline const void *string_identity(lua_State *L, int index) {
#if LUA_VERSION_NUM >= 504
  return lua_topointer(L, index);
#else
  return lua_type(L, index) == LUA_TSTRING ? lua_tostring(L, index) : NULL;
#endif
}

/* The collector. */

/* False while the host has stopped it, and inside a finalizer. Lua 5.1 cannot tell: it answers -1 to the request, which
 * LuaJIT knows by this number. */
static inline bool collector_is_running(lua_State *L) {
#if LUA_VERSION_NUM == 501
  return lua_gc(L, 9, 0) != 0;
#else
  return lua_gc(L, LUA_GCISRUNNING, 0) == 1;
#endif
}
/* Does as much collecting as if Lua had allocated so many bytes. */
static inline void collector_step(lua_State *L, size_t bytes) {
#if LUA_VERSION_NUM >= 505
  lua_gc(L, LUA_GCSTEP, bytes);
#else
  lua_gc(L, LUA_GCSTEP, bytes / 1024 < INT32_MAX ? (int)(bytes / 1024) : INT32_MAX);
#endif
}
static inline void collect_fully(lua_State *L) { lua_gc(L, LUA_GCCOLLECT, 0); }
static inline size_t lua_heap_bytes(lua_State *L) { return (size_t)lua_gc(L, LUA_GCCOUNT, 0) * 1024; }

/* Other differences. */

/* Lua's own `warn`. Before 5.4 there is none, and the text is dropped. */
void emit_warning(lua_State *L, const char *text);
/* Whether a finalizer or a debug hook has called the running function, however indirectly: a set of these bits. Lua has
 * no call that says so, and under a count hook some cases cannot be told: see docs/luas.md. It may run finalizers. */
enum { IN_FINALIZER = 1, IN_HOOK_OR_FINALIZER = 2 };
int find_interpositions(lua_State *L);
/* Pops a table, which becomes the globals of the newly loaded chunk below it. */
static inline void set_globals_of_chunk(lua_State *L) {
#if LUA_VERSION_NUM == 501
  lua_setfenv(L, -2);
#else
  lua_setupvalue(L, -2, 1);
#endif
}
/* Pushes package.preload. */
void push_preload_table(lua_State *L);
/* The stream of an open file of the io library; NULL for any other value. */
FILE *to_open_file(lua_State *L, int index);
/* False unless the value is a pointer or an array of LuaJIT's. `address` gets where it points, and `bytes` the array's
 * size, or SIZE_MAX for a pointer. */
bool to_cdata_address(lua_State *L, int index, void **address, size_t *bytes);

/* Whether a host can reset a suspended coroutine and run something else in it: in Lua 5.4 and later, and in OpenResty's
 * LuaJIT. */
bool coroutines_can_be_reused(void);

/* A function `bracket(fn, ...)` that calls `enter`, then `fn(...)`, then `leave` even if `fn` raised, and then returns
 * or raises as `fn` did. `fn` may yield wherever it could inside pcall. */
typedef struct bracket {
  void (*check)(lua_State *L); /* raises if the arguments are wrong; it must accept any function at 1 */
  int (*enter)(lua_State *L);  /* gives a number for `leave` */
  void (*leave)(lua_State *L, int entered);
} bracket;
/* Replaces the value on top of the stack with such a function. The hooks find that value as their first upvalue. */
void push_bracket(lua_State *L, const bracket *hooks);

#endif
