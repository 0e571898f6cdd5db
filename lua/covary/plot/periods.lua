-- m:plot "periodogram": which periods the data have, and which of them the model leaves.
local figure = require "covary.plot.figure"
local options = require "covary.options"
local panel = require("covary.plot.periodogram").panel
local periodogram = require "covary.periodogram"
local posterior = require "covary.plot.posterior"

--- The data's beside the residuals', on one scale of power, for each output.
---@param s Section
---@return Figure
return function(s)
  local varied = posterior.inputs(s)
  if #varied > 1 then options.fail("m:plot: a periodogram is along one input; name it with x") end
  local j, output, drawn = varied[1], s.about.output, {}
  local names = output and s.about.variables[output].levels or {s.y_name}
  local shortest, longest = figure.place("from", s.given.from), figure.place("to", s.given.to)
  for code, name in ipairs(names) do
    if not (s.chosen[output] and s.held[output] ~= code) and #drawn < figure.MOST_PANELS then
      local own = output and s.columns[output]:eq(code) or ~s.rows.y:gaps()
      local errors = s.rows.errors and s.rows.errors:min() > 0 and s.rows.errors[own] or nil
      local of_data = periodogram{x = s.columns[j][own], y = s.rows.y[own], errors = errors,
                                  shortest = shortest, longest = longest}
      local left = periodogram{s.model, x = j, output = output and name, shortest = shortest,
                               longest = longest}
      of_data.about, left.about.subject = {subject = name, unit = left.about.unit}, "residuals"
      for _, p in ipairs{of_data, left} do
        drawn[#drawn + 1] = panel(p, s.given)
        drawn[#drawn].y.to = math.max(of_data.power:max(), left.power:max())
      end
    end
  end
  drawn.columns = #drawn > 2 and 2 or 1
  return figure.arrange(drawn, s.chosen[output] and 2 or 2 * #names, "output")
end
