-- mt.spatial: each of nearest's methods against all the distances, and quaternions against matrices.
local mt = require "moontensor"

local spatial = mt.spatial

local function assert_nearest(points, queries, k)
  local all = mt.linalg.vector_norm(queries:astype("float64"):expand_dims(2) - points, { axis = -1 })
  local order = all:argsort()[{ {}, { 1, k } }]
  local distances, indices = spatial.nearest(points, queries, { k = k })
  assert.is_true(order == indices)
  local rtol = points.dtype == "float32" and 1e-7 or 1e-14
  assert.is_true(mt.allclose(distances, all:take_along_axis(order), { rtol = rtol, atol = 0 }))
end

describe("nearest", function()
  before_each(function() mt.seed(1) end)

  for _, way in ipairs {
    { "the tree on a line", 300, 260, 1 },
    { "the tree in a plane", 300, 300, 2 },
    { "the tree in space", 700, 260, 3 },
    { "a product", 700, 29, 37 },
    { "a product of many terms", 300, 7, 500 },
    { "a product in space", 1100, 20, 3 },
    { "measuring each point", 600, 3, 37 },
  } do
    local n, m, width = way[2], way[3], way[4]
    it("is exact by " .. way[1], function()
      for _, dtype in ipairs { "float32", "float64" } do
        local points, queries = mt.randn({ n, width }, dtype), mt.randn({ m, width }, dtype)
        assert_nearest(points, queries, 1)
        assert_nearest(points + 1e4, queries + 1e4, 7)
      end
    end)

    it("gives ties to the lower index by " .. way[1], function()
      local points, queries = mt.randint(0, 1, { n, width }) * 1.0, mt.randint(-1, 1, { m, width }) * 1.0
      assert_nearest(points, queries, 1)
      assert_nearest(points, queries, 50)
      assert_nearest(points * 0, queries, n)
    end)

    it("is exact for far clusters, and at the ends of the range, by " .. way[1], function()
      local points, queries = mt.randn { n, width }, mt.randn { m, width }
      assert_nearest(points + mt.randint(0, 1, { n, 1 }) * 1e9, queries, 2)
      assert_nearest(points * 1e300, queries * 1e300, 2)
      assert_nearest(points * 1e-300, queries * 1e-300, 2)
      points[2] = 1e35
      assert_nearest(points:astype "float32", queries:astype "float32", 2)
    end)

    it("refuses what is not finite by " .. way[1], function()
      for _, bad in ipairs { 0 / 0, -math.huge } do
        local points, queries = mt.randn({ n, width }, "float32"), mt.randn({ m, width }, "float32")
        queries[{ -1, -1 }] = bad
        assert.error_matches(function() spatial.nearest(points, queries) end, "queries must be finite")
        points[{ -2, -1 }] = bad
        assert.error_matches(function() spatial.nearest(points, mt.zeros_like(queries)) end, "points must be finite")
      end
    end)
  end

  it("is exact by a large tree in four dimensions, whose queries it reorders", function()
    local points, queries = mt.randn { 8200, 4 }, mt.randn { 256, 4 } * 2
    local distances, indices = spatial.nearest(points, queries)
    local all = mt.linalg.vector_norm(queries:expand_dims(2) - points, { axis = -1 })
    assert.is_true(indices:flatten() == all:argmin(2) and mt.allclose(distances:flatten(), all:min(2)))
  end)

  it("finds each of very many queries among the whole numbers", function()
    local queries = mt.random.uniform(1, 9000, { 270000, 1 })
    local _, indices = spatial.nearest(mt.arange(1, 9001):reshape { -1, 1 }, queries)
    assert.is_true(indices == queries:round():astype "int64")
  end)

  it("has a gradient of 0 at a point itself", function()
    local points = mt.tensor({ { 1, 2 }, { 4, 6 } }, { dtype = "float64", requires_grad = true })
    local distances = spatial.nearest(points, points, { k = 2 })
    assert.is_true(mt.allclose(mt.grad(distances:sum(), { points }), { { -1.2, -1.6 }, { 1.2, 1.6 } }))
  end)
end)

describe("quaternions", function()
  local function assert_close(expected, actual)
    assert.is_true(mt.allclose(actual, expected, { rtol = 0, atol = 1e-13 }))
  end

  it("agree with the exponentials of skew matrices, at all angles", function()
    mt.seed(1)
    local axes, v = mt.nn.normalize(mt.randn { 400, 3 }), mt.randn { 400, 3 }
    local angles = mt.concat { 10 ^ mt.linspace(-12, 0, 100), mt.linspace(0, math.pi - 1e-9, 300) }
    local rotvecs = axes * angles:expand_dims(2)
    local matrices = mt.linalg.matrix_exp(mt.linalg.cross(mt.eye(3), rotvecs:expand_dims(2)))
    local q = spatial.quat_from_rotvec(rotvecs)
    assert_close(matrices, spatial.quat_to_matrix(q))
    assert_close(q, spatial.quat_from_matrix(matrices))
    assert_close(rotvecs, spatial.quat_to_rotvec(-q))
    assert_close(matrices:matmul(v:expand_dims(3)):squeeze(3), spatial.quat_rotate(q, v))
    local p = q[300]
    assert_close(matrices[300]:matmul(matrices), spatial.quat_to_matrix(spatial.quat_multiply(p, q)))
    local part = spatial.quat_multiply(p, spatial.quat_from_rotvec(rotvecs * 0.3))
    assert_close(part, spatial.slerp(p, -spatial.quat_multiply(p, q), 0.3))
  end)

  it("take a rotation vector whose square overflows", function()
    for dtype, exponents in pairs { float64 = { 0, 520, 1021 }, float32 = { 0, 70, 125 } } do
      for _, exponent in ipairs(exponents) do
        -- At the largest, the angle overflows too.
        local q = spatial.quat_from_rotvec(mt.tensor({ 7, 0, -5.25 }, dtype) * 2 ^ exponent)
        local half = 4.375 * 2 ^ exponent
        local expected = mt.tensor({ 0.8 * math.sin(half), 0, -0.6 * math.sin(half), math.cos(half) }, dtype)
        assert.is_true(mt.allclose(q, expected, 0, dtype == "float32" and 1e-6 or 1e-15))
      end
    end
  end)

  it("have exact derivatives at the identity", function()
    local zero = mt.zeros { 3 }
    assert_close(mt.eye(4, 3) / 2, (mt.jacobian(spatial.quat_from_rotvec, zero)))
    assert_close(mt.eye(3, 4) * 2, (mt.jacobian(spatial.quat_to_rotvec, mt.tensor { 0.0, 0, 0, 1 })))
    assert_close(mt.eye(3) / -4, (mt.hessian(function(v) return spatial.quat_from_rotvec(v)[{ { 4, 4 } }] end, zero)))
  end)
end)
