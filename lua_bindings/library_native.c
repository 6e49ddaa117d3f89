/* What the library needs from C. lua/moontensor/library/native.lua describes each function. */
#include "hints.h"
#include "library.h"
#include "watched.h"

#define MAX_OPTIONS 31

static int raise_from_library(lua_State *L) { raise_error(L, luaL_checkstring(L, 1), "%s", luaL_checkstring(L, 2)); }

static int describe(lua_State *L) {
  lua_settop(L, 1);
  describe_value(L, 1);
  return 1;
}

static int check_option_names(lua_State *L) {
  enum { FUNCTION = 1, OPTIONS, NAMES };
  const char *names[MAX_OPTIONS + 1] = {NULL};
  luaL_checktype(L, NAMES, LUA_TTABLE);
  luaL_checkstack(L, MAX_OPTIONS + LUA_MINSTACK, NULL);
  for (int i = 0; i < MAX_OPTIONS && lua_rawgeti(L, NAMES, i + 1) == LUA_TSTRING; i++) names[i] = lua_tostring(L, -1);
  check_options(L, OPTIONS, luaL_checkstring(L, FUNCTION), names);
  return 0;
}

static int whole_number(lua_State *L) {
  lua_pushinteger(L, check_whole_number(L, 3, luaL_checkstring(L, 1), luaL_checkstring(L, 2)));
  return 1;
}

/* The part of a message that follows the script's position. */
static const char *without_position(lua_State *L, const char *message) {
  push_position(L);
  size_t length = (size_t)lua_rawlen(L, -1);
  return strncmp(message, lua_tostring(L, -1), length) == 0 ? message + length : message;
}

static int call_as(lua_State *L) {
  enum { NAME_OF = 1, SUBJECT, FN };
  int status = lua_pcall(L, lua_gettop(L) - FN, LUA_MULTRET, 0);
  if (status == LUA_OK) return lua_gettop(L) - SUBJECT;
  if (status != LUA_ERRRUN || lua_type(L, FN) != LUA_TSTRING) return lua_error(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushvalue(L, NAME_OF);
  lua_pushvalue(L, SUBJECT);
  lua_call(L, 1, 1);
  const char *name = luaL_checkstring(L, -1);
  raise_error(L, name, "%s", without_position(L, lua_tostring(L, FN)));
}

static int precedes(lua_State *L) {
  lua_pushboolean(L, strcmp(luaL_checkstring(L, 1), luaL_checkstring(L, 2)) < 0);
  return 1;
}

static int check_interrupt(lua_State *L) {
  heed_interrupt(L, binding_of(L), luaL_checkstring(L, 1));
  return 0;
}

static int is_leaf(lua_State *L) {
  const tensor_box *box = check_box(L, binding_of(L), 1, "is_leaf", "x");
  lua_pushboolean(L, box->tensor == NULL || !tape_requires_grad(box->tensor) || tape_is_leaf(box->tensor));
  return 1;
}

static int is_recording(lua_State *L) {
  lua_pushboolean(L, binding_of(L)->cx->recorder != NULL);
  return 1;
}

static int new_op_function(lua_State *L) {
  binding *b = binding_of(L);
  const mt_op *op = op_find(b->cx, luaL_checkstring(L, 1));
  if (op == NULL) raise_error(L, "moontensor", "there is no op %s", lua_tostring(L, 1));
  push_op_function(L, b, op, luaL_checkstring(L, 2));
  return 1;
}

static int get_random_state(lua_State *L) {
  const mt_context *cx = binding_of(L)->cx;
  const uint64_t state[] = {cx->random_seed, cx->random_counter};
  lua_pushlstring(L, (const char *)state, sizeof state);
  return 1;
}

static int set_random_state(lua_State *L) {
  mt_context *cx = binding_of(L)->cx;
  uint64_t state[2];
  size_t length = 0;
  const char *bytes = luaL_checklstring(L, 1, &length);
  if (length != sizeof state) raise_error(L, "random.set_state", "the state must have %d bytes", (int)sizeof state);
  memcpy(state, bytes, sizeof state);
  cx->random_seed = state[0];
  cx->random_counter = state[1];
  return 0;
}

static int note_missing_function(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING) note_missing_field(L, 2);
  return 0;
}

/* Other libraries keep more in such a table than we do, as NumPy does `random.seed`, so what it lacks gets a hint. */
static int new_namespace(lua_State *L) {
  push_namespace(L, binding_of(L), luaL_checkstring(L, 1));
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, note_missing_function);
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
  return 1;
}

void push_library_native(lua_State *L, binding *b) {
  static const luaL_Reg plain[] = {
      {"raise", raise_from_library}, {"describe", describe}, {"check_option_names", check_option_names},
      {"call_as", call_as},          {"precedes", precedes}, {0}};
  static const luaL_Reg with_binding[] = {{"whole_number", whole_number},
                                          {"heed_interrupt", check_interrupt},
                                          {"is_leaf", is_leaf},
                                          {"is_recording", is_recording},
                                          {"get_watched", get_watched},
                                          {"set_watched", set_watched},
                                          {"new_op_function", new_op_function},
                                          {"get_random_state", get_random_state},
                                          {"set_random_state", set_random_state},
                                          {"new_namespace", new_namespace},
                                          {"new_nn_functions", new_nn_functions},
                                          {0}};
  lua_newtable(L);
  luaL_setfuncs(L, plain, 0);
  set_functions_of(L, b, with_binding);
}
