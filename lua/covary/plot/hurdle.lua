-- Pictures of a hurdle. Those that look inside a process are of the amounts.
local plot = require "covary.plot.kinds"
local posterior = require "covary.plot.posterior"
local Section = require "covary.plot.section"

local OF_AMOUNTS = {components = true, kernel = true, evidence = true}

--- The curve is the expected y, zeros included, whatever scale the amounts are modelled on.
---@param s Section which changes
local function show_expected(s)
  s.about = setmetatable({transform = false, student = false, has_noise = false,
                          likelihood = s.about.likelihood or {}}, {__index = s.about})
  s.is_linked, s.is_count = true, false
  function s.along(...)
    local p = Section.along(...)
    p.curve = "mean"
    return p
  end
end

---@param m model
---@param settings table|string|nil
---@return Figure
---@return table options
return function(m, settings)
  local s, kind = plot.section(m, settings)
  if OF_AMOUNTS[kind] then return plot.draw(plot.section(m.amounts, settings)), s.given end
  show_expected(s)
  if kind == "map" and m.presence and not (s.given.show or s.about.output) then
    s.given.show = {"mean", "presence"}
  end
  local drawn = plot.draw(s, kind)
  if kind == "fit" and m.presence and #drawn == 1 then
    local own = plot.section(m.presence, settings)
    own.y_name = ("P(%s > 0)"):format(s.y_name)
    drawn[2], drawn.columns = posterior.fit(own)[1], 1
  end
  return drawn, s.given
end
