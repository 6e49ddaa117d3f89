/* mt.load and mt.save: all of the module that touches files, so that a host can leave them out. */
#include <string.h>

#include "binding.h"

#define MAX_SAMPLE_RATE 100000000

/* A list that the engine can read while Lua's collector, and so any finalizer, runs. Its items lie in a userdata that
 * is left on the stack, with a table above it that holds the strings and tensors they point to. */
typedef struct held_list {
  mt_entries entries;
  size_t capacity;
  int holder;
} held_list;

static held_list hold_list(lua_State *L, size_t capacity) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  held_list list = {{new_userdata(L, (capacity + 1) * sizeof(mt_entry)), 0}, capacity, 0};
  lua_newtable(L);
  list.holder = lua_gettop(L);
  return list;
}

static void hold(lua_State *L, const held_list *list, int index) {
  lua_pushvalue(L, index);
  lua_rawseti(L, list->holder, (lua_Integer)lua_rawlen(L, list->holder) + 1);
}

/* An option that is a list of strings, or one string. With `numbers`, whole numbers will do too. */
static mt_entries list_option(lua_State *L, int options, const char *function, const char *name, bool numbers) {
  int type = push_option(L, options, name), given = lua_gettop(L);
  if (type == LUA_TNIL) return (mt_entries){0};
  held_list list = hold_list(L, type == LUA_TTABLE ? (size_t)check_list(L, given, function, name) : 1);
  for (size_t i = 0; i < list.capacity; i++, lua_pop(L, 1)) {
    if (type == LUA_TTABLE) {
      lua_rawgeti(L, given, (lua_Integer)i + 1);
    } else {
      lua_pushvalue(L, given);
    }
    bool is_number = numbers && lua_type(L, -1) == LUA_TNUMBER;
    list.entries.items[list.entries.count++] = is_number
                                                   ? (mt_entry){.number = check_whole_number(L, -1, function, name)}
                                                   : (mt_entry){.name = check_text(L, -1, function, name)};
    hold(L, &list, -1);
  }
  return list.entries;
}

/* These leave the option's value on the stack, which keeps a string alive. */
static const char *text_option(lua_State *L, const char *name) {
  return push_option(L, 2, name) == LUA_TNIL ? NULL : check_text(L, -1, "load", name);
}

static bool count_option(lua_State *L, const char *name, int least, int64_t *count) {
  if (push_option(L, 2, name) == LUA_TNIL) return false;
  *count = check_whole_number(L, -1, "load", name);
  if (*count < least) raise_error(L, "load", "%s must be at least %d, not %I", name, least, (lua_Integer)*count);
  if (*count == INT64_MAX) --*count; /* the engine goes on to the next line */
  return true;
}

static mt_load_options read_load_options(lua_State *L, binding *b) {
  static const char *const names[] = {"dtype",   "device",      "tensors", "columns", "missing", "delimiter",
                                      "decimal", "thousands",   "comment", "header",  "skip",    "footer",
                                      "format",  "float_dtype", "mmap",    NULL};
  check_options(L, 2, "load", names);
  luaL_checkstack(L, 2 * COUNT_OF(names), NULL);
  mt_load_options options = {0};
  options.has_dtype = push_option(L, 2, "dtype") != LUA_TNIL;
  if (options.has_dtype) options.dtype = check_dtype_name(L, b, -1, "load", "dtype");
  options.has_float_dtype = push_option(L, 2, "float_dtype") != LUA_TNIL;
  if (options.has_float_dtype) options.float_dtype = check_dtype_name(L, b, -1, "load", "float_dtype");
  options.format = text_option(L, "format");
  options.mmap = push_option(L, 2, "mmap") != LUA_TNIL && check_flag(L, -1, "load", "mmap");
  push_option(L, 2, "device");
  options.device = check_device(L, b, -1, "load");
  options.delimiter = text_option(L, "delimiter");
  options.decimal = text_option(L, "decimal");
  options.thousands = text_option(L, "thousands");
  options.comment =
      push_option(L, 2, "comment") == LUA_TBOOLEAN && !lua_toboolean(L, -1) ? "" : text_option(L, "comment");
  if (push_option(L, 2, "header") == LUA_TBOOLEAN) {
    options.header = lua_toboolean(L, -1) ? HEADER_FIRST : NO_HEADER;
  } else {
    count_option(L, "header", 1, &options.header);
  }
  options.has_skip = count_option(L, "skip", 0, &options.skip);
  options.has_footer = count_option(L, "footer", 0, &options.footer);
  options.tensors = list_option(L, 2, "load", "tensors", false);
  options.columns = list_option(L, 2, "load", "columns", true);
  options.missing = list_option(L, 2, "load", "missing", false);
  return options;
}

typedef struct loaded {
  binding *b;
  mt_contents contents;
} loaded;

