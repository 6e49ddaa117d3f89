return {
  title = "Signals and filters",
  {
    name = "convolve",
    text = 'The convolution of two vectors. Let their lengths be n and m, where n is the greater. The mode "full" '
      .. 'gives all n + m - 1 sums, "same" gives the middle n, and "valid" gives the n - m + 1 for which the vectors '
      .. "overlap completely. It takes n * m steps, so for two long vectors `fft.rfft` is faster. Integers wrap.",
    empty = "A vector with no elements is an error. A 0-D tensor counts as a vector of one.",
    example = [[print(mt.convolve({ 1.0, 2, 3 }, { 1, 0.5 })) --> tensor {4} float64 cpu: {1.0, 2.5, 4.0, 1.5}]],
  },
  {
    name = "correlate",
    text = "The cross-correlation of two vectors: `convolve` with `v` reversed and conjugated.",
    empty = "As for `convolve`.",
    example = [[print(mt.correlate({ 1.0, 2, 3 }, { 1, 0.5 })) --> tensor {2} float64 cpu: {2.0, 3.5}]],
  },
  {
    name = "signal.convolve2d",
    text = 'The convolution of two matrices. The mode "same" gives the shape of `in1`. `boundary` says how `in1` is '
      .. 'extended: "fill" uses `fillvalue`, which is 0 by default, "wrap" continues from the opposite side, and '
      .. '"symm" reflects. For batches and channels, see `nn.conv2d`.',
    empty = "A matrix with no elements is an error.",
    example = [[
local sums = mt.signal.convolve2d({ { 1.5, 2 }, { 3, 4 } }, mt.ones { 2, 2 }, { mode = "same" })
print(sums[2]) --> tensor {2} float64 cpu: {4.5, 10.5}]],
  },
  {
    name = "signal.gaussian_filter",
    text = "Blurs `x` along each of `axes`, by default all, as `scipy.ndimage` does. `sigma` is the Gaussian's "
      .. "standard deviation, in elements, and 0 leaves an axis unchanged. The filter reaches `radius` elements each "
      .. "way, by default `truncate` times `sigma`. An `order` above 0 takes that derivative. `mode` says how to "
      .. "extend the edges: it continues `a b c` to the right as `c b` (reflect), `cval` (constant), `c c` (nearest), "
      .. "`b a` (mirror) or `a b` (wrap). `sigma` and `order` may be lists with an item for each axis. If `sigma` is "
      .. "a list, `mode` and `radius` may be lists too. Integers give float64.",
    empty = "An empty or 0-D tensor is copied.",
    example = [[
local image = mt.ones { 8, 8, 3 }
print(mt.allclose(mt.signal.gaussian_filter(image, { 2, 2, 0 }), image)) --> true]],
  },
  {
    name = "signal.resample_poly",
    text = "Changes the sampling rate by the factor `up / down`, so that n elements along `axis` become `ceil(n * up "
      .. "/ down)`. It removes the frequencies that the lower rate cannot represent, with SciPy's default filter: a "
      .. "sinc with a Kaiser window whose beta is 5. The signal is taken to be 0 beyond its ends.",
    empty = "An empty signal gives an empty result. A 0-D tensor is an error.",
    example = [[print(#mt.signal.resample_poly(mt.zeros { 480, 2 }, 44100, 48000)) --> 441]],
  },
  {
    name = "signal.lfilter",
    returns = "Tensor y, Tensor? state",
    text = "Filters `x` along `axis`, so that `a[1] y[i] + a[2] y[i - 1] + ...` equals `b[1] x[i] + b[2] x[i - 1] + "
      .. "...`. If you give an initial state `zi`, it also returns the final state, to use as `zi` for the next "
      .. "block. Filtering in blocks then gives exactly the same result as filtering all at once, except in 16-bit "
      .. "floats. A state has the shape of `x`, except that its length along the axis is one less than the longer of "
      .. "`a` and `b`. Gradients flow to every tensor argument. Rounding can make a filter of high order unstable, "
      .. "which `signal.sosfilt` avoids.",
    empty = "A block with no elements leaves the state as it was. A 0-D `x` is an error.",
    example = [[
local y, state = mt.signal.lfilter({ 0.5 }, { 1, -0.5 }, { 8.0, 8, 8 }, { zi = { 0 } })
print(y[3], state[1]) --> 7.0  3.5]],
  },
  {
    name = "signal.sosfilt",
    returns = "Tensor y, Tensor? state",
    text = "Filters `x` along `axis` with second-order sections, one after another. Each row of `sos` holds three "
      .. "coefficients `b` and then three coefficients `a`, as for `signal.lfilter`. `zi` works as it does there. Its "
      .. "shape is the number of sections, followed by the shape of `x` with 2 as the length of the axis.",
    empty = "As for `signal.lfilter`.",
    example = [[
local smooth = mt.signal.sosfilt(mt.signal.butter(4, 0.2), mt.ones { 200 })
print(("%.6f"):format(smooth[-1])) --> 1.000000]],
  },
  {
    name = "signal.butter",
    text = "Designs a digital Butterworth filter of order `N`, as float64 sections for `signal.sosfilt`. `Wn` is the "
      .. "cutoff frequency, at which the power is halved, or two such frequencies for a band. They are in the same "
      .. "units as the sampling rate `fs`. Without `fs`, 1 is the Nyquist frequency. The filter is the same as "
      .. "SciPy's, but its gain is spread over the sections. No gradient flows to the arguments.",
    example = [[
local sections = mt.signal.butter(4, { 300, 3400 }, { btype = "bandpass", fs = 8000 })
print(table.concat(sections.shape, " ")) --> 4 6]],
  },
}
