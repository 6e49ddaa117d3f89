return {
  title = "Random draws",
  text = "These are the distributions of NumPy's `Generator`, with `shape` in place of `size`. They draw from the "
    .. "stream that `mt.seed` sets, and do not give the same numbers as NumPy. Parameters broadcast to `shape`, which "
    .. "by default is the shape of the parameters.",
  {
    name = "random.normal",
    text = "Draws from the normal distribution with mean `loc` and standard deviation `scale`. Gradients flow to both.",
    example = [[print(mt.random.normal(10, 2, { 3, 4 }).shape[2]) --> 4]],
  },
  {
    name = "random.uniform",
    text = "Draws uniformly from `low` up to `high`. A draw can equal `high` only through rounding. Gradients flow to "
      .. "both.",
    example = [[print(mt.all(mt.random.uniform(2, 3, { 100 }):greater_equal(2))) --> true]],
  },
  {
    name = "random.exponential",
    text = "Draws from the exponential distribution with mean `scale`. Gradients flow to `scale`.",
    example = [[print(mt.all(mt.random.exponential(5, { 100 }):greater(0))) --> true]],
  },
  {
    name = "random.gamma",
    text = "Draws from the gamma distribution, whose mean is `alpha * scale`. NumPy's name for `alpha` is `shape`. "
      .. "Gradients flow only to `scale`.",
    example = [[print(mt.all(mt.random.gamma(2, 0.5, { 100 }):greater(0))) --> true]],
  },
  {
    name = "random.beta",
    text = "Draws from the beta distribution, which lies from 0 to 1 and has the mean `a / (a + b)`. No gradient "
      .. "flows to `a` or `b`.",
    example = [[print(mt.all(mt.random.beta(2, 6, { 100 }):less_equal(1))) --> true]],
  },
  {
    name = "random.multivariate_normal",
    text = "Draws normal vectors with the given `mean` and covariance `cov`. The result has the dimensions of "
      .. "`shape`, followed by the length of a vector. `cov` must be symmetric and positive semidefinite, up to "
      .. "rounding. Gradients flow to both.",
    example = [[
local x = mt.random.multivariate_normal({ 0, 0 }, { { 2, 1 }, { 1, 2 } }, { 5 })
print(x.shape[1], x.shape[2]) --> 5	2]],
  },
  {
    name = "random.binomial",
    text = "How many of `n` trials succeed, each with the probability `p`, as int64.",
    example = [[print(mt.random.binomial(7, { 0, 1 })[2]) --> 7]],
  },
  {
    name = "random.poisson",
    text = "Counts of events with the mean `lam`, as int64.",
    example = [[print(mt.random.poisson(3, { 4 }).dtype) --> int64]],
  },
  {
    name = "random.bernoulli",
    text = "Bools that are true with the probability `p`.",
    example = [[print(mt.random.bernoulli({ 0.5, 1 })[2]) --> true]],
  },
  {
    name = "random.categorical",
    text = "Draws a class, counting from 1, for each row of `logits`. The probabilities are the row's `softmax`, so a "
      .. "class whose logit is `-inf` is never drawn.",
    example = [[print(mt.random.categorical({ -math.huge, 0, -math.huge }):item()) --> 2]],
  },
  {
    name = "random.choice",
    text = "Draws from the numbers 1 to `a`, or from the slices of the tensor `a` along `axis`. In the result, "
      .. "`shape` replaces that axis. `p` has a probability for each item, and must sum to 1. With `replace = false`, "
      .. "no item is drawn twice.",
    example = [[
print(mt.random.choice({ 10, 20, 30 }, { p = { 0, 1, 0 } }):item()) --> 20
print(mt.random.choice(4, { 4 }, { replace = false }):sum():item()) --> 10]],
  },
  {
    name = "random.permutation",
    text = "The numbers 1 to `x` in a random order, or a copy of the tensor `x` shuffled along `axis`.",
    example = [[print(mt.random.permutation(4):sum():item()) --> 10]],
  },
  {
    name = "random.generator",
    signature = "seed: int",
    returns = "Generator",
    text = "A generator with a private stream, which starts as the shared stream does after `mt.seed(seed)`. Its "
      .. "methods are the distributions, `get_state` and `set_state`. A compiled function can draw from a generator "
      .. "that was created outside it.",
    example = [[
local a, b = mt.random.generator(7), mt.random.generator(7)
print(a:normal(0, 1, { 3 }) == b:normal(0, 1, { 3 })) --> true]],
  },
  {
    name = "random.get_state",
    signature = "",
    text = "The state of the shared random stream, as a uint8 tensor that `mt.save` accepts. It cannot be called "
      .. "inside a compiled function.",
    example = [[
local state = mt.random.get_state()
local first = mt.rand { 3 }
mt.random.set_state(state)
print(mt.rand { 3 } == first) --> true]],
  },
  {
    name = "random.set_state",
    signature = "state: Tensor",
    returns = "",
    text = "Restores the shared random stream to a state from `random.get_state`, which may come from another "
      .. "process. Functions that are already compiled draw from the restored stream, but it cannot be called inside "
      .. "one.",
    example = [[
mt.save("random.npy", mt.random.get_state())
local first = mt.randn { 3 }
mt.random.set_state(mt.load "random.npy")
print(mt.randn { 3 } == first) --> true]],
  },
}
