-- Dividing the rows among experts. Each round fits every expert to its own rows, fits the gate to
-- how well they predict each row from the others, and gives each row to its likeliest expert.
local native = require "covary.native.experts"
local models = require "covary.native.model"
local array = require "covary.array"
local options = require "covary.options"
local param = require "covary.param"
local state = require "covary.model.state"

local zeros = array.public.zeros

--- What a mixture is made from.
---@class Recipe
---@field inputs integer
---@field variables Variable[]
---@field y_name string?
---@field kernels kernel[]
---@field mean table
---@field quadratic boolean

---@class Division
---@field owner array each row's expert
---@field models model[]
---@field gate array its coefficients
---@field objective number the gate's
---@field next array the owners that it suggests
---@field settled boolean?

--- Fewer rows would not tell an expert's noise from its signal.
local learn = {FEWEST_ROWS = 8}

local GLANCE, MOST_ROUNDS, PATIENCE, FINALISTS = 3, 40, 3, 3

--- A model of some rows.
---@param recipe Recipe
---@param k integer
---@param rows {x: array, y: array, numbers: array}
---@param noise Param?
---@return model
function learn.model(recipe, k, rows, noise)
  local about = setmetatable({kernel = recipe.kernels[k]}, {__index = recipe})
  local m = models.new(about, rows, recipe.mean, {variance = noise})
  return state.adopt(m, {kernel = about.kernel})
end

--- An expert that chooses its own few rows can often pass through them all, and would then claim to
--- have no noise. A prior about the scatter between neighbouring rows, which is where a fit starts,
--- prevents that, and many rows overrule it.
---@param recipe Recipe
---@param k integer
---@param rows table
---@return model
local function new_expert(recipe, k, rows)
  local plain <close> = learn.model(recipe, k, rows)
  local prior = param.public.lognormal(math.log(plain:params().noise) + 1, 1) -- its mode is there
  return learn.model(recipe, k, rows, param.public.param{prior = prior})
end

---@param rows table
---@param chosen array
---@return table
function learn.some(rows, chosen)
  return {x = rows.x[chosen], y = rows.y[chosen], numbers = rows.numbers[chosen]}
end

