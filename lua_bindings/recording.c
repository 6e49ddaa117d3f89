/* Calling a Lua function while the engine records it. */
#include "recording.h"

#include <stdio.h>

#include "watched.h"

static const char *const function_names[] = {
    [RECORDS_PROGRAM] = "program", [RECORDS_COMPILED] = "compile", [RECORDS_VMAP] = "vmap"};

static void locate(void *state, char source[SOURCE_SIZE]) {
  lua_Debug frame;
  if (find_script_frame(state, &frame))
    (void)snprintf(source, SOURCE_SIZE, "%.60s:%d", frame.short_src, frame.currentline);
}

typedef struct lua_recording {
  binding *b;
  recording_kind kind;
  box_list examples;
  const int64_t *axes;
  mt_recorder *open; /* NULL unless it has begun and not ended */
} lua_recording;

/* Pushes what the function gets in place of its tensors. */
static int begin(lua_State *L, lua_recording *r) {
  mt_context *cx = r->b->cx;
  note_recording_start(L, r->b);
  mt_recording_options options = {r->kind == RECORDS_COMPILED, locate, L};
  mt_tensor *const *tensors = unbox_all(cx, &r->examples, r->kind == RECORDS_PROGRAM ? "a placeholder" : "an argument");
  mt_results examples = r->kind == RECORDS_VMAP ? vmap_begin(cx, &options, r->examples.count, tensors, r->axes)
                                                : recording_begin(cx, &options, r->examples.count, tensors);
  r->open = failed(cx) ? NULL : cx->recorder;
  int count = push_results(L, r->b, examples.first, examples, false);
  finish_call(L, r->b, examples.first, function_names[r->kind]);
  return count;
}

/* The function got copies of the tables, and later runs do not call it at all, so a change to one would be lost. */
static void check_tables_unchanged(lua_State *L, const lua_recording *r, const value_tree *tree, int template,
                                   int first_example, int first_argument) {
  int top = lua_gettop(L);
  bool same = tree_match(L, r->b, tree, template, first_argument, false);
  for (int i = 0; i < tree->tensor_count && same; i++) same = lua_rawequal(L, first_example + i, top + 1 + i);
  if (!same) {
    raise_error(L, function_names[r->kind],
                "the function changed a table among its arguments, which a run would not do; return the new values, or "
                "write into the table's tensors in place");
  }
  lua_settop(L, top);
}

/* Runs protected. */
static int record(lua_State *L) {
  enum { RECORDING = 1, BOX, FN, ARGUMENTS, RESULTS, FIRST_EXAMPLE };
  lua_recording *r = lua_touserdata(L, RECORDING);
  program_box *box = lua_touserdata(L, BOX);
  binding *b = r->b;
  const char *function = function_names[r->kind];
  push_template(L, BOX, ARGUMENTS_TEMPLATE);
  push_template(L, BOX, RESULTS_TEMPLATE);
  int first_argument = FIRST_EXAMPLE + begin(L, r);
  tree_build(L, &box->arguments, ARGUMENTS, FIRST_EXAMPLE);
  int first_result = lua_gettop(L) + 1;
  luaL_checkstack(L, box->arguments.value_count + LUA_MINSTACK, "too many arguments");
  lua_pushvalue(L, FN);
  for (int i = first_argument; i < first_result; i++) lua_pushvalue(L, i);
  lua_call(L, box->arguments.value_count, LUA_MULTRET);

  int first_output = lua_gettop(L) + 1;
  check_tables_unchanged(L, r, &box->arguments, ARGUMENTS, FIRST_EXAMPLE, first_argument);
  for (int i = first_result; i < first_output; i++) {
    if (r->kind == RECORDS_PROGRAM && !lua_istable(L, i)) check_box(L, b, i, function, "each result of the function");
    tree_add(L, b, &box->results, RESULTS, i, false, function, "a result of the function");
  }
  if (!tree_match(L, b, &box->results, RESULTS, first_result, false))
    raise_error(L, function, "a result of the function changed while it was being read");
  box_list outputs;
  list_boxes(L, b, &outputs, first_output, function);

  mt_context *cx = b->cx;
  follow_coroutine(L, b);
  size_t scope = scope_open(cx);
  mt_tensor *const *tensors = unbox_all(cx, &outputs, "a result of the function");
  r->open = NULL;
  int count = 0;
  if (r->kind == RECORDS_VMAP) {
    count = push_results(L, b, scope, vmap_end(cx, outputs.count, tensors), false);
  } else {
    box->program = recording_end(cx, outputs.count, tensors);
  }
  finish_call(L, b, scope, function);
  return r->kind == RECORDS_VMAP ? gather_results(L, BOX, count) : 0;
}

int record_function(lua_State *L, binding *b, recording_kind kind, int fn, int box, int first, const int64_t *axes) {
  lua_recording r = {.b = b, .kind = kind, .axes = axes};
  push_template(L, box, ARGUMENTS_TEMPLATE);
  int template = lua_gettop(L);
  if (!tree_match(L, b, &((program_box *)lua_touserdata(L, box))->arguments, template, first, false))
    raise_error(L, function_names[kind], "an argument changed while it was being read");
  list_boxes(L, b, &r.examples, template + 1, function_names[kind]);
  int outer_watcher = kind == RECORDS_COMPILED ? begin_watching(L, box) : 0;
  int top = lua_gettop(L);
  lua_pushcfunction(L, record);
  lua_pushlightuserdata(L, &r);
  lua_pushvalue(L, box);
  lua_pushvalue(L, fn);
  size_t scope = scope_open(b->cx);
  int status = lua_pcall(L, 3, LUA_MULTRET, 0);
  if (outer_watcher != 0) end_watching(L, outer_watcher);
  if (r.open != NULL) {
    follow_coroutine(L, b);
    b->cx->recorder = r.open;
    program_release(recording_end(b->cx, 0, NULL));
    clear_error(b->cx);
  }
  scope_close(b->cx, scope);
  return status == LUA_OK ? lua_gettop(L) - top : lua_error(L);
}
