local compat = require "spec.support.compat"
local mt = require "moontensor"

local catalog = require "moontensor.manual.catalog"
local example = require "spec.support.example"
local help = require "moontensor.help"
local process = require "spec.support.process"

local function help_text(...)
  local output = io.output()
  local file = io.tmpfile()
  io.output(file)
  local ok, problem = pcall(help, ...)
  io.output(output)
  assert(ok, problem)
  file:seek "set"
  local text = file:read "*a"
  file:close()
  return text
end

describe("the reference", function()
  it("has an entry for every public name", function()
    local missing = {}
    local function check(prefix, module)
      for name, value in pairs(module) do
        if type(value) == "table" then
          check(name .. ".", value)
        elseif not catalog.find(prefix .. name) and value ~= name then -- a dtype is its own name
          missing[#missing + 1] = prefix .. name
        end
      end
    end
    assert(mt.nn and mt.optim and mt.random and mt.signal) -- they are made on first use
    check("", mt)
    check("terminal.", require "moontensor.terminal")
    check("testing.", require "moontensor.testing")
    check("unsafe.", require "moontensor.unsafe")
    check("models.", require "moontensor.models")
    check("onnx.", require "moontensor.onnx")
    local documented = { method = catalog.tensor_members ":", field = catalog.tensor_members "." }
    for name, kind in pairs(require("moontensor.internal").members()) do
      if not documented[kind][name] then missing[#missing + 1] = "Tensor:" .. name end
    end
    table.sort(missing)
    assert.equal("", table.concat(missing, " "))
  end)

  local seen = {}
  for _, family in ipairs(catalog.families()) do
    for _, entry in ipairs(family.entries) do
      local twin = seen[entry.name]
      for _, name in ipairs(entry.names) do
        seen[name] = family.key
      end

      it(("describes %s, with an example that runs"):format(entry.name), function()
        assert.is_nil(twin, "it has another entry")
        if entry.name:find "^Tensor:" then assert.is_function(mt.zeros({})[entry.name:match ":(.*)"]) end
        if not entry.name:find "^%u" then
          require((catalog.home(entry.name)))
          assert.not_nil(catalog.value(entry.name))
        end
        assert(entry.parameters or entry.kind == "field" or entry.kind == "constant", "it needs a signature")
        assert.matches(entry.name:match "[^.:]*$", help_text(entry.name), 1, true)
        finally(process.in_scratch_directory().close)
        assert(entry.example, "it needs an example")
        if not example.needs_models(entry.example) then example.run(entry.example) end
      end)
    end
  end

  it("is current in docs/reference; scripts/reference writes it anew", function()
    local pages = require "scripts.manual.pages"
    for _, path in ipairs(require("pl.dir").getfiles("docs/reference", "*.md")) do
      assert(pages[path], path .. " is left over")
    end
    for path, page in pairs(pages) do
      assert(page == process.read_file(path), path .. " is out of date")
    end
  end)

  it("gives definitions of functions, methods and fields for an editor #interpreter", function()
    local file = process.temporary_file()
    finally(file.close)
    assert.same({ out = "", err = "", status = 0 }, process.moontensor { "scripts/manual/definitions.lua", file.path })
    local definitions = process.read_file(file.path)
    assert.is_function(assert(compat.load(definitions))().linalg.det)
    for _, line in ipairs {
      "function mt.sum(x, axis, options) end",
      "function Tensor:add_(x2) end",
      "---@type integer\nTensor.ndim",
    } do
      assert(definitions:find("\n" .. line, 1, true), "they lack " .. line)
    end
  end)
end)

describe("help", function()
  it("shows the signature, the rule for empty tensors and an example", function()
    assert.matches("^mt%.det%(x.*%) %-> Tensor\n.*0%-size and 0%-D: .*`x:det`.*%-%->", help_text "det")
    assert.matches('mt.eye(n_rows, n_cols?, {k = 0, dtype = "float64", device?', help_text "eye", 1, true)
  end)

  it("takes the function, a method, or any of their names", function()
    for _, topic in ipairs { mt.det, mt.linalg.det, mt.eye(1).det, "linalg.det", "mt.det", "x:det" } do
      assert.equal(help_text "det", help_text(topic))
    end
    assert.equal(help_text "add", help_text(mt.eye(1).add_))
    assert.matches("^x:item%(%)", help_text(mt.eye(1).item))
  end)

  it("lists everything, and sums up a family", function()
    assert.matches("Linear algebra.*inverse", help_text())
    assert.matches("\n  det +The determinant", help_text "linalg")
  end)

  it("takes each of the module's tables of functions", function()
    for _, name in ipairs { "linalg", "fft", "nn", "optim", "random", "signal", "spatial" } do
      assert.matches("\n  " .. name .. "%.%a", help_text(mt[name]))
    end
  end)

  it("suggests a topic for one that it lacks", function()
    assert.matches('Did you mean "inverse"?', help_text "invrse", 1, true)
    assert.matches("no help for this function", help_text(function() end))
    assert.matches("no help for this nil", help_text(nil))
  end)
end)
