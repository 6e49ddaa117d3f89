local compat = require "spec.support.compat"
local mt = require "moontensor"
local assert_fails = require("spec.support.errors").fails_with
local numbers = require "spec.support.numbers"

local int64, uint64, two_to = numbers.int64, numbers.uint64, numbers.two_to
local INT64_MAX, INT64_MIN = numbers.INT64_MAX, numbers.INT64_MIN
require "moontensor.testing"

local T, inf, nan, pi = mt.tensor, math.huge, 0 / 0, math.pi
local MINUS_0 = numbers.NEGATIVE_ZERO
local HUGE, TINY = 1.7976931348623157e308, 2 ^ -1074

--- Equal to a few roundings, with the signs of zeros, and NaN for NaN.
local function assert_value(expected, actual, what)
  local same = expected ~= expected and actual ~= actual
    or expected == actual and 1 / expected == 1 / actual
    or expected ~= 0 and math.abs(actual / expected - 1) < 1e-15
  assert(same, ("%s: expected %.17g, got %.17g"):format(what, expected, actual))
end

describe("real functions", function()
  it("have no acosh of a negative number", function()
    local x = -mt.linspace(0, 45, 1000):exp()
    for _, dtype in ipairs { "float32", "float64" } do
      assert.is_true(x:astype(dtype):acosh():isnan():all())
    end
  end)

  it("have the standard's special values, and do not overflow early", function()
    -- stylua: ignore
    for name, rows in pairs {
      acosh = { { 1, 0.0 }, { 0.5, nan }, { 1e200, math.log(2e200) }, { inf, inf } },
      asinh = { { MINUS_0, MINUS_0 }, { -1e200, -math.log(2e200) } },
      atanh = { { 1, inf }, { -1, -inf }, { 2, nan }, { MINUS_0, MINUS_0 } },
      cosh = { { -710, 1.1169973830808555e308 }, { 711, inf } },
      sinh = { { -710, -1.1169973830808555e308 }, { MINUS_0, MINUS_0 } },
      tanh = { { -inf, -1.0 }, { 1e-300, 1e-300 }, { MINUS_0, MINUS_0 } },
      exp = { { -inf, 0.0 }, { 709.782712, math.exp(709.782712) }, { 710, inf } },
      expm1 = { { 1e-20, 1e-20 }, { MINUS_0, MINUS_0 }, { -inf, -1.0 } },
      log = { { MINUS_0, -inf }, { -1, nan }, { TINY, math.log(TINY) } },
      log1p = { { -1, -inf }, { 1e-20, 1e-20 }, { HUGE, math.log(HUGE) }, { MINUS_0, MINUS_0 } },
      sin = { { 1e22, -0.8522008497671888 }, { inf, nan }, { MINUS_0, MINUS_0 } },
      sqrt = { { MINUS_0, MINUS_0 }, { -1, nan } },
      sigmoid = { { -700, math.exp(-700) }, { 800, 1.0 }, { -inf, 0.0 }, { nan, nan } },
      sign = { { nan, nan }, { MINUS_0, 0.0 }, { -TINY, -1.0 } },
      relu = { { nan, nan }, { -inf, 0.0 } },
      atan2 = { { 0.0, MINUS_0, pi }, { MINUS_0, 1, MINUS_0 }, { inf, -inf, 3 * pi / 4 } },
      hypot = { { 3e300, 4e300, 5e300 }, { nan, inf, inf } },
      logaddexp = { { 1000, 1000, 1000 + math.log(2) }, { inf, inf, inf }, { -inf, -inf, -inf }, { nan, inf, nan } },
      floor_divide = {
        { 1, 0.1, 9.0 }, { inf, 2, inf }, { 1, -inf, MINUS_0 }, { -1, 0.0, -inf }, { -1e-300, 1e300, -1.0 },
      },
      remainder = {
        { MINUS_0, 2, 0.0 }, { 4, -2, MINUS_0 }, { -1, inf, inf }, { 1, 0.0, nan }, { inf, 1, nan },
        { 1, 0.1, math.fmod(1, 0.1) }, { -1e300, 7, 7 - math.fmod(1e300, 7) },
      },
      pow = {
        { -inf, 0.5, inf }, { MINUS_0, 0.5, 0.0 }, { nan, 0, 1.0 }, { 1, nan, 1.0 }, { MINUS_0, -1, -inf },
        { -8, 1 / 3, nan },
        { -1, inf, 1.0 }, { HUGE, 1 - 2 ^ -52, HUGE ^ (1 - 2 ^ -52) },
      },
    } do
      for _, row in ipairs(rows) do
        local x = T(row[1], "float64")
        local y = #row == 2 and mt[name](x) or mt[name](x, T(row[2], "float64"))
        assert_value(row[#row], y:item(), ("%s(%s)"):format(name, table.concat(row, ", ", 1, #row - 1)))
      end
    end
  end)

  it("step to the next 16-bit float", function()
    for dtype, format in pairs { float16 = { 2 ^ -10, 2 ^ -24 }, bfloat16 = { 2 ^ -7, 2 ^ -133 } } do
      local step, least = compat.unpack(format)
      local next = mt.nextafter(T({ 1, 1, -1, 0, least, 3 }, dtype), T({ 2, 0, -2, -1, -1, 3 }, dtype))
      assert.are.same({ 1 + step, 1 - step / 2, -1 - step, -least, 0, 3 }, next:totable())
    end
  end)
end)

describe("complex functions", function()
  it("have the standard's special values and branch cuts, and do not overflow early", function()
    local acosh_2 = math.log(2 + math.sqrt(3))
    -- stylua: ignore
    for name, rows in pairs {
      sqrt = {
        { -4, 0.0, 0.0, 2 }, { -4, MINUS_0, 0.0, -2 }, { nan, inf, inf, inf }, { -inf, 1, 0.0, inf },
        { MINUS_0, 0.0, 0.0, 0.0 },
        { 0.0, 2 ^ 1023, 2 ^ 511, 2 ^ 511 }, { 0.0, 2 * TINY, 2 ^ -537, 2 ^ -537 },
      },
      exp = { { inf, 0.0, inf, 0.0 }, { nan, 0.0, nan, 0.0 }, { 1, inf, nan, nan }, { -inf, 1, 0.0, 0.0 } },
      expm1 = { { 1e-20, 1e-20, 1e-20, 1e-20 }, { -inf, inf, -1, 0.0 }, { inf, 0.0, inf, 0.0 } },
      log = {
        { -1, MINUS_0, 0.0, -pi }, { MINUS_0, 0.0, -inf, pi }, { nan, inf, inf, nan }, { 1, 1e-10, 5e-21, 1e-10 },
        { HUGE, HUGE, math.log(HUGE) + math.log(2) / 2, pi / 4 },
      },
      log1p = { { 1e-20, 1e-20, 1e-20, 1e-20 }, { -1, 0.0, -inf, 0.0 }, { -2, MINUS_0, 0.0, -pi } },
      asin = { { 2, 0.0, pi / 2, acosh_2 }, { 2, MINUS_0, pi / 2, -acosh_2 }, { 1e-200, 1e-200, 1e-200, 1e-200 } },
      acos = {
        { 0.0, 0.0, pi / 2, MINUS_0 }, { -2, 0.0, pi, -acosh_2 }, { 0.0, nan, pi / 2, nan },
        { -inf, inf, 3 * pi / 4, -inf },
      },
      asinh = { { MINUS_0, 2, -acosh_2, pi / 2 }, { nan, 0.0, nan, 0.0 }, { 1e300, 0.0, math.log(2e300), 0.0 } },
      acosh = { { -2, MINUS_0, acosh_2, -pi }, { 0.0, 0.0, 0.0, pi / 2 }, { nan, inf, inf, nan } },
      atanh = {
        { 1, 0.0, inf, 0.0 }, { 2, MINUS_0, math.log(3) / 2, -pi / 2 }, { inf, nan, 0.0, nan },
        { 1e300, 0.0, 1e-300, pi / 2 },
      },
      atan = { { MINUS_0, 2, -pi / 2, math.log(3) / 2 } },
      sinh = { { inf, 0.0, inf, 0.0 }, { nan, 0.0, nan, 0.0 }, { inf, 2, -inf, inf } },
      cosh = { { 0.0, 0.0, 1, 0.0 }, { inf, nan, inf, nan } },
      tanh = { { inf, 1, 1, 0.0 }, { 1000, 1, 1, 0.0 }, { 0.0, inf, 0.0, nan } },
      sign = { { 0.0, 0.0, 0.0, 0.0 }, { HUGE, -HUGE, 0.5 ^ 0.5, -0.5 ^ 0.5 }, { 3 * TINY, 4 * TINY, 0.6, 0.8 } },
    } do
      for _, row in ipairs(rows) do
        local result = mt[name](mt.complex(T(row[1], "float64"), T(row[2], "float64"))):item()
        local what = ("%s(%s, %s)"):format(name, row[1], row[2])
        assert_value(row[3], result[1], what .. ".re")
        assert_value(row[4], result[2], what .. ".im")
      end
    end
  end)

  it("divide and measure at any scale", function()
    for _, scale in ipairs { 2 ^ 1021, 2 ^ -1070 } do
      local a, b = mt.complex(3 * scale, 4 * scale), mt.complex(4 * scale, 4 * scale)
      assert.are.same({ 0.875, 0.125 }, (a / b):item())
      assert.are.equal(5 * scale, a:abs():item())
    end
    assert.are.equal(inf, mt.complex(nan, -inf):abs():item())
  end)
end)

describe("an element's result", function()
  it("does not depend on its place or its neighbours", function()
    mt.seed(1)
    local real = mt.randn { 37 } * 20
    real[5], real[22] = 1e30, 2
    for _, dtype in ipairs { "float32", "float64", "complex64", "complex128" } do
      local x = (dtype:find "complex" and mt.complex(real, mt.randn { 37 }) or real):astype(dtype)
      local y = x[{ { -1, 1, step = -1 } }]
      for name, arity in pairs { sin = 1, tan = 1, exp = 1, abs = 1, square = 1, multiply = 2, divide = 2, pow = 2 } do
        local function call(key) return arity == 2 and mt[name](x[key], y[key]) or mt[name](x[key]) end
        local together = call { {} }
        for i = 1, #x do
          assert.tensor_equal(together[{ { i, i } }], call { { i, i } })
        end
      end
    end
  end)

  it("is right in every tile", function()
    local function numbered(shape, dtype)
      local size = shape[1] * shape[2] * (shape[3] or 1)
      return mt.reshape(mt.arange(size), shape):astype(dtype)
    end
    local function check(a, b, out)
      local sum = mt.add(a, b, { out = out })
      local left, right = mt.broadcast_to(a, sum.shape), mt.broadcast_to(b, sum.shape)
      for i = 1, sum.shape[1] do
        for j = 1, sum.shape[2] do
          if sum:get(i, j) ~= left:get(i, j) + right:get(i, j) then error(("wrong at {%d, %d}"):format(i, j)) end
        end
      end
    end
    for _, dtype in ipairs { "int16", "float32", "float64" } do
      local x = numbered({ 70, 133 }, dtype)
      check(x, numbered({ 133, 70 }, dtype).T)
      check(x, numbered({ 133, 70 }, "int32").T)
      check(x, numbered({ 70, 1 }, dtype), numbered({ 133, 70 }, dtype).T)
      check(x[{ { -1, 1, step = -1 }, { 1, -1, step = 2 } }], numbered({ 1, 67 }, dtype))
      check(numbered({ 3001, 3 }, dtype), numbered({ 1, 3 }, dtype))
      check(numbered({ 3001, 3 }, dtype), numbered({ 3001, 1 }, "uint16"))
    end
    local batch = numbered({ 301, 3, 5 }, "float64")
    assert.are.same(batch.mT:totable(), batch.mT:copy():totable())
  end)

  it("is right in an output that is larger than the cache", function()
    local size = (4 * two_to(20)) + 5
    local x = mt.arange(size)
    assert.is_true(mt.array_equal(x + 3, mt.arange(3, size + 3)))
  end)

  it("keeps to its own part of such an output, at any alignment", function()
    local size = (3 * two_to(20)) + 5
    local x, expected = mt.arange(size), mt.arange(3, size + 3)
    for _, before in ipairs { 8, 1 } do
      local buffer = mt.zeros({ before + size + 64 }, "int64")
      local part = buffer[{ { before + 1, before + size } }]
      mt.add(x, 3, { out = part })
      assert.is_true(mt.array_equal(part, expected))
      assert.are.equal(size, mt.count_nonzero(buffer):item())
    end
  end)
end)

describe("astype", function()
  it("truncates and saturates floats, and gives 0 for NaN", function()
    for _, source in ipairs { "float32", "float64", "complex128" } do
      local x = T({ 2.9, -2.9, 1e30, -1e30, nan, 2 ^ 63 }, source)
      assert.are.same({ 2, -2, 127, -128, 0, 127 }, x:astype("int8"):totable())
      assert.are.same({ 2, 0, two_to(32) - 1, 0, 0, two_to(32) - 1 }, x:astype("uint32"):totable())
      assert.tensor_equal(int64 { 2, -2, INT64_MAX, INT64_MIN, 0, INT64_MAX }, x:astype "int64")
      assert.tensor_equal(uint64 { 2, 0, "18446744073709551615", 0, 0, "9223372036854775808" }, x:astype "uint64")
    end
  end)

  it("wraps integers, and tests against zero for bool", function()
    assert.are.same({ 44, 255 }, int64({ 300, -1 }):astype("uint8"):totable())
    assert.are.same({ true, false, true }, int64({ 256, 0, -1 }):astype("bool"):totable())
    assert.are.same({ true, false }, mt.complex({ 0, 0 }, { 1, 0 }):astype("bool"):totable())
  end)

  it("rounds once to the halves", function()
    assert.are.equal(1 + 2 ^ -10, T(1 + 2 ^ -11 + 2 ^ -40):astype("float16"):item())
    assert.are.equal(1 + 2 ^ -7, T(1 + 2 ^ -8 + 2 ^ -40):astype("bfloat16"):item())
    local past_the_tie = int64 "-1157425104234217473" -- -(2^60 + 2^52 + 1)
    assert.are.equal(-(2 ^ 60 + 2 ^ 53), past_the_tie:astype("bfloat16"):item())
  end)

  it("converts between every pair of dtypes", function()
    local dtypes = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
      .. "float16 bfloat16 float32 float64 complex64 complex128"
    local values = {}
    for i = 1, 67 do
      values[i] = i * 37 % 128
    end
    for from in dtypes:gmatch "%S+" do
      for to in dtypes:gmatch "%S+" do
        assert.are.equal(T(values, to):tobytes(), T(values, from):astype(to):tobytes())
      end
    end
  end)
end)

describe("allclose", function()
  it("finds one difference anywhere", function()
    for _, dtype in ipairs { "int32", "float16", "float32", "float64", "complex64" } do
      local x = mt.ones({ 70001 }, dtype)
      assert.is_true(mt.allclose(x, x:copy()))
      for _, place in ipairs { 1, 2049, 70001 } do
        local y = x:copy()
        y[place] = 2
        assert.is_false(mt.allclose(x, y))
      end
    end
  end)

  it("does not overflow on the way", function()
    for dtype, large in pairs { float32 = 3e38, float64 = 1.5e308, complex128 = 1.5e308 } do
      assert.is_true(mt.allclose(T(large, dtype), T(-large, dtype), 2.1, 0))
      assert.is_false(mt.allclose(T(large, dtype), T(-large, dtype), 1.9, 0))
    end
    assert.is_true(mt.allclose(T(1, "float32"), T(1e-40, "float32"), 1e50, 0))
    assert.is_true(mt.allclose(int64(INT64_MAX), int64(INT64_MIN), 0, 2 ^ 64))
    assert.is_false(mt.allclose(int64(INT64_MAX), int64(INT64_MIN), 0, 2 ^ 63))
    assert.is_false(mt.allclose(int64(-1), uint64 "18446744073709551615", 0, 2 ^ 63))
  end)

  it("holds an infinity close only to itself", function()
    assert.is_true(mt.allclose(T { inf, 1 }, T { inf, 1 }))
    assert.is_false(mt.allclose(T { 1.0 }, T { inf }, inf, inf))
    assert.is_true(mt.allclose(T { 1.0 }, T { 0.0 }, inf, 1))
  end)

  it(
    "checks its tolerances even with no elements",
    function() assert_fails("atol", mt.allclose, mt.zeros { 0 }, mt.zeros { 0 }, 0, nan) end
  )
end)

describe("gradients at corners", function()
  local function gradients(fn, ...)
    local inputs = {}
    for i, value in ipairs { ... } do
      inputs[i] = T(value, { dtype = "float64", requires_grad = true })
    end
    local found = { mt.grad(fn(compat.unpack(inputs)), inputs) }
    for i, grad in ipairs(found) do
      found[i] = grad:item()
    end
    return found
  end

  it("are finite and favour neither side", function()
    assert.are.same({ 0 }, gradients(mt.abs, 0))
    assert.are.same({ 0 }, gradients(mt.relu, 0))
    assert.are.same({ 0.5, 0.5 }, gradients(mt.maximum, 2, 2))
    assert.are.same({ 0.5, 0.5 }, gradients(mt.logaddexp, -inf, -inf))
    assert.are.same({ 1, 0, 0 }, gradients(mt.clip, 1, 1, 2))
    assert.are.same({ 0, 0 }, gradients(mt.hypot, 0, 0))
    assert.are.same({ 0, 0 }, gradients(mt.atan2, 0, 0))
    assert.are.same({ 0, 0 }, gradients(mt.pow, 0, 0))
    assert.are.same({ 0, 0 }, gradients(mt.pow, 0, 2))
    assert.are.same({ 0 }, gradients(mt.nan_to_num, nan))
  end)

  it("do not overflow on the way", function()
    assert_value(0.5e-200, gradients(mt.atan2, 1e200, 1e200)[1], "atan2")
    assert_value(1e-200, gradients(mt.asinh, 1e200)[1], "asinh")
  end)
end)
