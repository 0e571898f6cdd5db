-- Kernels as syntax trees. A tree is never changed: an edit makes a new one that shares the rest.
local expression = require "covary.native.expression"
local kernels = require "covary.native.kernel"
local native = require "covary.native.search"
local kernel = require "covary.kernel"
local options = require "covary.options"
local param = require "covary.param"

---@class Tree
---@field kind "leaf"|"sum"|"product"|"changepoint"|"warp"|"scale"|"stretch"
---@field name string? a leaf's type
---@field args table? the options of a leaf or a changepoint
---@field tag string? tells a leaf from others that differ only in their starting values
---@field [integer] Tree the parts

local tree = {}
local Tree = {}

--- A sum of no terms: the kernel of noise alone, or a side of a changepoint that has only noise.
tree.NOTHING = setmetatable({kind = "sum"}, Tree)

---@param map table
---@param changes table? false removes an entry
---@return table
function tree.copy(map, changes)
  local made = setmetatable({}, getmetatable(map))
  for key, kept in pairs(map) do made[key] = kept end
  for key, new in pairs(changes or {}) do made[key] = new or nil end
  return made
end

---@param name string
---@param args table?
---@return Tree
function tree.leaf(name, args)
  return setmetatable({kind = "leaf", name = name, args = args or {}}, Tree)
end

