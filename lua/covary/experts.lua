-- Making a mixture of experts, which is then a model like any other.
local native = require "covary.native.model"
local calls = require "covary.calls"
local composite = require "covary.model.composite"
local kernel = require "covary.kernel"
local model = require "covary.model"
local options = require "covary.options"
local spec = require "covary.model.spec"
local state = require "covary.model.state"

local public = {}

local experts_options = {x = "any", y = "any", data = "table", count = "count", kernel = "any",
                         kernels = "table", gate = {"linear", "quadratic"},
                         mean = {"constant", "linear", "quadratic", "zero"}}

---@param given table
---@return model
function public.experts(given)
  options.check("gp.experts", options.expect("gp.experts: the argument", given, "table"),
                experts_options)
  if type(given.y) == "table" and type(given.y[1]) ~= "number" then
    options.fail("gp.experts: y must be one column")
  end
  if given.kernels and (given.kernel or given.count) then
    options.fail("gp.experts: give kernels, one for each expert, or else count and kernel")
  end
  local about, rows, mean = spec.read{x = given.x, y = given.y, data = given.data,
                                      mean = given.mean}
  local kernels = {}
  for k, each in ipairs(given.kernels or {given.kernel or nil}) do
    kernels[k] = kernel.public.kernel(each)
  end
  about.experts = {kernels = kernels, count = given.kernels and #kernels or given.count or 2,
                   quadratic = given.gate == "quadratic"}
  return state.adopt(native.new(about, rows, mean, {}),
                     {data = about.data, skipped = about.skipped, kernel = kernels})
end

---@param e model
---@param k integer
---@return model
function composite.of_experts.expert(e, k)
  local experts = state.of(e).experts or options.fail("e:expert is for a mixture of experts")
  if options.expect("e:expert: the number", k, "integer") < 1 or k > #experts.kernels then
    options.fail("there is no expert %d among the %d", k, #experts.kernels)
  end
  local own <close> = state.part(e, k) or options.fail("e:expert: fit the experts first")
  local copy = own:clone()
  state.of(copy).extra.skipped = nil
  return copy
end

-- These are a model's own, under the names by which help finds the experts' pages.
for _, name in ipairs{"fit", "predict", "cv", "plot", "save"} do
  composite.of_experts[name] = function(...) return model.methods[name](...) end
end
calls.limit(composite.of_experts, "e:")

return {public = public}
