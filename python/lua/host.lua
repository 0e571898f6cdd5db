-- What Python calls, by name, and the parts of the library that it stands in for.

---@class Bridge
---@field ask fun(method: string, ...): any calls a method of the Python session
---@field pointer fun(m: model): lightuserdata
---@field report {cells: fun(m: model, skipped: integer?): table}

local calls = {}

--- Sends progress and notes to Python's sys.stderr, and takes seeds from its `random`.
---@param ask function
local function redirect(ask)
  -- luacheck: globals io math
  local system, random = require "covary.system", math.random
  local errors = {write = function(_, ...) ask("_note", table.concat{...}) end}
  io.stderr, io.stdout = errors, {write = function(_, ...) ask("_print", table.concat{...}) end}
  function system.is_screen(file) return file == errors end
  function system.columns() return ask "_columns" end
  function math.random(...) return ... == 0 and ask "_seed" or random(...) end
end

--- Python's functions. The engine calls those of a point without Lua, so that a kernel or a model
--- that holds one may move to another interpreter.
---@param ask function
local function take_functions(ask)
  local keys = setmetatable({}, {__mode = "k"})
  function calls.callable(key)
    local function f(...)
      local results = ask("_invoke", key, ...)
      return table.unpack(results, 1, results.n)
    end
    keys[f] = key
    return f
  end
  local kernels = require "covary.native.kernel"
  local callback = kernels.callback
  function kernels.callback(f, names)
    return keys[f] and ask("_point_function", keys[f], names) or callback(f, names)
  end
end

