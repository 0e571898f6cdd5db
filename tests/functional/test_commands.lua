-- Slopes, integrals and fields in pictures, on the command line and in the examples.
local T = require "testing"
local gp = require "covary"

local function covary(words)
  local output, errors, status = T.run(T.quote(T.program) .. " " .. words)
  assert(status == 0, errors)
  return output
end

local refused = dofile(T.source .. "/tests/command/commands.lua").refused

local function predicted(words) return gp.read(T.file("out.csv", covary("predict " .. words))) end

local FIXED = " -k 'se{variance=1, length=1.5}' --noise 0.1 "
local rows = gp.read(T.file("rows.csv",
                            "a,b,u,v,end\n0,0,1,2,1\n1,0,2,0.5,3\n0,1,0,1,2\n2,2,1,-1,2.5\n"))

local function plain()
  return gp.model{data = rows, x = {"a", "b"}, y = "u", kernel = "se{variance=1, length=1.5}",
                  noise = 0.1}
end

T.test("a column of slopes is observed, and slopes and averages are predicted", function()
  covary("evidence rows.csv -x a,b -y u --slope v=b --slope-errors 0.2 -o m.json" .. FIXED)
  local m = plain():observe{x = gp.stack(rows.a, rows.b), y = rows.v, derivative = 2, errors = 0.2}
  T.near(predicted("m.json rows.csv --derivative a").mean, m:predict(rows, {derivative = 1}).mean,
         1e-9)
  local want = m:predict(rows, {to = gp.stack(rows["end"], rows.b), average = true})
  T.near(predicted("m.json rows.csv --to end=a --average").sd, want.sd, 1e-9)
  local grid = predicted("m.json --grid 3x2 --derivative a,b")
  T.near(grid.mean, m:predict(grid, {derivative = {1, 2}}).mean, 1e-7)
end)

T.test("bins and fields are fitted with noise", function()
  local function empty() return plain():remove{1, 2, 3, 4} end
  covary("evidence rows.csv -x a,b -y u --to end=a --average -o m.json" .. FIXED)
  local m = empty():observe{data = rows, y = "u", to = {a = "end"}, average = true, noise = true}
  T.near(gp.load(T.file("m.json")):evidence(), (m:evidence()), 1e-12)
  covary("evidence rows.csv -x a,b -y u,v --field curl_free -o m.json" .. FIXED)
  m = empty():observe{data = rows, y = {"u", "v"}, field = "curl_free"}
  T.near(predicted("m.json rows.csv --field curl_free --axis b").sd_obs,
         m:predict(rows, {field = "curl_free"}).sd_obs:column(2), 1e-9)
  T.equal(select(3, T.run(T.quote(T.program) .. " fit rows.csv -x a,b -y u --slope v")), 2)
end)

T.test("a picture shows the rows that are of what it draws", function()
  local m = gp.model{x = {0, 1}, y = {0, 0.8}, kernel = "se{variance=1, length=1}", noise = 0.01}
  m:observe{x = {0.5}, y = {7}, derivative = 1, errors = 0.1}
  m:observe{from = {2}, to = {4}, y = {3}, errors = 0.1}
  local function marks(settings)
    local panel = require "covary.plot.model"(m, settings)[1]
    for _, layer in ipairs(panel.layers) do
      if layer.kind == "points" then return layer, panel end
    end
  end
  local values, panel = marks()
  T.near({values.x, values.y, panel.x.to}, {{0, 1, 3}, {0, 0.8, 1.5}, 4})
  local slopes, other = marks{derivative = 1}
  T.near({slopes.x, slopes.y}, {{0.5}, {7}})
  T.equal(other.y.label, "dy/dx")
  for _, kind in ipairs{"samples", "components"} do
    require "covary.plot.model"(m, {kind, derivative = 1})
  end
  local field = plain():observe{data = rows, y = {"u", "v"}, field = "divergence_free"}
  require "covary.plot.model"(field, {field = "divergence_free", axis = "a"})
  require "covary.plot.model"(field, {"slices", derivative = {1, 2}})
  local heavy = gp.model{x = {0, 1}, y = {0, 1}, process = "student", df = 5, noise = 0.1}
  require "covary.plot.model"(heavy, {derivative = 1})
  T.fails(function() field:plot{field = "divergence_free"} end, "name its axis")
end)

