-- Covary's side of a benchmark, written as a user would. sides.py describes the exchange.
-- usage: covary ours.lua TASK DATA KERNEL NOISE SOLVER POINTS PLUGIN
local gp = require "covary"

local task, path, kernel, noise, solver, points, plugin = ...

gp.load_plugin(plugin)
gp.define{name = "from_formula", params = {length = 1},
          formula = "(1 + sqrt(5)*r/length + 5/3*(r/length)^2) * exp(-sqrt(5)*r/length)"}

--- The last column is y, and the others are the inputs.
---@return table spec
local function read_spec()
  local data = gp.read(path)
  local inputs = gp.names(data)
  local y = table.remove(inputs)
  return {data = data, x = inputs, y = y, kernel = kernel, solver = solver}
end

---@return model
local function known_model()
  local spec = read_spec()
  spec.mean, spec.noise = "zero", tonumber(noise)
  return gp.model(spec)
end

--- As an optimiser does, each call sets every parameter anew, so that nothing is cached.
---@param with_gradient boolean
---@return fun(): number
local function evaluation(with_gradient)
  local m = known_model()
  local values, others = m:params(), {}
  for name, value in pairs(values) do others[name] = value * (1 + 1e-12) end
  return function()
    values, others = others, values
    m:set(values)
    local evidence = m:evidence()
    if with_gradient then m:gradient() end
    return evidence
  end
end

---@param use fun(m: model, x: array)
---@return fun()
local function at_points(use)
  local m = known_model()
  local x = gp.linspace(0, m:data().x1:max(), tonumber(points))
  m:evidence()
  return function() use(m, x) end
end

--- Each makes ready, and gives the function to time.
---@type table<string, fun(): fun(): number?>
local tasks = {}

function tasks.evidence() return evaluation(false) end
function tasks.gradient() return evaluation(true) end
function tasks.predict() return at_points(function(m, x) m:predict(x) end) end
function tasks.sample() return at_points(function(m, x) m:sample(x, 1, {seed = 1}) end) end

function tasks.fit()
  local spec = read_spec()
  return function()
    local m <close> = gp.model(spec)
    return m:fit().evidence
  end
end

function tasks.first_evidence()
  local spec = read_spec()
  spec.mean, spec.noise = "zero", tonumber(noise)
  return function()
    local m <close> = gp.model(spec)
    return (m:evidence())
  end
end

function tasks.fit_and_predict()
  local spec = read_spec()
  local x = gp.rand(tonumber(points), #spec.x, {seed = 1}) * spec.data.x1:max()
  return function()
    local m <close> = gp.model(spec)
    local evidence = m:fit().evidence
    m:predict(x)
    return evidence
  end
end

function tasks.read()
  return function()
    local y = gp.read(path).y
    return y[#y]
  end
end

function tasks.plot_data()
  local data = gp.read(path)
  return function() gp.plot(data.x1, data.y, {file = path .. ".png"}) end
end

function tasks.plot_model()
  local m = known_model()
  return function() m:plot{file = path .. ".png"} end
end

local system, step = gp.system(), nil
io.stdout:setvbuf("line")
print("ready")
for least in io.lines() do
  step = step or tasks[task]()
  collectgarbage()
  local start, calls = gp.clock(), 0
  local value, spent
  repeat
    value, calls = step(), calls + 1
    spent = gp.clock() - start
  until spent >= tonumber(least)
  print(("%.9g %s %s; %d threads; kernel loops in %s"):format(
    spent / calls, value and ("%.17g"):format(value) or "nan", system.blas, system.threads,
    system.instructions))
end
