return {
  title = "Linear algebra",
  {
    name = "inverse",
    text = "The inverse of each square matrix in the last two dimensions. If a matrix is singular, exactly or to "
      .. "float64's precision, the error gives its position in the batch. With `{check = false}` there is no error, "
      .. "and the result is whatever elimination gives. A badly scaled matrix is not mistaken for a singular one. A "
      .. "matrix with a NaN or an infinity gives NaNs.",
    empty = "The result has the shape of `x`, which must still be square.",
    example = [[print(mt.inverse({ { 2, 1 }, { 1, 1 } }):get(2, 2)) --> 2.0]],
  },
  {
    name = "linalg.inv_ex",
    text = "Like `inverse`, but it returns a status instead of raising an error. `status` is int32, and has the "
      .. "batch's shape. It is 0 for success, 1 for a zero pivot (that inverse is NaN), and 2 for a matrix that is "
      .. "singular to float64's precision.",
    empty = "A 0×0 matrix has status 0.",
    returns = "Tensor inverse, Tensor status",
    example = [[local _, status = mt.linalg.inv_ex { { { 2, 1 }, { 1, 1 } }, { { 1, 2 }, { 2, 4 } } }
print(table.concat(status:totable(), " ")) --> 0 1]],
  },
  {
    name = "det",
    text = "The determinant of each square matrix in the last two dimensions. It overflows or underflows only if the "
      .. "result itself does. For integers it is exact as long as the minors fit in 64 bits, and is then rounded once "
      .. "to float64. Its gradient is the matrix of cofactors, even for a singular matrix.",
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
    text = "Solves `x1 x = x2` for each square matrix of `x1`. If `x2` has one dimension, it is a vector. Otherwise "
      .. "it holds matrices, and its batch broadcasts with that of `x1`. A singular matrix is an error, as in "
      .. "`inverse`.",
    empty = "With no right sides the result is empty, and `x1` is not examined.",
    example = [[print(table.concat(mt.linalg.solve({ { 2, 1 }, { 1, 1 } }, { 4, 3 }):totable(), " ")) --> 1.0 2.0]],
  },
  {
    name = "linalg.solve_triangular",
    text = "Solves `a x = b` using the upper triangle of `a`, or the lower one with `lower`. With `unit_diagonal` the "
      .. "diagonal is taken to be ones. A zero on the diagonal is an error, or gives NaNs with `{check = false}`. "
      .. "Shapes are as for `solve`.",
    empty = "With no right sides the result is empty.",
    example = [[print(mt.linalg.solve_triangular({ { 2, 1 }, { 0, 4 } }, { 4, 8 })[1]) --> 1.0]],
  },
  {
    name = "linalg.cholesky",
    text = "The lower triangular `l` with `l lᴴ = x`, or with `upper` its conjugate transpose. Only that triangle "
      .. "of `x` is read, and only that triangle gets a gradient. It is an error if a matrix is not positive "
      .. "definite, or is singular to float64's precision. With `{check = false}`, a matrix that is not positive "
      .. "definite gives NaNs, and a nearly singular one is factored anyway.",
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
    text = "The matrix product over the last two dimensions. The other dimensions broadcast. A vector counts as a row "
      .. "if it is on the left and as a column if it is on the right, and adds no dimension to the result. Integers "
      .. "wrap.",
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
