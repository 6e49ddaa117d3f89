-- Long work must stop when it is interrupted, leak nothing, and work again afterwards.
--
-- Each kind of work is a function of a size, which gives a call. There are three ways to tell that it stops soon:
-- `add_endless`, `add_repeated` and `add_stepwise`.
--
-- luacheck: read globals jit
local mt = require "moontensor"

local compat = require "spec.support.compat"
local host = require "host"
local jobs = require "spec.faults.jobs"
local media = require "spec.files.media"
local models = require "moontensor.models"
local onnx = require "moontensor.onnx"
local process = require "spec.support.process"
local subjects = require "spec.faults.subjects"

local nn, signal = mt.nn, mt.signal
local SHORT_SIZE = 6
local MAX_ROUNDS = 8
local NEVER = 2 ^ 40
local SECONDS_BEFORE_INTERRUPTS = jobs.is_short and { 0.008 } or { 0.1, 0.05, 0.02, 0.008, 0 }

local function draws(...) return mt.rand({ ... }, "float32") end
local function repeated(...) return mt.broadcast_to(draws(1), { ... }) end

local function calling(fn, ...)
  local arguments = compat.pack(...)
  return function() return fn(compat.unpack(arguments, 1, arguments.n)) end
end

local function bytes_of(call)
  mt.seed(2)
  local result = call()
  return type(result) == "string" and result or result:tobytes()
end

local function blocks_held()
  collectgarbage()
  collectgarbage()
  mt.release_memory()
  return host.blocks()
end

-- LuaJIT's compiled code holds on to the tensors of the loops that it was made from.
local function free_last_job()
  if jit then jit.flush() end
  blocks_held()
end

local function assert_interrupted(returned, message)
  assert(not returned, "it ran to its end")
  assert(message:find "interrupted$", message)
end

-- `prepare` gives the work, so that a compiled function or a model that was interrupted is the one that is used again.
local function add(name, long_size, prepare, interrupt)
  jobs.add(name, function()
    mt.seed(1)
    free_last_job()
    local work = prepare()
    local short, long = work(SHORT_SIZE), work(long_size)
    local expected, held = bytes_of(short), 0
    -- Caches may grow in the first rounds, but a leak grows in all.
    for _ = 1, MAX_ROUNDS do
      interrupt(long)
      jobs.begin("working again", 20)
      assert(bytes_of(short) == expected, "it gives another result after an interrupt")
      local before = held
      held = blocks_held()
      if held <= before then return end
    end
    error "the engine holds more after each interrupt"
  end)
end

local function interrupt_by_the_clock(call)
  for _, seconds in ipairs(SECONDS_BEFORE_INTERRUPTS) do
    jobs.begin(("being interrupted after %g s"):format(seconds), seconds)
    assert_interrupted(pcall(call))
  end
end

-- At the long size, a call would run for many times the two seconds in which the host wants an interrupt heeded.
local function add_endless(name, long_size, work)
  add(name, long_size, function() return work end, interrupt_by_the_clock)
end

-- For a kernel whose work the cap on memory keeps short. This shows only that it looks for an interrupt in each call.
local function add_repeated(name, long_size, work)
  add(name, long_size, function() return work end, function(call)
    interrupt_by_the_clock(function()
      while true do
        call()
      end
    end)
  end)
end

-- For a loop in Lua over ops that are too small to look for an interrupt. Its allocations measure its progress.
local function add_stepwise(name, long_size, prepare)
  add(name, long_size, prepare, function(call)
    jobs.begin("being interrupted halfway", 20)
    -- What is recorded for its second call makes fewer allocations from the third on.
    call()
    call()
    local whole = host.attempt("interrupt", NEVER, false, call)
    local made, returned, message = host.attempt("interrupt", math.floor(whole / 2), false, call)
    assert_interrupted(returned, message)
    assert(made < 0.75 * whole, ("it went on to allocation %d of %d"):format(made, whole))
  end)
end

local function add_transforms()
  local function add_chain(name, long_size, step, count, make_input)
    add("compile: " .. name, long_size, function()
      local chain = mt.compile(function(x)
        for _ = 1, count do
          x = step(x)
        end
        return x
      end)
      return function(n) return calling(chain, make_input(n)) end
    end, interrupt_by_the_clock)
  end
  add_chain("fused loops", 1e6, mt.sin, 1500, function(n) return mt.rand { n } end)
  add_chain(
    "many products",
    700,
    function(x) return x:matmul(x) end,
    100,
    function(n) return mt.ones({ n, n }, "int64") end
  )
  local mapped = mt.vmap(mt.vecdot, { in_axes = { 1, false } })
  add_endless("vmap", 1e6, function(n) return calling(mapped, draws(2 * n):sliding_window_view(n), draws(n)) end)
  add_endless("jacobian", 1e6, function(n)
    local kernel = draws(n)
    return calling(mt.jacobian, function(x) return mt.convolve(x * kernel, kernel):sum() end, draws(1))
  end)
