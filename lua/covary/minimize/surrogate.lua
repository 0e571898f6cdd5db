-- Surrogate models of what was measured. The evidence chooses a warp of the values and a kernel.
local array = require "covary.array"
local errors = require "covary.errors"
local kernel = require "covary.kernel"
local model = require "covary.model"
local param = require "covary.param".public
local tables = require "covary.table"

local K, zeros = kernel.public.kernels, array.public.zeros

local LEAST_NOISE, MOST_VARIANCE = 1e-8, 1e3 -- as shares of the values' variance

--- Each warp is the logarithm of the distance from a pole, below the least value or above the
--- greatest. The pole's gap is a multiple of the distance from that value to the median.
local WARPS = {{side = 1, gap = 10}, {side = 1, gap = 1}, {side = 1, gap = 0.1},
               {side = 1, gap = 0.02}, {side = -1, gap = 10}, {side = -1, gap = 1}}

local surrogate = {}

--- A parameter whose logarithm has a normal prior around that of `centre`.
---@param centre number
---@param sd number
---@param more table? further options of gp.param
---@return Param
local function around(centre, sd, more)
  more = more or {}
  -- A prior is a density in the parameter's own units, which moves its peak down by sd^2.
  more[1], more.prior = more[1] or centre, param.lognormal(math.log(centre) + sd^2, sd)
  return param.param(more)
end

