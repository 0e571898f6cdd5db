-- A series folded on a period: the part of the model that has that period, over the data less all
-- the other parts.
local native = require "covary.native.plot"
local array = require "covary.array"
local axis = require "covary.plot.axis"
local figure = require "covary.plot.figure"
local options = require "covary.options"
local posterior = require "covary.plot.posterior"

local zeros, linspace = array.public.zeros, array.public.linspace

local PHASES, MOST_CYCLES, BINS, ROWS_PER_BIN = 201, 100, 20, 10
--- A period that is given as a number is a component's if it is so near to that one's.
local SAME_PERIOD = 0.01

--- The component of the kernel that a parameter belongs to.
---@param s Section
---@param name string
---@return integer?
local function component_of(s, name) return s.about.labels[name:match("^(.*)%.") or name] end

--- The period, and unless it is the mean's, the component that has it.
---@param s Section
---@return number
---@return integer|string|nil
local function choose_period(s)
  local given, params, periods = s.given.period, s.m:params(), {}
  for _, name in ipairs(options.keys(params)) do
    periods[#periods + 1] = name:find("period$") and name or nil
  end
  if given == nil and #periods ~= 1 then
    options.fail("m:plot: give the period to fold on, as a number or a parameter's name%s",
                 periods[1] and ", such as '" .. periods[1] .. "'" or "")
  end
  given = given or periods[1]
  local period = given
  if type(given) == "string" then
    period = rawget(params, given) or options.fail("m:plot: period names no parameter; %s",
                                                   options.suggest(given, options.keys(params)))
  end
  if not (period > 0 and period < math.huge) then
    options.fail("m:plot: period must be positive, not %g", period)
  end
  local component = s.given.component or type(given) == "string" and component_of(s, given) or nil
  for _, name in ipairs(periods) do
    local is_same = math.abs(params[name] / period - 1) < SAME_PERIOD
    if is_same and name:find("^mean%.") and not s.given.component then return period, nil end
    component = component or is_same and component_of(s, name) or nil
  end
  return period, component
end

---@param s Section
---@param at array
---@param component integer|string|nil
---@return array
local function predicted(s, at, component)
  return s.m:predict(at, {sd = false, best = true, component = component}).mean
end

--- What is to be folded: a component; or the mean, if it has a curve or terms; or else the whole.
---@param s Section
---@param component integer|string|nil
---@return fun(at: array): array
---@return string name
local function choose_part(s, component)
  if component then
    return function(at) return predicted(s, at, component) end, "component " .. component
  end
  local mean, output = s.about.mean, s.about.output
  if not (mean.curve or mean.terms[1])
    or mean.only and s.about.variables[output].levels[s.held[output]] ~= mean.only then
    return function(at) return predicted(s, at) end, "function"
  end
  return function(at)
    local rest = predicted(s, at)
    for c = 1, s.about.components do rest = rest - predicted(s, at, c) end
    return rest
  end, "mean"
end

--- The average shape of some cycles, less any drift from one cycle to the next.
---@param s Section
---@param along fun(turns: array): array
---@param starts array ascending, from which the cycles are picked
---@return array phases
---@return array shape
local function average_cycle(s, along, starts)
  local count = math.max(1, math.min(#starts, MOST_CYCLES, s:affordable() // PHASES))
  local phases, shape = linspace(0, 1, PHASES), zeros(PHASES)
  local steps = linspace(0, count * PHASES - 1, count * PHASES):round()
  local picked = ((steps // PHASES + 0.5) * #starts / count):floor() + 1
  local values = along(starts[picked] + steps % PHASES / (PHASES - 1))
  for k = 0, count - 1 do shape = shape + values:slice(k * PHASES + 1, (k + 1) * PHASES) / count end
  return phases, shape - phases * (shape[PHASES] - shape[1])
end

---@param phase array
---@param y array
---@return Layer?
local function binned(phase, y)
  if #y < BINS * ROWS_PER_BIN then return nil end
  local x, means, bin = {}, {}, (phase * BINS):floor()
  for k = 0, BINS - 1 do
    local own = bin:eq(k)
    if own:sum() > 0 then x[#x + 1], means[#x + 1] = phase[own]:mean(), y[own]:mean() end
  end
  return {kind = "points", x = array.public.array(x), y = array.public.array(means), colour = 2,
          label = "averages by phase"}
end

---@param s Section
---@param j integer
---@param fold {period: number, epoch: number, component: integer|string|nil}
---@return Panel
local function panel(s, j, fold)
  local output, part, name = s.about.output, choose_part(s, fold.component)
  local own = (output and s.columns[output]:eq(s.held[output]) or ~s.rows.y:gaps())
    & s.columns[j]:ge(fold.from) & s.columns[j]:le(fold.to)
  if own:sum() == 0 then options.fail("m:plot: there are no rows to fold") end
  local at, turns = require("covary.points").coded(s.rows.x[own]),
    (s.columns[j][own]:numbers() - fold.epoch) / fold.period
  local starts = turns:floor():sort()
  local phase = turns - turns:floor()
  -- The mean is as well known in a gap, and its other cycles cancel only over the whole span.
  if name == "mean" then
    starts = linspace(starts[1], starts[#starts],
                      math.max(2, math.min(MOST_CYCLES, starts[#starts] - starts[1] + 1))):round()
  end
  local phases, shape = average_cycle(s, function(place)
    return part(s:points{[j] = fold.epoch + fold.period * place})
  end, starts)
  local order = phase:order()
  -- Of the mean, only what repeats stays in the data; its trend and other cycles go.
  local kept = name == "mean" and native.interpolate(phases, shape, phase[order]) or part(at)[order]
  local y, level = (s.rows.y[own] - predicted(s, at))[order] + kept, shape:mean()
  local errors = s.rows.errors and s.rows.errors[own][order]
  if name == "function" then level = 0 end
  local layers = {{kind = "points", x = phase[order], y = y - level, errors = errors,
                   label = name == "function" and "data" or "data less the rest of the model"},
                  {kind = "line", x = phases, y = shape - level, colour = 1,
                   label = name .. ", averaged over cycles"}}
  layers[3] = binned(phase[order], y - level)
  return {x = {label = "phase", from = 0, to = 1}, y = {label = s.y_name}, layers = layers,
          title = output and s:describe{output}}
end

---@param s Section
---@return Figure
return function(s)
  local about = s.about
  if s.is_linked or about.transform or about.composite or about.censored or s.m ~= s.model then
    options.fail("m:plot: 'fold' subtracts parts of the model from y, so it needs measured values "
                 .. "with noise added; leave out any transform or link")
  end
  local varied, output = posterior.inputs(s), s.about.output
  if #varied > 1 then options.fail("m:plot: a fold is along one input; name it with x") end
  local j, fold, drawn = varied[1], {}, {}
  local is_date = s.about.variables[j].is_date
  fold.period, fold.component = choose_period(s)
  fold.from, fold.to = figure.ends(s.given, 1, is_date, s:span(j))
  fold.epoch = figure.place("m:plot: epoch", s.given.epoch, is_date) or fold.from
  if (fold.to - fold.from) / fold.period > 1e12 then
    options.fail("m:plot: a period of %g is too short for these times", fold.period)
  end
  local codes = {}
  for code, name in ipairs(output and s.about.variables[output].levels or {}) do
    local only = not fold.component and s.about.mean.only or name
    if s.chosen[output] then only = s.held[output] == code and name end
    codes[#codes + 1] = only == name and code or nil
  end
  for i = 1, math.max(1, math.min(#codes, figure.MOST_PANELS)) do
    if output then s.held[output] = codes[i] end
    drawn[i] = panel(s, j, fold)
  end
  drawn.note = ("Folded on a period of %s, from %s = %s"):format(
    axis.number(fold.period, 8), s.names[j],
    is_date and array.date_text(fold.epoch) or axis.number(fold.epoch, 12))
  drawn.columns = #drawn > 4 and 2 or 1
  return figure.arrange(drawn, #codes, "output")
end
