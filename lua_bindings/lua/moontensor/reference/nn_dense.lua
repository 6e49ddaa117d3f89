return {
  title = "Networks: dense layers",
  {
    name = "nn.linear",
    text = "`x` times the transpose of `weight`, plus `bias`. `x` is `{..., inputs}`, `weight` is `{outputs, "
      .. "inputs}`, `bias` is `{outputs}`, and the result is `{..., outputs}`. `weight` may come from `nn.quantize`, "
      .. "and then counts as float32. The CPU uses float16, bfloat16 and quantized weights without making a converted "
      .. "copy, unless `x` is float64.",
    empty = "With no inputs, each row is the bias.",
    example = [[print(mt.nn.linear({ 1, 2 }, { { 1, 0 }, { 3, 4 } }, { 0.5, 0.5 })[2]) --> 11.5]],
  },
  {
    name = "nn.quantize",
    signature = "weight, *, bits: int = 8, group_size: int = 32",
    returns = "table",
    text = "Compresses a matrix to 8 or 4 bits for each element, for use as the weight of `nn.linear`. Each row is "
      .. "cut into groups of `group_size` elements, which share a two-byte scale. Multiples of 32 are fastest. An "
      .. "element's error is at most its group's largest magnitude divided by 127, or by 7 with 4 bits. That bound "
      .. "holds if the magnitude is 0, or between 1e-35 and 1e38. A group with an infinity or a NaN becomes all NaN. "
      .. "The result has the fields `shape`, `bits` and `bytes`, and the methods `:to(device)` and `:dequantize()`, "
      .. "which gives float32. No gradient flows to it.",
    example = [[
local packed = mt.nn.quantize(mt.ones({ 3, 64 }, "float32") * 7, { bits = 4 })
print(packed.bytes) --> 108
print(mt.nn.linear(mt.ones({ 64 }, "float32"), packed)[1]) --> 448.0]],
  },
}
