/* A call of an op from Lua, between reading its arguments and making it. Whatever it refers to is kept alive by the
 * Lua stack, where reading an argument may leave values. */
#ifndef MT_LUA_INVOCATION_H
#define MT_LUA_INVOCATION_H

#include "handles.h"

#define INVOCATION_INTS 48
/* A longer list is kept in a table, since Lua 5.1 and LuaJIT let a C function have only 8,000 values on its stack. */
#define MAX_SPREAD_TENSORS 256

typedef struct invocation {
  binding *b;
  const char *name;
  const mt_op *op;
  const mt_signature *signature;
  mt_value args[MAX_PARAMETERS];
  /* Where an argument's tensors stand on the stack, as they do until the last moment. For a long list it is negative:
   * minus the index of a table that holds them. */
  int places[MAX_PARAMETERS];
  holder holders[MAX_PARAMETERS]; /* of an argument that is one tensor, if that is known yet */
  int out_index[2];               /* on the stack; 0 if the result is new */
  bool has_plain_data;            /* a Lua number or table stands for a tensor */
  bool in_place, requires_grad;
  bool as_boolean; /* Lua gets the result's one element */
  int ints_used;
  int64_t ints[INVOCATION_INTS];
} invocation;

static inline int operand_count(const invocation *call, int parameter) {
  const mt_value *value = &call->args[parameter];
  return value->kind == VALUE_TENSORS ? value->count : value->kind == VALUE_TENSOR;
}

/* Gives a parameter the tensor at an absolute `index`. */
static inline void place_tensor(invocation *call, int parameter, int index) {
  call->args[parameter].kind = VALUE_TENSOR;
  call->places[parameter] = index;
  call->holders[parameter] = (holder){0};
}

/* The holder of one of a parameter's tensors, counting from 0, unless they are a long list. */
static inline holder operand_holder(lua_State *L, const invocation *call, int parameter, int which) {
  if (call->args[parameter].kind == VALUE_TENSOR && call->holders[parameter].userdata != NULL)
    return call->holders[parameter];
  holder held = find_holder(L, call->b, call->places[parameter] + which);
  lua_pop(L, 1);
  return held;
}

/* Pushes one of a parameter's tensors, counting from 0. */
static inline void push_operand(lua_State *L, const invocation *call, int parameter, int which) {
  int place = call->places[parameter];
  if (place < 0) {
    lua_rawgeti(L, -place, which + 1);
  } else {
    lua_pushvalue(L, place + which);
  }
}

void begin_invocation(lua_State *L, binding *b, invocation *call, const mt_op *op, const char *name);
/* Gives a parameter the tensors in the table at an absolute index, which no script may be able to reach. */
void place_tensor_list(lua_State *L, invocation *call, int parameter, int table, int count);
/* Makes the call, pushes its results, and returns how many. */
int invoke(lua_State *L, invocation *call);

/* Reading arguments (arguments.c). */

/* Reads the value at an absolute `index` for one parameter, by its type. */
void read_argument(lua_State *L, invocation *call, int parameter, int index);
/* Reads `count` values from an absolute `first` as a list of tensors. */
void read_spread_tensors(lua_State *L, invocation *call, int parameter, int first, int count);
/* Reads the whole stack: arguments by position, and then options by name. */
void read_arguments(lua_State *L, invocation *call);

/* Whole numbers, where Lua has no integer subtype (whole_numbers.c). */

/* Makes integers of the call's whole numbers, and of its tables of them, where they are to count as such. */
void find_integers(lua_State *L, invocation *call);
/* The same rule for a bare call's operands: whether its whole numbers count as integers. */
bool bare_call_has_integers(mt_context *cx, const mt_op *op, const mt_layout_key *keys, int count);

/* A call as the launch cache knows it, with each of its tensors once. */
typedef struct keyed_call {
  bool worth_capturing;
  int count;
  int indices[SMALL_OPERANDS];
  holder holders[SMALL_OPERANDS];
  handle handles[SMALL_OPERANDS];
  mt_call_key key;
} keyed_call;

/* Makes the call by its cached graph, and returns how many results it pushed; or -1, perhaps with values left on the
 * stack (captured_calls.c). */
int try_captured_call(lua_State *L, const invocation *call, keyed_call *r);

/* Does a call of `fill` and pushes its result, if the tensor is small and the value a number (small_elements.c). */
bool fill_small(lua_State *L, const invocation *call);

/* Whether try_alias_call serves the op. That pushes the result, if it is an alias of the operand (alias_calls.c). */
bool may_give_alias(const mt_op *op);
bool try_alias_call(lua_State *L, binding *b, const mt_op *op, const char *name);

/* Makes the call from the launch cache, if the stack holds a bare call, and pushes its result (bare_calls.c). */
bool try_bare_call(lua_State *L, binding *b, const mt_op *op, const char *name, bool in_place);

#endif
