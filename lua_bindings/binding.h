/* What the files of the Lua binding share.
 *
 * Lua raises errors by jumping, and may run a script's finalizers whenever it allocates; those can free any tensor.
 * So a function here works in three parts:
 *   1. all that can raise or allocate in Lua: read the arguments as boxes, and push a box for the result;
 *   2. `unbox`, and then the engine, with no call into Lua;
 *   3. `finish_call`, which closes the scope and raises the engine's error, if any.
 * Tables are read raw, so that no metamethod runs. `run_guarded` and `push_results` serve what does not fit that.
 *
 * Each file calls only into those before it: lua_version, grad_mode, interposed, loans, binding, calls, handles,
 * options, whole_numbers, the shortcuts (alias_calls, bare_calls, captured_calls, small_elements), invocation, tables,
 * arguments, the parts of the module, module, host. */
#ifndef MT_LUA_BINDING_H
#define MT_LUA_BINDING_H

#include <moontensor/lua.h>

#include "engine.h"
#include "lua_version.h"

/* How things stood when the outermost recording began: see interposed.c. */
typedef struct outside_recording {
  int started_in; /* as find_interpositions gives it */
  bool grad_enabled;
} outside_recording;

/* One for each Lua state. It is the first upvalue of each function that add_functions and the like register. */
typedef struct binding {
  mt_context *cx; /* NULL once the state is closing */
  const void *box_metatable, *small_metatable;
  const void *out_name;                                                    /* the interned string "out" */
  int module_reference, members_reference, box_reference, small_reference; /* in the registry */
  int guard_reference, warning_handler_reference;
  bool has_warning_handler, in_warning_handler;
  lua_State *coroutine; /* whose mode cx->grad_enabled is: see grad_mode.c */
  int modes_reference, coroutine_reference;
  bool has_modes, coroutine_has_mode, mode_may_be_stale;
  const void *no_grad;                       /* the function, as lua_topointer gives it */
  int program_reference, compiled_reference; /* of their metatables */
  outside_recording outside;
  int loans_reference;
  struct loan *finished_loans;
  int ops_added; /* the index past the host's ops that have their functions */
  bool paces_collector, is_collecting, without_files, without_unsafe;
  size_t bytes_at_step, bytes_at_collection;
  mt_print_options print_options;
} binding;

typedef struct binding_options {
  bool without_files;
  bool without_pacing;
  bool without_unsafe;
} binding_options;

/* Pushes the module. The first call in a state makes its binding, on `cx` or else on a context of its own; later ones
 * give the same module. Both arguments may be NULL. */
binding *binding_open(lua_State *L, mt_context *cx, const binding_options *options);
/* The state's binding; NULL if the module is not open in it. */
binding *binding_find(lua_State *L);
/* Pops the userdata that holds a binding, and makes it the state's. */
void binding_register(lua_State *L);
/* The running function's binding, from its first upvalue. Raises if the state is closing. */
binding *binding_of(lua_State *L);
MT_EXPORT int luaopen_moontensor_models(lua_State *L);
MT_EXPORT int luaopen_moontensor_testing(lua_State *L);
MT_EXPORT int luaopen_moontensor_onnx(lua_State *L);
MT_EXPORT int luaopen_moontensor_unsafe(lua_State *L);

/* The gradient mode of each coroutine (grad_mode.c). */
void switch_coroutine(lua_State *L, binding *b);
void drop_stale_mode(lua_State *L, binding *b);
/* Makes cx->grad_enabled the running coroutine's. binding_of does it. */
static inline void follow_coroutine(lua_State *L, binding *b) {
  if (L != b->coroutine) switch_coroutine(L, b);
  if (b->mode_may_be_stale) drop_stale_mode(L, b);
}
/* begin_no_grad returns a number, never negative, that end_no_grad takes to restore the mode. */
int begin_no_grad(lua_State *L, binding *b);
void end_no_grad(lua_State *L, binding *b, int before);

/* Finalizers and hooks that run during a recording (interposed.c). */

