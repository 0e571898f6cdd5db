-- A figure says what to draw, in the data's units. It is shown in the terminal or put in a file.
local output = require "covary.native.plot_output"
local array = require "covary.array"
local options = require "covary.options"

---@class Layer
---@field kind "band"|"line"|"points"|"image"
---@field x array? ascending, for a band
---@field y array?
---@field errors array? of points
---@field bar_low array? with `bar_high`, the ends of bars that are not alike on both sides
---@field bar_high array?
---@field low array?
---@field high array?
---@field values array? an image's, bottom row first; the outer ones lie on the panel's edges
---@field colour integer|string|nil a series' number, or a name in covary.plot.style
---@field thin boolean?
---@field crowd integer? the points that it is among, if more than its own
---@field label string?

---@class Panel
---@field title string?
---@field x Axis
---@field y Axis
---@field z Axis? the colours of an image
---@field to_scale boolean? a unit is as long in x as in y
---@field stretch number? or so many times as long in y, as for degrees of latitude
---@field is_blank boolean? in a file, it only takes up a place
---@field layers Layer[]

---@class Figure
---@field title string?
---@field note string?
---@field columns integer? of panels
---@field shares_axes boolean? in a file, only the left and bottom panels have room for labels
---@field shares_colours boolean? its panels are maps of one region, with one colour bar in a file
---@field in_order boolean? the legend starts with the bottom layer, not the top one
---@field [integer] Panel

local figure = {MOST_PANELS = 12}

local LIMITS = {file = {200, 8000}, terminal = {8, 250}}

--- The options of every picture, and some more.
---@param own table
---@return table
function figure.options(own)
  local all = {file = "string", title = "string", xlabel = "string", ylabel = "string",
               width = "count", height = "count", logx = "boolean", logy = "boolean"}
  for name, kind in pairs(own) do all[name] = kind end
  return all
end

--- Checks a call's options, before any long work.
---@param where string
---@param settings table|string|nil a word alone is the kind, or with a dot the file
---@param allowed table
---@return table
function figure.check(where, settings, allowed)
  if type(settings) == "string" then
    settings = settings:find("%.") and {file = settings} or {settings}
  end
  local given = options.check(where, settings, allowed)
  if given.file then require("covary.plot.picture").format_of(given.file) end
  local least, most = table.unpack(LIMITS[given.file and "file" or "terminal"])
  for _, name in ipairs{"width", "height"} do
    if given[name] and (given[name] < least or given[name] > most) then
      options.fail("%s: %s must be from %d to %d %s, not %d", where, name, least, most,
                   given.file and "pixels" or "characters", given[name])
    end
  end
  return given
end

--- A finite number, or the days of an ISO date where the axis has dates.
---@param what string
---@param value any
---@param is_date boolean?
---@return number?
function figure.place(what, value, is_date)
  if value == nil then return nil end
  if is_date and type(value) == "string" then
    return array.days(value)
      or options.fail("%s must be a date such as 2024-01-31, not '%s'", what, value)
  end
  if math.abs(options.expect(what, value, "number")) == math.huge then
    options.fail("%s must be finite", what)
  end
  return value + 0.0
end

--- The ends of the picture's j-th axis: `from` and `to` where given, and otherwise low and high.
---@param given table
---@param j integer
---@param is_date boolean?
---@param low number
---@param high number
---@return number, number
function figure.ends(given, j, is_date, low, high)
  local function read(name)
    local value = given[name]
    if type(value) == "table" or array.is(value) then value = value[j]
    elseif j > 1 then value = nil end
    return figure.place(name, value, is_date)
  end
  local from, to = read "from", read "to"
  if (from or low) >= (to or high) and (from or to) then
    local show = is_date and array.date_text or tostring
    options.fail("the plot would run from %s to %s; from must be less than to%s", show(from or low),
                 show(to or high), is_date and ", and dates are text such as '2024-01-31'" or "")
  end
  return from or low, to or high
end

--- Sets panels of one kind side by side, and says so if some were left out.
---@param drawn Figure
---@param wanted integer
---@param option string the one that chooses among them
---@return Figure
function figure.arrange(drawn, wanted, option)
  drawn.columns = drawn.columns or #drawn == 4 and 2 or math.min(3, #drawn)
  if wanted > #drawn then
    drawn.note = ("The first %d of %d; choose others with %s=. %s"):format(#drawn, wanted, option,
                                                                           drawn.note or "")
  end
  for i, panel in ipairs(drawn) do
    if (i - 1) % drawn.columns > 0 then panel.y.label = nil end
  end
  return drawn
end

--- Gives a figure the call's titles, and its axes their ranges.
---@param drawn Figure
---@param given table the call's options
---@return Figure
function figure.settle(drawn, given)
  drawn.title = given.title or drawn.title
  for _, panel in ipairs(drawn) do
    panel.x.label, panel.y.label = given.xlabel or panel.x.label, given.ylabel or panel.y.label
    if given.logx or panel.x.wants_log then require "covary.plot.logarithms"(panel, "x") end
    if given.logy then require "covary.plot.logarithms"(panel, "y") end
    require("covary.plot.axis").settle(panel)
  end
  return drawn
end

---@param drawn Figure
---@param given table the call's options
function figure.show(drawn, given)
  figure.settle(drawn, given)
  local size = {width = given.width and math.floor(given.width),
                height = given.height and math.floor(given.height)}
  if given.file then
    local once, draw = require("covary.cluster").once, require("covary.plot.picture").draw
    output.save(given.file, once("drawing " .. given.file, draw, drawn, given.file, size))
  else
    io.stdout:write(require "covary.plot.terminal"(drawn, size))
  end
end

return figure
