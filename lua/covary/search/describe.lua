-- A model's terms in a sentence each.
local models = require "covary.native.model"
local array = require "covary.array"
local display = require "covary.array.display"
local options = require "covary.options"
local points = require "covary.points"
local Rows = require "covary.search.rows"
local shapes = require "covary.search.shapes"
local state = require "covary.model.state"
local tree = require "covary.search.tree"

---@class Term
---@field kind "cycle"|"trend"|"variation"|"line"|"level"|"levels"|"change"|"other"|"noise"
---@field text string
---@field sd number? of the term's estimate over the rows
---@field inputs integer[]?
---@field period number?
---@field length number?
---@field at number?

---@alias Description Term[]
local Description = {__name = "description"}

---@param terms Description
---@return string
function Description.__tostring(terms)
  local lines = {}
  for i, term in ipairs(terms) do lines[i] = display.plain(term.text) end
  return table.concat(lines, "\n")
end

local MOST_NAMED, MOST_MEASURED = 4, 1000

--- So many significant digits, with the zeros among them.
---@param value number
---@param digits integer
---@return string
local function figure(value, digits)
  local rounded = tonumber(("%." .. digits - 1 .. "e"):format(value)) or value
  local size = rounded == 0 and 0 or math.floor(math.log(math.abs(rounded), 10) + 1e-9)
  if size < -4 or size >= 12 then return ("%." .. digits .. "g"):format(rounded) end
  return ("%." .. math.max(0, digits - 1 - size) .. "f"):format(rounded)
end

