return {
  title = "Decompositions",
  {
    name = "linalg.qr",
    text = "Factors each m×n matrix as `q r`, where `q` has orthonormal columns and `r` is upper triangular. `q` has "
      .. 'min(m, n) columns, or m if `mode` is "complete". Taking a gradient through those extra columns is an error. '
      .. "Like all the decompositions, it computes in double precision, and gives NaNs for a matrix that is not "
      .. "finite.",
    empty = "With no columns, a complete `q` is the identity.",
    returns = "Tensor q, Tensor r",
    example = [[
local q, r = mt.linalg.qr({ { 3, 1 }, { 4, 2 }, { 0, 1 } })
print(q.shape[2], r:get(1, 1)) --> 2 -5.0]],
  },
  {
    name = "linalg.lu",
    text = "Factors each m×n matrix as `p l u` by partial pivoting. `p` is a real permutation matrix, `l` is lower "
      .. "triangular with a unit diagonal and min(m, n) columns, and `u` is upper triangular. A singular matrix is no "
      .. "error.",
    empty = "With no columns, `p` is the identity.",
    returns = "Tensor p, Tensor l, Tensor u",
    example = [[
local p, l, u = mt.linalg.lu({ { 1, 2 }, { 4, 4 } })
print(p:get(1, 2), l:get(2, 1), u:get(2, 2)) --> 1.0 0.25 1.0]],
  },
  {
    name = "linalg.svd",
    text = "Factors each m×n matrix as `u diag(s) vh`, with `s` real and descending. `u` and `vh` are square and "
      .. "unitary. With `full_matrices = false` they have only the first min(m, n) vectors. It is an error to take a "
      .. "gradient that depends on the extra vectors, or on the phases of complex vectors. The gradient through a "
      .. "singular vector is NaN if its singular value is repeated. For a zero singular value, it is NaN through the "
      .. "longer of the two vectors. Gradients through the other vectors are not affected.",
    empty = "An empty matrix has no singular values, and its full `u` and `vh` are identities.",
    returns = "Tensor u, Tensor s, Tensor vh",
    example = [[
local a = mt.tensor({ { 1.0, 2 }, { 3, 4 }, { 5, 6 } })
local u, s, vh = a:svd({ full_matrices = false })
print(mt.allclose((u * s):matmul(vh), a)) --> true]],
  },
  {
    name = "linalg.svdvals",
    text = "The singular values of each matrix, in descending order.",
    empty = "An empty matrix has none.",
    example = [[print(table.concat(mt.linalg.svdvals({ { 2, 0 }, { 0, -3 } }):totable(), " ")) --> 3.0 2.0]],
  },
  {
    name = "linalg.eigh",
    text = "The ascending eigenvalues of each symmetric or Hermitian matrix, and orthonormal eigenvectors as columns. "
      .. "Only the lower triangle is read, so the gradient for the upper triangle is zero. It is an error to take a "
      .. "gradient that depends on the phases of complex vectors. The gradient through an eigenvector is NaN if its "
      .. "eigenvalue is repeated. Gradients through the other vectors are not affected.",
    empty = "A 0×0 matrix has none.",
    returns = "Tensor eigenvalues, Tensor eigenvectors",
    example = [[
local a = mt.tensor({ { 2.0, 1 }, { 1, 2 } })
local values, vectors = a:eigh()
print(mt.allclose(values, { 1, 3 }), mt.allclose(a:matmul(vectors), vectors * values)) --> true true]],
  },
  {
    name = "linalg.eigvalsh",
    text = "The eigenvalues that `linalg.eigh` gives, without the cost of the vectors.",
    empty = "A 0×0 matrix has none.",
    example = [[print(mt.allclose(mt.linalg.eigvalsh({ { 2, 1 }, { 1, 2 } }), { 1, 3 })) --> true]],
  },
  {
    name = "linalg.eig",
    text = "The eigenvalues of each square matrix, in no particular order, and eigenvectors of length 1 as columns. "
      .. "Both are complex even if the matrix is real. A real matrix's eigenvalues are exactly real, or come in "
      .. "adjacent pairs that are exactly conjugate. It is an error to take a gradient that depends on the vectors' "
      .. "phases. The gradient is NaN through an eigenvector whose eigenvalue is repeated, and through repeated "
      .. "eigenvalues that share one eigenvector.",
    empty = "A 0×0 matrix has none.",
    returns = "Tensor eigenvalues, Tensor eigenvectors",
    example = [[
local a = mt.tensor({ { 1.0, -2 }, { 3, 1 } })
local values, vectors = a:eig()
print(values.dtype, mt.allclose(a:matmul(vectors), vectors * values)) --> complex128 true]],
  },
  {
    name = "linalg.eigvals",
    text = "The complex eigenvalues of each square matrix, in no particular order.",
    empty = "A 0×0 matrix has none.",
    example = [[print(table.concat(mt.linalg.eigvals({ { 0, -2 }, { 2, 0 } }):imag():totable(), " ")) --> 2.0 -2.0]],
  },
  {
    name = "linalg.matrix_exp",
    text = "The exponential of each square matrix, by scaling and squaring.",
    empty = "An empty tensor keeps its shape.",
    example = [[
print(table.concat(mt.linalg.matrix_exp({ { 0, 3 }, { 0, 0 } }):flatten():totable(), " ")) --> 1.0 3.0 0.0 1.0]],
  },
  {
    name = "linalg.pinv",
    text = "The Moore-Penrose pseudo-inverse of each m×n matrix. Singular values up to `rtol` times the largest "
      .. "count as zero. `rtol` broadcasts with the batch, and has the same default as in `linalg.matrix_rank`. That "
      .. "default drops to 1e-15 if the matrix has full rank once each column is scaled to length 1 (each row, for a "
      .. "wide matrix). The gradient assumes that the rank does not change.",
    empty = "An empty matrix gives one of the transposed shape.",
    example = [[
print(table.concat(mt.linalg.pinv({ { 4, 0 }, { 0, 0 } }):flatten():totable(), " ")) --> 0.25 0.0 0.0 0.0]],
  },
  {
    name = "linalg.matrix_rank",
    text = "How many singular values of each matrix exceed `rtol` times the largest. `rtol` broadcasts with the "
      .. "batch. For an m×n matrix, its default is the dtype's epsilon times max(m, n) for float64, times min(m, n) "
      .. "for float32, and times 1 for a 16-bit float. A matrix that is not finite has rank 0.",
    empty = "An empty matrix has rank 0.",
    example = [[print(mt.linalg.matrix_rank({ { 1, 2 }, { 2, 4 }, { 3, 6 } }):item()) --> 1]],
  },
  {
    name = "linalg.lstsq",
    text = "The least-squares solution of `a x = b`, or the shortest one if there are several. `b` is one vector, or "
      .. "has a column for each problem, and batches broadcast. Singular values up to `rcond` times the largest count "
      .. "as zero. The default is that of `linalg.pinv`, except that it drops to max(m, n) times float64's epsilon "
      .. "instead of 1e-15. A `rank` below the number of columns means that the columns are linearly dependent. "
      .. "`residuals` has the squared error for each column of `b`. As in NumPy, it is empty for a single matrix, "
      .. "unless that has full rank and more rows than columns. A batch always gets residuals.",
    empty = "With no rows, the solution is zero.",
    returns = "Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values",
    example = [[
local line, residuals, rank = mt.linalg.lstsq({ { 1, 0 }, { 1, 1 }, { 1, 2 } }, { 1, 3, 8 })
print(mt.allclose(line, { 0.5, 3.5 }), mt.allclose(residuals, 1.5), rank:item()) --> true true 2]],
  },
}
