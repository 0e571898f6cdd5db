-- What pictures and grids need to know of the lonlat metric.
local kernels = require "covary.native.kernel"

local globe = {DIAMETER = 2 * 6371}

--- The inputs that are the longitude and the latitude, if the metric has them.
---@param about {inputs: integer, variables: Variable[]?, metric: string?}
---@return integer?, integer?
function globe.inputs(about)
  if about.metric == "lonlat" then return kernels.lonlat(about.inputs, about) end
end

--- The degrees along a great circle that a chord spans.
---@param km array
---@return array
function globe.degrees(km) return (km / globe.DIAMETER):clamp(-1, 1):asin() * (360 / math.pi) end

--- The same longitudes, in one piece if they lie across the date line or Greenwich.
---@param lon array
---@return array
function globe.unwrap(lon)
  local function width(some) return some:max() - some:min() end
  for _, other in ipairs(#lon > 0 and {lon % 360, (lon + 180) % 360 - 180} or {}) do
    if width(other) < width(lon) - 30 then lon = other end
  end
  return lon
end

return globe
