-- Predictions on a regular grid: from the options to its axes and values. They are given, and
-- spoken of, as the command line has them.
local gis = require "covary.native.gis"
local models = require "covary.native.model"
local raster = require "covary.native.raster"
local array = require "covary.array"
local errors = require "covary.errors"
local globe = require "covary.kernel.globe"
local new_sources = require "covary.gis.sources"
local options = require "covary.options"
local places = require "covary.gis.places"
local points = require "covary.points"
local state = require "covary.model.state"
local system = require "covary.gis.system"

local grid = {}

local MOST_AXES, MOST_CELLS = 3, 1e10

local EAST = {"x", "east", "easting", "eastings", "lon", "long", "lng", "longitude"}
local NORTH = {"y", "north", "northing", "northings", "lat", "latitude"}

---@param format string
local function refuse(format, ...) errors.raise("usage", format, ...) end

---@param path string?
---@return boolean
function grid.is_raster(path)
  local ending = (path or ""):lower():match("%.(%a+)$")
  return ending == "asc" or ending == "tif" or ending == "tiff"
end

---@param text string
---@param separator string
---@return string[]
local function split(text, separator)
  local parts = {}
  for part in (text .. separator):gmatch("(.-)" .. separator) do parts[#parts + 1] = part end
  return parts
end

---@param flag string
---@param word string
---@param is_date boolean?
---@return number
local function read_number(flag, word, is_date)
  local number = is_date and array.days(word) or not is_date and tonumber(word)
  if number and math.abs(number) < math.huge then return number + 0.0 end
  refuse("%s: '%s' is not %s", flag, word, is_date and "a date" or "a number")
end

---@param about State
---@return string[]
local function column_names(about)
  local names = {}
  for j, variable in ipairs(about.variables) do
    names[j] = variable.name or #about.variables == 1 and "x" or "x" .. j
  end
  return names
end

--- The values of --at, by column.
---@param about State
---@param entries string[]
---@return table<integer, number>
function grid.read_held(about, entries)
  local names, place, held = column_names(about), {}, {}
  for j, name in ipairs(names) do place[name] = j end
  for _, entry in ipairs(entries) do
    local name, word = entry:match("^(.-)=(.*)$")
    if not name then refuse("--at takes COL=VALUE, not '%s'", entry) end
    local j = place[name]
      or refuse("--at: the model has no column '%s'; %s", name, options.suggest(name, names))
    if held[j] then refuse("--at gives '%s' twice", name) end
    local variable = about.variables[j]
    held[j] = variable.levels and points.codes({word}, variable)[1]
      or read_number("--at " .. name, word, variable.is_date)
  end
  return held
end

---@param about State
---@param is_known table<integer, any>
local function expect_covariates(about, is_known)
  local names = column_names(about)
  for j, variable in ipairs(about.variables) do
    if (j > about.inputs or variable.levels) and not is_known[j] and names[j] ~= about.optional then
      refuse("the model needs '%s' in each cell: give a file of points, --raster %s=FILE or --at "
             .. "%s=VALUE", names[j], names[j], names[j])
    end
  end
end

--- The axis with one of these words in its name, if there is just one.
---@param axes table[]
---@param words string[]
---@return integer?
local function find_axis(axes, words)
  local found
  for a, axis in ipairs(axes) do
    local name = axis.name:gsub("(%l)(%u)", "%1 %2"):lower()
    for _, word in ipairs(words) do
      if name:find("%f[%w]" .. word .. "%f[%W]") then
        if found and found ~= a then return nil end
        found = a
      end
    end
  end
  return found
end

--- The inputs that are not held, with longitude and latitude first, and east before north.
---@param about State
---@param held table<integer, number>
---@return table[]
local function choose_axes(about, held)
  local names, order, axes = column_names(about), {globe.inputs(about)}, {}
  local lon, lat = order[1], order[2]
  for j = 1, about.inputs do order[#order + 1] = j ~= lon and j ~= lat and j or nil end
  for _, j in ipairs(order) do
    axes[#axes + 1] = not held[j] and {column = j, name = names[j], is_lon = j == lon,
      is_lat = j == lat, is_date = about.variables[j].is_date} or nil
  end
  if #axes == 0 or #axes > MOST_AXES then
    refuse("a grid has from 1 to %d axes, not %d; --at holds inputs still", MOST_AXES, #axes)
  end
  local east, north = find_axis(axes, EAST), find_axis(axes, NORTH)
  if not lon and east and north and north < east then
    axes[east], axes[north] = axes[north], axes[east]
  end
  return axes
end

--- The coordinates, as the axes of a map. A model that has none gets its columns from rasters.
---@param about State
---@param is_known table<integer, any>
---@param may_lack boolean
---@return table[]
local function map_axes(about, is_known, may_lack)
  local names, east, north, why = column_names(about), places.inputs(about)
  if is_known[east] or is_known[north] then east, north = nil, nil end
  for j = 1, about.inputs do
    if not (is_known[j] or j == east or j == north) then
      refuse("a map needs '%s' in each cell: give --raster %s=FILE or --at %s=VALUE%s", names[j],
             names[j], names[j], why and "; " .. why or "")
    end
  end
  if not (east or may_lack) then refuse("a map needs two inputs that are coordinates") end
  return {{column = east, name = names[east] or "x"}, {column = north, name = names[north] or "y"}}
end

--- The system of a map's cells, which may be other than the model's.
---@param m model
---@param axes table[]
---@param given table
---@param like File?
---@return string?
local function choose_system(m, axes, given, like)
  local own = system.of(state.of(m))
  if own and like and like.crs and given.crs and given.crs ~= own and given.crs ~= like.crs then
    refuse("the model and %s each have a coordinate system, so leave --crs out", like.path)
  end
  local at = axes[1].column and system.places(m, given.crs)
  if at and given.crs and not own then system.check(given.crs, at.y) end
  local crs = like and like.crs or given.crs or own
  local in_degrees = crs and gis.in_degrees(crs)
  axes[1].is_lon, axes[2].is_lat = in_degrees, in_degrees
  if not at then return crs end
  if at.crs and crs ~= at.crs then
    axes[1].name, axes[2].name = in_degrees and "lon" or "x", in_degrees and "lat" or "y"
  end
  at = places.reprojected(at, crs)
  axes[1].data, axes[2].data = at.x, at.y
  return crs
end

--- Gives each axis the `least` and the `most` of the data, if there are any.
---@param m model
---@param axes table[]
local function measure_data(m, axes)
  local x = models.rows(m).x
  for _, axis in ipairs(#x > 0 and axes or {}) do
    local column = axis.data or x:column(axis.column)
    if axis.is_lon then column = globe.unwrap(column) end
    axis.least, axis.most = column:min(), column:max()
  end
end

--- The overlap of a span with the data's, as intersection over union.
---@param axis table
---@param low number
---@param high number
---@return number
local function overlap(axis, low, high)
  if not axis.least or axis.least == axis.most then return low < high and 1 or 0 end
  local turns = axis.is_lon and ((low + high - axis.least - axis.most) / 720 + 0.5) // 1 or 0
  low, high = low - 360 * turns, high - 360 * turns
  return math.max(0, math.min(high, axis.most) - math.max(low, axis.least))
    / (math.max(high, axis.most) - math.min(low, axis.least))
end

--- Advice, if the edges fit the data far better in the order that GDAL takes them.
---@param axes table[]
---@param words string[]
---@return string?
local function other_order(axes, words)
  local x, y = axes[1], axes[2]
  if #axes ~= 2 or x.is_date ~= y.is_date then return nil end
  local as_given = overlap(x, x.low, x.high) * overlap(y, y.low, y.high)
  if overlap(x, x.low, y.low) * overlap(y, x.high, y.high) <= 10 * as_given then return nil end
  return ("the order is XMIN,XMAX,YMIN,YMAX, so did you mean %s,%s,%s,%s?")
    :format(words[1], words[3], words[2], words[4])
end

--- Gives each axis its `low` and `high`.
---@param axes table[]
---@param extent string
---@param note function
local function read_extent(axes, extent, note)
  local words, missed = split(extent, ","), nil
  if #words ~= 2 * #axes then
    refuse("--extent needs %d values, the low and high edge of each axis", 2 * #axes)
  end
  for a, axis in ipairs(axes) do
    axis.low = read_number("--extent", words[2 * a - 1], axis.is_date)
    axis.high = read_number("--extent", words[2 * a], axis.is_date)
  end
  local advice = other_order(axes, words)
  local ending = advice and "; " .. advice or ""
  for _, axis in ipairs(axes) do
    if axis.low >= axis.high then
      refuse("--extent: the low edge of %s must be below the high one%s", axis.name, ending)
    end
    if axis.is_lat and math.max(-axis.low, axis.high) > 90 then
      refuse("--extent: %s is a latitude, from -90 to 90%s", axis.name, ending)
    end
    -- Along a single axis or a date, a grid beyond the data is a forecast, and no mistake.
    if #axes > 1 and not axis.is_date and overlap(axis, axis.low, axis.high) == 0 then
      missed = missed or axis
    end
  end
  if missed then
    note("--extent lies outside the data, whose %s runs from %.10g to %.10g%s",
                   missed.name, missed.least, missed.most, ending)
  elseif advice then
    note("--extent fits the data badly%s", ending)
  end
end

---@param axes table[]
local function cover_data(axes)
  for _, axis in ipairs(axes) do
    if axis.least == axis.most then
      refuse("the data have no width along %s, so give --extent", axis.name)
    end
    axis.low, axis.high = axis.least, axis.most
  end
end

--- Fails with the ways to square cells, as fine as the finer side of those that were asked for.
---@param axes table[]
---@param longest number
local function refuse_oblong(axes, longest)
  local finer = math.min(axes[1].step, axes[2].step)
  refuse("the cells of an ESRI grid are square, but these would be %.6g by %.6g: give one "
                .. "number, as in --grid %.0f or --cell %.6g, or an --extent of the grid's shape, "
                .. "or write CSV", axes[1].step, axes[2].step, math.max(1, longest / finer), finer)
end

--- Gives each axis the `step` that the options ask for.
---@param axes table[]
---@param given table
---@param square boolean
local function set_steps(axes, given, square)
  local flag, longest, largest = given.cell and "--cell" or "--grid", 0, 0
  local words = split(given.cell or given.grid, "x")
  if #words ~= 1 and #words ~= #axes then
    refuse("%s gives %d numbers for %d axes", flag, #words, #axes)
  end
  for _, axis in ipairs(axes) do longest = math.max(longest, axis.high - axis.low) end
  for a, axis in ipairs(axes) do
    local number = read_number(flag, words[a] or words[1])
    if number <= 0 or given.grid and number % 1 ~= 0 then
      refuse("%s takes positive %snumbers", flag, given.grid and "whole " or "")
    end
    axis.step = given.cell and number or (words[2] and axis.high - axis.low or longest) / number
    axis.count = given.grid and words[2] and number or nil
    largest = math.max(largest, axis.step)
  end
  for _, axis in ipairs(square and axes or {}) do
    if axis.step < largest * (1 - 1e-9) then refuse_oblong(axes, longest) end
    axis.step = largest
  end
end

--- Gives each axis the cells that cover it. Those of a given size lie on multiples of it, unless
--- the extent is given too, so that the grids of different models line up.
---@param axes table[]
---@param given table
local function set_cells(axes, given)
  local cells = 1.0
  for _, axis in ipairs(axes) do
    axis.edge = given.cell and not given.extent and axis.low // axis.step * axis.step or axis.low
    axis.count = axis.count or math.max(1.0, math.ceil((axis.high - axis.edge) / axis.step - 1e-9))
    if axis.is_lat then
      axis.count = math.max(1, math.min(axis.count, (180 / axis.step + 1e-9) // 1))
      axis.edge = math.max(-90, math.min(axis.edge, 90 - axis.count * axis.step))
    end
    cells = cells * axis.count
  end
  if cells > MOST_CELLS or cells ~= cells then
    refuse("a grid can have at most %g cells, not %.3g", MOST_CELLS, cells)
  end
end

--- The values that a file of points would get, but for those that follow from the mean.
---@param about State
---@return string[]
local function offered_values(about)
  local family = about.likelihood
  return split(
    (about.zeros == "hurdle" and "mean sd sd_obs median lower upper presence amount")
    or family and family.log_link and "mean sd sd_obs median lower upper latent_mean latent_sd"
    or family and family.ordered and "latent_mean latent_sd"
    or family and "mean sd sd_obs lower upper latent_mean latent_sd"
    or about.transform and "mean sd sd_obs median lower upper lower_obs upper_obs"
    or about.student and "mean sd sd_obs lower upper lower_obs upper_obs" or "mean sd sd_obs", " ")
end

--- Under a transform, the mean of y depends on the noise too.
---@param about State
---@param value string
---@return boolean
local function needs_noise(about, value)
  return value:find("_obs$") ~= nil
    or (value == "mean" or value == "exceeds") and about.transform ~= nil
end

---@param about State
---@param offered string[]
---@param column string?
---@param has_level boolean the noise's level is known, or not needed
---@param note function
---@return string[]
local function choose_values(about, offered, column, has_level, note)
  local values, left_out = {}, {}
  for _, value in ipairs(offered) do
    local list = not has_level and needs_noise(about, value) and left_out or values
    list[#list + 1] = (not column or value == column) and value or nil
  end
  if #values + #left_out == 0 then
    refuse("--column: a grid of this model has %s, but not '%s'",
                  table.concat(offered, ", "), column)
  elseif #values == 0 then
    refuse("%s needs the noise's level: give --at %s=LEVEL", column, about.optional)
  elseif #left_out > 0 then
    note("%s %s left out, for want of --at %s=LEVEL", table.concat(left_out, ", "),
                   #left_out == 1 and "is" or "are", about.optional)
  end
  if about.errors_name and about.likelihood and about.likelihood.row_data
    and offered[1] == "mean" then
    note("the values are for %s", about.likelihood.log_link and "an exposure of 1"
                   or about.likelihood.row_data .. " = 1")
  elseif about.errors_name and table.concat(values):find("_obs") then
    note("sd_obs leaves the errors out")
  end
  return values
end

--- Gives each axis its cells: those of a raster, or those that the options ask for.
---@param m model
---@param axes table[]
---@param given table
---@param sources Sources
---@param square boolean
local function lay_cells(m, axes, given, sources, square)
  local like, x, y = sources.like, axes[1], axes[2]
  if not like then
    measure_data(m, axes)
    if given.extent then read_extent(axes, given.extent, given.note) else cover_data(axes) end
    set_steps(axes, given, square)
    return set_cells(axes, given)
  end
  if given.extent then refuse("%s gives the cells, so leave --extent out", like.path) end
  if x.column then sources:expect_near(m, given.crs) end
  x.edge, x.step, x.count = like.left, like.width, like.columns
  y.edge, y.step, y.count = like.top - like.rows * like.height, like.height, like.rows
end

---@param m model
---@param given table the options, and `note`, which shows a message
---@param rename fun(names: string[], results: string[])? moves names out of the way of the results
---@param of Kind[]? what to predict, in place of values
function grid.write(m, given, rename, of)
  local about, path = state.of(m), given.output or "-"
  local esri, held = path:lower():find("%.asc$") ~= nil, grid.read_held(about, given.at)
  local sources <close> = new_sources()
  sources:gather(m, column_names(about), held, given)
  local is_known = setmetatable({},
                                {__index = function(_, j) return held[j] or sources.gives[j] end})
  expect_covariates(about, is_known)
  local is_map = sources[1] or given.mask or given.crs
  local axes = is_map and map_axes(about, is_known, sources.like ~= nil) or choose_axes(about, held)
  if grid.is_raster(path) and #axes ~= 2 then
    refuse("%s has two axes, not %d; --at holds inputs still",
           esri and "an ESRI grid" or "a GeoTIFF", #axes)
  end
  local crs = is_map and choose_system(m, axes, given, sources.like) or nil
  lay_cells(m, axes, given, sources, esri)
  local point, names, has_level = {}, {}, true
  for j, variable in ipairs(about.variables) do
    point[j] = held[j] or 1
    if about.optional and variable.name == about.optional then has_level = is_known[j] ~= nil end
  end
  for a, axis in ipairs(axes) do names[a] = axis.name end
  local offered = given.latent and {"latent_mean", "latent_sd"} or offered_values(about)
  if given.exceeds and given.latent then
    refuse("on a grid, --exceeds does not go with --latent")
  end
  offered[#offered + 1] = given.exceeds and "exceeds" or nil
  local column = given.column or esri and (given.exceeds and "exceeds" or offered[1]) or nil
  local values = choose_values(about, offered, column, has_level, given.note)
  if rename and not grid.is_raster(path) then rename(names, offered) end
  for a, axis in ipairs(axes) do axis.name = names[a] end
  -- The engine counts ordered classes from 0.
  local threshold = given.exceeds and given.exceeds - ((about.likelihood or {}).ordered and 1 or 0)
  raster.write(m, {axes = axes, held = array.public.array(point), values = values, esri = esri,
                   of = of, threshold = threshold, crs = crs, model_crs = given.crs,
                   sources = sources, mask = given.mask and sources:open(given.mask).handle}, path)
end

return grid
