-- The options for the Student-t process, for positive data, and for noise that varies.
local within = require "covary.native.parts"
local kernel = require "covary.kernel"
local options = require "covary.options"
local param = require "covary.param"
local state = require "covary.model.state"

local variant = {}

local varying_options = {"any", value = "any", kernel = "any"}

--- Takes the second process's kernel out of gp.model's `noise`.
---@param given any
---@return any noise without it
---@return kernel?
function variant.split_noise(given)
  if type(given) == "string" then
    options.expect("noise", given, {"varying"})
    return true
  end
  if type(given) ~= "table" or getmetatable(given) or given.kernel == nil then return given end
  if given.by then options.fail("noise: it can vary by a kernel or by a column, but not both") end
  options.check("noise", given, varying_options)
  local level = given[1] or given.value
  return level == nil or param.one("noise", level) and level, kernel.public.kernel(given.kernel)
end

local TRANSFORMS = {"log", "boxcox"}
local transform_options = {TRANSFORMS, power = "any", reference = "number"}

---@param given string|table
---@return table
local function read_transform(given)
  if type(given) == "string" then given = {options.expect("transform", given, TRANSFORMS)} end
  options.check("transform", given, transform_options)
  if given[1] == "log" and (given.power or given.reference) then
    options.fail("transform: power and reference go with 'boxcox', not 'log'")
  end
  if given.reference and given.reference <= 0 then
    options.fail("transform: the reference must be positive, not %g", given.reference)
  end
  return {transform = given[1] or "boxcox", reference = given.reference,
          power = given.power ~= nil and param.one("power", given.power) or nil}
end

--- One set of data says next to nothing about df, so a plain number is held fixed.
---@param given table the options of gp.model
---@param noise_kernel kernel?
---@return table
function variant.read(given, noise_kernel)
  local read = given.transform and read_transform(given.transform) or {}
  read.student, read.noise_kernel = given.process == "student", noise_kernel
  read.noise_varies = given.noise == "varying"
  if not read.student then
    if given.df ~= nil then options.fail("gp.model: df goes with process = 'student'") end
    return read
  end
  local df = given.df == nil and param.public.param{fixed = true} or given.df
  read.df = type(df) == "number" and param.public.fixed(df) or param.one("df", df)
  return read
end

---@param m model
---@return model
function variant.noise_process(m)
  local about = state.of(m)
  if not about.noise_kernel then options.fail("m:noise_process needs noise = 'varying'") end
  local second = within.noise_process(m) or options.fail("m:noise_process: fit the model first")
  return state.adopt(second, {kernel = about.noise_kernel})
end

return variant
