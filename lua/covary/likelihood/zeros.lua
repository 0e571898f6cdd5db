-- The option `zeros`: a hurdle, or zero inflation.
local kernel = require "covary.kernel"
local options = require "covary.options"
local param = require "covary.param"

local zeros = {}

local KINDS = {"hurdle", "inflated"}
local zeros_options = {KINDS, kernel = "any", mean = "any"}

---@class Zeros
---@field kind "hurdle"|"inflated"
---@field has_process boolean? presence has a latent process of its own
---@field kernel kernel? of that
---@field mean table? of that, as the engine takes it
---@field probability any of inflation

---@param given table the options of gp.model
---@param read_mean fun(given: any): table
---@return Zeros?
function zeros.read(given, read_mean)
  local own, read = given.zeros, nil
  if type(own) == "table" then
    options.check("zeros", own, zeros_options)
    read = {kind = own[1] or "hurdle"}
    read.has_process = read.kind == "hurdle"
    if not read.has_process and (own.kernel or own.mean) then
      options.fail("zeros: inflation has one probability; a kernel and a mean go with 'hurdle'")
    end
    read.kernel = own.kernel and kernel.public.kernel(own.kernel)
    read.mean = own.mean and read_mean(own.mean)
    if read.mean and read.mean.curve then
      options.fail("zeros: the hurdle's mean takes a trend and terms, but no function")
    end
  elseif own then
    read = {kind = options.expect("zeros", own, KINDS)}
  end
  if given.zero_probability == nil then return read end
  if not read or read.kind ~= "inflated" then
    options.fail("gp.model: zero_probability goes with zeros = 'inflated'")
  end
  read.probability = param.one("zero_probability", given.zero_probability)
  return read
end

return zeros
