local compat = require "spec.support.compat"
local mt = require "moontensor"
local numbers = require "spec.support.numbers"

local int64 = numbers.int64
require "moontensor.testing"

-- Between them, these take each way of cutting {outer, n, inner} into blocks.
local SHAPES = {
  { 1, 70001, 1 },
  { 3, 2100, 1 },
  { 1100, 3, 1 },
  { 40, 77, 1 },
  { 1, 12001, 3 },
  { 2, 300, 130 },
  { 1, 5, 1030 },
  { 300, 3, 2 },
}

local function flat(x) return x:flatten():totable() end

--- Folds each line along the second axis in plain Lua. With `running`, it keeps every step.
local function fold(x, step, running)
  local values, outer, n, inner = flat(x), compat.unpack(x.shape)
  local results = {}
  for o = 0, outer - 1 do
    for j = 1, inner do
      local state, extra
      for i = 0, n - 1 do
        local at = (o * n + i) * inner + j
        state, extra = step(state, values[at], i + 1, extra)
        results[running and at or o * inner + j] = state
      end
    end
  end
  return results
end

local function add(total, value) return (total or 0) + value end
local function least(best, value) return math.min(best or value, value) end
local function place_of_greatest(place, value, i, best)
  if not best or value > best then return i, value end
  return place, best
end

local function layouts(x)
  local backwards = { {}, { -1, 1, step = -1 }, { -1, 1, step = -1 } }
  return { x, x:permute_dims({ 3, 2, 1 }):copy():permute_dims { 3, 2, 1 }, x[backwards]:copy()[backwards] }
end

local function same_list(expected, x) assert.tensor_equal(expected, x:flatten()) end

describe("reductions", function()
  for _, shape in ipairs(SHAPES) do
    it(("agree with plain loops on {%s}"):format(table.concat(shape, ", ")), function()
      mt.seed(1)
      local x = mt.randint(0, 250, shape)
      local sums, running = int64(fold(x, add)), int64(fold(x, add, true))
      local minima, places = int64(fold(x, least)), int64(fold(x, place_of_greatest))
      local squares = int64(fold(x * x, add))
      local variances = (squares * shape[2] - sums * sums) / shape[2] ^ 2
      for _, dtype in ipairs { "uint8", "int16", "int64", "float32", "float64" } do
        for _, y in ipairs(layouts(x:astype(dtype))) do
          same_list(sums, y:sum(2):astype "int64")
          same_list(running, y:cumulative_sum(2):astype "int64")
          same_list(minima, y:min(2):astype "int64")
          same_list(places, y:argmax(2))
          local rtol = dtype == "float32" and 1e-7 or 1e-13
          assert.tensor_close(variances, y:var(2):flatten():astype "float64", { rtol = rtol, atol = 0 })
        end
      end
    end)
  end

  it("find the first of equal extremes at every place of a row", function()
    for _, dtype in ipairs { "uint8", "int16", "int32", "int64", "float32", "float64" } do
      local steps, places = mt.ones({ 300, 300 }, dtype):triu(), mt.arange(1, 301)
      assert.is_true(steps:argmax(2) == places)
      assert.is_true((1 - steps):argmin(2) == places)
    end
  end)

  it("see one NaN, one true and one false wherever it lies", function()
    for _, n in ipairs { 15, 100, 40000 } do
      for _, place in ipairs { 1, math.floor(n / 2), n } do
        local x = mt.arange(n, { dtype = "float32" })
        x[place] = 0 / 0
        assert.is_true(x:max():isnan():item() and x:min():isnan():item())
        assert.are.same({ place, place }, { x:argmax():item(), x:argmin():item() })
        assert.are.equal(place == n and n - 2 or n - 1, x:nanmax():item())
        assert.is_true(x:isnan():any())
        assert.is_false(x:isfinite():all())
        assert.are.equal(1, x:isnan():count_nonzero():item())
      end
    end
  end)

  it("round narrow floats once, along any axis", function()
    local tenth = mt.tensor(0.1, "float32"):item()
    for axis, shape in ipairs { { 1000000, 2 }, { 2, 1000000 } } do
      local x = mt.full(shape, tenth, "float32")
      assert.tensor_equal(mt.full({ 2 }, tenth * 1e6, "float32"), x:sum(axis))
      assert.tensor_equal(mt.full({ 2 }, tenth, "float32"), x:mean(axis))
      assert.tensor_equal(mt.zeros({ 2 }, "float32"), x:var(axis))
    end
    assert.are.equal(60000, mt.full({ 5000 }, 60000, "float16"):mean():item())
    assert.are.equal(4096, mt.ones({ 4096 }, "bfloat16"):cumulative_sum()[-1])
    assert.are.equal(1000, mt.tensor({ -1000, 1000 }, "float16"):std():item())
  end)

  it(
    "add float64 pairwise",
    function() assert.tensor_close({ 1e5, 1e5 }, mt.full({ 1000000, 2 }, 0.1):sum(1), { rtol = 2e-15, atol = 0 }) end
  )

  it("multiply in order, so that no part overflows alone", function()
    assert.are.equal(1, mt.tile({ 1e100, 1e-100 }, { 40000 }):prod():round():item())
    assert.are.equal(0, mt.arange(100000, { dtype = "float64" }):prod():item())
  end)

  it("give the same bits on any number of threads", function()
    local threads = mt.get_num_threads()
    finally(function() mt.set_num_threads(threads) end)
    local x = mt.randn { 700, 500 }
    local function results(count)
      mt.set_num_threads(count)
      return mt.concat({ x:sum(1), x:sum(2), x:sum():flatten(), x:std():flatten() }):tobytes()
    end
    assert.is_true(results(1) == results(3))
  end)

  it("lose no digit of a long line of float32 before its large terms cancel", function()
    for _, count in ipairs { 2051, 100003 } do
      local x = mt.ones({ count }, "float32")
      x:set(2, 2 ^ 40)
      x:set(count - 8, -2 ^ 40)
      assert.are.equal(count - 2, x:sum():item())
    end
  end)

  it("count each element of a long line of float32 once, even on dozens of threads", function()
    local threads = mt.get_num_threads()
    finally(function() mt.set_num_threads(threads) end)
    for _, count in ipairs { 1, 40 } do
      mt.set_num_threads(count)
      for _, cycles in ipairs { 683, 693, 704, 11606, 1800001 } do
        assert.are.equal(6 * cycles, mt.tile(mt.tensor({ 1, 2, 3 }, "float32"), { cycles }):sum():item())
      end
    end
  end)
end)

