-- A figure as PNG, SVG or PDF. Lengths are in pixels, from the top left.
local native = require "covary.native.plot"
local axis = require "covary.plot.axis"
local gnuplot = require "covary.plot.gnuplot"
local options = require "covary.options"
local style = require "covary.plot.style"

local picture = {}

local SPAN = gnuplot.SPAN
local LETTER, LINE, EDGE = 8.4, 20, 14
local NOTE_LETTER, MOST_NOTE_LINES = 7.4, 4
local FULL_MAP = 500 * 500 -- on a smaller one, marks shrink as if there were more
local RING, DISC = 6, 7
local MOST_SYMBOLS, THICK_CLOUD, MOST_CELLS = 3000, 30000, 450

--- Each terminal has its own units of size, type, line width and point size.
local FORMATS = {
  png = {terminal = "pngcairo size %d,%d fontscale 1 font 'Sans,10'", point = 100,
         ending = "IEND"},
  svg = {terminal = "svg size %d,%d font 'DejaVu Sans,Verdana,sans-serif,13'", point = 70,
         ending = "</svg>"},
  pdf = {terminal = "pdfcairo size %d/96.,%d/96. fontscale 0.75 font 'Sans,10' linewidth 1.5",
         point = 100, ending = "%%EOF"},
}

---@param path string
---@return table
function picture.format_of(path)
  return FORMATS[(path:match("%.(%a+)$") or ""):lower()]
    or options.fail("a plot's file must end in .png, .svg or .pdf, unlike '%s'",
                    style.text(path, 200))
end

---@alias Box {left: number, top: number, right: number, bottom: number}
---@alias Page {script: Script, format: table, width: integer, height: integer}

