-- Errors are strings, as users' pcall expects. Their status travels beside them, so that no code
-- need read a message to learn what went wrong.
local native = require "covary.native.errors"

local errors = {}

--- The status of an error that has just been caught: "invalid", "not_definite", "no_memory", "io",
--- "bad_plugin", "cancelled" (Ctrl-C), "callback"; "no_column" from gp.read; one given to
--- `errors.raise`; or nil.
---@type fun(raised: any): string?
errors.status = native.status

--- Raises a message, with a status by which a caller can tell it from others.
---@param status string
---@param format string
function errors.raise(status, format, ...) native.raise(status, format:format(...)) end

local function pass_interrupt(ok, ...)
  if ok then return true, ... end
  local raised = ...
  local status = errors.status(raised)
  if status == "cancelled" then error(raised, 0) end
  return false, raised, status
end

--- As pcall, but a failure also gives its status, and Ctrl-C is not caught.
---@param body function
---@return boolean ok
---@return any ...
function errors.try(body, ...) return pass_interrupt(pcall(body, ...)) end

return errors