/* To be called just before recording_begin. */
void note_recording_start(lua_State *L, binding *b);
bool began_after_recording(lua_State *L, const binding *b);
/* A Lua function for which this is true must do nothing but `return call_outside_recording(L, b)`. Those that are
 * registered by add_functions, add_methods, add_metamethods and set_functions_of have that done for them. */
static inline bool is_interposed(lua_State *L, const binding *b) {
  return b->cx->recorder != NULL && began_after_recording(L, b);
}
int call_outside_recording(lua_State *L, binding *b);
/* Calls the function at the bottom of the stack on the values above it, with the current recording set aside. */
int call_unrecorded(lua_State *L, binding *b);

/* Memory that Lua values own (loans.c). */

/* Pops a table, which is then kept alive until finish_loan. */
struct loan *new_loan(lua_State *L, binding *b);
/* Arranges for finish_loan to be called when the storage is released. */
void begin_loan(struct loan *loan, mt_storage *storage);
void finish_loan(void *loan);
/* Lets go of the tables of the loans that have finished. It allocates nothing. */
void forget_finished_loans(lua_State *L, binding *b);
/* For a state that is closing: makes the tensors that outlive it unusable. */
void take_back_loans(lua_State *L, binding *b);

/* Registering. A field's functions find the tensor at 1, and `set` finds the value at 3. */
typedef struct tensor_field {
  const char *name;
  lua_CFunction get, set;
} tensor_field;
void add_functions(lua_State *L, binding *b, const luaL_Reg *functions);
void add_methods(lua_State *L, binding *b, const luaL_Reg *methods);
void add_metamethods(lua_State *L, binding *b, const luaL_Reg *metamethods);
/* These are for the few functions whose speed matters so much that they ask is_interposed for themselves, if they need
 * to. */
void add_direct_methods(lua_State *L, binding *b, const luaL_Reg *methods);
void add_direct_metamethods(lua_State *L, binding *b, const luaL_Reg *metamethods);
/* Like add_functions, but into the table on top of the stack. */
void set_functions_of(lua_State *L, binding *b, const luaL_Reg *functions);
void add_fields(lua_State *L, binding *b, const tensor_field *fields); /* a static list that ends with no name */
/* Adds a function for each of the op's names, except for those in a table that is made on first use, such as mt.nn.
 * push_namespace makes that table. */
void add_op_functions(lua_State *L, binding *b, const mt_op *op);
void push_namespace(lua_State *L, binding *b, const char *prefix);

/* The parts of the module, each in the file of that name. */
void open_grad_mode(lua_State *L, binding *b);
void open_calls(lua_State *L, binding *b);
void open_functions(lua_State *L, binding *b);
void open_indexing(lua_State *L, binding *b);
void open_block(lua_State *L, binding *b);
void open_elements(lua_State *L, binding *b);
void open_fields(lua_State *L, binding *b);
void open_dtypes(lua_State *L, binding *b);
void open_settings(lua_State *L, binding *b);
void open_programs(lua_State *L, binding *b);
void open_compile(lua_State *L, binding *b);
void open_derivatives(lua_State *L, binding *b);
void open_vmap(lua_State *L, binding *b);
void open_printing(lua_State *L, binding *b);
void open_gradients(lua_State *L, binding *b);
void open_devices(lua_State *L, binding *b);
void open_library(lua_State *L, binding *b);
void open_files(lua_State *L, binding *b);

/* The submodules that are written in C. */
int open_internal(lua_State *L);
int open_tokenizers(lua_State *L);
int open_models_native(lua_State *L);
int open_onnx_native(lua_State *L);
int open_raw_files(lua_State *L);
void push_unsafe_module(lua_State *L, binding *b);

/* Tensors (handles.c). A box is a userdata that holds a reference, or NULL once it has been freed. */
typedef struct tensor_box {
  mt_tensor *tensor;
  uint64_t key;        /* the tensor's layout key, once it has been asked for */
  mt_tensor *viewed;   /* another reference, for small views, which lasts until the box is collected */
  bool anchors_itself; /* through a table that its small views share, where an anchor must be a table */
} tensor_box;

