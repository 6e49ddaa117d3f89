return {
  title = "Products",
  {
    name = "vecdot",
    text = "The sum of `conj(x1) * x2` along `axis`, which must have the same length in both. The other dimensions "
      .. "broadcast.",
    empty = "Vectors of length 0 give 0.",
    example = [[print(table.concat(mt.vecdot({ { 1, 2 }, { 3, 4 } }, { 10, 1 }):totable(), " ")) --> 12 34]],
  },
  {
    name = "tensordot",
    text = "The sum of products over pairs of axes: the last `axes` of `x1` with the first of `x2`, or those in two "
      .. "lists, as in `{axes = {{1, 3}, {2, 1}}}`. The result has the other axes of `x1` and then those of `x2`. "
      .. "Nothing is conjugated.",
    empty = "A sum over nothing is 0. With `axes = 0` it is the outer product, and takes 0-D tensors.",
    example = [[print(mt.tensordot({ { 1, 2 }, { 3, 4 } }, { { 1, 0 }, { 0, 10 } }):item()) --> 41]],
  },
  {
    name = "einsum",
    text = 'Sums of products, in Einstein\'s notation. Each operand has a letter for each dimension, and "..." for '
      .. "dimensions that broadcast. A letter that is repeated within one operand takes a diagonal. A letter that "
      .. 'does not appear after "->" is summed over. Without "->", the result has the broadcast dimensions, and then '
      .. "the letters that occur only once, in alphabetical order with capitals first. There may be up to 64 "
      .. "operands. They are contracted in pairs with `matmul`, each time choosing the pair that frees the most "
      .. "memory. The result is never a view.",
    empty = "A sum over nothing is 0. A 0-D operand has no letters.",
    example = [[print(mt.einsum("i,ij,j", { 1, 2 }, { { 1, 2 }, { 3, 4 } }, { 1, 10 }):item()) --> 107]],
  },
  {
    name = "kron",
    text = "The Kronecker product, which has a copy of `b` for each element of `a`, multiplied by that element. The "
      .. "operand with fewer dimensions gets leading dimensions of length 1.",
    empty = "Sizes multiply, so a 0 on either side gives a 0. A 0-D tensor just scales the other.",
    example = [[print(table.concat(mt.kron({ 1, 10 }, { 1, 2, 3 }):totable(), " ")) --> 1 2 3 10 20 30]],
  },
  {
    name = "linalg.outer",
    text = "The matrix of the products of each element of one vector with each of another. Nothing is conjugated.",
    empty = "An empty vector gives no rows, or no columns.",
    example = [[print(mt.linalg.outer({ 1, 2 }, { 3, 4, 5 }):get(2, 3)) --> 10]],
  },
  {
    name = "linalg.cross",
    text = "The cross product of vectors of length 3, which lie along `axis` in each operand and in the result. The "
      .. "other dimensions broadcast.",
    empty = "The other dimensions may be 0.",
    example = [[print(table.concat(mt.linalg.cross({ 1, 0, 0 }, { 0, 1, 0 }):totable(), " ")) --> 0 0 1]],
  },
  {
    name = "linalg.trace",
    text = "The sum of each matrix's diagonal, or of the one that is `offset` above it, with the dtypes of `sum`.",
    empty = "An empty diagonal gives 0.",
    example = [[print(mt.linalg.trace({ { 1, 2 }, { 3, 4 } }):item()) --> 5]],
  },
  {
    name = "dot",
    text = "The sum of products over the last axis of `a` and the second to last axis of `b`, or its only axis if `b` "
      .. "is a vector. For vectors and matrices, that is `matmul`. If either is a number, it is an ordinary product. "
      .. "Nothing is conjugated.",
    example = [[print(mt.dot({ 1, 2 }, { 3, 4 }):item()) --> 11]],
  },
  {
    name = "inner",
    text = "The sum of products over the last axes, for each vector of `a` with each of `b`. Nothing is "
      .. "conjugated.",
    example = [[print(table.concat(mt.inner({ 1, 2 }, { { 3, 4 }, { 5, 6 } }):totable(), " ")) --> 11 17]],
  },
  {
    name = "linalg.multi_dot",
    text = "The product of two or more matrices, in the order that takes the fewest multiplications. The first "
      .. "and the last may be vectors.",
    example = [[print(mt.linalg.multi_dot({ { 1, 1 }, { { 1, 2 }, { 3, 4 } }, { 1, 0 } }):item()) --> 4]],
  },
}
