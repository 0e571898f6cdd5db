-- Maps of a model's predictions over two inputs.
local array = require "covary.array"
local by_output = require "covary.model.by_output"
local figure = require "covary.plot.figure"
local globe = require "covary.kernel.globe"
local options = require "covary.options"
local points = require "covary.points"
local posterior = require "covary.plot.posterior"

local zeros, linspace = array.public.zeros, array.public.linspace

local CROWD, SIDE, MOST_CELLS = 3000, 160, 4e6
local TITLES = {mean = "mean of %s", sd = "sd of %s (the function)",
                sd_obs = "sd_obs of %s (a new observation)", median = "median of %s",
                latent_sd = "latent_sd of %s", presence = "P(%s > 0)", amount = "%s where above 0"}

--- A map's cells. Without `places`, the points fill them all, bottom row first.
---@class Cells
---@field at array|datatable the points to predict at
---@field x Axis
---@field y Axis
---@field columns integer
---@field rows integer
---@field places array? each point's cell

---@param x Axis
---@param y Axis
---@return boolean
local function is_to_scale(x, y)
  local shape = (y.to - y.from) / (x.to - x.from)
  return shape > 1 / 4 and shape < 2 and x.is_date == y.is_date
end

---@param s Section
---@param across integer
---@param up integer
---@return Cells
local function whole_box(s, across, up)
  local side = math.floor(math.max(40, math.min(SIDE, math.sqrt(select(2, s:affordable())))))
  local x, y = s:axis(across, 1), s:axis(up, 2)
  -- Cells are nearly square where the map is drawn to scale.
  local shape = (y.to - y.from) / (x.to - x.from)
  local rows = is_to_scale(x, y) and math.floor(side * math.sqrt(shape)) or side
  local columns = side * side // rows
  local grid = array.public.grid(linspace(y.from, y.to, rows), linspace(x.from, x.to, columns))
  return {at = s:points{[up] = grid:column(1), [across] = grid:column(2)}, x = x, y = y,
          columns = columns, rows = rows}
end

--- The lattice that a column's values lie on.
---@param s Section
---@param j integer
---@param column array
---@return Axis
---@return array places from 0
---@return integer count
local function lattice(s, j, column)
  local from, to = column:min(), column:max()
  local gaps = column:sort():diff()
  local spread = column:gaps():sum() == 0 and to > from
  local steps = spread and math.floor((to - from) / gaps[gaps:gt(1e-6 * (to - from))]:min() + 0.5)
  local places = spread and (column - from) * (steps / (to - from))
  if not spread or (places - places:round()):abs():max() > 0.05 then
    options.fail("m:plot: the grid's values of %s are not evenly spaced", s.names[j])
  end
  return {label = s.names[j], is_date = s.about.variables[j].is_date, from = from, to = to},
    places:round(), steps + 1
end

--- The user's own cells, which may fill any shape and bring the columns of the mean's terms.
---@param s Section
---@param across integer
---@param up integer
---@return Cells
local function given_grid(s, across, up)
  local grid = s.about.output and by_output.points(s.about, s.given.grid, s.held[s.about.output])
    or s.given.grid
  for _, name in ipairs{"from", "to", "at"} do
    if s.given[name] then options.fail("m:plot: %s does not go with grid", name) end
  end
  local at = points.matching(grid, s.about.variables, s.about.optional)
  if #at < 2 then options.fail("m:plot: the grid needs at least two points") end
  local east = globe.inputs(s.about) == across and globe.unwrap(at:column(across))
  local x, column, columns = lattice(s, across, east or at:column(across))
  local y, row, rows = lattice(s, up, at:column(up))
  if columns * rows > MOST_CELLS then
    options.fail("m:plot: a map holds %d cells, but the grid spans %d x %d", MOST_CELLS, columns,
                 rows)
  end
  local places = row * columns + column + 1
  if places:sort():diff():min() == 0 then options.fail("m:plot: the grid has a place twice") end
  return {at = grid, x = x, y = y, columns = columns, rows = rows, places = places}
end

---@param cells Cells
---@param values array
---@return Layer
local function image(cells, values)
  if cells.places then
    local all = zeros(cells.rows * cells.columns) + 0 / 0
    all:assign(cells.places, values)
    values = all
  end
  local matrix = zeros(cells.rows, cells.columns)
  for row = 1, cells.rows do
    matrix[row] = values:slice((row - 1) * cells.columns + 1, row * cells.columns)
  end
  return {kind = "image", values = matrix}