---@param words string[]
---@return string
local function listed(words)
  if #words < 2 then return words[1] end
  return table.concat(words, ", ", 1, #words - 1) .. " and " .. words[#words]
end

---@param inputs integer[]
---@param space Space
---@return string
local function named(inputs, space)
  local names = {}
  for i = 1, #inputs > MOST_NAMED + 1 and MOST_NAMED or #inputs do
    local j = inputs[i]
    names[i] = ("`%s`"):format(points.label(space[j].name) or #space == 1 and "x" or "x" .. j)
  end
  if #names < #inputs then names[#names + 1] = ("%d more"):format(#inputs - #names) end
  return listed(names)
end

---@param value number
---@param digits integer
---@param j integer
---@param space Space
---@return string
local function distance(value, digits, j, space)
  if not space[j].is_date then return figure(value, digits) end
  if value >= 1000 then return figure(value / 365.25, digits) .. " years" end
  return value < 1 and figure(24 * value, digits) .. " hours" or figure(value, digits) .. " days"
end

local describe

---@param shape Shape
---@return boolean
local function is_slow(shape) return not shape.length or shape.length > shape.extent / 4 end

--- The words for the factor that leads a product.
---@param shape Shape
---@param space Space
---@return string
---@return string kind
local function leading(shape, space)
  local j, where = shape.inputs[1], named(shape.inputs, space)
  local over = shape.length and "about " .. distance(shape.length, 2, j, space)
    .. (shape.is_in_km and " km" or #shape.inputs > 1 and " in " .. named({j}, space) or "")
  if shape.kind == "cycle" and 2 * shape.period <= shape.extent then
    return ("a cycle of %s in %s %s"):format(distance(shape.period, 3, j, space), where,
      not over and "that repeats exactly" or shape.length > 100 * shape.extent
        and "that hardly changes" or "whose shape drifts over " .. over), "cycle"
  elseif shape.kind == "cycle" then
    return ("a slow swing in %s, whose period of about %s is not seen twice"):format(where,
      distance(shape.period, 2, j, space)), "trend"
  elseif shape.kind == "variation" then
    local texture = shape.is_rough and "rough" or "smooth"
    if shape.is_sloped then
      return ("a trend in %s whose slope changes over %s"):format(where, over), "trend"
    end
    if is_slow(shape) then
      local bend = over and shape.length < 10 * shape.extent and " that bends over " .. over
      return ("a %s trend in %s%s"):format(texture, where, bend or ""), "trend"
    end
    return ("%s variation in %s over %s"):format(texture, where, over), "variation"
  end
  return shape.kind == "level" and "a constant level"
    or shape.kind == "levels" and "an offset for each " .. where
    or shape.kind == "line" and "a linear trend in " .. where
    or ("a pattern of the kind '%s' in %s"):format(shape.name, where), shape.kind
end

local ORDER = {"cycle", "variation", "other", "line", "levels", "level"}

---@param factors Tree[]
---@param space Space
---@return Term
local function describe_product(factors, space)
  local found, rest = {}, {}
  for _, factor in ipairs(factors) do
    table.insert(factor.name and found or rest, factor.name and shapes.of(factor, space) or factor)
  end
  local ordered = {}
  for _, kind in ipairs(ORDER) do
    for _, shape in ipairs(found) do ordered[#ordered + 1] = shape.kind == kind and shape or nil end
  end
  local lead, clauses = table.remove(ordered, 1), {}
  for _, shape in ipairs(ordered) do
    local where, j = named(shape.inputs, space), shape.inputs[1]
    if shape.kind == "variation" and #shape.inputs == 1 and j == lead.inputs[1] then
      shapes.fade(lead, shape)
    elseif shape.kind == "line" and lead.kind == "variation" and lead.length and is_slow(lead)
      and not lead.is_sloped and named(lead.inputs, space) == where then
      lead.is_sloped = true
    elseif shape.kind == "line" then
      clauses[#clauses + 1] = lead.kind == "line" and "times a linear trend in " .. where
        or "with a size that changes linearly in " .. where
    elseif shape.kind == "levels" then
      clauses[#clauses + 1] = "differing by " .. where
    elseif shape.kind ~= "level" then
      clauses[#clauses + 1] = "modulated by " .. leading(shape, space)
    end
  end
  for _, factor in ipairs(rest) do
    local link = (lead or clauses[1]) and "modulated by " or ""
    clauses[#clauses + 1] = link .. describe(factor, space).text
  end
  if not lead then return {kind = "other", text = table.concat(clauses, ", ")} end
  local text, kind = leading(lead, space)
  table.insert(clauses, 1, text)
  return {kind = kind, text = table.concat(clauses, ", "), inputs = lead.inputs,
          period = kind == "cycle" and lead.period or nil, length = lead.length}
end

---@param at number
---@param axis table one of a Space
---@return string
local function place(at, axis)
  if axis.is_date then return array.date_text(axis.extent > 100 and at // 1 or at) end
  local extents = math.min(math.max(1, math.abs(at) / axis.extent), 1e12)
  return figure(at, 3 + math.floor(math.log(extents, 10)))
end

--- Appends the stretches between two places along an input, each with the place where it ends.
---@param node Tree
---@param within {input: integer, from: number, to: number}
---@param space Space
---@param stretches Term[]
---@return Term[] stretches
local function divide(node, within, space, stretches)
  local at = node.kind == "changepoint" and tree.inputs(node, space)[1] == within.input
    and shapes.number_of(node.args.at)
  if at and at > within.from and at < within.to then
    divide(node[1], tree.copy(within, {to = at}), space, stretches)
    return divide(node[2], tree.copy(within, {from = at}), space, stretches)
  end
  local term = describe(node, space)
  stretches[#stretches + 1] = {kind = term.kind, at = within.to,
                               text = (term.kind == "change" and "(%s)" or "%s"):format(term.text)}
  return stretches
end

---@param node Tree
---@param space Space
---@return Term
local function describe_change(node, space)
  local inputs = tree.inputs(node, space)
  local parts = divide(node, {input = inputs[1], from = -math.huge, to = math.huge}, space, {})
  local where, axis = named(inputs, space), space[inputs[1]]
  local term = {kind = "change", inputs = inputs, at = parts[1].at}
  -- A logistic curve makes three quarters of its rise in four widths.
  local span = 4 * shapes.number_of(node.args.width)
  local at = place(term.at, axis) .. (span > axis.extent / 20
    and ", spread over about " .. distance(span, 2, inputs[1], space) or "")
  if #parts > 2 then
    local texts = {}
    for i, part in ipairs(parts) do
      texts[i] = part.text .. (i < #parts and " until about " .. place(part.at, axis) or "")
    end
    term.text = ("changes in %s: %s"):format(where, table.concat(texts, ", then "))
  elseif parts[1].kind == "level" and parts[2].kind == "level" then
    term.text = ("a step in %s at about %s"):format(where, at)
  else
    term.text = ("a change in %s at about %s, from %s to %s"):format(where, at, parts[1].text,
                                                                     parts[2].text)
  end
  return term
end

---@param node Tree
---@param space Space
---@return Term
function describe(node, space)
  if node == tree.NOTHING then return {kind = "level", text = "nothing"} end
  if node.kind == "changepoint" then return describe_change(node, space) end
  if node.name or node.kind == "product" then
    return describe_product(tree.parts(node, "product"), space)
  elseif node.kind == "warp" then
    return {kind = "other", text = "a pattern in a function of the inputs"}
  elseif node.kind == "stretch" then
    local inner = describe(node[1], space)
    return tree.copy(inner, {text = inner.text .. ", whose length varies with the inputs"})
  elseif node.kind == "scale" then
    local inner = describe(node[1], space)
    return tree.copy(inner, {text = inner.text .. ", times a function of the inputs"})
  end
  local texts = {}
  for i, part in ipairs(node) do texts[i] = describe(part, space).text end
  return {kind = "other", text = "(" .. table.concat(texts, ", plus ") .. ")"}
end

local SCALES = {log = "log", boxcox = "Box-Cox"}

---@param m model
---@param is_alone boolean
---@return Term
local function describe_noise(m, is_alone)
  local about = state.of(m)
  local likelihood = about.likelihood
  local scale = likelihood and likelihood.link or SCALES[about.transform]
  local variance = not (likelihood or about.noise_by or about.noise_kernel) and m:params().noise
  local text = likelihood and likelihood.scatter
    or variance and "noise with sd " .. figure(math.sqrt(variance), 2)
    or about.noise_by and ("noise whose size depends on `%s`"):format(about.noise_by)
    or about.noise_kernel and "noise whose size varies" or about.has_noise and "noise"
    or (select(2, models.count(m)) or about.has_noise_cov) and "the stated errors" or "no noise"
  return {kind = "noise", sd = variance and math.sqrt(variance) or nil,
          text = (is_alone and "nothing but " or "") .. text
            .. (scale and ("; sizes are on the %s scale"):format(scale) or "")}
end

---@param m model
---@return Description
return function(m)
  state.of(m)
  if #m == 0 then options.fail("m:describe: the model has no rows") end
  local space, x, terms = Rows.space_of(m), models.rows(m).x, {}
  x = x[array.public.linspace(1, #x, math.min(#x, MOST_MEASURED)):round()]
  for i, node in ipairs(tree.parts(tree.of(m:kernel()), "sum")) do
    terms[i] = describe(node, space)
    terms[i].sd = #x > 1
      and m:predict(x, {component = i, sd = false, best = true}).mean:sd() or 0
    terms[i].text = ("%s (sd %s)"):format(terms[i].text, figure(terms[i].sd, 2))
  end
  terms[#terms + 1] = describe_noise(m, #terms == 0)
  for _, term in ipairs(terms) do require("covary.results").new(term) end
  return setmetatable(terms, Description)
end
