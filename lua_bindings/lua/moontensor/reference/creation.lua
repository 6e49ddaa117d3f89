return {
  title = "Creation and random numbers",
  {
    name = "eye",
    text = "A matrix with ones on diagonal `k` and zeros elsewhere. It is square unless `n_cols` is given. A "
      .. "positive `k` lies above the main diagonal. A size may be a tensor of shape {} or {1}.",
    empty = "`eye(0)` and `eye(0, 3)` are empty matrices.",
    example = [[print(table.concat(mt.eye(2, 3, { k = 1 })[1]:totable(), " ")) --> 0.0 1.0 0.0]],
  },
  {
    name = "arange",
    text = "The numbers from `start` in steps of `step`, up to but not including `stop`. A single argument is `stop`, "
      .. "and `start` is then 0. The dtype is int64 if all three are integers, and otherwise float64. With a "
      .. "fractional step, rounding can change the count, so prefer `linspace`.",
    empty = "A step that leads away from `stop` gives shape {0}.",
    example = [[print(table.concat(mt.arange(2, 9, 3):totable(), " ")) --> 2 5 8]],
  },
  {
    name = "linspace",
    text = "`num` evenly spaced numbers from `start` to `stop`. If `endpoint` is false, `stop` is left out. The ends "
      .. "may be 0-D tensors, real or complex, and gradients flow to them. With an integer dtype, the points are "
      .. "rounded down and must all fit the dtype. That rounding is exact if the ends are whole numbers.",
    empty = "With `num` 1 the only point is `start`, and with `num` 0 the shape is {0}.",
    example = [[print(table.concat(mt.linspace(0, 1, 3):totable(), " ")) --> 0.0 0.5 1.0]],
  },
  {
    name = "meshgrid",
    text = 'A grid of coordinates for each of the vectors. With `indexing = "ij"` the grids\' dimensions are in the '
      .. 'vectors\' order; the default, "xy", swaps the first two, so that the first vector runs along the rows.',
    returns = "Tensor ...",
    example = [[
local x, y = mt.meshgrid(mt.arange(3), mt.arange(2))
print(x[2][3], y[2][3]) --> 2 1]],
  },
  {
    name = "empty_like",
    text = "Like `empty`, with the shape of `x`, and by default its dtype and device.",
    example = [[print(mt.empty_like(mt.ones { 2, 3 }).size) --> 6]],
  },
  {
    name = "zeros_like",
    text = "Zeros in the shape of `x`, and by default in its dtype and on its device.",
    example = [[print(mt.zeros_like(mt.tensor { 1.5, 2 })[1]) --> 0.0]],
  },
  {
    name = "ones_like",
    text = "Ones in the shape of `x`, and by default in its dtype and on its device.",
    example = [[print(mt.ones_like(mt.tensor { 1.5, 2 }, "int8")[1]) --> 1]],
  },
  {
    name = "full_like",
    text = "`fill_value` in the shape of `x`, and by default in its dtype and on its device.",
    example = [[print(mt.full_like(mt.tensor { 1.5, 2 }, 7)[2]) --> 7.0]],
  },
  {
    name = "tril",
    text = "A copy of each matrix with zeros above diagonal `k`.",
    example = [[print(table.concat(mt.tril({ { 1, 2 }, { 3, 4 } }):flatten():totable(), " ")) --> 1 0 3 4]],
  },
  {
    name = "triu",
    text = "A copy of each matrix with zeros below diagonal `k`.",
    example = [[print(table.concat(mt.triu({ { 1, 2 }, { 3, 4 } }):flatten():totable(), " ")) --> 1 2 0 4]],
  },
  {
    name = "rand",
    text = "Uniform random floats from 0 up to but not including 1, in any float dtype. After `mt.seed(n)`, the same "
      .. "calls give the same numbers on any device and with any number of threads. The generator is Philox4x64-10, "
      .. "which is not suitable for cryptography.",
    example = [[print(mt.all(mt.less(mt.rand { 100 }, 1))) --> true]],
  },
  {
    name = "randn",
    text = "Random floats from the normal distribution with mean 0 and variance 1.",
    example = [[print(math.abs(mt.randn({ 10000 }):sum():item()) < 1000) --> true]],
  },
  {
    name = "randint",
    text = "Uniform random integers from `low` to `high`. `high` is included, as in `math.random`, and both must fit "
      .. "the dtype.",
    example = [[
local dice = mt.randint(1, 6, { 1000 })
print(mt.any(mt.equal(dice, 6)), mt.any(mt.equal(dice, 7))) --> true false]],
  },
  {
    name = "randperm",
    text = "The integers from 1 to `n` in a random order, so that `x[mt.randperm(#x)]` shuffles the rows of `x`.",
    empty = "`randperm(0)` has shape {0}.",
    example = [[print(mt.randperm(4):sum():item()) --> 10]],
  },
  {
    name = "logspace",
    text = "`base` to the power of each point that `linspace` gives.",
    example = [[print(table.concat(mt.logspace(0, 2, { num = 3 }):totable(), " ")) --> 1.0 10.0 100.0]],
  },
  {
    name = "rand_like",
    text = "`rand` in the shape of `x`, and by default with its dtype and device.",
    example = [[print(table.concat(mt.rand_like(mt.zeros { 2, 3 }).shape, " ")) --> 2 3]],
  },
  {
    name = "randn_like",
    text = "`randn` in the shape of `x`, and by default with its dtype and device.",
    example = [[print(table.concat(mt.randn_like(mt.zeros { 2, 3 }).shape, " ")) --> 2 3]],
  },
}
