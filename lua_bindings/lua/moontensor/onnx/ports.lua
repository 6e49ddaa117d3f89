-- A model's inputs and outputs: what the file says of them, and checking a caller's arguments against that.
local compat = require "moontensor.compat"
local errors = require "moontensor.onnx.errors"
local mt = require "moontensor"
local tensors = require "moontensor.onnx.tensors"

local ports = {}

local MAX_NAME_LENGTH = 40

---@class moontensor.onnx.Port
---@field name string
---@field dtype string? nil, for an output, if the file does not say
---@field shape (integer|string)[]? with a name or -1 for an open dimension; nil if the file does not say
---@field sequence true? if it is a list of such tensors
---@field optional true? if it may be nil

---@param dim table
---@return integer|string
local function dimension_of(dim)
  if dim.dim_value and dim.dim_value >= 0 then return dim.dim_value end
  return #dim.dim_param <= MAX_NAME_LENGTH and dim.dim_param:match "^[A-Za-z_][A-Za-z0-9_]*$" or -1
end

---@param proto table
---@param is_input boolean
---@return moontensor.onnx.Port
local function describe(proto, is_input)
  local port, type = { name = proto.name }, proto.type or {}
  if type.optional_type then
    port.optional, type = true, type.optional_type.elem_type or {}
  end
  if type.sequence_type then
    port.sequence, type = true, type.sequence_type.elem_type or {}
  end
  local tensor = type.tensor_type or {}
  if is_input and not type.tensor_type then errors.raise "only tensors and sequences of them are supported" end
  if is_input or (tensor.elem_type or 0) ~= 0 then port.dtype = tensors.dtype(tensor.elem_type) end
  if tensor.shape then
    port.shape = {}
    for i, dim in ipairs(tensor.shape.dim) do
      port.shape[i] = dimension_of(dim)
    end
  end
  return port
end

---@param protos table[] ValueInfoProtos
---@param kind "input"|"output"
---@return moontensor.onnx.Port[]
function ports.describe(protos, kind)
  local list = {}
  for i, proto in ipairs(protos) do
    list[i] = errors.call_within(kind .. " " .. errors.quote(proto.name), describe, proto, kind == "input")
  end
  return list
end

---@param port moontensor.onnx.Port
---@param x any
---@return moontensor.Tensor
local function check_tensor(port, x)
  if not mt.is_tensor(x) then x = mt.tensor(x, port.dtype) end
  if x.dtype ~= port.dtype then errors.raise("it must be %s, not %s", port.dtype, x.dtype) end
  local shape = x.shape
  local fits = port.shape == nil or #port.shape == #shape
  for i, size in ipairs(port.shape or {}) do
    fits = fits and (type(size) == "string" or size == -1 or size == shape[i])
  end
  if not fits then errors.raise("its shape must be %s, not %s", errors.list(port.shape), errors.list(shape)) end
  return x
end

---@param port moontensor.onnx.Port
---@param given any
---@return any
local function check(port, given)
  if given == nil and not port.optional then errors.raise "it is missing" end
  if given == nil then return nil end
  if not port.sequence then return check_tensor(port, given) end
  if type(given) ~= "table" then errors.raise "it must be a list of tensors" end
  local list = {}
  for i = 1, compat.rawlen(given) do
    -- Files often give a sequence the shape of a scalar, whatever its tensors are.
    list[i] = check_tensor({ name = port.name, dtype = port.dtype }, rawget(given, i))
  end
  return list
end

---The caller's inputs, in the file's order.
---@param inputs moontensor.onnx.Port[]
---@param given any
---@return any[]
function ports.arguments(inputs, given)
  if type(given) ~= "table" then errors.raise("the inputs must be in a table, by name, not a %s", type(given)) end
  local arguments, names, is_input = {}, {}, {}
  for i, port in ipairs(inputs) do
    names[i], is_input[port.name] = errors.quote(port.name), true
  end
  for name in next, given do
    if not is_input[name] then
      errors.raise("it has no input %s; its inputs are %s", errors.quote(tostring(name)), errors.list(names))
    end
  end
  for i, port in ipairs(inputs) do
    arguments[i] = errors.call_within("input " .. names[i], check, port, rawget(given, port.name))
  end
  return arguments
end

return ports
