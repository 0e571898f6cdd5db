-- A section through a model: one or two of its columns vary, and the others are held still.
local average = require "covary.native.average"
local kernels = require "covary.native.kernel"
local models = require "covary.native.model"
local native = require "covary.native.plot"
local traits = require "covary.native.traits"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local by_output = require "covary.model.by_output"
local curve = require "covary.plot.curve"
local figure = require "covary.plot.figure"
local functional = require "covary.functional"
local globe = require "covary.kernel.globe"
local options = require "covary.options"
local points = require "covary.points"
local state = require "covary.model.state"
local style = require "covary.plot.style"

local zeros, linspace = array.public.zeros, array.public.linspace

---@class Section
---@field model model
---@field m model that, or what stands for it in a picture of slopes or integrals
---@field about State
---@field given table the call's options
---@field rows {x: array, y: array, errors: array?}
---@field columns array[] of the rows
---@field names string[]
---@field held number[] a value for each column
---@field whole table<integer, boolean> the answers of is_whole
---@field is_linked boolean? the curve is a probability or a rate, and not the function itself
---@field is_count boolean? the curve is then the median, since a wide posterior's mean is all tail
---@field left_out array? residuals, once they are needed
---@field chosen table<integer, boolean> the columns that `at` names
---@field by integer? the column whose values get a panel each
---@field listed number[]? those values, if `at` lists them
local Section = {}
Section.__index = Section

--- Limits on the kernel values behind a curve's mean, and on the arithmetic behind its band.
local MEAN_WORK, SD_WORK = 3e8, 2e10
local MOST_PLACES, MOST_KNOTS, MOST_ADJUSTED, MOST_WHOLE = 64000, 3000, 3000, 2000

--- The number of the column with this name or number.
---@param key any
---@param what string
---@return integer
function Section:find(key, what)
  for j, name in ipairs(self.names) do
    if key == j or key == name then return j end
  end
  for j, name in ipairs(self.names) do
    if type(key) == "string" and points.label(key):lower() == name:lower() then return j end
  end
  options.fail("m:plot: %s names %s, which is no column of the model; %s", what, options.show(key),
               options.suggest(key, self.names))
end

