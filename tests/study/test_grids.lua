-- Draws by circulant embedding, against the kernel's own matrix and against closed forms.
local gp = require "covary"
local T = require "testing"
local K, linspace, grid = gp.kernels, gp.linspace, gp.grid

local DRAWS = 6000

--- Every covariance of the draws is within 5 standard errors of the kernel's.
local function agrees(k, x)
  local draws, want = k:sample(x, DRAWS, {seed = 1, method = "circulant"}):transpose(), k(x)
  for i = 1, #x do
    for j = 1, i do
      local sd = math.sqrt((want[i][i] * want[j][j] + want[i][j] ^ 2) / DRAWS)
      assert(math.abs((draws[i] * draws[j]):mean() - want[i][j]) <= 5 * sd + 1e-20,
             ("%s: points %d and %d"):format(k, i, j))
    end
  end
end

T.test("stationary kernels on one input", function()
  local x = linspace(3, 5, 9)
  agrees(K.ou{variance = 3, length = 0.7}, x)
  agrees(K.sho{period = 1.3, quality = 4} + K.constant{variance = 2} + K.white, x)
  agrees(K.se{length = 2} * K.periodic{period = 0.9}, x)
  agrees(K.matern52{length = 5}, x)
  agrees(K.spherical{length = 0.6}, linspace(0, 2.25, 10))
  agrees(K.se{}, {7})
end)

T.test("fields on two and three inputs, with anisotropy that is not along the axes", function()
  local plane = grid(linspace(0, 1, 4), linspace(-2, 0, 5))
  agrees(K.matern32{length = {1, 0.3}, angle = 30}, plane)
  agrees(K.se{length = 0.8} * K.cosine{period = {2, 3}}, plane)
  agrees(K.spherical{length = {1.2, 0.4}, angle = -50}, plane)
  agrees(K.ou{dims = 1} + K.se{dims = 2}, plane)
  agrees(K.spherical{length = 1.5}, grid({0, 1}, linspace(0, 1, 3), linspace(0, 1.5, 3)))
end)

T.test("points in any order, with gaps and repeats", function()
  agrees(K.ou{length = 3}, {5, 1, 2, 9, 5, 4})
  agrees(K.ou{length = 3}, {{1, 0}, {0, 2}, {2, 2}, {0, 0}, {1, 1}})
end)

T.test("uneven times need no matrix, if the kernel has a state-space form", function()
  local x, count = 4 * gp.rand(1000, {seed = 3}), 3000
  for _, k in ipairs{K.ou{}, K.matern52{length = 2} + 3 * K.sho, K.brownian{variance = 2}} do
    local draws = k:sample(x, count, {seed = 1}):transpose()
    local want = k(x:slice(1, 6))
    for i = 1, 6 do
      for j = 1, i do
        local sd = math.sqrt((want[i][i] * want[j][j] + want[i][j] ^ 2) / count)
        T.near((draws[i] * draws[j]):mean() - want[i][j], 0, 5, sd)
      end
    end
  end
  local many = 1e5 * gp.rand(300000, {seed = 4})
  T.near(K.ou{variance = 4, length = 1}:sample(many, 1, {seed = 1})[1]:var(), 4, 0.03)
end)

T.test("fractional Brownian motion, from the origin, across it, and short of it", function()
  for _, hurst in ipairs{0.1, 0.5, 0.85} do
    local k = K.fbm{variance = 2, hurst = hurst}
    agrees(k, linspace(0, 2, 9))
    agrees(k, linspace(-1, 0.5, 7))
    agrees(k, linspace(5, 7, 5))
    agrees(k, linspace(-7, -5, 5))
  end
  agrees(K.brownian{}, linspace(math.pi, 5, 6))
  agrees(K.brownian{}, {2.5})
  agrees(K.brownian + K.fbm{hurst = 0.5} + K.ou, linspace(0, 2, 6))
end)

T.test("fractional Brownian surfaces and solids", function()
  for _, hurst in ipairs{0.3, 0.9} do
    agrees(K.fbm{hurst = hurst}, grid(linspace(-1, 2, 4), linspace(1, 2, 3)))
  end
  agrees(K.fbm{hurst = 0.4}, grid({0, 1}, {0, 1}, {0, 1, 2}))
end)

T.test("a million points need no asking, and their finest steps are right", function()
  local n, step = 1000000, 1e-6
  local x = linspace(0, step * (n - 1), n)
  -- Second differences are nearly independent, so their mean square is good to about 0.2%.
  for _, hurst in ipairs{0.2, 0.95} do
    local bends = K.fbm{hurst = hurst}:sample(x, 1, {seed = 2})[1]:diff():diff()
    T.near((bends ^ 2):mean(), step ^ (2 * hurst) * (4 - 4 ^ hurst), 0.01)
  end
  local path = K.ou{length = 0.01}:sample(1e4 + x, 1, {seed = 3})[1]
  T.near((path:diff() ^ 2):mean(), 2 * (1 - math.exp(-step / 0.01)), 0.01)
end)

T.test("a seed gives the same draws whatever the count and the threads", function()
  local function run(threads, count)
    local code = "local f = ou:sample(gp.linspace(0, 9, 99999), %d, {seed = 4})[1]\n"
      .. "print(('%%a'):format(f[1]), ('%%a'):format(f[99999]))"
    return (T.run(("OMP_NUM_THREADS=%d %s -e %s"):format(threads, T.quote(T.program),
                                                         T.quote(code:format(count)))))
  end
  local alone = run(1, 1)
  T.contains(alone, "0x")
  T.equal(run(3, 1), alone)
  T.equal(run(2, 3), alone)
end)

T.test("what cannot be embedded is refused, or left to the factor", function()
  local function insist(k, x) return function() k:sample(x, 1, {method = "circulant"}) end end
  -- As a formula, the cosine has no state-space form either.
  local wave = gp.define{name = "endless", formula = "cos(2 * pi * r / exp(1))"}{}
  local x = linspace(0, 10, 1200)
  T.fails(insist(wave, x), "negative eigenvalues")
  T.fails(insist(K.se + K.linear, x), "term 2", "not declared stationary")
  T.fails(insist(gp.warp(K.se, math.sqrt), x), "not declared stationary")
  T.fails(insist(K.se, x ^ 2 + x), "input 1 is not evenly spaced")
  T.fails(insist(K.se, {0, 1, 2.000001}), "not evenly spaced")
  T.fails(insist(K.fbm{hurst = 0.3}, x + math.pi), "starts from 0")
  T.fails(insist(K.se, grid({0, 1}, {0, 1}, {0, 1}, {0, 1})), "more than 3 inputs")
  T.fails(insist(K.se, {0, 1, 1e9}), "would need")
  T.fails(insist(K.brownian, {-1, 0, 1}), "at least 0")
  T.near(wave:sample(x, 1, {seed = 1}), wave:sample(x, 1, {seed = 1, method = "cholesky"}))
  T.fails(function() K.polynomial:sample(linspace(0, 1, 1000000)) end, "memory", "not declared")
end)

T.test("a kernel that is no covariance is not clipped into one", function()
  local k = gp.define{name = "nearly", formula = "exp(-r^2.00001)"}
  T.fails(function() k:sample(linspace(0, 20, 200), 1, {method = "circulant"}) end, "negative")
end)

T.done()
