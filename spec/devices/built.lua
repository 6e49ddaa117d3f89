-- Specs of the real CUDA plug-in that need no GPU. scripts/check-devices runs them once it has built it.
local process = require "spec.support.process"

local build = process.build
local plugin = build .. "/moontensor_cuda.so"
local has_driver = io.open "/dev/nvidiactl" or io.open "/dev/dxg"

describe("the CUDA plug-in", function()
  it("exports one symbol, and needs none of NVIDIA's libraries to load", function()
    assert.matches("^%x+ T mt_plugin$", process.output { "nm", "-D", "--defined-only", plugin })
    assert.does_not.match("%[libcu", process.output { "readelf", "-d", plugin })
  end)

  it("is loaded only when it is asked for", function()
    local source = [[
      local function loaded() return io.open("/proc/self/maps"):read("a"):find "moontensor_cuda" ~= nil end
      mt.eye(3):inverse()
      local before = loaded()
      pcall(mt.eye, 1, { device = "cuda" })
      print(before, loaded())]]
    assert.are.equal("false\ttrue", process.lua("", source))
  end)

  local without_driver = has_driver and pending or it
  without_driver(
    "is found by the module, the interpreter and an installation, and says that there is no driver",
    function()
      local prefix = process.new_folder()
      finally(function() process.remove(prefix) end)
      process.output { "cmake", "--install", build, "--component", "cuda", "--prefix", prefix }
      process.output { "install", "-D", build .. "/moontensor", prefix .. "/bin/moontensor" }
      local source = "try(mt.eye, 1, { device = 'cuda' }) print(table.concat(mt.devices()))"
      for _, interpreter in ipairs { build .. "/moontensor", "lua5.4", prefix .. "/bin/moontensor" } do
        assert.matches(
          '"cuda" is not available: no NVIDIA driver is installed\ncpu$',
          process.lua("", source, interpreter)
        )
      end
    end
  )
end)
