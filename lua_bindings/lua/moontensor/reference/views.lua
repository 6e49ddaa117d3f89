return {
  title = "Views",
  {
    name = "reshape",
    text = "The elements of `x`, in row-major order, in another shape. One dimension may be -1, for whatever is left. "
      .. "It is a view where the strides allow; `copy = true` always copies, and `copy = false` never does.",
    example = [[print(table.concat(mt.zeros({ 2, 6 }):reshape({ -1, 4 }).shape, " ")) --> 3 4]],
  },
  {
    name = "permute_dims",
    text = "A view of `x` whose dimension `i` is dimension `axes[i]` of `x`.",
    example = [[print(table.concat(mt.zeros({ 2, 3, 4 }):permute_dims({ 3, 1, 2 }).shape, " ")) --> 4 2 3]],
  },
  {
    name = "matrix_transpose",
    text = "A view of `x` with its last two dimensions swapped, as is `x.mT`.",
    empty = "A tensor with fewer than two dimensions is an error.",
    example = [[print(table.concat(mt.zeros({ 5, 2, 3 }):matrix_transpose().shape, " ")) --> 5 3 2]],
  },
  {
    name = "broadcast_to",
    text = "A view of `x` stretched to a shape. It cannot be written to.",
    empty = "A dimension of 1 may stretch to 0.",
    example = [[print(mt.broadcast_to({ 1, 2 }, { 3, 2 }):sum():item()) --> 9]],
  },
  {
    name = "real",
    text = "A view of the real parts of `x`.",
    example = [[print(mt.complex(3, 4):real():item()) --> 3.0]],
  },
  {
    name = "imag",
    text = "A view of the imaginary parts of a complex `x`; zeros for a real one.",
    example = [[print(mt.complex(3, 4):imag():item()) --> 4.0]],
  },
  {
    name = "detach",
    text = "A view of `x` through which no gradient flows.",
    example = [[print(mt.tensor(2, { requires_grad = true }):detach().requires_grad) --> false]],
  },
}
