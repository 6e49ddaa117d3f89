-- The kernels of convolution and pooling against their definitions, which the samples hold to PyTorch's values.
local mt = require "moontensor"

local by_definition = require "spec.support.by_definition"
local bytes_needed = require("spec.support.process").bytes_needed
local cases = require "spec.laws.cases"

local nn = mt.nn

--- Small whole numbers, whose sums are exact in any order.
local function whole_numbers(shape, dtype) return mt.randint(-4, 5, shape):astype(dtype) end

--- The result of `f`, and its gradient for each tensor.
local function with_gradients(f, tensors)
  local leaves = {}
  for i, x in ipairs(tensors) do
    leaves[i] = x:copy()
    leaves[i].requires_grad = true
  end
  local y = f(leaves[1], leaves[2], leaves[3])
  mt.seed(2)
  return { y:detach(), mt.grad(y, leaves, { grad_outputs = whole_numbers(y.shape, y.dtype) }) }
end

local function assert_as_defined(f, tensors, what, tolerance)
  local expected = by_definition(with_gradients, f, tensors)
  for i, actual in ipairs(with_gradients(f, tensors)) do
    local close = mt.allclose(actual, expected[i], { rtol = 0, atol = tolerance or 0, equal_nan = true })
    assert(close, ("%s in %s: %s differs"):format(what, actual.dtype, i == 1 and "the result" or "gradient " .. i - 1))
  end
end

local function describe_call(...)
  local parts = {}
  for i, value in ipairs { ... } do
    parts[i] = type(value) == "table" and "{" .. table.concat(value, ", ") .. "}" or tostring(value)
  end
  return table.concat(parts, " ")
end

--- A source of whole numbers from `low` to `high` that is the same on every Lua.
local function dice(state)
  return function(low, high)
    state = state * 16807 % 2147483647
    return math.floor(low + state % (high - low + 1))
  end
end

local function check_convolution(x_shape, weight_shape, options, dtype)
  mt.seed(1)
  local x, weight = whole_numbers(x_shape, dtype), whole_numbers(weight_shape, dtype)
  local what = describe_call(x_shape, weight_shape, options.stride or 1, options.padding or 0, options.dilation or 1)
  local function convolve(a, w, b) return nn.conv2d(a, w, b, options) end
  local function transposed(a, w, b) return nn.conv_transpose2d(a, w, b, options) end
  assert_as_defined(convolve, { x, weight, whole_numbers({ weight_shape[1] }, dtype) }, "conv2d " .. what)
  local y, bias = whole_numbers(convolve(x, weight).shape, dtype), whole_numbers({ x_shape[2] }, dtype)
  if pcall(transposed, y:to "meta", weight:to "meta") then
    assert_as_defined(transposed, { y, weight, bias }, "conv_transpose2d " .. what)
  end
end

