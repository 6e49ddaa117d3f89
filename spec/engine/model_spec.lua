-- Random chains of views, writes and ops, each held to the plain Lua model after every step, and again as a program.
-- MOONTENSOR_CHAINS=FIRST,LAST runs other seeds.
local compat = require "spec.support.compat"
local mt = require "moontensor"
local numbers = require "spec.support.numbers"

local model = require "spec.engine.model"

local int64 = numbers.int64
local FIRST, LAST = (os.getenv "MOONTENSOR_CHAINS" or "1,60"):match "^(%d+),(%d+)$"
local STEPS, MAX_ELEMENTS = 40, 300
-- Sums of whole numbers up to this are exact in each of the dtypes, in any order.
local LARGEST = 100
local DTYPES = { "float64", "float32", "int64", "int32" }

local random = math.random
local function pick(list) return list[random(#list)] end

local function shuffled(count)
  local list = {}
  for i = 1, count do
    table.insert(list, random(i), i)
  end
  return list
end

local function random_tensor()
  local shape = {}
  for axis = 1, random(0, 3) do
    shape[axis] = axis == 1 and random(4) == 1 and random(17, 33) or pick { 0, 1, 1, 2, 2, 2, 3, 3, 3, 3 }
  end
  return model.of_values(shape, function() return random(-9, 9) end)
end

-- A range along an axis: the key, and the view.
local function random_range(a, axis)
  local length, key, positions = a.shape[axis], {}, {}
  local first, last, step = random(length + 1), random(length + 1), pick { 1, 1, 2, 3 }
  if first > last and random(5) > 1 then step = -step end
  for i = first, last, step do
    if i <= length then positions[#positions + 1] = i end
  end
  for d = 1, axis - 1 do
    key[d] = {}
  end
  key[axis] = { first <= length and random(2) == 1 and first - length - 1 or first, last, step = step }
  return key, model.along(a, axis, positions)
end

local function view_of(a, view)
  view.read_only = a.read_only
  return view
end

local function sum_of(values)
  local sum = 0
  for _, value in ipairs(values) do
    sum = sum + value
  end
  return sum
end

local BINARY = {
  { "add", function(a, b) return a + b end },
  { "subtract", function(a, b) return a - b end },
  { "multiply", function(a, b) return a * b end },
  { "maximum", math.max },
  { "minimum", math.min },
}

local function is_small(x)
  for _, cell in ipairs(x) do
    if math.abs(cell.value) > LARGEST then return false end
  end
  return #x <= MAX_ELEMENTS
end

-- Each is given three models and an axis of the first, if it has any. Unless they do not suit it, it returns the same
-- step on the engine's tensors, and the model of its result. One that writes has then written to the model.
local MOVES = {}

function MOVES.range(a, _, _, axis)
  if not axis then return end
  local key, view = random_range(a, axis)
  return function(x) return x[key] end, view_of(a, view)
end

function MOVES.row(a)
  if #a.shape < 2 or a.shape[1] == 0 then return end
  local i = random(a.shape[1])
  return function(x) return x[i] end, view_of(a, model.reshaped(model.along(a, 1, { i }), model.with(a.shape, 1)))
end

function MOVES.permute(a)
  local axes, shape = shuffled(#a.shape), {}
  for d, axis in ipairs(axes) do
    shape[d] = a.shape[axis]
  end
  local view = model.of_cells(shape, function(place)
    local source = {}
    for d, axis in ipairs(axes) do
      source[axis] = place[d]
    end
    return model.cell(a, source)
  end)
  return function(x) return mt.permute_dims(x, axes) end, view_of(a, view)
end

function MOVES.flip(a, _, _, axis)
  if not axis then return end
  local view = model.of_cells(
    a.shape,
    function(place) return model.cell(a, model.with(place, axis, a.shape[axis] + 1 - place[axis])) end
  )
  return function(x) return mt.flip(x, { axis = axis }) end, view_of(a, view)
end

function MOVES.diagonal(a)
  if #a.shape ~= 2 then return end
  local view = model.of_cells(
    { math.min(compat.unpack(a.shape)) },
    function(place) return model.cell(a, { place[1], place[1] }) end
  )
  return function(x) return mt.linalg.diagonal(x) end, view_of(a, view)
end

function MOVES.expand(a)
  local axis = random(#a.shape + 1)
  return function(x) return mt.expand_dims(x, axis) end, view_of(a, model.reshaped(a, model.inserted(a.shape, axis, 1)))
end

function MOVES.broadcast(a)
  local shape = model.inserted(a.shape, 1, 2)
  local view = model.of_cells(shape, function(place) return model.cell(a, place) end)
  view.read_only = true
  return function(x) return mt.broadcast_to(x, shape) end, view
end

function MOVES.reshape(a)
  local shape = #a % 2 == 0 and { math.floor(#a / 2), 2 } or { #a }
  return function(x) return mt.reshape(x, shape, { copy = true }) end, model.reshaped(model.copy(a), shape)
end

function MOVES.binary(a, b)
  local name, fn = compat.unpack(pick(BINARY))
  local result = model.combine(fn, a, b)
  return result and function(x, y) return mt[name](x, y) end, result
end

function MOVES.where(a, b)
  local result = model.combine(function(p, q) return p < q and -p or q end, a, b)
  return result and function(x, y) return mt.where(mt.less(x, y), -x, y) end, result
end

function MOVES.sum(a, _, _, axis)
  if not axis then return end
  local sums = model.of_values(
    model.with(a.shape, axis, 1),
    function(place) return sum_of(model.line(a, axis, place)) end
  )
  return function(x) return x:sum(axis, { dtype = x.dtype }) end, model.reshaped(sums, model.with(a.shape, axis))
end

function MOVES.whole_max(a)
  if #a == 0 then return end
  return function(x) return x:max() end,
    model.of_values({}, function() return math.max(compat.unpack(model.values(a))) end)
end

function MOVES.scan(a, _, _, axis)
  if not axis then return end
  local sums = model.of_values(
    a.shape,
    function(place) return sum_of { compat.unpack(model.line(a, axis, place), 1, place[axis]) } end
  )
  return function(x) return mt.cumulative_sum(x, axis, { dtype = x.dtype }) end, sums
end

function MOVES.sort(a, _, _, axis)
  if not axis then return end
  local sorted = model.of_values(a.shape, function(place)
    local line = model.line(a, axis, place)
    table.sort(line)
    return line[place[axis]]
  end)
  return function(x) return mt.sort(x, axis) end, sorted
end

function MOVES.take(a, _, _, axis)
  if not axis or a.shape[axis] == 0 then return end
  local positions = { random(a.shape[axis]), random(a.shape[axis]) }
  return function(x) return mt.take(x, positions, { axis = axis }) end, model.copy(model.along(a, axis, positions))
end

-- Two tensors seldom fit by chance, so where they do not, a matrix is multiplied by its own transpose.
function MOVES.matmul(a, b)
  if #a.shape ~= 2 then return end
  local fits = #b.shape == 2 and a.shape[2] == b.shape[1]
  if not fits then
    b = model.of_cells({ a.shape[2], a.shape[1] }, function(place) return model.cell(a, { place[2], place[1] }) end)
  end
  return function(x, y) return mt.matmul(x, fits and y or x.mT) end,
    model.of_values({ a.shape[1], b.shape[2] }, function(place)
      local terms, column = model.line(a, 2, place), model.line(b, 1, place)
      for i, value in ipairs(column) do
        terms[i] = terms[i] * value
      end
      return sum_of(terms)
    end)
end

local function write(to, from, step)
  if to.read_only or not from or not model.fits(from, to) or not is_small(from) then return end
  model.assign(to, from)
  return step
end

function MOVES.in_place(a, b)
  local name, fn = compat.unpack(pick(BINARY))
  return write(a, model.combine(fn, a, b), function(x, y) x[name .. "_"](x, y) end)
end

function MOVES.out(a, b, c)
  local name, fn = compat.unpack(pick(BINARY))
  local result = model.combine(fn, b, c)
  return result and model.fits(a, result) and write(a, result, function(x, y, z) mt[name](y, z, { out = x }) end)
end

function MOVES.assign(a, b, _, axis)
  if not axis then return end
  local key, view = random_range(a, axis)
  return write(view_of(a, view), b, function(x, y) x[key] = y end)
end

function MOVES.assign_rows(a, b)
  if #a.shape == 0 then return end
  local rows = shuffled(a.shape[1])
  return #rows > 0 and write(view_of(a, model.along(a, 1, rows)), b, function(x, y) x[int64(rows)] = y end)
end

function MOVES.assign_masked(a)
  local masked = model.combine(function(value) return value < 0 and 7 or value end, a, a)
  return write(a, masked, function(x) x[mt.less(x, 0)] = 7 end)
end

function MOVES.set(a)
  if #a == 0 or a.read_only then return end
  local place = {}
  for axis, length in ipairs(a.shape) do
    place[axis] = random(length)
  end
  local args = model.inserted(place, #place + 1, random(-9, 9))
  model.cell(a, place).value = args[#args]
  return function(x) x:set(compat.unpack(args)) end
end

local MOVE_NAMES = {}
for name in pairs(MOVES) do
  MOVE_NAMES[#MOVE_NAMES + 1] = name
end
table.sort(MOVE_NAMES)

local function real_of(x, dtype) return mt.reshape(mt.tensor(model.values(x), dtype), x.shape) + 0 end

-- The model does not follow the sign of a zero, or tell 2 from 2.0.
local function text_of(shape, values)
  local words = {}
  for i, value in ipairs(values) do
    words[i] = value == 0 and "0" or ("%.17g"):format(value)
  end
  return ("{%s} %s"):format(table.concat(shape, " "), table.concat(words, " "))
end

-- Reading through the engine's own calls would move a small tensor out of Lua, and hide that way of holding one.
local function assert_agree(models, tensors, history)
  local function flatten(value, list)
    for _, item in ipairs(type(value) == "table" and value or {}) do
      flatten(item, list)
    end
    if type(value) ~= "table" then list[#list + 1] = value end
    return list
  end
  for i, x in ipairs(models) do
    local expected = text_of(x.shape, model.values(x))
    local found = text_of(tensors[i].shape, flatten(tensors[i]:totable(), {}))
    if found ~= expected then
      error(("%s\ntensor %d is %s\nnot %s"):format(table.concat(history, "; "), i, found, expected), 0)
    end
  end
end

-- Adds to the count of each move that it makes.
local function run_chain(seed, counts)
  math.randomseed(seed)
  local dtype, first = pick(DTYPES), random_tensor()
  local models = { first, model.of_values(first.shape, function() return random(-9, 9) end), random_tensor() }
  local initial = { model.copy(models[1]), model.copy(models[2]), model.copy(models[3]) }
  local function input(i) return real_of(initial[i], dtype) end
  local function inputs() return { input(1), input(2), input(3) } end
  local tensors, steps, history = inputs(), {}, { ("seed %d, %s"):format(seed, dtype) }
  while #steps < STEPS do
    local name, i, j, k = pick(MOVE_NAMES), random(#models), random(#models), random(#models)
    local step, result =
      MOVES[name](models[i], models[j], models[k], #models[i].shape > 0 and random(#models[i].shape) or nil)
    if step and (not result or is_small(result) and #result.shape <= 5) then
      local slot = result and (#models < 8 and #models + 1 or random(#models))
      steps[#steps + 1] = function(list)
        local made = step(list[i], list[j], list[k])
        if slot then list[slot] = made end
      end
      history[#history + 1] = ("%s(%d, %d, %d)%s"):format(name, i, j, k, slot and " -> " .. slot or "")
      counts[name] = (counts[name] or 0) + 1
      if slot then models[slot] = result end
      local replaced = tensors[slot or 0]
      steps[#steps](tensors)
      if replaced and random(2) == 1 then replaced:free() end
      assert_agree(models, tensors, history)
    end
  end

  local placeholders = {}
  for i, x in ipairs(initial) do
    placeholders[i] = mt.placeholder(x.shape, dtype)
  end
  local program = mt.program(function(...)
    local list = { ... }
    for _, step in ipairs(steps) do
      step(list)
    end
    return compat.unpack(list)
  end, compat.unpack(placeholders))
  for run = 1, 2 do
    history[#history + 1] = "as a program, run " .. run
    assert_agree(models, { program(compat.unpack(inputs())) }, history)
  end
end

describe("a random chain of views, writes and ops", function()
  it("does what the model does", function()
    local counts = {}
    for seed = tonumber(FIRST), tonumber(LAST) do
      run_chain(seed, counts)
    end
    for _, name in ipairs(LAST - FIRST >= 59 and MOVE_NAMES or {}) do
      assert.is_true((counts[name] or 0) >= 3, name .. " is hardly ever tried")
    end
  end)
end)
