-- A module is a table that can be called. Its state is the tensors in its fields, and in the modules and plain tables
-- there, to any depth; those that require a gradient are its parameters. Nothing is registered: each method looks.
local arguments = require "moontensor.library.arguments"
local lists = require "moontensor.library.lists"
local mt = require "moontensor"
local native = require "moontensor.library.native"
local replacements = require "moontensor.library.replacements"
local state = require "moontensor.library.state"

---What a module knows of itself beside its fields.
---@class moontensor.ModuleRecord
---@field title string such as "Linear(2, 3)"
---@field ranks table<string, integer> the fields that come before all others, by their order
---@field training boolean watched, so that a compiled function follows it
---@field conversions integer how often its tensors have been replaced; watched too

local module = {}

local MAX_DEPTH = 200

---@type table<table, moontensor.ModuleRecord>
local records = setmetatable({}, { __mode = "k" })

---The last module that each was put in, to say where an error happened.
---@type table<table, table>
local parents = setmetatable({}, { __mode = "kv" })

---@param self any
---@param method string
---@param ... any what follows its last argument, such as an option of PyTorch's that must not pass unheeded
local function check_self(self, method, ...)
  if not records[self] then native.raise(method, "call it with a colon, as in module:" .. method .. "()") end
  arguments.refuse_surplus(method, ...)
end

---@param value any
---@return boolean
local function is_quantized(value)
  local meta = type(value) == "table" and getmetatable(value)
  return type(meta) == "table" and meta.__name == "moontensor.Quantized"
end

---Whether a value's own fields count as the module's. A quantized weight's are its codes and its scales.
---@param value any
---@return boolean
local function is_container(value) return arguments.is_plain_table(value) or is_quantized(value) end

