-- A ranking as one page of HTML, which needs no other file and runs no script.
local output = require "covary.native.plot_output"
local axis = require "covary.plot.axis"
local cluster = require "covary.cluster"
local errors = require "covary.errors"
local figure_of = require "covary.plot.model"
local options = require "covary.options"
local picture = require "covary.plot.picture"
local state = require "covary.model.state"
local style = require "covary.plot.style"

local page = {}

local MOST_SPLIT_INPUTS = 3

local FRAME = [[
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>%s</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #262626; background: white; max-width: 60rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin-bottom: 0; }
h2 { font-size: 1.2rem; margin-top: 2rem; border-bottom: 1px solid #ddd; }
.aside { color: #595959; }
.wide, pre { overflow-x: auto; }
table { border-collapse: collapse; width: 100%%; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25rem 0.6rem; text-align: right; white-space: nowrap; vertical-align: top; }
th:last-child, td:last-child { text-align: left; white-space: normal; min-width: 14rem; }
tbody tr:first-child { background: #dcebf5; }
code, pre { font: 0.85rem/1.5 ui-monospace, monospace; }
pre { background: #f6f6f6; padding: 0.8rem; }
img { max-width: 100%%; }
</style>
</head>
<body>
%s
</body>
</html>
]]

local ENTITIES = {["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;"}

---@param text string
---@return string
local function escaped(text)
  return (text:gsub("[^\n]+", function(line) return style.text(line, #line) end)
    :gsub('[&<>"]', ENTITIES))
end

---@param name string
---@param text string
---@return string
local function element(name, text)
  return ("<%s>%s</%s>"):format(name, escaped(text), name)
end

---@param text string
---@return string
local function aside(text) return ('<p class="aside">%s</p>'):format(escaped(text)) end

--- A picture goes in as the source of an image, where it cannot run scripts or affect the page.
---@param m model
---@param settings table of m:plot
---@param caption string
---@return string
local function image(m, settings, caption)
  local drawn = figure_of(m, settings)
  for _, panel in ipairs(drawn) do axis.settle(panel) end
  local svg = cluster.once("drawing a report", picture.draw, drawn, ".svg", {})
  local function encoded(letter) return ("%%%02X"):format(letter:byte()) end
  svg = svg:gsub("%s+", " "):gsub("[^%w =/.,:;()-]", encoded)
  return ('<img alt="%s" src="data:image/svg+xml,%s">'):format(escaped(caption), svg)
end

--- The pictures to draw: for each, its heading and the options of m:plot.
---@param m model
---@param terms Description
---@return table[]
local function pictures_of(m, terms)
  local about, list = state.of(m), {{"The fit", {}}}
  local inputs, seen = {}, {}
  for _, term in ipairs(about.components > 1 and terms or {}) do
    local j = term.inputs and term.inputs[1]
    if j and not seen[j] and not about.variables[j].levels and #inputs < MOST_SPLIT_INPUTS then
      inputs[#inputs + 1], seen[j] = j, true
    end
  end
  for _, j in ipairs(inputs) do
    local along = about.inputs > 1 and " along " .. (about.variables[j].name or "x" .. j) or ""
    list[#list + 1] = {"The terms" .. along, {"components", x = about.variables[j].name or j}}
  end
  list[#list + 1] = {"Each row against its prediction from the others", {"residuals"}}
  return list
end

---@param ranking Ranking
---@return string
local function table_of(ranking)
  local lines = {}
  for i, cells in ipairs(ranking:cells()) do
    for j, cell in ipairs(cells) do cells[j] = element(i == 1 and "th" or "td", cell) end
    lines[i] = "<tr>" .. table.concat(cells) .. "</tr>"
  end
  return ('<div class="wide"><table>\n<thead>%s</thead>\n<tbody>\n%s\n</tbody></table></div>')
    :format(lines[1], table.concat(lines, "\n", 2))
end

---@param path string
function page.expect_name(path)
  if not path:lower():find("%.html?$") then
    options.fail("a report's file must end in .html, unlike '%s'", style.text(path, 200))
  end
end

--- A picture that cannot be drawn is replaced by the reason. If none can be, that is then an error.
---@param ranking Ranking
---@param path string
---@param settings {title: string?}?
function page.write(ranking, path, settings)
  page.expect_name(options.expect("report: the path", path, "string"))
  local m, body, fault, drawn = ranking.best, {}, nil, 0
  local title = options.check("report", settings, {title = "string"}).title
    or "Kernels for " .. (state.of(m).y_name or "y")
  local function add(...) body[#body + 1] = table.concat{...} end
  local terms = m:describe()
  add(element("h1", title), aside(ranking:heading() .. "."))
  add("<h2>The best is made of</h2><ol>")
  for _, term in ipairs(terms) do
    add((element("li", term.text):gsub("`(.-)`", "<code>%1</code>")))
  end
  add("</ol><h2>The ranking</h2>", table_of(ranking))
  add(aside("The score is BIC plus a cost for each part of the kernel, and lower is better. A "
            .. "model within about 2 of the best is as good, and one 10 behind is clearly worse."))
  for _, note in ipairs(ranking.notes) do add(aside("Note: " .. note .. ".")) end
  for _, wanted in ipairs(pictures_of(m, terms)) do
    local ok, made = errors.try(image, m, wanted[2], wanted[1])
    if ok then drawn = drawn + 1 else fault = fault or made end
    add(element("h2", wanted[1]), ok and made or aside("No picture: " .. made))
  end
  add("<h2>The model</h2>", element("pre", tostring(m)))
  add("<p>Its kernel, with its values: ", element("code", tostring(m:kernel())), "</p>")
  output.save(path, FRAME:format(escaped(title), table.concat(body, "\n")))
  if drawn == 0 then options.fail("%s has no pictures: %s", path, fault) end
end

return page
