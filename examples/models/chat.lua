-- A chat in the terminal, which shows each answer as it is written.
--
--   scripts/fetch-model HuggingFaceTB/SmolLM2-135M-Instruct SmolLM2-135M-Instruct
--   scripts/run examples/models/chat.lua SmolLM2-135M-Instruct [TEMPERATURE]
--
-- `generate` applies no chat template, so this script writes the model's format, ChatML. Ctrl-D ends the chat.
local models = require "moontensor.models"
local mt = require "moontensor"

-- The oldest turns are forgotten beyond this many tokens, since each answer starts by reading all of them.
local MEMORY, LONGEST_ANSWER = 1024, 300

if not arg[1] then error("usage: chat.lua MODEL [TEMPERATURE]", 0) end
local writer, temperature = models.load(arg[1], { bits = 8 }), tonumber(arg[2] or 0.3)
mt.seed(os.time())

local function turn(role, text) return "<|im_start|>" .. role .. "\n" .. text .. "<|im_end|>\n" end

local exchanges = {}

local function prompt_for(question)
  local system = turn("system", "You are a helpful assistant, and answer briefly.")
  local ids = writer.tokenizer:encode(system .. table.concat(exchanges) .. question .. "<|im_start|>assistant\n")
  if #ids <= MEMORY or #exchanges == 0 then return ids end
  table.remove(exchanges, 1)
  return prompt_for(question)
end

local function show(text)
  io.write(text)
  io.flush()
end

show "> "
for line in io.lines() do
  if line:find "%S" then
    local question = turn("user", line)
    local options = { max_tokens = LONGEST_ANSWER, temperature = temperature, top_k = 40, on_text = show }
    local answer = writer:generate(prompt_for(question), options)
    exchanges[#exchanges + 1] = question .. turn("assistant", answer)
    show "\n\n"
  end
  show "> "
end
show "\n"
