// A C++ host whose Lua was compiled as C++, so that errors are exceptions thrown through the binding.
#include <cstdio>
#include <lua.hpp>
#include <moontensor/lua.h>

namespace {

int destroyed = 0;

struct guard {
  ~guard() { destroyed++; }
};

int rank(lua_State *L) {
  guard unwound;
  lua_pushinteger(L, mt_tensor_ndim(mt_lua_check(L, 1)));
  return 1;
}

const char errors[] = R"(
  local mt = require "moontensor"
  assert(rank(mt.eye(2)) == 2 and not pcall(rank, "no tensor"))
  assert(select(2, pcall(mt.inverse, mt.ones { 2, 2 })):find "singular")
  assert(select(2, coroutine.resume(coroutine.create(mt.inverse), mt.ones { 2, 2 })):find "singular")
  assert(select(2, pcall(mt.program, function() error("mine", 0) end, mt.placeholder { 2 })) == "mine")
  assert(select(2, pcall(mt.no_grad, error, "mine", 0)) == "mine"))";

} // namespace

int main(int count, char **arguments) {
  lua_State *L = luaL_newstate();
  if (L == nullptr || count != 2) return 1;
  luaL_openlibs(L);
  mt_lua_open(L, nullptr, 0);
  lua_register(L, "rank", rank);
  bool failed = luaL_dostring(L, errors) || destroyed != 2 || luaL_dofile(L, arguments[1]);
  if (failed) std::fprintf(stderr, "%d destructors ran: %s\n", destroyed, luaL_tolstring(L, -1, nullptr));
  lua_close(L);
  return failed;
}
