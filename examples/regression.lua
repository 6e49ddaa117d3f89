-- Fits the last column of a CSV file to the others by least squares, and reports each coefficient's uncertainty.
--
--   scripts/run examples/regression.lua [FILE.csv]
--
-- Without a file it reads rents.csv, whose made-up rents are 250 + 11 area - 3 age - 18 distance, plus noise.
local mt = require "moontensor"
local terminal = require "moontensor.terminal"

local path = arg[1] or arg[0]:gsub("[^/]*$", "rents.csv", 1)
local data, names = mt.load(path)

-- Empty cells are read as NaN.
local complete = data[data:isfinite():all(2)]
print(("%d of %d rows are complete."):format(#complete, #data))

local design = mt.concat({ mt.ones { #complete, 1 }, complete[{ {}, { 1, -2 } }] }, 2)
local observed = complete[{ {}, -1 }]
local coefficients, _, rank = mt.linalg.lstsq(design, observed)
assert(rank:item() == #coefficients, "some columns are combinations of the others")
assert(#complete > #coefficients, "there are too few rows to judge the fit")

local residuals = observed - design:matmul(coefficients)
local variance = (residuals ^ 2):sum() / (#complete - #coefficients)
local standard_errors = (variance * (design:pinv() ^ 2):sum(2)):sqrt()

for i = 1, #coefficients do
  local name = i == 1 and "(intercept)" or names and names[i - 1] or "column " .. i - 1
  print(("%-14s %10.3f ± %.3f"):format(name, coefficients[i], standard_errors[i]))
end
print(("R² is %.3f. The residuals:"):format(1 - residuals:var():item() / observed:var():item()))
terminal.hist(residuals, { bins = 7 })
