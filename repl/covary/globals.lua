-- The globals of the prompt, -e and -i: `gp`, `help`, and every name that kernel text may use.
local gp = require "covary"
local kernel = require "covary.kernel"

local globals = {}

--- Kernels are looked up on each use, so those loaded or defined later are globals too.
function globals.install()
  rawset(_G, "gp", gp)
  rawset(_G, "help", gp.help)
  setmetatable(_G, {__index = function(_, name)
    if type(name) == "string" then return kernel.lookup(name) end
  end})
end

return globals
