-- Formulas over the columns of a table, and kernels from formulas.
local native = require "covary.native.formula"
local options = require "covary.options"
local trace = require "covary.formula.trace"

local formula = {public = {}}

--- Columns by name, in any case unless that leaves a doubt.
---@param text string
---@param names string[]
---@return Scope
local function column_scope(text, names)
  local exact, folded = {}, {}
  for _, name in ipairs(names) do
    exact[name] = true
    folded[name:lower()] = folded[name:lower()] or {}
    table.insert(folded[name:lower()], name)
  end
  local function find(name)
    if exact[name] then return name end
    local matches = folded[name:lower()] or {}
    if #matches > 1 then
      trace.failure(text)("'%s' could be '%s' or '%s'", name, matches[1], matches[2])
    end
    return matches[1]
  end
  return {find = find, names = names, noun = "column"}
end

--- A formula over columns, such as "sqrt(dist)". Text that is just a column's name is that column.
---@param text string
---@param names string[] the columns that exist
---@return userdata formula
---@return string[] used the exact names of its variables, in the order that it takes them
function formula.columns(text, names)
  options.expect("a formula", text, "string")
  local scope = column_scope(text, names)
  local whole = scope.find(text)
  local steps = whole and {{operation = "variable", variable = whole}} or trace.steps(text, scope)
  local made = native.new(text, steps)
  return made, native.variables(made)
end

return formula
