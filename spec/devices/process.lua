-- Runs programs for the specs of plug-ins, which are loaded for good and so need a process each.
local process = {}

process.build = os.getenv "MOONTENSOR_BUILD" or "build"

function process.quoted(text) return "'" .. text:gsub("'", "'\\''") .. "'" end

--- Gives all that a shell command printed, and raises if it failed.
function process.shell(command)
  local pipe = assert(io.popen(("(%s) 2>&1 </dev/null"):format(command)))
  local output = pipe:read "a"
  assert(pipe:close(), output)
  return (output:gsub("\n$", ""))
end

--- Runs Lua in the interpreter with those plug-ins, and gives what it printed. `try(f, ...)` prints f's error.
function process.lua(plugins, source, interpreter)
  local prelude = "warn '@on'; function try(...) print((select(2, pcall(...)))) end "
  return process.shell(
    ("MOONTENSOR_PLUGINS=%s %s -e %s"):format(
      process.quoted(plugins),
      interpreter or process.quoted(process.build .. "/moontensor"),
      process.quoted(prelude .. source)
    )
  )
end

function process.new_folder() return process.shell "mktemp -d" end
function process.remove(folder) process.shell("rm -r " .. process.quoted(folder)) end

return process
