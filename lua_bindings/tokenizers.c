/* moontensor.models.tokenizers: the tokenizer of moontensor.models, and what its other parts need to know of one. Users
 * may rely only on what moontensor.models gives them. */
#include <tokenizer.h>

#include "binding.h"

typedef struct tokenizer_box {
  mt_tokenizer *tokenizer;
} tokenizer_box;

/* Its address is the key of the metatable in the registry. */
static const char metatable_key = 0;

static tokenizer_box *check_tokenizer_box(lua_State *L, const char *function) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_key);
  bool is_ours = lua_gettop(L) > 1 && metatable_of(L, 1) == lua_topointer(L, -1);
  lua_pop(L, 1);
  if (!is_ours) {
    raise_error(L, function, "this is %s, not a tokenizer; write tokenizer:%s(...)", describe_value(L, 1), function);
  }
  return lua_touserdata(L, 1);
}

/* Another object's finalizer may still hold a tokenizer that has been collected. */
static bool is_usable(mt_context *cx, const tokenizer_box *box) {
  if (box->tokenizer == NULL) fail(cx, "the tokenizer has been freed");
  return !failed(cx);
}

static slice check_bytes(lua_State *L, int index, const char *function, const char *argument) {
  if (lua_type(L, index) != LUA_TSTRING) {
    raise_error(L, function, "%s must be a string, not %s", argument, describe_value(L, index));
  }
  slice text;
  text.bytes = lua_tolstring(L, index, &text.length);
  return text;
}

static int push_slice(lua_State *L, void *text) {
  lua_pushlstring(L, ((slice *)text)->bytes, ((slice *)text)->length);
  return 1;
}

static int return_text(lua_State *L, binding *b, size_t scope, slice text, const char *function) {
  run_guarded(L, b, scope, push_slice, &text);
  finish_call(L, b, scope, function);
  return 1;
}

static void read_into_box(mt_context *cx, mt_source *source, void *box) {
  ((tokenizer_box *)box)->tokenizer = tokenizer_read(cx, source);
}

static int load(lua_State *L) {
  binding *b = binding_of(L);
  if (b->cx->recorder != NULL) raise_error(L, "tokenizer", "a program cannot use files; do that outside it");
  check_no_options(L, 1, "tokenizer");
  const char *path = check_text(L, 1, "tokenizer", "path");
  tokenizer_box *box = new_userdata(L, sizeof *box);
  box->tokenizer = NULL;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_key);
  lua_setmetatable(L, -2);
  size_t scope = scope_open(b->cx);
  for (int attempt = 0; should_attempt(L, b, scope, attempt); attempt++) read_file(b->cx, path, read_into_box, box);
  finish_call(L, b, scope, "tokenizer");
  return 1;
}

static int encode(lua_State *L) {
  binding *b = binding_of(L);
  const tokenizer_box *box = check_tokenizer_box(L, "encode");
  check_argument_count(L, 3, "encode");
  slice text = check_bytes(L, 2, "encode", "text");
  lua_settop(L, 3);
  check_options(L, 3, "encode", (const char *const[]){"special_tokens", NULL});
  bool with_template = push_option(L, 3, "special_tokens") == LUA_TNIL || check_flag(L, -1, "encode", "special_tokens");
  tensor_box *ids = push_box(L, b);
  size_t scope = scope_open(b->cx);
  for (int attempt = 0; should_attempt(L, b, scope, attempt); attempt++) {
    if (is_usable(b->cx, box)) fill_box(b->cx, ids, tokenizer_encode(box->tokenizer, text, with_template));
  }
  finish_call(L, b, scope, "encode");
  return 1;
}

static slice decode_tensor(mt_context *cx, const tokenizer_box *box, mt_tensor *ids) {
  if (dtype_kind(ids->dtype) != KIND_INTEGER) fail(cx, "ids must be integers, not %s", dtype_name(ids->dtype));
  if (ids->ndim > 1) fail(cx, "ids must be one id or a vector, not a tensor of %d dimensions", ids->ndim);
  if (!is_usable(cx, box) || check_readable(cx, ids) != MT_OK) return (slice){0};
  mt_tensor *wide = new_tensor(cx, cx->cpu, &(mt_meta){.dtype = MT_INT64, .ndim = 1, .shape = {tensor_size(ids)}});
  if (failed(cx) || copy_elements(cx, wide, ids) != MT_OK) return (slice){0};
  return tokenizer_decode(box->tokenizer, tensor_data(wide), (size_t)tensor_size(wide));
}

