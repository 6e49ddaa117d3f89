/* The smallest host: it embeds Lua, hands a buffer to a script, and reads the result.
 *
 *   cc minimal.c $(pkg-config --cflags --libs moontensor lua5.4) */
#include <lauxlib.h>
#include <lualib.h>
#include <moontensor/lua.h>
#include <stdio.h>

static const char script[] = "local mt = require 'moontensor'\n"
                             "return mt.inverse(...)";

static double matrix[2][2] = {{4, 7}, {2, 6}};

/* It runs under lua_pcall, so any error, Lua's or the engine's, comes back to main as a message. */
static int run(lua_State *L) {
  luaL_openlibs(L);
  mt_lua_open(L, NULL, 0);
  mt_context *context = mt_lua_context(L);
  if (luaL_loadstring(L, script) != LUA_OK) return lua_error(L);

  mt_loan loan = {.size = sizeof loan, .data = matrix, .dtype = MT_FLOAT64, .ndim = 2, .shape = (int64_t[]){2, 2}};
  mt_tensor *x = NULL;
  if (mt_tensor_lend(context, &loan, &x) != MT_OK) return luaL_error(L, "%s", mt_error_message(context));
  mt_lua_push(L, x);
  mt_tensor_release(x);
  lua_call(L, 1, 1);

  double inverse[2][2];
  mt_tensor *result = mt_lua_check(L, -1);
  if (mt_tensor_dtype(result) != MT_FLOAT64) return luaL_error(L, "the result is not float64");
  if (mt_tensor_read(result, inverse, sizeof inverse) != MT_OK) return luaL_error(L, "%s", mt_error_message(context));
  printf("%g %g\n%g %g\n", inverse[0][0], inverse[0][1], inverse[1][0], inverse[1][1]);
  return 0;
}

int main(void) {
  lua_State *L = luaL_newstate();
  if (L == NULL) return 1;
  lua_pushcfunction(L, run);
  int status = lua_pcall(L, 0, 0, 0);
  if (status != LUA_OK) (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return status != LUA_OK;
}
