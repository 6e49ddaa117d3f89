return {
  title = "The terminal",
  text = 'The REPL has these as globals. A script gets them with `require "moontensor.terminal"`. Pictures go to '
    .. "`file`, by default `io.output()`, and are as wide as the terminal unless `width` says otherwise.",
  {
    name = "terminal.plot",
    signature = "x, y?, *, title: string?, labels: table?, save: string?, width: int?, height: int = 15, file: any?",
    returns = "",
    text = "Draws `y` against `x`, or with one argument against 1, 2, 3 and so on. Each column of a matrix is a line, "
      .. "and `labels` names the lines. NaN and infinities leave gaps. `y` may also be a list of series. A series is "
      .. 'a table with `y`, and optionally its own `x`, a `label`, and a `style` of "line" or "points". If `save` is '
      .. "a path that ends in `.svg`, the picture goes to that file instead of the terminal.",
    empty = "A tensor with no elements is an error.",
    example = [[
local x = mt.arange(0, 6.3, 0.1)
require("moontensor.terminal").plot(x, x * (x - 3) * (x - 6), { height = 8 })]],
  },
  {
    name = "terminal.scatter",
    signature = "x, y?, *, title: string?, labels: table?, save: string?, width: int?, height: int = 15, file: any?",
    returns = "",
    text = 'Like `terminal.plot`, but the points are not joined, unless a series has the `style` "line".',
    empty = "A tensor with no elements is an error.",
    example = [[
local x = mt.linspace(0, 3, 40)
local series = { { y = x * x + mt.randn { 40 }, label = "measured" }, { y = x * x, label = "model", style = "line" } }
require("moontensor.terminal").scatter(x, series, { title = "A parabola", save = "parabola.svg" })]],
  },
  {
    name = "terminal.hist",
    signature = "x, *, bins: int = 15, width: int?, file: any?",
    returns = "",
    text = "Draws a histogram of all the elements, in bins of equal width. NaNs and infinities are counted separately.",
    empty = "A tensor with no elements is an error.",
    example = [[require("moontensor.terminal").hist(mt.randn { 10000 })]],
  },
  {
    name = "terminal.imshow",
    signature = "m, *, width: int?, height: int = 20, file: any?",
    returns = "",
    text = "Draws a matrix, with its first row at the top and a colour key below. If the matrix does not fit, evenly "
      .. "spaced rows and columns are shown. NaNs and infinities are red, or `?` if there is no colour. An image, "
      .. "{height, width, channels}, is drawn in its own colours. Its values range from 0 to 1 for floats, to 65535 "
      .. "for uint16, and to 255 for other integers.",
    empty = "A tensor with no elements is an error.",
    example = [[require("moontensor.terminal").imshow(mt.eye(4))]],
  },
  {
    name = "terminal.timeit",
    signature = "fn: function, ...: any",
    returns = "table",
    text = "Times `fn(...)` by the wall clock, in up to seven rounds after one call to warm up. The result prints as "
      .. "a summary. Its fields `median`, `min` and `max` are the seconds for one call. A GPU works asynchronously, "
      .. "so to time one, make `fn` read an element of its result.",
    example = [[
local timing = require("moontensor.terminal").timeit(mt.inverse, mt.eye(4))
print(timing.min <= timing.median) --> true]],
  },
}
