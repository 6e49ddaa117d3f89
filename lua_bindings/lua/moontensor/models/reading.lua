-- A language model reading one text. It keeps the keys and values of the tokens so far, so that each new token costs
-- one step. They lie in a cache of {layers, 2, 1, heads, room, width}.
local mt = require "moontensor"
local recurring = require "moontensor.recurring"
local nn = mt.nn

-- A long prompt is read in parts, so that its activations stay small.
local TOKENS_AT_ONCE = 256
local MIN_GROWTH = 64
local MAX_PROGRAMS = 16

---Causal attention of some tokens to the earlier ones and themselves. The tensors are {1, heads, tokens, width}.
---@alias moontensor.models.Attend fun(layer: integer, q: any, k: any, v: any, scale: number?): moontensor.Tensor

---@param cache moontensor.Tensor
---@param positions moontensor.Tensor|integer[] those of the new tokens, or their range
---@param mask moontensor.Tensor? needed if the cache goes on after them
---@return moontensor.models.Attend
local function attention_in(cache, positions, mask)
  local place = { {}, {}, positions }
  return function(layer, q, k, v, scale)
    local keys, values = cache[{ layer, 1 }], cache[{ layer, 2 }]
    keys[place], values[place] = k, v
    return nn.scaled_dot_product_attention(q, keys, values, { attn_mask = mask, is_causal = not mask, scale = scale })
  end
end

---The cache's size for so many tokens. It grows in steps, so that its shapes recur, and a large cache grows by at most
---a quarter, since attention reads the unused room too.
---@param tokens integer
---@return integer
local function room_for(tokens)
  local step = MIN_GROWTH
  while 8 * step <= tokens do
    step = 2 * step
  end
  return math.ceil(tokens / step) * step
end

---@param cache moontensor.Tensor
---@param tokens integer
---@return moontensor.Tensor
local function first_tokens(cache, tokens) return cache[{ {}, {}, {}, {}, { 1, tokens } }] end

---@param network moontensor.models.Network
---@param device string
---@return fun(): fun(ids: moontensor.Tensor): moontensor.Tensor
return function(network, device)
  local on_device, sizes = { device = device }, assert(network.cache)

  -- Zeros, since the room that is masked is still multiplied.
  local function new_cache(room)
    return mt.zeros({ sizes.layers, 2, 1, sizes.heads, room, sizes.width }, "float32", on_device)
  end

  -- The position is data here, and not a size, so one program serves until the cache grows.
  local read_one = recurring(function(arguments)
    local id, position, cache = arguments[1], arguments[2], arguments[3]
    local mask = mt.arange(1, cache.shape[5] + 1, on_device):less_equal(position)
    local x = network.decode(id:reshape { 1, 1 }, position, attention_in(cache, position, mask))
    return network.logits(x[{ 1, 1 }])
  end, MAX_PROGRAMS)

  -- Starts a text. Its function reads the next ids, and gives the logits that follow the last of them.
  return function()
    local cache, length = new_cache(0), 0

    local function make_room(tokens)
      if cache.shape[5] >= tokens then return end
      local larger = new_cache(room_for(tokens))
      first_tokens(larger, length):fill_(first_tokens(cache, length))
      cache = larger
    end

    local function advance(count)
      length = length + count
      return mt.arange(length - count + 1, length + 1, on_device)
    end

    return function(ids)
      make_room(length + #ids)
      ids = ids:to "cpu" -- where checking them costs the device no wait
      if #ids == 1 then return read_one { ids, advance(1), cache } end
      local x
      for first = 1, #ids, TOKENS_AT_ONCE do
        local part = ids[{ { first, math.min(first + TOKENS_AT_ONCE - 1, #ids) } }]
        local positions = advance(#part)
        local attend = attention_in(first_tokens(cache, length), { length - #part + 1, length })
        x = network.decode(part:reshape { 1, #part }, positions, attend)
      end
      return network.logits(x[{ 1, -1 }])
    end
  end
end
