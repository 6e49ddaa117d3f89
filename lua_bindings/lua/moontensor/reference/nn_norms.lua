return {
  title = "Networks: norms",
  text = "The layer, group and batch norms give `(x - mean) / sqrt(variance + eps) * weight + bias`, and differ in "
    .. "which elements share a mean and a variance. Pass `nil` for a parameter that is left out.",
  {
    name = "nn.layer_norm",
    text = "Standardizes over the last dimensions of `x`, which must be `normalized_shape`. `weight` and `bias` have "
      .. "that shape.",
    example = [[print(mt.nn.layer_norm({ 1, 5 }, { 2 }, { 1, 3 }, { 0.5, 0.5 }, { eps = 0 })[2]) --> 3.5]],
  },
  {
    name = "nn.rms_norm",
    text = "`x / sqrt(mean(x^2) + eps) * weight`, over the same dimensions as `nn.layer_norm`. The default `eps` is "
      .. "float64's epsilon if `x` is float64, and otherwise float32's.",
    example = [[print(("%.1f"):format(mt.nn.rms_norm({ 1, 7 }, { 2 })[2])) --> 1.4]],
  },
  {
    name = "nn.group_norm",
    text = "Standardizes each item of `{batch, channels, ...}` in `num_groups` equal groups of channels. `weight` and "
      .. "`bias` have an element for each channel.",
    example = [[print(("%.2f"):format(mt.nn.group_norm({ { 1, 5, 20, 10 } }, 2)[1][4])) --> -1.00]],
  },
  {
    name = "nn.batch_norm",
    text = "Standardizes each channel of `{batch, channels, ...}`, using `running_mean` and `running_var`. With "
      .. "`training`, it uses the batch's own mean and variance instead, which needs more than one value in each "
      .. "channel. The running statistics may then be `nil`. If they are given, they are updated in place: they move "
      .. "toward the batch's mean and unbiased variance by the fraction `momentum`.",
    empty = "An empty batch leaves the running mean and variance as they were.",
    example = [[
local mean, var = mt.zeros { 1 }, mt.ones { 1 }
mt.nn.batch_norm({ { 1 }, { 5 } }, mean, var, { training = true, momentum = 0.5 })
print(mean[1]) --> 1.5]],
  },
  {
    name = "nn.normalize",
    text = "`x` divided by its `p`-norm along the axis, or by `eps` where the norm is smaller than that.",
    example = [[print(mt.nn.normalize({ 3, 4 })[2]) --> 0.8]],
  },
  {
    name = "nn.cosine_similarity",
    text = "The cosine of the angle between vectors along the axis, once `x1` and `x2` are broadcast. A length below "
      .. "`eps` counts as `eps`, so a vector of zeros gives 0.",
    example = [[print(mt.nn.cosine_similarity({ { 3, 4 }, { 0, 0 } }, { 1, 0 })[1]) --> 0.6]],
  },
}
