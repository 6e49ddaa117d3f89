/* mt.jacobian, mt.hessian and mt.jvp. Each calls the user's function on a fresh variable with gradients on, and gives
 * the result to the op of its name: see engine/ops/rows/gradients.def. */
#include "binding.h"

/* Pushes the result of an op on one tensor. */
static const tensor_box *push_result_of(lua_State *L, binding *b, mt_op_index op, const tensor_box *x,
                                        const char *function) {
  mt_context *cx = b->cx;
  tensor_box *result = push_box(L, b);
  size_t scope = scope_open(cx);
  for (int attempt = 0; should_attempt(L, b, scope, attempt); attempt++)
    fill_box(cx, result, call_op(cx, op, NULL, ARGUMENTS(unbox(cx, x, "x"))));
  finish_call(L, b, scope, function);
  return result;
}

/* Runs protected, with the function's name, the user's function, the variable and the further arguments. The function
 * gets a copy, so that it may write to it. A table that it returns is stacked here, while gradients are still on. */
static int evaluate(lua_State *L) {
  enum { NAME = 1, FN, VARIABLE };
  binding *b = binding_of(L);
  const char *function = lua_touserdata(L, NAME);
  push_result_of(L, b, OP_copy, to_box(L, b, VARIABLE, function), function);
  lua_replace(L, VARIABLE);
  lua_call(L, lua_gettop(L) - FN, 1);
  check_operand_box(L, b, lua_gettop(L), function, "the function's result");
  return 1;
}

/* The stack has the user's function, x, and then from `first_extra` on its further arguments. */
static int differentiate(lua_State *L, mt_op_index op, int first_extra, const char *function) {
  binding *b = binding_of(L);
  mt_context *cx = b->cx;
  check_callable(L, 1, function);
  if (lua_gettop(L) < first_extra) lua_settop(L, first_extra - 1);
  int last = lua_gettop(L);
  const tensor_box *x = check_operand_box(L, b, 2, function, "x");
  const tensor_box *v = op == OP_jvp ? check_operand_box(L, b, 3, function, "v") : NULL;
  const tensor_box *variable = push_result_of(L, b, OP_variable, x, function);

  luaL_checkstack(L, last + LUA_MINSTACK, "too many arguments");
  lua_pushlightuserdata(L, b);
  lua_pushcclosure(L, evaluate, 1);
  lua_pushlightuserdata(L, (void *)function);
  lua_pushvalue(L, 1);
  lua_pushvalue(L, last + 1);
  for (int i = first_extra; i <= last; i++) lua_pushvalue(L, i);
  int before = begin_no_grad(L, b);
  cx->grad_enabled = true;
  recording_force_gradients(cx, 1);
  int status = lua_pcall(L, 3 + last - first_extra + 1, 1, 0);
  recording_force_gradients(cx, -1);
  end_no_grad(L, b, before);
  if (status != LUA_OK) return lua_error(L);

  const tensor_box *y = to_box(L, b, lua_gettop(L), function);
  size_t scope = scope_open(cx);
  mt_value args[] = {value_tensor(unbox(cx, y, "the function's result")), value_tensor(unbox(cx, variable, "x")),
                     v != NULL ? value_tensor(unbox(cx, v, "v")) : NONE};
  mt_results results = call_op_for_all(cx, op, v != NULL ? 3 : 2, args);
  int count = push_results(L, b, scope, results, false);
  finish_call(L, b, scope, function);
  return count;
}

static int jacobian(lua_State *L) { return differentiate(L, OP_jacobian, 3, "jacobian"); }
static int hessian(lua_State *L) { return differentiate(L, OP_hessian, 3, "hessian"); }
static int jvp(lua_State *L) { return differentiate(L, OP_jvp, 4, "jvp"); }

void open_derivatives(lua_State *L, binding *b) {
  add_functions(L, b, (luaL_Reg[]){{"jacobian", jacobian}, {"hessian", hessian}, {"jvp", jvp}, {0}});
}
