-- moontensor soak.lua MODE CALLS: makes mixed calls under that collector, and fails unless memory stays flat.
local mt = require "moontensor"

local mode, calls = arg[1], math.tointeger(tonumber(arg[2]))
collectgarbage(mode)
math.randomseed(1)
mt.seed(1)

local random = math.random
local weights = mt.randn({ 4, 4 }, { requires_grad = true })
local long, kept = mt.rand { 6000 }, {}
local program = mt.program(function(a) return (a * a + 1):sum(), a.mT end, mt.placeholder { "n", -1 })
local path = os.tmpname()

-- How often each is chosen, how many calls it makes, and the calls.
local WORK = {
  { 300, 4, function(a) return (a + 1) * a - a.T end },
  { 100, 4, function(a) a[random(4)][random(4)] = a:get(1, 1) + a[{ 2, 2 }] - a:get(1, 1) end },
  { 100, 3, function(a) return a:matmul(a):det():item() end },
  { 60, 3, function() return mt.tensor { { 1, 2.5 }, { random(), 4 } }:sum(1):totable() end },
  { 40, 3, function(a) kept[random(50)] = mt.zeros({ random(9), random(40) }):add_(a[{ 1, 1 }]) end },
  { 20, 3, function(a) return mt.sort(a[mt.greater(a, 0)]) end },
  { 20, 2, function(a) return pcall(mt.inverse, a * 0) end },
  { 20, 2, function(a) return program(a[{ { 1, random(4) }, { 1, random(4) } }]) end },
  { 10, 2, function(a) local _ <close> = mt.concat { a, a * 2 } end },
  { 10, 2, function() kept[random(50)] = long[{ { 1, random(6000) } }] * 2 end },
  { 5, 3, function(a) kept[random(50)] = mt.tanh(weights:matmul(a)) * weights end },
  {
    5,
    6,
    function(a)
      weights:matmul(a):square():sum():backward()
      mt.no_grad(mt.multiply_, weights.grad, 0)
    end,
  },
  { 2, 3, function(a) return mt.linalg.svd(a), mt.fft.rfft(a), tostring(a) end },
  { 2, 4, function() return mt.program(mt.add, mt.placeholder { -1 }, mt.placeholder { -1, 1 }).constraints end },
  { 1, 1, function() return mt.load(path .. ".csv") end },
}

local choices = {}
for _, work in ipairs(WORK) do
  for _ = 1, work[1] do
    choices[#choices + 1] = work
  end
end

local function resident_bytes()
  local file <close> = assert(io.open "/proc/self/status")
  return 1024 * file:read("a"):match "VmRSS:%s*(%d+)"
end

local function held_bytes()
  local memory = mt.memory()
  return memory.used + memory.cached + 1024 * collectgarbage "count"
end

local function run(count)
  local a, peak, made = mt.randn { 4, 4 }, 0, 0
  for turn = 1, math.maxinteger do
    local work = choices[random(#choices)]
    work[3](a)
    made = made + work[2]
    if turn % 256 == 0 then peak = math.max(peak, held_bytes()) end
    if made >= count then break end
  end
  local resident = resident_bytes()
  assert(next(kept), "nothing has outlived a call")
  kept = {}
  collectgarbage()
  collectgarbage()
  return { peak = peak, resident = resident, alive = mt.memory().used + 1024 * collectgarbage "count" }
end

mt.save(path .. ".csv", mt.eye(3))
local early, late = run(calls // 4), run(calls - calls // 4)
os.remove(path)
os.remove(path .. ".csv")

-- A leak of one byte in every ten calls would pass the first of these allowances in ten million.
local passed = true
for _, limit in ipairs { { "alive", 1 << 19 }, { "peak", 4 << 20 }, calls >= 5e6 and { "resident", 8 << 20 } or nil } do
  local name, allowance = table.unpack(limit)
  print(
    ("%s, %s: %.2f MiB after a quarter, %.2f MiB after %d calls"):format(
      mode,
      name,
      early[name] / 2 ^ 20,
      late[name] / 2 ^ 20,
      calls
    )
  )
  passed = passed and late[name] <= early[name] + allowance
end
assert(passed, "memory has grown")
