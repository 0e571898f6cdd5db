-- A model as a readable report.
local native = require "covary.native.model"
local report = require "covary.native.report"
local state = require "covary.model.state"

---@param m model
---@return string
return function(m)
  return native.is_open(m) and report.text(m, state.of(m).extra.skipped) or "a closed model"
end
