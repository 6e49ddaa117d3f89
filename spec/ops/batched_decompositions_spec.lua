-- Batches of small real matrices, which the CPU decomposes many at a time, one in each SIMD lane. Every matrix of a
-- group takes the same steps, so these specs put easy, hard and broken matrices side by side.
local mt = require "moontensor"
local testing = require "moontensor.testing"
local linalg = mt.linalg

local EPSILON = 2 ^ -52
local COUNT = 37 -- more than the largest group, and no multiple of any

local function symmetric(x) return x:tril() + x:tril({ k = -1 }).mT end
local function weighted(u, weights, vh) return (u * weights:expand_dims(-2)):matmul(vh) end
local function sizes(x) return x:abs():max { axis = { -2, -1 }, keepdims = true } end
local function whole(low, high, shape) return mt.randint(low, high, shape):astype "float64" end

local function assert_identical(expected, actual, label)
  local equal = mt.logical_and(mt.equal(expected, actual), mt.equal(expected:signbit(), actual:signbit()))
  equal = mt.logical_or(equal, mt.logical_and(expected:isnan(), actual:isnan()))
  assert(mt.all(equal), label .. ": the results differ")
end

-- Each of these makes a batch of the given shape.
local FINITE = {
  random = mt.randn,
  zero = mt.zeros,
  ["full of ties"] = function(shape) return whole(-1, 1, shape) end,
  ["sparse, with zeros of both signs"] = function(shape) return mt.randn(shape) * whole(0, 1, shape) end,
  ["of rank one"] = function(shape)
    local column, row = mt.randn { shape[1], shape[2], 1 }, whole(-2, 2, { shape[1], 1, shape[3] })
    return column * row
  end,
  ["nearly the identity"] = function(shape) return mt.eye(shape[2], shape[3]) + mt.randn(shape) * EPSILON end,
  bidiagonal = function(shape) return (mt.randn(shape) * whole(0, 3, shape)):triu():tril { k = 1 } end,
  graded = function(shape) return mt.randn(shape) * 2 ^ whole(-60, 60, { shape[1], 1, shape[3] }) end,
  ["huge or tiny"] = function(shape) return mt.randn(shape) * 2 ^ whole(-950, 1000, { shape[1], 1, 1 }) end,
  ["with elements of every size"] = function(shape) return mt.randn(shape) * 2 ^ whole(-700, 300, shape) end,
  ["subnormal but for one element"] = function(shape)
    local x = mt.randn(shape):triu():tril { k = 1 } * 2 ^ whole(-1060, -1000, { shape[1], 1, 1 })
    x[{ {}, 1, 1 }] = 1
    return x
  end,
}

local function not_finite(shape)
  local x = mt.randn(shape)
  x[{ {}, shape[2], 1 }] = whole(-1, 1, { shape[1] }) / 0
  return x
end

