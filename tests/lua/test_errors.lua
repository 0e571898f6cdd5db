-- An error is a string, and its status travels beside it.
local gp = require "covary"
local T = require "testing"
local errors = require "covary.errors"

local function status(body, ...)
  local ok, message, found = errors.try(body, ...)
  T.equal(ok, false)
  T.equal(type(message), "string")
  return found
end

T.test("the engine's statuses reach Lua", function()
  local m = gp.model{x = {1, 1}, y = {1, 2}, kernel = "se", noise = false}
  T.equal(status(m.evidence, m), "not_definite")
  T.equal(status(gp.read, T.file("absent.csv")), "io")
  T.equal(status(gp.kernels.se, {length = -1}), "invalid")
end)

T.test("a status stays with its own error, even when that is raised again", function()
  T.equal(status(function() error(select(2, pcall(errors.raise, "mine", "a %s", "b")), 0) end),
          "mine")
  T.equal(status(error, "another"), nil)
end)

T.test("Ctrl-C passes through, and results come back whole", function()
  T.fails(function() errors.try(error, "script.lua:1: interrupted!", 0) end, "interrupted")
  T.equal(select("#", errors.try(function() return 1, nil, nil end)), 4)
end)

T.done()
