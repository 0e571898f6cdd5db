-- The pieces that a search builds with: each base kernel, on each choice of inputs.
local kernel = require "covary.kernel"
local options = require "covary.options"
local tree = require "covary.search.tree"

local pieces = {}

--- The other bundled kernels nearly repeat one of these, or need inputs of a special kind.
local USUAL = {"se", "periodic", "linear", "ou", "matern32", "rq", "sho"}
--- For a long series, those with a state-space form stand in for `se` and `periodic`.
local FAST = {"matern52", "cosine", "linear", "ou", "matern32", "sho"}

---@class Piece
---@field tree Tree
---@field class string as in Traits
---@field inputs integer[]
---@field base Tree

---@param k kernel|string
---@param what string
---@return Tree
function pieces.read(k, what)
  local node = tree.of(k)
  local function holds_function(part)
    return part.kind == "warp" or part.kind == "scale" or part.kind == "stretch"
  end
  if tree.count(node, holds_function) > 0 then
    options.fail("gp.search: %s cannot hold a Lua function, since models are fitted on other "
                 .. "threads, nor any other warp, scale or stretch; transform the column, or use "
                 .. "gp.define", what)
  end
  return node
end

---@param name string
---@return string?
local function folder_of(name) return (tree.traits(name).file or ""):match("^.*/") end

--- Whether a kernel is not one of the bundled ones.
---@param name string
---@return boolean
function pieces.is_users(name) return folder_of(name) ~= folder_of("constant") end

--- Some of the bundled kernels, and all that the user has loaded or defined.
---@param for_long_series boolean?
---@return Tree[]
function pieces.usual_bases(for_long_series)
  local loaded, bases = kernel.public.kernels, {}
  for _, name in ipairs(for_long_series and FAST or USUAL) do
    bases[#bases + 1] = loaded[name] and tree.leaf(name)
  end
  for _, name in ipairs(options.keys(loaded)) do
    if pieces.is_users(name) then bases[#bases + 1] = tree.leaf(name) end
  end
  return bases
end

---@param given (kernel|string)[]
---@return Tree[]
function pieces.given_bases(given)
  local bases = {}
  for i, k in ipairs(given) do
    bases[i] = pieces.read(k, "a kernel")
    if bases[i].name and next(bases[i].args) then bases[i].tag = tostring(k) end
  end
  if #bases == 0 then options.fail("gp.search: kernels must list at least one kernel") end
  return bases
end

--- Options for a leaf or changepoint that sees these inputs.
---@param inputs integer[]
---@param space Space
---@return table
function pieces.dims(inputs, space)
  if #inputs == #space then return {} end
  local dims = {}
  for i, j in ipairs(inputs) do dims[i] = space[j].name or j end
  return {dims = dims}
end

--- A base on some inputs, with a length for each, and any origin in the middle of the data.
---@param base Tree a leaf
---@param inputs integer[]
---@param space Space
---@return Tree
function pieces.place(base, inputs, space)
  local args = tree.copy(base.args, pieces.dims(inputs, space))
  for _, declared in ipairs(tree.traits(base.name).params) do
    local is_open, is_listed = args[declared.name] == nil, declared.per_input and #inputs > 1
    if is_open and declared.setting and declared.role == "position" then
      local middles = {}
      for i, j in ipairs(inputs) do middles[i] = space[j].middle end
      args[declared.name] = is_listed and middles or middles[1]
    elseif is_open and is_listed and not declared.setting then
      args.ard = true
    end
  end
  return tree.copy(base, {args = args})
end

---@param base Tree
---@param space Space
---@return Piece[] together on all the inputs, and on each alone
---@return Piece? spare for a cycle that needs them all
local function placements(base, space)
  local class, all = base.name and tree.traits(base.name).class or "other", {}
  for j = 1, #space do all[j] = j end
  if not base.name or base.args.dims then
    return {{tree = base, base = base, class = class,
             inputs = base.name and tree.inputs(base, space) or all}}
  end
  local function piece(inputs)
    return {tree = pieces.place(base, inputs, space), base = base, class = class, inputs = inputs}
  end
  local list = {(#space == 1 or class ~= "cycle") and piece(all) or nil}
  local sphere = space.sphere or {}
  for j = 1, #space > 1 and #space or 0 do
    if j == sphere[1] and #space > 2 then list[#list + 1] = piece(sphere) end
    if space[j].extent > 0 and j ~= sphere[1] and j ~= sphere[2] then list[#list + 1] = piece{j} end
  end
  return list, class == "cycle" and piece(all) or nil
end

--- The placements of a base that the model accepts; or if there are none, why not.
---@param base Tree
---@param space Space
---@param refusal fun(node: Tree): string?
---@return Piece[]
---@return string? why
function pieces.of(base, space, refusal)
  local list, spare = placements(base, space)
  local why
  -- Once the model accepts one placement, the others are checked only when they are tried.
  while list[1] do
    why = refusal(list[1].tree)
    if not why then return list end
    table.remove(list, 1)
  end
  if spare and not refusal(spare.tree) then return {spare} end
  return {}, why or "no input varies"
end

return pieces