--- A sum or a product, with none of its own kind directly inside it.
---@param kind "sum"|"product"
---@param parts Tree[]
---@return Tree
function tree.join(kind, parts)
  local made = setmetatable({kind = kind}, Tree)
  for _, part in ipairs(parts) do
    for _, inner in ipairs(tree.parts(part, kind)) do made[#made + 1] = inner end
  end
  return #made == 0 and tree.NOTHING or #made == 1 and made[1] or made
end

--- The terms or the factors of any tree.
---@param node Tree
---@param kind "sum"|"product"
---@return Tree[]
function tree.parts(node, kind) return node.kind == kind and {table.unpack(node)} or {node} end

---@param before Tree
---@param after Tree
---@param args table?
---@return Tree
function tree.changepoint(before, after, args)
  return setmetatable({kind = "changepoint", args = args or {}, before, after}, Tree)
end

--- Only our own placeholder for an empty sum is recognised. A like kernel of the user's is a
--- component of their model.
---@param node Tree
---@return Tree
local function or_nothing(node)
  local is_ours = node.name == "constant" and node.args.name == "nothing"
  return is_ours and param.is(node.args.variance) and tree.NOTHING or node
end

--- Lua functions are left out, so a warp or a scale can be read but not built again.
---@param k kernel|string
---@return Tree
function tree.of(k)
  local function read(part, may_be_nothing)
    local node = setmetatable(expression.root(part), Tree)
    for i, inner in ipairs(node) do node[i] = read(inner, node.kind == "changepoint") end
    return may_be_nothing and or_nothing(node) or node
  end
  return read(kernel.public.kernel(k), true)
end

---@param node Tree
---@return kernel
function tree.build(node)
  local K = kernel.public.kernels
  if node.kind == "leaf" then return K[node.name](node.args) end
  if #node == 0 then return K.constant{variance = param.public.fixed(0), name = "nothing"} end
  if node.kind == "changepoint" then
    return K.changepoint(tree.build(node[1]), tree.build(node[2]), node.args)
  end
  local made = tree.build(node[1])
  for i = 2, #node do
    made = node.kind == "sum" and made + tree.build(node[i]) or made * tree.build(node[i])
  end
  return made
end

---@param node Tree
---@param test fun(node: Tree): any
---@return integer count of the nodes that pass
function tree.count(node, test)
  local count = test(node) and 1 or 0
  for _, part in ipairs(node) do count = count + tree.count(part, test) end
  return count
end

--- Among hundreds of kernels, some would beat BIC's penalty by luck. So each choice that went into
--- one costs twice the logarithm of the alternatives: about seven kernels, and the inputs.
---@param node Tree
---@param inputs integer the model's
---@return number
function tree.cost(node, inputs)
  local cost = node.args and 4 + (node.args.dims and 2 * math.log(inputs) or 0) or 0
  for _, part in ipairs(node) do cost = cost + tree.cost(part, inputs) end
  return cost
end

---@class Traits
---@field class "cycle"|"local"|"other" it has a period; or else depends on distance; or neither
---@field params {name: string, role: string, setting: boolean?, per_input: boolean?}[]
---@field file string?
---@field is_on_levels boolean?

--- What a leaf's type declares, which is all that a search knows of it.
---@param name string
---@return Traits
function tree.traits(name)
  local about = kernels.describe(name) or options.fail("the kernel '%s' is no longer loaded", name)
  local roles, stationary = native.roles(about.type)
  local params = {about.profile and {name = "length", role = "length", per_input = true} or nil}
  for _, declared in ipairs(about) do
    declared.role = roles[declared.name]
    params[#params + 1] = declared
  end
  local class = stationary and params[1] and "local" or "other"
  for _, declared in ipairs(params) do
    if declared.role == "period" and stationary then class = "cycle" end
  end
  return {class = class, params = params, file = about.file, is_on_levels = about.levels}
end

--- The first parameter of a leaf with this role.
---@param leaf Tree
---@param role string
---@return table?
function tree.param(leaf, role)
  for _, declared in ipairs(tree.traits(leaf.name).params) do
    if declared.role == role then return declared end
  end
end

--- The positions of the inputs that a leaf or a changepoint sees.
---@param node Tree
---@param variables Variable[] the model's inputs
---@return integer[]
function tree.inputs(node, variables)
  local dims, positions = node.args.dims, {}
  if not dims then
    local on_levels = node.name ~= nil and (kernels.describe(node.name) or {}).levels == true
    local all = {}
    for j, variable in ipairs(variables) do
      all[j], positions[#positions + 1] = j, (variable.levels ~= nil) == on_levels and j or nil
    end
    return positions[1] and positions or all
  end
  for i, dim in ipairs(dims) do
    positions[i] = type(dim) == "number" and math.tointeger(dim) or nil
    for j, variable in ipairs(type(dim) == "string" and variables or {}) do
      local name = variable.name or ""
      if name == dim or not positions[i] and name:lower() == dim:lower() then positions[i] = j end
    end
  end
  return positions
end

---@param arg any
---@param is_setting boolean?
---@return string what a fit cannot change about it
local function arg_key(arg, is_setting)
  if type(arg) == "number" then return is_setting and ("%.17g"):format(arg) or "" end
  if param.is(arg) then return tostring(arg.fixed and arg or tree.copy(arg, {value = false})) end
  if type(arg) ~= "table" then return "" end
  local keys = {}
  for i, entry in ipairs(arg) do keys[i] = arg_key(entry, is_setting) end
  return table.concat(keys)
end

---@param node Tree
---@param variables Variable[]
---@return string
local function own_key(node, variables)
  local inputs = tree.inputs(node, variables)
  table.sort(inputs)
  local words, is_listed = {table.concat(inputs, ","), arg_key(node.args.variance), node.tag}, false
  for _, declared in ipairs(node.name and tree.traits(node.name).params or {}) do
    local arg = node.args[declared.name]
    words[#words + 1] = arg_key(arg, declared.setting)
    is_listed = is_listed or #inputs > 1 and declared.per_input and not declared.setting
      and (node.args.ard or type(arg) == "table" and not param.is(arg))
  end
  return table.concat(words, ";") .. (is_listed and "ard" or "") .. (node.args.angle and "@" or "")
end

--- Whether a fit can change more of it than its size.
---@param node Tree
---@return boolean
local function has_shape(node)
  for _, declared in ipairs(node.name and tree.traits(node.name).params or {}) do
    if not declared.setting then return true end
  end
  return node.kind ~= "leaf" and node.kind ~= "product"
end

--- Text that is the same for expressions that differ only in order, in fitted values, or in
--- repeating a term such as `linear`, whose sum with itself is nothing new.
---@param node Tree
---@param variables Variable[]
---@return string
function tree.key(node, variables)
  local keys, seen = {}, {}
  for _, part in ipairs(node) do
    local key = tree.key(part, variables)
    local repeats = node.kind == "sum" and seen[key] and tree.count(part, has_shape) == 0
    if not repeats then keys[#keys + 1], seen[key] = key, true end
  end
  if node.kind == "sum" and #keys == 1 then return keys[1] end
  if node.kind ~= "changepoint" then table.sort(keys) end
  return ("%s(%s|%s)"):format(node.name or node.kind, table.concat(keys, " "),
                              node.args and own_key(node, variables) or "")
end

return tree
