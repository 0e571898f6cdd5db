-- Scripts for gnuplot, and running them. It is never told a file's name: it answers down a pipe.
local native = require "covary.native.plot"
local output = require "covary.native.plot_output"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local cluster = require "covary.cluster"
local options = require "covary.options"
local style = require "covary.plot.style"

--- Positions in a panel are whole numbers up to this.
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

--- Adds columns of positions as a block of data.
---@param ... array
---@return string
function Script:places(...) return self:data(array.stack{...} * SPAN) end

--- gnuplot's -d leaves out the start-up files.
---@param text string
---@param is_whole fun(drawn: string): any
---@return string
local function run(text, is_whole)
  local folder = (os.getenv "TMPDIR" or ""):match ".+" or "/tmp"
  local script <close>, script_path = output.scratch(folder)
  local messages <close>, messages_path = output.scratch(folder)
  local written, cause = script:write(text, "\nunset output\n")
  if written then written, cause = script:flush() end
  if not written then options.fail("cannot write a temporary file in %s: %s", folder, cause) end
  local pipe <close> = assert(io.popen(("exec 2>%s; gnuplot -d %s </dev/null"):format(messages_path,
                                                                                      script_path)))
  local drawn = pipe:read "a"
  local ok, _, status = pipe:close()
  if ok and drawn and is_whole(drawn) then return drawn end
  if status == NOT_FOUND then
    options.fail("plots need gnuplot, which is not installed; on Debian or Ubuntu, get it with: "
                 .. "sudo apt install gnuplot-nox")
  end
  local last = ok and "it did not finish the picture" or ("it ended with status %d"):format(status)
  for line in messages:lines() do
    last = line:match("line %d+: (.*%S)") or line:match("%S.*") or last
  end
  options.fail("gnuplot failed: %s", style.text(last, 200))
end

--- What gnuplot writes. It may claim success after its graphics library has given up.
---@param is_whole fun(drawn: string): any
---@return string
function Script:run(is_whole)
  return cluster.once("drawing a plot", run, table.concat(self, "\n"), is_whole)
end

---@param terminal string
---@return Script
function gnuplot.script(terminal)
  return setmetatable({"set encoding utf8", "set terminal " .. terminal, "unset key",
                       ("set xrange [0:%d]; set yrange [0:%d]"):format(SPAN, SPAN)}, Script)
end

--- Text as a string in which only letters and digits stand for themselves, so that nothing in it
--- can end the string or be substituted. gnuplot 5 would take a fourth octal digit where gnuplot 6
--- takes three, so each escape ends a string, and the next is joined on.
---@param text string
---@return string
function gnuplot.quote(text)
  local function escape(c) return ('\\%03o"."'):format(c:byte()) end
  return '"' .. text:gsub("[^A-Za-z0-9 ]", escape) .. '"'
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
  local low, high = axis.bar_ends(layer)
  return self:places(axis.place(panel.x, layer.x[kept]), axis.place(panel.y, low[kept]):clamp(0),
                     axis.place(panel.y, high[kept]))
    .. " using 1:2:(0):($3-$2) with vectors nohead"
end

return gnuplot
