-- The soak's work for the engine: small calls, views, errors, programs and gradients.
local mt = require "moontensor"

local random = math.random
local weights = mt.randn({ 4, 4 }, { requires_grad = true })
local long = mt.rand { 6000 }
local program = mt.program(function(a) return (a * a + 1):sum(), a.mT end, mt.placeholder { "n", -1 })
mt.save("eye.csv", mt.eye(3))

return {
  { 300, 4, function(a) return (a + 1) * a - a.T end },
  { 100, 4, function(a) a[random(4)][random(4)] = a:get(1, 1) + a[{ 2, 2 }] - a:get(1, 1) end },
  { 100, 3, function(a) return a:matmul(a):det():item() end },
  { 60, 3, function() return mt.tensor { { 1, 2.5 }, { random(), 4 } }:sum(1):totable() end },
  { 40, 3, function(a, kept) kept[random(50)] = mt.zeros({ random(9), random(40) }):add_(a[{ 1, 1 }]) end },
  { 20, 3, function(a) return mt.sort(a[mt.greater(a, 0)]) end },
  { 20, 2, function(a) return pcall(mt.inverse, a * 0) end },
  { 20, 2, function(a) return program(a[{ { 1, random(4) }, { 1, random(4) } }]) end },
  { 10, 2, function(a) mt.concat({ a, a * 2 }):free() end },
  { 10, 2, function(_, kept) kept[random(50)] = long[{ { 1, random(6000) } }] * 2 end },
  { 5, 3, function(a, kept) kept[random(50)] = mt.tanh(weights:matmul(a)) * weights end },
  {
    5,
    6,
    function(a)
      weights:matmul(a):square():sum():backward()
      mt.no_grad(mt.multiply_, weights.grad, 0)
    end,
  },
  { 2, 3, function(a) return mt.linalg.svd(a), mt.fft.rfft(a), tostring(a) end },
  { 2, 4, function() return mt.program(mt.add, mt.placeholder { -1 }, mt.placeholder { -1, 1 }).constraints end },
  { 1, 1, function() return mt.load("eye.csv") end },
}
