-- gp.periodogram: reads the options, and gives a result that prints and plots.
local models = require "covary.native.model"
local native = require "covary.native.periodogram"
local by_output = require "covary.model.by_output"
local calls = require "covary.calls"
local display = require "covary.array.display"
local options = require "covary.options"
local results = require "covary.results"
local spec = require "covary.model.spec"
local state = require "covary.model.state"
local tables = require "covary.table"

---@class Periodogram
---@field frequency array
---@field period array
---@field power array
---@field table datatable the columns above
---@field peaks datatable
---@field about {subject: string, unit: string?}
local Periodogram, methods = {__name = "periodogram"}, {}
Periodogram.__index = results.index(methods)

local allowed = {"any", model = "any", data = "table", x = "any", y = "any", errors = "any",
                 output = "string|number", shortest = "number", longest = "number",
                 oversampling = "number"}

---@param p Periodogram
---@return string
function Periodogram.__tostring(p)
  local peaks = p.peaks
  local chances = tables.has(peaks, "false_alarm") and peaks.false_alarm
  local lines = {("Periodogram of %s, for periods from %.4g to %.4g%s"):format(
    display.plain(p.about.subject), p.period[#p.period], p.period[1],
    p.about.unit and " " .. p.about.unit or "")}
  lines[2] = ("%14s %8s%s"):format("period", "power", chances and "  false alarm" or "")
  for i = 1, #peaks do
    lines[i + 2] = ("%14.6g %8.4f%s"):format(peaks.period[i], peaks.power[i],
                                             chances and ("%13.2g"):format(chances[i]) or "")
  end
  return table.concat(lines, "\n")
end

---@param p Periodogram
---@param settings table?
function methods.plot(p, settings)
  if getmetatable(p) ~= Periodogram then options.fail("call it with a colon, as in pg:plot()") end
  require("covary.plot.figure").show(require("covary.plot.periodogram").alone(p, settings))
end

calls.limit(methods, "pg:")

--- The one input of numbers, or that which `key` names.
---@param about table
---@param key any
---@return integer
local function time_input(about, key)
  local found = {}
  for j = 1, about.inputs do
    local variable = (about.variables or {})[j] or {}
    if not variable.levels and (key == nil or key == j or key == variable.name) then
      found[#found + 1] = j
    end
  end
  if #found == 1 then return found[1] end
  if key ~= nil then
    options.fail("gp.periodogram: x is %s, which is no input of numbers", options.show(key))
  end
  options.fail("gp.periodogram: x must name one input of numbers, and there are %d", #found)
end

---@param m model
---@param given table
---@return table about
---@return table rows
local function from_model(m, given)
  if not state.find(m) then
    options.fail("gp.periodogram: model must be a model, not %s", options.show(m))
  end
  for _, name in ipairs{"data", "y", "errors"} do
    if given[name] then options.fail("gp.periodogram: a model has its own %s", name) end
  end
  return state.of(m), {x = models.rows(m).x, y = m:residuals()}
end

---@param given table
---@return table about
---@return table rows
local function from_rows(given)
  if not (given.data or given.x and given.y) then
    options.fail("gp.periodogram needs data, or x and y, or a model")
  end
  local about, rows = spec.read{data = given.data, x = given.x, y = given.y, errors = given.errors}
  if rows.censored then options.fail("gp.periodogram needs measurements, but y has limits") end
  return about, rows
end

---@param settings table|model
---@return Periodogram
return function(settings)
  if state.find(settings) then settings = {settings} end
  local given = options.check("gp.periodogram", settings, allowed)
  for _, name in ipairs{"shortest", "longest", "oversampling"} do
    if given[name] and given[name] <= 0 then
      options.fail("gp.periodogram: %s must be positive, not %g", name, given[name])
    end
  end
  local m, about, rows = given[1] or given.model
  if m then about, rows = from_model(m, given) else about, rows = from_rows(given) end
  local j, name, kept = time_input(about, m and given.x or nil), about.y_name, ~rows.y:gaps()
  if about.output or given.output then
    if not given.output then options.fail("gp.periodogram: say which output, by output = NAME") end
    local code = by_output.find(about, given.output, "gp.periodogram")
    name = about.variables[about.output].levels[code]
    kept = kept & rows.x:column(about.output):eq(code)
  end
  local p, peaks = native.new{x = rows.x:column(j)[kept], y = rows.y[kept],
                              errors = rows.errors and rows.errors[kept], shortest = given.shortest,
                              longest = given.longest, oversampling = given.oversampling}
  p.period = 1 / p.frequency
  p.table = tables.new({"frequency", "period", "power"}, {p.frequency, p.period, p.power})
  -- Leave-one-out residuals are not independent, so the chances for white noise would mislead.
  p.peaks = tables.new({"period", "power", not m and "false_alarm" or nil},
                       {peaks.period, peaks.power, not m and peaks.false_alarm or nil})
  p.about = {subject = (m and "the residuals of " or "") .. (name or "y"),
             unit = ((about.variables or {})[j] or {}).is_date and "days" or nil}
  return setmetatable(p, Periodogram)
end
