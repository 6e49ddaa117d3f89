local NET = "local net = mt.nn.Sequential { mt.nn.Linear(2, 3), mt.relu, mt.nn.Linear(3, 1) }\n"

return {
  title = "Networks: modules",
  text = "A module is a table that can be called. Its state consists of the tensors in its fields, including those "
    .. "inside nested modules and plain tables. The tensors that require a gradient are its parameters. "
    .. "`module.training` says whether it is in training mode, and starts as true.",
  {
    name = "nn.Module",
    signature = "fields: table",
    returns = "Module",
    text = "Makes the table a module, and returns it. Calling it calls `fields.forward(self, ...)`.",
    example = [[
local block = mt.nn.Module {
  up = mt.nn.Linear(4, 4),
  forward = function(self, x) return x + self.up(x) end,
}
print(block(mt.ones({ 5, 4 }, "float32")).size) --> 20]],
  },
  {
    name = "nn.Sequential",
    signature = "layers: table",
    returns = "Module",
    text = "A module that calls a list of modules and functions in order. Each gets the first result of the one "
      .. "before. `module[i]` is item `i`, but the names in its state use `i - 1`, as in PyTorch.",
    empty = "With no layers it returns its arguments.",
    example = NET .. [[print(net[3].in_features, net(mt.ones({ 5, 2 }, "float32")).size) --> 3 5]],
  },
  {
    name = "Module:parameters",
    signature = "",
    returns = "Tensor[]",
    text = "A list of the module's tensors that require a gradient. A shared tensor appears once. The items of lists "
      .. "come first, in order, and then the other fields, sorted by name. A built-in layer uses PyTorch's order. To "
      .. "freeze a tensor, set its `requires_grad` to false, which leaves it out of this list.",
    example = NET .. [[print(#net:parameters()) --> 4]],
  },
  {
    name = "Module:state_dict",
    signature = "",
    returns = "table",
    text = "A table of all the module's tensors, which `mt.save` accepts. The names are PyTorch's: the keys that lead "
      .. "to each tensor, joined by dots, with lists numbered from 0. The tensors are detached, but share the "
      .. "module's memory.",
    example = NET .. [[print(net:state_dict()["2.weight"].size) --> 3]],
  },
  {
    name = "Module:load_state_dict",
    signature = "state: table",
    returns = "",
    text = "Copies a state into the module's tensors, which keep their dtypes and devices. If any entries are "
      .. "missing, extra or of the wrong shape, the error names them all, and nothing changes.",
    example = [[
local layer = mt.nn.Linear(1, 1)
layer:load_state_dict { weight = mt.tensor { { 2.0 } }, bias = mt.tensor { 0.5 } }
print(layer({ 3 }):item()) --> 6.5]],
  },
  {
    name = "Module:train",
    signature = "mode: bool = true",
    returns = "Module",
    text = "Sets `training` in the module and in all modules inside it. A compiled function that reads a module's "
      .. "`training` keeps a recording for each mode. A program from `mt.program` stays in the mode that it was "
      .. "recorded in.",
    example = NET .. [[print(net:eval():train()[1].training) --> true]],
  },
  {
    name = "Module:eval",
    signature = "",
    returns = "Module",
    text = "The same as `train(false)`. It does not stop gradients from being recorded. For that, use `mt.no_grad`.",
    example = NET .. [[print(net:eval().training) --> false]],
  },
  {
    name = "Module:to",
    signature = "device: device",
    returns = "Module",
    text = "Moves the module to a device, by replacing each tensor that is elsewhere with a copy. An optimizer of "
      .. "those tensors switches to the copies, and its state moves too.",
    example = NET .. [[print(net:to("meta")[1].weight.device) --> meta]],
  },
  {
    name = "Module:astype",
    signature = "dtype: dtype",
    returns = "Module",
    text = "Converts the module's float tensors to this float dtype. It replaces them with copies, as `to` does.",
    example = NET .. [[print(net:astype("float64")[1].weight.dtype) --> float64]],
  },
}