static int push_loaded(lua_State *L, void *data) {
  binding *b = ((loaded *)data)->b;
  const mt_contents *contents = &((loaded *)data)->contents;
  if (contents->tensor) {
    fill_box(b->cx, push_box(L, b), contents->tensor);
  } else {
    lua_newtable(L);
  }
  for (size_t i = 0; i < contents->tensors.count; i++) {
    fill_box(b->cx, push_box(L, b), contents->tensors.items[i].tensor);
    lua_setfield(L, -2, contents->tensors.items[i].name);
  }
  if (contents->rate != 0) {
    lua_pushinteger(L, contents->rate);
    return 2;
  }
  if (contents->names.items == NULL && contents->metadata.items == NULL) return 1;
  lua_newtable(L);
  for (size_t i = 0; contents->names.items && i < contents->names.count; i++) {
    lua_pushstring(L, contents->names.items[i].name);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  for (size_t i = 0; contents->metadata.items && i < contents->metadata.count; i++) {
    lua_pushstring(L, contents->metadata.items[i].text);
    lua_setfield(L, -2, contents->metadata.items[i].name);
  }
  return 2;
}

static const char *check_path(lua_State *L, const binding *b, const char *function, int argument_count) {
  if (b->cx->recorder != NULL) raise_error(L, function, "a program cannot use files; do that outside it");
  if (lua_gettop(L) > argument_count) raise_error(L, function, "takes at most %d arguments", argument_count);
  lua_settop(L, argument_count);
  return check_text(L, 1, function, "path");
}

static int load(lua_State *L) {
  binding *b = binding_of(L);
  const char *path = check_path(L, b, "load", 2);
  mt_load_options options = read_load_options(L, b);
  size_t scope = scope_open(b->cx);
  loaded result = {.b = b};
  if (load_file(b->cx, path, &options, &result.contents) != MT_OK &&
      retry_after_collecting(L, b, scope, b->cx->writes)) {
    load_file(b->cx, path, &options, &result.contents);
  }
  int count = run_guarded(L, b, scope, push_loaded, &result);
  finish_call(L, b, scope, "load");
  return count;
}

/* The pairs of the table at `index`, whose keys are strings. The holder gets each key and then its value. */
static held_list hold_pairs(lua_State *L, int index, const char *argument) {
  size_t count = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) count++;
  held_list list = hold_list(L, count);
  int top = lua_gettop(L);
  for (lua_pushnil(L); list.entries.count < count && lua_next(L, index); lua_pop(L, 1)) {
    list.entries.items[list.entries.count++].name = check_text(L, -2, "save", argument);
    hold(L, &list, -2);
    hold(L, &list, -1);
  }
  lua_settop(L, top);
  return list;
}

static void push_held_value(lua_State *L, const held_list *list, size_t index) {
  lua_rawgeti(L, list->holder, 2 * (lua_Integer)index + 2);
}

static mt_entries metadata_option(lua_State *L) {
  int type = push_option(L, 3, "metadata");
  if (type == LUA_TNIL) return (mt_entries){0};
  if (type != LUA_TTABLE) raise_error(L, "save", "metadata must be a table, not %s", describe_value(L, -1));
  held_list list = hold_pairs(L, lua_gettop(L), "a key of metadata");
  for (size_t i = 0; i < list.entries.count; i++, lua_pop(L, 1)) {
    push_held_value(L, &list, i);
    list.entries.items[i].text = check_text(L, -1, "save", "a value of metadata");
  }
  return list.entries;
}

static int rate_option(lua_State *L) {
  if (push_option(L, 3, "rate") == LUA_TNIL) return 0;
  int64_t rate = check_whole_number(L, -1, "save", "rate");
  if (rate < 1 || rate > MAX_SAMPLE_RATE)
    raise_error(L, "save", "rate must be from 1 to %d, not %I", MAX_SAMPLE_RATE, (lua_Integer)rate);
  return (int)rate;
}

/* Fills `contents` but for the tensors themselves, and gives their boxes. */
static tensor_box **read_value(lua_State *L, binding *b, mt_contents *contents) {
  held_list named = {0};
  if (lua_istable(L, 2) && lua_rawlen(L, 2) == 0) named = hold_pairs(L, 2, "a tensor's name");
  contents->tensors = named.entries;
  tensor_box **boxes = new_userdata(L, (named.entries.count + 1) * sizeof(tensor_box *));
  if (named.entries.items == NULL) {
    boxes[0] = check_operand_box(L, b, 2, "save", "value");
    return boxes;
  }
  for (size_t i = 0; i < named.entries.count; i++, lua_pop(L, 1)) {
    push_held_value(L, &named, i);
    boxes[i] = check_operand_box(L, b, lua_gettop(L), "save", named.entries.items[i].name);
    hold(L, &named, -1);
  }
  return boxes;
}

static int save(lua_State *L) {
  binding *b = binding_of(L);
  mt_context *cx = b->cx;
  const char *path = check_path(L, b, "save", 3);
  check_options(L, 3, "save", (const char *const[]){"names", "metadata", "compress", "rate", NULL});
  mt_contents contents = {0};
  contents.compress = push_option(L, 3, "compress") != LUA_TNIL && check_flag(L, -1, "save", "compress");
  contents.rate = rate_option(L);
  contents.names = list_option(L, 3, "save", "names", false);
  contents.metadata = metadata_option(L);
  tensor_box **boxes = read_value(L, b, &contents);
  /* Saving reorders the list, so a second attempt must start again from the order of the boxes. */
  const char **names = new_userdata(L, (contents.tensors.count + 1) * sizeof *names);
  for (size_t i = 0; contents.tensors.items && i < contents.tensors.count; i++)
    names[i] = contents.tensors.items[i].name;

  size_t scope = scope_open(cx);
  for (int attempt = 0; should_attempt(L, b, scope, attempt); attempt++) {
    if (contents.tensors.items == NULL) contents.tensor = unbox(cx, boxes[0], "value");
    for (size_t i = 0; contents.tensors.items && i < contents.tensors.count; i++) {
      contents.tensors.items[i] = (mt_entry){names[i], .tensor = unbox(cx, boxes[i], names[i])};
    }
    if (!failed(cx)) save_file(cx, path, &contents);
  }
  finish_call(L, b, scope, "save");
  return 0;
}

void open_files(lua_State *L, binding *b) {
  add_functions(L, b, (const luaL_Reg[]){{"load", load}, {"save", save}, {NULL, NULL}});
}
