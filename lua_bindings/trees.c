/* A template lists the values depth first, each as its kind and one more entry: a constant itself, or the number of a
 * table's keys. Each key of a table then follows, with its value after it. */
#include "trees.h"

#include <math.h>

#define MAX_DEPTH 64
#define MAX_TEMPLATE_LENGTH 3000000 /* a value in a table takes three entries */
#define STACK_MARGIN 8

enum { NODE_TENSOR, NODE_CONSTANT, NODE_TABLE };

typedef struct walk {
  lua_State *L;
  const binding *b;
  int template; /* or 0, for a walk that only counts */
  int position; /* in the template, of the last entry that was read or written */
  int tensor;   /* on the stack, where the next one is or goes */
  bool takes_operands;
  const char *function, *what;
} walk;

static bool is_plain_table(lua_State *L, int index) {
  if (!lua_istable(L, index)) return false;
  if (!lua_getmetatable(L, index)) return true;
  lua_pop(L, 1);
  return false;
}

static void store_top(const walk *w, int position) {
  if (w->template == 0) {
    lua_pop(w->L, 1);
  } else {
    lua_rawseti(w->L, w->template, position);
  }
}

static void append_top(walk *w) { store_top(w, ++w->position); }

static void append_number(walk *w, int number) {
  lua_pushinteger(w->L, number);
  append_top(w);
}

static void push_next(walk *w) { lua_rawgeti(w->L, w->template, ++w->position); }

static int next_number(walk *w) {
  push_next(w);
  int number = (int)lua_tointeger(w->L, -1);
  lua_pop(w->L, 1);
  return number;
}

static void describe(walk *w, int index, bool is_constant, int depth) {
  lua_State *L = w->L;
  if (depth > MAX_DEPTH)
    raise_error(L, w->function, "%s contains itself, or has tables over %d deep", w->what, MAX_DEPTH);
  if (w->position > MAX_TEMPLATE_LENGTH) raise_error(L, w->function, "%s holds over a million values", w->what);
  luaL_checkstack(L, STACK_MARGIN, NULL);
  bool is_leaf = !is_constant && is_tensor(L, w->b, index);
  bool is_table = !is_constant && is_plain_table(L, index);
  append_number(w, is_table ? NODE_TABLE : (is_leaf ? NODE_TENSOR : NODE_CONSTANT));
  w->tensor += is_leaf;
  if (is_leaf || is_table) {
    lua_pushboolean(L, false);
  } else {
    lua_pushvalue(L, index);
  }
  append_top(w);
  if (!is_table) return;
  int count_position = w->position;
  int count = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), count++) {
    lua_pushvalue(L, -2);
    append_top(w);
    describe(w, lua_gettop(L), false, depth + 1);
  }
  lua_pushinteger(L, count);
  store_top(w, count_position);
}

void tree_add(lua_State *L, binding *b, value_tree *tree, int template, int index, bool is_constant,
              const char *function, const char *what) {
  walk w = {.L = L, .b = b, .template = template, .position = tree->length, .function = function, .what = what};
  /* A first walk refuses a table that is too large, before any memory is spent on it. */
  walk counting = w;
  counting.template = 0;
  describe(&counting, index, is_constant, 0);
  describe(&w, index, is_constant, 0);
  tree->is_flat = tree->is_flat && !is_constant && is_tensor(L, b, index);
  tree->value_count++;
  tree->tensor_count += w.tensor;
  tree->length = w.position;
}

/* A function can tell 2 from 2.0 and 0.0 from -0.0, and all NaNs are alike to it. */
static bool same_constant(lua_State *L, int a, int b) {
  if (lua_type(L, a) != LUA_TNUMBER || lua_type(L, b) != LUA_TNUMBER) return lua_rawequal(L, a, b);
  if (lua_isinteger(L, a) != lua_isinteger(L, b)) return false;
  double first = lua_tonumber(L, a);
  double second = lua_tonumber(L, b);
  return (isnan(first) && isnan(second)) || (lua_rawequal(L, a, b) && !signbit(first) == !signbit(second));
}

static bool has_key_count(lua_State *L, int index, int count) {
  for (lua_pushnil(L); count >= 0 && lua_next(L, index); count--) lua_pop(L, 1);
  return count == 0;
}

/* On false it leaves values on the stack. */
static bool match(walk *w, int index) {
  lua_State *L = w->L;
  int kind = next_number(w);
  if (kind == NODE_TENSOR) {
    w->position++;
    lua_copy(L, index, w->tensor++);
    return w->takes_operands || is_tensor(L, w->b, index);
  }
  if (kind == NODE_CONSTANT) {
    push_next(w);
    bool same = same_constant(L, index, lua_gettop(L));
    lua_pop(L, 1);
    return same;
  }
  int count = next_number(w);
  luaL_checkstack(L, STACK_MARGIN, NULL);
  if (!is_plain_table(L, index) || !has_key_count(L, index, count)) return false;
  for (; count > 0; count--, lua_pop(L, 1)) {
    push_next(w);
    if (lua_rawget(L, index) == LUA_TNIL || !match(w, lua_gettop(L))) return false;
  }
  return true;
}

bool tree_match(lua_State *L, const binding *b, const value_tree *tree, int template, int first, bool takes_operands) {
  int top = lua_gettop(L);
  luaL_checkstack(L, tree->tensor_count + LUA_MINSTACK, "too many tensors");
  lua_settop(L, top + tree->tensor_count);
  walk w = {.L = L, .b = b, .template = template, .tensor = top + 1, .takes_operands = takes_operands};
  bool matches = true;
  for (int i = 0; i < tree->value_count && matches; i++) matches = match(&w, first + i);
  if (!matches) lua_settop(L, top);
  return matches;
}

static void build(walk *w) {
  lua_State *L = w->L;
  luaL_checkstack(L, STACK_MARGIN, "too many values");
  int kind = next_number(w);
  if (kind == NODE_CONSTANT) {
    push_next(w);
  } else if (kind == NODE_TENSOR) {
    w->position++;
    lua_pushvalue(L, w->tensor++);
  } else {
    lua_newtable(L);
    for (int count = next_number(w); count > 0; count--) {
      push_next(w);
      build(w);
      lua_rawset(L, -3);
    }
  }
}

void tree_build(lua_State *L, const value_tree *tree, int template, int first) {
  walk w = {.L = L, .template = template, .tensor = first};
  for (int i = 0; i < tree->value_count; i++) build(&w);
}
