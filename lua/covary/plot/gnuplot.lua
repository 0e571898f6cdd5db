-- Scripts for gnuplot, and running them. It is never told a file's name: it answers down a pipe.
local native = require "covary.native.plot"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local options = require "covary.options"
local style = require "covary.plot.style"

--- Places in a panel are whole numbers up to this.
local SPAN = 100000
local gnuplot = {SPAN = SPAN}

local NOT_FOUND, MOST_CORNERS_A_COLUMN = 127, 16

---@class Script
---@field [integer] string
local Script = {}
Script.__index = Script

---@param format string
function Script:add(format, ...) self[#self + 1] = format:format(...) end

--- Adds a matrix as a block of data, and gives its name.
---@param matrix array
---@return string
function Script:data(matrix)
  local name = "$d" .. #self
  self[#self + 1] = ("%s << END\n%sEND"):format(name, native.text(matrix))
  return name
end

--- Adds columns of places as a block of data.
---@param ... array
---@return string
function Script:places(...) return self:data(array.stack{...} * SPAN) end

---@return {path: string} removed when it is closed
local function temporary()
  return setmetatable({path = os.tmpname()}, {__close = function(file) os.remove(file.path) end})
end

--- What gnuplot writes. Its -d leaves out the start-up files.
---@return string
function Script:run()
  local script <close> = temporary()
  local messages <close> = temporary()
  local file <close> = assert(io.open(script.path, "wb"))
  local written, cause = file:write(table.concat(self, "\n"), "\nunset output\n")
  if written then written, cause = file:flush() end
  if not written then options.fail("cannot write %s: %s", script.path, cause) end
  local pipe <close> = assert(io.popen(("exec 2>%s; gnuplot -d %s </dev/null"):format(messages.path,
                                                                                      script.path)))
  local drawn = pipe:read "a"
  local ok, _, status = pipe:close()
  if ok and drawn and drawn ~= "" then return drawn end
  if status == NOT_FOUND then
    options.fail("plots need gnuplot, which is not installed; on Debian or Ubuntu, get it with: "
                 .. "sudo apt install gnuplot-nox")
  end
  local last = ok and "it drew nothing" or ("it ended with status %d"):format(status)
  for line in io.lines(messages.path) do
    last = line:match("line %d+: (.*%S)") or line:match("%S.*") or last
  end
  options.fail("gnuplot failed: %s", style.text(last, 200))
end

---@param terminal string
---@return Script
function gnuplot.script(terminal)
  return setmetatable({"set encoding utf8", "set terminal " .. terminal, "unset key",
                       ("set xrange [0:%d]; set yrange [0:%d]"):format(SPAN, SPAN)}, Script)
end

--- Text as a string in which only letters and digits stand for themselves, so that nothing in it
--- can end the string or be substituted. After \0, gnuplot reads three more octal digits.
---@param text string
---@return string
function gnuplot.quote(text)
  return '"' .. text:gsub("[^A-Za-z0-9 ]", function(c) return ("\\0%03o"):format(c:byte()) end)
    .. '"'
end

--- A band as a plot's clause, thinned to so many columns.
---@param panel Panel
---@param layer Layer
---@param columns integer
---@return string
function Script:band(panel, layer, columns)
  local u = axis.place(panel.x, layer.x)
  local low, high, kept = native.envelope(u, axis.place(panel.y, layer.low),
                                          axis.place(panel.y, layer.high), columns)
  return self:places(u[kept], low[kept], high[kept]) .. " using 1:2:3 with filledcurves"
end

--- A line as a plot's clause, or nil if it is a tangle that is better drawn as its points.
---@param u array
---@param v array
---@param columns integer
---@return string?
function Script:line(u, v, columns)
  local kept = native.outline(u, v, columns)
  if #u < 2 or kept:sum() > MOST_CORNERS_A_COLUMN * math.max(columns, 1000) then return nil end
  return self:places(u[kept], v[kept]) .. " using 1:2 with lines"
end

--- Error bars as a plot's clause.
---@param panel Panel
---@param layer Layer
---@param kept array a mask
---@return string
function Script:bars(panel, layer, kept)
  local y, errors = layer.y[kept], layer.errors[kept]
  return self:places(axis.place(panel.x, layer.x[kept]), axis.place(panel.y, y - errors),
                     axis.place(panel.y, y + errors))
    .. " using 1:2:(0):($3-$2) with vectors nohead"
end

return gnuplot
