-- Loads a model in the ONNX format, as a function from named tensors to named tensors. See docs/onnx.md.
--
-- protobuf and schema read the file; graph, attributes and tensors check it and make a graph; casts, fusion and
-- schedule improve that; and run calls the operators under ops/.
local casts = require "moontensor.onnx.casts"
local errors = require "moontensor.onnx.errors"
local fusion = require "moontensor.onnx.fusion"
local graphs = require "moontensor.onnx.graph"
local internal = require "moontensor.internal"
local ports = require "moontensor.onnx.ports"
local protobuf = require "moontensor.onnx.protobuf"
local recurring = require "moontensor.recurring"
local run = require "moontensor.onnx.run"
local schedule = require "moontensor.onnx.schedule"
local schema = require "moontensor.onnx.schema"
require "moontensor.onnx.ops"

local onnx = {}

local NEWEST_OPSET = 21
local MAX_SHAPES = 16

---@class moontensor.onnx.Model
---@field inputs moontensor.onnx.Port[]
---@field outputs moontensor.onnx.Port[]
---@overload fun(inputs: table<string, moontensor.TensorLike>): table<string, moontensor.Tensor>

---@param model table a ModelProto
---@return integer
local function opset_of(model)
  for _, import in ipairs(model.opset_import) do
    local version = import.version or 0
    if graphs.is_standard(import) then
      if version < 1 or version > NEWEST_OPSET then
        errors.raise("opset %.0f is not supported, only 1 to %d", version, NEWEST_OPSET)
      end
      return version
    end
  end
  error("not a valid ONNX file: it names no opset", 0)
end

---A result must not share elements with a weight, an input or a later result.
---@param x any
---@return any
local function copy(x)
  if type(x) ~= "table" then return x and x:copy() end
  local list = {}
  for i, item in ipairs(x) do
    list[i] = item:copy()
  end
  return list
end

---@param graph moontensor.onnx.Graph
---@return string
local function count_operators(graph)
  local counts, lines = {}, {}
  for _, node in ipairs(graph.nodes) do
    local name = node.operator.name
    if node.stage == schedule.DATA then counts[name] = (counts[name] or 0) + 1 end
  end
  for name, count in pairs(counts) do
    lines[#lines + 1] = ("%s %d"):format(name, count)
  end
  table.sort(lines)
  return table.concat(lines, ", ")
end

---@param graph moontensor.onnx.Graph
---@param path string
---@return moontensor.onnx.Model
local function new_model(graph, path)
  local inputs, outputs = ports.describe(graph.input_protos, "input"), ports.describe(graph.output_protos, "output")
  casts.bypass(graph, inputs)
  schedule.prune(graph)
  fusion.rewrite(graph)
  local can_record = schedule.plan(graph)
  for _, port in ipairs(inputs) do
    can_record = can_record and not port.sequence and not port.optional
  end

  local function compute(arguments)
    local results, by_name = run.graph(graph, arguments, {}), {}
    for i, port in ipairs(outputs) do
      by_name[port.name] = copy(results[i])
    end
    return by_name
  end
  local call = can_record and recurring(compute, MAX_SHAPES) or compute
  local function check_and_call(given) return call(ports.arguments(inputs, given)) end

  -- The caller gets descriptions of its own, so that changing them does no harm.
  local model = {
    inputs = ports.describe(graph.input_protos, "input"),
    outputs = ports.describe(graph.output_protos, "output"),
  }
  return setmetatable(model, {
    __call = function(_, given)
      local succeeded, result = pcall(check_and_call, given)
      if not succeeded then error(errors.within("onnx graph", result), 2) end
      return result
    end,
    __tostring = function()
      local manner = can_record and "compiled for each shape" or "run node by node"
      return ("ONNX graph from %s, %s: %s"):format(path, manner, count_operators(graph))
    end,
  })
end

---@param path string
---@return moontensor.onnx.Model
local function load(path)
  local graph = protobuf.with_file(path, function(reader)
    local model = reader:decode(schema.Model)
    if not model.graph then errors.raise "not a valid ONNX file: it has no graph" end
    graphs.check_operators(model.graph)
    return graphs.build({ reader = reader, opset = opset_of(model) }, model.graph)
  end)
  return new_model(graph, path)
end

---@param path string
---@return moontensor.onnx.Model
function onnx.load(path, ...)
  if type(path) ~= "string" then error(("onnx.load: path must be a string, not a %s"):format(type(path)), 2) end
  if path:find("\0", 1, true) then error("onnx.load: path must not have a zero byte", 2) end
  if ... ~= nil then error("onnx.load: it takes only a path", 2) end
  if internal.is_recording() then error("onnx.load: a program cannot use files; do that outside it", 2) end
  local succeeded, result = pcall(load, path)
  if not succeeded then error(errors.within("onnx.load: " .. path, result), 2) end
  return result
end

return onnx
