-- Tokenizers, pretrained models and ONNX graphs.
local mt = require "moontensor"

local jobs = require "spec.faults.jobs"
local lfs = require "lfs"
local models = require "moontensor.models"
local onnx = require "moontensor.onnx"
local process = require "spec.support.process"
local seeds = require "spec.fuzz.tokenizer_seeds"
local subjects = require "spec.faults.subjects"

-- A scenario that makes thousands of calls takes too long to fail at each.
local SOME_POINTS = jobs.is_short and 2 or 100
local WITH_THE_DISK = "engine lua collection interrupt disk"

local function nothing() return {} end

-- These seeds have each model, most of the other parts, and a pattern for PCRE2 in each place that takes one.
local function add_tokenizers(add)
  for i = 1, 6 do
    local zero, file = assert(seeds[i]:find("\0", 1, true)), nil
    local description, text = seeds[i]:sub(1, zero - 1), seeds[i]:sub(zero + 1)
    add("tokenizer " .. i, {
      kinds = WITH_THE_DISK,
      points = jobs.is_short and 40 or nil,
      -- A model without a token for unknown text refuses this text.
      may_fail = not description:find '"unk_',
      surround = function(run)
        file = process.temporary_file(description)
        jobs.with_clean_up(run, file.close)
      end,
      prepare = nothing,
      act = function()
        local tokenizer = models.tokenizer(file.path)
        local ids = tokenizer:encode(text:rep(3))
        return { ids, tokenizer:decode(ids) }
      end,
    })
  end
end

local function count_open_files()
  local count = 0
  for _ in lfs.dir "/proc/self/fd" do
    count = count + 1
  end
  return count
end

-- The scenario runs in a directory that has the files of subjects.lua.
local function add_among_models(add, name, scenario)
  scenario.points, scenario.prepare = SOME_POINTS, scenario.prepare or nothing
  function scenario.surround(run)
    local scratch, open_files = process.in_scratch_directory(), count_open_files()
    jobs.with_clean_up(function()
      subjects.write_models "."
      run()
      collectgarbage()
      assert(count_open_files() <= open_files, "a file is left open")
    end, scratch.close)
  end
  if jobs.takes_turn(3) then add(name, scenario) end
end

-- Each of these is called node by node at first, recorded on its second use, and run as a program from then on. So a
-- use that fails must leave it able to go on from any of those stages.
local function add_loads_and_uses(add, name, load, use)
  add_among_models(add, name .. ", loading", {
    kinds = WITH_THE_DISK,
    act = load,
    observe = function(_, loaded) return use(loaded) end,
  })
  for number = 1, 3 do
    add_among_models(add, ("%s, use %d"):format(name, number), {
      prepare = function()
        local loaded = load()
        for _ = 2, number do
          use(loaded)
        end
        return { loaded = loaded }
      end,
      act = function(state) return use(state.loaded) end,
    })
  end
end

local function embed(encoder) return { encoder:embed "a b", encoder:embed { "c d e f", "g h i j k" } } end

local function generate(writer)
  mt.seed(1)
  return writer:generate("cd", { max_tokens = 2, top_k = 9, top_p = 0.9, on_text = type })
end

return function(add)
  add_tokenizers(add)
  add_loads_and_uses(add, "models: bert", function() return models.load "bert" end, embed)
  add_loads_and_uses(add, "models: llama", function() return models.load("llama", { bits = 8 }) end, generate)
  add_among_models(add, "models: gpt2", {
    act = function() return models.load("gpt2", { dtype = "float16" }) { 1, 2, 3 } end,
  })
  local x = subjects.values(1, 2, 4)
  for name, inputs in pairs { compiled = { x = x }, looping = { x = x, trips = 2 } } do
    local function load() return onnx.load(name .. ".onnx") end
    add_loads_and_uses(add, "onnx: " .. name, load, function(graph) return graph(inputs) end)
  end
end