static int decode(lua_State *L) {
  binding *b = binding_of(L);
  const tokenizer_box *box = check_tokenizer_box(L, "decode");
  check_no_options(L, 2, "decode");
  lua_settop(L, 2);
  const tensor_box *ids = check_data_box(L, b, 2, "decode", "ids", MT_INT64);
  size_t scope = scope_open(b->cx);
  slice text = {0};
  for (int attempt = 0; should_attempt(L, b, scope, attempt); attempt++) {
    text = decode_tensor(b->cx, box, unbox(b->cx, ids, "ids"));
  }
  return return_text(L, b, scope, text, "decode");
}

/* token_bytes(tokenizer, id): what the token adds in the middle of a text, which may be part of a character. */
static int token_bytes(lua_State *L) {
  binding *b = binding_of(L);
  const tokenizer_box *box = check_tokenizer_box(L, "decode");
  int64_t id = check_whole_number(L, 2, "decode", "id");
  size_t scope = scope_open(b->cx);
  slice bytes = is_usable(b->cx, box) ? tokenizer_token_bytes(box->tokenizer, id) : (slice){0};
  return return_text(L, b, scope, bytes, "decode");
}

/* sizes(tokenizer): the highest id, and how many tokens the template puts before and after a text. */
static int sizes(lua_State *L) {
  binding *b = binding_of(L);
  const tokenizer_box *box = check_tokenizer_box(L, "sizes");
  tokenizer_sizes found = is_usable(b->cx, box) ? tokenizer_measure(box->tokenizer) : (tokenizer_sizes){0};
  finish_call(L, b, scope_open(b->cx), "sizes");
  lua_pushinteger(L, found.vocabulary);
  lua_pushinteger(L, found.before);
  lua_pushinteger(L, found.after);
  return 3;
}

/* whole_characters(bytes, is_last): the bytes as valid UTF-8 and, unless no more will come, apart from that the start
 * of a character at their end, to be put before the next bytes. */
static int whole_characters(lua_State *L) {
  binding *b = binding_of(L);
  slice bytes = check_bytes(L, 1, "decode", "bytes");
  size_t held = lua_toboolean(L, 2) ? 0 : unfinished_utf8(bytes), scope = scope_open(b->cx);
  bytes.length -= held;
  return_text(L, b, scope, valid_utf8_copy(b->cx, bytes), "decode");
  lua_pushlstring(L, bytes.bytes + bytes.length, held);
  return 2;
}

static int free_tokenizer(lua_State *L) {
  tokenizer_box *box = check_tokenizer_box(L, "tokenizer");
  tokenizer_free(box->tokenizer);
  box->tokenizer = NULL;
  return 0;
}

static void register_metatable(lua_State *L, binding *b) {
  lua_newtable(L);
  lua_pushliteral(L, "tokenizer");
  lua_setfield(L, -2, "__name");
  lua_pushliteral(L, "tokenizer");
  lua_setfield(L, -2, "__metatable");
  lua_pushcfunction(L, free_tokenizer);
  lua_setfield(L, -2, "__gc");
  lua_newtable(L);
  set_functions_of(L, b, (const luaL_Reg[]){{"encode", encode}, {"decode", decode}, {0}});
  lua_setfield(L, -2, "__index");
  lua_rawsetp(L, LUA_REGISTRYINDEX, &metatable_key);
}

int open_tokenizers(lua_State *L) {
  binding *b = binding_of(L);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_key);
  if (lua_isnil(L, -1)) register_metatable(L, b);
  lua_newtable(L);
  set_functions_of(
      L, b,
      (const luaL_Reg[]){
          {"load", load}, {"token_bytes", token_bytes}, {"sizes", sizes}, {"whole_characters", whole_characters}, {0}});
  return 1;
}