---@param page Page
---@param x number
---@param y number
---@return string
local function at(page, x, y)
  return ("screen %d./%d, %d./%d"):format(x // 1, page.width, (page.height - y) // 1, page.height)
end

---@param colour integer|string|nil
---@return string
local function rgb(colour) return ("rgb '#%06x'"):format(style.colour(colour)) end

---@param page Page
---@param text string?
---@param room number
---@param x number
---@param y number
---@param how string
local function write(page, text, room, x, y, how)
  if not text then return end
  text = style.text(text, room / (LETTER * 0.85))
  -- gnuplot would leave this in an SVG as the start of a character's number.
  if page.format == FORMATS.svg then text = text:gsub("&#", "&\u{2060}#") end
  page.script:add("set label %s at %s %s noenhanced front", gnuplot.quote(text), at(page, x, y),
                  how)
end

---@param page Page
---@param layer Layer
---@param count integer
---@param is_ring boolean? the dark edge of a white marker
---@return string
local function symbol(page, layer, count, is_ring)
  local size = count <= 60 and 85 or count <= 300 and 65 or count <= 1000 and 42 or 30
  return ("pointtype %d pointsize %de-4 linecolor %s"):format(
    is_ring and RING or DISC, size * page.format.point, rgb(not is_ring and layer.colour or nil))
end

--- Few points are symbols. Many are an image, darker where they crowd.
---@param page Page
---@param panel Panel
---@param layer Layer
---@param box Box
---@param clauses string[]
local function add_points(page, panel, layer, box, clauses)
  local u, v = axis.place(panel.x, layer.x), axis.place(panel.y, layer.y)
  local width, height = box.right - box.left, box.bottom - box.top
  local _, kept = native.density(u, v, math.ceil(width), math.ceil(height))
  local count = kept:sum()
  if count > MOST_SYMBOLS then
    local side = math.max(2, math.max(width, height) / MOST_CELLS)
    local columns, rows = math.ceil(width / side), math.ceil(height / side)
    local counts, colour = native.density(u, v, columns, rows), style.colour(layer.colour)
    local opacity = counts:sign() * (135 + 75 * counts:log1p() / math.log(1 + counts:max()))
    -- A thick black cloud would hide the bands under it and the mean over it.
    if not layer.colour and counts:sum() > THICK_CLOUD then opacity = (opacity - 100):clamp(0) end
    local centres = ("(($1+.5)*%d/%d):(($2+.5)*%d/%d)"):format(SPAN, columns, SPAN, rows)
    clauses[#clauses + 1] = ("%s matrix using %s:(%d):(%d):(%d):3 with rgbalpha"):format(
      page.script:data(opacity), centres, colour >> 16, colour >> 8 & 255, colour & 255)
  elseif count > 0 then
    if layer.errors then
      clauses[#clauses + 1] = page.script:bars(panel, layer, kept) .. " linecolor "
        .. rgb(layer.colour or "guide")
    end
    local function crowded(number)
      return math.max(number, panel.z and math.min(1000, number * FULL_MAP / (width * height)) or 0)
    end
    local points = page.script:places(u[kept], v[kept]) .. " using 1:2 with points "
    clauses[#clauses + 1] = points .. symbol(page, layer, crowded(layer.crowd or count))
    if layer.colour == "marker" then
      clauses[#clauses + 1] = points .. symbol(page, layer, crowded(count), true)
    end
  end
end

---@param layer Layer
---@return string
local function stroke(layer)
  local width = layer.kind == "band" and "11" or layer.thin and "1.1" or "1.9"
  return ("linewidth %s linecolor %s"):format(width, rgb(layer.colour))
end

---@param page Page
---@param panel Panel
---@param box Box
---@return string[]
local function clauses_of(page, panel, box)
  local script, columns, clauses = page.script, math.ceil(box.right - box.left), {"NaN"}
  for _, layer in ipairs(panel.layers) do
    local line = layer.kind == "line"
      and script:line(axis.place(panel.x, layer.x), axis.place(panel.y, layer.y), columns)
    if line then
      clauses[#clauses + 1] = line .. " " .. stroke(layer)
    elseif layer.kind == "band" then
      clauses[#clauses + 1] = ("%s fillstyle solid noborder linecolor %s"):format(
        script:band(panel, layer, columns), rgb(layer.colour))
    elseif layer.kind == "image" then
      local rows, across = layer.values:shape()
      clauses[#clauses + 1] = ("%s matrix using ($1*%d/%d):($2*%d/%d):3 with image"):format(
        script:data(axis.place(panel.z, layer.values):clamp(0, 1) * SPAN), SPAN, across - 1, SPAN,
        rows - 1)
    else
      add_points(page, panel, layer, box, clauses)
    end
  end
  return clauses
end

---@param page Page
---@param name string
---@param ticks Tick[]
---@param is_bare boolean?
local function set_ticks(page, name, ticks, is_bare)
  local marks = {}
  for i, tick in ipairs(ticks) do
    marks[i] = ("'%s' %d"):format(is_bare and "" or tick.text, tick.place * SPAN // 1)
  end
  page.script:add(marks[1] and "set %stics out nomirror scale 0.5 (%s)" or "unset %stics", name,
                  table.concat(marks, ", "))
end

--- The height of a panel that is drawn to scale, over its width.
---@param panel Panel
---@return number
local function shape_of(panel)
  return (panel.y.to - panel.y.from) / (panel.x.to - panel.x.from) * (panel.stretch or 1)
end

--- The part of a panel's space that is left inside its axes.
---@param panel Panel
---@param space Box
---@param widest integer the letters of the longest mark on y
---@return Box
local function frame(panel, space, widest)
  local letters = select(2, axis.ticks(panel.x, (space.right - space.left) / LETTER))
  local overhang = math.max(EDGE, letters * LETTER / 2 + 4)
  local box = {left = space.left + LINE + EDGE + widest * LETTER + 6,
               right = space.right - overhang, top = space.top + (panel.title and LINE + 4 or 6),
               bottom = space.bottom - (panel.x.label and 2 * LINE or LINE) - EDGE}
  if panel.z then box.right = box.right - 26 - select(2, axis.ticks(panel.z, 16, true)) * LETTER end
  box.right, box.bottom = math.max(box.right, box.left + 10), math.max(box.bottom, box.top + 10)
  if panel.to_scale then
    local shape = shape_of(panel)
    local width = math.min(box.right - box.left, (box.bottom - box.top) / shape)
    local spare = (box.right - box.left - width) / 2
    box.left, box.right, box.bottom = box.left + spare, box.right - spare, box.top + width * shape
  end
  return box
end

---@param page Page
---@param panel Panel
---@param space Box
---@param widest integer
---@param is_framed boolean? the space is that inside the axes
---@param bar Box? where the colour bar goes, if not beside the panel
local function draw_panel(page, panel, space, widest, is_framed, bar)
  local script, box = page.script, is_framed and space or frame(panel, space, widest)
  local width, height = box.right - box.left, box.bottom - box.top
  script:add("set lmargin at screen %d./%d; set rmargin at screen %d./%d", box.left // 1,
             page.width, box.right // 1, page.width)
  script:add("set tmargin at screen 1-%d./%d; set bmargin at screen 1-%d./%d", box.top // 1,
             page.height, box.bottom // 1, page.height)
  set_ticks(page, "x", (axis.ticks(panel.x, width / LETTER)), panel.x.is_bare)
  set_ticks(page, "y", (axis.ticks(panel.y, height / LINE, true)), panel.y.is_bare)
  if panel.z then
    bar = bar or {left = box.right + 10, top = box.top, bottom = box.bottom}
    set_ticks(page, "cb", (axis.ticks(panel.z, (bar.bottom - bar.top) / LINE, true)))
    script:add(bar.is_drawn and "unset colorbox"
               or "set colorbox user origin %s size screen 14./%d, %d./%d",
               at(page, bar.left, bar.bottom), page.width, (bar.bottom - bar.top) // 1, page.height)
    bar.is_drawn = true
  end
  write(page, panel.title, space.right - box.left, box.left, box.top - 13, "left")
  write(page, panel.x.label, width, box.left + width / 2, box.bottom + 2 * LINE - 2, "center")
  write(page, panel.y.label, space.bottom - space.top, box.left - widest * LETTER - LINE - 6,
        box.top + height / 2, "center rotate by 90")
  script:add("plot %s\nunset label; unset arrow",
             table.concat(clauses_of(page, panel, box), ", "))
end

--- A note as lines of at most so many characters. A name stays with its value.
---@param note string?
---@param most number
---@return string[]
local function wrapped(note, most)
  local lines = {}
  for piece in style.text(note or "", MOST_NOTE_LINES * most):gsub(" = ", "\0"):gmatch("[^ ]+") do
    local word = piece:gsub("\0", " = ")
    local joined = lines[1] and lines[#lines] .. " " .. word
    local fits = joined and (utf8.len(joined) <= most or #lines == MOST_NOTE_LINES)
    lines[fits and #lines or #lines + 1] = fits and joined or word
  end
  return lines
end

--- Writes the title, the note and the legend, and gives the height that they take.
---@param page Page
---@param drawn Figure
---@return number
local function draw_heading(page, drawn)
  local y, room = EDGE / 2, page.width - 2 * EDGE
  if drawn.title then
    write(page, drawn.title, room / 1.25, EDGE, y + 14,
          page.format == FORMATS.svg and "left font ',17'" or "left font ',13'")
    y = y + LINE + 10
  end
  for _, line in ipairs(wrapped(drawn.note, room / NOTE_LETTER)) do
    write(page, line, room, EDGE, y + LINE / 2, "left textcolor rgb '#595959'")
    y = y + LINE + 2
  end
  local x = math.huge
  for _, layer in ipairs(style.legend(drawn)) do
    local label = style.text(layer.label, 40)
    local width = 46 + (utf8.len(label) - select(2, label:gsub("[ fijlrt.,]", "")) / 2) * LETTER
    if x + width > page.width then x, y = EDGE, y + LINE end
    local middle = y - LINE / 2
    if layer.kind == "points" then
      page.script:add("set label '' at %s point %s", at(page, x + 12, middle),
                      symbol(page, layer, 100, layer.colour == "marker"))
    else
      page.script:add("set arrow from %s to %s nohead %s", at(page, x, middle),
                      at(page, x + 20, middle), stroke(layer))
    end
    write(page, label, room, x + 26, middle, "left")
    x = x + width
  end
  return y + 4
end

--- Round the maps of an atlas: the room at the foot, and between them.
local ATLAS = {foot = 2 * LINE + 8, across = LINE, down = LINE + 8}

--- Where an atlas's maps start, and the size at which they fill the page's width.
---@param drawn Figure
---@param page {width: number}
---@return number left
---@return number width
---@return number height
local function measure_atlas(drawn, page)
  local first = drawn[1]
  local left = LINE + EDGE + 6 + select(2, axis.ticks(first.y, 10, true)) * LETTER
  local right = 2 * EDGE + 6 + select(2, axis.ticks(first.z, 16, true)) * LETTER
  local width = math.max(10, (page.width - left - right) / drawn.columns - ATLAS.across)
  return left, width, width * (first.to_scale and shape_of(first) or 1)
end

--- Maps of one region. Only the outer ones have numbers and labels, and one colour bar serves all.
---@param page Page
---@param drawn Figure
---@param top number
local function draw_atlas(page, drawn, top)
  local columns, rows = drawn.columns, math.ceil(#drawn / drawn.columns)
  local left, width, height = measure_atlas(drawn, page)
  local fitting = math.max(10,
                           math.min(height, (page.height - top - ATLAS.foot) / rows - ATLAS.down))
  width, height = drawn[1].to_scale and width * fitting / height or width, fitting
  local widest = select(2, axis.ticks(drawn[1].y, height / LINE, true))
  local bar = {left = left + columns * (width + ATLAS.across), top = top + ATLAS.down}
  bar.bottom = bar.top + math.min(rows * (height + ATLAS.down) - ATLAS.down,
                                  math.max(height, 16 * LINE))
  for i, panel in ipairs(drawn) do
    local x, y = left + (i - 1) % columns * (width + ATLAS.across),
      bar.top + (i - 1) // columns * (height + ATLAS.down)
    panel.x.is_bare, panel.y.is_bare = i + columns <= #drawn, (i - 1) % columns > 0
    if panel.x.is_bare then panel.x.label = nil end
    if panel.y.is_bare then panel.y.label = nil end
    draw_panel(page, panel, {left = x, top = y, right = x + width, bottom = y + height}, widest,
               true, bar)
  end
end

---@param page Page
---@param drawn Figure
---@param top number
local function draw_panels(page, drawn, top)
  local columns = drawn.columns or 1
  local rows = math.ceil(#drawn / columns)
  local width, height, widest = page.width / columns, (page.height - top) / rows, 0
  for _, panel in ipairs(drawn) do
    widest = math.max(widest, (select(2, axis.ticks(panel.y, height / LINE, true))))
  end
  local origin, gap = 0, 0
  if drawn.shares_axes then
    origin, gap = LINE + EDGE + widest * LETTER + 6, LINE
    width, height = (page.width - origin) / columns, (page.height - top - 2 * LINE) / rows
  end
  for i, panel in ipairs(drawn) do
    local left, upper = origin + (i - 1) % columns * width, top + (i - 1) // columns * height
    local space = {left = left, top = upper, right = left + math.max(10, width - gap),
                   bottom = upper + math.max(10, height - gap)}
    if not panel.is_blank then draw_panel(page, panel, space, widest, drawn.shares_axes) end
  end
end

--- Rows of maps get more height than curves do, but no more than the maps can fill.
---@param drawn Figure
---@param page {width: integer, height: integer}
---@return integer
local function height_for_maps(drawn, page)
  local columns, filled, has_maps = drawn.columns or 1, 0, false
  for _, panel in ipairs(drawn) do
    has_maps = has_maps or panel.to_scale
    filled = math.max(filled, not panel.to_scale and math.huge
                              or (page.width / columns - 7 * LINE) * shape_of(panel) + 4 * LINE)
  end
  if not has_maps then return page.height end
  local rows, heading = math.ceil(#drawn / columns), 3 * LINE + #(drawn.note or "") // 100 * LINE
  local usual = rows > 1 and heading + 17 * LINE * rows or page.height
  return math.floor(math.max(200, math.min(8000, usual, heading + rows * filled)))
end

---@param drawn Figure
---@param path string whose ending gives the format
---@param size {width: integer?, height: integer?}
---@return string bytes
function picture.draw(drawn, path, size)
  local format, columns = picture.format_of(path), drawn.columns or 1
  local rows = math.ceil(#drawn / columns)
  local page = {format = format, width = size.width or columns > 1 and 1000 or 900,
                height = size.height or math.max(540, 60 + (columns > 1 and 250 or 190) * rows)}
  page.height = size.height or height_for_maps(drawn, page)
  if drawn.shares_colours then
    local heading = (drawn.note and 5 or 4) * LINE
    local tall = heading + ATLAS.foot + rows * (select(3, measure_atlas(drawn, page)) + ATLAS.down)
    page.height = size.height or math.ceil(math.min(tall, 2 * page.width))
  elseif drawn.shares_axes then
    page.width = size.width or math.max(640, 100 + 200 * columns)
    page.height = size.height or page.width
  end
  local script = gnuplot.script(format.terminal:format(page.width, page.height)
                                .. " noenhanced background 'white'")
  page.script = script
  local stops = {}
  for i, colour in ipairs(style.PALETTE) do stops[i] = ("%d '#%06x'"):format(i, colour) end
  script:add("set palette defined (%s); set cbrange [0:%d]", table.concat(stops, ", "), SPAN)
  script:add("set border 3 linecolor rgb '#595959'; set tics textcolor rgb '#404040'")
  script:add("set grid back linetype 1 linecolor rgb '#ececec'; set multiplot")
  script:add("set clip two")
  local lay_out = drawn.shares_colours and draw_atlas or draw_panels
  lay_out(page, drawn, draw_heading(page, drawn))
  script:add("unset multiplot")
  return script:run(function(bytes) return bytes:find(format.ending, -16, true) end)
end

return picture
