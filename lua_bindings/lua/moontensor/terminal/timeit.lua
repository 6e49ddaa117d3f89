-- Times a call by the wall clock, in rounds that are long enough for the clock not to matter.
local console = require "moontensor.console"

local ROUND_SECONDS = 0.05
local MAX_ROUNDS, ENOUGH_SECONDS = 7, 2

---@class moontensor.Timing
---@field median number seconds for one call
---@field min number
---@field max number
---@field calls integer in each round
---@field rounds integer
local Timing = {}

---@param seconds number
---@return string
local function duration(seconds)
  for _, unit in ipairs { { "ns", 1e9 }, { "µs", 1e6 }, { "ms", 1e3 } } do
    if seconds * unit[2] < 999.5 then return ("%.3g %s"):format(seconds * unit[2], unit[1]) end
  end
  return ("%.2f s"):format(seconds)
end

---@return string
function Timing:__tostring()
  local format = "%s per call (%s to %s; rounds: %d, calls in each: %d)"
  return format:format(duration(self.median), duration(self.min), duration(self.max), self.rounds, self.calls)
end

---@param calls integer
---@param fn function
---@param ... any
---@return number seconds
local function run(calls, fn, ...)
  local start = console.clock()
  for _ = 1, calls do
    fn(...)
  end
  return console.clock() - start
end

---@param fn function
---@param ... any its arguments
---@return moontensor.Timing
return function(fn, ...)
  if type(fn) ~= "function" and not rawget(debug.getmetatable(fn) or {}, "__call") then
    error(("timeit: fn must be a function, as in timeit(function() ... end), not a %s"):format(type(fn)), 2)
  end
  -- The first call may load a library or start threads, so it says nothing about the rest.
  fn(...)
  local calls, seconds = 1, run(1, fn, ...)
  while seconds < ROUND_SECONDS do
    calls = calls * (seconds < ROUND_SECONDS / 10 and 10 or 2)
    seconds = run(calls, fn, ...)
  end

  local times = { seconds / calls }
  while #times < MAX_ROUNDS and #times * seconds < ENOUGH_SECONDS do
    times[#times + 1] = run(calls, fn, ...) / calls
  end
  table.sort(times)
  local timing =
    { median = times[math.ceil(#times / 2)], min = times[1], max = times[#times], calls = calls, rounds = #times }
  return setmetatable(timing, Timing)
end
