-- A model made with no rows and no x. It has the inputs that its kernel implies, until points show
-- what they really are; then it is made again from its recipe.
local kernels = require "covary.native.kernel"
local native = require "covary.native.model"
local array = require "covary.array"
local points = require "covary.points"
local state = require "covary.model.state"
local tables = require "covary.table"

local empty = {}

---@param extra table with the recipe
---@param layout {inputs: integer, variables: Variable[]?, y_name: string?, errors_name: string?}
---@return model
local function make(extra, layout)
  local recipe, zeros = extra.recipe, array.public.zeros
  local rows = {x = zeros(0, layout.inputs), y = zeros(0), errors = recipe.errors}
  setmetatable(layout, {__index = recipe.about})
  return state.adopt(native.new(layout, rows, recipe.mean, recipe.noise), extra)
end

---@param about table
---@param mean table
---@param noise table
---@param errors array?
---@param extra table
---@return model
function empty.new(about, mean, noise, errors, extra)
  extra.recipe = {about = about, mean = mean, noise = noise, errors = errors}
  local variables = about.kernel and kernels.inputs(about.kernel) or {{}}
  -- A kernel's lists have one entry for longitude and latitude together.
  if about.metric == "lonlat" then variables[#variables + 1] = {} end
  return make(extra, {inputs = #variables, variables = variables})
end

--- Values that were set stay. A length for a new input follows that for the first.
---@param m model
---@param layout table
---@return model
local function remake(m, layout)
  local made = make(state.of(m).extra, layout)
  local earlier, changed = native.values(m), {}
  for name, value in pairs(native.values(made)) do
    local kept = earlier[name] or earlier[name:gsub("%[%d+%]$", "[1]")]
    if kept ~= value then changed[name] = kept end
  end
  native.set(made, changed)
  return made
end

--- The model itself, or if its inputs are undecided, one like it that takes these points.
---@param m model
---@param x any
---@return model
function empty.suited_to(m, x)
  if not state.of(m).extra.recipe then return m end
  local at = points.alone(x, "x")
  if #at.x == 0 then return m end
  return remake(m, {inputs = points.width(at.x), variables = at.variables})
end

--- The same for a table of rows, whose inputs are all the columns but y and the errors.
---@param m model
---@param given {data: datatable, y: any, errors: any}
---@return model
function empty.suited_to_rows(m, given)
  if not state.of(m).extra.recipe then return m end
  local function name_of(key)
    if type(key) ~= "string" and type(key) ~= "number" then return nil end
    return (select(2, tables.column(given.data, key)))
  end
  local y, errors, variables = name_of(given.y or "y"), name_of(given.errors), {}
  for name, column in pairs(given.data) do
    if name ~= y and name ~= errors then
      variables[#variables + 1] = points.numeric(column, name)
    end
  end
  return remake(m, {inputs = #variables, variables = variables, y_name = y, errors_name = errors})
end

return empty
