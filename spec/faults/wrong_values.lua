-- Values that few functions expect. Each is made afresh, since a call may free or change it.
-- One that is `long` may ask for more work than anyone would wait for, which an interrupt must then end.
local mt = require "moontensor"

local compat = require "spec.support.compat"
local host = require "host"
local numbers = require "spec.support.numbers"

local two_to, LARGEST, LEAST = numbers.two_to, numbers.MAX_INTEGER, numbers.MIN_INTEGER
local HUGE = two_to(40)
local values = { all = {}, integers = {}, tensors = {} }

local function add(name, make, group, long)
  local value = { name = name, make = make, long = long }
  table.insert(values.all, value)
  if group then table.insert(values[group], value) end
end

local function constant(name, value, group, long)
  add(name, function() return value end, group, long)
end

for _, n in ipairs {
  0,
  1,
  -1,
  2,
  17,
  -17,
  two_to(31),
  two_to(32) + 1,
  -HUGE,
  two_to(62),
  LARGEST - 1,
  LARGEST,
  LEAST,
  LEAST + two_to(32),
} do
  constant(tostring(n), n, "integers", math.abs(n) > two_to(20))
end
for _, value in ipairs {
  0.5,
  0 / 0,
  math.huge,
  -math.huge,
  2.0 ^ 63,
  -2.0 ^ 63,
  1e308,
  true,
  false,
  "",
  "...",
  "n",
  "meta",
  "int8",
  "complex64",
  "bool",
  "a\0b",
  "%s%n",
} do
  constant(type(value) == "string" and ("%q"):format(value) or tostring(value), value)
end
constant("nil", nil)
constant("a long string", ("x"):rep(5000))
constant("a function", type)
constant("a coroutine", coroutine.create(type))
constant("a file", io.stdin)
constant("a light userdata", host.light_userdata)
add("a program", function() return mt.program(mt.abs, mt.placeholder { -1 }) end)

local function nested(depth, item)
  for _ = 1, depth do
    item = { item }
  end
  return item
end

local function repeated(count, item)
  local list = {}
  for i = 1, count do
    list[i] = item
  end
  return list
end

-- Each level holds the one below it many times over, so it is small to hold and endless to walk.
local function doubled(depth, item)
  for _ = 1, depth do
    item = repeated(8, item)
  end
  return item
end

local function with_metamethods(handler, content)
  local metatable = {}
  for name in ("index newindex len pairs tostring eq lt concat name"):gmatch "%S+" do
    metatable["__" .. name] = handler
  end
  return setmetatable(content, metatable)
end

-- Its border is far beyond the few items that it has.
local function sparse()
  local list = {}
  for bit = 61, 0, -1 do
    list[two_to(bit)] = 1
  end
  return list
end

local function freed(x)
  x:free()
  return x
end

local cyclic = {}
cyclic[1], cyclic[2] = cyclic, cyclic
constant("{}", {})
constant("{{}}", { {} })
constant("a cyclic table", cyclic)
constant("a deep table", nested(20000, 1))
constant("a table 16 deep", nested(16, 1))
constant("a ragged table", { { 1, 2 }, { 3 }, 4 })
constant("a table with odd keys", { 1, [0] = 1, [2.5] = 1, [true] = 1, [type] = 1 })
constant("a sparse table", sparse())
constant("16 ones", repeated(16, 1))
constant("17 ones", repeated(17, 1))
constant("1,000 twos", repeated(1000, 2))
constant("an endless table", doubled(15, 1))
constant("an endless empty table", doubled(15, {}))
constant("an endless table of tensors", doubled(15, mt.tensor(1.0)), nil, true)
constant("an endless table of empty tensors", doubled(15, mt.zeros { 0 }), nil, true)
for _, shape in ipairs {
  { 0, HUGE },
  { HUGE, 0 },
  { HUGE, HUGE },
  { -1, -1 },
  { LARGEST, LARGEST },
  { LEAST, 1 },
  { "n", -1 },
} do
  constant("{" .. table.concat(shape, ", ") .. "}", shape, nil, true)
