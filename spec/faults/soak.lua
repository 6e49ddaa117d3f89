-- soak.lua WORK MODE CALLS: makes mixed calls under that collector, and fails unless memory stays flat.
--
-- WORK names a file in soak/. Each of its entries has how often it is chosen, about how many calls it makes, and a
-- function. That gets a 4x4 matrix, and a table in which to keep what should outlive the call.
local mt = require "moontensor"

local process = require "spec.support.process"

local work_name, mode, calls = arg[1], arg[2], assert(tonumber(arg[3]))
-- The Luas before 5.4 start with the incremental collector, and most have no name for it.
if mode ~= "incremental" or _VERSION >= "Lua 5.4" then collectgarbage(mode) end
math.randomseed(1)
mt.seed(1)

local MIB = 2 ^ 20

local function resident_bytes() return 1024 * process.read_file("/proc/self/status"):match "VmRSS:%s*(%d+)" end

local function held_bytes()
  local memory = mt.memory()
  return memory.used + memory.cached + 1024 * collectgarbage "count"
end

local function run(choices, count)
  local a, kept, peak, made, turn = mt.randn { 4, 4 }, {}, 0, 0, 0
  while made < count do
    local work = choices[math.random(#choices)]
    work[3](a, kept)
    made, turn = made + work[2], turn + 1
    if turn % 256 == 0 then peak = math.max(peak, held_bytes()) end
  end
  assert(next(kept), "nothing has outlived a call")
  return { peak = peak, resident = resident_bytes() }
end

local function measure(choices, count)
  local figures = run(choices, count)
  collectgarbage()
  collectgarbage()
  figures.alive = mt.memory().used + 1024 * collectgarbage "count"
  return figures
end

local function soak(load_work)
  local choices = {}
  for _, work in ipairs(load_work()) do
    for _ = 1, work[1] do
      choices[#choices + 1] = work
    end
  end
  local early = measure(choices, calls / 4)
  return early, measure(choices, calls * 3 / 4)
end

-- The work writes files as it loads, so it runs in a scratch directory, from which it must still find our modules.
package.path = require("lfs").currentdir() .. "/?.lua;" .. package.path
local load_work = assert(loadfile("spec/faults/soak/" .. work_name .. ".lua"))
local scratch = process.in_scratch_directory()
local ran, early, late = pcall(soak, load_work)
scratch.close()
assert(ran, early)

-- A leak of one byte in every ten calls would pass the first of these allowances in ten million.
local passed = true
for _, limit in ipairs { { "alive", 0.5 }, { "peak", 4 }, calls >= 5e6 and { "resident", 8 } or nil } do
  local name, allowance = limit[1], limit[2] * MIB
  local line = "%s, %s, %s: %.2f MiB after a quarter, %.2f MiB after %d calls"
  print(line:format(work_name, mode, name, early[name] / MIB, late[name] / MIB, calls))
  passed = passed and late[name] <= early[name] + allowance
end
assert(passed, "memory has grown")