--- A function that gives the gate's features at some points, measured against these.
---@param recipe Recipe
---@param x array
---@return fun(at: array): array
function learn.features(recipe, x)
  local centres, scales = {}, {}
  for j = 1, recipe.inputs do
    local column = x:column(j)
    centres[j], scales[j] = column:mean(), column:sd() > 0 and column:sd() or math.huge
  end
  return function(at)
    local columns = {zeros(#at) + 1}
    for j = 1, recipe.inputs do columns[j + 1] = (at:column(j) - centres[j]) / scales[j] end
    for j = 1, recipe.quadratic and recipe.inputs or 0 do
      for i = 1, j do columns[#columns + 1] = columns[i + 1] * columns[j + 1] end
    end
    return array.stack(columns)
  end
end

--- For each row, which of the columns is largest.
---@param columns array[]
---@return array
local function largest(columns)
  local which, best = zeros(#columns[1]) + 1, columns[1]:copy()
  for k = 2, #columns do
    local better = columns[k]:gt(best)
    which:assign(better, k)
    best:assign(better, columns[k][better])
  end
  return which
end

--- The log density of each row's y by an expert, from its rows other than that one.
---@param m model
---@param rows table
---@param own array
---@return array
local function log_densities(m, rows, own)
  local mean, sd = zeros(#own), zeros(#own)
  local inside, outside = m:loo(), m:predict(rows.x[~own])
  mean:assign(own, inside.mean)
  mean:assign(~own, outside.mean)
  sd:assign(own, inside.sd)
  sd:assign(~own, outside.sd_obs)
  local logs = -((rows.y - mean) / sd) ^ 2 / 2 - sd:log() - math.log(2 * math.pi) / 2
  logs:assign(logs:gaps(), -math.huge)
  return logs
end

---@class Work
---@field recipe Recipe
---@field rows table
---@field features array
---@field seed integer

--- One round. Without an earlier one to go on from, or with `searches`, each fit tries many starts.
---@param work Work
---@param owner array
---@param earlier Division?
---@param searches boolean?
---@return Division? unless an expert has too few rows
local function divide(work, owner, earlier, searches)
  local count, fitted, densities, labels = #work.recipe.kernels, {}, {}, {}
  for k = 1, count do
    if owner:eq(k):sum() < learn.FEWEST_ROWS then return nil end
  end
  for k = 1, count do
    local own = owner:eq(k)
    fitted[k] = new_expert(work.recipe, k, learn.some(work.rows, own))
    if earlier then fitted[k]:set(earlier.models[k]:params()) end
    fitted[k]:fit{restarts = earlier and not searches and 0 or nil, seed = work.seed}
    densities[k], labels[k] = log_densities(fitted[k], work.rows, own), (own * 1):log()
  end
  local gate = earlier and earlier.gate:copy() or zeros(count, select(2, work.features:shape()))
  local matrix = array.stack(densities)
  if not earlier then native.fit(gate, work.features, array.stack(labels)) end
  native.fit(gate, work.features, matrix)
  local weights = native.weights(gate, work.features)
  for k = 1, count do densities[k] = densities[k] + weights:column(k):log() end
  return {owner = owner, models = fitted, gate = gate, next = largest(densities),
          objective = (native.objective(gate, work.features, matrix))}
end

--- The best division that these rounds come to. Rows move all at once, so they may go in circles.
---@param work Work
---@param best Division
---@param rounds integer
---@return Division
local function improve(work, best, rounds)
  local last, idle = best, 0
  for _ = 1, best.settled and 0 or rounds do
    last = last.next:ne(last.owner):sum() > 0 and idle < PATIENCE and divide(work, last.next, last)
    if not last then
      best.settled = true
      break
    end
    if last.objective > best.objective + 1e-3 then best, idle = last, 0 else idle = idle + 1 end
  end
  return best
end

--- Cuts the rows, in the order of a column, into runs with about these shares.
---@param column array
---@param shares array
---@return array owner
local function cut(column, shares)
  local spare = #column - #shares * learn.FEWEST_ROWS
  local ends = (learn.FEWEST_ROWS + shares * (spare / shares:sum())):cumsum()
  local order, owner = column:order(), zeros(#column) + 1
  for k = 1, #shares - 1 do owner:assign(order:slice(math.floor(ends[k] + 0.5) + 1), k + 1) end
  return owner
end

--- The first start cuts y evenly, for experts that overlap. The others cut each input in turn,
--- evenly at first and then at random.
---@param work Work
---@param number integer
---@return array owner
local function start(work, number)
  local count, inputs, rand = #work.recipe.kernels, work.recipe.inputs, array.public
  if number == 1 then return cut(work.rows.y, zeros(count) + 1) end
  local column, seed = work.rows.x:column((number - 2) % inputs + 1), work.seed * 1000003 + number
  if number <= inputs + 1 then return cut(column, zeros(count) + 1) end
  local shares = -rand.rand(count, {seed = seed}):log()
  return array.select(rand.permutation(count, {seed = seed}), cut(column, shares))
end

---@param recipe Recipe
---@param rows table
---@param settings {restarts: integer?, seed: integer?}
---@return Division
function learn.fit(recipe, rows, settings)
  local count = #recipe.kernels
  if #rows.y < count * learn.FEWEST_ROWS then
    options.fail("%d experts need at least %d rows, not %d", count, count * learn.FEWEST_ROWS,
                 #rows.y)
  end
  local work = {recipe = recipe, rows = rows, features = learn.features(recipe, rows.x)(rows.x),
                seed = settings.seed or 0}
  local finalists = {}
  for number = 1, 2 + (settings.restarts or 3 * count + recipe.inputs) do
    local found, place = improve(work, divide(work, start(work, number)), GLANCE), #finalists + 1
    while place > 1 and found.objective > finalists[place - 1].objective do place = place - 1 end
    table.insert(finalists, place, found)
    finalists[FINALISTS + 1] = nil
  end
  local best
  for _, found in ipairs(finalists) do
    found = improve(work, found, MOST_ROUNDS)
    if not best or found.objective > best.objective then best = found end
  end
  -- An expert's rows may by now suit a maximum far from the one that it has followed.
  return improve(work, divide(work, best.owner, best, true), MOST_ROUNDS)
end

return learn
