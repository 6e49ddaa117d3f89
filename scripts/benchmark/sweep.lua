-- Times the matrix kernels at every order, layout and batch size, and prints the lines that have a cliff.
--
--   scripts/bench --sweep [WORD...]    a WORD is an op, a dtype, an order such as 9 or 9-24, or `all` for every line
local mt = require "moontensor"
local clock = require("moontensor.console").clock

local OPS = { "inverse", "det", "solve", "matmul" }
local DTYPES = { "float32", "float64", "complex64", "complex128" }
local LAYOUTS, SMALL_BATCHES, MILLION = { "transposed", "sliced" }, { 1, 3, 17 }, 1000000
local ELEMENTS, LARGEST_ORDER_OF_A_MILLION = 100000, 4
-- A cliff is this many times the time that the neighbouring case leads one to expect.
local CLIFF = 1.75
local SAMPLE_SECONDS, SAMPLES = 2e-4, 3

---@param count integer
---@param n integer
---@param dtype string
---@return any
local function matrices(count, n, dtype)
  local noise = mt.randn { count, n, n }
  if dtype:find "complex" then noise = mt.complex(noise, noise.mT) end
  -- A rotation of the rows of a dominant diagonal: well conditioned, with a determinant in range, and it needs pivots.
  return (noise * (0.1 / math.sqrt(n)) + mt.eye(n):roll(n // 2, { axis = 1 })):astype(dtype)
end

local arranged = {}

function arranged.transposed(x) return x.mT:copy().mT end

---Every second column of a wider matrix.
function arranged.sliced(x)
  local count, rows, columns = table.unpack(x.shape)
  local view = mt.empty({ count, rows, 2 * columns }, x.dtype)[{ {}, {}, { 1, -1, step = 2 } }]
  view[{ {} }] = x
  return view
end

---@type table<string, fun(a: any, b: any): any>
local run = {
  inverse = function(a) return mt.inverse(a) end,
  det = function(a) return mt.det(a) end,
  solve = mt.linalg.solve,
  matmul = mt.matmul,
}

---Two things that are equal if the result is right.
---@type table<string, fun(result: any, a: any, b: any): any, any>
local sides = {
  inverse = function(result, a, b) return a:matmul(result:matmul(b)), b end,
  det = function(result, a) return result * a:inverse():det(), 1 end,
  solve = function(result, a, b) return a:matmul(result), b end,
  matmul = function(result, a, b) return result:sum(3), (a * b:sum(3):expand_dims(2)):sum(3) end,
}

---The best time for one matrix, in nanoseconds.
---@param op string
---@return number
local function measure(op, a, b)
  local result <close> = run[op](a, b)
  local last = { { -2, -1 } }
  local actual, expected = sides[op](result[last], a[last], b[last])
  assert(mt.allclose(actual, expected, 1e-4, 1e-4), ("%s is wrong at order %d"):format(op, a.shape[2]))
  local best, calls, work = math.huge, 1, run[op]
  for _ = 0, SAMPLES do
    local started = clock()
    for _ = 1, calls do
      work(a, b):free()
    end
    best = math.min(best, (clock() - started) / calls)
    calls = math.ceil(SAMPLE_SECONDS / best)
  end
  return 1e9 * best / #a
end

---@param op string
---@param dtype string
---@param n integer
---@return table<string|integer, number> times by layout or batch size
local function measure_order(op, dtype, n)
  local count = math.max(ELEMENTS // (n * n), 17)
  local a, b = matrices(count, n, dtype), matrices(count, n, dtype)
  local times = { packed = measure(op, a, b) }
  for _, layout in ipairs(LAYOUTS) do
    times[layout] = measure(op, arranged[layout](a), arranged[layout](b))
  end
  for _, size in ipairs(SMALL_BATCHES) do
    times[size] = measure(op, a[{ { 1, size } }], b[{ { 1, size } }])
  end
  if n <= LARGEST_ORDER_OF_A_MILLION then
    local many <close> = a:tile({ MILLION // count + 1, 1, 1 })[{ { 1, MILLION } }]
    times[MILLION] = measure(op, many, many)
  end
  return times
end

---@param times table<string|integer, number>
---@param before? table<string|integer, number> those of the order below
---@param n integer
---@return string[]
local function cliffs(times, before, n)
  local found = {}
  local function note(name, ratio)
    if ratio > CLIFF then found[#found + 1] = ("%s %.1f×"):format(name, ratio) end
  end
  for _, case in ipairs(before and { "packed", 1 } or {}) do
    local step, name = times[case] / assert(before)[case], case == 1 and " alone" or ""
    note("rise" .. name, step / (n / (n - 1)) ^ 3)
    note("fall" .. name, 1 / step)
  end
  for _, layout in ipairs(LAYOUTS) do
    note(layout, times[layout] / times.packed)
  end
  note("3 at once", times[3] / times[1])
  note("17 at once", times[17] / times[3])
  note("a million", (times[MILLION] or 0) / times.packed)
  return found
end

---@param known string[]
---@param words table<string, true>
---@return string[]
local function take(known, words)
  local chosen = {}
  for _, name in ipairs(known) do
    if words[name] then chosen[#chosen + 1] = name end
    words[name] = nil
  end
  return #chosen > 0 and chosen or known
end

local words, first, last = {}, 1, 128
for _, word in ipairs(arg) do
  local from, to = word:match "^([1-9]%d*)%-?(%d*)$"
  if from then
    first, last = tonumber(from, 10), tonumber(to == "" and from or to, 10)
  else
    words[word] = true
  end
end
local ops, dtypes, shows_all = take(OPS, words), take(DTYPES, words), words.all
words.all = nil
assert(next(words) == nil, ("%s is not an op, a dtype or an order of the sweep"):format(next(words)))

io.stdout:setvbuf "line"
local COLUMNS = { "packed", "transposed", "sliced", 1, 3, 17, MILLION }
print(("Nanoseconds for each matrix, on %d threads.\n"):format(mt.get_num_threads()))
print("| Op | Dtype | n | " .. table.concat(COLUMNS, " | ") .. " | Cliffs |")
print("|---|---|" .. ("--:|"):rep(#COLUMNS + 1) .. "---|")
for _, op in ipairs(ops) do
  for _, dtype in ipairs(dtypes) do
    local before
    for n = first, last do
      local times = measure_order(op, dtype, n)
      local found, cells = cliffs(times, before, n), { op, dtype, n }
      for _, column in ipairs(COLUMNS) do
        cells[#cells + 1] = times[column] and (times[column] < 100 and "%.1f" or "%.0f"):format(times[column]) or ""
      end
      if shows_all or #found > 0 then
        print("| " .. table.concat(cells, " | ") .. " | " .. table.concat(found, ", ") .. " |")
      end
      before = times
    end
  end
end
