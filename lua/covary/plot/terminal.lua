-- A figure as text. gnuplot draws each layer on a grid of dots, and the dots are folded into
-- characters: Braille patterns on a UTF-8 terminal, and ASCII anywhere else.
local native = require "covary.native.plot"
local output = require "covary.native.plot_output"
local axis = require "covary.plot.axis"
local gnuplot = require "covary.plot.gnuplot"
local style = require "covary.plot.style"
local system = require "covary.system"

local WIDEST, TALLEST, NARROWEST_PANEL, MOST_SYMBOLS = 160, 32, 36, 200

local ASCII = {across = 1, down = 1, band = ":", wide = ".", point = "o", line = "*", guide = "-",
               bar = "|", upright = "|", level = "-", corner = "+", y_tick = "+", x_tick = "+",
               plus_minus = "+/-", series = {"o", "x", "#", "@", "%", "&", "$", "v"}}
local UNICODE = {across = 2, down = 4, band = "░", wide = "·", point = "•", line = "⠒", guide = "⠒",
                 upright = "│", level = "─", corner = "└", y_tick = "┤", x_tick = "┬",
                 plus_minus = "±", series = {"•", "×", "▪", "▴", "◦", "▾", "▫", "+"}}
local BRAILLE, DOTS = 0x2800, {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}

--- The palette in a terminal's 256 colours, and without colour.
local TINTS = {53, 54, 60, 24, 30, 36, 35, 71, 77, 113, 184, 226}
local WHITE = 231
local SHADES = {".", ":", "-", "=", "+", "*", "#", "%", "@"}

---@alias Screen {glyphs: table, has_colour: boolean}
---@alias Cell {glyph: string?, dots: integer?, ink: integer?, paper: integer?}

---@return boolean
local function shows_unicode()
  for _, name in ipairs{"LC_ALL", "LC_CTYPE", "LANG"} do
    local locale = os.getenv(name) or ""
    if locale ~= "" then
      return system.is_screen(io.stdout) and locale:lower():find("utf%-?8") ~= nil
    end
  end
  return false
end

---@param screen Screen
---@param cell Cell
---@return string
local function paint(screen, cell)
  local glyph = cell.glyph or cell.dots and utf8.char(BRAILLE + cell.dots) or " "
  if not screen.has_colour or not (cell.ink or cell.paper) then return glyph end
  return ("\27[38;5;%dm"):format(cell.ink or WHITE)
    .. (cell.paper and ("\27[48;5;%dm"):format(cell.paper) or "") .. glyph .. "\27[0m"
end

--- The columns that text takes, without its colours. East Asian letters and emoji take two.
---@param text string
---@return integer
local function width_of(text)
  local width = 0
  for _, code in utf8.codes((text:gsub("\27%[[%d;]*m", ""))) do
    local wide = code >= 0x2e80 and code < 0xd7a4 or code >= 0xff01 and code <= 0xff60
      or code >= 0x1f300
    width = width + (wide and 2 or 1)
  end
  return width
end

