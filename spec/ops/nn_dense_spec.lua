local mt = require "moontensor"

local process = require "spec.support.process"

local bytes_needed, in_new_process, nn = process.bytes_needed, process.in_new_process, mt.nn

local function integers(shape, dtype) return mt.randint(-4, 4, shape):astype(dtype) end
local function by_definition(x, weight) return (x:astype("float64"):expand_dims(-2) * weight):sum(-1) end
local function largest(x) return x:abs():max():item() end

describe("mt.nn", function()
  it("is made when it is first used #native", function()
    local output = in_new_process 'print(rawget(mt, "nn"), mt.nn == mt.nn, rawget(mt, "nn") == mt.nn, mt.nothing)'
    assert.matches("^nil%s+true%s+true%s+nil%s*$", output)
  end)
end)

describe("linear", function()
  for _, dtype in ipairs { "float64", "float32", "float16", "bfloat16" } do
    it("follows the definition with weights of " .. dtype .. ", on both sides of each tile and method", function()
      local sums = dtype == "float64" and dtype or "float32"
      for _, k in ipairs { 9, 64, 419 } do
        for _, n in ipairs { 3, 18, 149 } do
          local weight, bias = integers({ n, k }, dtype), integers({ n }, sums)
          local by_columns = weight.T:copy().T
          for _, m in ipairs { 1, 2, 3, 4, 5, 6, 7, 13, 70 } do
            local x = integers({ m, k }, sums)
            local expected, label = (by_definition(x, weight) + bias):astype(sums), ("%d, %d, %d"):format(m, k, n)
            assert(expected == nn.linear(x, weight, bias) and expected == nn.linear(x, by_columns, bias), label)
            assert(expected == nn.linear(x.T:copy().T, weight, bias, { out = expected.T:copy():fill_(1).T }), label)
          end
        end
      end
    end)
  end

  it("writes each width of a tile's edge, and nothing beyond it", function()
    for _, dtype in ipairs { "float64", "float32" } do
      -- The sums are longer than a block, so the second part adds to the first.
      local x, weights, biases = integers({ 13, 390 }, dtype), integers({ 390, 135 }, dtype), integers({ 135 }, dtype)
      local all = (by_definition(x, weights.T) + biases):astype(dtype)
      for n = 1, 135 do
        for _, m in ipairs { 1, 2, 7, 13 } do
          local part = { { 1, m }, { 1, n } }
          local expected, actual = mt.full({ 14, 150 }, 0.5, dtype), mt.full({ 14, 150 }, 0.5, dtype)
          expected[part] = all[part]
          nn.linear(x[{ { 1, m } }], weights[{ {}, { 1, n } }].T, biases[{ { 1, n } }], { out = actual[part] })
          assert(expected == actual, ("%s, %d by %d"):format(dtype, m, n))
        end
      end
    end
  end)

  it("takes a few rows across large weights that are stored by columns", function()
    local weight, bias = integers({ 70, 2181 }, "float32"), integers({ 2181 }, "float32")
    local x = integers({ 12, 70 }, "float32")
    local expected = by_definition(x, weight.T) + bias
    for _, dtype in ipairs { "float64", "float32", "float16", "bfloat16" } do
      for _, m in ipairs { 1, 2, 3, 7, 12 } do
        local y = nn.linear(x[{ { 1, m } }], weight:astype(dtype).T, bias)
        assert(y:equal(expected[{ { 1, m } }]):all(), ("%s, %d rows"):format(dtype, m))
      end
    end
  end)

  it("reads every 16-bit float as astype does", function()
    for _, dtype in ipairs { "float16", "bfloat16" } do
      local all = mt.frombytes(mt.arange(65536):astype("uint16"):tobytes(), { 65536 }, dtype)
      local weight = mt.zeros({ 65536, 32 }, dtype)
      weight[{ {}, 5 }] = all
      for _, rows in ipairs { 1, 20 } do
        local y = nn.linear(mt.ones({ rows, 32 }, "float32"), weight)[1]
        assert.is_true(mt.logical_or(y:equal(all), mt.logical_and(y:isnan(), all:isnan())):all(), dtype)
      end
    end
  end)

  it("gives the same bits with any number of threads", function()
    local threads = mt.get_num_threads()
    finally(function() mt.set_num_threads(threads) end)
    local weight, bias = mt.randn({ 1501, 416 }, "float32"), mt.randn({ 1501 }, "float32")
    for _, form in ipairs { weight, weight.T:copy().T, weight:astype "bfloat16", nn.quantize(weight) } do
      for _, rows in ipairs { 1, 5, 11, 100 } do
        local x = mt.randn({ rows, 416 }, "float32")
        mt.set_num_threads(1)
        local alone = nn.linear(x, form, bias)
        mt.set_num_threads(5)
        assert.is_true(alone == nn.linear(x, form, bias))
      end
    end
  end)

  it("does not widen narrow weights whole #native", function()
    for _, weight in ipairs { "w", "w:astype 'float16'", "mt.nn.quantize(w)", "mt.nn.quantize(w, { bits = 4 })" } do
      local setup = "local w = mt.ones({ 1024, 1024 }, 'bfloat16'); local weight = " .. weight
      for _, rows in ipairs { 1, 64 } do
        local call = ("mt.nn.linear(mt.ones({ %d, 1024 }, 'float32'), weight)"):format(rows)
        assert.is_true(bytes_needed(setup, call) < 1.2e6, weight)
      end
    end
  end)
end)

