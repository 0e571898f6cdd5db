-- From the options that say what is observed or predicted, to the engine's functionals.
local array = require "covary.array"
local options = require "covary.options"
local outputs = require "covary.model.outputs"
local points = require "covary.points"
local spec = require "covary.model.spec"

---@class Partial
---@field weights array one for each point
---@field first integer? the inputs that it is differentiated along
---@field second integer?
---@field potential integer?

---@class Kind what one number at each point is of
---@field partials Partial[]
---@field to array?
---@field average boolean?
---@field noisy boolean?

---@class Request
---@field where string the call, for messages
---@field about State
---@field count integer of points
---@field x array? the points
---@field data datatable? where named columns are found

local kinds = {}

kinds.options = {derivative = "integer|string|table", operator = "table", axis = "integer|string",
                 field = {"divergence_free", "curl_free"}, space = "table", to = "any",
                 average = "boolean"}

--- The first option that asks for more than values.
---@param given table
---@return string?
function kinds.asked(given)
  for name in pairs(kinds.options) do
    if given[name] then return name end
  end
end

---@param about State
---@param j integer
---@return string
function kinds.name(about, j)
  local is_lone = #about.variables == (about.output and 2 or 1)
  return about.variables[j].name or is_lone and "x" or "x" .. j
end

---@param r Request
---@param key any an input's name or position
---@param what string
---@return integer
function kinds.input(r, key, what)
  local names = {}
  for j = 1, r.about.inputs do
    names[j] = kinds.name(r.about, j)
    if key == j or key == names[j] then return j end
  end
  local advice = what == "derivative" and key == 2
    and "a second derivative names the input twice: derivative = {1, 1}"
  options.fail("%s: %s names %s, but the model has %s; %s", r.where, what, options.show(key),
               options.counted(#names, "input"), advice or options.suggest(key, names))
end

---@param r Request
---@param given any one input, or a list of them
---@param what string
---@return integer[]
local function inputs_of(r, given, what)
  local list = {}
  if type(given) ~= "table" then given = {given} end
  if options.keys(given)[1] then options.fail("%s: %s is a plain list of inputs", r.where, what) end
  for i, key in ipairs(given) do list[i] = kinds.input(r, key, what) end
  return list
end

--- The inputs along which a gradient or a field has components.
---@param r Request
---@param given table
---@return integer[]
local function space_of(r, given)
  local space, seen = inputs_of(r, given.space, "space"), {}
  for j = 1, given.space and 0 or r.about.inputs do
    if not r.about.variables[j].levels then space[#space + 1] = j end
  end
  for _, j in ipairs(space) do
    if seen[j] then options.fail("%s: space has input %d twice", r.where, j) end
    seen[j] = true
  end
  if #space == 0 then options.fail("%s: there is no input to differentiate along", r.where) end
  return space
end

--- A field's component i, as a list of {sign, input, potential}: the field is the gradient of the
--- function, the gradient turned by a right angle, or the curl of three such functions.
---@param r Request
---@param field string
---@param space integer[]
---@param i integer
---@return table[]
local function component(r, field, space, i)
  if field == "curl_free" then return {{1, space[i]}} end
  if #space == 2 then return {{i == 1 and 1 or -1, space[3 - i]}} end
  if #space ~= 3 then
    options.fail("%s: a divergence-free field needs 2 or 3 inputs, not %d; choose them with space",
                 r.where, #space)
  end
  local j, k = i % 3 + 1, (i + 1) % 3 + 1
  return {{1, space[j], k - 1}, {-1, space[k], j - 1}}
end

--- Adds a partial, or its weights to those of one like it, so that what cancels does so exactly.
---@param partials Partial[]
---@param added Partial
local function merge(partials, added)
  for _, p in ipairs(partials) do
    if p.first == added.first and p.second == added.second and p.potential == added.potential then
      p.weights = p.weights + added.weights
      return
    end
  end
  partials[#partials + 1] = added
end

---@param r Request
---@param given table
---@param term {[1]: any, derivative: any, axis: any}
---@param partials Partial[]
local function add_term(r, given, term, partials)
  local weights = term[1] or 1
  if type(weights) == "string" and not r.data then
    options.fail("%s: the weight '%s' names a column, so the points must be a table", r.where,
                 weights)
  end
  weights = type(weights) == "string" and spec.numbers(r.data, weights, "a weight")
    or points.per_row(weights, "a weight", r.count)
  local pieces = {{1}}
  if term.axis and not given.field then options.fail("%s: axis goes with field", r.where) end
  if given.field then
    if not term.axis then options.fail("%s: each term of a field needs an axis", r.where) end
    local space, axis, place = space_of(r, given), kinds.input(r, term.axis, "axis"), nil
    for i, j in ipairs(space) do place = j == axis and i or place end
    if not place then options.fail("%s: the field has no axis along input %d", r.where, axis) end
    pieces = component(r, given.field, space, place)
  end
  for _, piece in ipairs(pieces) do
    local along = inputs_of(r, term.derivative, "derivative")
    along[#along + 1] = piece[2]
    if #along > 2 then
      options.fail("%s: derivatives go up to the %s", r.where,
                   given.field and "first of a field" or "second")
    end
    table.sort(along)
    merge(partials, {weights = weights * piece[1], first = along[1], second = along[2],
                     potential = piece[3]})
  end
end

local term_options = {"any", derivative = kinds.options.derivative, axis = kinds.options.axis}

--- The terms of each component, and whether there is one for each input of a space.
---@param r Request
---@param given table
---@return table[][]
---@return boolean? is_vector
local function list_terms(r, given)
  if given.operator then
    if given.derivative or given.axis then
      options.fail("%s: with operator, derivative and axis go in its terms", r.where)
    end
    if #given.operator == 0 or options.keys(given.operator)[1] then
      options.fail("%s: operator is a list of terms, such as {{2}, {-1, derivative = 1}}", r.where)
    end
    for _, term in ipairs(given.operator) do
      options.check(r.where .. ": a term of operator", term, term_options)
    end
    return {given.operator}
  end
  local is_gradient = given.derivative == "all" and not given.field
  if not is_gradient and (given.axis or not given.field) then
    return {{{derivative = given.derivative, axis = given.axis}}}
  end
  if given.axis then options.fail("%s: axis goes with field", r.where) end
  local lists = {}
  for i, j in ipairs(space_of(r, given)) do
    lists[i] = {is_gradient and {derivative = j} or {derivative = given.derivative, axis = j}}
  end
  return lists, true
end

--- The inputs that a plain list of columns is for: all, or all that hold numbers. Matching a
--- shorter list to inputs would be a guess.
---@param r Request
---@param names table
---@param what string
---@return integer[]
local function inputs_listed(r, names, what)
  if #names == 0 or #names >= r.about.inputs or options.keys(names)[1] then return {} end
  local numeric, words = {}, {}
  for j = 1, r.about.inputs do
    if not r.about.variables[j].levels then
      numeric[#numeric + 1], words[#words + 1] = j, kinds.name(r.about, j)
    end
  end
  if #names == #numeric then return numeric end
  options.fail("%s: %s has %s for the inputs %s; name the input of each, as in %s = {%s = '%s'}",
               r.where, what, options.counted(#names, "column"), table.concat(words, ", "), what,
               words[#words], names[1])
end

--- Points that are a corner of each box. With a table, `given` names the columns for the inputs
--- that it moves: a name, a list of names, or a map from input to name.
---@param r Request
---@param given any
---@param what string
---@param width integer how many of the model's columns it has
---@return array
function kinds.corner(r, given, what, width)
  local variables = table.move(r.about.variables, 1, width, 1, {})
  local names = type(given) == "string" and {given} or type(given) == "table" and given or {}
  if not r.data or type((select(2, next(names)))) ~= "string" then
    if not (r.x and r.about.output) then return (points.matching(given, variables)) end
    table.remove(variables, r.about.output) -- a box stays with the output of its first corner
    local corners = points.matching(given, variables)
    if #corners ~= #r.x then return corners end
    return outputs.insert(corners, r.about.output, r.x:column(r.about.output))
  end
  local renamed, inputs = {}, inputs_listed(r, names, what)
  for key, name in pairs(names) do renamed[inputs[key] or kinds.input(r, key, what)] = name end
  for j, variable in ipairs(variables) do
    variables[j] = setmetatable({name = renamed[j] or kinds.name(r.about, j)}, {__index = variable})
  end
  return (points.matching(r.data, variables))
end

---@param r Request
---@param given table
---@param noisy boolean? by default, only a field is
---@return Kind[]
---@return boolean? is_vector
function kinds.read(r, given, noisy)
  if given.average and not given.to then options.fail("%s: average goes with to", r.where) end
  if given.space and not (given.field or given.derivative == "all") then
    options.fail("%s: space goes with field, or with derivative = 'all'", r.where)
  end
  if given.to then
    if given.derivative or given.operator or given.field or given.axis then
      options.fail("%s: an integral is of the function itself, not of derivatives or fields",
                   r.where)
    end
    local to = kinds.corner(r, given.to, "to", r.about.inputs)
    if #to ~= r.count then
      options.fail("%s: to has %s for %d boxes", r.where, options.counted(#to, "corner"), r.count)
    end
    return {{partials = {}, to = to, average = given.average, noisy = noisy}}
  end
  if noisy == nil then noisy = given.field and not (given.derivative or given.operator) end
  local lists, is_vector = list_terms(r, given)
  local found = {}
  for i, terms in ipairs(lists) do
    found[i] = {partials = {}, noisy = noisy}
    for _, term in ipairs(terms) do add_term(r, given, term, found[i].partials) end
  end
  return found, is_vector
end

--- Keeps only the points that have no gap, in the kinds' own columns or in `others`.
---@param list Kind[] which change
---@param others array[] vectors or matrices
---@return array kept
function kinds.drop_gaps(list, others)
  local columns = {}
  local function note(values)
    for j = 1, points.width(values) do columns[#columns + 1] = values:column(j) end
  end
  for _, values in pairs(others) do note(values) end
  for _, kind in ipairs(list) do
    if kind.to then note(kind.to) end
    for _, p in ipairs(kind.partials) do note(p.weights) end
  end
  local kept = array.complete_rows(columns)
  for _, kind in ipairs(list) do
    kind.to = kind.to and kind.to[kept]
    for _, p in ipairs(kind.partials) do p.weights = p.weights[kept] end
  end
  return kept
end

return kinds
