-- Runs a training loop with a progress bar, and then plots the loss.
local terminal = require "moontensor.terminal"

local WIDTH = 30

---@param steps integer
---@param take_step fun(step: integer): number it returns the loss
return function(steps, take_step)
  local losses, drawn = {}, nil
  for step = 1, steps do
    losses[step] = take_step(step)
    local filled = math.floor(WIDTH * step / steps)
    if filled ~= drawn then
      local bar = ("#"):rep(filled) .. ("."):rep(WIDTH - filled)
      io.write(("\r[%s] step %d of %d, loss %.3f "):format(bar, step, steps, losses[step]))
      io.flush()
      drawn = filled
    end
  end
  print "\nLoss, by step:"
  terminal.plot(losses, { height = 10 })
end
