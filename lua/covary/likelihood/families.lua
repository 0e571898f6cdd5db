-- The likelihoods in the library, and the options that they bring: a family's parameters and row
-- data are options of those names. Plugins and definitions add to them while a script runs.
local traits = require "covary.native.traits"

---@class Likelihood the traits in <covary/family.h>, and these
---@field number integer its cov_family
---@field inference string
---@field params string[]
---@field meanings table<string, string> of the parameters
---@field classes string[]? what 0, 1 and so on stand for

--- These tables change in place. `owners` has the first family with each option.
local families = {NAMES = {}, ROW_DATA = {}, by_name = {}, owners = {}}

--- Tables of allowed options, and whether each takes only row data.
---@type table<table, boolean>
local lists = setmetatable({}, {__mode = "k"})

---@param family Likelihood
---@return table<string, boolean>
function families.options_of(family)
  local own = {classes = family.binary or family.ordered or nil}
  for _, name in ipairs(family.params) do own[name:match("^[^[]*")] = true end
  if family.row_data then own[family.row_data] = true end
  return own
end

---@param allowed table
---@param only_row_data boolean
---@return table allowed which from now on has every family's options
function families.allow(allowed, only_row_data)
  lists[allowed] = only_row_data
  for option in pairs(families.owners) do
    if families.ROW_DATA[option] or not only_row_data then
      allowed[option] = allowed[option] or "any"
    end
  end
  return allowed
end

--- Takes in a family's options. A saved model may bring one that is not in the library.
---@param family Likelihood
function families.learn(family)
  local is_new = family.row_data and not families.ROW_DATA[family.row_data]
  if is_new then
    table.insert(families.ROW_DATA, family.row_data)
    families.ROW_DATA[family.row_data] = true
  end
  for option in pairs(families.options_of(family)) do
    is_new = is_new or not families.owners[option]
    families.owners[option] = families.owners[option] or family.name
  end
  for allowed, only_row_data in pairs(is_new and lists or {}) do
    families.allow(allowed, only_row_data)
  end
end

--- Follows a change of the library.
function families.refresh()
  for i, name in ipairs(families.NAMES) do families.NAMES[i], families.by_name[name] = nil, nil end
  for i, family in ipairs(traits.families()) do
    families.NAMES[i], families.by_name[family.name] = family.name, family
    families.learn(family)
  end
end

families.refresh()

return families
