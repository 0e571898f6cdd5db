-- The statespace solver against the dense one, and against exact values where dense loses digits.
local T = require "testing"
local gp = require "covary"

local function uniform(low, high) return low + (high - low) * math.random() end

local function list(count, entry)
  local made = {}
  for i = 1, count do made[i] = entry(i) end
  return made
end

--- Unsorted and uneven, with some times repeated.
local function random_rows(count)
  local x = list(count, function() return uniform(0, 10) end)
  for i = 7, count, 7 do x[i] = x[i - 3] end
  return x, list(count, function(i) return math.sin(x[i]) + uniform(-0.5, 0.5) end)
end

local function both(spec)
  spec.solver = "statespace"
  local fast = gp.model(spec)
  spec.solver = "dense"
  return fast, gp.model(spec)
end

local function same_posterior(fast, dense, at, options, tolerance)
  local got, want = fast:predict(at, options), dense:predict(at, options)
  T.near(got.mean, want.mean, tolerance, 1)
  T.near(got.sd, want.sd, 10 * tolerance, 1)
  if want.cov then T.near(got.cov, want.cov, tolerance, 1) end
end

local function agree(spec, at, tolerance)
  local fast, dense = both(spec)
  T.near(fast:evidence(), dense:evidence(), tolerance, 1)
  local gradient = fast:gradient()
  for name, want in pairs(dense:gradient()) do T.near(gradient[name], want, 100 * tolerance, 1) end
  same_posterior(fast, dense, at, {}, tolerance)
  same_posterior(fast, dense, at, {cov = true}, tolerance)
  same_posterior(fast, dense, at, {component = 1, cov = true}, tolerance)
  local got, want = fast:loo(), dense:loo()
  T.near(got.mean, want.mean, tolerance, 1)
  T.near(got.sd, want.sd, tolerance)
  return fast, dense
end

local leaves = {
  function() return ("ou{length=%g"):format(10 ^ uniform(-2, 2)) end,
  function() return ("matern32{length=%g"):format(10 ^ uniform(-2, 2)) end,
  function() return ("matern52{length=%g"):format(10 ^ uniform(-2, 2)) end,
  function()
    return ("sho{period=%g, quality=%g"):format(10 ^ uniform(-1, 2), 10 ^ uniform(-1.5, 2))
  end,
  function() return ("cosine{period=%g"):format(10 ^ uniform(-0.5, 1.5)) end,
  function() return "brownian{dims=1" end,
  function() return "constant{dims=1" end,
  function() return ("linear{center=%g"):format(uniform(3, 7)) end,
}

