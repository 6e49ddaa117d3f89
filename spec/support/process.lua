-- Running the interpreter, and other programs, from specs.
local dir = require "pl.dir"
local path = require "pl.path"

local process = {}

process.build = path.abspath(os.getenv "MOONTENSOR_BUILD" or "build")
process.interpreter = process.build .. "/moontensor"

local function quote(word) return "'" .. tostring(word):gsub("'", [['\'']]) .. "'" end

-- A file with the text, which is removed when its variable closes.
function process.temporary_file(text)
  local name = os.tmpname()
  local file <close> = assert(io.open(name, "wb"))
  assert(file:write(text or ""))
  return setmetatable({ path = name }, { __close = function() os.remove(name) end })
end

-- Works in an empty directory until the result closes, so that what gets written does not land among the sources.
function process.in_scratch_directory()
  local before, scratch = path.currentdir(), os.tmpname()
  assert(os.remove(scratch) and path.mkdir(scratch) and path.chdir(scratch))
  return setmetatable({}, { __close = function() assert(path.chdir(before) and dir.rmtree(scratch)) end })
end

function process.read_file(name)
  local file <close> = assert(io.open(name, "rb"))
  return file:read "a"
end

-- Runs the words of `command`, which may also have `input` and `env`. Gives {out =, err =, status =}.
function process.run(command)
  local input <close> = process.temporary_file(command.input)
  local errors <close> = process.temporary_file()
  local words = { "exec env -u LUA_INIT -u LUA_INIT_5_4 -u NO_COLOR" }
  for name, value in pairs(command.env or {}) do
    words[#words + 1] = quote(name .. "=" .. value)
  end
  for _, word in ipairs(command) do
    words[#words + 1] = quote(word)
  end
  local pipe = assert(io.popen(("%s <%s 2>%s"):format(table.concat(words, " "), quote(input.path), quote(errors.path))))
  local out = pipe:read "a"
  local _, how, code = pipe:close()
  return { out = out, err = process.read_file(errors.path), status = how == "exit" and code or 128 + code }
end

-- The same for the interpreter with these arguments.
function process.moontensor(command)
  table.insert(command, 1, process.interpreter)
  return process.run(command)
end

-- Gives all that a command printed, warnings first, and raises if it failed.
function process.output(command)
  local result = process.run(command)
  assert(result.status == 0, result.err .. result.out)
  return ((result.err .. result.out):gsub("\n$", ""))
end

-- Runs Lua with those plug-ins, which stay for the life of a process, in the interpreter unless another is given.
-- `try(f, ...)` prints f's error.
function process.lua(plugins, source, interpreter)
  local prelude = "mt = require 'moontensor'; function try(...) print((select(2, pcall(...)))) end "
  local env = { MOONTENSOR_PLUGINS = plugins }
  return process.output { interpreter or process.interpreter, "-e", prelude .. source, env = env }
end

function process.new_folder() return process.output { "mktemp", "-d" } end
function process.remove(folder) process.output { "rm", "-r", folder } end

-- Runs Lua code in a fresh process with `mt` defined, and gives what it printed.
function process.in_new_process(code, env)
  local result = process.moontensor { "-e", code, env = env }
  assert(result.status == 0, result.err)
  return result.out
end

-- Runs the interpreter on a pseudo-terminal. `steps` are those of spec/cli/drive_terminal.c, and may also have
-- `arguments`, `columns` and `env`. Gives all that it showed, and its exit status.
function process.on_terminal(steps)
  local command = { process.build .. "/spec/c/drive_terminal", steps.columns or 80, table.unpack(steps) }
  command.env = { TERM = "xterm", NO_COLOR = "1", MOONTENSOR_HISTORY = "", EDITRC = "/dev/null" }
  for name, value in pairs(steps.env or {}) do
    command.env[name] = value
  end
  for _, word in ipairs { "--", process.interpreter, table.unpack(steps.arguments or {}) } do
    command[#command + 1] = word
  end
  local result = process.run(command)
  assert(result.status ~= 124 and result.status ~= 125, "the terminal showed:\n" .. result.out .. result.err)
  return (result.out:gsub("\r\n", "\n")), result.status
end

return process
