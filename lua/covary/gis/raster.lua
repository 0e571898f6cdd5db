-- m:raster, which takes in Lua's terms what covary predict takes for a grid.
local array = require "covary.array"
local by_output = require "covary.model.by_output"
local display = require "covary.array.display"
local errors = require "covary.errors"
local grid = require "covary.gis.grid"
local options = require "covary.options"
local state = require "covary.model.state"
local tables = require "covary.table"

local allowed = {like = "string", grid = "any", cell = "any", extent = "any", at = "table",
                 rasters = "string|table", mask = "string", crs = "string", column = "string",
                 latent = "boolean", exceeds = "number", output = "string|number"}

---@param name string
---@param value any
---@return string
local function word(name, value)
  options.expect("m:raster: " .. name, value, "string|number")
  return type(value) == "string" and value
    or tostring(math.tointeger(value) or options.digits(value))
end

---@param name string
---@param given any
---@param separator string
---@return string?
local function joined(name, given, separator)
  if type(given) ~= "table" and not array.is(given) then
    return given and word(name, given)
  end
  local words = {}
  for i = 1, #given do words[i] = word(name, given[i]) end
  return table.concat(words, separator)
end

--- A message about a grid, with its flags spelt as options.
---@param message string
---@return string
local function respell(message)
  return (message:gsub("%-%-at ([^%s=]+)=(%u+)", "at = {%1 = %2}")
    :gsub("%-%-raster ([^%s=]+)=(%S+)", 'rasters = {%1 = "%2"}')
    :gsub("%f[-]%-%-(%l+)", "`%1`"))
end

---@param m model
---@param path string
---@param settings table
return function(m, path, settings)
  local given, about = options.check("m:raster", settings, allowed), state.of(m)
  if (given.like and 1 or 0) + (given.grid and 1 or 0) + (given.cell and 1 or 0) ~= 1 then
    options.fail("m:raster: give one of like, grid and cell")
  end
  local own = {output = options.expect("m:raster: the path", path, "string"), at = {},
               grid = joined("grid", given.grid, "x"), cell = joined("cell", given.cell, "x"),
               extent = joined("extent", given.extent, ",")}
  if not grid.is_raster(path) then tables.check_path(path) end
  for _, name in ipairs(options.keys(given.at or {})) do
    own.at[#own.at + 1] = name .. "=" .. word("at " .. name, given.at[name])
  end
  local outputs = about.variables[about.output]
  if outputs and not (given.output or (given.at or {})[outputs.name]) then
    options.fail("m:raster: a grid holds one output, so give output = NAME")
  end
  if given.output then
    local code = by_output.find(about, given.output, "m:raster")
    own.at[#own.at + 1] = outputs.name .. "=" .. outputs.levels[code]
  end
  function own.note(...)
    io.stderr:write("note: ", display.plain(respell(string.format(...))), "\n")
  end
  local ok, why, status = errors.try(grid.write, m, setmetatable(own, {__index = given}))
  if not ok then error(status == "usage" and "m:raster: " .. respell(why) or why, 0) end
end
