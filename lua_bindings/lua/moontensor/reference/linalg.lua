return {
  title = "Linear algebra",
  {
    name = "inverse",
    text = "The inverse of each square matrix in the last two dimensions. A matrix that is singular, exactly or to "
      .. "float64's precision, is an error that names its place; `{check = false}` returns what elimination gives "
      .. "instead. Bad scaling is not refused, and a matrix with a NaN or an infinity gives NaNs.",
    empty = "The result has the shape of `x`, which must still be square.",
    example = [[print(mt.inverse({ { 2, 1 }, { 1, 1 } }):get(2, 2)) --> 2.0]],
  },
  {
    name = "linalg.inv_ex",
    text = "Like `inverse`, but it reports instead of raising. `status` is int32 in the batch's shape: 0 for fine, 1 "
      .. "for a zero pivot (that inverse is NaN), and 2 for singular to float64's precision.",
    empty = "A 0×0 matrix has status 0.",
    returns = "Tensor inverse, Tensor status",
    example = [[local _, status = mt.linalg.inv_ex { { { 2, 1 }, { 1, 1 } }, { { 1, 2 }, { 2, 4 } } }
print(table.concat(status:totable(), " ")) --> 0 1]],
  },
  {
    name = "det",
    text = "The determinant of each square matrix in the last two dimensions. Nothing overflows or underflows on the "
      .. "way to a result that fits. For integers it is exact, rounded once to float64, while the minors fit in 64 "
      .. "bits. Its gradient is the matrix of cofactors, at singular matrices too.",
    empty = "A 0×0 matrix has determinant 1.",
    example = [[print(mt.det({ { 4, 7 }, { 2, 6 } }):item()) --> 10.0]],
  },
  {
    name = "linalg.slogdet",
    text = "The sign of each determinant and the natural logarithm of its magnitude, for determinants too large or "
      .. "small for the dtype. A complex sign has magnitude 1. A determinant of zero gives 0 and -inf.",
    empty = "A 0×0 matrix gives 1 and 0.",
    returns = "Tensor sign, Tensor logabsdet",
    example = [[local sign, logabsdet = mt.linalg.slogdet { { 0, 1e300 }, { 1e300, 0 } }
print(sign:item(), math.floor(logabsdet:item())) --> -1.0 1381]],
  },
  {
    name = "linalg.solve",
    text = "Solves `x1 x = x2` for each square matrix of `x1`. An `x2` of one dimension is a vector; any other holds "
      .. "matrices, whose batch broadcasts with `x1`'s. Singular matrices are refused as by `inverse`.",
    empty = "With no right sides the result is empty, and `x1` is not examined.",
    example = [[print(table.concat(mt.linalg.solve({ { 2, 1 }, { 1, 1 } }, { 4, 3 }):totable(), " ")) --> 1.0 2.0]],
  },
  {
    name = "linalg.solve_triangular",
    text = "Solves `a x = b` from the upper triangle of `a`, or from the `lower` one. With `unit_diagonal` the "
      .. "diagonal is taken to be ones. A zero on it is an error, or gives NaNs with `{check = false}`. Shapes are "
      .. "as for `solve`.",
    empty = "With no right sides the result is empty.",
    example = [[print(mt.linalg.solve_triangular({ { 2, 1 }, { 0, 4 } }, { 4, 8 })[1]) --> 1.0]],
  },
  {
    name = "linalg.cholesky",
    text = "The lower triangular `l` with `l lᴴ = x`, or with `upper` its adjoint. Only that triangle of `x` is "
      .. "read, and only it gets a gradient. A matrix that is not positive definite, or is singular to float64's "
      .. "precision, is an error; with `{check = false}` the first gives NaNs and the second its factor.",
    empty = "The result has the shape of `x`.",
    example = [[print(table.concat(mt.linalg.cholesky({ { 4, 2 }, { 2, 10 } })[2]:totable(), " ")) --> 1.0 3.0]],
  },
  {
    name = "linalg.cholesky_solve",
    text = "Solves `a x = b`, given the `factor` that `cholesky` made of `a` with the same `upper`. Shapes are as "
      .. "for `solve`.",
    empty = "With no right sides the result is empty.",
    example = [[local factor = mt.linalg.cholesky { { 4, 2 }, { 2, 5 } }
print(table.concat(mt.linalg.cholesky_solve(factor, { 8, 12 }):totable(), " ")) --> 1.0 2.0]],
  },
  {
    name = "matmul",
    text = "The matrix product over the last two dimensions; the others broadcast. An operand of one dimension is a "
      .. "row on the left and a column on the right, and adds no dimension to the result. Integers wrap.",
    empty = "A product over an inner dimension of 0 is zeros.",
    example = [[print(table.concat(mt.matmul({ { 1, 2 }, { 3, 4 } }, { 1, 1 }):totable(), " ")) --> 3 7]],
  },
  {
    name = "linalg.matrix_power",
    text = "Each square matrix to the whole power `n`, by repeated squaring. A negative power inverts first.",
    empty = "The result has the shape of `x`.",
    example = [[print(mt.linalg.matrix_power({ { 1, 1 }, { 1, 0 } }, 10):get(1, 2)) --> 55]],
  },
}
