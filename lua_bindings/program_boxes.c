/* The userdata that holds a recorded program: making one, and running it. */
#include "recording.h"

int new_callable_type(lua_State *L, binding *b, const char *name, const luaL_Reg *metamethods) {
  lua_createtable(L, 0, 6);
  lua_pushstring(L, name);
  lua_setfield(L, -2, "__name");
  lua_pushstring(L, name);
  lua_setfield(L, -2, "__metatable");
  lua_pushlightuserdata(L, b);
  luaL_setfuncs(L, metamethods, 1);
  return luaL_ref(L, LUA_REGISTRYINDEX);
}

bool has_callable_type(lua_State *L, int index, int reference) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, reference);
  const void *metatable = lua_topointer(L, -1);
  lua_pop(L, 1);
  return metatable_of(L, index) == metatable;
}

void *check_callable_type(lua_State *L, int reference, const char *function) {
  if (!has_callable_type(L, 1, reference))
    raise_error(L, function, "this is %s, not what mt.%s returns", describe_value(L, 1), function);
  return lua_touserdata(L, 1);
}

program_box *push_program_box(lua_State *L, const binding *b) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  program_box *box = new_anchoring_userdata(L, sizeof *box);
  *box = (program_box){.arguments = EMPTY_TREE, .results = EMPTY_TREE, .grad_enabled = b->cx->grad_enabled};
  int index = lua_gettop(L);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->program_reference);
  lua_setmetatable(L, index);
  lua_createtable(L, 2, 0);
  for (int which = ARGUMENTS_TEMPLATE; which <= RESULTS_TEMPLATE; which++) {
    lua_newtable(L);
    lua_rawseti(L, -2, which);
  }
  set_anchor(L, index);
  push_template(L, index, ARGUMENTS_TEMPLATE);
  return box;
}

void push_template(lua_State *L, int box, int which) {
  push_anchor(L, box);
  lua_rawgeti(L, -1, which);
  lua_remove(L, -2);
}

/* Another finalizer can bring a program back after its own has run. */
mt_program *program_in(lua_State *L, int box, const char *function) {
  mt_program *program = ((program_box *)lua_touserdata(L, box))->program;
  if (program == NULL) raise_error(L, function, "the program has been freed");
  return program;
}

void list_boxes(lua_State *L, binding *b, box_list *list, int first, const char *function) {
  int count = lua_gettop(L) - first + 1;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  box_list_begin(L, list, count);
  box_list_add(L, b, list, first, count, function);
}

int gather_results(lua_State *L, int box, int count) {
  const value_tree *results = &((program_box *)lua_touserdata(L, box))->results;
  if (results->is_flat) return count;
  luaL_checkstack(L, LUA_MINSTACK, "too many results");
  push_template(L, box, RESULTS_TEMPLATE);
  tree_build(L, results, lua_gettop(L), lua_gettop(L) - count);
  return results->value_count;
}

int run_program_box(lua_State *L, binding *b, int box, const box_list *args, const char *function) {
  mt_context *cx = b->cx;
  mt_program *program = program_in(L, box, function);
  size_t scope = scope_open(cx);
  uint64_t writes = cx->writes;
  mt_results results = program_run(program, args->count, unbox_all(cx, args, "an argument"));
  if (failed(cx) && retry_after_collecting(L, b, scope, writes))
    results = program_run(program_in(L, box, function), args->count, unbox_all(cx, args, "an argument"));
  int count = results.count > 0 ? push_results(L, b, scope, results, false) : 0;
  finish_call(L, b, scope, function);
  return gather_results(L, box, count);
}

int try_small_run(lua_State *L, binding *b, int box, int first, int count) {
  const program_box *recorded = lua_touserdata(L, box);
  if (recorded->program == NULL || !recorded->arguments.is_flat || count > SMALL_OPERANDS) return -1;
  int top = lua_gettop(L);
  mt_layout_key keys[SMALL_OPERANDS];
  char *elements[SMALL_OPERANDS];
  bool are_small = true;
  /* Each look may leave a value on the stack, for which Lua's LUA_MINSTACK has room. */
  for (int i = 0; i < count && are_small; i++) {
    handle h = {0};
    are_small = peek_handle(L, b, first + i, &h) && h.key != 0;
    keys[i] = h.key;
    elements[i] = h.data;
  }
  lua_settop(L, top);
  _Alignas(64) char results[SMALL_RESULTS][SMALL_RESULT_BYTES];
  const small_graph *ran = are_small ? program_run_small(recorded->program, count, keys, elements, results) : NULL;
  if (ran == NULL) return -1;
  /* Pushing runs finalizers, which may replace the graph. */
  small_graph small = *ran;
  for (int i = 0; i < small.result_count; i++)
    push_small(L, b, small.results[i].key, results[i], small.results[i].bytes);
  return gather_results(L, box, small.result_count);
}
