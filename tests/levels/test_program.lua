-- Outputs and categories in pictures, in MCMC and on the command line.
local T = require "testing"
local gp = require "covary"
local commands = dofile(T.source .. "/tests/command/commands.lua")

local t = gp.linspace(0, 5, 12)
local data = gp.table{t = t, u = (t * 7):cos(), a = t:sin(), b = 1e3 * (t:sin() + 0.1 * t:cos()),
                      kind = {"p", "q", "p", "q", "p", "q", "p", "q", "p", "q", "p", "q"}}
gp.write(T.file "d.csv", data)

local function svg(m, settings)
  settings.file = T.file "p.svg"
  m:plot(settings)
  return T.read(settings.file)
end

T.test("pictures have a panel for each output, or for the one asked for", function()
  local m = gp.model{data = data, x = "t", y = {"a", "b"}}
  T.contains(svg(m, {}), "output = a", "output = b")
  for _, kind in ipairs{"fit", "samples", "components", "kernel"} do
    assert(not svg(m, {kind, output = "b"}):find "output = a")
  end
  m = gp.model{data = data, x = {"t", "u", "kind"}, y = {"a", "b"}}
  T.contains(svg(m, {}), "mean of a", "mean of b", "kind = p")
  T.contains(svg(gp.model{data = data, x = {"kind", "t"}, y = "a"}, {}), "kind = p", "kind = q")
end)

T.test("draws of the parameters predict by output", function()
  local m = gp.model{data = data, x = "t", y = {"a", "b"}, kernel = "se",
                     errors = {a = t * 0 + 0.1, b = t * 0 + 100}}
  local r = m:mcmc{draws = 20, seed = 1}
  T.near(r:predict({1.5}, {output = "b"}).mean, {1005}, 0.2)
  T.equal(r:predict{1.5}.b.mean[1], r:predict({1.5}, {output = "b"}).mean[1])
end)

T.test("a variogram refuses levels, which have no distances", function()
  T.fails(function() gp.variogram{data = data, x = {"t", "kind"}, y = "a"} end, "'kind' holds text")
  T.fails(function() gp.variogram{gp.model{data = data, x = "t", y = {"a", "b"}}} end, "one output")
end)

T.test("the command line fits and predicts several outputs", function()
  local found = commands.json "evidence d.csv -x t,kind -y a,b -o m.json"
  T.equal(table.concat(found.outputs, " "), "a b")
  local want = gp.load(T.file "m.json"):predict{t = 1.5, kind = "q"}
  local function predicted(words, text)
    T.file("new.csv", text)
    return gp.read(T.file("out.csv", (commands.output("predict m.json new.csv " .. words))))
  end
  local both = predicted("", "kind,t\nq,1.5\n")
  T.near({both.mean_a[1], both.sd_obs_b[1]}, {want.a.mean[1], want.b.sd_obs[1]}, 1e-12)
  T.near(predicted("-y b", "kind,t\nq,1.5\n").mean, want.b.mean, 1e-12)
  T.near(predicted("", "t,kind,output\n1.5,q,b\n").mean, want.b.mean, 1e-12)
  T.contains(commands.output "predict m.json --grid 3 -y a --at kind=p", "t,mean")
  commands.refused(2, "predict m.json --grid 3 --at kind=p", "-y NAME")
  commands.refused(2, "predict m.json --grid 3 -y a", "--at kind=")
  commands.refused(2, "predict m.json new.csv -y c", "no output 'c'")
  assert(commands.json "evidence d.csv -x t -y a,b --fidelity".params["rho[b]"])
  assert(commands.json "evidence d.csv -x t -y a --outputs-by kind".params["noise[q]"])
  assert(commands.json "evidence d.csv -x t,u -y a --levels u".params["u.shared"])
end)

T.test("a few costly runs and many cheap ones give the Forrester function", function()
  local output = commands.output(T.quote(T.source .. "/examples/forrester.lua") .. " .")
  assert(tonumber(output:match "rmse from both (%S+)") < 0.5, output)
  T.contains(output, "converged after")
end)

T.test("the order of fidelity levels is never guessed from their names", function()
  commands.refused(2, "evidence d.csv -x t -y a --outputs-by kind --fidelity", "--levels kind=")
  assert(commands.json "evidence d.csv -x t -y a --outputs-by kind --fidelity --levels kind=q,p"
           .params["rho[p]"])
  T.fails(function() gp.model{x = t, y = {low = t, high = t}, fidelity = true} end, "in order")
end)

T.test("categories share a shape, however far apart their means are", function()
  for _, case in ipairs{{rows = 15, gap = 10}, {rows = 45, gap = 1000}} do
    local x, kind = 10 * gp.rand(case.rows, {seed = 3}), {}
    local y = x:sin() + 0.1 * gp.randn(case.rows, {seed = 4})
    for i = 1, case.rows do kind[i], y[i] = "k" .. i % 3, y[i] + case.gap * (i % 3) ^ 2 end
    local m = gp.model{data = {x = x, kind = kind, y = y}, x = {"x", "kind"}, y = "y"}
    m:fit{average = false}
    assert(m:loo().rmse < 0.2)
  end
end)

T.done()
