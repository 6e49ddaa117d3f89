-- The soak's work for what is built on the engine: transforms, networks, models, media files, signals and draws.
-- Sizes vary, so that a cache without a bound would grow.
local mt = require "moontensor"

local compat = require "spec.support.compat"
local media = require "spec.files.media"
local models = require "moontensor.models"
local onnx = require "moontensor.onnx"
local process = require "spec.support.process"
local subjects = require "spec.faults.subjects"

-- Some of the compiled functions are recorded again and again, on purpose.
mt.on_warning(function() end)

subjects.write_models "."
process.write_file("a.jpg", media.jpeg { { 100 } })
mt.save("a.png", mt.ones({ 4, 4, 3 }, "uint8"))
mt.save("a.wav", mt.zeros({ 40 }, "int16"), { rate = 8000 })

local random = math.random
local function pick(list) return list[random(#list)] end
local function draws(...) return mt.rand({ ... }, "float32") end
local function cubes(x) return (x * x * x):sum() end

local function words()
  local list = {}
  for i = 1, random(12) do
    list[i] = string.char(96 + random(26), 96 + random(26), 96 + random(26)):sub(random(3))
  end
  return table.concat(list, " ")
end

local function new_training_step()
  local net, name, options = subjects.network(), compat.unpack(pick(subjects.OPTIMIZERS))
  local optimizer = mt.optim[name](net:parameters(), options)
  optimizer.lr = 1e-4
  return function(x)
    optimizer:zero_grad()
    net(x):square():mean():backward()
    optimizer:step()
  end
end

local function use_new_layer()
  local name, settings, make_inputs = compat.unpack(pick(subjects.LAYERS))
  mt.nn[name](compat.unpack(settings))(compat.unpack(make_inputs())):sum()
end

local compiled, mapped = mt.compile(cubes), mt.vmap(cubes)
local scaled = mt.compile(function(x, options) return x * options.scale end)
local step, compiled_step = new_training_step(), mt.compile(new_training_step())
local encoder, writer = models.load "bert", models.load "llama"
local graph, looping = onnx.load "compiled.onnx", onnx.load "looping.onnx"
local generator = mt.random.generator(1)

return {
  { 40, 5, function() return compiled(draws(random(40), random(40))) end },
  { 20, 5, function(a) return scaled(a, { scale = random() }) end },
  { 20, 5, function() return mapped(draws(random(200), 3)) end },
  { 10, 20, function(a, kept) kept[random(50)] = mt.compile(cubes)(a) end },
  {
    10,
    20,
    function(a)
      return pcall(mt.compile(function(x) return x:matmul(x[1][{ { 1, 3 } }]) end), a)
    end,
  },
  { 10, 50, function(a) return mt.jacobian(mt.sin, a[1]), mt.hessian(cubes, a[2]), mt.jvp(cubes, a, a) end },
  { 10, 50, function() step(draws(1 + random(8), 2)) end },
  { 10, 50, function() compiled_step(draws(1 + random(8), 2)) end },
  { 2, 200, function() new_training_step()(draws(3, 2)) end },
  { 10, 100, use_new_layer },
  { 2, 100, function() return mt.optim.least_squares(mt.sin, { random() }, { max_iterations = 3 }) end },
  { 20, 5, function() return writer.tokenizer:decode(writer.tokenizer:encode(words())) end },
  { 5, 100, function() return encoder:embed { words(), words() } end },
  { 5, 200, function() return writer:generate("a" .. words(), { max_tokens = 3, top_k = 5 }) end },
  { 1, 1000, function(_, kept) kept[1] = models.load(pick { "bert", "gpt2", "llama" }) { 1, 2 } end },
  { 10, 10, function() return graph { x = draws(random(30), 2, 4) } end },
  { 5, 30, function() return looping { x = draws(1, 2, 4), trips = random(4) } end },
  { 2, 200, function() return onnx.load "compiled.onnx" { x = draws(1, 2, 4) } end },
  { 10, 10, function() return mt.load(pick { "a.jpg", "a.png", "a.wav" }) end },
  { 10, 10, function() return mt.signal.sosfilt(mt.signal.butter(random(4), 0.5), draws(random(200))) end },
  { 10, 10, function() return mt.signal.resample_poly(draws(random(200)), random(9), random(9)) end },
  { 10, 10, function(a) return mt.signal.gaussian_filter(a, 0.5 + random()) end },
  {
    20,
    3,
    function() return generator:gamma(2, 1, { random(99) }), mt.random.generator(random(99)):poisson(3, { 2 }) end,
  },
  { 10, 3, function() return mt.spatial.nearest(draws(random(30), 3), draws(random(30), 3)) end },
}
