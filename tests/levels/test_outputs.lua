-- Several outputs: the short form, its methods, the Kronecker solver, and fidelity levels.
local T = require "testing"
local gp = require "covary"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local check_gradient = dofile(T.source .. "/tests/levels/gradient.lua")

local COV, NOISE, NAMES = {{1.5, 0.7}, {0.7, 0.8}}, {0.1, 0.02}, {"a", "b"}
local GAP = 0 / 0

local function small(changes)
  local given = {data = {t = {0, 0.4, 1.1, 1.9, 2.5, 3.2}, a = {1, GAP, 0.2, -0.7, 0.1, 0.9},
                         b = {5.5, 5.1, GAP, GAP, 4.9, 5.8}, part = {1, 1, 2, 2, 3, 3}},
                 x = "t", y = NAMES, kernel = gp.kernels.se{length = 1}
                   * gp.kernels.coregion{cov = COV}}
  for key, value in pairs(changes or {}) do given[key] = value end
  return gp.model(given):set{["noise[a]"] = NOISE[1], ["noise[b]"] = NOISE[2]}
end

local function three(count, units, seed)
  local t = gp.linspace(0, 6, count)
  local function noise(k) return 0.03 * k * gp.randn(count, {seed = seed + k}) end
  return {t = t, a = units[1] * (t:sin() + noise(1) + 3), b = units[2] * (noise(2) - t:sin()),
          c = units[3] * ((1.3 * t):cos() + t:sin() + noise(3))}
end

T.test("each output has its own mean and noise, as in the textbook", function()
  local x = {{0, 1}, {1.1, 1}, {1.9, 1}, {2.5, 1}, {3.2, 1}, {0, 2}, {0.4, 2}, {2.5, 2}, {3.2, 2}}
  local want = B.krige{x = x, y = {1, 0.2, -0.7, 0.1, 0.9, 5.5, 5.1, 4.9, 5.8},
    k = function(p, q) return COV[p[2]][q[2]] * math.exp(-(p[1] - q[1]) ^ 2 / 2) end,
    r = function(i, j) return i == j and NOISE[x[i][2]] or 0 end,
    features = function(p)
      local own = p[2] == 1 and 1 or 0
      return {own, 1 - own, own * p[1], (1 - own) * p[1]}
    end}
  local m = small{mean = "linear"}
  B.agree(m, want, {{0.7, 1}, {1.5, 2}, {5, 2}}, 1e-10)
  check_gradient(m)
  local far, coefficients = m:predict({100}, {output = "b"}), m:coefficients()
  T.near(far.mean[1], coefficients["constant[b]"] + 100 * coefficients["t[b]"], 1e-12)
end)

