-- A tensor of more than 2^31 elements, through each kind of op. It needs 7 GiB of memory and 2 GiB of disk.
local mt = require "moontensor"

local ROWS, COLUMNS = 1 << 16, (1 << 15) + 1
local N = ROWS * COLUMNS
local SORT_BYTES = 18 -- for each element
local FAR = (1 << 31) + 5

local function check(what, found, expected)
  if mt.is_tensor(found) then found = table.concat(mt.flatten(found):totable(), " ") end
  assert(tostring(found) == tostring(expected), ("%s: %s, not %s"):format(what, found, expected))
  print(what .. ": " .. tostring(found))
end

local x = mt.ones({ N }, "uint8")
x[FAR], x[-1], x[7] = 200, 3, 0
local matrix = mt.reshape(x, { ROWS, COLUMNS })
local far_row, far_column = (FAR - 1) // COLUMNS + 1, (FAR - 1) % COLUMNS + 1

check("size", x.size, N)
check("a view", x[{ { FAR - 1, FAR + 1 } }], "1 200 1")
check("a reversed view", mt.flip(x)[N + 1 - FAR], 200)
check("a transposed view", matrix.T:get(far_column, far_row), 200)
check("text", tostring(x):match "1,?%s+1,?%s+3" ~= nil, true)

check("sum", x:sum(), N + 199 + 2 - 1)
check("count_nonzero", x:count_nonzero(), N - 1)
check("argmax", x:argmax(), FAR)
check("max along columns", matrix:max(1)[far_column], 200)
check("sum along rows", matrix:sum(2)[far_row], COLUMNS + 199)

check("topk", select(2, mt.topk(x, 2)), FAR .. " " .. N)
check("take", x[mt.tensor { FAR, -1, 7 }], "200 3 0")
x[mt.tensor { FAR + 1 }] = 9
do
  local mask <close> = mt.greater(x, 5)
  check("nonzero", mt.nonzero(mask)[1], FAR .. " " .. FAR + 1)
  check("a mask", x[mask], "200 9")
end
do
  local y <close> = x + mt.flip(x)
  check("add", y:subtract_(1)[mt.tensor { FAR, N + 1 - FAR, 1 }], "200 200 3")
  check("allclose", mt.allclose(y, x), false)
end
do
  local sums <close> = mt.cumulative_sum(x, { dtype = "uint8" })
  check("cumulative_sum", sums[-1], (N + 199 + 2 - 1 + 8) % 256)
end
do
  local path = os.tmpname()
  local _ <close> = setmetatable({}, { __close = function() return os.remove(path), os.remove(path .. ".npy") end })
  mt.save(path .. ".npy", x)
  local loaded <close> = mt.load(path .. ".npy")
  check("a file", loaded == x, true)
end

local function available_bytes()
  local file <close> = assert(io.open "/proc/meminfo")
  return 1024 * file:read("a"):match "MemAvailable:%s*(%d+)"
end

if available_bytes() > SORT_BYTES * N then
  check("sort", mt.sort(x)[mt.tensor { 1, 2, -4, -3, -2, -1 }], "0 1 1 3 9 200")
else
  print("sort: left out, for want of " .. (SORT_BYTES * N >> 30) .. " GiB")
end
