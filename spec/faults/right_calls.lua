-- Calls that are right, for all that has no samples. wrong_arguments.lua spoils them.
local mt = require "moontensor"

local arguments = require "moontensor.testing.arguments"
local compat = require "spec.support.compat"
local int64 = require("spec.support.numbers").int64
local models = require "moontensor.models"
local onnx = require "moontensor.onnx"
local subjects = require "spec.faults.subjects"

local right = {}

local function matrix() return mt.tensor { { 4.0, 7 }, { 2, 6 } } end
local function leaf() return mt.tensor({ 1.0, 2 }, { requires_grad = true }) end
local function program() return mt.program(mt.add, mt.placeholder { "n", 2 }, mt.placeholder { -1, "m" }) end

local function copy(tables) return arguments.map(tables, arguments.fresh) end

local function with_grad()
  local x = leaf()
  x.grad = { 3.0, 4 }
  return x
end

local function keyed(...)
  local keys = { 1, { 1, 2 }, { { 1, 2, step = 1 }, "..." }, { int64 { 1 }, 1 }, mt.tensor { true, false } }
  for i, key in ipairs(keys) do
    keys[i] = { matrix(), key, ... }
  end
  return compat.unpack(keys)
end

-- By a function's public name, or else its last part: what gives the arguments of each call.
right.CALLS = {
  __call = function() return { program(), matrix(), matrix() } end,
  __index = function() return { program(), "outputs" }, keyed() end,
  __newindex = function() return keyed(1) end,
  __concat = function() return { matrix(), "text" } end,
  ["models.load"] = function() return { "llama" } end,
  ["models.tokenizer"] = function() return { "bert/tokenizer.json" } end,
  ["nn.Module"] = function() return { { forward = type, weight = leaf(), parts = { leaf() } } } end,
  ["nn.Sequential"] = function() return { { mt.abs, mt.nn.Dropout() } } end,
  ["onnx.load"] = function() return { "compiled.onnx" } end,
  ["optim.clip_grad_norm"] = function() return { { with_grad() }, 1 } end,
  ["optim.least_squares"] = function() return { mt.sin, { 1.0 }, { max_iterations = 2 } } end,
  ["random.generator"] = function() return { 1 } end,
  ["random.get_state"] = function() return {} end,
  ["random.set_state"] = function() return { mt.random.get_state() } end,
  ["signal.gaussian_filter"] = function() return { matrix(), { 1, 0.5 }, { order = { 0, 1 }, radius = { 1, 2 } } } end,
  backward = function() return { leaf() * 2, { 1, 1 } } end,
  broadcast_shapes = function() return { { 2, 1 }, { 3 } } end,
  can_cast = function() return { "int8", "int16" } end,
  compile = function() return { mt.abs } end,
  frombytes = function() return { "abcd", { 2 }, "int16", { device = "cpu" } }, { "", { 0, 2 } } end,
  get = function() return { matrix(), 1, 2 } end,
  grad = function()
    local x = leaf()
    return { { x * x }, { x }, { grad_outputs = { { 1, 1 } }, create_graph = true } }
  end,
  has_kernel = function() return { "det", "cpu" } end,
  hessian = function() return { mt.sum, matrix() } end,
  isdtype = function() return { "int8", { "integral" } } end,
  jacobian = function() return { mt.multiply, matrix(), 2 } end,
  jvp = function() return { mt.sin, matrix(), matrix() } end,
  load = function()
    local text = {
      columns = { 1 },
      header = false,
      skip = 0,
      footer = 0,
      decimal = ".",
      thousands = "_",
      missing = { "?" },
      delimiter = ",",
      comment = "#",
    }
    return compat.unpack {
      { "right.csv", text },
      { "right.npz", { tensors = { "x" }, dtype = "int8", device = "cpu" } },
      { "right.png" },
      { "right.safetensors", { mmap = true } },
      { "right.wav" },
    }
  end,
  no_grad = function() return { mt.abs, matrix() } end,
  on_warning = function() return { type } end,
  placeholder = function() return { { 2, -1 }, "int8" } end,
  program = function() return { mt.abs, mt.placeholder { 2 } } end,
  save = function()
    return compat.unpack {
      { "a.npy", matrix() },
      { "a.csv", matrix(), { names = { "a", "b" } } },
      { "a.npz", { x = matrix() }, { compress = true } },
      { "a.safetensors", { x = matrix() }, { metadata = { a = "b" } } },
      { "a.png", mt.ones({ 2, 2 }, "uint8") },
      { "a.wav", matrix(), { rate = 8000 } },
    }
  end,
  set = function() return { matrix(), 1, 2, 3 } end,
  set_printoptions = function() return { { precision = 4, threshold = 1000, edgeitems = 3, linewidth = 80 } } end,
  totable = function() return { matrix() }, { matrix(), { flat = true, out = { 1, 2 } } } end,
  vmap = function() return { mt.add, { in_axes = { 1, false } } } end,
}

right.matrix, right.program = matrix, program

