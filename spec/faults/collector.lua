-- Lua 5.4's collector and LuaJIT's, under a sweep's control: stopped, and so set that the first step after a restart
-- runs the finalizers of the newest garbage.
--
-- luacheck: read globals jit newproxy
local collector = {}

function collector.take_over()
  if jit then
    -- LuaJIT's compiled code crashes when an allocation fails in it, and its compiler allocates at times of its own.
    jit.off()
    jit.flush()
    -- It has no generations, but with this setting each step is a whole cycle.
    collectgarbage("setstepmul", 0)
  else
    collectgarbage "generational"
  end
  collectgarbage "stop"
end

-- On LuaJIT, collecting restarts a stopped collector.
local function collect(how)
  collectgarbage(how)
  collectgarbage "stop"
end

function collector.collect_young() collect "step" end
function collector.collect() collect "collect" end

-- Makes garbage whose finalizer calls `finalizer(state)`. On LuaJIT only a userdata can have one.
function collector.leave_garbage(finalizer, state)
  local function finalize() finalizer(state) end
  if jit then
    getmetatable(newproxy(true)).__gc = finalize
  else
    setmetatable({}, { __gc = finalize })
  end
end

return collector
