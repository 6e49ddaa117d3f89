return {
  title = "Finding and counting by index",
  {
    name = "argwhere",
    text = "The indices of the elements that are not zero, with a row for each.",
    example = [[print(table.concat(mt.argwhere({ { 0, 7 }, { 8, 0 } }):flatten():totable(), " ")) --> 1 2 2 1]],
  },
  {
    name = "flatnonzero",
    text = "The indices of the elements that are not zero, in the flattened tensor.",
    example = [[print(table.concat(mt.flatnonzero({ { 0, 7 }, { 8, 0 } }):totable(), " ")) --> 2 3]],
  },
  {
    name = "unravel_index",
    returns = "Tensor[]",
    text = "Converts indices into a flattened tensor of `shape` into a list with the indices for each dimension. You "
      .. 'can index a tensor with that list. With `order = "F"`, the first dimension varies fastest instead of the '
      .. "last.",
    example = [[
      local x = mt.tensor { { 1, 2, 3 }, { 9, 5, 6 } }
      local at = mt.unravel_index(x:argmax(), x.shape)
      print(at[1]:item() .. " " .. at[2]:item()) --> 2 1
    ]],
  },
  {
    name = "ravel_multi_index",
    text = "Converts a list with the indices for each dimension of `dims` into indices into the flattened tensor. The "
      .. 'items of the list broadcast. `order` is as for `unravel_index`. With `mode = "wrap"`, indices wrap around, '
      .. 'so 0 is the last. With `mode = "clip"`, they are clamped to the valid range. In those two modes, negative '
      .. "indices do not count from the end.",
    example = [[print(mt.ravel_multi_index({ 2, 1 }, { 2, 3 }):item()) --> 4]],
  },
  {
    name = "triu_indices",
    returns = "Tensor[]",
    text = "The row and column indices of the elements on or above diagonal `k`. The matrix has `n` rows and `m` "
      .. "columns, by default `n`. You can index a matrix with the list.",
    example = [[
      local x = mt.tensor { { 1, 2 }, { 3, 4 } }
      print(table.concat(x[mt.triu_indices(2)]:totable(), " ")) --> 1 2 4
    ]],
  },
  {
    name = "tril_indices",
    returns = "Tensor[]",
    text = "The row and column indices of the elements on or below diagonal `k`. The matrix has `n` rows and `m` "
      .. "columns, by default `n`. You can index a matrix with the list.",
    example = [[
      local x = mt.tensor { { 1, 2 }, { 3, 4 } }
      print(table.concat(x[mt.tril_indices(2)]:totable(), " ")) --> 1 3 4
    ]],
  },
  {
    name = "digitize",
    text = "For each element, the index of the first edge in `bins` that lies beyond it, or one past the last index "
      .. "if none does. `bins` may be increasing or decreasing. An element that equals an edge belongs to the bin of "
      .. "larger values, or with `right` to the bin of smaller values.",
    example = [[print(table.concat(mt.digitize({ 5, 10, 35 }, { 10, 20, 30 }):totable(), " ")) --> 1 2 4]],
  },
  {
    name = "bincount",
    text = "Counts how often each value occurs in a vector of whole numbers from 1 up. Element i of the result is the "
      .. "count of the value i. With `weights`, it is the float64 sum of their weights instead. The result's length "
      .. "is the greatest value, or `minlength` if that is more.",
    example = [[print(table.concat(mt.bincount({ 3, 1, 3 }):totable(), " ")) --> 1 0 2]],
  },
}
