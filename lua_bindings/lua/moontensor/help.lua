-- help(), help(mt.det), help "det" and help "linalg". The REPL has it as a global.
local catalog = require "moontensor.manual.catalog"
local compat = require "moontensor.compat"
local mt = require "moontensor"
local synopsis = require "moontensor.manual.synopsis"
local text = require "moontensor.text"

local MAX_WIDTH = 100

local INTRODUCTION = [[
Indices and axes count from 1. `*` is elementwise; the matrix product is `a:matmul(b)`. Optional arguments may be named
in a last table, and those shown in braces must be. `help(mt.det)` or `help "det"` describes a function, and
`help "linalg"` sums up a family.]]

---@class moontensor.Page
---@field width integer
---@field paint moontensor.Paint
---@field [integer] string
local Page = {}
Page.__index = Page

---@param s string
function Page:add(s) self[#self + 1] = s end

---@param prose string
---@param indent string
function Page:add_prose(prose, indent)
  for paragraph in (prose .. "\n\n"):gmatch "(%S.-)\n%s*\n" do
    local filled = text.fill(text.words(paragraph), self.width, indent)
    local plain = self.paint("cyan", "") == ""
    self:add(plain and filled or filled:gsub("`([^`]*)`", function(code) return self.paint("cyan", code) end))
  end
end

---@param entry moontensor.Entry
function Page:add_entry(entry)
  self:add(self.paint("bold", text.fill(synopsis.call(entry), self.width, "    "):sub(5)))
  self:add_prose(table.concat({ entry.text, compat.unpack(synopsis.choices(entry)) }, " "), "  ")
  if entry.empty then self:add_prose("0-size and 0-D: " .. entry.empty, "  ") end
  local forms = synopsis.other_forms(entry)
  if #forms > 0 then self:add_prose("Also `" .. table.concat(forms, "`, `") .. "`.", "  ") end
  local example = synopsis.example(entry)
  if example then
    self:add(
      ("    " .. example:gsub("\n", "\n    "):gsub("%-%->[^\n]*", function(s) return self.paint("faint", s) end))
    )
  end
end

---@param family moontensor.Family
function Page:add_family(family)
  self:add(self.paint("bold", family.title))
  if family.text then self:add_prose(family.text, "") end
  local lines, margin = {}, 0
  for _, entry in ipairs(family.entries) do
    margin = math.max(margin, #entry.name + 4)
  end
  for i, entry in ipairs(family.entries) do
    local summary = text.fill(text.words(entry.text:match "^(.-%.)%s" or entry.text), self.width, (" "):rep(margin))
    lines[i] = "  " .. self.paint("cyan", entry.name) .. summary:sub(#entry.name + 3)
  end
  self:add(table.concat(lines, "\n"))
end

function Page:add_overview()
  for _, family in ipairs(catalog.families()) do
    local names = {}
    for i, entry in ipairs(family.entries) do
      names[i] = entry.name:gsub("^Tensor", "x")
    end
    local heading = self.paint("bold", family.title) .. self.paint("faint", ('  help "%s"'):format(family.key))
    self:add(heading .. "\n" .. text.fill(names, self.width, "  "))
  end
  self:add_prose(INTRODUCTION, "")
end

---@param topic string
function Page:add_topic(topic)
  local entry, found = catalog.find(topic), false
  for _, family in ipairs(catalog.families()) do
    -- mt.nn has several families, from "nn_activations" on.
    if family.key == topic or family.key:match "^(.-)_" == topic then
      self:add_family(family)
      found = true
    end
  end
  if entry then self:add_entry(entry) end
  if entry or found then return end
  local nearest = catalog.nearest(topic)
  local advice = nearest and ('Did you mean "%s"?'):format(nearest.name) or "help() lists what there is."
  self:add(('There is no help for "%s". %s'):format(topic, advice))
end

---@param value any
---@return string?
local function name_of(value)
  if mt.is_tensor(value) then return "members" end
  for name, part in pairs(mt) do
    if type(part) == "table" and rawequal(part, value) then return name end
  end
  return catalog.name_of(value)
end

---@param ... any nothing, a name, or the thing itself
local function help(...)
  local topic, file = ..., io.output()
  local page = setmetatable({ width = math.min(text.width(file), MAX_WIDTH), paint = text.painter(file) }, Page)
  if select("#", ...) == 0 or topic == mt or topic == help then
    page:add_overview()
  else
    local name = type(topic) == "string" and topic or topic ~= nil and name_of(topic)
    if name then
      page:add_topic(name)
    else
      page:add(("There is no help for this %s value. Try a name in quotes, or help()."):format(type(topic)))
    end
  end
  file:write(table.concat(page, "\n\n"), "\n")
end

return help
