-- Trains a convolutional network to recognize a shape at any position in a noisy picture.
--
--   scripts/run examples/classifier.lua
local mt = require "moontensor"
local terminal = require "moontensor.terminal"
local train = dofile((arg[0]:gsub("[^/]*$", "")) .. "support/progress.lua")

local nn = mt.nn

local SHAPES = { "disc", "ring", "plus", "cross" }
local SIDE, BATCH, STEPS = 12, 32, 120

-- Returns pictures of shape {count, 1, SIDE, SIDE}, and their labels.
local function pictures(count)
  local labels, pixels = mt.randint(1, #SHAPES, { count }), mt.arange(1, SIDE + 1)
  local x = (pixels - mt.randint(4, SIDE - 3, { count, 1, 1, 1 })):abs()
  local y = (pixels:expand_dims(2) - mt.randint(4, SIDE - 3, { count, 1, 1, 1 })):abs()
  local radius = mt.hypot(x, y)
  local strokes = mt.stack { radius:less(3), radius:greater(2), (x * y):equal(0), x:equal(y) }
  local chosen = strokes[{ labels, mt.arange(1, count + 1) }]:logical_and(radius:less(3.5))
  return chosen:astype "float32" + 0.3 * mt.randn(chosen.shape, "float32"), labels
end

mt.seed(1)
local net = nn.Sequential {
  nn.Conv2d(1, 8, 3, { padding = 1, bias = false }),
  nn.BatchNorm2d(8),
  nn.relu,
  function(x) return nn.max_pool2d(x, 2) end,
  nn.Conv2d(8, 16, 3, { padding = 1 }),
  nn.relu,
  function(x) return x:max { 3, 4 } end,
  nn.Dropout(0.1),
  nn.Linear(16, #SHAPES),
}
print(net)

local optimizer = mt.optim.Adam(net:parameters())
local step = mt.compile(function(x, labels)
  optimizer:zero_grad()
  local loss = nn.cross_entropy(net(x), labels)
  loss:backward()
  optimizer:step()
  return loss
end)
train(STEPS, function(i)
  optimizer.lr = 0.03 * (1 - i / STEPS)
  return step(pictures(BATCH)):item()
end)

local tests, answers = pictures(300)
local guesses = mt.no_grad(net:eval(), tests):argmax(-1)
terminal.imshow(tests[1][1])
print(("This is a %s, and the network says %s."):format(SHAPES[answers[1]], SHAPES[guesses[1]]))
local accuracy = guesses:equal(answers):mean():item()
print(("It gets %.1f%% of new pictures right."):format(100 * accuracy))
assert(accuracy > 0.9, "the network has not learnt the shapes")
