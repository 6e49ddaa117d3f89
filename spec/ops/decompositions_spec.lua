local mt = require "moontensor"
local testing = require "moontensor.testing"
local linalg = mt.linalg

local EPSILON = 2 ^ -52

local function random(shape, kind)
  return kind == "complex" and mt.complex(mt.randn(shape), mt.randn(shape)) or mt.randn(shape)
end
local function adjoint(x) return x:conj().mT end
local function hermitian(x) return x / 2 + adjoint(x) / 2 end
local function weighted(u, weights, vh) return (u * weights:expand_dims(-2)):matmul(vh) end

-- Within a few roundings for each row and column, relative to the largest element of `scale`.
local function assert_near(expected, actual, scale)
  local roundings = 8 * (actual.shape[actual.ndim] + (actual.shape[actual.ndim - 1] or 0))
  local off, largest = mt.abs(expected - actual):max():item(), mt.abs(scale or expected):max():item()
  assert(off <= roundings * EPSILON * largest, ("off by %g beside %g"):format(off, largest))
end

local function assert_orthonormal(q) assert_near(mt.eye(q.shape[q.ndim]), adjoint(q):matmul(q)) end

local checks = {}

function checks.qr(x)
  for _, mode in ipairs({ "reduced", "complete" }) do
    local q, r = x:qr({ mode = mode })
    assert_orthonormal(q)
    assert.is_true(r == r:triu())
    assert_near(x, q:matmul(r))
  end
end

function checks.lu(x)
  local p, l, u = x:lu()
  assert.is_true(l == l:tril() and u == u:triu() and mt.all(mt.equal(l:diagonal(), 1)))
  assert.is_true(l:abs():max():item() <= math.sqrt(2))
  assert_orthonormal(p)
  assert_near(x, p:matmul(l):matmul(u))
end

function checks.svd(x)
  for _, full in ipairs({ false, true }) do
    local u, s, vh = x:svd({ full_matrices = full })
    local kept = { 1, s.shape[s.ndim] }
    assert_orthonormal(u)
    assert_orthonormal(vh.mT)
    assert.is_true(mt.all(mt.greater_equal(s, 0)) and mt.all(mt.less_equal(mt.diff(s), 0)))
    assert_near(x, weighted(u[{ "...", kept }], s, vh[{ "...", kept, {} }]))
    assert_near(s, x:svdvals())
  end
end

function checks.lstsq(x)
  local b = x:matmul(mt.randn({ x.shape[x.ndim], 2 }))
  local solution, _, _, values = x:lstsq(b, { rcond = 8 * EPSILON })
  assert_near(b, x:matmul(solution), x:abs():max() * solution:abs():max())
  assert_near(x:svdvals(), values)
end

local square_checks = {}

function square_checks.eigh(x)
  x = hermitian(x)
  local values, vectors = x:eigh()
  assert_orthonormal(vectors)
  assert.is_true(mt.all(mt.greater_equal(mt.diff(values), 0)))
  assert_near(x, weighted(vectors, values, adjoint(vectors)))
  assert_near(values, x:tril():eigvalsh())
end

