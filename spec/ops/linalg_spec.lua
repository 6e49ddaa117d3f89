local compat = require "spec.support.compat"
local mt = require "moontensor"
local assert_fails = require("spec.support.errors").fails
local numbers = require "spec.support.numbers"

local int64, two_to = numbers.int64, numbers.two_to
local INT64_MAX, INT64_MIN = numbers.INT64_MAX, numbers.INT64_MIN
local linalg = mt.linalg

local NAN, EPSILON = 0 / 0, 2 ^ -52
local DTYPES = { "float64", "float32", "complex128", "complex64" }

--- The orders, and unless floats are emulated, which is many times slower, the large ones too.
local function with_large(orders, large)
  return os.getenv "MOONTENSOR_EMULATED" and orders or compat.extend(orders, large)
end

-- An order on each side of every change of method: unrolled lanes, lanes, tiles, blocks.
local ORDERS = with_large({ 2, 3, 4, 5, 8, 12, 13, 16, 17 }, { 257 })

local function epsilon(dtype) return (dtype == "float32" or dtype == "complex64") and 2 ^ -23 or EPSILON end
local function is_complex(dtype) return dtype:find "complex" ~= nil end
local function widened(x) return x:astype(is_complex(x.dtype) and "complex128" or "float64") end
local function largest(x) return x:abs():max():item() end
local function adjoint(x) return x.mT:conj() end
local function all_nan(x) return mt.all(mt.isnan(x)) end

local function random(shape, dtype)
  dtype = dtype or "float64"
  return (is_complex(dtype) and mt.complex(mt.randn(shape), mt.randn(shape)) or mt.randn(shape)):astype(dtype)
end

local function integers(shape, bound) return mt.randint(-bound, bound, shape):astype "float64" end

local function dominant(n, dtype) return random({ n, n }, dtype) + mt.eye(n) * 4 * n ^ 0.5 end

local function assert_below(limit, value, label)
  assert(value <= limit, ("%s: %g is not below %g"):format(label, value, limit))
end

local function assert_near(expected, actual, tolerance, label)
  assert_below(tolerance * largest(expected), largest(widened(actual) - expected), label)
end

--- The backward error of a x = b, in units of the dtype's epsilon.
local function residual(a, x, b)
  local scale = largest(widened(a):abs():matmul(widened(x):abs()))
  return largest(widened(a):matmul(widened(x)) - b) / scale / epsilon(x.dtype)
end

--- Runs `check` at each order for which there is a method, with a label for its messages.
local function at_each_order(check)
  for _, n in ipairs(ORDERS) do
    check(n, "order " .. n)
  end
end

