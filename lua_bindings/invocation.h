/* A call of an op from Lua, between reading its arguments and making it. Whatever it refers to is kept alive by the
 * Lua stack, where reading an argument may leave values. */
#ifndef MT_LUA_INVOCATION_H
#define MT_LUA_INVOCATION_H

#include "handles.h"
#include "program/repeat.h"

#define INVOCATION_INTS 48

typedef struct invocation {
  binding *b;
  const char *name;
  const mt_op *op;
  const mt_signature *signature;
  mt_value args[MAX_PARAMETERS];
  int places[MAX_PARAMETERS]; /* where an argument's tensors stand on the stack; they stay there until the last moment
                               */
  int out_index[2];           /* on the stack; 0 if the result is new */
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
}

void begin_invocation(lua_State *L, binding *b, invocation *call, const mt_op *op, const char *name);
/* Reads the value at an absolute `index` for one parameter, by its type. */
void read_argument(lua_State *L, invocation *call, int parameter, int index);
/* Reads `count` values from an absolute `first` as a list of tensors. */
void read_spread_tensors(lua_State *L, invocation *call, int parameter, int first, int count);
/* Reads the whole stack: arguments by position, and then options by name. */
void read_arguments(lua_State *L, invocation *call);
/* Makes the call, pushes its results, and returns how many. */
int invoke(lua_State *L, invocation *call);

/* A call as repeats know it, with each of its tensors once. */
typedef struct repeatable {
  bool worth_making;
  int count;
  int indices[REPEAT_TENSORS];
  handle handles[REPEAT_TENSORS];
  mt_call_key key;
} repeatable;

/* Makes the call by a repeat, and returns how many results it pushed; or -1, perhaps with values left on the stack
 * (repeats.c). */
int try_repeat(lua_State *L, const invocation *call, repeatable *r);

/* Makes the call by a shortcut, if the stack holds what one takes, and pushes its result (shortcuts.c). */
bool try_shortcut(lua_State *L, binding *b, const mt_op *op, bool in_place);

#endif
