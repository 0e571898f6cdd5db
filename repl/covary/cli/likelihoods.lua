-- The flags for the parameters and row data of likelihoods. They come from the families' traits,
-- so a plugin brings its own.
local arguments = require "covary.cli.arguments"
local failure = require "covary.failure"
local families = require "covary.likelihood.families"
local options = require "covary.options"
local param = require "covary.param"

local likelihoods = {}

---@param name string
---@return string
local function flag_of(name) return "--" .. name:gsub("_", "-") end

--- Adds a flag for each of some options, unless the command has one of that name already.
---@param parser table
---@param names fun(): string[] called once the plugins are loaded
---@param describe fun(name: string, owners: Likelihood[]): string, string
local function offer(parser, names, describe)
  arguments.offer_after_plugins(parser, function(taken)
    local added = {}
    for _, name in ipairs(names()) do
      local owners = {}
      for _, family in ipairs(families.NAMES) do
        family = families.by_name[family]
        owners[#owners + 1] = families.options_of(family)[name] and family or nil
      end
      if owners[1] and not taken[flag_of(name)] then
        added[#added + 1] = arguments.option(parser, flag_of(name), describe(name, owners))
          :target("likelihood." .. name)
      end
    end
    if added[1] then parser:group("The likelihood", table.unpack(added)) end
  end)
end

---@param owners Likelihood[]
---@return string
local function of(owners)
  local names = {}
  for k, family in ipairs(owners) do names[k] = family.name end
  return "Of " .. table.concat(names, ", ")
end

--- For the commands that make a model.
---@param parser table
function likelihoods.offer_options(parser)
  offer(parser, function() return options.keys(families.owners) end, function(name, owners)
    if owners[1].row_data == name then return "COL", of(owners) .. ": that of each row." end
    local meaning = owners[1].meanings[name]
    return likelihoods.is_list(owners[1], name) and "V,V" or "V",
      of(owners) .. (meaning and ": " .. meaning or "") .. "."
  end)
end

--- For predict. A saved formula may have row data that no loaded family has.
---@param parser table
function likelihoods.offer_row_data(parser)
  offer(parser, function() return families.ROW_DATA end, function(_, owners)
    return "COL", of(owners) .. ": by default the model's column if NEW has it, or else 1."
  end)
end

---@param family Likelihood
---@param name string
---@return boolean
function likelihoods.is_list(family, name)
  return family.ordered and name == family.params[#family.params]
end

--- The row data's flag, if one was given, and its column.
---@param given table
---@return string? name
---@return string? column
function likelihoods.row_data(given)
  local found
  for _, name in ipairs(families.ROW_DATA) do
    if found and given["likelihood." .. name] then
      failure.usage("%s cannot go with %s", flag_of(found), flag_of(name))
    end
    found = given["likelihood." .. name] and name or found
  end
  return found, found and given["likelihood." .. found]
end

---@param name string
---@param text string
---@return number|Param
local function read_value(name, text)
  return param.read(text) or failure.usage(
    "%s must be a number, 'fixed(V)' or 'param{...}', not '%s'", flag_of(name), text)
end

--- Puts the likelihood's parameters among the options of gp.model.
---@param given table
---@param spec table
function likelihoods.read_params(given, spec)
  local family = families.by_name[given.likelihood or "gaussian"]
  local own = families.options_of(family)
  for _, name in ipairs(options.keys(families.owners)) do
    -- A Box-Cox transform has a --power too.
    local text = given["likelihood." .. name] or name == "power" and own.power and given.power
    if text and not own[name] then
      failure.usage("%s goes with --likelihood %s", flag_of(name), families.owners[name])
    elseif text and likelihoods.is_list(family, name) then
      spec[name] = {}
      for word in text:gmatch("[^,]+") do table.insert(spec[name], read_value(name, word)) end
    elseif text and name ~= family.row_data then
      spec[name] = read_value(name, text)
    end
  end
  if own.power then given.power = nil end
end

--- Puts its row data there, and gives their column. Trials may be one number for all the rows.
---@param given table
---@param spec table
---@return string?
function likelihoods.read_row_data(given, spec)
  local name = families.by_name[given.likelihood or "gaussian"].row_data
  local text = name and given["likelihood." .. name]
  if not text then return nil end
  spec[name] = name ~= "exposure" and tonumber(text) or text
  return spec[name] == text and text or nil
end

return likelihoods
