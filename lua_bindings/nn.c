/* The functions of mt.nn, and its quantized weights. */
#include "invocation.h"
#include "library.h"

#define QUANTIZED "moontensor.Quantized"

static int call_op_named(lua_State *L, binding *b, mt_op_index op, const char *name) {
  invocation call;
  begin_invocation(L, b, &call, &op_table[op], name);
  read_arguments(L, &call);
  return invoke(L, &call);
}

static bool is_quantized(lua_State *L, int index) {
  if (!lua_istable(L, index) || !lua_getmetatable(L, index)) return false;
  lua_getfield(L, LUA_REGISTRYINDEX, QUANTIZED);
  bool is = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is;
}

/* Replaces the quantized weight at `index` with its codes, scales and bits, which is how the ops take it. */
static void spread_quantized(lua_State *L, int index, const char *function) {
  static const char *const fields[] = {"codes", "scales", "bits"};
  if (!is_quantized(L, index)) {
    raise_error(L, function, "weight must be a result of quantize, not %s", describe_value(L, index));
  }
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  for (int i = 0; i < COUNT_OF(fields); i++) {
    lua_pushstring(L, fields[i]);
    lua_rawget(L, index);
    lua_insert(L, index + 1 + i);
  }
  lua_remove(L, index);
}

/* Pushes a quantized weight with the codes and scales that are on top of the stack. */
static int push_quantized(lua_State *L, binding *b, int64_t bits, const char *function) {
  int codes = lua_gettop(L) - 1;
  const tensor_box *boxes[2] = {check_box(L, b, codes, function, "codes"),
                                check_box(L, b, codes + 1, function, "scales")};
  size_t scope = scope_open(b->cx);
  const mt_tensor *bytes = unbox(b->cx, boxes[0], "codes"), *scales = unbox(b->cx, boxes[1], "scales");
  int64_t shape[2] = {tensor_dim(bytes, 0), dim_multiply(b->cx, tensor_dim(bytes, -1), bits == 4 ? 2 : 1)};
  bool is_known = meta_known(&bytes->meta) && meta_known(&scales->meta);
  int64_t size = is_known ? tensor_size(bytes) + tensor_size(scales) * (int64_t)mt_dtype_size(scales->dtype) : -1;
  if (!is_known) fail(b->cx, "the sizes of weight must be known");
  finish_call(L, b, scope, function);
  lua_createtable(L, 0, 5);
  lua_pushvalue(L, codes);
  lua_setfield(L, -2, "codes");
  lua_pushvalue(L, codes + 1);
  lua_setfield(L, -2, "scales");
  lua_pushinteger(L, bits);
  lua_setfield(L, -2, "bits");
  push_dims(L, b->cx, 2, shape);
  lua_setfield(L, -2, "shape");
  lua_pushinteger(L, size);
  lua_setfield(L, -2, "bytes");
  lua_getfield(L, LUA_REGISTRYINDEX, QUANTIZED);
  lua_setmetatable(L, -2);
  return 1;
}

/* The shapes of the results do not tell the bits, so those are taken from the call. The op refuses all but 4 and 8. */
static int64_t bits_of(lua_State *L, const invocation *call) {
  int parameter = PARAMETER(call->signature, bits);
  const mt_value *bits = &call->args[parameter];
  if (bits->kind == VALUE_TENSOR) return check_whole_number(L, call->places[parameter], call->name, "bits");
  if (bits->kind == VALUE_REAL) return bits->real == 4 ? 4 : 8;
  return given(*bits) ? bits->integer : 8;
}

static int quantize(lua_State *L) {
  binding *b = binding_of(L);
  invocation call;
  begin_invocation(L, b, &call, &op_table[OP_quantize], "nn.quantize");
  read_arguments(L, &call);
  int64_t bits = bits_of(L, &call);
  invoke(L, &call);
  return push_quantized(L, b, bits, call.name);
}

static int dequantize(lua_State *L) {
  binding *b = binding_of(L);
  check_no_options(L, 1, "dequantize");
  lua_settop(L, 1);
  spread_quantized(L, 1, "dequantize");
  return call_op_named(L, b, OP_dequantize, "dequantize");
}

static int move_quantized(lua_State *L) {
  binding *b = binding_of(L);
  check_argument_count(L, 2, "to");
  lua_settop(L, 2);
  spread_quantized(L, 1, "to");
  int64_t bits = check_whole_number(L, 3, "to", "bits");
  for (int i = 1; i <= 2; i++) {
    invocation call;
    begin_invocation(L, b, &call, &op_table[OP_to], "to");
    read_argument(L, &call, 0, i);
    read_argument(L, &call, 1, 4);
    invoke(L, &call);
    lua_replace(L, i);
  }
  lua_settop(L, 2);
  return push_quantized(L, b, bits, "to");
}

static int linear(lua_State *L) {
  binding *b = binding_of(L);
  if (!is_quantized(L, 2)) return call_op_named(L, b, OP_linear, "nn.linear");
  spread_quantized(L, 2, "nn.linear");
  return call_op_named(L, b, OP_quantized_linear, "nn.linear");
}

static int embedding(lua_State *L) {
  binding *b = binding_of(L);
  if (!is_quantized(L, 2)) return call_op_named(L, b, OP_embedding, "nn.embedding");
  spread_quantized(L, 2, "nn.embedding");
  return call_op_named(L, b, OP_quantized_embedding, "nn.embedding");
}

static void register_quantized(lua_State *L, binding *b) {
  lua_createtable(L, 0, 2);
  lua_createtable(L, 0, 2);
  set_functions_of(L, b, (luaL_Reg[]){{"dequantize", dequantize}, {"to", move_quantized}, {0}});
  lua_setfield(L, -2, "__index");
  lua_pushliteral(L, QUANTIZED);
  lua_setfield(L, -2, "__name");
  lua_setfield(L, LUA_REGISTRYINDEX, QUANTIZED);
}

int new_nn_functions(lua_State *L) {
  binding *b = binding_of(L);
  if (lua_getfield(L, LUA_REGISTRYINDEX, QUANTIZED) == LUA_TNIL) register_quantized(L, b);
  push_namespace(L, b, "nn.");
  set_functions_of(L, b, (luaL_Reg[]){{"embedding", embedding}, {"linear", linear}, {"quantize", quantize}, {0}});
  return 1;
}
