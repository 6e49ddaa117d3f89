-- Runs a graph's nodes, one after another. The same code computes a result and records a program.
local common = require "moontensor.onnx.ops.common"
local errors = require "moontensor.onnx.errors"
local internal = require "moontensor.internal"
local schedule = require "moontensor.onnx.schedule"

---What each value holds in this run. A subgraph shares it with the graphs around it.
---@alias moontensor.onnx.Frame table<moontensor.onnx.Value, any>

local run = {}

-- How an input becomes a parameter of each type.
local READERS = {
  ints = common.integers,
  floats = function(x) return x:astype("float64"):flatten():totable() end,
  int = function(x) return common.integers(x:reshape { 1 })[1] end,
  float = function(x) return x:astype("float64"):item() end,
  flag = function(x) return x:astype("bool"):item() end,
}

---@param value moontensor.onnx.Value
---@param type string the parameter's
---@param frame moontensor.onnx.Frame
---@return any
local function argument_of(value, type, frame)
  local x, read = value.constant or frame[value], READERS[type]
  if not (x and read) then return x end
  if schedule.stage_of(value) == schedule.DATA then return read(x) end
  return internal.unrecorded(read, x)
end

---@param node moontensor.onnx.Node
---@param frame moontensor.onnx.Frame
local function run_node(node, frame)
  local p, inputs = setmetatable({ frame = frame }, { __index = node.attributes }), node.inputs
  for i, parameter in ipairs(node.operator.inputs) do
    if parameter.type == "..." then
      local rest = { n = math.max(0, #inputs - i + 1) }
      for j = i, #inputs do
        rest[j - i + 1] = inputs[j] and (inputs[j].constant or frame[inputs[j]]) or nil
      end
      p[parameter.name] = rest
    elseif inputs[i] then
      p[parameter.name] = argument_of(inputs[i], parameter.type, frame)
    end
  end
  local results = { node.operator.run(p) }
  for i, value in ipairs(node.outputs) do
    frame[value] = results[i]
  end
end

---@param node moontensor.onnx.Node
---@param frame moontensor.onnx.Frame
local function run_in_stage(node, frame)
  local succeeded, problem
  -- Shape and Size must read a recorded tensor's shape within the recording, and then leave it to make their result.
  if node.stage == schedule.DATA or node.operator.shape_only then
    succeeded, problem = pcall(run_node, node, frame)
  else
    succeeded, problem = internal.unrecorded(pcall, run_node, node, frame)
  end
  if not succeeded then error(errors.within(node.label, problem), 0) end
end

---Replaces the constant nodes with their values. That waits for the first run, so that loading takes time and
---memory in proportion to the file.
---@param graph moontensor.onnx.Graph
local function fold_constants(graph)
  local others, frame = {}, {}
  for _, node in ipairs(graph.nodes) do
    local is_folded = node.stage == schedule.CONSTANT
    if is_folded then run_in_stage(node, frame) end
    for _, value in ipairs(node.outputs) do
      -- Nothing then leads to the constants that only constant nodes read, and they are collected.
      value.constant, value.producer = frame[value], nil
    end
    if not is_folded then others[#others + 1] = node end
  end
  graph.nodes, graph.is_folded = others, true
end

---@param graph moontensor.onnx.Graph
---@param inputs any[] with nil for an optional value that is empty, as among the outputs
---@param frame moontensor.onnx.Frame
---@return any[] outputs
function run.graph(graph, inputs, frame)
  if not graph.is_folded then fold_constants(graph) end
  for i, value in ipairs(graph.inputs) do
    frame[value] = inputs[i]
  end
  for _, node in ipairs(graph.nodes) do
    run_in_stage(node, frame)
    for _, value in ipairs(node.last_reads) do
      frame[value] = nil
    end
  end
  local outputs = {}
  for i, value in ipairs(graph.outputs) do
    outputs[i] = value.constant or frame[value]
  end
  return outputs
end

return run
