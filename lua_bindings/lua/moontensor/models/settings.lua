-- The values of one of a model's JSON files, which are checked as they are read. An error here has no position:
-- models.load adds its own name, the folder's and the caller's position.
local compat = require "moontensor.compat"

local MAX_SIZE = 2 ^ 31 - 1

---@class moontensor.models.Settings
---@field file string
---@field values table
local Settings = {}
Settings.__index = Settings

---@param file string what errors call it
---@param values table
---@return moontensor.models.Settings
function Settings.new(file, values) return setmetatable({ file = file, values = values }, Settings) end

---A value from a file, made short and printable for a message.
---@param value any
---@return string
local function show(value)
  if type(value) == "table" then return "a list or an object" end
  if type(value) ~= "string" then return tostring(value) end
  return '"' .. value:sub(1, 100):gsub("[^ -~]", "?") .. '"'
end

---Raises, since the setting has a value whose arithmetic we lack.
---@param key any
function Settings:refuse(key)
  local value = self.values[key]
  local shown = type(value) == "table" and "" or " = " .. show(value)
  error(("%s: %s%s is not supported"):format(self.file, key, shown), 0)
end

---Refuses the setting unless it is absent, null or `supported`.
---@param key string
---@param supported any
function Settings:expect(key, supported)
  if self.values[key] ~= nil and self.values[key] ~= supported then self:refuse(key) end
end

---@param key any
---@param default any without one, the setting must be there
---@param wanted string
---@param accepts fun(value: any): any
---@return any
function Settings:get(key, default, wanted, accepts)
  local value = self.values[key]
  if value == nil and default ~= nil then return default end
  if value == nil then error(("%s has no %s"):format(self.file, key), 0) end
  if not accepts(value) then error(("%s: %s must be %s, not %s"):format(self.file, key, wanted, show(value)), 0) end
  return value
end

---@param key any
---@param default integer?
---@param least integer? 1 by default
---@return integer
function Settings:size(key, default, least)
  least = least or 1
  local function accepts(value) return compat.to_integer(value) and value >= least and value <= MAX_SIZE end
  return compat.to_integer(self:get(key, default, "a whole number from " .. least, accepts)) --[[@as integer]]
end

---A size that divides another.
---@param key string
---@param whole integer
---@param default integer?
---@return integer
function Settings:divisor(key, whole, default)
  local size = self:size(key, default)
  if whole % size ~= 0 then error(("%s: %s must divide %d, but it is %d"):format(self.file, key, whole, size), 0) end
  return size
end

---@param key string
---@param default number?
---@return number
function Settings:positive(key, default)
  return self:get(key, default, "a positive number", function(value) return type(value) == "number" and value > 0 end)
end

---@param key string
---@param default boolean
---@return boolean
function Settings:flag(key, default)
  return self:get(key, default, "true or false", function(value) return type(value) == "boolean" end)
end

---@param key any
---@param default string?
---@return string
function Settings:text(key, default)
  return self:get(key, default, "a string", function(value) return type(value) == "string" end)
end

---What `choices` has under the setting's text.
---@generic T
---@param key any
---@param choices table<string, T>
---@param default string?
---@return T
function Settings:choice(key, choices, default) return choices[self:text(key, default)] or self:refuse(key) end

---The settings in an object or a list. There are none if it is absent.
---@param key any
---@return moontensor.models.Settings
function Settings:part(key)
  local values = self:get(key, {}, "a list or an object", function(value) return type(value) == "table" end)
  return Settings.new(self.file .. ": " .. key, values)
end

---The same for a setting that may be one value in the place of a list.
---@param key string
---@return moontensor.models.Settings
function Settings:list(key)
  if type(self.values[key]) == "table" then return self:part(key) end
  return Settings.new(self.file .. ": " .. key, { self.values[key] })
end

return Settings
