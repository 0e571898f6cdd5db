-- Writes files as a C table of covl_file, at build time.
-- usage: lua embed.lua OUTPUT.c SYMBOL ROOT FILE...
local output, symbol, root = ...

local function literal(text)
  local escaped = text:gsub('[^%w %p]', function(c) return ("\\%03o"):format(c:byte()) end)
  return '"' .. escaped .. '"'
end

local out <close> = assert(io.open(output, "w"))
out:write('#include "support/binding.h"\n', "const covl_file ", symbol, "[] = {\n")
for i = 4, #arg do
  local file <close> = assert(io.open(arg[i], "rb"))
  local text = file:read("a"):gsub('[\\"?]', "\\%0")
  out:write("{", literal(arg[i]:sub(#root + 2)), ", ", literal(text), "},\n")
end
out:write("{0}};\n")
