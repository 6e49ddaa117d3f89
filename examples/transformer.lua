-- Trains a small character-level transformer on lines such as "fade>edaf", and then has it reverse new words.
--
--   scripts/run examples/transformer.lua
local mt = require "moontensor"
local train = dofile((arg[0]:gsub("[^/]*$", "")) .. "support/progress.lua")

local nn = mt.nn

local ALPHABET, WORD = "abcdefgh>", 4
local WIDTH, HEADS, BATCH, STEPS = 32, 2, 16, 150

local function decode(ids)
  local characters = {}
  for i, id in ipairs(ids:totable()) do
    characters[i] = ALPHABET:sub(id, id)
  end
  return table.concat(characters)
end

-- Token ids, {count, 2 * WORD + 1}.
local function lines(count)
  local words = mt.randint(1, #ALPHABET - 1, { count, WORD })
  return mt.concat({ words, mt.full({ count, 1 }, #ALPHABET, "int64"), words:flip { axis = 2 } }, 2)
end

local function new_block()
  return nn.Module {
    norm = nn.LayerNorm(WIDTH),
    attention = nn.MultiheadAttention(WIDTH, HEADS),
    mlp = nn.Sequential { nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.gelu, nn.Linear(2 * WIDTH, WIDTH) },
    forward = function(self, x)
      local normal = self.norm(x)
      x = x + self.attention(normal, normal, normal, { is_causal = true })
      return x + self.mlp(x)
    end,
  }
end

mt.seed(1)
local net = nn.Module {
  tokens = nn.Embedding(#ALPHABET, WIDTH),
  positions = nn.Embedding(2 * WORD, WIDTH),
  blocks = nn.Sequential { new_block(), new_block() },
  head = nn.Linear(WIDTH, #ALPHABET),
  forward = function(self, ids)
    return self.head(self.blocks(self.tokens(ids) + self.positions(mt.arange(1, ids.shape[2] + 1))))
  end,
}

local optimizer = mt.optim.AdamW(net:parameters())
local step = mt.compile(function(ids)
  optimizer:zero_grad()
  -- Each position predicts the next character. Only those after the ">" are predictable, so the loss uses only those.
  local logits = net(ids[{ {}, { 1, -2 } }])
  local loss = nn.cross_entropy(logits[{ {}, { -WORD, -1 } }], ids[{ {}, { -WORD, -1 } }])
  loss:backward()
  mt.optim.clip_grad_norm(net:parameters(), 1)
  optimizer:step()
  return loss
end)
train(STEPS, function(i)
  optimizer.lr = 0.01 * (1 - i / STEPS)
  return step(lines(BATCH)):item()
end)

local answers = lines(100)
local written = answers[{ {}, { 1, WORD + 1 } }]
for _ = 1, WORD do
  local logits = mt.no_grad(net, written)
  written = mt.concat({ written, logits[{ {}, { -1, -1 } }]:argmax(-1) }, 2)
end
print(decode(written[1]), decode(written[2]), decode(written[3]))
local accuracy = written:equal(answers):all(2):mean():item()
print(("It reverses %.0f%% of new words."):format(100 * accuracy))
assert(accuracy > 0.9, "the network has not learnt to reverse words")
