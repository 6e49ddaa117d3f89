local mt = require "moontensor"

describe("polyval", function()
  it("takes no time for its terms when it has no elements to compute", function()
    local terms = 2 ^ 40
    assert.same({ 3, 0 }, mt.polyval(mt.zeros { terms, 0 }, mt.ones { 3, 1 }).shape)
    assert.same({ 3, 2 }, mt.polyval(mt.placeholder { terms, 2 }, mt.placeholder { 3, 1 }).shape)
  end)
end)
