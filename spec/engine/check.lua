local check = {}

--- `fn` raises a string with each of the words, and gives that string.
function check.fails(fn, ...)
  local ok, message = pcall(fn)
  assert(not ok, "expected an error")
  for _, word in ipairs { ... } do
    assert(message:find(word, 1, true), ("expected %q in: %s"):format(word, message))
  end
  return message
end

--- Runs Lua code in a fresh process with `mt` defined, and gives what it printed.
function check.in_new_process(code, environment)
  local path = os.tmpname()
  local file = assert(io.open(path, "w"))
  file:write(("package.cpath = %q\nlocal mt = require 'moontensor'\n%s"):format(package.cpath, code))
  file:close()
  local process = assert(io.popen(("%s %s %s 2>&1"):format(environment or "", check.interpreter(), path)))
  local output = process:read "a"
  local ok = process:close()
  os.remove(path)
  assert(ok, output)
  return output
end

function check.interpreter() return (os.getenv "MOONTENSOR_BUILD" or "build") .. "/moontensor" end

return check
