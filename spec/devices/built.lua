-- Specs of the real CUDA plug-in that need no GPU. scripts/check-devices runs them once it has built it.
local process = require "spec.devices.process"

local build = process.quoted(process.build)
local has_driver = io.open "/dev/nvidiactl" or io.open "/dev/dxg"

describe("the CUDA plug-in", function()
  it("exports one symbol, and needs none of NVIDIA's libraries to load", function()
    assert.matches("^%x+ T mt_plugin$", process.shell(("nm -D --defined-only %s/moontensor_cuda.so"):format(build)))
    assert.does_not.match("%[libcu", process.shell(("readelf -d %s/moontensor_cuda.so"):format(build)))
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
      process.shell(("cmake --install %s --component cuda --prefix %s"):format(build, prefix))
      process.shell(("mkdir %s/bin && cp %s/moontensor %s/bin"):format(prefix, build, prefix))
      local source = "try(mt.eye, 1, { device = 'cuda' }) print(table.concat(mt.devices()))"
      for _, interpreter in ipairs { build .. "/moontensor", "lua5.4 -l mt=moontensor", prefix .. "/bin/moontensor" } do
        assert.matches(
          '"cuda" is not available: no NVIDIA driver is installed\ncpu$',
          process.lua("", source, interpreter)
        )
      end
    end
  )
end)
