-- Times the GPU's side of the speed targets, and writes a line for each case for gpu_peers.py: the op, the dtype, the
-- shape, the seconds of one call, the share of copy bandwidth, and the targets for the ratio and for that share.
local mt = require "moontensor"
local system = require "system"

local small = arg[1] == "small"
local ELEMENTS, LARGE, CALLS, ROUNDS = small and 1 << 13 or 1 << 26, small and 48 or 4096, small and 1 or 5, 5

--- The median over rounds. Each call allocates its result, and makes every check that it would by default.
---@param work fun(): any
---@return number seconds
local function time(work)
  local rounds = {}
  for round = 0, ROUNDS do
    mt.synchronize "cuda"
    local start = system.monotime()
    for _ = 1, CALLS do
      local result = work()
      if mt.is_tensor(result) then result:free() end
    end
    mt.synchronize "cuda"
    if round > 0 then rounds[round] = (system.monotime() - start) / CALLS end
  end
  table.sort(rounds)
  return rounds[(ROUNDS + 1) // 2]
end

---@param op string
---@param dtype string
---@param shape integer[]
---@param passes number over the input's bytes, of which a copy makes two
---@param targets { ratio: number?, bandwidth: number? }
local function measure(op, dtype, shape, passes, targets)
  local x <close> = mt.randn(shape, { dtype = dtype, device = "cuda" })
  local y <close> = op == "allclose" and x:copy() or nil
  local arguments = { x, y }
  local seconds = time(function() return mt[op](table.unpack(arguments)) end)
  local share = passes / 2 * time(function() return x:copy() end) / seconds
  print(op, dtype, table.concat(shape, "x"), seconds, share, targets.ratio or 0, targets.bandwidth or 0)
end

for _, dtype in ipairs { "float32", "float64" } do
  for _, n in ipairs { 2, 3, 4, 8, 16, 32 } do
    local shape = { ELEMENTS // (n * n), n, n }
    local targets = { ratio = n <= 8 and 2 or 1.2, bandwidth = n <= 4 and 0.7 or nil }
    measure("inverse", dtype, shape, 2, targets)
    measure("det", dtype, shape, 1 + 1 / (n * n), targets)
  end
  measure("inverse", dtype, { LARGE, LARGE }, 2, { ratio = 1 })
  measure("trunc", dtype, { 4 * ELEMENTS }, 2, { bandwidth = 0.85 })
  measure("allclose", dtype, { 4 * ELEMENTS }, 2, { bandwidth = 0.85 })
end
