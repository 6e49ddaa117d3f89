local errors = require "spec.support.errors"
local models = require "moontensor.models"
local mt = require "moontensor"
local process = require "spec.support.process"
local support = require "spec.tokenizer.support"
local tokenizers = require "moontensor.models.tokenizers"

local ids, load = support.ids, support.load
local REPLACEMENT = support.utf8(0xfffd)
local LETTERS = { "a", "b", " ", "<s>", "</s>" }

local function template(single)
  local items = {}
  for i, name in ipairs(support.words(single)) do
    items[i] = { [#name == 1 and "Sequence" or "SpecialToken"] = { id = name, type_id = 0 } }
  end
  local special_tokens = { ["<s>"] = { ids = { 3 } }, ["</s>"] = { ids = { 4, 4 } }, far = { ids = { 5 } } }
  return { type = "TemplateProcessing", single = items, special_tokens = special_tokens }
end

describe("Added tokens", function()
  local function with_added(tokens, normalizer)
    for i, token in ipairs(tokens) do
      token.id = token.id or #LETTERS + i - 1
    end
    return load { model = support.bpe(LETTERS, {}), added_tokens = tokens, normalizer = normalizer }
  end

  it("are found leftmost first, and then longest", function()
    local tokenizer = with_added { { content = "ab" }, { content = "abb" }, { content = "bbbb" } }
    assert.same({ 1, 7, 2, 2, 6 }, ids(tokenizer, "aabbbbab"))
    assert.equal("abb a", tokenizer:decode { 7, 1 })
  end)

  it("take the spaces beside them, or need to stand alone", function()
    assert.same({ 1, 6, 3, 2 }, ids(with_added { { content = "#", lstrip = true } }, "a  # b"))
    assert.same({ 1, 3, 6, 6, 2 }, ids(with_added { { content = "#", rstrip = true } }, "a # #  b"))
    assert.same({ 6, 3, 1, 2, 2, 3, 1, 2 }, ids(with_added { { content = "ab", single_word = true } }, "ab abb éab"))
  end)

  it("are matched before normalizing, or after it in their normalized form", function()
    local tokens = { { content = "AB", normalized = false }, { content = "BA", normalized = true } }
    local tokenizer = with_added(tokens, { type = "Lowercase" })
    assert.same({ 6, 1, 2, 3, 7, 7 }, ids(tokenizer, "ABaB BAbA"))
    assert.equal("AB ba", tokenizer:decode { 6, 7 })
  end)

  it("that are special are found with or without the template, and are not decoded", function()
    local added = { { id = 3, content = "<s>", special = true }, { id = 4, content = "</s>", special = true } }
    local tokenizer =
      load { model = support.bpe(LETTERS, {}), added_tokens = added, post_processor = template "<s> A </s>" }
    assert.same({ 4, 1, 4, 2, 5, 5 }, ids(tokenizer, "a<s>b"))
    assert.same({ 1, 4, 2 }, ids(tokenizer, "a<s>b", { special_tokens = false }))
    assert.equal("a b", tokenizer:decode(tokenizer:encode "a<s>b"))
    assert.same({ 5, 1, 2 }, { tokenizers.sizes(tokenizer) })
    assert.equal("", tokenizers.token_bytes(tokenizer, 5))
  end)
end)

describe("Encoding", function()
  it("adds BERT's and RoBERTa's tokens, and neither cuts nor pads", function()
    for _, type in ipairs { "BertProcessing", "RobertaProcessing" } do
      local steps = { { type = "ByteLevel" }, { type = type, cls = { "<s>", 3 }, sep = { "</s>", 4 } } }
      local tokenizer = load {
        model = support.bpe(LETTERS, {}),
        post_processor = { type = "Sequence", processors = steps },
        truncation = { max_length = 3 },
        padding = { strategy = { Fixed = 8 } },
      }
      assert.same({ 4, 1, 2, 1, 5 }, ids(tokenizer, "aba"))
      assert.same({ 4, 5 }, ids(tokenizer, ""))
    end
  end)

  it("refuses a text that grows past the limit", function()
    local grow = { type = "Replace", pattern = { String = "a" }, content = ("a"):rep(1024) }
    local tokenizer = load { model = support.bpe(LETTERS, {}), normalizer = grow }
    errors.fails_with({ "encode", "limit of 64 MiB" }, tokenizer.encode, tokenizer, ("a"):rep(65537))
  end)

  it("refuses wrong arguments", function()
    local tokenizer = load { model = support.bpe(LETTERS, {}) }
    errors.fails_with({ "encode", "text must be a string" }, tokenizer.encode, tokenizer, 12)
    errors.fails_with({ "encode", "special_tokens" }, tokenizer.encode, tokenizer, "a", { special_token = false })
    errors.fails_with({ "encode", "special_tokens" }, tokenizer.encode, tokenizer, "a", { special_tokens = 1 })
    errors.fails_with("tokenizer:encode(", tokenizer.encode, "a")
    errors.fails_with("tokenizer:decode(", tokenizer.decode)
  end)
end)

describe("Decoding", function()
  -- Decodes all of the tokens in order. Also gives what each adds in the middle of a text.
  local function decoded(decoder, tokens)
    local tokenizer, all, parts = load { model = support.bpe(tokens, {}), decoder = decoder }, {}, {}
    for id = 1, tokenizers.sizes(tokenizer) do
      all[id], parts[id] = id, tokenizers.token_bytes(tokenizer, id)
    end
    return { tokenizer:decode(all), table.concat(parts, "|") }
  end

  it("joins word pieces", function()
    local decoder = { type = "WordPiece", prefix = "##", cleanup = true }
    assert.same({ "##a bc's.", "a| b|c|'s|." }, decoded(decoder, "##a b ##c 's ."))
    decoder.cleanup = false
    assert.same({ "a .", " a| ." }, decoded(decoder, "a ."))
  end)

  it("reads bytes, with U+FFFD for part of a character", function()
    local expected = { " aé中\n" .. REPLACEMENT, " a|\195|\169|中|\n\228\184" }
    assert.same(expected, decoded({ type = "ByteLevel" }, "Ġa Ã © 中 Ċä¸"))
  end)

  it("restores spaces", function()
    assert.same({ "ab c", " a|b| c" }, decoded({ type = "Metaspace", replacement = "▁" }, "▁a b ▁c"))
    assert.same({ " a", " a" }, decoded({ type = "Metaspace", replacement = "▁", prepend_scheme = "never" }, "▁a"))
    assert.same({ "ab c", "a|b |c " }, decoded({ type = "BPEDecoder", suffix = "</w>" }, "a b</w> c</w>"))
    assert.same({ "_a_b", "_a_|b" }, decoded({ type = "Strip", content = "_", start = 1, stop = 2 }, "__a___ b_"))
  end)

  it("follows Llama 2's sequence", function()
    local steps = {
      { type = "Replace", pattern = { String = "▁" }, content = " " },
      { type = "ByteFallback" },
      { type = "Fuse" },
      { type = "Strip", content = " ", start = 1, stop = 0 },
    }
    local expected = { "aé b" .. REPLACEMENT:rep(2), " a|\195|\169| b|\228|A" }
    assert.same(expected, decoded({ type = "Sequence", decoders = steps }, "▁a <0xC3> <0xA9> ▁b <0xE4> <0x41>"))
  end)

  it("takes one id, a list or any integer vector, and nothing outside the vocabulary", function()
    local tokenizer = load { model = { type = "BPE", vocab = { a = 0, b = 1, d = 3 }, merges = {} } }
    assert.same(
      { "b", "", "d" },
      { tokenizer:decode(2), tokenizer:decode {}, tokenizer:decode(mt.arange(5):argmax() - 1) }
    )
    assert.equal("d a", tokenizer:decode(mt.tensor({ 1, 4 }, { dtype = "uint8" }):flip()))
    for _, id in ipairs { 0, -1, 3, 5 } do
      errors.fails_with(
        { "decode", "id " .. id .. " is not in the vocabulary" },
        tokenizer.decode,
        tokenizer,
        { 1, id }
      )
    end
    errors.fails_with("float", tokenizer.decode, tokenizer, mt.ones { 1 })
    errors.fails_with("1.5", tokenizer.decode, tokenizer, { 1.5 })
    errors.fails_with("2 dimensions", tokenizer.decode, tokenizer, { { 1 } })
    errors.fails_with("meta", tokenizer.decode, tokenizer, mt.ones({ 1 }, { dtype = "int64", device = "meta" }))
  end)

  it("can hold back the start of a character", function()
    assert.same({ "a" .. REPLACEMENT, "\228\184" }, { tokenizers.whole_characters "a\255\228\184" })
    assert.same({ "é", "" }, { tokenizers.whole_characters "é" })
    assert.same({ REPLACEMENT, "" }, { tokenizers.whole_characters("\228\184", true) })
  end)
end)

describe("A tokenizer's file", function()
  local function refused(words, file)
    if type(file) == "table" then file.model = file.model or support.bpe(LETTERS, {}) end
    errors.fails_with(words, load, file)
  end

  it("is refused for a part or an option that we do not know, by name", function()
    for _, part in ipairs { "normalizer", "pre_tokenizer", "model", "post_processor", "decoder" } do
      refused({ part, '"Novel" is not supported' }, { [part] = { type = "Novel" } })
    end
    refused(
      { "decoder", '"CTC"' },
      { decoder = { type = "Sequence", decoders = { { type = "Fuse" }, { type = "CTC" } } } }
    )
    refused({ "normalizer: NFC", '"novel"' }, { normalizer = { type = "NFC", novel = true } })
    refused('"novel"', { novel = 1 })
    refused('"novel"', { model = support.wordpiece("a", { novel = 1 }) })
    refused('"novel"', { added_tokens = { { id = 0, content = "a", novel = 1 } } })
    refused('"Novel"', { pre_tokenizer = { type = "Punctuation", behavior = "Novel" } })
    refused('"2.0"', { version = "2.0" })
    refused("dropout", { model = support.bpe("a", {}, { dropout = 0.1 }) })
    refused("WordLevel", { model = { vocab = { a = 0 }, unk_token = "a" } })
    local patterns = { ["[\\W]"] = '"\\W"', ["[a[b]]"] = '"["', ["a{2}+"] = '"{2}+"', ["("] = "parenthesis" }
    for pattern, word in pairs(patterns) do
      refused(word, { normalizer = { type = "Replace", pattern = { Regex = pattern }, content = "" } })
    end
  end)

  it("is refused if it is damaged or contradicts itself", function()
    refused("damaged on line 2", '{"model":\n')
    refused("nests over 16 deep", ("["):rep(100))
    refused('no "model"', '{"hidden_size": 3}')
    refused("vocab is missing", { model = { type = "BPE" } })
    refused("an id must be a whole number", { model = { type = "BPE", vocab = { a = -1 }, merges = {} } })
    refused('the merge of "a" and "b"', { model = support.bpe("a b", { "a b" }) })
    refused("a merge must be two tokens", { model = support.bpe("a b", { "ab" }) })
    refused("unk_token is not in vocab", { model = support.bpe("a", {}, { unk_token = "?" }) })
    refused("unk_id must be a whole number from 0 to 0", { model = support.unigram({ { "a", 0 } }, { unk_id = 1 }) })
    refused('"a" must have one score', { model = support.unigram { { "a" } } })
    refused("lowercase must be true or false", { normalizer = { type = "BertNormalizer", lowercase = 1 } })
    refused("replacement must be one character", { decoder = { type = "Metaspace", replacement = "ab" } })
    refused('"new" has the id 1', { added_tokens = { { id = 1, content = "new" } } })
    refused('lacks "other"', { post_processor = template "other A" })
    refused("the id 5 is not in the vocabulary", { post_processor = template "A far" })
    refused('"A" once', { post_processor = template "A A" })
    refused('"B"', { post_processor = template "A B" })
  end)

  it("is refused past the limits", function()
    assert.same(
      { 1 },
      ids(load { model = support.bpe(("a"):rep(1024), {}, { ignore_merges = true }) }, ("a"):rep(1024))
    )
    refused("limit of 1024 bytes", { model = support.bpe(("a"):rep(1025), {}) })
    refused("from 0 to 2097151", { model = { type = "BPE", vocab = { a = 2097152 }, merges = {} } })
    local steps = {}
    for i = 1, 32 do
      steps[i] = { type = "NFC" }
    end
    assert.equal("é", support.split({ normalizer = { type = "Sequence", normalizers = steps } }, "é"))
    steps[33] = steps[1]
    refused("over 32 steps", { normalizer = { type = "Sequence", normalizers = steps } })
  end)

  it("may start with a byte order mark", function()
    local text = "\239\187\191" .. support.json { model = support.bpe(LETTERS, {}) }
    assert.same({ 2 }, ids(load(text), "b"))
  end)

  it("is named in errors", function()
    errors.fails_with({ "tokenizer", "absent.json", "cannot open" }, models.tokenizer, "absent.json")
    errors.fails_with({ "spec", "not a regular file" }, models.tokenizer, "spec")
    errors.fails_with("path", models.tokenizer)
  end)

  it("is the first thing to load utf8proc and Jansson, and PCRE2 waits for a pattern", function()
    local file = process.temporary_file(support.json { model = support.bpe(LETTERS, {}) })
    finally(file.close)
    local code = [[
      local function loaded()
        local maps = io.open("/proc/self/maps"):read "*a"
        return (maps:match "utf8proc" or "") .. (maps:match "jansson" or "") .. (maps:match "pcre2" or "") .. ";"
      end
      local models = require "moontensor.models"
      io.write(loaded())
      models.tokenizer(%q)
      io.write(loaded())]]
    assert.equal(";utf8procjansson;", process.in_new_process(code:format(file.path)))
  end)
end)
