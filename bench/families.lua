-- Fits under each likelihood, as a side of the benchmark.
-- usage: covary bench/families.lua all FAMILIES.csv [RESTARTS],
-- or bundled|formula ROWS INPUTS, or NAME ROWS
local gp = require "covary"

local SEVEN = {
  {likelihood = "bernoulli", y = "present"},
  {likelihood = "binomial", y = "successes", trials = "trials"},
  {likelihood = "poisson", y = "count", exposure = "effort"},
  {likelihood = "negative_binomial", y = "clumped", exposure = "effort"},
  {likelihood = "gamma", y = "amount"}, {likelihood = "beta", y = "share"},
  {likelihood = "tweedie", y = "biomass"}}

local function seven_fits(data, restarts)
  local evidence = 0
  for _, spec in ipairs(SEVEN) do
    spec.data, spec.x, spec.kernel, spec.mean = data, {"east", "north"}, "ou", {terms = {"z"}}
    spec.inference = "laplace"
    local m <close> = gp.model(spec)
    evidence = evidence + m:fit{average = false, restarts = restarts}.evidence
    m:coefficients()
  end
  return evidence, "dense"
end

--- Inputs with a hundred rows to a unit, and a smooth function of them plus noise.
local function made(rows, inputs)
  local x = inputs == 1 and gp.linspace(0, rows / 100, rows) or 10 * gp.rand(rows, 2, {seed = 1})
  return x, (inputs == 1 and x or x:column(1)):sin() + gp.randn(rows, {seed = 2}) * 0.7
end

local AS_SEEN = {
  binomial = function(z) return (8 / (1 + (-z):exp())):round() end,
  negative_binomial = function(z) return (3 * z:exp()):floor() end,
  gamma = function(z) return z:exp() end,
  beta = function(z) return 1 / (1 + (-z):exp()) end,
  tweedie = function(z) return z:exp() * z:gt(-0.5):numbers() end,
  ordinal = function(z) return z:gt(-0.6):numbers() + z:gt(0.2):numbers() + z:gt(1):numbers() end}

local task = arg[1]
local work
if task == "all" then
  local data = gp.read(arg[2])
  function work() return seven_fits(data, tonumber(arg[3])) end
elseif AS_SEEN[task] then
  local x, z = made(math.tointeger(tonumber(arg[2])), 1)
  local m = gp.model{x = x, y = AS_SEEN[task](z), likelihood = task, kernel = "matern32",
                     trials = task == "binomial" and 8 or nil}
  function work()
    m:set{["matern32.length"] = 2}:gradient()
    return m:evidence(), m:solver()
  end
else
  gp.define_likelihood{name = "formula", params = {size = 2},
                       log_density = "lgamma(y + size) - lgamma(size) - lgamma(y + 1)"
                         .. " + size * log(size) + y * f - (y + size) * log(size + exp(f))"}
  local x, z = made(math.tointeger(tonumber(arg[2])), tonumber(arg[3]))
  local spec = {x = x, y = AS_SEEN.negative_binomial(z), kernel = "matern32",
                likelihood = task == "formula" and task or "negative_binomial"}
  function work()
    local m <close> = gp.model(spec)
    local evidence = m:fit{average = false}.evidence
    m:predict(x)
    return evidence, m:solver()
  end
end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local evidence, solver = work()
  print(("%.9g %.17g %s; %d threads"):format(gp.clock() - start, evidence, solver,
                                             gp.system().threads))
end
