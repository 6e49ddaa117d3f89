/* A Lua function for each of the op table's names, and the operators. */
#include <string.h>

#include "handles.h"
#include "invocation.h"
#include "library.h"

/* The upvalue of an op's function. */
typedef struct op_function {
  binding *b;
  const mt_op *op;
  bool in_place, may_be_bare, may_give_alias;
  char name[];
} op_function;

/* Apart from its caller, so that a bare call does not pay for its stack frame. */
__attribute__((noinline)) static int call_by_slow_path(lua_State *L, const op_function *f) {
  if (f->b->cx == NULL) raise_error(L, f->name, "the Lua state is closing");
  if (f->may_give_alias && try_alias_call(L, f->b, f->op, f->name)) return 1;
  if (is_interposed(L, f->b)) return call_outside_recording(L, f->b);
  invocation call;
  begin_invocation(L, f->b, &call, f->op, f->name);
  call.in_place = f->in_place;
  read_arguments(L, &call);
  return invoke(L, &call);
}

static int call_function(lua_State *L) {
  const op_function *f = lua_touserdata(L, lua_upvalueindex(1));
  if (f->may_be_bare && f->b->cx != NULL && try_bare_call(L, f->b, f->op, f->name, f->in_place)) return 1;
  return call_by_slow_path(L, f);
}

/* Lua gives a unary metamethod its operand twice. */
static int call_unary_operator(lua_State *L) {
  lua_settop(L, 1);
  return call_function(L);
}

/* Pushes the closure, and returns its name. */
static const char *push_function(lua_State *L, binding *b, const mt_op *op, const char *name, size_t length,
                                 bool in_place, lua_CFunction body) {
  op_function *f = new_userdata(L, sizeof *f + length + sizeof "_");
  f->b = b;
  f->op = op;
  f->in_place = in_place;
  /* A cached launch that fails is run again by the slow path, which a host's kernel would not expect. */
  f->may_be_bare = op->infer != NULL && op->cpu_kernel == NULL;
  f->may_give_alias = !in_place && may_give_alias(op);
  memcpy(f->name, name, length);
  memcpy(f->name + length, in_place ? "_" : "\0", sizeof "_");
  lua_pushcclosure(L, body, 1);
  return f->name;
}

/* Read from the signature's text, so that loading the module parses none. */
static bool starts_with_a_tensor(const mt_op *op) {
  const char *end = op->signature + strcspn(op->signature, ":,");
  return *end != ':' || strncmp(end, ": mask", 6) == 0 || strncmp(end, ": indices", 9) == 0 ||
         strncmp(end, ": ...", 5) == 0;
}

/* Pops the function into the module at `module`, and into the tensors' members above that. */
static void install(lua_State *L, int module, const mt_op *op, const char *name) {
  const char *dot = strchr(name, '.');
  const char *short_name = dot != NULL ? dot + 1 : name;
  if (starts_with_a_tensor(op)) {
    int taken_by = lua_getfield(L, module + 1, short_name);
    lua_pop(L, 1);
    /* A host's op may hide a method, but not a field such as `shape`. */
    if (taken_by == LUA_TNIL || (taken_by == LUA_TFUNCTION && dot == NULL)) {
      lua_pushvalue(L, -1);
      lua_setfield(L, module + 1, short_name);
    }
  }
  if (dot == NULL) {
    lua_setfield(L, module, name);
    return;
  }
  luaL_getsubtable(L, module, lua_pushlstring(L, name, (size_t)(dot - name)));
  lua_pushvalue(L, -3);
  lua_setfield(L, -2, short_name);
  lua_pop(L, 3);
}

void add_op_functions(lua_State *L, binding *b, const mt_op *op) {
  if (op->flags & OP_INTERNAL) return;
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->module_reference);
  int module = lua_gettop(L);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->members_reference);
  size_t length = 0;
  for (const char *name = op_next_name(op, NULL, &length); name != NULL; name = op_next_name(op, name, &length)) {
    const char *dot = memchr(name, '.', length);
    if (op->cpu_kernel == NULL && dot != NULL && is_library_part(name, (size_t)(dot - name))) continue;
    install(L, module, op, push_function(L, b, op, name, length, false, call_function));
    if (op->flags & OP_IN_PLACE) install(L, module, op, push_function(L, b, op, name, length, true, call_function));
  }
  lua_pop(L, 2);
}

