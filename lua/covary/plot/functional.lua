-- Adapts a section to a model with observed slopes or integrals, or to a picture of a derivative.
local native = require "covary.native.functionals"
local array = require "covary.array"
local functional = require "covary.functional"
local kinds = require "covary.functional.kinds"
local options = require "covary.options"

local NAMES = {"derivative", "operator", "field", "axis", "space"}

--- A row as text that is equal for equal functionals.
---@param partials table[]
---@return string
local function signature(partials)
  local words = {}
  for i, p in ipairs(partials) do
    words[i] = ("%g %s %s %d"):format(p.weight, p[1], p[2], p.potential)
  end
  return table.concat(words, ",")
end

--- Stands for the model, but predicts what is drawn, and has only the rows that are of it.
---@param m model
---@param asked table
---@param kept array
---@param scales array
---@return table
local function stand_in(m, asked, kept, scales)
  local function with(settings)
    local all = {}
    for name, value in pairs(settings or {}) do all[name] = value end
    for name, value in pairs(asked) do all[name] = value end
    return all
  end
  return {
    kernel = function() return m:kernel() end,
    solver = function() return m:solver() end,
    loo = function() return {residual = (m:loo().residual * scales)[kept]} end,
    predict = function(_, x, settings) return m:predict(x, with(settings)) end,
    sample = function(_, x, count, settings) return m:sample(x, count, with(settings)) end,
  }
end

--- Moves each box's row to its centre, and gives what turns its y into an average.
---@param s Section
---@param rows table[]
---@return array scales
---@return array[] reach each column, with both corners of the boxes
local function centre_boxes(s, rows)
  local scales, reach = array.public.zeros(#s.rows.y) + 1, {}
  for j, column in ipairs(s.columns) do
    local ends = {}
    for i = 1, #column do
      local to = rows[i] and rows[i].to and j <= s.about.inputs and rows[i].to[j] or column[i]
      ends[2 * i - 1], ends[2 * i] = column[i], to
      if to > column[i] and not rows[i].average then scales[i] = scales[i] / (to - column[i]) end
      column[i] = (column[i] + to) / 2
    end
    reach[j] = array.public.array(ends)
  end
  return scales, reach
end

---@param s Section which changes
---@param kind string? of picture
return function(s, kind)
  local asked, rows = {}, native.rows(s.m)
  for _, name in ipairs(NAMES) do asked[name] = s.given[name] end
  if kind == "evidence" or kind == "kernel" or kind == "residuals" then
    if next(asked) then options.fail("m:plot: %s does not go with '%s'", next(asked), kind) end
    return
  end
  if not rows and not next(asked) then return end
  if next(asked) and (s.about.transform or s.about.likelihood) then
    options.fail("m:plot: %s needs a model with no likelihood or transform", next(asked))
  end
  local wanted = ""
  if next(asked) then
    local list, is_vector = kinds.read({where = "m:plot", about = s.about, count = 1}, asked)
    if is_vector then
      options.fail("m:plot draws one component: name its axis, or one derivative")
    end
    local row = {}
    for i, p in ipairs(list[1].partials) do
      row[i] = {p.first, p.second, weight = p.weights[1], potential = p.potential or 0}
    end
    wanted = signature(row)
    s.y_name = asked.field and asked.axis and not asked.derivative
      and "field along " .. s.names[s:find(asked.axis, "axis")]
      or functional.describe(s.about, row, s.y_name)
    s.about = setmetatable({has_noise = s.about.has_noise and list[1].noisy or false},
                           {__index = s.about})
  end
  for j = 1, #s.columns do s:is_whole(j) end
  local scales, reach = centre_boxes(s, rows or {})
  local whole, kept = setmetatable({columns = reach, rows = s.rows, m = s.m}, {__index = s}), {}
  local span, affordable = s.span, s.affordable
  function s.span(_, j) return span(whole, j) end
  function s.affordable() return affordable(whole) end
  for i = 1, #scales do
    if signature(rows and rows[i] or {}) == wanted then kept[#kept + 1] = i end
  end
  kept = array.public.array(kept)
  for j, column in ipairs(s.columns) do s.columns[j] = column[kept] end
  local errors = s.rows.errors and (s.rows.errors * scales)[kept]
  s.rows = {x = array.stack(s.columns), y = (s.rows.y * scales)[kept],
            errors = errors and errors:sum() > 0 and errors or nil}
  s.m = stand_in(s.m, asked, kept, scales)
end
