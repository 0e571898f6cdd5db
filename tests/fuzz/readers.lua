-- Each takes any bytes. It may refuse them with a message; a slip in our own code is an error.
local gp = require "covary"

local function try(body)
  local ok, why = pcall(body)
  if not ok and tostring(why):find("^covary/[%w_/]+%.lua:%d+:") then error(why, 0) end
end

local function with_file(bytes, body)
  local path = os.tmpname()
  local file = assert(io.open(path, "wb"))
  file:write(bytes):close()
  local _ <close> = setmetatable({}, {__close = function() os.remove(path) end})
  try(function() body(path) end)
end

local readers = {}

function readers.tables(bytes)
  with_file(bytes, function(path)
    local t = gp.read(path)
    tostring(t)
    gp.write("/dev/null", t)
  end)
end

function readers.models(bytes)
  with_file(bytes, function(path)
    local m <close> = gp.load(path)
    tostring(m)
    m:predict(m:data())
    m:gradient()
  end)
end

function readers.formulas(text)
  local x = {{0, 1}, {0.5, 2}, {3, -1}}
  local function use(kernel)
    local m <close> = gp.model{x = x, y = {1, 2, 4}, kernel = kernel, noise = 1}
    tostring(m)
    m:gradient()
  end
  try(function() use(gp.kernel(text)) end)
  try(function() use(gp.define{name = "fuzzed", formula = text, params = {length = 1, p = 2}}) end)
end

return readers