for _, layer in ipairs(subjects.LAYERS) do
  right.CALLS["nn." .. layer[1]] = function() return copy(layer[2]) end
end
for _, optimizer in ipairs(subjects.OPTIMIZERS) do
  right.CALLS["optim." .. optimizer[1]] = function() return { { leaf() }, copy(optimizer[2]) } end
end

-- Writes the files that the calls read into the current directory.
function right.write_files()
  mt.save("right.csv", matrix())
  mt.save("right.npz", { x = matrix() })
  mt.save("right.png", mt.ones({ 2, 2 }, "uint8"))
  mt.save("right.safetensors", { x = matrix() })
  mt.save("right.wav", matrix(), { rate = 8000 })
  subjects.write_models "."
end

-- What only a call makes: methods of objects, and functions that are returned. Each entry has a name, the function,
-- and what gives the arguments of its calls. `op_calls` has such a function for an op's name.
function right.of_objects(op_calls)
  local entries = {}
  local function add(name, fn, make) entries[#entries + 1] = { name = name, fn = fn, make = make } end
  local function add_call(name, callable, make)
    add(name, function(...) return callable(...) end, make)
  end
  -- `calls` has, for each method, the arguments after the object or what gives them.
  local function add_methods(class, new_object, calls)
    for name, rest in pairs(calls) do
      add(class .. ":" .. name, new_object()[name], function()
        local object = new_object()
        return { object, compat.unpack(type(rest) == "function" and rest(object) or copy(rest)) }
      end)
    end
  end
  local function own_state(object) return { object:state_dict() } end
  local function always(object)
    return function() return object end
  end

  for _, layer in ipairs(subjects.LAYERS) do
    add_call("a call of " .. layer[1], mt.nn[layer[1]](compat.unpack(layer[2])), layer[3])
  end
  add_call("a call of Sequential", subjects.network(), function() return { subjects.values(3, 2) } end)
  add_methods("Module", function() return mt.nn.Linear(1, 2) end, {
    astype = { "float64" },
    eval = {},
    load_state_dict = own_state,
    parameters = {},
    state_dict = {},
    to = { "meta" },
    train = { false },
  })

  local function new_optimizer() return mt.optim.SGD({ with_grad() }, { momentum = 0.5 }) end
  add_methods("Optimizer", new_optimizer, { load_state_dict = own_state, state_dict = {}, step = {}, zero_grad = {} })
  add(
    "an optimizer's field",
    function(key, value) new_optimizer()[key] = value end,
    function() return { "lr", 0.5 } end
  )

  local draws = { get_state = {}, set_state = function(generator) return { generator:get_state() } end }
  for name in pairs(mt.random) do
    draws[name] = draws[name] or op_calls("random." .. name)
  end
  add_methods("Generator", function() return mt.random.generator(1) end, draws)

  local encoder, writer = models.load "bert", models.load "llama"
  add_methods("Tokenizer", always(writer.tokenizer), { decode = { { 1, 2 } }, encode = { "abc" } })
  add_methods("Encoder", always(encoder), { embed = { { "a b", "c" } } })
  add_methods("Writer", always(writer), { generate = { { 1, 2 }, { max_tokens = 1 } } })
  add_call("a call of an encoder", encoder, function() return { int64 { 1, 2 } } end)
  add_call("a call of a writer", writer, function() return { int64 { 1, 2 } } end)
  local function x() return subjects.values(1, 2, 4) end
  add_call("a call of a compiled graph", onnx.load "compiled.onnx", function() return { { x = x() } } end)
  add_call("a call of a looping graph", onnx.load "looping.onnx", function() return { { x = x(), trips = 2 } } end)

  local function add_second(a, rest) return mt.add(a, type(rest) == "table" and rawget(rest, 1) or rest) end
  local function nested() return { matrix(), { matrix() } } end
  add_call("a call of a compiled function", mt.compile(add_second), nested)
  add_call("a call of a mapped function", mt.vmap(add_second), nested)
  local function map_over(axes, ...) return mt.vmap(mt.add, { in_axes = axes })(...) end
  add("a call of a function mapped over axes", map_over, function() return { { 2, false }, matrix(), matrix() } end)

  -- What the caller's own function returns is an argument too.
  for name, transform in pairs {
    compile = function(fn) return mt.compile(fn)(matrix()) end,
    hessian = function(fn) return mt.hessian(fn, matrix()) end,
    jacobian = function(fn) return mt.jacobian(fn, matrix()) end,
    jvp = function(fn) return mt.jvp(fn, matrix(), matrix()) end,
    least_squares = function(fn) return mt.optim.least_squares(fn, matrix()) end,
    vmap = function(fn) return mt.vmap(fn)(matrix()) end,
  } do
    add(
      "a result in " .. name,
      function(result) return transform(always(result)) end,
      function() return { mt.tensor(0.5) } end
    )
  end
  table.sort(entries, function(a, b) return a.name < b.name end)
  return entries
end

return right
