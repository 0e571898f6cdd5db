-- The default inference on seeded data, as a side of the benchmark.
-- usage: covary bench/classify.lua fit|data|new|bernoulli|poisson|student ROWS
local gp = require "covary"

local task, rows = arg[1], math.tointeger(tonumber(arg[2]))

local function logistic(f) return 1 / (1 + (-f):exp()) end
local function classes(f) return gp.rand(rows, {seed = 2}):lt(logistic(f)):numbers() end
local function surface(x) return 3 * x:column(1):sin() * x:column(2):cos() end

local SERIES = {
  bernoulli = function(f) return classes(2 * f) end,
  poisson = function(f) return (f + gp.rand(rows, {seed = 2}) * 2):exp():floor() end,
  student = function(f)
    local scale = 0.1 + 3 * gp.rand(rows, {seed = 2}):lt(0.05):numbers()
    return f + scale * gp.randn(rows, {seed = 3})
  end,
}

--- `work` is timed and gives a model, and `judge` gives that model's value.
local work, judge
if SERIES[task] then
  local x = gp.linspace(0, rows / 100, rows)
  local m = gp.model{x = x, y = SERIES[task](x:sin()), likelihood = task,
                     kernel = "matern32{variance = 2}", noise = task == "student" and 0.01 or nil}
  function work()
    m:set{["matern32.length"] = 2}:gradient()
    return m
  end
  judge = m.evidence
else
  local x, new = 10 * gp.rand(rows, 2, {seed = 1}), 10 * gp.rand(2000, 2, {seed = 3})
  local y, truth = classes(surface(x)), logistic(surface(new))
  if task ~= "fit" then
    if task == "new" then x, y = new, truth end
    return gp.write("-", {a = x:column(1), b = x:column(2), y = y}, {columns = {"a", "b", "y"}})
  end
  function work()
    local m = gp.model{x = x, y = y, likelihood = "bernoulli", kernel = "se", mean = "zero"}
    m:fit()
    return m
  end
  function judge(m)
    local p = m:predict(new).mean
    return -(truth * p:log() + (1 - truth) * (1 - p):log()):mean()
  end
end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local m = work()
  local seconds = gp.clock() - start
  print(("%.9g %.17g %s; %d threads"):format(seconds, judge(m), m:solver(), gp.system().threads))
end
