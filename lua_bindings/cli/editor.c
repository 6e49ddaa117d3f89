/* What the REPL needs from C: lines from an editor or a pipe, paths to complete, and calls that Ctrl-C can stop. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

#define MAX_PATH_BYTES (1 << 20)

typedef struct editor {
  line_editor *lines; /* NULL where lines are read plain */
} editor;

static bool push_plain_line(lua_State *L, const char *prompt) {
  (void)fputs(prompt, stdout);
  (void)fflush(stdout);
  clearerr(stdin);
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  int c;
  while ((c = system_read_input()) != EOF && c != '\n') luaL_addchar(&text, (char)c);
  luaL_pushresult(&text);
  return c != EOF || (lua_rawlen(L, -1) > 0 && !ferror(stdin));
}

/* read(prompt, complete) */
static int editor_read(lua_State *L) {
  editor *self = lua_touserdata(L, lua_upvalueindex(1));
  const char *prompt = luaL_checkstring(L, 1);
  lua_settop(L, 2);
  (void)fflush(stdout);
  interrupts_clear();
  bool read = self->lines != NULL ? line_editor_push_line(L, self->lines, prompt) : push_plain_line(L, prompt);
  bool interrupted = interrupts_clear();
  if (read) return 1;
  luaL_pushfail(L);
  lua_pushboolean(L, interrupted);
  return 2;
}

/* call(f, ...) */
static int editor_call(lua_State *L) {
  luaL_checkany(L, 1);
  int status = call_with_traceback(L, lua_gettop(L) - 1, LUA_MULTRET);
  interrupts_clear();
  luaL_checkstack(L, 1, "too many results");
  lua_pushboolean(L, status == LUA_OK);
  lua_insert(L, 1);
  return lua_gettop(L);
}

static int editor_close(lua_State *L) {
  editor *self = lua_touserdata(L, 1);
  if (self->lines != NULL) line_editor_close(self->lines);
  self->lines = NULL;
  return 0;
}

/* Pushes nil for none. Saving replaces the file and its permissions, so a device such as /dev/null counts as none. */
static const char *push_history_path(lua_State *L) {
  const char *chosen = getenv("MOONTENSOR_HISTORY"), *home = getenv(SYSTEM_HOME_VARIABLE);
  const char *path =
      chosen == NULL && home != NULL ? lua_pushfstring(L, "%s/.moontensor_history", home) : lua_pushstring(L, chosen);
  return path == NULL || path[0] == '\0' || system_path_kind_of(path) == SYSTEM_PATH_SPECIAL ? NULL : path;
}

typedef struct path_list {
  char *text; /* with room for MAX_PATH_BYTES */
  size_t used;
} path_list;

static void add_path(void *user, const char *path) {
  path_list *list = user;
  if (list->used >= MAX_PATH_BYTES) return;
  list->used += (size_t)snprintf(list->text + list->used, MAX_PATH_BYTES - list->used, "%s\n", path);
}

/* paths(start): the paths that start so, each folder with its slash. They come in one string, each ending in "\n". */
static int list_paths(lua_State *L) {
  const char *start = luaL_checkstring(L, 1);
  luaL_Buffer paths;
  /* The room is taken first, since an error of Lua's would leak what the system found. */
  path_list list = {luaL_buffinitsize(L, &paths, MAX_PATH_BYTES), 0};
  if (strpbrk(start, "*?[") == NULL) system_list_paths(start, add_path, &list);
  luaL_pushresultsize(&paths, list.used < MAX_PATH_BYTES ? list.used : 0);
  return 1;
}

void push_editor(lua_State *L, bool ignore_environment) {
  static const luaL_Reg functions[] = {{"read", editor_read}, {"call", editor_call}, {NULL, NULL}};
  luaL_newlibtable(L, functions);

  editor *self = lua_newuserdatauv(L, sizeof *self, 1);
  self->lines = NULL;
  const char *history_path = push_history_path(L);
  lua_setiuservalue(L, -2, 1);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, editor_close);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  if (system_is_terminal(SYSTEM_STDIN) && system_is_terminal(SYSTEM_STDOUT)) {
    self->lines = line_editor_open(history_path, ignore_environment);
  }
  luaL_setfuncs(L, functions, 1);

  lua_pushboolean(L, self->lines != NULL);
  lua_setfield(L, -2, "edits");
  lua_pushcfunction(L, list_paths);
  lua_setfield(L, -2, "paths");

  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  luaL_getsubtable(L, -1, "coroutine");
  lua_getfield(L, -1, "resume");
  lua_pushcclosure(L, resume_interruptibly, 1);
  lua_setfield(L, -4, "resume");
  lua_pop(L, 2);
}
