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

T.test("the words that users know lead to what Covary has for them", function()
  for word, piece in pairs{
    jitter = "adds nothing to the diagonal", nugget = "the model's noise",
    ["quasi-periodic"] = "se * periodic", forecast = "m:predict(future)",
    ["Bayes factor"] = "gives Bayes factors", lengthscale = "kernel's length",
    ARD = "ard = true", kriging = "map-a-field", sill = "variance", range = "spherical",
    hyperparameters = "m:fit", ["marginal likelihood"] = "m:evidence", priors = "gp.param",
    heteroscedastic = 'noise = "varying"', ["sparse GP"] = 'solver = "inducing"',
    ["Bayesian optimization"] = "gp.minimize", ["Lomb-Scargle"] = "find-a-period",
    noise = "m:predict", anisotropy = "anticlockwise", solvers = "Kalman filter",
  } do
    T.contains(help.text(word), piece)
  end
end)

T.test("case, hyphens, spaces, plurals and spelling make no difference to a term", function()
  T.equal(help.text("Quasiperiodic"), help.text("quasi periodic"))
  T.equal(help.text("Matérn 5/2"), help.text("matern52"))
  T.equal(help.text("length-scales"), help.text("lengthscale"))
  T.equal(help.text("coregionalization"), help.text("Coregionalisation"))
end)

T.test("each term has one meaning, and every way on from it leads to help", function()
  local manual, seen = require "covary.help.manual", {}
  for _, term in ipairs(manual.pages.glossary) do
    for _, name in ipairs(term.names or {}) do
      assert(not seen[manual.key(name)], name)
      seen[manual.key(name)] = true
      T.contains(help.text(name), 'help("')
      for address in help.text(name):gmatch('\n  help%("(.-)"%)') do
        T.equal(help.text(address):find("that mention"), nil)
      end
    end
  end
  T.equal(seen.nugget, true)
end)

T.test("a section comes with those under it, and a guide without its pictures", function()
  local text = help.text("reference/files#gaps")
  T.contains(text, "These mark a gap", "A run of nines")
  T.equal(text:find("UTF-8 CSV", 1, true), nil)
  T.equal(help.text("forecast"):find("images/"), nil)
end)

T.test("any other word leads to the calls and pages that mention it", function()
  T.contains(help.text("divergences"), "m:mcmc")
  T.contains(help.text("ESRI"), "reference/geostatistics")
end)

T.test("the shell has the same help, and spells the ways on as commands", function()
  local function shell(words) return T.run(T.quote(T.program) .. " help " .. words) end
  T.contains(shell("bayes factor"), "gives Bayes factors", "\n  covary help gp.compare\n")
  T.contains(shell("reference/fitting#rivals"), "fit.rivals")
  T.contains(shell("gp.help"), '    help("nugget")')
  local _, errors, status = shell("nuget")
  T.contains(errors, "no help on 'nuget'; did you mean 'nugget'?")
  T.equal(status, 2)
end)

T.done()
