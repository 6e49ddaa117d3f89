return {
  title = "Networks: convolution",
  text = "The shapes are PyTorch's, and the batch dimension of `x` may be left out. An option such as `stride` is one "
    .. "number, or one for each spatial axis. As in other neural network libraries, the kernel is not flipped.",
  {
    name = "nn.conv1d",
    text = "As `nn.conv2d`, along one axis: `x` is `{batch, inputs, length}` and `weight` is "
      .. "`{outputs, inputs / groups, kernel}`.",
    example = [[print(mt.nn.conv1d({ { 1, 2, 4, 8 } }, { { { -1, 1 } } })[{ 1, 3 }]) --> 4.0]],
  },
  {
    name = "nn.conv2d",
    text = "The 2-D convolution of `x` with `weight`, plus `bias`. `x` is `{batch, inputs, height, width}`, `weight` "
      .. "is `{outputs, inputs / groups, kernel height, kernel width}`, and `bias` is `{outputs}`. The kernel moves "
      .. "in steps of `stride`, and its elements are `dilation` apart. `padding` is the number of zeros added on each "
      .. 'side of `x`, or `"valid"` for none. With a stride of 1, `"same"` keeps the size, and puts any odd zero at '
      .. "the end. Each of the `groups` of outputs sees only its own share of the inputs, so `groups = inputs` is a "
      .. "depthwise convolution. On the CPU, large float32 layers with a 3 by 3 kernel use Winograd's method. Its "
      .. "rounding errors are as small as a direct sum's, but are relative to the window's largest element, even if "
      .. "that element's weight is 0.",
    empty = "The batch and the channels may be 0, and with no inputs the result is the bias. The kernel must fit in "
      .. "`x` with its padding.",
    example = [[
local y = mt.nn.conv2d(mt.ones { 8, 3, 32, 32 }, mt.ones { 16, 3, 3, 3 }, { stride = 2, padding = 1 })
print(table.concat(y.shape, " ")) --> 8 16 16 16
print(y[{ 1, 1, 1, 1 }], y[{ 1, 1, 2, 2 }]) --> 12.0	27.0]],
  },
  {
    name = "nn.conv_transpose1d",
    text = "As `nn.conv_transpose2d`, along one axis.",
    example = [[print(mt.nn.conv_transpose1d({ { 1, 2 } }, { { { 1, 10 } } }, { stride = 2 })[{ 1, 4 }]) --> 20.0]],
  },
  {
    name = "nn.conv_transpose2d",
    text = "The transposed convolution, which is the adjoint of `nn.conv2d` and enlarges by `stride`. Each element of "
      .. "`x` adds a scaled copy of the kernel to the result. `weight` is `{inputs, outputs / groups, kernel height, "
      .. "kernel width}`. `padding` is removed from each side of the result. `output_padding` is added back at the "
      .. "end, and must be less than the stride or the dilation.",
    empty = "The batch and the channels may be 0.",
    example = [[
local y = mt.nn.conv_transpose2d(mt.ones { 8, 4, 7, 7 }, mt.ones { 4, 2, 4, 4 }, { stride = 2, padding = 1 })
print(table.concat(y.shape, " ")) --> 8 2 14 14]],
  },
}