end

---@param s Section
---@return integer across
---@return integer up
---@return integer? output
local function choose_axes(s)
  local varied, output = posterior.inputs(s)
  local lon, lat = globe.inputs(s.about)
  if lon and not (s.given.x or s.chosen[lon] or s.chosen[lat]) then return lon, lat, output end
  if #varied < 2 then options.fail("m:plot: a map needs two inputs") end
  if varied[1] == varied[2] then options.fail("m:plot: a map needs two different inputs") end
  return varied[1], varied[2], output
end

---@param show string|string[]
---@return string[]
local function choose_panels(show)
  show = type(show) == "string" and {show} or show
  if #show < 1 or #show > 3 then
    options.fail("m:plot: show lists up to 3 of %s", table.concat(options.keys(TITLES), ", "))
  end
  for _, name in ipairs(show) do options.expect("m:plot: show", name, options.keys(TITLES)) end
  return show
end

---@param s Section
---@param show string[]
---@return Figure
local function map(s, show)
  local across, up, output = choose_axes(s)
  local y_name = s.about.output and s.about.variables[output].levels[s.held[output]] or s.y_name
  local cells = (s.given.grid and given_grid or whole_box)(s, across, up)
  local x, y = cells.x, cells.y
  local p = s.m:predict(cells.at, {sd = #show > 1 or show[1] ~= "mean", level = false})
  local shape = (y.to - y.from) / (x.to - x.from)
  local drawn = {columns = shape > 1 / 4 and shape < 0.51 and 1 or #show,
                 note = not cells.places and posterior.held_note(s, {[across] = true, [up] = true})
                   or nil}
  local places = {kind = "points", x = s.columns[across], y = s.columns[up], colour = "marker",
                  label = "data"}
  if globe.inputs(s.about) == across then places.x = (places.x - x.from) % 360 + x.from end
  if output then
    local own = s.columns[output]:eq(s.held[output])
    places.x, places.y = places.x[own], places.y[own]
  end
  local marks = {places}
  if s.about.likelihood and s.about.likelihood.binary then
    local ones = (output and s.rows.y[s.columns[output]:eq(s.held[output])] or s.rows.y):eq(1)
    marks = {{kind = "points", x = places.x[~ones], y = places.y[~ones], colour = "marker",
              label = "other rows", crowd = #ones},
             {kind = "points", x = places.x[ones], y = places.y[ones], colour = 2,
              label = "rows of the class", crowd = #ones}}
  end
  for i, name in ipairs(show) do
    if not p[name] then
      options.fail(name == "sd_obs" and "m:plot: %s needs the column '%s'"
                   or "m:plot: this model's predictions have no %s", name, s.about.optional)
    end
    local shows_places = #places.x > 0 and #places.x <= (name:find "sd" and CROWD or CROWD / 3)
    drawn[i] = {title = TITLES[name]:format(y_name), z = {},
                x = setmetatable({}, {__index = x}), y = setmetatable({}, {__index = y}),
                to_scale = is_to_scale(x, y),
                layers = {image(cells, p[name]), table.unpack(shows_places and marks or {})}}
  end
  return drawn
end

--- Unless one output is chosen, each gets its panels, by default the mean alone.
---@param s Section
---@return Figure
return function(s)
  local output = s.about.output
  local usual = s.is_count and {"median", "latent_sd"} or {"mean", "sd"}
  if not output or s.chosen[output] then return map(s, choose_panels(s.given.show or usual)) end
  local show, drawn = choose_panels(s.given.show or "mean"), {}
  local count = #s.about.variables[output].levels
  for code = 1, math.min(count, figure.MOST_PANELS // #show) do
    s.held[output] = code
    table.move(map(s, show), 1, #show, #drawn + 1, drawn)
  end
  local across, up = choose_axes(s)
  drawn.columns = #show > 1 and #show or math.min(count, count == 4 and 2 or 3)
  drawn.note = not s.given.grid
    and posterior.held_note(s, {[across] = true, [up] = true, [output] = true}) or nil
  return figure.arrange(drawn, count * #show, "output")
end
