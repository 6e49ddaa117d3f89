/* Opening the module in a Lua state, and closing it with the state. */
#include "console.h"
#include "embedded.h"
#include "handles.h"
#include "library.h"

static int load_embedded(lua_State *L) {
  const embedded_module *module = lua_touserdata(L, lua_upvalueindex(1));
  if (luaL_loadbuffer(L, module->source, module->length, lua_pushfstring(L, "=%s", module->name)) != LUA_OK) {
    return lua_error(L);
  }
  lua_pushstring(L, module->name);
  lua_call(L, 1, 1);
  return 1;
}

static void preload_submodules(lua_State *L, binding *b) {
  for (const embedded_module *module = embedded_modules; module->name != NULL; module++) {
    if (is_library_module(module->name)) continue;
    lua_pushlightuserdata(L, (void *)module);
    lua_pushcclosure(L, load_embedded, 1);
    lua_setfield(L, -2, module->name);
  }
  static const luaL_Reg in_c[] = {{"moontensor.console", open_console},
                                  {"moontensor.internal", open_internal},
                                  {"moontensor.models.native", open_models_native},
                                  {"moontensor.models.tokenizers", open_tokenizers},
                                  {"moontensor.onnx.native", open_onnx_native},
                                  {"moontensor.raw_files", open_raw_files},
                                  {0}};
  lua_pushlightuserdata(L, b);
  luaL_setfuncs(L, in_c, 1);
}

/* The submodules use io, os, debug and require, which a sandbox may hide from a script but not from them. */
static void preload(lua_State *L, binding *b) {
  push_preload_table(L);
  if (!b->without_files) preload_submodules(L, b);
  if (!b->without_unsafe) {
    lua_pushcfunction(L, luaopen_moontensor_unsafe);
    lua_setfield(L, -2, "moontensor.unsafe");
  }
  /* So that `require` finds this one, however the host opened it. */
  lua_pushcfunction(L, luaopen_moontensor);
  lua_setfield(L, -2, "moontensor");
  lua_pop(L, 1);
}

/* Older objects' finalizers run after this one, and may still call us. Tensors keep the context for themselves. */
static int close_binding(lua_State *L) {
  binding *b = lua_touserdata(L, 1);
  mt_context *cx = b->cx;
  b->cx = NULL;
  take_back_loans(L, b);
  if (cx != NULL) context_release(cx);
  return 0;
}

static int new_table_reference(lua_State *L, int size) {
  lua_createtable(L, 0, size);
  return luaL_ref(L, LUA_REGISTRYINDEX);
}

static void open_parts(lua_State *L, binding *b) {
  b->module_reference = new_table_reference(L, 512);
  b->members_reference = new_table_reference(L, 2048); /* sparse, so that few lookups follow a chain */
  b->loans_reference = new_table_reference(L, 0);
  lua_pushliteral(L, "out");
  b->out_name = string_identity(L, -1);
  luaL_ref(L, LUA_REGISTRYINDEX);
  open_grad_mode(L, b);
  open_calls(L, b);
  open_handles(L, b);
  open_functions(L, b);
  open_fields(L, b);
  open_indexing(L, b);
  open_block(L, b);
  open_elements(L, b);
  open_dtypes(L, b);
  open_settings(L, b);
  open_programs(L, b);
  open_compile(L, b);
  open_derivatives(L, b);
  open_vmap(L, b);
  open_printing(L, b);
  open_gradients(L, b);
  open_devices(L, b);
  if (!b->without_files) open_files(L, b);
  open_library(L, b);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->module_reference);
  lua_pushliteral(L, MT_VERSION);
  lua_setfield(L, -2, "version");
  lua_pop(L, 1);
}

static binding *new_binding(lua_State *L, mt_context *cx, const binding_options *options) {
  binding *b = new_userdata(L, sizeof *b);
  *b = (binding){.paces_collector = !options->without_pacing,
                 .without_files = options->without_files,
                 .without_unsafe = options->without_unsafe,
                 .print_options = DEFAULT_PRINT_OPTIONS};
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_binding);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  char message[MT_MESSAGE_SIZE];
  if (cx != NULL) context_retain(cx);
  b->cx = cx != NULL ? cx : context_new(NULL, 0, message);
  if (b->cx == NULL) raise_error(L, "moontensor", "%s", message);
  if (b->without_files) plugins_forbid_loading(b->cx);
  if (failed(b->cx)) finish_call(L, b, scope_open(b->cx), "moontensor");
  open_parts(L, b);
  /* Last, so that a state that ran out of memory on the way can try again. */
  binding_register(L);
  return b;
}

binding *binding_open(lua_State *L, mt_context *cx, const binding_options *options) {
  check_lua_version(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  binding *b = binding_find(L);
  if (b == NULL) b = new_binding(L, cx, options != NULL ? options : &(binding_options){0});
  if (b->cx == NULL) raise_error(L, "moontensor", "the Lua state is closing");
  for (const mt_added_op *added = b->cx->added_ops; added != NULL && added->op.index >= b->ops_added;
       added = added->next) {
    add_op_functions(L, b, &added->op);
  }
  if (b->cx->added_ops != NULL) b->ops_added = b->cx->added_ops->op.index + 1;
  preload(L, b);
  finish_call(L, b, scope_open(b->cx), "moontensor");
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->module_reference);
  return b;
}

int luaopen_moontensor(lua_State *L) {
  check_calling_lua(L);
  binding_open(L, NULL, NULL);
  return 1;
}

static int open_submodule(lua_State *L, const char *name) {
  if (binding_open(L, NULL, NULL)->without_files) raise_error(L, name, "the host has left it out");
  push_preload_table(L);
  lua_getfield(L, -1, name);
  lua_call(L, 0, 1);
  return 1;
}

/* Lua looks for these when a script requires a submodule before "moontensor". */
int luaopen_moontensor_testing(lua_State *L) {
  check_calling_lua(L);
  return open_submodule(L, "moontensor.testing");
}

int luaopen_moontensor_models(lua_State *L) {
  check_calling_lua(L);
  return open_submodule(L, "moontensor.models");
}

int luaopen_moontensor_onnx(lua_State *L) {
  check_calling_lua(L);
  return open_submodule(L, "moontensor.onnx");
}

int luaopen_moontensor_unsafe(lua_State *L) {
  check_calling_lua(L);
  binding *b = binding_open(L, NULL, NULL);
  if (b->without_unsafe) raise_error(L, "moontensor.unsafe", "the host has left it out");
  push_unsafe_module(L, b);
  return 1;
}
