-- The kernels that are one step from a fitted one. What a step leaves alone keeps its values.
local array = require "covary.array"
local pieces = require "covary.search.pieces"
local tree = require "covary.search.tree"

--- Likelier steps come first. The steps of a rarer kind on many inputs are spread over a wider band
--- of ranks, so that a few of them are tried early.
local RANK = {remove = 0, add = 1, multiply = 2, change = 3, swap = 3}

---@class Move
---@field make fun(): Tree
---@field kind string
---@field band integer how many like it there are, one for each input

---@class Grammar
---@field space Space
---@field pieces Piece[]
---@field changepoints boolean
---@field terms integer the most in one sum
---@field influence (fun(): array)? of each input on the model that the moves start from

---@alias Offer fun(kind: string, band: integer, make: fun(): Tree)

---@param list Tree[]
---@param i integer
---@param new Tree?
---@return Tree[]
local function replaced(list, i, new)
  local made = {table.unpack(list)}
  if new then made[i] = new else table.remove(made, i) end
  return made
end

---@param leaf Tree
---@param changes table
---@return Tree
local function with_args(leaf, changes)
  return tree.copy(leaf, {args = tree.copy(leaf.args, changes)})
end

--- The same shapes, with their sizes left to be drawn again.
---@param node Tree
---@return Tree
local function unsized(node)
  if node == tree.NOTHING then return node end
  if node.name then
    return type(node.args.variance) == "number" and with_args(node, {variance = false}) or node
  end
  local made = tree.copy(node)
  for i, part in ipairs(node) do made[i] = unsized(part) end
  return made
end

---@param node Tree
---@return string
local function class_of(node) return node.name and tree.traits(node.name).class or "other" end

--- A product that replaces another. Its variance carries over if the factors that were added and
--- removed are 1 at distance 0.
---@param old Tree[]
---@param new Tree[]
---@param ... Tree those factors
---@return Tree
local function product(old, new, ...)
  local variance
  for _, factor in ipairs(old) do
    if factor.name and type(factor.args.variance) == "number" then
      variance = (variance or 1) * factor.args.variance
    end
  end
  for _, factor in ipairs{...} do variance = class_of(factor) ~= "other" and variance or nil end
  local factors = tree.parts(unsized(tree.join("product", new)), "product")
  if variance and factors[1].name and not factors[1].args.variance then
    factors[1] = with_args(factors[1], {variance = variance})
  end
  return tree.join("product", factors)
end

--- A new leaf with the length and period of an old one on the same inputs.
---@param new Tree
---@param old Tree
---@return Tree
local function heir(new, old)
  local values = {}
  for _, role in ipairs{"length", "period"} do
    local from, to = tree.param(old, role), tree.param(new, role)
    local value = from and to and not to.setting and not new.args[to.name] and old.args[from.name]
    if type(value) == "number" or value and to.per_input and type(value[1]) == "number" then
      values[to.name] = value
    end
  end
  return with_args(new, values)
end

--- A product of two periodic kernels, or two local ones, on one input does little that one cannot.
---@param factors Tree[]
---@param piece Piece
---@param space Space
---@return boolean
local function is_redundant(factors, piece, space)
  local seen = {}
  for _, factor in ipairs(factors) do
    if factor.name == "constant" or piece.tree.name == "constant" then return true end
    if piece.class ~= "other" and class_of(factor) == piece.class then
      for _, j in ipairs(tree.inputs(factor, space)) do seen[j] = true end
    end
  end
  for _, j in ipairs(piece.inputs) do
    if seen[j] then return true end
  end
  return false
end

---@param piece Piece
---@param space Space
---@return integer
local function band_of(piece, space) return #piece.inputs == #space and 1 or #space end

--- A leaf that sees only some of its inputs.
---@param leaf Tree
---@param space Space
---@param kept integer[]|array their places among those that it sees now
---@return Tree
local function narrowed(leaf, space, kept)
  local inputs = tree.inputs(leaf, space)
  local function some(list)
    local made = {}
    for i = 1, #kept do made[i] = list[kept[i]] end
    return made
  end
  local changes = pieces.dims(some(inputs), space)
  for _, declared in ipairs(tree.traits(leaf.name).params) do
    local arg = leaf.args[declared.name]
    if type(arg) == "table" and #arg == #inputs then changes[declared.name] = some(arg) end
  end
  return with_args(leaf, changes)
end

--- How much a leaf varies along each of its inputs, if it has a length for each.
---@param leaf Tree
---@param inputs integer[]
---@param space Space
---@return array?
local function relevance(leaf, inputs, space)
  local length, weights = tree.param(leaf, "length"), {}
  local lengths = length and leaf.args[length.name]
  if type(lengths) ~= "table" or #lengths ~= #inputs then return nil end
  for i, j in ipairs(inputs) do
    if type(lengths[i]) ~= "number" then return nil end
    weights[i] = space[j].extent / lengths[i]
  end
  return array.public.array(weights)
end

