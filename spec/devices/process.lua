-- The specs of plug-ins need a process each, since a plug-in is loaded for good.
local support = require "spec.support.process"

local process = { build = support.build }

--- Gives all that a command printed, warnings first, and raises if it failed.
function process.output(command)
  local result = support.run(command)
  assert(result.status == 0, result.err .. result.out)
  return ((result.err .. result.out):gsub("\n$", ""))
end

--- Runs Lua with those plug-ins, in the interpreter unless another is given. `try(f, ...)` prints f's error.
function process.lua(plugins, source, interpreter)
  local prelude = "mt = require 'moontensor'; function try(...) print((select(2, pcall(...)))) end "
  local env = { MOONTENSOR_PLUGINS = plugins }
  return process.output { interpreter or support.interpreter, "-e", prelude .. source, env = env }
end

function process.new_folder() return process.output { "mktemp", "-d" } end
function process.remove(folder) process.output { "rm", "-r", folder } end

return process
