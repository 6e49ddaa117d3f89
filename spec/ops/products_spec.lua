local compat = require "spec.support.compat"
local mt = require "moontensor"
local numbers = require "spec.support.numbers"
require "moontensor.testing"

local int64 = numbers.int64

describe("einsum", function()
  it("contracts in an order that keeps its temporaries small", function()
    -- Taken from the left, the first product would have 10^12 elements.
    local long = mt.broadcast_to(mt.ones({ 1 }), { 1000000 })
    assert.are.equal(1e12, mt.einsum("i,j,i,j", long, long, long, long):item())
    local tall = mt.broadcast_to(mt.ones({ 1, 1 }), { 1000000, 2 })
    assert.are.equal(2e6, mt.einsum("ia,ja,j->i", tall, tall, long)[1])
  end)

  it("lets three dots stand for nothing among as many letters as there can be", function()
    local shape = { 2, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 5 }
    assert.are.same({ 15.0, 15.0 }, mt.einsum("a...bcdefghijklmnop->...a", mt.ones(shape)):totable())
  end)

  it("takes a long chain", function()
    local letters, terms, operands = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", {}, {}
    for i = 1, 51 do
      terms[i], operands[i] = letters:sub(i, i + 1), int64({ { 1, 1 }, { 0, 1 } })
    end
    assert.are.same(
      { { 1, 51 }, { 0, 1 } },
      mt.einsum(table.concat(terms, ",") .. "->aZ", compat.unpack(operands)):totable()
    )
  end)

  it("refuses a result of too many dimensions", function()
    local x = mt.ones({ 1, 1, 1, 1, 1, 1, 1, 1, 1 })
    assert.error_matches(function() mt.einsum("abcdefghi,jklmnopqr", x, x) end, "16 dimensions")
    assert.error_matches(function() mt.tensordot(x, x, { axes = 0 }) end, "16 dimensions")
  end)
end)

--- The results of a function on one thread and on three.
local function on_one_thread_and_three(fn)
  local threads = mt.get_num_threads()
  mt.set_num_threads(1)
  local alone = fn()
  mt.set_num_threads(3)
  local shared = fn()
  mt.set_num_threads(threads)
  return alone, shared
end

describe("a long dot product", function()
  local LENGTH = 3 * 32768 + 37

  it("has every term", function()
    mt.seed(1)
    local a, b = mt.randint(-9, 9, { 2, 3, LENGTH }), mt.randint(-9, 9, { 2, 1, LENGTH })
    local expected = (a * b):sum(-1)
    for _, dtype in ipairs { "float32", "float64", "complex64", "complex128" } do
      assert.tensor_equal(expected:astype(dtype), mt.matmul(a:astype(dtype), b:astype(dtype).mT):squeeze(-1))
      assert.tensor_equal(expected:astype(dtype), mt.matmul(b:astype(dtype), a:astype(dtype).mT):squeeze(-2))
    end
  end)

  it("conjugates the first vector of vecdot", function()
    mt.seed(2)
    for _, shape in ipairs { { LENGTH }, { 3, 1031 } } do
      local a, b, c, d =
        mt.randint(-9, 9, shape), mt.randint(-9, 9, shape), mt.randint(-9, 9, shape), mt.randint(-9, 9, shape)
      for _, dtype in ipairs { "complex64", "complex128" } do
        local function complex(re, im) return mt.complex(re:astype "float64", im:astype "float64"):astype(dtype) end
        local x, y, expected = complex(a, b), complex(c, d), complex((a * c + b * d):sum(-1), (a * d - b * c):sum(-1))
        assert.tensor_equal(expected, mt.vecdot(x, y))
        assert.tensor_equal(expected, mt.vecdot(x:flip { axis = -1 }, y:flip { axis = -1 }))
        if #shape == 2 then
          assert.tensor_equal(expected, mt.vecdot(x.T:copy(), y.T, { axis = 1 }))
          assert.tensor_equal(expected, mt.vmap(function(u, v) return mt.vecdot(u, v) end)(x, y))
        end
      end
    end
  end)

  it("has the same bits on any threads, alone and in a batch", function()
    local x, y = mt.randn { 1, LENGTH }, mt.randn { LENGTH, 1 }
    local alone, shared = on_one_thread_and_three(function() return mt.matmul(x, y) end)
    assert.tensor_equal(alone, shared)
    assert.tensor_equal(mt.broadcast_to(alone, { 257, 1 }), mt.matmul(mt.broadcast_to(x, { 257, LENGTH }), y))
  end)
end)

describe("a matrix times its own transpose", function()
  it("is what it is with a copy, on any threads", function()
    for _, dtype in ipairs { "float32", "float64" } do
      for _, x in ipairs { mt.randn({ 385, 67 }, dtype), mt.randn({ 390, 411 }, dtype).T } do
        local expected = mt.matmul(x, x.T:copy())
        local alone, shared = on_one_thread_and_three(function() return mt.matmul(x, x.T) end)
        assert.tensor_equal(expected, alone)
        assert.tensor_equal(expected, shared)
      end
    end
  end)

  it("has the sums of its rows' products", function()
    local steps = mt.ones({ 203, 203 }):tril()
    local counts = mt.arange(1, 204):astype "float64"
    assert.tensor_equal(mt.minimum(counts, counts:reshape { -1, 1 }), mt.matmul(steps, steps.T))
    assert.tensor_equal(204 - mt.maximum(counts, counts:reshape { -1, 1 }), mt.matmul(steps.T, steps))
  end)
end)

describe("kron", function()
  it("takes more than eight dimensions", function()
    local x = int64({ 1, 2 }):reshape({ 2, 1, 1, 1, 1, 1, 1, 1, 1, 1 })
    assert.are.same({ 1, 2, 2, 4 }, mt.kron(x, x):flatten():totable())
  end)
end)
