local T = require "testing"
local gp = require "covary"

local x = 10 * gp.rand(450, {seed = 1})
local y = x:sin() + 0.3 * (5 * x):sin() + 0.1 * gp.randn(#x, {seed = 2})

local function model(changes)
  local spec = {x = x, y = y, kernel = "matern32 + ou"}
  for key, value in pairs(changes or {}) do spec[key] = value end
  return gp.model(spec)
end

for _, solver in ipairs{"dense", "statespace", "vecchia"} do
  T.test(solver .. ": a checkpoint changes nothing, and spares the work that is done", function()
    local settings, spec = {checkpoint = T.file(solver .. ".json", "")}, {solver = solver}
    local want, first = model(spec):fit(), model(spec):fit(settings)
    T.equal(first.evidence, want.evidence)
    T.equal(first.evaluations, want.evaluations)
    local again = model(spec):fit(settings)
    T.near(again.evidence, want.evidence, solver == "vecchia" and 1e-4 or 1e-8)
    assert(again.evaluations <= 4, again.evaluations)
  end)
end

--- The mean function stops a fit once its checkpoint holds some text. Gives the fit or the error.
local function fit_until(text, checkpoint)
  local function curve(at, p)
    local file <close> = text and at == x[1] and io.open(checkpoint) or nil
    if file and file:read("a"):find(text) then error("stopped") end
    return p.level
  end
  local m = model{mean = {f = curve, params = {level = 0.1}}, solver = "dense"}
  return select(2, pcall(m.fit, m, {checkpoint = checkpoint, restarts = 1}))
end

T.test("a fit that stops at any stage goes on to the same top", function()
  local want = fit_until()
  for i, stage in ipairs{'"rows": 0', '"rows": 2%d%d', '"searched": true', '"rows": 450'} do
    local path = T.file("stage" .. i)
    T.contains(fit_until(stage, path), "stopped")
    assert(T.read(path):find(stage), stage)
    -- A lone contender passes from the last rung to the final optimisation with no evaluation.
    if i == 4 then T.file("stage4", (T.read(path):gsub('(searched": )true', "%1false"))) end
    local got = fit_until(nil, path)
    T.near(got.evidence, want.evidence, 1e-6)
    assert(i == 1 or got.evaluations < want.evaluations - 20, stage)
  end
end)

T.test("another fit's checkpoint is refused, and kept", function()
  local path = T.file("kept.json")
  local m = model()
  m:fit{checkpoint = path}
  local before = T.read(path)
  local function refused(words, changes, seed)
    T.fails(function() model(changes):fit{checkpoint = path, seed = seed} end, "kept.json", words)
  end
  refused("other data", {y = y + 1})
  refused("another model", {kernel = "matern52 + ou"})
  refused("another model", {noise = gp.param{0.1, max = 1}})
  refused("another model", {mean = "linear"})
  refused("another model", {solver = "vecchia"})
  refused("another method, restarts or seed", {}, 7)
  T.equal(T.read(path), before)
  assert(m:fit{checkpoint = path}.evaluations <= 4)
  assert(model{solver = "dense"}:fit{checkpoint = path}.evaluations <= 4)
end)

T.test("a kernel's formula is part of the model", function()
  local function fit(formula)
    gp.define{name = "own", formula = formula, params = {length = 1}}
    gp.model{x = {1, 2, 4}, y = {1, 2, 2}, kernel = "own"}:fit{checkpoint = T.file("own.json")}
  end
  fit("exp(-r/length)")
  T.fails(function() fit("exp(-(r/length)^2)") end, "another model")
end)

T.test("a checkpoint of the first release supplies its starts", function()
  gp.define{name = "own", formula = "exp(-(r/length)^2/2)", params = {length = 1}}
  local stored = T.read(T.source .. "/tests/checkpoint/version1.json")
  local midway = stored:gsub('(searched": )true', "%1false"):gsub('"rows": 521', '"rows": 260')
  for _, text in ipairs{stored, midway} do
    local m = gp.model{data = gp.read(T.source .. "/examples/data/co2.csv"), kernel = "own + ou"}
    -- From the stored point the evidence still rises a little, as the noise falls to zero.
    local evidence = m:fit{checkpoint = T.file("first.json", text)}.evidence
    assert(evidence > -821.441805 and evidence < -821.441752, evidence)
  end
end)

T.test("any other file is refused, and so is one that cannot be written", function()
  local m, sound = model(), T.read(T.file("kept.json"))
  local before = m:params().noise
  for _, text in ipairs{"x,y\n1,2\n", sound:sub(1, 200), (sound:gsub('"values": %[', "%0 1,")),
                        (sound:gsub('"rows": 450', '"rows": 451'))} do
    T.fails(function() m:fit{checkpoint = T.file("other", text)} end, "damaged")
    T.equal(T.read(T.file("other")), text)
  end
  T.fails(function() m:fit{checkpoint = T.file("")} end, "ordinary file")
  T.fails(function() m:fit{checkpoint = T.file("no/folder")} end, "cannot write")
  T.equal(m:params().noise, before)
end)

T.test("the command goes on after a kill", function()
  gp.write(T.file("data.csv"), {x = x, y = y})
  local command = T.quote(T.program) .. " fit data.csv -k 'rq + ou' --json"
  T.run(command .. [[ --checkpoint state.json & id=$!
    while kill -0 $id && ! grep -qs '"rows": 450' state.json; do sleep 0.01; done
    kill -KILL $id; wait]])
  local got, want = T.run(command .. " --checkpoint state.json"), T.run(command)
  local function field(text, key) return tonumber(text:match('"' .. key .. '": ([^,]+)')) end
  T.near(field(got, "evidence"), field(want, "evidence"), 1e-6)
  assert(field(got, "evaluations") < field(want, "evaluations") / 2)
end)

T.done()
