-- Kernels as values: their operators and methods. A bare constructor stands for its defaults.
local expression = require "covary.native.expression"
local native = require "covary.native.kernel"
local calls = require "covary.calls"
local options = require "covary.options"
local points = require "covary.points"

---@alias kernel userdata

local Kernel, methods = native.metatable, {}
local Constructor = {__name = "kernel"}
local value = {methods = methods, Constructor = Constructor}

--- The Lua functions that each kernel uses, kept from the collector for as long as it lives.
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

--- An operator means what it does in kernel text.
---@param sign string
---@return fun(a: any, b: any): kernel
local function operator(sign)
  return function(a, b)
    if getmetatable(a) == Constructor then a = a() end
    if getmetatable(b) == Constructor then b = b() end
    local made = expression.call(sign, a, b)
    return (held[a] or held[b]) and value.holding(made, held[a] or false, held[b] or false) or made
  end
end

---@param a any
---@param b any
---@return boolean
local function equal(a, b)
  if not (value.is(a) and value.is(b)) then return false end
  return not held[a] and not held[b] and tostring(a) == tostring(b)
end

for _, meta in ipairs{Kernel, Constructor} do
  meta.__eq, meta.__index = equal, methods
  for event, sign in pairs{__add = "+", __mul = "*", __sub = "-", __unm = "-", __div = "/",
                           __pow = "^"} do
    meta[event] = operator(sign)
  end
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
function Kernel.__call(k, x1, x2, settings, ...)
  if type(x2) == "table" and type(rawget(x2, "metric")) == "string" then
    calls.expect_no_more("a kernel", 2, settings)
    x2, settings = nil, x2
  end
  calls.expect_no_more("a kernel", 3, ...)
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
