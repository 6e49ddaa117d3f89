/* The arguments and the results of a recorded function: values that may be tensors, or nested tables of them. A tree
 * describes their structure without their tensors, so that other values can be matched against it or built from it.
 *
 * Anything else in them is a constant. So is a table with a metatable, which is compared by identity. */
#ifndef MT_LUA_TREES_H
#define MT_LUA_TREES_H

#include "binding.h"

/* Its details are in a Lua table, the template, which the functions take by an absolute index. */
typedef struct value_tree {
  int value_count, tensor_count;
  int length;   /* of the template */
  bool is_flat; /* every value is a tensor */
} value_tree;

#define EMPTY_TREE ((value_tree){.is_flat = true})

/* Adds the value at an absolute `index` to a tree. With `is_constant`, even a tensor or a table counts as a constant.
 * `what` names the value in errors. */
void tree_add(lua_State *L, binding *b, value_tree *tree, int template, int index, bool is_constant,
              const char *function, const char *what);
/* Whether the values from `first` on have the tree's structure. If so it pushes their tensors in order. With
 * `takes_operands` it pushes whatever stands in a tensor's place. It allocates nothing but room on the stack. */
bool tree_match(lua_State *L, const binding *b, const value_tree *tree, int template, int first, bool takes_operands);
/* Pushes new values like the tree's, with the tensors from `first` on. */
void tree_build(lua_State *L, const value_tree *tree, int template, int first);

#endif