function square_checks.eig(x)
  local values, vectors = x:eig()
  assert_near(mt.ones(values.shape), vectors:vector_norm({ axis = -2 }))
  assert_near(x:matmul(vectors), vectors * values:expand_dims(-2), x)
  assert_near(x:trace():expand_dims(-1), mt.broadcast_to(x:eigvals():sum(-1):expand_dims(-1), values.shape), x * #x.mT)
end

local function check_all(x)
  for _, check in pairs(checks) do
    check(x)
  end
  for _, check in pairs(x.shape[x.ndim] == x.shape[x.ndim - 1] and square_checks or {}) do
    check(x)
  end
end

describe("decompositions", function()
  before_each(function() mt.seed(7) end)

  for _, kind in ipairs({ "real", "complex" }) do
    it("hold for " .. kind .. " matrices on either side of the switch to LAPACK", function()
      for _, shape in ipairs({
        { 1, 1 },
        { 9, 2, 2 },
        { 9, 3, 3 },
        { 5, 1 },
        { 1, 5 },
        { 2, 7, 4 },
        { 4, 7 },
        { 16, 16 },
      }) do
        check_all(random(shape, kind))
      end
      for _, shape in ipairs({ { 32, 32 }, { 2, 33, 33 }, { 90, 40 }, { 50, 40 }, { 36, 50 }, { 70, 3 } }) do
        check_all(random(shape, kind))
      end
    end)

    it("hold for " .. kind .. " matrices that are huge, tiny, graded or of low rank", function()
      for _, n in ipairs({ 2, 5, 34 }) do
        local x, grades = random({ n, n }, kind), 10.0 ^ mt.linspace(0, -100, n)
        check_all(x * 1e300)
        check_all(x * 1e-290)
        check_all(x * grades)
        check_all(x * grades:flip() * grades:flip():expand_dims(-1))
        check_all(linalg.outer(x[1], x[2]))
      end
    end)
  end

  it("hold for matrices full of zeros and repeated values", function()
    for _, n in ipairs({ 2, 3, 4, 6, 33 }) do
      check_all(mt.zeros({ n, n }))
      check_all(mt.ones({ n, n }))
      check_all(mt.eye(n):roll(1, { axis = 1 }))
      check_all(mt.eye(n, n, { k = 1 }))
      check_all(mt.eye(n) + mt.eye(n, n, { k = -1 }))
      check_all(mt.randint(-1, 1, { n < 10 and 300 or 2, n, n }):astype("float64"))
    end
  end)

  it("give NaN for a matrix that is not finite, and leave its neighbours alone", function()
    for _, n in ipairs({ 3, 33 }) do
      local clean = mt.randn({ 3, n, n })
      local x = clean:copy()
      x:set(1, 2, 1, 0 / 0)
      x:set(3, 3, 3, -math.huge)
      for name in ("qr lu svd svdvals eigh eigvalsh eig eigvals matrix_exp pinv"):gmatch("%S+") do
        local expected = { linalg[name](clean) }
        for i, result in ipairs({ linalg[name](x) }) do
          assert.is_true(mt.all(result[1]:isnan()) and mt.all(result[3]:isnan()) and result[2] == expected[i][2], name)
        end
      end
    end
  end)

  it("factor past a subnormal pivot", function()
    local x = mt.eye(40) + mt.randn({ 40, 40 }) / 10
    x[{ {}, 1 }] = x[{ {}, 1 }] * 1e-310
    checks.lu(x)
  end)

  it("find finite eigenvectors among elements of every size", function()
    for _, n in ipairs({ 2, 3, 5 }) do
      local shape = { 2000, n, n }
      local values, vectors = ((mt.randn(shape) / 2):round() * 10.0 ^ (mt.rand(shape) * 600 - 300)):eig()
      assert.is_true(mt.all(values:isfinite()) and mt.allclose(vectors:vector_norm({ axis = -2 }), 1, 1e-14))
    end
    local small = linalg.eigvals({ { -1, 1e-100 }, { 3, 1e-100 } }):abs():min()
    assert.is_true(mt.allclose(small, 4e-100, 1e-14, 0))
  end)

  it("give a real matrix exactly real or conjugate eigenvalues", function()
    for _, n in ipairs({ 2, 5, 12, 35 }) do
      local parts = mt.randn({ 4, n, n }):eigvals():imag()
      assert.is_true(mt.any(parts) and parts:sort() == (-parts):sort())
    end
  end)

  it("read eigenvalues off a triangle, and balance a matrix first", function()
    assert.is_true(mt.all(mt.equal((mt.eye(6) * 2 + mt.ones({ 6, 6 }):tril({ k = -1 })):eigvals(), 2)))
    local x, units = hermitian(mt.randn({ 4, 4 })), mt.tensor({ 1, 2 ^ 40, 2 ^ -60, 2 ^ 20 })
    assert_near(x:eigvalsh(), (x * units / units:expand_dims(-1)):eigvals():real():sort())
  end)

  it("solve least squares for each side alone, with the shortest solution", function()
    for _, shape in ipairs({ { 6, 4 }, { 4, 6 }, { 50, 40 }, { 40, 50 } }) do
      local a = random({ shape[1], 3 }, "complex"):matmul(random({ 3, shape[2] }, "complex"))
      local b = mt.randn({ shape[1], 2 })
      b:set(2, 1, math.huge)
      local x, _, rank = a:lstsq(b)
      assert.are.equal(3, rank:item())
      assert.is_true(mt.all(x.T[1]:isnan()))
      assert_near(a:pinv():matmul(b.T[2]), x.T[2])
    end
  end)

  it("solve least squares as well as the condition allows", function()
    local t = mt.linspace(0, 1, 50):expand_dims(-1)
    local a = t ^ mt.arange(10)
    local b = a:sum(2)
    local x, residuals, rank = a:lstsq(b)
    assert.are.equal(10, rank:item())
    assert.is_true(residuals[1] < 1e-26 and mt.allclose(x, 1, 1e-8, 0))
  end)
end)

describe("matrix_exp", function()
  it("agrees with the eigenvalues", function()
    for _, kind in ipairs({ "real", "complex" }) do
      for _, n in ipairs({ 1, 2, 3, 7, 16, 17 }) do
        local x = hermitian(random({ 2, n, n }, kind)) / 2
        local values, vectors = x:eigh()
        assert_near(weighted(vectors, values:exp(), adjoint(vectors)), x:matrix_exp())
      end
    end
  end)

  it("keeps a slow mode beside a fast one, and a small diagonal beside a huge corner", function()
    assert.is_true(
      mt.allclose(linalg.matrix_exp({ { -1e12, 0 }, { 0, 1 } }), { { 0, 0 }, { 0, math.exp(1) } }, 1e-14, 0)
    )
    local expected = { { math.exp(1), 1e30 * (math.exp(1) - math.exp(-1)) / 2 }, { 0, math.exp(-1) } }
    assert.is_true(mt.allclose(linalg.matrix_exp({ { 1, 1e30 }, { 0, -1 } }), expected, 1e-14, 0))
    assert.is_true(mt.allclose(linalg.matrix_exp({ { -100 } }), math.exp(-100), 1e-13, 0))
    assert.are.same({ { 0.0 } }, linalg.matrix_exp({ { -1e308 } }):totable())
  end)
end)

describe("gradients of decompositions", function()
  before_each(function() mt.seed(11) end)

  local function refuses(words, x, fn)
    x.requires_grad = true
    assert.error_matches(function() fn(x):sum():backward() end, words)
  end

  for _, kind in ipairs({ "real", "complex" }) do
    it("are right for what does not depend on the choice of " .. kind .. " vectors", function()
      testing.check_grad(function(x)
        local values, vectors = x:eigh()
        return weighted(vectors, values:sin(), adjoint(vectors))
      end, { random({ 3, 3 }, kind) })
      testing.check_grad(function(x)
        local values, vectors = x:eig()
        return weighted(vectors, values:sin(), adjoint(vectors))
      end, { random({ 3, 3 }, kind) })
      for _, shape in ipairs({ { 3, 3 }, { 3, 2 }, { 2, 3 } }) do
        testing.check_grad(function(x)
          local u, s, vh = x:svd()
          return weighted(u[{ {}, { 1, #s } }], s:sin(), vh[{ { 1, #s } }])
        end, { random(shape, kind) })
      end
    end)
  end

  it("are right for pinv and lstsq at a constant low rank", function()
    local factors = { mt.randn({ 4, 2 }), mt.randn({ 2, 3 }) }
    testing.check_grad(function(a, b) return a:matmul(b):pinv({ rtol = 1e-10 }) end, factors)
    testing.check_grad(function(a, b) return (a:matmul(b):lstsq({ 1, 2, 0, -1 }, { rcond = 1e-10 })) end, factors)
  end)

  it("are refused where none exists", function()
    refuses("phases", random({ 3, 3 }, "complex"), function(x) return x:svd():imag() end)
    refuses("phases", random({ 3, 3 }, "complex"), function(x) return select(2, x:eigh()):imag() end)
    refuses("phases", random({ 3, 3 }, "complex"), function(x) return select(2, x:eig()):imag() end)
    refuses("complete a basis", mt.randn({ 3, 2 }), function(x) return (x:svd()) end)
    refuses("complete a basis", mt.randn({ 3, 2 }), function(x) return (x:qr({ mode = "complete" })) end)
  end)
end)
