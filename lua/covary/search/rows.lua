-- A set of rows on which kernels are fitted: all of the user's, or a sample.
local inference = require "covary.native.inference"
local kernels = require "covary.native.kernel"
local models = require "covary.native.model"
local array = require "covary.array"
local errors = require "covary.errors"
local likelihood = require "covary.likelihood.spec"
local model = require "covary.model"
local points = require "covary.points"
local state = require "covary.model.state"
local system = require "covary.system"
local tables = require "covary.table"
local tree = require "covary.search.tree"

---@class Space the inputs
---@field [integer] {name: string?, is_date: boolean?, low: number, middle: number, extent: number}
---@field sphere integer[]? the two that are longitude and latitude

---@class Entry a fitted kernel
---@field tree Tree with its values
---@field others table<string, number>? those of the noise and the mean
---@field fit table
---@field score number as in a ranking
---@field model model? open while it is among the best

---@class Rows
---@field spec table the options of gp.model, but for the kernel
---@field blank model of noise alone
local Rows = {}
Rows.__index = Rows

local MEMORY_AT_ONCE, RUN, MOST_CHECKED, MOST_PROBED = 500000000, 64, 750, 100

---@param spec table
---@return Rows
function Rows.new(spec)
  local blank = tree.copy(spec, {kernel = tree.build(tree.NOTHING), solver = false,
                                 neighbours = false, rank = false, tolerance = false})
  return setmetatable({spec = spec, blank = model.public.model(blank)}, Rows)
end

---@return integer
function Rows:__len() return #self.blank end