---@param screen Screen
---@param layer Layer
---@return Cell
local function sample(screen, layer)
  local glyphs, colour = screen.glyphs, layer.colour
  local _, tint = style.colour(colour)
  if layer.kind == "band" then
    return {glyph = screen.has_colour and " " or glyphs[colour], paper = tint}
  end
  local glyph = layer.kind == "line" and (colour == "guide" and glyphs.guide or glyphs.line)
    or type(colour) == "number" and glyphs.series[(colour - 1) % #glyphs.series + 1] or glyphs.point
  return {glyph = glyph, ink = tint}
end

--- What gnuplot is to draw for a panel. A pass is a plot's clause, and the look of its dots.
---@param screen Screen
---@param script Script
---@param panel Panel
---@param columns integer of dots
---@param rows integer
---@return {clause: string, look: Cell}[]
local function passes_of(screen, script, panel, columns, rows)
  local passes, is_fine = {}, screen.glyphs.down > 1
  local function add(clause, look, as_dots)
    passes[#passes + 1] = {clause = clause, look = as_dots and is_fine and {ink = look.ink} or look}
  end
  for _, layer in ipairs(panel.layers) do
    local look = sample(screen, layer)
    if layer.kind == "band" then
      add(script:band(panel, layer, columns), look)
    elseif layer.kind ~= "image" then
      local u, v = axis.place(panel.x, layer.x), axis.place(panel.y, layer.y)
      local line = layer.kind == "line" and script:line(u, v, columns)
      local kept = select(2, native.density(u, v, 2 * columns, 2 * rows))
      local is_few = kept:sum() <= MOST_SYMBOLS
      if line then
        add(line, look, true)
      elseif kept:sum() > 0 and (is_few or not panel.z) then
        if layer.errors and is_few then
          add(script:bars(panel, layer, kept), {glyph = screen.glyphs.bar, ink = look.ink}, true)
        end
        add(script:places(u[kept], v[kept]) .. " using 1:2 with dots", look, not is_few)
      end
    end
  end
  return passes
end

---@param screen Screen
---@param panel Panel
---@param cells Cell[][]
local function lay_image(screen, panel, cells)
  local values = axis.place(panel.z, panel.layers[1].values):clamp(0, 1)
  local rows, columns = values:shape()
  local function pick(scale, across, down)
    local value = values[math.floor((1 - down / #cells) * (rows - 1) + 1.5)]
                        [math.floor(across / #cells[1] * (columns - 1) + 1.5)]
    return value == value and scale[math.min(#scale, math.floor(value * #scale) + 1)] or nil
  end
  for i, row in ipairs(cells) do
    for j, cell in ipairs(row) do
      if not screen.has_colour then
        cell.glyph = pick(SHADES, j - 0.5, i - 0.5)
      elseif screen.glyphs.down > 1 then
        cell.ink, cell.paper = pick(TINTS, j - 0.5, i - 0.75), pick(TINTS, j - 0.5, i - 0.25)
        cell.glyph = cell.ink and "▀"
      else
        cell.paper = pick(TINTS, j - 0.5, i - 0.5)
      end
    end
  end
end

--- Lays one of gnuplot's pages over the cells.
---@param glyphs table
---@param page string
---@param look Cell without a glyph, the dots themselves show
---@param cells Cell[][]
local function lay_page(glyphs, page, look, cells)
  local y = 0
  for line in page:gmatch("([^\n]*)\n") do
    -- A band fills a character only if it reaches the middle.
    local counts = not look.paper or glyphs.down == 1 or y % 4 == 1 or y % 4 == 2
    for after in (counts and line or ""):gmatch("%S()") do
      local x = after - 2
      local cell = (cells[y // glyphs.down + 1] or {})[x // glyphs.across + 1] or {}
      cell.glyph, cell.ink, cell.paper = look.glyph, look.ink, look.paper or cell.paper
      cell.dots = not look.glyph and (cell.dots or 0) | DOTS[y % 4 + 1][x % 2 + 1] or nil
    end
    y = y + 1
  end
end

---@param screen Screen
---@param panel Panel
---@param width integer
---@param height integer
---@return Cell[][]
local function draw_cells(screen, panel, width, height)
  local cells, columns, rows = {}, width * screen.glyphs.across, height * screen.glyphs.down
  for i = 1, height do
    cells[i] = {}
    for j = 1, width do cells[i][j] = {} end
  end
  if panel.z then lay_image(screen, panel, cells) end
  local script = gnuplot.script(("dumb feed mono size %d,%d"):format(columns, rows))
  script:add("unset border; unset tics; set style fill solid noborder")
  script:add("set margins at screen 0, at screen 1, at screen 0, at screen 1")
  local passes = passes_of(screen, script, panel, columns, rows)
  for _, pass in ipairs(passes) do script:add("plot %s", pass.clause) end
  script:add("plot NaN")
  local function is_whole(text) return select(2, text:gsub("\f", "")) >= #passes end
  local pages = script:run(is_whole):gmatch("\f([^\f]*)")
  for _, pass in ipairs(passes) do lay_page(screen.glyphs, pages(), pass.look, cells) end
  return cells
end

--- The character in which gnuplot puts a place.
---@param place number
---@param cells integer
---@param dots integer in each
---@return integer
local function cell_of(place, cells, dots)
  return math.floor(place * (cells * dots - 1) + 0.5) // dots + 1
end

--- The x axis, and its marks' labels.
---@param glyphs table
---@param ticks Tick[]
---@param indent integer
---@param width integer
---@return string, string
local function x_axis(glyphs, ticks, indent, width)
  local rule, labels = {}, ""
  for j = 1, width do rule[j] = glyphs.level end
  for _, tick in ipairs(ticks) do
    local j = cell_of(tick.place, width, glyphs.across)
    local start = math.max(0,
                           math.min(indent + j - #tick.text // 2, indent + 1 + width - #tick.text))
    if start > #labels or labels == "" then
      rule[j], labels = glyphs.x_tick, labels .. (" "):rep(start - #labels) .. tick.text
    end
  end
  return (" "):rep(indent) .. glyphs.corner .. table.concat(rule), labels
end

---@param screen Screen
---@param z Axis
---@return string
local function colour_scale(screen, z)
  local digits = math.log(math.max(-z.from, z.to) / (z.to - z.from), 10) // 1 + 3
  local steps = {}
  for i, step in ipairs(screen.has_colour and TINTS or SHADES) do
    steps[i] = screen.has_colour and paint(screen, {paper = step}) or step
  end
  digits = math.floor(math.max(3, math.min(16, digits)))
  local function shown(value) return axis.number(z.is_log and 10 ^ value or value, digits) end
  return ("%s %s %s%s"):format(shown(z.from), table.concat(steps), shown(z.to),
                               z.is_log and " (log)" or "")
end

---@param screen Screen
---@param panel Panel
---@param room integer
---@param height integer of the area inside the axes
---@param indent integer
---@return string[]
local function draw_panel(screen, panel, room, height, indent)
  local glyphs, width = screen.glyphs, math.max(4, room - indent - 2)
  if panel.to_scale then
    local shape = (panel.y.to - panel.y.from) / (panel.x.to - panel.x.from) / 2
      * (panel.stretch or 1)
    width = math.max(4, math.min(width, math.floor(height / shape)))
    height = math.max(3, math.min(height, math.ceil(width * shape)))
  end
  local labels = {}
  for _, tick in ipairs((axis.ticks(panel.y, height, true))) do
    labels[cell_of(1 - tick.place, height, glyphs.down)] = tick.text
  end
  local heading = {panel.y.label}
  heading[#heading + 1] = panel.title and ("[%s]"):format(panel.title)
  local lines = {style.text(table.concat(heading, "  "), room - 1)}
  for i, row in ipairs(draw_cells(screen, panel, width, height)) do
    for j, cell in ipairs(row) do row[j] = paint(screen, cell) end
    lines[i + 1] = (" "):rep(indent - #(labels[i] or "")) .. (labels[i] or "")
      .. (labels[i] and glyphs.y_tick or glyphs.upright) .. table.concat(row)
  end
  lines[height + 2], lines[height + 3] = x_axis(glyphs, axis.ticks(panel.x, width), indent, width)
  local function centre(text)
    local start = math.min(indent + (width - width_of(text)) // 2, room - width_of(text))
    lines[#lines + 1] = (" "):rep(start) .. text
  end
  if panel.x.label then centre(style.text(panel.x.label, width)) end
  if panel.z then centre(colour_scale(screen, panel.z)) end
  return lines
end

--- The title, the note and the legend, wrapped.
---@param screen Screen
---@param drawn Figure
---@param width integer
---@return string[]
local function heading_of(screen, drawn, width)
  local lines = {drawn.title and system.styled(io.stdout, "bold", style.text(drawn.title, width))}
  local function wrap(pieces, between)
    for i, piece in ipairs(pieces) do
      local joined = i > 1 and lines[#lines] .. between .. piece
      local fits = joined and width_of(joined) <= width
      lines[fits and #lines or #lines + 1] = fits and joined or piece
    end
  end
  local words, entries = {}, {}
  for word in style.text(drawn.note or "", 3 * width):gmatch("[^ ]+") do
    words[#words + 1] = word
  end
  for i, layer in ipairs(style.legend(drawn)) do
    local label = layer.label:gsub("±", screen.glyphs.plus_minus)
    entries[i] = paint(screen, sample(screen, layer)) .. " " .. style.text(label, width - 2)
  end
  wrap(words, " ")
  wrap(entries, "   ")
  return lines
end

---@param drawn Figure
---@param size {width: integer?, height: integer?}
---@return string
return function(drawn, size)
  local screen = {glyphs = shows_unicode() and UNICODE or ASCII,
                  has_colour = system.has_colour(io.stdout)}
  local width = size.width or math.min(WIDEST, system.columns(io.stdout) or 80)
  local lines = heading_of(screen, drawn, width)
  local columns = math.max(1, math.min(drawn.columns or 1, width // NARROWEST_PANEL))
  local rows, room = math.ceil(#drawn / columns), width // columns
  local total = size.height or math.min(TALLEST * rows, (output.lines() or 26) - 2)
  local height = math.max(size.height and 3 or 6,
                          (total - #lines) // rows - (drawn[1].z and 5 or 4))
  local indent = 0
  for _, panel in ipairs(drawn) do
    indent = math.max(indent, select(2, axis.ticks(panel.y, height, true)) + 1)
  end
  for first = 1, #drawn, columns do
    local top = #lines
    for i = first, math.min(#drawn, first + columns - 1) do
      for k, line in ipairs(draw_panel(screen, drawn[i], room, height, indent)) do
        local left = lines[top + k] or ""
        lines[top + k] = left .. (" "):rep((i - first) * room - width_of(left)) .. line
      end
    end
  end
  return (table.concat(lines, "\n") .. "\n"):gsub(" +\n", "\n") .. ""
end
