-- Functionals among the rest of a model: fields, solvers, rows, files, fits and pictures.
package.path = arg[0]:gsub("[^/]*$", "?.lua;") .. package.path
local T = require "testing"
local common = require "common"
local gp = require "covary"

local function mixed()
  local m = gp.model{x = {0, 1, 2.5}, y = {0, 0.8, 0.6},
                     kernel = "matern52{variance=1, length=1.5}", noise = 0.01}
  m:observe{x = {0, 2}, y = {1, -0.4}, derivative = 1, errors = 0.05}
  return m:observe{from = {3}, to = {4}, y = {-0.3}, noise = true}
end

T.test("a field has the matrix kernel of the textbooks", function()
  for inputs = 2, 3 do
    local x = common.points(2, inputs, inputs)
    local m = gp.model{kernel = "se{variance=1, length=1}", mean = "zero"}
    local d = gp.array(x[1]) - gp.array(x[2])
    local r2 = (d * d):sum()
    local solenoidal = m:predict(x, {field = "divergence_free", cov = true}).cov
    local irrotational = m:predict(x, {field = "curl_free", cov = true}).cov
    for i = 1, inputs do
      for j = 1, inputs do
        local same, bell = i == j and 1 or 0, math.exp(-r2 / 2)
        T.near(irrotational[i][inputs + j], (same - d[i] * d[j]) * bell, 1e-13, 1)
        T.near(solenoidal[i][inputs + j], (d[i] * d[j] + same * (inputs - 1 - r2)) * bell, 1e-13, 1)
      end
    end
  end
end)

T.test("predicted fields keep their constraint, whatever was observed", function()
  local at, h = gp.array{0.9, 1.2, 0.6}, 1e-4
  for _, field in ipairs{"divergence_free", "curl_free"} do
    local m = gp.model{kernel = "rq{variance=1, length={1, 1.5, 2}, alpha=2}", noise = 0.1}
    m:observe{x = common.points(6, 3, 1), y = common.points(6, 3, 2), field = field}
    common.check_gradient(m, 1e-7)
    local slopes = {}
    for j = 1, 3 do
      local step = gp.zeros(3)
      step[j] = h
      local p = m:predict({at + step, at - step}, {field = field}).mean
      slopes[j] = (p[1] - p[2]) / (2 * h)
      T.near(m:predict({at}, {field = field, derivative = j}).mean[1], slopes[j], 1e-6, 1)
    end
    local spread, twist = slopes[1][1] + slopes[2][2] + slopes[3][3], slopes[1][2] - slopes[2][1]
    T.equal(math.abs(spread) < 1e-6, field == "divergence_free")
    T.equal(math.abs(twist) < 1e-6, field == "curl_free")
    local divergence = {{derivative = 1, axis = 1}, {derivative = 2, axis = 2},
                        {derivative = 3, axis = 3}}
    T.near(m:predict({at}, {field = field, operator = divergence}).mean[1], spread, 1e-6, 1)
  end
end)

