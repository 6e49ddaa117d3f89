-- The kernels of cdist, nn.cosine_similarity and the conversions of rotations, against their formulas and definitions.
local mt = require "moontensor"

local by_definition = require "spec.support.by_definition"
require "moontensor.testing"

local T, inf, nan = mt.tensor, math.huge, 0 / 0
local EPSILON = { float32 = 2 ^ -23, float64 = 2 ^ -52 }

--- Sums of the products of these are exact.
local function whole_numbers(shape) return mt.randint(-99, 99, shape):astype "float64" end

describe("cdist", function()
  local function formula(a, b) return (a:expand_dims(-2) - b:expand_dims(-3)):square():sum(-1):sqrt() end

  it("is exact on whole numbers, across panels and strips, in any layout", function()
    mt.seed(1)
    for _, case in ipairs {
      { { 1, 1 }, { 1, 1 } },
      { { 259, 17 }, { 70, 17 } },
      { { 70, 3 }, { 2, 3 } },
      { { 3, 2047 }, { 33, 2047 } },
      { { 2, 2049 }, { 3, 2049 } },
      { { 3, 9, 5 }, { 35, 5 } },
      { { 2, 1, 35, 4 }, { 3, 2, 4 } },
      { { 5, 2, 3 }, { 5, 3, 3 } },
    } do
      local a, b = whole_numbers(case[1]), whole_numbers(case[2])
      local expected = formula(a, b)
      for dtype in pairs(EPSILON) do
        local x, y = a:astype(dtype), b:astype(dtype)
        assert.tensor_equal(expected:astype(dtype), mt.cdist(x, y))
        assert.tensor_equal(expected:astype(dtype), mt.cdist(x.mT:copy().mT, y:flip { axis = -2 }):flip { axis = -1 })
        assert.tensor_equal(expected:astype(dtype), by_definition(mt.cdist, x, y))
      end
    end
  end)

  it("keeps gaps whose squares leave the range, beside others", function()
    local sizes = T { 0, 2 ^ -1070, 2 ^ -600, 2 ^ -452, 1, 2 ^ 448, 2 ^ 600, 2 ^ 1020, inf, nan }
    local points = sizes:expand_dims(-1) * T { 3, -4 }
    assert.tensor_equal(5 * sizes, mt.cdist(mt.zeros { 1, 2 }, points)[1])
    assert.tensor_equal(T { { 5 * 2 ^ -600 } }, mt.cdist({ { 2 ^ 900, 5 * 2 ^ -600 } }, { { 2 ^ 900, 0 } }))
  end)
end)

describe("nn.cosine_similarity", function()
  local cosine = mt.nn.cosine_similarity

  it("follows its formula at every length", function()
    mt.seed(2)
    for _, length in ipairs { 1, 3, 8, 31, 517, 1100, 32768, 32769 } do
      local shape = { length > 2000 and 3 or 131, length }
      local a, b = whole_numbers(shape) + 0.5, whole_numbers(shape) + 0.5
      local expected = (a * b):sum(-1) / ((a * a):sum(-1) * (b * b):sum(-1)):sqrt()
      for dtype, epsilon in pairs(EPSILON) do
        local x, y, close = a:astype(dtype), b:astype(dtype), { rtol = 0, atol = 3 * epsilon }
        assert.tensor_close(expected:astype(dtype), cosine(x, y), close)
        assert.tensor_close(expected:astype(dtype), cosine(x.T:copy(), y.T, { axis = 1 }), close)
      end
    end
  end)

  it("takes vectors of any size, and divides by no less than eps", function()
    local close = { rtol = 1e-15, atol = 0, equal_nan = true }
    local sizes = T({ 2 ^ -1060, 2 ^ -600, 2 ^ -452, 1, 2 ^ 447, 2 ^ 600, 2 ^ 1015 }):expand_dims(-1)
    local a, b = T({ 3, 4 }):tile { 9 } * sizes, T({ -12, 5 }):tile { 9 } * sizes
    for _, other in ipairs { b, b:flip { axis = 1 } } do
      assert.tensor_close(mt.full({ 7 }, -16 / 65), cosine(a, other, { eps = 0 }), close)
    end
    a = T { { 0, 0 }, { 0, 2 ^ -600 }, { 0, 0.125 }, { 0, inf }, { nan, 1 } }
    local expected = T { 0, 2 ^ -599, 0.25, nan, nan } * 0.8
    assert.tensor_close(expected, cosine(a, T({ 3, 4 }):tile { 5, 1 }, { eps = 0.5 }), close)
    assert.tensor_close(expected, cosine(T({ 3, 4 }):tile { 5, 1 }, a, { eps = 0.5 }), close)
  end)
end)

describe("the conversions of rotations", function()
  it("agree with their definitions on a large batch", function()
    mt.seed(3)
    local rotvecs = mt.randn { 2, 9001, 3 } * mt.rand({ 9001, 1 }):square()
    rotvecs[1][{ { 1, 3 } }] = T { { 0, 0, 0 }, { inf, 0, 1 }, { 1, nan, 0 } }
    for dtype, epsilon in pairs(EPSILON) do
      local x, close = rotvecs:astype(dtype):flip { axis = 2 }, { rtol = 0, atol = 4 * epsilon, equal_nan = true }
      for _, convert in ipairs { mt.spatial.quat_from_rotvec, mt.spatial.quat_to_matrix } do
        local expected = by_definition(convert, x)
        assert.tensor_close(expected, convert(x), close)
        x = expected
      end
    end
  end)
end)
