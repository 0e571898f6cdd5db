-- Draws, and the priors behind them, as text for people.
local display = require "covary.array.display"
local options = require "covary.options"
local param = require "covary.param"

local MOST_LINES = 60

---@class UsedPrior: Prior
---@field min number?
---@field max number?
---@field default boolean
local Prior = {__name = "prior"}
local summary = {Prior = Prior}

---@param prior UsedPrior
---@return string
function Prior.__tostring(prior)
  if prior.kind == "uniform" then
    return ("uniform(%s, %s)"):format(options.digits(prior.a), options.digits(prior.b))
  end
  -- A default's numbers were computed, and only a mean such as a Julian date needs many digits.
  local form = prior.kind == "normal" and "%s(%.12g, %.6g)" or "%s(%.6g, %.6g)"
  local parts = {prior.default and prior.kind:find("normal")
                 and form:format(prior.kind, prior.a, prior.b) or param.prior_text(prior)}
  if prior.min and (prior.min > 0 or prior.kind == "normal") then
    parts[2] = "min " .. options.digits(prior.min)
  end
  parts[#parts + 1] = prior.max and "max " .. options.digits(prior.max)
  return table.concat(parts, ", ")
end

--- The mean, sd and quantiles, with digits enough to tell them apart.
---@param name string
---@param draws array
---@return string[]
local function figures(name, draws)
  if draws:count() == 0 then return {name, "unknown"} end
  local low, middle, high = draws:quantile(0.025), draws:median(), draws:quantile(0.975)
  local ratio = high > low and math.abs(middle) / (high - low) or 0
  local format = "%." .. math.floor(math.min(15, math.max(4, math.log(ratio, 10) + 4))) .. "g"
  return {name, format:format(draws:mean()), #draws > 1 and ("%.2g"):format(draws:sd()) or "",
          format:format(low), format:format(middle), format:format(high)}
end

--- Appends a table with a row for each name. The first `flush_left` columns are text.
---@param lines string[]
---@param heading string[]
---@param flush_left integer
---@param names string[]
---@param row_of fun(name: string): string[]
local function add_table(lines, heading, flush_left, names, row_of)
  if #names == 0 then return end
  local rows, widths = {heading}, {}
  for i = 1, math.min(#names, MOST_LINES) do rows[i + 1] = row_of(names[i]) end
  for _, row in ipairs(rows) do
    for j, cell in ipairs(row) do widths[j] = math.max(widths[j] or 0, utf8.len(cell) or #cell) end
  end
  lines[#lines + 1] = ""
  for _, row in ipairs(rows) do
    for j, cell in ipairs(row) do
      local padding = (" "):rep(widths[j] - (utf8.len(cell) or #cell))
      row[j] = j <= flush_left and cell .. padding or padding .. cell
    end
    lines[#lines + 1] = ("  " .. table.concat(row, "  ")):gsub(" +$", "")
  end
  if #names > MOST_LINES then lines[#lines + 1] = ("  and %d more"):format(#names - MOST_LINES) end
end

---@param r Draws
---@param coefficients string[]
---@return string
function summary.text(r, coefficients)
  local lines = {("Posterior draws: %d from %d chain%s, each after %d steps of warm-up"):format(
    #r, r.chains, r.chains == 1 and "" or "s", r.warmup)}
  local heading = {"parameter", "mean", "sd", "2.5%", "50%", "97.5%", "R-hat", "ESS", "tail"}
  add_table(lines, heading, 1, r.names, function(name)
    local row = figures(name, r.draws[name])
    if r.rhat[name] == r.rhat[name] then
      row[7] = ("%.3f"):format(r.rhat[name])
      row[8], row[9] = ("%.0f"):format(r.ess[name]), ("%.0f"):format(r.ess_tail[name])
    end
    return row
  end)
  add_table(lines, {"coefficient", "mean", "sd", "2.5%", "50%", "97.5%"}, 1, coefficients,
            function(name) return figures(name, r.coefficients[name]) end)
  add_table(lines, {"parameter", "prior", "source"}, 3, r.names, function(name)
    return {name, tostring(r.priors[name]), r.priors[name].default and "default" or "given"}
  end)
  lines[#lines + 1] = ""
  for _, warning in ipairs(r.warnings) do lines[#lines + 1] = "  warning  " .. warning end
  if #r.warnings == 0 then lines[#lines + 1] = "  The chains agree, and no path diverged." end
  for i, line in ipairs(lines) do lines[i] = display.plain(line) end
  return table.concat(lines, "\n")
end

return summary
