-- The names that could stand at a place in the REPL: to complete one, or to mend one that is misspelt.
local catalog = require "moontensor.manual.catalog"
local compat = require "moontensor.compat"
local mt = require "moontensor"
local place = require "moontensor.repl.place"
local text = require "moontensor.text"

local names = {}

local KEYWORDS = text.words [[and break do else elseif end false for function goto if in local nil not or repeat return
  then true until while]]
local INDENT = "  "
local MAX_LISTED = 400

---@param set table<string, any>
---@return string[]
local function sorted_names(set)
  local list = {}
  for name in next, set do
    if type(name) == "string" and name:find "^[%a_][%w_]*$" and not name:find "^__" then list[#list + 1] = name end
  end
  table.sort(list)
  return list
end

---@param scope moontensor.Scope
---@return string[]
local function variables(scope)
  local set = {}
  for _, source in ipairs { scope.globals, scope.locals } do
    for name in next, source do
      set[name] = true
    end
  end
  return sorted_names(set)
end

---What may follow a value and a "." or a ":".
---@param value any
---@param separator string
---@return string[]
local function members(value, separator)
  if mt.is_tensor(value) then return sorted_names(catalog.tensor_members(separator)) end
  local set, seen = {}, {}
  while value ~= nil and value == value and not seen[value] do
    seen[value] = true
    for name, member in next, type(value) == "table" and value or {} do
      if separator == "." or type(member) == "function" then set[name] = true end
    end
    value = rawget(debug.getmetatable(value) or {}, "__index")
  end
  return sorted_names(set)
end

---The names that may follow the code. It calls nothing, so the result of a call is taken to be a tensor.
---@param scope moontensor.Scope
---@param code string
---@return string[] candidates
---@return any owner
local function candidates_after(scope, code)
  local separator = not code:find "%.%.$" and code:match "[.:]$"
  if not separator then return variables(scope) end
  local before, path = code:match "^(.-)([%w_.]*).$"
  path = path:gsub("^.*%.%.", "")
  if before:find "[%])}]$" and not path:find "^[%a_]" then return sorted_names(catalog.tensor_members(separator)) end
  local ok, owner = pcall(function()
    local value = scope:get(path:match "^[^.]*")
    for key in path:gmatch "%.([^.]*)" do
      value = value[key]
    end
    return value
  end)
  if not ok then return {} end
  return members(owner, separator), owner
end

---@param list string[] not empty
---@return string
local function common_start(list)
  local start = list[1]
  for _, name in ipairs(list) do
    while name:sub(1, #start) ~= start do
      start = start:sub(1, -2)
    end
  end
  return start
end

---@param list string[]
---@param word string
---@return string[]
local function starting_with(list, word)
  local matches = {}
  for _, name in ipairs(list) do
    if name:sub(1, #word) == word then matches[#matches + 1] = name end
  end
  return matches
end

---@param scope moontensor.Scope
---@param line string
---@param paths fun(start: string): string
---@return string[]? matches nil where Tab is only white space
---@return string word their start, with which the line ends
local function completions(scope, line, paths)
  local code, quoted = place.without_strings(line)
  if quoted then
    local words = code:find "%f[%w_]help%s*%(?%s*$" and catalog.names() or place.words(code)
    if words then return starting_with(words, quoted), quoted end
    words = {}
    for path in paths(quoted):gmatch "[^\n]+" do
      words[#words + 1] = path
    end
    return words, quoted
  end
  local word = code:match "[%w_]*$"
  code = code:sub(1, #code - #word)
  local options = starting_with(place.options(code), word)
  if #options > 0 then return options, word end
  -- Pasted code may be laid out with tabs.
  if not line:find "[%w_.:]$" then return nil, word end
  local candidates = candidates_after(scope, code)
  if not code:find "[.:]$" then compat.extend(candidates, KEYWORDS) end
  return starting_with(candidates, word), word
end

---What Tab does.
---@param scope moontensor.Scope
---@param line string up to the cursor
---@param width integer
---@param paths fun(start: string): string the editor's
---@return string? insertion
---@return string? listing
function names.complete(scope, line, width, paths)
  local matches, word = completions(scope, line, paths)
  if not matches then return INDENT end
  if #matches == 0 then return nil end
  local insertion = common_start(matches):sub(#word + 1)
  if insertion ~= "" or #matches == 1 then return insertion end
  table.sort(matches)
  return nil, #matches > MAX_LISTED and #matches .. " names" or text.columns(matches, width)
end

---What was probably meant, if the error is about a name that stands for nothing.
---@param scope moontensor.Scope
---@param message string
---@param source string the entry that raised it
---@return string?
function names.suggest(scope, message, source)
  for name, method in source:gmatch "([%a_][%w_]*)%.([%w_]+)%s*[({]" do
    local forgot_colon = mt.is_tensor(scope:get(name)) and catalog.tensor_members(":")[method]
    if forgot_colon and message:find(" " .. method .. ":", 1, true) then return name .. ":" .. method end
  end

  local kind, word = message:match "attempt to .- a nil value %((%a+) '([%w_]+)'%)"
  if kind == "global" then
    local known, nearest = catalog.find(word), text.nearest(word, variables(scope))
    known = known or not nearest and catalog.equivalent(word) or nil
    return known and catalog.spelling(known) or nearest
  end
  if kind ~= "field" and kind ~= "method" then return nil end

  local at = source:find("[.:]" .. word .. "%f[^%w_]")
  if not at then return nil end
  local code = source:sub(1, at)
  local candidates, owner = candidates_after(scope, code)
  local ours = owner == mt
  for _, part in next, mt do
    ours = ours or type(part) == "table" and rawequal(part, owner)
  end
  local known = ours and catalog.equivalent(word)
  if known then return catalog.spelling(known) end
  local nearest = text.nearest(word, candidates)
  if nearest then return code:match "[%w_.]*.$" .. nearest end
  known = ours and catalog.nearest(word)
  return known and catalog.spelling(known) or nil
end

return names
