#include "lua_version.h"

#include <inttypes.h>
#include <lualib.h>
#include <string.h>

#include "system.h"

/* Loading into the wrong Lua. */

/* The start of a message, and its arguments. */
#define BUILT_FOR "moontensor: this module was built for Lua 5.%d%s"
#define OUR_VERSION LUA_VERSION_NUM % 100, LUA_VERSION_NUM == 501 ? " and LuaJIT" : ""

#ifdef MOONTENSOR_NO_WEAK_IMPORTS

/* The system's loader has found all the functions of the Lua that the module was built for. But one module serves Lua
 * 5.1 and every LuaJIT, so these are looked up as it opens. */
static void *_Atomic only_in_luajit, *_Atomic only_with_resetthread;

static void find_optional_functions(void) {
  if (LUA_VERSION_NUM > 501) return;
  only_in_luajit = system_global_symbol("luaJIT_setmode");
  only_with_resetthread = system_global_symbol("lua_resetthread");
}

static int running_version(void) { return LUA_VERSION_NUM; }

/* A caller that does not export Lua's functions is taken to be a host's own code, which knows what it links. */
void check_lua_library(lua_State *L, const void *caller) {
  /* This reads nothing of the state, and gives a constant that lies in the library. */
  const char *in_our_lua = lua_typename(L, LUA_TNIL);
  void *callers_error = system_symbol_beside(caller, "luaL_error");
  if (callers_error == NULL || callers_error == system_symbol_beside(in_our_lua, "luaL_error")) return;
  int (*raise_in_callers_lua)(lua_State *, const char *, ...) = (int (*)(lua_State *, const char *, ...))callers_error;
  raise_in_callers_lua(L, BUILT_FOR ", but this Lua is another library than the one it links; build it for this Lua",
                       OUR_VERSION);
}

#else

/* Some systems put an underscore before each name. */
#define QUOTE(text) #text
#define LINKER_NAME(prefix, name) __asm__(QUOTE(prefix) name)
#define WEAK(name) LINKER_NAME(__USER_LABEL_PREFIX__, name) __attribute__((weak))

/* Functions of other Luas than ours, under names of our own since Lua's headers may declare them differently. Each is
 * NULL unless the running Lua has it. */
extern void only_in_luajit(void) WEAK("luaJIT_setmode");
extern void only_since_lua_5_4(void) WEAK("lua_newuserdatauv");
extern void only_with_resetthread(void) WEAK("lua_resetthread");
extern void since_lua_5_2_and_in_luajit(void) WEAK("lua_version");

static void find_optional_functions(void) {}

/* As LUA_VERSION_NUM. It is asked of the symbols, because lua_version has had two signatures. */
static int running_version(void) {
  void (*volatile version)(void) = since_lua_5_2_and_in_luajit;
  void (*volatile newer)(void) = only_since_lua_5_4;
  if (version == NULL) return 501;
  if (newer != NULL) return (int)((lua_Number(*)(lua_State *))version)(NULL);
  return (int)*((const lua_Number *(*)(lua_State *))version)(NULL);
}

#endif

bool is_our_lua_version(void) { return running_version() == LUA_VERSION_NUM; }

void check_lua_version(lua_State *L) {
  find_optional_functions();
  int running = running_version();
  if (running != LUA_VERSION_NUM) {
    char name[16] = "LuaJIT";
    if (only_in_luajit == NULL) (void)snprintf(name, sizeof name, "Lua %d.%d", running / 100 % 10, running % 100);
    luaL_error(L, BUILT_FOR ", but this is %s; build it for this Lua", OUR_VERSION, name);
  }
#if LUA_VERSION_NUM >= 502
  luaL_checkversion(L);
#endif
}

/* The 5.4 API on older Luas. */

#if LUA_VERSION_NUM == 501
void copy_value(lua_State *L, int from, int to) {
  to = lua_absindex(L, to);
  lua_pushvalue(L, from);
  lua_replace(L, to);
}

void get_by_address(lua_State *L, int index, const void *key) {
  index = lua_absindex(L, index);
  lua_pushlightuserdata(L, (void *)key);
  lua_rawget(L, index);
}