end
constant("a table that raises", with_metamethods(function() error "a metamethod ran" end, { 1, 2 }))
add("a table that frees", function()
  local x = mt.ones { 100 }
  return with_metamethods(function() return freed(x) end, { x, x })
end)
add("a list with a freed tensor", function() return { mt.ones { 2 }, freed(mt.ones { 2 }) } end)
add("300 tensors", function() return repeated(300, mt.ones { 1 }) end)

local function tensor(name, make, long) add(name, make, "tensors", long) end

local function shaped(kind, make, long, shapes)
  for _, shape in ipairs(shapes) do
    tensor(("%s {%s}"):format(kind, table.concat(shape, ", ")), function() return make(shape) end, long)
  end
end

local function broadcast(element, dtype)
  return function(shape) return mt.broadcast_to(mt.tensor(element, dtype), shape) end
end

local sixteen = repeated(16, 1)
sixteen[1], sixteen[15], sixteen[16] = 2, 2, 2
tensor("a freed tensor", function() return freed(mt.ones { 100 }) end)
tensor("a freed small tensor", function() return freed(mt.ones { 2 } + 1) end)
tensor("a leaf", function() return mt.ones({ 2, 2 }, { requires_grad = true }) end)
tensor("a tensor of NaNs", function() return mt.full({ 2, 2 }, 0 / 0) end)
tensor("a tensor of infinities", function() return mt.tensor { math.huge, -math.huge } end)
tensor("a tensor of extremes", function() return numbers.int64 { numbers.INT64_MAX, numbers.INT64_MIN } end)
tensor("a tensor of the largest integer", function() return numbers.int64(numbers.INT64_MAX) end, true)
tensor("a tensor of the smallest integer", function() return numbers.int64 { numbers.INT64_MIN } end, true)
tensor("a tensor of the largest uint64", function() return numbers.uint64 { "18446744073709551615" } end, true)
shaped("ones", mt.ones, false, { {}, { 0 }, sixteen })
shaped("an empty", mt.zeros, false, { { 0, HUGE }, { HUGE, 0 }, { HUGE, 0, 0 }, { 0, two_to(29), two_to(29) } })
shaped("an empty int8", function(shape) return mt.zeros(shape, "int8") end, false, { { 0, LARGEST }, { LARGEST, 0 } })
shaped("a broadcast", broadcast(1.5), true, { { HUGE }, { two_to(20), two_to(20) }, { HUGE, 2, 2 }, repeated(16, 8) })
shaped("a broadcast integer", broadcast(1, "int64"), true, { { HUGE }, { 2, HUGE } })
shaped("a broadcast bool", broadcast(true), true, { { LARGEST }, { HUGE, 2 } })
shaped(
  "a placeholder",
  mt.placeholder,
  false,
  { {}, { 2, 2 }, { -1, -1 }, { "n", "n" }, { two_to(29), two_to(29) }, repeated(16, "n") }
)
shaped("an integer placeholder", function(shape) return mt.placeholder(shape, "int64") end, false, { {}, { "k" } })
for dtype in ("bool int8 uint64 float16 bfloat16 complex64"):gmatch "%S+" do
  tensor("a tensor of " .. dtype, function() return mt.ones({ 2, 2 }, dtype) end)
end

-- A tensor that keeps its own last dimensions passes the checks of shapes, and so reaches the code behind them.
values.changes = {}
local function with_batch(name, batch_for)
  local function change(x)
    local shape = compat.extend(batch_for(x), x.shape)
    local fits, changed = pcall(mt.broadcast_to, x, shape)
    return fits and changed or x
  end
  table.insert(values.changes, { name = name, change = change })
end
with_batch("16 dimensions", function(x) return repeated(16 - x.ndim, 1) end)
with_batch("15 dimensions", function(x) return repeated(15 - x.ndim, 1) end)
with_batch("a huge batch of empty batches", function() return { HUGE, 0 } end)
with_batch("an empty batch of huge batches", function() return { 0, HUGE } end)

return values
