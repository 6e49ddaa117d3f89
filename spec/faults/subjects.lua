-- Small layers, models and files, which the sweeps and the soak all use.
local mt = require "moontensor"

local compat = require "spec.support.compat"
local int64 = require("spec.support.numbers").int64
local process = require "spec.support.process"
local tiny = require "spec.models.tiny"
local writer = require "spec.onnx.writer"

local subjects = {}

-- The same float32 values on each call.
local function values(...) return tiny.weight("x", { ... }) end
subjects.values = values

local function one_input(...)
  local shape = { ... }
  return function() return { values(compat.unpack(shape)) } end
end

-- For each layer: its name, the arguments that make it, and a function that gives the arguments of a call.
subjects.LAYERS = {
  { "BatchNorm1d", { 2 }, one_input(3, 2) },
  { "BatchNorm2d", { 2 }, one_input(2, 2, 1, 2) },
  { "Conv1d", { 2, 2, 2 }, one_input(1, 2, 3) },
  { "Conv2d", { 2, 2, { 1, 1 }, { padding = 1, groups = 2 } }, one_input(1, 2, 2, 2) },
  { "ConvTranspose2d", { 2, 1, 2 }, one_input(1, 2, 2, 2) },
  { "Dropout", { 0.5 }, one_input(4) },
  { "Embedding", { 3, 2, 1 }, function() return { int64 { 1, 3 } } end },
  { "GRU", { 2, 2, 2, { dropout = 0.5 } }, function() return { values(1, 2, 2), values(2, 1, 2) } end },
  { "GroupNorm", { 1, 2 }, one_input(1, 2, 3) },
  { "LayerNorm", { { 2, 2 } }, one_input(3, 2, 2) },
  { "Linear", { 2, 3 }, one_input(4, 2) },
  {
    "LSTM",
    { 2, 2, { bidirectional = true } },
    function() return { values(1, 2, 2), { values(2, 1, 2), values(2, 1, 2) } } end,
  },
  {
    "MultiheadAttention",
    { 4, 2, { kdim = 1 } },
    function()
      local masks = { is_causal = false, attn_mask = values(2, 3), key_padding_mask = values(1, 3):greater(0.3) }
      return { values(1, 2, 4), values(1, 3, 1), values(1, 3, 4), masks }
    end,
  },
  { "RMSNorm", { 2 }, one_input(3, 2) },
}

-- It takes {batch, 2}, and has parameters, buffers and draws.
function subjects.network()
  local nn = mt.nn
  return nn.Sequential { nn.Linear(2, 3), nn.BatchNorm1d(3), mt.tanh, nn.Dropout(0.25), nn.Linear(3, 1) }
end

-- For each optimizer: its name, and options that give it all of its buffers.
subjects.OPTIMIZERS = {
  { "Adam", { amsgrad = true, betas = { 0.5, 0.75 } } },
  { "AdamW", {} },
  { "RMSprop", { centered = true, momentum = 0.5 } },
  { "SGD", { momentum = 0.5, nesterov = true, weight_decay = 0.5 } },
}

local function doubling_body()
  return {
    "goes_on = Identity(went_on)",
    "twice = Add(carried, carried)",
    "step = Identity(carried)",
    inputs = { { "trip", "int64" }, { "went_on", "bool" }, "carried" },
    outputs = { { "goes_on", "bool" }, "twice", "step" },
  }
end

-- Each takes an x of {1, 2, 4}. The first is compiled, after its constants are folded and its last nodes fused. The
-- second runs node by node, as often as its input `trips` says.
local function onnx_graphs()
  local external = writer.header("dense", "float32", { 3, 2 }) .. writer.external { location = "dense.bin" }
  return {
    compiled = {
      "doubled = Add(filters, filters)",
      "features = Conv(x, doubled)",
      "shape = Shape(features)",
      "active = Relu(features)",
      "rows = Reshape(active, shape)",
      "scores = MatMul(rows, dense)",
      "shifted = Add(scores, bias)",
      "y = Softmax(shifted)",
      inputs = { { "x", "float32", { "batch", 2, 4 } } },
      weights = { filters = values(2, 2, 2), dense = external, bias = values(2) },
    },
    looping = {
      { "y, steps = Loop(trips, _, x)", body = { graph = doubling_body() } },
      inputs = { "x", { "trips", "int64" } },
      outputs = { "y", "steps" },
    },
  }
end

-- Writes into the folder: the models `bert`, `gpt2` and `llama`, and `compiled.onnx` and `looping.onnx`.
function subjects.write_models(folder)
  for _, model_type in ipairs { "bert", "gpt2", "llama" } do
    tiny.write(folder .. "/" .. model_type, model_type)
  end
  process.write_file(folder .. "/dense.bin", values(3, 2):tobytes())
  for name, graph in pairs(onnx_graphs()) do
    process.write_file(("%s/%s.onnx"):format(folder, name), writer.model(graph))
  end
end

return subjects
