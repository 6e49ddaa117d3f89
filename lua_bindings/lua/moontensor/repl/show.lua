-- The text of the REPL's results. Tables show their contents, since shapes and lists of tensors are tables.
local catalog = require "moontensor.manual.catalog"
local compat = require "moontensor.compat"
local mt = require "moontensor"
local synopsis = require "moontensor.manual.synopsis"
local text = require "moontensor.text"

local MAX_ENTRIES = 100
local MAX_DEPTH = 4

---@param t table
---@param count integer the length of its list part
---@return any[]
local function other_keys(t, count)
  local keys = {}
  for key in next, t do
    if not compat.to_integer(key) or key < 1 or key > count then keys[#keys + 1] = key end
  end
  table.sort(keys, function(a, b)
    if type(a) ~= type(b) then return type(a) < type(b) end
    if type(a) == "number" then return a < b end
    return tostring(a) < tostring(b)
  end)
  return keys
end

---@param value any
---@param width integer
---@param ancestors table<table, boolean>
---@param depth integer
---@return string
local function describe(value, width, ancestors, depth)
  if type(value) == "string" and depth > 0 then return (("%q"):format(value):gsub("\\\n", "\\n")) end
  local metatable = debug.getmetatable(value)
  if type(value) ~= "table" or metatable and rawget(metatable, "__tostring") then return tostring(value) end
  if ancestors[value] or depth == MAX_DEPTH then return "{...}" end

  ancestors[value] = true
  local function inner(v) return describe(v, width - 2, ancestors, depth + 1) end
  local count = compat.rawlen(value)
  local keys = other_keys(value, count)
  local entries = {}
  for i = 1, math.min(count + #keys, MAX_ENTRIES) do
    if i <= count then
      entries[i] = inner(rawget(value, i))
    else
      local key = keys[i - count]
      local label = type(key) == "string" and key:match "^[%a_][%w_]*$" or "[" .. inner(key) .. "]"
      entries[i] = label .. " = " .. inner(rawget(value, key))
    end
  end
  if count + #keys > MAX_ENTRIES then entries[#entries + 1] = ("... %d more"):format(count + #keys - MAX_ENTRIES) end
  ancestors[value] = nil

  local line = table.concat(entries, ", ")
  if not line:find "\n" and text.length(line) + 2 <= width then return "{" .. line .. "}" end
  for i, entry in ipairs(entries) do
    entries[i] = entry .. ","
  end
  local simple = #keys == 0 and not line:find "[\n{]"
  local body = simple and text.fill(entries, width - 2, "") or table.concat(entries, "\n")
  return "{\n  " .. body:gsub("\n([^\n])", "\n  %1") .. "\n}"
end

---@param value any
---@param width integer
---@return string? call nil unless the value is one of our functions
local function signature(value, width)
  local name = type(value) == "function" and catalog.name_of(value)
  local entry = name and catalog.find(name)
  return entry and text.fill(synopsis.call(entry), width, "    "):sub(5) or nil
end

---@param results { n: integer, [integer]: any }
---@param width integer
---@param paint moontensor.Paint
---@return string
return function(results, width, paint)
  local texts, separator = {}, "\t"
  for i = 1, results.n do
    texts[i] = signature(results[i], width) or describe(results[i], width, {}, 0)
    if mt.is_tensor(results[i]) then
      texts[i] = texts[i]:gsub("^tensor %b{} [^ \n]+ [^ \n]+", function(heading) return paint("faint", heading) end)
    end
    if mt.is_tensor(results[i]) or texts[i]:find "\n" then separator = "\n" end
  end
  return table.concat(texts, separator)
end
