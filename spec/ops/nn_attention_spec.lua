local mt = require "moontensor"

local by_definition = require "spec.support.by_definition"
local bytes_needed = require("spec.support.process").bytes_needed
local formula = require "spec.ops.attention_formula"

local attention, operand = mt.nn.scaled_dot_product_attention, formula.operand

local TOLERANCES = { float64 = 4e-15, float32 = 2e-6 }

local function assert_near(expected, actual, what)
  assert.same(expected.shape, actual.shape)
  local off, size = (actual - expected):abs():max():item(), expected:abs():max():item()
  assert(off <= TOLERANCES[actual.dtype] * math.max(size, 1), ("%s in %s is off by %g"):format(what, actual.dtype, off))
end

local function as_they_are(x) return x end

--- The result and the gradients of q, k and v, which `arrange` may give other strides.
local function evaluate(operands, options, dtype, arrange)
  local leaves = {}
  for i, x in ipairs(operands) do
    leaves[i] = (arrange or as_they_are)(x:astype(dtype):copy()):detach()
    leaves[i].requires_grad = true
  end
  local y = attention(leaves[1], leaves[2], leaves[3], options)
  local seed = (arrange or as_they_are)(operand(y.shape, 5):astype(dtype))
  return { y:detach(), mt.grad(y, leaves, { grad_outputs = seed }) }
end

--- Holds the kernel's result to the formula, and its gradients to the definition's, which the laws check.
local function check(operands, options, arrange)
  local expected = by_definition(evaluate, operands, options, "float64")
  expected[1] = formula.attend(operands[1], operands[2], operands[3], options)
  for dtype in pairs(TOLERANCES) do
    for i, actual in ipairs(evaluate(operands, options, dtype, arrange)) do
      local part = ({ "result", "gradient of q", "gradient of k", "gradient of v" })[i]
      assert_near(
        expected[i],
        actual,
        ("for %d queries and %d keys, the %s"):format(
          operands[1].shape[operands[1].ndim - 1],
          operands[2].shape[operands[2].ndim - 1],
          part
        )
      )
    end
  end
end

local function operands(heads, key_heads, queries, keys, width, value_width)
  return {
    operand({ heads, queries, width }, 1) * 4,
    operand({ key_heads, keys, width }, 2),
    operand({ key_heads, keys, value_width }, 3),
  }
end

