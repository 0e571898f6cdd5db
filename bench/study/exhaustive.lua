-- A slow multi-start for the highest evidence, which shares only the local optimiser with m:fit. It
-- optimises from random values, and then from the best so far with a few of them drawn again.
local gp = require "covary"

local MOST_FREQUENCIES, PEAKS = 20000, 40

local function between(low, high) return low * (high / low) ^ math.random() end

---@param spec table the options of gp.model
---@return array[] inputs
---@return array y
local function columns_of(spec)
  local inputs = {}
  if not spec.data then
    for j = 1, select(2, spec.x:shape()) or 1 do inputs[j] = spec.x:column(j) end
    return inputs, spec.y
  end
  for j, name in ipairs(type(spec.x) == "table" and spec.x or {spec.x or 1}) do
    inputs[j] = spec.data[name]:numbers()
  end
  return inputs, spec.likelihood and gp.randn(#spec.data) or spec.data[spec.y]
end

--- The periods of the highest peaks of a periodogram, by direct sums.
local function peaks(t, y)
  local span, gaps = t:max() - t:min(), t:sort():diff()
  local closest = gaps[gaps:gt(0)]:quantile(0.02)
  local power, found = {}, {}
  y = y - y:mean()
  for k = 1, math.min(MOST_FREQUENCIES, 2 * span // closest) do
    local phase = t * (2 * math.pi * k / (4 * span))
    power[k] = (phase:sin() * y):sum() ^ 2 + (phase:cos() * y):sum() ^ 2
    if k > 2 and power[k - 1] > math.max(power[k - 2], power[k]) then found[#found + 1] = k - 1 end
  end
  table.sort(found, function(a, b) return power[a] > power[b] end)
  for i, k in ipairs(found) do found[i] = 4 * span / k end
  return table.move(found, 1, PEAKS, 1, {})
end

--- Gives a function that draws a value for the parameter of a name.
local function sampler(spec, initial)
  local inputs, y = columns_of(spec)
  local first, periods = inputs[1], nil
  local function extent(x) return x:max() - x:min() end
  local function period()
    if not periods then
      -- Differences of neighbours show the cycles that a trend hides.
      local order = first:order()
      periods = {peaks(first, y), peaks(first[order]:slice(2), y[order]:diff())}
    end
    if math.random() < 0.25 then return between(extent(first) / #y, extent(first)) end
    local list = periods[math.random(2)]
    return list[math.ceil(#list * math.random() ^ 2)] * math.max(1, math.random(-3, 6))
  end
  return function(name, detail)
    local kind, j = name:match("(%a+)%[?(%d*)%]?$")
    local width = extent(inputs[tonumber(j) or 1])
    if kind == "period" then return period() end
    if kind == "angle" then return 180 * math.random() end
    if kind == "at" then return first:min() + math.random() * width end
    if kind == "noise" then return y:var() * between(1e-6, 1) end
    if name:find("^linear") then return initial[name] * between(1e-3, 10) end
    if kind == "variance" then return y:var() * between(1e-2, 10) end
    if kind ~= "length" or name:find("^periodic") then return initial[name] * between(0.2, 5) end
    local finest = 0.3 * #y ^ (-1 / math.min(#inputs, 2))
    if j == "" or not detail then return width * between(finest, 10) end
    return width * finest ^ (1 - detail) * 5 ^ detail * between(0.3, 3)
  end
end

--- A period below two of the closest steps stands for a longer one.
local function is_aliased(values, shortest)
  for name, value in pairs(values) do
    local quality = values[name:gsub("period$", "quality")]
    if name:find("period$") and value < shortest and (quality or 1) > 0.5 then return true end
  end
  return false
end

---@param spec table
---@param seconds number of processor time, after which no further start is made
---@param most integer starts
---@return number evidence
---@return integer starts
return function(spec, seconds, most)
  local m, names = gp.model(spec), {}
  local initial, started = m:params(), os.clock()
  for name in pairs(m:gradient()) do names[#names + 1] = name end
  table.sort(names)
  local draw, best, best_values, starts = sampler(spec, initial), -math.huge, initial, 0
  local gaps = columns_of(spec)[1]:sort():diff()
  local shortest = 1.99 * gaps[gaps:gt(0)]:min()
  while starts < most and os.clock() < started + seconds do
    local values, is_fresh, detail = {}, starts < 6 or starts % 2 == 0, math.random()
    for _, name in ipairs(names) do
      local is_drawn = is_fresh or math.random() < 2 / #names
      values[name] = is_drawn and draw(name, is_fresh and detail) or best_values[name]
    end
    local ok, fit = pcall(function() return m:set(values):fit{restarts = 0} end)
    if ok and fit.evidence > best and not is_aliased(m:params(), shortest) then
      best, best_values = fit.evidence, m:params()
    end
    starts = starts + 1
  end
  return best, starts
end
