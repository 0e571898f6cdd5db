-- The module "covary": the public names, and the help on them.
local calls = require "covary.calls"
local gp = require "covary.public"
local kernel = require "covary.kernel"

if kernel.path_fault then error(kernel.path_fault, 0) end

---@param ... any
function gp.help(...) print(require("covary.help").text(...)) end
calls.limit(gp, "gp.")

return gp
