-- Makes a graph of nodes and values from its message, and checks that it can be run.
local attributes = require "moontensor.onnx.attributes"
local errors = require "moontensor.onnx.errors"
local operators = require "moontensor.onnx.operators"
local tensors = require "moontensor.onnx.tensors"

local graphs = {}

---@class moontensor.onnx.Value
---@field constant any its tensor, if that is the same on every run and has been computed
---@field is_external boolean? whether it is a weight from a file of external data
---@field producer moontensor.onnx.Node?
---@field stage integer? see schedule.lua

---@class moontensor.onnx.Node
---@field operator moontensor.onnx.Operator
---@field label string what an error calls it
---@field inputs (moontensor.onnx.Value|false)[] false for one that is left out
---@field outputs moontensor.onnx.Value[]
---@field attributes table<string, any>
---@field subgraphs moontensor.onnx.Graph[]
---@field stage integer? see schedule.lua, as for the next
---@field last_reads moontensor.onnx.Value[]?

---@class moontensor.onnx.Graph
---@field inputs moontensor.onnx.Value[]
---@field outputs moontensor.onnx.Value[]
---@field nodes moontensor.onnx.Node[] each after those whose outputs it reads
---@field input_protos table[] the inputs' descriptions, as for the next
---@field output_protos table[]
---@field is_folded boolean? whether its constant nodes have been run and removed

---@alias moontensor.onnx.Scope table<string, moontensor.onnx.Value>

---@param proto table a node, or an imported opset
---@return boolean
function graphs.is_standard(proto) return proto.domain == "" or proto.domain == "ai.onnx" end

---@param proto table
---@param missing table<string, true>
local function find_missing(proto, missing)
  for _, node in ipairs(proto.node) do
    if not graphs.is_standard(node) then
      missing[node.domain .. "." .. node.op_type] = true
    elseif not operators.by_name[node.op_type] then
      missing[node.op_type] = true
    end
    for _, attribute in ipairs(node.attribute) do
      if attribute.g then find_missing(attribute.g, missing) end
    end
  end
end

---Raises an error that names every operator that we lack, in the graph and in those within it.
---@param proto table
function graphs.check_operators(proto)
  local missing, names = {}, {}
  find_missing(proto, missing)
  for name in pairs(missing) do
    names[#names + 1] = name:find "^[%w_.]+$" and #name < 100 and name or errors.quote(name)
  end
  table.sort(names)
  if #names > 0 then errors.raise("these operators are not supported: %s", table.concat(names, ", ")) end
end

---@param scope moontensor.onnx.Scope
---@param name string
---@param value moontensor.onnx.Value
---@return moontensor.onnx.Value
local function declare(scope, name, value)
  if name == "" then return value end
  if rawget(scope, name) then errors.raise("the value %s is defined twice", errors.quote(name)) end
  scope[name] = value
  return value
end

---@param scope moontensor.onnx.Scope
---@param name string
---@return moontensor.onnx.Value
local function look_up(scope, name)
  if not scope[name] then errors.raise("the value %s is used before it is defined", errors.quote(name)) end
  return scope[name]
end

---@param node moontensor.onnx.Node
---@param output_count integer
local function check_counts(node, output_count)
  local operator, is_given = node.operator, {}
  local last = operator.inputs[#operator.inputs]
  if #node.inputs > #operator.inputs and not (last and last.type == "...") then
    errors.raise("it has %d inputs, but takes at most %d", #node.inputs, #operator.inputs)
  end
  if output_count > operator.outputs then
    errors.raise("it has %d outputs, but at most %d are supported", output_count, operator.outputs)
  end
  for i, parameter in ipairs(operator.inputs) do
    is_given[parameter.name] = node.inputs[i]
  end
  for name, parameter in pairs(operator.parameters) do
    if not (parameter.optional or is_given[name] or node.attributes[name] ~= nil) then
      errors.raise("%s is missing", name)
    end
  end
end

---@param source moontensor.onnx.Source
---@param node moontensor.onnx.Node
---@param proto table
---@param scope moontensor.onnx.Scope
local function fill_node(source, node, proto, scope)
  local operator, output_count = node.operator, #proto.output
  while proto.output[output_count] == "" do
    output_count = output_count - 1
  end
  for i, name in ipairs(proto.input) do
    node.inputs[i] = name ~= "" and look_up(scope, name)
  end
  node.attributes = attributes.read(source, operator, proto.attribute)
  node.attributes.opset, node.attributes.output_count = source.opset, output_count
  check_counts(node, output_count)
  for name, parameter in pairs(operator.parameters) do
    if parameter.type == "graph" then
      node.attributes[name] = graphs.build(source, node.attributes[name], scope)
      node.subgraphs[#node.subgraphs + 1] = node.attributes[name]
    end
  end
  if operator.check then operator.check(node.attributes) end

  if operator.name == "Constant" and output_count == 1 then
    declare(scope, proto.output[1], { constant = operator.run(node.attributes) })
  elseif operator.name == "Identity" and output_count == 1 and node.inputs[1] then
    declare(scope, proto.output[1], node.inputs[1] --[[@as moontensor.onnx.Value]])
  else
    for i = 1, output_count do
      node.outputs[i] = declare(scope, proto.output[i], { producer = node })
    end
  end
end

---@param source moontensor.onnx.Source
---@param proto table a GraphProto, whose operators have been checked
---@param outer moontensor.onnx.Scope? the values of the graphs around it
---@return moontensor.onnx.Graph
function graphs.build(source, proto, outer)
  if proto.sparse_initializer then errors.raise "sparse initializers are not supported" end
  local scope = setmetatable({}, { __index = outer })
  local graph = { inputs = {}, outputs = {}, nodes = {}, input_protos = {}, output_protos = proto.output }
  for _, tensor in ipairs(proto.initializer) do
    local constant = tensors.read(source.reader, tensor)
    declare(scope, tensor.name, { constant = constant, is_external = tensors.is_external(tensor) })
  end
  for _, input in ipairs(proto.input) do
    -- Older files list their weights among the inputs too.
    if not (rawget(scope, input.name) or {}).constant then
      graph.inputs[#graph.inputs + 1] = declare(scope, input.name, {})
      graph.input_protos[#graph.inputs] = input
    end
  end
  for i, node_proto in ipairs(proto.node) do
    local name = node_proto.name ~= "" and errors.quote(node_proto.name) or i
    local node = { operator = operators.by_name[node_proto.op_type], inputs = {}, outputs = {}, subgraphs = {} }
    node.label = ("node %s (%s)"):format(name, node_proto.op_type)
    errors.call_within(node.label, fill_node, source, node, node_proto, scope)
    if #node.outputs > 0 then graph.nodes[#graph.nodes + 1] = node end
  end
  for i, output in ipairs(proto.output) do
    graph.outputs[i] = look_up(scope, output.name)
  end
  return graph
end

---Calls `visit` with each value that the node reads, within its subgraphs too.
---@param node moontensor.onnx.Node
---@param visit fun(value: moontensor.onnx.Value)
function graphs.each_read(node, visit)
  for _, value in ipairs(node.inputs) do
    if value then visit(value) end
  end
  for _, subgraph in ipairs(node.subgraphs) do
    for _, inner in ipairs(subgraph.nodes) do
      graphs.each_read(inner, visit)
    end
    for _, value in ipairs(subgraph.outputs) do
      visit(value)
    end
  end
end

return graphs
