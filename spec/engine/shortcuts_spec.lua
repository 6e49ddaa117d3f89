-- Small calls that skip the general path must give its results and errors. A last table of options, even an empty one,
-- keeps a call from being bare, and a key within a list is always the op's.
local mt = require "moontensor"
require "moontensor.testing"
local compat = require "spec.support.compat"
local fails = require("spec.support.errors").fails
local numbers = require "spec.support.numbers"

local int64 = numbers.int64

local function leaf(data, dtype) return mt.tensor(data, dtype or "float64", { requires_grad = true }) end

local function assert_same_bits(expected, actual)
  assert.are.same({ expected.dtype, expected.shape }, { actual.dtype, actual.shape })
  assert.are.equal(expected:tobytes(), actual:tobytes())
end

local function message_of(fn, ...)
  local ok, message = pcall(fn, ...)
  assert.is_false(ok)
  return (tostring(message):gsub("^.-:%d+: ", ""))
end

describe("a call that ends with nil", function()
  local a = mt.tensor { { 4.0, 7 }, { 2, 6 } }

  it("is the call without it", function()
    for _ = 1, 3 do
      assert.tensor_close(mt.tensor { { 0.6, -0.7 }, { -0.2, 0.4 } }, mt.inverse(a, nil))
      assert.are.same({ { 8, 14 }, { 4, 12 } }, mt.add(a, a, nil, nil):totable())
      assert.are.equal(19, a:sum(nil):item())
    end
  end)

  it("still lacks what it needs, and takes nothing after it", function()
    for _ = 1, 3 do
      fails(function() mt.add(a, nil) end, "add", "is missing")
      fails(function() mt.add(a, nil, a) end, "add", "at most 2")
      fails(function() mt.inverse(a, { out = a:copy() }, nil) end, "inverse", "at most 1")
    end
  end)
end)

