-- Calls every function, method, field and metamethod with each wrong value in each place. A call must return, or raise
-- an error of ours, at once; or else have been given long work, and stop when it is interrupted.
local mt = require "moontensor"

local arguments = require "moontensor.testing.arguments"
local cases = require "spec.laws.cases"
local compat = require "spec.support.compat"
local internal = require "moontensor.internal"
local jobs = require "spec.faults.jobs"
local models = require "moontensor.models"
local onnx = require "moontensor.onnx"
local process = require "spec.support.process"
local right = require "spec.faults.right_calls"
local values = require "spec.faults.wrong_values"

local STRIDE = 24
local QUICK_SECONDS = 1

-- These print, assert, or trust the address that they are given.
local NOT_SWEPT = { terminal = true, testing = true, unsafe = true }

local function last_part(name) return name:match "[^.:]*$" end

local rows_by_name = {}
for _, row in ipairs(cases.rows) do
  for _, name in ipairs(row.names) do
    rows_by_name[name] = row
    rows_by_name["Tensor:" .. last_part(name)] = rows_by_name["Tensor:" .. last_part(name)] or row
  end
end

local function row_of(name) return rows_by_name[name] or rows_by_name[name:match "^(.*)_$"] end

-- The optional parameters of each public function and method, in the form of `options_of`.
local public_options = {}
for line in io.lines "spec/interface/public.txt" do
  local name, rest = line:match "^lua (%S+) (.*)$"
  local place, option, default = (rest or ""):match "^(%w+): ([%w_]+)(.*)$"
  if option or rest == "function" or rest == "method" then public_options[name] = public_options[name] or {} end
  if option and default ~= "" then table.insert(public_options[name], { name = option, place = tonumber(place) }) end
end

