return {
  title = "Neighbours and rotations",
  text = "A quaternion is stored along the last axis, in x, y, z, w order, as in SciPy's `Rotation`. It is assumed to "
    .. "have length 1. The other axes are a batch, and they broadcast. Gradients are finite at the identity rotation.",
  {
    name = "spatial.nearest",
    returns = "Tensor distances, Tensor indices",
    empty = "`k` cannot exceed `n`, and `d` cannot be 0.",
    text = "For each query, the Euclidean distances to its `k` nearest points, and the indices of those points. "
      .. "`points` is `{n, d}` and `queries` is `{m, d}`. Both results are `{m, k}`, with the nearest first, and the "
      .. "lower index first at a tie. The search is exact, and never stores all the distances. Coordinates must be "
      .. "finite. Gradients flow through the distances, and a distance of 0 has a gradient of 0.",
    example = [[
local distances, indices = mt.spatial.nearest({ { 0, 0 }, { 10, 0 } }, { { 8.5, 2 } })
print(distances:item(), indices:item()) --> 2.5	2]],
  },
  {
    name = "spatial.quat_multiply",
    text = "The rotation by `q` and then by `p`.",
    example = [[
local half_turn = mt.tensor { 0.0, 0, 1, 0 }
print(mt.allclose(mt.spatial.quat_multiply(half_turn, half_turn), { 0, 0, 0, -1 })) --> true]],
  },
  {
    name = "spatial.quat_inverse",
    text = "The opposite rotation, which is the conjugate.",
    example = [[print(mt.spatial.quat_inverse({ 0.6, 0, 0, 0.8 })[1]) --> -0.6]],
  },
  {
    name = "spatial.quat_rotate",
    text = "The vectors `v`, rotated by `q`.",
    example = [[
local half_turn = mt.tensor { 0.0, 0, 1, 0 }
print(mt.allclose(mt.spatial.quat_rotate(half_turn, { 1, 2, 3 }), { -1, -2, 3 })) --> true]],
  },
  {
    name = "spatial.quat_to_matrix",
    text = "The 3 by 3 matrices that rotate column vectors as `q` does.",
    example = [[print(mt.spatial.quat_to_matrix { 0, 0, 0, 1 } == mt.eye(3)) --> true]],
  },
  {
    name = "spatial.quat_from_matrix",
    text = "The quaternions of 3 by 3 rotation matrices, with w not negative.",
    example = [[print(mt.allclose(mt.spatial.quat_from_matrix(mt.eye(3)), { 0, 0, 0, 1 })) --> true]],
  },
  {
    name = "spatial.quat_from_rotvec",
    text = "The quaternions of rotation vectors. A vector's direction is the axis, and its length is the angle in "
      .. "radians.",
    example = [[print(mt.allclose(mt.spatial.quat_from_rotvec { 0, 0, math.pi }, { 0, 0, 1, 0 })) --> true]],
  },
  {
    name = "spatial.quat_to_rotvec",
    text = "Each rotation's axis, times its angle from 0 to pi.",
    example = [[
local half_turn = mt.tensor { 0.0, 0, 1, 0 }
print(mt.allclose(mt.spatial.quat_to_rotvec(half_turn), { 0, 0, math.pi })) --> true]],
  },
  {
    name = "spatial.slerp",
    text = "Spherical interpolation: the rotation at the fraction `t` of the shorter arc from `p` to `q`. `t` "
      .. "broadcasts with their batches.",
    example = [[
local q = mt.spatial.slerp({ 0, 0, 0, 1 }, mt.spatial.quat_from_rotvec { 0, 0, 1 }, 0.25)
print(mt.allclose(mt.spatial.quat_to_rotvec(q), { 0, 0, 0.25 })) --> true]],
  },
}
