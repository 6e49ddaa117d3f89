local mt = require "moontensor"
local testing = require "moontensor.testing"
local fails = require("spec.support.errors").fails

local nn = mt.nn

local function randn(shape) return mt.randn(shape, "float64") end
local function close(expected, actual) testing.tensor_close(expected, actual, { rtol = 1e-12, atol = 1e-12 }) end

-- In float64, and with no weight left at 0 or 1, where a mistake could hide.
local function scrambled(layer)
  for _, parameter in ipairs(layer:astype("float64"):parameters()) do
    parameter:detach():add_(0.3 * randn(parameter.shape))
  end
  return layer
end

local function shapes(layer)
  local list = {}
  for name, x in pairs(layer:state_dict()) do
    list[#list + 1] = name .. "=" .. table.concat(x.shape, "x")
  end
  table.sort(list)
  return table.concat(list, " ")
end

describe("a layer", function()
  before_each(function() mt.seed(1) end)

  it("has PyTorch's state", function()
    for layer, expected in pairs {
      [nn.Linear(2, 3, false)] = "weight=3x2",
      [nn.Embedding(5, 2)] = "weight=5x2",
      [nn.Conv1d(4, 6, 3, { groups = 2 })] = "bias=6 weight=6x2x3",
      [nn.Conv2d(1, 2, { 3, 4 })] = "bias=2 weight=2x1x3x4",
      [nn.ConvTranspose2d(4, 6, 3, { groups = 2 })] = "bias=6 weight=4x3x3x3",
      [nn.LayerNorm { 2, 3 }] = "bias=2x3 weight=2x3",
      [nn.LayerNorm(2, { bias = false })] = "weight=2",
      [nn.RMSNorm(2, { elementwise_affine = false })] = "",
      [nn.GroupNorm(2, 4)] = "bias=4 weight=4",
      [nn.BatchNorm2d(3, { affine = false })] = "num_batches_tracked= running_mean=3 running_var=3",
      [nn.MultiheadAttention(4, 2)] = "in_proj_bias=12 in_proj_weight=12x4 out_proj.bias=4 out_proj.weight=4x4",
      [nn.MultiheadAttention(4, 2, { kdim = 3, bias = false })] = "k_proj_weight=4x3 out_proj.weight=4x4 "
        .. "q_proj_weight=4x4 v_proj_weight=4x4",
      [nn.LSTM(3, 2)] = "bias_hh_l0=8 bias_ih_l0=8 weight_hh_l0=8x2 weight_ih_l0=8x3",
      [nn.GRU(3, 2, 2, false)] = "weight_hh_l0=6x2 weight_hh_l1=6x2 weight_ih_l0=6x3 weight_ih_l1=6x2",
    } do
      assert.equal(expected, shapes(layer))
    end
  end)

  it("starts from PyTorch's distributions, in its dtype", function()
    local attention = nn.MultiheadAttention(48, 4)
    for x, bound in pairs {
      [nn.Linear(4, 4000).bias] = 1 / 2,
      [nn.Linear(100, 50, { dtype = "bfloat16" }).weight] = 1 / 10,
      [nn.Conv2d(8, 200, 3, { groups = 2 }).weight] = 1 / 6,
      [nn.ConvTranspose2d(100, 16, 2).weight] = 1 / 8,
      [nn.GRU(100, 16).weight_ih_l0] = 1 / 4,
      [attention.in_proj_weight] = math.sqrt(6 / (4 * 48)),
    } do
      local values = x:detach():astype "float64" / bound
      assert.near(-1, values:min():item(), 0.02)
      assert.near(1, values:max():item(), 0.02)
      assert.near(1 / 3, values:square():mean():item(), 0.03)
    end
    assert.near(1, nn.Embedding(100, 50).weight:std():item(), 0.05)
    assert.is_false(attention.in_proj_bias:any() or attention.out_proj.bias:any())
    assert.same(
      { "float32", "float16" },
      { attention.in_proj_bias.dtype, nn.LayerNorm(2, { dtype = "float16" }).bias.dtype }
    )
  end)

  it("gives its settings and its tensors to its function", function()
    local x = randn { 2, 4, 5, 6 }
    local window = { stride = { 2, 1 }, padding = { 1, 2 }, dilation = { 1, 2 }, groups = 2 }
    local layer = scrambled(nn.Conv2d(4, 2, 2, window))
    close(nn.conv2d(x, layer.weight, layer.bias, window), layer(x))
    window.output_padding = { 1, 0 }
    layer = scrambled(nn.ConvTranspose2d(4, 2, 2, window))
    close(nn.conv_transpose2d(x, layer.weight, layer.bias, window), layer(x))
    layer = scrambled(nn.Conv1d(5, 2, 4, { padding = "same" }))
    close(nn.conv1d(x[1], layer.weight, layer.bias, { padding = "same" }), layer(x[1]))
    layer = scrambled(nn.LayerNorm({ 5, 6 }, 0.5))
    close(nn.layer_norm(x, { 5, 6 }, layer.weight, layer.bias, { eps = 0.5 }), layer(x))
    layer = scrambled(nn.RMSNorm(6, 0.5))
    close(nn.rms_norm(x, { 6 }, layer.weight, { eps = 0.5 }), layer(x))
    layer = scrambled(nn.GroupNorm(2, 4, 0.5))
    close(nn.group_norm(x, 2, layer.weight, layer.bias, { eps = 0.5 }), layer(x))
  end)

  it("takes an empty batch, and infers shapes from a placeholder", function()
    local function attend(layer)
      return function(x) return layer(x, x, x, { key_padding_mask = x[{ "...", 1 }]:less(0) }) end
    end
    for _, layer in ipairs {
      nn.Linear(4, 4),
      nn.Conv1d(3, 3, 1),
      nn.LSTM(4, 4),
      nn.GRU(4, 4),
      attend(nn.MultiheadAttention(4, 2)),
    } do
      assert.has_shape({ 0, 3, 4 }, (layer(mt.zeros({ 0, 3, 4 }, "float32"))))
      local program = mt.program(function(x) return (layer(x)) end, mt.placeholder({ "batch", 3, 4 }, "float32"))
      assert.same({ "batch", 3, 4 }, program.outputs[1].shape)
      local x = mt.randn({ 2, 3, 4 }, "float32")
      assert.tensor_equal(layer(x), program(x))
    end
  end)

  it("refuses wrong settings", function()
    fails(function() nn.Linear(2) end, "nn.Linear: out_features must be a whole number, not nil")
    fails(function() nn.Linear(-1, 2) end, "in_features must be 0 or more")
    fails(function() nn.Linear(1, 2, { biass = true }) end, 'did you mean "bias"')
    fails(function() nn.Linear(1, 2, true, "float32") end, "at most 3 arguments")
    fails(function() nn.Linear(1, 2, { dtype = "int32" }) end, "dtype must be")
    fails(function() nn.Conv2d(3, 4, 1, { groups = 2 }) end, "in_channels is 3, which groups, 2, does not divide")
    fails(function() nn.Conv2d(1, 1, { 3 }) end, "kernel_size must have length 2")
    fails(function() nn.Dropout(1.5) end, "p must be a number from 0 to 1")
    fails(function() nn.Embedding(3, 2, 4) end, "padding_idx")
    fails(function() nn.MultiheadAttention(5, 2) end, "num_heads")
    fails(function() nn.LSTM(1, 1, { batch_first = false }) end, "batch_first must be true")
  end)

  it("is named in the error for an input that does not fit", function()
    local x, attention = mt.zeros { 2, 3, 4 }, nn.MultiheadAttention(4, 2)
    fails(function() nn.Conv1d(2, 2, 1)(x) end, "Conv1d(2, 2, 1): ")
    fails(function() nn.Embedding(3, 2) { 4 } end, "Embedding(3, 2): ")
    fails(function() nn.BatchNorm2d(3)(x) end, "BatchNorm2d(3): ", "{2, 3, 4}")
    fails(function() nn.BatchNorm1d(2, { affine = false, track_running_stats = false })(x) end, "BatchNorm1d(2, ")
    fails(function() nn.GroupNorm(1, 2, { affine = false })(x) end, "GroupNorm(1, 2, ", "{2, 3, 4}")
    fails(function() nn.GRU(3, 2)(x) end, "GRU(3, 2): ", "{batch, tokens, 3}")
    fails(function() nn.LSTM(4, 2)(x, { x, x }) end, "LSTM(4, 2): h: ", "{1, 2, 2}")
    fails(function() attention(x, x.mT, x) end, "MultiheadAttention(4, 2): key: ")
    fails(function() attention(x, x[{ { 1, 1 } }], x) end, "MultiheadAttention(4, 2): key: ")
    fails(function() attention(x, x, x, { attn_mask = mt.ones({ 3, 3 }, "bool") }) end, "attn_mask", "bool")
    fails(function() attention(x, x, x, { attn_mask = mt.ones { 2, 3, 3 } }) end, "attn_mask", "{4, 3, 3}")
    fails(
      function() attention(x, x, x, { key_padding_mask = mt.ones({ 3 }, "bool") }) end,
      "key_padding_mask",
      "{2, 3}"
    )
  end)
end)

describe("Embedding", function()
  it("keeps the padding's row at zero", function()
    local layer = nn.Embedding(3, 1, { padding_idx = 2 })
    layer({ 1, 2, 1 }):sum():backward()
    assert.same({ 0, { { 2 }, { 0 }, { 0 } } }, { layer.weight:detach()[2][1], layer.weight.grad:totable() })
  end)
end)

describe("BatchNorm1d", function()
  local x = mt.tensor({ { 1 }, { 5 } }, "float64")

  it("updates its statistics in training and uses them after eval, in one compiled function", function()
    local layer = nn.BatchNorm1d(1, { eps = 0, momentum = 0.5, dtype = "float64" })
    local run = mt.compile(function() return layer(x):detach() end)
    for _ = 1, 2 do
      close({ { -1 }, { 1 } }, run())
    end
    layer:eval()
    close((x - 0.75 * 3) / math.sqrt(0.25 + 0.75 * 8), run())
    assert.equal(2, layer.num_batches_tracked:item())
  end)

  it(
    "uses the batch's statistics after eval if it keeps none",
    function() close({ { -1 }, { 1 } }, nn.BatchNorm1d(1, { eps = 0, track_running_stats = false }):eval()(x)) end
  )
end)

describe("MultiheadAttention", function()
  -- One sequence, a head at a time. `mask_of(head)` is added to the scores.
  local function by_heads(layer, q, k, v, mask_of)
    local weights, biases = layer.in_proj_weight:reshape { 3, 2, 2, 4 }, layer.in_proj_bias:reshape { 3, 2, 2 }
    local heads = {}
    for head = 1, 2 do
      local function project(i, x) return x:matmul(weights[i][head].T) + biases[i][head] end
      local scores = project(1, q):matmul(project(2, k).T) / math.sqrt(2) + mask_of(head)
      heads[head] = scores:softmax():matmul(project(3, v))
    end
    return mt.concat(heads, 2):matmul(layer.out_proj.weight.T) + layer.out_proj.bias
  end

  it("attends in each head, under both masks", function()
    local layer, q, k, v =
      scrambled(nn.MultiheadAttention(4, 2)), randn { 2, 3, 4 }, randn { 2, 2, 4 }, randn { 2, 2, 4 }
    local mask, padding = randn { 4, 3, 2 }, mt.tensor { { false, false }, { true, false } }
    local y = layer(q, k, v, { attn_mask = mask, key_padding_mask = padding })
    close(by_heads(layer, q[1], k[1], v[1], function(head) return mask[head] end), y[1])
    close(by_heads(layer, q[2], k[2], v[2], function() return { -math.huge, 0 } end), y[2])
  end)

  it("attends causally within one sequence", function()
    local layer, x = scrambled(nn.MultiheadAttention(4, 2)), randn { 2, 4 }
    local function future() return { { 0, -math.huge }, { 0, 0 } } end
    close(by_heads(layer, x, x, x, future), layer(x, x, x, { is_causal = true }))
  end)

  it("drops attention's weights in training alone", function()
    local layer, x = nn.MultiheadAttention(1, 1, { dropout = 0.5, bias = false }), mt.ones { 200, 2, 1 }
    layer:load_state_dict { in_proj_weight = mt.ones { 3, 1 }, ["out_proj.weight"] = mt.ones { 1, 1 } }
    -- Each of the two weights of 1/2 becomes 0 or 1.
    close({ 0, 1, 2 }, mt.unique_values(layer(x, x, x):detach()))
    close(x, layer:eval()(x, x, x))
  end)

  it("weighs the keys alike with a dropout that is too small to drop any", function()
    local layer = scrambled(nn.MultiheadAttention(4, 2, { dropout = 1e-20 }))
    local padding = { { true, false, false }, { true, true, true } }
    for _, queries in ipairs { 2, 5 } do
      local x, memory = randn { 2, queries, 4 }, randn { 2, 3, 4 }
      for _, options in ipairs { {}, { is_causal = true }, { is_causal = true, key_padding_mask = padding } } do
        local fused, spelled = layer:eval()(x, memory, memory, options), layer:train()(x, memory, memory, options)
        close(fused, spelled)
        close(mt.grad(fused:sum(), layer.in_proj_weight), mt.grad(spelled:sum(), layer.in_proj_weight))
      end
    end
  end)
end)

describe("a recurrent layer", function()
  local function sigmoid(x) return 1 / (1 + math.exp(-x)) end
  local function tanh(x) return 2 * sigmoid(2 * x) - 1 end

  -- For one input and one hidden unit: what each gate gets from `x` and from `h`.
  local function shares(layer, x, h)
    local w = layer:state_dict()
    return (w.weight_ih_l0:flatten() * x + w.bias_ih_l0):totable(),
      (w.weight_hh_l0:flatten() * h + w.bias_hh_l0):totable()
  end

  local inputs = { 0.5, -1, 2 }
  local sequence = mt.tensor(inputs):reshape { 3, 1 }

  it("LSTM follows its equations", function()
    local layer, h, c = scrambled(nn.LSTM(1, 1)), 0.25, -0.5
    local y, state = layer(sequence, { mt.tensor { { h } }, mt.tensor { { c } } })
    for t, x in ipairs(inputs) do
      local a, b = shares(layer, x, h)
      c = sigmoid(a[2] + b[2]) * c + sigmoid(a[1] + b[1]) * tanh(a[3] + b[3])
      h = sigmoid(a[4] + b[4]) * tanh(c)
      close({ h }, y[t])
    end
    close({ { h }, { c } }, mt.concat(state))
  end)

  it("GRU follows its equations", function()
    local layer, h = scrambled(nn.GRU(1, 1)), 0
    local y, state = layer(sequence)
    for t, x in ipairs(inputs) do
      local a, b = shares(layer, x, h)
      local z = sigmoid(a[2] + b[2])
      h = (1 - z) * tanh(a[3] + sigmoid(a[1] + b[1]) * b[3]) + z * h
      close({ h }, y[t])
    end
    close({ { h } }, state)
  end)

  it("is single layers in each direction, stacked", function()
    local layer, x, first = scrambled(nn.GRU(4, 2, 2, { bidirectional = true })), randn { 2, 3, 4 }, randn { 4, 2, 2 }
    local y, last = layer(x, first)
    local function pass(number, suffix, input)
      local single, state = nn.GRU(4, 2, { dtype = "float64" }), {}
      for name in pairs(single:state_dict()) do
        state[name] = layer[name:gsub("_l0", suffix)]
      end
      single:load_state_dict(state)
      local output, h = single(input, first[{ { number, number } }])
      close(h[1], last[number])
      return output
    end
    local time = { axis = 2 }
    x = mt.concat({ pass(1, "_l0", x), pass(2, "_l0_reverse", x:flip(time)):flip(time) }, 3)
    close(mt.concat({ pass(3, "_l1", x), pass(4, "_l1_reverse", x:flip(time)):flip(time) }, 3), y)
  end)

  it("drops between layers in training alone", function()
    local layer = scrambled(nn.GRU(1, 2, 2, { dropout = 1 }))
    close(layer(sequence), (layer(-sequence)))
    assert.is_false(mt.allclose(layer:eval()(sequence), (layer(-sequence))))
  end)

  it("drops nothing of the first layer's input", function()
    local layer = scrambled(nn.GRU(1, 2, 2, { dropout = 1 }))
    local _, in_training = layer(sequence)
    local _, in_evaluation = layer:eval()(sequence)
    close(in_evaluation[1], in_training[1])
  end)

  it("gives the state back when there are no tokens", function()
    local h = randn { 1, 2, 3 }
    local y, last = nn.GRU(4, 3)(mt.zeros { 2, 0, 4 }, h)
    assert.has_shape({ 2, 0, 3 }, y)
    assert.tensor_equal(h, last)
  end)
end)
