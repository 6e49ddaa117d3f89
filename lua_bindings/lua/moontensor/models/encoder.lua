-- A model that gives a vector for each token, and from those, one for each text.
local checks = require "moontensor.models.checks"
local layers = require "moontensor.models.layers"
local mt = require "moontensor"
local recurring = require "moontensor.recurring"
local tokenizers = require "moontensor.models.tokenizers"
local arguments = checks.arguments

-- Texts of about one length share a pass over the weights. A larger batch would only push the activations out of the
-- processor's cache, and a wider range of lengths would waste time on padding.
local TOKENS_IN_BATCH = 512
local TOKENS_IN_BATCH_OFF_CPU = 16384
local MIN_LENGTH_RATIO = 0.8
-- For one short text, the calls from Lua are a fair part of the time, so each length gets a program.
local MAX_TOKENS_IN_PROGRAM = 128

---@class moontensor.models.Encoder
---@field tokenizer moontensor.Tokenizer
---@field embed fun(self: table, texts: string|string[]): moontensor.Tensor
---@overload fun(ids: moontensor.Tensor|integer[]): moontensor.Tensor

local list_of_texts = arguments.list_of(checks.text)

---Splits the texts that have tokens into batches, each with its longest text first.
---@param encoded moontensor.Tensor[]
---@param most_tokens integer
---@return integer[][] the texts' places in the list
local function batches_of(encoded, most_tokens)
  local order, lengths, batches = {}, {}, {}
  for i, ids in ipairs(encoded) do
    lengths[i] = #ids
    if #ids > 0 then order[#order + 1] = i end
  end
  table.sort(order, function(a, b) return lengths[a] > lengths[b] or lengths[a] == lengths[b] and a < b end)
  for _, i in ipairs(order) do
    local batch = batches[#batches]
    local longest = batch and lengths[batch[1]]
    if batch and (#batch + 1) * longest <= most_tokens and lengths[i] >= MIN_LENGTH_RATIO * longest then
      batch[#batch + 1] = i
    else
      batches[#batches + 1] = { i }
    end
  end
  return batches
end

---@param network moontensor.models.Network
---@param tokenizer moontensor.Tokenizer
---@param recipe moontensor.models.Recipe
---@param options moontensor.models.LoadOptions
---@return moontensor.models.Encoder
return function(network, tokenizer, recipe, options)
  local device, longest = options.device, math.min(recipe.longest or network.context, network.context)
  local _, opening, closing = tokenizers.sizes(tokenizer)
  if longest <= opening + closing then error(("a length of %d tokens leaves none for text"):format(longest), 0) end
  local pool, width = recipe.build(network.width, options)

  local function encode_and_cut(text)
    local ids = tokenizer:encode(text)
    if #ids <= longest then return ids end
    return mt.concat { ids[{ { 1, longest - closing } }], ids[{ { #ids - closing + 1, #ids } }] }
  end

  local function pass(tensors)
    local ids, real, mask = tensors[1], tensors[2], tensors[3]
    return pool(layers.float32(network.encode(ids, mask)), real)
  end
  local short_pass = recurring(pass, MAX_TOKENS_IN_PROGRAM)

  local function embed_batch(encoded, batch)
    local count, tokens = #batch, #encoded[batch[1]]
    local ids, real = mt.ones({ count, tokens }, "int64"), mt.zeros({ count, tokens }, "float32")
    for row, i in ipairs(batch) do
      local place = { row, { 1, #encoded[i] } }
      ids[place], real[place] = encoded[i], 1
    end
    real = real:to(device)
    local mask = #encoded[batch[count]] < tokens and real:equal(1):reshape { count, 1, 1, tokens } or nil
    local run = count == 1 and tokens <= MAX_TOKENS_IN_PROGRAM and short_pass or pass
    -- The ids stay on the CPU, where checking them costs the device no wait.
    return run { ids, real:reshape { count, tokens, 1 }, mask }
  end

  local encoder = { tokenizer = tokenizer }

  function encoder.embed(self, texts, ...)
    checks.method("embed", self, encoder)
    arguments.read("embed", {}, ...)
    local is_one, encoded = type(texts) == "string", {}
    if not is_one and type(texts) ~= "table" then arguments.refuse("embed", "texts", "a string or a list", texts) end
    for i, text in ipairs(is_one and { texts } or list_of_texts("embed", "texts", texts)) do
      encoded[i] = encode_and_cut(text)
    end
    local vectors = mt.zeros({ #encoded, width }, "float32", { device = device })
    for _, batch in ipairs(batches_of(encoded, device == "cpu" and TOKENS_IN_BATCH or TOKENS_IN_BATCH_OFF_CPU)) do
      vectors[mt.tensor(batch, "int64")] = embed_batch(encoded, batch)
    end
    return is_one and vectors[1] or vectors
  end

  return setmetatable(encoder, {
    __call = function(_, ids, ...)
      arguments.read("encoder", {}, ...)
      ids = checks.ids("encoder", "ids", ids, network)
      return layers.float32(network.encode(ids:to(device):reshape { 1, #ids }))[1]
    end,
    __tostring = function()
      return ("encoder of up to %d tokens into vectors of %d, on %s"):format(longest, width, device)
    end,
  })
end
