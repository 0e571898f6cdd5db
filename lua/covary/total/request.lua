-- What all the calls that draw a model's function refuse.
local options = require "covary.options"

---@param call string
---@param about State
---@param given table
---@param lacks_level boolean? the noise at the points is not known
return function(call, about, given, lacks_level)
  if given.level and not (given.level > 0 and given.level < 1) then
    options.fail("the level of an interval is between 0 and 1, such as 0.95, not %g", given.level)
  end
  if given.draws and given.draws < 2 then options.fail("%s: draws must be at least 2", call) end
  if about.composite == "classes" then
    options.fail("with more than two classes, call %s on one class's model, as in m.models[1]",
                 call)
  end
  if given.latent or given.component then return end
  if (about.likelihood or {}).ordered then
    options.fail("%s: ordered classes are no quantity; ask for latent = true", call)
  end
  if lacks_level and about.transform then
    options.fail("%s: with a transform the mean depends on the noise, and so needs the column '%s'",
                 call, about.optional)
  end
end
