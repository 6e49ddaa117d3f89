return {
  title = "Optimizers",
  text = "The optimizers follow PyTorch's update rules and defaults. Each takes a tensor or a list of tensors, such "
    .. "as a module's `parameters()`. For 16-bit parameters, the optimizer's state is float32. The only setting that "
    .. "you can read and change later is `optimizer.lr`. A step that is already compiled sees a new `lr`, and a state "
    .. "that is loaded.",
  {
    name = "optim.SGD",
    signature = "parameters: tensors, lr: real = 1e-3, momentum: real = 0, dampening: real = 0, "
      .. "weight_decay: real = 0, nesterov: bool = false",
    returns = "Optimizer",
    text = "Gradient descent, with optional momentum. It is the only optimizer that accepts complex parameters.",
    example = [[
local x = mt.tensor({ 3.0 }, { requires_grad = true })
local optimizer = mt.optim.SGD({ x }, { lr = 0.25 })
x:square():backward()
optimizer:step()
print(x:item()) --> 1.5]],
  },
  {
    name = "optim.Adam",
    signature = "parameters: tensors, lr: real = 1e-3, betas: table?, eps: real = 1e-8, weight_decay: real = 0, "
      .. "amsgrad: bool = false",
    returns = "Optimizer",
    text = "Adam, whose step is the running mean of the gradients divided by their running root mean square. `betas` "
      .. "are the decay rates of those two averages, by default `{0.9, 0.999}`. The weight decay is added to the "
      .. "gradient.",
    example = [[
local x = mt.tensor({ 3.0 }, { requires_grad = true })
local optimizer = mt.optim.Adam({ x }, { lr = 0.5, eps = 0 })
x:square():backward()
optimizer:step()
print(("%.3f"):format(x:item())) --> 2.500]],
  },
  {
    name = "optim.AdamW",
    signature = "parameters: tensors, lr: real = 1e-3, betas: table?, eps: real = 1e-8, weight_decay: real = 1e-2, "
      .. "amsgrad: bool = false",
    returns = "Optimizer",
    text = "Adam with decoupled weight decay, which shrinks the parameters directly instead of being added to the "
      .. "gradient.",
    example = [[
local x = mt.tensor({ 3.0 }, { requires_grad = true })
x.grad = { 0.0 }
mt.optim.AdamW({ x }, { lr = 0.5, weight_decay = 1 }):step()
print(x:item()) --> 1.5]],
  },
  {
    name = "optim.RMSprop",
    signature = "parameters: tensors, lr: real = 1e-2, alpha: real = 0.99, eps: real = 1e-8, weight_decay: real = 0, "
      .. "momentum: real = 0, centered: bool = false",
    returns = "Optimizer",
    text = "RMSprop, whose step is the gradient divided by its running root mean square. `alpha` is the decay rate of "
      .. "that average.",
    example = [[
local x = mt.tensor({ 3.5 }, { requires_grad = true })
x.grad = { 8.0 }
mt.optim.RMSprop({ x }, { lr = 0.5, alpha = 0.75, eps = 0 }):step()
print(x:item()) --> 2.5]],
  },
  {
    name = "Optimizer:step",
    signature = "",
    returns = "",
    text = "Updates each parameter that has a gradient, in place.",
    example = [[
local x = mt.tensor({ 1.0 }, { requires_grad = true })
local optimizer = mt.optim.SGD { x }
x.grad, optimizer.lr = { 1.0 }, 0.5
optimizer:step()
print(x:item()) --> 0.5]],
  },
  {
    name = "Optimizer:zero_grad",
    signature = "",
    returns = "",
    text = "Sets each parameter's `grad` to nil.",
    example = [[
local x = mt.tensor({ 1.0 }, { requires_grad = true })
x:sum():backward()
mt.optim.SGD({ x }):zero_grad()
print(x.grad) --> nil]],
  },
  {
    name = "Optimizer:state_dict",
    signature = "",
    returns = "table",
    text = 'The optimizer\'s state, as a table of tensors that `mt.save` accepts. It has `"lr"`, and for each '
      .. 'parameter its step count and PyTorch\'s buffers, under names such as `"0.step"` and `"0.exp_avg"`. '
      .. "Parameters are numbered from 0. The tensors share the optimizer's memory. Settings other than `lr` are not "
      .. "included.",
    example = [[
local state = mt.optim.Adam({ mt.zeros { 2, 3 } }):state_dict()
print(state.lr:item(), state["0.exp_avg"].size) --> 0.001 6]],
  },
  {
    name = "Optimizer:load_state_dict",
    signature = "state: table",
    returns = "",
    text = "Copies in a state from `state_dict`. If any entries are missing, extra or of the wrong shape, the error "
      .. "names them all, and nothing changes.",
    example = [[
local x = mt.zeros { 2 }
local optimizer = mt.optim.Adam { x }
optimizer:load_state_dict(mt.optim.Adam({ x }, { lr = 0.5 }):state_dict())
print(optimizer.lr) --> 0.5]],
  },
  {
    name = "optim.clip_grad_norm",
    signature = "parameters: tensors, max_norm: real, norm_type: real = 2",
    text = "Scales the parameters' gradients in place, so that their norm, taken as one vector, is at most `max_norm`. "
      .. "It returns the norm that they had.",
    empty = "Without any gradient it is 0.",
    example = [[
local x = mt.zeros({ 2 }, { requires_grad = true })
x.grad = { 1.5, 2 }
print(mt.optim.clip_grad_norm({ x }, 1):item(), ("%.3f"):format(x.grad[2])) --> 2.5 0.800]],
  },
  {
    name = "optim.least_squares",
    signature = "f: function, x0, *, max_iterations: int = 1000",
    returns = "Tensor x, table report",
    text = "Finds a local minimum of the sum of the squares of `f(x)`, by the Levenberg-Marquardt method. It starts "
      .. "at `x0`, and stops when further improvement is lost in rounding. `x` and `f(x)` must be real, and may have "
      .. "any shapes. The derivatives come from `mt.jacobian`. If `f` is not finite at a trial point, it tries a "
      .. "shorter step. `report` has `converged`, `iterations` and `cost`, which is half the sum of squares.",
    empty = "With no unknowns or no residuals, `x` is `x0`.",
    example = [[
local t, y = mt.tensor { 0.0, 1, 2 }, mt.tensor { 4.0, 2, 1 }
local x, report = mt.optim.least_squares(function(p) return p[1] * p[2] ^ t - y end, { 1.0, 1.0 })
print(("%.6f %.6f"):format(x[1], x[2]), report.converged) --> 4.000000 0.500000 true]],
  },
}