end

local function add_networks()
  add_endless(
    "attention",
    1e10,
    function(n) return calling(nn.scaled_dot_product_attention, draws(100, 64), repeated(n, 64), repeated(n, 64)) end
  )
  add_endless("conv1d", 1e6, function(n) return calling(nn.conv1d, draws(1, 1, 2 * n), draws(1, 1, n)) end)
  add_endless("conv2d", 900, function(n) return calling(nn.conv2d, draws(1, 1, 2 * n, 2 * n), draws(1, 1, n, n)) end)
  add_endless(
    "conv_transpose2d",
    700,
    function(n) return calling(nn.conv_transpose2d, draws(1, 1, n, n), draws(1, 1, n, n)) end
  )
  for _, name in ipairs { "max_pool2d", "avg_pool2d" } do
    add_endless(name, 700, function(n) return calling(nn[name], draws(1, 1, 2 * n, 2 * n), n, { stride = 1 }) end)
  end
  for _, name in ipairs { "GRU", "LSTM" } do
    add_stepwise(name, 40, function()
      local layer = nn[name](1, 2)
      return function(n) return calling(mt.no_grad, layer, draws(n, 1)) end
    end)
  end
  add_stepwise("least_squares", 30, function()
    return function(n) return calling(mt.optim.least_squares, mt.exp, { 1.0 }, { max_iterations = n }) end
  end)
end

local function add_signals_and_points()
  add_endless("convolve", 1e6, function(n) return calling(mt.convolve, draws(n), draws(n)) end)
  add_endless("convolve2d", 450, function(n) return calling(signal.convolve2d, draws(n, n), draws(n, n)) end)
  add_endless(
    "gaussian_filter",
    2e5,
    function(n) return calling(signal.gaussian_filter, draws(n), n, { radius = n / 2 }) end
  )
  add_endless("lfilter", 3e5, function(n) return calling(signal.lfilter, draws(n), draws(n) + 1, draws(n)) end)
  add_endless(
    "sosfilt",
    2e5,
    function(n) return calling(signal.sosfilt, signal.butter(2, 0.5):tile { n, 1 }, draws(n)) end
  )
  add_repeated("resample_poly", 5e5, function(n) return calling(signal.resample_poly, draws(n), 147, 160) end)
  add_endless("nearest", 1e5, function(n) return calling(mt.spatial.nearest, draws(n, 16), draws(n, 16)) end)
end

local function add_draws()
  for name, draw in pairs {
    beta = function(n) return mt.random.beta(0.5, 0.5, { n }) end,
    binomial = function(n) return mt.random.binomial(1000, 0.3, { n }) end,
    categorical = function(n) return mt.random.categorical(mt.zeros { n }) end,
    choice = function(n) return mt.random.choice(n, { n }, { replace = false }) end,
    poisson = function(n) return mt.random.poisson(9, { n }) end,
  } do
    add_repeated("random." .. name, 5e5, function(n) return calling(draw, n) end)
  end
end

local function add_models()
  local function tokenizing(method, argument)
    local tokenizer = models.tokenizer "llama/tokenizer.json"
    return calling(tokenizer[method], tokenizer, argument)
  end
  add_repeated("encode", 1e5, function(n) return tokenizing("encode", ("ab"):rep(n)) end)
  add_repeated("decode", 1e6, function(n) return tokenizing("decode", mt.ones({ n }, "int64")) end)
  add_stepwise("embed", 60, function()
    local encoder = models.load "bert"
    return function(n)
      local texts = {}
      for i = 1, n do
        texts[i] = ("a "):rep(i)
      end
      return calling(encoder.embed, encoder, texts)
    end
  end)
  add_stepwise("generate", 60, function()
    local writer = models.load "llama"
    return function(n) return calling(writer.generate, writer, "ab", { max_tokens = n }) end
  end)
  add_stepwise("onnx", 50, function()
    local graph, x = onnx.load "looping.onnx", draws(1, 2, 4)
    return function(n)
      return function() return graph({ x = x, trips = n }).y end
    end
  end)
end

local function add_media()
  for extension, write in pairs {
    png = function(path, n) mt.save(path, mt.zeros({ n, n }, "uint8")) end,
    wav = function(path, n) mt.save(path, mt.zeros({ n * n }, "int16"), { rate = 8000 }) end,
    jpg = function(path) process.write_file(path, media.jpeg { { 100 } }) end,
  } do
    add_repeated("load " .. extension, 1500, function(n)
      write(n .. "." .. extension, n)
      return calling(mt.load, n .. "." .. extension)
    end)
  end
end

add_transforms()
add_networks()
add_signals_and_points()
add_draws()
add_models()
add_media()

local scratch = process.in_scratch_directory()
jobs.with_clean_up(function()
  subjects.write_models "."
  jobs.run()
end, scratch.close)
jobs.conclude()
