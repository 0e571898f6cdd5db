-- The variogram that a model implies, about the middle of its data.
local models = require "covary.native.model"
local array = require "covary.array"
local globe = require "covary.kernel.globe"
local line = require "covary.study.line"
local state = require "covary.model.state"

local linspace = array.public.linspace

local ANGLES, RAYS, NOISE_ROWS = 24, 64, 200

--- The mean variance of an observation about the function.
---@param m model
---@param rows {x: array, errors: array?}
---@return number
local function nugget(m, rows)
  local some = linspace(1, #rows.x, math.max(2, math.min(#rows.x, NOISE_ROWS))):round()
  local p = m:predict(rows.x[some], {best = true})
  return (p.sd_obs ^ 2 - p.sd ^ 2):mean() + (rows.errors and (rows.errors ^ 2):mean() or 0)
end

--- Unit vectors that fill a sector evenly, or without one, all directions.
---@param inputs integer
---@param direction number?
---@param tolerance number
---@return array[]
local function rays(inputs, direction, tolerance)
  local list = {}
  local random = inputs > 2 and array.public.randn(RAYS * inputs, {seed = 1})
  for i = 1, random and RAYS or inputs == 2 and ANGLES or 1 do
    local angle = math.rad((direction or 0) + tolerance * ((2 * i - 1) / ANGLES - 1))
    local ray = random and random:slice((i - 1) * inputs + 1, i * inputs)
      or array.public.array(inputs == 2 and {math.cos(angle), math.sin(angle)} or {1})
    list[i] = ray / math.sqrt((ray ^ 2):sum())
  end
  return list
end

---@param m model
---@param distances array
---@param direction number?
---@param tolerance number
---@return array
return function(m, distances, direction, tolerance)
  local about, rows, k = state.of(m), models.rows(m), m:kernel()
  local lon, lat = globe.inputs(about)
  local lines, sum = lon and {{[lon] = 1}} or rays(about.inputs, direction, tolerance), 0
  local middle = {}
  for j = 1, about.inputs do middle[j] = rows.x:column(j):median() end
  if lon then middle[lon], middle[lat] = 0, 0 end
  for _, ray in ipairs(lines) do
    local columns = line.walk(middle, ray, lon and globe.degrees(distances) or distances)
    sum = sum + line.semivariance(k, {x = array.stack(columns), variables = about.variables,
                                      lonlat = lon ~= nil})
  end
  return sum / #lines + nugget(m, rows)
end