void set_by_address(lua_State *L, int index, const void *key) {
  index = lua_absindex(L, index);
  lua_pushlightuserdata(L, (void *)key);
  lua_insert(L, -2);
  lua_rawset(L, index);
}

void get_subtable(lua_State *L, int index, const char *name) {
  index = lua_absindex(L, index);
  if (lua_getfield(L, index, name) == LUA_TTABLE) return;
  lua_pop(L, 1);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_setfield(L, index, name);
}

void set_functions(lua_State *L, const luaL_Reg *functions, int upvalues) {
  luaL_checkstack(L, upvalues, "too many upvalues");
  for (; functions->name != NULL; functions++) {
    for (int i = 0; i < upvalues; i++) lua_pushvalue(L, -upvalues);
    lua_pushcclosure(L, functions->func, upvalues);
    lua_setfield(L, -upvalues - 2, functions->name);
  }
  lua_pop(L, upvalues);
}
#endif

#if LUA_VERSION_NUM <= 502
const char *push_formatted_list(lua_State *L, const char *format, va_list arguments) {
  luaL_checkstack(L, 3, "no room for a message");
  lua_pushliteral(L, "");
  for (const char *percent; (percent = strchr(format, '%')) != NULL; format = percent + 2) {
    char digits[24];
    lua_pushlstring(L, format, (size_t)(percent - format));
    switch (percent[1]) {
    case 's': lua_pushstring(L, va_arg(arguments, const char *)); break;
    case 'd': lua_pushinteger(L, va_arg(arguments, int)); break;
    case 'f': lua_pushnumber(L, va_arg(arguments, lua_Number)); break;
    case 'I':
      (void)snprintf(digits, sizeof digits, "%" PRId64, (int64_t)va_arg(arguments, lua_Integer));
      lua_pushstring(L, digits);
      break;
    default: lua_pushlstring(L, percent + 1, 1);
    }
    lua_concat(L, 3);
  }
  lua_pushstring(L, format);
  lua_concat(L, 2);
  return lua_tostring(L, -1);
}

const char *push_formatted(lua_State *L, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = push_formatted_list(L, format, arguments);
  va_end(arguments);
  return text;
}
#endif

#if LUA_VERSION_NUM <= 503
int raise_type_error(lua_State *L, int index, const char *expected) {
  return luaL_argerror(L, index, lua_pushfstring(L, "%s expected, got %s", expected, luaL_typename(L, index)));
}
#endif

/* Other differences. */

void emit_warning(lua_State *L, const char *text) {
#if LUA_VERSION_NUM >= 504
  lua_warning(L, text, 0);
#else
  (void)L;
  (void)text;
#endif
}

/* Pushes the table that `require` has for a library, or a new one if that is not open. */
static void push_library(lua_State *L, const char *name) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, "_LOADED");
  if (lua_getfield(L, -1, name) != LUA_TTABLE) {
    lua_pop(L, 1);
    lua_newtable(L);
  }
  lua_remove(L, -2);
}

static void remove_hook(lua_State *L, lua_Debug *event) {
  (void)event;
  lua_sethook(L, NULL, 0, 0);
}

static int do_nothing(lua_State *L) {
  (void)L;
  return 0;
}

/* Every Lua calls no hook while a hook or a finalizer is running, so this sets one and sees whether it is called. */
static bool hooks_are_suspended(lua_State *L) {
  lua_pushcfunction(L, do_nothing);
  lua_Hook hook = lua_gethook(L);
  int mask = lua_gethookmask(L);
  lua_sethook(L, remove_hook, LUA_MASKCALL, 0);
  int status = lua_pcall(L, 0, 0, 0);
  lua_Hook after = lua_gethook(L);
  /* Any other hook has just been set by a signal handler, and must stay. */
  if (after == NULL || after == remove_hook) lua_sethook(L, hook, mask, 0);
  if (status != LUA_OK) lua_error(L);
  return after == remove_hook;
}

