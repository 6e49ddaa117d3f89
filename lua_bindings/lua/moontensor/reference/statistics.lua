return {
  title = "Statistics",
  {
    name = "nansum",
    text = "Like `sum`, with NaN counted as 0.",
    empty = "The sum of nothing is 0.",
    example = [[print(mt.nansum({ 1, 0 / 0, 3 }):item()) --> 4.0]],
  },
  {
    name = "nanmean",
    text = "The mean of the elements that are not NaN.",
    empty = "With no such element it is NaN.",
    example = [[print(mt.nanmean({ 1, 0 / 0, 3 }):item()) --> 2.0]],
  },
  {
    name = "logsumexp",
    text = "The logarithm of the sum of exponentials along the axes, without intermediate overflow. If the greatest "
      .. "elements are infinite, for example if all are minus infinity, they share the gradient equally.",
    empty = "With no elements it is minus infinity.",
    example = [[print(mt.logsumexp({ 1000, -math.huge }):item()) --> 1000.0]],
  },
  {
    name = "softmax",
    text = "The exponentials along an axis, scaled to sum to 1, without intermediate overflow.",
    example = [[print(table.concat(mt.softmax({ 1000, 1000 }):totable(), " ")) --> 0.5 0.5]],
  },
  {
    name = "log_softmax",
    text = "The logarithm of `softmax`. It stays finite even where `softmax` underflows to 0.",
    example = [[print(table.concat(mt.log_softmax({ 0, -1000 }):totable(), " ")) --> 0.0 -1000.0]],
  },
  {
    name = "median",
    text = "The middle element along the axes, or the mean of the middle two. Any NaN gives NaN.",
    empty = "The median of nothing is NaN.",
    example = [[print(mt.median({ 7, 1, 2, 3 }):item()) --> 2.5]],
  },
  {
    name = "quantile",
    text = "The value at the fraction `q`, from 0 to 1, of the way through the sorted elements along the axes. By "
      .. "default it interpolates linearly between the two neighbouring elements. Other values of `method` take the "
      .. 'lower neighbour, the higher one, the nearest one, or their midpoint. If both are equally near, "nearest" '
      .. "takes the one with an odd index. The dimensions of `q` come first in the result. Any NaN gives NaN.",
    empty = "A quantile of nothing is NaN.",
    example = [[print(table.concat(mt.quantile({ 10, 30, 20 }, { 0.25, 1 }):totable(), " ")) --> 15.0 30.0]],
  },
  {
    name = "cov",
    text = "The covariance matrix of variables that are the rows of `x`, or its columns if `rowvar` is false, in "
      .. "float64 or complex128. One variable, such as a vector, gives its variance as a 0-D tensor.",
    empty = "With no more observations than `correction`, it is NaN.",
    example = [[print(table.concat(mt.cov({ { 1, 2, 3 }, { 6, 4, 2 } })[1]:totable(), " ")) --> 1.0 -2.0]],
  },
  {
    name = "interp",
    text = "Linear interpolation at each `x`, between the points with coordinates `xp` and values `fp`. Beyond the "
      .. "ends, the result is the first or last value. It is float64, or complex128 if `fp` is complex. It is an "
      .. "error if `xp` decreases anywhere, or holds NaN.",
    empty = "There must be at least one point.",
    example = [[print(table.concat(mt.interp({ 1.5, 9 }, { 1, 2 }, { 10, 20 }):totable(), " ")) --> 15.0 20.0]],
  },
  {
    name = "histogram",
    text = "How many elements fall in each bin, and the edges of the bins. `bins` is a vector of edges, or a number "
      .. "of equal bins over `range`. The default range is from the least element to the greatest. Each bin includes "
      .. "its lower edge, and the last bin also includes its upper edge. NaNs and elements outside the bins are left "
      .. "out. Integers are counted exactly even beyond 2^53, although the float64 edges of equal bins are rounded "
      .. "there.",
    empty = "The range of no elements is {0, 1}.",
    returns = "Tensor counts, Tensor edges",
    example = [[
local counts, edges = mt.histogram({ 0, 1, 3, 4, 4 }, 2)
print(table.concat(counts:totable(), " ")) --> 2 3
print(table.concat(edges:totable(), " ")) --> 0.0 2.0 4.0]],
  },
  {
    name = "nanvar",
    text = "The variance of the elements that are not NaN, with `correction` as for `var`.",
    empty = "With no such element it is NaN.",
    example = [[print(mt.nanvar({ 1, 0 / 0, 5 }):item()) --> 4.0]],
  },
  {
    name = "nanstd",
    text = "The square root of `nanvar`.",
    empty = "With no such element it is NaN.",
    example = [[print(mt.nanstd({ 1, 0 / 0, 5 }):item()) --> 2.0]],
  },
  {
    name = "nanmedian",
    text = "The median of the elements that are not NaN.",
    empty = "With no such element it is NaN.",
    example = [[print(mt.nanmedian({ 1, 0 / 0, 5 }):item()) --> 3.0]],
  },
  {
    name = "nanquantile",
    text = "The `quantile` of the elements that are not NaN.",
    empty = "With no such element it is NaN.",
    example = [[print(mt.nanquantile({ 1, 0 / 0, 5 }, 0.25):item()) --> 2.0]],
  },
  {
    name = "percentile",
    text = "`quantile`, with `q` from 0 to 100.",
    empty = "A percentile of nothing is NaN.",
    example = [[print(mt.percentile({ 1, 3, 5 }, 25):item()) --> 2.0]],
  },
  {
    name = "average",
    returns = "Tensor mean, Tensor? weight",
    text = "The mean, weighted by `weights`, which have the shape of `x` or of the axes in `axis`. Weights that "
      .. "sum to 0 give NaN or an infinity. With `returned`, a second result has the sum of the weights.",
    empty = "The average of nothing is NaN.",
    example = [[print(mt.average({ 1, 5 }, { weights = { 3, 1 } }):item()) --> 2.0]],
  },
  {
    name = "corrcoef",
    text = "The matrix of Pearson's correlations between the variables of `x`, followed by those of `y`, in float64 "
      .. "or complex128. As for `cov`, each row is a variable unless `rowvar` is false, and one variable gives a 0-D "
      .. "tensor. The correlations of a constant variable are NaN.",
    example = [[print(("%.4f"):format(mt.corrcoef({ 1, 2, 3 }, { y = { 1, 3, 2 } }):get(1, 2))) --> 0.5000]],
  },
  {
    name = "histogram2d",
    returns = "Tensor counts, Tensor x_edges, Tensor y_edges",
    text = "Counts pairs from two vectors in a grid of bins. The counts are int64, with a row for each bin of `x`. "
      .. "`bins` is a count, two counts, a vector of edges for both axes, or two such vectors of the same length. "
      .. "`range` has a pair of ends for each axis. The bins are as for `histogram`. With `weights`, which has one "
      .. "for each pair, it sums the weights instead. With `density`, it divides by the total and by the area of each "
      .. "bin. Either option gives float64, through which no gradient flows.",
    example = [[
      local counts = mt.histogram2d({ 0, 1, 1 }, { 0, 0, 1 }, { bins = 2 })
      print(table.concat(counts:flatten():totable(), " ")) --> 1 0 1 1
    ]],
  },
}