describe("reductions of a broadcast view", function()
  local NAMES = "sum prod mean var std min max nanmin nanmax argmin argmax all any count_nonzero vector_norm"
  local SHAPE = { 3, 2, 4, 2 }

  it("give what its copy gives, wherever the copies lie", function()
    for copied = 1, 15 do
      local shape = {}
      for d, length in ipairs(SHAPE) do
        shape[d] = math.floor(copied / 2 ^ (d - 1)) % 2 == 1 and 1 or length
      end
      local view = mt.randint(-3, 4, shape):broadcast_to(SHAPE)
      for name in NAMES:gmatch "%S+" do
        local axes = name:find "^arg" and { false, 1, 3 } or { false, 1, 3, { 2, 3 }, { 1, 4 }, {} }
        for i, axis in ipairs(axes) do
          local options = { axis = axis or nil, keepdims = (copied + i) % 2 == 0 }
          if name == "var" or name == "std" then options.correction = 1 + i % 3 end
          local expected, actual = view[name](view:copy(), options), view[name](view, options)
          if type(expected) == "boolean" then
            assert.are.equal(expected, actual)
          else
            assert.are.same({ expected.shape, expected.dtype }, { actual.shape, actual.dtype })
            assert(mt.allclose(actual, expected, 1e-14, 1e-15, true), name)
          end
        end
      end
    end
  end)
end)

describe("gradients of reductions", function()
  local function gradient(name, values)
    local x = mt.tensor(values, { requires_grad = true })
    return mt.grad(mt[name](x):sum(), { x }):totable()
  end

  it("are shared among ties", function()
    assert.are.same({ 0.5, 0, 0.5 }, gradient("max", { 3, 1, 3 }))
    assert.are.same({ 0, 1, 0 }, gradient("max", { 3, 0 / 0, 3 }))
    assert.are.same({ 0.5, 0, 0.5 }, gradient("nanmin", { 3, 0 / 0, 3 }))
  end)

  it("are exact at zeros", function()
    assert.are.same({ 0, 6, 0 }, gradient("prod", { 2, 0, 3 }))
    assert.are.same({ 1, 8, 0, 0 }, gradient("cumulative_prod", { 2, 0, 3, 0 }))
    assert.are.same({ 0, 0 }, gradient("std", { 2, 2 }))
  end)

  it(
    "leave NaNs out where the function does",
    function() assert.are.same({ 0.5, 0, 0.5 }, gradient("nanmean", { 1, 0 / 0, 3 })) end
  )

  it(
    "keep their accuracy beside a large maximum",
    function() assert.are.same({ 0.5, 0.5 }, gradient("logsumexp", { 1e20, 1e20 })) end
  )
end)
