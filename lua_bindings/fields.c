/* A tensor's members: its methods, and fields such as shape. One table has them all, a field as a light userdata. */
#include <string.h>

#include "handles.h"
#include "hints.h"
#include "invocation.h"

#define MEMBERS lua_upvalueindex(2)

static bool is_ellipsis(lua_State *L, int index) { return strcmp(lua_tostring(L, index), "...") == 0; }

static _Noreturn void refuse_member(lua_State *L) {
  const char *name = lua_tostring(L, 2);
  raise_error(L, "index", "a tensor has no field or method \"%s\"%s", name, hint_for_member(L, binding_of(L), name));
}

static int get_transpose(lua_State *L);
static int get_matrix_transpose(lua_State *L);

static bool transpose_small(lua_State *L, binding *b, const char *field) {
  holder held = find_holder(L, b, 1);
  handle x = {0};
  if (held.userdata != NULL) peek_holder(held, &x);
  return x.key != 0 && key_ndim(x.key) == 2 && push_small_view(L, b, 1, held, key_of_transpose(x.key), 0, field);
}

static int get_member(lua_State *L) {
  lua_pushvalue(L, 2);
  int type = lua_rawget(L, MEMBERS);
  if (type == LUA_TFUNCTION) return 1;
  const tensor_field *field = type == LUA_TNIL ? NULL : lua_touserdata(L, -1);
  binding *b = binding_of(L);
  if (b->cx->recorder == NULL) {
    bool transposes = field != NULL && (field->get == get_transpose || field->get == get_matrix_transpose);
    if (transposes ? transpose_small(L, b, field->name) : field == NULL && read_small_part(L, b)) return 1;
  }
  lua_settop(L, 2);
  if (is_interposed(L, b)) return call_outside_recording(L, b);
  if (field != NULL) return field->get(L);
  if (lua_type(L, 2) == LUA_TSTRING && !is_ellipsis(L, 2)) refuse_member(L);
  return read_by_key(L, b);
}

static int set_member(lua_State *L) {
  binding *b = binding_of(L);
  if (is_interposed(L, b)) return call_outside_recording(L, b);
  lua_settop(L, 3);
  if (lua_type(L, 2) != LUA_TSTRING || is_ellipsis(L, 2)) {
    write_by_key(L, b);
    return 0;
  }
  lua_pushvalue(L, 2);
  if (lua_rawget(L, MEMBERS) == LUA_TNIL) refuse_member(L);
  const tensor_field *field = lua_touserdata(L, -1);
  if (field == NULL || field->set == NULL)
    raise_error(L, "assignment", "a tensor's %s cannot be set", lua_tostring(L, 2));
  lua_settop(L, 3);
  return field->set(L);
}

static tensor_facts facts_of(lua_State *L, const char *field) {
  tensor_facts x;
  check_facts(L, binding_of(L), 1, field, &x);
  return x;
}

static int get_shape(lua_State *L) {
  tensor_facts x = facts_of(L, "shape");
  push_dims(L, binding_of(L)->cx, x.meta.ndim, x.meta.shape);
  return 1;
}

static void check_known(lua_State *L, const tensor_facts *x, bool known, const char *field) {
  if (!known) raise_error(L, field, "it is not known for the shape %s", SHAPE_TEXT(binding_of(L)->cx, &x->meta));
}

static int get_strides(lua_State *L) {
  tensor_facts x = facts_of(L, "strides");
  check_known(L, &x, meta_known(&x.meta), "strides");
  push_dims(L, binding_of(L)->cx, x.meta.ndim, x.strides);
  return 1;
}

static int get_ndim(lua_State *L) {
  lua_pushinteger(L, facts_of(L, "ndim").meta.ndim);
  return 1;
}

static int get_size(lua_State *L) {
  tensor_facts x = facts_of(L, "size");
  check_known(L, &x, meta_known(&x.meta) || meta_empty(&x.meta), "size");
  int64_t size = meta_size(binding_of(L)->cx, &x.meta);
  if (!fits_a_number(size, false)) raise_error(L, "size", "it is beyond 2^53, so this Lua's numbers cannot hold it");
  lua_pushinteger(L, size);
  return 1;
}

static int get_length(lua_State *L) {
  tensor_facts x = facts_of(L, "#");
  if (x.meta.ndim == 0) raise_error(L, "#", "a tensor of shape {} has no first dimension");
  check_known(L, &x, dim_known(x.meta.shape[0]), "#");
  lua_pushinteger(L, x.meta.shape[0]);
  return 1;
}

static int get_dtype(lua_State *L) {
  lua_pushstring(L, dtype_name(facts_of(L, "dtype").meta.dtype));
  return 1;
}

static int get_device(lua_State *L) {
  const mt_tensor *x = facts_of(L, "device").tensor;
  lua_pushstring(L, x != NULL ? device_tag_of(x).text : "cpu");
  return 1;
}

static int transposed(lua_State *L, const char *field) {
  invocation call;
  begin_invocation(L, binding_of(L), &call, &op_table[OP_matrix_transpose], field);
  read_argument(L, &call, 0, 1);
  return invoke(L, &call);
}

static int get_transpose(lua_State *L) {
  tensor_facts x = facts_of(L, "T");
  if (x.meta.ndim == 2) return transposed(L, "T");
  raise_error(L, "T", "x must be a matrix, but has the shape %s; mT swaps the last two dimensions",
              SHAPE_TEXT(binding_of(L)->cx, &x.meta));
}

static int get_matrix_transpose(lua_State *L) { return transposed(L, "mT"); }

void open_fields(lua_State *L, binding *b) {
  static const tensor_field fields[] = {
      {"shape", get_shape, NULL}, {"strides", get_strides, NULL},     {"ndim", get_ndim, NULL},
      {"size", get_size, NULL},   {"dtype", get_dtype, NULL},         {"device", get_device, NULL},
      {"T", get_transpose, NULL}, {"mT", get_matrix_transpose, NULL}, {0}};
  add_fields(L, b, fields);
  add_direct_metamethods(L, b, (luaL_Reg[]){{"__index", get_member}, {"__newindex", set_member}, {0}});
  add_metamethods(L, b, (luaL_Reg[]){{"__len", get_length}, {0}});
}