describe("a bare call on the tape", function()
  it("gives the values and both derivatives of the general path", function()
    local constant = mt.tensor { { 0.5, -1 }, { 2, 0.25 } }
    for _, dtype in ipairs { "float64", "float32", "float16" } do
      local x = leaf({ { 2, 1 }, { 0.5, 3 } }, dtype)
      local calls = {
        { "add", x, constant },
        { "multiply", x, x },
        { "multiply", constant + 1, x },
        { "multiply", 3, x },
        { "divide", x, 0.3 },
        { "pow", x, 2 },
        { "matmul", x.T, x },
        { "where", constant:greater(0), x, 1.5 },
        { "inverse", x },
        { "exp", x },
        { "sum", x, n = 3 },
      }
      for _, call in ipairs(calls) do
        local function outcome(options)
          local args, count = { compat.unpack(call, 2) }, (call.n or #call) - 1
          args[count + 1] = options
          local y = mt[call[1]](compat.unpack(args, 1, count + 1))
          local first = mt.grad((y * y):sum(), { x }, { create_graph = true })
          return { y, first, mt.grad(first:sum(), { x }) }
        end
        local expected = outcome {}
        for _ = 1, 2 do
          for i, actual in ipairs(outcome()) do
            assert_same_bits(expected[i], actual)
          end
        end
      end
    end
  end)

  it("notices a later change to an operand that it saved", function()
    local x = leaf { 1, 2 }
    for _ = 1, 3 do
      local factor = mt.tensor { 3.0, 4 } + 0
      local y = (x * factor):sum()
      assert.are.same({ 3, 4 }, mt.grad(y, { x }):totable())
      factor:add_(1)
      fails(function() y:backward() end, "multiply", "changed in place")
    end
  end)

  it("follows a write that drew its operand onto the tape", function()
    for _ = 1, 3 do
      local x, whole = leaf { 1, 2 }, mt.zeros { 2, 2 }
      local row = whole[1]
      whole:add_(x)
      assert.are.same({ 2, 4 }, mt.grad((row * row):sum(), { x }):totable())
    end
  end)

  it("records by the mode of its own coroutine", function()
    local x = leaf { 1, 2 }
    local inside = coroutine.wrap(function()
      for _ = 1, 3 do
        assert.is_true((x + x).requires_grad)
        coroutine.yield()
      end
    end)
    for _ = 1, 3 do
      mt.no_grad(function()
        assert.is_false((x + x).requires_grad)
        inside()
        assert.is_false((x + x).requires_grad)
      end)
      assert.is_false((x:detach() + 1).requires_grad)
    end
  end)

  it("writes to a leaf only within no_grad, which spoils what saved it", function()
    local x = leaf { 1, 2 }
    for step = 1, 3 do
      local y = (x * x):sum()
      fails(function() x:add_(1) end, "add_", "leaf")
      mt.no_grad(function() x:add_(1) end)
      assert.are.same({ 1 + step, 2 + step }, x:totable())
      fails(function() y:backward() end, "changed in place")
    end
  end)

  it("fails as the general path does", function()
    local singular, freed = leaf { { 1, 2 }, { 2, 4 } }, leaf { { 1, 2 }, { 3, 4 } }
    assert.are.same({ 2, 2 }, (freed + singular).shape)
    freed:free()
    for _ = 1, 3 do
      assert.are.equal(message_of(mt.inverse, singular, {}), message_of(mt.inverse, singular))
      assert.are.equal(message_of(mt.add, singular, freed, {}), message_of(mt.add, singular, freed))
    end
  end)

  it("is part of a compiled function", function()
    local w = leaf { 1, 2 }
    local function square() return w * w end
    square()
    local compiled = mt.compile(square)
    for step = 1, 3 do
      assert.are.same({ step ^ 2, (step + 1) ^ 2 }, compiled():totable())
      mt.no_grad(function() w:add_(1) end)
    end
  end)
end)

describe("a bare call with a larger result", function()
  it("gives a tensor of its own, and writes to one", function()
    local column, row = mt.arange(1, 21):reshape { 20, 1 }, mt.arange(1, 31)
    for _ = 1, 3 do
      local first, second = column * row, column * row
      assert.are.equal(2 * 210 * 465, first:add_(second):sum():item())
      assert.are.equal(210 * 465, second:sum():item())
      assert.is_true(rawequal(first, mt.multiply(column, row, { out = first })) and first == second)
      fails(function() mt.floor_divide(first, int64 { 0 }) end, "floor_divide", "zero")
    end
  end)
end)

describe("a repeated call", function()
  it("is not taken for one that gives the same value to another parameter", function()
    for _ = 1, 4 do
      assert.are.same({ { 1 }, { 0 } }, mt.eye(2, 1):totable())
      assert.are.same({ { 0, 1 }, { 0, 0 } }, mt.eye(2, { k = 1 }):totable())
    end
  end)
end)

describe("a call that changes nothing", function()
  local calls = { mt.asarray, mt.atleast_1d, mt.atleast_2d, mt.detach, function(x) return x:to "cpu" end }

  it("gives another handle on the same elements, at any size", function()
    for _, call in ipairs(calls) do
      for _, size in ipairs { 2, 100, 300 } do
        local whole = mt.zeros { size, 8 } + 1
        local x = whole[{ { 2, -1 }, { 8, 1, step = -2 } }]
        local y, freed = call(x), call(whole)
        freed:free()
        assert.are.same({ { size - 1, 4 }, { 8, -2 } }, { y.shape, y.strides })
        x:free()
        y:set(1, 2, 5)
        assert.are.equal(5, whole:get(2, 6))
        fails(function() call(x) end, "freed")
        fails(function() call(mt.broadcast_to(y[1], { 2, 4 })):fill_(0) end, "broadcast")
      end
    end
  end)

  it("passes a gradient on, unless it detaches", function()
    for _, call in ipairs(calls) do
      local x, later = leaf { { 1, 2 } }, mt.zeros { 1, 2 }
      local before = call(later)
      later:add_(x)
      assert.are.same({ call ~= mt.detach, call ~= mt.detach }, { call(x).requires_grad, before.requires_grad })
      local expected = call == mt.detach and { { 2, 4 } } or { { 4, 8 } }
      assert.are.same(expected, mt.grad(((call(x) + before) * x):sum(), { x }):totable())
    end
  end)

  it("may write to a leaf through its detached view", function()
    local x = leaf { 1, 2 }
    x:detach():add_(1)
    assert.are.same({ 2, 3 }, x:totable())
  end)

  it("is not one that has a rank or a device to change", function()
    for _, size in ipairs { 2, 300 } do
      local x = mt.ones { size }
      assert.are.same({ 1, size }, mt.atleast_2d(x).shape)
      assert.are.same({ 1 }, mt.atleast_1d(x:sum()).shape)
      assert.are.equal("meta", x:to("meta").device)
      fails(function() x:to "cpu\0" end, "zero byte")
    end
  end)
end)

describe("a part of a large complex tensor", function()
  it("is a view, unless it is asked for in place, and passes a gradient on", function()
    local x = mt.ones({ 300 }, { requires_grad = true })
    local z = mt.complex(x, 2 * x)
    assert_same_bits(mt.full({ 300 }, 7.0), mt.grad((z:real() + 3 * z:imag()):sum(), { x }))
    z = z:detach():copy()
    z:imag():add_(z:real())
    assert.are.same({ 1, 3 }, z[300]:item())
    assert.is_true(rawequal(z, z:imag_()))
    assert.are.same({ 3, 0 }, z[300]:item())
  end)
end)

describe("a repeated random call", function()
  local x = mt.ones { 5 }
  local draws = {
    function(options) return mt.rand({ 5 }, options) end,
    function(options) return mt.randn_like(x, options) end,
    function(options) return mt.randint(1, 1000, { 5 }, options) end,
    function(options) return mt.random.gamma(x, 2, nil, options) end,
    function(options) return mt.nn.dropout(x, 0.5, options) end,
  }

  it("takes the stream's next draw, as one with out does", function()
    for _, draw in ipairs(draws) do
      local function sequence(with_out)
        local out, results = with_out and draw {}, {}
        for seed = 1, 2 do
          mt.seed(seed)
          for _ = 1, 5 do
            results[#results + 1] = draw({ out = out or nil }):tobytes()
          end
        end
        return { results, mt.random.get_state():tobytes() }
      end
      assert.are.same(sequence(true), sequence(false))
    end
  end)

  it("leaves the stream alone when it fails", function()
    local p = mt.tensor { 0.5, 0.5 }
    for _ = 1, 4 do
      mt.random.bernoulli(p)
    end
    local state = mt.random.get_state()
    p[1] = 2
    fails(function() mt.random.bernoulli(p) end, "from 0 to 1")
    assert.is_true(state == mt.random.get_state())
  end)
end)

describe("a small vector", function()
  it("gives what a mask or indices pick, in any dtype and with any strides", function()
    local backward = { { -1, 1, step = -1 } }
    local mask, indices = mt.tensor { true, false, true, true }, int64 { 4, -4, 2, 2, -1 }
    local keys = { mask, mask[backward], mask:less(mask), indices, indices[backward], indices:astype "int32" }
    for _, dtype in ipairs { "bool", "int16", "float32", "float64", "complex128" } do
      local x = mt.tensor({ 0, 2, 0, 4 }):astype(dtype)
      for _, key in ipairs(keys) do
        assert_same_bits(x[{ key }], x[key])
        assert_same_bits(x[backward][{ key }], x[backward][key])
      end
    end
    assert.are.same({ 10, 30, 40 }, int64({ 10, 20, 30, 40 })[mask]:totable())
    assert.are.same({ 40, 10, 20, 20, 40 }, int64({ 10, 20, 30, 40 })[indices]:totable())
    local weights = leaf { 1, 2, 3, 4 }
    assert.are.same({ 1, 0, 1, 1 }, mt.grad(weights[mask]:sum(), { weights }):totable())
  end)

  it("refuses a key that does not fit", function()
    local x = mt.ones { 3 }
    for _, key in ipairs { int64 { 1, 0 }, int64 { 4 }, int64 { -4 }, mt.tensor { true, true } } do
      assert.are.equal(message_of(function() return x[{ key }] end), message_of(function() return x[key] end))
    end
  end)

  it("finds the true elements of a mask on both sides of the size that is scanned", function()
    for _, size in ipairs { 0, 1, 256, 257 } do
      local places = mt.arange(1, size + 1)
      assert_same_bits(mt.arange(1, size + 1, 3), mt.nonzero((places % 3):equal(1))[1])
      assert_same_bits(places, mt.flatnonzero(places))
    end
  end)
end)

describe("a few labels", function()
  it("are counted as many are", function()
    for _, largest in ipairs { 3, 256, 257 } do
      local labels = int64 { 2, largest, 2 }
      local expected = mt.arange(1, largest + 1):equal(2):astype "int64" * 2
      expected[largest] = 1
      assert_same_bits(expected, mt.bincount(labels))
    end
    assert.are.same({ 0, 1, 0 }, mt.bincount(int64 { 2 }, { minlength = 3 }):totable())
    assert.are.same({ 0 }, mt.bincount(mt.zeros({ 0 }, "int64")).shape)
    local wrong = int64 { 1, 0 }
    assert.are.equal(message_of(mt.bincount, wrong:astype "int32"), message_of(mt.bincount, wrong))
  end)
end)

describe("a few repeats", function()
  it("give each element its count, on both sides of the total that is scanned", function()
    local x = int64 { 7, 8, 9 }
    for _, last in ipairs { 0, 254, 255 } do
      local expected = mt.concat { int64 { 7, 7 }, mt.full({ last }, 9, "int64") }
      assert_same_bits(expected, mt.repeat_interleave(x, int64 { 2, 0, last }))
    end
    assert.are.same({ 0 }, mt.repeat_interleave(x, int64 { 0, 0, 0 }).shape)
    local wrong = int64 { 1, -1, 1 }
    assert.are.equal(message_of(mt.repeat_interleave, x, mt.flip(wrong)), message_of(mt.repeat_interleave, x, wrong))
  end)
end)

describe("filling a small tensor with a number", function()
  it("is assigning that number", function()
    for _, dtype in ipairs { "bool", "uint8", "int64", "bfloat16", "float32", "complex64" } do
      for _, number in ipairs { 1, -1, 0.1, 300, 1e300, 0 / 0 } do
        local filled, assigned = mt.zeros({ 2, 3 }, dtype), mt.zeros({ 2, 3 }, dtype)
        local ok = pcall(function() assigned[2] = number end)
        assert.are.equal(ok, (pcall(mt.fill_, filled[2], number)))
        assert_same_bits(assigned, filled)
      end
    end
    local x = mt.zeros { 2, 2 }
    assert.is_true(rawequal(x, x:fill_(1)))
    x[{ {}, 1 }]:fill_(2)
    assert.are.same({ { 2, 1 }, { 2, 1 } }, x:totable())
  end)

  it("counts as a write", function()
    local x, factor = leaf { 1, 2 }, mt.ones { 2 }
    local y = (x * factor):sum()
    factor:fill_(3)
    fails(function() y:backward() end, "changed in place")
    fails(function() mt.broadcast_to(factor, { 1, 2 }):fill_(0) end, "fill_", "broadcast")
    local reset = mt.compile(function() factor:fill_(5) end)
    for _ = 1, 3 do
      factor:fill_(0)
      reset()
      assert.are.same({ 5, 5 }, factor:totable())
    end
  end)
end)

describe("one tiny matrix", function()
  it("has the inverse that it has in a batch, bit for bit", function()
    mt.seed(3)
    for _, dtype in ipairs { "float64", "float32" } do
      for n = 2, 4 do
        local shape = { 100, n, n }
        -- Small whole numbers bring ties and zeros, and the scales lie on both sides of the fast test's limits.
        local scales = mt.pow(10, mt.linspace(0, 17, 100)):reshape { 100, 1, 1 }
        local stretched = mt.randn(shape) * (1 + scales * mt.eye(n)[1])
        local batch = mt.concat({ mt.randn(shape), mt.randint(-1, 1, shape):astype "float64", stretched }):astype(dtype)
        for _, matrices in ipairs { batch, batch.mT } do
          local together = mt.inverse(matrices, { check = false })
          for i = 1, #matrices do
            assert.are.equal(together[i]:tobytes(), mt.inverse(matrices[i], { check = false }):tobytes())
          end
        end
      end
    end
  end)
end)
