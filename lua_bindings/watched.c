#include "watched.h"

#include "recording.h"

/* Its address is the registry's key for the box that is being recorded, if there is one. */
static const char watcher_key = 0;

/* A box has a list of entries, each of which is a list of these. */
enum { TABLE = 1, KEY, VALUE, IS_WRITE };

int begin_watching(lua_State *L, int box) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_anchor(L, box);
  lua_newtable(L);
  lua_rawseti(L, -2, WATCHED_FIELDS);
  lua_pop(L, 1);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &watcher_key);
  lua_pushvalue(L, box);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &watcher_key);
  return lua_gettop(L);
}

void end_watching(lua_State *L, int outer) {
  lua_pushvalue(L, outer);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &watcher_key);
}

static int count_of(lua_State *L, int box) { return ((const program_box *)lua_touserdata(L, box))->watched_count; }

/* Pushes the table, the key and the value of an entry, and tells whether it is a write. */
static bool push_entry(lua_State *L, int box, int place) {
  luaL_checkstack(L, 2 * IS_WRITE, NULL);
  push_template(L, box, WATCHED_FIELDS);
  lua_rawgeti(L, -1, place);
  lua_remove(L, -2);
  int entry = lua_gettop(L);
  for (int part = TABLE; part <= IS_WRITE; part++) lua_rawgeti(L, entry, part);
  bool is_write = lua_toboolean(L, -1);
  lua_pop(L, 1);
  lua_remove(L, entry);
  return is_write;
}

bool watched_reads_hold(lua_State *L, int box) {
  bool hold = true;
  for (int place = 1; place <= count_of(L, box) && hold; place++, lua_pop(L, 3)) {
    if (push_entry(L, box, place)) continue;
    lua_insert(L, -2);
    lua_rawget(L, -3);
    hold = lua_rawequal(L, -1, -2);
  }
  return hold;
}

void repeat_watched_writes(lua_State *L, int box) {
  for (int place = 1; place <= count_of(L, box); place++) {
    int top = lua_gettop(L);
    if (push_entry(L, box, place)) lua_rawset(L, top + 1);
    lua_settop(L, top);
  }
}

/* Whether the box has an entry for the table and the key at the bottom of the stack. */
static bool is_noted(lua_State *L, int box) {
  bool found = false;
  for (int place = 1; place <= count_of(L, box) && !found; place++, lua_pop(L, 3)) {
    push_entry(L, box, place);
    found = lua_rawequal(L, -3, TABLE) && lua_rawequal(L, -2, KEY);
  }
  return found;
}

/* The stack has a table, a key and a value. A read is noted only if it is the field's first use, since the value of a
 * later one follows from what is already noted. */
static void note(lua_State *L, bool is_write) {
  if (binding_of(L)->cx->recorder == NULL) return;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &watcher_key);
  int box = lua_gettop(L);
  if (lua_isnil(L, box) || (!is_write && is_noted(L, box))) return;
  push_template(L, box, WATCHED_FIELDS);
  lua_createtable(L, IS_WRITE, 0);
  for (int part = TABLE; part <= VALUE; part++) {
    lua_pushvalue(L, part);
    lua_rawseti(L, -2, part);
  }
  lua_pushboolean(L, is_write);
  lua_rawseti(L, -2, IS_WRITE);
  lua_rawseti(L, -2, count_of(L, box) + 1);
  ((program_box *)lua_touserdata(L, box))->watched_count++;
}

int get_watched(lua_State *L) {
  luaL_checktype(L, TABLE, LUA_TTABLE);
  lua_settop(L, KEY);
  lua_pushvalue(L, KEY);
  lua_rawget(L, TABLE);
  note(L, false);
  lua_settop(L, VALUE);
  return 1;
}

int set_watched(lua_State *L) {
  luaL_checktype(L, TABLE, LUA_TTABLE);
  lua_settop(L, VALUE);
  note(L, true);
  lua_settop(L, VALUE);
  lua_rawset(L, TABLE);
  return 0;
}
