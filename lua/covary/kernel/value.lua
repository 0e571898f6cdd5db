-- Kernels as values: their operators and methods. A bare constructor stands for its defaults.
local native = require "covary.native.kernel"
local options = require "covary.options"
local points = require "covary.points"

---@alias kernel userdata

local Kernel, methods = native.metatable, {}
local Constructor = {__name = "kernel"}
local value = {methods = methods, Constructor = Constructor}

--- What a kernel's Lua functions hang on, so that they live as long as it does.
---@type table<kernel, table>
local held = setmetatable({}, {__mode = "k"})

---@param k any
---@return boolean
function value.is(k) return getmetatable(k) == Kernel or getmetatable(k) == Constructor end

---@param k any
---@param what string
---@return kernel
function value.expect(k, what)
  if not value.is(k) then options.fail("%s must be a kernel, not %s", what, options.show(k)) end
  return getmetatable(k) == Kernel and k or k()
end

--- Makes a new kernel keep the callbacks of its parts, and any given directly.
---@param made kernel
---@param ... any
---@return kernel
function value.holding(made, ...)
  local kept = {}
  for _, part in ipairs{...} do
    kept[#kept + 1] = held[part] or not value.is(part) and part or nil
  end
  held[made] = kept[1] and kept
  return made
end

---@param a any
---@param b any
---@return kernel
local function add(a, b)
  if type(a) == "number" or type(b) == "number" then
    options.fail("a number cannot be added to a kernel; use constant{variance = ...} or a mean")
  end
  a, b = value.expect(a, "a term of a sum"), value.expect(b, "a term of a sum")
  return value.holding(native.sum(a, b), a, b)
end

--- A number scales the kernel's own variances. Tied ones and those with priors keep their meaning,
--- so there it becomes a fixed factor.
---@param factor number
---@param k kernel
---@return kernel
local function times(factor, k)
  if not (factor >= 0 and factor < math.huge) then
    options.fail("a kernel can be multiplied only by a positive number, not %s",
                 options.show(factor))
  end
  local scaled = native.times(factor, k)
  if scaled then return scaled end
  local variance = {name = "variance", param = {value = factor, fixed = true}}
  return native.product(k, native.new(native.describe("constant").type, {args = {variance}}))
end

---@param a any
---@param b any
---@return kernel
local function multiply(a, b)
  if type(b) == "number" then a, b = b, a end
  b = value.expect(b, "a factor of a product")
  if type(a) == "number" then return value.holding(times(a, b), b) end
  a = value.expect(a, "a factor of a product")
  return value.holding(native.product(a, b), a, b)
end

---@param a any
---@param b any
---@return boolean
local function equal(a, b)
  if not (value.is(a) and value.is(b)) then return false end
  return not held[a] and not held[b] and tostring(a) == tostring(b)
end

for _, meta in ipairs{Kernel, Constructor} do
  meta.__add, meta.__mul, meta.__eq, meta.__index = add, multiply, equal, methods
  function meta.__sub()
    options.fail("kernels cannot be subtracted or negated: the result would be no covariance")
  end
  meta.__unm = meta.__sub
  function meta.__pow() options.fail("a kernel has no powers; write k * k for k^2") end
  function meta.__div() options.fail("kernels cannot be divided; write 0.5 * k for k/2") end
  function meta.__newindex()
    options.fail("a kernel cannot be changed; make a new one, or use m:set")
  end
end

---@param k kernel
---@return string
function Kernel.__tostring(k) return native.text(k) end

local metrics = {"euclidean", "lonlat"}

--- The covariance matrix.
---@param k kernel
---@param x1 any
---@param x2 any
---@param settings {metric: string?}?
---@return array
function Kernel.__call(k, x1, x2, settings)
  if type(x2) == "table" and type(rawget(x2, "metric")) == "string" then x2, settings = nil, x2 end
  local first = points.alone(x1, "the first points")
  first.lonlat = options.check("k(x1, x2)", settings, {metric = metrics}).metric == "lonlat"
  if x2 == nil then return native.matrix(k, first, first) end
  if first.variables and points.as_table(x2) then
    return native.matrix(k, first, {x = points.matching(x2, first.variables)})
  end
  return native.matrix(k, first, points.alone(x2, "the second points"))
end

---@param k kernel
---@param x any
---@param count integer?
---@param settings {seed: integer?, metric: string?, method: string?}?
---@return array
function methods.sample(k, x, count, settings)
  if type(count) == "table" then count, settings = nil, count end
  local given = options.check("k:sample", settings, {seed = "integer", metric = metrics,
                                                     method = {"auto", "cholesky", "circulant"}})
  local at = points.alone(x, "x")
  at.lonlat = given.metric == "lonlat"
  return native.sample(value.expect(k, "the first argument of k:sample"), at,
                       options.expect("k:sample: the count", count or 1, "count"),
                       given.seed or math.random(0), given.method)
end

--- Sums and products of valid kernels are valid, so each type in it is checked once.
---@param k kernel
---@return boolean ok
---@return string report
function methods.check(k)
  local all, reports = true, {}
  for i, handle in ipairs(native.types(value.expect(k, "the first argument of k:check"))) do
    local ok, report = require("covary.check").type(handle)
    all, reports[i] = all and ok, report
  end
  return all, table.concat(reports, "\n")
end

return value
