-- Saving models to files, and loading them.
local native = require "covary.native.store"
local kernels = require "covary.native.kernel"
local rows_of = require("covary.native.model").rows
local model = require "covary.model"
local options = require "covary.options"
local points = require "covary.points"
local state = require "covary.model.state"
local value = require "covary.kernel.value"

local store = {public = {}}

---@param models model[] one, or one for each class
---@param path string
---@param settings {omit_functions: boolean?}?
function store.save(models, path, settings)
  local m = models[1]
  local skipped = state.of(m).extra.skipped
  local given = options.check("m:save", settings, {omit_functions = "boolean"})
  native.save(m, options.expect("m:save: the path", path, "string"),
              {omit_functions = given.omit_functions, skipped = skipped,
               others = {table.unpack(models, 2)}})
end

---@param m model
---@param path string
---@param settings {omit_functions: boolean?}?
---@return model
function model.methods.save(m, path, settings)
  store.save({m}, path, settings)
  return m
end

local load_options = {mean = "function", warp = "function|table", scale = "function|table"}

--- Hands out the user's functions as the file asks for them. One function serves all of its use.
---@param given table
---@return fun(use: string, number: integer, names: string[]): userdata?
---@return {callbacks: userdata[], asked: table<string, integer>, lacking: string?}
local function supplier(given)
  local record = {callbacks = {}, asked = {}}
  return function(use, number, names)
    local f = given[use]
    if type(f) == "table" then f = f[number] end
    if type(f) ~= "function" then
      record.lacking = number > 1 and use .. " = {f, g, ...}" or use .. " = f"
      return nil
    end
    local callback = kernels.callback(f, use == "mean" and names or nil)
    record.asked[use], record.callbacks[#record.callbacks + 1] = number, callback
    return callback
  end, record
end

---@param path string
---@param settings {mean: function?, warp: function|function[]?, scale: function|function[]?}?
---@return model
function store.public.load(path, settings)
  local given = options.check("gp.load", settings, load_options)
  local supply, record = supplier(given)
  options.expect("gp.load: the path", path, "string")
  local ok, m, skipped, others = pcall(native.load, path, supply)
  if not ok and m:find("a mixture of experts, not one model$") and path ~= "-" then
    if next(given) then options.fail("gp.load: a mixture of experts takes no functions") end
    return require("covary.experts.object").load(path)
  end
  if not ok then
    error(record.lacking and ("%s: gp.load(path, {%s})"):format(m, record.lacking) or m, 0)
  end
  for use, functions in pairs(given) do
    local count, needed = type(functions) == "table" and #functions or 1, record.asked[use] or 0
    if count > needed then
      options.fail("gp.load: %s gives %d function%s, but the model takes %d", use, count,
                   count == 1 and "" or "s", needed)
    end
  end
  local models = {m, table.unpack(others)}
  for _, each in ipairs(models) do
    local about = state.of(state.adopt(each, {skipped = skipped, callbacks = record.callbacks}))
    if not about.variables[1].name then points.recall_undated(about.variables, rows_of(each).x) end
    about.extra.kernel = value.holding(about.kernel,
      (record.asked.warp or record.asked.scale) and record.callbacks or nil)
  end
  return others[1] and require("covary.likelihood.classifier").new(models) or m
end

return store
