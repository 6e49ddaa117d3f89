/* The interpreter: `lua`, with the global `mt`, warnings on, and a REPL of its own. */
#include "cli.h"

#include "binding.h"
#include "console.h"
#include "core/plugins.h"

#include <lualib.h>
#include <stdlib.h>
#include <string.h>

typedef struct interpreter {
  int argc;
  char **argv;
  options options;
  mt_context *cx;
  int first_globals; /* in the registry: a copy of the globals, from before the user's code ran */
  lua_heap heap;
} interpreter;

/* Whether the status is good. If not, it shows and pops the message. */
static bool succeeded(lua_State *L, int status) {
  if (status == LUA_OK) return true;
  const char *message = lua_tostring(L, -1);
  (void)fflush(stdout);
  (void)fprintf(stderr, PROGRAM_NAME ": %s\n", message != NULL ? message : "(error object is not a string)");
  lua_pop(L, 1);
  return false;
}

static bool call(lua_State *L, const interpreter *self, int argument_count, int result_count) {
  interrupts_start(L, self->cx, false);
  int status = call_with_traceback(L, argument_count, result_count);
  interrupts_stop();
  return succeeded(L, status);
}

static bool run_string(lua_State *L, const interpreter *self, const char *code, const char *chunk_name) {
  return succeeded(L, luaL_loadbuffer(L, code, strlen(code), chunk_name)) && call(L, self, 0, 0);
}

/* NULL is standard input. */
static bool run_file(lua_State *L, const interpreter *self, const char *path) {
  return succeeded(L, luaL_loadfile(L, path)) && call(L, self, 0, 0);
}

static bool run_init(lua_State *L, const interpreter *self) {
  static const char *const chunk_names[] = {"=LUA_INIT_" LUA_VERSION_MAJOR "_" LUA_VERSION_MINOR, "=LUA_INIT"};
  for (int i = 0; i < COUNT_OF(chunk_names); i++) {
    const char *init = getenv(chunk_names[i] + 1);
    if (init != NULL) return init[0] == '@' ? run_file(L, self, init + 1) : run_string(L, self, init, chunk_names[i]);
  }
  return true;
}

/* MODULE or NAME=MODULE. */
static bool require_global(lua_State *L, const interpreter *self, const char *argument) {
  size_t name_length = strcspn(argument, "=");
  const char *name = lua_pushlstring(L, argument, name_length);
  lua_getglobal(L, "require");
  lua_pushstring(L, argument[name_length] == '=' ? argument + name_length + 1 : argument);
  bool loaded = call(L, self, 1, 1);
  if (loaded) lua_setglobal(L, name);
  lua_pop(L, 1);
  return loaded;
}

static bool load_plugin(lua_State *L, const interpreter *self, const char *path) {
  plugin_load(self->cx, path);
  if (!failed(self->cx)) return true;
  clear_error(self->cx);
  lua_pushfstring(L, "--plugin: %s", self->cx->message);
  return succeeded(L, LUA_ERRRUN);
}

static bool run_action(lua_State *L, const interpreter *self, action next) {
  switch (next.kind) {
  case ACTION_EXECUTE: return run_string(L, self, next.argument, "=(command line)");
  case ACTION_REQUIRE: return require_global(L, self, next.argument);
  case ACTION_PLUGIN: return load_plugin(L, self, next.argument);
  case ACTION_WARN: lua_warning(L, "@on", 0); break;
  }
  return true;
}

/* Its arguments come from `arg`, which the code that ran before may have changed. */
static bool run_script(lua_State *L, const interpreter *self) {
  char **script = self->argv + self->options.script;
  bool from_input = strcmp(script[0], "-") == 0 && strcmp(script[-1], "--") != 0;
  if (!succeeded(L, luaL_loadfile(L, from_input ? NULL : script[0]))) return false;
  if (lua_getglobal(L, "arg") != LUA_TTABLE) luaL_error(L, "'arg' is not a table");
  int table = lua_gettop(L), count = (int)luaL_len(L, table);
  luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments to the script");
  for (int i = 1; i <= count; i++) lua_rawgeti(L, table, i);
  lua_remove(L, table);
  return call(L, self, count, 0);
}

