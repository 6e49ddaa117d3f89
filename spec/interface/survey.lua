-- All that users may rely on, one fact to a line, read from the build and the public headers.
-- Run as a script, it adds to spec/interface/public.txt what that lacks. It never takes a line away.
require "moontensor"
local catalog = require "moontensor.manual.catalog"
local dir = require "pl.dir"
local process = require "spec.support.process"

local survey = { LIST = "spec/interface/public.txt" }

-- A parameter has a line of its own, so that a function can gain one without losing a line.
local function add_lua(add)
  for _, family in ipairs(catalog.families()) do
    for _, entry in ipairs(family.entries) do
      for _, name in ipairs(entry.names) do
        add("lua %s %s", name, entry.kind)
        if entry.method and catalog.is_method(name) then add("lua %s method", name) end
        if entry.in_place then add("lua %s in place", name) end
      end
      for position, parameter in ipairs(entry.parameters or {}) do
        local default = parameter.default and " = " .. parameter.default or parameter.optional and "?" or ""
        add("lua %s %s: %s%s", entry.name, parameter.named_only and "option" or position, parameter.name, default)
      end
    end
  end
end

local function squeezed(text) return (text:gsub("%s+", " "):gsub("^ ", ""):gsub(" $", "")) end

local function add_header(add, text)
  text = text:gsub("/%*.-%*/", "")
  for name, value in text:gmatch "#define (MT_[%w_]+) ([^\n]+)" do
    if name ~= "MT_VERSION" and name ~= "MT_EXPORT" then add("c #define %s %s", name, squeezed(value)) end
  end
  text = text:gsub("#[^\n]*", "")
  for pattern in ("MT_EXPORT ([^;]+);,static inline ([^{]+){,(typedef [^;{]+);"):gmatch "[^,]+" do
    for declaration in text:gmatch(pattern) do
      add("c %s", squeezed(declaration))
    end
  end
  for kind, name, body in text:gmatch "(%l+) (mt_[%w_]+) (%b{})" do
    local position = 0
    for member in body:sub(2, -2):gmatch(kind == "enum" and "%s*([^,]*[^,%s])" or "([^;]+);") do
      position = position + 1
      add("c %s %s %d: %s", kind, name, position, squeezed(member))
    end
  end
end

local function add_settings(add)
  for line in process.moontensor({ "--help" }).out:gmatch "\n  (%-.-)  " do
    add("flag %s", line)
  end
  for _, folder in ipairs { "engine", "kernels", "lua_bindings", "system", "tokenizer" } do
    for _, file in ipairs(dir.getallfiles(folder)) do
      for call, name in process.read_file(file):gmatch '([%l_]+)%("(MOONTENSOR_[%u_]+)"' do
        if call:find "getenv$" or call == "system_trusted_variable" then add("variable %s", name) end
      end
    end
  end
end

local CMAKE_FILES =
  { "CMakeLists.txt", "cmake/find_libraries.cmake", "kernels/cpu/CMakeLists.txt", "system/CMakeLists.txt" }
local CMAKE_OPTIONS = {
  "\noption%(MOONTENSOR_([%u_]+)",
  "\nset%(MOONTENSOR_([%u_]+) [^\n]* CACHE ",
  "\nfind_outside_library%(([%u%d]+)",
}

local function add_cmake_options(add)
  for _, file in ipairs(CMAKE_FILES) do
    for _, pattern in ipairs(CMAKE_OPTIONS) do
      for name in process.read_file(file):gmatch(pattern) do
        add("cmake MOONTENSOR_%s", name)
      end
    end
  end
end

-- The facts, as a set.
function survey.present()
  local facts = {}
  local function add(format, ...) facts[format:format(...)] = true end
  add_lua(add)
  for _, header in ipairs(dir.getallfiles("engine/include", "*.h")) do
    add_header(add, process.read_file(header))
  end
  add_settings(add)
  add_cmake_options(add)
  return facts
end

function survey.listed()
  local facts = {}
  for line in io.lines(survey.LIST) do
    facts[line] = true
  end
  return facts
end

-- The sorted facts of `these` that `those` lacks.
function survey.only_in(these, those)
  local lines = {}
  for fact in pairs(these) do
    lines[#lines + 1] = not those[fact] and fact or nil
  end
  table.sort(lines)
  return lines
end

if ... ~= "spec.interface.survey" then
  local facts = survey.listed()
  for fact in pairs(survey.present()) do
    facts[fact] = true
  end
  process.write_file(survey.LIST, table.concat(survey.only_in(facts, {}), "\n") .. "\n")
end

return survey
