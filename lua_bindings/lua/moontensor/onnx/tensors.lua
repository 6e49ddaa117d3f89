-- ONNX's dtypes, and reading its tensors from the model's file or from those beside it. No tensor is allocated before
-- the file is known to have its elements, and those stay on the file's pages or are copied in piece by piece.
local errors = require "moontensor.onnx.errors"
local mt = require "moontensor"

local tensors = {}

local PIECE_BYTES = 262144
local MAX_DIMENSIONS = 16
-- Smaller tensors are copied, so that a model of only those does not hold on to its file.
local MIN_MAPPED_BYTES = 16384
-- A process may have only some tens of thousands of mappings, so the tensors of any further files are copied.
local MAX_MAPPED_FILES = 4096

-- By ONNX's number: the name, the bytes of an element, and the field that has the elements when raw_data does not.
---@type any[][]
local DTYPES = {
  { "float32", 4, "float_data" },
  { "uint8", 1, "int32_data" },
  { "int8", 1, "int32_data" },
  { "uint16", 2, "int32_data" },
  { "int16", 2, "int32_data" },
  { "int32", 4, "int32_data" },
  { "int64", 8, "int64_data" },
  { "string" },
  { "bool", 1, "int32_data" },
  { "float16", 2, "int32_data" },
  { "float64", 8, "double_data" },
  { "uint32", 4, "uint64_data" },
  { "uint64", 8, "uint64_data" },
  { "complex64", 8, "float_data" },
  { "complex128", 16, "double_data" },
  { "bfloat16", 2, "int32_data" },
  { "float8e4m3fn" },
  { "float8e4m3fnuz" },
  { "float8e5m2" },
  { "float8e5m2fnuz" },
  { "uint4" },
  { "int4" },
}

---@param number integer?
---@return string
function tensors.dtype(number)
  local dtype = DTYPES[number]
  if not dtype then errors.raise("the dtype number %s is unknown", tostring(number or 0)) end
  if not dtype[2] then errors.raise("the dtype %s is not supported", dtype[1]) end
  return dtype[1]
end

---Gives the bytes of the spans to `write`, in pieces.
---@param reader moontensor.onnx.Reader
---@param spans moontensor.onnx.Span[]
---@param write fun(bytes: string)
local function copy_bytes(reader, spans, write)
  for _, span in ipairs(spans) do
    for done = 0, span.length - 1, PIECE_BYTES do
      write(reader:read(span.offset + done, math.min(PIECE_BYTES, span.length - done)))
    end
  end
end

