local fails_with = require("spec.support.errors").fails_with
local models = require "moontensor.models"
local mt = require "moontensor"
local process = require "spec.support.process"
local tiny = require "spec.models.tiny"
local variants = require "spec.models.variants"
require "moontensor.testing"

local make = tiny.maker(teardown)
local IDS = mt.tensor(variants.ids, "int64")

describe("a model", function()
  for i, variant in ipairs(variants) do
    it(("gives PyTorch's values for variant %d, of %s"):format(i, variant[1]), function()
      local y = models.load(make(variant[1], { config = variant[2] }))(IDS)
      assert.same({ "float32", #IDS }, { y.dtype, #y })
      local corners = mt.tensor { y[{ 1, 1 }], y[{ 1, -1 }], y[{ -1, 1 }], y[{ -1, -1 }] }
      assert.tensor_close(mt.tensor(variant.expected), corners, { rtol = 0, atol = 2e-5 })
    end)
  end

  for model_type, width in pairs { bert = 32, mpnet = 32, gpt2 = 30, llama = 30 } do
    describe("of " .. model_type, function()
      local folder = make(model_type)
      local model, is_writer = models.load(folder), model_type == "gpt2" or model_type == "llama"

      it(
        "has only its own kind's method, by which a script can tell the kinds apart",
        function() assert.same({ not is_writer, is_writer }, { model.embed ~= nil, model.generate ~= nil }) end
      )

      it("takes ids as a list, in any integer dtype, or none", function()
        assert.tensor_equal(model(mt.tensor({ 5, 9 }, "int64")), model { 5, 9 })
        assert.tensor_equal(model(mt.tensor({ 5, 9 }, "uint8")), model { 5, 9 })
        assert.has_shape({ 0, width }, model {})
      end)

      it("refuses wrong ids", function()
        fails_with({ "ids has the id 0", "1 to 30" }, model, { 1, 0 })
        fails_with("ids has the id 31", model, { 31 })
        fails_with("ids is too long: 101 tokens", model, mt.ones({ 101 }, "int64"))
        fails_with("ids must be a vector of integers, not float64 {2}", model, mt.ones { 2 })
        fails_with("ids must be a vector of integers, not int64 {1, 2}", model, mt.ones({ 1, 2 }, "int64"))
        fails_with("ids must be a tensor or a list", model, "text")
      end)

      it("can be compiled", function()
        local compiled = mt.compile(function(ids) return model(ids) end)
        for _, ids in ipairs { IDS[{ { 1, 9 } }], IDS[{ { 4, 12 } }], IDS[{ { 21, 29 } }] } do
          assert.tensor_close(model(ids), compiled(ids), { rtol = 0, atol = 2e-5 })
        end
      end)

      it("gives the same on every device", function()
        for _, device in ipairs(mt.devices()) do
          for _, bits in ipairs { false, 8 } do
            local here = models.load(folder, { bits = bits or nil })
            local there = models.load(folder, { bits = bits or nil, device = device })
            local function assert_same(expected, actual)
              assert.equal(device, actual.device)
              assert.tensor_close(expected, actual:to "cpu", { rtol = 0, atol = bits and 5e-3 or 5e-5 })
            end
            assert_same(here(IDS), there(IDS))
            if is_writer then
              assert.equal(here:generate("leek", { max_tokens = 6 }), there:generate("leek", { max_tokens = 6 }))
            else
              for _, texts in ipairs { "a b", "c d", "e f", { "a b c d", "e f g", "h" } } do
                assert_same(here:embed(texts), there:embed(texts))
              end
            end
          end
        end
      end)

      it("gives shapes on the meta device", function()
        local y = models.load(folder, { device = "meta" }) { 1, 2, 3 }
        assert.same({ "meta", { 3, width } }, { y.device, y.shape })
      end)

      it("has the same float32 results for a dtype, whether the file has it or the option asks", function()
        for _, dtype in ipairs { "bfloat16", "float16", "float64" } do
          local function convert(weights)
            for name, x in pairs(weights) do
              weights[name] = x:astype(dtype)
            end
          end
          local stored = make(model_type, { edit = convert })
          local y = models.load(stored)(IDS)
          assert.equal("float32", y.dtype)
          assert.tensor_close(y, models.load(folder, { dtype = dtype })(IDS), { rtol = 0, atol = 5e-5 })
          assert.tensor_close(y, models.load(stored, { dtype = "float32" })(IDS), { rtol = 0, atol = 5e-5 })
        end
      end)

      it("is near itself at 8 bits, and less so at 4", function()
        local function error_at(bits)
          local y, exact = models.load(folder, { bits = bits })(IDS), model(IDS)
          assert.equal("float32", y.dtype)
          return ((y - exact):square():sum() / exact:square():sum()):sqrt():item()
        end
        local at_8, at_4 = error_at(8), error_at(4)
        assert(1e-4 < at_8 and at_8 < 0.05 and 3 * at_8 < at_4 and at_4 < 0.6, at_8 .. " and " .. at_4)
      end)
    end)
  end
end)

describe("models.load", function()
  local function refused(words, model_type, changes)
    local folder = make(model_type, changes)
    fails_with({ "models.load: " .. folder, words }, models.load, folder)
  end

  it("refuses by name a setting whose arithmetic we lack", function()
    for _, case in ipairs {
      { "bert", { model_type = "t5" }, 'model_type = "t5" is not supported' },
      { "bert", { model_type = "../load" }, 'model_type = "../load" is not supported' },
      { "bert", { position_embedding_type = "relative_key" }, 'position_embedding_type = "relative_key"' },
      { "bert", { is_decoder = true }, "is_decoder = true" },
      { "bert", { add_cross_attention = true }, "add_cross_attention" },
      { "bert", { hidden_act = "mish" }, 'hidden_act = "mish"' },
      { "bert", { auto_map = { AutoModel = "custom.Model" } }, "auto_map" },
      { "mpnet", { relative_attention_num_buckets = 64 }, "relative_attention_num_buckets = 64" },
      { "gpt2", { activation_function = "quick_gelu" }, 'activation_function = "quick_gelu"' },
      { "gpt2", { add_cross_attention = true }, "add_cross_attention" },
      { "llama", { rope_scaling = { rope_type = "yarn", factor = 2 } }, 'rope_scaling: rope_type = "yarn"' },
      { "llama", { rope_scaling = { type = "dynamic", factor = 2 } }, 'rope_scaling: type = "dynamic"' },
      { "llama", { rope_scaling = { factor = 2 } }, "rope_scaling: factor = 2" },
      { "llama", { rope_parameters = { partial_rotary_factor = 0.5 } }, "partial_rotary_factor = 0.5" },
      { "llama", { rope_interleaved = true }, "rope_interleaved" },
      { "llama", { sliding_window = 16 }, "sliding_window = 16" },
      { "llama", { quantization_config = { bits = 4 } }, "quantization_config" },
    } do
      refused(case[3], case[1], { config = case[2] })
    end
  end)

  it("names a setting that is missing or wrong", function()
    refused("config.json has no hidden_size", "bert", { config = { hidden_size = tiny.NONE } })
    refused('n_embd must be a whole number from 1, not "32"', "gpt2", { config = { n_embd = "32" } })
    refused("n_head must divide 32, but it is 5", "gpt2", { config = { n_head = 5 } })
    refused("vocab_size must be a whole number from 1, not 1e+30", "gpt2", { config = { vocab_size = 1e30 } })
    refused("rms_norm_eps must be a positive number, not -1", "llama", { config = { rms_norm_eps = -1 } })
    refused("eos_token_id: 1 must be a whole number from 0", "llama", { config = { eos_token_id = "end" } })
    refused("the weights have no transformer.h.2.", "gpt2", { config = { n_layer = 2000000000 } })
  end)

  it("takes null for an absent setting, an integer of any length, and a byte order mark", function()
    local folder = make "llama"
    local expected, path = models.load(folder)(IDS), folder .. "/config.json"
    local more = '{"rope_scaling": null, "head_dim": null, "limit": 1000000000000000019884624838656, "list": [null],'
    process.write_file(path, "\239\187\191" .. more .. process.read_file(path):sub(2))
    assert.tensor_equal(expected, models.load(folder)(IDS))
  end)

  it("names a file that is missing or damaged", function()
    fails_with("there is no config.json", models.load, make "bert" .. "/elsewhere")
    refused("config.json: the JSON is damaged", "bert", { files = { ["config.json"] = '{"model_type": "be' } })
    refused("nests over", "bert", { files = { ["config.json"] = ("["):rep(100000) } })
    refused("config.json has no model_type", "bert", { files = { ["config.json"] = "[1]" } })
    refused("there is no tokenizer.json", "bert", { files = { ["tokenizer.json"] = tiny.NONE } })
    refused("model.safetensors", "bert", { files = { ["model.safetensors"] = "short" } })
    local pickled = { ["model.safetensors"] = tiny.NONE, ["pytorch_model.bin"] = "" }
    refused("no model.safetensors; pytorch_model.bin is not supported", "bert", { files = pickled })
  end)

  it("names a weight that is missing, misshapen or of integers", function()
    local name = "model.layers.1.mlp.up_proj.weight"
    refused("the weights have no " .. name, "llama", { weights = { [name] = tiny.NONE } })
    local turned, integers = mt.zeros { 32, 48 }, mt.zeros({ 48, 32 }, "int8")
    refused(name .. " is {32, 48}, but the configuration needs {48, 32}", "llama", { weights = { [name] = turned } })
    refused(name .. " is int8", "llama", { weights = { [name] = integers } })
  end)

  it("reads older names of weights, and shards", function()
    local expected, files, map = models.load(make "bert")(IDS), { ["model.safetensors"] = tiny.NONE }, {}
    local function scatter(weights)
      for name, x in pairs(weights) do
        local old = "bert."
          .. name:gsub("LayerNorm%.weight", "LayerNorm.gamma"):gsub("LayerNorm%.bias", "LayerNorm.beta")
        local shard = ("part-%d.safetensors"):format(#name % 2)
        files[shard], map[old] = files[shard] or {}, shard
        files[shard][old] = x
      end
      files["model.safetensors.index.json"] = { weight_map = map }
    end
    assert.tensor_equal(expected, models.load(make("bert", { edit = scatter, files = files }))(IDS))
  end)

  it("follows no path out of the folder", function()
    local other = make "bert"
    local name = other:match "[^/]*$"
    for _, path in ipairs { other, "../" .. name, "a/../../" .. name, "..\\" .. name } do
      local modules = {
        { type = "sentence_transformers.models.Transformer", path = path },
        { type = "sentence_transformers.models.Pooling", path = "" },
      }
      refused("path must be a path within the model's folder", "bert", { files = { ["modules.json"] = modules } })
      local index = { weight_map = { ["embeddings.word_embeddings.weight"] = path .. "/model.safetensors" } }
      refused(
        "folder",
        "bert",
        { files = { ["model.safetensors"] = tiny.NONE, ["model.safetensors.index.json"] = index } }
      )
    end
  end)

  it("refuses wrong arguments, at the caller's position", function()
    local folder = make "bert"
    fails_with("folder must be a string, not nil", models.load)
    fails_with("folder must be a path", models.load, folder .. "\0")
    fails_with("bits must be 8 or 4", models.load, folder, { bits = 2 })
    fails_with("dtype must be", models.load, folder, { dtype = "int8" })
    fails_with("nowhere", models.load, folder, { device = "nowhere" })
    fails_with({ "bit", "bits" }, models.load, folder, { bit = 8 })
    fails_with("cannot use files", mt.compile(function() models.load(folder) end))
    assert.matches(
      "^[^ ]*load_spec.lua:%d+: models.load: [^ ]+: there",
      fails_with("", function() models.load "/dev/zero0" end)
    )
  end)

  it(
    "is not loaded with the module",
    function() assert.equal("nil\n", process.in_new_process "print(package.loaded['moontensor.models'])") end
  )
end)