--- A length for each ordered input. Any two levels of another are equally alike.
---@param axes Axis[]
---@param family table a profile's constructor
---@return kernel
local function usual_kernel(axes, family)
  local dims, lengths, variance = {}, {}, around(1, 2, {max = MOST_VARIANCE})
  for j, axis in ipairs(axes) do
    local span = axis.log and math.log(axis.high / axis.low) or axis.high - axis.low
    if not axis.levels then
      dims[#dims + 1] = j
      lengths[#dims] = around(0.3 * math.sqrt(#axes) * span, 1, {min = 1e-3 * span})
    end
  end
  local k = dims[1] and family{variance = variance, dims = dims, length = lengths}
    or K.constant{variance = variance}
  for j, axis in ipairs(axes) do
    if axis.levels then k = k * (K.constant + K.white{dims = j, variance = around(0.5, 1.5)}) end
  end
  return k
end

---@param space Space
---@param list coordinates[]
---@param y array
---@param settings table further options of gp.model
---@return model
local function model_of(space, list, y, settings)
  local names = {}
  for j, axis in ipairs(space.axes) do
    names[j] = axis.name
    -- Levels go by their numbers, and those not yet tried must be known too.
    if axis.levels then
      settings.levels = settings.levels or {}
      settings.levels[axis.name] = array.public.linspace(1, axis.high, axis.high):round()
    end
  end
  settings.data, settings.x, settings.y = tables.new(names, space:columns(list)), names, y
  settings.solver = "dense"
  return model.public.model(settings)
end

surrogate.model_of = model_of

---@class Scale
---@field to fun(y: array): array rises with y
---@field log_slope number summed over the data

--- The values as they are, and then each warp of them.
---@param y array with a range of 0 to 1
---@param warps boolean
---@return Scale[]
local function scales_for(y, warps)
  local function same(values) return values end
  local scales = {{to = same, log_slope = 0}}
  for _, warp in ipairs(warps and WARPS or {}) do
    local side, edge = warp.side, (1 - warp.side) / 2
    local gap = warp.gap * math.abs(y:median() - edge)
    local function to(values) return side * (side * (values - edge) + gap):log() end
    scales[#scales + 1] = edge + gap > edge and {to = to, log_slope = -side * to(y):sum()} or nil
  end
  return scales
end

---@class Surrogate
---@field space Space
---@field x coordinates[]
---@field z array the values on the model's scale
---@field to fun(y: number): number from a value to that scale, where there is no warp
---@field from fun(z: number): number and back
---@field unit number the sd of z
---@field model model
---@field noise number its variance
local Surrogate = {}
Surrogate.__index = Surrogate

--- The warp under which the values are likeliest, if they have this model's correlations, or none.
---@param self Surrogate
---@param y array
---@param scales Scale[]
---@param m model?
---@return Scale
local function likeliest(self, y, scales, m)
  local best, most = scales[1], -math.huge
  local settings = m and {kernel = m:kernel(), noise = m:params().noise}
  for _, scale in ipairs(scales[2] and scales or {}) do
    local z = scale.to(y)
    local misfit = z:var()
    if m then
      local trial <close> = model_of(self.space, self.x, z, settings)
      misfit = -select(2, trial:evidence()).fit
    end
    local score = scale.log_slope - #y / 2 * math.log(misfit)
    if score > most then best, most = scale, score end
  end
  return best
end

---@param noise boolean|number|nil
---@param unit number the sd of the values as they are modelled
---@param sd number and as they were measured
---@return Param
local function noise_for(noise, unit, sd)
  local least = LEAST_NOISE * unit^2
  if noise == false then return param.fixed(least) end
  if type(noise) == "number" then return param.fixed(math.max(least, noise * (unit / sd)^2)) end
  if noise then return around(0.03 * unit^2, 2.5, {min = least}) end
  return around(1e-6 * unit^2, 4, {1e-2 * unit^2, min = least})
end

--- Nil if the values are all the same.
---@param space Space
---@param x coordinates[]
---@param values number[]
---@param settings {kernel: kernel?, noise: boolean|number|nil, warps: boolean?, families: table?}
---@return Surrogate?
function surrogate.fit(space, x, values, settings)
  local y = array.convert(values, "the values")
  local least, range = y:min() / 2, y:max() / 2 - y:min() / 2
  if range == 0 then return nil end
  y = (y / 2 - least) / range
  local sd = 2 * y:sd() * range
  -- A user's kernel may state variances, which are in the values' own units.
  local self = setmetatable({space = space, x = x, unit = settings.kernel and sd or 1}, Surrogate)
  local noise = noise_for(settings.noise, self.unit, sd)

  local function adopt(scale)
    local z = scale.to(y)
    local centre, factor = z:mean(), self.unit / z:sd()
    self.z = (z - centre) * factor
    function self.to(value) return ((value / 2 - least) / range - centre) * factor end
    function self.from(at) return 2 * (least + range * (at / factor + centre)) end
  end
  local function fitted(k)
    local m = model_of(space, x, self.z, {kernel = k, noise = noise})
    return m, m:fit{restarts = settings.kernel and 2 or 0, average = false}.objective
  end

  local families = settings.families or {K.matern52, K.se}
  local scales = scales_for(y, settings.warps)
  local first = likeliest(self, y, scales)
  adopt(first)
  local m, objective = fitted(settings.kernel or usual_kernel(space.axes, families[1]))
  local second = likeliest(self, y, scales, m)
  if second ~= first then
    local earlier <close> = m
    adopt(second)
    m, objective = fitted(earlier:kernel())
  end
  if not settings.kernel and families[2] then
    local other, rival = fitted(usual_kernel(space.axes, families[2]))
    if rival > objective then m, other = other, m end
    other:close()
  end
  self.model, self.noise = m, m:params().noise
  return self
end

--- Fails now, and not after the first experiments, if a kernel does not suit the inputs.
---@param space Space
---@param k kernel
function surrogate.try_kernel(space, k)
  local lows, highs = {}, {}
  for j, axis in ipairs(space.axes) do lows[j], highs[j] = axis.low, axis.high end
  model_of(space, {lows, highs}, {0, 1}, {kernel = k}):close()
end

--- The posterior mean, on the model's scale.
---@param list coordinates[]
---@return array
function Surrogate:means(list)
  return self.model:predict(array.stack(self.space:columns(list)), {sd = false}).mean
end

--- The values, with the valley around one point filled up to the model's constant mean. A row lies
--- in that valley if the posterior mean never rises far on the straight line from it to the point.
---@param bottom coordinates
---@return number[]
function Surrogate:filled(bottom)
  local STEPS, RIDGE = 8, 0.05 -- the ridge's height is a share of the values' sd
  local starts, ends = self.space:columns(self.x), self.space:columns{bottom}
  local lowest, inside = self:means(self.x), zeros(#self.x) + 1
  for step = 1, STEPS do
    local columns = {}
    for j, axis in ipairs(self.space.axes) do
      local share = axis.levels and step // STEPS or step / STEPS
      columns[j] = (1 - share) * starts[j] + share * ends[j][1]
    end
    local rise = self.model:predict(array.stack(columns), {sd = false}).mean - lowest
    inside, lowest = inside * rise:lt(RIDGE * self.unit), lowest + rise:clamp(-math.huge, 0)
  end
  local level = select(2, next((self.model:coefficients())))
  return (self.z + inside * (level - self.z):clamp(0, math.huge)):list()
end

--- A new model that also takes these values as nearly exact, so that points near them promise
--- little.
---@param list coordinates[]
---@param values array?
---@return model
function Surrogate:assuming(list, values)
  if #list == 0 then return self.model:clone() end
  local count, k = #self.x, self.model:kernel()
  local x = table.move(list, 1, #list, count + 1, table.move(self.x, 1, count, 1, {}))
  local z = table.move(values:list(), 1, #list, count + 1, self.z:list())
  -- Close points can make the matrix singular, and must then be less certain.
  local least = LEAST_NOISE
  while true do
    local sds = zeros(#x) + math.sqrt(least) * self.unit
    for i = 1, count do sds[i] = math.max(sds[i], math.sqrt(self.noise)) end
    local m = model_of(self.space, x, z, {kernel = k, errors = sds})
    local ok, why = pcall(m.evidence, m)
    if ok then return m end
    m:close()
    if errors.status(why) == "cancelled" or least >= 1 then error(why, 0) end
    least = 100 * least
  end
end

function Surrogate:close() self.model:close() end

return surrogate
