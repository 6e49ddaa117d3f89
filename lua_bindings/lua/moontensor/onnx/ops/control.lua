-- Operators that run a graph of their own.
local common = require "moontensor.onnx.ops.common"
local compat = require "moontensor.compat"
local define = require("moontensor.onnx.operators").define
local errors = require "moontensor.onnx.errors"
local internal = require "moontensor.internal"
local mt = require "moontensor"
local ports = require "moontensor.onnx.ports"
local run = require "moontensor.onnx.run"

local MAX_OUTPUTS = 4096

---@param graph moontensor.onnx.Graph
---@param inputs integer
---@param outputs integer the least that it must have
local function check_counts(graph, inputs, outputs)
  if #graph.inputs ~= inputs or #graph.outputs < outputs then
    errors.raise(
      "its graph must have %d inputs and %d outputs, not %d and %d",
      inputs,
      outputs,
      #graph.inputs,
      #graph.outputs
    )
  end
end

define("If", "condition: flag, *, then_branch: graph, else_branch: graph", function(p)
  local branch = p.condition and p.then_branch or p.else_branch
  check_counts(branch, 0, p.output_count)
  return compat.unpack(run.graph(branch, {}, p.frame), 1, p.output_count)
end, { outputs = MAX_OUTPUTS })

---Stacks what each iteration gave for an output of the body. With no iterations, only the file can say its shape.
---@param body moontensor.onnx.Graph
---@param output integer
---@param iterations table[] the body's outputs on each
---@return moontensor.Tensor
local function stack_output(body, output, iterations)
  local slices = {}
  for i, outputs in ipairs(iterations) do
    slices[i] = outputs[output]
  end
  if #slices > 0 then return mt.stack(slices) end
  local port, shape = ports.describe({ body.output_protos[output] }, "output")[1], { 0 }
  for i, size in ipairs(port.shape or {}) do
    shape[i + 1] = type(size) == "number" and math.max(size, 0) or 0
  end
  return mt.zeros(shape, port.dtype or "float32")
end

---Runs the body once. Its outputs from `first` on are the next values of those that are carried, which replace them.
---@param p table
---@param inputs table
---@param carried table
---@param first integer
---@return table outputs the others
local function iterate(p, inputs, carried, first)
  internal.heed_interrupt "its body"
  local outputs = run.graph(p.body, inputs, p.frame)
  for i = 1, carried.n do
    carried[i], outputs[first + i - 1] = outputs[first + i - 1], nil
  end
  return outputs
end

define("Loop", "trip_count: int?, condition: flag?, carried: ...?, *, body: graph", function(p)
  local carried, count, iterations, trips = p.carried, p.carried.n, {}, 0
  check_counts(p.body, count + 2, 1 + math.max(count, p.output_count))
  local goes_on = p.condition ~= false
  while goes_on and trips < (p.trip_count or math.huge) do
    local outputs =
      iterate(p, { mt.tensor(trips, "int64"), mt.tensor(true), compat.unpack(carried, 1, count) }, carried, 2)
    goes_on, trips = outputs[1]:astype("bool"):item(), trips + 1
    if p.output_count > count then iterations[trips] = outputs end
  end
  for i = count + 1, p.output_count do
    carried[i] = stack_output(p.body, i + 1, iterations)
  end
  return compat.unpack(carried, 1, p.output_count)
end, { outputs = MAX_OUTPUTS, reads_data = true })

---@param p table
---@param inputs table the first states, and then the tensors to scan
---@return moontensor.Tensor[]
local function scan(p, inputs)
  local count, scanned, iterations = #inputs - p.num_scan_inputs, {}, {}
  if p.num_scan_inputs < 1 or count < 0 then errors.raise "num_scan_inputs is out of range" end
  check_counts(p.body, #inputs, math.max(count, p.output_count))
  local function option(name, i) return p[name] and p[name][i] or 0 end
  for i = 1, p.num_scan_inputs do
    local x = inputs[count + i]
    x = x:moveaxis(common.axis(option("scan_input_axes", i), x.ndim), 1)
    scanned[i] = option("scan_input_directions", i) == 1 and x:flip { axis = 1 } or x
    if #x ~= #scanned[1] then errors.raise "the scanned inputs differ in length" end
  end
  local carried = compat.pack(compat.unpack(inputs, 1, count))
  for t = 1, #scanned[1] do
    local arguments = common.part(carried, 1, count)
    for i, x in ipairs(scanned) do
      arguments[count + i] = common.slice_at(x, 1, t)
    end
    iterations[t] = iterate(p, arguments, carried, 1)
  end
  for i = 1, p.output_count - count do
    local y = stack_output(p.body, count + i, iterations)
    if option("scan_output_directions", i) == 1 then y = y:flip { axis = 1 } end
    carried[count + i] = y:moveaxis(1, common.axis(option("scan_output_axes", i), y.ndim))
  end
  return carried
end

---In opset 8, every input and output had a batch, and the first input was for lengths.
---@param p table
---@return moontensor.Tensor[]
local function scan_batch(p)
  if p.inputs[1] then errors.raise "sequence_lens is not supported" end
  local items, outputs = {}, {}
  for item = 1, #p.inputs[2] do
    local inputs = {}
    for i = 2, p.inputs.n do
      inputs[i - 1] = common.slice_at(p.inputs[i], 1, item)
    end
    items[item] = scan(p, inputs)
  end
  for i = 1, p.output_count do
    outputs[i] = stack_output(p.body, i, items)
  end
  return outputs
end

local SCAN = "inputs: ...?, *, body: graph, num_scan_inputs: int, scan_input_axes: ints?, "
  .. "scan_input_directions: ints?, scan_output_axes: ints?, scan_output_directions: ints?"

define(
  "Scan",
  SCAN,
  function(p) return compat.unpack(p.opset < 9 and scan_batch(p) or scan(p, p.inputs), 1, p.output_count) end,
  { outputs = MAX_OUTPUTS }
)
