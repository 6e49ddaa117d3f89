-- Finds the paragraphs, in a folder of text files, whose meaning is nearest to a question's.
--
--   scripts/fetch-model sentence-transformers/all-MiniLM-L6-v2 all-MiniLM-L6-v2
--   scripts/run examples/models/search.lua all-MiniLM-L6-v2 docs "how do I stop a script that runs too long?"
--
-- Without a question, it reads one question from each line of its input, and embeds the files only once.
local models = require "moontensor.models"

local MATCHES, SHOWN_WORDS = 3, 16

local model_folder, text_folder, only_question = arg[1], arg[2], arg[3]
if not text_folder then error("usage: search.lua MODEL FOLDER [QUESTION]", 0) end

-- Lua cannot list a folder, so `find` does.
local function text_files(folder)
  local quoted = "'" .. folder:gsub("^%-", "./-"):gsub("'", [['\'']]) .. "'"
  local listing, paths = assert(io.popen("find " .. quoted .. " -type f '(' -name '*.txt' -o -name '*.md' ')'")), {}
  for path in listing:lines() do
    paths[#paths + 1] = path
  end
  listing:close()
  table.sort(paths)
  return paths
end

local paragraphs, places = {}, {}
for _, path in ipairs(text_files(text_folder)) do
  local number, continues = 0, false
  for line in io.lines(path) do
    number = number + 1
    local is_blank = not line:find "%S"
    if not is_blank and continues then
      paragraphs[#paragraphs] = paragraphs[#paragraphs] .. " " .. line
    elseif not is_blank then
      paragraphs[#paragraphs + 1], places[#places + 1] = line, path .. ":" .. number
    end
    continues = not is_blank
  end
end
if #paragraphs == 0 then error("there is no .txt or .md file with text in " .. text_folder, 0) end

local encoder = models.load(model_folder)
local normalize = require("moontensor").nn.normalize
local vectors = normalize(encoder:embed(paragraphs))

local function opening(paragraph)
  local words = {}
  for word in paragraph:gmatch "%S+" do
    if #words == SHOWN_WORDS then return table.concat(words, " ") .. " ..." end
    words[#words + 1] = word
  end
  return table.concat(words, " ")
end

local function answer(question)
  local cosines, best = vectors:matmul(normalize(encoder:embed(question))):topk(math.min(MATCHES, #paragraphs))
  for i, cosine in cosines:ipairs() do
    print(("%.2f  %s\n      %s"):format(cosine, places[best[i]], opening(paragraphs[best[i]])))
  end
end

if only_question then return answer(only_question) end
for question in io.lines() do
  answer(question)
end
