return {
  title = "Networks: attention",
  {
    name = "nn.scaled_dot_product_attention",
    text = "Attention: `softmax(scale * q k^T) v`. `q` is `{..., heads, queries, width}`, `k` is `{..., heads, keys, "
      .. "width}` and `v` is `{..., heads, keys, value width}`. The result is `{..., heads, queries, value width}`. "
      .. "The leading dimensions broadcast, and may be left out. For grouped-query attention, `k` and `v` may have "
      .. "fewer heads than `q`, if their number divides that of `q`. Each then serves a group of adjacent query "
      .. "heads. The default `scale` is 1 over the square root of `width`. `attn_mask` broadcasts to `{..., heads, "
      .. "queries, keys}`. It is either true where a query may see a key, or floats to add to the scores. With "
      .. "`is_causal`, the last query sees all keys and each earlier query sees one key fewer, so new tokens can "
      .. "attend to a cache. PyTorch aligns the first query instead. `attn_mask` and `is_causal` can be combined, and "
      .. "a query that sees no key gives zeros. Masked keys and values must still be finite. On the CPU, for widths "
      .. "up to 512, memory grows only linearly with the number of tokens. Only a second derivative or a mask's "
      .. "gradient stores all the scores.",
    empty = "With no keys, the result is zeros.",
    example = [[
local q, k, v = mt.zeros { 2, 4 }, mt.zeros { 2, 4 }, mt.tensor { { 2.0 }, { 4 } }
local y = mt.nn.scaled_dot_product_attention(q, k, v, { is_causal = true })
print(y[1][1], y[2][1]) --> 2.0 3.0]],
  },
  {
    name = "nn.rope",
    text = "Rotary position embedding of `{..., tokens, width}`. It rotates pair `i` of the token at position `p` by "
      .. "the angle `p / base^(2 i / width)`, where `i` and `p` count from 0. The first token's position is `offset`. "
      .. "A pair is one element from each half of a row, as in Llama, or two adjacent elements with `interleaved`. "
      .. "The angles are computed in float64, whatever the dtype.",
    example = [[
local y = mt.nn.rope(mt.tensor { { 1.0, 0 }, { 1, 0 } })
print(("%.4f %.4f"):format(y[2][1], y[2][2])) --> 0.5403 0.8415]],
  },
}
