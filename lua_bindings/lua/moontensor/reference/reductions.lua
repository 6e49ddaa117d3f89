return {
  title = "Reductions and scans",
  {
    name = "sum",
    text = "The sum along `axis`, which is one axis or a list of them, and by default all. `{axis = {}}` reduces "
      .. "nothing. With `keepdims`, the reduced axes are kept with length 1. Booleans and integers are added as "
      .. "int64, or uint64 if unsigned, unless `dtype` says otherwise. Floats of any width are added in float64 and "
      .. "rounded once.",
    empty = "The sum of nothing is 0.",
    example = [[print(table.concat(mt.sum({ { 1, 2 }, { 3, 4 } }, 1):totable(), " ")) --> 4 6]],
  },
  {
    name = "prod",
    text = "The product along the axes. Its dtype is chosen as for `sum`. Its gradient is correct even if there are "
      .. "zeros.",
    empty = "The product of nothing is 1.",
    example = [[print(table.concat(mt.prod({ { 1, 2 }, { 3, 4 } }, 2):totable(), " ")) --> 2 12]],
  },
  {
    name = "mean",
    text = "The arithmetic mean along the axes. Integers and booleans give float64.",
    empty = "The mean of nothing is NaN.",
    example = [[print(mt.mean({ 1, 2, 6 }):item()) --> 3.0]],
  },
  {
    name = "var",
    text = "The variance along the axes: the sum of squared distances to the mean, divided by the count minus "
      .. "`correction`. Give `correction = 1` for the sample variance. The result is NaN unless that divisor is "
      .. "positive. It is real for complex input, and exactly 0 if all elements are equal.",
    empty = "The variance of nothing is NaN.",
    example = [[print(mt.var({ 1, 2, 6 }, { correction = 1 }):item()) --> 7.0]],
  },
  {
    name = "std",
    text = "The standard deviation, the square root of `var`. Where it is 0, so is its gradient.",
    empty = "The standard deviation of nothing is NaN.",
    example = [[print(mt.std({ 1, 5 }):item()) --> 2.0]],
  },
  {
    name = "all",
    text = "Whether no element along the axes is zero; NaN counts as true. With neither `axis` nor `keepdims` the "
      .. "result is a Lua boolean, unless `as_tensor` is set.",
    empty = "True if there are no elements.",
    returns = "boolean|Tensor",
    example = [[print(mt.all({ 1, 2, 0 })) --> false]],
  },
  {
    name = "any",
    text = "Whether some element along the axes is not zero; NaN counts as true. With neither `axis` nor `keepdims` "
      .. "the result is a Lua boolean, unless `as_tensor` is set.",
    empty = "False if there are no elements.",
    returns = "boolean|Tensor",
    example = [[print(mt.any({ 0, 2, 0 })) --> true]],
  },
  {
    name = "count_nonzero",
    text = "How many elements along the axes are not zero, as int64.",
    empty = "0 if there are no elements.",
    example = [[print(mt.count_nonzero({ 0, 0.5, -1 }):item()) --> 2]],
  },
  {
    name = "max",
    text = "The greatest element along the axes, or NaN if there is one. Ties share the gradient equally. Complex "
      .. "numbers are refused.",
    empty = "An axis of length 0 cannot be reduced.",
    example = [[print(table.concat(mt.max({ { 1, 2 }, { 3, 4 } }, 2):totable(), " ")) --> 2 4]],
  },
  {
    name = "min",
    text = "The least element along the axes, or NaN if there is one. Ties share the gradient equally. Complex numbers "
      .. "are refused.",
    empty = "An axis of length 0 cannot be reduced.",
    example = [[print(table.concat(mt.min({ { 1, 2 }, { 3, 4 } }, 2):totable(), " ")) --> 1 3]],
  },
  {
    name = "nanmax",
    text = "Like `max`, but ignores NaNs. The result is NaN only if every element is.",
    empty = "An axis of length 0 cannot be reduced.",
    example = [[print(mt.nanmax({ 1, 0 / 0, 3 }):item()) --> 3.0]],
  },
  {
    name = "nanmin",
    text = "Like `min`, but ignores NaNs. The result is NaN only if every element is.",
    empty = "An axis of length 0 cannot be reduced.",
    example = [[print(mt.nanmin({ 1, 0 / 0, 3 }):item()) --> 1.0]],
  },
  {
    name = "argmax",
    text = "The index, from 1, of the first greatest element along one axis, or by default in the flattened tensor. "
      .. "NaN counts as the greatest.",
    empty = "An axis of length 0 cannot be reduced.",
    example = [[print(mt.argmax({ 3, 9, 9 }):item()) --> 2]],
  },
  {
    name = "argmin",
    text = "The index, from 1, of the first least element along one axis, or by default in the flattened tensor. NaN "
      .. "counts as the least.",
    empty = "An axis of length 0 cannot be reduced.",
    example = [[print(mt.argmin({ 3, 9, 1 }):item()) --> 3]],
  },
  {
    name = "cumulative_sum",
    text = "Running sums along an axis. `axis` may be left out only for a vector. The dtype is chosen as for `sum`. "
      .. "`include_initial` puts a 0 in front.",
    empty = "A 0-D tensor counts as a vector of one.",
    example = [[print(table.concat(mt.cumulative_sum({ 1, 2, 3 }):totable(), " ")) --> 1 3 6]],
  },
  {
    name = "cumulative_prod",
    text = "Running products along an axis. `axis` may be left out only for a vector. The dtype is chosen as for "
      .. "`sum`. `include_initial` puts a 1 in front. Its gradient is correct even if there are zeros.",
    empty = "A 0-D tensor counts as a vector of one.",
    example = [[print(table.concat(mt.cumulative_prod({ 2, 3, 4 }):totable(), " ")) --> 2 6 24]],
  },
  {
    name = "diff",
    text = "Each element minus the one before it along an axis, repeated `n` times. For booleans, it is whether they "
      .. "differ. `prepend` and `append` are joined to `x` first, and a number given for either stands for one slice.",
    empty = "The axis shrinks by `n`, but not below 0.",
    example = [[print(table.concat(mt.diff({ 1, 4, 9 }, { prepend = 0 }):totable(), " ")) --> 1 3 5]],
  },
  {
    name = "cumulative_max",
    text = "The greatest element so far along an axis. `axis` may be left out for a vector. After a NaN, every result "
      .. "is NaN. At a tie, the last element gets the gradient.",
    example = [[print(table.concat(mt.cumulative_max({ 2, 3, 1 }):totable(), " ")) --> 2 3 3]],
  },
  {
    name = "cumulative_min",
    text = "The least element so far along an axis. `axis` may be left out for a vector. After a NaN, every result is "
      .. "NaN. At a tie, the last element gets the gradient.",
    example = [[print(table.concat(mt.cumulative_min({ 2, 3, 1 }):totable(), " ")) --> 2 2 1]],
  },
}
