/* mt.compile. A compiled function keeps a program for each kind of arguments that it has met. */
#include "recording.h"
#include "watched.h"

#define MAX_PROGRAMS 64

/* Its anchor is a list: the function, the room, and then the programs' boxes, most recently used first. The room is a
 * userdata that calls reuse for their list of tensors, so that they need not allocate one. */
typedef struct compiled {
  int count;
  bool has_warned;
} compiled;

enum { FUNCTION_PLACE = 1, ROOM_PLACE, FIRST_PLACE };

static int compile(lua_State *L) {
  const binding *b = binding_of(L);
  check_callable(L, 1, "compile");
  check_argument_count(L, 1, "compile");
  lua_settop(L, 1);
  *(compiled *)new_anchoring_userdata(L, sizeof(compiled)) = (compiled){0};
  lua_createtable(L, FIRST_PLACE, 0);
  lua_pushvalue(L, 1);
  lua_rawseti(L, -2, FUNCTION_PLACE);
  set_anchor(L, 2);
  lua_rawgeti(L, LUA_REGISTRYINDEX, b->compiled_reference);
  lua_setmetatable(L, 2);
  return 1;
}

/* A call. Its arguments are from 2 on, and after them is the list. */
typedef struct compiled_call {
  binding *b;
  compiled *self;
  int count, list;
  int room, box; /* where on the stack these are; the box is its program's */
  box_list tensors;
} compiled_call;

/* A call takes the room out of the list, since a finalizer may call the function meanwhile. A call that raises does not
 * put it back, and the next one allocates another. */
static void take_room(lua_State *L, compiled_call *call) {
  lua_rawgeti(L, call->list, ROOM_PLACE);
  call->room = lua_gettop(L);
  call->box = call->room + 1;
  lua_pushboolean(L, false);
  lua_rawseti(L, call->list, ROOM_PLACE);
}

static void return_room(lua_State *L, const compiled_call *call) {
  luaL_checkstack(L, 1, NULL);
  lua_pushvalue(L, call->room);
  lua_rawseti(L, call->list, ROOM_PLACE);
}

/* Lists `count` values from `first` on. Once the room is large enough, that allocates nothing. */
static void list_in_room(lua_State *L, compiled_call *call, int first, int count) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  size_t bytes = 2 * (size_t)count * sizeof(void *);
  if (lua_rawlen(L, call->room) < bytes) {
    new_userdata(L, bytes);
    lua_replace(L, call->room);
  }
  box_list_begin(L, &call->tensors, 0);
  if (count == 0) return;
  void **room = lua_touserdata(L, call->room);
  call->tensors.boxes = (tensor_box **)room;
  call->tensors.tensors = (mt_tensor **)(room + count);
  box_list_add(L, call->b, &call->tensors, first, count, "compile");
}

/* Lists the tensors among the arguments, if those are otherwise like the program's. */
static bool find_tensors(lua_State *L, compiled_call *call) {
  const value_tree *tree = &((program_box *)lua_touserdata(L, call->box))->arguments;
  if (tree->value_count != call->count) return false;
  if (tree->is_flat) {
    list_in_room(L, call, 2, call->count);
    for (int i = 0; i < call->count; i++) {
      if (call->tensors.boxes[i] == NULL) return false;
    }
    return true;
  }
  push_template(L, call->box, ARGUMENTS_TEMPLATE);
  int template = lua_gettop(L);
  if (!tree_match(L, call->b, tree, template, 2, false)) return false;
  list_in_room(L, call, template + 1, tree->tensor_count);
  return true;
}

static bool program_fits(lua_State *L, compiled_call *call) {
  const program_box *box = lua_touserdata(L, call->box);
  if (box->grad_enabled != call->b->cx->grad_enabled || !find_tensors(L, call) || box->program == NULL) return false;
  if (!watched_reads_hold(L, call->box)) return false;
  const box_list *list = &call->tensors;
  for (int i = 0; i < list->count; i++) {
    list->tensors[i] = list->boxes[i]->tensor;
    if (list->tensors[i] == NULL) return false;
  }
  return program_applies(box->program, list->tensors);
}

/* Puts the call's box first, and moves the others before `place` down by one. */
static void move_to_front(lua_State *L, const compiled_call *call, int place) {
  for (; place > FIRST_PLACE; place--) {
    lua_rawgeti(L, call->list, place - 1);
    lua_rawseti(L, call->list, place);
  }
  lua_pushvalue(L, call->box);
  lua_rawseti(L, call->list, FIRST_PLACE);
}

