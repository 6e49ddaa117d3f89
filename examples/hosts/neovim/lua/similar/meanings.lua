-- Embeds texts with a pretrained encoder, which compares their meanings.
local models = require "moontensor.models"
local mt = require "moontensor"

---@param folder string the model's
---@return fun(texts: string[]): Tensor
return function(folder)
  local encoder = models.load(folder)
  -- The vectors of the last call, by text, so that the next search in a buffer embeds only the lines that have changed.
  local known = {}

  return function(texts)
    local new = vim.tbl_filter(function(text) return not known[text] end, texts)
    for i, vector in mt.nn.normalize(encoder:embed(new)):ipairs() do
      -- A blank line gets zeros, so it matches nothing. Each row is copied, so that the whole matrix can be freed.
      known[new[i]] = new[i]:find "%S" and vector:copy() or mt.zeros_like(vector)
    end
    local rows, kept = {}, {}
    for i, text in ipairs(texts) do
      rows[i], kept[text] = known[text], known[text]
    end
    known = kept
    return mt.stack(rows)
  end
end