T.test("the examples keep their promises", function()
  local flow = covary(T.quote(T.source .. "/examples/flow.lua"))
  assert(tonumber(flow:match "largest divergence (%S+)") < 1e-10, flow)
  assert(tonumber(flow:match "rms error of the velocity (%S+)") < 0.05, flow)
  local count = 0
  for miss, bar in covary(T.quote(T.source
    .. "/examples/boundary.lua")):gmatch "%d +(%S+e%S+) +(%S+e%S+)" do
    assert(tonumber(miss) < tonumber(bar))
    count = count + 1
  end
  T.equal(count, 4)
end)

T.test("corners for only some of the inputs say which", function()
  covary("evidence rows.csv -x b,a -y u -o m.json" .. FIXED)
  refused(2, "predict m.json rows.csv --to end", "each of b, a", "--to end=INPUT")
  refused(2, "fit rows.csv -x b,a -y u --to end", "--to end=INPUT")
  T.near(predicted("m.json rows.csv --to end=a").mean,
         plain():predict(rows, {to = gp.stack(rows["end"], rows.b)}).mean, 1e-9)
  T.fails(function() plain():predict(rows, {to = "end"}) end, "name the input of each")
  local sited = gp.table{site = {"p", "q", "p", "q"}, a = rows.a, u = rows.u, stop = rows["end"]}
  local m = gp.model{data = sited, x = {"site", "a"}, y = "u"}
  T.near(m:predict(sited, {to = "stop"}).mean, m:predict(sited, {to = {a = "stop"}}).mean)
end)

T.test("a model's table never passes slopes or integrals off as values", function()
  local m = gp.model{x = {0, 1}, y = {0, 0.8}}:observe{x = {0.5}, y = {7}, derivative = 1}
  local data = m:data()
  T.near({data.y:gaps():numbers(), data.observed_y}, {{0, 0, 1}, {0, 0.8, 7}})
  T.fails(function() m:add{data = data} end, "row 3", "df/dx", "m:observe")
  T.fails(function() gp.model{data = data, x = "x", y = "y"} end, "row 3")
  T.equal(#m:add{data = data[~data.y:gaps()]}, 5)
end)

T.test("a field's model shows its components, and calls its function the potential", function()
  for _, kind in ipairs{"divergence_free", "curl_free"} do
    local report = covary("fit rows.csv -x a,b -y u,v --noise none -o m.json --field " .. kind)
    T.contains(report, "a field's potential", "8 components of a " .. kind:gsub("_", "-"))
    assert(not report:find "coefficient", report)
    local all, m = predicted("m.json rows.csv"), gp.load(T.file "m.json")
    T.near({all.mean_a, all.mean_b}, {rows.u, rows.v}, 1e-4, 1)
    T.near(predicted("m.json rows.csv --latent").latent_mean, m:predict(rows).mean, 1e-9)
    refused(2, "predict m.json --grid 2", "--axis", "--latent")
    local grid = predicted("m.json --grid 2 --axis b")
    T.near(grid.mean, m:predict(grid, {field = kind, axis = "b"}).mean, 1e-7, 1)
    T.equal(require "covary.plot.model"(m)[3].title, "mean of field along b")
    T.equal(require "covary.plot.model"(m, "samples")[1].y.label, "potential")
  end
end)

T.test("what cannot be done is refused in the user's terms", function()
  refused(2, "fit rows.csv -x a,b -y u,v --field curl_free --transform log",
          "--field cannot go with --transform")
  local x = gp.linspace(0, 1, 30)
  local e = gp.experts{data = {a = x, y = (9 * x):sin() + gp.randn(30, {seed = 1}) / 9}, x = "a",
                       y = "y"}
  e:fit()
  e:save(T.file "e.json")
  refused(2, "predict e.json rows.csv --derivative a", "mixture of experts")
  covary "evidence rows.csv -x a -y end --transform log -o m.json"
  local m = gp.load(T.file "m.json")
  T.fails(function() m:predict({1}, {derivative = 2, latent = true}) end, "derivative = {1, 1}")
  refused(2, "predict m.json rows.csv --derivative a", "--latent")
  refused(2, "predict m.json rows.csv --latent --derivative 2", "--derivative 1,1")
  T.near(predicted("m.json rows.csv --latent --derivative a").latent_mean,
         m:predict(rows, {derivative = 1, latent = true}).mean, 1e-9)
end)

T.done()
