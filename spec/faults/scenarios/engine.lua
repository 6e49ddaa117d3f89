-- What the ops' samples do not reach: opening the module, the binding's own functions, writes that the tape follows,
-- large tensors, fused programs and transforms.
local mt = require "moontensor"

local host = require "host"
local jobs = require "spec.faults.jobs"

local function add_binding(add)
  local function operands()
    local x = mt.reshape(mt.arange(120, { dtype = "float64" }), { 12, 10 })
    return {
      x = x,
      small = x[{ { 1, 2 }, { 1, 2 } }] + 1,
      rows = { { 1, 2.5 }, x[{ 1, { 1, 2 } }] },
      key = { { 2, 5 }, mt.tensor({ 2, 1 }, "int64") },
    }
  end
  for name, act in pairs {
    ["nested tables"] = function(o) return { mt.tensor(o.rows), mt.add(o.rows, { { 1 }, { 2 } }) } end,
    elements = function(o) return { o.x.T:totable(), o.small:totable(), o.small.T:tobytes(), o.x:sum():item() } end,
    ["complex elements"] = function(o) return mt.complex(o.small, o.small):totable() end,
    ["a flat list"] = function(o) return o.small.T:totable { flat = true, out = { 1, 2, 3, 4, 5 } } end,
    rows = function(o)
      local rows = {}
      for i, row in o.small:ipairs() do
        rows[i] = row
      end
      return rows
    end,
    blocks = function(o) return mt.block { { o.small, o.small }, { o.small.T, o.small } } end,
    frombytes = function() return mt.frombytes("abcd", { 2 }, "int16", { device = "cpu" }) end,
    fields = function(o) return { o.x.shape, o.small.strides, o.x.mT, o.x.device, o.x.dtype, #o.small } end,
    printing = function(o) return (tostring(o.x.T) .. o.small):find "freed" and error "freed" or tostring(o.x.T) end,
    operators = function(o) return { o.x == o.x.T.T, o.x:sum() < o.small:sum(), (-o.small):floor_divide(2) } end,
    indexing = function(o) return { o.x[2], o.x[o.key], o.x[mt.greater(o.x, 100)], o.small[2][1] } end,
    aliases = function(o) return { mt.asarray(o.small), o.small:detach(), o.x:to "cpu", o.x:detach() } end,
    ["small vectors"] = function(o) return { o.small[1][o.key[2]], mt.bincount(o.key[2]), o.small:copy():fill_(1) } end,
    ["bare calls in boxes"] = function(o)
      local w = mt.ones({ 2, 2 }, { requires_grad = true })
      return { o.x * o.x, mt.grad((w * o.small * 2):sum(), w) }
    end,
    dtypes = function(o)
      return { mt.result_type(o.x, "int8"), mt.finfo "float32", mt.broadcast_shapes({ "n", 1 }, { 3 }) }
    end,
    devices = function() return { mt.devices(), mt.has_kernel("det", "cpu") } end,
  } do
    add("binding: " .. name, { prepare = operands, act = act })
  end
  for name, act in pairs {
    ["many threads"] = function() return mt.exp(mt.ones { 2 ^ 17 }):sum() end,
    ["large matrices"] = function() return mt.det(mt.eye(130)) end,
    ["a long sort"] = function() return mt.argsort(-mt.arange(20000))[1] end,
    ["a long transform"] = function() return mt.fft.fft(mt.ones { 1009 })[1] end,
  } do
    add("large: " .. name, { prepare = function() return {} end, act = act, kinds = "engine interrupt" })
  end
  add("binding: assignment", {
    prepare = operands,
    act = function(o)
      o.x[o.key] = { 7, 8 }
      o.small[{}] = o.rows
      o.x[{ { 2, -1 } }] = o.x[{ { 1, -2 } }]
      return { o.x, o.small }
    end,
    spoils = true,
  })
  add("binding: a new context and state", {
    kinds = "engine lua",
    points = jobs.is_short and 60 or nil,
    prepare = function() return {} end,
    act = function() return host.in_new_state "return mt.det({ { 4, 7 }, { 2, 6 } }):item()" end,
    check = function(_, result) assert(math.abs(result - 10) < 1e-12) end,
  })
end

-- With x = {2, 2}, y ends as {x1^2, x2^3}, and the loss is x1^3 + x2^4 + x1^2.
local TAPE_STEPS = {
  function(c) c.x.requires_grad = true end,
  function(c) c.first_half = c.y[{ { 1, 1 } }] end,
  function(c) mt.multiply(c.x, c.x, { out = c.y }) end,
  function(c) c.y[{ { 2, 2 } }]:multiply_(c.x[{ { 2, 2 } }]) end,
  function(c) c.loss = (c.y * c.x):sum() + c.first_half:sum() end,
  function(c) c.loss:backward() end,
  function(c) c.slope = mt.grad(c.loss, c.x, { create_graph = true }) end,
  function(c) c.slope:sum():backward() end,
}

-- A step that fails is taken again, so anything that it left half done shows in the gradient.
local function add_tape(add)
  local function take(c, first, last)
    for step = first, last do
      TAPE_STEPS[step](c)
    end
    return c
  end
  for step = 1, #TAPE_STEPS do
    add("tape: step " .. step, {
      prepare = function() return take({ x = mt.full({ 2 }, 2.0), y = mt.ones { 2 } }, 1, step - 1) end,
      act = TAPE_STEPS[step],
      observe = function(c) return take(c, step + 1, #TAPE_STEPS).x.grad end,
      -- The first derivatives are 16 and 32, and the second 14 and 48.
      check = function(c) assert(c.x.grad == mt.tensor { 16.0 + 14, 32 + 48 }) end,
    })
  end
end

local function add_programs(add, program_run)
  local function fused()
    local held = mt.tensor(0.5)
    return mt.program(
      function(x, y) return ((x * y + held):abs() - x):sum() end,
      mt.placeholder { "n" },
      mt.placeholder { "m" }
    )
  end
  for number = 1, 2 do
    add(
      "programs: fused, run " .. number,
      program_run(number, fused, function() return { mt.arange(9000, { dtype = "float64" }), mt.ones { 9000 } } end)
    )
  end
  add("programs: tensors for whole numbers", {
    prepare = function() return { x = mt.ones { 3, 4 }, n = mt.tensor(2, "int64") } end,
    act = function(state)
      local function front(x, n) return x[{ {}, { 1, n } }]:sum { n }, mt.ones { n, 2 } end
      return { { front(state.x, state.n) }, { mt.program(front, state.x, state.n)(state.x, state.n) } }
    end,
  })
  add("programs: fields and text", {
    prepare = function() return { program = fused() } end,
    act = function(state) return { state.program.outputs, state.program.constraints, tostring(state.program) } end,
  })
end

-- Whether a run makes a graph or not, the values are whole numbers, which no rounding changes.
local function add_transforms(add)
  local function cubes(x) return (x * x * x):sum() end
  local function counting(...) return mt.arange(mt.zeros({ ... }).size, { dtype = "float64" }):reshape { ... } end
  local function descend(w, x)
    cubes(w * x):backward()
    mt.no_grad(w.subtract_, w, w.grad)
    w.grad = nil
    return w:detach()
  end
  local FUNCTIONS = {
    derivatives = function(s)
      return { { mt.hessian(cubes, s.row) }, mt.jvp(cubes, s.row, s.row), mt.jacobian(mt.tile, s.row, { 3 }) }
    end,
    vmap = function(s) return { mt.vmap(mt.vmap(cubes))(s.rows[{ { 1, 3 } }]), mt.vmap(cubes)(s.rows) } end,
    ["gradients through vmap"] = function(s)
      return mt.grad(mt.vmap(function(x) return (s.w * x):square() end)(s.rows):sum(), s.w)
    end,
    ["a step of descent"] = function(s) return descend(s.w, s.row) end,
  }
  for name, fn in pairs(FUNCTIONS) do
    local function prepare(runs)
      local function state()
        return { row = counting(3), rows = counting(64, 3), w = mt.ones({ 3 }, { requires_grad = true }) }
      end
      local chosen = runs and mt.compile(fn) or fn
      for _ = 1, runs or 0 do
        chosen(state())
      end
      return { fn = chosen, argument = state() }
    end
    for form, runs in pairs { plain = false, ["first compiled"] = 0, ["compiled again"] = 1 } do
      add(("transforms: %s, %s"):format(name, form), {
        prepare = function() return prepare(runs or nil) end,
        act = function(state) return state.fn(state.argument) end,
        points = jobs.is_short and 100 or nil,
        spoils = name == "a step of descent",
      })
    end
  end
end

return function(add, program_run)
  add_binding(add)
  add_tape(add)
  add_programs(add, program_run)
  add_transforms(add)
end
