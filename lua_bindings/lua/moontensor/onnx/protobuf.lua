-- Reads Protocol Buffers from a file, by a schema. It sees the file through a small window, and only notes where bulky
-- fields lie, so the file is never in memory as a whole. Time and memory are bounded by the limits below.
local compat = require "moontensor.compat"
local errors = require "moontensor.onnx.errors"
local native = require "moontensor.onnx.native"

local protobuf = {}

local MAX_FIELDS = 2 ^ 21
local MAX_DEPTH = 64
local MAX_STRING_BYTES = 2 ^ 20
local WINDOW = 16384

local VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
local TWO_TO_32 = 4294967296

---@class moontensor.onnx.Field
---@field [1] string its name
---@field [2] "integer"|"string"|"bytes"|"varints"|"fixed32"|"fixed64"|moontensor.onnx.Schema
---@field repeated boolean?

---A message's fields by number. An "integer" is a signed varint. "bytes" gives a span. The last three kinds are numbers
---that may be packed, and give a span for each run of them.
---@alias moontensor.onnx.Schema table<integer, moontensor.onnx.Field>

---@class moontensor.onnx.Span
---@field offset integer from 0
---@field length integer

---@class moontensor.onnx.File see onnx.c
---@field read fun(self: moontensor.onnx.File, offset: integer, length: integer): string
---@field tensor fun(self: moontensor.onnx.File, offset: integer, length: integer, ...): moontensor.Tensor
---@field close fun(self: moontensor.onnx.File)

---@class moontensor.onnx.Reader
---@field path string
---@field file moontensor.onnx.File
---@field size integer
---@field data moontensor.onnx.File? the file of external data that is open
---@field data_location string? what this file calls it
---@field data_files integer how many such files have been opened
---@field private position integer of the next byte, from 0
---@field private window string
---@field private window_start integer
---@field private fields integer how many have been read
local Reader = {}
Reader.__index = Reader

---@param problem string
function Reader:refuse(problem) errors.raise("not a valid ONNX file: %s, at byte %d", problem, self.position) end

---@param offset integer
---@param length integer
---@return string
function Reader:read(offset, length)
  local from = offset - self.window_start
  if from >= 0 and from + length <= #self.window then return self.window:sub(from + 1, from + length) end
  return self.file:read(offset, length)
end

---The next varint's 64 bits, in two halves, which every Lua holds exactly.
---@param limit integer where the enclosing message ends
---@return integer low
---@return integer high
function Reader:varint(limit)
  local position = self.position
  local index = position - self.window_start
  if index < 0 or index + math.min(10, limit - position) > #self.window then
    self.window, self.window_start, index = self:read(position, math.min(WINDOW, self.size - position)), position, 0
  end
  local low, high, weight = 0, 0, 1
  for count = 1, math.min(10, limit - position) do
    local byte = self.window:byte(index + count)
    local digit = byte % 128
    if count < 5 then
      low, weight = low + digit * weight, weight * 128
    elseif count == 5 then
      low, high, weight = low + digit % 16 * weight, math.floor(digit / 16), 8
    else
      high, weight = high + digit * weight, weight * 128
    end
    if byte < 128 and high < TWO_TO_32 then
      self.position = position + count
      return low, high
    end
    if byte < 128 then break end
  end
  self:refuse "a number is cut short or too long"
  return 0, 0
end

---Where Lua has no integers, one beyond 2^53 is rounded.
---@param limit integer
---@return integer
function Reader:integer(limit)
  local low, high = self:varint(limit)
  return (high >= TWO_TO_32 / 2 and high - TWO_TO_32 or high) * TWO_TO_32 + low
end

---Calls `visit` with the halves of each varint in the span.
---@param span moontensor.onnx.Span
---@param visit fun(low: integer, high: integer)
function Reader:each_varint(span, visit)
  local limit = span.offset + span.length
  self.position = span.offset
  while self.position < limit do
    visit(self:varint(limit))
  end
end

function Reader:count_field()
  self.fields = self.fields + 1
  if self.fields > MAX_FIELDS then self:refuse(("it has more than %d fields"):format(MAX_FIELDS)) end
end

