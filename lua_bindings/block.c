/* mt.block, whose nested lists the op takes as a flat one with their lengths. */
#include "invocation.h"

enum { NESTED = 1, ARRAYS, LENGTHS }; /* on the stack */
/* A few tables that hold each other many times over would otherwise fill Lua's memory. */
enum { MAX_ITEMS = 1 << 16 };

typedef struct flattening {
  binding *b;
  int depth, array_count, list_count;
} flattening;

static void check_room(lua_State *L, int count) {
  if (count >= MAX_ITEMS) raise_error(L, "block", "arrays must hold at most %d items", (int)MAX_ITEMS);
}

/* Pops a value that lies within `level` lists. The first array that is met decides how deep all must lie. */
static void flatten(lua_State *L, flattening *f, int level) {
  heed_interrupt_at(L, f->b, (int64_t)f->array_count + f->list_count + 1, "block");
  bool is_list = lua_istable(L, -1);
  if (f->depth < 0 && !is_list) f->depth = level;
  if (f->depth >= 0 && is_list != (level < f->depth))
    raise_error(L, "block", "the lists in arrays must all be nested equally deep");
  if (!is_list) {
    check_room(L, f->array_count);
    if (lua_isnil(L, -1)) raise_error(L, "block", "arrays must be nested lists of tensors or numbers, without nil");
    lua_rawseti(L, ARRAYS, ++f->array_count);
    return;
  }
  if (level == MT_MAX_DIMS) raise_error(L, "block", "arrays is nested more than %d deep", MT_MAX_DIMS);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_Integer length = check_list(L, lua_gettop(L), "block", "arrays");
  if (length == 0) raise_error(L, "block", "arrays must not hold an empty list");
  check_room(L, f->list_count);
  lua_pushinteger(L, length);
  lua_rawseti(L, LENGTHS, ++f->list_count);
  for (lua_Integer i = 1; i <= length; i++) {
    lua_rawgeti(L, -1, i);
    flatten(L, f, level + 1);
  }
  lua_pop(L, 1);
}

static int block(lua_State *L) {
  flattening f = {.b = binding_of(L), .depth = -1};
  check_no_options(L, 1, "block");
  lua_settop(L, NESTED);
  lua_newtable(L);
  lua_newtable(L);
  lua_pushvalue(L, NESTED);
  flatten(L, &f, 0);
  lua_remove(L, NESTED);
  lua_pushinteger(L, f.depth);
  invocation call;
  begin_invocation(L, f.b, &call, &op_table[OP_block], "block");
  read_arguments(L, &call);
  return invoke(L, &call);
}

void open_block(lua_State *L, binding *b) { add_functions(L, b, (luaL_Reg[]){{"block", block}, {0}}); }
