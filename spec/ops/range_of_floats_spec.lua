-- Results that fit their dtype are reached, whatever lies on the way, and equal values have no spread.
local mt = require "moontensor"
local fails_with = require("spec.support.errors").fails_with

local INF, NAN = math.huge, 0 / 0
local TINIEST = 2 ^ -1074

local function close(expected, actual, rtol)
  expected = mt.tensor(expected, "float64")
  actual = actual:to("cpu"):astype "float64"
  assert.same(expected.shape, actual.shape)
  local same = mt.allclose(actual, expected, { rtol = rtol or 1e-15, atol = 0, equal_nan = true })
  assert(same, ("expected %s, got %s"):format(tostring(expected), tostring(actual)))
end

local function assert_zero(x) assert.equal(0, x:count_nonzero():item()) end

for _, device in ipairs(mt.devices()) do
  local function tensor(values, dtype) return mt.tensor(values, { dtype = dtype or "float64", device = device }) end

  local function gradient(f, x)
    x = x:copy()
    x.requires_grad = true
    return mt.grad(f(x):sum(), { x })
  end

  describe("on " .. device .. ", equal values", function()
    it("have no variance and no gradient, in any dtype, length and direction", function()
      for _, case in ipairs {
        { "float64", 0.1 },
        { "float64", -1.7e308 },
        { "float64", 1e-200 / 3 },
        { "float32", 0.1 },
        { "float16", 0.1 },
        { "bfloat16", 3e38 },
      } do
        for _, shape in ipairs { { 3, 7 }, { 70, 41 }, { 3, 3001 }, { 40001, 1 } } do
          local x = mt.full(shape, case[2], { dtype = case[1], device = device })
          for axis = 1, 2 do
            assert_zero(x:var(axis))
            assert_zero(x:std(axis))
          end
          assert_zero(gradient(mt.std, x))
          assert_zero(gradient(mt.var, x))
        end
      end
    end)

    it("have none as complex numbers, or in cov", function()
      for _, n in ipairs { 3, 49, 3001 } do
        local tenths = mt.full({ 2, n }, 0.1, { device = device })
        local z = mt.complex(tenths, tenths * 7e-5)
        assert_zero(z:std(2))
        assert_zero(z:astype("complex64"):var())
        assert_zero(mt.cov(tenths))
        assert_zero(mt.cov(z))
      end
    end)

    it("are told from values one unit in the last place apart", function()
      local x = tensor { 0.1, 0.1, 0.1, 0.1 + 2 ^ -56 }
      close(3 / 16 * 2 ^ -112, x:var())
      close({ -2 ^ -59, -2 ^ -59, -2 ^ -59, 3 * 2 ^ -59 }, gradient(mt.var, x))
    end)
  end)

  describe("on " .. device .. ", the range of float64", function()
    it("bounds only the result of a sum or a mean", function()
      close(1.5e308, tensor({ 1.5e308, 1.5e308, -1.5e308 }):sum())
      close(1.5e308, tensor({ 1.5e308, NAN, 1.5e308 }):nanmean())
      close(INF, tensor({ -1.5e308, -1.5e308, INF }):mean())
      close(NAN, tensor({ -INF, 1, INF }):mean())
      for _, n in ipairs { 2, 100, 40000 } do
        local row = tensor { 2 ^ 1023, 3 * TINIEST, 1, NAN }
        local x = row:broadcast_to({ n, 4 }):copy()
        close(row:totable(), x:mean(1))
        close(row:totable(), x:matrix_transpose():copy():mean(2))
      end
      local z = mt.complex(tensor { 1.5e308, 1.5e308 }, tensor { TINIEST, 3 * TINIEST }):mean()
      close({ 1.5e308, 2 * TINIEST }, mt.stack { z:real(), z:imag() })
    end)

    it("bounds only the result of std and var", function()
      local scales = tensor { 2 ^ -1060, 2 ^ -600, 1, 2 ^ 511, 2 ^ 1022, 0 }
      for _, n in ipairs { 1, 50, 20000 } do
        local x = tensor({ { 1 }, { 3 } }):tile { n, 1 } * scales
        close(scales:totable(), x:std(1))
        close(scales:totable(), (x - 2 * scales):matrix_transpose():copy():std(2))
        close({ 0, 0, 1, 2 ^ 1022, INF, 0 }, x:var(1))
        close((1.25 * scales):totable(), mt.complex(0.75 * x, x):std(1))
      end
      close(1.5e308 / 2 * math.sqrt(3), tensor({ 1.5e308, -1.5e308, -1.5e308, -1.5e308 }):std())
      close({ NAN, 1e-170 }, tensor({ { 1, INF }, { 1e-170, 3e-170 } }):std(2))
    end)

    it("bounds only the result of nanstd and nanvar", function()
      local scales = tensor { 2 ^ -600, 1, 2 ^ 511, 2 ^ 1022, 0 }
      local x = tensor({ { 1 }, { NAN }, { 3 } }):tile { 50, 1 } * scales
      close(scales:totable(), mt.nanstd(x, 1))
      close({ 0, 1, 2 ^ 1022, INF, 0 }, mt.nanvar(x, 1))
      close((1.25 * scales):totable(), mt.nanstd(mt.complex(0.75 * x, x), 1))
      close(1.5e308 / 2 * math.sqrt(3), mt.nanstd(tensor { 1.5e308, -1.5e308, NAN, -1.5e308, -1.5e308 }))
      close({ -2 ^ 511, 0, 2 ^ 511 }, gradient(mt.nanvar, tensor { 1, NAN, 3 } * 2 ^ 511))
    end)

    it("does not bound the gradient of std", function()
      local third = 1 / (4 * math.sqrt(3))
      for _, case in ipairs {
        { "float64", 1.5e308 },
        { "float64", 2 ^ -1026 },
        { "float32", 3e38 },
        { "float32", 2 ^ -129 },
      } do
        local x = tensor({ 1, -1, -1, -1 }, case[1]) * case[2]
        close({ 3 * third, -third, -third, -third }, gradient(mt.std, x), case[1] == "float32" and 1e-6 or 1e-14)
      end
    end)

    it("bounds only each entry of cov", function()
      local x = tensor({ { 2 ^ 511 }, { 2 ^ -500 }, { 2 ^ 1023 } }) * tensor({ -1, 1 }):tile { 50 }
      local expected = { { 2 ^ 1022, 2 ^ 11, INF }, { 2 ^ 11, 2 ^ -1000, 2 ^ 523 }, { INF, 2 ^ 523, INF } }
      close(expected, mt.cov(x, { correction = 0 }))
    end)

    it("bounds only the points of linspace and arange", function()
      local big, on = 2 ^ 1022, { device = device }
      close({ -3 * big, -big, big, 3 * big }, mt.linspace(-3 * big, 3 * big, 4, on))
      close({ -3 * big }, mt.linspace(-3 * big, 3 * big, 1, on))
      close({ -3 * big, -big, big }, mt.arange(-3 * big, 3 * big, 2 * big, on))
      close({ -3 * big, 0, 3 * big }, mt.linspace(mt.complex(0, -3 * big), mt.complex(0, 3 * big), 3, on):imag())
      assert.equal(50 * TINIEST, mt.linspace(0, 100 * TINIEST, 1001, on)[501])
    end)

    it("bounds only the edges of a histogram, and the values of interp", function()
      local _, edges = mt.histogram(tensor { 0, 100 * TINIEST }, 1000)
      assert.equal(50 * TINIEST, edges[501])
      close({ 2 ^ -1001 }, mt.interp(tensor { 2 ^ 999 }, tensor { 0, 2 ^ 1000 }, tensor { 0, 2 ^ -1000 }))
    end)
  end)

  describe("on " .. device .. ", the range of a 16-bit float", function()
    it("bounds only the result of einsum and diff", function()
      for dtype, big in pairs { float16 = 2 ^ 14, bfloat16 = 2 ^ 126 } do
        local large, small = tensor({ big, big, big, big }, dtype), tensor({ 1 / big }, dtype)
        close({ 4 }, mt.einsum("i,j->j", large, small))
        close({ 4 * big }, mt.einsum("i,i,j->j", large, large, small / 4):astype "float64" * 4)
        close(4 / big, mt.einsum("i,i,j->", small, small, large))
        assert.equal(dtype, mt.einsum("i,j->j", large, small).dtype)
        close({ -2 * big }, mt.diff(tensor({ -3 * big, big, 3 * big }, dtype), { n = 2 }))
      end
    end)
  end)

  describe("on " .. device .. ", a line that the loss does not read", function()
    local function second_row(f)
      return function(x) return f(x)[{ { 2, 2 } }] end
    end

    it("passes back zeros, although it is -inf", function()
      for _, dtype in ipairs { "float64", "float32", "float16" } do
        for _, end_of_range in ipairs { -INF, INF } do
          local x = tensor({ { end_of_range, -INF }, { 3, 3 } }, dtype)
          local first = tensor({ 1, 0 }, dtype)
          close({ { 0, 0 }, { 0.5, 0.5 } }, gradient(second_row(function(t) return t:logsumexp(2) end), x))
          close({ { 0, 0 }, { 0.25, -0.25 } }, gradient(second_row(function(t) return t:softmax() * first end), x))
          close(
            { { 0, 0 }, { 0.5, -0.5 } },
            gradient(second_row(function(t) return t:log_softmax() * first end), x),
            1e-3
          )
          close({ { 0, 0 }, { 1, 1 } }, gradient(second_row(function(t) return mt.logaddexp(t, t) end), x))
        end
      end
    end)

    it("passes back zeros at the second order too", function()
      local function slope(x)
        return mt.grad(x:logsumexp(2):logsumexp(), { x }, { create_graph = true }) * tensor { 1, 0 }
      end
      close({ { 0, 0 }, { 0.25, -0.25 } }, gradient(slope, tensor { { -INF, -INF }, { 3, 3 } }))
    end)

    it("still counts in a derivative by its own seed of zeros", function()
      local x = tensor { 3, 3 }
      x.requires_grad = true
      for f, expected in pairs { [mt.softmax] = { 0.25, -0.25 }, [mt.log_softmax] = { 0.5, -0.5 } } do
        local function slope(seed)
          return mt.grad(f(x), { x }, { grad_outputs = seed, create_graph = true }) * tensor { 1, 0 }
        end
        close(expected, gradient(slope, tensor { 0, 0 }))
      end
    end)

    it("passes back zeros, although it is at a kink", function()
      local x = tensor { { 0, 0 }, { 3, 4 } }
      for _, ord in ipairs { 2, 1, 3, 0.5, -1, INF } do
        assert_zero(
          gradient(second_row(function(t) return mt.linalg.vector_norm(t, { axis = 2, ord = ord }) end), x)[1]
        )
      end
      assert_zero(gradient(second_row(function(t) return t:std(2) end), x)[1])
      assert_zero(gradient(second_row(function(t) return mt.hypot(t, t) + mt.atan2(t, t) end), x)[1])
    end)
  end)

  describe("on " .. device .. ", a line of -inf that the loss reads", function()
    it("shares the gradient of logsumexp, and keeps the NaN of softmax", function()
      close({ 0.5, 0.5 }, gradient(mt.logsumexp, tensor { -INF, -INF }))
      close({ NAN, NAN }, gradient(mt.softmax, tensor { -INF, -INF }))
    end)
  end)
end

describe("interp", function()
  it("refuses an xp that falls or holds NaN, and takes one that repeats", function()
    fails_with({ "interp", "xp must not fall", "4 is followed by 3" }, mt.interp, { 2.5 }, { 4, 3, 2 }, { 40, 30, 20 })
    fails_with({ "interp", "xp[2] is NaN" }, mt.interp, { 2.5 }, { 1, NAN, 3 }, { 1, 2, 3 })
    fails_with({ "interp", "xp[1] is NaN" }, mt.interp, { 2.5 }, { NAN }, { 1 })
    close({ 0.5, 5.5 }, mt.interp({ 0.5, 1.5 }, { 0, 1, 1, 2 }, { 0, 1, 5, 6 }))
  end)
end)
