-- How an entry is called, in the words that help() and the manual's pages share.
local catalog = require "moontensor.manual.catalog"

local synopsis = {}

---@param parameter moontensor.Parameter
---@return string
local function parameter_text(parameter)
  local default, type = parameter.default, parameter.type
  if not default then return parameter.name .. (parameter.optional and "?" or "") end
  local is_word = default:find "^%a" and type ~= "bool" and default ~= "inf"
  return parameter.name .. " = " .. (is_word and '"' .. default .. '"' or default == "inf" and "math.huge" or default)
end

---The call, in pieces between which a line may break.
---@param entry moontensor.Entry
---@return string[]
function synopsis.call(entry)
  local spelling = catalog.spelling(entry)
  local returns = entry.returns ~= "" and entry.returns or nil
  if entry.kind == "field" or entry.kind == "constant" then return { spelling .. ":", returns } end

  local pieces, first_named = {}, nil
  for i, parameter in ipairs(entry.parameters or {}) do
    first_named = first_named or parameter.named_only and i
    pieces[i] = (i == first_named and "{" or "") .. parameter_text(parameter) .. (i < #entry.parameters and "," or "")
  end
  pieces[1] = spelling .. "(" .. (pieces[1] or "")
  pieces[#pieces] = pieces[#pieces] .. (first_named and "})" or ")")
  pieces[#pieces + 1] = returns and "-> " .. returns
  return pieces
end

---The other ways to write it.
---@param entry moontensor.Entry
---@return string[]
function synopsis.other_forms(entry)
  local forms, seen = {}, {}
  for i = 2, #entry.names do
    forms[#forms + 1] = catalog.spelling(entry, entry.names[i])
  end
  for _, name in ipairs(entry.names) do
    local method = "x:" .. name:match "[^.]*$"
    if entry.method and catalog.is_method(name) and name ~= "repeat" and not seen[method] then
      seen[method], forms[#forms + 1] = true, method
      if entry.in_place then forms[#forms + 1] = method .. "_" end
    end
  end
  return forms
end

---For each parameter that takes one of a few words, a sentence that lists them.
---@param entry moontensor.Entry
---@return string[]
function synopsis.choices(entry)
  local sentences = {}
  for _, parameter in ipairs(entry.parameters or {}) do
    if parameter.type:find "|" and not parameter.type:find "%u" then
      local words = parameter.type:gsub("[^|]+", '`"%0"`'):gsub("|([^|]*)$", " or %1"):gsub("|", ", ")
      sentences[#sentences + 1] = ("`%s` is %s."):format(parameter.name, words)
    end
  end
  return sentences
end

---The example without its common indentation.
---@param entry moontensor.Entry
---@return string?
function synopsis.example(entry)
  if not entry.example then return nil end
  local example = entry.example:gsub("%s+$", "")
  return (("\n" .. example):gsub("\n" .. example:match "^ *", "\n"):sub(2))
end

return synopsis
