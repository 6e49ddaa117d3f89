-- Operands that are long enough for the kernels' loops over vectors, with lengths that leave a tail.
local mt = require "moontensor"
local assert_fails = require("spec.support.errors").fails_with
local numbers = require "spec.support.numbers"
require "moontensor.testing"

local T, inf, nan = mt.tensor, math.huge, 0 / 0

local function every_second(x) return mt.stack({ x, x }, -1)[{ {}, 1 }] end

describe("division by one integer", function()
  it("is right for every pair of bytes", function()
    for dtype, least in pairs { int8 = -128, uint8 = 0 } do
      local x = mt.arange(least, least + 256):astype "float64"
      x = mt.concat { x, x[{ { 1, 3 } }] }
      local bytes, divisors, quotients, remainders = x:astype(dtype), {}, {}, {}
      for d = least, least + 255 do
        if d ~= 0 then
          local divisor, n = T(d):astype(dtype), #divisors + 1
          divisors[n], quotients[n], remainders[n] =
            { d }, mt.floor_divide(bytes, divisor), mt.remainder(bytes, divisor)
        end
      end
      local expected = (x / T(divisors)):floor()
      assert.tensor_equal(expected:astype("int64"):astype(dtype), mt.stack(quotients))
      assert.tensor_equal((x - expected * T(divisors)):astype(dtype), mt.stack(remainders))
    end
  end)

  it("agrees with division by each element, around every power of two", function()
    mt.seed(1)
    local powers = mt.bitwise_left_shift(numbers.int64(1), mt.arange(0, 64):astype "int64")
    local near = mt.concat { powers - 1, powers, powers + 1, powers * 7, powers * 7 - 1 }
    near = mt.concat { near, -near, mt.randint(1, 1e15, { 21 }) * 12345677 }
    for _, dtype in ipairs { "int16", "uint16", "int32", "uint32", "int64", "uint64" } do
      local x = near:astype(dtype)
      local divisors = mt.unique_values(x[mt.not_equal(x, 0)])
      local quotients, remainders = {}, {}
      for i, divisor in ipairs(mt.unstack(divisors)) do
        quotients[i] = mt.floor_divide(i % 2 == 0 and x or every_second(x), divisor)
        remainders[i] = mt.remainder(x, divisor)
      end
      local each = mt.broadcast_to(divisors:reshape { -1, 1 }, { #divisors, #x }):copy()
      assert.tensor_equal(mt.floor_divide(x, each), mt.stack(quotients))
      assert.tensor_equal(mt.remainder(x, each), mt.stack(remainders))
    end
  end)

  it("promotes, works in place, and refuses zero", function()
    local x = mt.full({ 101 }, 200, "uint8")
    assert.tensor_equal(mt.full({ 101 }, -29, "int16"), mt.floor_divide(x, T(-7, "int8")))
    assert.tensor_equal(mt.full({ 101 }, 4, "uint8"), mt.remainder(x, T(7, "uint8"), { out = x }))
    assert_fails("integer division by zero", mt.floor_divide, x, T(0, "uint8"))
  end)
end)

describe("astype from floats to narrow integers", function()
  it("truncates, saturates, and gives 0 for NaN", function()
    local values = { nan, inf, -inf, 1e30, -1e30, 3e9, -3e9, 0.75, -0.75, 5.5, -5.5 }
    for _, bound in ipairs { 127, 255, 32767, 65535 } do
      for _, value in ipairs { bound - 0.5, bound + 0.5, bound + 1, -bound - 0.5, -bound - 1.5, -bound - 2 } do
        values[#values + 1] = value
      end
    end
    local ranges = { int8 = { -128, 127 }, uint8 = { 0, 255 }, int16 = { -32768, 32767 }, uint16 = { 0, 65535 } }
    for dtype, range in pairs(ranges) do
      local expected = {}
      for i, value in ipairs(values) do
        local clamped = value ~= value and 0 or math.max(range[1], math.min(range[2], value))
        expected[i] = clamped < 0 and math.ceil(clamped) or math.floor(clamped)
      end
      for _, float in ipairs { "float32", "float64" } do
        local x = T(values, float):tile { 31 }
        assert.tensor_equal(T(expected, dtype):tile { 31 }, x:astype(dtype))
        assert.tensor_equal(T(expected, dtype):tile { 31 }, every_second(x):astype(dtype))
      end
    end
  end)
end)

describe("the functions that are made of exponentials and logarithms", function()
  -- Arguments and then the value, from mpmath. They lie on both sides of each change of method.
  local CASES = {
    expm1 = {
      { 2 ^ -30, 9.313225750491594e-10 },
      { 2 ^ -13, 0.00012207776338377108 },
      { 0.34375, 0.4102260349257107 },
      { 0.359375, 0.4324338635650781 },
      { 3.5, 32.11545195869231 },
      { 16.75, 18811895.11953723 },
      { 36.75, 9126877256863954.0 },
      { 84, 3.0250773222011426e+36 },
      { -0.359375, -0.30188748993187414 },
      { -16.75, -0.9999999468421474 },
      { -36.75, -0.9999999999999999 },
      { -87, -1.0 },
      { 88, 1.6516362549940018e+38 },
      { 699, 3.7311512151407716e+303 },
      { 705, 1.505253833063194e+306 },
    },
    sinh = {
      { 2 ^ -30, 9.313225746154785e-10 },
      { 2 ^ -13, 0.0001220703128031649 },
      { 0.34375, 0.35055992624415616 },
      { 0.359375, 0.36716067674847613 },
      { 3.5, 16.542627287634996 },
      { 16.75, 9405948.059768587 },
      { 36.75, 4563438628431978.0 },
      { 84, 1.5125386611005713e+36 },
      { 87, 3.038015112528436e+37 },
      { 699, 1.8655756075703858e+303 },
      { 705, 7.52626916531597e+305 },
    },
    cosh = {
      { 2 ^ -30, 1.0 },
      { 2 ^ -13, 1.0000000074505806 },
      { 0.34375, 1.0596661086815546 },
      { 0.359375, 1.0652731868166019 },
      { 3.5, 16.572824671057315 },
      { 16.75, 9405948.059768641 },
      { 36.75, 4563438628431978.0 },
      { 84, 1.5125386611005713e+36 },
      { 87, 3.038015112528436e+37 },
      { 699, 1.8655756075703858e+303 },
      { 705, 7.52626916531597e+305 },
    },
    tanh = {
      { 2 ^ -30, 9.313225746154785e-10 },
      { 2 ^ -13, 0.00012207031189367021 },
      { 0.34375, 0.330821117493628 },
      { 0.359375, 0.3446633983585721 },
      { 3.5, 0.9981778976111987 },
      { 16.75, 0.9999999999999943 },
      { 36.75, 1.0 },
      { 84, 1.0 },
      { 9, 0.999999969540041 },
      { 18.5, 0.9999999999999998 },
    },
    log1p = {
      { 2 ^ -60, 8.673617379884035e-19 },
      { 2 ^ -25, 2.9802321943606113e-08 },
      { -2 ^ -20, -9.5367477115389e-07 },
      { 0.40625, 0.3409265869705932 },
      { 0.421875, 0.3519764231571782 },
      { -0.296875, -0.3522205935893521 },
      { 2 ^ -20 - 1, -13.862943611198906 },
      { 5, 1.791759469228055 },
      { 2 ^ 59, 40.89568365303678 },
      { 2 ^ 70, 48.520302639196174 },
      { 2 ^ 299, 207.25100698742364 },
      { 2 ^ 400, 277.25887222397813 },
    },
    asinh = {
      { 2 ^ -30, 9.313225746154785e-10 },
      { 2 ^ -13, 0.0001220703121968351 },
      { 0.34375, 0.3373167154703697 },
      { 0.359375, 0.3520572170765277 },
      { 3.5, 1.9657204716496515 },
      { 2 ^ 59, 41.58883083359672 },
      { 2 ^ 70, 49.213449819756114 },
      { 2 ^ 299, 207.94415416798358 },
      { 2 ^ 400, 277.9520194045381 },
    },
    acosh = {
      { 1 + 2 ^ -20, 0.0013810678222475811 },
      { 1.0625, 0.3517373900432606 },
      { 3.5, 1.9248473002384139 },
      { 2 ^ 59, 41.58883083359672 },
      { 2 ^ 70, 49.213449819756114 },
      { 2 ^ 299, 207.94415416798358 },
      { 2 ^ 400, 277.9520194045381 },
    },
    atanh = {
      { 2 ^ -30, 9.313225746154785e-10 },
      { 2 ^ -13, 0.00012207031310632982 },
      { 0.171875, 0.1735980999920943 },
      { 0.5, 0.5493061443340549 },
      { 1 - 2 ^ -20, 7.27804515746079 },
    },
    pow = {
      { 0.75, 0.375, 0.8977346205130202 },
      { 0.71875, 250, 1.3946474093077216e-36 },
      { 1.40625, -240.5, 2.4601422693914974e-36 },
      { -1.5, 7, -17.0859375 },
      { -1.5, -8, 0.03901844231062338 },
      { -1 - 2 ^ -20, 2 ^ 24 + 2, 8886059.673956111 },
      { 2 ^ -70, 0.375, 1.2530333031024255e-08 },
      { 2 ^ 70, -1.25, 4.569570471892876e-27 },
      { 3, 4, 81.0 },
      { 0.71875, 2100, 6.508803570457564e-302 },
      { 1.40625, 2070, 3.086372869986202e+306 },
    },
  }
  local ODD = { sinh = true, tanh = true, asinh = true, atanh = true }

  for name, rows in pairs(CASES) do
    it("include " .. name .. ", which is right to an ulp or two wherever an element lies", function()
      for dtype, ulp in pairs { float32 = 2 ^ -23, float64 = 2 ^ -52 } do
        local cases = T(rows):astype(dtype)
        local are_in_range = mt.logical_and(cases:isfinite():all(2), mt.not_equal(cases, 0):all(2))
        local columns = mt.unstack(cases[are_in_range]:tile { 61, 1 }.T:copy())
        local expected, x, y = table.remove(columns), columns[1], columns[2]
        local actual = mt[name](x, y)
        -- Without SLEEF they are the C library's, which may be two ulps out.
        assert.tensor_close(expected, actual, { rtol = 2 * ulp, atol = 0 })
        assert.tensor_equal(actual:flip(), mt[name](x:flip(), y and y:flip()))
        if ODD[name] then assert.tensor_equal(-actual, mt[name](-x)) end
        assert.tensor_equal(actual, y and mt.pow(x, y, { out = y }) or mt[name](x, { out = x }))
      end
    end)
  end

  it("keep the least subnormal numbers, where the slope is 1", function()
    for dtype, least in pairs { float32 = 2 ^ -149, float64 = 2 ^ -1074 } do
      local x = T({ least, -least, 3 * least, -3 * least }, dtype)
      for _, name in ipairs { "expm1", "log1p", "sinh", "tanh", "asinh", "atanh" } do
        assert.tensor_equal(x, mt[name](x))
      end
    end
  end)
end)

describe("cbrt", function()
  it("gives the roots of exact cubes, from the subnormal to the largest", function()
    for dtype, case in pairs { float32 = { 255, -49, 34 }, float64 = { 208063, -358, 323 } } do
      local wholes = mt.linspace(-case[1], case[1], 301):round()
      local roots = (mt.arange(case[2], case[3] + 1):astype("float64"):exp2():reshape { -1, 1 } * wholes).T
      assert.tensor_equal(roots:astype(dtype), (roots * roots * roots):astype(dtype):cbrt())
    end
  end)

  it("keeps zeros, infinities and NaN, beside other numbers", function()
    for _, dtype in ipairs { "float32", "float64" } do
      local y = T({ 0, numbers.NEGATIVE_ZERO, inf, -inf, nan, 2 }, dtype):cbrt()
      assert.tensor_equal(T({ 0, 0, inf, -inf, nan, 1.2599210498948732 }, dtype), y)
      assert.are.same({ false, true }, y[{ { 1, 2 } }]:signbit():totable())
    end
  end)
end)

describe("erfinv", function()
  it("is within an ulp in each of its pieces", function()
    local x = { 1e-300, 0.01, 0.3, 0.5 }
    for k = 2, 10 do
      x[#x + 1] = 1 - 2 ^ -k
      x[#x + 1] = 1 - 1.625 * 2 ^ -k
    end
    -- From mpmath.
    -- stylua: ignore
    local expected = T {
      8.86226925452758e-301, 0.008862501280950598, 0.2724627147267543, 0.4769362762044699, 0.8134198475976185,
      0.5872598738282325, 1.0847870400692832, 0.8999338395927327, 1.3171503349861307, 1.1577638811641575,
      1.523019401996956, 1.3812084395992181, 1.7094723742995115, 1.580671620632204, 1.8809517454731395,
      1.7622542953228637, 2.0404520146056093, 1.9298785200188564, 2.190099968353768, 2.086234045945191,
      2.331467773621948, 2.2332563223875335,
    }
    assert.tensor_close(expected, mt.erfinv(x), { rtol = 2 ^ -52, atol = 0 })
    assert.tensor_close(-expected, mt.erfinv(-T(x)), { rtol = 2 ^ -52, atol = 0 })
  end)

  it("is undone by erf and erfc", function()
    local x = mt.linspace(-1, 1, 4001)
    assert.tensor_close(x, x:erfinv():erf(), { rtol = 1e-15, atol = 0 })
    x = 1 - mt.linspace(-12, -1, 4001):exp2()
    assert.tensor_close(1 - x, x:erfinv():erfc(), { rtol = 5e-15, atol = 0 })
  end)
end)

describe("digamma", function()
  it("takes ordinary, negative and huge numbers side by side", function()
    local x = T({ 1e-8, 0.25, 3.5, 1e15, 1e17, -2.5, 0, -1, inf, nan, 1.4616321449683622 }):tile { 7 }
    -- From mpmath.
    -- stylua: ignore
    local expected = T({
      -100000000.57721564, -4.2274535333762655, 1.103156640645243, 34.538776394910684, 39.14394658089878,
      1.103156640645243, -inf, nan, inf, nan, -9.241265521729427e-17,
    }):tile { 7 }
    assert.tensor_close(expected, x:digamma(), { rtol = 1e-15, atol = 0, equal_nan = true })
    local singles = x[{ { 1, 10 } }]:astype("float32"):digamma()
    assert.tensor_close(expected[{ { 1, 10 } }]:astype "float32", singles, { rtol = 2e-7, atol = 0, equal_nan = true })
  end)
end)

describe("interp", function()
  local x = mt.arange(-300, 1401):astype "float64" / 256

  it("follows points that come in order", function()
    local expected = 2 * x:clip(0, 1) - (x - 1):clip(0, 2) + 4 * (x - 3):clip(0, 1)
    assert.tensor_equal(expected, mt.interp(x, { 0, 1, 3, 4 }, { 0, 2, 0, 4 }))
    local values = mt.complex({ 0, 2, 0, 4 }, { 0, -2, 0, -4 })
    assert.tensor_equal(mt.complex(expected, -expected), mt.interp(x, { 0, 1, 3, 4 }, values))
  end)

  it("gives them what it does in any other order, whatever the values", function()
    local knots = { 0, 1, 1, 2, 3, 4, 5 }
    for _, values in ipairs { { 1, inf, 2, -1.5e308, 1.5e308, 0, 1e-310 }, { nan, 1, 5, 5, -inf, -inf, 0 } } do
      assert.tensor_equal(mt.interp(x:flip(), knots, values):flip(), mt.interp(x, knots, values))
    end
  end)
end)

describe("nonzero", function()
  it("finds every pattern of eight elements", function()
    local mask, expected = {}, {}
    for i = 1, 8 * 256 + 45 do
      local pattern, bit = math.floor((i - 1) / 8) * 37 % 256, (i - 1) % 8
      mask[i] = math.floor(pattern / 2 ^ bit) % 2 == 1
      if mask[i] then expected[#expected + 1] = i end
    end
    assert.are.same(expected, mt.flatnonzero(T(mask)):totable())
  end)
end)

describe("copies", function()
  it("take every second element, of any size", function()
    for _, dtype in ipairs { "uint8", "int16", "float32", "float64", "complex128" } do
      local evens = mt.arange(0, 255):astype(dtype)[{ { 1, -1, step = 2 } }]
      assert.tensor_equal(mt.arange(0, 255, 2):astype(dtype), evens:copy())
    end
  end)

  it("put blocks of unequal sizes in their places", function()
    local whole = mt.arange(0, 35 * 41):reshape { 35, 41 }
    local function part(top, bottom, left, right) return whole[{ { top, bottom }, { left, right } }] end
    local rows = {
      { part(1, 20, 1, 7), part(1, 20, 8, 41).T:copy().T },
      { part(21, 21, 1, 41) },
      { part(22, 35, 1, 30), part(22, 35, 31, 31), part(22, 35, 32, 41) },
    }
    assert.tensor_equal(whole, mt.block(rows))
    rows[2][1] = part(21, 21, 1, 40)
    assert_fails("must be equal", mt.block, rows)
  end)
end)

describe("bincount", function()
  it("counts labels that several threads check, and names the first that is wrong", function()
    local labels = mt.arange(0, 200003):astype "int64" % 4 + 1
    assert.are.same({ 50001, 50001, 50001, 50000, 0 }, mt.bincount(labels, { minlength = 5 }):totable())
    labels[70000], labels[140000], labels[200003] = -71, -72, -73
    assert_fails("-71", mt.bincount, labels)
  end)
end)

describe("a long draw", function()
  -- Each is the sum of i * element i, for the first 1,003 words of numpy.random.Philox with the key 42.
  local function weighted_sum(draw, ...)
    mt.seed(42)
    return (draw(...):astype "float64" * mt.arange(1, 1004)):sum():item()
  end

  it(
    "of floats has the top bits of Philox's words",
    function() assert.are.equal(4193497064845 / 2 ^ 24, weighted_sum(mt.rand, { 1003 }, "float32")) end
  )

  it("of integers has the high halves of their products with the number of choices", function()
    assert.are.equal(998101, weighted_sum(mt.randint, 0, 4, { 1003 }, "uint8"))
    assert.are.equal(249952416783, weighted_sum(mt.randint, 0, 1000002, { 1003 }))
    assert.are.equal(1073535312061372, weighted_sum(mt.randint, 0, 4294967294, { 1003 }))
    assert.are.equal(1073535312321468, weighted_sum(mt.randint, 0, 4294967295, { 1003 }))
  end)
end)
