return {
  title = "Settings and memory",
  {
    name = "seed",
    signature = "n: integer",
    returns = "",
    text = "Restarts the stream of random numbers from the seed `n`. The numbers do not depend on the number of "
      .. "threads.",
    example = [[
mt.seed(7)
local first = mt.rand { 3 }
mt.seed(7)
print(first == mt.rand { 3 }) --> true]],
  },
  {
    name = "memory",
    signature = "device: device = cpu",
    returns = "table",
    text = "A device's memory, in bytes. `used` is what is in use now, and `peak` is the most that was ever in use. "
      .. "`cached` is freed memory that is kept for reuse, and `limit` is the memory cap.",
    example = [[
local x = mt.empty({ 1000000 }, "uint8")
print(mt.memory().used >= x.size) --> true]],
  },
  {
    name = "set_num_threads",
    signature = "n: integer",
    returns = "",
    text = "Sets how many threads an op may use. The default is `MOONTENSOR_NUM_THREADS`, or else the CPUs that the "
      .. "process may use. The results of Moontensor's own kernels do not depend on it.",
    example = [[
local before = mt.get_num_threads()
mt.set_num_threads(1)
print(mt.get_num_threads()) --> 1
mt.set_num_threads(before)]],
  },
  {
    name = "get_num_threads",
    signature = "",
    returns = "integer",
    text = "How many threads an op may use.",
    example = [[print(mt.get_num_threads() >= 1) --> true]],
  },
  {
    name = "set_printoptions",
    signature = "*, precision: integer?, threshold: number?, edgeitems: integer?, linewidth: integer?",
    returns = "table",
    text = "Sets how tensors print, and returns all the previous options. `precision` is the maximum number of digits "
      .. "after the point, by default 6. A tensor with more than `threshold` elements, by default 1,000, shows only "
      .. "`edgeitems` items at each end of a dimension, by default 3. Rows wrap at `linewidth`, which by default is "
      .. "80, or the terminal's width in the interpreter.",
    example = [[
local before = mt.set_printoptions { precision = 2 }
print(mt.tensor { math.pi }) --> tensor {1} float64 cpu: {3.14}
mt.set_printoptions(before)]],
  },
  {
    name = "on_warning",
    signature = "fn: function?",
    returns = "function?",
    text = "Sets `fn` as the handler that gets the text of each warning, and returns the previous handler. An error "
      .. "in `fn` is raised by the call that warned. Without a handler, warnings go to Lua's `warn`, or are dropped "
      .. "before Lua 5.4.",
    example = [[
local before = mt.on_warning(print)
print(mt.on_warning(before) == print) --> true]],
  },
  {
    name = "version",
    constant = true,
    returns = "string",
    text = "Moontensor's version, as major.minor.patch.",
    example = [[print(mt.version:find "^%d+%.%d+%.%d+$" ~= nil) --> true]],
  },
}
