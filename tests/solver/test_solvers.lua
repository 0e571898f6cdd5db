-- Every solver must give what the dense one gives, on random models that suit it.
local T = require "testing"
local gp = require "covary"
local problems = dofile(T.source .. "/tests/solver/problems.lua")

local function model(p, solver)
  local spec = {solver = solver}
  for key, value in pairs(p.spec) do spec[key] = value end
  return gp.model(spec)
end

local function same(got, want, keys, tolerance)
  for _, key in ipairs(keys) do T.near(got[key], want[key], tolerance or 1e-8, 1) end
end

local function same_by_name(got, want, tolerance)
  for name, value in pairs(want) do T.near(got[name], value, tolerance, 1) end
end

local function same_posterior(m, dense, p)
  T.near(m:evidence(), dense:evidence(), 1e-9, 1)
  same(m:predict(p.at), dense:predict(p.at), {"mean", "sd", "sd_obs"}, 1e-7)
end

local properties = {}

local function property(name, check) properties[#properties + 1] = {name = name, check = check} end

property("evidence and gradient", function(m, dense)
  same_by_name(select(2, m:evidence()), select(2, dense:evidence()), 1e-9)
  same_by_name(m:gradient(), dense:gradient(), 1e-7)
end)

property("estimated means", function(m, dense)
  local got, want = {m:coefficients()}, {dense:coefficients()}
  for i = 1, 2 do same_by_name(got[i], want[i], 1e-8) end
end)

property("prediction", function(m, dense, p)
  same_posterior(m, dense, p)
  local want = dense:predict(p.at, {cov = true})
  same(m:predict(p.at, {cov = true}), want, {"mean", "cov"})
  m:gradient()
  same(m:predict(p.at, {sd = false}), want, {"mean"})
end)

property("components", function(m, dense, p)
  for term = 1, 2 do
    local how = {component = term}
    if term == 1 or pcall(dense.predict, dense, p.at, how) then
      same(m:predict(p.at, how), dense:predict(p.at, how), {"mean", "sd"}, 1e-7)
    else
      T.fails(function() m:predict(p.at, how) end, "no component 2")
    end
  end
end)

property("the moments of samples", function(m, dense, p)
  local count, want = 4000, dense:predict(p.at, {cov = true})
  local draws, five_errors = m:sample(p.at, count, {seed = 1}), 5 / math.sqrt(count)
  local function standard(i) return (draws:column(i) - want.mean[i]) / want.sd[i] end
  for i = 1, #p.at do
    T.near(standard(i):mean(), 0, five_errors, 1)
    for j = 1, i do
      local correlation = want.cov[i][j] / want.sd[i] / want.sd[j]
      T.near((standard(i) * standard(j)):mean(), correlation, five_errors * math.sqrt(2), 1)
    end
  end
end)

property("leaving rows out", function(m, dense)
  same(m:loo(), dense:loo(), {"mean", "sd"})
  for _, folds in ipairs{3, #m // 7} do
    same(m:cv{folds = folds}, dense:cv{folds = folds}, {"mean", "sd"})
  end
end)

property("new parameter values", function(m, dense, p)
  m:predict(p.at)
  local values = {}
  for name, value in pairs(dense:params()) do
    if name:find("length") or name:find("noise") then values[name] = 1.3 * value end
  end
  same_posterior(m:set(values), dense:set(values), p)
  same_posterior(m:clone(), dense, p)
end)

property("removing and adding rows", function(m, dense, p)
  local data = p.spec.data
  local level = data.x1:eq(data.x1[1])
  m:evidence()
  same_posterior(m:remove(level), dense:remove(level), p)
  same_posterior(m:add{data = data[level]}, dense:add{data = data[level]}, p)
end)

property("saving and loading", function(m, dense, p)
  m:save(T.file("model.json"))
  local loaded = gp.load(T.file("model.json"))
  T.equal(loaded:solver(), (m:solver()))
  same_posterior(loaded, dense, p)
end)

for _, method in ipairs{"ml", "reml"} do
  property("fitting by " .. method, function(m, dense)
    local fit = m:fit{method = method, restarts = 0}
    problems.same_evidence(m, dense:clone():set(m:params()))
    T.near(fit.objective, dense:fit{method = method, restarts = 0}.objective, 1e-4, 1)
  end)
end

-- An argument draws other models, and a second names the one solver to test.
local solvers = {"statespace", "grid", "lowrank", "groups", "inducing"}
for _, solver in ipairs(arg[2] and {arg[2]} or solvers) do
  for index, case in ipairs(problems[solver]) do
    math.randomseed(index + 100 * (tonumber(arg[1]) or 0))
    local p = problems[solver].make(case)
    for _, each in ipairs(properties) do
      T.test(("%s: %s (%s)"):format(solver, each.name, p.name), function()
        local m <close>, dense = model(p, solver), model(p, "dense")
        each.check(m, dense, p)
        T.equal(m:solver(), solver)
      end)
    end
  end
end

if arg[2] then T.done() end

for solver, case in pairs{statespace = problems.statespace[1], grid = {"se{length=L}", {5}, {6}},
                          lowrank = {1, 40, "se{variance=V, length=L}"}} do
  T.test(solver .. ": the posterior of the parameters", function()
    math.randomseed(1)
    local p, settings = problems[solver].make(case), {chains = 2, draws = 400, seed = 1}
    local got, want = model(p, solver):mcmc(settings), model(p, "dense"):mcmc(settings)
    for _, name in ipairs(want.names) do
      local logs = want.draws[name]:log()
      local standard_error = logs:sd() * math.sqrt(1 / got.ess[name] + 1 / want.ess[name])
      T.near(got.draws[name]:log():mean() - logs:mean(), 0, 5, standard_error)
    end
  end)
end

T.done()
