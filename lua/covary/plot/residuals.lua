-- The picture of quantile residuals: against the input or the prediction, and against the normal.
local native = require "covary.native.plot"
local misfit = require "covary.native.misfit"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local figure = require "covary.plot.figure"
local options = require "covary.options"
local posterior = require "covary.plot.posterior"

local SIDE_ROOM, MOST_QUANTILES = 0.015, 2000

--- The sorted residuals against the normal's quantiles. Of many, it keeps both tails whole.
---@param residuals array without gaps
---@return Panel
local function against_normal(residuals)
  local sorted, normal = residuals:sort(), misfit.normal_scores(#residuals)
  local every = math.ceil(#sorted / MOST_QUANTILES)
  local kept = (array.public.linspace(1, #sorted, #sorted):round() % every):eq(0)
    | normal:abs():gt(3)
  local ends = array.public.array{normal[1], normal[#normal]}
  return {x = {label = "normal quantile", margin = SIDE_ROOM}, y = {label = "sorted residual"},
          layers = {{kind = "line", x = ends, y = ends, colour = "guide", thin = true},
                    {kind = "points", x = normal[kept], y = sorted[kept]}}}
end

--- What the residuals are drawn against: the one input of numbers, or else the prediction.
---@param s Section
---@return array
---@return Axis
local function choose_axis(s)
  local varied = posterior.inputs(s, s.about.composite ~= "classes")
  if #varied == 1 or s.about.composite == "classes" then
    return s.columns[varied[1]], s:axis(varied[1], 1)
  end
  local held_out, range = s:loo_at_best(), {label = "prediction from the other rows"}
  local x = held_out.median or held_out.mean
  range.from, range.to = figure.ends(s.given, 1, false, axis.open(native.range(x)))
  return x, range
end

---@param s Section
---@return Figure
return function(s)
  local z = s.model:residuals{seed = s.given.seed}
  local known = z[~z:gaps()]
  if #known < 2 then options.fail("m:plot: fewer than two rows can be predicted from others") end
  local x, range = choose_axis(s)
  range.margin = SIDE_ROOM
  local ends, level = array.public.array{range.from, range.to}, array.public.zeros(2)
  local layers = {{kind = "band", x = ends, low = level - 2, high = level + 2, colour = "wide",
                   label = "± 2"},
                  {kind = "line", x = ends, y = level, colour = "guide", thin = true},
                  table.unpack(s:by_level{kind = "points", x = x, y = z, label = "rows"})}
  return {{x = range, y = {label = "quantile residual"}, layers = layers}, against_normal(known),
          columns = 2,
          note = axis.number(100 * known:abs():le(2):mean(), 3)
            .. "% of the rows' leave-one-out residuals are within ± 2; 95% should be"}
end
