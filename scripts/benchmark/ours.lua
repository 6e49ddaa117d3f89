-- The cases in Moontensor. Results are left to the collector, as a script would leave them.
local mt = require "moontensor"

local cases = {}

for _, name in ipairs { "inverse", "det", "matmul", "add", "trunc", "exp", "sum", "allclose" } do
  cases[name] = function(a, b) return mt[name], a, b end
end

for _, name in ipairs { "svd", "eigh", "qr" } do
  cases[name] = function(a) return mt.linalg[name], a end
end

-- As a function that passes on its optional options would call it.
function cases.inverse_with_nil(matrix)
  return function(a, options) return mt.inverse(a, options) end, matrix
end

for _, name in ipairs { "inverse", "matmul", "add" } do
  cases[name .. "_on_tape"] = function(a, b)
    a.requires_grad = true
    return mt[name], a, b
  end
end

function cases.solve(a, b) return mt.linalg.solve, a, b end
function cases.load_npy(path) return mt.load, path end
function cases.load_csv(path) return mt.load, path end

function cases.load_safetensors(path)
  return function() return mt.load(path).x end
end

local function placeholder_of(x) return mt.placeholder(x.shape, x.dtype) end

function cases.formula(a, b)
  local function formula(x, y) return mt.trunc(x * y + x) * 0.5 - y end
  return mt.program(formula, placeholder_of(a), placeholder_of(b)), a, b
end

---@param as_program boolean
local function kalman(as_program)
  return function(f, h, q, r, identity, start, zs)
    local function step(x, p, z)
      x = f:matmul(x)
      p = f:matmul(p):matmul(f.T) + q
      local k = p:matmul(h.T):matmul((h:matmul(p):matmul(h.T) + r):inverse())
      return x + k:matmul(z - h:matmul(x)), (identity - k:matmul(h)):matmul(p)
    end
    local advance = step ---@type any
    if as_program then advance = mt.program(step, placeholder_of(start), placeholder_of(f), placeholder_of(zs[1])) end
    return function()
      local x, p = start, identity
      for i = 1, #zs do
        x, p = advance(x, p, zs[i])
      end
      return x, p
    end
  end
end
cases.kalman, cases.kalman_program = kalman(false), kalman(true)

for _, name in ipairs { "inverse", "det" } do
  cases[name .. "_gradient"] = function(a, seed)
    a.requires_grad = true
    return function()
      local y = mt[name](a)
      return y, mt.grad(y, { a }, { grad_outputs = seed })
    end
  end
end

function cases.train(x, labels, ...)
  local parameters = { ... }
  local w1, b1, w2, b2, w3, b3 = ...
  labels = (labels + 1):expand_dims(2)
  for _, parameter in ipairs(parameters) do
    parameter.requires_grad = true
  end
  local function descend()
    for _, parameter in ipairs(parameters) do
      parameter:subtract_(0.01 * parameter.grad)
      parameter.grad = nil
    end
  end
  return function()
    local hidden = ((x:matmul(w1) + b1):relu():matmul(w2) + b2):relu()
    local loss = (hidden:matmul(w3) + b3):log_softmax():take_along_axis(labels):mean():negative()
    loss:backward()
    mt.no_grad(descend)
    return w1, b1, w2, b2, w3, b3
  end
end

---@type bench.Library
return {
  cases = cases,
  adopt = function(tensor) return tensor end,
  bytes = function(result) return (mt.is_tensor(result) and result or mt.tensor(result)):tobytes() end,
}
