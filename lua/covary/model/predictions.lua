-- Predictions as tables of arrays, and their scores.
--
-- Each array of a prediction carries the origin of the whole, as its user value. So a table stays
-- a plain set of columns, and a copy of it is still scored by the right distribution.
local native = require "covary.native.predictive"
local flatten = require("covary.native.curves").reshape
local exceedance = require("covary.native.total").exceedance
local array = require "covary.array"
local likelihood = require "covary.likelihood.spec"
local limits = require "covary.likelihood.limits"
local options = require "covary.options"
local results = require "covary.results"

local predictions = {}

---@class Origin
---@field normal boolean? the mean and the sd say all
---@field distribution userdata? the engine's; without one, the prediction cannot be scored
---@field family Likelihood?
---@field nearly_normal boolean? a table that no longer matches the distribution is scored as normal
---@field rows table<string, array>? of m:loo or m:cv: all that is known of each row

local NORMAL, UNSCORABLE, USUAL_LEVEL = {normal = true}, {}, 0.95

--- Fields that show a table to be more than a mean and an sd.
local TELLTALES = {lower = true, lower_obs = true, median = true, latent_mean = true,
                   probability = true, weights = true}

---@param found table
---@param origin Origin
---@return table found
local function mark(found, origin)
  for _, values in pairs(found.probability or {}) do debug.setuservalue(values, origin) end
  for _, values in pairs(found) do
    if array.is(values) then debug.setuservalue(values, origin) end
  end
  return found
end

--- Marks bare moments, which are scored only if they are those of a normal distribution.
---@param found table
---@param normal boolean
---@return table found
function predictions.moments(found, normal)
  debug.setuservalue(found.mean, normal and NORMAL or UNSCORABLE)
  return found
end

--- The distribution that a table's arrays came from. If they differ, one that is not normal wins.
---@param found table
---@return Origin?
---@return string? telltale
local function origin_of(found)
  local origin, telltale
  for name, values in pairs(found) do
    if name == "probability" and type(values) == "table" then values = select(2, next(values)) end
    local own = array.is(values) and debug.getuservalue(values)
    if type(own) == "table" and (not origin or origin.normal) then origin = own end
    if TELLTALES[name] and (not telltale or name < telltale) then telltale = name end
  end
  return origin, telltale
end

