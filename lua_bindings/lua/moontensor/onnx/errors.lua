-- Errors gather their context on the way out: the node, the file, and at last the caller's position.
local errors = {}

---@param format string
---@param ... any
function errors.raise(format, ...) error(format:format(...), 0) end

---A name from a file, made short and printable for a message.
---@param name string
---@return string
function errors.quote(name)
  local shown = #name > 100 and name:sub(1, 100) .. "..." or name
  return '"' .. shown:gsub("[^ -~]", "?") .. '"'
end

---@param list (number|string)[]
---@return string
function errors.list(list) return "{" .. table.concat(list, ", ") .. "}" end

---Puts the context before a caught error. It drops a position inside this module, and the name that onnx.c adds.
---@param context string
---@param problem any
---@return any
function errors.within(context, problem)
  if type(problem) ~= "string" then return problem end
  return context .. ": " .. problem:gsub("^moontensor%.onnx[%w_.]*:%d+: ", ""):gsub("^onnx%.load: ", "")
end

---Returns the result of `fn(...)`. If that raises, so does this, with the context before the message.
---@param context string
---@param fn function
---@param ... any
---@return any
function errors.call_within(context, fn, ...)
  local succeeded, result = pcall(fn, ...)
  if not succeeded then error(errors.within(context, result), 0) end
  return result
end

return errors