/* The address of a full userdata's metatable; NULL for any other value. */
const void *metatable_of(lua_State *L, int index);
bool is_tensor(lua_State *L, const binding *b, int index);
/* The box of the tensor at `index`, or NULL if that is no tensor. It lives as long as that value does. */
tensor_box *to_box(lua_State *L, binding *b, int index, const char *function);
/* The same, but it raises "<function>: <argument> must be a tensor, not ...". */
tensor_box *check_box(lua_State *L, binding *b, int index, const char *function, const char *argument);
/* Takes a number, a boolean or a table too, and replaces it on the stack with a weak tensor (tables.c). */
tensor_box *check_operand_box(lua_State *L, binding *b, int index, const char *function, const char *argument);
/* The same, storing a table's numbers straight into `dtype`, which must hold them. */
tensor_box *check_data_box(lua_State *L, binding *b, int index, const char *function, const char *argument,
                           mt_dtype dtype);
/* Pushes a box with a new tensor on the CPU, its elements unset. */
tensor_box *push_new_tensor(lua_State *L, binding *b, const mt_meta *meta, const char *function);
/* Pushes an empty box. */
tensor_box *push_box(lua_State *L, binding *b);
/* The box's tensor, borrowed. If it was freed, the context fails and this is a harmless stand-in. */
mt_tensor *unbox(mt_context *cx, const tensor_box *box, const char *argument);
/* Puts a new reference in an empty box, unless the context has failed. */
void fill_box(mt_context *cx, tensor_box *box, mt_tensor *x);

/* Calls (calls.c). */

/* Closes the scope, passes on warnings, paces the collector, and raises "<function>: <message>" if the context has
 * failed, which it then has no more. */
void finish_call(lua_State *L, binding *b, size_t scope, const char *function);
/* The two halves of that, for a call that paces first. It then finds the last call's result dead, and makes its own in
 * the same memory, which is still in the processor's cache. Pacing runs finalizers. */
void pace_collector(lua_State *L, binding *b);
void finish_paced_call(lua_State *L, binding *b, size_t scope, const char *function);
/* After a call that failed for want of memory and changed nothing, collects garbage, clears the error and gives true:
 * the caller then tries once more, from `unbox` on. `writes` is cx->writes from before the call. */
bool retry_after_collecting(lua_State *L, binding *b, size_t scope, uint64_t writes);
/* The condition of a loop that counts its attempts from 0, around engine calls that change nothing when they fail. */
static inline bool should_attempt(lua_State *L, binding *b, size_t scope, int attempt) {
  return attempt == 0 || (attempt == 1 && failed(b->cx) && retry_after_collecting(L, b, scope, b->cx->writes));
}
/* Raises if the host has asked to stop. */
void heed_interrupt(lua_State *L, binding *b, const char *function);
/* The same for a loop over a table, which passes its counter so that only some of its iterations check. */
#define ITEMS_BETWEEN_INTERRUPTS 4096
static inline void heed_interrupt_at(lua_State *L, binding *b, int64_t count, const char *function) {
  if (count % ITEMS_BETWEEN_INTERRUPTS == 0) heed_interrupt(L, b, function);
}
/* Runs `push(L, data)` so that a Lua error in it closes the scope on its way out, and returns what it returned. For
 * turning what lies in the scope into Lua values; finish_call follows. It does nothing if the context has failed. */
int run_guarded(lua_State *L, binding *b, size_t scope, int (*push)(lua_State *L, void *data), void *data);
/* Pushes the results, or one list of them, in that way, and returns how many values it pushed. */
int push_results(lua_State *L, binding *b, size_t scope, mt_results results, bool as_list);
/* Pushes a string that lies in the scope, in that way. */
void push_text(lua_State *L, binding *b, size_t scope, const char *text);

