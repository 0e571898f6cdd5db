-- What a model's methods give back, and feeding that to the model again.
local gp = require "covary"
local T = require "testing"

local function sample(mean)
  local data = {x = {1, 2, 3, 4, 5, 6}, y = {1, 0 / 0, 2, 9, 3, 4},
                site = {"A", "A", "A", "B", "A", "A"}}
  return gp.model{data = data, x = "x", y = "y", kernel = "se", mean = mean}
end

T.test("rows are removed by their original numbers, or by position", function()
  local m = sample()
  T.near(m:remove{numbers = m:loo().row[3]}:data().x, {1, 3, 5, 6})
  T.near(m:remove{numbers = {6, 1}}:data().x, {3, 5})
  T.fails(function() m:remove{numbers = {3, 2}} end, "no row of the model has the number 2")
  T.fails(function() m:remove{number = 3} end, "did you mean 'numbers'")
  T.near(m:remove{2}:data().x, {3})
end)

T.test("scores say how many rows they leave out", function()
  T.equal(sample():loo().unscored, 0)
  T.equal(sample{terms = "site"}:loo().unscored, 1)
  T.equal(sample{terms = "site"}:cv{folds = 5}.unscored, 1)
end)

T.test("y cannot be in its own mean", function()
  T.fails(function() sample{terms = "y"} end, "'y' is y")
  T.fails(function() sample{terms = "x * Y^2"} end, "'y' is y")
end)

T.test("one point needs no lists", function()
  local m = sample{terms = "site"}
  T.near(m:predict{x = 2, site = "B"}.mean, m:predict{x = {2}, site = {"B"}}.mean)
end)

T.test("results print their fields", function()
  local m = sample()
  for field, result in pairs{
    converged = m:fit(), noise = m:params(), sd_obs = m:predict{1}, residual = m:loo(),
    fold = m:cv(), ["[\"se.length\"]"] = m:gradient(), complexity = select(2, m:evidence()),
    constant = m:coefficients(),
  } do
    T.contains(tostring(result), field .. " = ")
  end
end)

T.test("slips are named in plain words", function()
  T.fails(function() sample(function() end):evidence() end, "returned nothing")
  T.fails(function() gp.model{x = {1}, y = {1, 2}} end, "x has 1 row,")
  T.fails(function() gp.model{solver = gp.zeros(1)} end, "not an array")
  T.fails(function() gp.define{name = "k", formula = "e^(-r/l)", params = {l = 1}} end, "exp(x)")
end)

T.test("the report leaves the other solvers' obstacles to m:solver", function()
  local m = sample()
  T.contains(select(2, m:solver()), "; not statespace")
  T.contains(tostring(m), "solver    dense (exact")
  T.equal(tostring(m):find("statespace"), nil)
end)

T.test("text where numbers belong is shown by a cell that is no number", function()
  local data = {x = {1, 2, 3, 4}, y = {"0", "", "(3)", "(4)"}}
  T.fails(function() gp.model{data = data, x = "x", y = "y"} end, "such as '(3)'")
end)

T.done()
