return {
  title = "Gathering and scattering",
  {
    name = "take",
    text = "The slices of `x` at `indices` along an axis. `axis` may be left out only for a vector. In the result, "
      .. "the shape of `indices` replaces that axis. Indices count from 1, or from -1 at the end. They may be floats "
      .. "that hold whole numbers.",
    empty = "An index out of range is an error even if the result would be empty.",
    example = [[print(table.concat(mt.take({ 10, 20, 30 }, { 3, 1, -1 }):totable(), " ")) --> 30 10 30]],
  },
  {
    name = "take_along_axis",
    text = "Picks elements along an axis, with separate indices for each position in the other dimensions, such as "
      .. "those from `argsort`. `indices` has as many dimensions as `x`, and the two broadcast in every dimension but "
      .. "the axis.",
    example = [[
local y = mt.take_along_axis({ { 1, 2 }, { 3, 4 } }, { { 2 }, { 1 } }):flatten()
print(table.concat(y:totable(), " ")) --> 2 3]],
  },
  {
    name = "scatter_add",
    text = "A copy of `x` with each of `values` added at the position along the axis that its index gives. Values "
      .. "with equal indices add up. `indices` has as many dimensions as `x`. It is not broadcast, so the elements of "
      .. "`x` beyond its shape are unchanged. `values` may be one number.",
    empty = "With no indices, it is a copy of `x`.",
    example = [[print(table.concat(mt.scatter_add({ 0, 0, 0 }, { 1, 3, 1 }, 1):totable(), " ")) --> 2 0 1]],
  },
  {
    name = "index_add",
    text = "A copy of `x` with each slice of `values` along `axis` added to the slice that `indices` names. "
      .. "Repeated indices add up. The values broadcast, and are first multiplied by the number `alpha`.",
    example = [[print(table.concat(mt.index_add({ 0, 0, 0 }, { 3, 1, 3 }, { 1, 2, 4 }):totable(), " ")) --> 2 0 5]],
  },
  {
    name = "put_along_axis",
    text = "A copy of `x` with `values` at the positions that `take_along_axis` would read. If an index is repeated, "
      .. "the last value wins.",
    example = [[
      local y = mt.put_along_axis({ { 1, 2 }, { 3, 4 } }, { { 2 }, { 1 } }, 0)
      print(table.concat(y:flatten():totable(), " ")) --> 1 0 0 4
    ]],
  },
  {
    name = "fill_diagonal",
    text = "A copy of `x` with `value` on its main diagonal. If `value` has several elements, they are used in turn. "
      .. "`x` must be a matrix, or have the same length on all axes. With `wrap`, the diagonal of a tall matrix skips "
      .. "a row and starts again.",
    example = [[print(table.concat(mt.fill_diagonal({ { 1, 2 }, { 3, 4 } }, 0):flatten():totable(), " ")) --> 0 2 3 0]],
  },
}
