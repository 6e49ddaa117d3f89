/* mt.vmap. Each call of a mapped function records the user's function on one item, and the engine runs that recording
 * on the whole batch. */
#include "recording.h"

#define MAPPED_FUNCTION lua_upvalueindex(2)
#define MAPPED_AXES lua_upvalueindex(3)
#define SHARED 0 /* in place of an axis, for an argument that is not mapped */

typedef struct in_axes {
  int count;
  int64_t rest; /* for the arguments after those */
  int64_t axes[];
} in_axes;

static int64_t axis_of_argument(const in_axes *in, int index) {
  return index <= in->count ? in->axes[index - 1] : in->rest;
}

static int call_mapped(lua_State *L) {
  binding *b = binding_of(L);
  if (is_interposed(L, b)) return call_outside_recording(L, b);
  const in_axes *in = lua_touserdata(L, MAPPED_AXES);
  int count = lua_gettop(L);
  program_box *box = push_program_box(L, b);
  int *tensors_so_far = new_userdata(L, (size_t)count * sizeof *tensors_so_far);
  for (int i = 1; i <= count; i++) {
    int before = box->arguments.tensor_count;
    tree_add(L, b, &box->arguments, count + 2, i, axis_of_argument(in, i) == SHARED, "vmap", "an argument");
    tensors_so_far[i - 1] = box->arguments.tensor_count;
    if (i <= in->count && in->axes[i - 1] != SHARED && box->arguments.tensor_count == before)
      raise_error(L, "vmap", "in_axes maps argument %d, which is %s and has no tensor", i, describe_value(L, i));
  }
  if (box->arguments.tensor_count == 0) raise_error(L, "vmap", "no argument is a tensor that is mapped");
  int64_t *axes = new_userdata(L, (size_t)box->arguments.tensor_count * sizeof *axes);
  for (int i = 1, tensor = 0; i <= count; i++) {
    while (tensor < tensors_so_far[i - 1]) axes[tensor++] = axis_of_argument(in, i);
  }
  lua_pushvalue(L, MAPPED_FUNCTION);
  return record_function(L, b, RECORDS_VMAP, lua_gettop(L), count + 1, 1, axes);
}

static int64_t check_axis(lua_State *L, int index) {
  if (lua_isboolean(L, index) && !lua_toboolean(L, index)) return SHARED;
  int64_t axis = check_whole_number(L, index, "vmap", "each of in_axes, unless it is false,");
  if (axis == 0) raise_error(L, "vmap", "in_axes has 0, but counting starts at 1 (and at -1 from the end)");
  if (axis < -MT_MAX_DIMS || axis > MT_MAX_DIMS) raise_error(L, "vmap", "in_axes has an axis that is out of range");
  return axis;
}

static int vmap(lua_State *L) {
  enum { FN = 1, OPTIONS, AXES };
  binding *b = binding_of(L);
  check_callable(L, FN, "vmap");
  check_argument_count(L, OPTIONS, "vmap");
  lua_settop(L, OPTIONS);
  check_options(L, OPTIONS, "vmap", (const char *const[]){"in_axes", NULL});
  int type = push_option(L, OPTIONS, "in_axes");
  lua_Integer count = type == LUA_TTABLE ? check_list(L, AXES, "vmap", "in_axes") : 0;
  int64_t rest = type == LUA_TTABLE || type == LUA_TNIL ? 1 : check_axis(L, AXES);
  lua_pushlightuserdata(L, b);
  lua_pushvalue(L, FN);
  in_axes *in = new_userdata(L, sizeof *in + (size_t)count * sizeof in->axes[0]);
  *in = (in_axes){.count = (int)count, .rest = rest};
  for (int i = 0; i < in->count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, AXES, i + 1);
    in->axes[i] = check_axis(L, lua_gettop(L));
  }
  lua_pushcclosure(L, call_mapped, 3);
  return 1;
}

void open_vmap(lua_State *L, binding *b) { add_functions(L, b, (luaL_Reg[]){{"vmap", vmap}, {0}}); }
