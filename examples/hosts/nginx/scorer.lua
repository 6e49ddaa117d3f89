-- A logistic regression that nginx's master trains, and that its workers use to score requests. A request's body is
-- one number for each feature. The payments in payments.csv are made up.
local mt = require "moontensor"

local TRAINING_STEPS = 1000

local scorer = {}

---@type Tensor, Tensor, Tensor, Tensor
local mean, deviation, weights, bias

---@param features Tensor `{..., features}`
---@return Tensor log_odds `{...}`
local function log_odds(features) return ((features - mean) / deviation):matmul(weights) + bias end

---Fits the model by gradient descent on the cross entropy.
---@param path string a CSV file whose last column is the label, from 0 to 1, and whose others are the features
function scorer.train(path)
  local data = mt.load(path, { dtype = "float64" })
  local features, labels = data[{ {}, { 1, -2 } }], data[{ {}, -1 }]
  mean, deviation = features:mean(1), features:std(1)
  -- An error here makes nginx refuse the reload, and keep the workers and the model that it has.
  assert(data:isfinite():all() and deviation:greater(0):all(), path .. " has an empty cell or a constant feature")
  weights = mt.zeros({ #mean }, { requires_grad = true })
  bias = mt.zeros({}, { requires_grad = true })

  -- With standardized features the loss's curvature is at most a quarter of their count, so this rate is safe.
  local rate = 4 / #mean
  for _ = 1, TRAINING_STEPS do
    local z = log_odds(features)
    local loss = (mt.logaddexp(z, 0) - labels * z):mean()
    local weights_gradient, bias_gradient = mt.grad(loss, { weights, bias })
    mt.no_grad(function()
      weights:subtract_(rate * weights_gradient)
      bias:subtract_(rate * bias_gradient)
    end)
  end
end

---Waits for the request's body, while the worker serves other requests. A bad body ends the request with status 400.
---@return Tensor features
local function read_features()
  ngx.req.read_body()
  local numbers = {}
  for word in (ngx.req.get_body_data() or ""):gmatch "[^%s,]+" do
    numbers[#numbers + 1] = tonumber(word) or mt.nan
  end
  local features = mt.tensor(numbers, "float64")
  if #features ~= #mean or not features:isfinite():all() then
    ngx.status = ngx.HTTP_BAD_REQUEST
    ngx.say(('{"error": "the body must be %d finite numbers"}'):format(#mean))
    ngx.exit(ngx.HTTP_OK)
  end
  return features
end

---Answers with the probability that the label is 1.
function scorer.score()
  -- no_grad affects only this request's coroutine. While it waits here, other requests still record gradients.
  local score = mt.no_grad(function() return log_odds(read_features()):sigmoid() end)
  ngx.say(('{"score": %.12g}'):format(score:item()))
end

---Answers with the probability, and its derivative with respect to each feature.
function scorer.explain()
  local features = read_features()
  features.requires_grad = true
  local score = log_odds(features):sigmoid()
  local slopes = mt.grad(score, features):totable()
  ngx.say(('{"score": %.12g, "slopes": [%s]}'):format(score:item(), table.concat(slopes, ", ")))
end

return scorer
