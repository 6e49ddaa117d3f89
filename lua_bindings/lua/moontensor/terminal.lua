-- Pictures and timings for a terminal. The REPL has these as globals.
return {
  plot = require "moontensor.terminal.plot",
  hist = require "moontensor.terminal.hist",
  imshow = require "moontensor.terminal.imshow",
  timeit = require "moontensor.terminal.timeit",
}
