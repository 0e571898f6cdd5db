-- Intervals and scores that follow a prediction's own distribution, which need not be normal.
local inference = require "covary.native.inference"
local native = require "covary.native.law"
local options = require "covary.options"
local points = require "covary.points"
local state = require "covary.model.state"

local law = {}

local USUAL_LEVEL, EDGE_OF_USUAL = 0.95, 1.959963984540054

--- For each prediction that is not normal, how it judges observations.
---@type table<table, fun(y: array): table>
local judges = setmetatable({}, {__mode = "k"})

--- The rows' own verdicts behind scores that are not those of normal predictions.
---@type table<table, table>
local behind = setmetatable({}, {__mode = "k"})

---@param prediction table
---@param judge fun(y: array): {log_density: array, crps: array, z: array}
function law.set_judge(prediction, judge) judges[prediction] = judge end

---@param level number?
---@return number tail the probability beyond each end of the interval
function law.tail(level)
  if level and not (level > 0 and level < 1) then
    options.fail("the level of an interval is between 0 and 1, such as 0.95, not %g", level)
  end
  return (1 - (level or USUAL_LEVEL)) / 2
end

---@param p table<string, array> a latent prediction
---@param own table its law
---@param tail number
local function add_intervals(p, own, tail)
  for _, of in ipairs{"", "_obs"} do
    if p["sd" .. of] then
      p["lower" .. of] = native.quantiles(own, p.mean, p["sd" .. of], tail)
      p["upper" .. of] = native.quantiles(own, p.mean, p["sd" .. of], 1 - tail)
    end
  end
end

--- Takes a latent prediction to the units of y, and adds its intervals.
---@param p table<string, array>
---@param own table its law
---@param tail number
local function complete(p, own, tail)
  local mean, sd = p.mean, p.sd_obs or p.sd
  add_intervals(p, own, tail)
  if own.transformed then
    p.median = native.quantiles(own, mean, sd, 0.5)
    p.sd = select(2, native.moments(own, mean, p.sd))
    p.mean, p.sd_obs = native.moments(own, mean, sd)
  end
  if own.transformed or own.df < math.huge then
    judges[p] = function(y) return native.judge(own, mean, sd, y) end
  end
end

---@param m model
---@param query table
---@param given table the options of m:predict
---@param predict fun(query: table, with_sd: boolean): table<string, array>
---@return table<string, array>
function law.predict(m, query, given, predict)
  local about, tail, with_sd = state.of(m), law.tail(given.level), given.sd ~= false
  if given.level and not with_sd then options.fail("m:predict: level cannot go with sd = false") end
  local restores = about.transform and not (given.latent or given.component)
  if not (restores or with_sd and (about.student or given.level)) then
    return predict(query, with_sd)
  end
  -- Asked for in the units of y, a covariance is refused by the engine.
  query.latent = not given.cov or given.latent
  local p, own = predict(query, true), native.of(m)
  if restores and not p.sd_obs then
    options.fail("m:predict: with a transform the mean depends on the noise, and so needs the "
                 .. "column '%s'", about.optional)
  end
  own.transformed = restores
  complete(p, own, tail)
  if with_sd then return p end
  return setmetatable({mean = p.mean, median = p.median}, getmetatable(p))
end

--- Readies a latent prediction for a picture: it gains its intervals, and its curve is the median.
---@param m model
---@param p table<string, array>
function law.for_picture(m, p)
  local own, tail = native.of(m), law.tail()
  add_intervals(p, own, tail)
  p.mean, p.curve = native.quantiles(own, p.mean, p.sd, 0.5), own.transformed and "median" or "mean"
end

--- Replaces the scores that take predictions to be normal.
---@param scores table
---@param y array
---@param verdicts {log_density: array, crps: array, z: array, mean: array}
---@return table scores
function law.rescore(scores, y, verdicts)
  local scored = (~verdicts.z:gaps()):where()
  local residuals = (y - verdicts.mean)[scored]
  scores.unscored, behind[scores] = #y - #scored, verdicts
  if #scored == 0 then return scores end
  scores.rmse, scores.mae = math.sqrt((residuals ^ 2):sum() / #scored),
    residuals:abs():sum() / #scored
  scores.log_score = verdicts.log_density[scored]:sum() / #scored
  scores.crps = verdicts.crps[scored]:sum() / #scored
  scores.coverage = verdicts.z[scored]:abs():le(EDGE_OF_USUAL):mean()
  return scores
end

--- The scores of some of the rows of m:loo or m:cv.
---@param results table
---@param y array of all the rows
---@param some array
---@return table
function law.score_some(results, y, some)
  local scores, verdicts = inference.score(y[some], results.mean[some], results.sd[some]), {}
  for name, values in pairs(behind[results] or {}) do verdicts[name] = values[some] end
  return behind[results] and law.rescore(scores, y[some], verdicts) or scores
end

---@param y numbers
---@param prediction table
---@return table<string, number>
function law.score(y, prediction)
  local scores = inference.score(y, prediction.mean, prediction.sd_obs or prediction.sd)
  if not judges[prediction] then return scores end
  y = points.as_array(y, "y")
  local verdicts = judges[prediction](y)
  verdicts.mean = prediction.mean
  return law.rescore(scores, y, verdicts)
end

return law
