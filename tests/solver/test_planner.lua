-- Which solver is chosen, what is said about it, and that no switch changes an answer.
local T = require "testing"
local gp = require "covary"
local problems = dofile(T.source .. "/tests/solver/problems.lua")

local SE = "se{variance=1, length=1}"

local function with(spec, changes)
  local changed = {}
  for key, value in pairs(spec) do changed[key] = value end
  for key, value in pairs(changes) do changed[key] = value end
  return changed
end

local function spec_of(x, kernel, changes)
  local first = select(2, x:shape()) and x:column(1) or x
  local y = first:sin() + 0.1 * gp.randn(#x, {seed = 2})
  return with({x = x, y = y, kernel = kernel, noise = 0.01}, changes or {})
end

local function line(count) return 10 * gp.rand(count, {seed = 1}) end
local function plane(count) return 10 * gp.rand(count, 2, {seed = 1}) end
local function grid(a, b) return gp.grid(gp.linspace(0, 9, a), gp.linspace(0, 5, b)) end

--- The model, which has the spec's rows, agrees with the dense solver. Gives its solver's name.
local function agrees(m, spec)
  local dense <close> = gp.model(with(spec, {solver = "dense"})):set(m:params())
  problems.same_evidence(m, dense)
  local gradient, values = m:gradient(), m:params()
  for name, slope in pairs(dense:gradient()) do
    T.near(gradient[name], slope, 1e-6, values[name] > 0 and 1 / values[name] or 1)
  end
  local at = spec.x:slice(1, 20) * 1.4
  local got, want = m:predict(at), dense:predict(at)
  T.near({got.mean, got.sd}, {want.mean, want.sd}, 1e-6, 1)
  return (m:solver())
end

local function chooses(solver, spec, ...)
  local m <close> = gp.model(spec)
  T.equal(agrees(m, spec), solver)
  T.contains(select(2, m:solver()), ...)
end

T.test("each kind of structure is found", function()
  chooses("statespace", spec_of(line(300), "matern32{variance=1, length=1}"), "one input")
  chooses("grid", spec_of(grid(20, 15), SE), "15 x 20")
  chooses("lowrank", spec_of(line(700), SE), "at rank 3", "not statespace: se has no")
  chooses("dense", spec_of(plane(700), "matern52{variance=1, length=1}"),
          "not statespace: matern52 sees 2 inputs", "not grid: the kernel is not one product",
          "not lowrank: the kernel is not smooth enough")
end)

T.test("size moves a model off the dense solver, once", function()
  local sizes = {
    statespace = {"ou{variance=1, length=1}", line, 2, 4, 8, 16, 32, 64, 128},
    grid = {SE, function(side) return grid(side, side) end, 2, 3, 5, 8, 12},
    lowrank = {SE, line, 300, 400, 450, 500, 600},
  }
  for solver, case in pairs(sizes) do
    local chosen = {}
    for i = 3, #case do
      local spec = spec_of(case[2](case[i]), case[1])
      local name = agrees(gp.model(spec), spec)
      if name ~= chosen[#chosen] then chosen[#chosen + 1] = name end
    end
    T.equal(table.concat(chosen, " "), "dense " .. solver)
  end
end)

T.test("m:set moves a model to another solver and back", function()
  local spec = spec_of(line(600), SE)
  local m = gp.model(spec)
  local evidence = m:evidence()
  for _, step in ipairs{
    {"dense", {["se.length"] = 0.02}}, {"lowrank", {["se.length"] = 0.7}},
    {"dense", {noise = 1e-9}}, {"lowrank", {noise = 1e-5}},
    {"dense", {["se.variance"] = 0}},
    {"lowrank", {["se.variance"] = 1, ["se.length"] = 1, noise = 0.01}},
  } do
    T.equal(agrees(m:set(step[2]), spec), step[1])
  end
  T.equal(m:evidence(), evidence)
end)

T.test("the evidence does not jump where the solver or the rank changes", function()
  local spec = spec_of(line(500), SE)
  local m, dense, seen = gp.model(spec), gp.model(with(spec, {solver = "dense"})), {}
  for i = 0, 30 do
    local values = {["se.length"] = 0.15 * 1.1 ^ i}
    T.near(m:set(values):evidence(), dense:set(values):evidence(), 1e-10, 500)
    seen[m:solver()] = true
  end
  assert(seen.dense and seen.lowrank)
end)

T.test("a fixed order that is set takes a model off statespace and back", function()
  local spec = spec_of(line(200), "matern{variance=1, length=1, nu=fixed(1.5)}")
  local m = gp.model(spec)
  T.equal(agrees(m, spec), "statespace")
  T.equal(agrees(m:set{["matern.nu"] = 1.7}, spec), "dense")
  T.equal(agrees(m:set{["matern.nu"] = 2.5}, spec), "statespace")
end)

T.test("a row less breaks a grid, and a row more mends it", function()
  local spec = spec_of(grid(14, 13), SE)
  local m, last = gp.model(spec), #spec.x
  T.equal(agrees(m, spec), "grid")
  m:remove(last)
  T.equal(agrees(m, with(spec, {x = spec.x:slice(1, -2), y = spec.y:slice(1, -2)})), "dense")
  m:add{x = spec.x:slice(-1), y = spec.y[last]}
  agrees(m, spec)
  T.equal(agrees(m:set{noise = 0.02}, spec), "grid")
end)

T.test("a solver that does not apply says why", function()
  local function refuses(solver, spec, why)
    T.fails(function() gp.model(with(spec, {solver = solver})):evidence() end,
            ("the %s solver does not apply: "):format(solver), why)
  end
  local repeated, moved, identity = grid(4, 5), grid(4, 5), gp.zeros(20, 20)
  repeated[20], moved[20] = repeated[19], {9, 5 + 1e-15 * 5}
  for i = 1, 20 do identity[i][i] = 1 end
  for _, x in ipairs{plane(20), repeated, moved, grid(4, 5):slice(2), grid(4, 1)} do
    refuses("grid", spec_of(x, SE), "not a full grid")
  end
  refuses("grid", spec_of(line(20), SE), "only one input")
  for _, kernel in ipairs{"matern32", "se + se", "se{dims={1}} * (se + ou{dims={2}})"} do
    refuses("grid", spec_of(grid(4, 5), kernel), "separates by input")
  end
  refuses("grid", spec_of(grid(4, 5), SE, {errors = gp.linspace(1, 2, 20)}), "not the same")
  refuses("lowrank", spec_of(line(1200), "ou"), "not smooth enough")
  refuses("lowrank", spec_of(line(20), SE, {noise = gp.fixed(0)}), "noise in every row")
  refuses("lowrank", spec_of(line(900), SE, {noise = 1e-11}), "noise is too small")
  refuses("lowrank", spec_of(line(20), SE, {noise_cov = identity}), "noise_cov")
  refuses("statespace", spec_of(line(20), SE), "no state-space form")
  T.fails(function() gp.model(spec_of(line(5), SE, {solver = "fast"})) end, "choose from auto")
end)

T.test("a grid without noise is singular where the dense solver finds it so", function()
  for _, solver in ipairs{"grid", "dense"} do
    local spec = spec_of(grid(30, 20), SE, {noise = gp.fixed(0), solver = solver})
    T.fails(function() gp.model(spec):evidence() end, "numerically singular", "allow noise")
  end
  local rough = "ou{variance=1, length=1, dims={1}} * ou{length=2, dims={2}}"
  chooses("grid", spec_of(grid(12, 11), rough, {noise = gp.fixed(0)}))
end)

T.test("a grid may have rows of no variance, signed zeros and a constant input", function()
  local x = gp.grid(gp.linspace(0, 3, 12), gp.linspace(0, 2, 11), {7})
  x[2][1] = -0.0
  chooses("grid", spec_of(x, "brownian{variance=1, dims={1}} * se{length=1, dims={2, 3}}"))
end)

T.test("lowrank takes no rows, one row, and a kernel that is zero", function()
  local m = gp.model{x = {}, y = {}, kernel = SE, noise = 0.25, mean = "zero", solver = "lowrank"}
  T.near(m:predict{0}.sd, {1})
  T.near(m:add{x = {0}, y = {1}}:predict{0}.sd, {math.sqrt(0.2)})
  chooses("lowrank", spec_of(line(30), "se{variance=fixed(0), length=1}", {solver = "lowrank"}),
          "at rank 0")
end)

T.test("what no solver can take is refused when the model is made", function()
  local x = plane(500000)
  T.fails(function() gp.model(spec_of(x, "ou{variance=1, length=1}")) end,
          "needs 2000", "GB of memory", "enough for", "not lowrank: the kernel is not smooth")
  T.fails(function() gp.model(spec_of(x, "se{variance=1, length=9}", {solver = "dense"})) end,
          'solver="lowrank" would do')
end)

T.test("a short starting length does not rule lowrank out before a fit", function()
  local spec = spec_of(plane(1500) / 2, "se", {solver = "lowrank"})
  local m = gp.model(spec)
  assert(m:fit().converged)
  T.equal(agrees(m, spec), "lowrank")
  T.fails(function() gp.model(spec_of(plane(1500), "matern52", {solver = "lowrank"})) end,
          "not smooth enough")
end)

-- One n x n matrix would be 180 GB here.
for solver, spec in pairs{
  statespace = "x = 10 * gp.rand(150000, {seed = 1}), kernel = 'ou{variance=1, length=1}'",
  lowrank = "x = 10 * gp.rand(150000, {seed = 1}), kernel = 'se{variance=1, length=2}'",
  grid = "x = gp.grid(gp.linspace(0, 9, 500), gp.linspace(0, 9, 300)), kernel = '" .. SE .. "'",
} do
  T.test(solver .. " needs no memory of order n^2", function()
    local script = T.file("memory.lua", ([[
      local gp = require "covary"
      local spec = {y = gp.randn(150000, {seed = 2}), noise = 1, %s}
      local m, at = gp.model(spec), spec.x:slice(1, 600)
      m:gradient(); m:loo(); m:predict(at); m:sample(at:slice(1, 20), 2)
      print(m:solver(), io.open("/proc/self/status"):read("a"):match("VmHWM:%%s*(%%d+)"))
    ]]):format(spec))
    local output, errors = T.run(T.quote(T.program) .. " " .. T.quote(script))
    T.equal(errors, "")
    T.equal(output:match("%a+"), solver)
    assert(tonumber(output:match("%d+")) < 1e6, output)
  end)
end

T.done()
