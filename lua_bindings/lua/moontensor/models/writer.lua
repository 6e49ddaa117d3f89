-- A model that gives the logits of each next token, and so continues a text.
local checks = require "moontensor.models.checks"
local layers = require "moontensor.models.layers"
local mt = require "moontensor"
local reading = require "moontensor.models.reading"
local sample = require "moontensor.models.sampling"
local tokenizers = require "moontensor.models.tokenizers"
local arguments, native = checks.arguments, checks.native

---@class moontensor.models.GenerateOptions
---@field max_tokens integer?
---@field temperature number?
---@field top_k integer?
---@field top_p number?
---@field on_text (fun(text: string): any)?

---@class moontensor.models.Writer
---@field tokenizer moontensor.Tokenizer
---@field generate fun(self: table, prompt: any, options: moontensor.models.GenerateOptions?): string
---@overload fun(ids: moontensor.Tensor|integer[]): moontensor.Tensor

---@type moontensor.Argument[]
local GENERATE = {
  { "max_tokens", arguments.size, optional = true, named_only = true },
  { "temperature", arguments.non_negative, optional = true, named_only = true },
  { "top_k", arguments.count, optional = true, named_only = true },
  { "top_p", arguments.fraction, optional = true, named_only = true },
  { "on_text", arguments.callable, optional = true, named_only = true },
}

---@param folder moontensor.models.Folder
---@return table<integer, true>
local function end_tokens(folder)
  local settings = folder:optional_settings "generation_config.json"
  if settings.values.eos_token_id == nil then settings = folder:settings "config.json" end
  local list, ends = settings:list "eos_token_id", {}
  for i in ipairs(list.values) do
    ends[list:size(i, nil, 0) + 1] = true
  end
  return ends
end

---@type moontensor.models.Attend
local function attend_without_cache(_, q, k, v, scale)
  return mt.nn.scaled_dot_product_attention(q, k, v, { is_causal = true, scale = scale })
end

---@param network moontensor.models.Network
---@param tokenizer moontensor.Tokenizer
---@param recipe moontensor.models.Recipe
---@param load_options moontensor.models.LoadOptions
---@return moontensor.models.Writer
return function(network, tokenizer, recipe, load_options)
  local device, ends = load_options.device, end_tokens(recipe.folder)
  -- A model's table of tokens may be padded to a round size, with rows that have no text.
  local last_with_text = tokenizers.sizes(tokenizer)
  local start_reading = reading(network, device)

  local function prompt_ids(prompt)
    if type(prompt) ~= "string" and type(prompt) ~= "table" and not mt.is_tensor(prompt) then
      arguments.refuse("generate", "prompt", "a string or token ids", prompt)
    end
    local ids =
      checks.ids("generate", "prompt", type(prompt) == "string" and tokenizer:encode(prompt) or prompt, network)
    if prompt == "" or #ids == 0 then native.raise("generate", "prompt is empty") end
    return ids
  end

  local writer = { tokenizer = tokenizer }

  -- Each call has a cache of its own, and none is protected, so on_text may yield, or use this model, on every Lua.
  function writer.generate(self, prompt, ...)
    checks.method("generate", self, writer)
    local options = arguments.read("generate", GENERATE, ...)
    options.temperature = options.temperature or (options.top_k or options.top_p) and 1 or 0
    local ids = prompt_ids(prompt)
    local read, pieces, unfinished = start_reading(), {}, ""

    -- A token may end within a character, whose bytes then wait for the next.
    local function goes_on_after(bytes, is_last)
      local piece
      piece, unfinished = tokenizers.whole_characters(unfinished .. bytes, is_last)
      if piece == "" then return true end
      pieces[#pieces + 1] = piece
      return not options.on_text or options.on_text(piece) ~= false
    end

    for _ = 1, math.min(options.max_tokens or network.context, network.context - #ids) do
      local id = sample(read(ids), options)
      if not id then native.raise("generate", "the model's logits are not finite") end
      if ends[id] then break end
      local bytes = id <= last_with_text and tokenizers.token_bytes(tokenizer, id) or ""
      if not goes_on_after(bytes, false) then return table.concat(pieces) end
      ids = mt.tensor({ id }, "int64")
    end
    goes_on_after("", true)
    return table.concat(pieces)
  end

  return setmetatable(writer, {
    __call = function(_, ids, ...)
      arguments.read("writer", {}, ...)
      ids = checks.ids("writer", "ids", ids, network):to(device)
      local x =
        network.decode(ids:reshape { 1, #ids }, mt.arange(1, #ids + 1, { device = device }), attend_without_cache)
      return layers.float32(network.logits(x[1]))
    end,
    __tostring = function() return ("writer of up to %d tokens, on %s"):format(network.context, device) end,
  })
end
