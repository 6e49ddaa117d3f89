/* Coming back from the engine: errors, warnings, results, and telling Lua's collector of memory that it cannot see. */
#include <limits.h>
#include <string.h>

#include "binding.h"

#define STEP_BYTES ((size_t)64 << 10)
#define SLACK_BYTES ((size_t)8 << 20)

static void collect(lua_State *L, binding *b) {
  collect_fully(L);
  b->bytes_at_step = b->bytes_at_collection = b->cx->bytes_live;
}

/* Steps alone are not enough. The incremental collector's finalizers fall behind a tight loop, and the generational
 * one takes a buffer that lived through two calls for an old one. So memory that has grown by half gets a full
 * collection, whose cost the size of Lua's own heap bounds. So does memory that has taken half the room under a limit,
 * since a call that has already written something cannot be tried again. */
void pace_collector(lua_State *L, binding *b) {
  size_t live = b->cx->bytes_live;
  if (live < b->bytes_at_step) b->bytes_at_step = live;
  if (live < b->bytes_at_collection) b->bytes_at_collection = live;
  size_t debt = live - b->bytes_at_step;
  if (debt < STEP_BYTES || !b->paces_collector || !collector_is_running(L)) return;
  size_t growth = live - b->bytes_at_collection;
  const mt_heap *heap = &b->cx->cpu->heap;
  bool nears_limit = heap->limit != 0 && heap->used + (growth < heap->used ? growth : heap->used) > heap->limit;
  if (nears_limit || (growth > SLACK_BYTES && growth > b->bytes_at_collection / 2 + lua_heap_bytes(L))) {
    collect(L, b);
  } else {
    collector_step(L, debt / 1024 < INT_MAX ? (int)(debt / 1024) : INT_MAX);
    b->bytes_at_step = b->cx->bytes_live;
  }
}

bool retry_after_collecting(lua_State *L, binding *b, size_t scope, uint64_t writes) {
  mt_context *cx = b->cx;
  if (cx->status != MT_ERROR_MEMORY || cx->writes != writes || !b->paces_collector || !collector_is_running(L))
    return false;
  scope_close(cx, scope);
  clear_error(cx);
  collect(L, b);
  return true;
}

static void pass_on_warnings(lua_State *L, mt_context *cx) {
  char line[WARNING_SIZE];
  while (take_warning(cx, line)) emit_warning(L, line);
}

static _Noreturn void raise_engine_error(lua_State *L, mt_context *cx, const char *function) {
  char message[MT_MESSAGE_SIZE];
  memcpy(message, cx->message, sizeof message);
  clear_error(cx);
  pass_on_warnings(L, cx);
  raise_error(L, function, "%s", message);
}

void finish_paced_call(lua_State *L, binding *b, size_t scope, const char *function) {
  mt_context *cx = b->cx;
  scope_close(cx, scope);
  if (failed(cx)) raise_engine_error(L, cx, function);
  if (cx->warnings[0] != '\0') pass_on_warnings(L, cx);
}

void finish_call(lua_State *L, binding *b, size_t scope, const char *function) {
  finish_paced_call(L, b, scope, function);
  pace_collector(L, b);
}

typedef struct guarded {
  int (*push)(lua_State *L, void *data);
  void *data;
} guarded;

static int call_guarded(lua_State *L) {
  const guarded *g = lua_touserdata(L, 1);
  lua_pop(L, 1);
  return g->push(L, g->data);
}

int run_guarded(lua_State *L, binding *b, size_t scope, int (*push)(lua_State *L, void *data), void *data) {
  if (!failed(b->cx) && !lua_checkstack(L, 2)) fail_with(b->cx, MT_ERROR_MEMORY, "Lua's stack is full");
  if (failed(b->cx)) return 0;
  int top = lua_gettop(L);
  lua_pushcfunction(L, call_guarded);
  lua_pushlightuserdata(L, &(guarded){push, data});
  if (lua_pcall(L, 1, LUA_MULTRET, 0) == LUA_OK) return lua_gettop(L) - top;
  scope_close(b->cx, scope);
  clear_error(b->cx);
  return lua_error(L);
}

typedef struct result_list {
  binding *b;
  mt_results results;
  bool as_list;
} result_list;

static int box_results(lua_State *L, void *data) {
  const result_list *list = data;
  mt_context *cx = list->b->cx;
  if (list->as_list) {
    lua_createtable(L, list->results.count, 0);
  } else {
    luaL_checkstack(L, list->results.count + 1, "too many results");
  }
  for (int i = 0; i < list->results.count; i++) {
    tensor_box *box = push_box(L, list->b);
    fill_box(cx, box, result_at(cx, list->results, i));
    if (list->as_list) lua_rawseti(L, -2, i + 1);
  }
  return list->as_list ? 1 : list->results.count;
}

int push_results(lua_State *L, binding *b, size_t scope, mt_results results, bool as_list) {
  return run_guarded(L, b, scope, box_results, &(result_list){b, results, as_list});
}

static int push_string(lua_State *L, void *text) {
  lua_pushstring(L, text);
  return 1;
}

void push_text(lua_State *L, binding *b, size_t scope, const char *text) {
  run_guarded(L, b, scope, push_string, (void *)text);
}