---The keys that may lead to a tensor, a module or a function: the ranked ones, then numbers, and then other names.
---@param holder table
---@return (string|number)[]
local function ordered_keys(holder)
  local keys, ranks = {}, records[holder] and records[holder].ranks or {}
  for key, value in pairs(holder) do
    local is_part = records[value] or mt.is_tensor(value) or is_container(value)
    if type(key) == "number" and (is_part or type(value) == "function") or type(key) == "string" and is_part then
      keys[#keys + 1] = key
    end
  end
  return lists.sorted(keys, function(a, b)
    if ranks[a] or ranks[b] then return not ranks[b] or ranks[a] ~= nil and ranks[a] < ranks[b] end
    if type(a) ~= type(b) then return type(a) == "number" end
    if type(a) == "number" then return a < b end
    return native.precedes(a, b)
  end)
end

---@class moontensor.Part
---@field name string as in a state, where lists are numbered from 0
---@field value any a tensor, a module, or a function in a list
---@field holder table
---@field key string|number
---@field owner table the nearest module around it

---All that is within a module, depth first. What is shared comes once for each place that it has.
---@param root table
---@return moontensor.Part[]
local function parts_of(root)
  -- A field may lead back to a table that it is in, and many may lead to one table of other data.
  local parts, is_passed_over = {}, {}
  local function visit(holder, prefix, owner, depth)
    native.heed_interrupt "nn.Module"
    if depth > MAX_DEPTH then native.raise("nn.Module", "its fields have tables over " .. MAX_DEPTH .. " deep") end
    local count = #parts
    is_passed_over[holder] = true
    for _, key in ipairs(ordered_keys(holder)) do
      local value, name = holder[key], prefix .. (type(key) == "number" and key - 1 or key)
      if not is_passed_over[value] then
        if not is_container(value) then
          parts[#parts + 1] = { name = name, value = value, holder = holder, key = key, owner = owner }
        end
        if type(value) == "table" then visit(value, name .. ".", records[value] and value or owner, depth + 1) end
      end
    end
    is_passed_over[holder] = #parts == count and not records[holder]
  end
  visit(root, "", root, 1)
  return parts
end

---@param root table
---@return moontensor.ModuleRecord[] records its own, and those of the modules within it
local function records_within(root)
  local found = { records[root] }
  for _, part in ipairs(parts_of(root)) do
    found[#found + 1] = records[part.value]
  end
  return found
end

local methods = {}

---@param ... nil
---@return moontensor.Tensor[]
function methods:parameters(...)
  check_self(self, "parameters", ...)
  local parameters, seen = {}, {}
  for _, part in ipairs(parts_of(self)) do
    local x = part.value
    if mt.is_tensor(x) and x.requires_grad and not seen[x] then
      parameters[#parameters + 1], seen[x] = x, true
      replacements.keep(x)
    end
  end
  return parameters
end

---@param ... nil
---@return table<string, moontensor.Tensor>
function methods:state_dict(...)
  check_self(self, "state_dict", ...)
  local tensors = {}
  for _, part in ipairs(parts_of(self)) do
    if mt.is_tensor(part.value) then
      if tensors[part.name] then native.raise("state_dict", 'two tensors have the name "' .. part.name .. '"') end
      tensors[part.name] = part.value:detach()
    end
  end
  return tensors
end

---@param values table<string, moontensor.Tensor>
---@param ... nil
function methods:load_state_dict(values, ...)
  check_self(self, "load_state_dict", ...)
  state.load(methods.state_dict(self), values)
end

---@param root table
---@param training boolean
---@return table root
local function set_mode(root, training)
  for _, record in ipairs(records_within(root)) do
    native.set_watched(record, "training", training)
  end
  return root
end

---@param mode boolean?
---@param ... nil
---@return table self
function methods:train(mode, ...)
  check_self(self, "train", ...)
  return set_mode(self, mode == nil or arguments.flag("train", "mode", mode))
end

---@param ... nil
---@return table self
function methods:eval(...)
  check_self(self, "eval", ...)
  return set_mode(self, false)
end

---Puts `convert(x)` in the place of each tensor that `is_due`. All are made before any is put, since that may fail.
---@param root table
---@param method string
---@param is_due fun(x: moontensor.Tensor, holder: table): boolean
---@param convert fun(x: moontensor.Tensor): moontensor.Tensor
---@return table root
local function replace_tensors(root, method, is_due, convert)
  local parts, new_by_old = parts_of(root), {}
  for _, part in ipairs(parts) do
    local x = part.value
    if mt.is_tensor(x) and not new_by_old[x] and is_due(x, part.holder) then
      if native.is_recording() then native.raise(method, "a module cannot be converted while it is being recorded") end
      local converted = convert(x:detach())
      if x.requires_grad then converted.requires_grad = true end
      if x.requires_grad and x.grad then converted.grad = convert(x.grad:detach()) end
      new_by_old[x] = converted
    end
  end
  replacements.announce(new_by_old)
  for _, part in ipairs(parts) do
    if new_by_old[part.value] then
      part.holder[part.key] = new_by_old[part.value]
      records[part.owner].conversions = records[part.owner].conversions + 1
    end
  end
  return root
end

---@param device string
---@param ... nil
---@return table self
function methods:to(device, ...)
  check_self(self, "to", ...)
  local tag = arguments.device("to", "device", device)
  return replace_tensors(self, "to", function(x) return x.device ~= tag end, function(x) return x:to(tag) end)
end

---@param dtype moontensor.DType
---@param ... nil
---@return table self
function methods:astype(dtype, ...)
  check_self(self, "astype", ...)
  arguments.float_dtype("astype", "dtype", dtype)
  local function is_due(x, holder)
    return x.dtype ~= dtype and mt.isdtype(x.dtype, "real floating") and not is_quantized(holder)
  end
  return replace_tensors(self, "astype", is_due, function(x) return x:astype(dtype) end)
end

local metatable = { __name = "moontensor.Module" }

function metatable:__index(key)
  if key == "training" and records[self] then return native.get_watched(records[self], "training") end
  return methods[key]
end

function metatable:__newindex(key, value)
  if key == "training" and records[self] then
    native.set_watched(records[self], "training", arguments.flag("nn.Module", "training", value))
  else
    rawset(self, key, value)
  end
end

function metatable:__call(...)
  check_self(self, "forward")
  native.get_watched(records[self], "conversions")
  if self.forward == nil then native.raise("nn.Module", "this module has no forward, so it cannot be called") end
  return self:forward(...)
end

---@param value any a module or a function
---@return string
local function title_of(value)
  if records[value] then return records[value].title end
  local title = "function"
  for name, fn in pairs(mt.nn) do
    if fn == value then title = "nn." .. name end
  end
  return title
end

function metatable:__tostring()
  check_self(self, "tostring")
  local lines, indents = { title_of(self) }, { [self] = "  " }
  for _, part in ipairs(parts_of(self)) do
    if not mt.is_tensor(part.value) then
      lines[#lines + 1] = indents[part.owner] .. part.name .. ": " .. title_of(part.value)
      indents[part.value] = indents[part.owner] .. "  "
    end
  end
  return lists.join(lines, "\n")
end

---A module as errors name it, with its place in the outermost module: `Linear(2, 3) at "head.0"`.
---@param self table
---@return string
function module.name_of(self)
  check_self(self, "forward")
  local root = self
  while parents[root] do
    root = parents[root]
  end
  for _, part in ipairs(parts_of(root)) do
    if rawequal(part.value, self) then return title_of(self) .. ' at "' .. part.name .. '"' end
  end
  return title_of(self)
end

---Makes a plain table a module.
---@param fields table
---@param title string
---@param ranks table<string, integer>?
---@return table fields
function module.new(fields, title, ranks)
  for _, part in ipairs(parts_of(fields)) do
    if records[part.value] and rawequal(part.owner, fields) then parents[part.value] = fields end
  end
  records[fields] = { title = title, ranks = ranks or {}, training = true, conversions = 0 }
  return setmetatable(fields, metatable)
end

---@type moontensor.Check
local function check_fields(fn, name, value)
  if not arguments.is_plain_table(value) then arguments.refuse(fn, name, "a table without a metatable", value) end
  if value.training ~= nil then native.raise(fn, 'the field "training" is the mode, which train and eval set') end
  if value.forward ~= nil then arguments.callable(fn, "forward", value.forward) end
  return value
end

---@param ... table
---@return table
function module.Module(...)
  return module.new(arguments.read("nn.Module", { { "fields", check_fields } }, ...).fields, "Module")
end

---@param self table
---@param ... any
---@return any ...
local function run_in_order(self, ...)
  local count = #self
  if count == 0 then return ... end
  if count == 1 then return self[1](...) end
  local x = self[1](...)
  for i = 2, count - 1 do
    x = self[i](x)
  end
  return self[count](x)
end

---@param ... table
---@return table
function module.Sequential(...)
  local layers = arguments.read("nn.Sequential", { { "layers", arguments.list_of(arguments.callable) } }, ...).layers
  layers.forward = run_in_order
  return module.new(layers, "Sequential")
end

return module
