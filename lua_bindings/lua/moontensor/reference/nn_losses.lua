return {
  title = "Networks: losses",
  text = '`reduction` says whether a loss function returns the `"mean"` of the losses, their `"sum"`, or with '
    .. '`"none"` each loss separately. The mean for an empty input is NaN.',
  {
    name = "nn.mse_loss",
    text = "`(x - target)^2`. The two broadcast, so `{n, 1}` against `{n}` compares every pair.",
    example = [[print(mt.nn.mse_loss({ 1, 2 }, { 0, 4 }):item()) --> 2.5]],
  },
  {
    name = "nn.l1_loss",
    text = "`abs(x - target)`. The two broadcast.",
    example = [[print(mt.nn.l1_loss({ 1, 2 }, { 0, 4 }):item()) --> 1.5]],
  },
  {
    name = "nn.huber_loss",
    text = "A squared error for small differences, and a linear one for large. With `d = abs(x - target)`, it is `d^2 "
      .. "/ 2` up to `delta`, and `delta * (d - delta / 2)` beyond. `x` and `target` broadcast.",
    example = [[print(mt.nn.huber_loss({ 1, 2 }, { 0, 4 }, { reduction = "none" })[2]) --> 1.5]],
  },
  {
    name = "nn.binary_cross_entropy_with_logits",
    text = "`-weight * (pos_weight * target * log(p) + (1 - target) * log(1 - p))`, where `p` is `sigmoid(x)`. "
      .. "`target` holds probabilities in the shape of `x`, to which both weights broadcast.",
    example = [[print(("%.4f"):format(mt.nn.binary_cross_entropy_with_logits({ 0 }, { 1 }):item())) --> 0.6931]],
  },
  {
    name = "nn.cross_entropy",
    text = "The loss for classification: `-log_softmax(x)` at each label, with the classes along `axis`. `target` "
      .. "holds either labels, in the shape of `x` without that axis, or probabilities, in the shape of `x`. A label "
      .. "must be from 1 to the number of classes, or equal `ignore_index`. An ignored label has a loss of 0, and "
      .. "does not count in the mean. `weight` has a factor for each class. With labels, the mean then divides by the "
      .. "sum of the labels' factors. `label_smoothing` is the fraction of the target that is spread evenly over all "
      .. "classes.",
    example = [[
local scores = mt.log { { 0.25, 0.75 }, { 0.5, 0.5 } }
print(("%.4f"):format(mt.nn.cross_entropy(scores, { 2, 0 }, { ignore_index = 0 }):item())) --> 0.2877]],
  },
  {
    name = "nn.nll_loss",
    text = "`-x` at each label: `nn.cross_entropy` for an `x` that already holds log probabilities.",
    example = [[print(mt.nn.nll_loss({ { -1, -2 }, { -3, -4 } }, { 2, 1 }):item()) --> 2.5]],
  },
}
