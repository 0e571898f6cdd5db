-- m:plot for curves: the runs, and how well each is predicted from the others.
local native = require "covary.native.curves"
local array = require "covary.array"
local curves = require "covary.model.curves"
local figure = require "covary.plot.figure"
local options = require "covary.options"

local MOST_RUNS_DRAWN, NORMAL_975 = 60, 1.959964
local allowed = figure.options{at = "any"}

---@param m model
---@param mean array
---@param sd array
---@param title string?
---@return Panel
local function band(m, mean, sd, title)
  local x = m.positions
  return {title = title, x = {label = "position"}, y = {}, layers = {
    {kind = "band", x = x, low = mean - NORMAL_975 * sd, high = mean + NORMAL_975 * sd,
     colour = "wide", label = "95% interval"},
    {kind = "line", x = x, y = mean, colour = 1, label = "predicted"}}}
end

---@param m model
---@param at any
---@return Figure
local function predicted(m, at)
  local p, drawn = m:predict(at), {}
  if #p.mean > figure.MOST_PANELS then
    options.fail("m:plot: at can have at most %d points", figure.MOST_PANELS)
  end
  for i = 1, #p.mean do
    drawn[i] = band(m, p.mean:transpose():column(i), p.sd:transpose():column(i),
                    #p.mean > 1 and "point " .. i or nil)
  end
  return drawn
end

---@param m model
---@param settings table|string|nil
---@return Figure
---@return table options
return function(m, settings)
  local given = figure.check("m:plot", settings, allowed)
  if given.at then return predicted(m, given.at), given end
  local runs, held, x = native.runs(m).values:transpose(), m:loo(), curves.layout(m).positions
  local all = {title = "the runs", x = {label = "position"}, y = {}, layers = {}}
  for i = 1, math.min(#m, MOST_RUNS_DRAWN) do
    all.layers[i] = {kind = "line", x = x, y = runs:column(i), colour = 2, thin = true}
  end
  local errors = {title = "RMSE of a run that is left out", x = {label = "position"}, y = {},
                  layers = {
    {kind = "line", x = x, y = held.output_rmse, colour = 2, label = "actual"},
    {kind = "line", x = x, y = native.row_rms(held.sd:transpose()), colour = 1,
     label = "predicted"},
    {kind = "line", x = x, y = array.public.zeros(#x), colour = 1, thin = true}}}
  local drawn, order = {all, errors, columns = 2}, held.run_rmse:order()
  for _, pick in ipairs{{(#m + 1) // 2, "a typical run"}, {#m, "the worst run"}} do
    local i = math.tointeger(order[pick[1]])
    local panel = band(m, held.mean:transpose():column(i), held.sd:transpose():column(i),
                       ("%s, %d, left out"):format(pick[2], held.row[i]))
    panel.layers[3] = {kind = "line", x = x, y = runs:column(i), colour = 2, label = "actual"}
    drawn[#drawn + 1] = panel
  end
  return drawn, given
end