/* From 5.3 on, Lua names a hook's frame. Before that, we look for a frame that runs debug.gethook's function. */
static bool has_hook_frame(lua_State *L) {
  int top = lua_gettop(L);
  push_library(L, "debug");
  lua_pushliteral(L, "gethook");
  if (lua_rawget(L, -2) == LUA_TFUNCTION && lua_iscfunction(L, -1)) lua_call(L, 0, 1);
  bool found = false;
  lua_Debug frame;
  for (int level = 0; !found && lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "nf", &frame);
    found = strcmp(frame.namewhat, "hook") == 0 || (lua_isfunction(L, -1) && lua_rawequal(L, -1, -2));
    lua_pop(L, 1);
  }
  lua_settop(L, top);
  return found;
}

int find_interpositions(lua_State *L) {
  luaL_checkstack(L, 5, NULL);
  /* Setting a hook restarts the count, and a host's count hook might then never be called. */
  bool counts = (lua_gethookmask(L) & LUA_MASKCOUNT) != 0;
  bool suspended = counts ? has_hook_frame(L) : hooks_are_suspended(L);
#if LUA_VERSION_NUM >= 504 && LUA_VERSION_RELEASE_NUM >= 50404
  bool in_finalizer = lua_gc(L, LUA_GCISRUNNING) == -1;
#else
  bool in_finalizer = !collector_is_running(L) && (counts || suspended);
#endif
  return (in_finalizer ? IN_FINALIZER : 0) | (suspended ? IN_HOOK_OR_FINALIZER : 0);
}

void push_preload_table(lua_State *L) {
#if LUA_VERSION_NUM == 501
  push_library(L, "package");
  luaL_getsubtable(L, -1, "preload");
  lua_remove(L, -2);
#else
  luaL_getsubtable(L, LUA_REGISTRYINDEX, "_PRELOAD");
#endif
}

FILE *to_open_file(lua_State *L, int index) {
#if LUA_VERSION_NUM == 501
  if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index)) return NULL;
  luaL_getmetatable(L, LUA_FILEHANDLE);
  bool is_file = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_file ? *(FILE **)lua_touserdata(L, index) : NULL;
#else
  const luaL_Stream *stream = luaL_testudata(L, index, LUA_FILEHANDLE);
  return stream != NULL && stream->closef != NULL ? stream->f : NULL;
#endif
}

#if LUA_VERSION_NUM == 501
/* Pushes the compiled text, which is one of ours. */
static void push_chunk(lua_State *L, const char *text) {
  if (luaL_loadbuffer(L, text, strlen(text), "=moontensor") != LUA_OK) lua_error(L);
  /* It needs no globals, and getfenv must not lead a script to them. */
  lua_newtable(L);
  lua_setfenv(L, -2);
}

/* Pushes a function of the base library, or nil if the host has left it out. */
static int push_base_function(lua_State *L, const char *name) {
  push_library(L, "_G");
  lua_pushstring(L, name);
  int type = lua_rawget(L, -2);
  lua_remove(L, -2);
  return type;
}

/* The C API sees only the bytes of a cdata, which hold a pointer's value but are an array's elements. Only the ffi
 * library can tell which it is, and only by the name of its type: "ctype<float *>", "ctype<float [?]>", or with
 * brackets, as in "ctype<float (*)[3]>". A reference to an array, such as a struct's member, is an array too. */
static const char describe_cdata[] = //
    "local ffi, tostring, match = ...\n"
    "return function(value)\n"
    "  local name = tostring(ffi.typeof(value))\n"
    "  if match(name, '%*[%a ]*>$') or match(name, '%(%*[%a ]*%)%[') then return ffi.cast('const void *', value) end\n"
    "  if match(name, '%]>$') then return ffi.cast('const void *', value), ffi.sizeof(value) end\n"
    "end\n";

bool to_cdata_address(lua_State *L, int index, void **address, size_t *bytes) {
  enum { LUAJIT_CDATA = 10 };
  if (lua_type(L, index) != LUAJIT_CDATA) return false;
  index = lua_absindex(L, index);
  luaL_checkstack(L, 6, "no room to look at a cdata");
  lua_rawgetp(L, LUA_REGISTRYINDEX, describe_cdata);
  if (lua_isnil(L, -1)) {
    lua_pop(L, 1);
    push_chunk(L, describe_cdata);
    push_library(L, "ffi");
    push_base_function(L, "tostring");
    push_library(L, "string");
    lua_getfield(L, -1, "match");
    lua_remove(L, -2);
    lua_call(L, 3, 1);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, describe_cdata);
  }
  lua_pushvalue(L, index);
  lua_call(L, 1, 2);
  bool found = !lua_isnil(L, -2);
  *address = found ? *(void *const *)lua_topointer(L, -2) : NULL;
  *bytes = lua_isnil(L, -1) ? SIZE_MAX : (size_t)lua_tonumber(L, -1);
  lua_pop(L, 2);
  return found;
}
#else
bool to_cdata_address(lua_State *L, int index, void **address, size_t *bytes) {
  (void)L;
  (void)index;
  *address = NULL;
  *bytes = 0;
  return false;
}
#endif

