-- m:ahead: the points that follow a series.
local native = require "covary.native.forecast"
local array = require "covary.array"
local options = require "covary.options"
local state = require "covary.model.state"
local tables = require "covary.table"

local ahead = {methods = {}}

local allowed = {step = "number|string", time = "string", at = "table"}

---@param about State
---@return string[]
function ahead.names(about)
  local names, lone = {}, #about.variables == (about.output and 2 or 1)
  for j, variable in ipairs(about.variables) do
    names[j] = variable.name or lone and "x" or "x" .. j
  end
  return names
end

---@param call string
---@param name string
---@param value any
---@param count integer
---@return column
local function held_column(call, name, value, count)
  options.expect(("%s: the value of %s"):format(call, name), value, "number|string")
  if type(value) == "number" then return array.public.zeros(count) + value end
  return array.select({value}, array.public.zeros(count) + 1)
end

--- The points, with the other columns held at the values in `at`.
---@param call string
---@param m model
---@param span number|string
---@param given table
---@param cure string how to hold a column, with %s for its name
---@return datatable
function ahead.points(call, m, span, given, cure)
  local about, at = state.of(m), given.at or {}
  local times, input = native.ahead(m, {call = call, span = span, step = given.step,
                                        time = given.time})
  local all, others, is_other, names, columns = ahead.names(about), {}, {}, {}, {}
  for j, name in ipairs(all) do
    if j ~= input then others[#others + 1], is_other[name] = name, true end
  end
  for name in pairs(at) do
    if not is_other[name] then
      options.fail("%s: the model has no column '%s' to hold%s", call, name,
                   options.hint(tostring(name), others))
    end
  end
  for j, name in ipairs(all) do
    local column = j == input and (about.variables[j].is_date and times:dates() or times)
      or at[name] ~= nil and held_column(call, name, at[name], #times)
    if column then
      names[#names + 1], columns[#columns + 1] = name, column
    elseif j ~= about.output and name ~= about.optional then
      options.fail("%s: the model needs '%s' at each time too: give the points yourself, or hold "
                   .. "it by %s", call, name, cure:format(name))
    end
  end
  return tables.new(names, columns)
end

---@param m model
---@param span number|string
---@param settings table?
---@return datatable
function ahead.methods.ahead(m, span, settings)
  state.of(m)
  options.expect("m:ahead: the span", span, "number|string")
  return ahead.points("m:ahead", m, span, options.check("m:ahead", settings, allowed),
                      "at = {%s = VALUE}")
end

return ahead
