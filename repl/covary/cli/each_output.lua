-- What `covary predict` does about a model with several outputs.
local arguments = require "covary.cli.arguments"
local by_output = require "covary.model.by_output"
local curves = require "covary.model.curves"
local failure = require "covary.failure"
local state = require "covary.model.state"

local each_output = {}

--- On a grid, -y holds the output still.
---@param about State
---@param given table the command's options
function each_output.check(about, given)
  if about.composite == "curves" and not given.new then
    failure.usage("for curves, give the points as NEW; for a grid, save m:output(NAME) in Lua")
  end
  if not about.output then return end
  if given.response then arguments.checked(by_output.find, about, given.response, "-y") end
  if given.new then return end
  local held = about.variables[about.output].name .. "="
  for _, entry in ipairs(given.at) do
    if not given.response and entry:sub(1, #held) == held then return end
  end
  if not given.response then failure.usage("a grid holds one output, so give -y NAME") end
  table.insert(given.at, held .. given.response)
end

--- The outputs to predict at each row of NEW, and the model's layout without their column. Where
--- NEW says which output each row is of, that is an input like any other.
---@param m model
---@param given table
---@param file Input
---@return State
---@return string[]?
function each_output.wanted(m, given, file)
  local about = state.of(m)
  if about.composite == "curves" and (given.response or not file:has("position")) then
    return setmetatable({variables = {table.unpack(about.variables, 1, #about.variables - 1)}},
                        {__index = about}),
      given.response and {given.response} or curves.layout(m).names
  end
  local variable = about.variables[about.output]
  if not variable or not given.response and file:has(variable.name) then return about end
  if given.errors and not given.response then failure.usage("--errors needs one output: -y") end
  local variables = {table.unpack(about.variables)}
  table.remove(variables, about.output)
  local errors_name = given.response and about.errors_name or false
  return setmetatable({variables = variables, errors_name = errors_name}, {__index = about}),
    given.response and {given.response} or variable.levels
end

--- What predicts one output of curves at a time, from a single prediction of them all.
---@param m model
---@param at datatable
---@return fun(output: string): table<string, array>
function each_output.of_curves(m, at)
  local all = m:predict(at)
  return function(output)
    curves.find(m, output, "-y")
    return all[output]
  end
end

--- The columns of the predictions, which for several outputs end in their names.
---@param outputs string[]?
---@param predict fun(output: string?): string[], column[]
---@return string[], column[]
function each_output.columns(outputs, predict)
  if not outputs or #outputs == 1 then return predict(outputs and outputs[1]) end
  local names, columns = {}, {}
  for _, output in ipairs(outputs) do
    local own, values = predict(output)
    for k, name in ipairs(own) do
      names[#names + 1], columns[#columns + 1] = name .. "_" .. output, values[k]
    end
  end
  return names, columns
end

return each_output