T.test("every exact solver predicts them, and only dense observes integrals", function()
  local x = gp.linspace(0, 5, 60)
  local function made(solver, kernel)
    return gp.model{x = x, y = x:sin(), kernel = kernel, noise = 0.1, mean = "linear",
                    solver = solver}
  end
  for solver, kernel in pairs{statespace = "matern32{variance=1, length=1}",
                              lowrank = "se{variance=1, length=3}"} do
    local fast, dense = made(solver, kernel), made("dense", kernel)
    for _, asked in ipairs{{derivative = 1, cov = true}, {to = {2, 7}, cov = true}} do
      local got, want = fast:predict({1, 2.2}, asked), dense:predict({1, 2.2}, asked)
      for _, name in ipairs{"mean", "sd", "cov"} do T.near(got[name], want[name], 1e-7, 1e-2) end
    end
    T.equal(#fast:sample({1, 2}, 3, {derivative = 1}), 3)
    T.fails(function() fast:observe{from = {1}, to = {2}, y = 1} end, solver, "no observed",
            "integrals")
    T.near(fast:evidence(), (dense:evidence()), 1e-9)
  end
  local m = made(nil, "matern32{variance=1, length=1}")
  T.equal(m:solver(), "statespace")
  T.equal(m:observe{from = {1}, to = {2}, y = 1}:solver(), "dense")
  T.equal(m:remove(61):clone():solver(), "statespace")
  T.fails(function() made("vecchia", "se"):integral(0, 1) end, "vecchia", "exact solver")
end)

T.test("rows of all kinds are added, removed, left out, copied and saved", function()
  local m = mixed()
  T.equal(table.concat(m:data().observed, ";"), "value;value;value;df/dx;df/dx;integral to 4")
  local held_out = m:loo()
  T.contains(tostring(m), "observed  3 values, 2 derivatives, 1 integral")
  T.near(held_out.mean[5], m:clone():remove(5):predict({2}, {derivative = 1}).mean[1], 1e-9)
  local without = m:clone():remove(6):predict({3}, {to = {4}})
  T.near(held_out.sd[6], math.sqrt(without.sd[1] ^ 2 + 0.01), 1e-9)
  T.near(m:cv{folds = 6}.mean, held_out.mean, 1e-9)
  m:add{x = {5}, y = {-1}}:remove{1, 4}
  m:save(T.file("mixed.json"))
  local loaded = gp.load(T.file("mixed.json"))
  T.near(loaded:evidence(), (m:evidence()), 1e-12)
  T.near(loaded:integral(1, 6), (m:integral(1, 6)), 1e-12)
  local unsigned = T.read(T.file("mixed.json")):gsub(',%s*"checksum":%s*"[^"]*"', "")
  T.file("broken.json", (unsigned:gsub('("along":%s*%[%s*)1', "%17")))
  T.fails(function() gp.load(T.file("broken.json")) end, "no derivative along input 7")
end)

T.test("a fit of a field does not depend on the units", function()
  local function fitted(unit)
    local x = gp.array(common.points(15, 2, 8))
    local y = gp.stack(x:column(2):cos(), (2 * x:column(1)):sin())
      + gp.array(common.points(15, 2, 9)) / 10
    local m = gp.model{kernel = "se", mean = "zero"}:observe{x = x * unit, y = y,
                                                             field = "divergence_free"}
    return m:fit().evidence, m:params()["se.length"] / unit, m:params().noise
  end
  T.near({fitted(1e6)}, {fitted(1)}, 1e-3)
  T.near(select(3, fitted(1e-4)), 0.04 / 12, 0.6)
end)

T.test("a field cannot show the constant, and its fit does not complain of that", function()
  local x = gp.array(common.points(15, 2, 8))
  local y = gp.stack(x:column(2):cos(), x:column(1):sin()) + gp.array(common.points(15, 2, 9)) / 10
  local m = gp.model{kernel = "se"}:observe{x = x, y = y, field = "divergence_free"}
  T.equal(table.concat(m:fit().warnings):find("constant"), nil)
end)

T.test("tables name the columns, and their gaps are skipped", function()
  local t = gp.read(T.file("t.csv", "a,b,y,ya,end\n0,0,1,2,1\n1,0,2,,3\n0,1,0,1,\n"))
  local m = gp.model{data = t, x = {"a", "b"}, y = "y", kernel = "se{variance=1, length=1}",
                     noise = 0.1}
  local same = m:clone():observe{x = {{0, 0}, {0, 1}}, y = {2, 1}, derivative = 1, errors = 0.1}
  m:observe{data = t, y = "ya", derivative = "a", errors = 0.1}
  T.near(m:evidence(), (same:evidence()), 1e-13)
  local p = m:predict(t, {to = {a = "end"}})
  T.near(p.mean[2], (m:integral({a = 1, b = 0}, {a = 3, b = 0})), 1e-13)
  T.equal(p.mean:gaps():sum(), 1)
  T.fails(function() m:predict(t, {derivative = "c"}) end, "derivative names 'c'")
  T.fails(function() m:predict(t, {derivative = {1, 1, 1}}) end, "up to the second")
  T.fails(function() m:observe{x = {{0, 0}}, y = {1}} end, "m:add takes values")
  T.fails(function() m:observe{x = {{0, 0}}, y = {1}, field = "curl_free"} end,
          "2 numbers at each point")
end)

T.test("draws of the parameters predict slopes", function()
  local draws = mixed():mcmc{draws = 20, warmup = 20, chains = 1, seed = 1}
  local ends = draws:predict{0.4999, 0.5001}.mean
  T.near(draws:predict({0.5}, {derivative = 1}).mean[1], (ends[2] - ends[1]) / 2e-4, 1e-6)
end)

T.test("what is not linear in the function says so", function()
  for _, extra in ipairs{{transform = "log"}, {likelihood = "poisson"}} do
    extra.x, extra.y, extra.kernel = {0, 1, 2}, {1, 3, 2}, "se{variance=1, length=1}"
    local m = gp.model(extra)
    T.fails(function() m:predict({1}, {derivative = 1}) end, "latent = true")
    T.fails(function() m:sample({1}, 1, {derivative = 1}) end, "latent = true")
    T.fails(function() m:observe{x = {1}, y = 1, derivative = 1} end,
            "cannot go with observed slopes")
    local ends = m:predict({0.4999, 0.5001}, {latent = true}).mean
    T.near(m:predict({0.5}, {derivative = 1, latent = true}).mean[1], (ends[2] - ends[1]) / 2e-4,
           1e-6)
  end
end)

T.done()
