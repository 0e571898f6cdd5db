-- Vectors and matrices of numbers.
local native = require "covary.native.array"

local array = {is = native.is, public = {}}

function array.public.array(list) return native.convert(list, "gp.array") end

function native.metatable.__tostring(a)
  local shown = {}
  for i = 1, math.min(#a, 10) do
    shown[i] = native.is(a[i]) and tostring(a[i]) or ("%.6g"):format(a[i])
  end
  return "{" .. table.concat(shown, ", ") .. (#a > 10 and ", ...}" or "}")
end

return array
