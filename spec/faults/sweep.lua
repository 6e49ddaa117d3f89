-- Fails the first allocation of a scenario, then the second, and so on until it has no more, in each of several ways.
--
-- A scenario's `prepare` gives a state, `act(state)` is what meets the fault, and `observe(state, result)`, if there is
-- one, gives what to compare in place of the result. With `spoils`, a failed act may leave its state changed.
-- `kinds` names the faults, if not the usual ones, and with `points` each of them strikes at only so many places,
-- evenly spread.
local mt = require "moontensor"

local arguments = require "moontensor.testing.arguments"
local collector = require "spec.faults.collector"
local host = require "host"
local jobs = require "spec.faults.jobs"

local MAX_KEPT = 300
local NEVER = 2 ^ 40
local USUAL_KINDS = "engine lua collection interrupt"
local CHOSEN_KINDS = os.getenv "MOONTENSOR_FAULT_KINDS"

local HEX = {}
for byte = 0, 255 do
  HEX[string.char(byte)] = ("%02x"):format(byte)
end

local function digest(value)
  if mt.is_tensor(value) then
    local bytes = value.device == "meta" and "" or value:tobytes():gsub(".", HEX)
    return ("%s{%s}%s"):format(value.dtype, table.concat(value.shape, ","), bytes)
  end
  if type(value) ~= "table" then return tostring(value) end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = key .. "=" .. digest(item)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, " ") .. "}"
end

local function outcome_of(scenario, state, returned, result)
  if not returned then return "the error " .. result:gsub("^%S+:%d+: ", "") end
  return digest(scenario.observe and scenario.observe(state, result) or result)
end

-- What a finalizer may do in the midst of a call.

local function use_the_engine()
  local x = mt.ones({ 70, 2 }, { requires_grad = true })
  pcall(mt.inverse, x)
  pcall(mt.grad, mt.matmul(x.T, x):sum(), x)
end

local function free_tensors(state)
  for _, x in ipairs(arguments.tensors(state)) do
    x:free()
  end
end

local function empty_tables(state)
  for key, item in pairs(state) do
    if type(item) == "table" and not getmetatable(item) then empty_tables(item) end
    state[key] = nil
  end
end

-- `excuse` is in each error that the fault may cause. The first way meets the engine's caches while they are empty.
local WAYS = {
  { name = "the engine's allocator, for good", kind = "engine", for_good = true, excuse = "not enough memory" },
  { name = "the engine's allocator, once", kind = "engine", excuse = "not enough memory", again = true },
  { name = "the engine's allocator, with a retry", kind = "engine", excuse = "not enough memory", collects = true },
  { name = "Lua's allocator, for good", kind = "lua", for_good = true, excuse = "not enough memory", again = true },
  { name = "Lua's allocator, once", kind = "lua", excuse = "not enough memory" },
  { name = "the disk, for good", kind = "disk", for_good = true, excuse = "Input/output error", again = true },
  { name = "the disk, once", kind = "disk", excuse = "Input/output error", again = true },
  { name = "an interrupt", kind = "interrupt", excuse = "interrupted", again = true },
  { name = "a finalizer that uses the engine", kind = "collection", finalizer = use_the_engine },
  { name = "a finalizer that frees", kind = "collection", finalizer = free_tensors, excuse = "freed" },
  { name = "a finalizer that empties tables", kind = "collection", finalizer = empty_tables, anything = true },
}

-- Reading a table looks for an interrupt, and uses it up.
local function is_interrupt_waiting() return not pcall(mt.tensor, { 1 }) end

-- Notes the outcome in `seen`, unless it is an error that the fault explains. Returns how many places it had to strike.
local function attempt(scenario, way, spared, seen)
  local state = scenario.prepare()
  if way.finalizer then collector.leave_garbage(way.finalizer, state) end
  if way.collects then collectgarbage "restart" end
  local events, returned, result = host.attempt(way.kind, spared, way.for_good, scenario.act, state)
  collectgarbage "stop"
  local struck = events > spared
  if way.kind == "interrupt" and struck then assert(is_interrupt_waiting() or not returned, "an interrupt was lost") end
  assert(returned or type(result) == "string", "the error is no string")
  if not returned and scenario.after_error then scenario.after_error(result) end
  local ran, outcome = pcall(outcome_of, scenario, state, returned, result)
  if struck and (way.anything or way.excuse and not (ran and returned) and outcome:find(way.excuse, 1, true)) then
    if not way.again or scenario.spoils then return events end
    outcome = outcome_of(scenario, state, pcall(scenario.act, state))
  end
  seen[outcome] = seen[outcome] or ("%s after %d"):format(way.name, spared)
  return events
end

local function step_for(scenario, way)
  if not scenario.points then return 1 end
  jobs.begin("counting for " .. way.name, 20)
  local events = host.attempt(way.kind, NEVER, false, scenario.act, scenario.prepare())
  collector.collect()
  return math.max(1, math.ceil(events / scenario.points))
end

-- What the engine keeps from an attempt is not allocated in the next, so the count steps back by as much.
local function sweep_one_way(scenario, way, seen)
  local step = step_for(scenario, way)
  local spared, kept, most_blocks = 0, 0, host.blocks()
  while true do
    jobs.begin(("%s after %d"):format(way.name, spared), 20)
    local struck = attempt(scenario, way, spared, seen) > spared
    collector.collect_young()
    if not struck then return spared end
    if host.blocks() > most_blocks then collector.collect() end
    local growth = math.max(0, host.blocks() - most_blocks)
    spared, kept, most_blocks = math.max(0, spared + step - growth), kept + growth, most_blocks + growth
    assert(kept < MAX_KEPT, way.name .. ": the engine holds more after each failure")
  end
end

-- Raises unless each attempt ends in an error that its fault explains, or as the scenario does without one.
return function(scenario)
  collector.take_over()
  local seen, attempts = {}, 0
  for _, way in ipairs(WAYS) do
    local is_chosen = not CHOSEN_KINDS or CHOSEN_KINDS:find(way.kind)
    if is_chosen and (scenario.kinds or USUAL_KINDS):find(way.kind) then
      attempts = attempts + sweep_one_way(scenario, way, seen)
    end
  end
  local state = scenario.prepare()
  local returned, result = pcall(scenario.act, state)
  assert(returned or scenario.may_fail, result)
  local expected = outcome_of(scenario, state, returned, result)
  for outcome, when in pairs(seen) do
    if outcome ~= expected then
      error(("%s:\n  gave %s\n  not  %s"):format(when, outcome:sub(1, 300), expected:sub(1, 300)), 0)
    end
  end
  if scenario.check then scenario.check(state, result) end
  assert(attempts > 0 or CHOSEN_KINDS or scenario.may_not_allocate, "no fault struck")
end
