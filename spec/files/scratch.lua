-- A directory for the specs of one file, and ways to put bytes in it and get them back.
local lfs = require "lfs"
local process = require "spec.support.process"

return function(teardown)
  local scratch = { directory = process.new_folder() }

  function scratch.path(name) return scratch.directory .. "/" .. name end

  function scratch.write(name, bytes)
    process.write_file(scratch.path(name), bytes)
    return scratch.path(name)
  end

  function scratch.read(name) return process.read_file(scratch.path(name)) end

  function scratch.names()
    local names = {}
    for name in lfs.dir(scratch.directory) do
      if name ~= "." and name ~= ".." then names[#names + 1] = name end
    end
    return names
  end

  teardown(function()
    for _, name in ipairs(scratch.names()) do
      os.remove(scratch.path(name))
    end
    os.remove(scratch.directory)
  end)
  return scratch
end
