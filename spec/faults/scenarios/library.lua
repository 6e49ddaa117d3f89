-- The library that is written in Lua: layers, modules, optimizers, least squares, generators and filters.
local mt = require "moontensor"

local compat = require "spec.support.compat"
local host = require "host"
local jobs = require "spec.faults.jobs"
local subjects = require "spec.faults.subjects"

local values = subjects.values

-- A scenario that makes thousands of calls takes too long to fail at each.
local SOME_POINTS = jobs.is_short and 2 or 150

local function seeded(make)
  return function(...)
    mt.seed(1)
    return make(...)
  end
end

-- An act that draws starts the stream anew, so that it gives the same when it is repeated.
local function add_seeded(add, name, scenario)
  scenario.prepare, scenario.act = seeded(scenario.prepare or function() return {} end), seeded(scenario.act)
  scenario.points = SOME_POINTS
  add(name, scenario)
end

local function add_layers(add)
  for _, layer in ipairs(subjects.LAYERS) do
    local name, settings, make_inputs = compat.unpack(layer)
    local function new_layer() return mt.nn[name](compat.unpack(settings)) end
    add_seeded(add, "layers: " .. name, {
      prepare = function() return { inputs = make_inputs() } end,
      act = function(state)
        local made = new_layer()
        return { made:state_dict(), made(compat.unpack(state.inputs)) }
      end,
    })
  end
end

local function add_modules(add)
  add("modules: loading the library", {
    kinds = "lua",
    points = jobs.is_short and 10 or 700,
    prepare = function() return {} end,
    act = function() return host.in_new_state "return mt.optim.SGD(mt.nn.Linear(1, 1):parameters(), 0.5).lr" end,
    check = function(_, result) assert(result == 0.5) end,
  })
  local dropout = mt.nn.Sequential { mt.nn.Dropout(1) }
  add("modules: a compiled function that follows the mode", {
    points = jobs.is_short and 100 or nil,
    prepare = function() return { x = mt.ones { 3 } } end,
    act = function(state)
      local run = mt.compile(dropout)
      dropout:train()
      local dropped = run(state.x)
      dropout:eval()
      return { dropped, run(state.x) }
    end,
    check = function(_, results) assert(results[1][1] == 0 and results[2][1] == 1) end,
  })
  local function prepare()
    local net = subjects.network()
    return { net = net, optimizer = mt.optim.Adam(net:parameters()), saved = subjects.network():state_dict() }
  end
  for name, act in pairs {
    text = function(state) return { tostring(state.net), tostring(state.optimizer) } end,
    load_state_dict = function(state) state.net:load_state_dict(state.saved) end,
    astype = function(state) state.net:astype "float64" end,
    to = function(state) state.net:to "meta" end,
  } do
    add_seeded(add, "modules: " .. name, {
      prepare = prepare,
      act = act,
      -- An optimizer that had missed a conversion would have its state in the old dtype, or on the old device.
      observe = function(state, result) return { state.net:state_dict(), state.optimizer:state_dict(), result } end,
    })
  end
end

local function add_optimizers(add)
  for _, optimizer in ipairs(subjects.OPTIMIZERS) do
    local name, options = compat.unpack(optimizer)
    add_seeded(add, "optimizers: " .. name, {
      prepare = function()
        local w = values(3)
        w.requires_grad = true
        w.grad = values(3)
        return { w = w }
      end,
      act = function(state)
        local made = mt.optim[name]({ state.w }, options)
        made:step()
        made:load_state_dict(made:state_dict())
        return { state.w, made:state_dict() }
      end,
      spoils = true,
    })
  end
  for form, runs in pairs { plain = false, ["first compiled"] = 0, ["compiled again"] = 1 } do
    add_seeded(add, "optimizers: a step of training, " .. form, {
      prepare = function()
        local net = subjects.network()
        local optimizer = mt.optim.AdamW(net:parameters())
        local function step(x)
          optimizer:zero_grad()
          local loss = net(x):square():mean()
          loss:backward()
          mt.optim.clip_grad_norm(net:parameters(), 0.125)
          optimizer:step()
          return loss:detach()
        end
        local state = { step = runs and mt.compile(step) or step, x = values(4, 2), weights = net:state_dict() }
        if runs == 1 then state.step(state.x) end
        return state
      end,
      act = function(state) return { state.step(state.x), state.weights } end,
      spoils = true,
    })
  end
  add_seeded(add, "optimizers: least squares", {
    prepare = function() return { x = mt.tensor { 1.0, 1 }, y = mt.tensor { 4.0, 9 } } end,
    act = function(state)
      return { mt.optim.least_squares(function(x) return x * x - state.y end, state.x, { max_iterations = 2 }) }
    end,
  })
end

local function add_generators(add)
  add_seeded(add, "generators: draws and states", {
    act = function()
      local generator, shared = mt.random.generator(7), mt.random.get_state()
      local first, state = generator:normal(0, 1, { 3 }), generator:get_state()
      local compiled = mt.compile(function() return generator:gamma(2, 1, { 2 }) end)
      local second = compiled()
      generator:set_state(state)
      mt.random.set_state(shared)
      return { first, second, compiled(), mt.rand { 2 } }
    end,
    check = function(_, results) assert(results[2] == results[3]) end,
  })
end

local function add_filters(add)
  add_seeded(add, "filters: a sigma for each axis", {
    prepare = function() return { x = values(4, 3), sigmas = { 1, 0.5 }, options = { order = { 0, 1 } } } end,
    act = function(state) return mt.signal.gaussian_filter(state.x, state.sigmas, state.options) end,
  })
end

return function(add)
  add_layers(add)
  add_modules(add)
  add_optimizers(add)
  add_generators(add)
  add_filters(add)
end