static int copy_globals(lua_State *L) {
  lua_newtable(L);
  lua_pushglobaltable(L);
  for (lua_pushnil(L); lua_next(L, -2);) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, -5);
  }
  lua_pop(L, 1);
  return luaL_ref(L, LUA_REGISTRYINDEX);
}

/* The REPL's modules get globals of their own, so that a user who types `table = mt.load(...)` does not break them. */
static bool require_repl(lua_State *L, const interpreter *self) {
  lua_pushglobaltable(L);
  int users_globals = lua_gettop(L);
  lua_rawgeti(L, LUA_REGISTRYINDEX, self->first_globals);
  lua_rawseti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
  lua_getglobal(L, "require");
  lua_pushliteral(L, "moontensor.repl");
  bool loaded = call(L, self, 1, 1);
  lua_pushvalue(L, users_globals);
  lua_rawseti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
  return loaded;
}

static bool run_repl(lua_State *L, const interpreter *self) {
  if (!require_repl(L, self)) return false;
  push_editor(L, self->options.ignore_environment);
  interrupts_start(L, self->cx, true);
  int status = call_with_traceback(L, 1, 0);
  interrupts_stop();
  return succeeded(L, status);
}

static void print_version(void) {
  puts("Moontensor " MT_VERSION " on " LUA_RELEASE);
  (void)fflush(stdout);
}

static void set_arg(lua_State *L, const interpreter *self) {
  lua_newtable(L);
  for (int i = 0; i < self->argc; i++) {
    lua_pushstring(L, self->argv[i]);
    lua_rawseti(L, -2, i - self->options.script);
  }
  lua_setglobal(L, "arg");
}

static void open_libraries(lua_State *L, interpreter *self) {
  if (self->options.ignore_environment) {
    lua_pushboolean(L, true);
    lua_setfield(L, LUA_REGISTRYINDEX, "LUA_NOENV");
  }
  luaL_openlibs(L);
  luaL_requiref(L, "moontensor", luaopen_moontensor, false);
  lua_setglobal(L, "mt");
  self->first_globals = copy_globals(L);

  binding *b = binding_find(L);
  self->cx = b->cx;
  set_memory_limit(self->cx, self->options.memory_limit);
  heap_fit_to_cap(&self->heap, self->options.memory_limit);
  int columns = console_columns(SYSTEM_STDOUT);
  if (columns > 0) b->print_options.linewidth = columns;
  show_progress(self->cx);
}

static bool interpret(lua_State *L, interpreter *self) {
  const options *chosen = &self->options;
  if (chosen->version) print_version();
  open_libraries(L, self);
  set_arg(L, self);
  lua_warning(L, "@on", 0);
  lua_gc(L, LUA_GCGEN, 0, 0);

  if (!chosen->ignore_environment && !run_init(L, self)) return false;
  for (int i = 0; i < chosen->action_count; i++) {
    if (!run_action(L, self, chosen->actions[i])) return false;
  }
  if (chosen->script != 0 && !run_script(L, self)) return false;
  if (chosen->interactive) return run_repl(L, self);
  if (chosen->script != 0 || chosen->executes || chosen->version) return true;
  if (!system_is_terminal(SYSTEM_STDIN)) return run_file(L, self, NULL);
  print_version();
  return run_repl(L, self);
}

static int protected_main(lua_State *L) {
  interpreter *self = lua_touserdata(L, 1);
  bool good = true;
  self->options.actions = lua_newuserdatauv(L, (size_t)self->argc * sizeof(action), 0);
  if (!parse_options(self->argc, self->argv, &self->options)) {
    good = false;
  } else if (self->options.help) {
    print_usage(stdout);
  } else {
    good = interpret(L, self);
  }
  lua_pushboolean(L, good);
  return 1;
}

int main(int argc, char **argv) {
  system_prepare_streams();
  interpreter self = {.argc = argc, .argv = argv};
  lua_State *L = luaL_newstate();
  if (L == NULL) {
    (void)fputs(PROGRAM_NAME ": not enough memory to start\n", stderr);
    return EXIT_FAILURE;
  }
  heap_install(L, &self.heap);
  lua_pushcfunction(L, protected_main);
  lua_pushlightuserdata(L, &self);
  bool good = succeeded(L, lua_pcall(L, 1, 1, 0)) && lua_toboolean(L, -1);
  lua_close(L);
  heap_release(&self.heap);
  return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
