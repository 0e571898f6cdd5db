-- The same answers on both sides of every internal threshold, and on any number of threads.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")

--- The evidence of an `ou` process with zero mean, and its state at the end, by the Kalman filter.
local function filter(x, y, p)
  local evidence, mean, variance = 0, 0, p["ou.variance"]
  for i = 1, #x do
    local decay = math.exp(((x[i - 1] or x[1]) - x[i]) / p["ou.length"])
    mean, variance = decay * mean, decay ^ 2 * variance + (1 - decay ^ 2) * p["ou.variance"]
    if y[i] then
      local total = variance + p.noise
      evidence = evidence - ((y[i] - mean) ^ 2 / total + math.log(2 * math.pi * total)) / 2
      mean, variance = mean + variance / total * (y[i] - mean), variance * p.noise / total
    end
  end
  return evidence, mean, variance
end

local kernel = "ou{variance=1.5, length=2}"

-- Lanes of 8, batches of 256 pairs, padded strides at 128, BLAS threads at 180, polling at 1500.
for _, n in ipairs{1, 2, 7, 8, 9, 15, 16, 17, 32, 33, 127, 128, 129, 179, 180, 181, 255, 256, 257,
                   1499, 1501} do
  T.test(n .. " rows", function()
    local x, y = gp.rand(n, {seed = n}):cumsum():list(), gp.randn(n, {seed = n}):list()
    local m <close> = gp.model{x = x, y = y, kernel = kernel, noise = 0.3, mean = "zero",
                               solver = "dense"}
    local p = m:params()
    T.near(m:evidence(), filter(x, y, p), 1e-11)
    for name, slope in pairs(m:gradient()) do
      local function at(change)
        return (filter(x, y, setmetatable({[name] = p[name] + change}, {__index = p})))
      end
      T.near(slope, (at(1e-5) - at(-1e-5)) / 2e-5, 1e-7, n)
    end
    local loo = m:loo()
    local _, mean, variance = filter(x, table.move(y, 1, n - 1, 1, {}), p)
    T.near({loo.mean[n], loo.sd[n] ^ 2}, {mean, variance + 0.3}, 1e-10, 1)
    x[n + 1] = x[n] + 0.5
    _, mean, variance = filter(x, y, p)
    for _, count in ipairs{1, 3, 4} do
      local got = m:predict(gp.zeros(count) + x[n + 1])
      T.near({got.mean[count], got.sd[count] ^ 2}, {mean, variance}, 1e-10, 1)
    end
  end)
end

T.test("any number of points is predicted as each one alone", function()
  local x, y = {0, 1, 2.5, 3, 5}, {1, 0, 2, 2, 4}
  local m = gp.model{x = x, y = y, kernel = "se{variance=2, length=1}", noise = 0.1,
                     mean = "linear"}
  local want = B.krige{x = x, y = y, k = B.se(2, 1), noise = 0.1,
                       features = function(t) return {1, t} end}
  for _, count in ipairs{0, 1, 7, 8, 9, 255, 256, 257, 511, 513, 2047, 2048, 2049, 4097} do
    local at, errors = gp.rand(count, {seed = count}) * 6, gp.rand(count, {seed = 1})
    local got = m:predict(at, {errors = errors})
    T.equal(#got.mean, count)
    T.near(m:predict(at, {sd = false}).mean, got.mean, 1e-12, 1)
    for i = 1, count do
      local one = want.predict{at[i]}
      T.near({got.mean[i], got.sd_obs[i] ^ 2}, {one.mean[1], one.cov[1][1] + 0.1 + errors[i] ^ 2},
             1e-10, 1)
    end
  end
  local at = gp.zeros(3000)
  at[2500] = 0 / 0
  T.fails(function() m:predict(at) end, "row 2500")
end)

T.test("a kernel's matrix is right across its blocks", function()
  local a, b = gp.linspace(0, 3, 700), gp.linspace(1, 2, 401)
  local matrix = gp.kernels.se(a, b)
  for j = 1, #b do
    T.near((matrix:column(j) - (-(a - b[j]) ^ 2 / 2):exp()):abs():max(), 0, 1e-14, 1)
  end
end)

T.test("the number of threads changes only the rounding", function()
  local function results(threads)
    local output, errors = B.spawn([[
      local x = gp.rand(300, 2, {seed = 1})
      local m = gp.model{x = x, y = (x:column(1) * 6):sin() + gp.randn(300, {seed = 2}) / 5,
                         kernel = "se{ard=true} + ou * periodic", mean = "linear", noise = 0.1}
      local g, p = m:gradient(), m:predict(gp.rand(600, 2, {seed = 3}))
      print(("return {%a, %a, %a, %a, %a, %a, %a}"):format(m:evidence(), g["se.length[2]"],
        g["periodic.period"], g.noise, p.mean:sum(), p.sd:sum(), m:loo().crps))]],
      "OMP_WAIT_POLICY=passive OMP_NUM_THREADS=" .. threads)
    T.equal(errors, "")
    return load(output)()
  end
  local one, three = results(1), results(3)
  T.near(results(2), one, 1e-9)
  T.near(three, one, 1e-9)
  T.near(results(3), three, 0)
end)

T.done()
