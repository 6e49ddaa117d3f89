/* What the files of the test host share. It uses only the public C API, and of Lua's only what 5.4 and LuaJIT share. It
 * gives its script the module "host". */
#ifndef MT_SPEC_FAULTS_HOST_H
#define MT_SPEC_FAULTS_HOST_H

#include <lauxlib.h>
#include <moontensor/lua.h>

/* Two of these let the allocation succeed. FAULT_COLLECTION makes Lua's collector run at its first chance after one of
 * Lua's, and FAULT_INTERRUPT interrupts the engine at one of Lua's or of the engine's. */
typedef enum fault_kind {
  FAULT_ENGINE,
  FAULT_LUA,
  FAULT_DISK,
  FAULT_COLLECTION,
  FAULT_INTERRUPT,
  FAULT_NONE
} fault_kind;

/* Counts one event, and tells whether it is to fail. */
bool strikes(fault_kind kind);

/* Of the error on top of the stack. */
const char *error_text(lua_State *L);

/* Closes the state and the context, and exits: with failure if `passed` is false, or if any memory is left. */
_Noreturn void finish(lua_State *L, bool passed);

/* Adds `begin` and `isolate` to the table on top of the stack. */
void open_watch(lua_State *L);

#endif
