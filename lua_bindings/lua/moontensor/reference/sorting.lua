return {
  title = "Sorting, searching and sets",
  {
    name = "sort",
    text = "A sorted copy along an axis. The sort is always stable, and NaN comes last in either direction. Complex "
      .. "numbers go by their real and then their imaginary parts.",
    empty = "A 0-D tensor takes axis 1 or -1, and gives a 0-D result.",
    example = [[print(table.concat(mt.sort({ 3, 1, 2 }, { descending = true }):totable(), " ")) --> 3 2 1]],
  },
  {
    name = "argsort",
    text = "The indices, from 1, that put `x` in the order of `sort`. Equal elements keep their order.",
    example = [[print(table.concat(mt.argsort({ 30, 10, 30, 20 }):totable(), " ")) --> 2 4 1 3]],
  },
  {
    name = "topk",
    text = "The `k` largest elements along an axis, in descending order, and their indices. With `largest = false`, "
      .. "the `k` smallest, in ascending order. NaN counts as the largest value. At a tie, the earlier element wins.",
    empty = "`k` may be 0, but not more than the length of the axis.",
    returns = "Tensor values, Tensor indices",
    example = [[
local values, indices = mt.topk({ 5, 9, 7 }, 2)
print(table.concat(values:totable(), " ")) --> 9 7
print(table.concat(indices:totable(), " ")) --> 2 3]],
  },
  {
    name = "searchsorted",
    text = "For each element of `x2`, the index at which it would be inserted to keep the ascending vector `x1` "
      .. 'sorted. It goes before any equal elements, or after them if `side` is "right". If `x1` is not sorted, pass '
      .. "the indices that sort it as `sorter`. The order of `x1` is not checked, because that would cost more than "
      .. "the search.",
    empty = "In an empty `x1`, every index is 1.",
    example = [[print(table.concat(mt.searchsorted({ 10, 20, 30 }, { 5, 20, 35 }):totable(), " ")) --> 1 2 4]],
  },
  {
    name = "isin",
    text = "Whether each element of `x1` equals some element of `x2`. `invert` negates the result. NaN equals nothing.",
    empty = "Nothing is in an empty `x2`.",
    example = [[print(mt.isin(2, { 1, 2, 3 }):item()) --> true]],
  },
  {
    name = "nonzero",
    text = "The indices of the nonzero elements, in row-major order. The result is a list with one vector of indices "
      .. "for each dimension, so `x[mt.nonzero(x)]` gives those elements.",
    empty = "A 0-D tensor is an error.",
    returns = "Tensor[]",
    example = [[
local places = mt.nonzero({ { 0, 7 }, { 8, 0 } })
print(table.concat(places[1]:totable(), " ")) --> 1 2
print(table.concat(places[2]:totable(), " ")) --> 2 1]],
  },
  {
    name = "unique_values",
    text = "The distinct elements, as a sorted vector. Each NaN is distinct, and -0.0 is the same as 0.0.",
    example = [[print(table.concat(mt.unique_values({ 3, 1, 3 }):totable(), " ")) --> 1 3]],
  },
  {
    name = "unique_counts",
    text = "The values of `unique_values`, and how often each occurs.",
    returns = "Tensor values, Tensor counts",
    example = [[
local _, counts = mt.unique_counts({ 3, 1, 3 })
print(table.concat(counts:totable(), " ")) --> 1 2]],
  },
  {
    name = "unique_inverse",
    text = "The values of `unique_values`, and for each element of `x`, its index among those values. The indices "
      .. "have the shape of `x`.",
    returns = "Tensor values, Tensor inverse_indices",
    example = [[
local _, inverse = mt.unique_inverse({ 3, 1, 3 })
print(table.concat(inverse:totable(), " ")) --> 2 1 2]],
  },
  {
    name = "unique_all",
    text = "The values of `unique_values`, the index in the flattened `x` at which each first occurs, and the further "
      .. "results of `unique_inverse` and `unique_counts`.",
    returns = "Tensor values, Tensor indices, Tensor inverse_indices, Tensor counts",
    example = [[
local _, indices = mt.unique_all({ 3, 1, 3 })
print(table.concat(indices:totable(), " ")) --> 2 1]],
  },
  {
    name = "intersect1d",
    text = "The values that both tensors hold, sorted, and each once. `assume_unique` promises that neither repeats "
      .. "a value.",
    example = [[print(table.concat(mt.intersect1d({ 3, 1, 3, 2 }, { 4, 3, 1 }):totable(), " ")) --> 1 3]],
  },
  {
    name = "union1d",
    text = "The values that either tensor holds, sorted, and each once. Even NaN appears only once.",
    example = [[print(table.concat(mt.union1d({ 3, 1, 3 }, { 4, 1 }):totable(), " ")) --> 1 3 4]],
  },
  {
    name = "setdiff1d",
    text = "The values of `x1` that `x2` lacks, sorted, and each once. `assume_unique` promises that neither "
      .. "repeats a value, and keeps the order of `x1`.",
    example = [[print(table.concat(mt.setdiff1d({ 3, 1, 3, 2 }, { 1 }):totable(), " ")) --> 2 3]],
  },
}
