-- Models of the same data best first: what gp.search and gp.compare give.
local inference = require "covary.native.inference"
local kernels = require "covary.native.kernel"
local models = require "covary.native.model"
local calls = require "covary.calls"
local display = require "covary.array.display"
local options = require "covary.options"
local results = require "covary.results"
local state = require "covary.model.state"
local tree = require "covary.search.tree"

---@class Ranked
---@field model model
---@field name string? the user's for it
---@field kernel kernel with its values
---@field outline string the kernel without them
---@field evidence number
---@field size integer the parameters and coefficients that are estimated
---@field bic number
---@field score number BIC, and a cost for each part of the kernel
---@field delta number its score less the best
---@field weight number its share of exp(-score / 2)
---@field fitted boolean

---@class Ranking
---@field [integer] Ranked
---@field best model
---@field rows integer
---@field notes string[]
---@field tried integer? by a search
---@field stopped string? why the search did
local Ranking, methods = {__name = "ranking"}, {}
Ranking.__index = results.index(Ranking)

local ENDINGS = {done = "", count = ", the most allowed", seconds = " before the time ran out",
                 interrupted = " before the interrupt"}

---@param fit table
---@return integer
function Ranking.size_of(fit) return math.floor(fit.aic / 2 + fit.evidence + 0.5) end

---@param k kernel
---@return string
function Ranking.outline(k)
  local text = kernels.text(k, true):gsub('constant{name="nothing"}', "nothing")
  return text == "nothing" and "noise alone" or text
end

---@param m model
---@return integer
local function count_estimated(m)
  local size = 0
  for _, p in ipairs(models.params(m)) do size = size + (p.fixed and 0 or 1) end
  for _, c in ipairs(inference.coefficients(m)) do size = size + (c.value and 1 or 0) end
  return size
end

---@param list {model: model, name: string?}[] which it completes
---@return Ranking
function Ranking.new(list)
  local places, total = {}, 0
  for i, row in ipairs(list) do
    local m, fit = row.model, inference.last_fit(row.model)
    row.kernel, row.outline = m:kernel(), Ranking.outline(state.of(m).kernel)
    row.fitted, row.evidence = fit ~= nil, fit and fit.evidence or m:evidence()
    row.size = fit and Ranking.size_of(fit) or count_estimated(m)
    row.bic, places[row] = fit and fit.bic or row.size * math.log(#m) - 2 * row.evidence, i
    row.score = row.bic + tree.cost(tree.of(row.kernel), state.of(m).inputs)
  end
  table.sort(list, function(a, b)
    return a.score < b.score or a.score == b.score and places[a] < places[b]
  end)
  for _, row in ipairs(list) do
    row.delta = row.score - list[1].score
    total = total + math.exp(-row.delta / 2)
  end
  for _, row in ipairs(list) do results.new(row).weight = math.exp(-row.delta / 2) / total end
  list.best, list.rows, list.notes = list[1].model, #list[1].model, {}
  return setmetatable(list, Ranking)
end

---@return string
function Ranking:heading()
  local of = options.counted(self.rows, "row") .. " of " .. (state.of(self.best).y_name or "y")
  if not self.tried then return ("%s on %s"):format(options.counted(#self, "model"), of) end
  return ("The best of %s tried%s, on %s"):format(options.counted(self.tried, "kernel"),
                                                  ENDINGS[self.stopped], of)
end

--- The table as text, with its headings first. All but the last column hold numbers.
---@return string[][]
function Ranking:cells()
  local cells = {{"", "score", "weight", "BIC", "evidence", "size", "kernel"}}
  for i, row in ipairs(self) do
    cells[i + 1] = {tostring(i), ("%.2f"):format(row.score), ("%.2f"):format(row.weight),
                    ("%.2f"):format(row.bic), ("%.2f"):format(row.evidence), tostring(row.size),
                    (row.name and row.name .. ": " or "") .. row.outline
                      .. (row.fitted and "" or " (not fitted)")}
  end
  return cells
end

---@return string
function Ranking:__tostring()
  local cells, widths, lines = self:cells(), {}, {self:heading(), ""}
  for _, row in ipairs(cells) do
    for j, cell in ipairs(row) do widths[j] = math.max(widths[j] or 0, #cell) end
  end
  for _, row in ipairs(cells) do
    for j = 1, #row - 1 do row[j] = (" "):rep(widths[j] - #row[j]) .. row[j] end
    lines[#lines + 1] = "  " .. table.concat(row, "  ")
  end
  if models.is_open(self.best) then
    lines[#lines + 1] = ""
    lines[#lines + 1] = "The best is made of:"
    for _, term in ipairs(self.best:describe()) do lines[#lines + 1] = "  - " .. term.text end
  end
  for i, note in ipairs(self.notes) do
    if i == 1 then lines[#lines + 1] = "" end
    lines[#lines + 1] = ("Note: %s."):format(note)
  end
  for i, line in ipairs(lines) do lines[i] = display.plain(line) end
  return table.concat(lines, "\n")
end

--- Writes one self-contained page.
---@param path string
---@param settings {title: string?}?
function methods.report(self, path, settings)
  require("covary.search.page").write(self, path, settings)
end

calls.limit(methods, "r:")
Ranking.report = methods.report

return Ranking