describe("scaled_dot_product_attention", function()
  it("follows the formula on both sides of each strip of queries and block of keys", function()
    for _, sizes in ipairs { { 1, 1 }, { 9, 97 }, { 16, 16 }, { 33, 5 }, { 70, 200 }, { 140, 40 } } do
      for _, is_causal in ipairs { false, true } do
        check(operands(2, 1, sizes[1], sizes[2], 5, 3), { is_causal = is_causal })
      end
    end
    check(operands(1, 1, 20, 20, 32, 70), { scale = -0.125 })
  end)

  it("takes a few queries past a long cache", function()
    for _, sizes in ipairs { { 4, 2, 1, 300 }, { 14, 1, 1, 7 }, { 7, 1, 2, 129 }, { 1, 1, 4, 2 } } do
      check(operands(sizes[1], sizes[2], sizes[3], sizes[4], 19, 16), { is_causal = true })
    end
  end)

  it("takes masks of every layout, which may hide whole blocks and whole queries", function()
    for _, queries in ipairs { 2, 37 } do
      local terms = operand({ 2, queries, 150 }, 4) * 8
      terms[{ {}, {}, { 1, 130 } }] = -math.huge
      terms[{ 1, 2 }] = -math.huge
      terms[{ 2, 1, 7 }] = 0
      for _, mask in ipairs { terms, terms:greater(-4) } do
        for _, view in ipairs { mask, mask.mT:copy().mT, mask[{ {}, { 1, 1 } }], mask[{ {}, {}, { 7, 7 } }] } do
          check(operands(2, 1, queries, 150, 2, 16), { attn_mask = view, is_causal = queries > 2 })
        end
      end
    end
  end)

  it("reads operands with any strides, and broadcasts their batches", function()
    local function by_tokens(x) return mt.moveaxis(mt.moveaxis(x, 2, 3):copy(), 3, 2) end
    local function by_columns(x) return x.mT:copy().mT end
    local function backwards(x) return mt.flip(mt.flip(x):copy()) end
    for _, arrange in ipairs { by_tokens, by_columns, backwards } do
      for _, queries in ipairs { 1, 18 } do
        local q, k, v = operand({ 1, 4, queries, 8 }, 1), operand({ 2, 2, 19, 8 }, 2), operand({ 2, 1, 19, 16 }, 3)
        check({ q, k, v }, { is_causal = true }, arrange)
      end
    end
  end)

  it("weighs evenly the keys of a query whose scores are all the lowest float", function()
    local lowest = mt.full({ 1 }, mt.finfo("float32").min, "float32")
    for _, queries in ipairs { 1, 20 } do
      local results = evaluate(operands(1, 1, queries, 4, 2, 16), { attn_mask = lowest }, "float32")
      assert_near(operand({ 1, 4, 16 }, 3):mean(2), results[1][{ {}, 1 }], "the result")
      assert_near(operand({ 1, queries, 16 }, 5):sum(2) / 4, results[4][{ {}, 1 }], "the gradient of v")
    end
  end)

  it("keeps the digits of small weights", function()
    for dtype, lowest in pairs { float32 = -86, float64 = -700 } do
      -- The second key's weight, which is the result, is e^x / (1 + e^x).
      local x = mt.linspace(lowest, 0, 2001):astype(dtype):reshape { 2001, 1 }
      local pair = mt.tensor({ { 0 }, { 1 } }, dtype)
      local errors = attention(x, pair, pair) / mt.sigmoid(x:astype "float64") - 1
      assert.is_true(errors:abs():max():item() < 3 * mt.finfo(dtype).eps)
    end
  end)

  it("gives NaN to just the queries that see a score of NaN or infinity", function()
    for _, value in ipairs { 0 / 0, math.huge } do
      for _, queries in ipairs { 2, 20 } do
        local k = mt.ones { 200, 1 }
        k[200] = value
        local y = attention(mt.ones { queries, 1 }, k, mt.ones { 200, 8 }, { is_causal = true })
        assert.is_true(y[-1]:isnan():all())
        assert.is_true(y[{ { 1, -2 } }]:equal(1):all())
      end
    end
  end)

  it("gives zeros when there are no keys", function()
    local y = attention(mt.ones { 1, 3 }, mt.zeros { 0, 3 }, mt.zeros { 0, 2 })
    assert.same({ { 0, 0 } }, y:totable())
  end)

  it("keeps the dtype of q, k and v, whatever the mask's", function()
    local x = mt.ones({ 2, 2 }, "bfloat16")
    assert.equal("bfloat16", attention(x, x, x, { attn_mask = mt.zeros { 2, 2 } }).dtype)
    assert.equal("bfloat16", attention(x, x, x, { attn_mask = { 0, 1 } }).dtype)
  end)

  it("gives the same bits with any number of threads", function()
    local threads = mt.get_num_threads()
    finally(function() mt.set_num_threads(threads) end)
    local inputs = operands(6, 2, 300, 250, 16, 16)
    mt.set_num_threads(1)
    local alone = evaluate(inputs, { is_causal = true }, "float32")
    mt.set_num_threads(5)
    for i, shared in ipairs(evaluate(inputs, { is_causal = true }, "float32")) do
      assert.is_true(alone[i] == shared)
    end
  end)

  it("never holds all the scores, forward or backward #native", function()
    local setup = "local x = mt.ones({ 2048, 4 }, 'float32', { requires_grad = true })"
    local call = "mt.nn.scaled_dot_product_attention(x, x, x, { is_causal = true })"
    assert.is_true(bytes_needed(setup, call) < 2e5)
    assert.is_true(bytes_needed(setup, call .. ":sum():backward()") < 2.5e6)
  end)
end)

describe("rope", function()
  it("makes the product of two tokens depend on their distance alone", function()
    for _, interleaved in ipairs { false, true } do
      local function products(offset)
        local x = mt.nn.rope(operand({ 2, 5, 8 }, 1), { offset = offset, interleaved = interleaved })
        return x:matmul(x.mT)
      end
      assert.is_true(mt.allclose(products(0), products(300), 1e-11, 1e-11))
    end
  end)

  it("refuses a tensor that has no room for the dimension of its pairs", function()
    local x = mt.ones { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2 }
    assert.error_matches(function() mt.nn.rope(x, { interleaved = true }) end, "more than 16 dimensions")
  end)
end)
