-- Levenberg-Marquardt as a trust-region method, after Moré, "The Levenberg-Marquardt algorithm: implementation and
-- theory" (1978). Each unknown is scaled by the largest norm that its column of the Jacobian has had, so the units of
-- the unknowns do not matter. One singular value decomposition gives an iteration's step for any damping, without
-- squaring the condition number, and leaves alone the directions that the residuals do not depend on.
local arguments = require "moontensor.library.arguments"
local mt = require "moontensor"
local native = require "moontensor.library.native"

local NAME = "optim.least_squares"
local INFINITY = 1 / 0
local MAX_DAMPING_STEPS = 30

-- Shares of the predicted fall in cost that a step achieves: enough to take it, to keep the radius, and to widen that.
local ACCEPTABLE, FAIR, GOOD = 1e-4, 0.25, 0.75

---The linear model of the residuals at a point. It is in float64, and its steps are in scaled unknowns.
---@class moontensor.LinearModel
---@field values moontensor.Tensor the singular values that are not rounding errors
---@field directions moontensor.Tensor their right singular vectors, as rows
---@field projection moontensor.Tensor the residuals along their left singular vectors, over the residuals' norm

---@class moontensor.Search
---@field f function
---@field x moontensor.Tensor the best point so far
---@field norm number of the residuals there
---@field eps number the precision of `x` and of the residuals
---@field scale moontensor.Tensor?
---@field radius number? the longest scaled step that the model is trusted for
---@field least_projection number the smallest norm of a model's projection so far

---@param x moontensor.Tensor
---@return number
local function norm_of(x) return mt.linalg.vector_norm(x:astype "float64"):item() end

---@param a number
---@param b number
---@return number
local function larger(a, b) return a > b and a or b end

---@param f function
---@param x moontensor.Tensor
---@return moontensor.Tensor
local function residuals_at(f, x) return arguments.tensor(NAME, "the result of f", (f(x:copy()))) end

