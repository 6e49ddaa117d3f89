return {
  title = "Transforming functions",
  text = "These take a Lua function of tensors. They can be nested in any order, combined with `grad`, and used "
    .. "inside `program`.",
  {
    name = "compile",
    signature = "fn: function",
    returns = "function",
    text = "A faster version of `fn`. The first call with given shapes, dtypes and devices records the tensor "
      .. "operations of `fn`, and later calls replay them in C. Arguments and results may be nested tables. Tensor "
      .. "arguments are inputs. Any other argument is a constant, and a new value causes a new recording. Tensors "
      .. "that `fn` uses as upvalues are held by reference, and its other upvalues are read only while recording. "
      .. "While recording, `x[i]` is a 0-D tensor, and reading any tensor's value is an error. Results may differ "
      .. "from those of `fn` by rounding. `tostring` shows the steps and the graph of the last call.",
    example = [[
local step = mt.compile(function(x, v) return x + 0.5 * v end)
print(step(mt.zeros { 2 }, mt.ones { 2 })[1]) --> 0.5]],
  },
  {
    name = "jacobian",
    signature = "fn: function, x, ...: any",
    returns = "Tensor J, Tensor y",
    text = "The Jacobian `J` of `y = fn(x, ...)` with respect to `x`, and `y`. `J` has the dimensions of `y`, "
      .. "followed by those of `x`. `x` and `y` must be real. `x` need not require a gradient, and is not changed. It "
      .. "uses forward or reverse mode, whichever takes fewer passes, and works inside `no_grad`.",
    empty = "`J` is empty if `x` or `y` is. It is zero where `y` does not depend on `x`.",
    example = [[
local J = mt.jacobian(function(x) return x * x end, { 0.25, 0.75 })
print(J[1][1], J[2][2]) --> 0.5 1.5]],
  },
  {
    name = "hessian",
    signature = "fn: function, x, ...: any",
    returns = "Tensor H, Tensor g, Tensor y",
    text = "The Hessian `H` of `y = fn(x, ...)` with respect to `x`, the gradient, and `y`. `y` must have one "
      .. "element. `H` has the dimensions of `x` twice.",
    example = [[
local H, g = mt.hessian(function(x) return x[1] * x[2] / 2 end, { 1.0, 3.0 })
print(H[1][2], g[1]) --> 0.5 1.5]],
  },
  {
    name = "jvp",
    signature = "fn: function, x, v, ...: any",
    returns = "Tensor dy, Tensor y",
    text = "The derivative of `y = fn(x, ...)` in the direction `v`, and `y`. `v` has the shape of `x`.",
    example = [[
local dy = mt.jvp(function(x) return x * x end, { 0.25, 1 }, { 1.0, 0 })
print(dy[1]) --> 0.5]],
  },
  {
    name = "vmap",
    signature = "fn: function, *, in_axes: any?",
    returns = "function",
    text = "A function that maps `fn` over an axis of each tensor argument, as a loop followed by `stack` would. That "
      .. "axis comes first in each result. `in_axes` gives the axis for each argument, which is 1 by default, or "
      .. "false for an argument that all items share. `fn` is called only once, as for `program`, but each item draws "
      .. "its own random numbers. It is an error to write an item's values into a shared tensor, or to make a size "
      .. "depend on them.",
    empty = "Mapping over an axis of length 0 gives empty results.",
    example = [[
local lengths = mt.vmap(function(row) return row:vecdot(row):sqrt() end)
print(lengths(mt.tensor { { 1.5, 2 }, { 5, 12 } })[1]) --> 2.5]],
  },
}