--- A value that the column really has: the middle one, or the commonest level.
---@param column array
---@param variable Variable
---@return number
local function typical(column, variable)
  if #column == 0 then return variable.levels and 1 or 0 end
  if not variable.levels then
    local middle = column:median()
    return column[column:le(middle)]:max()
  end
  local count = #variable.levels
  return native.density(zeros(#column), (column - 0.5) / count, 1, count):argmax()
end

---@param m model
---@param given table
---@return Section
function Section.new(m, given)
  local about = state.of(m)
  local self = setmetatable({model = m, m = m, about = about, given = given, rows = models.rows(m),
                             columns = {}, names = {}, held = {}, chosen = {}, whole = {}},
                            Section)
  self.y_name = functional.field(m) and "potential" or points.label(about.y_name) or "y"
  local observed = about.likelihood or {}
  if observed.binary then
    self.is_linked = true
    self.y_name = ("P(%s = %s)"):format(self.y_name, observed.classes and observed.classes[2] or 1)
  elseif observed.name and not observed.has_noise then
    self.is_linked, self.is_count = true, observed.log_link
    if observed.ordered then
      self.y_name, self.rows.y = self.y_name .. " (position of the class)", self.rows.y + 1
    elseif self.rows.errors and (observed.log_link or observed.support == "successes") then
      local unit = points.label(about.errors_name) or observed.row_data
      self.y_name = ("%s per %s"):format(self.y_name, unit)
      self.rows.y = self.rows.y / self.rows.errors
    end
    self.rows.errors = nil
  end
  local lon, lat = globe.inputs(about)
  if lon then self.whole[lon], self.whole[lat] = false, false end
  for j, variable in ipairs(about.variables) do
    self.columns[j] = j == lon and globe.unwrap(self.rows.x:column(j)) or self.rows.x:column(j)
    self.names[j] = points.label(variable.name) or #about.variables == 1 and "x" or "x" .. j
    self.held[j] = #about.variables == 1 and self.columns[j][1]
      or typical(self.columns[j], variable)
  end
  if about.output or given.output then
    local code = by_output.find(about, given.output or about.variables[about.output].levels[1],
                                "m:plot")
    self.held[about.output], self.chosen[about.output] = code, given.output and true
  end
  self.by = given.by and self:find(given.by, "by")
  for key, value in pairs(given.at or {}) do
    local j = self:find(key, "at")
    if j == self.by then
      value, self.listed = (type(value) == "table" or array.is(value)) and value or {value}, {}
      for k = 1, math.max(1, #value) do self.listed[k] = self:value_of(j, value[k] or {}) end
    else
      self.held[j] = self:value_of(j, value)
    end
    self.chosen[j] = true
  end
  if self.by then self.chosen[self.by] = true end
  return self
end

--- A value that the user gives for a column, as the model holds it.
---@param j integer
---@param value any
---@return number
function Section:value_of(j, value)
  local variable, what = self.about.variables[j], "m:plot: at " .. self.names[j]
  return variable.levels
    and points.codes({options.expect(what, value, "string|number")}, variable)[1]
    or figure.place(what, value, variable.is_date)
end

--- Points with these columns, and the held values in the rest.
---@param varied table<integer, array>
---@return array
function Section:points(varied)
  local count, columns = #select(2, next(varied)), {}
  for j, value in ipairs(self.held) do columns[j] = varied[j] or zeros(count) + value end
  return points.coded(array.stack(columns))
end

--- Whether an input numbers things, such as outputs, so that there is nothing between its values.
---@param j integer
---@return boolean
function Section:is_whole(j)
  if self.whole[j] == nil then
    local column = self.columns[j]
    self.whole[j] = self.about.variables[j].levels ~= nil
    if not self.whole[j] and #column > 0 and column:min() >= 1 and (column % 1):max() == 0 then
      local k, at, variables = self.m:kernel(), {}, {}
      for i = 1, self.about.inputs do
        at[i], variables[i] = self.columns[i][1], self.about.variables[i]
      end
      local function accepts()
        local point = {x = array.public.array{at}, variables = variables,
                       lonlat = self.about.metric == "lonlat"}
        return (pcall(kernels.matrix, k, point, point))
      end
      local before = accepts()
      at[j] = at[j] + 0.5
      self.whole[j] = before and not accepts()
    end
  end
  return self.whole[j]
end

--- The range of a column, with room in it unless the column numbers things.
---@param j integer
---@return number, number
function Section:span(j)
  local low, high = native.range(self.columns[j])
  if self:is_whole(j) then return low, high end
  if not low then
    low = tonumber(self.given.from) or math.min(0, (tonumber(self.given.to) or 1) - 1)
    return low, low + 1
  end
  if low == 0 and high == 0 then return 0, 1 end -- some kernels take nothing below 0
  return axis.open(low, high, self.about.variables[j].is_date)
end

--- The axis for column j, which is the picture's n-th.
---@param j integer
---@param n integer
---@return Axis
function Section:axis(j, n)
  local is_date = self.about.variables[j].is_date
  local from, to = figure.ends(self.given, n, is_date, self:span(j))
  return {label = self.names[j], is_date = is_date, is_whole = self:is_whole(j), from = from,
          to = to}
end

--- How many points can have their mean, and their sd, within about a second.
---@return integer, integer
function Section:affordable()
  local rows, solver = math.max(1, #self.rows.y), traits.solver((self.m:solver()))
  if solver.predicts_locally then return MOST_PLACES, MOST_PLACES end
  local sds = solver.sd_cost and MEAN_WORK / solver.sd_cost / rows or SD_WORK / rows ^ 2
  return math.floor(math.max(400, math.min(MOST_PLACES, MEAN_WORK / rows))),
    math.floor(math.max(120, math.min(MOST_PLACES, sds)))
end

--- The prediction along column j, with its points as `x`.
---@param j integer
---@param range Axis
---@param component integer?
---@return {x: array, mean: array, sd: array, sd_obs: array?}
function Section:along(j, range, component)
  local function predict(x, sd)
    return self.m:predict(self:points{[j] = x}, {sd = sd, component = component})
  end
  local function centre(x)
    local p = predict(x, false)
    return self.is_count and p.median or p.mean
  end
  local column, most, most_sd = self.columns[j], self:affordable()
  if (self.given.from or self.given.to) and not self:is_whole(j) then
    local ok, why = pcall(predict, array.public.array{range.from, range.to}, false)
    if not ok then
      options.fail("m:plot: cannot predict at the ends, from and to (rows 1 and 2): %s", why)
    end
  end
  if self.about.likelihood or self.about.transform then most = most_sd end
  local x, mean
  if self:is_whole(j) then
    local first, last = math.ceil(range.from), math.floor(range.to)
    x = linspace(first, last, math.max(2, math.min(MOST_WHOLE, last - first + 1))):round()
  elseif #column > MOST_PLACES then
    x = curve.places(range.from, range.to, most)
  else
    local knots = column[column:gt(range.from) & column:lt(range.to)]
    x, mean = curve.follow_on(self.given.logx, centre, range.from, range.to, most,
                              self.about.inputs == 1 and #knots <= MOST_KNOTS and knots or nil)
  end
  local few = #x <= most_sd and x or x[linspace(1, #x, most_sd):round()]
  local result = predict(few, true)
  if few ~= x then
    for _, name in ipairs{"lower", "upper", "lower_obs", "upper_obs", "median"} do
      result[name] = result[name] and native.interpolate(few, result[name], x)
    end
    result.mean = mean or centre(x)
    result.sd = native.interpolate(few, result.sd, x)
    result.sd_obs = result.sd_obs and native.interpolate(few, result.sd_obs, x)
  end
  if (self.about.transform or self.about.student) and not component then result.curve = "mean" end
  if self.is_count and not component then result.mean, result.curve = result.median, "median" end
  result.x = x
  return result
end

--- The held columns that the mean or the kernel depends on.
---@param varied table<integer, any>
---@return integer[]
function Section:others(varied)
  local others = {}
  for j, name in ipairs(self.names) do
    if not varied[j] and name ~= self.about.optional then others[#others + 1] = j end
  end
  return others
end

--- The digits that place a held value within a hundredth of its column's range. One that the user
--- chose keeps its own.
---@param j integer
---@return integer
function Section:digits(j)
  local low, high = native.range(self.columns[j])
  local size = math.abs(self.held[j])
  if self.chosen[j] or not low or low == high or size == 0 then return 7 end
  local first = math.floor(math.log(size, 10))
  local digits = first - math.floor(math.log(high - low, 10)) + 3
  return math.min(15, math.max(3, digits, size < 1e7 and first + 1 or 0))
end

--- Says where the columns are held, as in "depth = 3, site = A".
---@param columns integer[]
---@return string
function Section:describe(columns)
  local parts = {}
  for i, j in ipairs(columns) do
    local variable, value = self.about.variables[j], self.held[j]
    parts[i] = ("%s = %s"):format(self.names[j], variable.levels and variable.levels[value]
      or variable.is_date and array.date_text(value) or axis.number(value, self:digits(j)))
  end
  return table.concat(parts, ", ")
end

--- Layers of points at the given rows, with a colour for each level if there are a few.
---@param layer Layer
---@param rows array? the rows that the layer has, if not all
---@return Layer[]
function Section:by_level(layer, rows)
  for j, variable in ipairs(self.about.variables) do
    local codes = variable.levels and (rows and self.columns[j][rows] or self.columns[j])
    if codes and #codes > 0 and codes:min() < codes:max() and #variable.levels < style.SERIES then
      local layers = {}
      for level = #variable.levels, 1, -1 do
        local own = codes:eq(level)
        layers[#layers + 1] = {kind = "points", x = layer.x[own], y = layer.y[own],
                               colour = level + 1, crowd = #codes,
                               errors = layer.errors and layer.errors[own],
                               label = ("%s = %s"):format(self.names[j], variable.levels[level])}
      end
      return layers
    end
  end
  return {layer}
end

--- With a transform the residual is a ratio, so that a row which is moved stays positive.
---@param y array
---@param p table its prediction
---@return array
function Section:residual(y, p) return self.about.transform and y / p.median or y - p.mean end

--- Leave-one-out predictions at the best parameters. They place rows in a picture well enough,
--- where averaging would take seconds.
---@return table
function Section:loo_at_best()
  if self.m ~= self.model or average.outcome(self.m) ~= "used" then return self.m:loo() end
  local best = self.m:clone()
  average.set(best, false)
  return best:loo()
end

--- The residuals of some rows. With few enough rows and an input held, they are leave-one-out
--- residuals, since a row that has pulled the function towards itself would make a slice look too
--- good.
---@param rows array?
---@param moves_input boolean
---@return array
---@return boolean? are_left_out
function Section:residuals(rows, moves_input)
  local x, y = self.rows.x, self.rows.y
  if moves_input and #y > 1 and #y <= MOST_ADJUSTED then
    self.left_out = self.left_out or self:residual(y, self:loo_at_best())
    return rows and self.left_out[rows] or self.left_out, true
  end
  return self:residual(rows and y[rows] or y,
                       self.m:predict(points.coded(rows and x[rows] or x), {sd = false}))
end

--- Layers that set limits apart from measurements.
---@param layer Layer
---@param sides array
---@return Layer[]
local function by_side(layer, sides)
  local layers = {}
  for k, kind in ipairs{{0, layer.label}, {-1, "below this limit"}, {1, "above this limit"}} do
    local own = sides:eq(kind[1])
    layers[#layers + 1] = own:sum() > 0
      and {kind = "points", x = layer.x[own], y = layer.y[own], colour = k > 1 and k or nil,
           errors = layer.errors and layer.errors[own], crowd = #sides, label = kind[2]} or nil
  end
  return layers
end

--- Partial residuals along column j. Where other columns matter, each row keeps its residual but is
--- moved to their held values, so that it can be compared with the curve.
---@param j integer
---@param output integer? a column whose held value picks the rows
---@return Layer[]
function Section:data(j, output)
  local count = #self.rows.y
  if count == 0 then return {} end
  local rows = output and self.columns[output]:eq(self.held[output]):where()
  local moved = not self.is_linked and self:others{[j] = true, [output or j] = true}[1]
  local label = self.rows.errors and "data ± error" or "data"
  if moved and #(rows or self.rows.y) > MOST_ADJUSTED then
    rows = (rows or linspace(1, count, count))
    rows = rows[array.public.permutation(#rows, {seed = 1}):slice(1, MOST_ADJUSTED)]
    label = ("%d of the rows"):format(MOST_ADJUSTED)
  end
  local function pick(column) return rows and column and column[rows] or column end
  local x, y = pick(self.columns[j]), pick(self.rows.y)
  if moved and #y > 0 then
    local residuals, are_left_out = self:residuals(rows, moved <= self.about.inputs)
    local p = self.m:predict(self:points{[j] = x}, {sd = false})
    y = self.about.transform and residuals * p.median or residuals + p.mean
    label = are_left_out and label .. " (leave-one-out)" or label
  end
  local layer = {kind = "points", x = x, y = y, errors = pick(self.rows.errors), label = label}
  return self.rows.censored and by_side(layer, pick(self.rows.censored))
    or self:by_level(layer, rows)
end

return Section