---Finds the payload of a field, and leaves the position at its start.
---@param wire_type integer
---@param limit integer
---@return integer length
function Reader:payload(wire_type, limit)
  local length = wire_type == FIXED32 and 4 or 8
  if wire_type == VARINT then
    local start = self.position
    self:varint(limit)
    length, self.position = self.position - start, start
  elseif wire_type == DELIMITED then
    length = self:integer(limit)
  elseif wire_type ~= FIXED32 and wire_type ~= FIXED64 then
    self:refuse "a field has an unknown wire type"
  end
  if length < 0 or length > limit - self.position then self:refuse "a field is cut short" end
  return length
end

-- The wire type of one number that is not packed.
local WIRE_TYPES = { integer = VARINT, varints = VARINT, fixed32 = FIXED32, fixed64 = FIXED64 }

---Reads a payload, which ends at `limit`, into the message.
---@param message table
---@param field moontensor.onnx.Field
---@param limit integer
---@param depth integer
function Reader:store(message, field, limit, depth)
  local name, kind, length = field[1], field[2], limit - self.position
  local list = field.repeated and message[name]
  local value
  if kind == "integer" and list then
    while self.position < limit do
      self:count_field()
      list[#list + 1] = self:integer(limit)
    end
    return
  elseif kind == "integer" then
    value = self:integer(limit)
  elseif kind == "string" then
    if length > MAX_STRING_BYTES then self:refuse(("a string has more than %d bytes"):format(MAX_STRING_BYTES)) end
    value = self:read(self.position, length)
  elseif type(kind) == "table" then
    value = self:message(kind, limit, depth + 1)
  else
    value = { offset = self.position, length = length }
  end
  if list then
    list[#list + 1] = value
  else
    message[name] = value
  end
end

-- Stands for each repeated field that is absent. Nothing is added to it.
local NONE = {}

---@type table<moontensor.onnx.Schema, metatable>
local defaults = setmetatable({}, {
  __index = function(self, schema)
    local absent = {}
    for _, field in pairs(schema) do
      absent[field[1]] = field.repeated and NONE or field[2] == "string" and "" or nil
    end
    self[schema] = { __index = absent }
    return self[schema]
  end,
})

---An absent string reads as "", an absent list as an empty one, and any other absent field as nil.
---@param schema moontensor.onnx.Schema
---@param limit integer
---@param depth integer
---@return table
function Reader:message(schema, limit, depth)
  if depth > MAX_DEPTH then self:refuse(("its messages are nested more than %d deep"):format(MAX_DEPTH)) end
  local message = setmetatable({}, defaults[schema])
  while self.position < limit do
    self:count_field()
    local tag, high = self:varint(limit)
    if tag < 8 or high > 0 then self:refuse "a field's number is out of range" end
    local field, wire_type = schema[compat.to_integer((tag - tag % 8) / 8)], tag % 8
    local length = self:payload(wire_type, limit)
    local after = self.position + length
    if field then
      local usual = WIRE_TYPES[field[2]] or DELIMITED
      if wire_type ~= usual and not (field.repeated and wire_type == DELIMITED) then
        self:refuse(("the field %s has the wrong wire type"):format(field[1]))
      end
      if message[field[1]] == NONE then message[field[1]] = {} end
      self:store(message, field, after, depth)
    end
    self.position = after
  end
  return message
end

---The whole file, as one message.
---@param schema moontensor.onnx.Schema
---@return table
function Reader:decode(schema)
  self.position = 0
  return self:message(schema, self.size, 1)
end

---The file of external data at a path that this file names. Only the last one stays open.
---@param location string relative to this file's folder
---@return moontensor.onnx.File
function Reader:beside(location)
  if location ~= self.data_location then
    if self.data then self.data:close() end
    self.data, self.data_location = native.open(self.path, location), location
    self.data_files = self.data_files + 1
  end
  return self.data --[[@as moontensor.onnx.File]]
end

---Calls `use` with a reader of the file, which is closed afterwards whatever happens.
---@generic T
---@param path string
---@param use fun(reader: moontensor.onnx.Reader): T
---@return T
function protobuf.with_file(path, use)
  local file, size = native.open(path)
  local reader = { path = path, file = file, size = size, data_files = 0 }
  reader.position, reader.window, reader.window_start, reader.fields = 0, "", 0, 0
  local succeeded, result = pcall(use, setmetatable(reader, Reader))
  file:close()
  if reader.data then reader.data:close() end
  if not succeeded then error(result, 0) end
  return result
end

return protobuf
