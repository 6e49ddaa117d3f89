-- Calls `fn` with the fused kernels off, so that each op is computed from its definition, and gives its first result.
local internal = require "moontensor.internal"

return function(fn, ...)
  internal.use_fused_kernels(false)
  local ran, result = pcall(fn, ...)
  internal.use_fused_kernels(true)
  assert(ran, result)
  return result
end
