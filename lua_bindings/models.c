/* moontensor.models.native: what the Lua of moontensor.models needs from C, apart from tokenizers. Like mt.load, it is
 * left out of a state that has no files. Users may not rely on it. */
#ifndef MT_WITHOUT_JANSSON
#define MT_LUA_READS_JSON
#endif

#include <math.h>

#include "library.h"
#include "system.h"

#ifdef MT_WITHOUT_JANSSON
static int read_json(lua_State *L) {
  binding *b = binding_of(L);
  const char *path = check_text(L, 1, "read_json", "path");
  fail_without_library(b->cx, "Jansson");
  prefix_error(b->cx, "%s", path);
  finish_call(L, b, scope_open(b->cx), "load");
  return 0;
}
#else
/* Settings are small, and the cap does not count Lua's memory. */
#define MAX_SETTINGS_BYTES (16 << 20)
#define MAX_EXACT_INTEGER 0x1p53

/* It lies in a userdata, whose finalizer deletes the value if Lua raises while that is being copied. */
typedef struct document {
  jansson json;
  json_t *value;
} document;

static int close_document(lua_State *L) {
  document *d = lua_touserdata(L, 1);
  if (d->value != NULL) d->json.delete(d->value);
  d->value = NULL;
  return 0;
}

static void parse_source(mt_context *cx, mt_source *source, void *result) {
  document *d = result;
  if (source->size > MAX_SETTINGS_BYTES)
    fail_file(cx, "a file of settings may have at most %d bytes", MAX_SETTINGS_BYTES);
  /* Real files have integers beyond 64 bits, which Jansson would otherwise refuse. */
  d->value = parse_json_file(cx, &d->json, "the JSON", source, JSON_DECODE_INT_AS_REAL);
}

/* A null is nil in an object, and false in a list, which must have no holes. The parser has bounded the depth. */
static void push_value(lua_State *L, const jansson *json, json_t *value) {
  luaL_checkstack(L, 2, NULL);
  if (json_is_object(value)) {
    lua_newtable(L);
    for (void *at = json->object_iter(value); at != NULL; at = json->object_iter_next(value, at)) {
      if (json_is_null(json->object_iter_value(at))) continue;
      push_value(L, json, json->object_iter_value(at));
      lua_setfield(L, -2, json->object_iter_key(at));
    }
  } else if (json_is_array(value)) {
    lua_newtable(L);
    for (size_t i = 0; i < json->array_size(value); i++) {
      push_value(L, json, json->array_get(value, i));
      lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
  } else if (json_is_string(value)) {
    lua_pushlstring(L, json->string_value(value), json->string_length(value));
  } else if (json_is_number(value)) {
    double number = json->number_value(value);
    bool is_whole = number == trunc(number) && fabs(number) <= MAX_EXACT_INTEGER;
    is_whole ? lua_pushinteger(L, (lua_Integer)number) : lua_pushnumber(L, number);
  } else {
    lua_pushboolean(L, json_is_true(value));
  }
}

/* read_json(path) gives a table. */
static int read_json(lua_State *L) {
  binding *b = binding_of(L);
  const char *path = check_text(L, 1, "read_json", "path");
  document *d = new_userdata(L, sizeof *d);
  d->value = NULL;
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_document);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  size_t scope = scope_open(b->cx);
  for (int attempt = 0; should_attempt(L, b, scope, attempt); attempt++) read_file(b->cx, path, parse_source, d);
  finish_call(L, b, scope, "load");
  push_value(L, &d->json, d->value);
  d->json.delete(d->value);
  d->value = NULL;
  return 1;
}
#endif

/* exists(path) is also true for a broken link, and when in doubt, so that no setting is silently passed over. */
static int exists(lua_State *L) {
  lua_pushboolean(L, system_path_kind_of(check_text(L, 1, "exists", "path")) != SYSTEM_PATH_ABSENT);
  return 1;
}

/* check_named(naming_file, name) raises unless that is a file in the first one's folder, even by its links. */
static int check_named(lua_State *L) {
  binding *b = binding_of(L);
  const char *naming_file = check_text(L, 1, "load", "path"), *name = check_text(L, 2, "load", "name");
  char path[SYSTEM_PATH_SIZE];
  size_t scope = scope_open(b->cx);
  if (find_named_file(b->cx, naming_file, name, path) != MT_OK) prefix_error(b->cx, "%.100s", name);
  finish_call(L, b, scope, "load");
  return 0;
}

/* It also has `library`, the library's `require`, so that models read their arguments as all other functions do. */
int open_models_native(lua_State *L) {
  binding *b = binding_of(L);
  lua_newtable(L);
  set_functions_of(L, b,
                   (const luaL_Reg[]){{"read_json", read_json}, {"exists", exists}, {"check_named", check_named}, {0}});
  push_library_require(L, b);
  lua_setfield(L, -2, "library");
  return 1;
}
