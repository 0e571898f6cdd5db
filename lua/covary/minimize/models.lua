-- The surrogates of a problem: one for each objective, each output that has a limit, and failure.
local native = require "covary.native.suggest"
local array = require "covary.array"
local history = require "covary.minimize.history"
local kernel = require "covary.kernel"
local objectives = require "covary.minimize.objectives"
local surrogate = require "covary.minimize.surrogate"

local gather, places = history.gather, history.points

--- By objective, by the number of an output, and as "failure". Any may be missing.
---@alias Models table<Objective|integer|string, Surrogate>

local models = {}

local Closing = {__close = function(list)
  for _, entry in pairs(list) do entry:close() end
end}

--- An empty table whose entries are closed with it.
---@return table
function models.new() return setmetatable({}, Closing) end

--- As declared, or else whether one point has given two values.
---@param objective Objective
---@param rows Row[]
---@return boolean|number|nil
function models.noise_of(objective, rows)
  if objective.noise ~= nil then return objective.noise end
  local values = {}
  for _, row in ipairs(gather(rows, "ok")) do
    local key, value = history.key(row.x), objectives.measured(objective, row)
    if (values[key] or value) ~= value then return true end
    values[key] = value
  end
end

--- The reference point and the hypervolume, where lower is better in each objective.
---@param p Problem
---@param losses_in fun(objective: Objective, k: integer): numbers
---@return array
---@return number
function models.hypervolume(p, losses_in)
  local columns, reference = {}, {}
  for k, objective in ipairs(p.objectives) do
    columns[k] = array.convert(losses_in(objective, k), "the values")
    reference[k] = objective.sign * (objective.reference or 0 / 0)
  end
  return native.hypervolume{front = array.stack(columns),
                            reference = array.convert(reference, "the reference point")}
end

---@param p Problem
---@param objective Objective
---@param rows Row[]
---@param how {recipe: Recipe?, smooths: boolean?}
---@return Surrogate?
function models.fit_objective(p, objective, rows, how)
  local function losses_in(each)
    return gather(rows, "ok", function(row) return objectives.loss(each, row) end)
  end
  local values, noise = losses_in(objective), models.noise_of(objective, rows)
  if #values < 2 then return nil end
  -- A warp would magnify noise at one end. Among several objectives, it must spare the hypervolume.
  local fitted = surrogate.fit(p.space, places(rows, "ok"), values, {
    kernel = p.kernel, noise = how.smooths or noise, pools = p.has_many_inputs, recipe = how.recipe,
    warps = not (how.smooths or noise),
    straight_to = p.objectives[2] and models.hypervolume(p, losses_in)[objective.output + 1]})
  if fitted then fitted.objective, fitted.is_noisy = objective, noise end
  return fitted
end

---@param p Problem
---@param rows Row[]
---@param fitted Models to fill
---@param how {recipes: table<any, Recipe>?, smooths: boolean?} the recipes have the models' keys
function models.fit(p, rows, fitted, how)
  local done, recipes = places(rows, "ok"), how.recipes or {}
  for _, objective in ipairs(p.objectives) do
    fitted[objective] = models.fit_objective(p, objective, rows,
                                             {recipe = recipes[objective], smooths = how.smooths})
  end
  local has_objective = next(fitted) ~= nil
  for _, limit in ipairs(done[2] and p.limits or {}) do
    local values = gather(rows, "ok", function(row) return objectives.measured(limit, row) end)
    fitted[limit.output] = fitted[limit.output] or surrogate.fit(
      p.space, done, values, {pools = p.has_many_inputs, recipe = recipes[limit.output]})
  end
  local failures = gather(rows, "ok failed", function(row) return row.status == "ok" and 0 or 1 end)
  fitted.failure = has_objective and surrogate.fit(
    p.space, places(rows, "ok failed"), failures,
    {families = {kernel.public.kernels.ou}, noise = false, pools = p.has_many_inputs,
     recipe = recipes.failure}) or nil
end

return models
