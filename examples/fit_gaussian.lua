-- Fits a two-dimensional Gaussian to points, by gradient descent through inverse and det.
--   scripts/run examples/fit_gaussian.lua
local mt = require "moontensor"

mt.seed(7)
local points = mt.randn({ 2000, 2 }):matmul { { 1.5, 0.6 }, { 0, 0.8 } } + { 3, -1 }

-- The covariance is factor * factor^T, so that no step can make it indefinite.
local mean = mt.zeros({ 2 }, { requires_grad = true })
local factor = mt.eye(2, { requires_grad = true })

local function negative_log_likelihood()
  local covariance, offsets = factor:matmul(factor.T), points - mean
  local squared_distances = (offsets:matmul(covariance:inverse()) * offsets):sum(2)
  return (squared_distances:mean() + covariance:det():log()) / 2 + math.log(2 * math.pi)
end

for step = 1, 1000 do
  local loss = negative_log_likelihood()
  loss:backward()
  mt.no_grad(function()
    for _, parameter in ipairs { mean, factor } do
      parameter:subtract_(0.1 * parameter.grad)
      parameter.grad = nil
    end
  end)
  if step == 1 or step % 200 == 0 then print(("step %4d  loss %.4f"):format(step, loss:item())) end
end

local covariance = factor:matmul(factor.T):detach()
print("mean\n" .. mean:detach())
print("covariance\n" .. covariance)

-- The best fit is known in closed form: the points' own mean and covariance.
assert(mt.allclose(mean, points:mean(1), 1e-4))
assert(mt.allclose(covariance, mt.cov(points, { rowvar = false, correction = 0 }), 1e-4))