void push_namespace(lua_State *L, binding *b, const char *prefix) {
  lua_newtable(L);
  for (const mt_op *op = op_table; op < op_table + OP_COUNT; op++) {
    size_t length = 0;
    for (const char *name = op_next_name(op, NULL, &length); name != NULL; name = op_next_name(op, name, &length)) {
      if (strncmp(name, prefix, strlen(prefix)) != 0) continue;
      lua_setfield(L, -2, push_function(L, b, op, name, length, false, call_function) + strlen(prefix));
    }
  }
}

void push_op_function(lua_State *L, binding *b, const mt_op *op, const char *name) {
  push_function(L, b, op, name, strlen(name), false, call_function);
}

static int compare(lua_State *L, binding *b, mt_op_index op, const char *name) {
  invocation call;
  begin_invocation(L, b, &call, &op_table[op], name);
  for (int i = 0; i < 2; i++) {
    read_argument(L, &call, i, i + 1);
    const mt_tensor *x = operand_count(&call, i) == 1 ? to_box(L, b, i + 1, name)->tensor : NULL;
    if (x == NULL) continue;
    if (is_meta(x) || b->cx->recorder != NULL)
      raise_error(L, name, "there is no value to compare, on meta or in a program");
    if (op != OP_array_equal && tensor_size(x) != 1) {
      raise_error(L, name, "each side must have one element, but one has the shape %s; %s compares elementwise",
                  SHAPE_TEXT(b->cx, x), op_table[op].id);
    }
  }
  call.as_boolean = true;
  return invoke(L, &call);
}

static int equals(lua_State *L) {
  binding *b = binding_of(L);
  if (is_tensor(L, b, 1) && is_tensor(L, b, 2)) return compare(L, b, OP_array_equal, "==");
  lua_pushboolean(L, false);
  return 1;
}

static int less_than(lua_State *L) { return compare(L, binding_of(L), OP_less, "<"); }
static int at_most(lua_State *L) { return compare(L, binding_of(L), OP_less_equal, "<="); }

static void open_operators(lua_State *L, binding *b) {
  static const struct {
    const char *event;
    mt_op_index op;
  } operators[] = {{"__add", OP_add},
                   {"__sub", OP_subtract},
                   {"__mul", OP_multiply},
                   {"__div", OP_divide},
                   {"__idiv", OP_floor_divide},
                   {"__mod", OP_remainder},
                   {"__pow", OP_float_power},
                   {"__unm", OP_negative},
                   {"__band", OP_bitwise_and},
                   {"__bor", OP_bitwise_or},
                   {"__bxor", OP_bitwise_xor},
                   {"__bnot", OP_bitwise_invert},
                   {"__shl", OP_bitwise_left_shift},
                   {"__shr", OP_bitwise_right_shift}};
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->box_reference);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->small_reference);
  for (int i = 0; i < COUNT_OF(operators); i++) {
    mt_op_index op = operators[i].op;
    const char *name = op_table[op == OP_float_power ? OP_pow : op].id;
    bool unary = op == OP_negative || op == OP_bitwise_invert;
    push_function(L, b, &op_table[op], name, strlen(name), false, unary ? call_unary_operator : call_function);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, operators[i].event);
    lua_setfield(L, -3, operators[i].event);
  }
  lua_pop(L, 2);
  add_metamethods(L, b, (luaL_Reg[]){{"__eq", equals}, {"__lt", less_than}, {"__le", at_most}, {0}});
}

void open_functions(lua_State *L, binding *b) {
  for (int i = 0; i < OP_COUNT; i++) add_op_functions(L, b, &op_table[i]);
  open_operators(L, b);
}
