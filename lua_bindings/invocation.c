/* Beginning a call of an op, and making it once its arguments have been read. */
#include "invocation.h"

void begin_invocation(lua_State *L, binding *b, invocation *call, const mt_op *op, const char *name) {
  follow_coroutine(L, b);
  call->b = b;
  call->name = name;
  call->op = op;
  call->signature = op_signature(b->cx, op);
  if (call->signature == NULL && retry_after_collecting(L, b, scope_open(b->cx), b->cx->writes)) {
    call->signature = op_signature(b->cx, op);
  }
  if (call->signature == NULL) {
    finish_call(L, b, scope_open(b->cx), name);
    __builtin_unreachable();
  }
  for (int i = 0; i < call->signature->count; i++) call->args[i] = NONE;
  call->out_index[0] = call->out_index[1] = 0;
  call->in_place = call->requires_grad = call->as_boolean = call->has_plain_data = false;
  call->ints_used = 0;
}

void place_tensor_list(lua_State *L, invocation *call, int parameter, int table, int count) {
  call->args[parameter] = value_tensors(count, NULL);
  call->places[parameter] = -table;
  if (count > MAX_SPREAD_TENSORS) return;
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  call->places[parameter] = lua_gettop(L) + 1;
  for (int i = 1; i <= count; i++) lua_rawgeti(L, table, i);
}

static void box_listed(lua_State *L, const invocation *call, int parameter, box_list *boxes) {
  for (int i = 0; i < operand_count(call, parameter); i++) {
    push_operand(L, call, parameter, i);
    box_list_add(L, call->b, boxes, lua_gettop(L), 1, call->name);
    lua_pop(L, 1);
  }
}

/* The boxes of a call's tensors. */
typedef struct operands {
  box_list inputs; /* in the order of the parameters */
  tensor_box *out[2];
  tensor_box *externals[SMALL_OPERANDS];
} operands;

static void box_operands(lua_State *L, const invocation *call, const keyed_call *r, operands *o) {
  int count = 0;
  for (int i = 0; i < call->signature->count; i++) count += operand_count(call, i);
  box_list_begin(L, &o->inputs, count);
  for (int i = 0; i < call->signature->count; i++) {
    if (operand_count(call, i) == 0) continue;
    if (call->places[i] < 0) {
      box_listed(L, call, i, &o->inputs);
    } else if (call->args[i].kind == VALUE_TENSOR) {
      o->inputs.boxes[o->inputs.count++] =
          box_of_holder(L, call->b, call->places[i], operand_holder(L, call, i, 0), call->name);
    } else {
      box_list_add(L, call->b, &o->inputs, call->places[i], operand_count(call, i), call->name);
    }
  }
  for (int i = 0; i < 2; i++) {
    bool is_out = call->out_index[i] != 0 && !(call->op->flags & OP_MUTATES);
    o->out[i] = is_out ? to_box(L, call->b, call->out_index[i], call->name) : NULL;
  }
  for (int i = 0; r->worth_capturing && i < r->count; i++)
    o->externals[i] = box_of_holder(L, call->b, r->indices[i], r->holders[i], call->name);
}

static mt_results dispatch_unboxed(invocation *call, const keyed_call *r, const operands *o) {
  mt_context *cx = call->b->cx;
  const mt_signature *signature = call->signature;
  for (int i = 0, next = 0; i < signature->count; i++) {
    mt_value *value = &call->args[i];
    if (value->kind == VALUE_TENSOR) value->tensor = unbox(cx, o->inputs.boxes[next++], signature->parameters[i].name);
    if (value->kind != VALUE_TENSORS) continue;
    value->tensors = unbox_list(cx, &o->inputs, next, value->count, "a tensor in the list");
    next += value->count;
  }
  mt_request request = {.op = call->op,
                        .args = call->args,
                        .arg_count = signature->count,
                        .in_place = call->in_place,
                        .requires_grad = call->requires_grad};
  for (int i = 0; i < 2; i++) {
    if (o->out[i] != NULL) request.out[i] = unbox(cx, o->out[i], i == 0 ? "out" : call->op->second_out);
  }
  mt_tensor *externals[SMALL_OPERANDS];
  bool captures = r->worth_capturing && !failed(cx);
  for (int i = 0; captures && i < r->count; i++) {
    externals[i] = o->externals[i]->tensor;
    captures = !externals[i]->storage->tracked && !externals[i]->storage->revoked;
  }
  return captures ? capture_call(cx, &r->key, &request, r->count, externals) : dispatch(cx, &request);
}