---@param m model
---@return Space
function Rows.space_of(m)
  local about, x, space = state.of(m), models.rows(m).x, {}
  for j = 1, about.inputs do
    local column = x:column(j)
    local low, extent = column:min(), column:max() - column:min()
    -- A round origin reads better in the kernel's text.
    local step = extent > 0 and 10 ^ math.floor(math.log(extent / 10, 10)) or 1
    local middle = tonumber(("%.15g"):format((column:mean() / step + 0.5) // 1 * step))
    space[j] = tree.copy(about.variables[j], {low = low, extent = extent, middle = middle})
  end
  if about.metric == "lonlat" then
    local lon, lat = kernels.lonlat(about.inputs, about)
    space.sphere = {math.min(lon, lat), math.max(lon, lat)}
  end
  return space
end

--- Permutation importance: how much a model's terms change when each input's values are shuffled.
---@param m model
---@return array
function Rows.influence(m)
  local x, inputs = models.rows(m).x, state.of(m).inputs
  local count, terms = math.min(#x, MOST_PROBED), #tree.parts(tree.of(m:kernel()), "sum")
  x = x[array.public.linspace(1, #x, count):round()]
  local shuffle, influence = array.public.rand(count, {seed = 0}):order(), {}
  local function estimate(shuffled)
    local columns, sum = {}, 0
    for j = 1, select(2, x:shape()) do
      columns[j] = j == shuffled and x:column(j)[shuffle] or x:column(j)
    end
    for i = 1, terms do
      sum = sum + m:predict(array.stack(columns),
                            {component = i, sd = false, best = true}).mean
    end
    return sum
  end
  local fitted = estimate()
  for j = 1, inputs do influence[j] = (estimate(j) - fitted):sd() end
  return array.public.array(influence)
end

--- Scattered rows of a long series would hide its fine detail, so a third come in runs.
---@param x array
---@param count integer
---@param seed integer
---@return array positions, in the order of the rows
local function choose(x, count, seed)
  local n = #x
  local priority = array.public.rand(n, {seed = seed})
  if points.width(x) == 1 and n > 4 * count then
    local order, length = x:column(1):order(), math.min(RUN, count // 12 + 1)
    local starts = array.public.rand(count // 3 // length, {seed = seed + 1})
    for i = 1, #starts do
      local first = 1 + math.floor(starts[i] * (n - length))
      priority:assign(order:slice(first, first + length - 1), -1)
    end
  end
  return priority:order():slice(1, count):sort()
end

--- So many of the rows, or all if there are no more, with other options for the model.
---@param count integer
---@param seed integer
---@param changes table
---@return Rows
function Rows:sample(count, seed, changes)
  local spec = tree.copy(self.spec, changes)
  if count >= #self then return setmetatable({spec = spec, blank = self.blank}, Rows) end
  local rows = models.rows(self.blank)
  local x = state.of(self.blank).inputs == 1 and rows.x:column(1) or rows.x
  local kept = rows.numbers[choose(x, count, seed)]
  local datum = likelihood.family(spec).row_data
  for _, name in ipairs{spec.data and "data" or "x", "y", "errors", "below", "above", datum} do
    local given = spec[name]
    if name == "y" and type(given) == "table" then
      spec.y = array.select(likelihood.labels(given), kept)
    elseif type(given) == "table" or type(given) == "userdata" then
      spec[name] = (points.as_table(given) or array.convert(given, name))[kept]
    end
  end
  spec.noise_cov = spec.noise_cov
    and array.convert(spec.noise_cov, "noise_cov")[kept]:transpose()[kept]:transpose()
  return Rows.new(spec)
end

--- The values of the parameters that are not the kernel's.
---@param values table<string, number>
---@return table<string, number>
function Rows:others(values)
  local others = {}
  for _, p in ipairs(models.params(self.blank)) do
    if not p.fixed then others[p.name] = values[p.name] end
  end
  return others
end

---@param node Tree
---@param others table<string, number>?
---@return model?
---@return string? why there is none
function Rows:model(node, others)
  local ok, made = errors.try(function()
    local m = model.public.model(tree.copy(self.spec, {kernel = tree.build(node)}))
    return m:set(self:others(others or {}))
  end)
  if ok then return made end
  return nil, tostring(made)
end

--- Whether a leaf, at its values, is shown to be no covariance on these rows. A fit alone does not
--- show that, since the noise makes up for small negative eigenvalues.
---@param leaf Tree
---@return boolean
function Rows:refutes(leaf)
  local about, x, columns = state.of(self.blank), models.rows(self.blank).x, {}
  local kept = choose(about.inputs == 1 and x:column(1) or x, math.min(#self, MOST_CHECKED), 0)
  local names = {}
  for j = 1, about.inputs do
    names[j], columns[j] = about.variables[j].name or tostring(j), x:column(j)[kept]
  end
  local k = tree.build(leaf)
  local _, _, status = errors.try(k.sample, k, tables.new(names, columns), 1,
                                  {seed = 0, method = "cholesky", metric = about.metric})
  return status == "not_definite"
end

---@param m model just fitted
---@return Entry
function Rows:entry(m)
  local node, fit = tree.of(m:kernel()), inference.last_fit(m)
  return {tree = node, others = self:others(m:params()), fit = fit, model = m,
          score = fit.bic + tree.cost(node, state.of(m).inputs)}
end

--- Fits kernels on all cores. Those that are done are taken even if the rest are cut short.
---@param trials {tree: Tree, others: table?}[]
---@param settings {effort: string, seed: integer}
---@param work Work
---@param take fun(i: integer, entry: Entry?, why: string?)
function Rows:fit(trials, settings, work, take)
  local at_once = math.max(system.public.system().threads, MEMORY_AT_ONCE // (8 * #self * #self))
  for first = 1, #trials, at_once do
    local list, places = {}, {}
    for i = first, math.min(first + at_once - 1, #trials) do
      local m, why = self:model(trials[i].tree, trials[i].others)
      if m then list[#list + 1], places[#list + 1] = m, i else take(i, nil, why) end
    end
    work:fit(list, settings, function(k, why)
      if why then list[k]:close() end
      take(places[k], not why and self:entry(list[k]) or nil, why)
    end)
  end
end

return Rows
