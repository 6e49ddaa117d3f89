return {
  title = "Networks: pooling and resizing",
  text = "A pooling function takes `{batch, channels, height, width}` or `{batch, channels, length}`, and the batch "
    .. "dimension may be left out. A size such as `kernel_size` is one number, or one for each spatial axis. Only the "
    .. "batch and the channels may be 0.",
  {
    name = "nn.max_pool1d",
    text = "As `nn.max_pool2d`, along one axis.",
    example = [[print(mt.nn.max_pool1d({ { 1.5, 4.5, 2.5, 0.5 } }, 2)[{ 1, 2 }]) --> 2.5]],
  },
  {
    name = "nn.max_pool2d",
    text = "The largest element of each window, or NaN if the window has a NaN. The windows are `stride` apart, which "
      .. "by default is `kernel_size`. `padding` may be at most half of `kernel_size`, and is never chosen as the "
      .. "maximum. With `ceil_mode`, a last window that extends past the edge is kept, if it starts before `x` ends. "
      .. "At a tie, the first element gets the gradient.",
    example = [[print(mt.nn.max_pool2d({ { { 1.5, 2.5 }, { 4.5, 3.5 } } }, 2):item()) --> 4.5]],
  },
  {
    name = "nn.avg_pool1d",
    text = "As `nn.avg_pool2d`, along one axis.",
    example = [[print(mt.nn.avg_pool1d({ { 1, 4, 2, 0 } }, 2)[{ 1, 1 }]) --> 2.5]],
  },
  {
    name = "nn.avg_pool2d",
    text = "The mean of each window, with the windows of `nn.max_pool2d`. The padding counts as zeros, but what "
      .. "`ceil_mode` adds beyond it does not count.",
    example = [[print(mt.nn.avg_pool2d({ { { 1, 2 }, { 4, 3 } } }, 2):item()) --> 2.5]],
  },
  {
    name = "nn.adaptive_avg_pool2d",
    text = "Average pooling, with windows that are chosen to give `output_size`. Each axis is divided into equal "
      .. "intervals, and a window covers every element that its interval touches. A size of 1 gives the mean of each "
      .. "channel.",
    example = [[print(table.concat(mt.nn.adaptive_avg_pool2d(mt.ones { 8, 16, 7, 9 }, 1).shape, " ")) --> 8 16 1 1]],
  },
  {
    name = "nn.interpolate",
    text = "Resizes the spatial dimensions of `x`, which are those after `{batch, channels}`. Give either the new "
      .. '`size`, or a `scale_factor`, for which the size is rounded down. The mode `"nearest"` works on one to three '
      .. 'spatial dimensions and keeps the dtype. `"linear"` needs one, and `"bilinear"` and `"bicubic"` need two. '
      .. "With `align_corners`, the centres of the first and last elements stay in place. Without it, their outer "
      .. 'edges do. There is no antialiasing, and `"bicubic"` may overshoot.',
    example = [[
local y = mt.nn.interpolate({ { { 0, 1 } } }, { size = 5, mode = "linear", align_corners = true })
print(y[{ 1, 1, 2 }]) --> 0.25]],
  },
}