--- `block` in the top left corner of an identity.
local function embedded(block, n, dtype)
  local a = mt.eye(n, { dtype = dtype })
  a[{ { 1, #block }, { 1, #block } }] = block
  return a
end

--- Integer matrices of rank n - 1 or less, with about `density` of their factors' elements not zero.
local function singular_integers(count, n, density)
  local function factor(shape) return integers(shape, 9) * mt.less(mt.rand(shape), density) end
  return factor({ count, n, n - 1 }):matmul(factor { count, n - 1, n })
end

before_each(function() mt.seed(7) end)

describe("at every order", function()
  local small, large = {}, { 96, 127, 256, 257, 330 }
  for n = 1, 70 do
    table.insert(n <= 35 and small or large, n)
  end
  local orders = with_large(small, large)

  for _, dtype in ipairs(DTYPES) do
    it(dtype .. " inverses, solutions and factors leave small residuals", function()
      for _, n in ipairs(orders) do
        local count, label = n <= 17 and 9 or 1, "order " .. n
        local a, b = random({ count, n, n }, dtype), random({ count, n, 1 + n % 19 }, dtype)
        local limit = epsilon(dtype) == EPSILON and 4 + 2 * n or 1
        assert_below(4 * limit, residual(a, a:inverse(), mt.eye(n)), label)
        assert_below(limit, residual(a, a:solve(b), b), label)

        local positive = (a:matmul(adjoint(a)) + mt.eye(n)):astype(dtype)
        local l, u = linalg.cholesky(mt.tril(positive)), linalg.cholesky(mt.triu(positive), { upper = true })
        assert.is_true(l == mt.tril(l) and u == mt.triu(u))
        assert_below(
          2 * limit,
          residual(l, adjoint(l), mt.tril(positive) + adjoint(mt.tril(positive, { k = -1 }))),
          label
        )
        assert_near(adjoint(l), u, 100 * n * epsilon(dtype), label)
        local junk = mt.triu(mt.full({ n, n }, NAN, dtype), { k = 1 })
        assert_below(limit, residual(l, linalg.solve_triangular(l + junk, b, { lower = true }), b), label)
        assert_below(limit, residual(u, linalg.solve_triangular(u + junk.mT, b), b), label)
      end
    end)

    it(dtype .. " determinants are those of known factors", function()
      for _, n in ipairs(orders) do
        local diagonal = mt.exp(random({ n }, dtype) / 4)
        local l = mt.tril(random({ n, n }, dtype), { k = -1 }) / n + mt.eye(n)
        local u = mt.triu(random({ n, n }, dtype), { k = 1 }) / n + mt.eye(n) * diagonal
        local a = l:matmul(u):astype(dtype)[{ { -1, 1, step = -1 } }]
        local expected = widened(diagonal):prod() * (-1) ^ math.floor(n / 2)
        local sign, logarithm = linalg.slogdet(a)
        assert_near(expected, a:det(), 8 * n * epsilon(dtype), "order " .. n)
        assert_near(expected, sign * logarithm:exp(), 8 * n * epsilon(dtype), "order " .. n)
      end
    end)
  end
end)

describe("a singular matrix", function()
  it("of integers is never inverted, dense or sparse, scaled or not", function()
    for _, n in ipairs(with_large({ 2, 3, 4, 5, 6, 8, 12, 16, 17, 48 }, { 260 })) do
      for _, density in ipairs { 1, math.min(0.7, 3 / n) } do
        local count = math.max(1, math.floor(4000 / (n * n)))
        local a = singular_integers(count, n, density)
        local scaled = a * 2 ^ integers({ count, n, 1 }, 300) * 2 ^ integers({ count, 1, n }, 300)
        for _, x in ipairs { a, a:astype "float32", scaled, a * mt.complex(1, 2) } do
          assert(select(2, linalg.inv_ex(x)):min():item() > 0, "order " .. n)
        end
        for i = 1, math.min(count, 20) do
          assert_fails(function() a[i]:solve(a[i]:sum(2)) end, "singular")
          assert_fails(function() linalg.cholesky(a[i]:matmul(a[i].T)) end, "singular")
        end
      end
    end
  end)

  it("is found where its null vectors meet only at zeros", function()
    local a = mt.zeros { 500, 4, 4 }
    a[{ {}, { 1, 2 }, { 1, 2 } }] = singular_integers(500, 2, 1)
    a[{ {}, { 3, 4 }, { 3, 4 } }] = singular_integers(500, 2, 1)
    a[{ {}, { 3, 4 }, { 1, 2 } }] = integers({ 500, 2, 2 }, 99)
    assert.is_true(select(2, linalg.inv_ex(a)):min():item() > 0)
  end)

  it("is named, the first of several, and changes no neighbour", function()
    at_each_order(function(n)
      local count = n < 8 and 20000 or 4
      local a = random { 2, math.floor(count / 2), n, n }
      local before = a:inverse()
      a[{ 2, 1 }] = embedded({ { 1, 1 }, { 1, 1 + EPSILON } }, n)
      a[{ 2, -1 }] = 0
      assert_fails(function() a:inverse() end, "singular", "{2, 1}", "check = false")
      local y, status = linalg.inv_ex(a)
      assert.are.same({ 2, 1, 3 }, { status:get(2, 1), status:get(2, -1), status:sum():item() })
      assert.are.equal(1 / EPSILON, y:get(2, 1, 2, 2))
      assert.is_true(all_nan(y[{ 2, -1 }]))
      assert.is_true(before[1] == y[1] and before[{ 2, { 2, -2 } }] == y[{ 2, { 2, -2 } }])
      assert.are.equal(y:tobytes(), a:inverse({ check = false }):tobytes())
    end)
  end)

  it("is told from one that is only ill-conditioned", function()
    local function hilbert(n) return 1 / (mt.arange(n):reshape { n, 1 } + mt.arange(n) + 1) end
    assert_near(int64(100), hilbert(10):inverse():get(1, 1) + mt.zeros {}, 1e-3, "Hilbert")
    assert.are.equal(0, select(2, linalg.inv_ex(hilbert(11))):item())
    assert_fails(function() hilbert(12):inverse() end, "singular")
    at_each_order(function(n)
      assert.are.equal(2 ^ 45, embedded({ { 1, 1 }, { 1, 1 + 2 ^ -45 } }, n):inverse():get(2, 2))
      assert.are.equal(2 ^ 23, embedded({ { 1, 1 }, { 1, 1 + 2 ^ -23 } }, n, "float32"):inverse():get(2, 2))
    end)
  end)
end)

describe("bad scaling", function()
  it("of a sparse matrix's rows, or of its columns, costs no digits", function()
    for _, n in ipairs(with_large({ 16, 100 }, { 256 })) do
      local a = mt.randn { n, n } * mt.less(mt.rand { n, n }, 5 / n) + mt.eye(n) * 10
      a = mt.take(a, mt.randperm(n), { axis = 1 })
      local across = 2 ^ mt.round(mt.linspace(-500, 500, n))
      local down = across:reshape { n, 1 }
      assert_near(a:inverse(), (a * across):inverse() * down, 16 * EPSILON, "columns at order " .. n)
      assert_near(a:inverse(), (a * down):inverse() * across, 16 * EPSILON, "rows at order " .. n)
    end
  end)

  it("of rows and columns costs no accuracy, dense or sparse", function()
    at_each_order(function(n, label)
      for _, dtype in ipairs { "float64", "complex128" } do
        local full = dominant(n, dtype)
        for _, a in ipairs { full, mt.triu(mt.tril(full, { k = 1 })) } do
          local up, across = integers({ n, 1 }, 480), integers({ n }, 480)
          local rows, columns, b = 2 ^ up, 2 ^ across, random({ n, 2 }, dtype)
          local scaled, back = a * rows * columns, columns:reshape { n, 1 }
          assert_near(a:inverse(), scaled:inverse() * back * rows.T, 1e-12, label)
          assert_near(a:solve(b), scaled:solve(b * rows) * back, 1e-12, label)
          local logarithm = select(2, linalg.slogdet(a)) + (up:sum() + across:sum()) * math.log(2)
          assert_near(logarithm, select(2, linalg.slogdet(scaled)), 1e-12, label)
        end
      end
    end)
  end)

  it("does not let one row swamp the others", function()
    at_each_order(function(n, label)
      local a, b = embedded({ { 2, 1e20 }, { 1, 1 } }, n), mt.ones { n }
      b[1], b[2] = 1e20, 2
      assert_near(mt.ones { n }, a:solve(b), 1e-15, label)
      assert_below(1e-35, math.abs(a:inverse():get(1, 1) + 1e-20), label)
    end)
  end)

  it("loses no element whose inverse fits", function()
    at_each_order(function(n, label)
      local y = embedded({ { 1e200, 1e-200 }, { 0, 1e-200 } }, n):inverse()
      assert_below(1e-215, math.abs(y:get(1, 2) + 1e-200), label)
      assert.are.equal(2 ^ 1023, embedded({ { 2 ^ -1023 } }, n):inverse():get(1, 1))
      local huge = embedded({ { 2 ^ 1023, 2 ^ 1023 }, { -2 ^ 1023, 2 ^ 1023 } }, n)
      assert.are.equal(2 ^ -1024, huge:inverse():get(1, 1))
      local x = embedded({ { 2 ^ -1000, 0 }, { 0, 2 ^ 1000 } }, n):solve(mt.ones { n })
      assert.are.same({ 2 ^ 1000, 2 ^ -1000 }, { x[1], x[2] })
      x = linalg.solve_triangular(embedded({ { 2 ^ 600, 2 ^ 600 }, { 0, 2 ^ -600 } }, n), mt.ones { n })
      assert.are.equal(-2 ^ 600, x[1])
    end)
  end)

  it("does not reach a determinant that fits", function()
    at_each_order(function(n, label)
      assert_near(mt.tensor(-2.0), embedded({ { 1e-200, 2e-200 }, { 3e200, 4e200 } }, n):det(), 1e-14, label)
      local diagonal = 2 ^ ((mt.arange(n) - (n - 1) / 2):sign() * 900)
      assert.are.equal(1, (mt.eye(n) * diagonal):det():item())
      assert.are.equal(1, (mt.eye(n) * diagonal ^ (1 / 9)):astype("float32"):det():item())
    end)
  end)

  it("is no obstacle to a Cholesky factor", function()
    at_each_order(function(n, label)
      local l, rows = mt.tril(dominant(n):abs()), 2 ^ integers({ n, 1 }, 480)
      assert_near(l, linalg.cholesky(l:matmul(l.T) * rows * rows.T) / rows, 1e-12, label)
    end)
  end)
end)

describe("a NaN", function()
  it("anywhere in a matrix gives NaNs and no error", function()
    at_each_order(function(n)
      for _, place in ipairs { { 1, 1 }, { n, 1 }, { n, n } } do
        for _, a in ipairs { mt.eye(n), mt.zeros({ n, n }, "complex64") } do
          a[place] = NAN
          local y, status = linalg.inv_ex(a)
          assert.is_true(all_nan(y) and status:item() == 0 and all_nan(a:det()) and all_nan(a:solve(mt.ones { n })))
          assert.is_true(all_nan(linalg.cholesky(a)) and all_nan(select(2, linalg.slogdet(a))))
        end
      end
    end)
  end)

  it("in one right side leaves the others right", function()
    at_each_order(function(n)
      local b = mt.ones { n, 2 }
      b:set(n, 1, NAN)
      local x = (2 * mt.eye(n)):solve(b).T
      assert.is_true(all_nan(x[1]) and x[2] == mt.full({ n }, 0.5))
    end)
  end)

  it("comes of an infinity, but for a determinant that is plainly infinite", function()
    at_each_order(function(n)
      assert.is_true(all_nan(embedded({ { math.huge } }, n):inverse()))
      assert.are.equal(-math.huge, embedded({ { -math.huge } }, n):det():item())
      assert.is_true(all_nan(embedded({ { math.huge, 0 }, { 0, 0 } }, n):det()))
    end)
  end)
end)

describe("a result's bits", function()
  local operations = {
    mt.inverse,
    mt.det,
    function(a) return a:solve(a.mT) end,
    function(a) return linalg.cholesky(a:matmul(adjoint(a)) + mt.eye(a.shape[a.ndim], { dtype = a.dtype })) end,
  }

  it("depend neither on the place in the batch, nor on strides, nor on the number of threads #long", function()
    local threads = mt.get_num_threads()
    finally(function() mt.set_num_threads(threads) end)
    at_each_order(function(n)
      for _, dtype in ipairs { "float64", "float32", "complex128" } do
        local count = n < 100 and math.floor(40000 / (n * n)) + 3 or 2
        local a = random({ count, n, n }, dtype)
        for _, operation in ipairs(operations) do
          mt.set_num_threads(3)
          local all = operation(a)
          mt.set_num_threads(1)
          assert.is_true(all == operation(a))
          assert.is_true(all[{ { -2, -2 } }] == operation(a[{ { -2, -2 } }]))
          assert.is_true(all[{ { -1, -1 } }] == operation(a[{ { -1, -1 } }].mT:copy().mT))
        end
      end
    end)
  end)

  it("do not depend on strides when one row is much larger than the others", function()
    for _, n in ipairs { 24, 32 } do
      for _, row in ipairs { 1, 2, 3, 4, n } do
        local a = random { n, n }
        local expected = a:inverse()
        a[row] = a[row] * 2 ^ 70
        local inverse = a:inverse()
        assert.is_true(inverse == a.mT:copy().mT:inverse())
        inverse.mT[row] = inverse.mT[row] * 2 ^ 70
        assert_near(expected, inverse, 1e-11, "row " .. row)
      end
    end
  end)

  it("are the same in place, with doubtful matrices among the rest", function()
    at_each_order(function(n)
      local a = random { 11, n, n }
      a[6] = a[6] * 1e200
      local expected, turned = a:inverse(), a.mT:copy().mT
      assert.is_true(expected == a:inverse { out = a } and expected == turned:inverse { out = turned })
    end)
  end)
end)

describe("a long batch of tiny inverses", function()
  it("gives each matrix what it gets alone, wherever the doubtful ones fall, and also in place", function()
    local count = 1611
    for _, n in ipairs { 2, 3, 4 } do
      for _, dtype in ipairs { "float64", "float32" } do
        for _, places in ipairs { {}, { 1 }, { 9, 600, 601 }, { 29 }, { 1608 }, { count } } do
          local a = random({ count, n, n }, dtype)
          for _, place in ipairs(places) do
            a[place] = dominant(n, dtype)
            a[place][1] = a[place][1] * 1e20
          end
          -- Columns that are not side by side take another path.
          local expected = a.mT:copy().mT:inverse()
          assert.is_true(expected == a:inverse() and expected[count] == a[count]:inverse())
          assert.is_true(expected == a:inverse { out = a })
        end
      end
    end
  end)

  it("is the same when the result is too large for the processor's cache #long", function()
    for _, n in ipairs(with_large({}, { 3, 4 })) do
      for _, dtype in ipairs { "float64", "float32" } do
        local a = random({ 1001, n, n }, dtype)
        a[700][1] = a[700][1] * 1e20
        local copies = { math.ceil(33 * 2 ^ 20 / #a:tobytes()), 1, 1 }
        assert.is_true(mt.tile(a, copies):inverse() == mt.tile(a:inverse(), copies))
      end
    end
  end)

  it(
    "keeps to its own part of a large `out` at any alignment, with singular matrices and NaNs among it #long",
    function()
      for _, n in ipairs(with_large({}, { 4 })) do
        local a = random { 9001, n, n }
        a[1], a[4500][2], a[9001][n] = 0, NAN, a[9001][1]
        local function inverted(x, out) return x:inverse { check = false, out = out } end
        local many, expected = mt.tile(a, { 30, 1, 1 }), inverted(a.mT:copy().mT):tobytes():rep(30)
        local size = 30 * 9001 * n * n
        for _, before in ipairs { 8, 1 } do
          local buffer = mt.full({ before + size + 8 }, 7.0)
          local part = buffer[{ { before + 1, before + size } }]
          inverted(many, part:reshape { -1, n, n })
          assert.is_true(part:tobytes() == expected)
          assert.is_true(mt.all(mt.equal(buffer[{ { 1, before } }], 7)) and mt.all(mt.equal(buffer[{ { -8, -1 } }], 7)))
        end
      end
    end
  )
end)

describe("an integer determinant", function()
  it("is exact where floats cancel", function()
    for _, n in ipairs { 2, 3, 5, 8, 13, 20 } do
      local function triangle(part, k)
        return part(mt.randint(-2, 2, { 30, n, n }), { k = k }) + mt.eye(n, { dtype = "int64" })
      end
      local a = triangle(mt.tril, -1):matmul(triangle(mt.triu, 1))[{ {}, { -1, 1, step = -1 } }]
      assert.is_true(a:det() == mt.full({ 30 }, (-1) ^ math.floor(n / 2)))
    end
    assert.is_true(singular_integers(200, 5, 1):astype("int32"):det() == mt.zeros { 200 })
  end)

  it("takes the extremes of int64 and uint64", function()
    local low, high = INT64_MIN, INT64_MAX
    assert.are.equal(-1, mt.det(int64(high) - int64 { { 0, 1 }, { 1, 2 } }):item())
    assert.are.equal(2 ^ 127, mt.det(int64 { { low, high }, { low, low } }):item())
    assert.are.equal(-1, int64({ { -1, -2 }, { -2, -3 } }):astype("uint64"):det():item())
  end)

  it("goes on in floats where the minors overflow, for those matrices alone", function()
    local big = two_to(40)
    local a = int64 {
      { { big, 0, 0 }, { 0, big, 0 }, { 0, 0, 3 } },
      { { big + 1, big, 0 }, { big, big - 1, 0 }, { 0, 0, 1 } },
    }
    assert.are.same({ 3 * 2 ^ 80, -1 }, a:det():totable())
  end)
end)

describe("the derivatives of det", function()
  local function leaf(x) return mt.tensor(x, { requires_grad = true }) end
  local function gradient(x, seed) return mt.grad(x:det(), { x }, { grad_outputs = seed, create_graph = true }) end

  --- det is linear in each element, so on integers its differences are its derivatives, exactly.
  local function differences(a)
    local n = a.shape[1]
    return ((a + mt.eye(n * n):reshape { n, n, n, n }):astype("int64"):det() - a:astype("int64"):det())
  end

  it("are right at every rank", function()
    for _, n in ipairs { 1, 2, 3, 4, 6, 13, 17 } do
      for rank = math.max(0, n - 3), n do
        local a, i, j = integers({ n, rank }, 1):matmul(integers({ rank, n }, 1)), 1 + math.floor(n / 2), n
        local x, nudged = leaf(a), a:copy()
        nudged:set(i, j, a:get(i, j) + 1)
        local first, expected = gradient(x), differences(a)
        local second, expected_second = mt.grad(first[{ i, j }], { x }), differences(nudged) - expected
        -- Rounding errors go by the largest singular values, whatever the size of the result.
        local scale = math.max(1, (linalg.svdvals(a)[{ { 1, n - 1 } }] + 1):prod():item())
        assert_below(1e-13 * scale, largest(first:detach() - expected), "order " .. n)
        assert_below(1e-13 * scale, largest(second - expected_second), "order " .. n)
      end
    end
  end)

  it("overflow part by part for complex matrices, with no NaN", function()
    local INF = math.huge
    for _, n in ipairs { 3, 6, 13 } do
      -- The cofactors of a diagonal matrix are the products of its other elements.
      local re, im = mt.ones { n }, mt.zeros { n }
      re[1], re[2], re[3], im[2] = 2 ^ 600, 2 ^ 600, 2 ^ -600, -(2 ^ 601)
      local x = leaf(mt.complex(re:diag(), im:diag()))
      local det = mt.det(x)
      local of_real, of_imaginary = mt.grad(det:real(), { x }), mt.grad(det:imag(), { x })
      assert.is_false(of_real:isnan():any() or of_imaginary:isnan():any())
      assert.are.same({ 1, 1, INF }, of_real:real():diag()[{ { 1, 3 } }]:totable())
      assert.are.same({ 2, 0, INF }, of_real:imag():diag()[{ { 1, 3 } }]:totable())
      assert.are.same({ -2, 0, -INF }, of_imaginary:real():diag()[{ { 1, 3 } }]:totable())
      assert.are.same({ 1, 1, INF }, of_imaginary:imag():diag()[{ { 1, 3 } }]:totable())
    end
    local tiny = leaf(mt.complex(mt.diag { 2 ^ -1060, 0 }, mt.diag { 0, 4.0 }))
    local of_logarithm = mt.grad(select(2, linalg.slogdet(tiny)), { tiny })
    assert.are.same({ { INF, 0 }, { 0, 0 } }, of_logarithm:real():totable())
    assert.are.same({ { 0, 0 }, { 0, 0.25 } }, of_logarithm:imag():totable())
  end)

  it("survive a determinant that underflows, beside ordinary and singular matrices", function()
    local x = leaf(mt.stack { mt.eye(3) * 2 ^ -400, mt.eye(3) * 2, mt.eye(3) * { 0, 2, 3 }, mt.eye(3) * NAN })
    local first = gradient(x, mt.ones { 4 })
    local expected = mt.stack { mt.eye(3) * 2 ^ -800, mt.eye(3) * 4, mt.eye(3) * { 6, 0, 0 } }
    assert.is_true(expected == first[{ { 1, 3 } }])
    local second = mt.grad(first[{ {}, 1, 1 }]:sum(), { x })
    assert.are.same({ 2 ^ -400, 2, 3 }, second[{ { 1, 3 }, 2, 2 }]:totable())
  end)
end)

describe("matmul", function()
  local function by_definition(a, b) return (a:expand_dims(-1) * b:expand_dims(-3)):sum(-2, { dtype = a.dtype }) end
  local function operand(shape, dtype)
    if is_complex(dtype) then return mt.complex(integers(shape, 9), integers(shape, 9)):astype(dtype) end
    return mt.randint(-9, 9, shape):astype(dtype)
  end
  local function spaced(x) return mt.stack({ x, x }, -1)[{ "...", 1 }] end

  for _, dtype in ipairs { "float64", "float32", "complex128", "complex64", "int8", "uint16", "int32", "int64" } do
    it("follows the definition in " .. dtype .. ", for any shapes and strides", function()
      for _, m in ipairs { 1, 3, 4, 18 } do
        for _, k in ipairs { 1, 2, 4, 7, 131 } do
          for _, n in ipairs { 1, 3, 4, 5, 16, 53 } do
            local a, b = operand({ 2, m, k }, dtype), operand({ k, n }, dtype)
            local expected, label = by_definition(a, b), ("%d by %d by %d"):format(m, k, n)
            assert(expected == a:matmul(b) and expected == a.mT:copy().mT:matmul(b.T:copy().T), label)
            assert(expected == spaced(a):matmul(spaced(b), { out = spaced(expected):fill_(1) }), label)
          end
        end
      end
    end)
  end

  it("follows the definition at each shape that stays in registers, and just beyond", function()
    for _, dtype in ipairs(DTYPES) do
      for k = 1, 9 do
        for n = 1, 9 do
          local a, b = operand({ 2, 3, k }, dtype), operand({ 2, k, n }, dtype)
          local expected, label = by_definition(a, b), ("%s, %d by %d"):format(dtype, k, n)
          assert(expected == a:matmul(b), label)
          assert(expected == spaced(a):matmul(spaced(b), { out = spaced(expected):fill_(1) }), label)
        end
      end
    end
  end)

  it("gives the same bits with any number of threads", function()
    local threads = mt.get_num_threads()
    finally(function() mt.set_num_threads(threads) end)
    for _, dtype in ipairs { "float64", "float32" } do
      local a, b = random({ 203, 300 }, dtype), random({ 300, 197 }, dtype)
      mt.set_num_threads(1)
      local alone = a:matmul(b)
      mt.set_num_threads(5)
      assert.is_true(alone == a:matmul(b))
    end
  end)

  it("is right where the work is cut into pieces #long", function()
    for _, dtype in ipairs { "float64", "float32", "complex128", "complex64", "int32" } do
      for _, sizes in ipairs {
        { 1, 210, 170, 250 },
        { 2, 83, 300, 193 },
        { 1, 70000, 3, 3 },
        { 1, 1, 300, 2100 },
        { 1, 150, 4200, 1 },
        { 9000, 4, 4, 4 },
      } do
        local count, m, k, n = compat.unpack(sizes)
        local a, b, v = operand({ count, m, k }, dtype), operand({ count, k, n }, dtype), mt.randint(1, 9, { n, 1 })
        local function times_v(x) return by_definition(widened(x), v) end
        local expected = by_definition(widened(a), times_v(b))
        assert.is_true(expected == times_v(a:matmul(b)) and expected == times_v(a.mT:copy().mT:matmul(b.mT:copy().mT)))
      end
    end
  end)

  it("keeps a long float32 dot product accurate", function()
    local x = mt.full({ 1000000 }, 0.1, "float32")
    assert_near(mt.tensor(1e6 * x[1] ^ 2), x:matmul(x), 2e-6, "dot")
  end)
end)
