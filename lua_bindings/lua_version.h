/* The calls that are peculiar to Lua 5.4, in one place for the day that another Lua is wanted. */
#ifndef MT_LUA_VERSION_H
#define MT_LUA_VERSION_H

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>

#if LUA_VERSION_NUM != 504
#error "Moontensor needs Lua 5.4"
#endif

static inline void *new_userdata(lua_State *L, size_t bytes) { return lua_newuserdatauv(L, bytes, 0); }
/* One that can keep another value alive, by set_anchor, which pops it. */
static inline void *new_anchoring_userdata(lua_State *L, size_t bytes) { return lua_newuserdatauv(L, bytes, 1); }
static inline void set_anchor(lua_State *L, int index) { lua_setiuservalue(L, index, 1); }
static inline void push_anchor(lua_State *L, int index) { lua_getiuservalue(L, index, 1); }

static inline void emit_warning(lua_State *L, const char *text) { lua_warning(L, text, 0); }

/* False while the host has stopped it, and inside a finalizer. */
static inline bool collector_is_running(lua_State *L) { return lua_gc(L, LUA_GCISRUNNING) == 1; }
static inline void collector_step(lua_State *L, int kibibytes) { lua_gc(L, LUA_GCSTEP, kibibytes); }
static inline void collect_fully(lua_State *L) { lua_gc(L, LUA_GCCOLLECT); }
static inline size_t lua_heap_bytes(lua_State *L) { return (size_t)lua_gc(L, LUA_GCCOUNT) * 1024; }

#endif
