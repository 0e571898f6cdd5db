require "covary"
local T = require "testing"
local options = require "covary.options"

T.test("a misspelt option is answered with the nearest one", function()
  T.fails(function() options.check("se", {lenght = 1}, {length = "number", name = "string"}) end,
          "se: unknown option 'lenght'", "did you mean 'length'?")
end)

T.test("a word like none of the options lists them", function()
  T.fails(function() options.check("f", {zzz = 1}, {a = "any", b = "any"}) end, "choose from a, b")
end)

T.test("a value of the wrong kind is named", function()
  T.fails(function() options.check("f", {n = -1}, {n = "count"}) end, "f: n must be", "not -1")
  T.fails(function() options.check("f", {m = "rem"}, {m = {"ml", "reml"}}) end, "'reml'")
end)

T.done()
