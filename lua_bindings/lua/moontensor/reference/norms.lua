return {
  title = "Norms",
  {
    name = "linalg.vector_norm",
    text = "The `ord`-th root of the sum of `abs(x) ^ ord` along the axes, by default all. An `ord` of `math.huge` "
      .. "gives the largest magnitude, `-math.huge` gives the smallest, and 0 counts the nonzero elements. The "
      .. "intermediate powers do not overflow or underflow. The gradient at zero is zero.",
    empty = "The norm of no elements is 0. With a negative `ord` it is infinite, and with `-math.huge` it is an error.",
    example = [[print(("%g"):format(mt.linalg.vector_norm({ 3e200, 4e200 }):item())) --> 5e+200]],
  },
  {
    name = "linalg.matrix_norm",
    text = 'A norm of each matrix. With `ord` "fro", the default, it is the square root of the sum of squares. "nuc" '
      .. "gives the sum of the singular values, and 2 gives the largest singular value. 1 gives the largest sum of "
      .. "magnitudes in a column, and `math.huge` the largest in a row. -2, -1 and `-math.huge` take the smallest "
      .. "instead of the largest.",
    empty = "An empty matrix has norm 0, but it is an error to ask for the smallest of no values.",
    example = [[print(mt.linalg.matrix_norm({ { 1, -2 }, { 3, 4 } }, { ord = 1 }):item()) --> 6.0]],
  },
  {
    name = "linalg.cond",
    text = "The condition number of each matrix, which is its norm times the norm of its inverse. `p` is the `ord` of "
      .. "`linalg.matrix_norm`. The default is 2, which gives the largest singular value divided by the smallest. "
      .. "Only 2 and -2 accept matrices that are not square. A singular matrix gives infinity, or a huge number "
      .. "because of rounding.",
    empty = "An empty matrix is an error; an empty batch is not.",
    example = [[print(mt.linalg.cond({ { 8, 0 }, { 0, 2 } }):item()) --> 4.0]],
  },
  {
    name = "linalg.norm",
    text = "With no `ord`, the Euclidean length over `axis`, or over all elements. With `ord`, it is `vector_norm` "
      .. "for one axis and `matrix_norm` for two. If there is no `axis`, all the axes of `x` are used.",
    example = [[print(mt.linalg.norm({ 3, 4 }):item()) --> 5.0]],
  },
  {
    name = "cdist",
    text = "The distance in the `p`-norm from each row of `x1` to each row of `x2`. Batches broadcast. Distances "
      .. "between close points are accurate even far from the origin. A distance of 0 has a gradient of 0.",
    example = [[
      local y = mt.cdist({ { 0, 0 } }, { { 3, 4 }, { 0, 1 } })
      print(table.concat(y:flatten():totable(), " ")) --> 5.0 1.0
    ]],
  },
}
