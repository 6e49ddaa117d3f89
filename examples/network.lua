-- Trains a small network to tell three spirals apart, saves it, and tests the saved copy on new points.
--
--   scripts/run examples/network.lua [FILE.safetensors]
local mt = require "moontensor"
local terminal = require "moontensor.terminal"

local CLASSES, HIDDEN, STEPS = 3, 32, 300
local RATE, MOMENTUM = 0.3, 0.9

local function spirals(count)
  local labels = mt.randint(1, CLASSES, { count })
  local radius = 0.1 + 0.9 * mt.rand { count }
  local angle = 2 * math.pi * labels / CLASSES + 4 * radius + 0.15 * mt.randn { count }
  return mt.stack({ radius * angle:cos(), radius * angle:sin() }, 2):astype "float32", labels
end

local function scores(weights, points)
  return (points:matmul(weights.w1) + weights.b1):relu():matmul(weights.w2) + weights.b2
end

local function cross_entropy(logits, labels)
  local of_right_class = logits:log_softmax():take_along_axis(labels:expand_dims(2))
  return -of_right_class:mean()
end

mt.seed(1)
local weights = {
  w1 = mt.randn({ 2, HIDDEN }, "float32"),
  b1 = mt.zeros({ HIDDEN }, "float32"),
  w2 = mt.randn({ HIDDEN, CLASSES }, "float32") / math.sqrt(HIDDEN),
  b2 = mt.zeros({ CLASSES }, "float32"),
}
local velocities = {}
for name, weight in pairs(weights) do
  velocities[name] = mt.zeros_like(weight)
  weight.requires_grad = true
end

local points, labels = spirals(600)
local losses = {}
for step = 1, STEPS do
  local loss = cross_entropy(scores(weights, points), labels)
  loss:backward()
  losses[step] = loss:item()
  mt.no_grad(function()
    for name, weight in pairs(weights) do
      weight:subtract_(RATE * velocities[name]:multiply_(MOMENTUM):add_(weight.grad))
      weight.grad = nil
    end
  end)
end
print "Loss, by step:"
terminal.plot(losses, { height = 10 })

local path = arg[1] or "spirals.safetensors"
mt.save(path, weights, { metadata = { activation = "relu" } })

local new_points, new_labels = spirals(1000)
local accuracy = scores(mt.load(path), new_points):argmax(2):equal(new_labels):mean():item()
print(("%s gets %.1f%% of new points right."):format(path, 100 * accuracy))
assert(accuracy > 0.95, "the network has not learnt the spirals")
