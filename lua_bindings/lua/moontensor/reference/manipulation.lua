return {
  title = "Joining, splitting and rearranging",
  {
    name = "concat",
    text = "Joins a list of tensors along an existing axis. Their other dimensions must be equal, and their dtypes "
      .. "are promoted.",
    empty = "Empty tensors must fit like any other. 0-D tensors have no axis: use `stack`.",
    example = [[print(table.concat(mt.concat({ mt.arange(2), mt.arange(3) }):totable(), " ")) --> 0 1 0 1 2]],
  },
  {
    name = "stack",
    text = "Joins a list of tensors of one shape along a new axis.",
    empty = "0-D tensors stack into a vector. An empty list is an error.",
    example = [[print(table.concat(mt.stack({ mt.zeros { 3 }, mt.ones { 3 } }, -1).shape, " ")) --> 3 2]],
  },
  {
    name = "unstack",
    text = "A list of views, one for each index along an axis. The views do not have that axis.",
    returns = "Tensor[]",
    empty = "An axis of length 0 gives an empty list.",
    example = [[print(table.concat(mt.unstack({ { 1, 2 }, { 3, 4 } }, { axis = 2 })[1]:totable(), " ")) --> 1 3]],
  },
  {
    name = "split",
    text = "Cuts `x` into a list of views along an axis. `count` is the number of equal parts, or a list of the "
      .. "parts' sizes. Note that NumPy's list holds the positions of the cuts instead.",
    returns = "Tensor[]",
    example = [[print(table.concat(mt.arange(5):split({ 2, 3 })[2]:totable(), " ")) --> 2 3 4]],
  },
  {
    name = "broadcast_arrays",
    text = "A view of each tensor in the shape that they all broadcast to. The views keep their dtypes, and cannot "
      .. "be written to.",
    returns = "Tensor ...",
    example = [[
local a, b = mt.broadcast_arrays(mt.zeros { 2, 1 }, mt.zeros { 3 })
print(a.size, b.size) --> 6 6]],
  },
  {
    name = "expand_dims",
    text = "A view with a new dimension of length 1 at each of the axes. The axes are positions in the result.",
    example = [[print(table.concat(mt.zeros({ 3 }):expand_dims(-1).shape, " ")) --> 3 1]],
  },
  {
    name = "squeeze",
    text = "A view without the given axes, each of which must have length 1.",
    example = [[print(table.concat(mt.zeros({ 1, 3, 1 }):squeeze(1).shape, " ")) --> 3 1]],
  },
  {
    name = "flip",
    text = "A view with the given axes reversed, or all of them.",
    example = [[print(table.concat(mt.arange(3):flip():totable(), " ")) --> 2 1 0]],
  },
  {
    name = "moveaxis",
    text = "A view in which each axis of `source` has moved to the matching position in `destination`. The other axes "
      .. "keep their order.",
    example = [[print(table.concat(mt.zeros({ 2, 3, 4 }):moveaxis(-1, 1).shape, " ")) --> 4 2 3]],
  },
  {
    name = "linalg.diagonal",
    text = "A view of a diagonal of each matrix: above the main one if `offset` is positive. Writing to it changes "
      .. "`x`.",
    empty = "A diagonal outside the matrix has length 0.",
    example = [[print(table.concat(mt.linalg.diagonal({ { 1, 2 }, { 3, 4 } }):totable(), " ")) --> 1 4]],
  },
  {
    name = "diag",
    text = "For a vector, a square matrix with that vector on diagonal `k`. For a matrix, a view of diagonal `k`.",
    example = [[print(table.concat(mt.diag({ 5, 6 }):flatten():totable(), " ")) --> 5 0 0 6]],
  },
  {
    name = "flatten",
    text = "A copy of the elements as a vector, in row-major order. `reshape(x, {-1})` gives a view where it can.",
    empty = "A 0-D tensor gives shape {1}.",
    example = [[print(table.concat(mt.flatten({ { 1, 2 }, { 3, 4 } }):totable(), " ")) --> 1 2 3 4]],
  },
  {
    name = "roll",
    text = "Shifts the elements toward the end of each axis, and brings those that fall off back in at the start. "
      .. "`shift` is one number, or one for each axis. With no axis, the elements shift in row-major order.",
    example = [[print(table.concat(mt.arange(4):roll(1):totable(), " ")) --> 3 0 1 2]],
  },
  {
    name = "tile",
    text = "Repeats the whole of `x` along each axis, as many times as `repetitions` says. If the shape and "
      .. "`repetitions` differ in length, the shorter gets ones in front.",
    example = [[print(table.concat(mt.arange(2):tile({ 2 }):totable(), " ")) --> 0 1 0 1]],
  },
  {
    name = "repeat_interleave",
    text = "Repeats each element along an axis, or each element of the flattened tensor. `repeats` is one count, or a "
      .. "vector with a count for each element. The standard calls this `repeat`, which is a keyword in Lua, but "
      .. '`mt["repeat"]` works too.',
    example = [[print(table.concat(mt.repeat_interleave({ 7, 8, 9 }, { 2, 0, 1 }):totable(), " ")) --> 7 7 9]],
  },
  {
    name = "pad",
    text = "Extends each axis at both ends. `widths` is one number, `{before, after}`, or a list with such a pair for "
      .. 'each axis. The mode "constant" adds `constant_values`, which takes the same forms and is 0 by default. '
      .. '"edge" repeats the end element. "reflect" mirrors without repeating the end element, and "symmetric" '
      .. 'mirrors and repeats it. "wrap" continues from the other end. "maximum", "minimum", "mean" and "median" add '
      .. "that statistic of the axis, rounded for integers.",
    empty = 'Only "constant" can extend an axis of length 0.',
    example = [[
local y = mt.pad({ 1, 2, 3 }, { 2, 1 }, { mode = "reflect" })
print(table.concat(y:totable(), " ")) --> 3 2 1 2 3 2]],
  },
}
