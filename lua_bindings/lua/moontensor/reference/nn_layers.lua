local PLACE = "dtype: dtype = float32, device: device?"
local CONVOLUTION = "in_channels: int, out_channels: int, kernel_size: ints, stride: ints = 1, padding: any = 0, "
  .. "dilation: ints = 1, groups: int = 1, bias: bool = true, *, "
  .. PLACE
local BATCH_NORM = "num_features: int, eps: real = 1e-5, momentum: real = 0.1, affine: bool = true, "
  .. "track_running_stats: bool = true, *, "
  .. PLACE
local RECURRENT = "input_size: int, hidden_size: int, num_layers: int = 1, bias: bool = true, *, "
  .. "batch_first: bool = true, dropout: real = 0, bidirectional: bool = false, "
  .. PLACE

return {
  title = "Networks: layers",
  text = "These layers are modules with the same arguments, fields, state names and initialization as PyTorch's. An "
    .. "error in a layer names it, and gives its position in the network.",
  {
    name = "nn.Linear",
    signature = "in_features: int, out_features: int, bias: bool = true, *, " .. PLACE,
    returns = "Module",
    text = "`nn.linear`, from `{..., in_features}` to `{..., out_features}`.",
    example = [[print(mt.nn.Linear(3, 2)(mt.ones({ 5, 3 }, "float32")).shape[2]) --> 2]],
  },
  {
    name = "nn.Embedding",
    signature = "num_embeddings: int, embedding_dim: int, padding_idx: int?, *, " .. PLACE,
    returns = "Module",
    text = "`nn.embedding`, of indices from 1. The row `padding_idx` starts as zeros, and its gradient is 0.",
    example = [[print(mt.nn.Embedding(10, 4)({ 1, 10, 3 }).size) --> 12]],
  },
  {
    name = "nn.Dropout",
    signature = "p: real = 0.5, *, " .. PLACE,
    returns = "Module",
    text = "Applies `nn.dropout` in training mode, and does nothing after `eval()`.",
    example = [[print(mt.nn.Dropout(0.9):eval()(mt.tensor { 2.5 })[1]) --> 2.5]],
  },
  {
    name = "nn.Conv1d",
    signature = CONVOLUTION,
    returns = "Module",
    text = "`nn.conv1d`, on `{batch, in_channels, length}`.",
    example = [[print(mt.nn.Conv1d(2, 4, 3)(mt.ones({ 1, 2, 10 }, "float32")).shape[3]) --> 8]],
  },
  {
    name = "nn.Conv2d",
    signature = CONVOLUTION,
    returns = "Module",
    text = "`nn.conv2d`, on `{batch, in_channels, height, width}`.",
    example = [[
local y = mt.nn.Conv2d(1, 4, 3, { stride = 2, padding = 1 })(mt.ones({ 5, 1, 8, 6 }, "float32"))
print(table.concat(y.shape, " ")) --> 5 4 4 3]],
  },
  {
    name = "nn.ConvTranspose2d",
    signature = "in_channels: int, out_channels: int, kernel_size: ints, stride: ints = 1, padding: ints = 0, "
      .. "output_padding: ints = 0, groups: int = 1, bias: bool = true, dilation: ints = 1, *, "
      .. PLACE,
    returns = "Module",
    text = "`nn.conv_transpose2d`, on `{batch, in_channels, height, width}`.",
    example = [[print(mt.nn.ConvTranspose2d(2, 1, 2, { stride = 2 })(mt.ones({ 1, 2, 3, 3 }, "float32")).size) --> 36]],
  },
  {
    name = "nn.LayerNorm",
    signature = "normalized_shape: ints, eps: real = 1e-5, elementwise_affine: bool = true, bias: bool = true, *, "
      .. PLACE,
    returns = "Module",
    text = "`nn.layer_norm`, over the last dimensions.",
    example = [[print(("%.3f"):format(mt.nn.LayerNorm(2)(mt.tensor { 10.0, 30 })[2]:item())) --> 1.000]],
  },
  {
    name = "nn.RMSNorm",
    signature = "normalized_shape: ints, eps: real?, elementwise_affine: bool = true, *, " .. PLACE,
    returns = "Module",
    text = "`nn.rms_norm`, over the last dimensions.",
    example = [[print(("%.3f"):format(mt.nn.RMSNorm(2)(mt.tensor { 1.0, 7 })[2]:item())) --> 1.400]],
  },
  {
    name = "nn.GroupNorm",
    signature = "num_groups: int, num_channels: int, eps: real = 1e-5, affine: bool = true, *, " .. PLACE,
    returns = "Module",
    text = "`nn.group_norm`, on `{batch, num_channels, ...}`.",
    example = [[print(mt.nn.GroupNorm(2, 6)(mt.randn({ 1, 6, 5 }, "float32")).size) --> 30]],
  },
  {
    name = "nn.BatchNorm1d",
    signature = BATCH_NORM,
    returns = "Module",
    text = "`nn.batch_norm`, on `{batch, num_features}` or `{batch, num_features, length}`. In training mode it uses "
      .. "the batch's statistics, and updates its running statistics. After `eval()` it uses the running statistics.",
    example = [[
local norm = mt.nn.BatchNorm1d(1, { momentum = 0.5 })
norm(mt.tensor({ { 1 }, { 5 } }, "float32"))
print(norm.running_mean[1]) --> 1.5]],
  },
  {
    name = "nn.BatchNorm2d",
    signature = BATCH_NORM,
    returns = "Module",
    text = "The same as `nn.BatchNorm1d`, on `{batch, num_features, height, width}`.",
    example = [[print(mt.nn.BatchNorm2d(3)(mt.randn({ 2, 3, 4, 4 }, "float32")).size) --> 96]],
  },
  {
    name = "nn.MultiheadAttention",
    signature = "embed_dim: int, num_heads: int, dropout: real = 0, bias: bool = true, *, kdim: int?, vdim: int?, "
      .. "batch_first: bool = true, "
      .. PLACE,
    returns = "Module",
    text = "Attention with its input and output projections, on `{batch, tokens, embed_dim}` or on one sequence. "
      .. "`layer(query, key, value, {is_causal, attn_mask, key_padding_mask})` returns only the output, without the "
      .. "attention weights. `attn_mask` holds floats to add to the scores, and is `{queries, keys}` or `{batch * "
      .. "num_heads, queries, keys}`. A bool `attn_mask` is an error. `key_padding_mask` is `{batch, keys}`, and is "
      .. "either true for each key to ignore, or floats to add. With `dropout`, training holds all the scores in "
      .. "memory.",
    example = [[
local x = mt.randn({ 2, 5, 8 }, "float32")
print(table.concat(mt.nn.MultiheadAttention(8, 2)(x, x, x, { is_causal = true }).shape, " ")) --> 2 5 8]],
  },
  {
    name = "nn.LSTM",
    signature = RECURRENT,
    returns = "Module",
    text = "Long short-term memory, on `{batch, tokens, input_size}` or on one sequence. `layer(x, {h, c})` returns "
      .. "`y, {h, c}`. `h` and `c` are each `{num_layers * directions, batch, hidden_size}`, and start as zeros if "
      .. "you leave them out. `dropout` is applied between the layers.",
    empty = "With no tokens, the state comes back as it was.",
    example = [[
local y, state = mt.nn.LSTM(3, 4)(mt.randn({ 2, 5, 3 }, "float32"))
print(table.concat(y.shape, " "), table.concat(state[2].shape, " ")) --> 2 5 4  1 2 4]],
  },
  {
    name = "nn.GRU",
    signature = RECURRENT,
    returns = "Module",
    text = "A gated recurrent unit, used like `nn.LSTM`. Its state is one tensor: `layer(x, h)` returns `y, h`.",
    empty = "With no tokens, the state comes back as it was.",
    example = [[
local y, h = mt.nn.GRU(3, 4, { bidirectional = true })(mt.randn({ 5, 3 }, "float32"))
print(table.concat(y.shape, " "), table.concat(h.shape, " ")) --> 5 8  2 4]],
  },
}
