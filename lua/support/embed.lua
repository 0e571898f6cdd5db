-- Writes files as a C table of covl_file, at build time. Lua is compiled here, so that the
-- program starts sooner. A file outside ROOT keeps only its own name.
-- usage: lua embed.lua OUTPUT.c SYMBOL ROOT FILE...
local output, symbol, root = ...

---@param bytes string
---@return string
local function literal(bytes)
  local escaped = bytes:gsub('[\0-\31"?\\\127-\255]', function(c)
    return ("\\%03o"):format(c:byte())
  end)
  return '"' .. escaped .. '"'
end

local out <close> = assert(io.open(output, "w"))
out:write('#include "support/binding.h"\n', "const covl_file ", symbol, "[] = {\n")
for i = 4, #arg do
  local file <close> = assert(io.open(arg[i], "rb"))
  local name = arg[i]:sub(1, #root) == root and arg[i]:sub(#root + 2) or arg[i]:match("[^/]*$")
  local bytes = file:read("a")
  if name:find("%.lua$") then bytes = string.dump(assert(load(bytes, "=" .. name, "t"))) end
  out:write("{", literal(name), ", ", literal(bytes), ", ", #bytes, "},\n")
end
out:write("{0}};\n")
