-- The cells of a map: a box round the data or the user's own, less those that stay blank.
local gis = require "covary.native.gis"
local maps = require "covary.native.map"
local native = require "covary.native.plot"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local by_output = require "covary.model.by_output"
local globe = require "covary.kernel.globe"
local options = require "covary.options"
local places = require "covary.gis.places"
local points = require "covary.points"
local system = require "covary.gis.system"
local tables = require "covary.table"

local zeros, linspace = array.public.zeros, array.public.linspace

local SIDE, MOST_CELLS, MOST_RESAMPLED = 160, 4e6, 1000
--- A box is painted this many of the rows' mean spacings from the nearest, and at least this share
--- of its sides. So a sparse design leaves no holes, and a survey does not spill over its coast.
local SPACINGS, LEAST_REACH = 1.5, 0.04
--- Degrees of latitude, within which one scale for longitude serves.
local MOST_REGIONAL = 60

---@class Cells
---@field s Section
---@field across integer
---@field up integer
---@field x Axis
---@field y Axis
---@field columns integer
---@field rows integer
---@field east array each point's coordinates
---@field north array
---@field places array each point's cell, from the bottom left
---@field grid datatable|array|nil the user's points
---@field repeats boolean? they come more than once, as for several years
---@field to_scale boolean
---@field stretch number? how much longer a unit is drawn in y than in x
local Cells = {}
Cells.__index = Cells

function Cells:settle_scale()
  local x, y, about = self.x, self.y, self.s.about
  if globe.inputs(about) == self.across and y.to - y.from < MOST_REGIONAL then
    self.stretch = 1 / math.max(0.1, math.cos(math.rad(y.from + y.to) / 2))
  end
  self.shape = (y.to - y.from) / (x.to - x.from) * (self.stretch or 1)
  local tallest = self:crs() and 6 or 2
  self.to_scale = self.shape > 1 / (2 + tallest) and self.shape < tallest and x.is_date == y.is_date
end

--- The system of the axes, if they are the model's coordinates.
---@return string?
function Cells:crs()
  local east, north = places.inputs(self.s.about)
  return east == self.across and north == self.up and system.of(self.s.about) or nil
end