bool coroutines_can_be_reused(void) { return LUA_VERSION_NUM >= 504 || only_with_resetthread != NULL; }

/* Brackets. Their functions have the caller's value and the hooks as upvalues. */

static const bracket *hooks_of(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(2)); }

/* The stack holds the function's results, or its error. */
static int end_bracket(lua_State *L, int status, int entered) {
  if (!lua_checkstack(L, 4)) {
    lua_settop(L, 0);
    hooks_of(L)->leave(L, entered);
    return luaL_error(L, "too many results");
  }
  hooks_of(L)->leave(L, entered);
  return status == LUA_OK || status == LUA_YIELD ? lua_gettop(L) : lua_error(L);
}

#if LUA_VERSION_NUM >= 503
static int resume_bracket(lua_State *L, int status, lua_KContext entered) {
  return end_bracket(L, status, (int)entered);
}
#elif LUA_VERSION_NUM == 502
static int resume_bracket(lua_State *L) {
  int entered = 0;
  int status = lua_getctx(L, &entered);
  return end_bracket(L, status, entered);
}
#endif

static int call_bracket(lua_State *L) {
  hooks_of(L)->check(L);
  int entered = hooks_of(L)->enter(L);
#if LUA_VERSION_NUM >= 502
  return end_bracket(L, lua_pcallk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, entered, resume_bracket), entered);
#else
  return end_bracket(L, lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0), entered);
#endif
}

static void push_bracket_closure(lua_State *L, int value, const bracket *hooks, lua_CFunction function) {
  lua_pushvalue(L, value);
  lua_pushlightuserdata(L, (void *)hooks);
  lua_pushcclosure(L, function, 2);
}

#if LUA_VERSION_NUM == 501
/* LuaJIT yields across pcall but never across a C function, so there the bracket is written in Lua. Bad arguments go to
 * the C version by a tail call, so that its error names the caller's line. */
static const char bracket_in_lua[] = //
    "local pcall, enter, leave, in_c = ...\n"
    "return function(...)\n"
    "  local entered = enter((...))\n"
    "  if not entered then return in_c(...) end\n"
    "  return leave(entered, pcall(...))\n"
    "end\n";

/* enter(fn): nothing if fn cannot be called. */
static int enter_from_lua(lua_State *L) {
  if (!lua_isfunction(L, 1) && !luaL_getmetafield(L, 1, "__call")) return 0;
  lua_pushinteger(L, hooks_of(L)->enter(L));
  return 1;
}

/* leave(entered, pcall(...)) */
static int leave_from_lua(lua_State *L) {
  int entered = (int)lua_tointeger(L, 1);
  int status = lua_toboolean(L, 2) ? LUA_OK : LUA_ERRRUN;
  lua_remove(L, 1);
  lua_remove(L, 1);
  return end_bracket(L, status, entered);
}
#endif

void push_bracket(lua_State *L, const bracket *hooks) {
  int value = lua_gettop(L);
  push_bracket_closure(L, value, hooks, call_bracket);
#if LUA_VERSION_NUM == 501
  if (only_in_luajit != NULL && push_base_function(L, "pcall") == LUA_TFUNCTION) {
    push_chunk(L, bracket_in_lua);
    lua_insert(L, -2);
    push_bracket_closure(L, value, hooks, enter_from_lua);
    push_bracket_closure(L, value, hooks, leave_from_lua);
    lua_pushvalue(L, value + 1);
    lua_call(L, 4, 1);
    lua_replace(L, value + 1);
  }
#endif
  lua_settop(L, value + 1);
  lua_replace(L, value);
}
