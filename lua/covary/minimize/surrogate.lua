-- Surrogate models of what was measured. The evidence chooses a warp of the values and a kernel.
local array = require "covary.array"
local errors = require "covary.errors"
local kernel = require "covary.kernel"
local model = require "covary.model"
local param = require "covary.param".public
local tables = require "covary.table"

local K, zeros = kernel.public.kernels, array.public.zeros

local LEAST_NOISE, MOST_VARIANCE = 1e-8, 1e3 -- as shares of the values' variance
--- The gain in evidence for which many inputs get their own lengths. Less is common by chance,
--- since the points were chosen by the model itself.
local CLEAR_GAIN = 60

--- Each warp is the logarithm of the distance from a pole, below the least value or above the
--- greatest. The pole's gap is a multiple of the distance from that value to the median.
local WARPS = {{side = 1, gap = 10}, {side = 1, gap = 1}, {side = 1, gap = 0.1},
               {side = 1, gap = 0.02}, {side = -1, gap = 10}, {side = -1, gap = 1}}
--- A warp is nearly straight over a stretch if its pole is so many times as far away.
local STRAIGHT_GAP = 2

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

---@param axis Axis
---@return number its range, as a kernel sees it
local function span_of(axis)
  return axis.log and math.log(axis.high / axis.low) or axis.high - axis.low
end