describe("the kernels of convolution", function()
  it("agree with the definition for any stride, padding, dilation and groups", function()
    local roll = dice(1)
    for round = 1, 60 do
      local groups, options = roll(1, 3), { stride = {}, padding = {}, dilation = {} }
      local x_shape, weight_shape = { roll(1, 3), groups * roll(1, 3) }, { groups * roll(1, 9) }
      weight_shape[2], options.groups = x_shape[2] / groups, groups
      for axis = 1, 2 do
        local kernel, padding, dilation = roll(1, 4), roll(0, 4), roll(1, 3)
        options.stride[axis], options.padding[axis], options.dilation[axis] = roll(1, 4), padding, dilation
        weight_shape[2 + axis] = kernel
        x_shape[2 + axis] = math.max((kernel - 1) * dilation + 1 - 2 * padding, 1) + roll(0, 10 * axis)
      end
      check_convolution(x_shape, weight_shape, options, round % 2 == 0 and "float32" or "float64")
    end
  end)

  for name, layer in pairs {
    ["several blocks of rows"] = { { 2, 2, 35, 33 }, { 7, 2, 3, 3 }, { padding = 1 } },
    ["rows longer than a block"] = { { 1, 2, 3, 1900 }, { 3, 2, 2, 3 }, { padding = 1, stride = { 1, 2 } } },
    ["images that share blocks"] = { { 71, 2, 3, 5 }, { 13, 2, 3, 3 }, { padding = 1 } },
    ["several chunks of channels"] = { { 1, 91, 4, 4 }, { 47, 91, 3, 3 }, { padding = 1 } },
    ["several chunks of a kernel's rows"] = { { 1, 1, 50, 24 }, { 2, 1, 23, 21 }, { stride = { 2, 1 }, padding = 2 } },
    ["several chunks of a kernel's row"] = { { 1, 1, 2, 430 }, { 2, 1, 2, 401 }, { padding = { 0, 3 } } },
    ["several parts of the outputs"] = { { 1, 2, 16, 32 }, { 141, 2, 1, 1 }, {} },
    ["many small groups"] = { { 1, 70, 5, 5 }, { 105, 2, 3, 3 }, { padding = 1, groups = 35 } },
    ["Winograd's patches"] = { { 1, 33, 23, 25 }, { 35, 33, 3, 3 }, { padding = { 1, 0 } } },
    ["Winograd's patches in groups, chunks and batches"] = {
      { 3, 134, 5, 4 },
      { 64, 67, 3, 3 },
      { padding = 2, groups = 2 },
    },
    ["Winograd's patches in long rows"] = { { 1, 32, 4, 227 }, { 32, 32, 3, 3 }, { padding = 1 } },
    ["a depthwise layer"] = { { 2, 9, 12, 12 }, { 9, 1, 5, 5 }, { padding = 2, groups = 9 } },
  } do
    it("agree with the definition on " .. name, function()
      for _, dtype in ipairs { "float32", "float64" } do
        check_convolution(layer[1], layer[2], layer[3], dtype)
      end
    end)
  end

  it("keep a NaN to the results and the weights that meet it", function()
    local x = mt.ones({ 1, 1, 5, 5 }, "float32")
    x[{ 1, 1, 5, 1 }] = 0 / 0
    assert_as_defined(nn.conv2d, { x, mt.ones({ 2, 1, 3, 3 }, "float32") }, "with a NaN")
  end)

  it("keep an infinity in a layer that suits Winograd's method", function()
    local x = mt.ones({ 1, 32, 12, 12 }, "float32")
    x[{ 1, 5, 6, 7 }] = math.huge
    local y = nn.conv2d(x, mt.ones({ 32, 32, 3, 3 }, "float32"))
    local expected = mt.full({ 1, 32, 10, 10 }, 9 * 32, "float32")
    expected[{ {}, {}, { 4, 6 }, { 5, 7 } }]:fill_(math.huge)
    assert.is_true(y == expected)
  end)

  it("err in float32 by no more than a plain sum of the terms would", function()
    mt.seed(1)
    for _, kernel in ipairs { 3, 4 } do
      local x, weight = mt.randn({ 1, 96, 13, 13 }, "float32"), mt.randn({ 32, 96, kernel, kernel }, "float32")
      local exact = nn.conv2d(x:astype "float64", weight:astype "float64")
      local error = (mt.linalg.vector_norm(nn.conv2d(x, weight) - exact) / mt.linalg.vector_norm(exact)):item()
      -- Each of n additions errs by up to half an epsilon of a partial sum, and these errors add in squares.
      assert.is_true(error < mt.finfo("float32").eps * math.sqrt(96 * kernel * kernel / 24))
    end
  end)

  it("need no memory for all the windows #native", function()
    local setup = [[
      mt.set_num_threads(1)
      local x, weight = mt.ones({ 1, 4, 256, 256 }, "float32"), mt.ones({ 1, 4, 7, 7 }, "float32")
      x.requires_grad, weight.requires_grad = true, true]]
    local x_bytes = 4 * 256 * 256 * 4
    assert.is_true(bytes_needed(setup, "mt.grad(mt.nn.conv2d(x, weight):sum(), { x, weight })") < 3 * x_bytes)
  end)
end)

