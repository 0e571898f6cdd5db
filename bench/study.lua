-- How often does a fit without hints find what a fit started at the truth finds, and do its
-- intervals hold? Each data set is drawn from a known kernel, in units of its own.
-- usage: covary bench/study.lua [COUNT [FIRST_SEED]]
local gp = require "covary"
local K = gp.kernels

local COUNT, FIRST = tonumber(arg[1] or 200), tonumber(arg[2] or 1)
local NEW_POINTS, CLOSE = 100, 0.5

---@param low number
---@param high number
---@return number evenly on a log scale
local function between(low, high) return low * (high / low) ^ math.random() end

--- Each kind gives its true kernel for inputs that span `span` and a function of variance `v`.
---@type {text: string, inputs: integer?, truth: fun(span: number, v: number): kernel}[]
local kinds = {}

for _, name in ipairs{"se", "ou", "matern32", "matern52", "rq"} do
  kinds[#kinds + 1] = {text = name, truth = function(span, v)
    return K[name]{variance = v, length = span * between(0.02, 0.4)}
  end}
end

---@param text string
---@param truth fun(span: number, v: number): kernel
---@param inputs integer?
local function kind(text, truth, inputs)
  kinds[#kinds + 1] = {text = text, truth = truth, inputs = inputs}
end

---@param span number
---@param count integer
---@return number[]
local function lengths(span, count)
  local list = {}
  for i = 1, count do list[i] = span * between(0.15, 3) end
  return list
end

kind("matern", function(span, v)
  return K.matern{variance = v, length = span * between(0.03, 0.3), nu = between(0.5, 4)}
end)
kind("periodic", function(span, v)
  return K.periodic{variance = v, period = span * between(0.03, 0.3), length = between(0.6, 2)}
end)
kind("sho", function(span, v)
  return K.sho{variance = v, period = span * between(0.04, 0.3), quality = between(0.7, 20)}
end)
kind("se * periodic", function(span, v)
  local period = span * between(0.04, 0.2)
  return K.se{variance = v, length = period * between(2, 10)}
    * K.periodic{period = period, length = between(0.7, 2)}
end)
kind("se + se", function(span, v)
  return K.se{variance = v, length = span * between(0.15, 0.5)}
    + K.se{variance = v * between(0.03, 1), length = span * between(0.015, 0.05)}
end)
kind("se + periodic", function(span, v)
  return K.se{variance = v, length = span * between(0.1, 0.5)}
    + K.periodic{variance = v * between(0.05, 2), period = span * between(0.03, 0.2),
                 length = between(0.7, 2)}
end)
kind("linear + matern32", function(span, v)
  return K.linear{variance = v / span ^ 2 * between(1, 30)}
    + K.matern32{variance = v, length = span * between(0.02, 0.2)}
end)
kind("matern52 + se * cosine", function(span, v)
  local period = span * between(0.03, 0.15)
  return K.matern52{variance = v, length = span * between(0.1, 0.5)}
    + K.se{variance = v * between(0.1, 2), length = period * between(1, 6)}
    * K.cosine{period = period}
end)
kind("spherical", function(span, v)
  return K.spherical{variance = v, length = span * between(0.15, 0.7)}
end, 2)
kind("se{ard=true}", function(span, v) return K.se{variance = v, length = lengths(span, 2)} end, 2)
kind("matern52{ard=true}", function(span, v)
  return K.matern52{variance = v, length = lengths(span, 5)}
end, 5)

---@param seed integer
---@return number shortfall of the evidence
---@return number coverage
---@return string description
local function trial(seed)
  math.randomseed(seed)
  local chosen = kinds[seed % #kinds + 1]
  local rows, span, v = math.floor(between(60, 500)), between(1e-3, 1e6), between(1e-10, 1e10)
  local truth, noise = chosen.truth(span, v), v * between(1e-3, 0.3)
  local x = gp.rand(rows + NEW_POINTS, chosen.inputs) * span
  local y = truth:sample(x)[1] + math.sqrt(noise) * gp.randn(#x) + 10 * math.sqrt(v) * math.random()
  local known = {x = x:slice(1, rows), y = y:slice(1, rows)}

  local informed = gp.model{x = known.x, y = known.y, kernel = truth, noise = noise}
  local unaided = gp.model{x = known.x, y = known.y, kernel = chosen.text}
  local shortfall = informed:fit{restarts = 0}.evidence - unaided:fit().evidence
  local scores = gp.score(y:slice(rows + 1), unaided:predict(x:slice(rows + 1)))
  return shortfall, scores.coverage, ("%s, %d rows"):format(chosen.text, rows)
end

local close, covered, started = 0, 0, gp.clock()
for seed = FIRST, FIRST + COUNT - 1 do
  local shortfall, coverage, description = trial(seed)
  close, covered = close + (shortfall <= CLOSE and 1 or 0), covered + coverage
  if shortfall > CLOSE then
    io.stderr:write(("seed %d (%s) falls short by %.2f\n"):format(seed, description, shortfall))
  end
end

local found, coverage = 100 * close / COUNT, 100 * covered / COUNT
print(("%d data sets in %.1f s"):format(COUNT, gp.clock() - started))
print(("within %.1f of the informed fit: %.1f%% (target: at least 97%%)"):format(CLOSE, found))
print(("95%% intervals cover %.1f%% of new points (target: 93 to 97%%)"):format(coverage))
os.exit(found >= 97 and coverage >= 93 and coverage <= 97)