---The same for varints, each of which gives its lowest `width` bytes.
---@param reader moontensor.onnx.Reader
---@param spans moontensor.onnx.Span[]
---@param write fun(bytes: string)
---@param width integer
local function copy_varints(reader, spans, write, width)
  local halves = {}
  local function flush()
    local bytes = mt.frombytes(mt.tensor(halves, "uint32"):tobytes(), { #halves / 2, 8 }, "uint8")
    write(bytes[{ {}, { 1, width } }]:tobytes())
    halves = {}
  end
  for _, span in ipairs(spans) do
    reader:each_varint(span, function(low, high)
      local count = #halves
      halves[count + 1], halves[count + 2] = low, high
      if count * 4 >= PIECE_BYTES then flush() end
    end)
  end
  flush()
end

---@param spans moontensor.onnx.Span[]
---@return number
local function length_of(spans)
  local length = 0
  for _, span in ipairs(spans) do
    length = length + span.length
  end
  return length
end

---@param dtype string
---@param shape integer[]
local function refuse_misfit(dtype, shape)
  errors.raise("its data does not fit %s in the shape %s", dtype, errors.list(shape))
end

---@param reader moontensor.onnx.Reader
---@param spans moontensor.onnx.Span[]
---@param are_varints boolean
---@param shape integer[]
---@param data_type integer
---@return moontensor.Tensor
local function read_elements(reader, spans, are_varints, shape, data_type)
  local dtype, width = DTYPES[data_type][1], DTYPES[data_type][2]
  local count, length = mt.placeholder(shape, dtype).size, length_of(spans)
  if (are_varints and count > length) or (not are_varints and count * width ~= length) then
    refuse_misfit(dtype, shape)
  end
  if not are_varints and #spans == 1 then
    if length < MIN_MAPPED_BYTES then return mt.frombytes(reader:read(spans[1].offset, length), shape, dtype) end
    return reader.file:tensor(spans[1].offset, length, shape, dtype, true)
  end

  local elements, filled, rest = mt.empty({ count }, dtype), 0, ""
  local function write(bytes)
    bytes = rest .. bytes
    local whole = math.floor(#bytes / width)
    if filled + whole > count then refuse_misfit(dtype, shape) end
    rest = bytes:sub(whole * width + 1)
    if whole == 0 then return end
    local piece = mt.frombytes(rest == "" and bytes or bytes:sub(1, whole * width), { whole }, dtype)
    elements[{ { filled + 1, filled + whole } }] = piece
    piece:free()
    filled = filled + whole
  end
  if are_varints then
    copy_varints(reader, spans, write, width)
  else
    copy_bytes(reader, spans, write)
  end
  if filled < count then refuse_misfit(dtype, shape) end
  return elements:reshape(shape)
end

---@param proto table a TensorProto
---@return boolean
function tensors.is_external(proto) return proto.data_location == 1 end

---@param location string
---@return boolean
local function stays_in_folder(location)
  local is_absolute = location:find "^[/\\]" or location:find "^%a:[/\\]"
  if location == "" or is_absolute or location:find("\0", 1, true) then return false end
  return not ("/" .. location .. "/"):find "[/\\]%.%.[/\\]"
end

---@param reader moontensor.onnx.Reader
---@param proto table
---@return moontensor.Tensor
local function read_external(reader, proto)
  local entries = {}
  for _, entry in ipairs(proto.external_data) do
    entries[entry.key] = entry.value
  end
  local function count_in(key)
    local text = entries[key]
    if text and (#text > 15 or not text:find "^%d+$") then
      errors.raise("the %s of its external data is %s, which is not a count of bytes", key, errors.quote(text))
    end
    return tonumber(text or "")
  end
  local location, offset, length = entries.location or "", count_in "offset" or 0, count_in "length"
  if not stays_in_folder(location) then
    errors.raise("its external data is at %s, which is outside the model's folder", errors.quote(location))
  end
  local dtype, width = DTYPES[proto.data_type][1], DTYPES[proto.data_type][2]
  local bytes = mt.placeholder(proto.dims, dtype).size * width
  if length and length ~= bytes then refuse_misfit(dtype, proto.dims) end
  return errors.call_within(errors.quote(location), function()
    local file = reader:beside(location)
    local may_map = bytes >= MIN_MAPPED_BYTES and reader.data_files <= MAX_MAPPED_FILES
    return file:tensor(offset, bytes, proto.dims, dtype, may_map)
  end)
end

---@param reader moontensor.onnx.Reader
---@param proto table
---@return moontensor.Tensor
local function read(reader, proto)
  tensors.dtype(proto.data_type)
  if proto.segment then errors.raise "segments are not supported" end
  if #proto.dims > MAX_DIMENSIONS then errors.raise("it has more than %d dimensions", MAX_DIMENSIONS) end
  for _, size in ipairs(proto.dims) do
    if size < 0 then errors.raise("its shape is %s", errors.list(proto.dims)) end
  end
  if tensors.is_external(proto) then return read_external(reader, proto) end
  if proto.raw_data then return read_elements(reader, { proto.raw_data }, false, proto.dims, proto.data_type) end
  local field = DTYPES[proto.data_type][3]
  return read_elements(reader, proto[field], field:find "int" ~= nil, proto.dims, proto.data_type)
end

---@param reader moontensor.onnx.Reader
---@param proto table a TensorProto
---@return moontensor.Tensor
function tensors.read(reader, proto)
  return errors.call_within("tensor " .. errors.quote(proto.name), read, reader, proto)
end

---@param reader moontensor.onnx.Reader
---@param spans moontensor.onnx.Span[]
---@return number[]
function tensors.read_floats(reader, spans)
  return read_elements(reader, spans, false, { math.floor(length_of(spans) / 4) }, 1):totable()
end

return tensors