/* The tensors that tables became are no one else's, and need not wait for the collector. */
static void release_tables(const box_list *inputs) {
  for (int i = 0; i < inputs->count; i++) {
    tensor_box *box = inputs->boxes[i];
    if (box->tensor == NULL || !box->tensor->weak) continue;
    tensor_release(box->tensor);
    box->tensor = NULL;
  }
}

/* A table that is only to be stored has been read into the very tensor that is asked for, unless it holds booleans,
 * which are left in the room of integers. */
static bool keep_table(lua_State *L, const invocation *call) {
  if (!(call->op->flags & OP_STORES) || call->args[0].kind != VALUE_TENSOR) return false;
  if (call->requires_grad || call->b->cx->recorder != NULL) return false;
  for (int i = 1; i < call->signature->count; i++) {
    if (given(call->args[i]) && call->args[i].kind != VALUE_DTYPE) return false;
  }
  mt_tensor *x = to_box(L, call->b, call->places[0], call->name)->tensor;
  if (x == NULL || !x->weak || x->dtype == MT_BOOL) return false;
  x->weak = false;
  lua_pushvalue(L, call->places[0]);
  finish_call(L, call->b, scope_open(call->b->cx), call->name);
  return true;
}

static bool read_truth(mt_context *cx, const mt_tensor *x) {
  if (is_meta(x))
    fail(cx, "there is no value to make a Lua boolean of, on meta or in a program; pass {as_tensor = true}");
  return read_element(cx, x, 0).integer != 0;
}

static int invoke_by_slow_path(lua_State *L, invocation *call, const keyed_call *r) {
  binding *b = call->b;
  mt_context *cx = b->cx;
  pace_collector(L, b);
  operands o;
  box_operands(L, call, r, &o);
  uint32_t flags = call->op->flags;
  bool several = (flags & (OP_LIST | OP_SEVERAL)) != 0;
  tensor_box *box = several || call->as_boolean || call->out_index[0] != 0 ? NULL : push_box(L, b);

  /* A finalizer may have run another coroutine since the call began. */
  if (L != b->coroutine) switch_coroutine(L, b);
  size_t scope = scope_open(cx);
  uint64_t writes = cx->writes;
  mt_results results = dispatch_unboxed(call, r, &o);
  if (failed(cx) && retry_after_collecting(L, b, scope, writes)) results = dispatch_unboxed(call, r, &o);

  int count = 1;
  if (results.count == 2 && call->out_index[0] != 0 && call->out_index[1] != 0) {
    /* The caller has given every result a place, so as to allocate nothing. */
    count = 2;
    for (int i = 0; i < count; i++) lua_pushvalue(L, call->out_index[i]);
  } else if (several || results.count > 1) {
    count = push_results(L, b, scope, results, (flags & OP_LIST) != 0);
    for (int i = 0; i < 2 && i < count; i++) {
      if (call->out_index[i] != 0) lua_copy(L, call->out_index[i], i - count);
    }
  } else if (call->as_boolean) {
    lua_pushboolean(L, read_truth(cx, result_at(cx, results, 0)));
  } else if (box != NULL) {
    count = results.count;
    if (count == 1) fill_box(cx, box, result_at(cx, results, 0));
  } else {
    lua_pushvalue(L, call->out_index[0]);
  }
  release_tables(&o.inputs);
  finish_paced_call(L, b, scope, call->name);
  return count;
}

int invoke(lua_State *L, invocation *call) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (!HAS_INTEGER_SUBTYPE && call->has_plain_data) find_integers(L, call);
  if (call->op->index == OP_fill && fill_small(L, call)) return 1;
  keyed_call r;
  int count = try_captured_call(L, call, &r);
  if (count >= 0) return count;
  return keep_table(L, call) ? 1 : invoke_by_slow_path(L, call, &r);
}
