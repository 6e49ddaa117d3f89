/* Fields of Lua tables that a compiled function follows, such as a module's mode. It reads all other Lua values once.
 *
 * A recording notes each such field that its function reads or writes. It then serves only the calls that would read
 * the same values, and does the writes again on each of them. `box` is where a program_box is on the stack. */
#ifndef MT_LUA_WATCHED_H
#define MT_LUA_WATCHED_H

#include "binding.h"

/* Between these two calls, the fields are noted in the box. begin_watching pushes the box that was being noted in
 * before, or nil, and returns its index. end_watching restores that one, and cannot raise. */
int begin_watching(lua_State *L, int box);
void end_watching(lua_State *L, int outer);

/* Whether each field that the recording read still has the same value. */
bool watched_reads_hold(lua_State *L, int box);
void repeat_watched_writes(lua_State *L, int box);

/* For the library: get_watched(t, key) and set_watched(t, key, value). Both are raw. */
int get_watched(lua_State *L);
int set_watched(lua_State *L);

#endif
