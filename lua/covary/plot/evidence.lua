-- The evidence against parameters, with the others as they stand. A clone takes the changes.
local models = require "covary.native.model"
local native = require "covary.native.plot"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local errors = require "covary.errors"
local figure = require "covary.plot.figure"
local options = require "covary.options"
local progress = require "covary.progress"

local linspace = array.public.linspace

--- By default a range ends where the evidence has fallen by DROP, or at a factor of e^FARTHEST.
local DROP, FARTHEST, MOST_PANELS, CURVE_PLACES, MAP_WORK = 12, 3.5, 12, 61, 5e10

---@class Probe
---@field model model
---@field present table<string, number>
---@field failure string? why the last point without an evidence had none
local Probe = {}
Probe.__index = Probe

--- As pcall, but Ctrl-C still stops the plot.
---@param f function
---@return any result nil on failure
function Probe:try(f, ...)
  local ok, result = errors.try(f, self.model, ...)
  if ok then return result end
  self.failure = result
end

--- The evidence with some values changed: NaN where there is none, and nil if they are not allowed.
---@param values table<string, number>
---@return number?
function Probe:at(values)
  local before = {}
  for name in pairs(values) do before[name] = self.present[name] end
  if not self:try(self.model.set, values) then return nil end
  local evidence = self:try(self.model.evidence) or 0 / 0
  self.model:set(before)
  return evidence
end

--- How far it is worth going from a parameter's value in one direction.
---@param name string
---@param move fun(step: number): number the value after a step
---@param longest number
---@return number
function Probe:reach(name, move, longest)
  local peak = self:at{} or 0 / 0
  local function is_near(step)
    local evidence = self:at{[name] = move(step)}
    return evidence and (peak ~= peak or evidence > peak - DROP), evidence
  end
  local near, far = math.log(longest) - 30, math.log(longest)
  if is_near(longest) then return move(longest) end
  for _ = 1, 7 do
    local middle = (near + far) / 2
    if is_near(math.exp(middle)) then near = middle else far = middle end
  end
  return move(math.exp(select(2, is_near(math.exp(far))) and far or near))
end

--- The n-th axis, for a parameter, and its values along it.
---@param name string
---@param given table
---@param n integer
---@param count integer
---@return Axis
---@return array places
---@return array values
function Probe:axis(name, given, n, count)
  local value = self.present[name]
  local is_scale = value > 0 and not self:at{[name] = -value}
  local function reach(sign)
    return self:reach(name, function(step)
      return is_scale and value * math.exp(sign * step) or value + sign * step
    end, is_scale and FARTHEST or 100 * math.max(1, math.abs(value)))
  end
  local from, to = figure.ends(given, n, false, axis.open(reach(-1), reach(1)))
  if from > 0 and to > 5 * from and is_scale then
    local places = linspace(math.log(from, 10), math.log(to, 10), count)
    return {label = name, is_log = true, from = places[1], to = places[count]}, places,
      (10 ^ places):clamp(from, to)
  end
  local places = linspace(from, to, count)
  return {label = name, from = from, to = to}, places, places
end

---@param a Axis
---@param name string
---@return array
function Probe:mark(a, name)
  return array.public.array{a.is_log and math.log(self.present[name], 10) or self.present[name]}
end

---@param evidence array
function Probe:expect_some(evidence)
  if not native.range(evidence) then
    options.fail("m:plot: there is no evidence anywhere in the range: %s", self.failure)
  end
end

---@param name string
---@param given table
---@return Panel
function Probe:curve(name, given)
  local work <close> = progress.start("evidence against " .. name)
  local x, places, values = self:axis(name, given, 1, CURVE_PLACES)
  local evidence = values:map(function(value)
    work:update()
    return self:at{[name] = value} or 0 / 0
  end)
  self:expect_some(evidence)
  return {x = x, y = {label = "evidence"}, layers = {
    {kind = "line", x = places, y = evidence, colour = 1},
    {kind = "points", x = self:mark(x, name), y = array.public.array{self:at{}},
     label = "present value"},
  }}
end

---@param names string[]
---@param given table
---@return Panel
function Probe:map(names, given)
  local work <close> = progress.start("evidence")
  local side = math.floor(math.max(15, math.min(51, math.sqrt(MAP_WORK / (#self.model + 1) ^ 3))))
  local x, _, across = self:axis(names[1], given, 1, side)
  local y, _, up = self:axis(names[2], given, 2, side)
  local evidence = array.public.zeros(side, side)
  for i = 1, side do
    work:update(("%d of %d"):format(i, side))
    evidence[i] = across:map(function(value)
      return self:at{[names[1]] = value, [names[2]] = up[i]} or 0 / 0
    end)
  end
  self:expect_some(evidence)
  local low, high = native.range(evidence)
  local floor = math.max(low, high - 2 * DROP)
  local cut = floor > low and (", down to %d below its highest"):format(2 * DROP) or ""
  return {title = "evidence" .. cut, x = x, y = y, z = {from = floor}, layers = {
    {kind = "image", values = evidence},
    {kind = "points", x = self:mark(x, names[1]), y = self:mark(y, names[2]), colour = "marker",
     label = "present values"},
  }}
end

---@param m model
---@param given table
---@return Figure
return function(m, given)
  if #m == 0 then options.fail("m:plot: a model without rows has no evidence to plot") end
  local clone <close> = m:clone()
  local probe, names = setmetatable({model = clone, present = m:params()}, Probe), {}
  for i, name in ipairs(type(given.params) == "string" and {given.params} or given.params or {}) do
    names[i] = probe.present[options.expect("m:plot: a parameter's name", name, "string")] and name
      or options.fail("m:plot: unknown parameter '%s'; %s", name,
                      options.suggest(name, options.keys(probe.present)))
  end
  local drawn = {note = "The other parameters stay at their present values"}
  if #names == 2 then
    if names[1] == names[2] then options.fail("m:plot: params names '%s' twice", names[1]) end
    drawn[1] = probe:map(names, given)
    return drawn
  end
  for _, param in ipairs(given.params and {} or models.params(m)) do
    if not param.fixed and not param.implied then names[#names + 1] = param.name end
  end
  if #names == 0 then options.fail("m:plot: name a parameter, as in params = 'noise'") end
  if #names > 1 and (given.from or given.to) then
    options.fail("m:plot: from and to need one or two parameters, named by params")
  end
  for i = 1, math.min(#names, MOST_PANELS) do drawn[i] = probe:curve(names[i], given) end
  return figure.arrange(drawn, #names, "params")
end
