return {
  title = "Turning, stacking and editing",
  {
    name = "transpose",
    text = "A view with the axes in reverse order, or in the order of `axes`. For PyTorch's `transpose`, see "
      .. "`swapaxes`.",
    example = [[print(table.concat(mt.transpose(mt.zeros { 2, 3, 4 }).shape, " ")) --> 4 3 2]],
  },
  {
    name = "swapaxes",
    text = "A view with two axes exchanged.",
    example = [[print(table.concat(mt.swapaxes(mt.zeros { 2, 3, 4 }, 1, 2).shape, " ")) --> 3 2 4]],
  },
  {
    name = "rot90",
    text = "A view rotated by `k` right angles, from the first of `axes` toward the second. The default axes are 1 "
      .. "and 2, which rotate a printed matrix counterclockwise.",
    example = [[print(table.concat(mt.rot90({ { 1, 2 }, { 3, 4 } }):flatten():totable(), " ")) --> 2 4 1 3]],
  },
  {
    name = "atleast_1d",
    text = "A view with at least one dimension. A 0-D tensor gets the shape `{1}`, and any other keeps its shape.",
    example = [[print(table.concat(mt.atleast_1d(5).shape, " ")) --> 1]],
  },
  {
    name = "atleast_2d",
    text = "A view with at least two dimensions. Dimensions of length 1 are added in front if needed.",
    example = [[print(table.concat(mt.atleast_2d({ 1, 2, 3 }).shape, " ")) --> 1 3]],
  },
  {
    name = "sliding_window_view",
    text = "A view of every window of the given lengths, along all axes or those in `axis`. The dimensions within a "
      .. "window come last. The windows overlap, so the view cannot be written to.",
    example = [[print(table.concat(mt.sliding_window_view({ 1, 2, 3, 4 }, 3):sum(-1):totable(), " ")) --> 6 9]],
  },
  {
    name = "vstack",
    text = "Joins tensors along the first axis. A vector counts as a row.",
    example = [[print(table.concat(mt.vstack({ { 1, 2, 3 }, { 4, 5, 6 } }).shape, " ")) --> 2 3]],
  },
  {
    name = "hstack",
    text = "Joins tensors along the second axis, or vectors and numbers end to end.",
    example = [[print(table.concat(mt.hstack({ { 1, 2 }, 3 }):totable(), " ")) --> 1 2 3]],
  },
  {
    name = "column_stack",
    text = "Joins tensors along the second axis. A vector counts as a column.",
    example = [[print(table.concat(mt.column_stack({ { 1, 2, 3 }, { 4, 5, 6 } }).shape, " ")) --> 3 2]],
  },
  {
    name = "block",
    signature = "arrays: table",
    text = "Assembles a tensor from nested lists of tensors and numbers. The innermost lists are joined along the "
      .. "last axis, the lists that contain those along the axis before it, and so on. A table is always taken as "
      .. "such a list, never as a tensor.",
    example = [[
      local r, t = mt.eye(3), mt.ones { 3, 1 }
      print(table.concat(mt.block({ { r, t }, { 0, 0, 0, 1 } }).shape, " ")) --> 4 4
    ]],
  },
  {
    name = "array_split",
    returns = "Tensor[]",
    text = "Splits `x` into `count` views along an axis. Unlike with `split`, the length need not divide evenly. The "
      .. "first parts are then one element longer.",
    example = [[
      local parts = mt.array_split(mt.arange(7), 3)
      print(#parts[1] .. " " .. #parts[3]) --> 3 2
    ]],
  },
  {
    name = "append",
    text = "A copy of `x` with `values` after it along `axis`. With no axis both are flattened.",
    example = [[print(table.concat(mt.append({ 1, 2 }, 3):totable(), " ")) --> 1 2 3]],
  },
  {
    name = "insert",
    text = "A copy of `x` with `values` inserted before `index` along `axis`. An index one past the last appends. "
      .. "With no axis, `x` is flattened. If `index` is a number, `values` is given as many dimensions as `x`, and "
      .. "one slice is inserted for each item of its first dimension. If `index` is a vector, one slice is inserted "
      .. "at each index, and all indices refer to the original `x`.",
    example = [[print(table.concat(mt.insert({ 10, 20, 30 }, 2, 15):totable(), " ")) --> 10 15 20 30]],
  },
  {
    name = "delete",
    text = "A copy of `x` without the slices along `axis` that `index` names: a number, a tensor of indices, or "
      .. "a mask. With no axis `x` is flattened.",
    example = [[print(table.concat(mt.delete({ 10, 20, 30 }, { 1, -1 }):totable(), " ")) --> 20]],
  },
}