--- Turns the engine's positions of classes into `class`, and for named ones `probability`.
---@param into table
---@param found {likeliest: array?, probabilities: array?} which loses them
---@param names string[]?
local function name_classes(into, found, names)
  local likeliest, probabilities = found.likeliest, found.probabilities
  found.likeliest, found.probabilities, into.class = nil, nil, likeliest
  if not names then return end
  local listed, places = {table.unpack(names)}, likeliest + 1
  listed[#listed + 1] = "" -- for a gap
  places:assign(places:gaps(), #listed)
  into.class, into.probability = array.select(listed, places), results.new{}
  for k, name in ipairs(names) do into.probability[name] = probabilities:column(k) end
end

---@param found table
---@param quantiles fun(probability: number, noisy: boolean): array
---@param level number|false|nil
---@param noisy boolean? for a new observation too
local function add_intervals(found, quantiles, level, noisy)
  if level == false then return end
  local tail = (1 - (level or USUAL_LEVEL)) / 2
  found.lower, found.upper = quantiles(tail, false), quantiles(1 - tail, false)
  if not noisy then return end
  found.lower_obs, found.upper_obs = quantiles(tail, true), quantiles(1 - tail, true)
end

---@param found table
---@param distribution userdata
---@param names string[]
local function add_latent_by_class(found, distribution, names)
  found.latent_mean, found.latent_sd = results.new{}, results.new{}
  for k, name in ipairs(names) do
    local own = native.summary(distribution, k)
    found.latent_mean[name], found.latent_sd[name] = own.latent_mean, own.latent_sd
  end
end

--- The engine counts ordered classes from 0, and Lua from 1.
---@param found table
---@param family Likelihood?
local function count_from_one(found, family)
  for _, name in ipairs(family and family.ordered and {"mean", "lower", "upper"} or {}) do
    found[name] = found[name] and found[name] + 1
  end
end

---@class Wanted
---@field sd boolean
---@field quantiles boolean the intervals, which a skewed distribution has anyway, with its median
---@field level number|false|nil
---@field exceeds number? a threshold for the function
---@field lacks_level boolean? the noise at the points is not known
---@field of_normals boolean? it is normal, but for any averaging over the parameters

--- The table that describes one of the engine's distributions.
---@param distribution userdata
---@param about State
---@param wanted Wanted
---@return table
function predictions.describe(distribution, about, wanted)
  local found, traits = native.summary(distribution)
  local names = (about.likelihood or {}).classes
  local function quantiles(...) return native.quantiles(distribution, ...) end
  if found.likeliest then name_classes(found, found, names) end
  if traits.skewed then found.median = quantiles(0.5, traits.gaussian_noise) end
  if wanted.lacks_level then found.sd_obs = nil end
  if not wanted.sd then
    found.sd, found.sd_obs, found.latent_mean, found.latent_sd = nil, nil, nil, nil
  elseif (wanted.quantiles or traits.skewed) and (found.mean or wanted.level) then
    add_intervals(found, quantiles, wanted.level, traits.gaussian_noise and found.sd_obs ~= nil)
  elseif not found.mean then
    add_latent_by_class(found, distribution, names)
  end
  if wanted.exceeds then
    local first_class = (about.likelihood or {}).ordered and found.class and 1 or 0
    found.exceeds = exceedance(distribution, wanted.exceeds - first_class)
  end
  count_from_one(found, about.likelihood)
  local origin = (traits.normal or wanted.of_normals and wanted.lacks_level) and NORMAL
    or wanted.lacks_level and UNSCORABLE
    or {distribution = distribution, family = about.likelihood, nearly_normal = wanted.of_normals}
  return results.new(mark(found, origin))
end

---@param y array
---@param judged table<string, array> which has only a mean and an sd if those are of normal rows
---@return table
local function score_rows(y, judged)
  if judged.log_density then return native.score_rows(y, judged) end
  return native.score_normal(y, judged.mean, judged.sd)
end

--- The result of m:loo or m:cv: the scores, and columns for the model's own rows.
---@param about State
---@param rows {y: array, numbers: array}
---@param judged table<string, array>
---@return table
function predictions.held_out(about, rows, judged)
  judged.censored = rows.censored
  local found = score_rows(rows.y, judged)
  if about.composite ~= "classes" then
    found.mean, found.sd, found.median = judged.mean, judged.sd, judged.median
    found.residual = rows.y - judged.mean
    if rows.censored then found.residual:assign(~rows.censored:eq(0), 0 / 0) end
    found.z = judged.z or found.residual / judged.sd
  end
  found.log_density = (about.likelihood or about.zeros or rows.censored) and judged.log_density
  if judged.likeliest then
    name_classes(found, {likeliest = judged.likeliest, probabilities = judged.probabilities},
                 about.likelihood.classes)
  end
  count_from_one(found, about.likelihood)
  local is_plain = not (about.composite or about.likelihood or about.student or about.transform)
  mark(found, {normal = is_plain, rows = about.output and judged or {}})
  found.row = rows.numbers
  return results.new(found)
end

--- The scores of some of the rows of m:loo or m:cv, for a model with several outputs.
---@param found table
---@param y array of all the rows
---@param some array
---@return table
function predictions.score_some(found, y, some)
  local judged = {}
  for name, values in pairs(origin_of(found).rows) do judged[name] = values[some] end
  return results.new(score_rows(y[some], judged))
end

--- Scores a prediction against the values that were then observed.
---@param y any
---@param found table
---@return table<string, number>
function predictions.score(y, found)
  local origin, telltale = origin_of(options.expect("gp.score: the prediction", found, "table"))
  if array.is(found.mean) and (select(2, found.mean:shape()) or 1) > 1 then
    local sd = found.sd_obs or found.sd or options.fail("gp.score: the prediction has no sd")
    return results.new(native.score_normal(flatten(y), flatten(found.mean), flatten(sd)))
  end
  local values, sides = limits.split(y)
  if values and not (origin and origin.family and origin.family.classes) then
    y = values
  else
    sides = nil
  end
  local is_altered = origin and origin.nearly_normal
    and not (found.mean and found.sd_obs and native.describes(origin.distribution, found))
  if origin and origin.normal or is_altered or not origin and not telltale then
    return results.new(native.score_normal(y, found.mean, found.sd_obs or found.sd, sides))
  end
  if not origin then
    options.fail("gp.score: with '%s', this prediction may not be normal, but its arrays are not "
                 .. "those that m:predict gave, which carry its distribution. Pass those, or for "
                 .. "a normal one just mean and sd", telltale)
  elseif origin.rows then
    options.fail("gp.score: the result of m:loo or m:cv has its scores already")
  elseif not origin.distribution then
    options.fail("gp.score: for this model, it takes what m:predict gives by default, with sd_obs")
  elseif not (origin.family or {}).ordered and not native.describes(origin.distribution, found) then
    options.fail("gp.score: this prediction is not normal, and its mean or sd has been changed")
  end
  local family = origin.family
  if family then
    y = family.classes and likelihood.codes(y, family.classes) - 1 or likelihood.labels(y)
  end
  return results.new(native.score(origin.distribution, y, sides))
end

return predictions
