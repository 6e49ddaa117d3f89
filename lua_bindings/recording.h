/* What mt.program, mt.compile and mt.vmap share: recording a Lua function, and running what was recorded. */
#ifndef MT_LUA_RECORDING_H
#define MT_LUA_RECORDING_H

#include "handles.h"
#include "trees.h"

/* A recorded function. It anchors a table of its two templates and its watched fields. */
typedef struct program_box {
  mt_program *program; /* NULL once it has been freed */
  value_tree arguments, results;
  bool grad_enabled; /* when it was recorded */
  int watched_count; /* see watched.h */
} program_box;

enum { ARGUMENTS_TEMPLATE = 1, RESULTS_TEMPLATE, WATCHED_FIELDS };

typedef enum recording_kind { RECORDS_PROGRAM, RECORDS_COMPILED, RECORDS_VMAP } recording_kind;

/* program_boxes.c. In these functions, `box` is the place of a program_box on the stack. */

/* Pushes a box with empty trees, and then its template of arguments, for the caller to add to. */
program_box *push_program_box(lua_State *L, const binding *b);
/* Pushes the box's ARGUMENTS_TEMPLATE, RESULTS_TEMPLATE or WATCHED_FIELDS. */
void push_template(lua_State *L, int box, int which);
/* The program in a box. Raises if it has been freed. */
mt_program *program_in(lua_State *L, int box, const char *function);
/* Runs the box's program on these tensors, and pushes its results as its function returned them. */
int run_program_box(lua_State *L, binding *b, int box, const box_list *args, const char *function);
/* The same for the `count` values from `first` on, if they are small tensors that its last graph takes. Otherwise it
 * does nothing, and returns -1. */
int try_small_run(lua_State *L, binding *b, int box, int first, int count);
/* Given the `count` result tensors on top of the stack, pushes the tables and constants that the box's function
 * returned them in. Returns the number of values that the function returned. */
int gather_results(lua_State *L, int box, int count);
/* Lists the boxes of the stack from `first` to its top, which are tensors. */
void list_boxes(lua_State *L, binding *b, box_list *list, int first, const char *function);
static inline mt_tensor *const *unbox_all(mt_context *cx, const box_list *list, const char *what) {
  return unbox_list(cx, list, 0, list->count, what);
}

/* Registers a metatable that getmetatable does not reveal, and returns its reference. */
int new_callable_type(lua_State *L, binding *b, const char *name, const luaL_Reg *metamethods);
bool has_callable_type(lua_State *L, int index, int reference);
/* The userdata at 1, which must have that metatable. */
void *check_callable_type(lua_State *L, int reference, const char *function);

/* recording.c */

/* Records the function at `fn` on stand-ins for the arguments from `first` on, which the caller has added to the box's
 * tree, and stores the program in the box. A vmap has an entry of `axes` for each tensor, and keeps no program: it
 * pushes the results and returns their number. */
int record_function(lua_State *L, binding *b, recording_kind kind, int fn, int box, int first, const int64_t *axes);

/* compile.c */

/* Pushes the box of the program that the compiled function at `index` ran last. False, with nothing, if it has none. */
bool push_last_program(lua_State *L, int index);

#endif
