-- What the passes over a graph must leave as it is. The first call of a compiled function records it, and only later
-- ones run its graph, so each spec calls several times.
local errors = require "spec.support.errors"
local mt = require "moontensor"
local numbers = require "spec.support.numbers"
local support = require "spec.transforms.support"

local assert_close, assert_fast = support.assert_close, support.assert_fast
local fails_with, float, int64, leaf = errors.fails_with, support.float, numbers.int64, support.leaf

describe("the removal of dead code", function()
  it("keeps an unused step that may raise an error", function()
    local compiled = mt.compile(function(a, b)
      mt.floor_divide(a, b)
      return a + b
    end)
    for _ = 1, 3 do
      assert.are.same({ 9 }, compiled(int64 { 7 }, int64 { 2 }):totable())
    end
    assert_fast(compiled)
    fails_with("zero", function() compiled(int64 { 7 }, int64 { 0 }) end)
  end)
end)

describe("scalar code", function()
  it("keeps a product with zero, which is NaN for an infinity", function()
    local compiled = mt.compile(function(x) return (x * 0 + 1) * 2 - 1 end)
    for _ = 1, 3 do
      assert.are.same({ true, false }, mt.isnan(compiled(float { math.huge, 5 })):totable())
    end
    assert_fast(compiled)
  end)

  it("keeps a sum with zero, which drops the sign of a negative zero", function()
    local compiled = mt.compile(function(x) return (-x + 0) * 2 * 3 end)
    for _ = 1, 3 do
      assert.are.same({ false, true }, mt.signbit(compiled(float { 0, 1 })):totable())
    end
    assert_fast(compiled)
  end)
end)

describe("batching", function()
  it("gives each item its own copy of what is computed from a shared value that items later overwrite", function()
    -- Long enough that one item is written before the next is read.
    local shared = mt.arange(5000, { dtype = "float64" })
    local mapped = mt.vmap(function(x)
      local scaled, total = 10 * shared, 100 * shared
      total:add_(scaled)
      scaled:multiply_(x)
      return total + scaled
    end)
    for _ = 1, 3 do
      assert_close(float { { 120 }, { 130 }, { 140 } } * shared, mapped(float { 1, 2, 3 }))
    end
  end)
end)

describe("a program's choice of a graph", function()
  it("tells a call inside no_grad from one outside", function()
    local program = mt.program(function(x) return (x * x):sum() end, mt.placeholder({ 2 }, "float64"))
    local x = leaf { 1, 2 }
    for turn = 1, 3 do
      assert.is_false(mt.no_grad(function() return program(x) end).requires_grad)
      program(x):backward()
      assert_close({ 2 * turn, 4 * turn }, x.grad)
    end
  end)
end)
