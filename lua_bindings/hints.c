#include "hints.h"

#include <string.h>

#include "library.h"
#include "spelling.h"

#define MAX_NAMES 1024

/* Its address is the registry's key for the name that the module last lacked. */
static const char missing_key = 0;

static const char *last_part(const char *name) {
  const char *end = name + strlen(name);
  while (end > name && end[-1] != '.' && end[-1] != ':') end--;
  return end;
}

/* The name of an op that is in a table such as mt.nn, by its last part. */
static const char *qualified_name(lua_State *L, const char *name) {
  for (const mt_op *op = op_table; op < op_table + OP_COUNT; op++) {
    size_t length = 0;
    for (const char *own = op_next_name(op, NULL, &length); own != NULL; own = op_next_name(op, own, &length)) {
      const char *dot = memchr(own, '.', length);
      if (dot == NULL || (size_t)(own + length - dot - 1) != strlen(name)) continue;
      if (memcmp(dot + 1, name, strlen(name)) == 0) return lua_pushlstring(L, own, length);
    }
  }
  return NULL;
}

static bool has_key(lua_State *L, int reference, const char *name) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, reference);
  lua_pushstring(L, name);
  bool has = lua_rawget(L, -2) != LUA_TNIL;
  lua_pop(L, 2);
  return has;
}

static const char *nearest_key(lua_State *L, int reference, const char *name) {
  const char **names = (const char **)new_userdata(L, (MAX_NAMES + 1) * sizeof *names);
  int count = 0;
  lua_rawgeti(L, LUA_REGISTRYINDEX, reference);
  for (lua_pushnil(L); count < MAX_NAMES && lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_type(L, -2) == LUA_TSTRING) names[count++] = lua_tostring(L, -2);
  }
  names[count] = NULL;
  return nearest_name(name, names);
}

/* As `help` takes it, or NULL. */
static const char *our_name_for(lua_State *L, const binding *b, const char *name) {
  const char *ours = our_function(name);
  if (ours == NULL && has_key(L, b->module_reference, name)) ours = name;
  return ours != NULL ? ours : qualified_name(L, name);
}

static const char *hint_of_function(lua_State *L, const char *ours) {
  if (strncmp(ours, "Tensor", strlen("Tensor")) != 0) return lua_pushfstring(L, "; did you mean mt.%s?", ours);
  return lua_pushfstring(L, "; did you mean x%s?", ours + strlen("Tensor"));
}

const char *hint_for_member(lua_State *L, const binding *b, const char *name) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  const char *ours = our_name_for(L, b, name);
  if (ours != NULL && !has_key(L, b->members_reference, last_part(ours))) return hint_of_function(L, ours);
  const char *member = ours != NULL ? last_part(ours) : nearest_key(L, b->members_reference, name);
  if (member == NULL) return "";
  const char *in_place = lua_pushfstring(L, "%s_", member);
  if (name[strlen(name) - 1] == '_' && has_key(L, b->members_reference, in_place)) member = in_place;
  return lua_pushfstring(L, "; did you mean \"%s\"?", member);
}

void note_missing_field(lua_State *L, int index) {
  lua_pushvalue(L, index);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &missing_key);
}

const char *hint_for_message(lua_State *L, const char *message) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  const binding *b = binding_find(L);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &missing_key);
  const char *name = lua_tostring(L, -1);
  if (b == NULL || name == NULL || strstr(message, lua_pushfstring(L, "a nil value (field '%s')", name)) == NULL)
    return "";
  /* NumPy's `random.random` does not mean the table `mt.random`. */
  if (is_library_part(name, strlen(name))) return "";
  const char *ours = our_name_for(L, b, name);
  if (ours == NULL) ours = nearest_key(L, b->module_reference, name);
  return ours != NULL ? hint_of_function(L, ours) : "";
}