static bool find_program(lua_State *L, compiled_call *call) {
  for (int place = FIRST_PLACE; place < FIRST_PLACE + call->self->count; place++) {
    lua_rawgeti(L, call->list, place);
    if (program_fits(L, call)) {
      /* A finalizer that ran meanwhile may have changed the order. Then some program is lost, and recorded again. */
      if (place > FIRST_PLACE) move_to_front(L, call, place);
      return true;
    }
    lua_settop(L, call->room);
  }
  return false;
}

static void keep_program(lua_State *L, const compiled_call *call) {
  compiled *self = call->self;
  bool is_full = self->count == MAX_PROGRAMS;
  move_to_front(L, call, FIRST_PLACE + self->count - is_full);
  self->count += !is_full;
  if (!is_full || self->has_warned) return;
  self->has_warned = true;
  add_warning(
      call->b->cx,
      "a compiled function has been recorded over %d times, which is slow. Each new shape records it again, and "
      "so does each new value of a number, a string or an object among its arguments; pass a number that "
      "changes in a tensor",
      MAX_PROGRAMS);
}

static int call_plainly(lua_State *L, const compiled_call *call) {
  lua_rawgeti(L, call->list, FUNCTION_PLACE);
  lua_replace(L, 1);
  lua_settop(L, 1 + call->count);
  lua_call(L, call->count, LUA_MULTRET);
  return lua_gettop(L);
}

static bool has_meta_tensor(const box_list *list) {
  for (int i = 0; i < list->count; i++) {
    if (list->boxes[i]->tensor != NULL && is_meta(list->boxes[i]->tensor)) return true;
  }
  return false;
}

static int call_compiled(lua_State *L) {
  compiled_call call = {.b = binding_of(L), .count = lua_gettop(L) - 1};
  if (is_interposed(L, call.b)) return call_outside_recording(L, call.b);
  call.self = check_callable_type(L, call.b->compiled_reference, "compile");
  push_anchor(L, 1);
  call.list = lua_gettop(L);
  /* Within another recording its calls become part of that, and are compiled with it. */
  if (call.b->cx->recorder != NULL) return call_plainly(L, &call);
  if (call.self->count > 0) {
    lua_rawgeti(L, call.list, FIRST_PLACE);
    call.box = lua_gettop(L);
    int results = watched_reads_hold(L, call.box) ? try_small_run(L, call.b, call.box, 2, call.count) : -1;
    if (results >= 0) {
      repeat_watched_writes(L, call.box);
      return results;
    }
    lua_pop(L, 1);
  }
  take_room(L, &call);
  if (!find_program(L, &call)) {
    program_box *box = push_program_box(L, call.b);
    for (int i = 0; i < call.count; i++)
      tree_add(L, call.b, &box->arguments, call.box + 1, 2 + i, false, "compile", "an argument");
    if (!find_tensors(L, &call)) raise_error(L, "compile", "an argument changed while it was being read");
    if (has_meta_tensor(&call.tensors)) return call_plainly(L, &call);
    lua_rawgeti(L, call.list, FUNCTION_PLACE);
    record_function(L, call.b, RECORDS_COMPILED, lua_gettop(L), call.box, 2, NULL);
    keep_program(L, &call);
  }
  repeat_watched_writes(L, call.box);
  int results = run_program_box(L, call.b, call.box, &call.tensors, "compile");
  return_room(L, &call);
  return results;
}

bool push_last_program(lua_State *L, int index) {
  if (((const compiled *)lua_touserdata(L, index))->count == 0) return false;
  push_anchor(L, index);
  lua_rawgeti(L, -1, FIRST_PLACE);
  lua_remove(L, -2);
  return true;
}

static int to_text(lua_State *L) {
  binding *b = binding_of(L);
  const compiled *self = check_callable_type(L, b->compiled_reference, "compile");
  if (!push_last_program(L, 1)) {
    lua_pushliteral(L, "compiled function, which has not been called yet");
    return 1;
  }
  int box = lua_gettop(L);
  lua_pushfstring(L, "compiled function with %d recording%s; the last call ran\n", self->count,
                  self->count == 1 ? "" : "s");
  size_t scope = scope_open(b->cx);
  push_text(L, b, scope, program_text(program_in(L, box, "compile")));
  finish_call(L, b, scope, "compile");
  lua_concat(L, 2);
  return 1;
}

void open_compile(lua_State *L, binding *b) {
  static const luaL_Reg metamethods[] = {{"__call", call_compiled}, {"__tostring", to_text}, {0}};
  b->compiled_reference = new_callable_type(L, b, "compiled function", metamethods);
  add_functions(L, b, (luaL_Reg[]){{"compile", compile}, {0}});
}