describe("the kernels of pooling", function()
  local function check_pools(shape, kernel, options, dtype)
    mt.seed(1)
    local x, what = whole_numbers(shape, dtype), describe_call(shape, kernel, options.stride, options.padding)
    local function largest(a) return nn.max_pool2d(a, kernel, options) end
    assert_as_defined(largest, { x }, "max_pool2d " .. what)
    local spoiled = mt.where(mt.less(x, 2), -math.huge, mt.where(mt.less(mt.rand(shape), 0.1), 0 / 0, x))
    assert_as_defined(largest, { spoiled }, "max_pool2d, with NaN and -inf, " .. what)
    local tolerance = 64 * mt.finfo(dtype).eps
    assert_as_defined(function(a) return nn.avg_pool2d(a, kernel, options) end, { x }, "avg_pool2d " .. what, tolerance)
    assert_as_defined(function(a) return nn.adaptive_avg_pool2d(a, kernel) end, { x }, "adaptive " .. what, tolerance)
  end

  it("agree with the definition for any window", function()
    local roll = dice(2)
    for round = 1, 40 do
      local shape, kernel, options = { roll(1, 3), roll(1, 9) }, {}, { stride = {}, padding = {} }
      for axis = 1, 2 do
        kernel[axis] = roll(1, 5)
        options.stride[axis], options.padding[axis] = roll(1, 4), roll(0, math.floor(kernel[axis] / 2))
        shape[2 + axis] = kernel[axis] + roll(0, 12 * axis)
      end
      options.ceil_mode = round % 3 == 0
      check_pools(shape, kernel, options, round % 2 == 0 and "float32" or "float64")
    end
  end)

  it("agree with the definition across blocks and chunks", function()
    for _, dtype in ipairs { "float32", "float64" } do
      check_pools({ 1, 2, 50, 51 }, { 3, 3 }, { stride = 2, padding = 1 }, dtype)
      check_pools({ 1, 1, 2, 700 }, { 2, 3 }, { stride = 1, padding = 1 }, dtype)
      check_pools({ 3, 20, 1, 38 }, { 1, 3 }, { stride = 2, padding = { 0, 1 } }, dtype)
      check_pools({ 1, 2, 25, 24 }, { 23, 21 }, { stride = 3, padding = 2 }, dtype)
      check_pools({ 1, 2, 2, 420 }, { 2, 401 }, { stride = 7, padding = 1 }, dtype)
    end
  end)

  it("give the gradient of equal elements to the first", function()
    local x = mt.tensor({ { { 1, 7, 7 }, { 7, 7, 7 } }, { { -math.huge, -math.huge, 0 }, { 0, 0, 0 } } }, "float64")
    x.requires_grad = true
    nn.max_pool2d(x, 2, { padding = { 1, 0 } }):backward(mt.ones { 2, 2, 1 })
    assert.are.same({ { { 0, 1, 0 }, { 1, 0, 0 } }, { { 1, 0, 0 }, { 1, 0, 0 } } }, x.grad:totable())
  end)
end)

describe("convolution and pooling", function()
  it("give the same bits on any number of threads", function()
    local threads = mt.get_num_threads()
    finally(function() mt.set_num_threads(threads) end)
    local function network(x, weight)
      return nn.avg_pool2d(nn.max_pool2d(nn.conv2d(x, weight, { padding = 1 }), 3, { stride = 1 }), 2)
    end
    local tensors = { mt.randn({ 3, 48, 22, 22 }, "float32"), mt.randn({ 64, 48, 3, 3 }, "float32") }
    mt.set_num_threads(1)
    local expected = with_gradients(network, tensors)
    mt.set_num_threads(5)
    for i, actual in ipairs(with_gradients(network, tensors)) do
      cases.assert_identical(expected[i], actual, "result " .. i)
    end
  end)
end)