-- Of an op's samples, the first with each set of options.
local function sample_calls(row)
  local makers, seen = {}, {}
  for _, case in ipairs(row.cases) do
    local names = { #case.sample.args }
    for name in pairs(case.sample.options or {}) do
      names[#names + 1] = name
    end
    table.sort(names, function(a, b) return tostring(a) < tostring(b) end)
    local kind = table.concat(names, " ")
    if not case.sample.fails and not case.sample.fn and not seen[kind] and #makers < 3 then
      seen[kind], makers[#makers + 1] = true, function() return case:arguments() end
    end
  end
  return makers
end

local function one_and_two_matrices() return { right.matrix() }, { right.matrix(), right.matrix() } end

-- Functions that each give the arguments of a call. What has no right call starts from one matrix, and from two.
local function right_calls(name, row, make)
  local makers = row and sample_calls(row) or {}
  make = make or right.CALLS[name] or not row and (right.CALLS[last_part(name)] or one_and_two_matrices)
  for i = 1, make and select("#", make()) or 0 do
    makers[#makers + 1] = function() return (select(i, make())) end
  end
  makers.must_return = not row and make ~= one_and_two_matrices and not name:find "^__"
  return makers
end

-- The parameters that can be given by name. Those that can also be given by place have that as their `place`.
local function options_of(name, row)
  if not row then return public_options[name] or {} end
  local options = {}
  for i, parameter in ipairs(row.parameters) do
    if parameter.optional then options[#options + 1] = { name = parameter.name, place = i } end
  end
  for _, option in ipairs { row.flags.out and "out" or row.flags.creates and "requires_grad" or nil, row.second_out } do
    options[#options + 1] = { name = option }
  end
  return options
end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

-- A place is a path of keys into the arguments. Of a list, the first two items serve for all.
local function add_places(places, value, path)
  if #path > 0 then places[#places + 1] = path end
  for _, key in ipairs(type(value) == "table" and not getmetatable(value) and sorted_keys(value) or {}) do
    local counts = #path == 0 and key ~= "n" or #path > 0 and (type(key) == "string" or key <= 2)
    if counts then add_places(places, value[key], compat.extend({ compat.unpack(path) }, { key })) end
  end
end

local function places_of(args, options)
  local places, count = {}, args.n or #args
  add_places(places, args, {})
  places[#places + 1] = { count + 1 }
  local last = args[count]
  local has_options = type(last) == "table" and not getmetatable(last) and type(next(last)) == "string"
  local function add_option(name)
    if not (has_options and last[name] ~= nil) then
      places[#places + 1] = { has_options and count or count + 1, name }
    end
  end
  for _, option in ipairs(options) do
    if not option.place or option.place > count - (has_options and 1 or 0) then add_option(option.name) end
  end
  return places
end

local function put(args, place, value)
  args.n = math.max(args.n or #args, place[1])
  local holder = args
  for i = 1, #place - 1 do
    holder[place[i]] = holder[place[i]] or {}
    holder = holder[place[i]]
  end
  holder[place[#place]] = value
  return args
end

local function with_every_tensor(args, value)
  return arguments.map(args, function() return value.make() end)
end

-- Changes the first `count` tensors.
local function with_tensors_changed(args, change, count)
  return arguments.map(args, function(x)
    count = count - 1
    return count >= 0 and change(x) or x
  end)
end

-- Reading the first and the last element lets AddressSanitizer see a view that lies outside its memory.
local function read_corners(x)
  local readable, size = pcall(function() return x.size end)
  if not readable or size == 0 or x.device == "meta" then return end
  for _, index in ipairs { 1, -1 } do
    local place = {}
    for d = 1, x.ndim do
      place[d] = index
    end
    -- A Lua without integers reads a large one, and then refuses it.
    local was_read, message = pcall(x.get, x, compat.unpack(place))
    assert(was_read or message:find "beyond 2%^53", message)
  end
end

local function fault_in(long, returned, result)
  if returned then
    if mt.is_tensor(result) then read_corners(result) end
  elseif type(result) ~= "string" then
    return "the error is no string"
  elseif result:find "interrupted$" then
    return not long and "it took too long" or nil
  elseif
    result:find "attempt to [aip]"
    or result:find "attempt to c[ao][lm]"
    or result:find "a metamethod ran"
    or not result:gsub("^%S+:%d+: ", ""):find "^[^:]+: ."
  then
    return result:sub(1, 200)
  end
end

local function exercise(fn, makers, options)
  local faults = {}
  local function always_try(what, long, make_args)
    jobs.begin("making " .. what, 10)
    local args = make_args()
    jobs.begin(what, long and 0 or QUICK_SECONDS)
    local returned, result = pcall(fn, compat.unpack(args, 1, args.n or #args))
    jobs.begin("looking at " .. what, 10)
    local fault = fault_in(long, returned, result)
    if fault and #faults < 5 then faults[#faults + 1] = what .. ": " .. fault end
  end

  local function try(...)
    if jobs.takes_turn(STRIDE) then always_try(...) end
  end

  local tried = {}
  for number, make in ipairs(makers) do
    if makers.must_return then fn(compat.unpack(make())) end
    for _, tensor in ipairs(values.tensors) do
      try(
        ("call %d with %s for each tensor"):format(number, tensor.name),
        tensor.long,
        function() return with_every_tensor(make(), tensor) end
      )
    end
    for _, change in ipairs(values.changes) do
      for which, count in pairs { ["the first"] = 1, each = math.huge } do
        local what = ("call %d with %s in %s tensor"):format(number, change.name, which)
        always_try(what, false, function() return with_tensors_changed(make(), change.change, count) end)
      end
    end
    for _, place in ipairs(places_of(make(), options)) do
      local where = table.concat(place, ".")
      for _, value in ipairs(tried[where] and values.integers or values.all) do
        try(
          ("call %d with %s at %s"):format(number, value.name, where),
          value.long,
          function() return put(make(), place, value.make()) end
        )
      end
      -- Sizes and offsets meet each other's extremes. A few of the pairs stand for all of them.
      for i, tensor in ipairs(place[1] > 1 and not tried[where] and values.tensors or {}) do
        for j = 0, 2 do
          local integer = values.integers[(i + 5 * j + #where) % #values.integers + 1]
          local what = ("call %d with %s for each tensor and %s at %s"):format(number, tensor.name, integer.name, where)
          try(
            what,
            tensor.long or integer.long,
            function() return put(with_every_tensor(make(), tensor), place, integer.make()) end
          )
        end
      end
      tried[where] = true
    end
  end
  if #faults > 0 then error("\n  " .. table.concat(faults, "\n  "), 0) end
end

local added, reached = {}, {}

-- `name` is the public one, if the function has one.
local function add(label, name, fn, make)
  reached[name] = true
  if added[fn] then return end
  added[fn] = true
  local row = not make and row_of(name) or nil
  jobs.add(label, function()
    local settings, threads = mt.set_printoptions {}, mt.get_num_threads()
    jobs.with_clean_up(function() exercise(fn, right_calls(name, row, make), options_of(name, row)) end, function()
      mt.set_printoptions(settings)
      mt.set_num_threads(threads)
    end)
  end)
end

local function add_functions(label, prefix, functions)
  for _, name in ipairs(sorted_keys(functions)) do
    local value = functions[name]
    if type(value) == "function" then add(label .. prefix .. name, prefix .. name, value) end
    if type(value) == "table" then add_functions(label, prefix .. name .. ".", value) end
  end
end

local function add_members()
  local members, metatable = internal.members(), debug.getmetatable(right.matrix())
  for _, name in ipairs(sorted_keys(members)) do
    if members[name] == "method" then
      add("x:" .. name, "Tensor:" .. name, right.matrix()[name])
    else
      add("x." .. name, "field", function(x) return metatable.__index(x, name) end)
      add("x." .. name .. " =", "field", function(x, value) return metatable.__newindex(x, name, value) end)
    end
  end
end

local function add_everything()
  assert(mt.nn and mt.optim and mt.random and mt.signal and mt.spatial) -- they are made on first use
  add_functions("mt.", "", mt)
  add_functions("", "models.", models)
  add_functions("", "onnx.", onnx)
  add_members()
  add_functions("a tensor's ", "", debug.getmetatable(mt.ones { 1000 }))
  add_functions("a small tensor's ", "", debug.getmetatable(right.matrix() + 1 + 1 + 1))
  add_functions("a program's ", "", debug.getmetatable(right.program()))
  local function op_calls(name) return row_of(name) and sample_calls(row_of(name))[1] end
  for _, entry in ipairs(right.of_objects(op_calls)) do
    add(entry.name, entry.name, entry.fn, entry.make)
  end
  for name in pairs(public_options) do
    assert(reached[name] or NOT_SWEPT[name:match "^%a+"], name .. " is public, but nothing here calls it")
  end
end

local scratch = process.in_scratch_directory()
jobs.with_clean_up(function()
  right.write_files()
  add_everything()
  jobs.run()
end, scratch.close)
jobs.conclude()
