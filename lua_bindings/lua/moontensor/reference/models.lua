local WRITE_TOKENIZER = [=[
local file = assert(io.open("words.json", "w"))
file:write [[{ "pre_tokenizer": { "type": "Whitespace" },
  "model": { "type": "BPE", "vocab": { "a": 0, "b": 1, "ab": 2 }, "merges": ["a b"] } }]]
file:close()
local tokenizer = require("moontensor.models").tokenizer "words.json"
]=]

return {
  title = "Pretrained models",
  text = "The module `moontensor.models` reads pretrained models and tokenizers in Hugging Face's formats. The "
    .. "manual's pages on models and tokenizers say what is supported. `scripts/fetch-model` downloads the folders "
    .. "that these examples use.",
  {
    name = "models.load",
    signature = 'folder: string, *, dtype: dtype?, device: device = "cpu", bits: int?',
    returns = "any",
    text = "Loads a pretrained model from a folder. A model of the BERT family gives an encoder, which has `embed`. "
      .. "GPT-2 and Llama give a writer, which has `generate`. Both have a `tokenizer`, and can be called on token "
      .. "ids. `dtype` converts the weights, and `bits`, 8 or 4, quantizes them.",
    example = [[
local encoder = require("moontensor.models").load "all-MiniLM-L6-v2"
print(encoder(encoder.tokenizer:encode "Good evening").shape[1]) --> 4]],
  },
  {
    name = "Encoder:embed",
    signature = "texts: any",
    text = "A float32 vector for a string, or a matrix with a row for each string of a list. The folder's "
      .. "sentence-transformers files say how to pool, normalize and truncate.",
    example = [[
local encoder = require("moontensor.models").load "all-MiniLM-L6-v2"
print(encoder:embed({ "one text", "another" }).shape[2]) --> 384]],
  },
  {
    name = "Writer:generate",
    signature = "prompt: any, *, max_tokens: int?, temperature: real?, top_k: int?, top_p: real?, on_text: function?",
    returns = "string",
    text = "Generates the text that follows a prompt, which is a string or token ids. Without `temperature`, `top_k` "
      .. "or `top_p`, it always takes the most likely token. `on_text` gets each new piece of text, and can return "
      .. "false to stop.",
    example = [[
local writer = require("moontensor.models").load "SmolLM2-135M-Instruct"
print(writer:generate("The capital of France is", { max_tokens = 2 })) --> Paris.]],
  },
  {
    name = "models.tokenizer",
    signature = "path: string",
    returns = "any",
    text = "Reads a `tokenizer.json` with WordPiece, BPE or Unigram. A part that is not supported is an error that "
      .. "names it.",
    example = WRITE_TOKENIZER .. 'print(#tokenizer:encode "ab ba") --> 3',
  },
  {
    name = "Tokenizer:encode",
    signature = "text: string, *, special_tokens: bool = true",
    text = "An int64 vector of ids, which count from 1. `special_tokens` adds the tokens of the file's template, such "
      .. "as `[CLS]`. It never pads or truncates.",
    example = WRITE_TOKENIZER .. 'print(table.concat(tokenizer:encode("ab ba"):totable(), " ")) --> 3 2 1',
  },
  {
    name = "Tokenizer:decode",
    signature = "ids",
    returns = "string",
    text = "The text of a vector or a list of ids, or of one id, without special tokens.",
    example = WRITE_TOKENIZER .. "print(tokenizer:decode(3)) --> ab",
  },
}