function Cells:fill_box()
  local s = self.s
  local side = math.floor(math.max(40, math.min(SIDE, math.sqrt(select(2, s:affordable())))))
  self.x, self.y = s:axis(self.across, 1), s:axis(self.up, 2)
  self:settle_scale()
  -- Cells are nearly square where the map is drawn to scale.
  self.rows = self.to_scale and math.floor(side * math.sqrt(self.shape)) or side
  self.columns = side * side // self.rows
  local grid = array.public.grid(linspace(self.y.from, self.y.to, self.rows),
                                 linspace(self.x.from, self.x.to, self.columns))
  self.east, self.north = grid:column(2), grid:column(1)
  self.places = linspace(1, #grid, #grid):round()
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
  local least = spread and gaps[gaps:gt(1e-6 * (to - from))]:min()
  local steps = spread and math.floor((gaps / least):round():sum())
  local positions = spread and (column - from) * (steps / (to - from))
  if not spread or (positions - positions:round()):abs():max() > 0.05 then
    options.fail("m:plot: the grid's values of %s are not evenly spaced", s.names[j])
  end
  return {label = s.names[j], is_date = s.about.variables[j].is_date, from = from, to = to},
    positions:round(), steps + 1
end

--- A column of the user's points, or nil if they lack it.
---@param j integer
---@return array?
function Cells:column(j)
  if array.is(self.grid) then return self.grid:column(j) end
  local variable = self.s.about.variables[j]
  if j ~= self.across and j ~= self.up and not tables.has(self.grid, variable.name) then
    return nil
  end
  return points.matching(self.grid, {variable}):column(1)
end

--- How many of a raster's cells lie along a coordinate, with any that are empty.
---@param column array
---@return number
local function cells_along(column)
  local span, gaps = column:max() - column:min(), column:sort():diff()
  return span > 0 and span / gaps[gaps:gt(1e-6 * span)]:min() + 1 or 1
end

--- A raster of another system is no lattice in the model's, so it is sampled over a box.
---@param path string
---@param located Places
function Cells:resample(path, located)
  local at = places.reprojected(located, self:crs())
  local side = math.ceil(math.min(MOST_RESAMPLED,
                                  math.max(SIDE, cells_along(located.x), cells_along(located.y))))
  local box = array.public.grid(linspace(at.x:min(), at.x:max(), side),
                                linspace(at.y:min(), at.y:max(), side))
  at = {x = box:column(1), y = box:column(2), crs = at.crs}
  local variables = self.s.about.variables
  local t = places.with_rasters(tables.new({variables[self.across].name, variables[self.up].name},
                                           {at.x, at.y}), at, path)
  return t[array.complete_rows{t[3]}]
end

--- The user's cells as a table with the model's names, or else as a matrix.
---@return datatable|array
function Cells:read_grid()
  local s, given = self.s, self.s.given.grid
  local grid = type(given) == "string" and tables.public.read(given) or given
  local t = s.about.variables[1].name and points.as_table(grid)
  if not t then
    grid = system.points(s.model, grid)
    if s.about.output then grid = by_output.points(s.about, grid, s.held[s.about.output]) end
    return points.matching(grid, s.about.variables, s.about.optional)
  end
  local located, crs = places.located(t), self:crs()
  if type(given) == "string" and gis.kind(given) == "raster" and located and located.crs and crs
    and crs:gsub(" km$", "") ~= located.crs then
    return self:resample(given, located)
  end
  return system.points(s.model, t)
end

function Cells:take_grid()
  local s = self.s
  for _, name in ipairs{"from", "to"} do
    if s.given[name] then options.fail("m:plot: %s does not go with grid", name) end
  end
  self.grid = self:read_grid()
  if s.given.rasters then
    local t = system.with_rasters(s.model, self.grid, s.given.rasters)
    local taken = {}
    for name, column in pairs(t) do
      if column ~= (tables.has(self.grid, name) and self.grid[name]) then
        taken[#taken + 1] = column
      end
    end
    self.grid = taken[1] and t[array.complete_rows(taken)] or t
  end
  if #self.grid < 2 then options.fail("m:plot: the grid needs at least two points") end
  self.east, self.north = self:column(self.across), self:column(self.up)
  if globe.inputs(s.about) == self.across then self.east = globe.unwrap(self.east) end
  local column, row
  self.x, column, self.columns = lattice(s, self.across, self.east)
  self.y, row, self.rows = lattice(s, self.up, self.north)
  if self.columns * self.rows > MOST_CELLS then
    options.fail("m:plot: a map holds %d cells, but the grid spans %d x %d", MOST_CELLS,
                 self.columns, self.rows)
  end
  self.places = row * self.columns + column + 1
  self.repeats = self.places:sort():diff():min() == 0
  self:settle_scale()
end

--- A copy with only some of the points.
---@param kept array a mask
---@return Cells
function Cells:select(kept)
  return setmetatable({east = self.east[kept], north = self.north[kept], places = self.places[kept],
                       grid = self.grid and self.grid[kept]}, {__index = self})
end

--- Where the rows of data lie along the axes.
---@return array, array
function Cells:data()
  local x = self.s.columns[self.across]
  if globe.inputs(self.s.about) == self.across then
    local west = (self.x.from + self.x.to) / 2 - 180
    x = (x - west) % 360 + west
  end
  return x, self.s.columns[self.up]
end

--- Whether each point is within reach of a row of data; nil if all are to be painted. By default
--- they are where the user chose the region.
---@return array?
function Cells:near_data()
  local given, x, y = self.s.given, self:data()
  if given.reach == false or #x == 0 then return nil end
  if not given.reach and (given.grid or given.mask or given.from or given.to) then return nil end
  if given.reach and given.reach <= 0 then options.fail("m:plot: reach must be positive") end
  local function in_cells(a, values, count)
    return (axis.place(a, values) * (count - 1) + 0.5) / count
  end
  local counts, firsts = native.density(in_cells(self.x, x, self.columns),
                                        in_cells(self.y, y, self.rows), self.columns, self.rows)
  local share = math.max(LEAST_REACH, SPACINGS / math.sqrt(firsts:sum()))
  local width, height = self.x.to - self.x.from, self.y.to - self.y.from
  local aspect = self.to_scale and math.sqrt(self.shape) or 1
  local across = given.reach and given.reach * (self.stretch or 1) / width or share * aspect
  local up = given.reach and given.reach / height or share / aspect
  return maps.near(counts, across * (self.columns - 1), up * (self.rows - 1))[self.places]:eq(1)
end

---@param s Section
---@param across integer
---@param up integer
---@return Cells
function Cells.new(s, across, up)
  local self = setmetatable({s = s, across = across, up = up}, Cells)
  if s.given.rasters and not s.given.grid then
    options.fail("m:plot: rasters adds columns to a grid, so give one, as in grid = \"depth.tif\"")
  end
  if s.given.grid then self:take_grid() else self:fill_box() end
  local near = self:near_data()
  if near and near:sum() == 0 then options.fail("m:plot: no cell is within reach of the data") end
  self = near and self:select(near) or self
  if not s.given.mask then return self end
  return self:select(places.inside(s.given.mask, {x = self.east, y = self.north, crs = self:crs()}))
end

--- The cells of one panel, and the points to predict at. Chosen columns get their held values.
---@param chosen table<integer, any>
---@return Cells
---@return array|datatable
function Cells:at(chosen)
  local s = self.s
  if not self.grid then return self, s:points{[self.across] = self.east, [self.up] = self.north} end
  for j in pairs(self.repeats and chosen or {}) do
    local own = self:column(j)
    self = own and self:select(own:eq(s.held[j])) or self
    if #self.places == 0 then options.fail("m:plot: the grid has no cell at %s", s:describe{j}) end
  end
  if self.repeats and #self.places > 1 and self.places:sort():diff():min() == 0 then
    options.fail("m:plot: the grid has a place twice; give by or at for the column that differs")
  end
  local is_matrix = array.is(self.grid)
  local at = is_matrix and {} or tables.without(self.grid, {})
  for j, variable in ipairs(s.about.variables) do
    local column = chosen[j] and j ~= self.across and j ~= self.up
      and zeros(#self.places) + s.held[j]
    if is_matrix then
      at[j] = column or self.grid:column(j)
    elseif column then
      at[variable.name] = variable.is_date and column:dates() or points.coded(column)
    end
  end
  return self, is_matrix and points.coded(array.stack(at)) or at
end

---@param values array one for each point
---@return Layer
function Cells:image(values)
  local all, matrix = zeros(self.rows * self.columns) + 0 / 0, zeros(self.rows, self.columns)
  all:assign(self.places, values)
  for row = 1, self.rows do
    matrix[row] = all:slice((row - 1) * self.columns + 1, row * self.columns)
  end
  return {kind = "image", values = matrix}
end

--- The lines of the option `outline`.
---@return Layer?
function Cells:outline()
  local given = self.s.given.outline
  if not given then return nil end
  local at
  if type(given) == "string" then
    local file <close> = places.open(given)
    local x, y = gis.outline(file.handle, self:crs())
    at = {x = x, y = y, crs = file.crs}
    local own = {x = self.east, y = self.north, crs = self:crs()}
    system.expect_near(own, at, given .. " lies")
  else
    at = places.reprojected(places.of(tables.public.table(given)), self:crs())
  end
  if globe.inputs(self.s.about) == self.across and #at.x > 1 then
    local west = (self.x.from + self.x.to) / 2 - 180
    at.x = (at.x - west) % 360 + west
    at.x:assign(at.x:diff():abs():gt(180):where(), 0 / 0) -- where a line leaves the map's far side
  end
  return {kind = "line", x = at.x, y = at.y, thin = true}
end

return Cells
