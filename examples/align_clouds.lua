-- Aligns two point clouds by the iterative closest point method: pair each point with its nearest neighbour in the
-- other cloud, fit a rigid motion to the pairs, and repeat.
--   scripts/run examples/align_clouds.lua
local mt = require "moontensor"

local spatial, generator = mt.spatial, mt.random.generator(7)

--- Noisy points on a hilly patch of ground, of a given half-width.
local function scan(count, reach)
  local x, y = generator:uniform(-reach, reach, { count }), generator:uniform(-reach, reach, { count })
  local height = 0.4 * (3 * x):sin() * (4 * y + 1):cos() + 0.3 * x * y
  return generator:normal(mt.stack({ x, y, height }, 2), 0.001)
end

-- The second scan samples different points, covers a smaller patch, and is taken from another position.
local true_turn, true_shift = spatial.quat_from_rotvec { 0.1, -0.15, 0.2 }, mt.tensor { 0.1, -0.05, 0.08 }
local map = scan(10000, 1)
local moved = spatial.quat_rotate(spatial.quat_inverse(true_turn), scan(1000, 0.8) - true_shift)

--- The rotation and shift that take points closest to their partners (Kabsch's method).
local function best_motion(points, partners)
  local from, to = points:mean(1), partners:mean(1)
  local u, _, vh = mt.linalg.svd((partners - to).T:matmul(points - from))
  local handedness = { 1, 1, u:matmul(vh):det():item() }
  local turn = spatial.quat_from_matrix((u * handedness):matmul(vh))
  return turn, to - spatial.quat_rotate(turn, from)
end

local turn, shift, last_gap = mt.tensor { 0.0, 0, 0, 1 }, mt.zeros { 3 }, math.huge
for step = 1, 100 do
  local distances, indices = spatial.nearest(map, spatial.quat_rotate(turn, moved) + shift)
  local gap = distances:square():mean():sqrt():item()
  local has_settled = gap > last_gap * (1 - 1e-4)
  if step % 10 == 1 or has_settled then print(("step %3d  typical gap %.4f"):format(step, gap)) end
  if has_settled then break end
  turn, shift = best_motion(moved, map[indices:flatten()])
  last_gap = gap
end

local turn_error = spatial.quat_to_rotvec(spatial.quat_multiply(spatial.quat_inverse(true_turn), turn))
local angle, offset = mt.linalg.vector_norm(turn_error):item(), mt.linalg.vector_norm(shift - true_shift):item()
print(("off by %.4f radians and %.4f in position"):format(angle, offset))
assert(angle < 0.01 and offset < 0.01)
