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

---@param m model
---@param path string
---@param settings {omit_functions: boolean?}?
---@return model
function model.methods.save(m, path, settings)
  local skipped = state.of(m).extra.skipped
  local given = options.check("m:save", settings, {omit_functions = "boolean"})
  native.save(m, options.expect("m:save: the path", path, "string"),
              {omit_functions = given.omit_functions, skipped = skipped})
  return m
end

local load_options = {mean = "function", warp = "function|table", scale = "function|table"}

--- Hands out the user's functions as the file asks for them. A single function serves for every
--- mean, warp or scale of its kind.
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
---@return model|Draws
function store.public.load(path, settings)
  local given = options.check("gp.load", settings, load_options)
  local supply, record = supplier(given)
  options.expect("gp.load: the path", path, "string")
  local ok, m, run, skipped = pcall(native.load, path, supply)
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
  local about = state.of(state.adopt(m, {skipped = skipped, callbacks = record.callbacks}))
  if not about.variables[1].name then points.recall_undated(about.variables, rows_of(m).x) end
  about.extra.kernel = value.holding(about.kernel,
    (record.asked.warp or record.asked.scale) and record.callbacks or nil)
  return run and require("covary.mcmc.draws").adopt(run, m) or m
end

return store
