return {
  title = "Calculus, polynomials and windows",
  {
    name = "gradient",
    returns = "Tensor ...",
    text = "The slopes of sampled values, by central differences. It returns one result for each axis, or for each "
      .. "axis in `axis`. `spacing` is the distance between samples: one number, a number for each axis, or the "
      .. "samples' coordinates along a single axis. At the ends it fits a line through two samples, or with "
      .. "`edge_order = 2` a parabola through three. For derivatives of functions, see `grad`.",
    example = [[print(table.concat(mt.gradient({ 1, 4, 9, 16 }):totable(), " ")) --> 3.0 4.0 6.0 7.0]],
  },
  {
    name = "trapezoid",
    text = "The integral along an axis, by the trapezoidal rule. The samples are at the coordinates `x`, or else `dx` "
      .. "apart, which is 1 by default.",
    empty = "The integral of one sample or none is 0.",
    example = [[print(mt.trapezoid({ 0, 2, 2 }, { x = { 0, 1, 3 } }):item()) --> 5.0]],
  },
  {
    name = "unwrap",
    text = "Adds whole periods along an axis, so that no step is larger than half a period. A step smaller than "
      .. "`discont` is left as it is. The result is always floats.",
    example = [[
      local y = mt.unwrap({ 350, 10, 30 }, { period = 360 })
      print(table.concat(y:totable(), " ")) --> 350.0 370.0 390.0
    ]],
  },
  {
    name = "polyfit",
    text = "Fits a polynomial of degree `deg` to the points by least squares, and returns its coefficients, highest "
      .. "power first. They are float64 or complex128. If `y` is a matrix, each column is fitted separately. `w` "
      .. "multiplies each point's residual, and `rcond` is as for `linalg.lstsq`.",
    example = [[
      local line = mt.polyfit({ 0, 1, 2 }, { 1, 3, 5 }, 1)
      print(("%.2f %.2f"):format(line[1], line[2])) --> 2.00 1.00
    ]],
  },
  {
    name = "polyval",
    text = "The polynomial with the coefficients `p`, highest power first, at each element of `x`.",
    empty = "With no coefficients it is 0.",
    example = [[print(table.concat(mt.polyval({ 1, 0, -1 }, { 2, 3 }):totable(), " ")) --> 3 8]],
  },
  {
    name = "hanning",
    text = "The symmetric Hann window of `n` points: a raised cosine that is 0 at both ends.",
    empty = "A window of one point is 1.",
    example = [[print(("%.4f"):format(mt.hanning(5)[2])) --> 0.5000]],
  },
  {
    name = "hamming",
    text = "The symmetric Hamming window of `n` points: a raised cosine that is 0.08 at both ends.",
    empty = "A window of one point is 1.",
    example = [[print(("%.4f"):format(mt.hamming(5)[2])) --> 0.5400]],
  },
  {
    name = "blackman",
    text = "The symmetric Blackman window of `n` points, which has a wider peak than the Hann window, and less "
      .. "leakage.",
    empty = "A window of one point is 1.",
    example = [[print(("%.4f"):format(mt.blackman(5)[2])) --> 0.3400]],
  },
}
