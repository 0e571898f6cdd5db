-- What the lists of problems are written with.
local gp = require "covary"

local P = {}
local FOLDERS = {own = "examples/data/", r = "build/study/", shared = "../shared/data/"}

---@param problems table[] the list to add to
---@param source string such as "r/Nile"
---@param y string a column, or "log COLUMN"
---@param options table those of gp.model; `rows` picks so many at random, and `first` in order
function P.real(problems, source, y, options)
  local folder, file = source:match("(%w+)/(.*)")
  local path = FOLDERS[folder] .. file .. ".csv"
  local rows, first = options.rows, options.first
  local name = ("%s, %s%s: %s"):format(file, y, (rows or first) and ", " .. (rows or first) or "",
                                      options.kernel or "default")
  options.rows, options.first, options.y = nil, nil, y:gsub("^log ", "")
  problems[#problems + 1] = {name = name, path = path, make = function()
    local data = gp.read(path)
    if rows then data = data[gp.permutation(#data, {seed = 1}):slice(1, rows)] end
    if first then data = data[gp.linspace(1, first, first)] end
    if options.y ~= y then data[options.y] = data[options.y]:log() end
    options.data = data
    return options
  end}
end

---@param count integer
---@return string[]
function P.numbered(count)
  local names = {}
  for j = 1, count do names[j] = "x" .. j end
  return names
end

---@param problems table[] the list to add to, with the seed of its first problem
---@param name string
---@param kernel string?
---@param make fun(): array, array, table? the inputs, the values, and further options
function P.made(problems, name, kernel, make)
  local seed = problems.first_seed + #problems
  problems[#problems + 1] = {name = name .. ": " .. (kernel or "default"), make = function()
    math.randomseed(seed)
    local x, y, options = make()
    options = options or {}
    options.x, options.y, options.kernel = x, y, kernel
    return options
  end}
end

function P.wave(t, period) return (2 * math.pi * t / period):sin() end
function P.noisy(y, sd) return y + sd * gp.randn(#y) end
function P.steps(count) return gp.linspace(1, count, count) end
function P.with_outliers(y, size) return y + size * gp.rand(#y):lt(0.03) * gp.randn(#y) end

--- A few visits a night, on a few of the nights of three seasons.
function P.nights(count)
  local night = (gp.rand(count) * 60):floor() * 2 + 365 * (gp.rand(count) * 3):floor()
  return night + 0.3 * gp.rand(count)
end

--- Applies a function of a list of numbers to random points in a box.
function P.simulate(count, box, f)
  local x, y = {}, {}
  for i = 1, count do
    x[i] = {}
    for j, side in ipairs(box) do x[i][j] = side[1] + math.random() * (side[2] - side[1]) end
    y[i] = f(table.unpack(x[i]))
  end
  return gp.array(x), gp.array(y)
end

function P.cube(inputs, low, high)
  local box = {}
  for j = 1, inputs do box[j] = {low, high} end
  return box
end

return P