--- Offers a leaf without the inputs that matter least. Where it has no length for each, as `linear`
--- has not, the whole model says which those are. But an input may matter through another factor
--- alone, so then each is also left out in turn.
---@param leaf Tree
---@param grammar Grammar
---@param offer fun(band: integer, kept: integer[]|array)
local function offer_narrower(leaf, grammar, offer)
  local inputs = tree.inputs(leaf, grammar.space)
  if #inputs == 1 or leaf.args.angle then return end
  local own, places, count = relevance(leaf, inputs, grammar.space), {}, 1
  local weights = own or grammar.influence and grammar.influence()[inputs]
  while weights and count < #inputs do
    offer(1, weights:order():slice(count + 1, #inputs):sort())
    count = math.max(count + 1, (count + #inputs) // 2)
  end
  for i = 1, own and 0 or #inputs do places[i] = i end
  for i = 1, #places do offer(1 + #places // 4, replaced(places, i, nil)) end
end

---@param factors Tree[]
---@param i integer
---@param grammar Grammar
---@param offer Offer
local function factor_moves(factors, i, grammar, offer)
  local old, space, others = factors[i], grammar.space, replaced(factors, i, nil)
  if others[1] then offer("remove", 1, function() return product(factors, others, old) end) end
  if not old.name then return end
  local inputs, class = tree.inputs(old, space), class_of(old)
  offer_narrower(old, grammar, function(band, kept)
    offer("remove", band, function()
      return tree.join("product", replaced(factors, i, narrowed(old, space, kept)))
    end)
  end)
  local used = {}
  for _, piece in ipairs(grammar.pieces) do
    local base = piece.base
    -- A cycle is never swapped with another class of kernel, since it needs starts of its own.
    local suits = piece.class == class
      or not others[1] and piece.class ~= "cycle" and class ~= "cycle"
    if suits and base.name and not base.args.dims and not used[base] then
      used[base] = true
      offer("swap", 1, function()
        local new = heir(pieces.place(base, inputs, space), old)
        return product(factors, replaced(factors, i, new), old, new)
      end)
    end
  end
end

---@param grammar Grammar
---@param offer Offer
---@param before Tree
---@param after Tree
local function offer_changes(grammar, offer, before, after)
  local space = grammar.space
  for j = 1, grammar.changepoints and #space or 0 do
    if space[j].extent > 0 then
      offer("change", #space, function()
        return tree.changepoint(before, after, pieces.dims({j}, space))
      end)
    end
  end
end

local sum_moves

---@param term Tree
---@param grammar Grammar
---@param offer Offer
local function term_moves(term, grammar, offer)
  if term.kind == "changepoint" then
    for side = 1, 2 do
      offer("remove", 1, function() return term[side] end)
      if term[side] ~= tree.NOTHING then
        offer("remove", 1, function() return tree.copy(term, {[side] = tree.leaf("constant")}) end)
      end
      sum_moves(term[side], grammar, function(kind, band, make)
        offer(kind, kind == "remove" and band or 2 * band, function()
          local made = make()
          if made == tree.NOTHING and term[3 - side] == tree.NOTHING then return made end
          return tree.copy(term, {[side] = made})
        end)
      end)
    end
    return
  end
  local factors = tree.parts(term, "product")
  for _, piece in ipairs(grammar.pieces) do
    if not is_redundant(factors, piece, grammar.space) then
      offer("multiply", band_of(piece, grammar.space), function()
        return product(factors, replaced(factors, #factors + 1, piece.tree), piece.tree)
      end)
    end
  end
  for i = 1, #factors do factor_moves(factors, i, grammar, offer) end
  if term.name == "constant" then return end
  offer_changes(grammar, offer, term, unsized(term))
  offer_changes(grammar, offer, tree.NOTHING, term)
  offer_changes(grammar, offer, term, tree.NOTHING)
end

---@param node Tree
---@param grammar Grammar
---@param offer Offer
function sum_moves(node, grammar, offer)
  local terms = tree.parts(node, "sum")
  ---@param i integer
  ---@return Offer
  local function in_place(i)
    return function(kind, band, make)
      offer(kind, band, function() return tree.join("sum", replaced(terms, i, make())) end)
    end
  end
  if #terms < grammar.terms then
    local add = in_place(#terms + 1)
    for _, piece in ipairs(grammar.pieces) do
      add("add", band_of(piece, grammar.space), function() return piece.tree end)
    end
    offer_changes(grammar, add, tree.leaf("constant"), tree.NOTHING)
  end
  for i, term in ipairs(terms) do
    in_place(i)("remove", 1, function() return nil end)
    term_moves(term, grammar, in_place(i))
  end
end

--- All the moves from a kernel, in the order to try them.
---@param node Tree
---@param grammar Grammar
---@param seed integer
---@return Move[]
return function(node, grammar, seed)
  local moves = {}
  sum_moves(node, grammar, function(kind, band, make)
    moves[#moves + 1] = {kind = kind, band = band, make = make}
  end)
  if #moves == 0 then return moves end
  local places, ordered = array.public.rand(#moves, {seed = seed}):list(), {}
  for i, move in ipairs(moves) do places[i] = RANK[move.kind] + places[i] * move.band end
  for i, index in ipairs(array.public.array(places):order():list()) do ordered[i] = moves[index] end
  return ordered
end
