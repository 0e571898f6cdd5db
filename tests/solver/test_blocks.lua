-- Long series, which are filtered in blocks, against a filter that runs in one piece.
local T = require "testing"
local gp = require "covary"

--- Uneven, with a long gap, a dense stretch, and every ninth time repeated.
local function series(count)
  local x, at = gp.rand(count, {seed = 1}), 0
  for i = 1, count do
    local usual = i < count / 10 and 0.1 or 0.4
    at = at + (i % 9 == 0 and 0 or i == count // 3 and 500 or x[i] * usual)
    x[i] = at
  end
  return x, x:sin() + x / 1000
end

local THREE = "sho{period=6, quality=3, variance=1} + sho{period=2, quality=2, variance=1} + "
  .. "ou{length=1, variance=1}"

if arg[1] then
  local x, y = series(70001)
  local m = gp.model{x = x, y = y, kernel = THREE, noise = 0.01}
  return print(("%a %a"):format(m:evidence(), m:predict(x[40000] + 0.01).sd[1]))
end

--- A term of no weight makes a shape that is never filtered in blocks.
local function pair(spec)
  local fast = gp.model(spec)
  spec.kernel = spec.kernel .. " + matern{nu=gp.fixed(4.5), length=1, variance=gp.fixed(1e-200)}"
  return fast, gp.model(spec)
end

T.test("each common shape agrees, with little noise too, whether or not it forgets", function()
  local x, y = series(9001)
  for k, kernel in ipairs{"ou{length=2, variance=1}", "matern32{length=1, variance=1}",
                          "matern52{length=0.5, variance=1}", "brownian{variance=1}", THREE,
                          "ou{length=1e4, variance=1}",
                          "constant{variance=1} + ou{variance=1, length=1}",
                          "cosine{period=6, variance=1} + ou{length=1, variance=1}"} do
    for _, noise in ipairs{0.1, 1e-9} do
      local fast, serial = pair{x = x, y = y, kernel = kernel, noise = noise, solver = "statespace",
                                mean = ({0, "constant", "linear"})[k % 3 + 1],
                                errors = k % 2 == 0 and (x % 1) * noise ^ 0.5 or nil}
      T.near(fast:evidence(), serial:evidence(), 1e-10)
      local at = {x[1], x[1121] + 0.01, x[4480] - 0.01, x[8960] + 0.01, x[9001] + 1}
      local got, want = fast:predict(at), serial:predict(at)
      T.near(got.mean, want.mean, 1e-8, 1)
      T.near(got.sd, want.sd, 1e-6, 1e-3)
    end
  end
end)

T.test("ou without noise has its closed form, in several groups of blocks", function()
  local count = 66000
  local x = gp.linspace(1, count, count)
  local y, rho = (x * x):sin(), math.exp(-1 / 3)
  local m = gp.model{x = x, y = y, kernel = "ou{length=3, variance=1}", noise = false, mean = 0}
  local innovations = y:slice(2, count) - rho * y:slice(1, count - 1)
  local misfit = y[1] ^ 2 + (innovations ^ 2):sum() / (1 - rho ^ 2)
  T.near(m:evidence(), -(misfit + (count - 1) * math.log(1 - rho ^ 2)
                         + count * math.log(2 * math.pi)) / 2, 1e-12)
  x[50002] = x[50001]
  T.fails(function() gp.model{x = x, y = y, kernel = "ou", noise = false}:evidence() end,
          "50001", "50002")
end)

T.test("a factor that was not kept is found again", function()
  local x, y = series(5000)
  local m = gp.model{x = x, y = y, kernel = "matern32{length=1}", noise = 0.1}
  for _, use in ipairs{function(a) return a:gradient().noise end,
                       function(a) return a:predict(x[77]).sd[1] end,
                       function(a) return a:loo().rmse end} do
    for k = 1, 6 do m:set{noise = 0.1 * k}:evidence() end
    T.near(use(m), use(m:clone()), 1e-10)
  end
end)

T.test("the number of threads changes no bit", function()
  local function on(threads)
    return (T.run(("OMP_NUM_THREADS=%d %s %s answers"):format(threads, T.quote(T.program),
      T.quote(T.source .. "/tests/solver/test_blocks.lua"))))
  end
  T.contains(on(1), "0x")
  T.equal(on(3), on(1))
end)

T.done()
