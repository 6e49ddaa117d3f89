-- The files of the manual that are generated, by path: the reference, the end of the translations, and the
-- summary of the benchmark.
local catalog = require "moontensor.manual.catalog"
local compat = require "moontensor.compat"
local internal = require "moontensor.internal"
local synopsis = require "moontensor.manual.synopsis"
local text = require "moontensor.text"

local WIDTH = 120
local NOTICE = "<!-- scripts/reference writes this page from lua_bindings/lua/moontensor/reference. -->"

local INTRODUCTION = [[
This reference describes every function, with an example. At the prompt, `help "det"` shows the same text.

In a signature, `?` marks an optional parameter that has no default. Any optional parameter can be given by name, in
a table at the end of the call, and those in braces must be: `mt.sum(x, { keepdims = true })`.
You can pass a number or a plain table wherever a tensor is expected. Indices and axes count from 1, or from -1 at the
end. A note headed "0-size and 0-D" says what a function does with tensors that have no elements or no dimensions.]]

---@param prose string
---@return string
local function filled(prose)
  local paragraphs = {}
  for paragraph in (prose .. "\n\n"):gmatch "(%S.-)\n%s*\n" do
    -- A line that began with one of these would begin a list, a quotation or a heading.
    paragraphs[#paragraphs + 1] =
      text.fill(text.words(paragraph), WIDTH, ""):gsub("\n([-+*>#]) ", " %1\n"):gsub("\n(%d+%.) ", " %1\n")
  end
  return table.concat(paragraphs, "\n\n")
end

---@param entry moontensor.Entry
---@return string
local function entry_text(entry)
  local parts = {
    "## " .. entry.name,
    "```text\n" .. text.fill(synopsis.call(entry), WIDTH, "    "):sub(5) .. "\n```",
    filled(table.concat({ entry.text, compat.unpack(synopsis.choices(entry)) }, " ")),
  }
  if entry.empty then parts[#parts + 1] = filled("**0-size and 0-D:** " .. entry.empty) end
  local forms = synopsis.other_forms(entry)
  if #forms > 0 then parts[#parts + 1] = filled("Also `" .. table.concat(forms, "`, `") .. "`.") end
  if entry.example then parts[#parts + 1] = "```lua\n" .. synopsis.example(entry) .. "\n```" end
  return table.concat(parts, "\n\n")
end

local TRANSLATIONS = "docs/translations.md"
local TRANSLATIONS_NOTICE =
  "<!-- scripts/reference writes the rest of this page from lua_bindings/foreign_names.def. -->"

---@return string page as it is down to its notice, and then the tables of other libraries' names
local function translations_page()
  local file = assert(io.open(TRANSLATIONS))
  local page = file:read "*a"
  file:close()
  local functions, options = { "| Their functions | Ours |", "|---|---|" }, { "| Their options | Ours |", "|---|---|" }
  for _, line in ipairs(internal.translations()) do
    local rows = line.is_option and options or functions
    local ours = line.is_option and line.ours
      or catalog.spelling((assert(catalog.find(line.ours), line.ours)), line.ours)
    rows[#rows + 1] = ("| `%s` | `%s` |"):format(line.theirs:gsub(" ", "`, `"), ours)
  end
  local _, last = page:find(TRANSLATIONS_NOTICE, 1, true)
  return ("%s\n\n%s\n\n%s\n"):format(page:sub(1, last), table.concat(functions, "\n"), table.concat(options, "\n"))
end

local pages, index = {}, { NOTICE, "# Reference", INTRODUCTION }
for _, family in ipairs(catalog.families()) do
  local page, links = { NOTICE, "# " .. family.title, family.text and filled(family.text) }, {}
  for i, entry in ipairs(family.entries) do
    page[#page + 1] = entry_text(entry)
    links[i] = ("[`%s`](%s.md#%s)"):format(entry.name, family.key, entry.name:lower():gsub("[.:]", ""))
  end
  pages["docs/reference/" .. family.key .. ".md"] = table.concat(page, "\n\n") .. "\n"
  index[#index + 1] = ("## [%s](%s.md)\n\n%s"):format(family.title, family.key, text.fill(links, WIDTH, ""))
end
pages["docs/reference/README.md"] = table.concat(index, "\n\n") .. "\n"
pages[TRANSLATIONS] = translations_page()
for path, contents in pairs(require "scripts.manual.speed_summary") do
  pages[path] = contents
end
return pages