describe("matmul", function()
  it("copies neither 16-bit weights nor a matrix that a batch shares #native", function()
    local setup = "local w, x = mt.ones({ 1024, 1024 }, 'bfloat16'), mt.ones({ 2, 3, 4, 1024 }, 'float32')"
    for _, call in ipairs { "x:matmul(w.T)", "x[1][1]:matmul(w)", "x:matmul(w:broadcast_to { 2, 3, 1024, 1024 })" } do
      assert.is_true(bytes_needed(setup, call) < 1e6, call)
    end
  end)
end)

describe("quantize", function()
  for bits, steps in pairs { [8] = 127, [4] = 7 } do
    describe("to " .. bits .. " bits", function()
      it("knows its bits, however they were given", function()
        local weight = mt.ones({ 1, 32 }, "float32") * steps
        for _, packed in ipairs {
          nn.quantize(weight, nil, { bits = bits }),
          nn.quantize(weight, { bits = bits + 0.0 }),
          nn.quantize(weight, { bits = mt.tensor(bits, "int64") }),
        } do
          assert.same({ { 1, 32 }, bits }, { packed.shape, packed.bits })
          assert.is_true(packed:dequantize() == weight)
        end
      end)

      it("takes no time for the rows of an empty matrix", function()
        local packed = nn.quantize(mt.zeros({ 2 ^ 52, 0 }, "float32"), { bits = bits })
        assert.same({ { 2 ^ 52, 0 }, 0 }, { packed.shape, packed.bytes })
      end)

      it("errs by less than a step of each group", function()
        for _, size in ipairs { 2, 6, 32, 96 } do
          local magnitudes = mt.tensor({ 1, 1e30, 1e-30, 0 }, "float32"):reshape { 2, 2, 1 }
          local groups = mt.randn({ 2, 2, size }, "float32") * magnitudes
          local packed = nn.quantize(groups:reshape { 2, 2 * size }, { bits = bits, group_size = size })
          assert.same({ { 2, 2 * size }, bits, size * bits / 2 + 8 }, { packed.shape, packed.bits, packed.bytes })
          local errors = (packed:dequantize():reshape(groups.shape) - groups):abs()
          assert.is_true(errors:less_equal(groups:abs():max(-1, { keepdims = true }) / steps):all())
        end
      end)

      it(
        "gives a large matrix's rows what it gives them apart, in little more than the result's memory #native",
        function()
          local weight = mt.randn({ 3001, 96 }, "float32", { requires_grad = true })
          local function kept(x) return nn.quantize(x, { bits = bits }):dequantize() end
          local apart = mt.concat {
            kept(weight[{ { 1, 1000 } }]),
            kept(weight[{ { 1001, 2000 } }]),
            kept(weight[{ { 2001, -1 } }]),
          }
          assert.is_true(kept(weight) == apart)
          assert.is_true(mt.vmap(kept)(mt.stack { -weight, weight }:detach())[2] == apart)
          assert.is_true(bytes_needed("local w = mt.ones({ 2048, 2048 }, 'bfloat16')", "mt.nn.quantize(w)") < 7e6)
        end
      )

      it("gives linear the weights that it dequantizes to", function()
        for _, size in ipairs { 10, 32, 64, 160 } do
          -- Each group reaches the last step, so that these whole numbers are kept exactly.
          local weight = mt.randint(-steps, steps, { 37, 960 / size, size }):astype "float32"
          weight[{ {}, {}, 2 }] = steps
          weight = (weight * 2 ^ mt.randint(0, 2, { 37, 960 / size, 1 })):reshape { 37, 960 }
          local packed, bias = nn.quantize(weight, { bits = bits, group_size = size }), integers({ 37 }, "float32")
          assert.is_true(packed:dequantize():equal(weight):all())
          for _, rows in ipairs { 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 70 } do
            local x = integers({ rows, 960 }, "float32")
            local expected = by_definition(x, weight) + bias
            assert(nn.linear(x, packed, bias) == expected:astype "float32", size .. ", " .. rows)
            assert(nn.linear(x:astype "float64", packed, bias) == expected)
          end
        end
      end)

      it("lets linear round each row of x by itself, to 16 bits at worst", function()
        local packed = nn.quantize(mt.randn({ 50, 96 }, "float32"), { bits = bits })
        local weight, x = packed:dequantize(), mt.randn({ 300, 96 }, "float32") * 10 ^ mt.randint(-25, 25, { 300, 1 })
        x = x:astype "float32"
        x[1], x[2], x[{ 3, 5 }], x[{ 4, 96 }] = 0, 1 - 2 ^ -24, 0 / 0, math.huge
        local y, spoiled = nn.linear(x, packed), mt.isin(mt.arange(1, 301), mt.tensor { 3, 4 })
        assert.is_false(y[spoiled]:isfinite():any())
        x, y = x[spoiled:logical_not()], y[spoiled:logical_not()]
        local bounds = 1.1 * 2 ^ -15 * x:abs():max(2, { keepdims = true }) * weight:abs():sum(2)
        assert.is_true((y - by_definition(x, weight)):abs():less_equal(bounds):all())
        for i = 1, 5 do
          assert.is_true(
            (nn.linear(x[i], packed) - by_definition(x[{ { i, i } }], weight)):abs():less_equal(bounds[i]):all()
          )
        end
      end)

      it("serves gradients, compiled functions, vmap and every device", function()
        local packed = nn.quantize(mt.randn({ 5, 64 }, "float32"), { bits = bits })
        local x, bias, weight = mt.randn({ 3, 2, 64 }, "float32"), mt.randn({ 5 }, "float32"), packed:dequantize()
        local expected = by_definition(x, weight) + bias
        local function layer(input) return nn.linear(input, packed, bias) end
        local compiled = mt.compile(layer)
        for _, y in ipairs { compiled(x), compiled(x), mt.vmap(layer)(x), mt.compile(nn.linear)(x, packed, bias) } do
          assert.is_true(largest(y - expected) < 1e-4)
        end
        for _, device in ipairs(mt.devices()) do
          assert.is_true(
            largest(nn.linear(x:to(device), packed:to(device), bias:to(device)):to "cpu" - expected) < 1e-4
          )
        end
        x.requires_grad, bias.requires_grad = true, true
        layer(x):sum():backward()
        assert.is_true(largest(x.grad - weight:sum(1)) < 1e-5 and largest(bias.grad - 6) == 0)
      end)
    end)
  end

  it("spoils only the group that holds an infinity or a NaN", function()
    local weight = mt.tensor({ { 1, math.huge, 127, 3 }, { 0, 0, 0 / 0, 1 } }, "float32")
    local back = nn.quantize(weight, { group_size = 2 }):dequantize()
    assert.same({ { true, true, false, false }, { false, false, true, true } }, back:isnan():totable())
  end)

  it("takes empty weights and inputs", function()
    assert.same({ 2, 0 }, nn.linear(mt.ones { 2, 32 }, nn.quantize(mt.zeros { 0, 32 })).shape)
    assert.same({ 0, 3 }, nn.linear(mt.ones { 0, 32 }, nn.quantize(mt.zeros { 3, 32 })).shape)
    assert.same({ 0, 0, 0 }, nn.linear(mt.ones { 0 }, nn.quantize(mt.zeros { 3, 0 }, { bits = 4 })):totable())
  end)

  it("says what is wrong", function()
    local weight = mt.ones { 2, 32 }
    local function fails(text, ...) assert.matches(text, select(2, pcall(...)), 1, true) end
    fails("nn.quantize: bits must be 8 or 4, not 7", nn.quantize, weight, { bits = 7 })
    fails("it is 5 and weight is {2, 32}", nn.quantize, weight, { group_size = 5 })
    fails("positive even number, not 1", nn.quantize, weight, { group_size = 1, bits = 4 })
    fails("weight must be a matrix", nn.quantize, weight[1])
    fails("x is {3} and weight is {2, 32}", nn.linear, mt.ones { 3 }, nn.quantize(weight))
    fails("must be a result of quantize", nn.quantize(weight).dequantize, weight)
    local spoiled = nn.quantize(weight)
    spoiled.codes = spoiled.codes[{ { 1, 1 } }]
    assert.has_error(function() nn.linear(mt.ones({ 32 }, "float32"), spoiled) end)
  end)
end)
