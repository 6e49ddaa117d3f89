-- Locates a wheeled robot from its distances to three beacons, with an extended Kalman filter. The filter's Jacobians
-- come from mt.jacobian, and its whole step is compiled.
--
--   scripts/run examples/localization.lua
local mt = require "moontensor"
local terminal = require "moontensor.terminal"

local STEPS, DT, TRUE_BIAS = 400, 0.1, 0.3
local beacons = mt.tensor { { -8.0, 0 }, { 9, 3 }, { 0, 14 } }
local slip, range_noise = mt.tensor { 0.01, 0.01, 0.005, 0 }, 0.1
local motion_covariance, sensor_covariance = mt.diag(slip ^ 2), range_noise ^ 2 * mt.eye(3)

-- A state is x, y, the heading, and the bias of the range finder. A command is a speed and a rate of turn.
local function move(state, command)
  local distance, heading = DT * command[1], state[3]
  return state + mt.stack { distance * mt.cos(heading), distance * mt.sin(heading), DT * command[2], 0 }
end

local function ranges(state) return (beacons - state[{ { 1, 2 } }]):vector_norm { axis = 2 } + state[4] end

local update = mt.compile(function(belief, command, reading)
  local motion, predicted = mt.jacobian(move, belief.mean, command)
  local sensor, expected = mt.jacobian(ranges, predicted)
  local covariance = motion:matmul(belief.covariance):matmul(motion.T) + motion_covariance
  local projected = sensor:matmul(covariance)
  local gain = (projected:matmul(sensor.T) + sensor_covariance):solve(projected).T
  return { mean = predicted + gain:matmul(reading - expected), covariance = covariance - gain:matmul(projected) }
end)

mt.seed(1)
local truth = mt.tensor { 1, -1, 0.3, TRUE_BIAS }
local belief = { mean = mt.zeros { 4 }, covariance = mt.diag { 4, 4, 0.25, 1 } }
local errors = {}
for step = 1, STEPS do
  -- The command changes on each step, so it goes in a tensor. A new Lua number would cause a new recording.
  local command = mt.tensor { 1, 0.2 + 0.2 * math.sin(step / 20) }
  truth = move(truth, command) + slip * mt.randn { 4 }
  belief = update(belief, command, ranges(truth) + range_noise * mt.randn { 3 })
  errors[step] = (belief.mean - truth)[{ { 1, 2 } }]:vector_norm():item()
end

print "Error in position, by step:"
terminal.plot(errors, { height = 10 })

local bias, doubt = belief.mean[4], math.sqrt(belief.covariance[4][4])
print(("The range finder's bias is %.3f, and the filter finds %.3f ± %.3f."):format(TRUE_BIAS, bias, doubt))
assert(math.abs(bias - TRUE_BIAS) < 4 * doubt and errors[STEPS] < 0.2, "the filter is lost")