local function random_kernel(depth)
  if depth == 0 or math.random() < 0.2 then
    return ("%s, variance=%g}"):format(leaves[math.random(#leaves)](), 10 ^ uniform(-1, 0))
  end
  local shape = math.random() < 0.6 and "(%s + %s)" or "%s * %s"
  return shape:format(random_kernel(depth - 1), random_kernel(depth - 1))
end

T.test("random models agree with dense", function()
  math.randomseed(1)
  for trial = 1, 150 do
    local count = ({5, 40, 128, 129, 270})[trial % 5 + 1]
    local x, y = random_rows(count)
    if trial % 4 == 0 then table.sort(x) end
    local spec = {x = x, y = y, kernel = random_kernel(trial % 3), noise = 10 ^ uniform(-2, 0),
                  mean = ({0, "constant", "linear", "quadratic"})[math.random(4)]}
    if trial % 7 < 3 then spec.errors = list(count, function() return uniform(0, 0.3) end) end
    local ok, why = pcall(agree, spec, {5.5, 0, x[2], 11, 3.3, 3.3, 0.01, 9.9, 10.5}, 1e-8)
    if not ok then error(("%s, trial %d: %s"):format(spec.kernel, trial, why)) end
  end
end)

T.test("every sum of up to three small blocks, on enough rows for two threads", function()
  math.randomseed(7)
  local x, y = random_rows(400)
  local function term(order, length)
    return ("matern{nu=fixed(%g), length=%g, variance=1}"):format(order - 0.5, length)
  end
  for a = 1, 4 do
    for b = 0, a do
      for c = 0, math.min(b, 2) do
        local kernel = term(a, 3) .. (b > 0 and " + " .. term(b, 1) or "")
          .. (c > 0 and " + " .. term(c, 0.2) or "")
        agree({x = x, y = y, kernel = kernel, noise = 0.1}, {-1, 5}, 1e-9)
      end
    end
  end
end)

T.test("every order of matern, and sho through critical damping", function()
  math.randomseed(2)
  local x, y = random_rows(150)
  local function try(kernel)
    agree({x = x, y = y, kernel = kernel, noise = 0.1}, {-3, 4, 12}, 1e-9)
  end
  for _, length in ipairs{1e-4, 0.1, 1, 30, 1e6} do
    for nu = 0.5, 7.5 do try(("matern{nu=fixed(%g), length=%g, variance=2}"):format(nu, length)) end
    for _, q in ipairs{1e-3, 0.1, 0.49, 0.5 - 1e-9, 0.5, 0.5 + 1e-9, 0.51, 3, 100} do
      try(("sho{period=%g, quality=%.17g, variance=2}"):format(length, q))
    end
  end
end)

T.test("times far from zero, warped times, tied parameters and noise by level", function()
  math.randomseed(3)
  local x, y = random_rows(200)
  local late = list(#x, function(i) return 1.7e9 + x[i] end)
  local kernel = "matern52{length=2} + cosine{period=3} * ou + linear{center=1.7e9, variance=0.01}"
  agree({x = late, y = y, noise = 0.1, kernel = kernel}, {1.7e9 - 1, 1.7e9 + 5}, 1e-9)
  local K, shared = gp.kernels, gp.param{2, name = "reach"}
  agree({x = x, y = y, noise = 0.1,
         kernel = gp.warp(K.ou{length = shared} + K.matern32{length = shared}, math.cos)},
        {0.5, 20}, 1e-9)
  local rows = list(#x, function(i) return ("%.17g,%.17g,%s"):format(x[i], y[i], i % 3 == 0) end)
  local data = gp.read(T.file("levels.csv", "t,y,kind\n" .. table.concat(rows, "\n")))
  local fast, dense = both{data = data, x = "t", y = "y", kernel = "ou", noise = {by = "kind"}}
  T.near(fast:fit().evidence, dense:fit().evidence, 1e-7)
end)

T.test("fits by ML and REML end where dense ones do", function()
  math.randomseed(4)
  local x, y = random_rows(140)
  for _, method in ipairs{"ml", "reml"} do
    for _, kernel in ipairs{"matern52", "sho + ou{length=fixed(0.1)}", "ou * cosine{period=6}"} do
      local fast, dense = both{x = x, y = y, kernel = kernel, mean = "linear"}
      local got, want = fast:fit{method = method}, dense:fit{method = method}
      T.near(got.objective, want.objective, 1e-6)
      assert(got.evaluations <= 1.3 * want.evaluations + 5, "the curvature should steer as well")
    end
  end
end)

T.test("without noise it interpolates, and fails as dense does", function()
  local x, y = {2, 0, 1, 3.5}, {1, -1, 0.5, 2}
  for _, kernel in ipairs{"ou{length=1}", "matern52{length=1} + sho{period=2}"} do
    local fast, dense = both{x = x, y = y, kernel = kernel, noise = gp.fixed(0)}
    T.near(fast:evidence(), dense:evidence(), 1e-11)
    T.near(fast:predict(x).mean, y, 1e-12, 1)
    T.near(fast:predict(x).sd, {0, 0, 0, 0}, 1e-7, 1)
  end
  for _, case in ipairs{{"matern32", {2, 0, 1, 0}, "rows 2 and 4 have the same input"},
                        {"brownian", {2, 0, 1, 3}, "row 2 has no variance"},
                        {"cosine{period=7}", {0, 1, 2, 3}, "singular at row 3"}} do
    T.fails(function()
      gp.model{x = case[2], y = y, kernel = case[1], noise = gp.fixed(0), solver = "statespace"}
        :evidence()
    end, case[3])
  end
end)

-- The values are from make_exact.py.
T.test("long lengths and faint noise cost no digits", function()
  local x = list(200, function(i) return (i + i * i % 7 / 8) / 256 end)
  local y = list(200, function(i) return 0.25 + x[i] / 16384 + (i * i * i % 13 - 6) / 2 ^ 20 end)
  for kernel, exact in pairs{
    ["matern52{length=1e4, variance=1}"] = 2164.84229696785,
    ["matern52{length=30, variance=1}"] = 2143.801679908777,
    ["sho{period=3e4, quality=2, variance=1}"] = 2164.330855460384,
    ["sho{period=1e4, quality=0.125, variance=1}"] = 2158.596043080358,
    ["matern32{length=1e4, variance=1} + constant{variance=1}"] = 2164.063639515739,
    ["matern32{length=1e4, variance=1} * matern52{length=1e3}"] = 2162.360845944577,
  } do
    local fast, dense = both{x = x, y = y, kernel = kernel, mean = 0, noise = 1e-11}
    T.near(fast:evidence(), exact, 1e-11)
    assert(math.abs(fast:evidence() - exact) < math.abs(dense:evidence() - exact))
  end
end)

T.test("the sd is right where only later rows make it small", function()
  local x, noise = {1, 2, 3, 4, 5}, 1e-9
  local m = gp.model{x = x, y = x, kernel = "linear{variance=1} + constant{variance=1}", mean = 0,
                     noise = noise, solver = "statespace"}
  for _, at in ipairs{-2, 1.5, 7} do
    local variance = noise * (1 / 5 + (at - 3) ^ 2 / 10) -- as for a line by least squares
    T.near(m:predict{at}.sd[1] ^ 2, variance, 1e-5)
    T.near(m:predict({at, 0}, {cov = true}).cov[1][1], variance, 1e-5)
  end
  x = list(100, function(i) return i / 100 end)
  for _, length in ipairs{0.3, 1, 3, 30, 1e4} do
    local fast, dense = both{x = x, y = x, mean = 0, noise = 1e-11,
                             kernel = ("matern52{length=%g, variance=1}"):format(length)}
    local at = {-0.5, 0, 0.015, 0.025, 0.5, 1.01}
    T.near(fast:predict(at).sd, dense:predict(at).sd, 2e-3)
  end
end)

T.test("draws at many points have the posterior's mean and covariance", function()
  math.randomseed(5)
  local x, y = random_rows(60)
  local fast, dense = both{x = x, y = y, noise = 0.1, kernel = "matern52{length=2, variance=1}"
    .. " + brownian{variance=0.1} + ou{length=3, variance=0.5} * cosine{period=2}"}
  for _, points in ipairs{9, 140} do
    local at, count = list(points, function(i) return i * 5.3 % 13 end), 4000
    local draws, want = fast:sample(at, count, {seed = 1}), dense:predict(at, {cov = true})
    for i = 1, points, 4 do
      for _, k in ipairs{i, i * 3 % points + 1} do
        local mean, product = 0, 0
        for j = 1, count do
          local a, b = draws[j][i] - want.mean[i], draws[j][k] - want.mean[k]
          mean, product = mean + a / count, product + a * b / count
        end
        T.near(mean / want.sd[i], 0, 4.5 / math.sqrt(count), 1)
        T.near((product - want.cov[i][k]) / want.sd[i] / want.sd[k], 0, 6 / math.sqrt(count), 1)
      end
    end
  end
end)

T.test("it follows changes of rows, and of a fixed nu", function()
  math.randomseed(6)
  local x, y = random_rows(140)
  local fast, dense = both{x = x, y = y, kernel = "matern{nu=fixed(0.5), length=2}", noise = 0.1}
  for _, change in ipairs{
    function(m) m:set{["matern.nu"] = 3.5} end,
    function(m) m:add{x = {4.4, -1}, y = {0, 1}} end,
    function(m) m:remove{1, 50} end,
    function(m) m:remove(list(140, function(i) return i end)) end,
    function(m) m:add{x = {3}, y = {1}} end,
  } do
    change(fast)
    change(dense)
    T.near(fast:evidence(), dense:evidence(), 1e-10, 1)
    same_posterior(fast, dense, {1, 5, 12}, {cov = true}, 1e-9)
  end
end)

T.test("the planner takes it where it pays, and says what stands in the way", function()
  local x, y = random_rows(300)
  T.equal(gp.model{x = x, y = y}:solver(), "statespace")
  T.equal(gp.model{x = {1, 2, 3}, y = {1, 3, 2}}:solver(), "dense")
  local plane = list(#x, function(i) return {x[i], y[i]} end)
  for _, case in ipairs{
    {"ou + se", "se has no state-space form"},
    {"matern{nu=1.5}", "while its nu is fitted"},
    {"matern{nu=fixed(1.3)}", "at nu = 1.3"},
    {"matern52 * matern52 * matern52 * matern52", "a product of more than 48 states"},
    {"periodic{length=0.1} * matern52 + ou", "more than 512 states"},
    {"ou", "ou sees 2 inputs", x = plane},
    {"ou{dims=1} + ou{dims=2}", "see different inputs", x = plane},
    {"ou", "noise_cov", x = {1, 2}, y = {1, 2}, noise_cov = {{1, 0.5}, {0.5, 1}}},
  } do
    T.fails(function()
      gp.model{x = case.x or x, y = case.y or y, kernel = case[1], noise_cov = case.noise_cov,
               solver = "statespace"}:evidence()
    end, case[2])
  end
end)

T.test("the manual's plugin passes the checker, and reaches the solver", function()
  local page = T.read(T.source .. "/docs/reference/plugin-structure.md")
  T.file("ringing.c", page:match("```c\n(.-)```"))
  local program = T.quote(T.program)
  local output, errors = T.run(("%s plugin build ringing.c && %s plugin check ringing.so"):format(
    program, program))
  T.contains(output .. errors, "ringing: passed")
  gp.load_plugin(T.file("ringing.so"))
  local x, y = random_rows(200)
  local spec = {x = x, y = y, kernel = "ringing{decay=4, period=6} + ou", noise = 0.1}
  T.equal(gp.model(spec):solver(), "statespace")
  agree(spec, {-1, 5}, 1e-8)
end)

T.done()
