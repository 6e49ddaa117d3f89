return {
  title = "Making and converting tensors",
  {
    name = "tensor",
    text = "A copy of a number, a boolean, a tensor or a nested table. The table may hold tensors, and gradients flow "
      .. "back to them. Lua integers give int64; any float, or `requires_grad`, gives float64. Before Lua 5.3, and on "
      .. "LuaJIT, every number is a float.",
    empty = "An empty table gives a float64 tensor of shape {0}, and a number one of shape {}.",
    example = [[print(mt.tensor({ { 1, 2 }, { 3, 4.5 } }).dtype) --> float64]],
  },
  {
    name = "asarray",
    text = "`obj` as a tensor. If `obj` is already a tensor with the right dtype and device, the result shares its "
      .. "memory, unless `copy` is true. With `copy = false`, it is an error if a copy is needed.",
    example = [[print(mt.asarray({ 1, 2 }, "float32").dtype) --> float32]],
  },
  {
    name = "astype",
    text = "`x` converted to a dtype. A float becomes an integer by truncation, is clamped to the dtype's range, and "
      .. "gives 0 if it is NaN. An integer that does not fit wraps around. With `copy = false`, the result shares the "
      .. "memory of `x` if `x` already has the dtype.",
    example = [[print(table.concat(mt.tensor({ 1.9, 300 }):astype("uint8"):totable(), " ")) --> 1 255]],
  },
  {
    name = "copy",
    text = "A contiguous copy of `x`, on its device. Gradients flow through it.",
    example = [[print(table.concat(mt.ones({ 2, 3 }).T:copy().strides, " ")) --> 2 1]],
  },
  {
    name = "to",
    text = "`x` on a device: a copy, or a view if it is there already.",
    example = [[print(mt.ones({ 2 }):to("meta").device) --> meta]],
  },
  {
    name = "empty",
    text = "A tensor for use as `out`. It holds zeros, so that no script sees what was in the memory before.",
    example = [[print(mt.empty({ 2, 3 }).size) --> 6]],
  },
  {
    name = "zeros",
    text = "A tensor of zeros.",
    empty = "The shape {} gives a 0-D tensor, which has one element.",
    example = [[print(table.concat(mt.zeros({ 3 }, "int32"):totable(), " ")) --> 0 0 0]],
  },
  {
    name = "ones",
    text = "A tensor of ones.",
    example = [[print(table.concat(mt.ones({ 2 }):totable(), " ")) --> 1.0 1.0]],
  },
  {
    name = "full",
    text = "A tensor with `fill_value` in every element. By default it has the dtype of `fill_value`.",
    example = [[print(table.concat(mt.full({ 2 }, 7):totable(), " ")) --> 7 7]],
  },
  {
    name = "fill_",
    text = "Overwrites `x` with `value`, which broadcasts, and returns `x`.",
    example = [[print(table.concat(mt.zeros({ 2 }):fill_(1.5):totable(), " ")) --> 1.5 1.5]],
  },
}
