/* What the files of the test host share. It uses only the public C API, and gives its script the module "host". */
#ifndef MT_SPEC_FAULTS_HOST_H
#define MT_SPEC_FAULTS_HOST_H

#include <lauxlib.h>
#include <moontensor/lua.h>

/* FAULT_COLLECTION is no failure: it makes Lua's collector run at its first chance after that allocation. */
typedef enum fault_kind { FAULT_ENGINE, FAULT_LUA, FAULT_DISK, FAULT_COLLECTION, FAULT_NONE } fault_kind;

/* Counts one event, and tells whether it is to fail. */
bool strikes(fault_kind kind);

/* Closes the state and the context, and exits: with failure if `passed` is false, or if any memory is left. */
_Noreturn void finish(lua_State *L, bool passed);

/* Adds `begin` and `isolate` to the table on top of the stack. */
void open_watch(lua_State *L);

#endif
