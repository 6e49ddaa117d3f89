local process = require "spec.support.process"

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
function check.in_new_process(code, env)
  local result = process.moontensor { "-e", code, env = env }
  assert(result.status == 0, result.err)
  return result.out
end

return check
