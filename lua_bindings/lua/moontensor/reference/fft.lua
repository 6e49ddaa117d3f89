return {
  title = "Fourier transforms",
  {
    name = "fft.fft",
    text = "The discrete Fourier transform along `axis`. With `n`, the input is first truncated or zero-padded to "
      .. 'that length. `norm` says which direction is divided by n: "backward" or "forward". With "ortho", both are '
      .. "divided by the square root of n. Every length takes O(n log n) time, primes included. It computes in "
      .. "float64, and the result is complex64 for inputs of single precision or less.",
    empty = "A transform of length 0 is an error; other dimensions may be 0.",
    example = [[print(table.concat(mt.fft.fft({ 1, 2, 3, 4 }):imag():totable(), " ")) --> 0.0 2.0 0.0 -2.0]],
  },
  {
    name = "fft.ifft",
    text = "The inverse of `fft.fft`, with the same options.",
    empty = "A transform of length 0 is an error.",
    example = [[print(table.concat(mt.fft.ifft({ 4, 0, 8, 0 }):real():totable(), " ")) --> 3.0 -1.0 3.0 -1.0]],
  },
  {
    name = "fft.rfft",
    text = "The transform of real input, as its first `n // 2 + 1` terms; the rest are their conjugates. An even "
      .. "length takes about half the work of `fft.fft`.",
    empty = "A transform of length 0 is an error.",
    example = [[print(table.concat(mt.fft.rfft({ 1, 2, 3, 4 }):real():totable(), " ")) --> 10.0 -2.0 -2.0]],
  },
  {
    name = "fft.irfft",
    text = "The inverse of `fft.rfft`. `n` is the length of the real result. For m terms its default is `2 * (m - "
      .. "1)`, so you must give `n` if the length is odd. The imaginary parts of the terms that must be real are "
      .. "ignored.",
    empty = "A result of length 0 is an error.",
    example = [[print(table.concat(mt.fft.irfft({ 4, 0, 8 }):totable(), " ")) --> 3.0 -1.0 3.0 -1.0]],
  },
  {
    name = "fft.hfft",
    text = "The real transform of a Hermitian signal, given its first half. `n` is as in `fft.irfft`.",
    empty = "A result of length 0 is an error.",
    example = [[print(table.concat(mt.fft.hfft({ 1, 2, 3 }):totable(), " ")) --> 8.0 -2.0 0.0 -2.0]],
  },
  {
    name = "fft.ihfft",
    text = "The inverse of `fft.hfft`: the first `n // 2 + 1` terms of the signal that has this real spectrum.",
    empty = "A transform of length 0 is an error.",
    example = [[print(table.concat(mt.fft.ihfft({ 8, -2, 0, -2 }):real():totable(), " ")) --> 1.0 2.0 3.0]],
  },
  {
    name = "fft.fftn",
    text = "`fft.fft` along each of `axes`, by default all. `s` lists the length `n` for each of those axes, where -1 "
      .. "keeps an axis's length. If you give `s` without `axes`, it applies to the last axes.",
    empty = "With no axes, as for a 0-D tensor, it gives the input as complex.",
    example = [[
print(table.concat(mt.fft.fftn({ { 1, 2 }, { 3, 4 } }):real():flatten():totable(), " ")) --> 10.0 -2.0 -4.0 0.0]],
  },
  {
    name = "fft.ifftn",
    text = "The inverse of `fft.fftn`, with the same options.",
    empty = "With no axes, as for a 0-D tensor, it gives the input as complex.",
    example = [[print(mt.fft.ifftn({ { 10, -2 }, { -4, 0 } }):real():get(2, 1)) --> 3.0]],
  },
  {
    name = "fft.rfftn",
    text = "`fft.rfft` along the last of `axes`, and `fft.fft` along the others. The options are those of `fft.fftn`.",
    empty = "It needs at least one axis.",
    example = [[print(table.concat(mt.fft.rfftn(mt.ones({ 3, 8 })).shape, " ")) --> 3 5]],
  },
  {
    name = "fft.irfftn",
    text = "The inverse of `fft.rfftn`. `s` is the shape of the real result along the axes.",
    empty = "It needs at least one axis.",
    example = [[print(table.concat(mt.fft.irfftn(mt.ones({ 3, 4 }), { s = { 3, 7 } }).shape, " ")) --> 3 7]],
  },
  {
    name = "fft.fftfreq",
    text = "The frequency of each term of `fft.fft`, for `n` samples that are `d` apart. If `d` is in seconds, the "
      .. "result is in hertz.",
    empty = "`n` must be at least 1.",
    example = [[print(table.concat(mt.fft.fftfreq(4, { d = 0.5 }):totable(), " ")) --> 0.0 0.5 -1.0 -0.5]],
  },
  {
    name = "fft.rfftfreq",
    text = "The frequency of each term of `fft.rfft`, for `n` samples that are `d` apart.",
    empty = "`n` must be at least 1.",
    example = [[print(table.concat(mt.fft.rfftfreq(4, { d = 0.5 }):totable(), " ")) --> 0.0 0.5 1.0]],
  },
  {
    name = "fft.fftshift",
    text = "Rolls the term of frequency zero to the middle of each of `axes`, by default all.",
    empty = "A 0-D or empty tensor is copied.",
    example = [[print(table.concat(mt.fft.fftshift({ 0, 1, 2, -2, -1 }):totable(), " ")) --> -2 -1 0 1 2]],
  },
  {
    name = "fft.ifftshift",
    text = "The inverse of `fft.fftshift`, from which it differs at odd lengths.",
    empty = "A 0-D or empty tensor is copied.",
    example = [[print(table.concat(mt.fft.ifftshift({ -2, -1, 0, 1, 2 }):totable(), " ")) --> 0 1 2 -2 -1]],
  },
}
