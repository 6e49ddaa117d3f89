-- Assertions on errors. The words are plain text, not patterns.
local errors = {}

-- `fn(...)` raises a string with the word, or with each of a list of words. Gives that string.
function errors.fails_with(words, fn, ...)
  words = type(words) == "table" and words or { words }
  local ran, message = pcall(fn, ...)
  assert(not ran, "expected an error with: " .. table.concat(words, ", "))
  if type(message) == "table" then message = message.message end -- a failed assertion, under busted
  for _, word in ipairs(words) do
    assert(message:find(word, 1, true), ("expected %q in: %s"):format(word, message))
  end
  return message
end

-- The same for a function that takes no arguments.
function errors.fails(fn, ...) return errors.fails_with({ ... }, fn) end

return errors
