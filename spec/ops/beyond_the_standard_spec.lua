-- What small samples do not reach in the functions that NumPy and PyTorch have beyond the standard.
local mt = require "moontensor"
require "moontensor.testing"

describe("sliding_window_view", function()
  it("cannot be written to", function()
    local windows = mt.sliding_window_view(mt.zeros { 4 }, 2)
    assert.error_matches(function() windows:add_(1) end, "write to a copy")
  end)

  it("gives each element the gradients of all its windows, when parts of it are read", function()
    local x = mt.tensor({ 1, 2, 3, 4 }, { requires_grad = true })
    local windows = x:sliding_window_view(2)
    local total = windows[{ { 1, 2 } }]:sum() + windows[{ { 2, 3 } }]:sum() + x:sum()
    assert.tensor_equal(mt.tensor { 2.0, 4, 4, 2 }, mt.grad(total, { x }))
  end)

  it("has a gradient only if it was made after the last write to its base", function()
    local x, base = mt.tensor({ 1, 2, 3, 4 }, { requires_grad = true }), mt.zeros { 4 }
    local earlier = base:sliding_window_view(2)
    base:add_(x)
    assert.error_matches(function() earlier:sum() end, "overlap")
    assert.tensor_equal(mt.tensor { 1.0, 2, 2, 1 }, mt.grad(base:sliding_window_view(2):sum(), { x }))
  end)
end)

describe("triu_indices and tril_indices", function()
  it("name the elements that triu and tril keep", function()
    for n = 0, 3 do
      for m = 0, 3 do
        for k = -4, 4 do
          for _, side in ipairs { "triu", "tril" } do
            local kept = mt.nonzero(mt[side](mt.ones { n, m }, { k = k }))
            assert.tensor_equal(mt.stack(kept), mt.stack(mt[side .. "_indices"](n, { k = k, m = m })))
          end
        end
      end
    end
  end)
end)

describe("cumulative_max", function()
  it("carries its maximum from block to block", function()
    local falling = -mt.arange(70000)
    assert.tensor_equal(mt.zeros_like(falling), falling:cumulative_max())
    local rows = falling:reshape { 70, 1000 }
    assert.tensor_equal(rows[1]:broadcast_to(rows.shape), rows:cumulative_max(1))
  end)
end)

describe("cdist", function()
  it("joins its tiles in order", function()
    for _, width in ipairs { 1, 25 } do
      local places = mt.arange(400):astype "float64"
      local points = places:reshape({ -1, 1 }):broadcast_to { 400, width }
      local gaps = (places:reshape { -1, 1 } - places):abs()
      assert.tensor_close(gaps * math.sqrt(width), mt.cdist(points, points))
      assert.tensor_close(gaps * width, mt.cdist(points, points, { p = 1 }))
    end
  end)
end)

describe("linalg.multi_dot", function()
  it("takes a long chain", function()
    local shears = { mt.tensor { 1.0, 0 } }
    for i = 1, 70 do
      shears[i + 1] = mt.tensor { { 1.0, i }, { 0, 1 } }
    end
    assert.tensor_equal(mt.tensor { 1.0, 70 * 71 / 2 }, mt.linalg.multi_dot(shears))
  end)

  it("avoids a product that would not fit in memory", function()
    local column = mt.ones({ 1, 1 }):broadcast_to { 200000, 1 }
    assert.are.equal(200000, mt.linalg.multi_dot({ column, column.T, column }):get(1, 1))
  end)
end)

describe("the derivatives of digamma", function()
  it("are right to rounding", function()
    local x = mt.tensor({ 1, 0.5, -0.5 }, { requires_grad = true })
    local first = mt.grad(x:digamma():sum(), { x }, { create_graph = true })
    local pi2, zeta3, close = math.pi ^ 2, 1.2020569031595943, { rtol = 1e-14, atol = 0 }
    assert.tensor_close(mt.tensor { pi2 / 6, pi2 / 2, pi2 / 2 + 4 }, first, close)
    assert.tensor_close(mt.tensor { -2 * zeta3, -14 * zeta3, 16 - 14 * zeta3 }, mt.grad(first:sum(), { x }), close)
  end)
end)

describe("block", function()
  it("refuses a list that holds itself", function()
    local cycle = {}
    cycle[1] = cycle
    assert.error_matches(function() mt.block(cycle) end, "nested more than")
  end)
end)
