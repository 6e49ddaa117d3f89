return {
  title = "Shapes without data",
  {
    name = "placeholder",
    signature = "shape: shape, dtype: dtype = float64",
    text = "A meta tensor, which has a shape and a dtype but no elements. A dimension may be -1 for unknown, or a "
      .. "name. Every function accepts a meta tensor, checks what it can, and returns a meta tensor with the shape of "
      .. "its result.",
    example = [[print(table.concat(mt.placeholder({ "b", "n", "n" }):inverse().shape, " ")) --> b n n]],
  },
  {
    name = "broadcast_shapes",
    signature = "...: shape",
    returns = "(integer|string)[]",
    text = "The shape that all the given shapes broadcast to.",
    empty = "A size of 1 broadcasts to 0, and no other size does.",
    example = [[print(table.concat(mt.broadcast_shapes({ 3, 1 }, { 4 }), " ")) --> 3 4]],
  },
  {
    name = "program",
    signature = "fn: function, ...: Tensor",
    returns = "Program",
    text = "Records `fn` as a program that runs in C, on inputs of any size that fits the placeholders. It calls `fn` "
      .. "once, on the placeholders that you give after it. Calling the program gives the same results, errors and "
      .. "gradients as `fn`, on any device. Random draws and changes in place happen on each run. The field `outputs` "
      .. "has placeholders for the results, and `constraints` lists the conditions that the sizes must meet. "
      .. "`tostring` lists the steps. Real tensors that `fn` uses are held by reference. While recording, it is an "
      .. "error to read the value of an argument or of anything computed.",
    example = [[
local areas = mt.program(function(a) return a:det():abs() / 2 end, mt.placeholder { "n", 2, 2 })
print(areas.outputs[1].shape[1]) --> n
print(areas(mt.tensor { { { 3.0, 0 }, { 0, 4 } } })[1]) --> 6.0]],
  },
}
