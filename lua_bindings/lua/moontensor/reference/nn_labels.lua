return {
  title = "Networks: embeddings",
  text = "The indices for these functions count from 1, and a negative index is an error. They may be floats that "
    .. "hold whole numbers.",
  {
    name = "nn.embedding",
    text = "Looks up a row of the matrix `weight` for each index. The result has the shape of `indices`, followed by "
      .. "the length of a row. `weight` may come from `nn.quantize`, and the result is then float32.",
    example = [[print(mt.nn.embedding({ 2, 2, 1 }, { { 0.5, 1.5 }, { 2.5, 3.5 } })[1][2]) --> 3.5]],
  },
  {
    name = "nn.one_hot",
    text = "For each index, an int64 vector of `num_classes` zeros with a 1 at that place. By default `num_classes` is "
      .. "the largest index.",
    example = [[print(table.concat(mt.nn.one_hot(2, 3):totable(), " ")) --> 0 1 0]],
  },
}
