/* Calls that the launch cache has captured as small graphs (graph/launch_cache.h). */
#include "handles.h"
#include "invocation.h"

/* A tensor that is given twice is described once, since its graph knows it as one. */
static bool add_tensor(keyed_call *r, int index, holder held) {
  handle *h = &r->handles[r->count];
  peek_holder(held, h);
  if (h->key == 0 || (h->tensor != NULL && h->tensor->weak)) return false;
  for (int i = 0; i < r->count; i++) {
    if (r->handles[i].identity != h->identity) continue;
    key_add(&r->key, (uint64_t)i << 60);
    return true;
  }
  key_add(&r->key, h->key);
  r->holders[r->count] = held;
  r->indices[r->count++] = index;
  return r->count < SMALL_OPERANDS;
}

static bool describe_call(lua_State *L, const invocation *call, keyed_call *r) {
  if (call->out_index[0] != 0 || call->out_index[1] != 0 || call->requires_grad || call->b->cx->recorder != NULL)
    return false;
  r->count = 0;
  r->key.length = 0;
  for (int i = 0; i < call->signature->count; i++) {
    if (!given(call->args[i])) continue;
    if (call->args[i].kind == VALUE_TENSORS && call->places[i] < 0) return false;
    key_add_value(&r->key, i, &call->args[i]);
    for (int j = 0; j < operand_count(call, i); j++) {
      if (!add_tensor(r, call->places[i] + j, operand_holder(L, call, i, j))) return false;
    }
  }
  return call->op->cpu_kernel == NULL;
}

/* Pushing runs finalizers, which may free the tensors or replace the cached graph, so all that it needs is copied
 * first. */
static bool push_all(lua_State *L, const invocation *call, const keyed_call *r, const small_graph *small,
                     char (*elements)[SMALL_RESULT_BYTES]) {
  int count = small->result_count;
  small_result results[SMALL_RESULTS];
  for (int i = 0; i < count; i++) results[i] = small->results[i];
  if (call->op->flags & OP_LIST) lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    const small_result *result = &results[i];
    if (result->viewed < 0) {
      push_small(L, call->b, result->key, elements[i], result->bytes);
    } else if (!push_small_view(L, call->b, r->indices[result->viewed], r->holders[result->viewed], result->key,
                                result->offset, call->name)) {
      return false;
    }
    if (call->op->flags & OP_LIST) lua_rawseti(L, -2, i + 1);
  }
  return true;
}

int try_captured_call(lua_State *L, const invocation *call, keyed_call *r) {
  mt_context *cx = call->b->cx;
  r->worth_capturing = false;
  const small_graph *small =
      describe_call(L, call, r) ? find_captured_call(cx, call->op, &r->key, &r->worth_capturing) : NULL;
  if (small == NULL) return -1;
  char *inputs[SMALL_OPERANDS];
  for (int i = 0; i < r->count; i++) inputs[i] = r->handles[i].data;
  _Alignas(64) char elements[SMALL_RESULTS][SMALL_RESULT_BYTES];
  if (!small_graph_run(cx, small, inputs, elements)) return -1;
  if (call->as_boolean) {
    lua_pushboolean(L, elements[0][0]);
    return small->results[0].viewed < 0 ? 1 : -1;
  }
  int count = (call->op->flags & OP_LIST) ? 1 : small->result_count;
  return push_all(L, call, r, small, elements) ? count : -1;
}