T.test("every way of giving the outputs makes the same model", function()
  local m = small()
  local long, k = m:data(), m:kernel()
  local t, a, b = {0, 0.4, 1.1, 1.9, 2.5, 3.2}, {1, GAP, 0.2, -0.7, 0.1, 0.9},
    {5.5, 5.1, GAP, GAP, 4.9, 5.8}
  for _, given in ipairs{{data = long, x = "t", y = "value", output = "output"},
                         {x = t, y = {a = a, b = b}}, {data = {t = t, a = a, b = b}, y = NAMES}} do
    given.kernel = k
    local other = gp.model(given):set(m:params())
    T.near(other:evidence(), m:evidence(), 1e-13)
    T.near(other:predict({1}, {output = "b"}).mean, m:predict{t = 1}.b.mean, 1e-13)
  end
  T.equal(#gp.model{x = t, y = gp.stack(a, b)}, 9)
end)

T.test("predictions and draws go by output", function()
  local m = small()
  local joint = m:predict({{1.5, "a"}, {1.5, "b"}}, {cov = true})
  T.equal(m:predict({1.5}, {output = 2}).sd_obs[1], m:predict{t = 1.5, output = "b"}.sd_obs[1])
  T.near(m:predict{1.5}.b.sd_obs[1] ^ 2, joint.cov[2][2] + NOISE[2], 1e-13)
  local draws = m:sample({1.5}, 3000, {seed = 1})
  B.check_moments(gp.stack(draws.a:column(1), draws.b:column(1)), joint.mean, joint.cov)
  T.equal(#m:sample({1, 2}, 3, {output = "a"})[1], 2)
  T.fails(function() return m:predict{1}.mean end, "several outputs")
  T.fails(function() m:predict({1}, {output = "c"}) end, "no output 'c'")
  T.fails(function() m:predict({{1, "a"}}, {output = "b"}) end, "leave output out")
  T.fails(function() gp.model{x = {1}, y = {1}}:predict({1}, {output = 1}) end, "several outputs")
end)

T.test("held-out values are scored by output, and rows come and go", function()
  local m = small()
  local loo = m:loo().outputs.b
  T.near(loo.row, {1, 2, 5, 6}, 0)
  local without = m:clone():remove(7)
  T.near(loo.mean[2], without:predict({0.4}, {output = "b"}).mean[1], 1e-11)
  T.near(m:cv{folds = "part"}.outputs.a.mean[1],
         m:clone():remove{numbers = {1, 2}}:predict{0}.a.mean[1], 1e-11)
  for _, given in ipairs{{x = {0.4}, y = {5.1}, output = "b"}, {x = {0.4}, y = {{GAP, 5.1}}},
      {x = {0.4}, y = {b = {5.1}}}, {data = {t = {0.4, GAP}, b = {5.1, 1}}},
      {data = {t = {0.4}, b = {5.1}}, output = "b"},
      {data = {t = {0.4}, value = {5.1}, output = {"b"}}}} do
    T.near(without:clone():add(given):evidence(), m:evidence(), 1e-12)
  end
  T.fails(function() m:add{x = {1}, y = {1}} end, "which output")
  m:save(T.file "m.json")
  T.equal(gp.load(T.file "m.json"):predict{1}.b.sd_obs[1], m:predict{1}.b.sd_obs[1])
end)

T.test("slopes and integrals are those of one output, its trend included", function()
  local m = small{mean = "quadratic"}
  local near = m:predict({1.999, 2.001}, {output = "b"}).mean
  T.near(m:predict({2}, {output = "b", derivative = 1}).mean[1], (near[2] - near[1]) / 0.002, 1e-5)
  T.near(m:integral(1.999, 2.001, {output = "b"}), 0.001 * near:sum(), 1e-5)
end)

T.test("what cannot be done is refused", function()
  T.fails(function() small{x = {"t", "a"}} end, "'a' is an output")
  T.fails(function() small{y = {"a", "a"}} end, "twice")
  T.fails(function() small{errors = "part"} end, "a column for each of the 2 outputs")
  T.fails(function() small{fidelity = true} end, "on x alone")
  T.fails(function() gp.model{x = {1}, y = {a = {1}, b = {GAP}}} end, "'b' has no values")
end)

T.test("units do not decide the fit", function()
  local function fitted(units)
    local data = three(25, units, 0)
    data.b[7] = GAP
    local m = gp.model{data = data, x = "t", y = {"a", "b", "c"}, kernel = "se"}
    assert(m:fit().converged)
    return m:predict({2.2}, {best = true}), m:predict{2.2}, m:correlations().coregion.cor
  end
  local plain, averaged, cor = fitted{1, 1, 1}
  assert(cor[1][2] < -0.95)
  for _, units in ipairs{{1e6, 1, 1e-6}, {1e-9, 1e3, 1}} do
    local p, q = fitted(units)
    for k, name in ipairs{"a", "b", "c"} do
      T.near({p[name].mean[1] / units[k], p[name].sd_obs[1] / units[k]},
             {plain[name].mean[1], plain[name].sd_obs[1]}, 1e-3)
      -- Rounding may lead to other draws of the parameters, which agree to their sampling error.
      T.near(q[name].mean[1] / units[k] - averaged[name].mean[1], 0, 0.3, averaged[name].sd[1])
      T.near(q[name].sd_obs[1] / units[k], averaged[name].sd_obs[1], 0.15)
    end
  end
end)

T.test("shared inputs take the Kronecker solver, which agrees with the dense one", function()
  local function made(count, solver, units)
    local m = gp.model{data = three(count, units, 5), x = "t", y = {"a", "b", "c"}, solver = solver}
    return m:set{["noise[b]"] = 0.004 * units[2] ^ 2, ["coregion.cor[b,a]"] = -0.9}
  end
  T.equal(made(200, nil, {1, 1, 1}):solver(), "statespace")
  T.equal(gp.model{data = three(200, {1, 1, 1}, 5), x = "t", y = {"a", "b", "c"},
                   kernel = "rq"}:solver(), "grid")
  for _, units in ipairs{{1, 1, 1}, {1e-6, 1e6, 1}} do
    local grid, dense = made(20, "grid", units), made(20, "dense", units)
    T.near(grid:evidence(), dense:evidence(), 1e-11)
    B.same_values(grid:gradient(), dense:gradient(), 1e-7, 0)
    T.near(grid:loo().sd, dense:loo().sd, 1e-9)
    local at = {{0.3, "a"}, {0.3, "b"}, {7, "c"}}
    for _, key in ipairs{"mean", "sd_obs", "cov"} do
      T.near(grid:predict(at, {cov = true})[key], dense:predict(at, {cov = true})[key], 1e-8)
    end
    T.near(grid:fit{restarts = 0}.evidence, dense:fit{restarts = 0}.evidence, 1e-4, 1)
  end
end)

T.test("a fit finds the ratio of levels whose trends differ", function()
  local function costly(x) return (6 * x - 2) ^ 2 * math.sin(12 * x - 4) end
  local x, y = gp.linspace(0, 1, 11), {}
  for i = 1, #x do
    local is_run = i == 1 or i == 5 or i == 7 or i == 11
    y[i] = {costly(x[i]) / 2 + 10 * x[i] - 10, is_run and costly(x[i]) or GAP}
  end
  local m = gp.model{x = x, y = y, fidelity = true}
  T.equal(table.concat(m:fit().warnings):find("allowing noise"), nil)
  T.near(m:params()["rho[2]"], 2, 0.01)
  T.near(m:predict({0.75}, {output = 2, best = true}).mean[1], costly(0.75), 0.05)
end)

T.test("fidelity levels are the autoregressive model", function()
  local m = gp.model{x = {0, 0.5, 1.2}, y = {{1, GAP, 3}, {2, 4, GAP}, {0, 1, 2}}, fidelity = true,
                     kernel = "se{variance=2, length=1}", mean = "zero", noise = 0.1}
  m:set{["rho[2]"] = 1.5, ["rho[3]"] = -2, ["se_2.variance"] = 0.3, ["se_3.length"] = 2}
  local gains = {{1, 1.5, -3}, {0, 1, -2}, {0, 0, 1}}
  B.agree(m, B.krige{x = {{0, 1}, {0.5, 1}, {1.2, 1}, {0.5, 2}, {1.2, 2}, {0, 3}, {1.2, 3}},
    y = {1, 2, 0, 4, 1, 3, 2}, noise = 0.1, k = function(p, q)
      local sum = 0
      for t, own in ipairs{{2, 1}, {0.3, 1}, {2, 2}} do
        sum = sum + gains[t][p[2]] * gains[t][q[2]] * own[1]
          * math.exp(-((p[1] - q[1]) / own[2]) ^ 2 / 2)
      end
      return sum
    end}, {{0.3, 3}, {2, 2}}, 1e-11)
  check_gradient(m)
end)

T.test("noise by another column takes the place of each output's own", function()
  local data = {x = {0, 1, 2, 3}, a = {1, 2, 1.5, 0}, b = {3, 5, 4, 2}, sd = {0.5, 0.1, 0.1, 0.5},
                tool = {"old", "new", "new", "old"}}
  local m = gp.model{data = data, x = "x", y = {"a", "b"}, noise = {by = "tool"}}
  local known = gp.model{data = data, x = "x", y = {"a", "b"}, errors = {"sd", "sd"}}
  m:set(known:params()):set{["noise[old]"] = 0.25, ["noise[new]"] = 0.01}
  T.near(m:evidence(), (known:evidence()))
  T.near(m:predict{x = 1.5, tool = "old"}.b.sd_obs,
         known:predict({x = 1.5}, {errors = 0.5}).b.sd_obs)
end)

T.done()
