-- gp.variogram: reads the options, and gives a result that prints and plots.
local models = require "covary.native.model"
local native = require "covary.native.variogram"
local array = require "covary.array"
local calls = require "covary.calls"
local levels = require "covary.model.levels"
local options = require "covary.options"
local points = require "covary.points"
local progress = require "covary.progress"
local results = require "covary.results"
local spec = require "covary.model.spec"
local state = require "covary.model.state"
local tables = require "covary.table"

---@class Variogram
---@field pairs array
---@field distance array
---@field gamma array
---@field direction array?
---@field table datatable the columns above
---@field cutoff number
---@field width number
---@field tolerance number
---@field directions number[]?
---@field model model? whose residuals it is of
---@field about {inputs: integer, variables: Variable[]?, y_name: string?, metric: string?}
local Variogram, methods = {__name = "variogram"}, {}
Variogram.__index = results.index(methods)

local allowed = {"any", model = "any", data = "table", x = "any", y = "any", cutoff = "number",
                 width = "number", directions = "any", tolerance = "number",
                 metric = {"euclidean", "lonlat"}}

---@param v Variogram
---@return integer
function Variogram.__len(v) return #v.pairs end

---@param v Variogram
---@return string
function Variogram.__tostring(v)
  local lines = {("Variogram of %s%s, up to %.7g%s in bins of %.7g"):format(
    v.model and "the residuals of " or "",
    require("covary.array.display").plain(v.about.y_name or "y"), v.cutoff,
    v.about.metric == "lonlat" and " km" or "", v.width)}
  lines[2] = ("%s%12s %14s %14s"):format(v.direction and " direction" or "", "pairs", "distance",
                                         "gamma")
  for i = 1, #v do
    lines[i + 2] = ("%s%12d %14.9g %14.9g"):format(
      v.direction and ("%10g"):format(v.direction[i]) or "", v.pairs[i], v.distance[i], v.gamma[i])
  end
  return table.concat(lines, "\n")
end

---@param v Variogram
---@param settings table?
function methods.plot(v, settings)
  if getmetatable(v) ~= Variogram then options.fail("call it with a colon, as in v:plot()") end
  require("covary.plot.figure").show(require "covary.plot.variogram"(v, settings))
end

calls.limit(methods, "v:")

---@param m model
---@param given table
---@return table about
---@return array x
---@return array y
local function from_model(m, given)
  if not state.find(m) then
    options.fail("gp.variogram: model must be a model, not %s", options.show(m))
  end
  for _, name in ipairs{"data", "x", "y", "metric"} do
    if given[name] then options.fail("gp.variogram: a model has its own %s", name) end
  end
  local about, rows, columns = state.of(m), models.rows(m), {}
  levels.refuse("gp.variogram", about)
  for j = 1, about.inputs do columns[j] = rows.x:column(j) end
  return about, array.stack(columns), native.residuals(m)
end

---@param given table
---@return table about
---@return array x
---@return array y
local function from_rows(given)
  if not (given.data or given.x and given.y) then
    options.fail("gp.variogram needs data, or x and y, or a model")
  end
  local about, rows = spec.read{data = given.data, x = given.x, y = given.y, metric = given.metric}
  levels.refuse("gp.variogram", about)
  if rows.censored then options.fail("gp.variogram needs measurements, but y has limits") end
  if about.metric == "lonlat" and about.inputs > 2 then
    options.fail("gp.variogram: with the lonlat metric, x is longitude and latitude alone")
  end
  return about, rows.x, rows.y
end

--- A count of directions spreads them evenly from 0.
---@param given any
---@return array?
local function read_directions(given)
  if type(given) ~= "number" then return given and points.as_array(given, "directions") end
  if not math.tointeger(given) or given < 1 or given > 18 then
    options.fail("gp.variogram: directions is a count up to 18, or a list of angles such as {%g}",
                 given)
  end
  return array.public.linspace(0, 180, given + 1):slice(1, given)
end

---@param settings table|model
---@return Variogram
return function(settings)
  if state.find(settings) then settings = {settings} end
  local given = options.check("gp.variogram", settings, allowed)
  for _, name in ipairs{"cutoff", "width", "tolerance"} do
    if given[name] and given[name] <= 0 then
      options.fail("gp.variogram: %s must be positive, not %g", name, given[name])
    end
  end
  if given.tolerance and not given.directions then
    options.fail("gp.variogram: tolerance goes with directions")
  end
  local m, directions = given[1] or given.model, read_directions(given.directions)
  local about, x, y
  if m then about, x, y = from_model(m, given) else about, x, y = from_rows(given) end
  local work <close> = progress.start("variogram")
  local v = native.new({x = x, y = y, variables = about.variables, cutoff = given.cutoff,
                        width = given.width, directions = directions, tolerance = given.tolerance,
                        lonlat = about.metric == "lonlat"},
                       function(done, total) work:update(("%d of %d rows"):format(done, total)) end)
  if #v.pairs == 0 then
    options.fail("gp.variogram: no two rows are within the cutoff, %g%s", v.cutoff,
                 directions and ", in these directions" or "")
  end
  local names, columns = {"pairs", "distance", "gamma", directions and "direction"}, {}
  for j, name in ipairs(names) do columns[j] = v[name] end
  v.table, v.model, v.directions = tables.new(names, columns), m, directions and directions:list()
  v.about = {inputs = about.inputs, variables = about.variables, y_name = about.y_name,
             metric = about.metric == "lonlat" and about.metric or nil}
  return setmetatable(v, Variogram)
end
