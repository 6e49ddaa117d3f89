/* fault_host SCRIPT runs a script under a cap on memory, with allocators that fail when it says so. */
#include "host.h"

#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENGINE_LIMIT ((size_t)32 << 20)
#define LUA_LIMIT ((size_t)128 << 20)

static struct {
  fault_kind kind;
  lua_Integer events, spared; /* how many have come, and how many come before the first that fails */
  bool for_good;
} fault = {.kind = FAULT_NONE};

static lua_State *script_state;
static mt_context *script_context;
static size_t engine_blocks, engine_bytes, lua_bytes;

bool strikes(fault_kind kind) {
  if (kind != fault.kind) return false;
  lua_Integer before = fault.events++;
  return fault.for_good ? before >= fault.spared : before == fault.spared;
}

static void *allocate(void *user, size_t bytes, size_t alignment) {
  (void)user;
  void *memory = NULL;
  if (strikes(FAULT_INTERRUPT)) mt_interrupt(script_context, true);
  if (strikes(FAULT_ENGINE) || posix_memalign(&memory, alignment, bytes) != 0) return NULL;
  engine_blocks++;
  engine_bytes += bytes;
  /* So that a result which was never written cannot pass for the one that lay there before. */
  return memset(memory, 0xa5, bytes < 4096 ? bytes : 4096);
}

static void release(void *user, void *memory, size_t bytes) {
  (void)user;
  engine_blocks--;
  engine_bytes -= bytes;
  free(memory);
}

static void *allocate_for_lua(void *user, void *memory, size_t old_bytes, size_t bytes) {
  (void)user;
  if (memory == NULL) old_bytes = 0;
  if (bytes > old_bytes) {
    if (bytes - old_bytes > LUA_LIMIT - lua_bytes || strikes(FAULT_LUA)) return NULL;
    /* Restarting only clears the collector's credit, and so is safe in the midst of an allocation. */
    if (strikes(FAULT_COLLECTION)) lua_gc(script_state, LUA_GCRESTART, 0);
    if (strikes(FAULT_INTERRUPT)) mt_interrupt(script_context, true);
  }
  lua_bytes += bytes - old_bytes;
  if (bytes > 0) return realloc(memory, bytes);
  free(memory);
  return NULL;
}

static mt_context *new_context(char *message) {
  return mt_context_new(&(mt_config){.size = sizeof(mt_config),
                                     .allocate = allocate,
                                     .release = release,
                                     .memory_limit = ENGINE_LIMIT,
                                     .thread_count = 2,
                                     .flags = MT_CONFIG_NO_PLUGINS},
                        message);
}

/* attempt(kind, spared, for_good, fn, argument): how many events of that kind came, and then what pcall gives. */
static int attempt(lua_State *L) {
  static const char *const kinds[] = {"engine", "lua", "disk", "collection", "interrupt", NULL};
  fault_kind kind = luaL_checkoption(L, 1, NULL, kinds);
  fault.spared = luaL_checkinteger(L, 2);
  fault.for_good = lua_toboolean(L, 3);
  fault.events = 0;
  lua_settop(L, 5);
  fault.kind = kind;
  bool returned = lua_pcall(L, 1, 1, 0) == LUA_OK;
  fault.kind = FAULT_NONE;
  lua_pushinteger(L, fault.events);
  lua_pushboolean(L, returned);
  lua_pushvalue(L, 4);
  return 3;
}

/* blocks(): how many allocations the engine holds. */
static int blocks(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)engine_blocks);
  return 1;
}

static int evaluate(lua_State *L) {
  mt_lua_open(L, lua_touserdata(L, 1), 0);
  lua_setglobal(L, "mt");
  if (luaL_loadstring(L, lua_touserdata(L, 2)) != LUA_OK) return lua_error(L);
  lua_call(L, 0, 1);
  return 1;
}

/* A state with `evaluate` and its arguments on the stack. No allocation fails here: this is none of our code, and
 * LuaJIT does not survive it. */
static lua_State *new_state_for(mt_context *cx, const char *code) {
  fault_kind kind = fault.kind;
  fault.kind = FAULT_NONE;
  lua_State *L = lua_newstate(allocate_for_lua, NULL);
  if (L != NULL) {
    lua_pushcfunction(L, evaluate);
    lua_pushlightuserdata(L, cx);
    lua_pushlightuserdata(L, (void *)code);
  }
  fault.kind = kind;
  return L;
}

/* in_new_state(code): the number that it returns in a state and a context of its own. */
static int in_new_state(lua_State *L) {
  const char *code = luaL_checkstring(L, 1);
  char message[MT_MESSAGE_SIZE] = "not enough memory";
  mt_context *cx = new_context(message);
  lua_State *other = cx != NULL ? new_state_for(cx, code) : NULL;
  bool returned = false;
  lua_Number result = 0;
  if (other != NULL) {
    returned = lua_pcall(other, 2, 1, 0) == LUA_OK;
    result = lua_tonumber(other, -1);
    if (!returned) (void)snprintf(message, sizeof message, "%s", lua_tostring(other, -1));
    lua_close(other);
  }
  mt_context_release(cx);
  if (!returned) return luaL_error(L, "%s", message);
  lua_pushnumber(L, result);
  return 1;
}

const char *error_text(lua_State *L) { return lua_isstring(L, -1) ? lua_tostring(L, -1) : "the error is no string"; }

void finish(lua_State *L, bool passed) {
  lua_close(L);
  bool leaked = engine_blocks != 0 || engine_bytes != 0;
  if (leaked) (void)fprintf(stderr, "the engine leaked %zu bytes in %zu blocks\n", engine_bytes, engine_blocks);
  exit(passed && !leaked ? EXIT_SUCCESS : EXIT_FAILURE);
}

int main(int argc, char **argv) {
  mt_context *cx = script_context = argc == 2 ? new_context(NULL) : NULL;
  lua_State *L = script_state = lua_newstate(allocate_for_lua, NULL);
  if (cx == NULL || L == NULL) {
    (void)fputs("usage: fault_host SCRIPT\n", stderr);
    return EXIT_FAILURE;
  }
  luaL_openlibs(L);
  mt_lua_open(L, cx, 0);
  mt_context_release(cx);
  lua_newtable(L);
  lua_setglobal(L, "arg");
  lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
  lua_newtable(L);
  luaL_setfuncs(L, (luaL_Reg[]){{"attempt", attempt}, {"blocks", blocks}, {"in_new_state", in_new_state}, {0}}, 0);
  lua_pushlightuserdata(L, L);
  lua_setfield(L, -2, "light_userdata");
  open_watch(L);
  lua_setfield(L, -2, "host");
  bool raised = luaL_dofile(L, argv[1]);
  if (raised) (void)fprintf(stderr, "%s\n", error_text(L));
  finish(L, !raised);
}