-- So many matrices of every kind, in random order.
local function mixed(each, m, n)
  local names, batches = {}, { not_finite { each, m, n } }
  for name in pairs(FINITE) do
    names[#names + 1] = name
  end
  table.sort(names)
  for _, name in ipairs(names) do
    batches[#batches + 1] = FINITE[name] { each, m, n }
  end
  local x = mt.concat(batches)
  return x:take(mt.rand({ #x }):argsort(), { axis = 1 })
end

local function each_function(x, visit)
  visit("qr", linalg.qr)
  visit("complete qr", function(a) return a:qr { mode = "complete" } end)
  visit("svd", linalg.svd)
  visit("reduced svd", function(a) return a:svd { full_matrices = false } end)
  visit("svdvals", linalg.svdvals)
  if x.shape[x.ndim] ~= x.shape[x.ndim - 1] then return end
  visit("eigh", linalg.eigh)
  visit("eigvalsh", linalg.eigvalsh)
end

-- Compares each result for the batch `x`, after `pick`, with the result for the batch `y`.
local function assert_same_results(x, y, pick)
  each_function(x, function(name, decompose)
    local results = { decompose(y) }
    for i, expected in ipairs { decompose(x) } do
      assert_identical(pick and pick(expected) or expected, results[i], name)
    end
  end)
end

local function assert_same_as_alone(x)
  each_function(x, function(name, decompose)
    local alone = {}
    for i = 1, #x do
      for place, result in ipairs { decompose(x[i]) } do
        alone[place] = alone[place] or {}
        alone[place][i] = result
      end
    end
    for place, result in ipairs { decompose(x) } do
      assert_identical(mt.stack(alone[place]), result, ("%s of %dx%d"):format(name, x.shape[2], x.shape[3]))
    end
  end)
end

describe("a matrix in a batch of small decompositions", function()
  before_each(function() mt.seed(21) end)

  for _, dtype in ipairs { "float64", "float32" } do
    it("gives the same " .. dtype .. " numbers as it does alone", function()
      for _, shape in ipairs {
        { 1, 1 },
        { 2, 2 },
        { 3, 3 },
        { 4, 4 },
        { 7, 7 },
        { 5, 1 },
        { 6, 3 },
        { 2, 5 },
        { 13, 13 },
      } do
        assert_same_as_alone(mixed(6, shape[1], shape[2]):astype(dtype))
      end
    end)

    it("gives the same " .. dtype .. " numbers with any strides", function()
      local x = mixed(8, 6, 6):astype(dtype)
      for _, view in ipairs {
        x.mT,
        x:flip(),
        x[{ {}, { 2, 4 }, { 3, 5 } }],
        x[{ { 1, -1, step = 2 }, { 1, -1, step = 2 }, { 1, -1, step = 3 } }],
        x:permute_dims({ 2, 3, 1 }):copy():permute_dims { 3, 1, 2 },
        mt.broadcast_to(mt.randn({ 4, 4 }):astype(dtype), { COUNT, 4, 4 }),
        mt.broadcast_to(x[{ {}, { 1, 1 } }], x.shape),
      } do
        assert_same_results(view:copy(), view)
      end
    end)
  end

  -- Only a few in a hundred of these would show that a lane had gone on where the code for one matrix rescales.
  it("gives the same numbers as it does alone if its squares underflow", function()
    assert_same_as_alone(whole(-1, 1, { 300, 3, 3 }) * 2 ^ whole(-1074, 0, { 300, 3, 3 }))
    assert_same_as_alone(
      mt.randn { 300, 2, 2 } * 2 ^ (-440 - 600 * whole(0, 1, { 300, 2, 2 })) * whole(0, 1, { 300, 2, 2 })
    )
  end)

  it("gives the same numbers whatever its neighbours and however many", function()
    local x = mixed(200, 3, 3)
    assert_same_results(x, x:flip({ axis = 1 }):copy(), function(result) return result:flip { axis = 1 } end)
    x = x[{ { 1, 70 } }]
    for count = 1, 69 do
      local first = { { 1, count } }
      assert_same_results(x, x[first], function(result) return result[first] end)
    end
  end)

  it("gives NaNs if it is not finite, but eigh ignores what lies above the diagonal", function()
    local x = not_finite { COUNT, 3, 3 }
    each_function(x, function(name, decompose)
      for _, result in ipairs { decompose(x) } do
        assert(mt.all(result:isnan()), name)
      end
    end)
    assert.is_true(x.mT:eigvalsh() == symmetric(x.mT):eigvalsh())
  end)
end)

describe("batches of small decompositions", function()
  before_each(function() mt.seed(22) end)

  -- Each matrix is measured against its own largest element, so that a huge one hides no error in the others.
  local function assert_near(expected, actual, label)
    local roundings = 4 * (actual.shape[2] + actual.shape[3])
    assert(mt.all(mt.less_equal(sizes(expected - actual), roundings * EPSILON * sizes(expected))), label)
  end

  local function assert_orthogonal(q, label) assert_near(mt.eye(q.shape[3]), q.mT:matmul(q), label) end

  for kind, make in pairs(FINITE) do
    it("hold for matrices that are " .. kind, function()
      for _, shape in ipairs { { 2, 2 }, { 3, 3 }, { 6, 6 }, { 5, 3 }, { 3, 4 } } do
        local x = make { COUNT, shape[1], shape[2] }
        local q, r = x:qr()
        assert_orthogonal(q, "q")
        assert_near(x, q:matmul(r), "qr")
        assert.is_true(r == r:triu())

        local u, s, vh = x:svd { full_matrices = false }
        assert_orthogonal(u, "u")
        assert_orthogonal(vh.mT, "vh")
        assert_near(x, weighted(u, s, vh), "svd")
        assert.is_true(s == s:abs():sort { descending = true } and s == x:svdvals())

        if shape[1] == shape[2] then
          local values, vectors = x:eigh()
          assert_orthogonal(vectors, "eigenvectors")
          assert_near(symmetric(x), weighted(vectors, values, vectors.mT), "eigh")
          assert.is_true(values == values:sort() and values == x:eigvalsh())
        end
      end
    end)
  end

  it("find the spectrum of a second difference, which is known", function()
    for _, n in ipairs { 2, 3, 6, 11 } do
      local offsets = mt.linspace(-3, 1, COUNT):reshape { COUNT, 1 }
      local x = mt.eye(n) * (2 + offsets:expand_dims(-1)) - mt.eye(n, n, { k = 1 }) - mt.eye(n, n, { k = -1 })
      local expected = 2 + offsets - 2 * mt.cos(mt.linspace(1, n, n) * math.pi / (n + 1))
      assert.is_true(mt.allclose(x:eigvalsh(), expected, 0, 32 * EPSILON))
      assert.is_true(mt.allclose(x:svdvals(), expected:abs():sort { descending = true }, 0, 32 * EPSILON))
    end
  end)

  -- If each column is 2^-22 of the one before, the k-th pivot of Gaussian elimination gives the k-th value to about
  -- 2^-44 of itself. A pivot is the ratio of two leading minors. Those of I + c J, where J is all ones, are 1 + k c.
  it("keep the small values of a graded matrix accurate, in any order of its columns", function()
    for _, n in ipairs({ 2, 3, 6 }) do
      local k = mt.linspace(1, n, n)
      local function pivots(c) return (1 + k * c) / (1 + (k - 1) * c) end
      local grades, scales = 2 ^ (-22 * k), 2 ^ (-22 * mt.rand({ COUNT, 1, n }):argsort():astype("float64"))
      for _, dtype in ipairs({ "float64", "complex128" }) do
        local x = ((mt.eye(n) + 1) * scales):astype(dtype)
        assert.is_true(mt.allclose(x:svdvals() / (grades * pivots(n + 2):sqrt()), 1, 2 ^ -42, 0))
        assert.is_true(mt.allclose((x * scales.mT):eigvalsh() / (grades * grades * pivots(1)):flip(), 1, 2 ^ -42, 0))
      end
    end
  end)

  -- The shift is lost beside the first row, so the last row takes more steps than a group allows. The product of the
  -- singular values is the determinant, which is the product of the diagonal.
  it("finish a long graded matrix on which the iteration is slow", function()
    local n = 25
    local grades = 2 ^ -mt.linspace(1, n, n)
    local x = (1 + mt.rand { COUNT, n, n }):triu():tril { k = 1 } * grades * grades:reshape { n, 1 }
    local values = x:svdvals()
    assert.is_true(mt.allclose((values / linalg.diagonal(x)):prod { axis = -1 }, 1, 2 ^ -42, 0))
    for i = 1, COUNT do
      assert_identical(x[i]:svdvals(), values[i], "svdvals")
    end
  end)

  it("give the first element of r the opposite sign to the matrix's, as LAPACK does", function()
    local x = mt.randn { COUNT, 3, 3 }
    local _, r = x:qr()
    local column = x[{ {}, {}, 1 }]
    local expected = -column[{ {}, 1 }]:sign() * column:vector_norm { axis = -1 }
    assert.is_true(mt.allclose(r[{ {}, 1, 1 }], expected, 4 * EPSILON, 0))
  end)

  it("complete a basis for matrices without columns", function()
    local x, identities = mt.zeros({ COUNT, 3, 0 }), mt.broadcast_to(mt.eye(3), { COUNT, 3, 3 })
    assert.is_true(x:qr({ mode = "complete" }) == identities and x:svd() == identities)
    assert.is_true(select(3, x.mT:svd()) == identities)
  end)

  it("have gradients", function()
    testing.check_grad(function(x)
      local q, r = x:qr()
      local u, s, vh = x:svd()
      local values, vectors = x:eigh()
      return q + r + weighted(u, s:sin(), vh) + weighted(vectors, values:sin(), vectors.mT)
    end, { mt.randn { 9, 3, 3 } })
  end)
end)