/* The tensor at 1 by the key at 2, which is no member's name; the value to write is at 3 (indexing.c). */
int read_by_key(lua_State *L, binding *b);
void write_by_key(lua_State *L, binding *b);
/* The same, outside a recording, where the tensor is small and the key simple (small_elements.c). On false it may leave
 * values on the stack. */
bool read_small_part(lua_State *L, binding *b);

/* Errors (binding.c) and arguments (options.c). */

/* Raises "<function>: <text>". The format is lua_pushfstring's. */
_Noreturn void raise_error(lua_State *L, const char *function, const char *format, ...);
/* The nearest Lua function on the stack that is not the library's (library.h), with what "Sl" tells of it. */
bool find_script_frame(lua_State *L, lua_Debug *frame);
/* Pushes what an error begins with, such as "step.lua:12: ". Within the library, that is the script's position. */
void push_position(lua_State *L);
/* "a string", "nil", "the number 2.5" and so on, pushed, for messages. */
const char *describe_value(lua_State *L, int index);
/* Raises if the function has more arguments than `most`, not counting nils at the end. */
void check_argument_count(lua_State *L, int most, const char *function);
/* Raises unless the value at `index` is absent, or a table whose keys are all among `names`, which ends with NULL. */
void check_options(lua_State *L, int index, const char *function, const char *const *names);
/* For a function that has no options: raises if it has more arguments than `most`, but for an empty table. */
void check_no_options(lua_State *L, int most, const char *function);
/* The place among `names` of the key at `key`. It raises, suggesting the nearest, if there is none. */
int option_index(lua_State *L, int key, const char *function, const char *const *names);
/* Pushes an option's value, or nil, and returns its type. `index` is where the table is, or nothing. */
int push_option(lua_State *L, int index, const char *name);
/* False unless the value is a tensor. If it is, it must hold one integer, and `number` is what read_whole_number gives,
 * for an op's argument. It may run finalizers. */
bool tensor_to_number(lua_State *L, binding *b, int index, const char *function, const char *argument, int64_t *number);
/* A whole number, or a tensor of one, whose value is read now. */
int64_t check_whole_number(lua_State *L, int index, const char *function, const char *argument);
/* A string without a zero byte. */
const char *check_text(lua_State *L, int index, const char *function, const char *argument);
bool check_flag(lua_State *L, int index, const char *function, const char *argument);
/* A function, or what has __call, as the argument `fn`. */
void check_callable(lua_State *L, int index, const char *function);
mt_dtype check_dtype_name(lua_State *L, binding *b, int index, const char *function, const char *argument);
/* A device's tag, or nothing for the CPU. */
mt_device *check_device(lua_State *L, binding *b, int index, const char *function);
/* Whether the table at an absolute `index` has a key other than 1 to `length`; if so that key is left at -2. */
bool has_stray_key(lua_State *L, int index, lua_Integer length, const char *function);
/* A table's length. It raises if the table has other keys. */
lua_Integer check_list(lua_State *L, int index, const char *function, const char *argument);
/* A whole number in a list, a tensor of one as tensor_to_number reads it, or a dimension's name. */
int64_t check_list_item(lua_State *L, binding *b, int index, const char *function, const char *argument,
                        bool may_be_name);
/* A list of sizes and names, or one size. With `may_be_unknown`, -1 becomes DIM_UNKNOWN. Sets `meta`'s shape. */
void check_shape(lua_State *L, binding *b, int index, const char *function, bool may_be_unknown, mt_meta *meta);
/* A number, a boolean, or {re, im}. */
void push_scalar(lua_State *L, mt_scalar value);
/* The same for a tensor's element. It raises for an integer that a Lua number cannot hold exactly. */
void push_element(lua_State *L, mt_dtype dtype, mt_scalar value, const char *function);
/* False unless it is a number or a boolean. */
bool to_scalar(lua_State *L, int index, mt_scalar *value);
/* A new list of numbers and names. */
void push_dims(lua_State *L, const mt_context *cx, int count, const int64_t *dims);

#endif
