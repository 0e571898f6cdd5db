local gp = require "covary"
local T = require "testing"
local help = require "covary.help"

T.test("an entry is its usage, its description and its example", function()
  local text = help.text(gp.clock)
  T.equal(text:gsub("\27%[%d+m", ""):match("[^\n]*"), "gp.clock()")
  T.contains(text, "Wall-clock seconds", "\n    local start = gp.clock()")
  T.equal(text:find("```"), nil)
  T.equal(help.text("clock"), text)
  T.equal(help.text("gp.clock"), text)
end)

T.test("a method leads to its entry, and a value to its methods", function()
  local a = gp.array{1, 2}
  T.equal(help.text(a.mean), help.text("a:mean"))
  T.contains(help.text(a.sqrt), "a:sqrt")
  T.contains(help.text(a), "a:mean", "a:sum")
  T.equal(help.text(gp.table{x = a}), help.text(gp.table))
end)

T.test("objects whose methods have the same names lead to their own pages", function()
  local xy = {x = {1, 2, 3, 4, 5, 6, 7, 8}, y = {1, 3, 2, 5, 4, 6, 8, 7}}
  local r = gp.model(xy):mcmc{draws = 4, chains = 1, warmup = 5, seed = 1}
  local kl, e = gp.kernels.ou:expansion{count = 2}, gp.experts(xy)
  for object, names in pairs{[r] = {"m:mcmc", "r:predict"}, [kl] = {"k:expansion", "kl:plot"},
                             [e] = {"gp.experts", "e:plot"},
                             [gp.variogram(xy)] = {"gp.variogram", "v:plot"}} do
    T.contains(help.text(object), help.text(names[1]), names[2])
    T.equal(help.text(object[names[2]:match(":(.*)")]), help.text(names[2]))
  end
  T.contains(help.text(e.plot), "e:plot{file=")
  T.equal(help.text(r):find("e:predict"), nil)
end)

T.test("the start fits one screen and names the topics, which list their entries", function()
  local text = help.text():gsub("\27%[%d+m", "")
  T.contains(text, "gp.read", "gp.model", "m:fit()", "system")
  T.equal(select(2, text:gsub("\n", "")) < 24, true)
  for line in text:gmatch("[^\n]+") do T.equal(#line <= 80, true) end
  T.contains(help.text("system"), "gp.clock, gp.version")
end)

T.test("what has no help says so", function()
  T.fails(function() help.text(print) end, "no help on a function")
  T.fails(function() help.text(nil) end, "check the spelling")
  T.fails(function() help.text("zzzzzzzz") end, "help() lists the topics")
end)

T.test("every entry is plain text, and only code is wider than the screen", function()
  for _, word in ipairs(help.words()) do
    local is_entry = not require("covary.kernel").help(word)
    for line in (is_entry and help.text(word) or ""):gsub("\27%[%d+m", ""):gmatch("[^\n]+") do
      assert(line:find("^    ") or utf8.len(line) <= 80 and not line:find("^|"), line)
    end
  end
  T.contains(help.text("gp.model"), "\n  errors\n      A known standard deviation for each row\n")
end)

T.test("a word that names no entry leads to those that mention it", function()
  T.contains(help.text("priors"), "gp.param", "gp.normal")
  T.contains(help.text("noise"), "gp.model", "m:predict")
end)

T.done()
