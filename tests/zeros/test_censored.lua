-- Values that are only limits.
local gp = require "covary"
local T = require "testing"
local common = dofile((arg[0]:match "^(.*)/" or ".") .. "/common.lua")

local n = 80
local x = gp.linspace(0, 10, n)
local truth = (x:sin() + 0.3 * gp.randn(n, {seed = 3})):exp()
local t = gp.table{x = x, y = truth:clamp(0.7, 2.5), low = truth:lt(0.7), high = truth:gt(2.5)}
local cells = {}
for i = 1, n do
  cells[i] = ("%.17g,%s%.17g"):format(x[i], t.low[i] == 1 and "<" or t.high[i] == 1 and "> " or "",
                                      t.y[i])
end
local file = T.file("limits.csv", "x,y\n" .. table.concat(cells, "\n") .. "\n")

local function model(options)
  local given = {data = t, x = "x", y = "y", below = "low", above = "high", transform = "log",
                 kernel = "se{length = 1.5, variance = 0.7}", noise = 0.09}
  for key, value in pairs(options or {}) do given[key] = value or nil end
  return gp.model(given)
end

T.test("one limit among measurements has its textbook evidence", function()
  local given = {x = {0, 1, 2}, y = {1.5, 2, 0.8}, kernel = "se{length = 1, variance = 1}",
                 mean = 0, noise = 0.1, transform = "log"}
  local measured = gp.model(given):remove{3}
  local p = measured:predict({2}, {latent = true})
  local below = common.normal_cdf((math.log(0.8) - p.mean[1]) / p.sd_obs[1])
  given.y = {1.5, 2, "<0.8"}
  local m = gp.model(given)
  local tolerance = m:inference() == "ep" and 1e-6 or 0.05
  T.near(m:evidence(), measured:evidence() + math.log(below), tolerance)
  T.near(m:cv{folds = 3}.log_density[3], math.log(below), 1e-6)
  T.near(gp.score({"<0.8"}, measured:predict{2}).log_score, math.log(below), 1e-9)
  T.near(gp.score({">0.8"}, measured:predict{2}).log_score, math.log(1 - below), 1e-9)
  given.y, given.above = {1.5, 2, 0.8}, {false, false, true}
  T.near(gp.model(given):evidence(), measured:evidence() + math.log(1 - below), tolerance)
end)

T.test("without any limit it is the exact model", function()
  local exact, none = model{below = false, above = false}, model{below = 0 * x, above = false}
  T.near(none:evidence(), exact:evidence(), 1e-7)
  T.near(none:loo().log_score, exact:loo().log_score, 1e-6)
  T.near(none:predict{3}.sd_obs[1], exact:predict{3}.sd_obs[1], 1e-6)
end)

T.test("cells, flags and the model's own table say the same", function()
  local m, read = model(), gp.read(file)
  for _, data in ipairs{read, m:data()} do
    T.near(model{data = data, x = false, y = false, below = false, above = false}:evidence(),
           m:evidence(), 1e-9)
  end
  T.near(model{x = "rest"}:evidence(), m:evidence(), 1e-9)
  T.near(m:clone():remove(x:gt(5)):add{data = read[x:gt(5)]}:evidence(), m:evidence(), 1e-7)
  local values, below, above = gp.limits(read.y)
  T.equal(((values - t.y):abs() + (below - t.low):abs() + (above - t.high):abs()):max(), 0)
end)

T.test("the gradient, draws, files and residuals", function()
  for _, inference in ipairs{"auto", "laplace"} do
    common.check_gradient(model{inference = inference, transform = {"boxcox", power = 0.3}})
    common.check_gradient(model{inference = inference, transform = false, errors = 0 * x + 0.1})
  end
  common.check_draws_and_file(model(), {1, 3, 4.7})
  common.check_residuals(model())
end)

T.test("a fit sees beyond the limits", function()
  local m = model()
  m:fit{restarts = 0}
  T.near(m:predict({4.71}, {latent = true}).mean[1], -1, 0.35)
  T.near(m:params().noise, 0.09, 0.5)
  local loo = m:loo()
  T.equal(loo.residual:gaps():sum(), t.low:sum() + t.high:sum())
  T.near(loo.rmse, (loo.residual[~loo.residual:gaps()] ^ 2):mean() ^ 0.5, 1e-12)
  T.contains(tostring(m), ("%d rows below a limit"):format(t.low:sum()))
end)

T.test("each of several outputs has its own limits", function()
  local read = gp.read(file)
  read.other, read.low, read.high, read.plain = x:cos():exp(), t.low, t.high, t.y
  local by_cells = model{data = read, y = {"other", "y"}, below = false, above = false}
  local by_flags = model{data = read, y = {"other", "plain"}, below = {false, "low"},
                         above = {false, "high"}}
  T.near(by_cells:evidence(), by_flags:evidence(), 1e-9)
  T.equal(select(2, gp.limits(by_cells:data().value)):sum(), t.low:sum())
  local late = read[x:gt(5)]
  local function without_late(m) return m:clone():remove{numbers = x:gt(5):where()} end
  T.near(without_late(by_cells):add{data = late}:evidence(), by_cells:evidence(), 1e-7)
  T.near(without_late(by_flags):add{data = late, below = {false, "low"}, above = {false, "high"}}
    :evidence(), by_flags:evidence(), 1e-7)
  T.fails(function() by_flags:add{data = late} end, "below or above")
end)

T.test("a limit is never taken for a measurement or a category", function()
  local read = gp.read(file)
  T.fails(function() gp.model{data = read, x = "y", y = "x"} end, "holds limits")
  T.fails(function() gp.model{data = read, x = "x", y = x, errors = "y"} end, "holds limits")
  T.fails(function() gp.model{data = read, likelihood = "student"} end, "censored", "Gaussian")
  T.fails(function() gp.experts{data = read} end, "limits")
  T.fails(function() gp.variogram{data = read, x = "x", y = "y"} end, "limits")
  T.fails(function() model{below = false, above = false}:add{data = read} end, "is a limit")
  T.fails(function() gp.compare(model(), model{below = false}) end, "different values")
  T.fails(function() model():add{data = t} end, "below or above")
  T.fails(function() model{above = "low"} end, "both below and above")
  T.fails(function() model{below = "x"} end, "true or false", "row 2")
  T.equal(#gp.model{data = read, x = "y", y = "x", levels = "y"}, n)
end)

T.done()
