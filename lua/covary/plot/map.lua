-- Maps of a model's predictions over two inputs, with a panel for each result, year or level.
local native = require "covary.native.plot"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local Cells = require "covary.plot.cells"
local figure = require "covary.plot.figure"
local options = require "covary.options"
local places = require "covary.gis.places"
local points = require "covary.points"
local posterior = require "covary.plot.posterior"
local tables = require "covary.table"

local map = {}

local CROWD, MOST_SHOWN, MOST_MAPS = 3000, 4, 36
-- Logarithmic colours span at most so many powers of ten, or a few cells near 0 would use them up.
local MOST_POWERS = 4
local TITLES = {mean = "mean of %s", sd = "sd of %s (the function)",
                sd_obs = "sd_obs of %s (a new observation)", median = "median of %s",
                lower = "2.5%% quantile of %s", upper = "97.5%% quantile of %s",
                presence = "P(%s > 0)", amount = "%s where above 0"}
local INTERVALS = {lower = true, upper = true, lower_obs = true, upper_obs = true}

---@param s Section
---@return integer across
---@return integer up
---@return integer? output
local function choose_axes(s)
  local varied, output = posterior.inputs(s)
  local east, north = places.inputs(s.about)
  if east and not (s.given.x or s.chosen[east] or s.chosen[north] or output == east
                   or output == north) then
    return east, north, output
  end
  if #varied < 2 then options.fail("m:plot: a map needs two inputs") end
  if varied[1] == varied[2] then options.fail("m:plot: a map needs two different inputs") end
  return varied[1], varied[2], output
end

--- The values of a column that get a panel each.
---@param s Section
---@param j integer
---@return number[]
local function panel_values(s, j)
  if s.listed then return s.listed end
  local values, levels = {}, s.about.variables[j].levels
  for k, name in ipairs(levels or points.levels(s.columns[j])) do
    values[k] = levels and k or tonumber(name)
  end
  return values
end

--- A mask of the rows that belong on a map: those of its own year or level.
---@param s Section
---@param fixed table<integer, any> the columns that have one value on it
---@return array
local function own_rows(s, fixed)
  local own = s.rows.y:eq(s.rows.y) | s.rows.y:gaps()
  for j in pairs(fixed) do
    local same = s.columns[j]:eq(s.held[j])
    if j == s.by or s:is_whole(j) or j <= s.about.inputs and same:sum() > 1
      and #points.levels(s.columns[j]) <= MOST_MAPS then
      own = own & same
    end
  end
  return own
end

