-- Loading and saving each format of file.
local mt = require "moontensor"

local jobs = require "spec.faults.jobs"
local lfs = require "lfs"
local media = require "spec.files.media"
local process = require "spec.support.process"

local function count_entries(directory)
  local count = 0
  for _ in lfs.dir(directory) do
    count = count + 1
  end
  return count
end

-- The scenario runs in an empty directory, in which `prepare` writes `file_count` files.
local function add_in_scratch(add, name, scenario, file_count)
  scenario.kinds = "engine lua collection interrupt disk"
  function scenario.surround(run)
    local scratch, descriptors = process.in_scratch_directory(), count_entries "/proc/self/fd"
    jobs.with_clean_up(function()
      run()
      assert(count_entries "." == 2 + (file_count or 1), "a temporary file is left")
      assert(count_entries "/proc/self/fd" <= descriptors, "a file is left open")
    end, scratch.close)
  end
  add(name, scenario)
end

local function assert_holds(value, loaded)
  assert(mt.is_tensor(value) and value == loaded or value.x == loaded.x, "the file holds something else")
end

local function assert_names_file(message, path)
  assert(not message:find "Input/output" or message:find(path, 1, true), "the error does not name the file")
end

-- `write` makes the file, and perhaps others that it names, and `expected` is what it holds.
local function add_load(add, path, write, expected, options, file_count)
  add_in_scratch(add, "files: load " .. path, {
    prepare = function()
      write()
      return {}
    end,
    act = function() return { mt.load(path, options) } end,
    after_error = function(message) assert_names_file(message, path) end,
    check = function(_, results) assert_holds(expected, results[1]) end,
  }, file_count)
end

local function add_load_and_save(add, path, make_value, options)
  local function write() mt.save(path, make_value(0), options) end
  add_load(add, path, write, make_value(0))
  add_in_scratch(add, "files: save " .. path, {
    prepare = function()
      write()
      return { value = make_value(1) }
    end,
    act = function(state) mt.save(path, state.value, options) end,
    observe = function() return { mt.load(path) } end,
    after_error = function(message)
      assert_names_file(message, path)
      assert_holds(make_value(0), (mt.load(path)))
    end,
    check = function() assert_holds(make_value(1), (mt.load(path))) end,
  })
end

local function matrix(offset) return mt.reshape(mt.arange(-1.5, 4) + offset, { 3, 2 }).T end
local function image(offset) return (mt.arange(18) + offset):reshape({ 2, 3, 3 }):astype "uint8" end
local function sound(offset) return (matrix(offset) / 8):astype "float32" end

-- With this many names, `pairs` hardly ever gives them in the order in which they are saved.
local function several(offset)
  return { x = matrix(offset), y = mt.arange(3), a = mt.arange(1), b = mt.arange(2), c = mt.arange(4) }
end

local function write_shards()
  mt.save("1.safetensors", several(0))
  mt.save("2.safetensors", several(1))
  process.write_file("a.safetensors.index.json", '{"weight_map":{"x":"1.safetensors","y":"2.safetensors"}}')
end

return function(add)
  local names = { names = { "p", 'q "r"', "s" } }
  add_load_and_save(add, "a.npy", matrix)
  add_load_and_save(add, "stored.npz", several)
  add_load_and_save(add, "deflated.npz", several, { compress = true })
  add_load_and_save(add, "a.safetensors", several, { metadata = { p = "1", q = "2" } })
  add_load_and_save(add, "a.csv", matrix, names)
  add_load_and_save(add, "a.txt", matrix, names)
  add_load_and_save(add, "a.png", image)
  add_load_and_save(add, "a.wav", sound, { rate = 8000 })

  local function write_jpeg() process.write_file("a.jpg", media.jpeg { { 100 } }) end
  add_load(add, "a.jpg", write_jpeg, mt.full({ 8, 8, 1 }, 100, "uint8"))
  for path, value in pairs { ["mapped.npy"] = matrix(0), ["mapped.safetensors"] = several(0) } do
    add_load(add, path, function() mt.save(path, value) end, value, { mmap = true })
  end
  add_load(add, "a.safetensors.index.json", write_shards, several(0), { float_dtype = "float32" }, 3)
end