---@param search moontensor.Search
---@param jacobian moontensor.Tensor scaled
---@param residuals moontensor.Tensor
---@return moontensor.LinearModel
local function linear_model(search, jacobian, residuals)
  local u, values, directions = mt.linalg.svd(jacobian, { full_matrices = false })
  local kept = { { 1, values:greater(values[1] * search.eps * #values):sum():item() } }
  local projection = (residuals / search.norm):matmul(u)
  return { values = values[kept], directions = directions[kept], projection = projection[kept] }
end

---The model's best step that is no longer than about `radius`, in units of the residuals' norm. Newton's method finds
---the damping, from the reciprocal of the step's length, which is nearly linear in the damping.
---@param model moontensor.LinearModel
---@param radius number
---@return moontensor.Tensor step along the model's directions
---@return boolean is_damped
local function best_step(model, radius)
  local squares, slope, damping = model.values:square(), model.values * model.projection, 0
  local step = -model.projection / model.values
  for _ = 1, MAX_DAMPING_STEPS do
    local length = norm_of(step)
    if length <= 1.1 * radius then break end
    damping = damping + (length / radius - 1) / ((step / length):square() / (squares + damping)):sum():item()
    step = -slope / (squares + damping)
  end
  return step, damping > 0
end

---Tries ever shorter steps until one is good enough to take, or too short to matter.
---@param search moontensor.Search
---@param model moontensor.LinearModel
---@param negligible number a scaled step of this length is lost in rounding
---@return "moved"|"converged"|"stuck"
local function move(search, model, negligible)
  -- Close to the minimum, the fall in cost is lost in rounding while `x` still lacks half its digits. Undamped steps
  -- are then judged by whether they keep making the residuals more orthogonal to the Jacobian.
  local projection, noise = norm_of(model.projection), search.eps ^ 0.5
  local is_closing_in = projection ^ 2 < noise and projection < 0.9 * search.least_projection
  if projection < search.least_projection then search.least_projection = projection end

  local norm = search.norm
  while true do
    local step, is_damped = best_step(model, search.radius / search.norm)
    local length = norm_of(step) * search.norm
    if not (length > negligible) then return norm < INFINITY and "converged" or "stuck" end -- luacheck: ignore 581
    local change = step:matmul(model.directions) * search.norm / search.scale
    local trial = (search.x + change:reshape(search.x.shape)):astype(search.x.dtype)
    norm = norm_of(residuals_at(search.f, trial))

    local fitted = model.values * step
    local predicted, achieved = -(fitted * (2 * model.projection + fitted)):sum():item(), 1 - (norm / search.norm) ^ 2
    local share = is_closing_in and not is_damped and achieved > -noise and 1 or achieved / predicted
    if share > GOOD then
      search.radius = larger(search.radius, 2 * length)
    elseif share < FAIR or share ~= share then
      search.radius = length / (achieved > -1 and 2 or 4)
    end
    if share > ACCEPTABLE then
      search.x, search.norm = trial, norm
      return "moved"
    end
  end
end

---A function that computes with Lua numbers has a Jacobian of zeros, so that any point would pass for a minimum. It is
---told from one that ignores `x` by its result at another point.
---@param search moontensor.Search
---@return moontensor.Tensor jacobian
---@return moontensor.Tensor residuals
local function differentiate(search)
  local has_gradient
  local jacobian, residuals = mt.jacobian(function(x)
    local y = arguments.tensor(NAME, "the result of f", (search.f(x)))
    has_gradient = y.requires_grad
    return y
  end, search.x)
  if not has_gradient and not mt.array_equal(residuals, residuals_at(search.f, 1.01 * search.x + 0.001)) then
    native.raise(NAME, "the result of f has no gradient; compute it from x with tensors, not with Lua numbers")
  end
  return jacobian, residuals
end

---@param search moontensor.Search
---@param first_norm number
---@return "moved"|"converged"|"stuck"
local function iterate(search, first_norm)
  local jacobian, residuals = differentiate(search)
  jacobian = jacobian:astype("float64"):reshape { residuals.size, search.x.size }
  local columns, x = mt.linalg.vector_norm(jacobian, { axis = 1 }), search.x:flatten()
  if not columns:isfinite():all() then return "stuck" end
  search.scale = search.scale and mt.maximum(search.scale, columns) or mt.where(columns:equal(0), 1, columns)
  -- The first step may be as long as `x`, or else, where that is near 0, take a small share off the residuals.
  search.radius = search.radius or larger(norm_of(search.scale * x), search.norm / 100)
  local model = linear_model(search, jacobian / search.scale, residuals:astype("float64"):flatten())
  -- The last of these ends a search for a root at 0, where the others shrink along with the steps.
  local size = larger(larger(norm_of(columns * x), search.norm), search.eps * first_norm)
  return move(search, model, search.eps * size)
end

---@param f function
---@param x0 moontensor.Tensor
---@param max_iterations integer
---@return moontensor.Tensor x
---@return table report
local function minimise(f, x0, max_iterations)
  if mt.isdtype(x0.dtype, "complex floating") then native.raise(NAME, "x0 must be real, not " .. x0.dtype) end
  local x = x0:detach():astype(mt.isdtype(x0.dtype, "real floating") and x0.dtype or "float64")
  local residuals = residuals_at(f, x)
  if not mt.isdtype(residuals.dtype, "real floating") then
    native.raise(NAME, "the result of f must be a real float, not " .. residuals.dtype)
  end
  if not residuals:isfinite():all() then native.raise(NAME, "the result of f is not finite at x0") end

  local first_norm, eps = norm_of(residuals), larger(mt.finfo(x.dtype).eps, mt.finfo(residuals.dtype).eps)
  local search = { f = f, x = x, norm = first_norm, eps = eps, least_projection = INFINITY }
  local outcome, iterations = (x.size == 0 or first_norm == 0) and "converged" or "moved", 0
  while outcome == "moved" and iterations < max_iterations do
    outcome, iterations = iterate(search, first_norm), iterations + 1
    if search.norm == 0 then outcome = "converged" end
  end
  return search.x, { converged = outcome == "converged", iterations = iterations, cost = search.norm ^ 2 / 2 }
end

local SIGNATURE = {
  { "f", arguments.callable },
  { "x0", arguments.tensor },
  { "max_iterations", arguments.size, default = 1000, named_only = true },
}

---@param ... any
---@return moontensor.Tensor x
---@return table report
return function(...)
  local given = arguments.read(NAME, SIGNATURE, ...)
  if native.is_recording() then native.raise(NAME, "it cannot be recorded, since its steps depend on the values") end
  return mt.no_grad(minimise, given.f, given.x0, given.max_iterations)
end