---@param gp table
local function add_values(gp)
  local array, tables = require "covary.array", require "covary.table"
  local places = require "covary.gis.places"
  calls.frame = tables.new
  function calls.dates(days) return days:dates() end
  function calls.mask(flags) return flags:eq(1) end

  --- Text that is all dates is read as dates, as it is in a file.
  calls.text_column = require("covary.points").dated

  --- Columns as a matrix, or if some are text, as a list of rows.
  function calls.matrix(columns)
    local rows, has_text = {}, false
    for _, column in ipairs(columns) do has_text = has_text or not array.is(column) end
    if not has_text then return array.stack(columns) end
    for i = 1, #columns[1] do
      rows[i] = {}
      for j, column in ipairs(columns) do rows[i][j] = column[i] end
    end
    return rows
  end

  --- A list of runs as a table. A matrix stays one.
  function calls.as_table(runs) return array.is(runs) and runs or gp.table(runs) end

  function calls.columns(t)
    local names, columns = tables.names(t), {}
    for j, name in ipairs(names) do columns[j] = t[name] end
    local located = places.located(t)
    return names, columns, located and {located.names[1], located.names[2], located.crs}
  end

  --- A table whose coordinates are still those of the GIS file that it came from.
  function calls.located(t, east, north, crs)
    return places.moved(t, {x = t[east], y = t[north], crs = crs, names = {east, north}})
  end

  --- A model cannot learn later that a column came from a file, so markers are refused now.
  function calls.read(path, settings)
    local t = gp.read(path, settings)
    tables.refuse_markers(t, table.unpack(tables.names(t)))
    return t
  end

  --- Python has copies of a prediction's arrays. Those that it has not changed give way to the
  --- originals, which carry the distribution.
  function calls.score(y, original, copy)
    for name, values in pairs(copy) do
      local own = rawget(original, name)
      local same = array.is(own) and array.is(values) and #own == #values
        and (#own == 0 or (own:eq(values) | own:gaps() & values:gaps()):min() == 1)
      if same or type(own) == "table" then copy[name] = own end
    end
    return gp.score(y, copy)
  end

  --- A point of an optimiser, which knows it by its identity, with values that may have changed.
  function calls.point(point, values)
    for j, value in ipairs(values) do point[j] = value end
    return point
  end
end

---@param gp table
local function add_objects(gp)
  function calls.call(name, ...) return gp[name](...) end
  function calls.constant(name) return gp[name] end
  function calls.apply(f, ...) return f(...) end
  function calls.method(object, name, ...) return object[name](object, ...) end
  function calls.length(object) return #object end
  function calls.add(a, b) return a + b end
  function calls.subtract(a, b) return a - b end
  function calls.negate(a) return -a end
  function calls.multiply(a, b) return a * b end
  function calls.divide(a, b) return a / b end
  function calls.power(a, b) return a ^ b end
  function calls.constructor(name, ...) return gp.kernels[name](...) end
  function calls.help(subject) return require("covary.help").text(subject) end
  function calls.kernel_help(name) return require("covary.kernel").help(name) end
  function calls.address(object) return tonumber(("%p"):format(object)) end
  calls.text = tostring

  --- Runs gp.define or its like, and lists the names that it made.
  function calls.define(name, given)
    local names = {gp[name](given)}
    for i, made in ipairs(names) do names[i] = tostring(made) end
    return names
  end

  --- A field, or else whether there is a method of that name.
  function calls.field(object, key)
    local value = object[key]
    if type(value) == "function" then return nil, true end
    return value, false
  end

  function calls.entries(object)
    local keys, values = {}, {}
    for key, value in pairs(object) do keys[#keys + 1], values[#keys + 1] = key, value end
    return keys, values
  end

  function calls.names(of)
    local keys = require("covary.options").keys
    if type(of) == "string" then return keys(of == "kernels" and gp.kernels or gp) end
    local names, methods = type(of) == "table" and keys(of) or {}, getmetatable(of).__index
    if require("covary.model.state").find(of) then methods = require("covary.model").methods end
    for _, name in ipairs(type(methods) == "table" and keys(methods) or {}) do
      names[#names + 1] = name
    end
    return names
  end

  --- The figure that a plot would have drawn, with its colours as numbers.
  function calls.figure(plot, ...)
    local figure, style = require "covary.plot.figure", require "covary.plot.style"
    local show, found = figure.show, nil
    local _ <close> = setmetatable({}, {__close = function() figure.show = show end})
    function figure.show(drawn, given) found = figure.settle(drawn, given) end
    calls[plot](...)
    local panels = {table.unpack(found)}
    for _, panel in ipairs(panels) do
      for _, layer in ipairs(panel.layers) do layer.rgb = style.colour(layer.colour) end
    end
    return panels, found.columns, found.title, found.note
  end
end

---@param bridge Bridge
local function add_models(bridge)
  local native, state = require "covary.native.model", require "covary.model.state"
  calls.pointer, calls.params = bridge.pointer, native.params
  function calls.evidence(m) return (m:evidence()) end

  function calls.is_fitted(m)
    return #m > 0 and require("covary.native.inference").last_fit(m) ~= nil
  end

  function calls.observed(m)
    local rows = native.rows(m)
    return rows.y, rows.errors
  end

  function calls.cells(m) return bridge.report.cells(m, state.of(m).extra.skipped) end

  --- Python counts outputs from 0, unless their names are numbers.
  function calls.output(m, number)
    local about = state.of(m)
    return about.output and about.variables[about.output].by_value and number or number + 1
  end

  function calls.classes(m) return state.of(m).likelihood.classes end
  function calls.first_input(m) return (state.of(m).variables[1] or {}).name end

  function calls.has_categories(m)
    for _, variable in ipairs(state.of(m).variables) do
      if variable.levels and not variable.by_value then return true end
    end
  end

  --- Points in which a category that is given by its position counts from 1.
  function calls.points(m, x)
    local array, points = require "covary.array", require "covary.points"
    if points.as_table(x) or not calls.has_categories(m) then return x end
    local about = state.of(m)
    local variables = {table.unpack(about.variables)}
    local columns = points.columns(x, "x", variables)
    if about.output and #columns < #variables then table.remove(variables, about.output) end
    local is_changed = false
    for j, column in ipairs(columns) do
      local variable = variables[j] or {}
      if variable.levels and not variable.by_value and array.is(column) then
        columns[j], is_changed = column + 1, true
      end
    end
    return is_changed and calls.matrix(columns) or x
  end

  --- What another interpreter needs besides the engine's model. One that has yet to learn its
  --- inputs cannot leave this one.
  function calls.belongings(m)
    local about = state.of(m)
    if about.extra.recipe then return nil end
    return {variables = about.variables, skipped = about.extra.skipped}, about.extra.data
  end

  function calls.adopt(m, belongings, data)
    local about = state.of(state.adopt(m, {skipped = belongings.skipped, data = data}))
    about.variables = belongings.variables or about.variables
    return m
  end
end

---@param bridge Bridge
---@param is_first boolean the others have its kernels already
---@return table<string, function>
return function(bridge, is_first)
  if not is_first then require("covary.native.kernel").load_folders = function() end end
  redirect(bridge.ask)
  take_functions(bridge.ask)
  local gp = require "covary.init"
  add_values(gp)
  add_objects(gp)
  add_models(bridge)
  return calls
end
