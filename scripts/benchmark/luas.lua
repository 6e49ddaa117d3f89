-- Times small calls on LuaJIT and on Lua 5.4, and `require` on each, and prints a Markdown table, for scripts/bench.
--
--   lua5.4 luas.lua MODULE_FOR_5_4 MODULE_FOR_LUAJIT [--rounds N] [NAME...]
--
-- Each figure comes from a fresh process, and the Luas take turns. Lua 5.4 runs with each of its collectors, and the
-- faster one counts.
local MAX_RATIO, MAX_REQUIRE_MS = 1.2, 2
local REQUIRE_RUNS = 21

local here = arg[0]:match "^(.*)/"
local root = here .. "/../.."

local function quoted(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

---A function that runs one of the scripts beside this one on that Lua, and gives what it printed.
---@param interpreter string
---@param module string
---@return fun(script: string, ...: string): string
local function runner(interpreter, module)
  local paths = ("package.cpath, package.path = %q, %q"):format(
    module:gsub("moontensor%.so$", "?.so"),
    root .. "/?.lua"
  )
  return function(script, ...)
    local words = { interpreter, "-e", paths, here .. "/" .. script, ... }
    for i, word in ipairs(words) do
      words[i] = quoted(word)
    end
    local pipe = assert(io.popen(table.concat(words, " ")))
    local output = pipe:read "a"
    assert(pipe:close(), ("%s failed on %s"):format(script, interpreter))
    return output
  end
end

local on_5_4, on_luajit = runner("lua5.4", arg[1]), runner("luajit", arg[2])

---@param values number[] which it sorts
---@return number
local function median(values)
  table.sort(values)
  return (values[(#values + 1) // 2] + values[#values // 2 + 1]) / 2
end

local function print_row(...) print("| " .. table.concat({ ... }, " | ") .. " |") end
local function verdict(met) return met and "met" or "**missed**" end
local function nanoseconds(seconds) return ("%.0f ns"):format(1e9 * seconds) end

---@param row string
---@param rounds integer
local function compare(row, rounds)
  local sides = { { on_luajit }, { on_5_4, "generational" }, { on_5_4, "incremental" } }
  local times, expected = { {}, {}, {} }, nil
  for round = 1, rounds do
    for turn = 1, #sides do
      local i = round % 2 == 1 and turn or #sides + 1 - turn
      local run, collector = table.unpack(sides[i])
      local seconds, checksum = run("one_call.lua", row, collector):match "(%S+) (%S+)"
      expected = expected or checksum
      assert(checksum == expected, "the Luas give different results for " .. row)
      times[i][round] = tonumber(seconds)
    end
  end
  local medians = {}
  for i, list in ipairs(times) do
    medians[i] = median { table.unpack(list) }
  end
  local rival, ratios = medians[2] <= medians[3] and 2 or 3, {}
  for round = 1, rounds do
    ratios[round] = times[1][round] / times[rival][round]
  end
  local ratio = median(ratios)
  print_row(
    row,
    nanoseconds(medians[1]),
    nanoseconds(medians[rival]) .. ", " .. sides[rival][2],
    ("%.2f× (%.2f–%.2f)"):format(ratio, ratios[1], ratios[#ratios]),
    ("at most %g× %s"):format(MAX_RATIO, verdict(ratio <= MAX_RATIO))
  )
end

local function measure_require()
  local ms, threads = {}, {}
  for i, run in ipairs { on_luajit, on_5_4 } do
    local times = {}
    for j = 1, REQUIRE_RUNS do
      times[j] = 1e3 * tonumber(run("probe.lua", "require_time"))
    end
    ms[i], threads[i] = median(times), tonumber(run("probe.lua", "require_threads"))
  end
  local target = ("at most %g ms %s"):format(MAX_REQUIRE_MS, verdict(math.max(ms[1], ms[2]) <= MAX_REQUIRE_MS))
  print_row("require, time", ("%.2f ms"):format(ms[1]), ("%.2f ms"):format(ms[2]), "", target)
  print_row("require, threads started", threads[1], threads[2], "", "none " .. verdict(threads[1] + threads[2] == 0))
end

local function refuse(problem)
  io.stderr:write("scripts/bench luas: ", problem, "\n")
  os.exit(2)
end

local rounds, names = 5, { table.unpack(arg, 3) }
if names[1] == "--rounds" then
  rounds, names = math.tointeger(tonumber(names[2] or "") or 0) or 0, { table.unpack(names, 3) }
  if rounds < 1 then refuse "--rounds must be a whole number, at least 1" end
end

local rows, chosen = {}, {}
for row in (on_5_4 "one_call.lua" .. "require\n"):gmatch "[^\n]+" do
  rows[#rows + 1] = row
end
for _, name in ipairs(#names > 0 and names or { "" }) do
  local found = false
  for _, row in ipairs(rows) do
    if row:lower():find(name:lower(), 1, true) then
      chosen[row], found = true, true
    end
  end
  if not found then refuse(("no row's name contains %q; they are:\n%s"):format(name, table.concat(rows, "\n"))) end
end

io.stdout:setvbuf "line"
print_row("Work", "LuaJIT", "Lua 5.4", "LuaJIT's time over 5.4's (range)", "Target")
print "|---|--:|--:|--:|---|"
for _, row in ipairs(rows) do
  if chosen[row] and row == "require" then
    measure_require()
  elseif chosen[row] then
    compare(row, rounds)
  end
end
