-- The operators and methods of arrays.
local native = require "covary.native.array"
local elementwise = require "covary.native.array_math"
local rows = require "covary.native.array_rows"
local stats = require "covary.native.array_stats"
local calls = require "covary.calls"
local display = require "covary.array.display"
local options = require "covary.options"

local meta = native.metatable
local methods = meta.methods

---@param from table<string, function>
---@param names string
---@param to table
---@param prefix string?
local function adopt(from, names, to, prefix)
  for name in names:gmatch("%S+") do to[(prefix or "") .. name] = from[name] end
end

adopt(elementwise, "add sub mul div idiv mod pow band bor", meta, "__")
adopt(elementwise, "lt le gt ge eq ne", methods)
adopt(native, "shape column transpose list", methods)
adopt(rows, "select where", methods)
adopt(stats, "count sum mean var cumsum", methods)
for name, apply in pairs(elementwise.functions) do methods[name] = apply end

meta.__tostring = display.array

---@param a array
---@return array
function meta.__unm(a) return a * -1 end

---@param mask array
---@return array
function meta.__bnot(mask) return mask:eq(0) end

-- Lua turns whatever a comparison returns into true or false.
function meta.__lt()
  options.fail("arrays are compared with a:lt(b), a:le(b), a:gt(b), a:ge(b), a:eq(b) and a:ne(b)")
end
meta.__le = meta.__lt

---@param a array
---@return array
function methods.copy(a) return native.copy(a, native.kind(a)) end

---@param a array
---@return array
function methods.dates(a) return native.copy(a, "dates") end

---@param a array
---@return array
function methods.numbers(a) return native.copy(a, "numbers") end

---@param a array
---@return array mask
function methods.gaps(a) return elementwise.gaps(a, 0) end

---@param a array
---@param low number|numbers|nil
---@param high number|numbers|nil
---@return array
function methods.clamp(a, low, high)
  return elementwise.at_most(elementwise.at_least(a, low or -math.huge), high or math.huge)
end

---@param a array
---@param apply fun(value: number): number
---@return array
function methods.map(a, apply)
  return elementwise.map(a, options.expect("map: the argument", apply, "function"))
end

--- Works from copies, since the rows or the values may be the array itself.
---@param a array
---@param chosen numbers
---@param values number|numbers
function methods.assign(a, chosen, values)
  rows.assign(a, native.is(chosen) and chosen:copy() or chosen,
              native.is(values) and values:copy() or values)
end

--- As string.sub: both ends count, negative ones from the back, and they may overshoot.
---@param a array
---@param from integer?
---@param to integer?
---@param step integer?
---@return array
function methods.slice(a, from, to, step)
  step = options.expect("slice: the step", step or 1, "integer")
  if step == 0 then options.fail("slice: the step cannot be 0") end
  from = options.expect("slice: the start", from or (step > 0 and 1 or -1), "integer")
  to = options.expect("slice: the end", to or (step > 0 and -1 or 1), "integer")
  from, to = from < 0 and #a + 1 + from or from, to < 0 and #a + 1 + to or to
  if step > 0 then
    from, to = math.max(from, 1), math.min(to, #a)
  else
    from, to = math.min(from, #a), math.max(to, 1)
  end
  local count = math.max(((to + 0.0) - from) // step + 1, 0)
  return a[native.linspace(from, from + (count - 1) * step, count)]
end

---@param a array
---@return array
function methods.diff(a) return a:slice(2) - a:slice(1, -2) end

---@param a array
---@param settings {descending: boolean}?
---@return array
function methods.order(a, settings)
  local descending = options.check("sort", settings, {descending = "boolean"}).descending
  return rows.order(descending and -a or a)
end

---@param a array
---@param settings {descending: boolean}?
---@return array
function methods.sort(a, settings) return a[a:order(settings)] end

---@param a array
---@return number
function methods.min(a) return (stats.extreme(a, -1)) end

---@param a array
---@return number
function methods.max(a) return (stats.extreme(a, 1)) end

---@param a array
---@return integer?
function methods.argmin(a) return (select(2, stats.extreme(a, -1))) end

---@param a array
---@return integer?
function methods.argmax(a) return (select(2, stats.extreme(a, 1))) end

---@param a array
---@return number
function methods.sd(a) return math.sqrt(a:var()) end

---@param a array
---@param share number|numbers
---@return number|array
function methods.quantile(a, share)
  if type(share) == "number" then return stats.quantiles(a, {share})[1] end
  return stats.quantiles(a, share)
end

---@param a array
---@return number
function methods.median(a) return a:quantile(0.5) end

---@param a array
---@param b numbers
---@return number
function methods.cor(a, b)
  b = native.convert(b, "cor: the other array")
  -- Adding zero times the other spreads its NaNs, so that both have the same gaps.
  a, b = a + 0 * b, b + 0 * a
  a, b = a - a:mean(), b - b:mean()
  return (a * b):sum() / (math.sqrt((a * a):sum()) * math.sqrt((b * b):sum()))
end

calls.guard(methods, "a", native.is, "an array")

return methods
