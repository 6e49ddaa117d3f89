-- Running the interpreter, and other programs, from specs.
local compat = require "spec.support.compat"
local dir = require "pl.dir"
local path = require "pl.path"

local run_on_windows = path.is_windows and require "spec.windows.run"

local process = {}

process.build = path.abspath(os.getenv "MOONTENSOR_BUILD" or "build")
process.interpreter = process.build .. (path.is_windows and "/moontensor.exe" or "/moontensor")

-- Our interpreter is Lua 5.4. Specs that run on another Lua start that one, which `arg` names, for their new processes.
local other_lua
if _VERSION ~= "Lua 5.4" then
  local place = -1
  while arg[place - 1] do
    place = place - 1
  end
  other_lua = arg[place]
end

local function quote(word) return "'" .. tostring(word):gsub("'", [['\'']]) .. "'" end

-- Gives the object a function `close` to pass to busted's `finally`. It may also be a to-be-closed variable.
local function closing(object, close)
  object.close = close
  return setmetatable(object, { __close = close })
end

function process.write_file(name, text)
  local file = assert(io.open(name, "wb"))
  assert(file:write(text))
  assert(file:close())
end

function process.read_file(name)
  local file = assert(io.open(name, "rb"))
  local text = file:read "*a"
  file:close()
  return text
end

-- A file with the text, at the result's `path`, until the result is closed.
function process.temporary_file(text)
  local name = os.tmpname()
  process.write_file(name, text or "")
  return closing({ path = name }, function() os.remove(name) end)
end

function process.new_folder()
  local folder = os.tmpname()
  assert(os.remove(folder) and path.mkdir(folder))
  return folder
end

-- Works in an empty directory until the result is closed, so that what gets written does not land among the sources.
function process.in_scratch_directory()
  local before, scratch = path.currentdir(), process.new_folder()
  assert(path.chdir(scratch))
  return closing({}, function() assert(path.chdir(before) and dir.rmtree(scratch)) end)
end

-- Runs the words of `command`, which may also have `input` and `env`. Gives {out =, err =, status =}.
function process.run(command)
  if run_on_windows then return run_on_windows(process, command) end
  local input, errors = process.temporary_file(command.input), process.temporary_file()
  local words = { "exec env -u LUA_INIT -u LUA_INIT_5_4 -u NO_COLOR" }
  for name, value in pairs(command.env or {}) do
    words[#words + 1] = quote(name .. "=" .. value)
  end
  for _, word in ipairs(command) do
    words[#words + 1] = quote(word)
  end
  -- The shell prints the status after the output, since Lua 5.1 does not report it on closing a pipe.
  local line = [[(%s <%s 2>%s); printf '\n%%d' $?]]
  local pipe = assert(io.popen(line:format(table.concat(words, " "), quote(input.path), quote(errors.path))))
  local out, status = pipe:read("*a"):match "^(.*)\n(%d+)$"
  pipe:close()
  local err = process.read_file(errors.path)
  input.close()
  errors.close()
  return { out = out, err = err, status = tonumber(status) }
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

local function lua_command(code, env, interpreter)
  local prelude = "mt = require 'moontensor'; "
  if other_lua then
    local warnings = "mt.on_warning(function(message) io.stderr:write(message, '\\n') end); "
    prelude = ("package.cpath = %q; "):format(package.cpath) .. prelude .. warnings
  end
  return { interpreter or other_lua or process.interpreter, "-e", prelude .. code, env = env }
end

-- Runs Lua with those plug-ins, which stay for the life of a process, in the specs' own Lua unless another is given.
-- `try(f, ...)` prints f's error.
function process.lua(plugins, source, interpreter)
  local prelude = "function try(...) print((select(2, pcall(...)))) end "
  local env = { MOONTENSOR_PLUGINS = plugins }
  return process.output(lua_command(prelude .. source, env, interpreter))
end

function process.remove(folder)
  if path.is_windows then return assert(dir.rmtree(folder)) end
  process.output { "rm", "-r", folder }
end

-- Runs Lua code in a fresh process of the specs' own Lua, with `mt` defined, and gives what it printed.
function process.in_new_process(code, env)
  local result = process.run(lua_command(code, env))
  assert(result.status == 0, result.err)
  return result.out
end

-- The most memory that an expression holds at once, on one thread of a new process, beyond what `setup` left.
function process.bytes_needed(setup, expression)
  local output = process.in_new_process(([[
    mt.set_num_threads(1)
    %s
    local ballast = mt.empty({ mt.memory().peak - mt.memory().used }, "uint8")
    local before = mt.memory().used
    local _ = %s
    print(mt.memory().peak - before)]]):format(setup, expression))
  return assert(tonumber(output), output)
end

-- Runs a file as the interpreter would, with `mt` defined, in the specs' own Lua. Gives what `process.run` does.
function process.script(file)
  if not other_lua then return process.moontensor { file } end
  local command = lua_command ""
  command[#command + 1] = file
  return process.run(command)
end

-- Runs the interpreter on a pseudo-terminal. `steps` are those of spec/cli/drive_terminal.c, and may also have
-- `arguments`, `columns` and `env`. Gives all that it showed, and its exit status.
function process.on_terminal(steps)
  local command = { process.build .. "/spec/c/drive_terminal", steps.columns or 80, compat.unpack(steps) }
  command.env = { TERM = "xterm", NO_COLOR = "1", MOONTENSOR_HISTORY = "", EDITRC = "/dev/null" }
  for name, value in pairs(steps.env or {}) do
    command.env[name] = value
  end
  for _, word in ipairs { "--", process.interpreter, compat.unpack(steps.arguments or {}) } do
    command[#command + 1] = word
  end
  local result = process.run(command)
  assert(result.status ~= 124 and result.status ~= 125, "the terminal showed:\n" .. result.out .. result.err)
  return (result.out:gsub("\r\n", "\n")), result.status
end

return process
