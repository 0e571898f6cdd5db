-- The ways to make a kernel: constructors for the loaded types, combinators, and text.
local expression = require "covary.native.expression"
local native = require "covary.native.kernel"
local calls = require "covary.calls"
local families = require "covary.likelihood.families"
local options = require "covary.options"
local param = require "covary.param"
local value = require "covary.kernel.value"

local public, combinators = {}, {}
local kernel = {public = public}

---@type table<string, table> the constructors, by name
local kernels = setmetatable({}, {__index = combinators})
---@type table<table, string>
local name_of = setmetatable({}, {__mode = "k"})
public.kernels = kernels

--- The type is looked up at each call, so a constructor follows a plugin that is loaded again.
---@param constructor table
---@param given table?
---@param x2 any with this, the call is k(x1, x2) on the defaults
---@param ... any the options of that call
---@return kernel|array
function value.Constructor.__call(constructor, given, x2, ...)
  if x2 ~= nil then return constructor()(given, x2, ...) end
  calls.expect_no_more(name_of[constructor], 1, ...)
  return expression.call(name_of[constructor], given)
end

---@param constructor table
---@return string
function value.Constructor.__tostring(constructor) return name_of[constructor] end

local function refresh()
  local earlier = {}
  for name, constructor in pairs(kernels) do earlier[name], kernels[name] = constructor, nil end
  for _, name in ipairs(native.names()) do
    kernels[name] = name_of[earlier[name]] == name and earlier[name]
      or setmetatable({}, value.Constructor)
    name_of[kernels[name]] = name
  end
  families.refresh()
end

--- The constructor of a type that has just been added to the library.
---@param name string
---@return table
function kernel.constructor(name)
  refresh()
  return kernels[name]
end

---@param path string
---@return table ... the constructors of its kernels, and then the names of its likelihoods
function public.load_plugin(path)
  local file = native.load(options.expect("gp.load_plugin: the path", path, "string"))
  refresh()
  local loaded = {}
  for _, name in ipairs(native.names()) do
    if native.describe(name).file == file then loaded[#loaded + 1] = kernels[name] end
  end
  for _, name in ipairs(families.NAMES) do
    if families.by_name[name].file == file then loaded[#loaded + 1] = name end
  end
  return table.unpack(loaded)
end

for _, name in ipairs{"warp", "scale", "stretch"} do
  ---@param k kernel
  ---@param f function|string|table
  ---@param params table? those of a formula
  ---@return kernel
  combinators[name] = function(k, f, params)
    k = value.expect(k, name .. ": the first argument")
    local callback = type(f) == "function" and native.callback(f) or nil
    return value.holding(expression.call(name, k, callback or f, params), k, callback)
  end
end

---@param k kernel
---@param settings table?
---@return kernel
function combinators.nonstationary(k, settings)
  k = value.expect(k, "nonstationary: the first argument")
  return value.holding(expression.call("nonstationary", k, settings), k)
end

--- The names among these that the kernel's formulas use.
---@param k kernel|string
---@param names string[]
---@return string[]
function kernel.mentioned(k, names)
  local found = {}
  k = public.kernel(k)
  for _, name in ipairs(names) do
    found[#found + 1] = expression.mentions(k, name) and name or nil
  end
  return found
end

---@param before kernel
---@param after kernel
---@param settings table?
---@return kernel
function combinators.changepoint(before, after, settings)
  before = value.expect(before, "changepoint: the first argument")
  after = value.expect(after, "changepoint: the second argument")
  return value.holding(expression.call("changepoint", before, after, settings), before, after)
end

---@param settings integer|table
---@return kernel
function combinators.spectral_mixture(settings)
  return expression.call("spectral_mixture", settings)
end

---@param ... string|integer|table
---@return kernel
function combinators.group(...) return expression.call("group", ...) end

for _, words in ipairs{combinators, param.public} do
  calls.limit(words, "gp.")
  for name, made in pairs(words) do public[name] = made end
end

for _, name in ipairs{"rotation", "quasiperiodic"} do
  combinators[name] = setmetatable({}, value.Constructor)
  name_of[combinators[name]], public[name] = name, combinators[name]
end

--- What a name means in kernel text and at the prompt.
---@param name string
---@return any
function kernel.lookup(name) return kernels[name] or param.public[name] end

---@return string[]
function kernel.names()
  local names, words = options.keys(kernels), expression.words()
  table.move(words, 1, #words, #names + 1, names)
  return names
end

---@param text string|kernel
---@return kernel
function public.kernel(text)
  if type(text) ~= "string" then return value.expect(text, "kernel") end
  return expression.kernel(text)
end

---@param about table what the type declares
---@return table[] name and summary of each option
local function options_of(about)
  local list = {{name = "variance", summary = "the factor in front"}}
  if about.profile then
    list[2] = {name = "length", summary = "the distance over which it varies", per_input = true}
  end
  table.move(about, 1, #about, #list + 1, list)
  if about.rotatable then
    list[#list + 1] = {name = "angle", summary = "degrees from the first input to the first length "
                       .. "(or rotate=true)"}
  end
  if about.matrix then list[#list + 1] = {name = "matrix", summary = "a covariance matrix"} end
  if about.cov then list[#list + 1] = {name = "cov", summary = "or else the whole matrix"} end
  if about.levels then
    list[#list + 1] = {name = "levels", summary = "how many there are, if the rows do not tell"}
  end
  list[#list + 1] = {name = "dims", summary = "the inputs that it sees, by position or name"}
  list[#list + 1] = {name = "name", summary = "its label in the names of parameters"}
  return list
end

--- The options that a constructor takes; nil for any other value.
---@param constructor any
---@return string[]?
function kernel.option_names(constructor)
  local about = name_of[constructor] and native.describe(name_of[constructor])
  if not about then return nil end
  local names = {"ard", about.rotatable and "rotate" or nil}
  for _, option in ipairs(options_of(about)) do names[#names + 1] = option.name end
  return names
end

--- The help on a kernel type, from its own declaration.
---@param subject any its constructor or name
---@return string?
function kernel.help(subject)
  local name = name_of[subject] or subject
  local about = type(name) == "string" and native.describe(name)
  if not about then return nil end
  local usage, lines = {}, {}
  for i, option in ipairs(options_of(about)) do
    local note = option.setting and (" (a setting; default %g)"):format(option.initial)
      or option.per_input and " (one, a list, or ard=true)" or ""
    usage[i] = option.name .. "="
    lines[i] = ("  %-9s %s%s"):format(option.name, option.summary or "", note)
  end
  local example = about.matrix and "{matrix = {{2, 1}, {1, 2}}}" or "{variance = 2}"
  return ("%s{%s}\n\n%s\n\n%s\n\n    k = %s%s\n    print(k({1}, {1}))"):format(
    name, table.concat(usage, ", "), about.summary, table.concat(lines, "\n"), name, example)
end

local ok, why = pcall(native.load_folders, os.getenv("COVARY_PLUGIN_PATH") or "")
kernel.path_fault = not ok and "in COVARY_PLUGIN_PATH: " .. why or nil
refresh()

return kernel
