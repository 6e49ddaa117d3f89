-- An incompressible fluid in a box whose edges wrap around, solved by the pseudo-spectral method: derivatives are taken
-- of Fourier series, and products on the grid. Its state is the vorticity, which the flow carries and viscosity
-- spreads. Lengths are in cells.
local mt = require "moontensor"

---@class Fluid
---@field spectrum Tensor the Fourier transform of the vorticity
local Fluid = {}
Fluid.__index = Fluid

---@param vorticity Tensor float32 `{height, width}`, both even
---@param viscosity number
---@return Fluid
function Fluid.new(vorticity, viscosity)
  local height, width = vorticity.shape[1], vorticity.shape[2]
  local kx, ky = mt.meshgrid(
    2 * mt.pi * mt.fft.rfftfreq(width, { dtype = "float32" }),
    2 * mt.pi * mt.fft.fftfreq(height, { dtype = "float32" })
  )
  local k_squared = kx ^ 2 + ky ^ 2
  local d_dx, d_dy = mt.complex(0, kx), mt.complex(0, ky)
  local to_stream_function = mt.where(k_squared:greater(0), 1 / k_squared, 0)
  -- Dropping the top third of the frequencies keeps products from aliasing into the others.
  local kept = k_squared:less((2 * mt.pi / 3) ^ 2):astype "float32"
  return setmetatable({
    spectrum = kept * mt.fft.rfftn(vorticity),
    kept = kept,
    diffusion = -viscosity * k_squared,
    to_velocity = mt.stack { d_dy * to_stream_function, -d_dx * to_stream_function },
    to_gradient = mt.stack { d_dx, d_dy },
  }, Fluid)
end

---@param spectra Tensor
---@return Tensor
local function on_grid(spectra) return mt.fft.irfftn(spectra, { axes = { -2, -1 } }) end

---@return Tensor `{height, width}`
function Fluid:vorticity() return on_grid(self.spectrum) end

---@param vorticity Tensor float32 `{height, width}`
function Fluid:add(vorticity) self.spectrum:add_(self.kept * mt.fft.rfftn(vorticity)) end

---Advances by a three-stage Runge-Kutta step. The fluid should move by less than a cell in that time.
---@param time number
function Fluid:step(time)
  local spectrum = self.spectrum
  for stage = 3, 1, -1 do
    local velocity, gradient = on_grid(self.to_velocity * spectrum), on_grid(self.to_gradient * spectrum)
    local advection = self.kept * mt.fft.rfftn((velocity * gradient):sum(1))
    spectrum = self.spectrum + (time / stage) * (self.diffusion * spectrum - advection)
  end
  self.spectrum = spectrum
end

---@return number
function Fluid:top_speed() return (on_grid(self.to_velocity * self.spectrum) ^ 2):sum(1):max():sqrt():item() end

return Fluid