---@param cells Cells
---@param fixed table<integer, any>
---@param most integer
---@return Layer[]
local function marks(cells, fixed, most)
  local s = cells.s
  if s.given.points == false or #s.rows.y == 0 then return {} end
  local own, x, y = own_rows(s, fixed), cells:data()
  local count = own:sum()
  if count == 0 or count > most and not s.given.points then return {} end
  x, y = x[own], y[own]
  if not (s.about.likelihood and s.about.likelihood.binary) then
    return {{kind = "points", x = x, y = y, colour = "marker", label = "data"}}
  end
  local ones = s.rows.y[own]:eq(1)
  return {{kind = "points", x = x[~ones], y = y[~ones], colour = "marker", label = "other rows",
           crowd = #ones},
          {kind = "points", x = x[ones], y = y[ones], colour = 2, label = "rows of the class",
           crowd = #ones}}
end

---@param cells Cells
---@param values array
---@param outline Layer?
---@param layers Layer[] to go on top
---@return Panel
local function panel_of(cells, values, outline, layers)
  table.insert(layers, 1, cells:image(values))
  if outline then table.insert(layers, 2, outline) end
  local function copy(a) return require("covary.model.outputs").copy(a) end
  return {x = copy(cells.x), y = copy(cells.y), z = {}, to_scale = cells.to_scale,
          stretch = cells.stretch, layers = layers}
end

--- A prediction, by the names that `show` takes. A class's probability goes by the class.
---@param s Section
---@param at array|datatable
---@param show string[]
---@param grid datatable? whose own columns may be shown too
---@return table<string, array>
local function results(s, at, show, grid)
  local asked = {sd = false, level = false, component = s.given.component,
                 exceeds = s.given.exceeds}
  for _, name in ipairs(show) do
    asked.sd = asked.sd or name ~= "mean" or asked.exceeds ~= nil
    asked.level = asked.level or INTERVALS[name] and 0.95 or false
  end
  local found, p = {}, s.m:predict(at, asked)
  for name, values in pairs(grid or {}) do
    found[name] = array.is(values) and values or nil
  end
  for name, values in pairs(rawget(p, "probability") or {}) do found["p_" .. name] = values end
  for name, values in pairs(p) do
    if array.is(values) and not select(2, values:shape()) then found[name] = values end
  end
  return found
end

---@param s Section
---@param name string
---@param y_name string
---@return string
local function title_of(s, name, y_name)
  if name == "exceeds" then
    return ("P(expected %s > %s)"):format(y_name, axis.number(s.given.exceeds, 7))
  end
  if name:find("^p_") then return ("P(%s)"):format(name:sub(3)) end
  if s.given.component then y_name = "component " .. s.given.component end
  if TITLES[name] then return TITLES[name]:format(y_name) end
  return name:find("^latent_") and name .. " of " .. y_name or name
end

---@param s Section
---@param name string
---@param found table<string, array>
local function refuse_result(s, name, found)
  if name == "exceeds" then
    options.fail("m:plot: exceeds needs a threshold, as in exceeds = 10")
  end
  if name == "sd_obs" and s.about.optional then
    options.fail("m:plot: sd_obs needs the column '%s'", s.about.optional)
  end
  if not (INTERVALS[name] or s.given.component) then found.lower, found.upper = true, true end
  options.fail("m:plot: this model's predictions have no %s; %s", name,
               options.suggest(name, options.keys(found)))
end

---@param s Section
---@param cells Cells
---@param show string[]
---@param fixed table<integer, any>
---@param outline Layer?
---@return Panel[]
local function panels_at(s, cells, show, fixed, outline)
  local own, at = cells:at(fixed)
  local found = results(s, at, show, tables.is(own.grid) and own.grid or nil)
  local panels, output = {}, s.about.output
  for i, name in ipairs(show) do
    if not found[name] then refuse_result(s, name, found) end
    panels[i] = panel_of(own, found[name], outline,
                         marks(own, fixed, name:find "sd" and CROWD or CROWD // 3))
    panels[i].title = title_of(s, name, output and s.about.variables[output].levels[s.held[output]]
                                        or s.y_name)
  end
  return panels
end

--- Turns an image's values into logarithms. Those below `least`, such as 0, take its colour.
---@param image Layer
---@param name string
---@param least number
local function take_logs(image, name, least)
  if (native.range(image.values) or 0) < 0 or least == math.huge then
    options.fail("m:plot: log needs positive values, but %s is %s", name,
                 least == math.huge and "nowhere above 0" or "below 0 in places")
  end
  image.values = image.values:clamp(least):log10()
end

--- Gives some panels one colour scale.
---@param given table
---@param panels Panel[]
---@param name string what they show
local function share_colours(given, panels, name)
  local is_log, low, high = given.log and not name:find("^latent"), math.huge, -math.huge
  for _, panel in ipairs(panels) do
    local values = panel.layers[1].values
    local least, most = native.range(is_log and values:log10() or values)
    low, high = math.min(low, least or low), math.max(high, most or high)
  end
  if given.limits then
    local limits = array.convert(given.limits, "m:plot: limits")
    if is_log then limits = limits:log10() end
    if not (#limits == 2 and limits[1] < limits[2] and limits[2] - limits[1] < math.huge) then
      options.fail("m:plot: limits are a low and a high value%s", is_log and ", both above 0" or "")
    end
    low, high = limits[1], limits[2]
  elseif name == "exceeds" and not is_log then
    low, high = 0, 1
  elseif is_log then
    low = math.max(low, high - MOST_POWERS)
  end
  for _, panel in ipairs(is_log and panels or {}) do take_logs(panel.layers[1], name, 10 ^ low) end
  low, high = axis.open(low <= high and low or nil, high)
  for _, panel in ipairs(panels) do panel.z = {from = low, to = high, is_log = is_log or nil} end
end

---@param s Section
---@param is_one_of_many boolean
---@return string[]
local function choose_results(s, is_one_of_many)
  local given = s.given
  local show = given.show or given.exceeds and "exceeds"
    or s.is_count and not given.component and {"median", "latent_sd"} or {"mean", "sd"}
  if type(show) == "string" then return {show} end
  if #show < 1 or #show > MOST_SHOWN then
    options.fail("m:plot: show lists from 1 to %d results", MOST_SHOWN)
  end
  for _, name in ipairs(show) do options.expect("m:plot: an entry of show", name, "string") end
  if given.show or not is_one_of_many then return show end
  return {s.about.output and not s.by and "mean" or show[1]}
end

--- A map of one component, as one of the panels of m:plot "components".
---@param s Section
---@param component integer
---@param across integer
---@param up integer
---@param used table<integer, boolean> its inputs
---@param is_centred boolean
---@return Panel
function map.component(s, component, across, up, used, is_centred)
  local fixed = {}
  for j in ipairs(s.columns) do
    -- The component is the same whatever the others are, so the cells need not have them.
    fixed[j] = (s.chosen[j] or not used[j] or s:is_whole(j)) and j ~= across and j ~= up or nil
  end
  local cells, at = Cells.new(s, across, up):at(fixed)
  local values = s.m:predict(at, {component = component, sd = false}).mean
  return panel_of(cells, is_centred and values - values:mean() or values, cells:outline(), {})
end

--- Sets the maps of each year or level side by side, under one heading and with one colour bar.
---@param drawn Figure which changes
---@param shape number of a map
local function as_atlas(drawn, shape)
  drawn.columns = math.min(#drawn, 6, math.ceil(math.sqrt(#drawn * math.max(0.25, shape)) - 0.25))
  drawn.columns = math.ceil(#drawn / math.ceil(#drawn / math.max(1, drawn.columns)))
  drawn.shares_colours = true
end

---@param s Section
---@return Figure
function map.draw(s)
  local across, up, output = choose_axes(s)
  local by = s.by or s.about.output and not s.chosen[output] and output or nil
  if by == across or by == up then options.fail("m:plot: by cannot be an axis of the map") end
  local show, fixed = choose_results(s, by ~= nil), {}
  for j in ipairs(s.columns) do
    local is_fixed = s.chosen[j] or j == by or j == s.about.output
      or j == output and not s.given.grid
    fixed[j] = is_fixed and j ~= across and j ~= up or nil
  end
  local cells, values = Cells.new(s, across, up), by and panel_values(s, by) or {false}
  local drawn, groups, outline = {}, {}, cells:outline()
  for k = 1, math.min(#values, (s.by and MOST_MAPS or figure.MOST_PANELS) // #show) do
    if by then s.held[by] = values[k] end
    for i, panel in ipairs(panels_at(s, cells, show, fixed, outline)) do
      if s.by then
        drawn.title = #show == 1 and by ~= s.about.output and panel.title or nil
        panel.title = drawn.title and s:describe{by} or s:describe{by} .. ": " .. panel.title
      end
      -- Outputs may differ in their units, so each has its own colours.
      local key = by == s.about.output and #drawn + 1 or i
      groups[key] = groups[key] or {name = show[i]}
      drawn[#drawn + 1] = panel
      table.insert(groups[key], panel)
    end
  end
  for _, group in ipairs(groups) do share_colours(s.given, group, group.name) end
  local varied = {[across] = true, [up] = true, [by or up] = true}
  for j in ipairs(cells.grid and s.columns or {}) do
    varied[j] = varied[j] or not s.chosen[j] or j == s.about.output
  end
  drawn.note = posterior.held_note(s, varied)
  if not by then
    drawn.columns = cells.shape > 1 / 4 and cells.shape < 0.51 and 1 or #show == 4 and 2 or #show
    return drawn
  end
  if drawn.title then as_atlas(drawn, cells.to_scale and cells.shape or 1) end
  drawn.columns = drawn.columns or #show > 1 and #show or nil
  return figure.arrange(drawn, #values * #show, s.by and "at" or "output")
end

return map
