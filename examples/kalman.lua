-- Tracks a thousand moving targets from noisy positions, with one Kalman filter for each, all in one batch.
--
--   scripts/run examples/kalman.lua
local mt = require "moontensor"
local terminal = require "moontensor.terminal"

local TARGETS, STEPS, DT = 1000, 60, 0.1
local ACCELERATION_NOISE, SENSOR_NOISE = 0.5, 2.0

-- A state is the column (x, y, vx, vy). Random accelerations push it, and the sensor sees its position.
local motion = mt.tensor { { 1, 0, DT, 0 }, { 0, 1, 0, DT }, { 0, 0, 1, 0 }, { 0, 0, 0, 1 } }
local push = ACCELERATION_NOISE * mt.tensor { { DT ^ 2 / 2, 0 }, { 0, DT ^ 2 / 2 }, { DT, 0 }, { 0, DT } }
local sensor = mt.eye(2, 4)
local motion_covariance = push:matmul(push.T)
local sensor_covariance = SENSOR_NOISE ^ 2 * mt.eye(2)

local function predict(state, covariance)
  return motion:matmul(state), motion:matmul(covariance):matmul(motion.T) + motion_covariance
end

-- `seen` is 1 for a target that has a measurement, and 0 for one that the sensor missed.
local function update(state, covariance, measured, seen)
  local projected = sensor:matmul(covariance)
  local gain = seen * (projected:matmul(sensor.T) + sensor_covariance):solve(projected).mT
  return state + gain:matmul(measured - sensor:matmul(state)), covariance - gain:matmul(projected)
end

local function rms(x) return math.sqrt((x * x):mean():item()) end

mt.seed(1)
local truth = 10 * mt.randn { TARGETS, 4, 1 }
local state = mt.zeros { TARGETS, 4, 1 }
local covariance = (100 * mt.eye(4)):broadcast_to { TARGETS, 4, 4 }

local errors = {}
for step = 1, STEPS do
  truth = motion:matmul(truth) + push:matmul(mt.randn { TARGETS, 2, 1 })
  local measured = sensor:matmul(truth) + SENSOR_NOISE * mt.randn { TARGETS, 2, 1 }
  local seen = mt.rand({ TARGETS, 1, 1 }):less(0.9)

  state, covariance = predict(state, covariance)
  state, covariance = update(state, covariance, measured, seen)
  errors[step] = rms(sensor:matmul(state - truth))
end

print "Error in position, by step:"
terminal.plot(errors, { height = 10 })

local believed = math.sqrt(covariance[{ {}, 1, 1 }]:mean():item())
print(
  ("The sensor is off by %.2f. The filter is off by %.2f, and expects %.2f."):format(
    SENSOR_NOISE,
    errors[STEPS],
    believed
  )
)
assert(math.abs(errors[STEPS] / believed - 1) < 0.1, "the filter misjudges its own error")
