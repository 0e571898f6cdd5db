local gp = require "covary"
local T = require "testing"

local count = 80
local east, north = gp.rand(count, {seed = 1}), gp.rand(count, {seed = 2})
local year = 2000 + (3 * gp.rand(count, {seed = 3})):ceil()
local signal = (4 * east):sin() + north + 0.3 * (year - 2002)
local amount = (signal + 0.3 * gp.randn(count, {seed = 4})):exp()
local data = gp.table{east = east, north = north, year = year, amount = amount,
                      count = (3 * amount):floor(),
                      catch = amount * gp.rand(count, {seed = 5}):lt(0.3 + 0.6 * east)}
local square = gp.grid(gp.linspace(0, 1, 6), gp.linspace(0, 1, 6))
local cells = gp.table{east = square:column(1), north = square:column(2),
                       area = 1 + square:column(1)}

local function model(y, more)
  local given = {data = data, x = {"east", "north", "year"}, y = y,
                 kernel = "matern52{length={0.4, 1, 4}, variance=1}"}
  for key, value in pairs(more or {}) do given[key] = value end
  return gp.model(given)
end

local function in_year(wanted)
  return gp.table{east = cells.east, north = cells.north, year = gp.zeros(#cells) + wanted}
end

local function weighted(draws, weights)
  local sums = gp.zeros(#draws)
  for j = 1, #draws do sums[j] = (draws[j] * weights):sum() end
  return sums
end

T.test("a Gaussian total has the mean and the sd of the covariance matrix", function()
  local m, at = model("amount", {noise = 0.5}), in_year(2002)
  local r, p = m:total(at, {weights = cells.area}), m:predict(at, {cov = true})
  local sd = math.sqrt((weighted(p.cov, cells.area) * cells.area):sum())
  T.near(r.mean, (p.mean * cells.area):sum(), 1e-10)
  T.near(r.sd, sd, 0.03)
  T.near({(r.lower - r.mean) / sd, (r.upper - r.mean) / sd}, {-1.96, 1.96}, 0.06)
  local mean = m:total(at, {weights = cells.area, average = true, level = 0.5})
  T.near(mean.mean, r.mean / cells.area:sum(), 1e-10)
  T.near((mean.upper - mean.lower) / mean.sd, 1.349, 0.05)
end)

local fitted = model("amount", {transform = "log"})
fitted:fit{restarts = 0}
local kinds = {
  counts = model("count", {likelihood = "poisson"}), averaged = fitted,
  ["Box-Cox"] = model("amount", {transform = "boxcox", noise = 0.1}):set{power = 0.3},
  ["Student-t process"] = model("amount", {process = "student", noise = 0.5}),
  hurdle = model("catch", {likelihood = "gamma", zeros = {"hurdle", kernel = "se{length=1}"}}),
}
for _, name in ipairs(require("covary.options").keys(kinds)) do
  T.test(name .. ": totals and exceedance agree with dense sampling", function()
    local m, at, threshold = kinds[name], in_year(2003), name == "counts" and 12 or 3
    local draws = m:sample(at, 8000, {seed = 1})
    local sums, areas = weighted(draws, cells.area), weighted(draws:gt(threshold) + 0, cells.area)
    local r = m:total(at, {weights = cells.area, exceeds = threshold})
    T.near(r.sd, sums:sd(), 0.08)
    T.near({r.mean, r.lower, r.upper}, {sums:mean(), sums:quantile(0.025), sums:quantile(0.975)},
           0.03)
    T.near(r.area.mean, areas:mean(), 0.02)
    T.near(m:total(at, {weights = cells.area, exceeds = sums:quantile(0.7)}).exceeds, 0.3, 0.03, 1)
    local exceeds = m:predict(at, {exceeds = threshold}).exceeds
    for i = 1, #at do T.near(exceeds[i], draws:column(i):gt(threshold):mean(), 0.03, 1) end
  end)
end

T.test("exceedance at a point is a tail of the latent normal", function()
  local at = in_year(2001)
  local p = kinds.counts:predict(at, {exceeds = 5})
  local z = (p.latent_mean - math.log(5)) / p.latent_sd
  T.near(p.exceeds:list(), ((1 + (z / math.sqrt(2)):erf()) / 2):list(), 1e-8, 1)
  T.equal(kinds.counts:predict(at, {exceeds = 0}).exceeds:min(), 1)
  local m = model("amount", {noise = 0.5})
  T.near(m:predict(at, {exceeds = m:predict(at).mean[7]}).exceeds[7], 0.5, 1e-12)
end)

T.test("groups are drawn together, and so have a ratio and a trend", function()
  local r = kinds.counts:total(cells, {weights = "area", by = "year"})
  T.near(r.group:list(), {2001, 2002, 2003}, 0)
  T.near(r.mean[2], kinds.counts:total(in_year(2002), {weights = cells.area}).mean, 1e-10)
  T.equal(r.draws:column(1):cor(r.draws:column(2)) > 0.2, true)
  local ratio, trend = r:ratio(2003, 2001), r:trend{log = true}
  T.near(trend.median, math.log(ratio.median) / 2, 1e-6)
  T.near(r:trend().mean, r:difference(2003, 2001).mean / 2, 1e-10)
  T.equal(trend.lower > 0, true)
  T.contains(tostring(r), "year", "upper")
  local some = kinds.counts:total(cells, {weights = "area", by = "year", at = {year = {2003}}})
  T.near(some.mean[1], r.mean[3], 1e-10)
end)

T.test("points without a group or a weight are left out, gaps and all", function()
  local m, at = kinds.counts, {east = {0.1, 0 / 0, 0.5, 0.9}, north = {0, 0, 0, 0},
                               year = {2001, 2001, 2001, 2001}}
  local p, r = m:predict(gp.table(at)), m:total(at, {by = {"west", "", "west", "east"}})
  T.equal(table.concat(r.group, " "), "east west")
  T.near(r.mean:list(), {p.mean[4], p.mean[1] + p.mean[3]}, 1e-10)
  T.near(m:total(at, {weights = {1, 0, 0, 2}}).mean, p.mean[1] + 2 * p.mean[4], 1e-10)
  T.fails(function() m:total(at) end, "point 2 has no value for east")
  T.fails(function() m:total(at, {weights = {1, 0, 0 / 0, 1}}) end, "weight of point 3 is NaN")
  T.fails(function() m:total(at, {by = {1, 2}}) end, "4 rows, but by has 2")
  T.fails(function() r:ratio("eats", "west") end, "did you mean 'east'")
  T.fails(function() r:trend() end, "numbers or dates")
end)

T.test("each output has its totals", function()
  local m = gp.model{data = data, x = {"east", "north"}, y = {"amount", "count"}}
  local each = m:total(cells, {weights = "area"})
  T.near(each.count.mean, (m:predict(cells).count.mean * cells.area):sum(), 1e-10)
  T.near(m:total(cells, {weights = "area", by = "output"}).mean:list(),
         {each.amount.mean, each.count.mean}, 1e-10)
end)

T.test("a hurdle that averages is drawn in batches at many points", function()
  local m = model("catch", {transform = "log", zeros = {"hurdle", kernel = "se{length=1}"}})
  m:fit{restarts = 0}
  local many = gp.zeros(45 * #cells)
  for i = 1, #many do many[i] = (i - 1) % #cells + 1 end
  local at = in_year(2002)
  local few, all = m:total(at), m:total(at[many], {draws = 2000, weights = 1 / 45})
  T.near({all.lower, all.median, all.upper}, {few.lower, few.median, few.upper}, 0.04)
end)

T.test("a run of MCMC has the totals of its mixture", function()
  local run = model("amount", {noise = 0.5}):mcmc{draws = 32, warmup = 20, seed = 1}
  local at = in_year(2001)
  T.near(run:total(at).mean, run:predict(at).mean:sum(), 1e-9)
end)

T.test("intervals cover the true total of a simulated survey", function()
  local kernel, trials, covered = gp.kernel "matern32{length=0.3, variance=0.5}", 120, 0
  local fine = gp.grid(gp.linspace(0, 1, 9), gp.linspace(0, 1, 9))
  local truths = kernel:sample(fine, trials, {seed = 1})
  for k = 1, trials do
    local rows = gp.permutation(#fine, {seed = k}):slice(1, 25)
    local y = (truths[k][rows] + 0.3 * gp.randn(25, {seed = k})):exp()
    local m = gp.model{x = fine[rows], y = y, kernel = kernel, noise = 0.09, transform = "log"}
    local r, truth = m:total(fine, {level = 0.8, draws = 400}), (truths[k] + 0.045):exp():sum()
    covered = covered + (r.lower < truth and truth < r.upper and 1 or 0)
  end
  -- Three standard errors.
  T.near(covered / trials, 0.8, 0.11, 1)
end)

T.done()
