/* Making a call whose arguments have been read. */
#include "invocation.h"

#include "ops/transfer.h"

static mt_results dispatch_unboxed(invocation *call) {
  mt_context *cx = call->b->cx;
  const mt_signature *signature = call->signature;
  for (int i = 0; i < signature->count; i++) {
    const char *name = signature->parameters[i].name;
    if (call->boxes[i] != NULL) call->args[i] = value_tensor(unbox(cx, call->boxes[i], name));
    if (call->lists[i] == NULL) continue;
    mt_tensor **tensors = (mt_tensor **)call->args[i].tensors;
    for (int j = 0; j < call->args[i].count; j++) tensors[j] = unbox(cx, call->lists[i][j], "a tensor in the list");
  }
  mt_request request = {.op = call->op,
                        .args = call->args,
                        .arg_count = signature->count,
                        .in_place = call->in_place,
                        .requires_grad = call->requires_grad};
  for (int i = 0; i < 2; i++) {
    if (call->out[i] != NULL) request.out[i] = unbox(cx, call->out[i], i == 0 ? "out" : call->op->second_out);
  }
  return dispatch(cx, &request);
}

/* The tensors that tables became are no one else's, and need not wait for the collector. */
static void release_tables(const invocation *call) {
  for (int i = 0; i < call->signature->count; i++) {
    tensor_box *box = call->boxes[i];
    if (box == NULL || box->tensor == NULL || !box->tensor->weak) continue;
    tensor_release(box->tensor);
    box->tensor = NULL;
  }
}

static bool read_truth(mt_context *cx, const mt_tensor *x) {
  if (is_meta(x))
    fail(cx, "there is no value to make a Lua boolean of, on meta or in a program; pass {as_tensor = true}");
  return read_element(cx, x, 0).integer != 0;
}

int invoke(lua_State *L, invocation *call) {
  binding *b = call->b;
  mt_context *cx = b->cx;
  uint32_t flags = call->op->flags;
  bool several = (flags & (OP_LIST | OP_SEVERAL)) != 0;
  tensor_box *box = several || call->as_boolean || call->out_index[0] != 0 ? NULL : push_box(L, b);

  size_t scope = scope_open(cx);
  uint64_t writes = cx->writes;
  mt_results results = dispatch_unboxed(call);
  if (failed(cx) && retry_after_collecting(L, b, scope, writes)) results = dispatch_unboxed(call);

  int count = 1;
  if (several || results.count > 1) {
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
  release_tables(call);
  finish_call(L, b, scope, call->name);
  return count;
}
