-- Every op's samples, their gradients, programs and files, under each failure that sweep.lua can cause.
local mt = require "moontensor"

local arguments = require "moontensor.testing.arguments"
local cases = require "spec.laws.cases"
local compat = require "spec.support.compat"
local gradients = require "moontensor.testing.gradients"
local jobs = require "spec.faults.jobs"
local sweep = require "spec.faults.sweep"

local STRIDE = 80
local JOBS_IN_PROCESS = 100

local function add(name, scenario)
  local surround = scenario.surround or function(run) run() end
  jobs.add(name, function()
    surround(function() sweep(scenario) end)
  end)
end

local function call(fn, args)
  mt.seed(1)
  return { fn(compat.unpack(args, 1, args.n)) }
end

local function requiring_grad(x)
  x.requires_grad = gradients.any_differentiable { x }
  return x:copy()
end

local function loss_of(results)
  local loss = mt.tensor(0.0, { requires_grad = true })
  for _, x in ipairs(arguments.tensors(results)) do
    if x.requires_grad then loss = loss + mt.real(x * x):sum() end
  end
  return loss
end

local function with_graph(case)
  local leaves = {}
  local inputs = case:inputs(function(x)
    if gradients.any_differentiable { x } then leaves[#leaves + 1] = x end
    return requiring_grad(x)
  end)
  return { args = case:arguments(inputs), leaves = leaves }
end

local function with_loss(case)
  local state = with_graph(case)
  state.loss = loss_of(call(case.fn, state.args))
  return state
end

local function grads_of(state)
  return arguments.map(state.leaves, function(x) return x.grad or false end)
end

local function backward_from(state, results)
  loss_of(results):backward()
  return grads_of(state)
end

local function named(x)
  local shape = x.shape
  for d, size in ipairs(shape) do
    shape[d] = "n" .. size
  end
  return mt.placeholder(shape, x.dtype)
end

local function placeholders_of(case) return case:inputs(case.sample.no_symbols and arguments.placeholder or named) end

local function record(case, placeholders)
  local bound = case:bound()
  return mt.program(function(...) return compat.unpack(bound { ... }) end, compat.unpack(placeholders))
end

-- A program's first run on some shapes goes step by step and leaves a trace, which later ones repeat.
local function program_run(number, make_program, make_inputs)
  return {
    prepare = function()
      local program = make_program()
      for _ = 2, number do
        program(compat.unpack(make_inputs()))
      end
      return { program = program, args = make_inputs() }
    end,
    act = function(state) return call(state.program, state.args) end,
  }
end

local function scenarios_of(case)
  local list = {}
  local function plain(name, fn, make_args)
    list[#list + 1] = { name = name, prepare = make_args, act = function(args) return call(fn, args) end }
    return list[#list]
  end
  local forward = plain("call", case.fn, function() return case:arguments() end)
  forward.may_fail, forward.may_not_allocate = case.sample.fails, case.sample.fails
  forward.check = function()
    case:expect("afterwards", function() return case:call() end)
  end
  if not cases.succeeds_on_tensors(case) then return list end

  local column_major = arguments.LAYOUTS[1].make
  plain("strided call", case.fn, function() return case:arguments(case:inputs(column_major)) end)
  if case.row.flags.in_place and not case.sample.fn and mt[case.name .. "_"] then
    local in_place = plain("in place", mt[case.name .. "_"], function() return with_graph(case).args end)
    in_place.spoils, in_place.may_fail = true, true
  end
  list[#list + 1] = {
    name = "recording",
    prepare = function() return placeholders_of(case) end,
    act = function(placeholders) return record(case, placeholders) end,
    observe = function(_, program) return call(program, case:inputs()) end,
  }
  for number = 1, 2 do
    list[#list + 1] = program_run(
      number,
      function() return record(case, placeholders_of(case)) end,
      function() return case:inputs() end
    )
    list[#list].name = "run " .. number
  end
  if case.sample.no_grad or not gradients.any_differentiable(case.tensors) then return list end

  list[#list + 1] = {
    name = "taping",
    prepare = function() return with_graph(case) end,
    act = function(state) return call(case.fn, state.args) end,
    observe = backward_from,
  }
  list[#list + 1] = {
    name = "backward",
    prepare = function() return with_loss(case) end,
    act = function(state) state.loss:backward() end,
    observe = grads_of,
  }
  list[#list + 1] = {
    name = "grad with a graph",
    prepare = function() return with_loss(case) end,
    act = function(state) return { mt.grad(state.loss, state.leaves, { create_graph = true }) } end,
    observe = backward_from,
    may_fail = true,
  }
  return list
end

-- Collections take most of the time, and cost less where only the samples of the waiting jobs are alive.
local function forget_samples()
  for _, row in ipairs(cases.rows) do
    row.cases = nil
  end
  cases.rows = {}
end

assert(next(cases.load_errors) == nil, "some samples cannot be loaded")
for _, row in ipairs(cases.rows) do
  for number, case in ipairs(row.cases) do
    for _, scenario in ipairs(scenarios_of(case)) do
      scenario.spoils = scenario.spoils or row.flags.mutates
      if jobs.takes_turn(STRIDE) then
        add(("%s/%s sample %d: %s"):format(row.family, row.id, number, scenario.name), scenario)
      end
    end
  end
  if jobs.waiting() >= JOBS_IN_PROCESS then jobs.run(forget_samples) end
end
jobs.run(forget_samples)
forget_samples()

for _, part in ipairs { "engine", "library", "files", "models" } do
  require("spec.faults.scenarios." .. part)(add, program_run)
  jobs.run()
end
jobs.conclude()
