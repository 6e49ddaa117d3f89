-- Moves a four-joint arm's hand along a knot in space, by inverse kinematics with a compiled Jacobian.
--
--   scripts/run examples/arm.lua
local mt = require "moontensor"
local terminal = require "moontensor.terminal"

local POINTS, ITERATIONS = 200, 4
local BASE_HEIGHT = 0.3
local lengths = mt.tensor { 0.5, 0.4, 0.2 }

-- The first joint turns the arm about the vertical. The other three raise their links within that plane.
local function hand(joints)
  local elevations = joints[{ { 2, 4 } }]:cumulative_sum()
  local reach, height = lengths:vecdot(elevations:cos()), lengths:vecdot(elevations:sin())
  return mt.stack { reach * mt.cos(joints[1]), reach * mt.sin(joints[1]), BASE_HEIGHT + height }
end

-- Damped least squares. The damping grows with the error, which keeps the steps short when the arm is nearly straight.
local function improve(joints, target)
  local jacobian, position = mt.jacobian(hand, joints)
  local miss = target - position
  local damping = (miss:vecdot(miss) + 1e-9) * mt.eye(3)
  return joints + jacobian.T:matmul((jacobian:matmul(jacobian.T) + damping):solve(miss))
end

-- mt.compile records every iteration of the loop, so one call finds a whole solution.
local solve = mt.compile(function(joints, target)
  for _ = 1, ITERATIONS do
    joints = improve(joints, target)
  end
  return joints
end)

local turn = mt.linspace(0, 2 * math.pi, POINTS)
local radius = 0.2 + 0.08 * (3 * turn):cos()
local path = mt.stack({ 0.7 + 0.08 * (3 * turn):sin(), radius * (2 * turn):cos(), 0.5 + radius * (2 * turn):sin() }, 2)

local joints = solve(mt.tensor { 0, 1, -1, -0.5 }, path[1])
local trajectory = mt.zeros { POINTS, 4 }
for i, target in path:ipairs() do
  joints = solve(joints, target)
  trajectory[i] = joints
end

print "The elbow's angle along the path:"
terminal.plot(trajectory[{ {}, 3 }], { height = 10 })

local worst = (mt.vmap(hand)(trajectory) - path):vector_norm({ axis = 2 }):max():item()
print(("The hand is never more than %.1e from the path."):format(worst))
assert(worst < 1e-9, "the arm has left the path")