--- The length to expect, as a share of the range. Points lie farther apart among more inputs.
---@param axes Axis[]
---@return number
local function usual_share(axes) return 0.3 * math.sqrt(#axes) end

--- A length for each ordered input. Any two levels of another are equally alike.
---@param axes Axis[]
---@param family table a profile's constructor
---@param length_for (fun(span: number): Param)?
---@return kernel
local function usual_kernel(axes, family, length_for)
  local dims, lengths, variance = {}, {}, around(1, 2, {max = MOST_VARIANCE})
  for j, axis in ipairs(axes) do
    local span = span_of(axis)
    if not axis.levels then
      dims[#dims + 1] = j
      lengths[#dims] = length_for and length_for(span)
        or around(usual_share(axes) * span, 1, {min = 1e-3 * span})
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
---@field warp table? of WARPS
---@field log_slope number summed over the data

--- The values as they are, and then each warp of them.
---@param y array with a range of 0 to 1
---@param warps boolean
---@param least_gap number? if given, each pole is below the values, and at least so far
---@return Scale[]
local function scales_for(y, warps, least_gap)
  local function same(values) return values end
  local scales = {{to = same, log_slope = 0}}
  for _, warp in ipairs(warps and WARPS or {}) do
    local side, edge = warp.side, (1 - warp.side) / 2
    local gap = math.max(warp.gap * math.abs(y:median() - edge), least_gap or 0)
    local function to(values) return side * (side * (values - edge) + gap):log() end
    if edge + gap > edge and not (least_gap and side < 0) then
      scales[#scales + 1] = {to = to, warp = warp, log_slope = -side * to(y):sum()}
    end
  end
  return scales
end

---@class Surrogate
---@field space Space
---@field x coordinates[]
---@field z array the values on the model's scale
---@field to fun(y: number): number from a value to that scale
---@field from fun(z: number): number and back, where there is no warp
---@field unit number the sd of z
---@field model model
---@field noise number its variance
---@field warp table?
---@field objective Objective? that it models
---@field is_noisy boolean|number|nil whether that objective is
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

--- A model whose rows have at least these variances. Close points can make the matrix singular, and
--- must then be less certain.
---@param self Surrogate
---@param k kernel
---@param x coordinates[]
---@param z array|number[]
---@param noisy integer how many rows, from the first, have the surrogate's noise
---@return model
local function definite_model(self, k, x, z, noisy)
  local least = LEAST_NOISE
  while true do
    local sds = zeros(#x) + math.sqrt(least) * self.unit
    for i = 1, noisy do sds[i] = math.max(sds[i], math.sqrt(self.noise)) end
    local m = model_of(self.space, x, z, {kernel = k, errors = sds})
    local ok, why = pcall(m.evidence, m)
    if ok then return m end
    m:close()
    if errors.status(why) == "cancelled" or least >= 1 then error(why, 0) end
    least = 100 * least
  end
end

---@class Recipe what a fit has learnt
---@field kernel kernel
---@field noise number
---@field warp table?

---@class FitSettings
---@field kernel kernel? the user's
---@field families table? of kernels to choose from
---@field noise boolean|number|nil
---@field warps boolean?
---@field straight_to number? a warp must be nearly straight from the least value to this one
---@field pools boolean? the inputs share one length, unless the values clearly say otherwise
---@field recipe Recipe? to follow, in place of a fit

---@class Fitter
---@field plain fun(k: kernel): model, number a fitted model, and the objective that it reached
---@field warping fun(k: kernel): model, number the same, which also settles the warp

--- The fit of the family that does best, and that family.
---@param fitter Fitter
---@param families table[]
---@param kernel_of fun(family: table): kernel
---@return model
---@return table
local function fit_families(fitter, families, kernel_of)
  local m, objective = fitter.warping(kernel_of(families[1]))
  if not families[2] then return m, families[1] end
  local other, rival = fitter.plain(kernel_of(families[2]))
  local _ <close> = rival > objective and m or other
  if rival > objective then return other, families[2] end
  return m, families[1]
end

--- The share of each range that the points span, on the whole; and a space with that as its unit.
---@param space Space
---@param x coordinates[]
---@return number
---@return Space
local function spanned(space, x)
  local sum, count = 0, 0
  for j, column in ipairs(space:columns(x)) do
    local axis = space.axes[j]
    if not axis.levels then sum, count = sum + (column / span_of(axis)):var(), count + 1 end
  end
  local share = sum > 0 and math.sqrt(12 * sum / count) or 1
  return share, {axes = space.axes, columns = function(_, list)
    local columns = space:columns(list)
    for j, axis in ipairs(space.axes) do
      if not axis.levels then columns[j] = columns[j] / (share * span_of(axis)) end
    end
    return columns
  end}
end

--- Fits one length as a share of each range, and from there a length for each input.
---@param self Surrogate
---@param fitter Fitter
---@param families table[]
---@return model
local function fit_pooled(self, fitter, families)
  local space, share = self.space
  share, self.space = spanned(space, self.x)
  local shared = around(usual_share(space.axes), 1.5, {min = 1e-2, name = "shared"})
  local pooled <close>, family = fit_families(fitter, families, function(each)
    return usual_kernel(space.axes, each, function() return shared end)
  end)
  self.space, share = space, share * (rawget(pooled:params(), "shared") or 1)
  local function fitted(length_of)
    return (fitter.plain(usual_kernel(space.axes, family, function(span)
      return length_of(share * span)
    end)))
  end
  local alike, apart = fitted(param.fixed), fitted(function(length) return around(length, 1) end)
  local differ = apart:evidence() - alike:evidence() > math.max(CLEAR_GAIN, #space.axes)
  local _ <close> = differ and alike or apart
  return differ and apart or alike
end

--- Nil if the values are all the same.
---@param space Space
---@param x coordinates[]
---@param values number[]
---@param settings FitSettings
---@return Surrogate?
function surrogate.fit(space, x, values, settings)
  local y = array.convert(values, "the values")
  local least, range = y:min() / 2, y:max() / 2 - y:min() / 2
  if range == 0 then return nil end
  y = (y / 2 - least) / range
  local sd = 2 * y:sd() * range
  -- A user's kernel may state variances, which are in the values' own units.
  local self = setmetatable({space = space, x = x, unit = settings.kernel and sd or 1}, Surrogate)
  local noise, far = noise_for(settings.noise, self.unit, sd), settings.straight_to
  local scales = scales_for(y, settings.warps,
                            far and STRAIGHT_GAP * math.abs(far / 2 - least) / range)

  local function adopt(scale)
    local z = scale.to(y)
    local centre, factor = z:mean(), self.unit / z:sd()
    self.z, self.warp = (z - centre) * factor, scale.warp
    function self.to(value)
      return (scale.to(zeros(1) + (value / 2 - least) / range)[1] - centre) * factor
    end
    function self.from(at) return 2 * (least + range * (at / factor + centre)) end
  end
  local fitter = {}
  function fitter.plain(k)
    local m = model_of(self.space, x, self.z, {kernel = k, noise = noise})
    return m, m:fit{restarts = settings.kernel and 2 or 0, average = false}.objective
  end
  function fitter.warping(k)
    local first = likeliest(self, y, scales)
    adopt(first)
    local m, objective = fitter.plain(k)
    local second = likeliest(self, y, scales, m)
    if second == first then return m, objective end
    local earlier <close> = m
    adopt(second)
    return fitter.plain(earlier:kernel())
  end

  local recipe, families = settings.recipe, settings.families or {K.matern52, K.se}
  if recipe then
    local scale = scales[1]
    for _, other in ipairs(scales) do scale = other.warp == recipe.warp and other or scale end
    adopt(scale)
    self.noise = recipe.noise
    self.model = definite_model(self, recipe.kernel, x, self.z, #x)
    return self
  end
  self.model = settings.kernel and fitter.warping(settings.kernel)
    or settings.pools and fit_pooled(self, fitter, families)
    or fit_families(fitter, families, function(family) return usual_kernel(space.axes, family) end)
  self.noise = self.model:params().noise
  return self
end

---@return Recipe
function Surrogate:recipe()
  return {kernel = self.model:kernel(), noise = self.noise, warp = self.warp}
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
  local count, k = #self.x, self.model:kernel()
  local x = table.move(list, 1, #list, count + 1, table.move(self.x, 1, count, 1, {}))
  local z = table.move(values:list(), 1, #list, count + 1, self.z:list())
  return definite_model(self, k, x, z, count)
end

function Surrogate:close() self.model:close() end
Surrogate.__close = Surrogate.close

return surrogate
