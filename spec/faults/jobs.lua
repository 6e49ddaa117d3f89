-- Runs named jobs in a child process. One that raises, crashes, hangs or leaks is reported, and the rest go on.
local host = require "host"

local jobs = {}

local pattern = os.getenv "MOONTENSOR_FAULTS"
local queue, current = {}, nil

-- Whether this is the short run, which tries one in every `stride` of the many things that it could.
jobs.is_short = pattern == nil
local turn = 0
function jobs.takes_turn(stride)
  turn = turn + 1
  return not jobs.is_short or math.floor(turn * 2654435761 / 65536) % stride == 0
end

function jobs.add(name, run)
  if jobs.is_short or name:find(pattern) then queue[#queue + 1] = { name = name, run = run } end
end

function jobs.waiting() return #queue end

-- Says what the running job does next, and how many seconds of the processor's time that may take.
function jobs.begin(activity, seconds) host.begin(("%d %s"):format(current, activity), seconds) end

local function run_from(first, last, prepare)
  local failures = 0
  if prepare then prepare() end
  for number = first, last do
    current = number
    jobs.begin("starting", 60)
    local ran, message = pcall(queue[number].run)
    if not ran then io.stderr:write(("FAILED %s: %s\n"):format(queue[number].name, message)) end
    failures = failures + (ran and 0 or 1)
  end
  jobs.begin("ending the process", 60)
  assert(failures == 0, failures .. " jobs failed")
end

local passed, total = true, 0

-- Calls `run`, and then `clean_up` even if that has raised.
function jobs.with_clean_up(run, clean_up)
  local ran, message = pcall(run)
  clean_up()
  if not ran then error(message, 0) end
end

-- Runs the jobs that have been added, after `prepare` in each new process.
function jobs.run(prepare)
  local first = 1
  while first <= #queue do
    local activity, fate = host.isolate(function() run_from(first, #queue, prepare) end)
    if not activity then break end
    local number, rest = activity:match "^(%d+) (.*)"
    io.stderr:write(("%s %s: %s\n"):format(fate:upper(), queue[tonumber(number)].name, rest))
    passed, first = false, tonumber(number) + 1
  end
  total, queue = total + #queue, {}
end

function jobs.conclude()
  assert(total > 0, "there were no jobs")
  assert(passed, "some of " .. total .. " jobs failed")
  print(total .. " jobs passed")
end

return jobs
