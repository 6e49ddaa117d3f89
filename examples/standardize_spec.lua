-- A spec for a function of your own, with the assertions that moontensor.testing adds to busted.
--
--   scripts/test examples/standardize_spec.lua
local mt = require "moontensor"
local testing = require "moontensor.testing"

-- Gives each column mean 0 and standard deviation 1.
local function standardize(x) return (x - x:mean(1)) / x:std(1) end

describe("standardize", function()
  local x = mt.tensor({ { 1, 10 }, { 2, 30 }, { 3, 20 } }, "float64")
  local s = math.sqrt(1.5)
  local expected = mt.tensor { { -s, -s }, { 0, s }, { s, 0 } }

  it("scales each column", function() assert.tensor_close(expected, standardize(x)) end)

  it(
    "keeps the columns of a table with no rows",
    function() assert.has_shape({ 0, 2 }, standardize(mt.zeros { 0, 2 })) end
  )

  it("keeps any number of rows", function() assert.has_shape({ "n", 2 }, standardize(mt.placeholder { "n", 2 })) end)

  it("has the gradient that finite differences give", function() testing.check_grad(standardize, { x }) end)

  it(
    "works on every device, on strided inputs and as a program",
    function() testing.check_op { fn = standardize, inputs = { x }, expected = expected } end
  )
end)
