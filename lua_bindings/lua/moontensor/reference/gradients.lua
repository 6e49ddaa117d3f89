return {
  title = "Gradients",
  text = "A tensor that is created with `requires_grad` is a leaf. Operations on leaves are recorded in a graph, so "
    .. "that they can be differentiated. A gradient has the shape, dtype and device of its tensor. Complex gradients "
    .. "follow PyTorch's convention. It is an error to change in place a value that a gradient needs, or to change a "
    .. "leaf outside `no_grad`.",
  {
    name = "Tensor.requires_grad",
    returns = "boolean",
    text = "Whether `x` is a leaf or was computed from one. It can be set on a float or complex tensor, and cleared on "
      .. "a leaf.",
    example = [[
local x = mt.ones { 2 }
x.requires_grad = true
print((x * 2).requires_grad) --> true]],
  },
  {
    name = "Tensor.grad",
    returns = "Tensor?",
    text = "The gradient that `backward` has accumulated for a leaf, or nil. Assign nil to start again.",
    example = [[
local x = mt.tensor(3, { requires_grad = true })
x:square():backward()
print(x.grad:item()) --> 6.0]],
  },
  {
    name = "Tensor:backward",
    signature = "seed?, *, retain_graph: bool = true",
    returns = "",
    text = "Adds the gradient of `x` to the `grad` of each leaf that it was computed from. `seed` weights the "
      .. "elements of `x`, and may be left out if `x` is one real number. The graph is kept, so you can call it "
      .. "again. With `retain_graph = false` it frees each saved value after using it, and a later pass that needs "
      .. "one is an error.",
    empty = "An empty result needs no seed, and gives zeros.",
    example = [[
local a = mt.tensor({ { 4, 7 }, { 2, 6 } }, { requires_grad = true })
a:det():backward()
print(table.concat(a.grad[1]:totable(), " ")) --> 6.0 -2.0]],
  },
  {
    name = "grad",
    signature = "outputs: any, inputs: any, *, grad_outputs: any?, create_graph: bool = false",
    returns = "Tensor ...",
    text = "The gradient of `outputs` with respect to each of `inputs`. Each of the two is a tensor or a list. "
      .. "`grad_outputs` weights the elements of the output, and is a list if there are several outputs. If the "
      .. "outputs do not depend on an input, its gradient is zeros. No `grad` field is changed. With `create_graph`, "
      .. "the gradients can be differentiated again.",
    example = [[
local x = mt.tensor(2, { requires_grad = true })
local slope = mt.grad(x ^ 3, { x }, { create_graph = true })
print(slope:item(), mt.grad(slope, { x }):item()) --> 12.0 12.0]],
  },
  {
    name = "no_grad",
    signature = "fn: function, ...: any",
    returns = "any ...",
    text = "Calls `fn` with the further arguments, without recording gradients, and returns its results. `fn` may "
      .. "change leaves in place. Other coroutines are not affected, and `fn` may yield, except in Lua 5.1.",
    example = [[
local w = mt.tensor(1, { requires_grad = true })
mt.no_grad(function() w:subtract_(0.25) end)
print(w:item()) --> 0.75]],
  },
}
