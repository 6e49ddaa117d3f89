-- What the operators share. ONNX counts axes and indices from 0; the functions here take those, unless they say so.
local compat = require "moontensor.compat"
local errors = require "moontensor.onnx.errors"
local mt = require "moontensor"

local common = {}

local MAX_EXACT_INTEGER = 2 ^ 53

---The elements as Lua integers. Those beyond 2^53, with which files mean "to the end", are cut to that.
---@param x moontensor.Tensor
---@return integer[]
function common.integers(x)
  local list = x:astype("float64"):flatten():totable()
  for i, number in ipairs(list) do
    list[i] = compat.to_integer(math.max(-MAX_EXACT_INTEGER, math.min(number, MAX_EXACT_INTEGER)))
    if not list[i] then errors.raise("%s is not a whole number", tostring(number)) end
  end
  return list
end

---Our axis, from 1.
---@param axis integer
---@param ndim integer
---@return integer
function common.axis(axis, ndim)
  if axis < -ndim or axis >= ndim then errors.raise("the axis %.0f is out of range for %d dimensions", axis, ndim) end
  return axis % ndim + 1
end

---@param axes integer[]? all, by default
---@param ndim integer
---@return integer[]
function common.axes(axes, ndim)
  local list = {}
  for i = 1, axes and #axes or ndim do
    list[i] = axes and common.axis(axes[i], ndim) or i
  end
  return list
end

---Our indices, from 1. Negative ones count from the end in both.
---@param indices moontensor.Tensor
---@return moontensor.Tensor
function common.positions(indices) return indices + indices:greater_equal(0) end

---@param x moontensor.Tensor
---@param dtype string
---@return moontensor.Tensor
function common.cast(x, dtype) return x.dtype == dtype and x or x:astype(dtype) end

---@param x moontensor.Tensor
---@return boolean
function common.is_float(x) return x.dtype:find "float" ~= nil end

---The least value of a dtype.
---@param dtype string
---@return moontensor.Tensor
function common.lowest(dtype) return mt.tensor(dtype == "bool" and 0 or -math.huge):astype(dtype) end

---@generic T
---@param count integer
---@param value T
---@return T[]
function common.filled(count, value)
  local list = {}
  for i = 1, count do
    list[i] = value
  end
  return list
end

---@generic T
---@param list T[]
---@param first integer from 1
---@param last integer?
---@return T[]
function common.part(list, first, last) return { compat.unpack(list, first, last or #list) } end

---@param list integer[]
---@param first integer? from 1
---@param last integer?
---@return integer
function common.product(list, first, last)
  local product = 1
  for i = first or 1, last or #list do
    product = product * list[i]
  end
  return product
end

---Refuses a list of the wrong length.
---@generic T
---@param name string
---@param list T[]
---@param count integer
---@return T[]
function common.of_length(name, list, count)
  if #list ~= count then errors.raise("%s must have %d elements, not %d", name, count, #list) end
  return list
end

---The key of `count` places along our `axis`.
---@param axis integer
---@param start integer from 0
---@param count integer
---@param step integer?
---@return table
function common.range(axis, start, count, step)
  local key = common.filled(axis, {})
  key[axis] = count > 0 and { start + 1, start + 1 + (count - 1) * (step or 1), step = step } or { 1, 0 }
  return key
end

---A view of those places.
---@param x moontensor.Tensor
---@param axis integer
---@param start integer
---@param count integer
---@param step integer?
---@return moontensor.Tensor
function common.narrow(x, axis, start, count, step) return x[common.range(axis, start, count, step)] end

---The slice at our `position` along our `axis`, without that axis. Indexing would turn a vector's into a number.
---@param x moontensor.Tensor
---@param axis integer
---@param position integer
---@return moontensor.Tensor
function common.slice_at(x, axis, position) return common.narrow(x, axis, position - 1, 1):squeeze(axis) end

---A vector, shaped to broadcast along our `axis` of a tensor of `ndim` dimensions.
---@param vector moontensor.Tensor
---@param axis integer
---@param ndim integer
---@return moontensor.Tensor
function common.along(vector, axis, ndim)
  local shape = common.filled(ndim, 1)
  shape[axis] = vector.size
  return vector:reshape(shape)
end

---A matrix whose rows are the dimensions before our `axis`.
---@param x moontensor.Tensor
---@param axis integer
---@return moontensor.Tensor
function common.as_matrix(x, axis)
  local shape = x.shape
  return x:reshape { common.product(shape, 1, axis - 1), common.product(shape, axis) }
end

---Extends each axis by a pair `{before, after}`, or cuts it where a number is negative.
---@param x moontensor.Tensor
---@param widths integer[][]
---@param filler moontensor.TensorLike
---@return moontensor.Tensor
function common.pad(x, widths, filler)
  local shape, inside, grows = x.shape, {}, false
  for axis, pair in ipairs(widths) do
    local size, before = shape[axis] + pair[1] + pair[2], math.max(pair[1], 0)
    if size < 0 then errors.raise("the pads cut more than the %d elements of axis %d", shape[axis], axis - 1) end
    local kept = math.max(0, shape[axis] + math.min(pair[1], 0) + math.min(pair[2], 0))
    if kept < shape[axis] then x = common.narrow(x, axis, before - pair[1], kept) end
    shape[axis], inside[axis] = size, { before + 1, before + kept }
    grows = grows or size > kept
  end
  if not grows then return x end
  local padded = mt.full(shape, filler, x.dtype)
  padded[inside] = x
  return padded
end

---Applies mt.nn's `layer_norm` or `rms_norm` from our `axis` on. Those take a scale and a bias of just the normalized
---shape, where ONNX's may broadcast.
---@param norm function
---@param x moontensor.Tensor
---@param axis integer
---@param epsilon number
---@param scale moontensor.Tensor?
---@param bias moontensor.Tensor?
---@return moontensor.Tensor
function common.normalize(norm, x, axis, epsilon, scale, bias)
  local shape, options = common.part(x.shape, axis), { eps = epsilon }
  local function fits(t) return t and table.concat(t.shape, ",") == table.concat(shape, ",") end
  if fits(scale) and fits(bias) then return norm(x, shape, scale, bias, options) end
  local y = fits(scale) and norm(x, shape, scale, options) or norm(x, shape, options)
  if scale and not fits(scale) then y = y * scale end
  return bias and y + bias or y
end

return common
